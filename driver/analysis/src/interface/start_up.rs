//! The functions with which a program starts a whole library, such as `net_init()`.
//!
//! Such a function is public, takes nothing, is named as an initialiser, and calls the initialisers of
//! several other units. A caller uses it in place of those, some of which may be private.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, Function};
use evocov_model::ids::UnitId;

use crate::names;

/// A function that initialises fewer modules is only a part of one of them.
const FEWEST_MODULES: usize = 2;

/// For each unit, the names of the start-up functions that initialise it or a unit that it uses.
pub fn start_ups(units: &[&Code]) -> Vec<BTreeSet<String>> {
    let mut definers = BTreeMap::new();
    for (unit, code) in UnitId::each(units) {
        for function in code.functions.iter().filter(|function| !function.declaration.is_static) {
            definers.entry(function.name()).or_insert(unit);
        }
    }
    let mut all = vec![BTreeSet::new(); units.len()];
    for (home, code) in UnitId::each(units) {
        for function in code.functions.iter().filter(|function| may_start_up(code, function)) {
            let callees = Code::named_in(function).filter(|name| names::is_initialiser(name));
            let mut modules = BTreeSet::from_iter(callees.filter_map(|name| definers.get(&**name)));
            modules.remove(&home);
            if modules.len() < FEWEST_MODULES {
                continue;
            }
            for (unit, user) in UnitId::each(units) {
                let mut used = user.used.iter().filter_map(|name| definers.get(&**name));
                if modules.contains(&unit) || used.any(|module| modules.contains(module)) {
                    all[unit].insert(function.name().to_owned());
                }
            }
        }
    }
    all
}

fn may_start_up(code: &Code, function: &Function) -> bool {
    let declaration = &function.declaration;
    !declaration.is_static
        && declaration.parameters.is_empty()
        && code.exposure.functions.contains(function.name())
        && names::is_initialiser(function.name())
}
