//! Puts several distinct elements into the container that a test changes.
//!
//! Shrinking leaves a container with one element or none, which shows nothing of their order or of what
//! happens to the others. So one test of each function gets three calls more, such as `list_add(list, 7)`.
//! A function fills a container if what the observers say after three calls differs from what they say
//! after the last alone.

use evocov_executor::{Input, Status, Target, Worker, lower, record_once};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::callable::Callable;
use evocov_model::case::{Call, Scenario, Test, Value};
use evocov_model::types::{Kind, TypeId, Types};
use evocov_search::tuning::endings::{CROWD_WORDS, DISTINCT_VALUES, MOST_FILLERS};
use evocov_search::tuning::executions::MOST_STEPS;

use super::clean_up::call_of;
use super::nonzero::{is_quantity, number_of_type};
use super::variables::{mentions, takes};
use super::whole_step_limit;

/// Whether a test is a public one that observes a call which may change an object.
pub fn may_crowd(target: &Target, test: &Test) -> bool {
    let (scenario, services) = (&test.scenario, target.services());
    scenario.is_public
        && !scenario.observers.is_empty()
        && scenario.failing_allocations.is_empty()
        && target.scope.callable(test.called()).is_some_and(|(number, callable)| {
            let first = callable.declared().first();
            services.writes(number)
                && first.is_some_and(|(_, ty)| services.is_object(target.types(), *ty))
        })
}

/// The test's input with such calls, and about how many steps it takes. `is_enough` judges the goals that
/// it takes. The test must be one that `may_crowd` accepts.
pub fn crowded(
    target: &Target,
    worker: &mut Worker,
    test: &Test,
    is_enough: impl Fn(&[u32]) -> bool,
) -> Result<Option<(Input, u32)>> {
    let (scenario, step_limit) = (&test.scenario, whole_step_limit(MOST_STEPS));
    let last = scenario.calls.len() - 1;
    let (_, container) = &scenario.calls[last].arguments[0];
    let bindings = Bindings { scope: &target.scope, scenario };
    let gives = |call: &Call| {
        let objects = scenario.objects.iter().map(|own| &own.name).filter(|name| takes(call, name));
        objects.chain(&call.result).any(|name| mentions(container, name))
    };
    let (Some(maker), Ok(tested)) =
        (scenario.calls[..last].iter().position(gives), bindings.callable(&scenario.calls[last]))
    else {
        return Ok(None);
    };
    for filler in fillers(target, tested) {
        let with = |elements: &[usize]| {
            let calls = elements.iter().map(|at| fill(target.types(), filler, container, *at));
            let mut changed = scenario.clone();
            changed.calls.splice(maker + 1..maker + 1, calls);
            changed
        };
        let mut observe = |scenario: &Scenario| -> Result<_> {
            let recording = record_once(target, worker, scenario, step_limit)?;
            Ok(recording.filter(|own| own.outcome.status == Status::Returned).map(|own| {
                let asserted = test.expected.values.iter();
                let values = asserted.map(|(path, _)| own.expected.value(path).cloned());
                (Vec::from_iter(values), own)
            }))
        };
        let full = with(&[0, 1, 2]);
        if let Some((of_three, recording)) = observe(&full)?
            && is_enough(&recording.goals)
            && (recording.outcome.blocks_left == 0 || !test.expected.frees_all)
            && observe(&with(&[2]))?.is_some_and(|(of_one, _)| of_one != of_three)
        {
            return Ok(lower(target, &full).ok().map(|input| (input, recording.outcome.steps)));
        }
    }
    Ok(None)
}

fn is_word(types: &Types, ty: TypeId) -> bool {
    types.pointee(ty).is_some_and(|to| types.is_plain_char(to) && types[to].is_const)
}

/// The functions that may change the same object, and that take nothing else but numbers and words. Where
/// one struct serves as several kinds of container, the name of the parameter tells which is meant.
fn fillers<'t>(target: &'t Target, tested: &Callable) -> Vec<&'t Callable> {
    let (types, services) = (target.types(), target.services());
    let (container, container_type) = &tested.declared()[0];
    let mut fillers = Vec::new();
    for number in services.interface.callables() {
        let callable = &target.scope.callables[number as usize];
        if let [(first, ty), others @ ..] = callable.declared()
            && first.name == container.name
            && types.same(*ty, *container_type)
            && services.writes(number as usize)
            && !others.is_empty()
            && others.iter().all(|(_, ty)| is_quantity(types, *ty) || is_word(types, *ty))
        {
            fillers.push(callable);
        }
    }
    // With a key alone, all elements would have the same value.
    fillers.sort_by_key(|filler| {
        let has_real = filler.declared().iter().any(|(_, ty)| types[*ty].kind == Kind::Float);
        let has_number = filler.declared().iter().any(|(_, ty)| is_quantity(types, *ty));
        (!has_real, !has_number, filler.declared_count)
    });
    fillers.truncate(MOST_FILLERS);
    fillers
}

/// The call that adds the element of this number. No two of its arguments are equal.
fn fill(types: &Types, filler: &Callable, container: &Value, element: usize) -> Call {
    let mut values = vec![container.clone()];
    for (before, (_, ty)) in filler.declared()[1..].iter().enumerate() {
        let earlier = filler.declared()[1..=before].iter();
        let alike = earlier.filter(|(_, other)| is_word(types, *other) == is_word(types, *ty));
        let at = element + 3 * alike.count();
        values.push(if is_word(types, *ty) {
            Value::Text(CROWD_WORDS[at % CROWD_WORDS.len()].into())
        } else {
            number_of_type(types, *ty, DISTINCT_VALUES[at % DISTINCT_VALUES.len()])
        });
    }
    call_of(filler, values)
}
