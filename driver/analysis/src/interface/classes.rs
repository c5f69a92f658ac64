//! Which calls give objects of classes, and which take them. A unit without classes has neither.

use std::collections::BTreeMap;

use evocov_model::cxx::Member;
use evocov_model::scope::Scope;

#[derive(Clone)]
pub struct ClassUses {
    /// By callable and parameter: the callables whose results fit. Those come first that need the
    /// fewest calls before them.
    pub producers: BTreeMap<(u32, usize), Vec<u32>>,
    /// By callable: each callable and parameter that its result fits. Only those count that may
    /// change the object or give another, since the others prepare no state.
    pub users: Vec<Vec<(u32, usize)>>,
}

impl ClassUses {
    pub(super) fn of(scope: &Scope) -> Self {
        let mut members: Vec<(u32, &Member)> = Vec::new();
        for (number, callable) in scope.callables.iter().enumerate() {
            if let (Some(member), None) = (&callable.member, &callable.unsupported) {
                members.push((number as u32, member));
            }
        }
        let mut results: Vec<_> = members
            .iter()
            .filter_map(|(number, member)| Some((*number, member.output.handle()?)))
            .collect();
        results.sort_by_key(|(number, _)| scope.callables[*number as usize].depth);

        let mut producers = BTreeMap::new();
        let mut users = vec![Vec::new(); scope.callables.len()];
        for (user, member) in members {
            for (at, input) in member.inputs.iter().enumerate() {
                let Some(wanted) = input.handle() else { continue };
                let fitting: Vec<u32> = results
                    .iter()
                    .filter(|(_, given)| scope.code.cxx.fits(*given, wanted))
                    .map(|(producer, _)| *producer)
                    .collect();
                if !wanted.is_const || member.output.handle().is_some() {
                    for producer in &fitting {
                        users[*producer as usize].push((user, at));
                    }
                }
                producers.insert((user, at), fitting);
            }
        }
        Self { producers, users }
    }
}
