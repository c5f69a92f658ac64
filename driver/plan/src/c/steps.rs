//! Folds a series of calls that differ only in numbers into a loop over a table.

use std::collections::BTreeSet;

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Path, Step, Value};

use crate::expectations::type_of;
use crate::statement::{CallOutcome, ColumnSource, StepColumn, StepTable};

/// Fewer calls read better one by one, unless they are repeated or have variables set between them.
const FEWEST_PLAIN_ROWS: usize = 4;

/// The table that the first of `calls` make, if they read better so. Each call has its outcome.
pub fn table<'a>(
    bindings: Bindings<'a>,
    calls: &[Call],
    outcomes: &[CallOutcome],
    has_trap: bool,
) -> Option<StepTable<'a>> {
    let first = &calls[0];
    let alike = calls.iter().take_while(|call| is_alike(bindings, first, call)).count();
    let is_ignored = |outcome: &&CallOutcome| **outcome == CallOutcome::Ignored;
    let ignored = outcomes[..alike].iter().take_while(is_ignored).count();
    // The last row may give a number that is asserted.
    let is_number = |name: &str| {
        bindings.scope.types.spell_plainly(type_of(bindings, &Path::new(name))).is_some()
    };
    let result = match outcomes[..alike].get(ignored) {
        Some(CallOutcome::Kept(result)) if !has_trap && is_number(&result.name) => Some(result),
        _ => None,
    };
    let calls = &calls[..ignored + usize::from(result.is_some())];
    let differs =
        calls.iter().any(|call| call.arguments != first.arguments || call.sets != first.sets);
    let is_long = calls.len() >= FEWEST_PLAIN_ROWS
        || calls.iter().any(|call| call.repeat > 1 || !call.sets.is_empty());
    if !differs || !is_long {
        return None;
    }
    let rows = Vec::from_iter(calls.iter().map(|call| super::row(bindings, call)));
    let mut table = StepTable { rows, columns: Vec::new(), result: result.cloned() };
    table.columns = columns(bindings, calls, &table);
    Some(table)
}

/// Whether two calls differ in nothing but numbers.
fn is_alike(bindings: Bindings, first: &Call, other: &Call) -> bool {
    let is_number = |value: &Value| match value {
        Value::Name(name) => bindings.constant(name).is_some(),
        _ => matches!(value, Value::Int(_) | Value::Float(_)),
    };
    let mut arguments = first.arguments.iter().zip(&other.arguments);
    first.function == other.function
        && first.sets.iter().map(|(path, _)| path).eq(other.sets.iter().map(|(path, _)| path))
        && first.arguments.len() == other.arguments.len()
        && arguments.all(|((name, value), (other_name, other_value))| {
            name == other_name
                && (value == other_value || (is_number(value) && is_number(other_value)))
        })
}

/// Each column is named after its parameter, or after the last field in its variable's path.
fn columns(bindings: Bindings, calls: &[Call], table: &StepTable) -> Vec<StepColumn> {
    // The number of rounds is a column too.
    let (mut columns, mut taken) = (Vec::new(), BTreeSet::from(["times".to_owned()]));
    let mut add = |wanted: &str, ty, source| {
        let name = evocov_model::free_name(wanted, "_", |name| taken.insert(name.clone()));
        columns.push(StepColumn { name, ty, source });
    };
    for (index, set @ (path, _)) in calls[0].sets.iter().enumerate() {
        if calls.iter().any(|call| call.sets[index] != *set) {
            let field = path.steps.iter().rev().find_map(|step| match step {
                Step::Field(name) => Some(name),
                _ => None,
            });
            add(field.unwrap_or(&path.root), type_of(bindings, path), ColumnSource::Set(index));
        }
    }
    let invocation = &table.rows[0].call;
    for (index, argument @ (name, _)) in calls[0].arguments.iter().enumerate() {
        if calls.iter().any(|call| call.arguments[index] != *argument) {
            let (_, ty) = invocation.callable.parameters[invocation.arguments[index].parameter];
            add(name, ty, ColumnSource::Argument(index));
        }
    }
    columns
}
