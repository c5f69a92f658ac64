//! The project's interface as a caller uses it: what it may call, which objects it gets from calls, which
//! data is shipped, and which calls set up the state that another works on.

use std::collections::BTreeSet;

use evocov_model::scope::Scope;
use evocov_model::types::{Kind, RecordId, TypeId};

use super::objects::ObjectUses;
use super::structs::StructFlow;
use crate::names;
use crate::parameters::command_line;
use crate::program::{Program, ProgramDefinitions, record_names};

pub struct PublicInterface {
    pub program: Program,
    /// For each callable, whether a public test can call it.
    is_exposed: Vec<bool>,
    pub objects: ObjectUses,
    /// The structs that a caller gets from calls, and does not fill.
    pub managed: BTreeSet<RecordId>,
    /// The structs that the code only reads and of which the project ships some, as it does a
    /// calibration.
    pub shipped: BTreeSet<RecordId>,
    /// The exported variables that no function writes and that have no initialiser: a caller's inputs.
    pub inputs: BTreeSet<String>,
    /// The public callables that are named as if they put a module in its first state. The search
    /// finds any other as it finds all calls that prepare a state.
    initialisers: Vec<u32>,
}

impl PublicInterface {
    pub fn of<'a>(scope: &Scope<'a>, definitions: &ProgramDefinitions<'a>) -> Self {
        let (program, exposure) = (Program::of(scope, definitions), &scope.code.exposure);
        let is_exposed = Vec::from_iter(scope.callables.iter().map(|callable| {
            let name = callable.declaration.shown_name();
            // A function that is a stub for other units is one for a public test too.
            callable.unsupported.is_none()
                && !callable.is_spec
                && exposure.functions.contains(name)
                && scope.stub(name).is_none_or(|(_, stub)| stub.is_seam)
        }));
        let mut objects = ObjectUses::of_classes(scope, |callable| is_exposed[callable]);
        let is_of_c =
            |at: &u32| is_exposed[*at as usize] && scope.callables[*at as usize].member.is_none();
        let callables = (0..scope.callables.len() as u32).filter(is_of_c).collect();
        let flow = StructFlow { scope, definitions, program: &program, callables };
        let managed = flow.add_to(&mut objects);
        let mut this = Self {
            program,
            is_exposed,
            objects,
            managed,
            shipped: BTreeSet::new(),
            inputs: BTreeSet::new(),
            initialisers: Vec::new(),
        };
        this.sort_variables(scope);
        this.initialisers = this.callables().filter(|at| this.is_initialiser(scope, *at)).collect();
        this
    }

    fn sort_variables(&mut self, scope: &Scope) {
        let names = record_names(&scope.types);
        for (&name, &ty) in &scope.globals {
            if !scope.code.exposure.globals.contains(name) {
                continue;
            }
            if !has_initialiser(scope, name) {
                if !self.program.writes_variable(name) {
                    self.inputs.insert(name.to_owned());
                }
            } else if let Kind::Record(id) = scope.types[ty].kind
                && let Some(record) = names.get(&id)
                && !self.program.writes_any(&self.program.fields_of(record))
            {
                self.shipped.insert(id);
            }
        }
    }

    fn is_initialiser(&self, scope: &Scope, callable: u32) -> bool {
        let own = &scope.callables[callable as usize];
        let makes_object = !self.objects.calls[callable as usize].ways.is_empty();
        !makes_object && own.member.is_none() && names::is_initialiser(&own.declaration.name)
    }

    pub fn initialisers(&self) -> &[u32] {
        &self.initialisers
    }

    pub fn is_exposed(&self, callable: usize) -> bool {
        self.is_exposed[callable]
    }

    /// All that a public test can call.
    pub fn callables(&self) -> impl Iterator<Item = u32> {
        (0..self.is_exposed.len() as u32).filter(|callable| self.is_exposed[*callable as usize])
    }

    /// The other initialisers that write something which a callable reads, those that write most first.
    pub fn initialisers_for(&self, callable: u32) -> Vec<u32> {
        let reads = &self.program.effects(callable as usize).reads;
        let writes = |other: &u32| &self.program.effects(*other as usize).writes;
        let mut found = self.initialisers.clone();
        found.retain(|other| *other != callable && !writes(other).is_disjoint(reads));
        found.sort_by_key(|other| std::cmp::Reverse(writes(other).intersection_count(reads)));
        found
    }

    /// The calls with which a program starts before it calls this one: the initialisers that
    /// take nothing but its own structs or a command line, without those whose work an earlier one does too.
    pub fn preamble(&self, scope: &Scope, callable: u32, avoided: &[u32]) -> Vec<u32> {
        let own = &scope.callables[callable as usize];
        // What takes a command line is where the program starts.
        if names::is_initialiser(&own.declaration.name) || command_line(&scope.types, own).is_some()
        {
            return Vec::new();
        }
        let is_shared = |ty: TypeId| {
            scope.types.record_behind(ty).is_some_and(|id| !self.managed.contains(&id))
                && own.declared().iter().any(|(_, other)| scope.types.same(*other, ty))
        };
        let mut unset = self.program.effects(callable as usize).reads.clone();
        let mut preamble = Vec::new();
        for initialiser in self.initialisers_for(callable) {
            if avoided.contains(&initialiser) {
                continue;
            }
            let other = &scope.callables[initialiser as usize];
            let mut writes = self.program.effects(initialiser as usize).writes.clone();
            let takes_only_words =
                other.declared_count == 2 && command_line(&scope.types, other).is_some();
            if other.declared_count == 0 || takes_only_words {
                writes.intersect_with(&self.program.variables);
            }
            let can_call =
                takes_only_words || other.declared().iter().all(|(_, ty)| is_shared(*ty));
            if can_call && !writes.is_disjoint(&unset) {
                unset.difference_with(&writes);
                preamble.push(initialiser);
            }
        }
        preamble
    }

    /// The public callables that may prepare a state for one without giving it an object: they write a
    /// variable that it reads, or change a plain struct or a list's head that it takes too.
    pub fn preparers_of(&self, scope: &Scope, callable: u32) -> Vec<u32> {
        let (types, reads) = (&scope.types, &self.program.effects(callable as usize).reads);
        let variables = reads & &self.program.variables;
        let is_plain = |ty: TypeId| match (types.record_behind(ty), types.pointee(ty)) {
            (Some(id), _) => !self.managed.contains(&id) && types.record(id).class.is_none(),
            (None, to) => to.is_some_and(|to| types.record_behind(to).is_some()),
        };
        let taken = scope.callables[callable as usize].declared().iter().map(|(_, ty)| *ty);
        let taken = Vec::from_iter(taken.filter(|ty| is_plain(*ty)));
        let prepares = |other: &u32| {
            let writes = &self.program.effects(*other as usize).writes;
            let mut changed = scope.callables[*other as usize]
                .declared()
                .iter()
                .filter(|(_, ty)| types.pointee(*ty).is_some_and(|to| !types[to].is_const));
            !writes.is_disjoint(&variables)
                || (!writes.is_disjoint(reads)
                    && changed.any(|(_, ty)| taken.iter().any(|own| types.same(*own, *ty))))
        };
        self.callables().filter(prepares).collect()
    }
}

/// Whether the unit that defines an external variable gives it a value other than zero.
fn has_initialiser(scope: &Scope, name: &str) -> bool {
    let mut definitions = scope.units.iter().filter_map(|code| code.globals.get(name));
    definitions.any(|global| !global.is_static && global.is_defined && global.has_initialiser)
}
