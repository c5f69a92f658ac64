//! Keeps the number and the sizes of allocations out of a public test, where they would show as calls
//! of the allocator that the test gives the code. No test gets an allocator that gives one block twice.

use evocov_analysis::names;
use evocov_executor::{Recording, Target, Worker, record_once};
use evocov_model::Result;
use evocov_model::case::{Expected, Scenario, Value};
use evocov_model::scope::{Scope, Stub};

/// Whether a fake stands for `malloc` or the like: it is `void *f(size_t)`, or is named as an allocator.
fn allocates(scope: &Scope, stub: &Stub) -> bool {
    let types = &scope.types;
    let (Some(_), Some(signature)) = (stub.fake, &stub.signature) else { return false };
    let is_size =
        |ty| types.is_integer(ty) && !types.is_signed(ty) && types[ty].size == types.pointer_size;
    types.pointee(signature.result).is_some_and(|to| types.is_void(to))
        && (matches!(signature.parameters[..], [only] if is_size(only))
            || names::is_allocator(&stub.name))
}

/// The destructor of a caller's own data has the same type as `free`, so it also takes an allocator
/// beside it to tell.
fn deallocates(scope: &Scope, stub: &Stub) -> bool {
    stub.fake.is_some()
        && names::is_deallocator(&stub.name)
        && scope.stubs.iter().any(|other| allocates(scope, other))
}

fn is_hook(scope: &Scope, name: &str) -> bool {
    scope.stub(name).is_some_and(|(_, stub)| allocates(scope, stub) || deallocates(scope, stub))
}

/// Whether a test of this unit can give the code an allocator at all.
pub fn any(scope: &Scope) -> bool {
    scope.stubs.iter().any(|stub| allocates(scope, stub))
}

/// The log goes too, since its entries are numbered among all calls.
pub fn forget_calls(scope: &Scope, expected: &mut Expected) {
    if expected.stub_counts.extract_if(.., |(name, _)| is_hook(scope, name)).count() > 0 {
        expected.stub_calls.clear();
        expected.stub_digests.clear();
    }
}

/// The scenario with the C library's functions for the hooks that it calls, where it still takes its
/// goals. A hook that only returns null stays. `None` if one has to hand out memory of a fixed size to a
/// public test, or one block twice to any.
pub fn with_real_allocator(
    target: &Target,
    worker: &mut Worker,
    scenario: Scenario,
    recording: &Recording,
    step_limit: u32,
) -> Result<Option<Scenario>> {
    let scope = &target.scope;
    let hands_out_memory = |scenario: &Scenario, name: &str| {
        let mut own = scenario.scripts.iter().filter(|script| script.stub == name);
        own.any(|script| script.returns.iter().any(|value| *value != Value::Null))
    };
    let called = recording.expected.stub_counts.iter().map(|(name, _)| name.as_str());
    let hooks = Vec::from_iter(called.filter(|name| is_hook(scope, name)));
    let mut real = scenario.clone();
    for (_, stub) in hooks.iter().filter_map(|name| scope.stub(name)) {
        let same = scope
            .library
            .iter()
            .find(|own| stub.fake.is_some_and(|ty| scope.types.same(ty, own.ty)));
        if let Some(function) = same
            && (!allocates(scope, stub) || hands_out_memory(&scenario, &stub.name))
        {
            replace(&mut real, &stub.name, &function.name);
        }
    }
    let mut best = scenario;
    if real != best
        && let Some(again) = record_once(target, worker, &real, step_limit)?
        && again.expected.freed == recording.expected.freed
        && recording.goals.iter().all(|goal| again.goals.binary_search(goal).is_ok())
    {
        best = real;
    }
    let is_unfit = |(name, count): &(String, u32)| {
        let mut scripts = best.scripts.iter().filter(|script| script.stub == *name);
        is_hook(scope, name)
            && hands_out_memory(&best, name)
            && (best.is_public || scripts.any(|script| repeats_block(&script.returns, *count)))
    };
    Ok((!recording.expected.stub_counts.iter().any(is_unfit)).then_some(best))
}

/// Whether so many calls get one pointer twice from a script, whose last result repeats.
fn repeats_block(results: &[Value], calls: u32) -> bool {
    let given = results.iter().chain(results.last()).take(calls as usize);
    let blocks = Vec::from_iter(given.filter(|value| **value != Value::Null));
    blocks.iter().enumerate().any(|(at, block)| blocks[..at].contains(block))
}

fn replace(scenario: &mut Scenario, fake: &str, function: &str) {
    let passed =
        scenario.calls.iter_mut().flat_map(|call| &mut call.arguments).map(|(_, value)| value);
    for value in passed.chain(scenario.assignments.iter_mut().map(|(_, value)| value)) {
        if matches!(value, Value::Name(name) if name == fake) {
            *value = Value::Name(function.to_owned());
        }
    }
    scenario.scripts.retain(|script| script.stub != fake);
    scenario.drop_unused_objects();
}
