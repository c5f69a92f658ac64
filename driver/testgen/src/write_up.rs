//! Records a shrunk input as a test: a scenario in terms of the source, and the expectations that
//! running it gives (regression assertions).

use std::ops::Range;

use evocov_executor::{
    Event, Executor, Flags, Input, Recording, Results, Run, Steadiness, Target, Worker, audit,
    lift_as_run, record_once, record_twice,
};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Object, Path, Scenario, Step, Value};
use evocov_model::code::{ERRNO, FAKE_LIBC, Global};
use evocov_model::port::ITERATIONS;
use evocov_model::reach::Reach;
use evocov_model::scope::Scope;
use evocov_model::types::TypeId;
use evocov_search::tuning::shrinking::{
    MAX_EXPOSED_OUTPUTS, MAX_EXPOSED_PUBLIC_OUTPUTS, MAX_UNCHANGED_ASSERTIONS,
};

use crate::finish::assertions::AssertionChooser;
use crate::finish::{
    Finisher, accessors, forget_unused_results, frees_all, has_idle_observer, hooks,
    whole_step_limit,
};

pub struct Written {
    pub scenario: Scenario,
    pub recording: Recording,
    /// The run's path depends on uninitialised memory, so it can make a finding but no test.
    pub uses_unset: bool,
}

/// Describes an input in terms of the source, leaving out what its run does not read. Returns
/// `None` if it cannot be described.
pub fn scenario(
    target: &Target,
    worker: &mut Worker,
    input: Input,
    step_limit: u32,
) -> Result<Option<Scenario>> {
    let run =
        Run { input, flags: Flags::TRACE | Flags::GOALS | Flags::EVERY_CALL, focus: 0, step_limit };
    let mut results = Results::default();
    worker.run(std::slice::from_ref(&run), &mut results)?;
    let reads = Vec::from_iter(bytes_read(results.events(0)));
    Ok(lift_as_run(target, &run.input, &reads, &results.goals(0)))
}

/// The bytes of the input that a traced run has read.
pub fn bytes_read(trace: &[Event]) -> impl Iterator<Item = Range<u32>> {
    trace.iter().filter_map(|event| match *event {
        Event::Read { address, size } => Some(address..address.saturating_add(size)),
        _ => None,
    })
}

/// Returns `None` if the input cannot be described, if its runs do not always end alike, or if it is
/// public and misuses the interface. A public input that needs more than the interface makes an
/// internal test.
pub fn test(
    target: &Target,
    worker: &mut Worker,
    reach: &Reach,
    input: Input,
    step_limit: u32,
) -> Result<Option<Written>> {
    let _span = tracing::info_span!("record test").entered();
    let Some(mut scenario) = scenario(target, worker, input, step_limit)? else { return Ok(None) };
    if scenario.is_public
        && !changes_unnamed_export(target, worker, reach, &scenario, step_limit)?
        && let Some(recording) = record_once(target, worker, &scenario, step_limit)?
    {
        if recording.outcome.missed_failure {
            scenario.failing_allocations.clear();
        }
        let real =
            hooks::with_real_allocator(target, worker, scenario.clone(), &recording, step_limit)?;
        let Some(public) = real else { return Ok(None) };
        let can_end = recording.expected.trap.is_none() && target.scope.may_have_ending(&public);
        let write = if can_end { with_ending } else { as_it_is };
        return write(target, worker, reach, public, whole_step_limit(step_limit));
    }
    // An internal test would count the allocations of its earlier calls too.
    if scenario.is_public && scenario.calls.len() > 1 && !scenario.failing_allocations.is_empty() {
        return Ok(None);
    }
    scenario.is_public = false;
    if hooks::any(&target.scope)
        && let Some(recording) = record_once(target, worker, &scenario, step_limit)?
    {
        let real = hooks::with_real_allocator(target, worker, scenario, &recording, step_limit)?;
        let Some(real) = real else { return Ok(None) };
        scenario = real;
    }
    as_it_is(target, worker, reach, scenario, step_limit)
}

/// Whether a function that no header declares changes an external variable that a public test cannot
/// declare. Nothing says that such a variable is private, and only an internal test can assert it.
fn changes_unnamed_export(
    target: &Target,
    worker: &mut Worker,
    reach: &Reach,
    scenario: &Scenario,
    step_limit: u32,
) -> Result<bool> {
    let (code, exposure) = (target.scope.code, &target.scope.code.exposure);
    let is_unnamed_export = |name: &String| {
        let is_export =
            |global: &Global| global.is_defined && !global.is_static && !global.is_system;
        code.globals.get(name).is_some_and(is_export)
            && ![ERRNO, FAKE_LIBC].contains(&name.as_str())
            && !exposure.globals.contains(name)
    };
    let has_no_header =
        scenario.calls.last().is_some_and(|call| exposure.undeclared.contains(&call.function));
    if target.scope.tests_by_thunk(scenario)
        || !has_no_header
        || !reach.globals.iter().any(is_unnamed_export)
    {
        return Ok(false);
    }
    let internal = Scenario { is_public: false, ..scenario.clone() };
    let recording = record_once(target, worker, &internal, step_limit)?;
    let mut changed = recording.iter().flat_map(|recording| &recording.expected.values);
    Ok(changed.any(|(path, _)| is_unnamed_export(&path.root)))
}

/// Writes a public scenario with observers and a clean-up. It does without those that make it
/// unsteady, as a printer of addresses does.
fn with_ending(
    target: &Target,
    worker: &mut Worker,
    reach: &Reach,
    scenario: Scenario,
    step_limit: u32,
) -> Result<Option<Written>> {
    let finished = Finisher::new(target, worker, step_limit).finish(scenario.clone())?;
    let Some(mut finished) = finished else { return Ok(None) };
    loop {
        let written = as_it_is(target, worker, reach, finished.clone(), step_limit)?;
        let is_good = |own: &Written| {
            !own.uses_unset && !has_idle_observer(&own.scenario, &own.recording.expected)
        };
        if written.as_ref().is_some_and(is_good) {
            return Ok(written);
        }
        if !finished.observers.is_empty() {
            let unobserved =
                Finisher::new(target, worker, step_limit).finish_unobserved(scenario.clone())?;
            finished = unobserved.unwrap_or_else(|| scenario.clone());
        } else if !finished.clean_up.is_empty() {
            finished = scenario.clone();
        } else {
            return Ok(written);
        }
    }
}

/// Records a scenario to which no call is added.
fn as_it_is(
    target: &Target,
    worker: &mut Worker,
    reach: &Reach,
    mut scenario: Scenario,
    step_limit: u32,
) -> Result<Option<Written>> {
    let Some(recording) = record_twice(target, worker, &scenario, step_limit)? else {
        return Ok(None);
    };
    drop_idle_scripts(&target.scope, &mut scenario, &recording.expected);
    let (mut chooser, mut outputs) = (None, recording.expected.clone());
    if scenario.is_public {
        let chooser = chooser.insert(AssertionChooser::new(target, worker, &scenario, step_limit)?);
        chooser.choose(&scenario, &mut outputs, |_| false);
        // A caller leaves it to the interface to fill such a struct.
        let bindings = Bindings { scope: &target.scope, scenario: &scenario };
        outputs.values.retain(|(path, _)| !chooser.is_managed(bindings, path));
    }
    expose_writes(target, worker, &mut scenario, &recording, &outputs.values, step_limit)?;
    let (mut recording, uses_unset) = match audit(target, worker, &scenario, recording, step_limit)?
    {
        Steadiness::Steady(recording) => (recording, false),
        Steadiness::UsesUnset(recording) => (recording, true),
        Steadiness::Unsteady => return Ok(None),
    };
    settle(target, &mut scenario, &mut recording);
    let expected = &mut recording.expected;
    accessors::forget_counts(target.scope.code, expected);
    if let Some(chooser) = chooser {
        chooser.forget_preparation(reach, expected);
        chooser.choose(&scenario, expected, |_| false);
    }
    let only_frees = Expected { frees_all: expected.frees_all, ..Expected::default() };
    if *expected == only_frees && !target.scope.tests_by_thunk(&scenario) {
        expected.values = unchanged_inputs(&scenario);
    }
    forget_unused_results(&mut scenario, expected);
    if !reach.tests_alignment {
        inline_texts(target, &mut scenario, expected);
    }
    Ok(fits(target, &scenario, expected).then_some(Written { scenario, recording, uses_unset }))
}

/// Draws what follows from how a run ends: which objects a test must allocate, whether its last call
/// has a result, and whether it asserts that nothing is left.
pub fn settle(target: &Target, scenario: &mut Scenario, recording: &mut Recording) {
    recording.expected.frees_all = frees_all(target, scenario, recording);
    let Recording { expected, cleaned_up, .. } = recording;
    for object in &mut scenario.objects {
        object.on_heap |=
            expected.freed.contains(&object.name) || cleaned_up.contains(&object.name);
    }
    if expected.trap.is_some() {
        expected.freed.clear();
        if let Some(call) = scenario.calls.last_mut() {
            call.result = None;
        }
    }
}

/// A stub whose results are constrained has a script in every input, called or not.
fn drop_idle_scripts(scope: &Scope, scenario: &mut Scenario, expected: &Expected) {
    let count = scenario.scripts.len();
    let is_constrained = |name: &str| {
        scope.stub(name).is_some_and(|(stub, _)| scope.constraints().of_stubs.contains_key(&stub))
    };
    let is_used = |name: &str| match name {
        ITERATIONS => expected.trap.is_some(),
        _ => expected.stub_counts.iter().any(|(called, _)| called == name),
    };
    scenario.scripts.retain(|script| is_used(&script.stub) || !is_constrained(&script.stub));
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
    outputs: &[(Path, Value)],
    step_limit: u32,
) -> Result<()> {
    let most = if scenario.is_public { MAX_EXPOSED_PUBLIC_OUTPUTS } else { MAX_EXPOSED_OUTPUTS };
    // No caller would set `errno` first, or point a field to the struct that holds it.
    let is_puzzling = |path: &Path, value: &Value| {
        path.root == ERRNO || (*value == Value::Null && !path.steps.is_empty())
    };
    let mut changes = Vec::new();
    for (path, value) in outputs {
        if changes.len() < most
            && !(scenario.is_public && is_puzzling(path, value))
            && !is_assigned(scenario, path)
            && let Some(initial) = other_than_zero(target, scenario, path, value)
        {
            changes.push((path.clone(), initial));
        }
    }
    // All changes are tried at once, and a group that alters the run is split in halves.
    let mut groups = vec![&changes[..]];
    while let Some(group) = groups.pop() {
        if group.is_empty() {
            continue;
        }
        let mut changed = scenario.clone();
        changed.assignments.extend_from_slice(group);
        let again = record_twice(target, worker, &changed, step_limit)?;
        if again.is_some_and(|again| {
            again.expected == recording.expected
                && again.goals == recording.goals
                && again.outcome.blocks_left == recording.outcome.blocks_left
        }) {
            *scenario = changed;
        } else if group.len() > 1 {
            let (first, second) = group.split_at(group.len() / 2);
            groups.extend([second, first]);
        }
    }
    Ok(())
}

/// Whether the scenario sets something that may overlap `path`, such as another element of its array.
fn is_assigned(scenario: &Scenario, path: &Path) -> bool {
    let steps = match &path.steps[..] {
        [array @ .., Step::Index(_)] => array,
        steps => steps,
    };
    scenario
        .assignments
        .iter()
        .any(|(set, _)| set.root == path.root && set.steps.iter().zip(steps).all(|(a, b)| a == b))
}

/// A first value for an output whose expected value is zero, empty or null, if a test can set it.
fn other_than_zero(
    target: &Target,
    scenario: &Scenario,
    path: &Path,
    expected: &Value,
) -> Option<Value> {
    let bindings = Bindings { scope: &target.scope, scenario };
    let types = target.types();
    let place = bindings.resolve(path).ok()?;
    let is_static = target.globals.iter().any(|global| {
        global.name == path.root && (global.is_static || global.bytes == target.fake_libc)
    });
    if is_static || place.is_indirect || bindings.result(&path.root).is_some() {
        return None;
    }
    let one = || Value::Int(if types.range(place.part).contains(&1) { 1 } else { -1 });
    let pointee = types.pointee(place.part.ty);
    Some(match expected {
        Value::Int(0) => one(),
        Value::Float(0.0) => Value::Float(1.0),
        Value::Name(name) if bindings.constant(name) == Some(0) => {
            let (other, _) =
                types.constants(place.part.ty).iter().find(|(_, value)| *value != 0)?;
            Value::Name(other.clone())
        }
        Value::List(items)
            if items.len() <= MAX_EXPOSED_OUTPUTS && items.contains(&Value::Int(0)) =>
        {
            Value::List(vec![one(); items.len()])
        }
        Value::Text(text) if text.is_empty() && (place.whole.is_some() || pointee.is_none()) => {
            Value::Text(b"?".to_vec())
        }
        Value::Null if pointee.is_some_and(|to| types.signature(to).is_none()) => {
            Value::Address(Path::new(&path.root))
        }
        _ => return None,
    })
}

/// For a call that had no effect: what it was given is unchanged.
fn unchanged_inputs(scenario: &Scenario) -> Vec<(Path, Value)> {
    let is_plain = |value: &Value| {
        matches!(value, Value::Int(_) | Value::Float(_) | Value::Name(_) | Value::Address(_))
    };
    let values = scenario
        .assignments
        .iter()
        .filter(|(path, value)| is_plain(value) && path.root != FAKE_LIBC)
        .take(MAX_UNCHANGED_ASSERTIONS);
    values.cloned().collect()
}

/// Replaces a character array that is only read, and through one pointer, by a string literal. A public
/// test may repeat the literal, as a caller does with a key.
pub fn inline_texts(target: &Target, scenario: &mut Scenario, expected: &Expected) {
    let mut inlined = Vec::new();
    let most_mentions = if scenario.is_public { usize::MAX } else { 1 };
    for object in scenario.objects.clone() {
        let name = &object.name;
        let Some(text) = text_of(target, scenario, &object) else { continue };
        // A compiler may give equal literals one address, which the code could notice.
        if object.on_heap
            || inlined.contains(&text)
            || expected.values.iter().any(|(path, _)| path.root == *name)
            || !(1..=most_mentions).contains(&count_mentions(scenario, expected, name))
        {
            continue;
        }
        let mut changed = scenario.clone();
        while let Some(pointer) = pointer_to_const_text(target, &mut changed, name) {
            *pointer = Value::Text(text.clone());
        }
        if count_mentions(&changed, expected, name) > 0 {
            continue;
        }
        *scenario = changed;
        scenario.assignments.retain(|(path, _)| path.root != *name);
        scenario.objects.retain(|other| other.name != *name);
        inlined.push(text);
    }
}

/// The string in a character array, if it fills the array exactly.
fn text_of(target: &Target, scenario: &Scenario, object: &Object) -> Option<Vec<u8>> {
    let bindings = Bindings { scope: &target.scope, scenario };
    let assigned = scenario.assignments.iter().filter(|(path, _)| path.root == object.name);
    let text = match Vec::from_iter(assigned)[..] {
        [] if bindings.object_type(object).is_ok_and(|ty| target.types().is_plain_char(ty)) => {
            Vec::new()
        }
        [(_, Value::Text(text))] => text.clone(),
        _ => return None,
    };
    (object.len == Some(text.len() as u64 + 1)).then_some(text)
}

/// How many values of a test refer to the object of this name.
fn count_mentions(scenario: &Scenario, expected: &Expected, name: &str) -> usize {
    let mut values = Vec::new();
    for script in &scenario.scripts {
        values.extend(&script.returns);
        values.extend(script.writes.iter().flat_map(|(_, written)| written));
    }
    values.extend(scenario.assignments.iter().chain(&expected.values).map(|(_, value)| value));
    values.extend(scenario.all_calls().flat_map(|call| &call.arguments).map(|(_, value)| value));
    let mentions = |value: &&Value| matches!(value, Value::Address(Path { root, .. }) | Value::Name(root) if root == name);
    values.into_iter().filter(mentions).count()
}

/// The field or argument that points to the start of the array `name`, if its type takes a literal.
fn pointer_to_const_text<'a>(
    target: &Target,
    scenario: &'a mut Scenario,
    name: &str,
) -> Option<&'a mut Value> {
    let bindings = Bindings { scope: &target.scope, scenario };
    let types = target.types();
    let start = Value::Address(Path::new(name).then(Step::Index(0)));
    let takes_literal =
        |ty: TypeId| types.pointee(ty).is_some_and(|to| types.is_byte(to) && types[to].is_const);
    let field = scenario.assignments.iter().position(|(path, value)| {
        *value == start && bindings.resolve(path).is_ok_and(|place| takes_literal(place.part.ty))
    });
    if let Some(at) = field {
        let (_, value) = &mut scenario.assignments[at];
        return Some(value);
    }
    let (call, at) = scenario.all_calls().enumerate().find_map(|(number, call)| {
        let callable = bindings.callable(call).ok()?;
        let parameters = callable.bind(call)?.into_iter().map(|at| &callable.parameters[at]);
        let mut arguments = call.arguments.iter().zip(parameters);
        Some((
            number,
            arguments.position(|((_, value), (_, ty))| *value == start && takes_literal(*ty))?,
        ))
    })?;
    let Scenario { calls, observers, clean_up, .. } = scenario;
    let (_, value) =
        &mut calls.iter_mut().chain(observers).chain(clean_up).nth(call)?.arguments[at];
    Some(value)
}
