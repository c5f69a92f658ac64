//! Mutation analysis: judges which mutants some tests kill, and which boundaries they touch.
//!
//! The worker runs each test once more with every mutant that the test meets, in any of its calls
//! and callees, and names the suspects: those that change anything. A suspect counts as killed only
//! if an assertion of the test's plan then fails. Where evocov cannot know what the emitted test
//! would do, the mutant is *undecided*, and no report calls it either killed or a survivor.

pub mod across_units;
mod hearing;

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::call_graph;
use evocov_executor::{PlannedTest, Trial, Worker};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::{Goal, Role};
use evocov_model::ids::GoalId;
use evocov_plan::Planner;
use evocov_search::unit::UnitUnderTest;
use rayon::prelude::*;

use hearing::{Hearing, TestReport};

/// A mutant that long tests had no steps left for is tried with the shortest of them, and with
/// further ones for so many steps.
const LATE_STEPS: u32 = 1_000_000;

/// What the verdicts are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// The tests are proposals, and get the further assertions that kill more. An internal test gets
    /// them only for its own function.
    Strengthening,
    /// The tests are proposals, and stay as they are.
    Crediting,
    /// The result is reported, so a mutant that is neither met nor undecided must truly survive.
    Counting,
}

#[derive(Default)]
pub(crate) struct Judgement {
    /// For each test, the mutants that it kills and the boundaries that it touches. A goal that an
    /// earlier test meets need not be listed again.
    pub met: Vec<Vec<GoalId>>,
    /// The mutants that no test is known to kill, and that one may.
    pub undecided: BTreeSet<GoalId>,
    /// Those of them that look killed until a trial shows otherwise. A search for their killers
    /// would stop at the first input, and gain nothing.
    pub deceptive: BTreeSet<GoalId>,
}

/// Its goals may be those of any unit that is linked with the one whose tests it judges.
pub(crate) struct Judge<'a> {
    pub unit: &'a UnitUnderTest<'a>,
    planner: Planner<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(unit: &'a UnitUnderTest<'a>) -> Self {
        Self { unit, planner: Planner::new(&unit.target.scope) }
    }

    /// The goals among `open` that one test meets, once it has the further assertions that kill more.
    pub fn strengthen(
        &self,
        worker: &mut Worker,
        test: &mut Test,
        open: &BTreeSet<GoalId>,
    ) -> Result<Vec<GoalId>> {
        let mut hearing = Hearing::new(self, worker, open.clone(), Occasion::Strengthening);
        let mut report = TestReport::default();
        hearing.hear(test, &mut report)?;
        hearing.draw_on_reserve(test, &mut report)?;
        Ok(report.met)
    }

    /// Tries the `open` goals with all the tests. Each is tried first with the tests of its own
    /// function, which kill most, and what those leave is tried with all the others.
    pub fn judge(
        &self,
        mut tests: Vec<&mut Test>,
        mut open: BTreeSet<GoalId>,
        occasion: Occasion,
    ) -> Result<Judgement> {
        let mut reports = vec![TestReport::default(); tests.len()];
        for is_own in [true, false] {
            self.hear_in_parallel(&mut tests, &mut reports, &open, occasion, is_own)?;
            for goal in reports.iter().flat_map(|report| &report.met) {
                open.remove(goal);
            }
        }
        if occasion == Occasion::Strengthening {
            self.draw_on_reserves(&mut tests, &mut reports, &mut open)?;
        }
        let mut judgement = Judgement::default();
        if occasion == Occasion::Counting {
            self.try_late(&tests, &mut reports, &mut open)?;
            judgement.undecided.extend(self.run_outside_calls(&open));
        }
        for report in reports {
            judgement.undecided.extend(report.undecided.intersection(&open));
            judgement.deceptive.extend(report.deceptive.intersection(&open));
            judgement.met.push(report.met);
        }
        Ok(judgement)
    }

    /// Gives public tests the further assertions that kill what no test kills as it is. One worker takes
    /// the tests in order, so that no two get an assertion for the same mutant.
    fn draw_on_reserves(
        &self,
        tests: &mut [&mut Test],
        reports: &mut [TestReport],
        open: &mut BTreeSet<GoalId>,
    ) -> Result<()> {
        if reports.iter().all(|report| report.overlooked.is_disjoint(open)) {
            return Ok(());
        }
        self.unit.runner.with_worker(|worker| {
            let mut hearing = Hearing::new(self, worker, open.clone(), Occasion::Strengthening);
            for (test, report) in tests.iter_mut().zip(&mut *reports) {
                hearing.draw_on_reserve(test, report)?;
            }
            Ok(())
        })?;
        for goal in reports.iter().flat_map(|report| &report.met) {
            open.remove(goal);
        }
        Ok(())
    }

    /// Those of the mutants whose function runs before or after a test's calls, where the worker
    /// switches none on.
    fn run_outside_calls(&self, goals: &BTreeSet<GoalId>) -> Vec<GoalId> {
        let target = self.unit.target;
        let in_tear_down = match &target.scope.rules.tear_down {
            Some(name) => call_graph::reachable_from(&target.scope.units, name.text()),
            None => BTreeSet::new(),
        };
        let runs_outside = |goal: &GoalId| {
            let function = goal.unit.function(self.goal(*goal).function as usize);
            in_tear_down.contains(&function) || target.runs_at_start(self.number(*goal))
        };
        goals.iter().copied().filter(|goal| self.is_mutant(*goal)).filter(runs_outside).collect()
    }

    /// The tests of each function have a worker of their own, and the open goals that are or are
    /// not in that function.
    fn hear_in_parallel(
        &self,
        tests: &mut [&mut Test],
        reports: &mut [TestReport],
        open: &BTreeSet<GoalId>,
        occasion: Occasion,
        is_own: bool,
    ) -> Result<()> {
        let unit = self.unit;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (test, report) in tests.iter_mut().zip(reports) {
            let function =
                unit.functions().find(|function| unit.function(*function).name() == test.called());
            groups.entry(function).or_default().push((test, report));
        }
        // An assertion that is there only for a callee's sake would puzzle the test's reader.
        let occasion = if occasion == Occasion::Strengthening && !is_own {
            Occasion::Crediting
        } else {
            occasion
        };
        let parent = tracing::Span::current();
        Vec::from_iter(groups).into_par_iter().with_max_len(1).try_for_each(|(function, tests)| {
            let own = function.map(|function| unit.goal_range(function));
            let is_due =
                |goal: &GoalId| own.as_ref().is_some_and(|own| own.contains(goal)) == is_own;
            let due = BTreeSet::from_iter(open.iter().copied().filter(is_due));
            if due.is_empty() {
                return Ok(());
            }
            let _span = tracing::info_span!(parent: &parent, "part").entered();
            unit.runner.with_worker(|worker| {
                let mut hearing = Hearing::new(self, worker, due, occasion);
                for (test, report) in tests {
                    hearing.hear(test, report)?;
                }
                Ok(())
            })
        })
    }

    /// Tries the open mutants that tests had no steps left for. One that is not tried with all the
    /// tests that meet it is undecided.
    fn try_late(
        &self,
        tests: &[&mut Test],
        reports: &mut [TestReport],
        open: &mut BTreeSet<GoalId>,
    ) -> Result<()> {
        let mut shortest_first = Vec::from_iter(0..tests.len());
        shortest_first.retain(|number| !reports[*number].untried.is_disjoint(open));
        shortest_first.sort_by_key(|number| reports[*number].steps);
        if shortest_first.is_empty() {
            return Ok(());
        }
        let mut spent = BTreeMap::<GoalId, u32>::new();
        self.unit.runner.with_worker(|worker| {
            for number in shortest_first {
                let (report, mut planned) = (&mut reports[number], None);
                for mutant in &report.untried & open {
                    let spent = spent.entry(mutant).or_default();
                    let mut trial = Trial::Unknown;
                    if *spent <= LATE_STEPS {
                        *spent += report.steps;
                        let (test, steps) = (&*tests[number], report.steps);
                        trial = self.trial(
                            worker,
                            test,
                            steps,
                            &mut planned,
                            mutant,
                            Occasion::Counting,
                        )?;
                    }
                    if trial == Trial::Fails {
                        open.remove(&mutant);
                        report.met.push(mutant);
                    } else if trial != Trial::Passes {
                        report.undecided.insert(mutant);
                    }
                }
            }
            Ok(())
        })
    }

    /// `planned` is made when it is first needed, and kept for the same test's next trial.
    fn trial(
        &self,
        worker: &mut Worker,
        test: &Test,
        steps: u32,
        planned: &mut Option<PlannedTest<'a>>,
        mutant: GoalId,
        occasion: Occasion,
    ) -> Result<Trial> {
        if planned.is_none() {
            *planned = PlannedTest::new(self.unit.target, worker, &self.planner, test, steps)?;
        }
        match planned {
            Some(planned) => {
                planned.try_mutant(worker, self.number(mutant), occasion == Occasion::Counting)
            }
            None => Ok(Trial::Unknown),
        }
    }

    fn number(&self, goal: GoalId) -> u32 {
        self.unit.target.goal_number(goal).expect("only goals of linked units are judged")
    }

    fn goal(&self, goal: GoalId) -> &'a Goal {
        self.unit.target.goal(self.number(goal))
    }

    fn is_mutant(&self, goal: GoalId) -> bool {
        self.goal(goal).role == Role::Mutant
    }
}
