//! Searches for public calls that fail as a log says. A fault is nearer the more of the log's frames it has, from the
//! innermost on, and the search toward it is led by the conditions before each frame's line.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use evocov_executor::{Programs, SourcePlace, Status};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind};
use evocov_model::code::{Location, Role};
use evocov_model::ids::{FunctionId, GoalId};
use evocov_search::engine::{self, Aims, SearchState};
use evocov_search::faults::{Fault, diagnose, hang_limit, kind};
use evocov_search::schedule;
use evocov_search::unit::UnitUnderTest;
use evocov_search::validity::{Objection, gravest_objection};

use crate::findings::{judge, reproducer};
use crate::verify::Verify;

/// Compilers give a statement of several lines different ones of them.
const LINE_TOLERANCE: i64 = 2;

/// The fault of a log, in the project's terms.
pub struct Quarry {
    pub kinds: Vec<FindingKind>,
    pub is_write: Option<bool>,
    /// From the innermost on, each function once. A reproducer must have them all.
    pub frames: Vec<QuarryFrame>,
    /// The functions of the log's other stacks.
    pub related: Vec<String>,
}

pub struct QuarryFrame {
    pub function: String,
    pub line: Option<u32>,
    /// Those of the function today.
    pub lines: RangeInclusive<u32>,
}

/// How near the search has come.
#[derive(Default)]
pub struct Reproduction {
    /// The nearest fault of the log's kind in its innermost function.
    pub finding: Option<Finding>,
    /// How many of the frames that has, and whether it is at the log's line.
    pub matched_frames: usize,
    pub is_at_line: bool,
    /// It is the log's fault, and fails in the project's own build.
    pub is_reproduced: bool,
    pub furthest: Option<Furthest>,
}

/// The innermost of the frames that public calls are seen to enter.
pub struct Furthest {
    pub frame: usize,
    /// The last that they have come to before its line.
    pub condition: Option<Location>,
    /// The frame that it calls is in another unit, whose functions they may have entered unseen.
    pub leaves_unit: bool,
}

/// How well a fault fits. The greatest is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LogMatch {
    could_explain: bool,
    is_at_line: bool,
    matched_frames: usize,
    is_valid: bool,
}

/// `new_unit` gives the unit in whose program the outermost frame can be called.
pub fn reproduce<'a>(
    new_unit: impl Fn() -> UnitUnderTest<'a>,
    programs: &Programs,
    verifier: &dyn Verify,
    quarry: &Quarry,
) -> Result<Reproduction> {
    let mut chase =
        Chase { programs, verifier, quarry, best: None, reproduction: Reproduction::default() };
    // The functions that the log names are mostly enough. Otherwise any may have a part in building the state.
    for takes_all in [false, true] {
        let mut state = chase.start(new_unit(), takes_all);
        let mut seen = BTreeSet::new();
        for phase in schedule::REPRODUCE {
            if !takes_all {
                chase.leave_inner_entries(&mut state);
            }
            chase.mark_suspects(&mut state);
            engine::run(&mut state, std::slice::from_ref(phase), &|_| {})?;
            chase.compare_faults(&state, &mut seen)?;
            if chase.reproduction.is_reproduced && chase.best.is_some_and(|fit| fit.is_valid) {
                break;
            }
        }
        if chase.reproduction.is_reproduced {
            break;
        }
        chase.reproduction.furthest = chase.furthest(&state);
    }
    Ok(chase.reproduction)
}

struct Chase<'c> {
    programs: &'c Programs<'c>,
    verifier: &'c dyn Verify,
    quarry: &'c Quarry,
    best: Option<LogMatch>,
    reproduction: Reproduction,
}

impl Chase<'_> {
    fn start<'a>(&self, unit: UnitUnderTest<'a>, takes_all: bool) -> SearchState<'a> {
        let names =
            self.quarry.frames.iter().map(|frame| &frame.function).chain(&self.quarry.related);
        let named = BTreeSet::from_iter(names.filter_map(|name| function_named(&unit, name)));
        let is_aim = |function: &FunctionId| {
            named.contains(function) || (takes_all && !unit.function(*function).is_spec)
        };
        let aims = Aims { functions: unit.functions().filter(is_aim).collect(), ..Aims::default() };
        let foreign = Vec::from_iter(
            named.into_iter().filter(|own| !unit.is_own(*own) && unit.is_entry(*own)),
        );
        let mut state = SearchState::new(unit, aims);
        foreign.into_iter().for_each(|function| state.borrow_entry(function));
        state
    }

    /// A public function among the inner frames would take the goals of the outermost one, and its faults lack a frame.
    fn leave_inner_entries(&self, state: &mut SearchState) {
        let entry = |frame: &QuarryFrame| {
            function_named(&state.unit, &frame.function).filter(|own| state.unit.is_entry(*own))
        };
        if let Some((outermost, inner)) = self.quarry.frames.split_last()
            && entry(outermost).is_some()
        {
            let inner = BTreeSet::from_iter(inner.iter().filter_map(entry));
            state.searches.retain(|function, _| !inner.contains(function));
        }
    }

    /// The goals of the last condition before a frame's line, or else the entry of its function.
    fn goals_before_line(&self, unit: &UnitUnderTest, frame: &QuarryFrame) -> Vec<GoalId> {
        let Some(function) = function_named(unit, &frame.function).filter(|own| unit.is_own(*own))
        else {
            return Vec::new();
        };
        let line_of = |goal: &GoalId| unit.location(*goal).line;
        let branches = unit.goals_of(function).filter(|goal| unit.goal(*goal).role == Role::Branch);
        let mut before = Vec::from_iter(
            branches.filter(|goal| frame.line.is_some_and(|line| line_of(goal) <= line)),
        );
        let last = before.iter().map(line_of).max();
        before.retain(|goal| Some(line_of(goal)) == last);
        if before.is_empty() { vec![unit.entry(function)] } else { before }
    }

    /// They go to the outermost frame if a test can call that, and otherwise to each entry that may lead there.
    fn mark_suspects(&self, state: &mut SearchState) {
        let (unit, frames) = (&state.unit, &self.quarry.frames);
        let mut nearest = frames.iter().map(|frame| self.goals_before_line(unit, frame));
        let Some(suspects) = nearest.find(|goals| !goals.is_empty()) else { return };
        let outermost = frames.last().and_then(|frame| function_named(unit, &frame.function));
        for (function, search) in &mut state.searches {
            let is_wanted = match outermost.filter(|own| unit.is_entry(*own)) {
                Some(entry) => entry == *function,
                None => unit.may_enter(*function, unit.owner(suspects[0])),
            };
            if is_wanted {
                search.suspects.extend(&suspects);
            }
        }
    }

    /// Takes the best of the faults that are new since the last time, if it fits better than all before.
    fn compare_faults(
        &mut self,
        state: &SearchState,
        seen: &mut BTreeSet<(u32, u32, Option<bool>)>,
    ) -> Result<()> {
        let (unit, quarry) = (&state.unit, self.quarry);
        let mut faults = Vec::from_iter(
            state.searches.values().flat_map(|search| search.memory.faults.plainest.values()),
        );
        faults.sort_by_key(|fault| fault.rank);
        faults.retain(|Fault { run, outcome, .. }| {
            let why = gravest_objection(&unit.known, &run.input, outcome);
            let is_access = matches!(outcome.status, Status::InputOverflow | Status::UseAfterFree);
            quarry.kinds.contains(&kind(outcome.status))
                && (!is_access
                    || quarry.is_write.is_none_or(|is_write| is_write == outcome.is_in_write))
                && seen.insert((
                    outcome.place,
                    outcome.callers,
                    why.map(Objection::breaks_any_code),
                ))
        });
        let mut fitting = Vec::new();
        for (fault, stack) in faults.iter().zip(self.stacks(unit, &faults)?) {
            let why = gravest_objection(&unit.known, &fault.run.input, &fault.outcome);
            fitting.extend(self.fit(&stack, fault.outcome.status, why).map(|fit| (fit, *fault)));
        }
        fitting.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
        for (fit, fault) in fitting {
            if Some(fit) > self.best {
                self.try_out(unit, fit, fault)?;
            }
        }
        Ok(())
    }

    fn stacks(&self, unit: &UnitUnderTest, faults: &[&Fault]) -> Result<Vec<Vec<SourcePlace>>> {
        let frames = unit.runner.with_worker(|worker| {
            let run = |fault: &&Fault| {
                let step_limit = fault.run.step_limit.max(hang_limit(true));
                let run = diagnose(worker, fault.run.input.clone(), step_limit)?;
                Ok(if run.outcome.status == fault.outcome.status { run.frames } else { Vec::new() })
            };
            faults.iter().map(run).collect::<Result<Vec<_>>>()
        })?;
        let mut places = self.programs.locate(unit.target, &frames.concat())?.into_iter();
        Ok(frames.iter().map(|own| places.by_ref().take(own.len()).flatten().collect()).collect())
    }

    /// `None` if it is not even in the innermost function. The stack may have frames that an optimised build lacks.
    fn fit(
        &self,
        stack: &[SourcePlace],
        status: Status,
        why: Option<Objection>,
    ) -> Option<LogMatch> {
        let (mut frames, mut stack) = (&self.quarry.frames[..], stack);
        let is_endless = matches!(status, Status::OutOfSteps | Status::StackOverflow);
        if is_endless {
            // Each was stopped somewhere within its loop or its recursion.
            let is_shared =
                |frame: &QuarryFrame| stack.iter().any(|place| place.function == frame.function);
            frames = &frames[frames.iter().position(is_shared)?..];
            stack =
                &stack[stack.iter().position(|place| place.function == frames[0].function)?..];
        }
        if stack.first()?.function != frames[0].function {
            return None;
        }
        let (mut places, mut drifts) = (stack.iter(), Vec::new());
        for frame in frames {
            let Some(place) = places.find(|place| place.function == frame.function) else { break };
            drifts.push(frame.line.map(|line| i64::from(place.location.line) - i64::from(line)));
        }
        // The log may be of a version with more or fewer lines above, which has then moved the callers too.
        let is_near = |expected: i64| {
            drifts[0].is_none_or(|drift| (drift - expected).abs() <= LINE_TOLERANCE)
        };
        let is_at_line = is_endless
            || is_near(0)
            || drifts[1..].iter().flatten().any(|drift| is_near(*drift))
            || frames[0].line.is_some_and(|line| !frames[0].lines.contains(&line));
        let matched_frames = self.quarry.frames.len() - frames.len() + drifts.len();
        Some(LogMatch {
            could_explain: !why.is_some_and(Objection::breaks_any_code),
            is_at_line,
            matched_frames,
            is_valid: why.is_none(),
        })
    }

    fn try_out(&mut self, unit: &UnitUnderTest, fit: LogMatch, fault: &Fault) -> Result<()> {
        let shrunk = unit
            .runner
            .with_worker(|worker| reproducer::finding(&unit.known, worker, fault, true))?;
        let Some(mut finding) =
            judge(unit, self.programs, self.verifier, Vec::from_iter(shrunk))?.pop()
        else {
            return Ok(());
        };
        let is_whole =
            fit.could_explain && fit.is_at_line && fit.matched_frames == self.quarry.frames.len();
        // The log shows that some caller does this, so an objection is no reason not to try it.
        if is_whole && finding.is_contrived() {
            let Some(evidence) = self.verifier.reproduce(&[&finding])?.remove(0) else {
                return Ok(());
            };
            finding.evidence = evidence;
        }
        self.best = Some(fit);
        let LogMatch { matched_frames, is_at_line, .. } = fit;
        self.reproduction = Reproduction {
            finding: Some(finding),
            matched_frames,
            is_at_line,
            is_reproduced: is_whole,
            furthest: None,
        };
        Ok(())
    }

    fn furthest(&self, state: &SearchState) -> Option<Furthest> {
        let (unit, taken) = (&state.unit, state.found_publicly());
        self.quarry.frames.iter().enumerate().find_map(|(number, frame)| {
            let function = function_named(unit, &frame.function).filter(|own| unit.is_own(*own))?;
            let mut own = unit.goals_of(function).filter(|goal| taken.contains(goal)).peekable();
            own.peek()?;
            let conditions = own
                .filter(|goal| unit.goal(*goal).role == Role::Branch)
                .map(|goal| unit.location(goal));
            let before =
                conditions.filter(|place| frame.line.is_none_or(|line| place.line <= line));
            let leaves_unit = self.quarry.frames[..number].last().is_some_and(|inner| {
                function_named(unit, &inner.function).is_none_or(|own| !unit.is_own(own))
            });
            Some(Furthest { frame: number, condition: before.max().cloned(), leaves_unit })
        })
    }
}

fn function_named(unit: &UnitUnderTest, name: &str) -> Option<FunctionId> {
    unit.target.scope.callable(name).map(|(number, _)| unit.id.function(number))
}
