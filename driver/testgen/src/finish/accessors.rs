//! Chooses among the accessors of a class of C++ that has many, such as `is_text`, `as_int` and `as_long`.

use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Step, Value};
use evocov_model::code::Code;
use evocov_model::cxx::{CALL_LOG, USUAL_ACCESSORS};
use evocov_model::types::Kind;

/// Beyond the usual accessors, a test asserts only values that none before has given. Each of those takes the place
/// of a usual one that says no. What `is_wanted` accepts stays.
pub fn forget_repetitions(
    bindings: Bindings,
    expected: &mut Expected,
    is_wanted: impl Fn(&Path) -> bool,
) {
    let (cxx, types) = (&bindings.scope.code.cxx, &bindings.scope.types);
    for (view, (class, _)) in &cxx.views {
        let (mut given, mut denials, mut forgotten) = (Vec::new(), Vec::new(), Vec::new());
        for (number, accessor) in cxx.classes[*class].accessors.iter().enumerate() {
            let field = Step::Field(accessor.member.trim_end_matches("()").to_owned());
            let path = Path::new(view).then(field);
            let Some(value) = expected.value(&path).map(as_number) else { continue };
            let is_denial =
                types[accessor.shape.image].kind == Kind::Bool && value == Value::Float(0.0);
            if number < USUAL_ACCESSORS {
                denials.extend(is_denial.then_some(path));
            } else if is_denial || given.contains(&value) {
                forgotten.push(path);
            } else {
                forgotten.extend(denials.pop());
            }
            given.extend((!is_denial).then_some(value));
        }
        expected.values.retain(|(path, _)| !forgotten.contains(path) || is_wanted(path));
    }
}

/// The log of a fake says more than its counts, and leaves out the queries, whose number is no behaviour.
pub fn forget_counts(code: &Code, expected: &mut Expected) {
    let log = [Step::Field(CALL_LOG.trim_end_matches("()").to_owned())];
    expected.values.retain(|(path, _)| {
        let class = code.cxx.views.get(&path.root).map(|(class, _)| &code.cxx.classes[*class]);
        class.is_none_or(|class| class.definition.is_none()) || path.steps.starts_with(&log)
    });
}

/// Numbers of different types are then equal.
fn as_number(value: &Value) -> Value {
    match value {
        Value::Int(number) => Value::Float(*number as f64),
        other => other.clone(),
    }
}
