//! Finds what a constant holds, whichever unit defines it.

use evocov_model::code::TableBytes;
use evocov_model::deviation::Deviation;
use evocov_model::scope::Scope;

pub struct ConstantTable<'a> {
    pub size: u64,
    /// All other bytes are zero.
    pub entries: &'a [TableBytes],
}

/// The result is `None` unless one definition is sure to be the program's.
pub fn table<'a>(scope: &Scope<'a>, name: &str) -> Option<ConstantTable<'a>> {
    let declared = scope.code.globals.get(name)?;
    let mut code = scope.code;
    if !declared.is_defined {
        // A test sets what the settings keep from being linked.
        if scope.rules.stubs_other_units || scope.writable.contains_key(name) {
            return None;
        }
        let mut definers = scope.units.iter().filter(|unit| {
            unit.globals.get(name).is_some_and(|own| own.is_defined && !own.is_static)
        });
        code = definers.next()?;
        if definers.next().is_some() || code.deviations.contains(&Deviation::Unknown) {
            return None;
        }
    }
    let global = &code.globals[name];
    let (size, declared_size) = (code.types[global.ty].size, scope.code.types[declared.ty].size);
    let is_alike = global.symbol == declared.symbol
        && (declared_size == 0 || declared_size == size)
        && scope.code.types.is_read_only(declared.ty);
    let is_replaceable = [code, scope.code].iter().any(|unit| unit.replaceable.contains(name));
    if !is_alike || is_replaceable {
        return None;
    }
    Some(ConstantTable { size, entries: global.table.as_ref()? })
}

/// Whether a variable is sure to have storage. One that is weak may have none, and the address of one
/// that only a linker script defines may be any number.
pub fn is_in_project(scope: &Scope, name: &str) -> bool {
    !scope.code.replaceable.contains(name)
        && scope.units.iter().any(|unit| {
            let is_own = std::ptr::eq(*unit, scope.code);
            unit.globals.get(name).is_some_and(|own| own.is_defined && (is_own || !own.is_static))
        })
}
