//! Mutants and boundaries: which of them tests meet already, and further tests for the rest.
//!
//! The worker says which mutants change what a test could see. A mutant counts as killed only when
//! one of the test's own assertions then fails.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{
    Event, Flags, Input, Outcome, Results, Run, Trial, Worker, lower, try_mutant,
};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Role;
use rayon::prelude::*;

use super::{Campaign, Proposal, Search};
use crate::explore::{Candidate, MOST_STEPS, Round};
use crate::liberty::Liberty;
use crate::select::select;
use crate::shrink::shrink;
use crate::{entry, write_up};

/// A longer run is no seed for killing mutants, since each of them repeats it.
const LONGEST_SEED: u32 = 50_000;
/// A mutant that takes so many times the steps of the original, and then these too, hangs.
const HANG_FACTOR: u32 = 8;
const HANG_STEPS: u32 = 100_000;
/// A mutant that long tests had no steps left for is tried with the shortest of them, and with
/// further ones for so many steps.
const LATE_STEPS: u32 = 1_000_000;

/// What trying a test's mutants has shown.
#[derive(Clone, Default)]
struct Meeting {
    met: Vec<u32>,
    untried: Vec<u32>,
    /// Of the test itself.
    steps: u32,
}

impl Campaign<'_> {
    fn role(&self, goal: u32) -> Role {
        let target = self.known.target;
        target.scope.code.goals[goal as usize].role
    }

    /// The goals among `open` that a test meets, which are taken out of it. If `may_add`, the test
    /// gets the further assertions that would kill more.
    fn meet(
        &self,
        worker: &mut Worker,
        test: &mut Test,
        open: &mut BTreeSet<u32>,
        may_add: bool,
    ) -> Result<Meeting> {
        let target = self.known.target;
        let Some(input) = lower(target, &test.scenario).ok().filter(|_| !open.is_empty()) else {
            return Ok(Meeting::default());
        };
        let (flags, mut results) =
            (Flags::KILL | Flags::GOALS | Flags::EVERY_CALL, Results::default());
        worker.want(open.iter().copied());
        worker.run(&[Run { input, flags, focus: 0, step_limit: MOST_STEPS }], &mut results)?;
        let steps = results.outcomes[0].steps;
        let step_limit = steps * HANG_FACTOR + HANG_STEPS;
        let mut met = Vec::new();
        for goal in results.goals(0).into_iter().filter(|goal| open.contains(goal)) {
            if self.role(goal) == Role::Mutant
                && let Trial::Passes(witnesses) =
                    try_mutant(target, worker, test, goal, step_limit)?
            {
                let Some(witness) = witnesses.into_iter().next().filter(|_| may_add) else {
                    continue;
                };
                test.expected.values.push(witness);
            }
            met.push(goal);
        }
        met.iter().for_each(|goal| _ = open.remove(goal));
        let untried = results.events(0).iter().filter_map(|event| match event {
            Event::Untried(mutant) => Some(*mutant),
            _ => None,
        });
        Ok(Meeting { met, untried: untried.collect(), steps })
    }

    /// Tries the open mutants that tests had no steps left for, so that none is called a survivor
    /// merely because its code runs long.
    fn meet_late(
        &self,
        tests: &[&mut Test],
        meetings: &mut [Meeting],
        open: &BTreeSet<u32>,
    ) -> Result<()> {
        let mut waiting = BTreeMap::<u32, BTreeSet<(u32, usize)>>::new();
        for (number, meeting) in meetings.iter().enumerate() {
            for mutant in meeting.untried.iter().filter(|mutant| open.contains(mutant)) {
                waiting.entry(*mutant).or_default().insert((meeting.steps, number));
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        self.with_worker(|worker| {
            for (mutant, testers) in waiting {
                let mut spent = 0;
                for (steps, number) in testers {
                    let step_limit = steps * HANG_FACTOR + HANG_STEPS;
                    let trial =
                        try_mutant(self.known.target, worker, tests[number], mutant, step_limit)?;
                    if matches!(trial, Trial::Fails) {
                        meetings[number].met.push(mutant);
                        break;
                    }
                    spent += steps;
                    if spent > LATE_STEPS {
                        break;
                    }
                }
            }
            Ok(())
        })
    }

    /// What each test meets that is open: first of the function that it calls, then of the rest.
    pub(super) fn meet_all(
        &self,
        mut tests: Vec<&mut Test>,
        mut open: BTreeSet<u32>,
        may_add: bool,
    ) -> Result<Vec<Vec<u32>>> {
        let code = self.known.target.scope.code;
        let mut meetings = vec![Meeting::default(); tests.len()];
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (test, meeting) in tests.iter_mut().zip(&mut meetings) {
            let function = code.functions.iter().position(|it| it.name() == test.called());
            groups.entry(function).or_default().push((test, meeting));
        }
        let mut groups = Vec::from_iter(groups);
        for is_own in [true, false] {
            groups.par_iter_mut().with_max_len(1).try_for_each(|(function, tests)| {
                let own = function.map_or(0..0, |it| self.goals_of(it));
                let mut open: BTreeSet<_> = match is_own {
                    true => open.range(own).copied().collect(),
                    false => open.iter().copied().filter(|it| !own.contains(it)).collect(),
                };
                if open.is_empty() {
                    return Ok(());
                }
                self.with_worker(|worker| {
                    for (test, meeting) in tests {
                        let new = self.meet(worker, test, &mut open, may_add && is_own)?;
                        meeting.met.extend(new.met);
                        meeting.untried.extend(new.untried);
                        meeting.steps = meeting.steps.max(new.steps);
                    }
                    Ok(())
                })
            })?;
            let tests = groups.iter().flat_map(|(_, tests)| tests);
            tests.flat_map(|(_, meeting)| &meeting.met).for_each(|goal| _ = open.remove(goal));
        }
        // Without new assertions, this is the count that is reported.
        if !may_add {
            self.meet_late(&tests, &mut meetings, &open)?;
        }
        Ok(meetings.into_iter().map(|meeting| meeting.met).collect())
    }

    /// Credits the proposals with what they meet, and adds proposals for what is left.
    pub(super) fn strengthen(&mut self, proposals: &mut Vec<Proposal>) -> Result<()> {
        let mut open = &self.strength - &self.covered;
        self.credit(proposals, &mut open, true)?;
        let mut searches = std::mem::take(&mut self.searches);
        let jobs = Vec::from_iter(&mut searches).into_par_iter().with_max_len(1);
        let added = jobs.map(|(function, search)| {
            let open: BTreeSet<_> = open.range(self.goals_of(*function)).copied().collect();
            if open.is_empty() {
                return Ok(Vec::new());
            }
            if search.killers.is_none() {
                search.killers = Some(self.find_killers(*function, search, &open)?);
            }
            self.with_worker(|worker| self.write_killers(worker, *function, search, open))
        });
        let added: Result<Vec<_>> = added.collect();
        self.searches = searches;
        let mut added = Vec::from_iter(added?.into_iter().flatten());
        added.iter().flat_map(|it| &it.goals).for_each(|goal| _ = open.remove(goal));
        // They were made for their own functions, but may kill mutants of callees too.
        self.credit(&mut added, &mut open, false)?;
        proposals.extend(added);
        Ok(())
    }

    fn credit(
        &self,
        proposals: &mut [Proposal],
        open: &mut BTreeSet<u32>,
        may_add: bool,
    ) -> Result<()> {
        let tests = proposals.iter_mut().map(|it| &mut it.test).collect();
        let met = self.meet_all(tests, open.clone(), may_add)?;
        for (proposal, met) in proposals.iter_mut().zip(met) {
            met.iter().for_each(|goal| _ = open.remove(goal));
            proposal.goals.extend(met);
        }
        Ok(())
    }

    fn find_killers(
        &self,
        function: usize,
        search: &mut Search,
        open: &BTreeSet<u32>,
    ) -> Result<Vec<Candidate>> {
        let (target, budget) = (self.known.target, self.settings.budget);
        search.seeds.retain(|(_, steps)| *steps <= LONGEST_SEED);
        let liberties = search.seeds.iter().map(|(input, _)| Liberty::of(target, input));
        let round = Round {
            function,
            liberty: liberties.fold(Liberty::Statics, Liberty::max),
            wanted: open.iter().copied().collect(),
            kills: true,
            doubts: Vec::new(),
            seeds: &search.seeds,
            budget: budget.div_ceil(4),
            patience: budget / 16,
            hunt: 0,
            settings: self.settings,
        };
        let mut killers = self.explore(&round, &mut search.memory)?.candidates;
        killers.retain(|it| it.goals.iter().any(|goal| open.contains(goal)));
        // A goal was no longer tried once it was met, so later inputs may meet more than they say.
        let run = |it: &Candidate| Run {
            input: it.input.clone(),
            flags: Flags::KILL | Flags::GOALS,
            focus: 0,
            step_limit: entry::step_limit(it.steps),
        };
        let mut results = Results::default();
        self.with_worker(|worker| {
            worker.want(open.iter().copied());
            worker.run(&Vec::from_iter(killers.iter().map(run)), &mut results)
        })?;
        killers.iter_mut().enumerate().for_each(|(at, it)| it.goals = results.goals(at));
        Ok(killers)
    }

    fn write_killers(
        &self,
        worker: &mut Worker,
        function: usize,
        search: &Search,
        mut open: BTreeSet<u32>,
    ) -> Result<Vec<Proposal>> {
        let killers =
            search.killers.iter().flatten().filter(|it| !search.useless.contains(&it.input));
        let mut proposals = Vec::new();
        for choice in select(&Vec::from_iter(killers.map(|it| (function, it))), &open.clone()) {
            let (candidate, mut duties) = (choice.candidate, choice.duties);
            duties.retain(|goal| open.contains(goal));
            if duties.is_empty() {
                continue;
            }
            let step_limit = entry::step_limit(candidate.steps);
            let holds = |_: &Input, outcome: &Outcome, goals: &[u32]| {
                outcome.status.is_clean() && duties.iter().all(|it| goals.binary_search(it).is_ok())
            };
            worker.want(duties.iter().copied());
            let start =
                Run { input: candidate.input.clone(), flags: Flags::KILL, focus: 0, step_limit };
            let shrunk = shrink(&self.known, worker, start, &holds)?;
            // The shrunk input may differ under a mutant only in what no assertion can reach.
            let mut best: Option<(Test, Vec<u32>, Vec<u32>)> = None;
            for input in [shrunk, candidate.input.clone()] {
                let reach = &self.known.reaches[function];
                let Some(write_up::Written { scenario, recording, uses_unset }) =
                    write_up::test(self.known.target, worker, reach, input, step_limit)?
                else {
                    continue;
                };
                if self.rejected.contains(&scenario) || uses_unset {
                    continue;
                }
                let mut test = Test { scenario, expected: recording.expected, ..Test::default() };
                let met = self.meet(worker, &mut test, &mut open.clone(), true)?.met;
                let is_enough = duties.iter().all(|goal| met.contains(goal));
                if met.len() > best.as_ref().map_or(0, |it| it.1.len()) {
                    best = Some((test, met, recording.goals));
                }
                if is_enough {
                    break;
                }
            }
            let Some((test, met, mut goals)) = best else { continue };
            let rank = |goal: &&u32| (!duties.contains(goal), self.role(**goal) != Role::Boundary);
            let headline = *met.iter().min_by_key(rank).expect("it meets a goal");
            met.iter().for_each(|goal| _ = open.remove(goal));
            goals.extend(met);
            let Test { scenario, expected, .. } = test;
            proposals.push(Proposal {
                test: Test { scenario, expected, ..self.heading(function, headline) },
                compares_unset: false,
                function,
                source: candidate.input.clone(),
                goals,
                headline,
            });
        }
        Ok(proposals)
    }
}
