//! Where a fault is. For most that is where its run has ended, but a hang is at its loop, a recursion in one of its
//! functions, and a leak where the block is lost.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{
    Event, Executor, Flags, Input, Outcome, Programs, Results, Run, SourcePlace, Status, Worker,
};
use evocov_model::Result;
use evocov_model::code::{Code, Function};
use evocov_model::ids::UnitId;
use evocov_model::syntax::{ConditionId, ExprKind, Loop, Node, Span, Stmt, Variable};
use evocov_search::faults::{Diagnosed, diagnose, hang_limit};
use evocov_search::unit::UnitUnderTest;

/// A run that does not end is watched for so many steps, of which the second half is taken to be in its loop.
const WATCHED_STEPS: u32 = 60_000;
/// A leaking run is stopped at so many moments at once, and then again between two of them.
const MOMENTS: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct FaultPlace {
    /// It is 0 if the fault has no line in the code under test.
    instruction: u32,
    /// The condition of a loop, which takes the place of the instruction.
    head_of_loop: Option<(UnitId, Span)>,
    /// The callable that was running.
    callable: u32,
    /// The loop reads a variable that something else may change, and so may only be waiting.
    pub waits_for_volatile: bool,
}

impl FaultPlace {
    /// The head of the function whose call was running.
    pub fn of_call(input: &Input, outcome: &Outcome) -> Self {
        let callable = input.running_callable(outcome);
        Self { instruction: 0, head_of_loop: None, callable, waits_for_volatile: false }
    }
}

/// A project has hundreds of contrived faults, so further runs are spent only on one that `is_valid`.
pub(super) fn of_fault(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    input: &Input,
    outcome: &Outcome,
    is_valid: bool,
) -> Result<FaultPlace> {
    let mut place =
        FaultPlace { instruction: outcome.place, ..FaultPlace::of_call(input, outcome) };
    match outcome.status {
        _ if !is_valid => {}
        Status::OutOfSteps => {
            let repeated = repeated_conditions(unit, worker, input)?;
            place.waits_for_volatile = repeated.keys().any(|(owner, function)| {
                reads_volatile(unit.target.scope.units[*owner], *function)
            });
            place.head_of_loop = endless_loop(unit, repeated);
        }
        Status::StackOverflow => {
            let frames = diagnose(worker, input.clone(), hang_limit(false))?.frames;
            place.instruction =
                frames[frames.len() / 2..].iter().copied().min().unwrap_or(outcome.place);
        }
        Status::Returned => {
            place.instruction = last_holder(worker, input)?.unwrap_or(outcome.place)
        }
        _ => {}
    }
    Ok(place)
}

/// It is `None` where no source has the function, as none has an implicit constructor.
pub(super) fn locate(
    unit: &UnitUnderTest,
    programs: &Programs,
    places: &[FaultPlace],
) -> Result<Vec<Option<SourcePlace>>> {
    let lines = programs
        .locate(unit.target, &Vec::from_iter(places.iter().map(|place| place.instruction)))?;
    let locate = |(place, line): (&FaultPlace, Option<SourcePlace>)| {
        let head = place.head_of_loop.and_then(|(owner, span)| programs.locate_span(owner, span));
        let running = unit.target.scope.callables[place.callable as usize].declaration.shown_name();
        head.or(line).or_else(|| programs.locate_function(unit.id, running))
    };
    Ok(places.iter().zip(lines).map(locate).collect())
}

/// By the unit and the number of their function. A function's entry has no condition.
type RepeatedConditions = BTreeMap<(UnitId, u32), Vec<Option<ConditionId>>>;

/// Those that a run which does not end keeps coming to.
fn repeated_conditions(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    input: &Input,
) -> Result<RepeatedConditions> {
    let (target, mut results) = (unit.target, Results::default());
    let run = Run { input: input.clone(), flags: Flags::PATH, focus: 0, step_limit: WATCHED_STEPS };
    worker.run(&[run], &mut results)?;
    let turns = Vec::from_iter(results.events(0).iter().filter_map(|event| match event {
        Event::Turn(turn) => Some(turn.goal),
        _ => None,
    }));
    let mut conditions = BTreeMap::<_, Vec<_>>::new();
    for number in BTreeSet::from_iter(&turns[turns.len() / 2..]) {
        let goal = target.goal(*number);
        conditions
            .entry((target.goal_id(*number).unit, goal.function))
            .or_default()
            .push(goal.condition);
    }
    Ok(conditions)
}

fn reads_volatile(code: &Code, function: u32) -> bool {
    code.functions[function as usize].body.expressions().iter().any(|expr| {
        matches!(expr.kind, ExprKind::Variable(Variable::Global(_)) | ExprKind::Member(..))
            && code.types[expr.ty].is_volatile
    })
}

/// The run stays in one function, which it never enters again, and in the innermost loop around all that it does there.
fn endless_loop(unit: &UnitUnderTest, repeated: RepeatedConditions) -> Option<(UnitId, Span)> {
    let stayed_in = repeated
        .into_iter()
        .find_map(|(function, own)| Some((function, own.into_iter().collect::<Option<Vec<_>>>()?)));
    let ((owner, function), conditions) = stayed_in?;
    let function = &unit.target.scope.units[owner].functions[function as usize];
    Some((owner, innermost_loop(function, &conditions)?.condition_span))
}

fn innermost_loop<'f>(function: &'f Function, conditions: &[ConditionId]) -> Option<&'f Loop> {
    let count_within = |statement: &Stmt| {
        let is_met = |id: &ConditionId| conditions.contains(id);
        statement
            .expressions()
            .iter()
            .filter(|expr| matches!(&expr.kind, ExprKind::Probed(id, _) if is_met(id)))
            .count()
    };
    let (all, mut innermost) = (count_within(&function.body), None);
    function.body.walk(&mut |node| {
        if let Node::Stmt(statement @ Stmt::Loop(repeat)) = node
            && all > 0
            && count_within(statement) == all
        {
            innermost = Some(&**repeat);
        }
    });
    innermost
}

/// Where the function was that held the lost block, at the last step at which anything led to it.
fn last_holder(worker: &mut Worker, input: &Input) -> Result<Option<u32>> {
    let Diagnosed { outcome: whole, frames: allocating, .. } =
        diagnose(worker, input.clone(), hang_limit(false))?;
    let (mut steps, mut last, mut results) = (0..whole.steps, None, Results::default());
    loop {
        let stride = (steps.len() as u32).div_ceil(MOMENTS).max(1);
        let stopped = |step_limit| Run {
            input: input.clone(),
            flags: Flags::LEAKS | Flags::DIAGNOSE,
            focus: 0,
            step_limit,
        };
        let runs = Vec::from_iter(steps.clone().step_by(stride as usize).map(stopped));
        worker.run(&runs, &mut results)?;
        let holder = |number: usize| {
            let place = owner(results.events(number), whole.address as u32, &allocating)?;
            Some((runs[number].step_limit, place))
        };
        let Some((step, place)) = (0..runs.len()).rev().find_map(holder) else { return Ok(last) };
        if stride == 1 {
            return Ok(Some(place));
        }
        (steps, last) = (step..(step + stride).min(steps.end), Some(place));
    }
}

/// The place of a block's holder in a stopped run. A new block that is passed straight on, as in `add(list, make())`,
/// is in no local of the function that has asked for it, and yet is that function's.
fn owner(events: &[Event], lost: u32, allocating: &[u32]) -> Option<u32> {
    let (mut stack, mut holder) = (Vec::new(), None);
    for event in events {
        match *event {
            Event::Frame { place, block: 0 } => stack.push(place),
            Event::Holder { place, block, is_temporary } if block == lost => {
                holder = Some((place, is_temporary))
            }
            _ => {}
        }
    }
    let (place, is_temporary) = holder?;
    let shared = stack
        .iter()
        .rev()
        .zip(allocating.iter().rev())
        .take_while(|(one, other)| one == other)
        .count();
    let asking = stack.len().saturating_sub(shared + 1);
    Some(if is_temporary && stack[..asking].contains(&place) { stack[asking] } else { place })
}
