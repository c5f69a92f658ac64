//! The functions of an interface with which a test may end: those that may show a state without
//! changing it, and those that may give memory back. Each is only a candidate, which runs confirm.

use evocov_model::callable::has_fixed_parameters;
use evocov_model::cxx::How;
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, TypeId, Types};

use super::{Production, PublicInterface};
use crate::names;
use crate::program::{ProgramDefinitions, record_names};

pub struct Services {
    pub interface: PublicInterface,
    /// The callables that may be observers. Those that may print come first.
    pub observers: Vec<usize>,
    pub releasers: Vec<Releaser>,
}

#[derive(Clone, Copy)]
pub struct Releaser {
    pub callable: usize,
    pub hint: ReleaseHint,
}

/// What a function's name says of it, from the least fitting for a clean-up to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReleaseHint {
    None,
    Destructor,
    /// A caller that counts references must not call the destructor behind them.
    DropsReference,
}

impl Services {
    pub fn of(scope: &Scope) -> Self {
        let interface = PublicInterface::of(scope, &ProgramDefinitions::of(scope));
        let mut this = Self { interface, observers: Vec::new(), releasers: Vec::new() };
        for number in Vec::from_iter(this.interface.callables().map(|number| number as usize)) {
            let callable = &scope.callables[number];
            if let Some(member) = &callable.member {
                let releaser = Releaser { callable: number, hint: ReleaseHint::Destructor };
                this.releasers.extend((member.how == How::Delete).then_some(releaser));
                continue;
            }
            if callable.declaration.never_returns
                || !has_fixed_parameters(scope.code, &callable.declaration)
            {
                continue;
            }
            let hint = ReleaseHint::of(&callable.declaration.name);
            if this.may_release(scope, number, hint) {
                this.releasers.push(Releaser { callable: number, hint });
            }
            if this.may_observe(scope, number) {
                this.observers.push(number);
            }
        }
        let gives_text = |number: &usize| is_text(&scope.types, scope.callables[*number].result);
        this.observers.sort_by_key(|number| !gives_text(number));
        this
    }

    fn may_release(&self, scope: &Scope, number: usize, hint: ReleaseHint) -> bool {
        let (callable, effects) =
            (&scope.callables[number], self.interface.program.effects(number));
        match hint {
            ReleaseHint::None => {
                effects.frees
                    && !effects.allocates
                    && callable.declared_count <= 1
                    && scope.types.pointee(callable.result).is_none()
            }
            _ => callable.declared_count <= 3,
        }
    }

    fn may_observe(&self, scope: &Scope, number: usize) -> bool {
        let (types, callable) = (&scope.types, &scope.callables[number]);
        let (program, effects) = (&self.interface.program, self.interface.program.effects(number));
        let parameters = || callable.declared().iter().map(|(_, ty)| *ty);
        let has_output = parameters().any(|ty| self.is_output(types, ty));
        // A copy of an object says no more than the object.
        let makes_object = effects.allocates
            && types.pointee(callable.result).is_some()
            && !is_text(types, callable.result);
        if (types.is_void(callable.result) && !has_output)
            || makes_object
            || (effects.frees && !effects.allocates)
            || effects.reads.is_clear()
            || parameters().any(|ty| types.signature(ty).is_some())
        {
            return false;
        }
        let objects = Vec::from_iter(parameters().filter(|ty| self.is_object(types, *ty)));
        let is_const = |ty: &TypeId| types.pointee(*ty).is_some_and(|to| types[to].is_const);
        if !objects.is_empty() && objects.iter().all(is_const) {
            return true;
        }
        // One that can change its object is no observer even in a run where it happens not to.
        // Only a printer or a getter is trusted to write to nothing but structs of its own.
        let prints = is_text(types, callable.result)
            || parameters().any(|ty| is_text(types, ty) && self.is_output(types, ty));
        if !effects.writes.is_clear() && !prints && !names::is_lookup(&callable.declaration.name) {
            return false;
        }
        let names = record_names(types);
        let mut records = objects.iter().filter_map(|ty| names.get(&types.record_behind(*ty)?));
        effects.writes.is_disjoint(&program.variables)
            && records.all(|name| effects.writes.is_disjoint(&program.fields_of(name)))
    }

    /// Whether a pointer is to a struct that a caller gets from calls.
    pub fn is_object(&self, types: &Types, pointer: TypeId) -> bool {
        types.record_behind(pointer).is_some_and(|id| self.interface.managed.contains(&id))
    }

    /// Whether a function may give a result through a parameter of this type.
    pub fn is_output(&self, types: &Types, pointer: TypeId) -> bool {
        let Some(to) = types.pointee(pointer) else { return false };
        let is_data = !matches!(types[to].kind, Kind::Void | Kind::Function(_));
        is_data && !types.is_read_only(to) && !self.is_object(types, pointer)
    }

    pub fn allocates(&self, callable: usize) -> bool {
        self.interface.program.effects(callable).allocates
    }

    pub fn writes(&self, callable: usize) -> bool {
        !self.interface.program.effects(callable).writes.is_clear()
    }

    pub fn frees(&self, callable: usize) -> bool {
        self.interface.program.effects(callable).frees
    }

    /// Whether one callable may read state that another writes.
    pub fn may_see(&self, reader: usize, writer: usize) -> bool {
        let program = &self.interface.program;
        !program.effects(reader).reads.is_disjoint(&program.effects(writer).writes)
    }

    pub fn initialises(&self, callable: usize, parameter: usize) -> bool {
        self.interface.objects.calls[callable].ways.contains(&Production::Initialises(parameter))
    }

    /// Whether the unit declares a destructor for what a pointer points to, be that linked or not.
    pub fn has_destructor(scope: &Scope, pointer: TypeId) -> bool {
        let (code, types) = (scope.code, &scope.types);
        let own = code.functions.iter().map(|function| &function.declaration);
        own.chain(code.declared.values()).any(|function| {
            code.exposure.functions.contains(&function.name)
                && ReleaseHint::of(&function.name) != ReleaseHint::None
                && matches!(code.signature(function).parameters[..], [only] if types.same(only, pointer))
        })
    }
}

impl ReleaseHint {
    fn of(function: &str) -> Self {
        if names::drops_reference(function) {
            Self::DropsReference
        } else if names::ends_use(function) {
            Self::Destructor
        } else {
            Self::None
        }
    }
}

/// Whether it is a pointer to characters.
pub fn is_text(types: &Types, ty: TypeId) -> bool {
    types.pointee(ty).is_some_and(|to| types.is_byte(to))
}
