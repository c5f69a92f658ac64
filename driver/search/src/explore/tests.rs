//! Tests of whole rounds against the fake executor.

use evocov_executor::BATCH;
use evocov_model::results::Strategy;
use rand::SeedableRng;

use super::fake::FakeParameter::{Array, Int};
use super::fake::{FakeExecutor, FakeFunction, LoggedRun, goal_of};
use super::*;
use crate::features::Features;
use crate::mutate::Mutator;
use crate::tuning::operators::{OPERATORS, OperatorRow};

/// What is claimed of the search must hold for each of these.
const SEEDS: std::ops::Range<u64> = 0..5;

/// `if (x == 0x5eedcafe)`
const MAGIC_NUMBER: FakeFunction = FakeFunction {
    parameters: &[Int],
    nesting: &[None],
    body: |call| {
        call.equal(0, call.argument(0), 0x5eed_cafe);
        Some(())
    },
};

/// `if (7 * x + 1000003 == 864197526)`, where neither operand is a copy of the input.
const LINEAR_EQUATION: FakeFunction = FakeFunction {
    parameters: &[Int],
    nesting: &[None],
    body: |call| {
        call.equal(0, 7 * call.argument(0) + 1_000_003, 7 * 123_456_789 + 1_000_003);
        Some(())
    },
};

/// `if (x == 70001) if (y == x + 9999)`
const NESTED: FakeFunction = FakeFunction {
    parameters: &[Int, Int],
    nesting: &[None, Some(0)],
    body: |call| {
        if call.equal(0, call.argument(0), 70_001) {
            call.equal(1, call.argument(1), call.argument(0) + 9_999);
        }
        Some(())
    },
};

/// `if (2 * x == 1) if (y < 0)`, where inputs change the distance but never close it.
const INFEASIBLE: FakeFunction = FakeFunction {
    parameters: &[Int, Int],
    nesting: &[None, Some(0)],
    body: |call| {
        if call.equal(0, 2 * call.argument(0), 1) {
            call.less(1, call.argument(1), 0);
        }
        Some(())
    },
};

/// `if ((int64_t)x - y == UINT32_MAX)`, which needs both arguments at the ends of their ranges.
const CORNER: FakeFunction = FakeFunction {
    parameters: &[Int, Int],
    nesting: &[None],
    body: |call| {
        call.equal(0, call.argument(0) - call.argument(1), u32::MAX.into());
        Some(())
    },
};

/// `if (values[40] < 0)`
const LONG_ARRAY: FakeFunction = FakeFunction {
    parameters: &[Array],
    nesting: &[None],
    body: |call| {
        let value = call.load(0, 40)?;
        call.less(0, value, 0);
        Some(())
    },
};

#[derive(Clone)]
struct Experiment {
    seed: u64,
    budget: u64,
    patience: u64,
    strategy: Option<Strategy>,
    without: Vec<Feature>,
    seeds: Vec<(Input, u32)>,
}

impl Default for Experiment {
    fn default() -> Self {
        Self {
            seed: 0,
            budget: 4000,
            patience: 4000,
            strategy: None,
            without: Vec::new(),
            seeds: Vec::new(),
        }
    }
}

struct Observed {
    result: RoundResult,
    log: Vec<LoggedRun>,
}

impl Observed {
    fn covers(&self, goal: u32) -> bool {
        self.result.candidates.iter().any(|candidate| candidate.goals.contains(&goal))
    }

    fn finder_of(&self, goal: u32) -> Option<Strategy> {
        self.result.discoveries.iter().find(|discovery| discovery.goal == goal)?.strategy
    }
}

impl Experiment {
    fn settings(&self) -> Settings {
        Settings {
            strategy: self.strategy,
            features: Features::without(self.without.iter().copied()),
            ..Settings::for_tests(self.seed, self.budget)
        }
    }

    /// One round for all the function's goals.
    fn run(&self, function: &FakeFunction) -> Observed {
        let settings = self.settings();
        function.with_target(|target| {
            let round = Round {
                function: 0,
                input_scope: InputScope::Statics,
                pool: &[],
                hints: &[],
                wanted: target.goals.clone().collect(),
                is_for_mutants: false,
                contract_goals: Vec::new(),
                seeds: &self.seeds,
                budget: self.budget,
                patience: self.patience,
                fault_patience: 0,
                settings: &settings,
            };
            let known = Knowledge::with_features(target, settings.features);
            let mut executor = FakeExecutor::new(function, target);
            let mut memory = RoundMemory::new(Random::seed_from_u64(self.seed));
            let result = explore(&known, &round, &mut executor, &mut memory).unwrap();
            Observed { result, log: executor.log }
        })
    }
}

fn all_operators() -> Vec<Feature> {
    OPERATORS.iter().map(|row| row.feature).collect()
}

#[test]
fn avm_follows_the_branch_distance_to_an_equality_that_chance_does_not_meet() {
    let goal = goal_of(0, true);
    for seed in SEEDS {
        // With no operator, only the steps of the method itself move the input.
        let without = [all_operators(), vec![Feature::Scan, Feature::AvmJumps]].concat();
        let avm =
            Experiment { seed, without, strategy: Some(Strategy::Local), ..Default::default() };
        assert_eq!(avm.run(&LINEAR_EQUATION).finder_of(goal), Some(Strategy::Local), "seed {seed}");

        let chance = Experiment { strategy: Some(Strategy::Random), ..avm };
        assert!(!chance.run(&LINEAR_EQUATION).covers(goal), "seed {seed}");
    }
}

#[test]
fn input_to_state_solves_a_magic_number_at_once() {
    let goal = goal_of(0, true);
    for seed in SEEDS {
        let with = Experiment {
            seed,
            budget: 200,
            strategy: Some(Strategy::Genetic),
            ..Default::default()
        };
        assert!(with.run(&MAGIC_NUMBER).covers(goal), "seed {seed}");

        let without = Experiment { without: vec![Feature::InputToState], ..with };
        assert!(!without.run(&MAGIC_NUMBER).covers(goal), "seed {seed}");
    }
}

#[test]
fn a_goal_becomes_a_target_only_once_its_controlling_branch_is_passed() {
    let (outer, inner) = (goal_of(0, true), goal_of(1, true));
    for seed in SEEDS {
        let experiment = Experiment { seed, ..Default::default() };
        let nested = experiment.run(&NESTED);
        let passed = nested.log.iter().position(|run| run.goals.contains(&outer)).unwrap();
        let targeted = nested.log.iter().position(|run| run.focus == inner).unwrap();
        assert!(passed < targeted && nested.covers(inner), "seed {seed}");

        let blocked = experiment.run(&INFEASIBLE);
        assert!(blocked.log.iter().any(|run| run.focus == outer), "seed {seed}");
        assert!(blocked.log.iter().all(|run| run.focus <= outer), "seed {seed}");
    }
}

#[test]
fn an_array_grows_to_the_element_that_the_code_reads() {
    for seed in SEEDS {
        // No operator is left that could change the array's length.
        let without = vec![Feature::ChangeArray, Feature::ChangeValue];
        let repairing =
            Experiment { seed, without, strategy: Some(Strategy::Genetic), ..Default::default() };
        assert!(repairing.run(&LONG_ARRAY).covers(goal_of(0, true)), "seed {seed}");

        let mut unrepaired = repairing.clone();
        unrepaired.without.push(Feature::RepairOverflow);
        assert!(unrepaired.run(&LONG_ARRAY).result.candidates.is_empty(), "seed {seed}");
    }
}

#[test]
fn a_round_ends_with_its_budget() {
    let spent = Experiment::default().run(&INFEASIBLE).result.spent;
    assert!((4000..4000 + BATCH as u64).contains(&spent), "{spent}");
}

#[test]
fn a_round_ends_when_it_has_long_made_no_progress() {
    let spent_with = |patience| {
        let without = vec![Feature::Scan];
        let experiment = Experiment { budget: 1_000_000, patience, without, ..Default::default() };
        experiment.run(&INFEASIBLE).result.spent
    };
    let (short, long) = (spent_with(1000), spent_with(5000));
    assert!((1000..2000).contains(&short) && (5000..6000).contains(&long), "{short} {long}");
}

#[test]
fn a_round_ends_once_its_goals_are_covered() {
    let experiment = Experiment { budget: 1_000_000, patience: 1_000_000, ..Default::default() };
    let Observed { result, .. } = experiment.run(&NESTED);
    assert_eq!(result.discoveries.len(), 5);
    assert!(result.spent < 2000, "{}", result.spent);
}

#[test]
fn an_open_goal_is_reported_with_the_nearest_distance() {
    let Observed { result, .. } = Experiment::default().run(&INFEASIBLE);
    assert_eq!(evocov_executor::distance(result.closeness[&goal_of(0, true)]), 1.0);
    assert_eq!(Vec::from_iter(result.nearest.into_keys()), [goal_of(0, true)]);
}

#[test]
fn the_seeds_of_one_round_give_the_next_its_goals_without_a_search() {
    let seeds = Experiment::default().run(&NESTED).result.seeds;
    let next = Experiment { seeds, seed: 9, ..Default::default() }.run(&NESTED);
    assert_eq!(next.result.discoveries.len(), 5);
    assert!(next.result.discoveries.iter().all(|discovery| discovery.strategy.is_none()));
}

#[test]
fn the_same_seed_gives_the_same_runs_and_another_gives_others() {
    let log_of = |seed| Experiment { seed, ..Default::default() }.run(&INFEASIBLE).log;
    assert!(log_of(1) == log_of(1));
    assert!(log_of(1) != log_of(2));
}

#[test]
fn a_strategy_that_is_switched_off_finds_nothing() {
    let strategies = [
        (Feature::RandomSearch, Strategy::Random),
        (Feature::Lattice, Strategy::Lattice),
        (Feature::Genetic, Strategy::Genetic),
        (Feature::Avm, Strategy::Local),
    ];
    let finders = |without: &[Feature]| {
        let mut finders = Vec::new();
        for seed in SEEDS {
            // Scans count as local search, so they are always off here.
            let experiment = Experiment {
                seed,
                without: [without, &[Feature::Scan]].concat(),
                ..Default::default()
            };
            for function in [&NESTED, &LINEAR_EQUATION, &CORNER] {
                let discoveries = experiment.run(function).result.discoveries;
                finders.extend(discoveries.iter().filter_map(|discovery| discovery.strategy));
            }
        }
        finders
    };
    let with_all = finders(&[]);
    for (feature, strategy) in strategies {
        assert!(with_all.contains(&strategy), "{strategy:?} finds nothing even when it is on");
        assert!(!finders(&[feature]).contains(&strategy), "{strategy:?}");
    }
}

#[test]
fn scans_start_when_a_round_stalls_unless_they_are_switched_off() {
    let first_scan = |without| {
        let experiment = Experiment { without, ..Default::default() };
        experiment.run(&INFEASIBLE).log.iter().position(|run| run.is_scan)
    };
    assert!(first_scan(vec![]).is_some_and(|position| position > 500));
    assert_eq!(first_scan(vec![Feature::Scan]), None);
}

/// The operators that get the credit for some of many children of one parent.
fn operators_used(without: Option<Feature>) -> Vec<Feature> {
    let (input, _) = Experiment::default().run(&NESTED).result.seeds.remove(0);
    NESTED.with_target(|target| {
        let known = Knowledge::with_features(target, Features::without(without));
        let run = Run { input: input.clone(), flags: Flags::TRACE, ..Run::default() };
        let mut results = Results::default();
        FakeExecutor::new(&NESTED, target).run(&[run], &mut results).unwrap();
        let scope = InputScope::Statics;
        let parent =
            CorpusEntry::new(&known, input, &results.outcomes[0], results.events(0), scope, |_| {
                true
            });
        let (focus, mut random) =
            (MutationContext::new(&known, 0, scope, &[]), Random::seed_from_u64(0));
        let mut used = Vec::new();
        for _ in 0..2000 {
            let mut child = parent.input.clone();
            used.extend(
                Mutator::new(&known, &mut child, &mut random, &focus)
                    .mutate(&parent, None, &parent),
            );
        }
        let is_used = |row: &&OperatorRow| used.contains(&row.operator);
        OPERATORS.iter().filter(is_used).map(|row| row.feature).collect()
    })
}

#[test]
fn an_operator_that_is_switched_off_is_never_applied_and_the_others_still_are() {
    let applicable = operators_used(None);
    assert!(applicable.len() >= 5, "{applicable:?}");
    for &feature in &applicable {
        let others = Vec::from_iter(applicable.iter().copied().filter(|other| *other != feature));
        assert_eq!(operators_used(Some(feature)), others);
    }
}

#[test]
fn no_single_switch_keeps_the_search_from_simple_goals() {
    for &feature in Feature::ALL {
        let experiment = Experiment { without: vec![feature], ..Default::default() };
        assert!(experiment.run(&NESTED).covers(goal_of(1, true)), "{feature:?}");
    }
}
