//! Finds the parameters, in all units, that a device's address may be passed to. This is
//! reachability in the graph of the flows that each unit has noted.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, PointerParameter};

/// Gives the parameters of each unit.
pub(super) fn find(codes: &[&Code]) -> Vec<BTreeSet<PointerParameter>> {
    let mut found = vec![BTreeSet::new(); codes.len()];
    // Each is a parameter as the unit with this number calls it.
    let mut pending = Vec::new();
    for (unit, code) in codes.iter().enumerate() {
        let fixed = code.address_flows.iter().take_while(|flow| flow.from.is_none());
        pending.extend(fixed.map(|flow| (unit, &flow.to)));
    }
    if pending.is_empty() {
        return found;
    }
    let mut exporters = BTreeMap::<&str, Vec<usize>>::new();
    for (unit, code) in codes.iter().enumerate() {
        for function in code.functions.iter().filter(|function| !function.declaration.is_static) {
            exporters.entry(&function.declaration.name).or_default().push(unit);
        }
    }
    while let Some((caller, parameter)) = pending.pop() {
        let own = codes[caller].function(&parameter.function);
        let definers = match own {
            Some(function) if function.declaration.is_static => vec![caller],
            _ => exporters.get(parameter.function.as_str()).cloned().unwrap_or_default(),
        };
        for unit in definers {
            if codes[unit].language.facts().has_seams && found[unit].insert(parameter.clone()) {
                let flows = codes[unit].address_flows.iter();
                let onward = flows.filter(|flow| flow.from.as_ref() == Some(parameter));
                pending.extend(onward.map(|flow| (unit, &flow.to)));
            }
        }
    }
    found
}
