//! All that a unit's search has found so far, which the stages work on.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::ids::{FunctionId, GoalId, UnitId};
use evocov_model::past::PastSearch;
use rayon::prelude::*;

use crate::corpus::FunctionSearch;
use crate::ledger::{Independence, Ledger};
use crate::objectives::{Objective, justifications};
use crate::unit::UnitUnderTest;

/// Which of a unit's functions a search is about.
#[derive(Clone, Default)]
pub struct Aims {
    /// Those whose goals are wanted and that may get tests.
    pub functions: Vec<FunctionId>,
    /// Those of them whose mutants the worker can switch on.
    pub mutated: BTreeSet<FunctionId>,
    /// Others, whose branches a function with a grammar may take on as its own.
    pub adoptable: BTreeSet<FunctionId>,
    /// The names of the functions, of any unit, that no new test may be a test of.
    pub barred: BTreeSet<String>,
}

impl Aims {
    /// These functions of a unit, by their places in its model, without mutants.
    pub fn of(unit: UnitId, functions: &[usize]) -> Self {
        let functions = functions.iter().map(|index| unit.function(*index)).collect();
        Self { functions, ..Self::default() }
    }

    /// With the mutants of all its functions but these.
    pub fn with_mutants_except(mut self, unmutated: &BTreeSet<usize>) -> Self {
        let functions = self.functions.iter().copied();
        self.mutated =
            functions.filter(|function| !unmutated.contains(&function.index())).collect();
        self
    }
}

pub struct SearchState<'a> {
    pub unit: UnitUnderTest<'a>,
    pub aims: Aims,
    pub ledger: Ledger,
    /// For each function of the aims that a test can call, unless its search is recalled.
    pub searches: BTreeMap<FunctionId, FunctionSearch>,
    /// The stored searches that stand in for new ones.
    pub recalled: BTreeMap<FunctionId, PastSearch>,
    /// The mutants and boundaries that an earlier search of their function has failed to meet.
    pub unmet_before: BTreeSet<GoalId>,
    /// The goals that runs take on their way to the fault of a finding that is shown.
    pub reached_by_findings: BTreeSet<GoalId>,
    /// Lines for the summary.
    pub remarks: Vec<String>,
}

impl<'a> SearchState<'a> {
    pub fn new(unit: UnitUnderTest<'a>, aims: Aims) -> Self {
        let covered_elsewhere = unit.own_goals(unit.settings.lcov.goals(unit.code)).collect();
        let mut ledger = Ledger::new(unit.settings.tests_per_goal as usize, covered_elsewhere);
        let mut searches = BTreeMap::new();
        for &function in &aims.functions {
            ask_for_goals(&mut ledger, &unit, function, aims.mutated.contains(&function));
            if unit.why_uncallable(function).is_none() {
                searches.insert(function, FunctionSearch::new(&unit, function));
            }
        }
        ask_for_independence(&mut ledger, &unit, &aims.functions);
        let (recalled, unmet_before, reached_by_findings, remarks) = Default::default();
        let mut state = Self {
            unit,
            aims,
            ledger,
            searches,
            recalled,
            unmet_before,
            reached_by_findings,
            remarks,
        };
        state.update_wanted();
        state
    }

    /// Lets a stored search stand in for a function's new one.
    pub fn recall(&mut self, function: FunctionId, past: PastSearch) {
        self.searches.remove(&function);
        self.recalled.insert(function, past);
    }

    /// Gives a public function a search for the sake of other functions.
    pub fn borrow_entry(&mut self, function: FunctionId) {
        let search =
            FunctionSearch { is_borrowed: true, ..FunctionSearch::new(&self.unit, function) };
        self.searches.insert(function, search);
    }

    /// The searches of the aims' own functions.
    pub fn own_searches(&self) -> impl Iterator<Item = (&FunctionId, &FunctionSearch)> {
        self.searches.iter().filter(|(_, search)| !search.is_borrowed)
    }

    /// The goals that passing tests take, or public inputs that should make such tests.
    pub fn found_publicly(&self) -> BTreeSet<GoalId> {
        let inputs = self.searches.values().flat_map(|search| &search.covering);
        let inputs = inputs.filter(|found| found.input.is_public && !found.uses_unset);
        inputs.flat_map(|found| &found.goals).chain(self.ledger.covered()).copied().collect()
    }

    /// The goals that passing tests take, or inputs that should make such tests.
    pub fn found(&self) -> BTreeSet<GoalId> {
        found(&self.ledger, &self.searches)
    }

    /// The best closeness of any run to each goal that one has approached.
    pub fn closeness(&self) -> BTreeMap<GoalId, u64> {
        let mut all = BTreeMap::new();
        for (goal, closeness) in self.searches.values().flat_map(|search| &search.closeness) {
            let best = all.entry(*goal).or_insert(0);
            *best = (*closeness).max(*best);
        }
        all
    }

    /// The wanted goals of a function that no passing test takes.
    pub fn open_in(&self, function: FunctionId) -> impl Iterator<Item = GoalId> {
        self.ledger.open_in(self.unit.goal_range(function))
    }

    /// Has the ledger take account of what has been found. The engine does so after each phase.
    pub fn update_wanted(&mut self) {
        self.ledger.update_wanted(|ledger| found(ledger, &self.searches));
    }

    /// Does each function's job, in parallel. A job sees no other function's search, so the number
    /// of threads cannot show in the results.
    pub fn each_search<Job: Send>(
        &mut self,
        mut jobs: BTreeMap<FunctionId, Job>,
        work: impl Fn(&UnitUnderTest, FunctionId, &mut FunctionSearch, Job) -> Result<()> + Sync,
    ) -> Result<()> {
        let (unit, phase) = (&self.unit, tracing::Span::current());
        let jobs = self.searches.iter_mut().filter_map(|(function, search)| {
            jobs.remove(function).map(|job| (*function, search, job))
        });
        // Functions differ too much in their time for a thread to take several at once.
        let jobs = Vec::from_iter(jobs).into_par_iter().with_max_len(1);
        jobs.try_for_each(|(function, search, job)| {
            let _span = unit.function_span(&phase, function).entered();
            work(unit, function, search, job)
        })
    }
}

fn found(ledger: &Ledger, searches: &BTreeMap<FunctionId, FunctionSearch>) -> BTreeSet<GoalId> {
    let inputs = searches.values().flat_map(|search| &search.covering);
    let goals = inputs.filter(|input| !input.uses_unset).flat_map(|input| &input.goals);
    goals.chain(ledger.covered()).copied().collect()
}

/// Asks for what the objectives want of a function, unless the user tests or justifies it.
fn ask_for_goals(
    ledger: &mut Ledger,
    unit: &UnitUnderTest,
    function: FunctionId,
    is_mutated: bool,
) {
    let coverage = BTreeSet::from_iter(Objective::Coverage.goals(unit, function));
    let mutants = BTreeSet::from_iter(Objective::Mutation.goals(unit, function));
    for goal in unit.goals_of(function) {
        if ledger.is_covered_elsewhere(goal) {
            continue;
        }
        if let Some(reason) = justifications::of_goal(unit, goal) {
            ledger.justify(goal, reason.to_owned());
        } else if is_mutated && mutants.contains(&goal) {
            ledger.ask_mutant(goal);
        } else if coverage.contains(&goal) {
            ledger.ask(goal);
        }
    }
}

/// Asks for an independence pair of each condition, under the criteria that have pairs.
fn ask_for_independence(ledger: &mut Ledger, unit: &UnitUnderTest, functions: &[FunctionId]) {
    for criterion in unit.settings.criteria.chosen.iter().filter(|criterion| criterion.has_pairs())
    {
        for &function in functions {
            for decision in &unit.function(function).decisions {
                for (at, id) in decision.conditions.iter().enumerate() {
                    let condition = unit.code.condition(*id);
                    // A comment that excludes the condition has justified its outcomes already.
                    if !unit.settings.justifications.is_empty()
                        && justifications::of_independence(unit, function, condition).is_some()
                    {
                        continue;
                    }
                    let pairs = decision.pairs(at, *criterion);
                    ledger.ask_independence(Independence {
                        outcomes: unit.own_goals(condition.goals()).collect(),
                        pairs: pairs.map(|pair| pair.map(|number| unit.id.goal(number))).collect(),
                    });
                }
            }
        }
    }
}
