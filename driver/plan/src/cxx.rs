//! Plans a test of C++.
//!
//! Its scenario and its recording speak of *images*: plain data that stands for values of the standard
//! library, and for what the accessors of an object give. The plan turns an input's image back into
//! an expression, and asserts of the real value what was recorded of its image. Only the objects that
//! an expression points to become variables.

mod calls;
mod images;
mod objects;
mod recorded;

use std::collections::BTreeMap;

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Value};
use evocov_model::cxx::{Form, Holding, Member};

use crate::body::TestBody;
use crate::expectations;
use crate::input::ObjectVariable;
use crate::statement::{ExpectedTrap, ResultVariable, Statement};
use images::InputImages;
pub use recorded::value_assertions;

/// The variables that a test has when it comes to its assertions.
#[derive(Default)]
pub struct TestVariables {
    /// The scenario's objects that are variables, and not images.
    objects: Vec<String>,
    /// By the number of the call that gives each.
    results: BTreeMap<usize, ResultVariable>,
}

/// All calls but the last are earlier ones, since they build the objects that it needs.
pub fn body<'a>(bindings: Bindings<'a>, expected: &Expected) -> (TestBody<'a>, TestVariables) {
    let mut images = InputImages::new(bindings);
    // The declarations come first in the test but are planned last, when it is known which are needed.
    let calls::CallSequence { mut body, results, .. } = calls::plan(&mut images, expected);
    let state = objects::globals_and_stubs(&mut images);
    body.set_up = objects::declarations(&mut images);
    body.set_up.extend(state);
    body.set_up.extend(expectations::digested_calls(expected));
    match expected.trap.as_ref().map(ExpectedTrap::new) {
        None | Some(ExpectedTrap::Exception { .. }) => {}
        Some(_) => body.clean_up.push(Statement::EndWithoutDestructors),
    }
    (body, TestVariables { objects: images.variables, results })
}

/// The objects that are known to have been freed when the test asserts. The recording also has those
/// that destructors free afterwards, so it tells nothing if any variable may own one.
pub fn freed_by_calls<'e>(
    bindings: Bindings,
    variables: &TestVariables,
    expected: &'e Expected,
) -> &'e [String] {
    let may_own = |call: usize| match member(bindings, call).output.form {
        Form::Unseen | Form::Plain | Form::Reference | Form::Text | Form::Duration(_) => false,
        Form::Handle(handle) => !matches!(handle.holding, Holding::Pointer | Holding::Reference),
        _ => true,
    };
    let are_variables = expected.freed.iter().all(|object| variables.objects.contains(object));
    if are_variables
        && !(0..bindings.scenario.calls.len() + bindings.scenario.observers.len()).any(may_own)
    {
        &expected.freed
    } else {
        &[]
    }
}

/// Calls are numbered in the order in which they are made, through the observers and the clean-up.
fn numbered<'a>(bindings: Bindings<'a>, call: usize) -> &'a Call {
    bindings.scenario.all_calls().nth(call).expect("the number is that of a call")
}

fn member<'a>(bindings: Bindings<'a>, call: usize) -> &'a Member {
    let callable = bindings.callable(numbered(bindings, call)).ok();
    callable.and_then(|callable| callable.member.as_ref()).expect("the test was checked")
}

/// The call whose result is passed to another as this argument.
fn producer(bindings: Bindings, call: usize, argument: usize) -> Option<usize> {
    match &numbered(bindings, call).arguments[argument] {
        (_, Value::Name(name)) => bindings.result(name),
        _ => None,
    }
}

/// The variable of a result that is an object.
fn object_variable(result: &ResultVariable) -> Option<ObjectVariable> {
    Some(ObjectVariable { name: result.name.clone(), holding: result.holding? })
}
