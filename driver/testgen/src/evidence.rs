//! What stands behind the results: the tests of each goal, the path of each test, and the nearest misses.

use std::collections::{BTreeMap, HashMap};

use evocov_executor::{
    Event, Executor, Flags, Input, Results, Run, Turn, Worker, lower, lower_whole,
};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::survey::{Approach, FunctionEvidence, GoalEvidence, TestEvidence};
use evocov_search::engine::SearchState;
use evocov_search::objectives::Objective;
use evocov_search::unit::UnitUnderTest;
use rayon::prelude::*;

use crate::approach::{self, Contender};
use crate::replay::STORED_TEST_STEPS;

/// So many tests are tried as the nearest input to a goal.
const MOST_CONTENDERS: usize = 64;

#[derive(Clone, Copy)]
pub struct StoredTest<'a> {
    pub test: &'a Test,
    pub passes: bool,
}

/// A passing test that the worker has run.
struct Replay {
    input: Input,
    goals: Vec<GoalId>,
    /// The number of each goal that it takes and how often, in the order in which it first does.
    path: Vec<(u32, u32)>,
}

/// All of a unit's stored tests. They are known by their places.
pub(crate) struct Replays<'a> {
    state: &'a SearchState<'a>,
    tests: &'a [StoredTest<'a>],
    /// `None` for a test that does not pass.
    replays: Vec<Option<Replay>>,
    tests_by_goal: HashMap<GoalId, Vec<usize>>,
}

impl<'a> Replays<'a> {
    pub fn new(state: &'a SearchState<'a>, tests: &'a [StoredTest<'a>]) -> Result<Self> {
        let (mut replays, mut tests_by_goal) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        state.unit.runner.with_worker(|worker| {
            for (at, stored) in tests.iter().enumerate() {
                let replay =
                    if stored.passes { follow(&state.unit, worker, stored.test)? } else { None };
                for goal in replay.iter().flat_map(|replay| &replay.goals) {
                    tests_by_goal.entry(*goal).or_default().push(at);
                }
                replays.push(replay);
            }
            Ok(())
        })?;
        Ok(Self { state, tests, replays, tests_by_goal })
    }

    pub fn into_tests(self) -> Vec<TestEvidence> {
        let evidence = |(stored, replay): (&StoredTest, Option<Replay>)| TestEvidence {
            test: stored.test.clone(),
            path: replay.map(|replay| replay.path).unwrap_or_default(),
        };
        self.tests.iter().zip(self.replays).map(evidence).collect()
    }

    pub fn of_functions(&self, functions: &[FunctionId]) -> Result<Vec<FunctionEvidence>> {
        let parent = tracing::Span::current();
        let of_function = |function: &FunctionId| {
            let _span = self.state.unit.function_span(&parent, *function).entered();
            self.of_function(*function)
        };
        functions.par_iter().map(of_function).collect()
    }

    fn tests_of(&self, goal: GoalId) -> &[usize] {
        self.tests_by_goal.get(&goal).map_or(&[], Vec::as_slice)
    }

    fn of_function(&self, function: FunctionId) -> Result<FunctionEvidence> {
        let (unit, mut approaches) = (&self.state.unit, self.approaches(function)?);
        let goals = unit.goals_of(function).filter(|goal| !unit.goal(*goal).role.adds_strength());
        let goals = goals.map(|goal| {
            let evidence = GoalEvidence {
                description: unit.describe(goal).to_owned(),
                location: unit.location(goal).clone(),
                tests: self.tests_of(goal).to_vec(),
                approach: approaches.remove(&goal),
            };
            (goal.number, evidence)
        });
        let decisions = unit.function(function).decisions.iter().map(|decision| {
            let first_goals =
                decision.conditions.iter().map(|id| unit.code.condition(*id).first_goal);
            (decision.clone(), first_goals.collect())
        });
        Ok(FunctionEvidence {
            goals: goals.collect(),
            decisions: decisions.collect(),
            search: self.state.recalled.get(&function).cloned(),
        })
    }

    /// How near a test or a stored input comes to each goal at which the function's search turned away.
    fn approaches(&self, function: FunctionId) -> Result<BTreeMap<GoalId, Approach>> {
        let (unit, mut approaches) = (&self.state.unit, BTreeMap::new());
        let Some(past) = self.state.recalled.get(&function) else { return Ok(approaches) };
        let mut obstacles = approach::obstacles(unit, function, &past.missed);
        obstacles.retain(|goal| !self.state.ledger.is_covered(*goal));
        if obstacles.is_empty() {
            return Ok(approaches);
        }
        unit.runner.with_worker(|worker| {
            for goal in obstacles {
                let mut contenders = self.contenders(goal);
                for (words, scenario) in &past.nearest {
                    if words == unit.describe(goal)
                        && let Ok(input) = lower(unit.target, scenario)
                    {
                        contenders.push(Contender { input, scenario, test: None });
                    }
                }
                if let Some(approach) = approach::nearest(unit, worker, goal, &contenders)? {
                    approaches.insert(goal, approach);
                }
            }
            Ok(approaches)
        })
    }

    /// The tests that may get to a goal's condition, the smallest first.
    fn contenders(&self, goal: GoalId) -> Vec<Contender<'a>> {
        let (neighbours, mut all) = (approach::neighbours(&self.state.unit, goal), Vec::new());
        let each = MOST_CONTENDERS.div_ceil(neighbours.len());
        for &at in
            neighbours.iter().flat_map(|neighbour| self.tests_of(*neighbour).iter().take(each))
        {
            if let Some(Replay { input, .. }) = &self.replays[at] {
                let scenario = &self.tests[at].test.scenario;
                all.push(Contender { input: input.clone(), scenario, test: Some(at) });
            }
        }
        all.sort_by_key(|contender| contender.input.weight());
        all
    }
}

/// `None` if the test does not end cleanly in the worker.
fn follow(unit: &UnitUnderTest, worker: &mut Worker, test: &Test) -> Result<Option<Replay>> {
    let Ok(input) = lower_whole(unit.target, &test.scenario) else { return Ok(None) };
    let run = |flags| Run {
        input: input.clone(),
        flags: flags | Flags::EVERY_CALL,
        focus: 0,
        step_limit: STORED_TEST_STEPS,
    };
    // It is run twice, since a long path leaves no room for further events.
    let mut results = Results::default();
    worker.run(&[run(Flags::GOALS), run(Flags::PATH)], &mut results)?;
    if !Objective::Coverage.counts(&results.outcomes[0]) {
        return Ok(None);
    }
    let (mut order, mut counts) = (Vec::new(), HashMap::<u32, u32>::new());
    for event in results.events(1) {
        if let Event::Turn(Turn { goal, .. }) = *event
            && unit.code.goals.get(goal as usize).is_some_and(|own| own.role.wants_test())
        {
            let count = counts.entry(goal).or_default();
            if *count == 0 {
                order.push(goal);
            }
            *count += 1;
        }
    }
    let path = order.into_iter().map(|goal| (goal, counts[&goal])).collect();
    Ok(Some(Replay { input, goals: unit.reported_goals(&results.goals(0)), path }))
}
