//! Replaces the numbers in a test by the names that the code has for them in those places.

use evocov_analysis::flow::{Holder, HolderKeys, ValueFlow, Wish};
use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Path, Step, Test, Value};
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, TypeId};
use evocov_model::vocabulary::{names_in, with_arguments, with_recorded_names};

pub fn name_inputs(scope: &Scope, flow: &ValueFlow, test: &mut Test) {
    let original = test.clone();
    let (speller, scenario) = (Speller::new(scope, flow, &original), &mut test.scenario);
    for (path, value) in &mut scenario.assignments {
        speller.place(path, value);
    }
    for call in
        scenario.calls.iter_mut().chain(&mut scenario.observers).chain(&mut scenario.clean_up)
    {
        speller.call(call);
    }
    for script in &mut scenario.scripts {
        let signature = scope.stub(&script.stub).and_then(|(_, stub)| stub.signature.as_ref());
        let Some(signature) = signature else { continue };
        for value in &mut script.returns {
            speller.value(&speller.keys.result(&script.stub), signature.result, value);
        }
    }
}

pub fn name_outputs(scope: &Scope, flow: &ValueFlow, test: &mut Test) {
    let original = test.clone();
    let speller = Speller::new(scope, flow, &original);
    for (path, value) in &mut test.expected.values {
        speller.place(path, value);
    }
    for call in &mut test.expected.stub_calls {
        *call = speller.logged_call(call);
    }
}

/// Where a new recording has the value that an `old` one had, it gets the same spelling.
pub fn keep_spellings(scope: &Scope, old: &Expected, new: &mut Expected) {
    let number = |value: &Value| match value {
        Value::Int(number) => Some(*number),
        Value::Name(name) => scope.code.constant(name),
        _ => None,
    };
    for (path, value) in &mut new.values {
        if let Some(recorded) = old.value(path)
            && number(recorded).is_some_and(|recorded| number(value) == Some(recorded))
        {
            value.clone_from(recorded);
        }
    }
    for (call, recorded) in new.stub_calls.iter_mut().zip(&old.stub_calls) {
        *call = with_recorded_names(scope.code, call, recorded);
    }
}

struct Speller<'a> {
    scope: &'a Scope<'a>,
    flow: &'a ValueFlow,
    keys: HolderKeys<'a>,
    test: &'a Test,
}

impl<'a> Speller<'a> {
    fn new(scope: &'a Scope<'a>, flow: &'a ValueFlow, test: &'a Test) -> Self {
        Self { scope, flow, keys: HolderKeys::of(scope.code), test }
    }

    fn bindings(&self) -> Bindings<'_> {
        Bindings { scope: self.scope, scenario: &self.test.scenario }
    }

    fn name(&self, holder: &Holder, ty: TypeId, number: i128) -> Option<String> {
        let Scope { types, code, .. } = self.scope;
        let may_spell =
            |name: &str| !self.test.scenario.is_public || code.exposure.names.contains(name);
        let mut constants = types.constants(ty).iter();
        if let Some((name, _)) = constants.find(|(name, own)| *own == number && may_spell(name)) {
            return Some(name.clone());
        }
        if !matches!(types[ty].kind, Kind::Int { .. } | Kind::Enum(_)) || types[ty].size > 8 {
            return None;
        }
        let wish = Wish {
            code,
            functions: [&self.test.function, self.test.called()],
            may_spell: &may_spell,
        };
        // A variable of the test would hide a constant of its name.
        let is_hidden = |name: &str| self.bindings().resolve(&Path::new(name)).is_ok();
        self.flow.name(holder, number, &wish).filter(|text| !names_in(text).any(is_hidden))
    }

    fn value(&self, holder: &Holder, ty: TypeId, value: &mut Value) {
        if let Value::Int(number) = value
            && let Some(name) = self.name(holder, ty, *number)
        {
            *value = Value::Name(name);
        }
    }

    fn call(&self, call: &mut Call) {
        for (path, value) in &mut call.sets {
            self.place(path, value);
        }
        let Ok(callable) = self.bindings().callable(call) else { return };
        for ((index, (_, ty)), (_, value)) in
            callable.declared().iter().enumerate().zip(&mut call.arguments)
        {
            self.value(&self.keys.parameter(&call.function, index), *ty, value);
        }
    }

    fn place(&self, path: &Path, value: &mut Value) {
        let Ok(place) = self.bindings().resolve(path) else { return };
        let is_in_buffer = self.scope.types.is_byte(place.part.ty)
            && matches!(path.steps.last(), Some(Step::Index(_)));
        if !is_in_buffer && let Some(holder) = self.holder(path) {
            self.value(&holder, place.part.ty, value);
        }
    }

    /// The last field on a path, or else what the code knows its root as.
    fn holder(&self, path: &Path) -> Option<Holder> {
        let (bindings, keys, scenario) = (self.bindings(), &self.keys, &self.test.scenario);
        if let Some(at) =
            path.steps.iter().rposition(|step| matches!(step, Step::Field(_) | Step::Arrow(_)))
        {
            let to_field = Path { root: path.root.clone(), steps: path.steps[..=at].to_vec() };
            let (record, number) = bindings.resolve(&to_field).ok()?.part.field?;
            let field = &self.scope.types.record(record).fields[number as usize];
            return Some(keys.field(record, field.name.as_ref()?));
        }
        let mut calls = scenario.calls.iter().chain(&scenario.observers);
        if let Some(call) = calls.clone().find(|call| call.result.as_ref() == Some(&path.root)) {
            return Some(keys.result(&call.function));
        }
        if bindings.object(&path.root).is_none() {
            return Some(keys.global(&path.root));
        }
        let is_it = |value: &Value| matches!(value, Value::Address(to) if to.root == path.root);
        let passed = calls.find_map(|call| {
            Some(keys.parameter(
                &call.function,
                call.arguments.iter().position(|(_, value)| is_it(value))?,
            ))
        });
        passed.or_else(|| {
            let is_written = |(_, objects): &&(u32, Vec<Value>)| {
                objects.contains(&Value::Name(path.root.clone()))
            };
            scenario.scripts.iter().find_map(|script| {
                let (number, _) = script.writes.iter().find(is_written)?;
                Some(keys.parameter(&script.stub, *number as usize - 1))
            })
        })
    }

    fn logged_call(&self, call: &str) -> String {
        let stub = call.split('(').next().unwrap_or_default();
        let signature = self.scope.stub(stub).and_then(|(_, stub)| stub.signature.as_ref());
        with_arguments(call, |index, argument| {
            let ty = *signature?.parameters.get(index)?;
            self.name(&self.keys.parameter(stub, index), ty, argument.parse::<i64>().ok()?.into())
        })
    }
}
