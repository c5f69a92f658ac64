//! What `accept` would make of a test that fails.

use evocov_build::Subject;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Test, Value};
use evocov_model::constraints::{BREAKS_CONSTRAINT, BREAKS_PRECONDITION};
use evocov_model::ids::UnitId;
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, TypeId};

use crate::recorder::Recorded;

pub enum Fate {
    Recorded(Box<Test>),
    /// With the reason.
    Removed(String),
    /// An input that used to be fine now goes wrong, in this way. That is a regression unless the user says
    /// otherwise, and this test may be all that shows it.
    Crashing(String),
    /// It cannot be recorded, and must stay. The remedy is followed by the name of its file.
    Stuck {
        reason: String,
        remedy: String,
    },
}

/// For a test whose function has gone from the unit, or cannot be called as it was.
pub fn of_uncallable(subject: &Subject, unit: UnitId, old: &Test) -> Fate {
    let function = old.called();
    let reason = format!("there is no function `{function}` to call");
    if !old.is_users(subject.codes[unit]) {
        return Fate::Removed(reason);
    }
    match new_home(subject, unit, function) {
        Some(home) => Fate::Stuck {
            reason: format!("`{function}` is now in {home}"),
            remedy: format!("move it to the tests of {home}, or delete it; it is"),
        },
        None => needs_new_name(reason),
    }
}

/// For a test whose inputs were `carried` over to today's code, and then `recorded`.
pub fn of_carried(scope: &Scope, old: &Test, carried: &Test, recorded: Recorded) -> Fate {
    let is_users = old.is_users(scope.code);
    let calls = &carried.scenario.calls;
    let lost = old
        .scenario
        .calls
        .iter()
        .find(|call| calls.iter().all(|kept| kept.function != call.function));
    match (recorded, lost) {
        (_, Some(call)) if is_users => {
            needs_new_name(format!("its call of `{}` can no longer be made", call.function))
        }
        (Ok(new), _) => Fate::Recorded(Box::new(new)),
        (Err(reason), _) if is_users => {
            Fate::Stuck { reason, remedy: "fix the code, or edit or delete the test".to_owned() }
        }
        (Err(reason), _)
            if lost.is_some()
                || reason == BREAKS_PRECONDITION
                || reason.contains(BREAKS_CONSTRAINT)
                || is_ruled_out(scope, carried)
                || has_invented_inputs(old, carried)
                || forges_opaque_object(scope, carried) =>
        {
            Fate::Removed(format!("its input no longer suits the code ({reason})"))
        }
        (Err(reason), _) => Fate::Crashing(reason),
    }
}

fn needs_new_name(reason: String) -> Fate {
    Fate::Stuck { reason, remedy: "give it the function's new name, or delete it".to_owned() }
}

/// Whether the user's constraints no longer allow the inputs.
fn is_ruled_out(scope: &Scope, test: &Test) -> bool {
    Bindings { scope, scenario: &test.scenario }.check(&Expected::default()).is_err()
}

/// Whether a new field has been left zero, or a new parameter null. That says nothing against the code.
fn has_invented_inputs(old: &Test, carried: &Test) -> bool {
    let nulls = |test: &Test| {
        let arguments = test.scenario.calls.iter().flat_map(|call| &call.arguments);
        arguments.filter(|(_, value)| *value == Value::Null).count()
    };
    old.misfit.is_some() || nulls(carried) > nulls(old)
}

/// Whether a test fills in or changes a struct that callers cannot see into and get from a function. Such a state was
/// only ever valid as far as the code of that day looked at it, so a crash on it says nothing either.
fn forges_opaque_object(scope: &Scope, test: &Test) -> bool {
    let (types, exposure) = (&scope.types, &scope.code.exposure);
    let is_made = |ty| {
        scope.callables.iter().any(|maker| {
            exposure.functions.contains(&maker.declaration.name)
                && types.pointee(maker.result).is_some_and(|made| types.same(made, ty))
        })
    };
    let is_opaque = |ty: TypeId| {
        matches!(types[ty].kind, Kind::Record(id) if !exposure.records.contains(&id)) && is_made(ty)
    };
    let (scenario, bindings) = (&test.scenario, Bindings { scope, scenario: &test.scenario });
    let type_of = |name: &String| Some(bindings.resolve(&Path::new(name)).ok()?.part.ty);
    let declared = scenario.objects.iter().filter_map(|object| type_of(&object.name));
    let changed = scenario.calls.iter().flat_map(|call| &call.sets);
    let changed = changed.filter_map(|(path, _)| types.pointee(type_of(&path.root)?));
    declared.chain(changed).any(is_opaque)
}

/// Another unit that has a function which `unit` has lost.
fn new_home<'a>(subject: &'a Subject, unit: UnitId, function: &str) -> Option<&'a str> {
    let has = |unit: &UnitId| subject.codes[*unit].function(function).is_some();
    if has(&unit) {
        return None;
    }
    let home = UnitId::all(subject.units.len()).find(has)?;
    Some(&subject.units[home].name)
}
