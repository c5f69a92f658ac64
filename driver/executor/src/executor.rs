//! What the search needs of whatever runs its inputs: the `Executor` trait, with its requests and
//! its answers. `Worker` is the real executor, and tests of the search put a fake in its place.

use std::ops::Range;

use evocov_model::Result;

use crate::cell::Cell;
use crate::input::Input;
use crate::protocol::{Event, Flags, Outcome, Trail, wire};
use crate::target::Target;

/// Runs inputs, and remembers the best closeness to each goal that any of them has had.
///
/// A *closeness* is a branch distance with its bits inverted, so that more is better: see
/// `closeness` and `distance`. It is 0 for a goal that a run did not approach, and `COVERED` for
/// one that it took.
pub trait Executor {
    /// Replaces `results` with one result for each of `runs`, in order. A run's flags say which
    /// events it reports.
    fn run(&mut self, runs: &[Run], results: &mut Results) -> Result<()>;

    /// Repeats each of `runs` as its scan says, until a run has events or the count is used up.
    /// Each of `runs` becomes the last of its series, which is the one that has a result. They must
    /// be few and small enough for one batch.
    fn scan(
        &mut self,
        target: &Target,
        runs: &mut [Run],
        scans: &[Scan],
        results: &mut Results,
    ) -> Result<()>;

    /// The next run that ends cleanly and comes closer to `goal` than `closeness` will be reported.
    fn set_best(&mut self, goal: u32, closeness: u64);

    /// The next run that approaches `goal` at all will be reported.
    fn forget(&mut self, goal: u32);

    /// Sets the mutants and boundaries that runs with `Flags::KILL` look at.
    fn want(&mut self, goals: &[u32]);

    /// Adds the distances by which runs miss the goal `maker` to the distance of the goal `flag`,
    /// which tests a Boolean variable and so has no gradient of its own.
    fn feed(&mut self, maker: u32, flag: u32);
}

/// One execution of an input.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub input: Input,
    pub flags: Flags,
    /// The goal whose closeness the outcome reports.
    pub focus: u32,
    pub step_limit: u32,
}

/// A series of runs that the executor makes by itself, with one integer raised by `stride` each time.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    /// The integer. It must lie within one word.
    pub cell: Cell,
    pub stride: i64,
    pub count: u32,
}

/// What a batch of runs did. It is meant to be reused, which saves its allocations.
#[derive(Default)]
pub struct Results {
    /// One for each run, in order.
    pub outcomes: Vec<Outcome>,
    /// For each run, which of `events` are its own.
    ranges: Vec<Range<usize>>,
    events: Vec<Event>,
}

impl Results {
    pub fn clear(&mut self) {
        self.outcomes.clear();
        self.ranges.clear();
        self.events.clear();
    }

    /// Adds the result of the next run.
    pub fn push(&mut self, outcome: Outcome, events: impl IntoIterator<Item = Event>) {
        let first = self.events.len();
        for event in events {
            if let Event::WrittenLines { first, mask, count } = event {
                let written =
                    |line| Event::Written { line: first.wrapping_add(wire::LINE * line), mask };
                self.events.extend((0..count).map(written));
            } else {
                self.events.push(event);
            }
        }
        self.ranges.push(first..self.events.len());
        self.outcomes.push(outcome);
    }

    pub fn events(&self, run: usize) -> &[Event] {
        &self.events[self.ranges[run].clone()]
    }

    /// The trail of a run with `Flags::TRAIL`, unless the run killed the worker.
    pub fn trail(&self, run: usize) -> Option<Trail> {
        self.events(run).iter().find_map(|event| match event {
            Event::Trail(trail) => Some(*trail),
            _ => None,
        })
    }

    /// The goals that a run with `Flags::GOALS` took, sorted.
    pub fn goals(&self, run: usize) -> Vec<u32> {
        let goal = |event: &Event| if let Event::Goal(goal) = event { Some(*goal) } else { None };
        let mut goals: Vec<_> = self.events(run).iter().filter_map(goal).collect();
        goals.sort_unstable();
        goals
    }
}
