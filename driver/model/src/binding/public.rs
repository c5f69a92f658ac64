//! What a test names beyond the project's interface. A public test may name none of it.

use super::{Bindings, Misfit, Place};
use crate::case::{Aspect, Call, Expected, Object, Path, Script, Step, Value, is_identifier_char};
use crate::code::SUBJECT_MAIN;
use crate::exposure::Exposure;
use crate::types::{Kind, TypeId};
use crate::vocabulary::{named_arguments, names_in};

impl<'a> Bindings<'a> {
    /// Refuses a public test that names anything private.
    pub(super) fn check_public(&self, expected: &Expected) -> Result<(), Misfit> {
        if !self.scenario.is_public {
            return Ok(());
        }
        match self.private_names(expected).first() {
            Some(name) => Err(format!("`{name}` is no part of the interface")),
            None => Ok(()),
        }
    }

    /// Whether a public test can call this function. One that is a stub for other units is a stub
    /// for such a test too.
    pub fn is_public_function(&self, name: &str) -> bool {
        self.exposure().functions.contains(name)
            && self.scope.stub(name).is_none_or(|(_, stub)| stub.is_seam)
    }

    /// Whether a public test can name this place.
    pub fn is_public_place(&self, path: &Path) -> bool {
        self.private_in_path(path).is_empty()
    }

    /// Whether a public test can write this value.
    pub fn is_public_value(&self, value: &Value) -> bool {
        self.private_in_value(value).is_empty()
    }

    /// What the test reaches into, each once: private functions, variables, types and constants,
    /// fields as `ring.count`, and the real functions that it scripts.
    pub fn private_names(&self, expected: &Expected) -> Vec<String> {
        let scenario = self.scenario;
        let mut found = Vec::new();
        for call in scenario.calls.iter().chain(&scenario.observers).chain(&scenario.clean_up) {
            found.extend(self.private_in_call(call));
        }
        found.extend(scenario.objects.iter().filter_map(|object| self.private_type_of(object)));
        for (path, value) in scenario.assignments.iter().chain(&expected.values) {
            found.extend(self.private_in_path(path));
            found.extend(self.private_in_value(value));
        }
        for script in &scenario.scripts {
            found.extend(self.private_in_script(script));
        }
        for (stub, _) in &expected.stub_counts {
            found.extend(self.private_in_stub(stub));
        }
        for entry in expected.stub_calls.iter().chain(&expected.stub_digests) {
            found.extend(self.private_in_log(entry));
        }
        let mut names = Vec::new();
        for name in found {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn exposure(&self) -> &'a Exposure {
        &self.scope.code.exposure
    }

    fn private_in_call(&self, call: &Call) -> Vec<String> {
        let mut found = Vec::new();
        if !self.is_public_function(&call.function) {
            found.push(call.function.clone());
        } else if let Ok(callable) = self.callable(call) {
            // An argument for `...` is cast to the type that the code takes.
            for at in callable.bind(call).into_iter().flatten().skip(callable.declared_count) {
                found.extend(self.unspellable(callable.parameters[at].1));
            }
        }
        for (path, value) in &call.sets {
            found.extend(self.private_in_path(path));
            found.extend(self.private_in_value(value));
        }
        for (_, value) in &call.arguments {
            found.extend(self.private_in_value(value));
        }
        found
    }

    fn private_type_of(&self, object: &Object) -> Option<String> {
        let ty = self.object_type(object).ok()?;
        (!self.exposure().can_declare(&self.scope.types, ty)).then(|| object.ty.clone())
    }

    fn unspellable(&self, ty: TypeId) -> Option<String> {
        let types = &self.scope.types;
        (!self.exposure().can_spell(types, ty)).then(|| types.spell(ty).unwrap_or_default())
    }

    /// What does not exist is left to `check_types`.
    fn private_in_path(&self, path: &Path) -> Vec<String> {
        let mut found = Vec::from_iter(self.private_variable(&path.root));
        let Ok(mut place) = self.resolve(&Path::new(&path.root)) else { return found };
        for step in &path.steps {
            found.extend(self.private_in_step(place, step));
            let Some(next) = self.step(place, step, None) else { break };
            place = next;
        }
        found
    }

    fn private_variable(&self, name: &str) -> Option<String> {
        let is_global = self.scope.globals.contains_key(name)
            && self.object(name).is_none()
            && self.result(name).is_none();
        (is_global && !self.exposure().globals.contains(name)).then(|| name.to_owned())
    }

    fn private_in_step(&self, from: Place, step: &Step) -> Option<String> {
        let types = &self.scope.types;
        let pointee = if from.whole.is_some() { None } else { types.pointee(from.part.ty) };
        let holder = pointee.unwrap_or(from.part.ty);
        let holder_name = || types.names(holder).into_iter().next();
        match step {
            Step::Field(field) | Step::Arrow(field) | Step::Links(field) => {
                let Kind::Record(id) = types[holder].kind else { return None };
                if self.exposure().records.contains(&id) {
                    return None;
                }
                Some(holder_name().map_or(field.clone(), |name| format!("{name}.{field}")))
            }
            Step::Index(_) | Step::Counter(_) if self.exposure().knows_size(types, holder) => None,
            Step::Index(_) | Step::Counter(_) => Some(types.spell(holder).unwrap_or_default()),
            Step::Cast(spelling) => self.unspellable(self.scope.type_named(spelling)?),
        }
    }

    fn private_in_value(&self, value: &Value) -> Vec<String> {
        match value {
            Value::Name(name) if self.object(name).is_some() || self.result(name).is_some() => {
                Vec::new()
            }
            Value::Name(text) => {
                let names = text.split(|letter| !is_identifier_char(letter) && letter != ':');
                names.filter_map(|name| self.private_constant(name)).collect()
            }
            Value::Address(path) => self.private_in_path(path),
            Value::List(items) => {
                items.iter().flat_map(|item| self.private_in_value(item)).collect()
            }
            Value::Digest(digest) => match &digest.of {
                Aspect::Position(array) => self.private_in_path(array),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// `name` may be that of an enum constant, a macro, a function or a fake.
    fn private_constant(&self, name: &str) -> Option<String> {
        let exposure = self.exposure();
        let name = if name == SUBJECT_MAIN { "main" } else { name };
        if exposure.names.contains(name) || self.is_public_function(name) {
            return None;
        }
        if let Some(ty) = self.scope.stub(name).and_then(|(_, stub)| stub.fake) {
            return self.private_in_fake(ty);
        }
        let code = self.scope.code;
        let exists = self.constant(name).is_some()
            || code.macros.contains(name)
            || code.declaration(name).is_some();
        exists.then(|| name.to_owned())
    }

    /// A test defines a fake, and so must know the types that it takes and gives.
    fn private_in_fake(&self, ty: TypeId) -> Option<String> {
        let types = &self.scope.types;
        let signature = types.signature(ty)?;
        let mut parts = signature.parameters.iter().chain([&signature.result]);
        let private = parts.find(|part| !self.exposure().can_declare(types, **part))?;
        Some(types.spell(*private).unwrap_or_default())
    }

    fn private_in_stub(&self, name: &str) -> Option<String> {
        let (_, stub) = self.scope.stub(name)?;
        if stub.is_seam { Some(name.to_owned()) } else { self.private_in_fake(stub.fake?) }
    }

    fn private_in_script(&self, script: &Script) -> Vec<String> {
        let mut found = Vec::from_iter(self.private_in_stub(&script.stub));
        let signature = self.scope.stub(&script.stub).and_then(|(_, stub)| stub.signature.as_ref());
        if let Some(signature) = signature
            && !script.returns.is_empty()
        {
            found.extend(self.unspellable(self.scope.types[signature.result].plain));
        }
        let written = script.writes.iter().flat_map(|(_, values)| values);
        for value in script.returns.iter().chain(written) {
            found.extend(self.private_in_value(value));
        }
        found
    }

    /// An entry is a call of a stub, such as `hal_write(16, &buffer, "text")`.
    fn private_in_log(&self, entry: &str) -> Vec<String> {
        let (stub, arguments) = entry.split_once('(').unwrap_or((entry, ""));
        let mut found = Vec::from_iter(self.private_in_stub(stub));
        let constants = named_arguments(entry).into_iter().flat_map(names_in);
        found.extend(constants.filter_map(|name| self.private_constant(name)));
        let unescaped = arguments.replace("\\\\", "").replace("\\\"", "");
        for unquoted in unescaped.split('"').step_by(2) {
            // A word after a dot is a field.
            let paths = unquoted.split(|letter| !is_identifier_char(letter) && letter != '.');
            for word in paths.filter_map(|path| path.split('.').next()) {
                found.extend(self.private_variable(word));
            }
        }
        found
    }
}
