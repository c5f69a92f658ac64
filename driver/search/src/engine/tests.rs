//! Tests of the engine with stages that only take notes, and with the real schedule on a fake executor.

use std::collections::BTreeSet;
use std::sync::Mutex;

use evocov_solver::Proof;

use super::*;
use crate::explore::fake::{FakeFunction, FakeParameter, goal_of};
use crate::features::{Feature, FeatureKind, Features};
use crate::schedule::{RETRY, SEARCH};
use crate::settings::Settings;
use crate::stages::Explore;
use crate::tuning::schedule::Share;
use crate::unit::{UnitUnderTest, goal_numbers};

const BUDGET: u64 = 2400;

/// `if (x == 70001) if (2 * y == 1)`. The last goal is infeasible, and the others are not.
const FUNCTION: FakeFunction = FakeFunction {
    parameters: &[FakeParameter::Int, FakeParameter::Int],
    nesting: &[None, Some(0)],
    body: |call| {
        if call.equal(0, call.argument(0), 70_001) {
            call.equal(1, 2 * call.argument(1), 1);
        }
        Some(())
    },
};
const FEASIBLE: [u32; 4] = [0, 1, 2, 3];

fn with_state<T>(without: &[Feature], job: impl FnOnce(&mut SearchState, FunctionId) -> T) -> T {
    let features = Features::without(without.iter().copied());
    let settings = Settings { features, ..Settings::for_tests(1, BUDGET) };
    FUNCTION.with_target(|target| {
        let mut unit = UnitUnderTest::new("fake.c", target, &settings);
        unit.runner.fake = Some(&FUNCTION);
        let (function, aims) = (unit.id.function(0), Aims::of(unit.id, &[0]));
        job(&mut SearchState::new(unit, aims), function)
    })
}

/// Notes its phase's name, what the function has spent, and its goals. Then it spends 10.
#[derive(Debug)]
struct TakeNote;

impl Stage for TakeNote {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        for (function, goals) in run.assignments(state) {
            let search = state.searches.get_mut(&function).unwrap();
            let (name, goals) = (run.phase.feature.name(), goal_numbers(&goals));
            state.remarks.push(format!("{name} {} {goals:?}", search.spent));
            search.spent += 10;
        }
        Ok(())
    }
}

fn notes(state: &mut SearchState, schedule: &[Phase]) -> Vec<String> {
    run(state, schedule, &|_| {}).unwrap();
    std::mem::take(&mut state.remarks)
}

#[test]
fn phases_run_in_order_if_they_apply_and_are_switched_on() {
    let schedule = [
        Phase::new(Feature::OwnGoals, &TakeNote),
        Phase { applies: Applies::IfHasSolver, ..Phase::new(Feature::Proofs, &TakeNote) },
        Phase {
            applies: Applies::IfHasConstructedObjects,
            ..Phase::new(Feature::ShareObjects, &TakeNote)
        },
        Phase::new(Feature::Seams, &TakeNote),
        Phase { functions: Functions::Entries, ..Phase::new(Feature::PublicSearch, &TakeNote) },
        Phase::new(Feature::OpenGoals, &TakeNote),
    ];
    let notes = with_state(&[Feature::Seams], |state, _| notes(state, &schedule));
    assert_eq!(notes, ["own-goals 0 [0, 1, 2, 3, 4]", "open-goals 10 [0, 1, 2, 3, 4]"]);
}

#[test]
fn a_phase_that_is_switched_off_still_restarts_the_budget() {
    let schedule = [
        Phase::new(Feature::OwnGoals, &TakeNote),
        Phase { restarts_budget: true, ..Phase::new(Feature::Seams, &TakeNote) },
        Phase::new(Feature::OpenGoals, &TakeNote),
    ];
    let notes = with_state(&[Feature::Seams], |state, _| notes(state, &schedule));
    assert_eq!(notes[1], "open-goals 0 [0, 1, 2, 3, 4]");
}

#[test]
fn own_goals_stay_assigned_when_an_input_takes_them_and_open_goals_do_not() {
    let schedule = [
        Phase { budget: Share::WHOLE, ..Phase::new(Feature::PublicGoals, &Explore) },
        Phase {
            goals: Goals::Own,
            restarts_budget: true,
            ..Phase::new(Feature::OwnGoals, &TakeNote)
        },
        Phase::new(Feature::OpenGoals, &TakeNote),
    ];
    let notes = with_state(&[], |state, _| {
        state.ledger.credit([state.unit.id.goal(1)]);
        notes(state, &schedule)
    });
    assert_eq!(notes, ["own-goals 0 [0, 2, 3, 4]", "open-goals 10 [4]"]);
}

#[test]
fn a_goal_that_is_proved_infeasible_is_not_searched_for() {
    let notes = with_state(&[], |state, _| {
        let goal = state.unit.id.goal(goal_of(1, true));
        state.ledger.add_proof(goal, Proof::Infeasible { assumes_bounds: false });
        notes(state, &[Phase::new(Feature::OpenGoals, &TakeNote)])
    });
    assert_eq!(notes, ["open-goals 0 [0, 1, 2, 3]"]);
}

#[test]
fn a_budget_counts_what_earlier_phases_have_spent() {
    let half = Phase {
        budget: Share(1, 2),
        patience: Share(9, 1),
        ..Phase::new(Feature::OpenGoals, &Explore)
    };
    let spent = |schedule: &[Phase]| {
        with_state(&[], |state, function| {
            run(state, schedule, &|_| {}).unwrap();
            state.searches[&function].total_spent
        })
    };
    let once = spent(&[half]);
    assert!((BUDGET / 2..BUDGET).contains(&once), "{once}");
    assert_eq!(spent(&[half, half]), once);
    assert!(spent(&[half, Phase { restarts_budget: true, ..half }]) >= once + BUDGET / 2);
}

#[test]
fn the_schedule_finds_the_feasible_goals_without_any_one_stage() {
    let stages = Feature::ALL.iter().filter(|feature| feature.kind() == FeatureKind::Stage);
    for without in stages.map(std::slice::from_ref).chain([&[][..]]) {
        with_state(without, |state, function| {
            let searched = Mutex::new(Vec::new());
            run(state, SEARCH, &|function| searched.lock().unwrap().push(function)).unwrap();
            assert_eq!(goal_numbers(&state.found()), FEASIBLE, "without {without:?}");
            if without.is_empty() {
                assert_eq!(searched.into_inner().unwrap(), [function]);
            }
        });
    }
}

#[test]
fn a_retry_finds_other_inputs_in_place_of_discarded_ones() {
    with_state(&[], |state, function| {
        run(state, SEARCH, &|_| {}).unwrap();
        let spent = state.searches[&function].total_spent;
        run(state, RETRY, &|_| {}).unwrap();
        assert_eq!(state.searches[&function].total_spent, spent, "nothing is discarded yet");

        let search = state.searches.get_mut(&function).unwrap();
        for covering in search.covering.clone() {
            search.discard(covering.input);
        }
        assert_eq!(state.found(), BTreeSet::new());
        run(state, RETRY, &|_| {}).unwrap();
        let search = &state.searches[&function];
        assert!(state.found().contains(&state.unit.entry(function)));
        assert!(search.covering.iter().all(|covering| !search.discarded.contains(&covering.input)));
    });
}
