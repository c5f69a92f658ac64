//! Judges which mutants a test kills, and which boundaries it touches.
//!
//! The worker says which mutants change what a test could see. A mutant counts as killed only when
//! one of the test's own assertions then fails.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Event, Executor, Flags, Results, Run, Trial, Worker, lower, try_mutant};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Role;
use evocov_model::ids::GoalId;
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::unit::{UnitUnderTest, goal_numbers};
use rayon::prelude::*;

/// A mutant that takes so many times the steps of the original, and then these too, hangs.
const HANG_FACTOR: u32 = 8;
const HANG_STEPS: u32 = 100_000;
/// A mutant that long tests had no steps left for is tried with the shortest of them, and with
/// further ones for so many steps.
const LATE_STEPS: u32 = 1_000_000;

/// What trying a test's mutants has shown.
#[derive(Clone, Default)]
pub(crate) struct Meeting {
    pub met: Vec<GoalId>,
    untried: Vec<GoalId>,
    /// Of the test itself.
    steps: u32,
}

/// The goals among `open` that a test meets, which are taken out of it. If `may_add`, the test
/// gets the further assertions that would kill more.
pub(crate) fn meet(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    test: &mut Test,
    open: &mut BTreeSet<GoalId>,
    may_add: bool,
) -> Result<Meeting> {
    let target = unit.target;
    if open.is_empty() {
        return Ok(Meeting::default());
    }
    let Ok(input) = lower(target, &test.scenario) else { return Ok(Meeting::default()) };
    let (flags, mut results) = (Flags::KILL | Flags::GOALS | Flags::EVERY_CALL, Results::default());
    Executor::want(worker, &goal_numbers(open.iter()));
    worker.run(&[Run { input, flags, focus: 0, step_limit: MOST_STEPS }], &mut results)?;
    let steps = results.outcomes[0].steps;
    let step_limit = steps * HANG_FACTOR + HANG_STEPS;
    let mut met = Vec::new();
    for goal in unit.reported_goals(&results.goals(0)) {
        if !open.contains(&goal) {
            continue;
        }
        if unit.goal(goal).role == Role::Mutant
            && let Trial::Passes(witnesses) =
                try_mutant(target, worker, test, goal.number, step_limit)?
        {
            match witnesses.into_iter().next() {
                Some(witness) if may_add => test.expected.values.push(witness),
                _ => continue,
            }
        }
        open.remove(&goal);
        met.push(goal);
    }
    let untried = results.events(0).iter().filter_map(|event| match event {
        Event::Untried(mutant) => Some(target.goal_id(*mutant)),
        _ => None,
    });
    Ok(Meeting { met, untried: untried.collect(), steps })
}

/// Tries the open mutants that tests had no steps left for, so that none is called a survivor
/// merely because its code runs long.
fn meet_late(
    unit: &UnitUnderTest,
    tests: &[&mut Test],
    meetings: &mut [Meeting],
    open: &BTreeSet<GoalId>,
) -> Result<()> {
    let mut waiting = BTreeMap::<GoalId, BTreeSet<(u32, usize)>>::new();
    for (number, meeting) in meetings.iter().enumerate() {
        for mutant in meeting.untried.iter().filter(|mutant| open.contains(mutant)) {
            waiting.entry(*mutant).or_default().insert((meeting.steps, number));
        }
    }
    if waiting.is_empty() {
        return Ok(());
    }
    unit.runner.with_worker(|worker| {
        for (mutant, testers) in waiting {
            let mut spent = 0;
            for (steps, number) in testers {
                let step_limit = steps * HANG_FACTOR + HANG_STEPS;
                let trial =
                    try_mutant(unit.target, worker, tests[number], mutant.number, step_limit)?;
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
pub(crate) fn meet_all(
    unit: &UnitUnderTest,
    mut tests: Vec<&mut Test>,
    mut open: BTreeSet<GoalId>,
    may_add: bool,
) -> Result<Vec<Vec<GoalId>>> {
    let mut meetings = vec![Meeting::default(); tests.len()];
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (test, meeting) in tests.iter_mut().zip(&mut meetings) {
        let function =
            unit.functions().find(|function| unit.function(*function).name() == test.called());
        groups.entry(function).or_default().push((test, meeting));
    }
    let mut groups = Vec::from_iter(groups);
    for is_own in [true, false] {
        groups.par_iter_mut().with_max_len(1).try_for_each(|(function, tests)| {
            let is_due = |goal: &GoalId| (Some(unit.owner(*goal)) == *function) == is_own;
            let mut open = BTreeSet::from_iter(open.iter().copied().filter(is_due));
            if open.is_empty() {
                return Ok(());
            }
            unit.runner.with_worker(|worker| {
                for (test, meeting) in tests {
                    let new = meet(unit, worker, test, &mut open, may_add && is_own)?;
                    meeting.met.extend(new.met);
                    meeting.untried.extend(new.untried);
                    meeting.steps = meeting.steps.max(new.steps);
                }
                Ok(())
            })
        })?;
        let tests = groups.iter().flat_map(|(_, tests)| tests);
        for goal in tests.flat_map(|(_, meeting)| &meeting.met) {
            open.remove(goal);
        }
    }
    // Without new assertions, this is the count that is reported.
    if !may_add {
        meet_late(unit, &tests, &mut meetings, &open)?;
    }
    Ok(meetings.into_iter().map(|meeting| meeting.met).collect())
}
