//! Test repair: fits a stale test's inputs to the code as it is today.
//!
//! The scenario is rebuilt greedily. Each of its old parts is offered in turn, and is kept if the
//! scenario still type-checks with it.

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Object, Path, Scenario, Step, Test, Value};
use evocov_model::scope::Scope;
use evocov_model::types::Kind;

use crate::fields::FieldChanges;

/// The test with inputs that fit, and with those of its old assertions whose places still exist.
/// Returns `None` if the function that it tests has gone.
pub fn carry_over(scope: &Scope, changes: &FieldChanges, test: &Test) -> Option<Test> {
    scope.callable(test.called()).filter(|(_, callable)| callable.unsupported.is_none())?;
    let old = Bindings { scope, scenario: &test.scenario };
    // A test of what has left the interface goes on as an internal one.
    let is_public =
        test.scenario.is_public && scope.code.exposure.functions.contains(test.called());
    let new = Scenario { is_public, ..Scenario::default() };
    let scenario = ScenarioRepair { old, changes, new }.run()?;
    let mut carried =
        Test { misfit: None, new_fields: changes.added_for(test), scenario, ..test.clone() };

    let new = Bindings { scope, scenario: &carried.scenario };
    let those_that_fit = |assertions: &[(Path, Value)]| {
        let renamed = assertions.iter().map(|assertion| renamed_entry(old, changes, assertion));
        let fitting = renamed.filter(|assertion| {
            new.check_types(&Expected { values: vec![assertion.clone()], ..Expected::default() })
                .is_ok()
        });
        fitting.collect()
    };
    carried.expected.values = those_that_fit(&test.expected.values);
    for difference in &mut carried.differences {
        difference.values = those_that_fit(&difference.values);
        for path in &mut difference.absent {
            *path = renamed(old, changes, path);
        }
        let rest = Expected { values: Vec::new(), ..difference.applied_to(&test.expected) };
        if new.check_types(&rest).is_err() {
            (difference.freed, difference.stub_counts, difference.stub_calls) = (None, None, None);
        }
    }
    if scope.code.function(&test.function).is_none() {
        carried.function = test.called().to_owned();
        // A test that covers nothing would be taken for the user's.
        if !test.covers.is_empty() {
            carried.covers = format!("{} is called", test.called());
        }
    }
    Some(carried)
}

/// Picks a scenario's calls, its observers or its clean-up.
type CallList = fn(&mut Scenario) -> &mut Vec<Call>;

struct ScenarioRepair<'a> {
    /// The stale scenario, in today's scope.
    old: Bindings<'a>,
    changes: &'a FieldChanges<'a>,
    /// This type-checks at all times.
    new: Scenario,
}

impl ScenarioRepair<'_> {
    fn run(mut self) -> Option<Scenario> {
        let old = self.old.scenario;
        self.new.failing_allocations.clone_from(&old.failing_allocations);
        for object in &old.objects {
            self.offer(|scenario| scenario.objects.push(object.clone()));
        }
        for (call, number) in old.calls.iter().zip(1..) {
            self.add_call(|scenario| &mut scenario.calls, call, number == old.calls.len())?;
        }
        for call in &old.observers {
            self.add_call(|scenario| &mut scenario.observers, call, false)?;
        }
        for call in &old.clean_up {
            self.add_call(|scenario| &mut scenario.clean_up, call, false)?;
        }
        for assignment in &old.assignments {
            let assignment = renamed_entry(self.old, self.changes, assignment);
            self.offer(|scenario| scenario.assignments.push(assignment));
        }
        for script in &old.scripts {
            self.offer(|scenario| scenario.scripts.push(script.clone()));
        }
        if self.new != *old {
            self.new.drop_unused_objects();
        }
        Some(self.new)
    }

    /// Makes a change if the scenario still type-checks with it, and says whether it did.
    fn offer(&mut self, change: impl FnOnce(&mut Scenario)) -> bool {
        let mut changed = self.new.clone();
        change(&mut changed);
        let bindings = Bindings { scope: self.old.scope, scenario: &changed };
        let fits = bindings.check_types(&Expected::default()).is_ok();
        if fits {
            self.new = changed;
        }
        fits
    }

    fn offer_to_last_call(&mut self, list: CallList, change: impl FnOnce(&mut Call)) {
        self.offer(|scenario| change(list(scenario).last_mut().expect("a call was just added")));
    }

    /// Adds a call with default arguments, and then offers it each of the old ones. Returns `None` if
    /// the test cannot be repaired.
    fn add_call(&mut self, list: CallList, call: &Call, is_last: bool) -> Option<()> {
        let scope = self.old.scope;
        // Neither an object of a class nor an argument of `free` has a default, so such a call is first
        // offered as it is.
        if (scope.code.has_thunk(&call.function) || scope.callable(&call.function).is_none())
            && self.offer(|scenario| list(scenario).push(call.clone()))
        {
            return Some(());
        }
        let Some(mut fitted) = with_defaults(scope, &mut self.new, call) else { return Some(()) };
        let (_, callable) = scope.callable(&call.function)?;
        if !scope.types.is_void(callable.result) {
            fitted.result.clone_from(&call.result);
            if is_last && fitted.result.is_none() {
                let is_free = |name: &&str| self.old.resolve(&Path::new(*name)).is_err();
                fitted.result = ["result", "returned"].into_iter().find(is_free).map(str::to_owned);
            }
        }
        if !self.offer(|scenario| list(scenario).push(fitted.clone())) {
            return if is_last { None } else { Some(()) };
        }

        for set in &call.sets {
            let set = renamed_entry(self.old, self.changes, set);
            self.offer_to_last_call(list, |last| last.sets.push(set));
        }
        let is_parameter = |name: &String| {
            callable.parameters.iter().any(|(parameter, _)| parameter.name == *name)
        };
        let was_given = |name: &String| call.arguments.iter().any(|(given, _)| given == name);
        for (at, (name, value)) in call.arguments.iter().enumerate() {
            let value = renamed_value(self.old, self.changes, value);
            // A parameter that has been renamed is known by its place.
            let place = fitted.arguments.iter().enumerate().position(|(place, (own, _))| {
                own == name || (place == at && !is_parameter(name) && !was_given(own))
            });
            self.offer_to_last_call(list, |last| match place {
                Some(place) => {
                    let (_, default) = &mut last.arguments[place];
                    *default = value;
                }
                None => last.arguments.push((name.clone(), value)),
            });
        }
        Some(())
    }
}

/// A call with today's parameters, all zero. A struct that is passed by value is declared.
fn with_defaults(scope: &Scope, scenario: &mut Scenario, call: &Call) -> Option<Call> {
    let (types, mut arguments) = (&scope.types, Vec::new());
    let (_, callable) = scope.callable(&call.function)?;
    for (parameter, ty) in callable.declared() {
        let given = call
            .arguments
            .iter()
            .find(|(name, value)| *name == parameter.name && matches!(value, Value::Name(_)));
        let is_object = scope.code.cxx.class_of(types, *ty).is_some();
        let value = match types[*ty].kind {
            Kind::Pointer(_) if is_object => given.map_or(Value::Null, |(_, value)| value.clone()),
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

fn renamed_entry(
    bindings: Bindings,
    changes: &FieldChanges,
    (path, value): &(Path, Value),
) -> (Path, Value) {
    (renamed(bindings, changes, path), renamed_value(bindings, changes, value))
}
