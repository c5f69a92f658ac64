//! The input with the least branch distance to each goal that is in the way: a test's, or one that
//! the suite keeps for it.

use std::collections::BTreeSet;

use evocov_executor::{
    COVERED, Event, Executor, Flags, Input, Operands, Outcome, Results, Run, Worker, distance,
};
use evocov_model::Result;
use evocov_model::case::Scenario;
use evocov_model::code::Outcomes;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::results::BranchStatus;
use evocov_model::survey::Approach;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind};
use evocov_search::engine::SearchState;
use evocov_search::entry;
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::unit::UnitUnderTest;

use crate::shrink::shrink;
use crate::slopes::slopes;
use crate::write_up;

/// In steps. A longer run is not worth shrinking for a report alone.
const LONGEST_KEPT: u32 = 16_000;

/// An input that may be the nearest.
pub(crate) struct Contender<'a> {
    pub input: Input,
    pub scenario: &'a Scenario,
    /// Its place among the stored tests, if it is one.
    pub test: Option<usize>,
}

/// The goals of a function at which runs toward the `missed` ones turned away.
pub(crate) fn obstacles(
    unit: &UnitUnderTest,
    function: FunctionId,
    missed: &[(String, BranchStatus)],
) -> BTreeSet<GoalId> {
    let obstacle = |(_, status): &(String, BranchStatus)| match status {
        BranchStatus::Open(Some(miss)) if miss.distance > 0.0 => {
            unit.goals_of(function).find(|goal| unit.describe(*goal) == miss.blocked_at)
        }
        _ => None,
    };
    missed.iter().filter_map(obstacle).collect()
}

/// A run that takes one of these may get to a goal's condition.
pub(crate) fn neighbours(unit: &UnitUnderTest, goal: GoalId) -> Vec<GoalId> {
    let own = unit.goal(goal);
    let edge = own.edge.map_or(goal, |edge| unit.id.goal(edge));
    match unit.goal(edge).condition {
        Some(id) => unit.own_goals(unit.code.condition(id).goals()).collect(),
        None if own.controllers.is_empty() => vec![unit.entry(unit.owner(goal))],
        None => unit.own_goals(own.controllers.iter().copied()).collect(),
    }
}

fn toward(goal: GoalId, input: &Input) -> Run {
    Run {
        input: input.clone(),
        flags: Flags::EVERY_CALL,
        focus: goal.number,
        step_limit: MOST_STEPS,
    }
}

/// The place of the first of the runs that missed their focus by least, among those that `is_usable` accepts.
fn nearest_run(results: &Results, is_usable: impl Fn(usize) -> bool) -> Option<usize> {
    let closeness = |at: &usize| results.outcomes[*at].focus_closeness;
    let missed = (0..results.outcomes.len()).filter(|at| (1..COVERED).contains(&closeness(at)));
    missed.filter(|at| is_usable(*at)).rev().max_by_key(closeness)
}

/// The inputs to store for a function's obstacles, by the words of each: only those that came nearer
/// than a test does, shrunk.
pub(crate) fn nearest_inputs(
    state: &SearchState,
    function: FunctionId,
    missed: &[(String, BranchStatus)],
) -> Result<Vec<(String, Scenario)>> {
    let (obstacles, mut kept) = (obstacles(&state.unit, function, missed), Vec::new());
    if obstacles.is_empty() {
        return Ok(kept);
    }
    state.unit.runner.with_worker(|worker| {
        for goal in obstacles {
            if let Some(scenario) = nearer_than_tests(state, worker, goal)? {
                kept.push((state.unit.describe(goal).to_owned(), scenario));
            }
        }
        Ok(kept)
    })
}

fn nearer_than_tests(
    state: &SearchState,
    worker: &mut Worker,
    goal: GoalId,
) -> Result<Option<Scenario>> {
    let unit = &state.unit;
    let tests =
        neighbours(unit, goal).into_iter().filter_map(|near| state.ledger.tests_of(near).first());
    let mut runs = Vec::from_iter(tests.map(|test| toward(goal, &test.input)));
    let test_count = runs.len();
    let others = state.searches.values().filter_map(|search| search.nearest.get(&goal));
    runs.extend(others.map(|input| toward(goal, input)));
    let mut results = Results::default();
    worker.run(&runs, &mut results)?;
    let is_usable = |at: usize| at < test_count || results.outcomes[at].steps <= LONGEST_KEPT;
    let Some(at) = nearest_run(&results, is_usable).filter(|at| *at >= test_count) else {
        return Ok(None);
    };
    let best = &results.outcomes[at];
    let is_as_near = |_: &Input, outcome: &Outcome, _: &[u32]| {
        outcome.status == best.status && outcome.focus_closeness == best.focus_closeness
    };
    let step_limit = entry::step_limit(best.steps);
    let input =
        shrink(&unit.known, worker, Run { step_limit, ..runs.swap_remove(at) }, &is_as_near)?;
    let mut scenario = write_up::scenario(unit.target, worker, input, step_limit)?;
    if let Some(scenario) = &mut scenario {
        write_up::inline_texts(unit.target, scenario, &Default::default());
    }
    Ok(scenario)
}

/// How the nearest of the contenders misses a goal. Of equally near ones, the first is taken.
pub(crate) fn nearest(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    goal: GoalId,
    contenders: &[Contender],
) -> Result<Option<Approach>> {
    let runs = Vec::from_iter(contenders.iter().map(|contender| toward(goal, &contender.input)));
    let mut results = Results::default();
    worker.run(&runs, &mut results)?;
    let Some(at) = nearest_run(&results, |_| true) else { return Ok(None) };
    let run = Run { step_limit: entry::step_limit(results.outcomes[at].steps), ..runs[at].clone() };
    worker.run(&[Run { flags: run.flags | Flags::TRACE, ..run.clone() }], &mut results)?;
    let (class, operands) = operands(unit, goal, results.events(0)).unzip();
    Ok(Some(Approach {
        input: contenders[at].scenario.clone(),
        test: contenders[at].test,
        distance: distance(results.outcomes[0].focus_closeness),
        operands: operands.unwrap_or_default(),
        compares_pointers: class == Some(Operands::Pointer),
        slopes: slopes(&unit.known, worker, &run, &results)?,
    }))
}

/// What a goal's condition tests, and how many operands that has: two for a comparison, or else one.
fn tested_expression<'a>(unit: &UnitUnderTest<'a>, goal: GoalId) -> Option<(&'a Expr, usize)> {
    if unit.goal(goal).site.is_some() {
        return None;
    }
    let id = unit.goal(goal).condition?;
    let expressions = unit.function(unit.owner(goal)).body.expressions();
    let probed: &Expr = expressions.into_iter().find_map(|expression| match &expression.kind {
        ExprKind::Probed(other, operand) if *other == id => Some(operand),
        _ => None,
    })?;
    let is_switch = matches!(unit.code.condition(id).outcomes, Outcomes::Switch(_));
    Some(match &probed.kind {
        ExprKind::Binary(BinaryOp::Compare(_) | BinaryOp::BitAnd, left, _) if !is_switch => {
            (left, 2)
        }
        _ => (probed, 1),
    })
}

/// The class and the words of the operands with which a trace came nearest to a goal.
fn operands(
    unit: &UnitUnderTest,
    goal: GoalId,
    events: &[Event],
) -> Option<(Operands, Vec<String>)> {
    let (types, (tested, count)) = (unit.target.types(), tested_expression(unit, goal)?);
    let integer =
        |bits: u64| if types.is_signed(tested.ty) { i128::from(bits as i64) } else { bits.into() };
    let comparisons = events.iter().filter_map(|event| match *event {
        Event::Compare { goal: number, operands, left, right } if number == goal.number => {
            Some((operands, [left, right]))
        }
        _ => None,
    });
    let gap = |(class, [left, right]): &(Operands, [u64; 2])| match class {
        Operands::Real => (f64::from_bits(*left) - f64::from_bits(*right)).abs(),
        Operands::Mask => (left & right).count_ones().into(),
        _ => (integer(*left) - integer(*right)).abs() as f64,
    };
    let (class, values) = comparisons.min_by(|one, other| gap(one).total_cmp(&gap(other)))?;
    let constants = types.constants(tested.bare().ty);
    let words = |bits: &u64| match class {
        Operands::Real => format!("{:?}", f64::from_bits(*bits)),
        Operands::Mask => format!("{bits:#x}"),
        Operands::Pointer => if *bits == 0 { "NULL" } else { "not NULL" }.to_owned(),
        Operands::Integer => match constants.iter().find(|(_, value)| *value == integer(*bits)) {
            Some((name, _)) => name.clone(),
            None => integer(*bits).to_string(),
        },
    };
    Some((class, values[..count].iter().map(words).collect()))
}
