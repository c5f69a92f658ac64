//! Decides for each symbol that a unit uses whether another unit, a stub or made-up storage gives it.

use std::collections::{BTreeMap, BTreeSet};

use super::boundary::drivers;
use super::guards::guards;
use super::{BUILT_IN, Linkage, MANGLED, UNKNOWN_ARRAY_LEN, UnitRoles};
use crate::code::{Code, Declaration, Global};
use crate::ids::UnitId;
use crate::rules::Rules;
use crate::types::{Kind, TypeId};

/// What compilers call in order to copy, clear or compare objects. A project may define its own.
const IMPLICIT_CALLS: [&str; 4] = ["memcmp", "memcpy", "memmove", "memset"];

/// For each symbol, the units that define it, the best first.
pub(super) type Definitions<'a> = BTreeMap<&'a str, Vec<UnitId>>;

pub(super) struct SymbolResolver<'a> {
    units: &'a [&'a Code],
    rules: &'a Rules,
    stand_ins: &'a [UnitId],
    /// The excluded units whose functions are stubs.
    drivers: BTreeSet<UnitId>,
    definitions: &'a Definitions<'a>,
    is_provided: &'a dyn Fn(&str) -> bool,
    /// The functions whose address any unit takes.
    address_taken: BTreeSet<&'a String>,
    /// The functions that specifications call. A script could make any of those hold, or none.
    specified: BTreeSet<&'a String>,
    guards: BTreeSet<&'a str>,
}

impl<'a> SymbolResolver<'a> {
    pub fn new(
        units: &'a [&'a Code],
        rules: &'a Rules,
        roles: &'a UnitRoles,
        definitions: &'a Definitions<'a>,
        is_provided: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        let functions = units.iter().flat_map(|code| &code.functions);
        Self {
            units,
            rules,
            stand_ins: &roles.stand_ins,
            drivers: drivers(units, &roles.excluded, definitions),
            definitions,
            is_provided,
            address_taken: units.iter().flat_map(|code| &code.address_taken).collect(),
            specified: functions
                .filter(|function| function.is_spec)
                .flat_map(Code::named_in)
                .collect(),
            guards: guards(units),
        }
    }

    /// Adds a unit's stubs, seams and storage to `linkage`, and returns the symbols that it needs
    /// from other units.
    pub fn resolve(&self, unit: UnitId, linkage: &mut Linkage) -> Vec<&'a str> {
        let code = self.units[unit];
        let mut needed = self.unnamed_needs(code);
        for name in &code.used {
            let function = code.declared.get(name).filter(|function| is_import(function));
            let global = code.globals.get(name).filter(|global| !global.is_defined);
            let symbol = match (function, global) {
                (Some(function), _) => &function.symbol,
                (None, Some(global)) => &global.symbol,
                (None, None) => continue,
            };
            let user = || (unit, name.clone());
            let Some(definer) = self.definer(symbol) else {
                match global {
                    _ if (self.is_provided)(symbol) || self.is_inline(symbol) => {}
                    Some(global) => add_storage(linkage, code, symbol, global),
                    None => _ = linkage.stubs.entry(symbol.clone()).or_insert_with(user),
                }
                continue;
            };
            if let Some(function) = function
                && !self.stand_ins.contains(&definer)
                && !code.cxx.stub_names.values().any(|own| own == name)
            {
                if self.must_be_stub(code, name, definer) {
                    linkage.stubs.entry(symbol.clone()).or_insert_with(user);
                    continue;
                }
                if self.can_be_seam(code, name, function) {
                    linkage.seams.entry(symbol.clone()).or_insert_with(user);
                }
            }
            needed.push(symbol);
        }
        needed
    }

    /// A stub would take the place of such a function's body in the units that have it.
    fn is_inline(&self, symbol: &str) -> bool {
        self.units.iter().any(|code| code.cxx.inline_symbols.contains(symbol))
    }

    fn definer(&self, symbol: &str) -> Option<UnitId> {
        self.definitions.get(symbol).map(|definers| definers[0])
    }

    /// The symbols of other units that a unit's test program needs although no body names them.
    fn unnamed_needs(&self, code: &'a Code) -> Vec<&'a str> {
        let mut needed: Vec<&str> = self.rules.fixtures().map(|fixture| fixture.text()).collect();
        // A protocol may need these to be called before the unit's own functions.
        for protocol in &self.rules.specs.protocols {
            if protocol.functions.iter().any(|name| code.function(name).is_some()) {
                let declared = protocol.functions.iter().filter_map(|name| code.declared.get(name));
                needed.extend(declared.map(|function| function.symbol.as_str()));
            }
        }
        // What C++ calls unseen, such as a destructor, is declared in the headers that the unit reads.
        for function in code.declared.values() {
            let is_imported = code.member(&function.name).is_some_and(|member| member.is_imported);
            if is_imported && function.symbol.starts_with(MANGLED) {
                needed.push(&function.symbol);
            }
        }
        for global in code.globals.values() {
            if global.may_be_used_unseen && !global.is_defined {
                needed.push(&global.symbol);
            }
        }
        // The linker lets a strong definition take the place of a weak one, also for the unit's own uses.
        let functions = code
            .functions
            .iter()
            .map(|function| &function.declaration)
            .chain(code.declared.values());
        let functions =
            functions.filter(|function| function.is_weak && code.used.contains(&function.name));
        let variables = code.globals.values().filter(|global| global.is_weak && global.is_defined);
        let weak = functions
            .map(|function| &function.symbol)
            .chain(variables.map(|global| &global.symbol));
        for symbol in weak {
            if self.definer(symbol).is_some_and(|definer| self.can_link(code, definer)) {
                needed.push(symbol);
            }
        }
        for symbol in code.possible_imports.iter().map(String::as_str).chain(IMPLICIT_CALLS) {
            if self.definer(symbol).is_some_and(|definer| self.can_link(code, definer)) {
                needed.push(symbol);
            }
        }
        needed.retain(|symbol| self.definitions.contains_key(symbol));
        needed
    }

    fn can_link(&self, code: &Code, definer: UnitId) -> bool {
        code.language.can_link(self.units[definer].language)
    }

    /// Whether a function that another unit defines is nevertheless replaced in every test.
    fn must_be_stub(&self, code: &Code, name: &String, definer: UnitId) -> bool {
        let is_boundary = self.drivers.contains(&definer)
            && code.language.facts().has_seams
            && !self.specified.contains(name)
            && !self.rules.is_real(name);
        !self.can_link(code, definer)
            || is_boundary
            || self.rules.is_stubbed(name, !self.specified.contains(name))
    }

    /// A seam must return, and must be able to pass its arguments and result on without the
    /// function's headers. It has an address of its own, which no code may be able to notice.
    fn can_be_seam(&self, code: &Code, name: &String, function: &Declaration) -> bool {
        let (types, signature) = (&code.types, code.signature(function));
        let is_scalar = |ty: &TypeId| {
            types.is_integer(*ty) || matches!(types[*ty].kind, Kind::Float | Kind::Pointer(_))
        };
        let may_end_program =
            function.never_returns || self.guards.contains(function.symbol.as_str());
        code.language.facts().has_seams
            && signature.prototyped
            && !signature.variadic
            && !function.has_odd_convention
            && signature.parameters.iter().all(is_scalar)
            && (is_scalar(&signature.result)
                || (types.is_void(signature.result) && !may_end_program))
            && !self.address_taken.contains(name)
            && !self.specified.contains(name)
            && !self.rules.is_real(name)
    }
}

/// A variable that nobody defines gets as much room as any of its declarations asks for.
fn add_storage(linkage: &mut Linkage, code: &Code, symbol: &str, global: &Global) {
    let size = match code.types[global.ty].kind {
        Kind::Array { element, len: None } => {
            linkage.open_ended.insert(symbol.to_owned());
            code.types[element].size * UNKNOWN_ARRAY_LEN
        }
        _ => code.types[global.ty].size,
    };
    let known = linkage.storage.entry(symbol.to_owned()).or_insert(1);
    *known = size.max(*known);
}

/// Whether a use of the function becomes an undefined symbol, which a compiler's own does not.
fn is_import(function: &Declaration) -> bool {
    let built_in = [BUILT_IN, "__sync_", "__atomic_", "__c11_atomic_"];
    // clang's headers declare a few of its intrinsics as functions.
    let is_intrinsic = function.is_system && function.name.starts_with("_mm_");
    !function.is_static
        && !is_intrinsic
        && !built_in.iter().any(|prefix| function.name.starts_with(prefix))
}
