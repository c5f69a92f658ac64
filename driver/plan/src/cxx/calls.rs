//! The calls of a test of C++, with the variables that hold what they give.

use std::collections::BTreeMap;

use evocov_model::binding::Bindings;
use evocov_model::case::Expected;
use evocov_model::cxx::{Form, Handle, Holding, How, Whose};

use super::images::{ImageSite, InputImages};
use super::{member, object_variable, producer};
use crate::input::{InputValue, ObjectInput};
use crate::statement::{
    Assignment, CallArgument, CallOutcome, ExpectedTrap, PlannedCall, ResultVariable, Statement,
};

#[derive(Default)]
pub struct CallSequence<'a> {
    /// All that comes before the last round of the last call.
    pub earlier: Vec<Statement<'a>>,
    pub last: Vec<Statement<'a>>,
    /// By the number of the call that gives each.
    pub results: BTreeMap<usize, ResultVariable>,
}

pub fn plan<'a>(images: &mut InputImages<'a>, expected: &Expected) -> CallSequence<'a> {
    let (bindings, scenario) = (images.bindings, images.bindings.scenario);
    let mut planned = CallSequence::default();
    for (number, call) in scenario.calls.iter().enumerate() {
        let is_last = number + 1 == scenario.calls.len();
        // Only the last call's allocations are counted.
        let may_fail = is_last && !scenario.failing_allocations.is_empty();
        planned.earlier.extend(Assignment::all(&call.sets).into_iter().map(Statement::Assign));
        let invocation = planned.invocation(images, number, may_fail);
        let outcome = outcome(bindings, number, expected);
        if let CallOutcome::Kept(result) = &outcome {
            planned.results.insert(number, result.clone());
        }
        if !is_last {
            planned.earlier.extend(Statement::calls(invocation, call.repeat, outcome));
            continue;
        }
        let rounds = Statement::calls(invocation.clone(), call.repeat - 1, CallOutcome::Ignored);
        planned.earlier.extend(rounds);
        planned.last.push(Statement::Call { call: invocation, outcome });
        if may_fail {
            let failing = scenario.failing_allocations.clone();
            planned.last.insert(0, Statement::FailAllocationsFromHere(failing));
            planned.last.push(Statement::AllowAllocations);
        }
    }
    planned
}

impl<'a> CallSequence<'a> {
    /// If the call's allocations `may_fail`, the arguments that allocate are built before it.
    fn invocation(
        &mut self,
        images: &mut InputImages<'a>,
        number: usize,
        may_fail: bool,
    ) -> PlannedCall<'a> {
        let bindings = images.bindings;
        let (call, member) = (&bindings.scenario.calls[number], member(bindings, number));
        let is_exact = member.is_overloaded || matches!(member.how, How::Value | How::Operator(_));
        let mut arguments = Vec::new();
        for (parameter, (shape, (name, given))) in
            member.inputs.iter().zip(&call.arguments).enumerate()
        {
            let mut value = match shape.handle() {
                Some(wanted) => {
                    InputValue::Object(self.object(bindings, number, parameter, wanted))
                }
                None => images.input(shape, &ImageSite::Given(given.clone())),
            };
            if may_fail && !matches!(shape.form, Form::Plain | Form::Reference | Form::Handle(_)) {
                let (variable, spelling) = (format!("{name}_value"), shape.spelling.clone());
                let prepared =
                    std::mem::replace(&mut value, InputValue::Prepared(variable.clone()));
                self.earlier.push(Statement::Prepare { variable, spelling, value: prepared });
            }
            arguments.push(CallArgument { parameter, value, is_exact });
        }
        PlannedCall { callable: bindings.callable(call).expect("the test was checked"), arguments }
    }

    fn object(&self, bindings: Bindings, call: usize, index: usize, wanted: Handle) -> ObjectInput {
        let (called, name) = (member(bindings, call), &bindings.scenario.calls[call].function);
        let producer = producer(bindings, call, index);
        let source = producer.and_then(|producer| object_variable(self.results.get(&producer)?));
        let given = producer.and_then(|producer| member(bindings, producer).output.handle());
        let const_twin = name.strip_suffix(" const");
        let needs_cast = match given {
            None => called.is_overloaded && wanted.holding == Holding::Pointer,
            // Whether a receiver is const matters only if the method has an overload that is not.
            Some(given) if index == 0 && (called.has_receiver() || const_twin.is_some()) => {
                !given.is_const
                    && const_twin.is_some_and(|name| bindings.scope.code.member(name).is_some())
            }
            Some(given) => called.is_overloaded && given.class != wanted.class,
        };
        let qualifier = if wanted.is_const { "const " } else { "" };
        let cast = needs_cast.then(|| format!("{qualifier}{}", called.inputs[index].spelling));
        ObjectInput { source, passing: wanted.holding, cast }
    }
}

/// An object that the test owns always gets a variable, so that it lives until the test ends. Any other
/// result of the last call gets one only if it is asserted.
fn outcome(bindings: Bindings, number: usize, expected: &Expected) -> CallOutcome {
    let calls = &bindings.scenario.calls;
    let is_last = number + 1 == calls.len();
    if is_last && let Some(trap) = &expected.trap {
        return CallOutcome::Traps(ExpectedTrap::new(trap));
    }
    let holding = holding(bindings, number);
    let is_owner = matches!(holding, Some(Holding::Value | Holding::Unique | Holding::Shared));
    let name = match &calls[number].result {
        Some(name) if !is_last || is_owner || is_recorded(bindings, name, expected) => name.clone(),
        None if is_owner => format!("object_{}", number + 1),
        _ => return CallOutcome::Ignored,
    };
    CallOutcome::Kept(ResultVariable { name, holding })
}

/// How the test holds the object that a call gives. One that a later call takes a smart pointer to is
/// made in such a pointer.
fn holding(bindings: Bindings, call: usize) -> Option<Holding> {
    let own = member(bindings, call).output.handle()?.holding;
    if own != Holding::Value {
        return Some(own);
    }
    for later in call + 1..bindings.scenario.calls.len() {
        for (index, shape) in member(bindings, later).inputs.iter().enumerate() {
            if let Some(Handle { holding: taken @ (Holding::Unique | Holding::Shared), .. }) =
                shape.handle()
                && producer(bindings, later, index) == Some(call)
            {
                return Some(taken);
            }
        }
    }
    Some(own)
}

/// Whether the recording has anything of the last call's result, which has this name.
fn is_recorded(bindings: Bindings, result: &str, expected: &Expected) -> bool {
    let views = &bindings.scope.code.cxx.views;
    expected.values.iter().any(|(path, _)| {
        path.root == result
            || matches!(views.get(&path.root), Some((_, Whose::Result | Whose::Made)))
    })
}
