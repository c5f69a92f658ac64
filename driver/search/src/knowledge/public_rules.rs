//! Which of the worker's variables and functions a public test can name, and what it may do with them.

use std::collections::BTreeSet;

use evocov_executor::Target;
use evocov_model::code::{ERRNO, FAKE_LIBC};
use evocov_model::types::{Kind, TypeId};

use super::Knowledge;

/// What a public test may do with a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum VariableAccess {
    /// Only callers write it.
    Input,
    /// The code writes it too.
    State,
    /// It starts with a value, which a test leaves alone. A test may pass its address.
    Shipped,
    Hidden,
}

/// A parameter that one of the C library's `malloc`, `realloc` and `free` fits.
pub struct AllocatorHook {
    pub parameter: usize,
    /// The address of that function.
    pub real: u32,
}

/// The public interface in terms of the worker's addresses.
pub struct PublicRules {
    /// One for each of the target's globals.
    variables: Vec<VariableAccess>,
    /// The addresses of the functions that a public test cannot name.
    hidden_functions: BTreeSet<u64>,
    /// One for each type.
    pub is_plain_data: Vec<bool>,
    /// Those of each callable.
    pub allocator_hooks: Vec<Vec<AllocatorHook>>,
}

impl PublicRules {
    pub fn of(known: &Knowledge) -> Self {
        let (target, public) = (known.target, known.public());
        let mut variables = Vec::new();
        for global in &target.globals {
            let mut words = (global.bytes.start & !7..global.bytes.end).step_by(8);
            let starts_with_value = |word: u32| {
                let bytes = target.initial(word).to_le_bytes().into_iter().zip(word..);
                bytes.into_iter().any(|(byte, at)| byte != 0 && global.bytes.contains(&at))
            };
            variables.push(if [FAKE_LIBC, ERRNO].contains(&global.name) {
                VariableAccess::Input
            } else if !target.scope.code.exposure.globals.contains(global.name) {
                VariableAccess::Hidden
            } else if !global.is_settable || words.any(starts_with_value) {
                VariableAccess::Shipped
            } else if public.inputs.contains(global.name) {
                VariableAccess::Input
            } else {
                VariableAccess::State
            });
        }
        let mut hidden_functions = BTreeSet::new();
        for (name, _, address) in &target.functions {
            let mut callables = target.scope.callables.iter();
            let number = callables.position(|callable| callable.declaration.name == *name);
            if number.is_some_and(|at| !public.is_exposed(at)) {
                hidden_functions.insert(u64::from(*address));
            }
        }
        let (types, exposure) = (target.types(), &target.scope.code.exposure);
        let is_plain_data = |ty: TypeId| {
            let is_open = match types[ty].kind {
                Kind::Record(id) => exposure.records.contains(&id) && !public.managed.contains(&id),
                _ => true,
            };
            is_open && exposure.can_declare(types, ty)
        };
        let is_plain_data = (0..types.types.len() as u32).map(TypeId).map(is_plain_data).collect();
        Self {
            variables,
            hidden_functions,
            is_plain_data,
            allocator_hooks: allocator_hooks(target),
        }
    }

    pub fn access_at(&self, target: &Target, address: u32) -> VariableAccess {
        let after = target.globals.partition_point(|global| global.bytes.start <= address);
        match after.checked_sub(1) {
            Some(at) if address <= target.globals[at].bytes.end => self.variables[at],
            _ => VariableAccess::Hidden,
        }
    }

    pub fn hides_function(&self, address: u64) -> bool {
        self.hidden_functions.contains(&address)
    }

    /// Whether a public test cannot name what lies at an address outside its own objects.
    pub fn hides(&self, target: &Target, address: u64) -> bool {
        self.hides_function(address)
            || (target.global_at(address).is_some()
                && self.access_at(target, address as u32) == VariableAccess::Hidden)
    }
}

fn allocator_hooks(target: &Target) -> Vec<Vec<AllocatorHook>> {
    let (scope, types) = (&target.scope, target.types());
    let mut allocators = Vec::from_iter(&target.functions);
    allocators.retain(|(name, ..)| scope.library.iter().any(|own| own.name == *name));
    let hook = |(parameter, (_, ty)): (usize, &(_, TypeId))| {
        let wanted = types.pointee(*ty)?;
        let (.., real) = allocators.iter().find(|(_, own, _)| types.same(*own, wanted))?;
        Some(AllocatorHook { parameter, real: *real })
    };
    let parameters = scope.callables.iter().map(|callable| callable.declared().iter());
    parameters.map(|own| own.enumerate().filter_map(hook).collect()).collect()
}
