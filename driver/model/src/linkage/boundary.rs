//! The drivers among the units that are excluded from testing, such as a vendor's HAL. Their functions are
//! stubs, so that tests assert the calls to them and not what they do to a device. An excluded library that
//! only computes still runs, since a stub would give what the real program never does.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::Code;
use crate::ids::UnitId;
use crate::syntax::ExprKind;

/// A driver touches a device, or calls what does or what the project lacks.
pub(super) fn drivers(
    units: &[&Code],
    excluded: &[UnitId],
    definitions: &BTreeMap<&str, Vec<UnitId>>,
) -> BTreeSet<UnitId> {
    let mut drivers =
        BTreeSet::from_iter(excluded.iter().copied().filter(|unit| touches_device(units[*unit])));
    loop {
        let leads_out = |unit: &UnitId| {
            let code = units[*unit];
            let mut called = code.used.iter().filter_map(|name| code.declared.get(name));
            called.any(|function| match definitions.get(function.symbol.as_str()) {
                Some(definers) => drivers.contains(&definers[0]),
                None => {
                    !function.is_system && !function.is_static && !function.name.starts_with('_')
                }
            })
        };
        let Some(next) =
            excluded.iter().copied().filter(|unit| !drivers.contains(unit)).find(leads_out)
        else {
            return drivers;
        };
        drivers.insert(next);
    }
}

/// A struct with one volatile member is more often an object with a counter than a block of registers.
fn touches_device(code: &Code) -> bool {
    let types = &code.types;
    let mut all = code.functions.iter().flat_map(|function| function.body.expressions());
    !code.devices.is_empty()
        || all.any(|expr| match &expr.kind {
            ExprKind::Member(_, record, _) if types[expr.ty].is_volatile => {
                types
                    .record(*record)
                    .fields
                    .iter()
                    .filter(|field| types[field.ty].is_volatile)
                    .count()
                    > 1
            }
            _ => false,
        })
}
