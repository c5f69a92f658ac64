//! Gives the variables that have numbers in their names others that tell their roles.

use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Path, Step, Test, Value};
use evocov_model::scope::Scope;

use super::conditions::snake_case;
use super::inputs::ordinal;

/// A longer name, such as that of the fifth node in a list, is harder to read than an ordinal.
const LONGEST_VARIABLE: usize = 24;

pub fn rename(scope: &Scope, test: &mut Test) {
    for old in variables(test) {
        let Some((stem, number)) = old.rsplit_once('_') else { continue };
        let Ok(number) = number.parse::<usize>() else { continue };
        let taken = variables(test);
        let mut names =
            Vec::from_iter(role(Bindings { scope, scenario: &test.scenario }, &old, stem));
        if taken.iter().any(|name| name == stem) {
            names.extend(ordinal(number).map(|ordinal| format!("{ordinal}_{stem}")));
        } else if scope.code.identifiers.contains(stem) {
            names.insert(0, format!("the_{stem}"));
        } else {
            // The number is a part of the name that the code gives it.
            continue;
        }
        let is_free = |name: &String| {
            name.len() <= LONGEST_VARIABLE
                && !taken.contains(name)
                && !scope.code.identifiers.contains(name)
                && !scope.code.macros.contains(name)
                && scope.stub(name).is_none()
        };
        if let Some(new) = names.into_iter().find(is_free) {
            for_each_name(test, &mut |name| {
                if *name == old {
                    name.clone_from(&new);
                }
            });
        }
    }
}

fn variables(test: &Test) -> Vec<String> {
    let scenario = &test.scenario;
    let calls = scenario.calls.iter().chain(&scenario.observers).chain(&scenario.clean_up);
    let objects = scenario.objects.iter().map(|object| object.name.clone());
    objects.chain(calls.filter_map(|call| call.result.clone())).collect()
}

/// Such as `child_next` for what `child.next` points to, and `array_item` for what `create_array` gives.
fn role(bindings: Bindings, variable: &str, stem: &str) -> Option<String> {
    let scenario = bindings.scenario;
    if let Some(call) = scenario.calls.iter().find(|call| call.result.as_deref() == Some(variable))
    {
        let function = snake_case(&call.function);
        let noun = function.rsplit_once('_')?.1;
        let is_telling = noun.starts_with(char::is_alphabetic) && noun != stem;
        return (is_telling && !bindings.scope.code.has_thunk(&call.function))
            .then(|| format!("{noun}_{stem}"));
    }
    let points_to_it =
        |value: &Value| matches!(value, Value::Address(path) if path.root == variable);
    let (owner, _) = scenario.assignments.iter().find(|(_, value)| points_to_it(value))?;
    let is_field = matches!(owner.steps.last()?, Step::Field(_));
    (is_field && !owner.root.ends_with(stem)).then(|| format!("{}_{stem}", owner.root))
}

/// Visits each place where a test may name one of its variables.
fn for_each_name(Test { scenario, expected, .. }: &mut Test, visit: &mut impl FnMut(&mut String)) {
    let mut entries = Vec::from_iter(scenario.assignments.iter_mut().chain(&mut expected.values));
    let mut values = Vec::new();
    for call in
        scenario.calls.iter_mut().chain(&mut scenario.observers).chain(&mut scenario.clean_up)
    {
        call.result.iter_mut().for_each(&mut *visit);
        entries.extend(&mut call.sets);
        values.extend(call.arguments.iter_mut().map(|(_, value)| value));
    }
    for script in &mut scenario.scripts {
        values.extend(&mut script.returns);
        values.extend(script.writes.iter_mut().flat_map(|(_, written)| written));
    }
    for (path, value) in entries {
        visit(&mut path.root);
        values.push(value);
    }
    while let Some(value) = values.pop() {
        match value {
            Value::Name(name) | Value::Address(Path { root: name, .. }) => visit(name),
            Value::List(items) => values.extend(items),
            Value::Digest(digest) => {
                if let Aspect::Position(array) = &mut digest.of {
                    visit(&mut array.root);
                }
            }
            _ => {}
        }
    }
    scenario
        .objects
        .iter_mut()
        .map(|object| &mut object.name)
        .chain(&mut expected.freed)
        .for_each(visit);
}
