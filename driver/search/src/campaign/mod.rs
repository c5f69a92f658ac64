//! The search of one unit: what it has found so far, and what is still wanted.

mod aims;
mod approach;
mod contracts;
mod costs;
mod evidence;
mod findings;
mod long_runs;
mod past;
mod proposals;
mod results;
mod rounds;
mod seeding;
mod sentences;
mod sharing;
mod solving;
mod strength;
mod sweep;
mod variants;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use evocov_executor::{Flags, Input, Results, Run, Target, Worker, lower};
use evocov_model::case::{Scenario, Test};
use evocov_model::past::{Finder, PastSearch};
use evocov_model::results::Effort;
use evocov_model::{Result, stable_hash};
use evocov_solver::Proof;
use rand::SeedableRng;

use crate::Settings;
use crate::explore::{Candidate, Harvest, MOST_STEPS, Memory};
use crate::knowledge::Knowledge;
use crate::mutate::Random;

pub use aims::goal_words;
pub use proposals::Proposal;
use variants::Taker;

pub struct Campaign<'a> {
    known: Knowledge<'a>,
    settings: &'a Settings,
    /// Those whose goals are wanted.
    functions: Vec<usize>,
    /// The goals that should have a test whatever else has.
    asked: BTreeSet<u32>,
    /// Those, and the ones that pairs still need.
    wanted: BTreeSet<u32>,
    /// Monitors are off, and their goals wait: they would draw the search away from the branches.
    is_muted: bool,
    /// The goals that a query is not about.
    ignored: BTreeSet<u32>,
    /// With the user's reasons.
    justified: BTreeMap<u32, String>,
    proofs: BTreeMap<u32, Proof>,
    /// For a goal that needs a longer buffer than any run can have: the solver's input, in words.
    cramped: BTreeMap<u32, String>,
    /// The first passing tests to take each goal.
    takers: BTreeMap<u32, Vec<Arc<Taker>>>,
    /// The mutants that a test should kill, and the boundaries that one should touch.
    strength: BTreeSet<u32>,
    /// The goals that passing tests take.
    covered: BTreeSet<u32>,
    /// Those that the user's own tests take.
    elsewhere: BTreeSet<u32>,
    /// By function; only those that may get tests.
    searches: BTreeMap<usize, Search>,
    /// By function: the searches that need not be made again.
    past: BTreeMap<usize, PastSearch>,
    /// Scenarios that failed as emitted.
    rejected: Vec<Scenario>,
    /// For the summary.
    pub remarks: Vec<String>,
    effort: Mutex<Effort>,
}

/// What is kept of one function's search between rounds.
struct Search {
    memory: Memory,
    seeds: Vec<(Input, u32)>,
    candidates: Vec<Candidate>,
    /// The candidates for mutants and boundaries; `None` until they have been searched for.
    killers: Option<Vec<Candidate>>,
    /// Inputs that gave no passing test.
    useless: Vec<Input>,
    /// Goals that runs took which did nothing wrong, and yet made no test.
    blameless: BTreeSet<u32>,
    closeness: BTreeMap<u32, u64>,
    /// The input that came nearest to each goal that it is searched for or that leads there.
    nearest: BTreeMap<u32, Input>,
    /// Against the budget of its present rounds.
    spent: u64,
    history: History,
    /// Some of its seeds are calls that a program of the user's made.
    has_captures: bool,
    /// The goals of other functions that it is searched for as for its own.
    adopted: BTreeSet<u32>,
}

#[derive(Default)]
struct History {
    spent: u64,
    /// What first took each wanted goal, and what had been spent by then.
    found: BTreeMap<u32, (Finder, u64)>,
}

impl History {
    fn add(&mut self, harvest: &Harvest) {
        for it in &harvest.discoveries {
            let finder = it.strategy.map_or(Finder::Seed, Finder::Strategy);
            self.found.entry(it.goal).or_insert((finder, self.spent + it.spent));
        }
        self.spent += harvest.spent;
    }
}

impl<'a> Campaign<'a> {
    /// `functions` are those whose goals are wanted and that may get tests. Those of them that
    /// are not `mutated` lack the means to switch mutants on.
    pub fn new(
        target: &'a Target<'a>,
        unit: &str,
        functions: &[usize],
        is_mutated: impl Fn(usize) -> bool,
        settings: &'a Settings,
    ) -> Self {
        let code = target.scope.code;
        let callable = functions
            .iter()
            .filter(|function| target.scope.callables[**function].unsupported.is_none());
        let searches = callable.map(|function| {
            let name = [unit, "\0", code.functions[*function].name()].concat();
            let random = Random::seed_from_u64(stable_hash(settings.seed, name.as_bytes()));
            let (seeds, candidates, killers, useless, closeness, nearest) = Default::default();
            (
                *function,
                Search {
                    memory: Memory::new(random),
                    seeds,
                    candidates,
                    killers,
                    useless,
                    blameless: BTreeSet::new(),
                    closeness,
                    nearest,
                    spent: 0,
                    history: History::default(),
                    has_captures: false,
                    adopted: BTreeSet::new(),
                },
            )
        });
        let [asked, wanted, ignored, strength, covered] = Default::default();
        let (justified, proofs, cramped, takers, past, rejected, effort) = Default::default();
        let mut campaign = Self {
            known: Knowledge::new(target),
            settings,
            functions: Vec::new(),
            asked,
            wanted,
            is_muted: false,
            ignored,
            justified,
            proofs,
            cramped,
            takers,
            strength,
            elsewhere: settings.lcov.goals(code),
            covered,
            searches: searches.collect(),
            past,
            rejected,
            remarks: Vec::new(),
            effort,
        };
        campaign.aim_at(functions, is_mutated);
        campaign
    }

    /// Gives `job` a fresh worker, and counts what both of them use.
    fn with_worker<T>(&self, job: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let (start, mut worker) =
            (evocov_build::sandbox::thread_seconds(), self.known.target.worker()?);
        if self.is_muted {
            worker.mute_monitors();
        }
        let result = job(&mut worker);
        let (executions, seconds) = worker.finish();
        let mut effort = self.effort.lock().expect("no thread panics while counting");
        effort.executions += executions;
        effort.search_cpu_seconds += seconds + evocov_build::sandbox::thread_seconds() - start;
        result
    }

    /// Notes it if the time is up.
    fn is_late(&self) -> bool {
        let is_late = self.settings.deadline.is_some_and(|it| Instant::now() >= it);
        self.effort.lock().expect("no thread panics while counting").time_limit_reached |= is_late;
        is_late
    }

    pub fn effort(&self) -> Effort {
        *self.effort.lock().expect("no thread panics while counting")
    }

    /// Counts the goals of stored tests that pass, and starts the search from them.
    pub fn replay(&mut self, tests: &[&Test]) -> Result<()> {
        let target = self.known.target;
        let inputs =
            tests.iter().filter_map(|test| Some((*test, lower(target, &test.scenario).ok()?)));
        let (tests, inputs): (Vec<_>, Vec<_>) = inputs.unzip();
        let runs: Vec<_> = inputs
            .into_iter()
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
            self.note_taker(tests[at], run.input.clone(), &results.goals(at));
            if let Some(search) = run
                .input
                .calls
                .last()
                .and_then(|call| self.searches.get_mut(&(call.callable as usize)))
            {
                search.seeds.push((run.input, results.outcomes[at].steps));
            }
        }
        self.want_pairs();
        Ok(())
    }

    fn goals_of(&self, function: usize) -> Range<u32> {
        self.known.target.scope.code.functions[function].goals.clone()
    }

    /// Whether a goal is in a function of C++ that no test can call.
    fn is_private(&self, goal: u32) -> bool {
        self.known.is_cxx()
            && self.known.owner(goal).is_some_and(|it| {
                self.known.target.scope.callables[it as usize].unsupported.is_some()
            })
    }

    /// The wanted goals of a function that no passing test takes.
    fn open_in(&self, function: usize) -> impl Iterator<Item = u32> {
        self.wanted.range(self.goals_of(function)).copied().filter(|it| !self.covered.contains(it))
    }
}
