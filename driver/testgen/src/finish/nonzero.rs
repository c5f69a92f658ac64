//! Makes assertions mean something: a stored time of 0, from a clock that gave 0, shows nothing. So an
//! input of zero gets a value of its own, where the goals stay the same and an asserted value follows it.

use evocov_executor::{
    Executor, Flags, Input, Results, Run, Target, Worker, lower, lower_whole, record_once,
};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Scenario, Script, Test, Value};
use evocov_model::types::{Kind, TypeId, Types};
use evocov_search::tuning::endings::DISTINCT_VALUES;
use evocov_search::tuning::executions::MOST_STEPS;

use super::{counting_bytes, whole_step_limit};

/// A number of a scenario that is zero.
enum Zero {
    Argument {
        call: usize,
        at: usize,
    },
    /// A variable that is set just before a call.
    Set {
        call: usize,
        at: usize,
    },
    /// All that a stub returns.
    Result {
        stub: String,
    },
}

/// Whether a test asserts anything that may come from a zero. In an internal one, only the outputs of stubs change.
pub fn may_improve(Test { scenario, expected, .. }: &Test) -> bool {
    !expected.stub_calls.is_empty()
        || (scenario.is_public && expected.values.iter().any(|(_, value)| shows_zero(value)))
}

/// The test's input with such values, and about how many steps it takes. `None` if no zero shows.
pub fn improved(target: &Target, worker: &mut Worker, test: &Test) -> Result<Option<(Input, u32)>> {
    let (Test { scenario, expected, .. }, step_limit) = (test, whole_step_limit(MOST_STEPS));
    let mut zeros = zeros(Bindings { scope: &target.scope, scenario }, expected);
    zeros.retain(|_| scenario.is_public);
    let (mut changes, mut runs) = (Vec::new(), Vec::new());
    let mut add_run = |scenario: &Scenario| {
        let input = lower_whole(target, scenario).ok()?;
        runs.push(Run { input, flags: Flags::GOALS | Flags::EVERY_CALL, focus: 0, step_limit });
        Some(())
    };
    if add_run(scenario).is_none() {
        return Ok(None);
    }
    for ((zero, ty), number) in zeros.into_iter().zip(DISTINCT_VALUES) {
        let value = number_of_type(target.types(), ty, number);
        let mut changed = scenario.clone();
        zero.set(&mut changed, &value);
        if add_run(&changed).is_some() {
            changes.push((zero, value, changed));
        }
    }
    let mut results = Results::default();
    worker.run(&runs, &mut results)?;
    let mut best = scenario.clone();
    for (run, (zero, value, changed)) in (1..).zip(changes) {
        if results.outcomes[run].status == results.outcomes[0].status
            && results.goals(run) == results.goals(0)
            && let Some(recording) = record_once(target, worker, &changed, step_limit)?
            && follows(expected, &recording.expected)
        {
            zero.set(&mut best, &value);
        }
    }
    let best = counting_bytes::fill(target, worker, best, expected, step_limit)?;
    if best == *scenario {
        return Ok(None);
    }
    Ok(lower(target, &best).ok().map(|input| (input, results.outcomes[0].steps)))
}

pub(super) fn number_of_type(types: &Types, ty: TypeId, number: u8) -> Value {
    if types[ty].kind == Kind::Float {
        Value::Float(number.into())
    } else {
        Value::Int(number.into())
    }
}

fn shows_zero(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(shows_zero),
        Value::Text(text) => text.contains(&b'0'),
        _ => is_zero(value),
    }
}

fn is_zero(value: &Value) -> bool {
    matches!(value, Value::Int(0) | Value::Float(0.0))
}

/// Whether a zero that the test asserts has become something else.
fn follows(asserted: &Expected, recorded: &Expected) -> bool {
    let mut zeros = asserted.values.iter().filter(|(_, value)| shows_zero(value));
    let mut calls = asserted.stub_calls.iter().zip(&recorded.stub_calls);
    zeros.any(|(path, value)| recorded.value(path).is_some_and(|now| now != value))
        || calls.any(|(old, now)| old != now && !old.contains('?'))
}

/// A Boolean or a constant of an enum means what it says even as zero.
pub(super) fn is_quantity(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty].kind, Kind::Int { text: false, .. } | Kind::Float)
}

/// Each with its type. Those of the tested call come first.
fn zeros(bindings: Bindings, expected: &Expected) -> Vec<(Zero, TypeId)> {
    let (scope, scenario) = (bindings.scope, bindings.scenario);
    let mut zeros = Vec::new();
    for (name, _) in &expected.stub_counts {
        let mut scripts = scenario.scripts.iter().filter(|script| script.stub == *name);
        if let Some((_, stub)) = scope.stub(name)
            && let Some(signature) = &stub.signature
            && scripts.all(|script| script.returns.iter().all(is_zero))
        {
            zeros.push((Zero::Result { stub: name.clone() }, signature.result));
        }
    }
    for (call, made) in scenario.calls.iter().enumerate().rev() {
        let Ok(callable) = bindings.callable(made) else { continue };
        for (at, ((_, value), (_, ty))) in
            made.arguments.iter().zip(callable.declared()).enumerate()
        {
            if is_zero(value) {
                zeros.push((Zero::Argument { call, at }, *ty));
            }
        }
        for (at, (path, value)) in made.sets.iter().enumerate() {
            if is_zero(value)
                && let Ok(place) = bindings.resolve(path)
            {
                zeros.push((Zero::Set { call, at }, place.part.ty));
            }
        }
    }
    zeros.retain(|(_, ty)| is_quantity(&scope.types, *ty));
    zeros
}

impl Zero {
    fn set(&self, scenario: &mut Scenario, value: &Value) {
        match self {
            Self::Argument { call, at } => scenario.calls[*call].arguments[*at].1 = value.clone(),
            Self::Set { call, at } => scenario.calls[*call].sets[*at].1 = value.clone(),
            Self::Result { stub } => {
                let returns = vec![value.clone()];
                match scenario.scripts.iter_mut().find(|script| script.stub == *stub) {
                    Some(script) => script.returns = returns,
                    None => scenario.scripts.push(Script {
                        stub: stub.clone(),
                        returns,
                        writes: Vec::new(),
                    }),
                }
            }
        }
    }
}
