//! Coverage feedback: decides which runs of a batch are interesting, and adds those to the archive.
//!
//! A run is interesting if it is novel, or nearer to some goal than any before. The executor tells both.
//! Only those runs are repeated with a trace, which is far slower than a plain run.

use std::collections::BTreeMap;
use std::rc::Rc;

use evocov_executor::{COVERED, Event, Flags, Outcome, Results, Run, Status};
use evocov_model::Result;

use super::{CostedEntry, Discovery, Explorer, Lineage};
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::random::Draw;
use crate::strategy::Attribution;
use crate::tuning::archive::{DRIFT, DRIFT_STEPS, DRIFT_WORDS};
use crate::tuning::repairs::REPAIRS_FORGIVEN;
use crate::tuning::rounds::{COVERING_GAIN, NEARING_GAIN, NOVELTY_GAIN};

/// A run's claim to be the nearest to a goal.
#[derive(Clone, Copy)]
struct NearestClaim {
    goal: u32,
    closeness: u64,
}

/// Why a run is interesting.
#[derive(Default)]
struct Interest {
    is_novel: bool,
    claims: Vec<NearestClaim>,
    may_have_broken_check: bool,
}

impl Explorer<'_> {
    /// There is one lineage and one result for each run.
    pub(super) fn learn(
        &mut self,
        runs: &[Run],
        lineages: &[Lineage],
        results: &Results,
    ) -> Result<()> {
        let interesting = self.review(runs, lineages, results);
        if interesting.is_empty() {
            return Ok(());
        }
        let mut flags = self.flags | Flags::LEAKS | Flags::TRACE | Flags::GOALS;
        // The trace gets other fresh memory, which finds out a run that depends on it. But that memory
        // is zero, which would hide a mutant that leaves something unset.
        if !self.round.is_for_mutants {
            flags = flags | Flags::OTHER_HEAP | Flags::TRAIL;
        }
        let traced =
            Vec::from_iter(interesting.keys().map(|number| Run { flags, ..runs[*number].clone() }));
        let mut traces = Results::default();
        self.executor.run(&traced, &mut traces)?;
        let uses_unset = self.find_uses_of_unset(&traced, &traces)?;

        for (index, (run, (number, interest))) in traced.into_iter().zip(interesting).enumerate() {
            let (outcome, trace) = (&traces.outcomes[index], traces.events(index));
            self.progress.spent += self.progress.cost_of(&run, outcome);
            if outcome.is_leak() {
                self.faults.note(self.known, &run, outcome);
            }
            if self.queue_type_repair(&runs[number], trace, lineages[number]) {
                for claim in interest.claims {
                    self.withdraw(claim.goal);
                }
                continue;
            }
            let archive = &self.breeder.archive;
            let is_open = |goal| !archive.is_covered(goal);
            let mut entry = CorpusEntry::new(
                self.known,
                run.input,
                outcome,
                trace,
                self.round.input_scope,
                is_open,
            );
            entry.uses_unset = uses_unset[index];
            if interest.may_have_broken_check {
                self.queue_checksum_repairs(&runs[number], &entry, lineages[number]);
            }
            let (entry, first) = (Rc::new(entry), &results.outcomes[number]);
            let misses_its_goal = (1..COVERED).contains(&first.focus_closeness);
            if interest.is_novel
                && misses_its_goal
                && entry.status.is_clean()
                && self.is_on_plateau()
            {
                self.breeder.archive.add_to_plateau(run.focus, entry.clone(), self.breeder.random);
            }
            self.admit(entry, first.status, interest, lineages[number].attribution);
        }
        Ok(())
    }

    /// Charges for each run and queues its follow-ups. Gives the interesting runs by their numbers.
    fn review(
        &mut self,
        runs: &[Run],
        lineages: &[Lineage],
        results: &Results,
    ) -> BTreeMap<usize, Interest> {
        let mut interesting = BTreeMap::<usize, Interest>::new();
        // By goal and by whether the run is clean. The last run to improve on a goal is the nearest.
        let mut nearest = BTreeMap::new();
        for (number, (run, outcome)) in runs.iter().zip(&results.outcomes).enumerate() {
            let (lineage, events) = (lineages[number], results.events(number));
            let cost = self.progress.cost_of(run, outcome);
            self.progress.spent += cost;
            if let Some(attribution) = lineage.attribution {
                self.portfolio.charge(&mut self.breeder, attribution, cost);
            }
            self.breeder.archive.note_closeness(run.focus, outcome.focus_closeness);
            for event in events {
                match *event {
                    Event::Improved { goal, closeness } => {
                        let is_cut_short =
                            matches!(outcome.status, Status::OutOfSteps | Status::StackOverflow);
                        if closeness == COVERED && is_cut_short {
                            self.faults.note_endless(self.known, run, outcome, goal);
                        }
                        nearest.insert((goal, outcome.status.is_clean()), (number, closeness));
                    }
                    Event::Overrun(last_byte) => self.queue_slack(run, last_byte, lineage),
                    Event::Lookup(_) => {}
                    _ => interesting.entry(number).or_default().is_novel = true,
                }
            }
            let lineage = self.lineage_of_follow_ups(run, outcome, events, lineage);
            if outcome.status == Status::Trapped {
                self.queue_stubbed_out(run, outcome, lineage);
            }
            if self.faults.is_fault(outcome) {
                self.handle_failure(run, outcome, lineage);
            } else if events.is_empty() && lineage.word.is_none() && self.drifts(run, outcome) {
                nearest.entry((run.focus, true)).or_insert((number, outcome.focus_closeness));
            } else if self.may_have_broken_check(run, outcome, lineage) {
                interesting.entry(number).or_default().may_have_broken_check = true;
            }
        }
        for ((goal, _), (number, closeness)) in nearest {
            interesting.entry(number).or_default().claims.push(NearestClaim { goal, closeness });
        }
        interesting
    }

    /// For each traced run, whether its path changes when all unset memory holds the opposite bits.
    fn find_uses_of_unset(&mut self, traced: &[Run], traces: &Results) -> Result<Vec<bool>> {
        let has_trail = |number: &usize| {
            traces.outcomes[*number].status.is_clean() && traces.trail(*number).is_some()
        };
        let checked = Vec::from_iter((0..traced.len()).filter(has_trail));
        let flags = self.flags | Flags::OTHER_HEAP | Flags::TRAIL | Flags::INVERSE_FILL;
        let runs =
            Vec::from_iter(checked.iter().map(|number| Run { flags, ..traced[*number].clone() }));
        let (mut inverse, mut uses_unset) = (Results::default(), vec![false; traced.len()]);
        self.executor.run(&runs, &mut inverse)?;
        let path = |results: &Results, number: usize| results.trail(number).map(|trail| trail.path);
        for (index, number) in checked.into_iter().enumerate() {
            uses_unset[number] = path(&inverse, index) != path(traces, number);
        }
        Ok(uses_unset)
    }

    /// Tells the queue or the word search that made a run how it did, and gives what the runs that
    /// follow from it inherit.
    fn lineage_of_follow_ups(
        &mut self,
        run: &Run,
        outcome: &Outcome,
        events: &[Event],
        mut lineage: Lineage,
    ) -> Lineage {
        let mut newly_taken = events.iter().filter_map(|event| match event {
            Event::Improved { goal, closeness: COVERED } => Some(goal),
            _ => None,
        });
        let takes_new_goal = newly_taken.clone().next().is_some();
        if lineage.has_raised_limit {
            self.out_of_steps.settle(run, outcome, takes_new_goal);
            // It is getting on, as an endless loop does not, and yet it needs still more steps.
            lineage.has_raised_limit = takes_new_goal && outcome.status == Status::OutOfSteps;
        }
        if takes_new_goal {
            lineage.repairs /= REPAIRS_FORGIVEN;
        }
        if let Some(word) = lineage.word {
            let takes_own_goal = newly_taken.any(|goal| self.known.target.goals.contains(goal));
            let is_new_word = self.words.observe(word, run, outcome, events, takes_own_goal);
            if is_new_word && outcome.status == Status::Returned {
                self.progress.note_progress();
            }
            lineage.is_promising = is_new_word || takes_new_goal;
        } else if !events.is_empty() {
            lineage.is_promising = true;
        }
        lineage
    }

    /// Neutral drift: now and then a child that is only as near as the nearest input replaces it, to
    /// cross a plateau. One with fewer calls always does, or idle calls would use up the room for others.
    fn drifts(&mut self, run: &Run, outcome: &Outcome) -> bool {
        let Some(nearest) = &self.breeder.archive.record(run.focus).clean else { return false };
        self.has(Feature::NeutralDrift)
            && outcome.focus_closeness == nearest.closeness
            && nearest.closeness != COVERED
            && run.input.weight() <= nearest.entry.input.weight() + DRIFT_WORDS
            && outcome.steps <= nearest.entry.steps + DRIFT_STEPS
            && (run.input.calls.len() < nearest.entry.input.calls.len()
                || self.breeder.random.happens(DRIFT))
    }

    /// Adds the entry of a traced run to the archive. `first_status` is how the run ended without a trace.
    fn admit(
        &mut self,
        entry: Rc<CorpusEntry>,
        first_status: Status,
        interest: Interest,
        attribution: Option<Attribution>,
    ) {
        let Interest { is_novel, mut claims, .. } = interest;
        if self.round.is_for_mutants {
            // The trace has tried more mutants than the first run did.
            let killed = entry.goals.iter().filter(|goal| !self.breeder.archive.is_covered(**goal));
            claims.extend(killed.map(|&goal| NearestClaim { goal, closeness: COVERED }));
        }
        let is_repeatable = entry.status == first_status;
        let (mut gain, mut is_covering) = (if is_novel { NOVELTY_GAIN } else { 0.0 }, false);
        for claim in claims {
            if !is_repeatable {
                self.withdraw(claim.goal);
            } else if self.offer(&entry, claim) {
                let covers = claim.closeness == COVERED;
                is_covering |= covers;
                gain = gain.max(if covers { COVERING_GAIN } else { NEARING_GAIN });
                if covers && self.round.wanted.contains(&claim.goal) {
                    let strategy = attribution.map(|attribution| attribution.strategy);
                    self.discoveries.push(Discovery {
                        goal: claim.goal,
                        spent: self.progress.spent,
                        strategy,
                    });
                }
            }
        }
        if let Some(attribution) = attribution {
            self.portfolio.reward(&mut self.breeder, attribution, gain);
        }
        if is_covering && !self.round.is_for_mutants {
            self.queue_failing_allocations(&entry, attribution);
            self.queue_longer_series(&entry, attribution);
        }
        let is_seed = attribution.is_none();
        if (is_covering || is_seed) && entry.status.is_clean() && !entry.is_slow() {
            self.word_starts.push_back(entry.clone());
        }
        if entry.status.is_clean() && is_repeatable {
            self.keep_if_plainest(&entry);
        }
        if (is_covering || is_novel) && entry.status != Status::OutOfSteps {
            self.breeder.archive.add_to_corpus(entry, self.breeder.random);
        }
    }

    /// Offers the archive an entry for a goal. Says whether that is progress which deserves a reward.
    fn offer(
        &mut self,
        entry: &Rc<CorpusEntry>,
        NearestClaim { goal, closeness }: NearestClaim,
    ) -> bool {
        if closeness == COVERED && entry.goals.binary_search(&goal).is_err() {
            self.withdraw(goal);
            return false;
        }
        let is_progress = self.breeder.archive.offer(goal, entry, closeness);
        if is_progress {
            self.progress.note_progress();
        }
        if entry.uses_unset {
            // It is only a place to go on from, as a run that fails is.
            self.withdraw(goal);
            return false;
        }
        if is_progress && self.known.target.goals.contains(&goal) {
            self.progress.note_own_progress();
        }
        is_progress
    }

    fn keep_if_plainest(&mut self, entry: &Rc<CorpusEntry>) {
        let cost = entry.cost(self.known);
        for goal in entry.goals.iter().filter(|goal| self.known.target.goals.contains(goal)) {
            if self.plainest.get(goal).is_none_or(|plainest| cost < plainest.cost) {
                self.plainest.insert(*goal, CostedEntry { entry: entry.clone(), cost });
            }
        }
    }

    /// Has the executor forget a run that it took for the nearest to a goal, and that was not kept.
    fn withdraw(&mut self, goal: u32) {
        self.executor.set_best(goal, self.breeder.archive.record(goal).clean_closeness());
    }
}
