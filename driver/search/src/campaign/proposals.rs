//! From candidates to proposed tests, and back if they fail as emitted.

use std::collections::BTreeSet;

use evocov_executor::{Input, Outcome, Run, Status, Worker};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Role;
use rayon::prelude::*;

use super::Campaign;
use crate::explore::{Candidate, MOST_STEPS};
use crate::select::{Choice, select};
use crate::shrink::shrink;
use crate::write_up::{self, Written};
use crate::{entry, faults, naming};

/// A new test that has yet to pass as emitted. Its name need not be unique.
pub struct Proposal {
    pub test: Test,
    /// It branches on memory that was never set, so it must be rejected even if it passes.
    pub compares_unset: bool,
    pub(super) function: usize,
    pub(super) source: Input,
    pub(super) goals: Vec<u32>,
    /// The goal that it is named after.
    pub(super) headline: u32,
}

impl Campaign<'_> {
    /// Tests for the open goals that candidates take: first each function's own, through calls
    /// to it, and then whatever is left, through any call.
    pub fn propose(&mut self) -> Result<Vec<Proposal>> {
        self.choose_pairs();
        let (mut proposals, mut failures): (Vec<Proposal>, Vec<(usize, Candidate)>) =
            Default::default();
        let candidates = |function: &usize| {
            self.searches[function].candidates.iter().map(|it| (*function, it)).collect::<Vec<_>>()
        };
        let own = self.searches.keys().map(|function| {
            let mut own = candidates(function);
            own.retain(|(_, candidate)| !candidate.uses_unset);
            select(&own, &self.open_in(*function).collect())
        });
        self.write_all(own.collect(), &mut proposals, &mut failures)?;

        // A candidate that uses unset memory comes last, since it can only make a finding.
        for uses_unset in [false, true] {
            let taken: BTreeSet<_> =
                proposals.iter().flat_map(|it| &it.goals).chain(&self.covered).copied().collect();
            let mut all: Vec<_> = self.searches.keys().flat_map(candidates).collect();
            all.retain(|(_, candidate)| {
                candidate.uses_unset == uses_unset
                    && failures.iter().all(|(_, failed)| failed.input != candidate.input)
            });
            let rest = select(&all, &(&self.wanted - &taken));
            let groups = rest.into_iter().map(|choice| vec![choice]).collect();
            self.write_all(groups, &mut proposals, &mut failures)?;
        }

        for (function, candidate) in failures {
            let blameless = if candidate.uses_unset { Vec::new() } else { candidate.goals };
            self.searches.entry(function).and_modify(|search| search.blameless.extend(blameless));
            self.discard(function, candidate.input);
        }
        self.strengthen(&mut proposals)?;
        proposals.sort_by_key(|proposal| (proposal.function, proposal.headline));
        Ok(proposals)
    }

    fn write_all(
        &self,
        groups: Vec<Vec<Choice>>,
        proposals: &mut Vec<Proposal>,
        failures: &mut Vec<(usize, Candidate)>,
    ) -> Result<()> {
        let write_group = |choices: &Vec<Choice>| {
            self.with_worker(|worker| {
                choices.iter().map(|choice| self.write(worker, choice)).collect::<Result<Vec<_>>>()
            })
        };
        let written: Vec<_> = groups
            .par_iter()
            .with_max_len(1)
            .filter(|it| !it.is_empty())
            .map(write_group)
            .collect::<Result<_>>()?;
        for (choice, proposal) in groups.iter().flatten().zip(written.into_iter().flatten()) {
            match proposal {
                Some(proposal) => proposals.push(proposal),
                None => failures.push((choice.function, choice.candidate.clone())),
            }
        }
        Ok(())
    }

    /// The shrunk input's test, or failing that the original's.
    fn write(&self, worker: &mut Worker, choice: &Choice) -> Result<Option<Proposal>> {
        let (Choice { function, candidate, duties }, target) = (choice, self.known.target);
        let step_limit = entry::step_limit(candidate.steps);
        let does_duties =
            |goals: &[u32]| duties.iter().all(|goal| goals.binary_search(goal).is_ok());
        let status = faults::reproduce(worker, candidate.input.clone(), step_limit)?.status;
        let holds = |_: &Input, outcome: &Outcome, goals: &[u32]| {
            (outcome.status == Status::Returned || outcome.status == status) && does_duties(goals)
        };
        let start = Run { input: candidate.input.clone(), step_limit, ..Run::default() };
        let shrunk = shrink(&self.known, worker, start, &holds)?;
        let rarity = |goal: &&u32| {
            let all = self.searches[function].candidates.iter();
            all.filter(|other| other.goals.binary_search(goal).is_ok()).count()
        };
        let mut fallback = None;
        for input in [shrunk, candidate.input.clone()] {
            let reach = &self.known.reaches[*function];
            let Some(Written { scenario, recording, uses_unset }) =
                write_up::test(target, worker, reach, input, step_limit)?
            else {
                continue;
            };
            // A goal that hangs on an address is lost, and the others need not go with it.
            let done = duties.iter().filter(|goal| recording.goals.binary_search(goal).is_ok());
            let Some(&headline) = done.rev().min_by_key(rarity) else { continue };
            if self.rejected.contains(&scenario) {
                continue;
            }
            let is_whole = !uses_unset && does_duties(&recording.goals);
            let test = Test {
                scenario,
                expected: recording.expected,
                ..self.heading(*function, headline)
            };
            let proposal = Proposal {
                compares_unset: uses_unset,
                test,
                function: *function,
                source: candidate.input.clone(),
                goals: recording.goals,
                headline,
            };
            if is_whole {
                return Ok(Some(proposal));
            }
            if fallback.as_ref().is_none_or(|first: &Proposal| first.compares_unset && !uses_unset)
            {
                fallback = Some(proposal);
            }
        }
        Ok(fallback)
    }

    /// A test that is kept for something other than a goal. `slug` ends its name.
    pub(super) fn propose_as_is(
        &self,
        worker: &mut Worker,
        function: usize,
        input: Input,
        slug: &str,
        covers: String,
    ) -> Result<Option<Proposal>> {
        let written = write_up::test(
            self.known.target,
            worker,
            &self.known.reaches[function],
            input.clone(),
            MOST_STEPS,
        )?;
        let Some(Written { scenario, recording, uses_unset }) = written else { return Ok(None) };
        let headline = self.goals_of(function).start;
        let heading = self.heading(function, headline);
        let test = Test {
            name: format!("{}_{slug}", heading.name),
            covers,
            scenario,
            expected: recording.expected,
            ..heading
        };
        Ok(Some(Proposal {
            test,
            compares_unset: uses_unset,
            function,
            source: input,
            goals: recording.goals,
            headline,
        }))
    }

    /// An empty test of `function`, named after a goal.
    pub(super) fn heading(&self, function: usize, goal: u32) -> Test {
        let code = self.known.target.scope.code;
        let owner = &code.functions[code.goals[goal as usize].function as usize];
        let (words, own) = (code.describe_goals(owner), &code.goals[goal as usize]);
        let covers = words[(goal - owner.goals.start) as usize].clone();
        let called = code.id_of(code.functions[function].name());
        let edge = own.edge.filter(|it| owner.goals.contains(it));
        let (name, covers) = match own.role {
            _ if edge.unwrap_or(goal) == code.functions[function].goals.start => {
                (called.to_string(), covers)
            }
            Role::Mutant => (format!("{called}_{}", naming::mutant_slug(&covers)), covers),
            Role::Boundary => (format!("{called}_{}", naming::boundary_slug(&covers)), covers),
            _ => (
                format!(
                    "{called}_{}",
                    naming::slug(&words[(edge.unwrap_or(goal) - owner.goals.start) as usize])
                ),
                covers,
            ),
        };
        Test { name, function: owner.name().to_owned(), covers, ..Test::default() }
    }

    pub fn accept(&mut self, proposal: Proposal) -> Test {
        let input = evocov_executor::lower(self.known.target, &proposal.test.scenario);
        input.into_iter().for_each(|it| self.note_taker(&proposal.test, it, &proposal.goals));
        self.covered.extend(proposal.goals);
        proposal.test
    }

    /// Reopens the goals of a test that failed as emitted.
    pub fn reject(&mut self, proposal: Proposal) -> Test {
        self.rejected.push(proposal.test.scenario.clone());
        self.discard(proposal.function, proposal.source);
        proposal.test
    }

    fn discard(&mut self, function: usize, input: Input) {
        self.searches.entry(function).and_modify(|search| {
            search.candidates.retain(|candidate| candidate.input != input);
            search.seeds.retain(|(seed, _)| *seed != input);
            search.useless.push(input);
        });
    }

    /// Whether some input that should have given a test did not.
    pub fn has_reopened_goals(&self) -> bool {
        let mut goals =
            self.searches.values().filter(|it| !it.useless.is_empty()).flat_map(|it| &it.closeness);
        goals.any(|(goal, closeness)| {
            *closeness == evocov_executor::COVERED
                && self.wanted.contains(goal)
                && !self.covered.contains(goal)
        })
    }
}
