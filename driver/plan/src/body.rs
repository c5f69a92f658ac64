//! The statements of a test, by the paragraphs that they stand in, and the results that need a variable.

use evocov_model::case::{Aspect, Path, Scenario, Value};

use crate::statement::Statement;

#[derive(Default)]
pub struct TestBody<'a> {
    pub set_up: Vec<Statement<'a>>,
    pub earlier_calls: Vec<Statement<'a>>,
    pub calls: Vec<Statement<'a>>,
    pub observers: Vec<Statement<'a>>,
    pub clean_up: Vec<Statement<'a>>,
}

/// Whether any call takes a result, or an address within what it points to.
pub fn is_passed(scenario: &Scenario, result: &str) -> bool {
    let mut arguments = scenario.all_calls().flat_map(|call| &call.arguments);
    arguments.any(|(_, value)| names(value, result))
}

/// Whether a value is a variable, or an address that is reached through it.
pub fn names(value: &Value, result: &str) -> bool {
    match value {
        Value::Name(name) | Value::Address(Path { root: name, .. }) => name == result,
        Value::List(items) => items.iter().any(|item| names(item, result)),
        Value::Digest(digest) => {
            matches!(&digest.of, Aspect::Position(array) if array.root == result)
        }
        _ => false,
    }
}
