//! The search of one unit: its rounds, and the tests and findings that come of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use evocov_executor::{
    Flags, Input, Outcome, Place, Programs, Results, Run, Status, Target, Worker, lower,
};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind, Scenario, Test};
use evocov_model::results::{Effort, FunctionResult};
use rand::SeedableRng;
use rayon::prelude::*;

use crate::explore::{Candidate, MOST_STEPS, Round, explore};
use crate::faults::{self, Fault, Faults};
use crate::knowledge::Knowledge;
use crate::mutate::Random;
use crate::select::{Choice, select};
use crate::shrink::shrink;
use crate::{Settings, coverage, entry, naming, write_up};

/// How many callers search on for a goal that its own function did not reach.
const HELPERS: usize = 2;

pub struct Campaign<'a> {
    known: Knowledge<'a>,
    settings: Settings,
    /// The goals that should have a test.
    wanted: BTreeSet<u32>,
    /// The goals that passing tests take.
    covered: BTreeSet<u32>,
    /// By function; only those that may get tests.
    searches: BTreeMap<usize, Search>,
    /// Scenarios that failed as emitted.
    rejected: Vec<Scenario>,
    effort: Mutex<Effort>,
}

/// What is kept of one function's search between rounds.
struct Search {
    random: Random,
    seeds: Vec<(Input, u32)>,
    candidates: Vec<Candidate>,
    /// Inputs that gave no passing test.
    useless: Vec<Input>,
    closeness: BTreeMap<u32, u64>,
    faults: Faults,
    spent: u64,
}

/// A new test that has yet to pass as emitted. Its name need not be unique.
pub struct Proposal {
    pub test: Test,
    function: usize,
    source: Input,
    goals: Vec<u32>,
    /// The goal that it is named after.
    headline: u32,
}

impl<'a> Campaign<'a> {
    /// `functions` are those whose goals are wanted and that may get tests.
    pub fn new(
        target: &'a Target<'a>,
        unit: &str,
        functions: &[usize],
        settings: Settings,
    ) -> Self {
        let code = target.scope.code;
        let goals = functions.iter().flat_map(|function| code.functions[*function].goals.clone());
        let wanted = goals
            .filter(|goal| code.goals[*goal as usize].role.wants_test())
            .map(|goal| target.goals.start + goal);
        let callable = functions
            .iter()
            .filter(|function| target.scope.callables[**function].unsupported.is_none());
        let searches = callable.map(|function| {
            // FNV-1a, since the standard hasher may change between releases.
            let name = [unit, "\0", code.functions[*function].name()].concat();
            let stream = name.bytes().fold(0xCBF2_9CE4_8422_2325 ^ settings.seed, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
            });
            let (seeds, candidates, useless, closeness, faults) = Default::default();
            (
                *function,
                Search {
                    random: Random::seed_from_u64(stream),
                    seeds,
                    candidates,
                    useless,
                    closeness,
                    faults,
                    spent: 0,
                },
            )
        });
        let (covered, rejected, effort) = Default::default();
        Self {
            known: Knowledge::new(target),
            settings,
            wanted: wanted.collect(),
            covered,
            searches: searches.collect(),
            rejected,
            effort,
        }
    }

    /// Gives `job` a fresh worker, and counts what both of them use.
    fn with_worker<T>(&self, job: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let (start, mut worker) = (evocov_sandbox::thread_seconds(), self.known.target.worker()?);
        let result = job(&mut worker);
        let (executions, seconds) = worker.finish();
        let mut effort = self.effort.lock().expect("no thread panics while counting");
        effort.executions += executions;
        effort.search_cpu_seconds += seconds + evocov_sandbox::thread_seconds() - start;
        result
    }

    pub fn effort(&self) -> Effort {
        *self.effort.lock().expect("no thread panics while counting")
    }

    /// Counts the goals of stored tests that pass, and starts the search from them.
    pub fn replay(&mut self, tests: &[&Test]) -> Result<()> {
        let target = self.known.target;
        let inputs = tests.iter().filter_map(|test| lower(target, &test.scenario).ok());
        let runs: Vec<_> = inputs
            .map(|input| Run {
                input,
                flags: Flags::GOALS | Flags::EVERY_CALL,
                focus: 0,
                step_limit: 4 * MOST_STEPS,
            })
            .collect();
        let mut results = Results::default();
        self.with_worker(|worker| worker.run(&runs, &mut results))?;
        for (at, run) in
            runs.into_iter().enumerate().filter(|(at, _)| results.outcomes[*at].status.is_clean())
        {
            self.covered.extend(results.goals(at));
            if let Some(search) = run
                .input
                .calls
                .last()
                .and_then(|call| self.searches.get_mut(&(call.callable as usize)))
            {
                search.seeds.push((run.input, results.outcomes[at].steps));
            }
        }
        Ok(())
    }

    /// The wanted goals of a function that no passing test takes.
    fn open_in(&self, function: usize) -> impl Iterator<Item = u32> {
        let (target, goals) =
            (self.known.target, &self.known.target.scope.code.functions[function].goals);
        let own =
            self.wanted.range(target.goals.start + goals.start..target.goals.start + goals.end);
        own.copied().filter(|goal| !self.covered.contains(goal))
    }

    /// A short round for every function, and then the rest of the budget for what is still open.
    /// `done` is told once of each function.
    pub fn search(&mut self, done: &(impl Fn(usize) + Sync)) -> Result<()> {
        let budget = self.settings.budget;
        let own = self
            .searches
            .keys()
            .map(|function| (*function, self.open_in(*function).collect()))
            .collect();
        self.round(own, budget.div_ceil(16), &|_| {})?;
        let assignments = self.assign_open_goals();
        self.round(assignments, budget, done)
    }

    /// Another short round, for goals that were reopened.
    pub fn search_again(&mut self) -> Result<()> {
        let mut assignments = self.assign_open_goals();
        assignments.retain(|function, _| !self.searches[function].useless.is_empty());
        self.searches.values_mut().for_each(|search| search.spent = 0);
        self.round(assignments, self.settings.budget.div_ceil(16), &|_| {})
    }

    /// Each goal that no candidate takes goes to its own function, and to the callers that came
    /// nearest: they may build a state that is hard to invent.
    fn assign_open_goals(&self) -> BTreeMap<usize, Vec<u32>> {
        let (target, code) = (self.known.target, self.known.target.scope.code);
        let found: BTreeSet<_> =
            self.searches.values().flat_map(|it| &it.candidates).flat_map(|it| &it.goals).collect();
        let mut assignments: BTreeMap<_, Vec<_>> =
            self.searches.keys().map(|function| (*function, Vec::new())).collect();
        for goal in
            self.wanted.iter().filter(|goal| !self.covered.contains(goal) && !found.contains(goal))
        {
            let owner = code.goals[(goal - target.goals.start) as usize].function as usize;
            let callers = self.searches.iter().filter(|(function, _)| **function != owner);
            let mut callers: Vec<_> = callers
                .filter_map(|(function, it)| {
                    Some((!it.closeness.get(goal)?, !it.closeness.len(), *function))
                })
                .collect();
            callers.sort_unstable();
            for function in callers.into_iter().take(HELPERS).map(|it| it.2).chain([owner]) {
                assignments.entry(function).and_modify(|goals| goals.push(*goal));
            }
        }
        assignments
    }

    /// Searches until each function has spent `budget` in all.
    fn round(
        &mut self,
        mut assignments: BTreeMap<usize, Vec<u32>>,
        budget: u64,
        done: &(impl Fn(usize) + Sync),
    ) -> Result<()> {
        let mut searches = std::mem::take(&mut self.searches);
        let jobs: Vec<_> = searches
            .iter_mut()
            .filter_map(|(function, search)| {
                Some((*function, search, assignments.remove(function)?))
            })
            .collect();
        let Settings { exhaust_budget, deadline, .. } = self.settings;
        let result =
            jobs.into_par_iter().with_max_len(1).try_for_each(|(function, search, wanted)| {
                if (!wanted.is_empty() || exhaust_budget) && search.spent < budget {
                    let (budget, patience) = (budget - search.spent, self.settings.budget / 3);
                    let round = Round {
                        function,
                        wanted,
                        seeds: &search.seeds,
                        budget,
                        patience,
                        exhaust_budget,
                        deadline,
                    };
                    let harvest = self.with_worker(|worker| {
                        explore(&self.known, &round, worker, &mut search.random, &mut search.faults)
                    })?;
                    self.effort
                        .lock()
                        .expect("no thread panics while counting")
                        .time_limit_reached |= harvest.was_cut_short;
                    search.spent += harvest.spent;
                    search.seeds = harvest.seeds;
                    search.candidates = harvest.candidates;
                    search
                        .candidates
                        .retain(|candidate| !search.useless.contains(&candidate.input));
                    search.closeness.extend(harvest.closeness);
                }
                done(function);
                Ok(())
            });
        self.searches = searches;
        result
    }

    /// Tests for the open goals that candidates take: first each function's own, through calls
    /// to it, and then whatever is left, through any call.
    pub fn propose(&mut self) -> Result<Vec<Proposal>> {
        let (mut proposals, mut failures): (Vec<Proposal>, _) = (Vec::new(), Vec::new());
        let candidates = |function: &usize| {
            self.searches[function].candidates.iter().map(|it| (*function, it)).collect::<Vec<_>>()
        };
        let own = self
            .searches
            .keys()
            .map(|function| select(&candidates(function), &self.open_in(*function).collect()));
        self.write_all(own.collect(), &mut proposals, &mut failures)?;

        let taken: BTreeSet<_> =
            proposals.iter().flat_map(|it| &it.goals).chain(&self.covered).copied().collect();
        let mut all: Vec<_> = self.searches.keys().flat_map(candidates).collect();
        all.retain(|(_, candidate)| failures.iter().all(|(_, input)| *input != candidate.input));
        let rest = select(&all, &(&self.wanted - &taken));
        self.write_all(
            rest.into_iter().map(|choice| vec![choice]).collect(),
            &mut proposals,
            &mut failures,
        )?;

        failures.into_iter().for_each(|(function, input)| self.discard(function, input));
        proposals.sort_by_key(|proposal| (proposal.function, proposal.headline));
        Ok(proposals)
    }

    fn write_all(
        &self,
        groups: Vec<Vec<Choice>>,
        proposals: &mut Vec<Proposal>,
        failures: &mut Vec<(usize, Input)>,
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
                None => failures.push((choice.function, choice.candidate.input.clone())),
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
        let status = faults::reproduce(worker, candidate.input.clone())?.status;
        let holds = |_: &Input, outcome: &Outcome, goals: &[u32]| {
            (outcome.status == Status::Returned || outcome.status == status) && does_duties(goals)
        };
        let shrunk = shrink(&self.known, worker, candidate.input.clone(), step_limit, &holds)?;
        for input in [shrunk, candidate.input.clone()] {
            let Some((scenario, recording)) =
                write_up::test(target, worker, &self.known.reaches[*function], input, step_limit)?
            else {
                continue;
            };
            if does_duties(&recording.goals) && !self.rejected.contains(&scenario) {
                let rarity = |goal: &&u32| {
                    self.searches[function]
                        .candidates
                        .iter()
                        .filter(|it| it.goals.binary_search(goal).is_ok())
                        .count()
                };
                let headline =
                    *duties.iter().rev().min_by_key(rarity).expect("a choice has a duty");
                let test = Test {
                    scenario,
                    expected: recording.expected,
                    ..self.heading(*function, headline)
                };
                return Ok(Some(Proposal {
                    test,
                    function: *function,
                    source: candidate.input.clone(),
                    goals: recording.goals,
                    headline,
                }));
            }
        }
        Ok(None)
    }

    /// An empty test of `function`, named after a goal.
    fn heading(&self, function: usize, goal: u32) -> Test {
        let (code, goal) = (self.known.target.scope.code, goal - self.known.target.goals.start);
        let owner = &code.functions[code.goals[goal as usize].function as usize];
        let covers = code.describe_goals(owner).swap_remove((goal - owner.goals.start) as usize);
        let called = code.functions[function].name();
        let name = if goal == code.functions[function].goals.start {
            called.to_owned()
        } else {
            format!("{called}_{}", naming::slug(&covers))
        };
        Test { name, function: owner.name().to_owned(), covers, ..Test::default() }
    }

    pub fn accept(&mut self, proposal: Proposal) -> Test {
        self.covered.extend(proposal.goals);
        proposal.test
    }

    /// Reopens the goals of a test that failed as emitted.
    pub fn reject(&mut self, proposal: Proposal) -> Test {
        self.rejected.push(proposal.test.scenario.clone());
        self.discard(proposal.function, proposal.source);
        proposal.test
    }

    /// Whether a scenario does what a real caller would not.
    pub fn is_contrived(&self, scenario: &Scenario) -> bool {
        lower(self.known.target, scenario)
            .map_or(true, |input| faults::is_contrived(&self.known, &input, &Outcome::default()))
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

    /// The stored findings that still happen, and one more for each new place and kind of failure.
    pub fn findings(
        &self,
        programs: &Programs,
        unit: usize,
        stored: &[Finding],
    ) -> Result<Vec<Finding>> {
        let target = self.known.target;
        let mut findings = Vec::new();
        let replay =
            |worker: &mut Worker, finding: &Finding| match lower(target, &finding.reproducer) {
                Ok(input) => faults::reproduce(worker, input).map(Some),
                Err(_) => Ok(None),
            };
        let outcomes: Vec<_> =
            self.with_worker(|worker| stored.iter().map(|it| replay(worker, it)).collect())?;
        let mut faults: Vec<&Fault> =
            self.searches.values().flat_map(|search| search.faults.0.values()).collect();
        faults.sort_by_key(|fault| fault.rank);
        let addresses = outcomes
            .iter()
            .map(|it| it.as_ref().map_or(0, |it| it.place))
            .chain(faults.iter().map(|it| it.outcome.place));
        let mut places = programs.locate(target, &addresses.collect::<Vec<_>>())?.into_iter();

        for ((finding, outcome), place) in stored.iter().zip(outcomes).zip(&mut places) {
            let Some(outcome) = outcome else { continue };
            let only_emitted =
                matches!(finding.kind, FindingKind::Unportable | FindingKind::Uninitialised);
            if only_emitted
                || (!outcome.status.is_clean() && faults::kind(outcome.status) == finding.kind)
            {
                let location = place.map(|it| it.location).or_else(|| {
                    Some(target.scope.code.function(&finding.function)?.location.clone())
                });
                findings.push(Finding { location, ..finding.clone() });
            }
        }
        let mut seen: BTreeSet<_> =
            findings.iter().map(|it| identity(it.kind, &it.function, &it.code)).collect();
        let mut new = Vec::new();
        for (fault, place) in faults.into_iter().zip(places) {
            let place = place.unwrap_or_else(|| self.place_of_call(unit, &fault.run.input));
            let kind = faults::kind(fault.outcome.status);
            // What needs an invented state is the concern of the unit in which it happens.
            if (place.unit == unit || !fault.rank.0)
                && seen.insert(identity(kind, &place.function, &place.code))
            {
                new.push((fault, place));
            }
        }
        let write = |chunk: &[(&Fault, Place)]| {
            self.with_worker(|worker| {
                chunk
                    .iter()
                    .map(|(fault, place)| faults::finding(&self.known, worker, fault, place))
                    .collect::<Result<Vec<_>>>()
            })
        };
        findings.extend(
            new.par_chunks(16)
                .map(write)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .flatten(),
        );
        Ok(findings)
    }

    /// For a failure with no place of its own: the function that was called.
    fn place_of_call(&self, unit: usize, input: &Input) -> Place {
        let function = &self.known.target.scope.code.functions
            [input.calls[input.calls.len() - 1].callable as usize];
        Place {
            unit,
            function: function.name().to_owned(),
            location: function.location.clone(),
            code: String::new(),
        }
    }

    pub fn results(&self, functions: &[usize]) -> Vec<FunctionResult> {
        let mut closeness = BTreeMap::new();
        for (goal, own) in self.searches.values().flat_map(|search| &search.closeness) {
            closeness
                .entry(*goal)
                .and_modify(|best: &mut u64| *best = (*best).max(*own))
                .or_insert(*own);
        }
        functions
            .iter()
            .map(|it| coverage::function_result(self.known.target, *it, &self.covered, &closeness))
            .collect()
    }
}

/// What makes two findings one. A loop or a recursion may be stopped on any of its lines.
fn identity(kind: FindingKind, function: &str, code: &str) -> (FindingKind, String, String) {
    let code =
        if matches!(kind, FindingKind::Hang | FindingKind::StackOverflow) { "" } else { code };
    (kind, function.to_owned(), code.to_owned())
}
