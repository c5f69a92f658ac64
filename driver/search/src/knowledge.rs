//! What is known about a unit before anything runs, arranged for the search.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use evocov_executor::{Cell, Input, Role, Target};
use evocov_model::callable::Callable;
use evocov_model::constraints::Length;
use evocov_model::hints::{self, Pointees, Reach, Site};
use evocov_model::syntax::{Expr, ExprKind, Variable};
use evocov_model::types::{Kind, RecordId, TypeId, Types};

use crate::conventions::bounds::{Bound, bounds};
use crate::guidance::{self, Aim};
use crate::liberty::Liberty;
use crate::makers::{Maker, Way, ends_objects, makers};
use crate::objects::Objects;

const FEW_FUNCTIONS: usize = 8;

pub struct Knowledge<'a> {
    pub target: &'a Target<'a>,
    /// For each of the unit's functions.
    pub reaches: Vec<Reach>,
    /// For each callable, its (pointer, length) parameters.
    pub pairs: Vec<Vec<(usize, usize)>>,
    /// For each callable, the numbers of its parameters `argc` and `argv`.
    pub command_lines: Vec<Option<(usize, usize)>>,
    /// For each callable: see `conventions::ranges`.
    pub ranges: Vec<Vec<usize>>,
    /// For each callable, its parameters that are declared as arrays.
    pub bounds: Vec<Vec<Bound>>,
    pub makers: Vec<Maker>,
    pub objects: Objects,
    /// For each callable: see `ends_objects`.
    pub ends_objects: Vec<bool>,
    /// For each function, worked out when first needed.
    aims: Vec<OnceLock<Vec<Aim>>>,
    pointees: Pointees,
    /// For each function type, the addresses of the functions that have it.
    callees: BTreeMap<TypeId, Vec<u32>>,
    containers: BTreeMap<RecordId, Vec<(TypeId, u32)>>,
    /// For each function, the types that it casts pointers to.
    casts: Vec<BTreeSet<TypeId>>,
}

impl<'a> Knowledge<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let (code, types) = (target.scope.code, target.types());
        let mut pairs: Vec<_> =
            code.functions.iter().map(|it| hints::length_pairs(code, it)).collect();
        let command_lines: Vec<_> =
            target.scope.callables.iter().map(|it| command_line(types, it)).collect();
        for (number, (pairs, callable)) in pairs.iter_mut().zip(&target.scope.callables).enumerate()
        {
            pairs.retain(|(pointer, length)| {
                callable.va_list.is_none_or(|at| *pointer.max(length) < at)
                    && command_lines[number].is_none_or(|(_, argv)| argv != *pointer)
            });
        }
        pairs.resize(target.scope.callables.len(), Vec::new());
        for ((callable, pointer), constraint) in &target.scope.constraints().of_parameters {
            if let Some(length) = constraint.length {
                pairs[*callable].retain(|pair| pair.0 != *pointer);
                if let Length::Parameter(length) = length {
                    pairs[*callable].push((*pointer, length));
                }
            }
        }
        let pointed = types
            .types
            .iter()
            .filter_map(|ty| if let Kind::Pointer(to) = ty.kind { Some(to) } else { None });
        let callees = pointed.filter(|to| matches!(types[*to].kind, Kind::Function(_))).map(|to| {
            let fitting = target.functions.iter().filter(|function| types.same(function.1, to));
            (to, fitting.map(|function| function.2).collect())
        });
        let (mut containers, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        let cast = |expr: &Expr| {
            let ExprKind::Cast(inner) = &expr.kind else { return None };
            types.pointee(expr.ty).filter(|_| !types.same(expr.ty, inner.bare().ty))
        };
        let bodies = code.functions.iter().map(|it| it.body.expressions());
        let casts =
            Vec::from_iter(bodies.map(|it| BTreeSet::from_iter(it.into_iter().filter_map(cast))));
        for ty in casts.iter().flatten().copied() {
            let Kind::Record(id) = types[ty].kind else { continue };
            let Some(outer) =
                target.scope.object_type(ty).filter(|it| types.same(*it, ty) && seen.insert(id))
            else {
                continue;
            };
            for field in &types.record(id).fields {
                if let Kind::Record(inner) = types[field.ty].kind {
                    containers
                        .entry(inner)
                        .or_default()
                        .push((outer, (field.bit_offset / 8) as u32));
                }
            }
        }
        let (mut reaches, callables) = (hints::reaches(code), &target.scope.callables);
        for (number, contract) in
            code.functions.iter().enumerate().filter_map(|it| Some((it.0, it.1.contract.as_ref()?)))
        {
            reaches[number].literals = std::mem::take(&mut reaches[contract.wrapper].literals);
        }
        let ends = |(number, it): (usize, &Callable)| {
            ends_objects(&it.declaration.name, reaches.get(number))
        };
        let pointees = hints::pointees(code);
        Self {
            aims: code.functions.iter().map(|_| OnceLock::new()).collect(),
            containers,
            casts,
            target,
            command_lines,
            ranges: callables
                .iter()
                .map(|it| crate::conventions::ranges(&target.scope, it))
                .collect(),
            bounds: callables.iter().map(|callable| bounds(types, callable)).collect(),
            makers: makers(&target.scope, &pointees),
            objects: Objects::new(&target.scope),
            ends_objects: callables.iter().enumerate().map(ends).collect(),
            reaches,
            pairs,
            pointees,
            callees: callees.collect(),
        }
    }

    /// The function that a goal is in, if that is one of the unit's.
    pub fn owner(&self, goal: u32) -> Option<u32> {
        Some(self.target.scope.code.goals.get(goal as usize)?.function)
    }

    pub fn aim(&self, goal: u32) -> Option<&Aim> {
        let code = self.target.scope.code;
        let goal = code.goals.get(goal as usize)?.edge.unwrap_or(goal);
        let function = self.owner(goal)? as usize;
        let aims = self.aims[function].get_or_init(|| guidance::aims(code, function));
        aims.get((goal - code.functions[function].goals.start) as usize)
    }

    /// The goals that lead to this one within its function.
    pub fn controllers(&self, goal: u32) -> BTreeSet<u32> {
        let code = self.target.scope.code;
        let (mut found, mut pending) =
            (BTreeSet::new(), Vec::from_iter(self.owner(goal).map(|_| goal)));
        while let Some(goal) = pending.pop() {
            pending.extend(
                code.goals[goal as usize].controllers.iter().filter(|it| found.insert(**it)),
            );
        }
        found
    }

    /// Those of a function's wrapper, and of what only that calls.
    pub fn contract_goals(&self, function: usize) -> BTreeSet<u32> {
        let (code, own) = (self.target.scope.code, &self.reaches[function].functions);
        let parts = code.functions[function]
            .contract
            .iter()
            .flat_map(|it| self.reaches[it.wrapper].functions.difference(own));
        let goals = parts.flat_map(|it| code.functions[*it].goals.clone());
        let is_outcome = |goal: &u32| code.goals[*goal as usize].site.is_none();
        goals.filter(is_outcome).collect()
    }

    /// The callables that are in a protocol with a function.
    fn partners(&self, function: usize) -> impl Iterator<Item = u32> {
        let protocols = self.target.scope.constraints().protocols.iter().map(|it| &it.1);
        protocols.filter(move |it| it.contains(&Some(function as u32))).flatten().flatten().copied()
    }

    pub fn is_cxx(&self) -> bool {
        self.target.scope.code.cxx.is_some()
    }

    /// Such a unit costs little, however long each of its functions is searched.
    pub fn is_small(&self) -> bool {
        self.target
            .scope
            .code
            .functions
            .iter()
            .filter(|it| !it.is_spec)
            .nth(FEW_FUNCTIONS)
            .is_none()
    }

    /// Whether a function has state that only calls can reach.
    pub fn needs_calls(&self, function: usize, liberty: Liberty) -> bool {
        let functions = &self.target.scope.code.functions;
        let (reach, constraints) = (&self.reaches[function], self.target.scope.constraints());
        let is_fixed = |name| {
            constraints
                .of_globals
                .get(name)
                .is_some_and(|parts| parts.iter().any(|it| it.constraint.is_fixed))
        };
        reach.functions.iter().any(|it| functions[*it].keeps_state)
            || reach.assigned.iter().any(is_fixed)
            || self.partners(function).next().is_some()
            || liberty == Liberty::Calls
            || (liberty == Liberty::Api && self.gains_from(function, Liberty::Statics))
    }

    /// Whether a liberty gives the search of a function anything more to vary.
    pub fn gains_from(&self, function: usize, liberty: Liberty) -> bool {
        let (reach, target) = (&self.reaches[function], self.target);
        match liberty {
            Liberty::Calls => target.scope.callables[function].declared().iter().any(|(_, ty)| {
                self.makers_of(*ty).any(|it| it.is_root && it.callable as usize != function)
            }),
            Liberty::Api => true,
            Liberty::Statics => target
                .globals
                .iter()
                .any(|it| it.is_static && it.is_settable && reach.globals.contains(it.name)),
            Liberty::Seams => target
                .scope
                .stubs
                .iter()
                .any(|stub| stub.is_seam && reach.imports.contains(&stub.name)),
        }
    }

    /// The makers of what a pointer of this type points to.
    pub fn makers_of(&self, pointer: TypeId) -> impl Iterator<Item = &Maker> {
        let types = self.target.types();
        let to = types.pointee(pointer);
        self.makers.iter().filter(move |it| to.is_some_and(|to| types.same(it.made, to)))
    }

    /// Those that make what a parameter points to, or what the code takes it to.
    pub fn makers_for(&self, callable: usize, parameter: usize) -> Vec<Maker> {
        let (types, callables) = (self.target.types(), &self.target.scope.callables);
        let site = Site::Variable(
            callables[callable].declaration.shown_name().to_owned(),
            Variable::Parameter(parameter as u32),
        );
        let (ty, hinted) = (
            callables[callable].parameters[parameter].1,
            self.pointees.get(&site).into_iter().flatten(),
        );
        let is_hinted = |it: &&Maker| {
            it.way == Way::Returns
                && types.same(callables[it.callable as usize].result, ty)
                && hinted.clone().any(|ty| types.same(*ty, it.made))
        };
        self.makers_of(ty).chain(self.makers.iter().filter(is_hinted)).copied().collect()
    }

    /// The structs that have a member of this type and that the code casts pointers to, each with that member's offset.
    pub fn containers(&self, member: TypeId) -> &[(TypeId, u32)] {
        match self.target.types()[member].kind {
            Kind::Record(id) => self.containers.get(&id).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }

    pub fn casts_to(&self, function: u32, ty: TypeId) -> bool {
        self.casts
            .get(function as usize)
            .into_iter()
            .flatten()
            .any(|it| self.target.types().same(*it, ty))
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

    /// Whether the user has said how long the buffer is that the argument at this address points to.
    pub fn has_stated_length(&self, input: &Input, address: u32) -> bool {
        let mut stated =
            self.target.scope.constraints().of_parameters.iter().filter(|it| it.1.length.is_some());
        input.object_at(address.into()).is_some_and(|frame| {
            stated.any(|((callable, at), _)| {
                frame.role == Role::Frame(*callable as u32)
                    && frame.address() + self.target.frames[*callable].parameters[*at].offset as u32
                        == address
            })
        })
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
    pub fn preparers(&self, function: usize, liberty: Liberty) -> Vec<u32> {
        let (scope, types) = (&self.target.scope, self.target.types());
        let record_of = |ty: TypeId| {
            types.pointee(ty).filter(|to| types.as_record(*to).is_some_and(|it| it.class.is_none()))
        };
        let taken: Vec<_> = scope.callables[function]
            .declared()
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
            let given = callable.declared().iter().map(|(_, ty)| *ty).chain([callable.result]);
            let mut changed = given.filter_map(record_of).filter(|to| !types[*to].is_const);
            callable.unsupported.is_none()
                && !callable.is_spec
                && (liberty > Liberty::Calls
                    || !(callable.declaration.is_static || self.ends_objects[*number]))
                && (changed.any(|to| taken.iter().any(|it| types.same(*it, to)))
                    || self.partners(function).any(|it| it as usize == *number)
                    || self.reaches.get(*number).is_some_and(shares_state))
        };
        (0..scope.callables.len()).filter(prepares).map(|number| number as u32).collect()
    }
}

fn command_line(types: &Types, callable: &Callable) -> Option<(usize, usize)> {
    callable.declared().windows(2).zip(0..).find_map(|(pair, at)| {
        let is_named = pair[0].0.name == "argc" || callable.declaration.shown_name() == "main";
        let letter = types.pointee(types.pointee(pair[1].1)?)?;
        (is_named && types.is_integer(pair[0].1) && types.is_plain_char(letter))
            .then_some((at, at + 1))
    })
}
