//! What stands behind the results: the tests of each goal, the path of each test, and the nearest misses.

use std::collections::{BTreeMap, HashMap};

use evocov_executor::{Event, Flags, Input, Results, Run, Turn, Worker, lower};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::survey::{FunctionEvidence, GoalEvidence, TestEvidence};
use rayon::prelude::*;

use super::Campaign;
use super::approach::{Contender, obstacles};
use crate::explore::MOST_STEPS;

/// So many tests are tried as the nearest input to a goal.
const MOST_CONTENDERS: usize = 64;

/// A passing test that the worker has run.
struct Replay {
    input: Input,
    /// Sorted.
    goals: Vec<u32>,
    path: Vec<(u32, u32)>,
}

impl Campaign<'_> {
    /// Call it after `recall`. Each test comes with whether it passes.
    pub fn evidence(
        &self,
        functions: &[usize],
        tests: &[(&Test, bool)],
    ) -> Result<(Vec<FunctionEvidence>, Vec<TestEvidence>)> {
        let replays = self.with_worker(|worker| {
            let replay = |(test, passes): &(&Test, bool)| {
                if *passes { self.follow(worker, test) } else { Ok(None) }
            };
            tests.iter().map(replay).collect::<Result<Vec<_>>>()
        })?;
        let mut takers = HashMap::<u32, Vec<usize>>::new();
        for (number, replay) in replays.iter().enumerate() {
            replay
                .iter()
                .flat_map(|it| &it.goals)
                .for_each(|it| takers.entry(*it).or_default().push(number));
        }
        let contender = |number: &usize| {
            let input = replays[*number].as_ref()?.input.clone();
            Some(Contender { input, scenario: &tests[*number].0.scenario, test: Some(*number) })
        };
        let contenders = |goal: u32| {
            let neighbours = self.neighbours(goal);
            let each = MOST_CONTENDERS.div_ceil(neighbours.len());
            let numbers = neighbours.iter().filter_map(|it| takers.get(it));
            let mut all =
                Vec::from_iter(numbers.flat_map(|it| it.iter().take(each)).filter_map(contender));
            all.sort_by_key(|it| it.input.weight());
            all
        };
        let evidence = |function: &usize| self.function_evidence(*function, &takers, contenders);
        let functions = functions.par_iter().map(evidence).collect::<Result<_>>()?;
        let test = |((test, _), replay): (&(&Test, bool), Option<Replay>)| TestEvidence {
            test: (*test).clone(),
            path: replay.map(|it| it.path).unwrap_or_default(),
        };
        Ok((functions, tests.iter().zip(replays).map(test).collect()))
    }

    fn follow(&self, worker: &mut Worker, test: &Test) -> Result<Option<Replay>> {
        let target = self.known.target;
        let Ok(input) = lower(target, &test.scenario) else { return Ok(None) };
        // Apart, since a long path leaves no room for further events.
        let run = |flags| Run {
            input: input.clone(),
            flags: flags | Flags::EVERY_CALL,
            focus: 0,
            step_limit: 4 * MOST_STEPS,
        };
        let mut results = Results::default();
        worker.run(&[run(Flags::GOALS), run(Flags::PATH)], &mut results)?;
        let (mut path, mut places) = (Vec::new(), HashMap::new());
        for event in results.events(1) {
            if let Event::Turn(Turn { goal, .. }) = *event
                && target.goals.contains(&goal)
                && target.scope.code.goals[goal as usize].role.wants_test()
            {
                let place = *places.entry(goal).or_insert(path.len());
                path.resize(places.len(), (goal, 0));
                path[place].1 += 1;
            }
        }
        let goals = results.goals(0);
        Ok(results.outcomes[0].status.is_clean().then_some(Replay { input, goals, path }))
    }

    fn function_evidence<'t>(
        &'t self,
        number: usize,
        takers: &HashMap<u32, Vec<usize>>,
        contenders: impl Fn(u32) -> Vec<Contender<'t>>,
    ) -> Result<FunctionEvidence> {
        let (target, code) = (self.known.target, self.known.target.scope.code);
        let (function, past) = (&code.functions[number], self.past.get(&number));
        let (words, first) = (code.describe_goals(function), self.goals_of(number).start);
        let mut blocked = obstacles(words, past.map_or(&[], |it| &it.missed));
        blocked.retain(|at| !self.covered.contains(&(first + at)));
        let mut approaches = BTreeMap::new();
        if let Some(past) = past.filter(|_| !blocked.is_empty()) {
            self.with_worker(|worker| {
                for at in blocked {
                    let mut all = contenders(first + at);
                    let stored = past.nearest.iter().filter(|it| it.0 == words[at as usize]);
                    all.extend(stored.filter_map(|(_, scenario)| {
                        Some(Contender {
                            input: lower(target, scenario).ok()?,
                            scenario,
                            test: None,
                        })
                    }));
                    approaches.insert(
                        function.goals.start + at,
                        self.approach(worker, first + at, &all)?,
                    );
                }
                Ok(())
            })?;
        }
        let own = function.goals.clone().zip(words);
        let own = own.filter(|(goal, _)| !code.goals[*goal as usize].role.adds_strength());
        let goals = own.map(|(goal, description)| {
            let tests = takers.get(&goal).cloned().unwrap_or_default();
            let (location, approach) =
                (code.goal_location(goal).clone(), approaches.remove(&goal).flatten());
            (goal, GoalEvidence { description: description.clone(), location, tests, approach })
        });
        let decisions = function.decisions.iter().map(|it| {
            (it.clone(), it.conditions.iter().map(|id| code.condition(*id).first_goal).collect())
        });
        Ok(FunctionEvidence {
            goals: goals.collect(),
            decisions: decisions.collect(),
            search: past.cloned(),
        })
    }
}
