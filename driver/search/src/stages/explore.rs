//! Runs one round of the many-objective search (see `crate::explore`) for each function of a phase.

use evocov_executor::Input;
use evocov_model::Result;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::past::Finder;

use crate::corpus::{CoveringInput, FirstTaken, FunctionSearch};
use crate::engine::{Assignments, Phase, PhaseRun, SearchState, Stage};
use crate::explore::{Candidate, Round, RoundMemory, RoundResult, explore};
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::objectives::contracts;
use crate::tuning::schedule::{
    FAULT_HUNT, FIRST_OF_TWO_SEARCHES, HELPER_BUDGET, LATE_THOUSANDTHS, MOST_BUDGETS,
    OWN_GOALS_PER_BUDGET, PRIVATE_GOALS_PER_BUDGET, UNSEEN_THOUSANDTHS,
};
use crate::unit::{UnitUnderTest, goal_numbers};

/// A round whose corpus replaces the function's.
#[derive(Debug)]
pub struct Explore;

impl Stage for Explore {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        explore_all(state, run, run.assignments(state))
    }
}

/// An internal round that starts from none of the public inputs, and whose results become seeds. Those
/// inputs have taken the goals on the way to an open one, so beside them a struct that is filled by hand
/// gets no credit for coming as far.
#[derive(Debug)]
pub struct ExploreAfresh;

impl Stage for ExploreAfresh {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        state.each_search(run.assignments(state), |unit, function, search, goals| {
            if !search.is_public
                && !search.public_seeds.is_empty()
                && let Some(allowance) = Allowance::new(unit, run.phase, function, search, goals)
            {
                let yielded = run_round(unit, &allowance.round(unit, &[]), &mut search.memory)?;
                search.total_spent += yielded.spent;
                let takes_goal = |found: &&Candidate| {
                    allowance.goals.iter().any(|goal| found.goals.contains(&goal.number))
                };
                let useful = yielded.candidates.iter().filter(takes_goal);
                search.seeds.extend(useful.map(|found| (found.input.clone(), found.steps)));
            }
            Ok(())
        })
    }
}

/// Searches each of these functions for its goals, until it has spent the phase's budget.
pub(super) fn explore_all(
    state: &mut SearchState,
    run: &PhaseRun,
    assignments: Assignments,
) -> Result<()> {
    state.each_search(assignments, |unit, function, search, goals| {
        if let Some(allowance) = Allowance::new(unit, run.phase, function, search, goals) {
            let seeds = search.seeds_in(allowance.scope);
            let round = allowance.round(unit, &seeds);
            let round = Round { pool: &search.pool, hints: &search.hints, ..round };
            let yielded = run_round(unit, &round, &mut search.memory)?;
            count_effort(unit, &allowance, &yielded, search.spent);
            absorb(unit, function, search, allowance.scope, yielded);
        }
        if !search.is_borrowed {
            run.report_searched(function);
        }
        Ok(())
    })?;
    state.update_wanted();
    Ok(())
}

pub(super) fn run_round(
    unit: &UnitUnderTest,
    round: &Round,
    memory: &mut RoundMemory,
) -> Result<RoundResult> {
    let yielded =
        unit.runner.with_executor(|executor| explore(&unit.known, round, executor, memory))?;
    unit.runner.effort_mut().time_limit_reached |= yielded.was_cut_short;
    Ok(yielded)
}

/// What one function aims at in a phase, and the executions that it may spend on that.
struct Allowance {
    function: FunctionId,
    scope: InputScope,
    goals: Vec<GoalId>,
    contract_goals: Vec<GoalId>,
    budget: u64,
    patience: u64,
    /// How long it goes on looking for faults once its goals are covered.
    fault_patience: u64,
    /// Whether it is the function's long search, which a larger `--budget` would prolong.
    is_longest: bool,
}

impl Allowance {
    /// `None` if the function has nothing to search for, or no budget left.
    fn new(
        unit: &UnitUnderTest,
        phase: &Phase,
        function: FunctionId,
        search: &FunctionSearch,
        goals: Vec<GoalId>,
    ) -> Option<Self> {
        let (whole, scope) = (unit.settings.budget, search.scope_in(unit, function, phase.scope)?);
        let is_own = |goal: &GoalId| {
            unit.owner(*goal) == function
                || search.adopted.contains(goal)
                || unit.belongs_to_callers(*goal, scope)
        };
        let only_helps = !goals.is_empty() && !goals.iter().any(is_own);
        let mut budget = phase.budget.of(whole);
        let is_longest = budget == whole && !only_helps;
        if only_helps {
            budget = budget.min(HELPER_BUDGET.floor_of(whole));
        }
        let budgets = budgets_for(unit, function, scope, &goals);
        let budget = (budget * budgets).saturating_sub(search.spent);

        let contract_goals = contracts::open_goals(unit, function, search);
        // Every function is run at least once, since even one with no open goal may crash.
        let is_first = search.total_spent == 0 && phase.scope < InputScope::Seams;
        let has_goals = !goals.is_empty() || !contract_goals.is_empty();
        if budget == 0 || !(has_goals || is_first || unit.settings.exhaust_budget) {
            return None;
        }
        let mut patience = phase.patience.floor_of(whole) * budgets;
        if scope.is_public() && is_longest && leaves_goals_to_others(unit, function, &goals) {
            patience = FIRST_OF_TWO_SEARCHES.floor_of(patience);
        }
        let hunts = is_first && unit.has(Feature::FaultHunt);
        Some(Self {
            function,
            scope,
            goals,
            contract_goals,
            budget,
            patience,
            fault_patience: if hunts { FAULT_HUNT.floor_of(budget) } else { 0 },
            is_longest,
        })
    }

    fn round<'r>(&self, unit: &'r UnitUnderTest, seeds: &'r [(Input, u32)]) -> Round<'r> {
        Round {
            function: self.function.index(),
            input_scope: self.scope,
            wanted: goal_numbers(&self.goals),
            is_for_mutants: false,
            contract_goals: goal_numbers(&self.contract_goals),
            seeds,
            pool: &[],
            hints: &[],
            budget: self.budget,
            patience: self.patience,
            fault_patience: self.fault_patience,
            settings: unit.settings,
        }
    }
}

/// Whether internal inputs get a long search for all these goals too.
fn leaves_goals_to_others(unit: &UnitUnderTest, function: FunctionId, goals: &[GoalId]) -> bool {
    let has_own_search = |goal: &GoalId| {
        let owner = unit.owner(*goal);
        owner != function && !unit.is_uncallable_method(owner)
    };
    !unit.settings.public_only
        && (unit.known.gains_from_internal_inputs(function.index())
            || goals.iter().all(has_own_search))
}

/// How many budgets a function may spend on these goals.
fn budgets_for(
    unit: &UnitUnderTest,
    function: FunctionId,
    scope: InputScope,
    goals: &[GoalId],
) -> u64 {
    if !unit.has(Feature::ExtraBudgets) {
        return 1;
    }
    let own = goals.iter().filter(|goal| unit.owner(**goal) == function).count() as u64;
    let private = goals.iter().filter(|goal| unit.belongs_to_callers(**goal, scope)).count() as u64;
    (1 + own / OWN_GOALS_PER_BUDGET + private / PRIVATE_GOALS_PER_BUDGET).min(MOST_BUDGETS)
}

/// Adds a round to the summary's figures. `earlier` is what the function had spent before it.
fn count_effort(unit: &UnitUnderTest, allowance: &Allowance, yielded: &RoundResult, earlier: u64) {
    let mut effort = unit.runner.effort_mut();
    let (mut spent_at_last, mut late) = (0, 0);
    for discovery in &yielded.discoveries {
        let Some(strategy) = discovery.strategy else { continue };
        effort.found_by[strategy as usize] += 1;
        spent_at_last = discovery.spent;
        if 2 * (earlier + discovery.spent) > earlier + yielded.spent {
            late += 1;
        }
    }
    effort.executions_to_cover += spent_at_last;
    if allowance.is_longest && yielded.discoveries.len() < allowance.goals.len() {
        effort.expected_thousandths += UNSEEN_THOUSANDTHS + LATE_THOUSANDTHS * late;
    }
}

/// Makes what a round has yielded the function's corpus.
fn absorb(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &mut FunctionSearch,
    scope: InputScope,
    yielded: RoundResult,
) {
    for discovery in &yielded.discoveries {
        let finder = discovery.strategy.map_or(Finder::Seed, Finder::Strategy);
        let first = FirstTaken { finder, spent: search.total_spent + discovery.spent };
        search.first_taken.entry(unit.id.goal(discovery.goal)).or_insert(first);
    }
    search.spent += yielded.spent;
    search.total_spent += yielded.spent;
    *(if scope.is_public() { &mut search.public_seeds } else { &mut search.seeds }) = yielded.seeds;
    // An internal round leaves what public ones have found, and the other way round.
    search.covering.retain(|found| found.input.is_public != scope.is_public());
    let covering = yielded.candidates.into_iter().map(|found| CoveringInput::new(unit.id, found));
    search.covering.extend(covering.filter(|found| !search.discarded.contains(&found.input)));

    // No seed keeps what a run that ended badly has shown of a contract, so an earlier best stays.
    let of_contract = unit.known.contract_goals(function.index());
    for (number, closeness) in yielded.closeness {
        let best = search.closeness.entry(unit.id.goal(number)).or_insert(0);
        *best = if of_contract.contains(&number) { closeness.max(*best) } else { closeness };
    }
    let nearest = yielded.nearest.into_iter();
    search.nearest = nearest.map(|(number, input)| (unit.id.goal(number), input)).collect();
}
