//! What is known about a unit before anything runs, arranged for the search.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Cell, Flags, Input, Role, Target};
use evocov_model::hints::{self, Reach, Site};
use evocov_model::syntax::Variable;
use evocov_model::types::{Kind, TypeId};

pub struct Knowledge<'a> {
    pub target: &'a Target<'a>,
    /// For each of the unit's functions.
    pub reaches: Vec<Reach>,
    /// For each callable, its (pointer, length) parameters.
    pub pairs: Vec<Vec<(usize, usize)>>,
    pointees: BTreeMap<Site, BTreeSet<TypeId>>,
    /// For each function type, the addresses of the functions that have it.
    callees: BTreeMap<TypeId, Vec<u32>>,
}

impl<'a> Knowledge<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let (code, types) = (target.scope.code, target.types());
        let mut pairs: Vec<_> =
            code.functions.iter().map(|it| hints::length_pairs(code, it)).collect();
        pairs.resize(target.scope.callables.len(), Vec::new());
        let pointed = types
            .types
            .iter()
            .filter_map(|ty| if let Kind::Pointer(to) = ty.kind { Some(to) } else { None });
        let callees = pointed.filter(|to| matches!(types[*to].kind, Kind::Function(_))).map(|to| {
            let fitting = target.functions.iter().filter(|function| types.same(function.1, to));
            (to, fitting.map(|function| function.2).collect())
        });
        Self {
            target,
            reaches: hints::reaches(code),
            pairs,
            pointees: hints::pointees(code),
            callees: callees.collect(),
        }
    }

    /// Whether a function has state that only calls can reach.
    pub fn needs_calls(&self, function: usize) -> bool {
        let functions = &self.target.scope.code.functions;
        self.reaches
            .get(function)
            .is_some_and(|reach| reach.functions.iter().any(|it| functions[*it].keeps_state))
    }

    /// The flags that every run of a function has.
    pub fn flags(&self, function: usize) -> Flags {
        if self.needs_calls(function) { Flags::HISTORY } else { Flags::default() }
    }

    /// What a function pointer may point to: real functions first, and fakes last.
    pub fn callees(&self, function_type: TypeId) -> Option<&[u32]> {
        self.callees.get(&function_type).map(Vec::as_slice)
    }

    /// The callable and the number of the parameter that a cell is the whole of.
    pub fn parameter(&self, input: &Input, cell: Cell) -> Option<(usize, usize)> {
        let frame = input.object_at(cell.address.into())?;
        let Role::Frame(callable) = frame.role else { return None };
        let mut parameters = self.target.frames[callable as usize].parameters.iter();
        let number = parameters.position(|it| {
            frame.address() + it.offset as u32 == cell.address && it.ty == cell.ty
        })?;
        Some((callable as usize, number))
    }

    /// The types that the code converts this `void *` to.
    pub fn pointees(&self, input: &Input, cell: Cell) -> Option<&BTreeSet<TypeId>> {
        let target = self.target;
        let site = match (cell.field, self.parameter(input, cell)) {
            (Some((record, field)), _) => Site::Field(
                record,
                target.types().record(record).fields[field as usize].name.clone()?,
            ),
            (_, Some((callable, number))) => {
                let function = target.scope.callables[callable].declaration.shown_name();
                Site::Variable(function.to_owned(), Variable::Parameter(number as u32))
            }
            _ => Site::Global(target.global_at(cell.address.into())?.name.to_owned()),
        };
        self.pointees.get(&site)
    }

    /// The callables that may prepare a state for `function`: those that make or change an object
    /// that it takes, and those that share a variable with it.
    pub fn preparers(&self, function: usize) -> Vec<u32> {
        let (scope, types) = (&self.target.scope, self.target.types());
        let record_of = |ty: TypeId| types.pointee(ty).filter(|to| types.as_record(*to).is_some());
        let taken: Vec<_> = scope.callables[function]
            .parameters
            .iter()
            .filter_map(|(_, ty)| record_of(*ty))
            .collect();
        let reach = &self.reaches[function];
        let shares_state = |other: &Reach| {
            let mut globals = other.globals.intersection(&reach.globals);
            globals.any(|name| {
                scope.globals.get(name.as_str()).is_some_and(|ty| !types.is_read_only(*ty))
            }) || other
                .functions
                .intersection(&reach.functions)
                .any(|it| scope.code.functions[*it].keeps_state)
        };
        let prepares = |number: &usize| {
            let callable = &scope.callables[*number];
            let given = callable.parameters.iter().map(|(_, ty)| *ty).chain([callable.result]);
            let mut changed = given.filter_map(record_of).filter(|to| !types[*to].is_const);
            callable.unsupported.is_none()
                && (changed.any(|to| taken.iter().any(|it| types.same(*it, to)))
                    || self.reaches.get(*number).is_some_and(shares_state))
        };
        (0..scope.callables.len()).filter(prepares).map(|number| number as u32).collect()
    }
}
