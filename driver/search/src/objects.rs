//! Which calls of a C++ unit give objects, and which take them.

use std::collections::BTreeMap;

use evocov_model::cxx::Handle;
use evocov_model::scope::Scope;

#[derive(Default)]
pub struct Objects {
    /// By callable and parameter: the callables whose results fit, the shallowest first.
    pub producers: BTreeMap<(u32, usize), Vec<u32>>,
    /// By callable: the parameters that its result fits, of callables that may change something or give an object.
    pub users: Vec<Vec<(u32, usize)>>,
}

impl Objects {
    pub fn new(scope: &Scope) -> Self {
        let Some(cxx) = &scope.code.cxx else { return Self::default() };
        let mut this =
            Self { producers: BTreeMap::new(), users: vec![Vec::new(); scope.callables.len()] };
        let members = || {
            scope
                .callables
                .iter()
                .zip(0u32..)
                .filter(|it| it.0.unsupported.is_none())
                .filter_map(|(it, number)| Some((number, it.member.as_ref()?)))
        };
        let mut givers: Vec<(u32, Handle)> =
            members().filter_map(|(number, it)| Some((number, it.output.handle()?))).collect();
        givers.sort_by_key(|it| scope.callables[it.0 as usize].depth);
        for (number, member) in members() {
            for (at, wanted) in
                member.inputs.iter().enumerate().filter_map(|(at, it)| Some((at, it.handle()?)))
            {
                let fitting = Vec::from_iter(
                    givers.iter().filter(|it| cxx.fits(it.1, wanted)).map(|it| it.0),
                );
                for giver in
                    fitting.iter().filter(|_| !wanted.is_const || member.output.handle().is_some())
                {
                    this.users[*giver as usize].push((number, at));
                }
                this.producers.insert((number, at), fitting);
            }
        }
        this
    }
}
