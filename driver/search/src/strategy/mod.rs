//! The ways of making inputs. They share one archive, and each batch is divided among them.

mod grid;
pub mod scan;
pub mod spell;
mod swarm;
mod walk;

use std::rc::Rc;

use evocov_executor::{COVERED, Input, Outcome, Run};
use evocov_model::results::Strategy;
use rand::RngExt;

use crate::archive::Archive;
use crate::entry::{self, Entry};
use crate::knowledge::Knowledge;
use crate::mutate::{Focus, Mutator, Operator, Random};
use crate::odds::Odds;
use grid::Grid;
use swarm::Swarm;
use walk::Walk;

pub use grid::Lattice;

/// So many children of one parent are made at once.
pub const LITTER: usize = 8;
/// In the order of `Strategy::ALL`. `cargo xtask bench strategies` shows what each is worth.
const AUTO: [f64; 5] = [1.0, 1.0, 24.0, 0.0, 8.0];
/// With nothing known yet, `auto` gives the first runs to the strategies that need no guidance.
const OPENING_RUNS: u64 = 64;
const MOST_WALKS: usize = 16;
const MOST_SWARMS: usize = 16;

/// Where a run came from.
#[derive(Clone, Copy)]
pub struct Source {
    pub strategy: Strategy,
    operator: Option<Operator>,
    is_scan: bool,
}

impl Source {
    pub fn of(strategy: Strategy) -> Self {
        Self { strategy, operator: None, is_scan: false }
    }

    pub fn scan() -> Self {
        Self { is_scan: true, ..Self::of(Strategy::Local) }
    }
}

/// What all strategies work with.
pub struct Bench<'a> {
    pub known: &'a Knowledge<'a>,
    pub focus: Focus<'a>,
    pub random: &'a mut Random,
    pub archive: Archive,
}

impl Bench<'_> {
    /// `goal` is the one that the input is meant to come nearer to.
    pub fn mutator<'b>(&'b mut self, input: &'b mut Input, goal: Option<u32>) -> Mutator<'b> {
        let aim = goal.and_then(|goal| self.known.aim(goal));
        Mutator { aim, ..Mutator::new(self.known, input, self.random, &self.focus) }
    }

    /// Makes `run` a copy of the parent.
    fn child<'b>(&'b mut self, run: &'b mut Run, parent: &Entry, goal: Option<u32>) -> Mutator<'b> {
        (run.focus, run.step_limit) = (goal.unwrap_or(0), parent.step_limit());
        run.input.clone_from(&parent.input);
        self.mutator(&mut run.input, goal)
    }

    /// A goal that has a distance to go by, and the input that is nearest to it.
    fn slope(&mut self) -> Option<(Rc<Entry>, u32)> {
        let (entry, goal) = self.archive.parent(self.random)?;
        // An infected mutant has none.
        goal.filter(|it| self.archive.standings[*it as usize].best() < COVERED - 1)
            .map(|goal| (entry, goal))
    }
}

pub struct Strategies {
    only: Option<Strategy>,
    odds: Odds<5>,
    /// The executions that each may still spend before it is over its share.
    credit: [f64; 5],
    made: u64,
    grid: Grid,
    swarms: Vec<Swarm>,
    walks: Vec<Walk>,
}

impl Strategies {
    /// With `only` as `None`, the strategy is `auto`.
    pub fn new(only: Option<Strategy>, lattice: Lattice, has_seeds: bool) -> Self {
        let start = only.map_or(AUTO, |only| Strategy::ALL.map(|it| f64::from(it == only)));
        let made = if has_seeds { OPENING_RUNS } else { 0 };
        Self {
            only,
            odds: Odds::new(start),
            credit: [0.0; 5],
            made,
            grid: Grid::new(lattice),
            swarms: Vec::new(),
            walks: Vec::new(),
        }
    }

    /// Fills `runs`, and gives `add` the source of each. Walks come first, and then swarms.
    pub fn propose(
        &mut self,
        bench: &mut Bench,
        mut runs: &mut [Run],
        mut add: impl FnMut(Source),
    ) {
        self.odds.update();
        bench.focus.operators.update();
        self.start_teams(bench, runs.len());
        for walk in &mut self.walks {
            let Some(turn) = runs.split_off_mut(..walk::TURN) else { break };
            walk.propose(bench, turn);
            turn.iter().for_each(|_| add(Source::of(Strategy::Local)));
        }
        for swarm in &mut self.swarms {
            let Some(turn) = runs.split_off_mut(..swarm::PARTICLES) else { break };
            swarm.propose(bench, turn);
            turn.iter().for_each(|_| add(Source::of(Strategy::Swarm)));
        }
        for litter in runs.chunks_mut(LITTER) {
            let strategy = self.next_litter();
            let mut parent =
                bench.archive.parent(bench.random).filter(|_| !bench.random.random_ratio(1, 64));
            let goal =
                parent.as_ref().and_then(|it| it.1).filter(|_| strategy == Strategy::Genetic);
            let arrival = goal.and_then(|it| bench.archive.arrival(it, bench.random));
            let has_arrived = arrival.is_some();
            parent = arrival.map(|it| (it, goal)).or(parent);
            let mate = bench.archive.any(bench.random).cloned();
            for run in litter {
                let mut source = Source::of(strategy);
                match (&parent, strategy) {
                    (Some((parent, goal)), Strategy::Genetic) => {
                        let mate = mate.as_ref().unwrap_or(parent);
                        let mut child = bench.child(run, parent, *goal);
                        let reshaped = has_arrived.then(|| child.reshape(parent, mate)).flatten();
                        source.operator = reshaped.or_else(|| child.mutate(parent, *goal, mate));
                        if matches!(source.operator, Some(Operator::Wait)) {
                            run.step_limit = parent.step_limit_for(&run.input);
                        }
                    }
                    (Some((parent, goal)), Strategy::Lattice) => {
                        self.grid.place(&mut bench.child(run, parent, *goal), parent)
                    }
                    // Walks and swarms that lack a slope to work on get new places to start from.
                    (Some((parent, goal)), _) => bench.child(run, parent, *goal).randomise(parent),
                    (None, _) => {
                        (run.input, run.focus, run.step_limit) =
                            (Input::default(), 0, entry::step_limit(0));
                        bench.mutator(&mut run.input, None).start(self.made == 0);
                    }
                }
                self.made += 1;
                add(source);
            }
        }
    }

    /// Starts the walks and swarms that their shares allow, and that fit in a batch of `room` runs.
    fn start_teams(&mut self, bench: &mut Bench, room: usize) {
        let used =
            |this: &Self| this.walks.len() * walk::TURN + this.swarms.len() * swarm::PARTICLES;
        while used(self) > room && (self.swarms.pop().is_some() || self.walks.pop().is_some()) {}
        let has_credit = |this: &Self, strategy: Strategy, begun: usize| {
            this.credit[strategy as usize] > begun as f64
        };
        for _ in 0..4 {
            let has_room = used(self) + walk::TURN + LITTER <= room;
            if has_room
                && self.walks.len() < MOST_WALKS
                && has_credit(self, Strategy::Local, self.walks.len() * walk::TURN)
            {
                self.walks
                    .extend(bench.slope().and_then(|(entry, goal)| Walk::new(bench, entry, goal)));
            } else if has_room
                && self.swarms.len() < MOST_SWARMS
                && has_credit(self, Strategy::Swarm, self.swarms.len() * swarm::PARTICLES)
            {
                self.swarms
                    .extend(bench.slope().and_then(|(entry, goal)| Swarm::new(bench, entry, goal)));
            }
        }
    }

    fn next_litter(&mut self) -> Strategy {
        let mut cheap = [Strategy::Random, Strategy::Lattice].into_iter();
        let due = match self.only {
            Some(only) => return only,
            None if self.made < OPENING_RUNS => cheap.nth(self.made as usize / LITTER % 2),
            None => cheap.find(|it| self.credit[*it as usize] > LITTER as f64),
        };
        due.inspect(|it| self.credit[*it as usize] -= LITTER as f64).unwrap_or(Strategy::Genetic)
    }

    /// Learns from the runs that `propose` made. Gives the runs that walks want traced.
    pub fn observe(
        &mut self,
        bench: &mut Bench,
        mut runs: &[Run],
        mut outcomes: &[Outcome],
    ) -> Vec<Run> {
        let mut turn = |count: usize| runs.split_off(..count).zip(outcomes.split_off(..count));
        let mut wanted = Vec::new();
        self.walks.retain_mut(|walk| {
            turn(walk::TURN)
                .is_some_and(|(runs, outcomes)| walk.observe(bench, runs, outcomes, &mut wanted))
        });
        self.swarms.retain_mut(|swarm| {
            turn(swarm::PARTICLES).is_some_and(|(_, outcomes)| swarm.observe(bench, outcomes))
        });
        wanted
    }

    /// Hands the walks their traces, in order, each with its closeness to the walk's goal.
    pub fn arrive(&mut self, bench: &mut Bench, mut traces: impl Iterator<Item = (Entry, u64)>) {
        self.walks.retain_mut(|walk| {
            !walk.is_waiting()
                || traces
                    .next()
                    .is_some_and(|(entry, closeness)| walk.arrive(bench, entry, closeness))
        });
    }

    pub fn spend(&mut self, bench: &mut Bench, source: Source, cost: u64) {
        // Scans come on top of the shares.
        if source.is_scan {
            return;
        }
        self.odds.spend(source.strategy as usize, cost);
        source.operator.into_iter().for_each(|it| bench.focus.operators.spend(it as usize, cost));
        // A litter has paid for its runs in advance.
        let is_prepaid =
            self.only.is_none() && matches!(source.strategy, Strategy::Random | Strategy::Lattice);
        self.credit[source.strategy as usize] -= (cost - u64::from(is_prepaid)) as f64;
    }

    /// Shares out what a batch has cost.
    pub fn pay(&mut self, spent: u64) {
        for (strategy, credit) in self.credit.iter_mut().enumerate() {
            *credit = (*credit + spent as f64 * self.odds.share(strategy)).min(1024.0);
        }
        self.only.into_iter().for_each(|only| self.credit[only as usize] = 1024.0);
    }

    pub fn reward(&mut self, bench: &mut Bench, source: Source, gain: f64) {
        self.odds.reward(source.strategy as usize, gain);
        source.operator.into_iter().for_each(|it| bench.focus.operators.reward(it as usize, gain));
    }
}
