//! Which calls give objects, and which take them: the graph from which sequences of calls are built.

use std::collections::BTreeMap;

use evocov_model::cxx::{How, Member};
use evocov_model::scope::Scope;

use super::Production;

/// One way for a call to give an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Maker {
    pub callable: u32,
    pub way: Production,
}

/// A parameter that takes what an earlier call has given.
#[derive(Clone)]
pub struct ObjectParameter {
    /// Those come first that need the fewest calls before them.
    pub makers: Vec<Maker>,
    pub may_be_null: bool,
    /// It takes nothing else. Any other may also point to the test's own data.
    pub is_required: bool,
    /// The callee stores the object in another, which then owns it.
    pub is_kept: bool,
    /// The callee destroys the object.
    pub is_ended: bool,
}

/// What is known of a callable as a link in a sequence.
#[derive(Clone, Default)]
pub struct ObjectCall {
    /// How many calls deep the objects are made that it needs.
    pub depth: u32,
    /// It changes no object that it takes, so a call is useless unless its own object is used.
    pub only_makes: bool,
    /// What it gives belongs to an object that it took.
    pub lends: bool,
    /// It takes an object of the type that it gives and never looks into it, so the two then share their parts.
    pub makes_reference: bool,
    /// It is a `new` expression, which is only worth its while for a parameter that takes a pointer.
    pub is_new: bool,
    /// The ways in which it gives objects.
    pub ways: Vec<Production>,
}

#[derive(Clone, Default)]
pub struct ObjectUses {
    /// By callable and parameter.
    pub parameters: BTreeMap<(u32, usize), ObjectParameter>,
    /// Each callable and parameter that a maker's object fits. Only those count that may change the
    /// object or give another, since the others prepare no state.
    pub users: BTreeMap<Maker, Vec<(u32, usize)>>,
    /// One for each callable.
    pub calls: Vec<ObjectCall>,
}

impl ObjectUses {
    /// Those of the classes, among the callables that `is_usable` accepts. A unit of C has none.
    pub(super) fn of_classes(scope: &Scope, is_usable: impl Fn(usize) -> bool) -> Self {
        let mut uses =
            Self { calls: vec![ObjectCall::default(); scope.callables.len()], ..Self::default() };
        let cxx = &scope.code.cxx;
        let (mut members, mut results) = (Vec::<(u32, &Member)>::new(), Vec::new());
        for (number, callable) in scope.callables.iter().enumerate() {
            let (Some(member), None) = (&callable.member, &callable.unsupported) else { continue };
            if !is_usable(number) {
                continue;
            }
            members.push((number as u32, member));
            uses.calls[number].depth = callable.depth;
            uses.calls[number].is_new = member.how == How::New
                && member
                    .output
                    .handle()
                    .is_some_and(|own| !cxx.classes[own.class].may_trap_at_end);
            if let Some(given) = member.output.handle() {
                let mut taken = member.inputs.iter().filter_map(|input| input.handle());
                uses.calls[number].only_makes = taken.all(|object| object.is_const);
                uses.calls[number].ways.push(Production::Returns);
                results.push((Maker { callable: number as u32, way: Production::Returns }, given));
            }
        }
        for (user, member) in members {
            for (at, input) in member.inputs.iter().enumerate() {
                let Some(wanted) = input.handle() else { continue };
                // Such a call on a fake would test the fake alone.
                let needs_real = at == 0 && member.is_pure_virtual;
                let fitting = results.iter().filter(|(_, own)| {
                    cxx.fits(*own, wanted)
                        && !(needs_real && cxx.classes[own.class].definition.is_some())
                });
                let parameter = ObjectParameter {
                    makers: fitting.map(|(maker, _)| *maker).collect(),
                    may_be_null: wanted.may_be_null(),
                    is_required: true,
                    is_kept: false,
                    is_ended: false,
                };
                let prepares = !wanted.is_const || member.output.handle().is_some();
                uses.add(user, at, parameter, prepares);
            }
        }
        uses
    }

    /// `prepares` says whether the call may change the object or give another.
    pub(super) fn add(
        &mut self,
        user: u32,
        at: usize,
        mut parameter: ObjectParameter,
        prepares: bool,
    ) {
        parameter.makers.sort_by_key(|maker| self.calls[maker.callable as usize].depth);
        if prepares {
            for maker in &parameter.makers {
                self.users.entry(*maker).or_default().push((user, at));
            }
        }
        self.parameters.insert((user, at), parameter);
    }

    /// The parameters of a callable that take objects, each with its number.
    pub fn parameters_of(&self, callable: u32) -> impl Iterator<Item = (usize, &ObjectParameter)> {
        let own = self.parameters.range((callable, 0)..(callable + 1, 0));
        own.map(|((_, at), parameter)| (*at, parameter))
    }

    pub fn makers_in(&self, callable: u32) -> impl Iterator<Item = Maker> {
        self.calls[callable as usize].ways.iter().map(move |way| Maker { callable, way: *way })
    }

    pub fn users_of(&self, maker: Maker) -> &[(u32, usize)] {
        self.users.get(&maker).map_or(&[], Vec::as_slice)
    }
}
