//! What the runs of a batch add to the archive.

use std::collections::BTreeMap;
use std::rc::Rc;

use evocov_executor::{COVERED, Event, Flags, Outcome, Results, Run, Status};
use evocov_model::Result;
use rand::RngExt;

use super::{Discovery, Explorer, MOST_REPAIRS, Origin};
use crate::entry::{self, Entry};
use crate::strategy::Source;

/// What a strategy gains by covering a goal on the way to a wanted one, by coming nearer to one,
/// and by doing something new.
const COVERING_GAIN: f64 = 1.0;
const NEARING_GAIN: f64 = 0.05;
const NOVELTY_GAIN: f64 = 0.05;

/// Why a run is kept.
#[derive(Default)]
struct Admission {
    is_novel: bool,
    /// The goals that it is now nearest to, and its closeness.
    goals: Vec<(u32, u64)>,
}

impl Explorer<'_> {
    pub(super) fn learn(
        &mut self,
        runs: &[Run],
        origins: &[Origin],
        results: &Results,
    ) -> Result<()> {
        // For each goal and kind of ending, the last run to improve on it is the best.
        let (mut leaders, mut admitted) = (BTreeMap::new(), BTreeMap::<usize, Admission>::new());
        for (number, (run, outcome)) in runs.iter().zip(&results.outcomes).enumerate() {
            let cost = self.cost_of(run, outcome);
            self.spent += cost;
            origins[number]
                .source
                .into_iter()
                .for_each(|it| self.strategies.spend(&mut self.bench, it, cost));
            self.bench.archive.note_closeness(run.focus, outcome.focus_closeness);
            let events = results.events(number);
            for event in events {
                match *event {
                    Event::Improved { goal, closeness } => {
                        let is_cut_short =
                            matches!(outcome.status, Status::OutOfSteps | Status::StackOverflow);
                        if closeness == COVERED && is_cut_short {
                            self.faults.note_endless(self.known, run, outcome, goal);
                        }
                        leaders.insert((goal, outcome.status.is_clean()), (number, closeness));
                    }
                    Event::Overrun(last_byte) => self.add_slack(run, last_byte, origins[number]),
                    Event::Lookup(_) => {}
                    _ => admitted.entry(number).or_default().is_novel = true,
                }
            }
            let origin = self.review(run, outcome, events, origins[number]);
            if outcome.status == Status::Trapped && origin.is_promising {
                self.stub_out(run, outcome, origin);
            }
            if !outcome.status.is_clean() || outcome.is_leak() {
                self.note_failure(run, outcome, origin);
            } else if events.is_empty() && origin.word.is_none() && self.drifts(run, outcome) {
                leaders.entry((run.focus, true)).or_insert((number, outcome.focus_closeness));
            }
        }
        for ((goal, _), (number, closeness)) in leaders {
            admitted.entry(number).or_default().goals.push((goal, closeness));
        }
        if admitted.is_empty() {
            return Ok(());
        }
        // With other fresh memory, which finds out a run that depends on it.
        let flags = self.flags | Flags::LEAKS | Flags::TRACE | Flags::GOALS;
        // Zeros would hide a mutant that leaves something unset.
        let flags = if self.round.kills { flags } else { flags | Flags::OTHER_HEAP | Flags::TRAIL };
        let traced: Vec<_> =
            admitted.keys().map(|number| Run { flags, ..runs[*number].clone() }).collect();
        let mut traces = Results::default();
        self.worker.run(&traced, &mut traces)?;
        let uses_unset = self.find_uses_of_unset(&traced, &traces)?;
        for (at, (run, (number, admission))) in traced.into_iter().zip(admitted).enumerate() {
            self.spent += self.cost_of(&run, &traces.outcomes[at]);
            if traces.outcomes[at].is_leak() {
                self.faults.note(self.known, &run, &traces.outcomes[at]);
            }
            let mut retyped = runs[number].clone();
            if origins[number].repairs < MOST_REPAIRS
                && self
                    .bench
                    .mutator(&mut retyped.input, None)
                    .repair_type(traces.events(at))
                    .is_some()
            {
                let origin = Origin {
                    repairs: origins[number].repairs + 1,
                    is_promising: true,
                    ..origins[number]
                };
                self.repaired.push_back((retyped, origin));
                admission.goals.iter().for_each(|(goal, _)| self.withdraw(*goal));
                continue;
            }
            let mut entry = Entry::new(
                self.known.target,
                run.input,
                &traces.outcomes[at],
                traces.events(at),
                self.round.liberty,
                |goal| !self.bench.archive.is_covered(goal),
            );
            entry.uses_unset = uses_unset[at];
            let (entry, first) = (Rc::new(entry), &results.outcomes[number]);
            let has_arrived =
                entry.status.is_clean() && (1..COVERED).contains(&first.focus_closeness);
            if admission.is_novel && self.is_stalled() && has_arrived {
                self.bench.archive.note_arrival(run.focus, &entry, self.bench.random);
            }
            self.admit(entry, first.status, admission, origins[number].source);
        }
        Ok(())
    }

    /// For each traced run, whether its path changes when all unset memory holds the opposite bits.
    fn find_uses_of_unset(&mut self, traced: &[Run], traces: &Results) -> Result<Vec<bool>> {
        let has_trail =
            |at: &usize| traces.outcomes[*at].status.is_clean() && traces.trail(*at).is_some();
        let clean = Vec::from_iter((0..traced.len()).filter(has_trail));
        let flags = self.flags | Flags::OTHER_HEAP | Flags::TRAIL | Flags::INVERSE_FILL;
        let runs = Vec::from_iter(clean.iter().map(|at| Run { flags, ..traced[*at].clone() }));
        let (mut results, mut uses_unset) = (Results::default(), vec![false; traced.len()]);
        self.worker.run(&runs, &mut results)?;
        let path = |results: &Results, at: usize| results.trail(at).map(|trail| trail.path);
        for (number, at) in clean.into_iter().enumerate() {
            uses_unset[at] = path(&results, number) != path(traces, at);
        }
        Ok(uses_unset)
    }

    /// Tells whatever made a run how it did. Gives the origin of the runs that it may call for.
    fn review(
        &mut self,
        run: &Run,
        outcome: &Outcome,
        events: &[Event],
        mut origin: Origin,
    ) -> Origin {
        let mut taken = events.iter().filter_map(|event| match event {
            Event::Improved { goal, closeness: COVERED } => Some(goal),
            _ => None,
        });
        let takes_more = taken.clone().next().is_some();
        origin.is_extended = origin.is_extended && self.waiting.settle(run, outcome, takes_more);
        if takes_more {
            origin.repairs /= 2;
        }
        origin.is_promising = match origin.word {
            Some(word) => {
                let is_useful = taken.any(|it| self.known.target.goals.contains(it));
                let is_new = self.speller.observe(word, run, outcome, events, is_useful);
                if is_new && outcome.status == Status::Returned {
                    (self.last_progress, self.spent_scanning) = (self.spent, 0);
                }
                is_new || takes_more
            }
            None => origin.is_promising || !events.is_empty(),
        };
        origin
    }

    /// Now and then a child that is only as near as its parent replaces it, to cross plateaus.
    /// One with fewer calls always does, or idle calls would use up the room for needed ones.
    fn drifts(&mut self, run: &Run, outcome: &Outcome) -> bool {
        let Some((holder, closeness)) = &self.bench.archive.standings[run.focus as usize].clean
        else {
            return false;
        };
        outcome.focus_closeness == *closeness
            && *closeness != COVERED
            && run.input.weight() <= holder.input.weight() + 2
            && outcome.steps <= holder.steps + 64
            && (run.input.calls.len() < holder.input.calls.len()
                || self.bench.random.random_ratio(1, 256))
    }

    fn admit(
        &mut self,
        entry: Rc<Entry>,
        first_status: Status,
        admission: Admission,
        source: Option<Source>,
    ) {
        let mut gain = if admission.is_novel { NOVELTY_GAIN } else { 0.0 };
        let (mut is_covering, mut claims) = (false, admission.goals);
        if self.round.kills {
            // The trace has tried more mutants than the first run did.
            let kills = entry.goals.iter().filter(|goal| !self.bench.archive.is_covered(**goal));
            claims.extend(kills.map(|goal| (*goal, COVERED)));
        }
        for (goal, closeness) in claims {
            if entry.status != first_status
                || (closeness == COVERED && entry.goals.binary_search(&goal).is_err())
            {
                self.withdraw(goal);
            } else if entry.uses_unset {
                // It is a place to go on from, as a run that fails is.
                if self.bench.archive.offer(goal, &entry, closeness) {
                    (self.last_progress, self.spent_scanning) = (self.spent, 0);
                }
                self.withdraw(goal);
            } else if self.bench.archive.offer(goal, &entry, closeness) {
                (self.last_progress, self.spent_scanning) = (self.spent, 0);
                if self.known.target.goals.contains(&goal) {
                    self.last_own_progress = self.spent;
                }
                is_covering |= closeness == COVERED;
                gain = gain.max(if closeness == COVERED { COVERING_GAIN } else { NEARING_GAIN });
                if closeness == COVERED && self.round.wanted.contains(&goal) {
                    let strategy = source.map(|it| it.strategy);
                    self.discoveries.push(Discovery { goal, spent: self.spent, strategy });
                }
            }
        }
        source.into_iter().for_each(|it| self.strategies.reward(&mut self.bench, it, gain));
        if is_covering && !self.round.kills {
            self.fail_each_allocation(&entry, source);
            self.follow_long_series(&entry, source);
        }
        if (is_covering || source.is_none()) && entry.status.is_clean() && !entry.is_long() {
            self.starts.push_back(entry.clone());
        }
        if entry.status.is_clean() && entry.status == first_status {
            let cost = self.cost(&entry);
            for goal in entry.goals.iter().filter(|goal| self.known.target.goals.contains(goal)) {
                if self.plainest.get(goal).is_none_or(|(least, _)| cost < *least) {
                    self.plainest.insert(*goal, (cost, entry.clone()));
                }
            }
        }
        if (is_covering || admission.is_novel) && entry.status != Status::OutOfSteps {
            self.bench.archive.keep(entry, self.bench.random);
        }
    }

    /// Has the worker forget a run that it took for the nearest to a goal, and that was not kept.
    fn withdraw(&mut self, goal: u32) {
        self.worker.set_best(goal, self.bench.archive.standings[goal as usize].clean_closeness());
    }

    /// A test that ends in a trap asserts little, so one that returns is worth some elaboration.
    pub(super) fn cost(&self, entry: &Entry) -> usize {
        entry::cost(self.known.target, &entry.input, entry.steps)
            + if entry.status == Status::Trapped { 100 } else { 0 }
            + if entry.uses_unset { 100_000 } else { 0 }
    }
}
