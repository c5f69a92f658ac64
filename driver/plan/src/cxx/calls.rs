//! The calls of a test of C++, with the variables that hold what they give.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Scenario};
use evocov_model::cxx::{Form, Handle, Holding, How, Whose};
use evocov_model::free_name;

use super::images::{ImageSite, InputImages};
use super::{member, numbered, object_variable, producer};
use crate::body::{TestBody, is_passed};
use crate::input::{InputValue, ObjectInput, ObjectVariable};
use crate::statement::{
    Assignment, CallArgument, CallOutcome, ExpectedTrap, PlannedCall, ResultVariable, Statement,
};

#[derive(Default)]
pub struct CallSequence<'a> {
    /// It has no set-up yet.
    pub body: TestBody<'a>,
    /// By the number of the call that gives each.
    pub results: BTreeMap<usize, ResultVariable>,
    /// The variables that hold arguments.
    prepared: BTreeSet<String>,
}

pub fn plan<'a>(images: &mut InputImages<'a>, expected: &Expected) -> CallSequence<'a> {
    let (bindings, scenario) = (images.bindings, images.bindings.scenario);
    let mut planned = CallSequence::default();
    let (tested, failing) = (scenario.calls.len() - 1, &scenario.failing_allocations);
    for (number, call) in scenario.all_calls().enumerate() {
        let sets = Assignment::all(&call.sets).into_iter().map(Statement::Assign);
        planned.paragraph(scenario, number).extend(sets);
        // Only the tested call's allocations are counted.
        let may_fail = number == tested && !failing.is_empty();
        let mut outcome = outcome(bindings, number, expected);
        if let CallOutcome::Kept(result) = &outcome {
            planned.results.insert(number, result.clone());
            if member(bindings, number).output_slot.is_some() {
                outcome = CallOutcome::Ignored;
            }
        }
        let invocation = planned.invocation(images, number, may_fail);
        if number != tested {
            let statements = Statement::calls(invocation, call.repeat, outcome);
            planned.paragraph(scenario, number).extend(statements);
        } else if scenario.is_public {
            let statements = Statement::calls(invocation, call.repeat, outcome);
            planned.body.calls = Statement::with_failing_allocations(statements, failing);
        } else {
            let TestBody { earlier_calls, calls, .. } = &mut planned.body;
            earlier_calls.extend(Statement::calls(
                invocation.clone(),
                call.repeat - 1,
                CallOutcome::Ignored,
            ));
            calls.push(Statement::Call { call: invocation, outcome });
            if may_fail {
                calls.insert(0, Statement::FailAllocationsFromHere(failing.clone()));
                calls.push(Statement::AllowAllocations);
            }
        }
    }
    planned
}

impl<'a> CallSequence<'a> {
    /// Where the statements of a call go. Of the tested call, only what prepares it goes there.
    fn paragraph(&mut self, scenario: &Scenario, call: usize) -> &mut Vec<Statement<'a>> {
        match call.checked_sub(scenario.calls.len()) {
            None => &mut self.body.earlier_calls,
            Some(later) if later < scenario.observers.len() => &mut self.body.observers,
            Some(_) => &mut self.body.clean_up,
        }
    }

    /// If the call's allocations `may_fail`, the arguments that allocate are built before it.
    fn invocation(
        &mut self,
        images: &mut InputImages<'a>,
        number: usize,
        may_fail: bool,
    ) -> PlannedCall<'a> {
        let bindings = images.bindings;
        let (call, member) = (numbered(bindings, number), member(bindings, number));
        let is_exact = member.is_overloaded || matches!(member.how, How::Value | How::Operator(_));
        let mut arguments = Vec::new();
        for (parameter, (shape, (name, given))) in
            member.inputs.iter().zip(&call.arguments).enumerate()
        {
            let mut value = match &shape.form {
                Form::Handle(wanted) => {
                    InputValue::Object(self.object(bindings, number, parameter, *wanted))
                }
                Form::Beside(part) => InputValue::Object(ObjectInput {
                    source: self.source(bindings, number, parameter - 1),
                    passing: Holding::Reference,
                    cast: None,
                    part: Some(part.clone()),
                }),
                _ => images.input(shape, &ImageSite::Given(given.clone())),
            };
            let is_addressed = matches!(shape.form, Form::Slot { is_addressed: true });
            let is_lent =
                member.kept.contains(&parameter) || matches!(shape.form, Form::Slot { .. });
            let allocates = !matches!(
                shape.form,
                Form::Plain | Form::Reference | Form::Handle(_) | Form::Choice(_) | Form::Beside(_)
            );
            if is_lent || (may_fail && allocates) {
                let variable = match self.results.get(&number) {
                    Some(result) if member.output_slot == Some(parameter) => result.name.clone(),
                    _ if is_lent => self.new_variable(bindings, name),
                    _ => self.new_variable(bindings, &format!("{name}_value")),
                };
                let passed = match is_lent {
                    true => InputValue::Lent { variable: variable.clone(), is_addressed },
                    false => InputValue::Prepared(variable.clone()),
                };
                let (spelling, value) =
                    (shape.spelling.clone(), std::mem::replace(&mut value, passed));
                self.paragraph(bindings.scenario, number).push(Statement::Prepare {
                    variable,
                    spelling,
                    value,
                });
            }
            arguments.push(CallArgument { parameter, value, is_exact });
        }
        PlannedCall { callable: bindings.callable(call).expect("the test was checked"), arguments }
    }

    fn new_variable(&mut self, bindings: Bindings, preferred: &str) -> String {
        free_name(preferred, "_", |name| {
            bindings.object(name).is_none()
                && bindings.result(name).is_none()
                && !bindings.scope.code.identifiers.contains(name)
                && self.prepared.insert(name.clone())
        })
    }

    /// The variable whose object is passed as an argument.
    fn source(&self, bindings: Bindings, call: usize, index: usize) -> Option<ObjectVariable> {
        object_variable(self.results.get(&producer(bindings, call, index)?)?)
    }

    fn object(&self, bindings: Bindings, call: usize, index: usize, wanted: Handle) -> ObjectInput {
        let (called, name) = (member(bindings, call), &numbered(bindings, call).function);
        let producer = producer(bindings, call, index);
        let (source, part) =
            (self.source(bindings, call, index), called.parts.get(&index).cloned());
        let given = producer.and_then(|producer| member(bindings, producer).output.handle());
        let const_twin = name.strip_suffix(" const");
        let needs_cast = match given {
            _ if part.is_some() => false,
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
        ObjectInput { source, passing: wanted.holding, cast, part }
    }
}

/// An object that the test owns always gets a variable, so that it lives until the test ends. Any other
/// result of the tested call or a later one gets one only if it is asserted or passed on.
fn outcome(bindings: Bindings, number: usize, expected: &Expected) -> CallOutcome {
    let tested = bindings.scenario.calls.len() - 1;
    if number == tested
        && let Some(trap) = &expected.trap
    {
        return CallOutcome::Traps(ExpectedTrap::new(trap));
    }
    let holding = holding(bindings, number);
    let is_owner = matches!(holding, Some(Holding::Value | Holding::Unique | Holding::Shared));
    let is_needed = |name: &str| {
        is_passed(bindings.scenario, name)
            || expected.values.iter().any(|(path, _)| path.root == name)
            || (number == tested && has_view_of_result(bindings, expected))
    };
    let name = match &numbered(bindings, number).result {
        Some(name) if number < tested || is_owner || is_needed(name) => name.clone(),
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
    for later in call + 1..bindings.scenario.all_calls().count() {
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

/// Whether the recording has what the accessors give of an object that the tested call has made.
fn has_view_of_result(bindings: Bindings, expected: &Expected) -> bool {
    let views = &bindings.scope.code.cxx.views;
    let mut viewed = expected.values.iter().filter_map(|(path, _)| views.get(&path.root));
    viewed.any(|(_, whose)| matches!(whose, Whose::Result | Whose::Made))
}
