//! Ties the names in a test case to the code as it is today. A test for which that fails is stale.

mod public;

use crate::callable::Callable;
use crate::case::{Aspect, Call, Digest, Expected, Object, Path, Scenario, Script, Step, Value};
use crate::code::Parameter;
use crate::cxx::How;
use crate::layout::Leaf;
use crate::scope::Scope;
use crate::types::{Kind, TypeId};
use crate::vocabulary::named_arguments;

/// The largest object that a test may declare, in bytes.
pub const LARGEST_OBJECT: u64 = 512 << 10;

/// Why a test does not fit.
pub type Misfit = String;

#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    pub scope: &'a Scope<'a>,
    pub scenario: &'a Scenario,
}

/// What a path leads to.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Its offset is within the root, or within what the last pointer followed points to.
    pub part: Leaf,
    /// `Some` for a whole array object, of which `part` is the first element.
    pub whole: Option<u64>,
    /// For an element, how many there are from it on; 0 if it is one past the end.
    pub room: Option<u64>,
    pub is_indirect: bool,
    pub is_read_only: bool,
}

impl<'a> Bindings<'a> {
    pub fn object(&self, name: &str) -> Option<&'a Object> {
        self.scenario.objects.iter().find(|object| object.name == name)
    }

    pub fn object_type(&self, object: &Object) -> Result<TypeId, Misfit> {
        let ty = self.scope.type_named(&object.ty).filter(|ty| self.scope.types[*ty].size > 0);
        ty.ok_or_else(|| format!("there is no type `{}`", object.ty))
    }

    /// An object's size in bytes, with its flexible array.
    pub fn object_size(&self, object: &Object) -> Result<u64, Misfit> {
        let (types, ty) = (&self.scope.types, self.object_type(object)?);
        let size = match types.flexible_member(ty) {
            Some((field, element)) => {
                let flexible = object.flexible_len.saturating_mul(types[element].size);
                types[ty].size.max(flexible.saturating_add(field.bit_offset / 8))
            }
            None => types[ty].size,
        };
        let size = Some(size.saturating_mul(object.len.unwrap_or(1)));
        size.filter(|size| (1..=LARGEST_OBJECT).contains(size))
            .ok_or_else(|| format!("`{}` must have 1 to {LARGEST_OBJECT} bytes", object.name))
    }

    pub fn callable(&self, call: &Call) -> Result<&'a Callable, Misfit> {
        let free = Some(&self.scope.free).filter(|free| free.declaration.name == call.function);
        let found = self.scope.callable(&call.function).map(|(_, callable)| callable).or(free);
        let callable = found.ok_or_else(|| format!("there is no function `{}`", call.function))?;
        callable.unsupported.clone().map_or(Ok(callable), Err)
    }

    /// The number of the call whose result has this name, among `Scenario::all_calls`.
    pub fn result(&self, name: &str) -> Option<usize> {
        self.scenario.all_calls().position(|call| call.result.as_deref() == Some(name))
    }

    /// The call whose result has this name.
    pub fn giver(&self, name: &str) -> Option<&'a Call> {
        self.scenario.all_calls().find(|call| call.result.as_deref() == Some(name))
    }

    /// The value of an enum constant or a macro, or of several that are joined as flags.
    pub fn constant(&self, text: &str) -> Option<i128> {
        self.scope.code.constant(text)
    }

    pub fn resolve(&self, path: &Path) -> Result<Place, Misfit> {
        let types = &self.scope.types;
        let object = self.object(&path.root);
        let ty = match (object, self.giver(&path.root)) {
            (Some(object), _) => self.object_type(object)?,
            (_, Some(call)) => self.callable(call)?.result,
            _ => *self
                .scope
                .globals
                .get(path.root.as_str())
                .ok_or_else(|| format!("there is no variable `{}`", path.root))?,
        };
        let (whole, is_read_only) =
            (object.and_then(|object| object.len), object.is_none() && types.is_read_only(ty));
        let mut place =
            Place { part: Leaf::whole(0, ty), whole, room: None, is_indirect: false, is_read_only };
        for step in &path.steps {
            let flexible_len =
                if place.is_indirect { None } else { object.map(|object| object.flexible_len) };
            place = self
                .step(place, step, flexible_len)
                .ok_or_else(|| format!("`{path}` does not exist"))?;
        }
        Ok(place)
    }

    fn step(&self, from: Place, step: &Step, flexible_len: Option<u64>) -> Option<Place> {
        let types = &self.scope.types;
        let mut place = Place { whole: None, room: None, ..from };
        match (step, from.whole, &types[from.part.ty].kind) {
            _ if from.room == Some(0) => return None,
            (Step::Counter(_), ..) => return self.step(from, &Step::Index(0), flexible_len),
            (Step::Index(index), Some(len), _) => {
                place.room = Some(len.checked_sub(*index)?);
                place.part = from.part.element(types, from.part.ty, *index);
            }
            (_, Some(_), _) => return None,
            (Step::Index(_), _, Kind::Pointer(to)) if types[*to].size > 0 => {
                (place.part, place.is_indirect, place.room) =
                    (Leaf::whole(0, *to), true, Some(u64::MAX));
            }
            (Step::Cast(spelling), _, Kind::Pointer(to)) if types.is_void(*to) => {
                place.part.ty = self.scope.type_named(spelling)?;
            }
            (Step::Links(name), _, Kind::Pointer(to)) => {
                place.part = types.step(Leaf::whole(0, *to), &Step::Field(name.clone()))?;
                (place.whole, place.is_indirect) = (Some(u32::MAX.into()), true);
                types.same(place.part.ty, from.part.ty).then_some(())?;
            }
            (Step::Arrow(name), _, Kind::Pointer(to)) => {
                place.part = types.step(Leaf::whole(0, *to), &Step::Field(name.clone()))?;
                place.is_indirect = true;
            }
            (Step::Index(index), _, Kind::Array { len, .. }) => {
                let len = len.filter(|len| *len > 0).or(flexible_len).unwrap_or(u64::MAX);
                (place.room, place.part) =
                    (Some(len.checked_sub(*index)?), types.step(from.part, step)?);
            }
            _ => place.part = types.step(from.part, step)?,
        }
        Some(place)
    }

    /// Whether the test fits the code, keeps to the user's constraints and, if it is public, to the
    /// interface.
    pub fn check(&self, expected: &Expected) -> Result<(), Misfit> {
        self.check_types(expected)?;
        self.check_public(expected)?;
        self.check_constraints(expected)
    }

    /// Whether all that the scenario sets and calls, and all that is expected, still fits.
    pub fn check_types(&self, expected: &Expected) -> Result<(), Misfit> {
        for object in &self.scenario.objects {
            self.object_size(object)?;
        }
        for (number, call) in self.scenario.all_calls().enumerate() {
            self.check_call(number, call)?;
        }
        self.check_ending(expected)?;
        for (path, value) in &self.scenario.assignments {
            let place = self.check_value(path, value)?;
            if place.is_indirect
                || (place.is_read_only && !self.scope.writable.contains_key(path.root.as_str()))
                || self.result(&path.root).is_some()
                || *value == Value::NotNull
                || path.steps.iter().any(|step| matches!(step, Step::Cast(_)))
            {
                return Err(format!("`{path}` cannot be set to {value}"));
            }
        }
        self.scenario.scripts.iter().try_for_each(|script| self.check_script(script))?;
        for (path, value) in &expected.values {
            if !self.compares_pointers(path, value) {
                self.check_value(path, value)?;
            }
        }
        if let Some(name) = expected
            .freed
            .iter()
            .find(|name| !self.object(name).is_some_and(|object| object.on_heap))
        {
            return Err(format!("`{name}` is no object on the heap"));
        }
        let mut logged = expected.stub_calls.iter().flat_map(|call| named_arguments(call));
        if let Some(name) = logged.find(|name| self.constant(name).is_none()) {
            return Err(format!("there is no constant `{name}`"));
        }
        match expected.stub_counts.iter().find(|(name, _)| self.scope.stub(name).is_none()) {
            Some((name, _)) => Err(format!("`{name}` is no longer a stub")),
            None => Ok(()),
        }
    }

    /// Observers and a clean-up follow a call that returns, and nothing is asserted after them.
    fn check_ending(&self, expected: &Expected) -> Result<(), Misfit> {
        let Scenario { calls, observers, clean_up, .. } = self.scenario;
        let is_free = |call: &&Call| self.scope.callable(&call.function).is_none();
        if let Some(call) = calls.iter().chain(observers).find(is_free) {
            return Err(format!("only a clean-up can call `{}`", call.function));
        }
        if observers.is_empty() && clean_up.is_empty() {
            return Ok(());
        }
        let is_delete = |call: &Call| {
            self.scope.code.member(&call.function).is_some_and(|own| own.how == How::Delete)
        };
        if self.scope.tests_by_thunk(self.scenario)
            && !(observers.is_empty() && clean_up.iter().all(is_delete))
        {
            return Err("only `delete` can follow the tested call in a test of C++".to_owned());
        }
        if expected.trap.is_some() {
            return Err("nothing can follow a call that traps".to_owned());
        }
        let mut late = clean_up.iter().filter_map(|call| call.result.as_ref());
        match late.find(|name| expected.values.iter().any(|(path, _)| path.root == **name)) {
            Some(name) => Err(format!("`{name}` is given only after the assertions")),
            None => Ok(()),
        }
    }

    /// Whether a pointer is expected to be the same as one that a call has given.
    fn compares_pointers(&self, path: &Path, value: &Value) -> bool {
        let is_pointer = |path: &Path| {
            self.resolve(path).is_ok_and(|place| {
                place.whole.is_none() && self.scope.types.pointee(place.part.ty).is_some()
            })
        };
        let Value::Name(name) = value else { return false };
        self.result(name).is_some() && is_pointer(&Path::new(name)) && is_pointer(path)
    }

    fn check_call(&self, number: usize, call: &Call) -> Result<(), Misfit> {
        let (callable, types) = (self.callable(call)?, &self.scope.types);
        let numbers = callable
            .bind(call)
            .ok_or_else(|| format!("`{}` does not take these arguments", call.function))?;
        if call.result.is_some() && types.is_void(callable.result) {
            return Err(format!("`{}` returns nothing", call.function));
        }
        for (path, value) in &call.sets {
            self.check_set_between_calls(path, value)?;
        }
        for ((name, value), (parameter, ty)) in
            call.arguments.iter().zip(numbers.into_iter().map(|at| &callable.parameters[at]))
        {
            if *name != parameter.name
                && callable.parameters.iter().any(|(other, _)| other.name == *name)
            {
                return Err(format!("the parameter `{name}` of `{}` has moved", call.function));
            }
            self.check_handle(callable, parameter, value)?;
            match value {
                Value::Name(result)
                    if self.result(result).is_some_and(|earlier| earlier < number) =>
                {
                    let given = self.resolve(&Path::new(result))?.part.ty;
                    let are_pointers = types.pointee(given).and(types.pointee(*ty)).is_some();
                    (are_pointers || (types.is_integer(given) && types.same(given, *ty)))
                        .then_some(())
                        .ok_or_else(|| format!("`{result}` does not fit `{name}`"))?;
                }
                // A pointer that an earlier call has stored.
                Value::Name(object)
                    if self.object(object).is_some_and(|object| {
                        object.len.is_none()
                            && self.object_type(object).is_ok_and(|own| {
                                let is_untyped =
                                    types.pointee(*ty).is_some_and(|to| types.is_void(to));
                                types.same(own, *ty) || (is_untyped && types.pointee(own).is_some())
                            })
                    }) => {}
                _ => self.check_scalar(Leaf::whole(0, *ty), value, name)?,
            }
        }
        Ok(())
    }

    /// Only a number, and no bit-field, can be set just before a call. In C it may also be in an object of the
    /// test, or in one that a result or such an object points to.
    fn check_set_between_calls(&self, path: &Path, value: &Value) -> Result<(), Misfit> {
        let types = &self.scope.types;
        let place = self.check_value(path, value)?;
        let is_number = types.spell_plainly(place.part.ty).is_some() && place.part.bits.is_none();
        let is_global = self.object(&path.root).is_none() && self.result(&path.root).is_none();
        let is_reached = match path.steps.split_first() {
            _ if is_global => !place.is_indirect,
            _ if self.scope.tests_by_thunk(self.scenario) => false,
            Some((Step::Arrow(_), rest)) => rest.iter().all(|step| matches!(step, Step::Field(_))),
            _ => !place.is_indirect && self.result(&path.root).is_none(),
        };
        if !is_number || !is_reached || place.is_read_only || matches!(value, Value::List(_)) {
            return Err(format!("`{path}` cannot be set between calls"));
        }
        Ok(())
    }

    /// An object of a class must be what an earlier call has given.
    fn check_handle(
        &self,
        callable: &Callable,
        parameter: &Parameter,
        value: &Value,
    ) -> Result<(), Misfit> {
        let at = callable.parameters.iter().position(|(other, _)| other.name == parameter.name);
        let wanted =
            callable.member.as_ref().zip(at).and_then(|(member, at)| member.inputs[at].handle());
        let Some(wanted) = wanted else { return Ok(()) };
        let cxx = &self.scope.code.cxx;
        let given = |name| self.callable(self.giver(name)?).ok()?.member.as_ref()?.output.handle();
        let fits = match value {
            Value::Name(name) => given(name).is_some_and(|handle| cxx.fits(handle, wanted)),
            _ => *value == Value::Null && wanted.may_be_null(),
        };
        fits.then_some(())
            .ok_or_else(|| format!("{value} is no `{}`", cxx.classes[wanted.class].spelling))
    }

    fn check_script(&self, script: &Script) -> Result<(), Misfit> {
        let signature = self.scope.stub(&script.stub).and_then(|(_, stub)| stub.signature.as_ref());
        let signature =
            signature.ok_or_else(|| format!("`{}` is no longer a stub", script.stub))?;
        for value in &script.returns {
            self.check_scalar(Leaf::whole(0, signature.result), value, &script.stub)?;
        }
        for (number, values) in &script.writes {
            let parameter =
                (*number as usize).checked_sub(1).and_then(|at| signature.parameters.get(at));
            let is_object = |value: &Value| match value {
                Value::Name(name) => self.object(name).is_some(),
                other => *other == Value::Null,
            };
            if parameter.and_then(|ty| self.scope.written_type(*ty)).is_none()
                || !values.iter().all(is_object)
            {
                return Err(format!(
                    "`{}` cannot write that through parameter {number}",
                    script.stub
                ));
            }
        }
        Ok(())
    }

    fn check_value(&self, path: &Path, value: &Value) -> Result<Place, Misfit> {
        let (place, types) = (self.resolve(path)?, &self.scope.types);
        let array = match types[place.part.ty].kind {
            _ if place.whole.is_some() => Some((place.part.ty, place.whole)),
            Kind::Array { element, len } => Some((element, len.filter(|len| *len > 0))),
            _ => None,
        };
        let fits = match (value, array) {
            _ if place.room == Some(0) => false,
            (Value::Digest(digest), _) => {
                self.fits_digest(path, digest, array.map(|(element, _)| element))?
            }
            (Value::Text(text), Some((element, len))) => {
                types.is_byte(element) && len.is_none_or(|len| text.len() as u64 <= len)
            }
            (_, Some(_)) => false,
            (Value::List(items), _) if !matches!(types[place.part.ty].kind, Kind::Complex(_)) => {
                items.iter().try_for_each(|item| self.check_scalar(place.part, item, path))?;
                (1..=place.room.unwrap_or(0)).contains(&(items.len() as u64))
            }
            _ => self.check_scalar(place.part, value, path).map(|()| true)?,
        };
        fits.then_some(place).ok_or_else(|| format!("{value} does not fit `{path}`"))
    }

    /// `element` is the type of the elements, if the path leads to an array.
    fn fits_digest(
        &self,
        first: &Path,
        digest: &Digest,
        element: Option<TypeId>,
    ) -> Result<bool, Misfit> {
        let types = &self.scope.types;
        let last =
            self.resolve(&first.with_indexes(digest.last.iter().map(|at| Step::Index(*at))))?;
        let (ty, pointee) = (last.part.ty, types.pointee(last.part.ty));
        let has_aspect = match &digest.of {
            Aspect::Text => element.or(pointee).is_some_and(|ty| types.is_byte(ty)),
            _ if element.is_some() => false,
            Aspect::Number if digest.hash.is_of_reals() => types[ty].kind == Kind::Float,
            Aspect::Number => types.is_integer(ty),
            Aspect::Presence => pointee.is_some(),
            Aspect::Position(array) => {
                self.resolve(&array.then(Step::Index(0)))?;
                pointee.is_some()
            }
        };
        Ok(has_aspect && last.room != Some(0) && digest.count(first).is_some())
    }

    fn check_scalar(
        &self,
        part: Leaf,
        value: &Value,
        name: impl std::fmt::Display,
    ) -> Result<(), Misfit> {
        let types = &self.scope.types;
        let fits = match (value, &types[part.ty].kind) {
            (Value::Int(address), Kind::Pointer(_)) => self.scope.is_device(*address),
            (Value::Int(value), _) => {
                types.is_integer(part.ty) && types.range(part).contains(value)
            }
            (Value::Float(_) | Value::LongDouble(_), kind) => *kind == Kind::Float,
            (Value::List(parts), Kind::Complex(_)) => {
                matches!(parts[..], [Value::Float(_), Value::Float(_)])
            }
            (Value::Null | Value::NotNull, Kind::Pointer(_)) => true,
            (Value::Text(_), Kind::Pointer(to)) => types.is_byte(*to) || types.is_void(*to),
            (Value::Address(path), Kind::Pointer(_)) => self.resolve(path)?.part.bits.is_none(),
            (Value::Name(name), Kind::Pointer(_)) => {
                self.scope.addressable().iter().any(|(own, _)| own == name)
            }
            (Value::Name(name), _) if types.is_integer(part.ty) => self.constant(name).is_some(),
            (Value::Name(name), _) => match self.object(name) {
                Some(object) => {
                    object.len.is_none() && types.same(self.object_type(object)?, part.ty)
                }
                None => false,
            },
            _ => false,
        };
        fits.then_some(()).ok_or_else(|| format!("{value} does not fit `{name}`"))
    }
}
