//! Chooses what a public test asserts, among all that a caller could see of its run.
//!
//! It asserts what the tested call and the observers give. The fields of a struct that the interface
//! manages are its own affair even where a header shows them, so only a few are asserted.

use evocov_analysis::interface::is_text;
use evocov_executor::{Target, Worker, record_once};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Path, Scenario, Step, Value};
use evocov_model::code::{ERRNO, FAKE_LIBC};
use evocov_model::port::WRITES;
use evocov_model::reach::Reach;
use evocov_model::scope::Scope;
use evocov_model::types::Kind;
use evocov_search::tuning::endings::FEW_FIELDS;

use super::hooks;
use super::variables::takes;

type RecordedValues = (Path, Value);

pub struct AssertionChooser<'c> {
    target: &'c Target<'c>,
    /// What could be seen before the tested call.
    before: Vec<RecordedValues>,
    stub_counts_before: Vec<(String, u32)>,
}

impl<'c> AssertionChooser<'c> {
    pub fn new(
        target: &'c Target<'c>,
        worker: &mut Worker,
        scenario: &Scenario,
        step_limit: u32,
    ) -> Result<Self> {
        let mut before = Expected::default();
        if scenario.calls.len() > 1 && !target.scope.tests_by_thunk(scenario) {
            let mut prepared = Scenario {
                failing_allocations: Vec::new(),
                observers: Vec::new(),
                clean_up: Vec::new(),
                ..scenario.clone()
            };
            prepared.calls.pop();
            if let Some(recording) = record_once(target, worker, &prepared, step_limit)? {
                before = recording.expected;
            }
        }
        Ok(Self { target, before: before.values, stub_counts_before: before.stub_counts })
    }

    /// The calls that leave the project while a state is prepared are no concern of a function that has
    /// none of its own, as `reach` shows. Asserting them would fail its tests when an initialiser changes.
    pub fn forget_preparation(&self, reach: &Reach, expected: &mut Expected) {
        if expected.stub_counts == self.stub_counts_before && !self.target.scope.has_stubs_in(reach)
        {
            expected.stub_counts.clear();
            expected.stub_calls.clear();
            expected.stub_digests.clear();
        }
    }

    /// Leaves what the test asserts. That includes the places that `is_wanted` accepts.
    pub fn choose(
        &self,
        scenario: &Scenario,
        expected: &mut Expected,
        is_wanted: impl Fn(&Path) -> bool,
    ) {
        let bindings = Bindings { scope: &self.target.scope, scenario };
        hooks::forget_calls(bindings.scope, expected);
        forget_private_calls(bindings, expected);
        // What a test of C++ records is what its accessors give.
        if bindings.scope.tests_by_thunk(scenario) {
            super::accessors::forget_repetitions(bindings, expected, is_wanted);
            return;
        }
        let all = &expected.values;
        let is_chosen = |own: &&RecordedValues| is_wanted(&own.0) || self.is_output(bindings, own);
        let mut chosen = Vec::from_iter(all.iter().filter(is_chosen));
        chosen.extend(self.few_fields(bindings, all));
        if chosen.is_empty()
            && expected.stub_counts.is_empty()
            && expected.freed.is_empty()
            && !expected.frees_all
        {
            // The call has changed nothing, which is then what the test shows.
            let (fields, plain): (Vec<_>, Vec<_>) =
                all.iter().partition(|own| self.is_managed(bindings, &own.0));
            chosen
                .extend(if plain.is_empty() { fields } else { plain }.into_iter().take(FEW_FIELDS));
        }
        expected.values = with_guards(all, &chosen);
    }

    fn is_output(&self, bindings: Bindings, own: &RecordedValues) -> bool {
        let (scenario, root) = (bindings.scenario, own.0.root.as_str());
        let tested = scenario.calls.last().expect("a scenario has a call");
        // What the C library leaves in `errno` changes with every call that a refactoring adds.
        if root == ERRNO && !self.sets_errno(tested) {
            return false;
        }
        let gives = |call: &Call| call.result.as_deref() == Some(root);
        // What a preparing call has done to files is not this test's concern.
        let is_global =
            bindings.object(root).is_none() && bindings.result(root).is_none() && root != FAKE_LIBC;
        let is_direct = (is_global && self.is_set_by(tested, scenario, &own.0))
            || gives(tested)
            || (takes(tested, root) && bindings.result(root).is_none());
        (is_direct || !self.before.contains(own)) && !self.is_managed(bindings, &own.0)
    }

    fn sets_errno(&self, tested: &Call) -> bool {
        let program = &self.target.services().interface.program;
        let callable = self.target.scope.callable(&tested.function);
        callable.is_some_and(|(number, _)| program.effects(number).sets_errno)
    }

    /// Whether a variable is an output of the tested call even where that leaves it as it was. Of a
    /// struct, such as a library's statistics, most parts are the outputs of other calls.
    fn is_set_by(&self, tested: &Call, scenario: &Scenario, path: &Path) -> bool {
        let Some((number, _)) = self.target.scope.callable(&tested.function) else { return false };
        let program = &self.target.services().interface.program;
        let is_in_series = scenario
            .calls
            .iter()
            .rev()
            .nth(1)
            .is_some_and(|before| before.function == tested.function);
        is_in_series || (path.steps.len() <= 1 && program.is_written_by(number, &path.root))
    }

    /// Of the fields that the tested call has set: those of its result, or any if nothing observes them.
    /// A printer leaves no need for them.
    fn few_fields<'v>(
        &self,
        bindings: Bindings,
        all: &'v [RecordedValues],
    ) -> Vec<&'v RecordedValues> {
        let (scenario, types) = (bindings.scenario, self.target.types());
        let prints =
            |call: &Call| bindings.callable(call).is_ok_and(|own| is_text(types, own.result));
        if scenario.observers.iter().any(prints) {
            return Vec::new();
        }
        let (_, prepared) = scenario.calls.split_last().expect("a scenario has a call");
        let is_known =
            |call: &Call, root: &str| takes(call, root) || call.result.as_deref() == Some(root);
        let is_result = |root: &str| {
            !prepared.iter().chain(&scenario.observers).any(|call| is_known(call, root))
        };
        let mut fields = Vec::from_iter(all.iter().filter(|own @ (path, value)| {
            !matches!(value, Value::NotNull | Value::Address(_))
                && (scenario.observers.is_empty() || is_result(&path.root))
                && !self.before.contains(own)
                && self.is_managed(bindings, path)
        }));
        let is_zero =
            |value: &Value| matches!(value, Value::Int(0) | Value::Float(0.0) | Value::Null);
        fields.sort_by_key(|(path, value)| (is_zero(value), path.steps.len()));
        // A zero says something only where there is nothing else.
        let telling = fields.iter().filter(|(_, value)| !is_zero(value)).count();
        fields.truncate(telling.clamp(1, FEW_FIELDS));
        fields
    }

    /// Whether a place lies in or behind a field of a struct that a caller gets from calls.
    pub fn is_managed(&self, bindings: Bindings, path: &Path) -> bool {
        let (types, managed) = (self.target.types(), &self.target.services().interface.managed);
        let mut holder = Path::new(&path.root);
        for step in &path.steps {
            if matches!(step, Step::Field(_) | Step::Arrow(_) | Step::Links(_))
                && let Ok(place) = bindings.resolve(&holder)
                && let Kind::Record(id) =
                    types[types.pointee(place.part.ty).unwrap_or(place.part.ty)].kind
                && managed.contains(&id)
            {
                return true;
            }
            holder.steps.push(step.clone());
        }
        false
    }
}

/// The chosen values in the order of `all`, each after the pointers that lead to it or to what it names.
pub fn with_guards(all: &[RecordedValues], chosen: &[&RecordedValues]) -> Vec<RecordedValues> {
    let leads_to =
        |guard: &Path, path: &Path| guard.root == path.root && path.steps.starts_with(&guard.steps);
    let is_needed = |(guard, _): &&RecordedValues| {
        chosen.iter().any(|(path, value)| {
            leads_to(guard, path) || matches!(value, Value::Address(place) if guard != place && leads_to(guard, place))
        })
    };
    all.iter().filter(is_needed).cloned().collect()
}

/// The log counts its entries, so it ends before the first that shows the name of something private.
fn forget_private_calls(bindings: Bindings, expected: &mut Expected) {
    if bindings.scope.has_volatile_objects()
        && expected.stub_counts.extract_if(.., |(name, _)| name == WRITES).count() > 0
    {
        expected.stub_calls.clear();
        expected.stub_digests.clear();
    }
    let is_public = |entry: &&String| {
        let alone = Expected { stub_calls: vec![(*entry).clone()], ..Expected::default() };
        bindings.private_names(&alone).is_empty() && !writes_static(bindings.scope, entry)
    };
    let public = expected.stub_calls.iter().take_while(is_public).count();
    if public < expected.stub_calls.len() {
        expected.stub_calls.truncate(public);
        expected.stub_digests.clear();
    }
}

/// Whether an entry of the log is a write to a static volatile variable or to a part of one, as `ticks = 1` is.
fn writes_static(scope: &Scope, entry: &str) -> bool {
    let Some((written, _)) = entry.split_once(" = ") else { return false };
    let whole_names = written.match_indices('_').map(|(end, _)| &written[..end]).chain([written]);
    let mut names = whole_names.flat_map(|name| scope.units.iter().map(move |code| (name, code)));
    names.any(|(name, code)| {
        // A static pointer gives its name to the register that it points to.
        code.globals
            .get(name)
            .is_some_and(|own| own.is_static && code.types.pointee(own.ty).is_none())
    })
}
