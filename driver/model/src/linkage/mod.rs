//! Who defines what across a project, on which the compilation database is silent.

mod boundary;
mod callers;
mod companions;
mod guards;
mod programs;
mod resolver;
mod sections;

use std::collections::{BTreeMap, BTreeSet};

pub use callers::CallerGraph;
use programs::ProgramBuilder;
use resolver::{Definitions, SymbolResolver};
use sections::SectionTables;
pub use sections::start_of_range;

use crate::code::Code;
use crate::ids::UnitId;
use crate::rules::Rules;

/// Elements given to an undefined array whose length no declaration states.
pub(crate) const UNKNOWN_ARRAY_LEN: u64 = 256;

/// Each companion makes a worker slower to link, and its changes make the unit's tests run again.
const MOST_COMPANIONS: usize = 24;

/// A stub can write through so many of its variable arguments.
pub const FURTHER_OUTPUTS: usize = 8;

/// How the symbols of C++ start.
pub const MANGLED: &str = "_Z";

/// How the names of a compiler's own functions start. Many stand for the library function of the remaining name.
pub const BUILT_IN: &str = "__builtin_";

/// The units that the settings give a part of their own.
#[derive(Default)]
pub struct UnitRoles {
    /// They hold the user's own stubs, which beat any other definition.
    pub stand_ins: Vec<UnitId>,
    /// They are excluded from testing.
    pub excluded: Vec<UnitId>,
}

#[derive(Default)]
pub struct Linkage {
    /// For each external symbol, the first unit that defines it, strongly if any does.
    pub definers: BTreeMap<String, UnitId>,
    /// For each function symbol that nobody defines or provides, the first unit that uses it and
    /// its name there.
    pub stubs: BTreeMap<String, (UnitId, String)>,
    /// The size in bytes of each variable that nobody defines or provides.
    pub storage: BTreeMap<String, u64>,
    /// Those of them that are arrays of unknown length, so that their size is only a guess.
    pub open_ended: BTreeSet<String>,
    /// The symbols such as `__start_NAME` that the linker makes for a section of the project.
    pub section_ends: BTreeSet<String>,
    /// For the tables that a linker script would gather: new names for their ends, and for their sections,
    /// whose old ones start with a dot.
    pub section_renamings: BTreeMap<String, String>,
    /// Like `stubs`, for functions of other units whose results a test may script instead.
    pub seams: BTreeMap<String, (UnitId, String)>,
    /// For each port's symbol, the first unit that has it and the name of its stub.
    pub ports: BTreeMap<String, (UnitId, String)>,
    /// For each unit, what it defines, and whether strongly.
    exports: Vec<BTreeMap<String, bool>>,
    closures: Vec<Vec<UnitId>>,
    /// For each unit, itself and the part of its closure that it calls.
    callees: Vec<BTreeSet<UnitId>>,
}

impl Linkage {
    /// `is_provided` tells the symbols that the C library or a model of it may supply.
    pub fn new(
        units: &[&Code],
        is_provided: impl Fn(&str) -> bool,
        rules: &Rules,
        roles: &UnitRoles,
    ) -> Self {
        let stand_ins = &roles.stand_ins;
        let exports: Vec<_> = units.iter().map(|code| exports(code)).collect();
        let definitions = definitions(&exports, stand_ins);
        let resolver = SymbolResolver::new(units, rules, roles, &definitions, &is_provided);
        let mut linkage = Self { ports: ports(units), ..Self::default() };
        let needs: Vec<_> =
            UnitId::all(units.len()).map(|unit| resolver.resolve(unit, &mut linkage)).collect();
        let sections = SectionTables::of(units, &linkage.storage);
        linkage.section_renamings = sections.renamings();
        let ends = linkage.storage.keys().filter(|symbol| sections.members(symbol).is_some());
        linkage.section_ends = ends.cloned().collect();
        linkage.storage.retain(|symbol, _| sections.members(symbol).is_none());
        let tables = Vec::from_iter(units.iter().map(|code| sections.needed_by(code)));
        let builder = ProgramBuilder::new(&needs, &tables, &definitions, &exports);
        let graph = CallerGraph::new(units);
        for (unit, code) in UnitId::each(units) {
            let mut program = BTreeSet::new();
            builder.add(&mut program, unit);
            linkage.callees.push(program.clone());
            if !rules.stubs_other_units && !code.is_whole_program() {
                let callers = graph.public_callers(unit).into_iter();
                let callers = callers.map(|id| &units[id.unit].functions[id.index()].declaration);
                let callers = Vec::from_iter(callers.map(|caller| caller.symbol.as_str()));
                let can_link = |other: UnitId| code.language.can_link(units[other].language);
                let mut add = |symbol: &str| {
                    !linkage.stubs.contains_key(symbol)
                        && builder.add_companion(&mut program, symbol, can_link)
                };
                let mut count = 0;
                for symbol in companions::related(code, &callers) {
                    if count < MOST_COMPANIONS && add(symbol) {
                        count += 1;
                    }
                }
                for symbol in companions::recalled(code) {
                    add(symbol);
                }
            }
            let mut closure = Vec::from_iter(program.into_iter().filter(|other| *other != unit));
            closure.sort_by_key(|other| !stand_ins.contains(other));
            linkage.closures.push(closure);
        }
        linkage.definers =
            definitions.iter().map(|(symbol, units)| ((*symbol).to_owned(), units[0])).collect();
        Self { exports, ..linkage }
    }

    /// The other units that a program for `unit` is linked with, in order: those that it calls, and
    /// its companions, which only its public tests call.
    pub fn closure(&self, unit: UnitId) -> Vec<UnitId> {
        self.closures[unit].clone()
    }

    /// The unit, and then its closure.
    pub fn linked(&self, unit: UnitId) -> impl Iterator<Item = UnitId> + use<> {
        [unit].into_iter().chain(self.closure(unit))
    }

    /// The unit, and those that its code may call.
    pub fn callees(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        self.callees[unit].iter().copied()
    }

    /// Whether a symbol only marks a place in another's storage, and so is no variable to set.
    pub fn is_end_of_range(&self, symbol: &str) -> bool {
        self.section_ends.contains(symbol)
            || (self.storage.contains_key(symbol)
                && start_of_range(symbol, &self.storage).is_some())
    }

    pub fn renames_sections(&self) -> bool {
        self.section_renamings.keys().any(|name| name.starts_with('.'))
    }

    /// Whether two units of that program define one symbol, so that the first must win.
    pub fn has_duplicates(&self, unit: UnitId) -> bool {
        let mut seen = BTreeSet::new();
        !self
            .linked(unit)
            .flat_map(|unit| self.exports[unit].keys())
            .all(|symbol| seen.insert(symbol))
    }
}

/// Strong definitions come before weak ones, and the user's own stubs stand alone.
fn definitions<'a>(exports: &'a [BTreeMap<String, bool>], stand_ins: &[UnitId]) -> Definitions<'a> {
    let mut definitions = Definitions::new();
    for wants_strong in [true, false] {
        for (unit, symbols) in UnitId::each(exports) {
            for (symbol, is_strong) in symbols {
                if *is_strong == wants_strong {
                    definitions.entry(symbol).or_default().push(unit);
                }
            }
        }
    }
    for unit in stand_ins {
        definitions.extend(exports[*unit].keys().map(|symbol| (symbol.as_str(), vec![*unit])));
    }
    definitions
}

/// A symbol ends in its port's type, which tells apart those that want one name.
fn ports(units: &[&Code]) -> BTreeMap<String, (UnitId, String)> {
    let (mut ports, mut names) = (BTreeMap::new(), BTreeSet::new());
    for (unit, code) in UnitId::each(units) {
        for (symbol, port) in &code.ports {
            ports.entry(symbol.clone()).or_insert_with(|| match names.insert(&port.name) {
                true => (unit, port.name.clone()),
                false => (
                    unit,
                    format!("{}_{}", port.name, symbol.rsplit('_').next().unwrap_or_default()),
                ),
            });
        }
    }
    ports
}

/// The symbols that a unit defines, each with whether it does so strongly.
pub fn exports(code: &Code) -> BTreeMap<String, bool> {
    let aliases = code.declared.values().filter(|declaration| declaration.is_alias);
    let functions = code
        .functions
        .iter()
        .map(|function| &function.declaration)
        .chain(aliases)
        .filter(|declaration| !declaration.is_static && !declaration.symbol.is_empty());
    let variables = code.globals.values().filter(|global| global.is_defined && !global.is_static);
    functions
        .map(|declaration| (declaration.symbol.clone(), !declaration.is_weak))
        .chain(variables.map(|global| (global.symbol.clone(), !global.is_weak)))
        .collect()
}
