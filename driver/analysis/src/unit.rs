//! The analyses of one unit, gathered for the search, and the questions that combine them.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use evocov_model::code::Function;
use evocov_model::reach::{Reach, reach_from, reaches};
use evocov_model::scope::Scope;
use evocov_model::types::TypeId;

use crate::interface::{self, Interface, Producer, Production, PublicInterface};
use crate::parameters::Conventions;
use crate::passed::{Passed, WholeProgram, is_whole_program};
use crate::pointees::{self, Casts, Container, Pointees, PointerSite};
use crate::program::ProgramDefinitions;

/// A function has the same number as its callable. Further callables are those of other units.
pub struct UnitAnalysis<'a> {
    scope: &'a Scope<'a>,
    /// For each of the unit's functions.
    pub reaches: Vec<Reach>,
    /// For each callable.
    pub conventions: Vec<Conventions>,
    pub interface: Interface,
    pub pointees: Pointees,
    casts: Casts,
    definitions: ProgramDefinitions<'a>,
    /// These are worked out when first needed, since only a search needs them.
    public: OnceLock<PublicInterface>,
    /// For each callable. It is `None` unless the unit is part of a whole program.
    passed: OnceLock<Option<Vec<Vec<Passed>>>>,
    /// For each callable of another unit.
    foreign_reaches: Vec<OnceLock<Reach>>,
}

impl<'a> UnitAnalysis<'a> {
    pub fn of(scope: &'a Scope<'a>) -> Self {
        let mut reaches = reaches(scope.code);
        // A contract's literals are worth trying too, and its wrapper's include the function's.
        for (number, function) in scope.code.functions.iter().enumerate() {
            if let Some(contract) = &function.contract {
                reaches[number].literals = std::mem::take(&mut reaches[contract.wrapper].literals);
            }
        }
        let pointees = pointees::pointees(scope.code);
        let definitions = ProgramDefinitions::of(scope);
        Self {
            scope,
            conventions: (0..scope.callables.len())
                .map(|callable| Conventions::of(scope, &definitions, callable))
                .collect(),
            interface: Interface::of(scope, &pointees),
            casts: Casts::of(scope),
            foreign_reaches: scope.callables[reaches.len()..]
                .iter()
                .map(|_| OnceLock::new())
                .collect(),
            reaches,
            pointees,
            definitions,
            public: OnceLock::new(),
            passed: OnceLock::new(),
        }
    }

    pub fn public(&self) -> &PublicInterface {
        self.public.get_or_init(|| PublicInterface::of(self.scope, &self.definitions))
    }

    /// What the program passes for each parameter of a callable. `None` if it may have other callers too.
    pub fn passed_to(&self, callable: usize) -> Option<&[Passed]> {
        let Scope { units, code, callables, .. } = self.scope;
        let of_all = || {
            let program = WholeProgram::of(units);
            let functions = (0..callables.len()).map(|at| self.definition(at));
            functions.map(|own| own.map_or(Vec::new(), |own| program.passed_to(own))).collect()
        };
        let all = self.passed.get_or_init(|| is_whole_program(units, code).then(of_all));
        Some(&all.as_ref()?[callable])
    }

    /// The function that a callable stands for, in whichever unit that is.
    pub fn definition(&self, callable: usize) -> Option<&'a Function> {
        Some(self.definitions.function(self.definitions.of_callable(self.scope, callable)?))
    }

    /// What a callable may involve. That of another unit's function is in this unit's terms: what it
    /// enters here, and the literals on both sides.
    pub fn reach(&self, callable: usize) -> &Reach {
        match callable.checked_sub(self.reaches.len()) {
            None => &self.reaches[callable],
            Some(at) => self.foreign_reaches[at].get_or_init(|| self.foreign_reach(callable)),
        }
    }

    fn foreign_reach(&self, callable: usize) -> Reach {
        let entered = self.public().program.effects(callable).enters.ones();
        let mut reach = reach_from(self.scope.code, entered.collect());
        if let Some(body) = self.definitions.of_callable(self.scope, callable) {
            let there = reach_from(self.definitions.code(body), vec![body.index]);
            reach.literals.add(there.literals);
            reach.imports.extend(there.imports);
            reach.ports.extend(there.ports);
        }
        reach
    }

    /// The function that a goal is in, if that is one of the unit's.
    pub fn owner(&self, goal: u32) -> Option<u32> {
        Some(self.scope.code.goals.get(goal as usize)?.function)
    }

    /// The goals that this one is control dependent on within its function, directly or not.
    pub fn controllers(&self, goal: u32) -> BTreeSet<u32> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![goal]);
        while let Some(goal) = pending.pop() {
            let Some(goal) = self.scope.code.goals.get(goal as usize) else { continue };
            for &controller in &goal.controllers {
                if found.insert(controller) {
                    pending.push(controller);
                }
            }
        }
        found
    }

    /// The branches of the wrapper that asserts a function's contract, and of what only that calls.
    pub fn contract_goals(&self, function: usize) -> BTreeSet<u32> {
        let code = self.scope.code;
        let contract = code.functions.get(function).and_then(|own| own.contract.as_ref());
        let Some(contract) = contract else { return BTreeSet::new() };
        let (all, own) = (&self.reaches[contract.wrapper], &self.reaches[function]);
        all.functions
            .difference(&own.functions)
            .flat_map(|part| code.functions[*part].goals.clone())
            .filter(|goal| code.goals[*goal as usize].site.is_none())
            .collect()
    }

    /// The callables that one of the user's protocols names together with a function.
    pub fn protocol_partners(&self, function: usize) -> impl Iterator<Item = u32> {
        let protocols = self.scope.constraints().protocols.iter().map(|(_, callables)| callables);
        protocols
            .filter(move |callables| callables.contains(&Some(function as u32)))
            .flatten()
            .flatten()
            .copied()
    }

    /// Whether a function has state that no test may set, so that only earlier calls can prepare it.
    pub fn has_hidden_state(&self, function: usize) -> bool {
        let reach = self.reach(function);
        let is_fixed = |global: &String| {
            let mut parts = self.scope.constraints().of_globals.get(global).into_iter().flatten();
            parts.any(|part| part.constraint.is_fixed)
        };
        reach.functions.iter().any(|callee| self.scope.code.functions[*callee].keeps_state)
            || reach.assigned.iter().any(is_fixed)
            || self.protocol_partners(function).next().is_some()
    }

    /// Whether a call of `callable` may prepare a state for `function`: it makes or changes a struct
    /// that the function takes, or they share a variable or a protocol.
    pub fn may_prepare(&self, callable: usize, function: usize) -> bool {
        let callables = &self.scope.callables;
        let (preparer, user) = (&callables[callable], &callables[function]);
        preparer.unsupported.is_none()
            && !preparer.is_spec
            && (interface::changes_argument_of(&self.scope.types, preparer, user)
                || self.protocol_partners(function).any(|partner| partner as usize == callable)
                || self.share_state(callable, function))
    }

    fn share_state(&self, callable: usize, function: usize) -> bool {
        let (scope, own) = (self.scope, self.reach(function));
        let Some(other) = self.reaches.get(callable) else { return false };
        let can_change = |global: &String| {
            scope.globals.get(global.as_str()).is_some_and(|ty| !scope.types.is_read_only(*ty))
        };
        let keeps_state = |callee: &usize| scope.code.functions[*callee].keeps_state;
        other.globals.intersection(&own.globals).any(can_change)
            || other.functions.intersection(&own.functions).any(keeps_state)
    }

    /// The producers of what a parameter points to, or of what the code converts it to.
    pub fn producers_for(&self, callable: usize, parameter: usize) -> Vec<Producer> {
        let (types, callables) = (&self.scope.types, &self.scope.callables);
        let (_, ty) = callables[callable].parameters[parameter];
        let mut found = Vec::from_iter(self.interface.producers_of(types, ty).copied());
        let site = PointerSite::parameter(callables[callable].declaration.shown_name(), parameter);
        let Some(converted) = self.pointees.get(&site) else { return found };
        for producer in &self.interface.producers {
            if producer.way == Production::Returns
                && types.same(callables[producer.callable as usize].result, ty)
                && converted.iter().any(|pointee| types.same(*pointee, producer.made))
            {
                found.push(*producer);
            }
        }
        found
    }

    /// The structs that have a member of this type and that the code casts pointers to.
    pub fn containers_of(&self, member: TypeId) -> &[Container] {
        self.casts.containers(&self.scope.types, member)
    }

    /// The structs in which a function may look for what an untyped pointer points to.
    pub fn containers_in(&self, function: u32) -> Vec<Container> {
        self.casts.containers_in(&self.scope.types, function as usize)
    }

    /// Whether a function casts a pointer to a pointer to this type.
    pub fn casts_to(&self, function: u32, ty: TypeId) -> bool {
        self.casts.has(&self.scope.types, function as usize, ty)
    }
}
