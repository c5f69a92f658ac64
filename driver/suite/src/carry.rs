//! Fits a stale test's inputs to the code as it is today, keeping all of them that still can be.

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Object, Path, Scenario, Step, Test, Value};
use evocov_model::scope::Scope;
use evocov_model::types::Kind;

use crate::fields::FieldChanges;

/// The test with inputs that fit, and with those of its old assertions whose places still exist.
/// `None` if the function that it tests has gone.
pub fn carry_over(scope: &Scope, changes: &FieldChanges, test: &Test) -> Option<Test> {
    let mut carried = Test { misfit: None, new_fields: changes.added_for(test), ..test.clone() };
    scope.callable(test.called()).filter(|(_, callable)| callable.unsupported.is_none())?;
    let (old, bindings) = (&test.scenario, Bindings { scope, scenario: &test.scenario });
    let rename = |(path, value): &(Path, Value)| {
        (renamed(bindings, changes, path), renamed_value(bindings, changes, value))
    };
    // Each part joins the new scenario only if that fits afterwards.
    let mut new =
        Scenario { failing_allocations: old.failing_allocations.clone(), ..Scenario::default() };
    let offer = |new: &mut Scenario, add: &dyn Fn(&mut Scenario)| {
        let mut larger = new.clone();
        add(&mut larger);
        let fits = Bindings { scope, scenario: &larger }.check_types(&Expected::default()).is_ok();
        if fits {
            *new = larger;
        }
        fits
    };
    for object in &old.objects {
        offer(&mut new, &|scenario| scenario.objects.push(object.clone()));
    }
    for (call, number) in old.calls.iter().zip(1..) {
        // In C++ not every parameter can start from zero.
        if scope.code.cxx.is_some()
            && offer(&mut new, &|scenario| scenario.calls.push(call.clone()))
        {
            continue;
        }
        let Some(mut fitted) = with_defaults(scope, &mut new, call) else { continue };
        let callable = scope.callable(&call.function)?.1;
        let is_last = number == old.calls.len();
        if !scope.types.is_void(callable.result) {
            let is_free = |name: &&str| bindings.resolve(&Path::new(*name)).is_err();
            let fresh = ["result", "returned"].into_iter().find(is_free).filter(|_| is_last);
            fitted.result = call.result.clone().or(fresh.map(str::to_owned));
        }
        if !offer(&mut new, &|scenario| scenario.calls.push(fitted.clone())) {
            if is_last {
                return None;
            }
            continue;
        }
        for set in call.sets.iter().map(rename) {
            offer(&mut new, &|scenario| {
                scenario.calls.last_mut().expect("it was just added").sets.push(set.clone())
            });
        }
        let is_parameter =
            |name: &String| callable.parameters.iter().any(|parameter| parameter.0.name == *name);
        for (at, (name, value)) in call.arguments.iter().enumerate() {
            let value = renamed_value(bindings, changes, value);
            let was_given =
                |name: &String| call.arguments.iter().any(|argument| argument.0 == *name);
            // A parameter that has been renamed is known by its place.
            let place = fitted.arguments.iter().enumerate().position(|(place, (own, _))| {
                own == name || (place == at && !is_parameter(name) && !was_given(own))
            });
            offer(&mut new, &|scenario| {
                let arguments =
                    &mut scenario.calls.last_mut().expect("it was just added").arguments;
                match place {
                    Some(place) => arguments[place].1 = value.clone(),
                    None => arguments.push((name.clone(), value.clone())),
                }
            });
        }
    }
    for assignment in old.assignments.iter().map(rename) {
        offer(&mut new, &|scenario| scenario.assignments.push(assignment.clone()));
    }
    for script in &old.scripts {
        offer(&mut new, &|scenario| scenario.scripts.push(script.clone()));
    }
    if new != *old {
        new.drop_unused_objects();
    }
    let fits = |assertion: &(Path, Value)| {
        let expected = Expected { values: vec![assertion.clone()], ..Expected::default() };
        Bindings { scope, scenario: &new }.check_types(&expected).is_ok()
    };
    carried.expected.values = test.expected.values.iter().map(rename).filter(fits).collect();
    for difference in &mut carried.differences {
        difference.values = difference.values.iter().map(rename).filter(fits).collect();
        difference.absent.iter_mut().for_each(|path| *path = renamed(bindings, changes, path));
        let rest = Expected { values: Vec::new(), ..difference.applied_to(&test.expected) };
        if (Bindings { scope, scenario: &new }).check_types(&rest).is_err() {
            (difference.freed, difference.stub_counts, difference.stub_calls) = (None, None, None);
        }
    }
    if scope.code.function(&test.function).is_none() {
        (carried.function, carried.covers) = (test.called().to_owned(), String::new());
    }
    Some(Test { scenario: new, ..carried })
}

/// A call with today's parameters, all zero. A struct that is passed by value is declared.
fn with_defaults(scope: &Scope, scenario: &mut Scenario, call: &Call) -> Option<Call> {
    let (types, mut arguments) = (&scope.types, Vec::new());
    for (parameter, ty) in scope.callable(&call.function)?.1.declared() {
        let given = call
            .arguments
            .iter()
            .find(|argument| argument.0 == parameter.name && matches!(argument.1, Value::Name(_)));
        let is_object =
            scope.code.cxx.as_ref().is_some_and(|cxx| cxx.class_of(types, *ty).is_some());
        let value = match types[*ty].kind {
            Kind::Pointer(_) if is_object => {
                given.map_or(Value::Null, |argument| argument.1.clone())
            }
            Kind::Pointer(_) => Value::Null,
            Kind::Float => Value::Float(0.0),
            Kind::Complex(_) => Value::List(vec![Value::Float(0.0); 2]),
            _ if types.is_integer(*ty) => Value::Int(0),
            _ => {
                let name = format!("{}_{}", parameter.name, scenario.objects.len() + 1);
                scenario.objects.push(Object {
                    name: name.clone(),
                    ty: types.spell(types[*ty].plain)?,
                    len: None,
                    flexible_len: 0,
                    on_heap: false,
                });
                Value::Name(name)
            }
        };
        arguments.push((parameter.name.clone(), value));
    }
    Some(Call { sets: Vec::new(), arguments, result: None, ..call.clone() })
}

fn renamed(bindings: Bindings, changes: &FieldChanges, path: &Path) -> Path {
    let (types, mut new) = (&bindings.scope.types, Path::new(&path.root));
    for step in &path.steps {
        let ty = bindings
            .resolve(&new)
            .map(|place| types.pointee(place.part.ty).unwrap_or(place.part.ty));
        let mut step = step.clone();
        if let (Step::Field(name) | Step::Arrow(name), Ok(Kind::Record(id))) =
            (&mut step, ty.map(|ty| &types[ty].kind))
            && let Some(new_name) = changes.new_name(*id, name)
        {
            name.clone_from(new_name);
        }
        new.steps.push(step);
    }
    new
}

fn renamed_value(bindings: Bindings, changes: &FieldChanges, value: &Value) -> Value {
    match value {
        Value::Address(path) => Value::Address(renamed(bindings, changes, path)),
        other => other.clone(),
    }
}
