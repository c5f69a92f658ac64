//! From a shrunk input to the scenario and expectations that a reader sees.

use evocov_executor::{Event, Flags, Input, Recording, Results, Run, Target, Worker, lift, record};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Scenario, Step, Value};
use evocov_model::hints::Reach;
use evocov_model::types::TypeId;

/// At most this many assertions say that nothing happened.
const MOST_UNCHANGED: usize = 4;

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

/// `None` if the input cannot be written down, or does not do the same twice.
pub fn test(
    target: &Target,
    worker: &mut Worker,
    reach: &Reach,
    input: Input,
    step_limit: u32,
) -> Result<Option<(Scenario, Recording)>> {
    let Some(mut scenario) = scenario(target, worker, input, step_limit)? else { return Ok(None) };
    let Some(mut recording) = record(target, worker, &scenario, step_limit)? else {
        return Ok(None);
    };
    let expected = &mut recording.expected;
    scenario
        .objects
        .iter_mut()
        .for_each(|object| object.on_heap |= expected.freed.contains(&object.name));
    if expected.trap.is_some() {
        expected.freed.clear();
        scenario.calls.last_mut().into_iter().for_each(|call| call.result = None);
    } else if *expected == Expected::default() {
        *expected = nothing_happens(target, reach, &scenario);
    }
    inline_texts(target, &mut scenario, expected);
    let fits = Bindings { scope: &target.scope, scenario: &scenario }.check(expected).is_ok();
    Ok(fits.then_some((scenario, recording)))
}

/// For a call that had no effect: what it was given is unchanged, and it called no stub.
fn nothing_happens(target: &Target, reach: &Reach, scenario: &Scenario) -> Expected {
    let is_plain = |value: &Value| {
        matches!(value, Value::Int(_) | Value::Float(_) | Value::Name(_) | Value::Address(_))
    };
    let values =
        scenario.assignments.iter().filter(|(_, value)| is_plain(value)).take(MOST_UNCHANGED);
    let stubs = target.scope.stubs.iter().filter(|stub| {
        reach.imports.contains(&stub.name)
            || scenario.calls.iter().any(|call| {
                call.arguments.iter().any(|(_, value)| *value == Value::Name(stub.name.clone()))
            })
    });
    let stub_counts = stubs.map(|stub| (stub.name.clone(), 0)).take(MOST_UNCHANGED).collect();
    Expected { values: values.cloned().collect(), stub_counts, ..Expected::default() }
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
            let mut arguments =
                call.arguments.iter().zip(&bindings.callable(call).ok()?.parameters);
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
