//! The variables that an ending adds to a test, and their names.

use evocov_analysis::interface::is_text;
use evocov_analysis::names;
use evocov_model::binding::Bindings;
use evocov_model::callable::Callable;
use evocov_model::case::{Call, Expected, Path, Scenario, Value, is_identifier};
use evocov_model::scope::Scope;

/// What a function's name may end in, and no variable can be called or should be.
const RESERVED: &str = "auto bool break case char class const continue default delete do double else \
    enum errno false float for free if inline int long new register repeat return short signed static \
    step steps struct switch this true union unsigned void while";

/// Whether a value is a variable of the test, or points into it.
pub fn mentions(value: &Value, variable: &str) -> bool {
    match value {
        Value::Address(Path { root: name, .. }) | Value::Name(name) => name == variable,
        Value::List(items) => items.iter().any(|item| mentions(item, variable)),
        _ => false,
    }
}

pub fn takes(call: &Call, variable: &str) -> bool {
    call.arguments.iter().any(|(_, value)| mentions(value, variable))
}

/// A name made of `stem` that hides nothing of the unit's or the test's.
pub fn fresh(scope: &Scope, scenario: &Scenario, stem: &str) -> String {
    let stem = match stem.trim_start_matches('_') {
        stem if RESERVED.split(' ').any(|word| word == stem) => format!("{stem}_value"),
        stem if is_identifier(stem) => stem.to_owned(),
        _ => "value".to_owned(),
    };
    let bindings = Bindings { scope, scenario };
    evocov_model::free_name(&stem, "_", |name| {
        !scope.code.identifiers.contains(name)
            && !scope.code.macros.contains(name)
            && scope.stub(name).is_none()
            && bindings.object(name).is_none()
            && bindings.result(name).is_none()
    })
}

/// What a caller might call the result of a function.
pub fn result_stem(scope: &Scope, callable: &Callable) -> String {
    let types = &scope.types;
    if is_text(types, callable.result) && !names::is_getter(&callable.declaration.name) {
        return "text".to_owned();
    }
    // An object goes by the name under which the interface takes it.
    let is_object = types.pointee(callable.result).is_some_and(|to| types.as_record(to).is_some());
    let mut taken = scope
        .callables
        .iter()
        .filter(|other| !other.declaration.is_static)
        .flat_map(Callable::declared);
    let parameter = taken.find(|(parameter, ty)| {
        is_object && !parameter.identifier.is_empty() && types.same(*ty, callable.result)
    });
    match parameter {
        Some((parameter, _)) => parameter.name.clone(),
        None => names::what_is_given(&callable.declaration.name),
    }
}

/// Names the result of each call, so that observers, assertions and the clean-up can use it.
pub fn name_results(scope: &Scope, scenario: &mut Scenario) {
    for at in 0..scenario.calls.len() {
        let call = &scenario.calls[at];
        let Some((_, callable)) = scope.callable(&call.function) else { continue };
        if call.result.is_none()
            && !scope.types.is_void(callable.result)
            && scope.code.exposure.can_declare(&scope.types, callable.result)
        {
            scenario.calls[at].result = Some(fresh(scope, scenario, &result_stem(scope, callable)));
        }
    }
}

fn is_asserted(expected: &Expected, variable: &str) -> bool {
    expected.values.iter().any(|(path, value)| path.root == variable || mentions(value, variable))
}

/// Whether nothing is asserted of what some observer gives.
pub fn has_idle_observer(scenario: &Scenario, expected: &Expected) -> bool {
    scenario.observers.iter().any(|observer| {
        let objects = scenario.objects.iter().map(|object| &object.name);
        let outputs = objects.filter(|name| {
            takes(observer, name) && !scenario.calls.iter().any(|call| takes(call, name))
        });
        !outputs.chain(&observer.result).any(|name| is_asserted(expected, name))
    })
}

/// Takes the names from those results of the preparing calls that nothing uses.
pub fn forget_unused_results(scenario: &mut Scenario, expected: &Expected) {
    for at in 0..scenario.calls.len() - 1 {
        if let Some(name) = &scenario.calls[at].result
            && !is_asserted(expected, name)
            && !scenario.all_calls().any(|call| takes(call, name))
        {
            scenario.calls[at].result = None;
        }
    }
}
