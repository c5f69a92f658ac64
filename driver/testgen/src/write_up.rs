//! From a shrunk input to the scenario and expectations that a reader sees.

use evocov_executor::{
    Audit, Event, Flags, Input, Recording, Results, Run, Target, Worker, audit, lift, record_twice,
};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Scenario, Step, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::hints::Reach;
use evocov_model::port::ITERATIONS;
use evocov_model::scope::Scope;
use evocov_model::types::TypeId;

/// At most this many assertions say that nothing happened.
const MOST_UNCHANGED: usize = 4;
/// At most this many outputs are given a value to be overwritten.
const MOST_EXPOSED: usize = 32;

pub struct Written {
    pub scenario: Scenario,
    pub recording: Recording,
    /// Its path depends on memory that nothing has set, so it can make a finding but no test.
    pub uses_unset: bool,
}

pub fn scenario(
    target: &Target,
    worker: &mut Worker,
    input: Input,
    step_limit: u32,
) -> Result<Option<Scenario>> {
    let (run, mut results) =
        (Run { input, flags: Flags::TRACE, focus: 0, step_limit }, Results::default());
    worker.run(std::slice::from_ref(&run), &mut results)?;
    let read = |event: &Event| {
        if let Event::Read { address, size } = *event {
            Some(address..address.saturating_add(size))
        } else {
            None
        }
    };
    Ok(lift(target, &run.input, &results.events(0).iter().filter_map(read).collect::<Vec<_>>()))
}

/// `None` if the input cannot be written down, or does not always end alike.
pub fn test(
    target: &Target,
    worker: &mut Worker,
    reach: &Reach,
    input: Input,
    step_limit: u32,
) -> Result<Option<Written>> {
    let Some(mut scenario) = scenario(target, worker, input, step_limit)? else { return Ok(None) };
    let Some(recording) = record_twice(target, worker, &scenario, step_limit)? else {
        return Ok(None);
    };
    drop_idle_scripts(&target.scope, &mut scenario, &recording.expected);
    expose_writes(target, worker, &mut scenario, &recording, step_limit)?;
    let (mut recording, uses_unset) = match audit(target, worker, &scenario, recording, step_limit)?
    {
        Audit::Steady(recording) => (recording, false),
        Audit::UsesUnset(recording) => (recording, true),
        Audit::Unsteady => return Ok(None),
    };
    let expected = &mut recording.expected;
    scenario
        .objects
        .iter_mut()
        .for_each(|object| object.on_heap |= expected.freed.contains(&object.name));
    if expected.trap.is_some() {
        expected.freed.clear();
        scenario.calls.last_mut().into_iter().for_each(|call| call.result = None);
    } else if *expected == Expected::default() && target.scope.code.cxx.is_none() {
        *expected = nothing_happens(&scenario);
    }
    if !reach.tests_alignment {
        inline_texts(target, &mut scenario, expected);
    }
    Ok(fits(target, &scenario, expected).then_some(Written { scenario, recording, uses_unset }))
}

/// A stub whose results are constrained has a script in every input, called or not.
fn drop_idle_scripts(scope: &Scope, scenario: &mut Scenario, expected: &Expected) {
    let count = scenario.scripts.len();
    let is_constrained = |name: &str| {
        scope.stub(name).is_some_and(|it| scope.constraints().of_stubs.contains_key(&it.0))
    };
    let is_used = |name: &str| match name {
        ITERATIONS => expected.trap.is_some(),
        _ => expected.stub_counts.iter().any(|(called, _)| called == name),
    };
    scenario.scripts.retain(|it| is_used(&it.stub) || !is_constrained(&it.stub));
    if scenario.scripts.len() < count {
        scenario.drop_unused_objects();
    }
}

fn fits(target: &Target, scenario: &Scenario, expected: &Expected) -> bool {
    Bindings { scope: &target.scope, scenario }.check(expected).is_ok()
}

/// An output that starts as zero and is set to zero would pass its assertion even if the write
/// were lost. So it starts as something else, wherever that changes nothing that is observed.
fn expose_writes(
    target: &Target,
    worker: &mut Worker,
    scenario: &mut Scenario,
    recording: &Recording,
    step_limit: u32,
) -> Result<()> {
    let (bindings, types) = (Bindings { scope: &target.scope, scenario }, target.types());
    let is_set = |path: &Path| {
        // Elements of one array, and members of one union, may lie over each other.
        let shared = path
            .steps
            .len()
            .saturating_sub(usize::from(matches!(path.steps.last(), Some(Step::Index(_)))));
        scenario.assignments.iter().any(|(set, _)| {
            set.root == path.root
                && set.steps.iter().zip(&path.steps[..shared]).all(|(a, b)| a == b)
        })
    };
    let other = |(path, value): &(Path, Value)| {
        let place = bindings.resolve(path).ok().filter(|it| {
            !it.is_indirect && bindings.result(&path.root).is_none() && !is_set(path)
        })?;
        let is_static = target
            .globals
            .iter()
            .any(|it| it.name == path.root && (it.is_static || it.bytes == target.fake_libc));
        let one = || Value::Int(if types.range(place.part).contains(&1) { 1 } else { -1 });
        let other = match value {
            _ if is_static => return None,
            Value::Int(0) => one(),
            Value::Float(0.0) => Value::Float(1.0),
            Value::Name(name) if bindings.constant(name) == Some(0) => {
                Value::Name(types.constants(place.part.ty).iter().find(|it| it.1 != 0)?.0.clone())
            }
            Value::List(items) if items.len() <= MOST_EXPOSED && items.contains(&Value::Int(0)) => {
                Value::List(vec![one(); items.len()])
            }
            Value::Text(text)
                if text.is_empty()
                    && (place.whole.is_some() || types.pointee(place.part.ty).is_none()) =>
            {
                Value::Text(b"?".to_vec())
            }
            Value::Null
                if types.pointee(place.part.ty).is_some_and(|to| types.signature(to).is_none()) =>
            {
                Value::Address(Path::new(&path.root))
            }
            _ => return None,
        };
        Some((path.clone(), other))
    };
    let changes: Vec<_> =
        recording.expected.values.iter().filter_map(other).take(MOST_EXPOSED).collect();
    let mut groups = vec![&changes[..]];
    while let Some(group) = groups.pop() {
        let mut changed = scenario.clone();
        changed.assignments.extend_from_slice(group);
        let again = if group.is_empty() {
            None
        } else {
            record_twice(target, worker, &changed, step_limit)?
        };
        if again.is_some_and(|it| it.expected == recording.expected && it.goals == recording.goals)
        {
            *scenario = changed;
        } else if group.len() > 1 {
            let (first, second) = group.split_at(group.len() / 2);
            groups.extend([second, first]);
        }
    }
    Ok(())
}

/// For a call that had no effect: what it was given is unchanged.
fn nothing_happens(scenario: &Scenario) -> Expected {
    let is_plain = |value: &Value| {
        matches!(value, Value::Int(_) | Value::Float(_) | Value::Name(_) | Value::Address(_))
    };
    let values = scenario
        .assignments
        .iter()
        .filter(|(path, value)| is_plain(value) && path.root != FAKE_LIBC)
        .take(MOST_UNCHANGED);
    Expected { values: values.cloned().collect(), ..Expected::default() }
}

/// Replaces a character array that is only read, and through one pointer, by a string literal.
pub fn inline_texts(target: &Target, scenario: &mut Scenario, expected: &Expected) {
    let mut inlined = Vec::new();
    for object in scenario.objects.clone().iter().filter(|object| !object.on_heap) {
        let (bindings, types) = (Bindings { scope: &target.scope, scenario }, target.types());
        let name = &object.name;
        let contents: Vec<_> = scenario
            .assignments
            .iter()
            .filter(|(path, _)| path.root == *name)
            .map(|it| &it.1)
            .collect();
        let text = match contents[..] {
            [] if bindings.object_type(object).is_ok_and(|ty| types.is_plain_char(ty)) => {
                Vec::new()
            }
            [Value::Text(text)] => text.clone(),
            _ => continue,
        };
        let mentions = |value: &Value| matches!(value, Value::Address(Path { root, .. }) | Value::Name(root) if root == name);
        let scripted = scenario
            .scripts
            .iter()
            .flat_map(|it| it.returns.iter().chain(it.writes.iter().flat_map(|it| &it.1)));
        let given = scenario.assignments.iter().chain(&expected.values).map(|it| &it.1);
        let passed = scenario.calls.iter().flat_map(|call| &call.arguments).map(|it| &it.1);
        // A compiler may give equal literals one address, which the code could notice.
        if object.len != Some(text.len() as u64 + 1)
            || inlined.contains(&text)
            || expected.values.iter().any(|(path, _)| path.root == *name)
            || scripted.chain(given).chain(passed).filter(|value| mentions(value)).count() != 1
        {
            continue;
        }
        let start = Value::Address(Path::new(name).then(Step::Index(0)));
        let takes_literal = |ty: TypeId| {
            types.pointee(ty).is_some_and(|to| types.is_byte(to) && types[to].is_const)
        };
        let field = scenario.assignments.iter().position(|(path, value)| {
            *value == start && bindings.resolve(path).is_ok_and(|it| takes_literal(it.part.ty))
        });
        let argument = scenario.calls.iter().enumerate().find_map(|(number, call)| {
            let callable = bindings.callable(call).ok()?;
            let mut arguments = call
                .arguments
                .iter()
                .zip(callable.bind(call)?.into_iter().map(|at| &callable.parameters[at]));
            Some((
                number,
                arguments
                    .position(|((_, value), (_, ty))| *value == start && takes_literal(*ty))?,
            ))
        });
        match (field, argument) {
            (Some(at), _) => scenario.assignments[at].1 = Value::Text(text.clone()),
            (_, Some((call, at))) => {
                scenario.calls[call].arguments[at].1 = Value::Text(text.clone())
            }
            _ => continue,
        }
        scenario.assignments.retain(|(path, _)| path.root != *name);
        scenario.objects.retain(|other| other.name != *name);
        inlined.push(text);
    }
}
