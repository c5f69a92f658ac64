//! Who defines what across a project, on which the compilation database is silent.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::code::{Code, Declaration};
use crate::guards::guards;
use crate::rules::Rules;
use crate::types::{Kind, TypeId};

/// Elements given to an undefined array whose length no declaration states.
pub(crate) const UNKNOWN_ARRAY_LEN: u64 = 256;

/// How the symbols of C++ start.
pub const MANGLED: &str = "_Z";

/// How the names of a compiler's own functions start. Many stand for the library function of the remaining name.
pub const BUILT_IN: &str = "__builtin_";
/// What compilers call in order to copy, clear or compare objects. A project may define its own.
const IMPLICIT_CALLS: [&str; 4] = ["memcmp", "memcpy", "memmove", "memset"];

pub struct Linkage {
    /// For each external symbol, the first unit that defines it, strongly if any does.
    pub definers: BTreeMap<String, usize>,
    /// For each function symbol that nobody defines or provides, the first unit that uses it and
    /// its name there.
    pub stubs: BTreeMap<String, (usize, String)>,
    /// The size in bytes of each variable that nobody defines or provides.
    pub storage: BTreeMap<String, u64>,
    /// Those of them that are arrays of unknown length, so that their size is only a guess.
    pub open_ended: BTreeSet<String>,
    /// Like `stubs`, for functions of other units whose results a test may script instead.
    pub seams: BTreeMap<String, (usize, String)>,
    /// For each port's symbol, the first unit that has it and the name of its stub.
    pub ports: BTreeMap<String, (usize, String)>,
    /// For each unit, what it defines, and whether strongly.
    exports: Vec<BTreeMap<String, bool>>,
    closures: Vec<Vec<usize>>,
}

impl Linkage {
    /// `is_provided` tells the symbols that the C library or a model of it may supply.
    /// `stand_ins` are the units of the user's own stubs, which beat any other definition.
    pub fn new(
        units: &[&Code],
        is_provided: impl Fn(&str) -> bool,
        rules: &Rules,
        stand_ins: &[usize],
    ) -> Self {
        let exports: Vec<_> = units.iter().map(|code| exports(code)).collect();
        // Strong definitions first.
        let mut rivals = BTreeMap::<&str, Vec<usize>>::new();
        for wanted in [true, false] {
            for (unit, symbols) in exports.iter().enumerate() {
                let own = symbols.iter().filter(|(_, is_strong)| **is_strong == wanted);
                own.for_each(|(symbol, _)| rivals.entry(symbol).or_default().push(unit));
            }
        }
        for unit in stand_ins {
            rivals.extend(exports[*unit].keys().map(|symbol| (symbol.as_str(), vec![*unit])));
        }
        let fixtures = rules.fixtures().map(|it| it.text()).filter(|it| rivals.contains_key(it));
        let fixtures = Vec::from_iter(fixtures);
        let (mut stubs, mut storage, mut seams, mut needs) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), Vec::new());
        let taken: BTreeSet<_> = units.iter().flat_map(|code| &code.address_taken).collect();
        let specs = units.iter().flat_map(|code| &code.functions).filter(|it| it.is_spec);
        // A script could make any specification hold, or none.
        let specified = BTreeSet::from_iter(specs.flat_map(Code::named_in));
        let (guards, mut open_ended) = (guards(units), BTreeSet::new());
        for (unit, code) in units.iter().enumerate() {
            let mut needed = fixtures.clone();
            needed.extend(partners(code, rules).filter(|it| rivals.contains_key(it)));
            // What C++ calls unseen, such as a destructor, is declared in the headers that the unit reads.
            let imported = code
                .declared
                .values()
                .filter(|it| code.member(&it.name).is_some_and(|it| it.is_imported))
                .map(|it| &it.symbol);
            let variables = code
                .globals
                .values()
                .filter(|it| code.facts().has_mangled_names && !it.is_defined)
                .map(|it| &it.symbol);
            needed.extend(
                imported
                    .filter(|symbol| symbol.starts_with(MANGLED))
                    .chain(variables)
                    .map(String::as_str)
                    .filter(|symbol| rivals.contains_key(symbol)),
            );
            for symbol in code.possible_imports.iter().map(String::as_str).chain(IMPLICIT_CALLS) {
                let definer = rivals.get(symbol).map(|definers| units[definers[0]]);
                if definer.is_some_and(|definer| code.language().can_link(definer.language())) {
                    needed.push(symbol);
                }
            }
            for name in &code.used {
                let function = code.declared.get(name).filter(|it| is_import(it));
                let global = code.globals.get(name).filter(|it| !it.is_defined);
                let Some(symbol) = function.map(|it| &it.symbol).or(global.map(|it| &it.symbol))
                else {
                    continue;
                };
                let definer = rivals.get(symbol.as_str()).map(|units| units[0]);
                let is_replaceable =
                    function.is_some() && definer.is_some_and(|it| !stand_ins.contains(&it));
                // A program of C tests has no C++ in it.
                let is_foreign =
                    definer.is_some_and(|it| !code.language().can_link(units[it].language()));
                if is_replaceable
                    && (is_foreign || rules.is_stubbed(name, !specified.contains(name)))
                {
                    stubs.entry(symbol.clone()).or_insert((unit, name.clone()));
                } else if definer.is_some() {
                    needed.push(symbol.as_str());
                    // A seam has an address of its own, which no code may be able to notice.
                    if function.is_some_and(|it| can_be_seam(code, it, &guards))
                        && code.facts().has_seams
                        && !taken.contains(name)
                        && !specified.contains(name)
                        && is_replaceable
                        && !rules.is_real(name)
                    {
                        seams.entry(symbol.clone()).or_insert((unit, name.clone()));
                    }
                } else if is_provided(symbol) {
                    continue;
                } else if let Some(global) = global {
                    let size = match code.types[global.ty].kind {
                        Kind::Array { element, len: None } => {
                            open_ended.insert(symbol.clone());
                            code.types[element].size * UNKNOWN_ARRAY_LEN
                        }
                        _ => code.types[global.ty].size,
                    };
                    let known = storage.entry(symbol.clone()).or_insert(1);
                    *known = size.max(*known);
                } else {
                    stubs.entry(symbol.clone()).or_insert((unit, name.clone()));
                }
            }
            needs.push(needed);
        }
        let closures = (0..units.len()).map(|unit| {
            let mut closure = closure(unit, &needs, &rivals, &exports);
            closure.sort_by_key(|it| !stand_ins.contains(it));
            closure
        });
        let closures = closures.collect();
        let definers =
            rivals.iter().map(|(symbol, units)| ((*symbol).to_owned(), units[0])).collect();
        Self { definers, stubs, storage, open_ended, seams, ports: ports(units), exports, closures }
    }

    /// The other units that a program for `unit` is linked with, in order.
    pub fn closure(&self, unit: usize) -> Vec<usize> {
        self.closures[unit].clone()
    }

    /// The unit, and then its closure.
    pub fn linked(&self, unit: usize) -> impl Iterator<Item = usize> + use<> {
        [unit].into_iter().chain(self.closure(unit))
    }

    /// Whether two units of that program define one symbol, so that the first must win.
    pub fn has_duplicates(&self, unit: usize) -> bool {
        let mut seen = BTreeSet::new();
        !self
            .linked(unit)
            .flat_map(|unit| self.exports[unit].keys())
            .all(|symbol| seen.insert(symbol))
    }
}

/// The symbols of the functions that a protocol may need to be called before the unit's own.
fn partners<'a>(code: &'a Code, rules: &'a Rules) -> impl Iterator<Item = &'a str> {
    let own = rules
        .specs
        .protocols
        .iter()
        .filter(|it| it.functions.iter().any(|name| code.function(name).is_some()));
    own.flat_map(|it| &it.functions)
        .filter_map(|name| Some(code.declared.get(name)?.symbol.as_str()))
}

/// A database may hold several programs that define the same symbol. Such a symbol is looked at
/// last, since a unit that is needed anyway may define it.
fn closure(
    unit: usize,
    needs: &[Vec<&str>],
    rivals: &BTreeMap<&str, Vec<usize>>,
    exports: &[BTreeMap<String, bool>],
) -> Vec<usize> {
    let (mut found, mut pending) =
        (BTreeSet::from([unit]), VecDeque::from_iter(needs[unit].iter().map(|it| (*it, false))));
    while let Some((symbol, has_waited)) = pending.pop_front() {
        let definers = &rivals[symbol];
        let is_best = |other: &&usize| exports[**other][symbol] == exports[definers[0]][symbol];
        if definers.iter().filter(is_best).any(|other| found.contains(other)) {
            continue;
        }
        if definers.iter().filter(is_best).count() > 1 && !has_waited {
            pending.push_back((symbol, true));
        } else {
            found.insert(definers[0]);
            needs[definers[0]].iter().for_each(|symbol| pending.push_front((symbol, false)));
        }
    }
    found.into_iter().filter(|other| *other != unit).collect()
}

/// A symbol ends in its port's type, which tells apart those that want one name.
fn ports(units: &[&Code]) -> BTreeMap<String, (usize, String)> {
    let (mut ports, mut names) = (BTreeMap::new(), BTreeSet::new());
    for (unit, code) in units.iter().enumerate() {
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
    let aliases = code.declared.values().filter(|it| it.is_alias);
    let functions = code
        .functions
        .iter()
        .map(|it| &it.declaration)
        .chain(aliases)
        .filter(|it| !it.is_static && !it.symbol.is_empty());
    let variables = code.globals.values().filter(|it| it.is_defined && !it.is_static);
    functions
        .map(|it| (it.symbol.clone(), !it.is_weak))
        .chain(variables.map(|it| (it.symbol.clone(), true)))
        .collect()
}

/// Whether a function returns, and has only such parameters and results as can be passed on without its headers.
fn can_be_seam(code: &Code, function: &Declaration, guards: &BTreeSet<&str>) -> bool {
    let (types, signature) = (&code.types, code.signature(function));
    let is_scalar = |ty: &TypeId| {
        types.is_integer(*ty) || matches!(types[*ty].kind, Kind::Float | Kind::Pointer(_))
    };
    signature.prototyped
        && !signature.variadic
        && !function.has_odd_convention
        && signature.parameters.iter().all(is_scalar)
        && (is_scalar(&signature.result)
            || (types.is_void(signature.result)
                && !function.never_returns
                && !guards.contains(function.symbol.as_str())))
}

fn is_import(function: &Declaration) -> bool {
    let built_in = [BUILT_IN, "__sync_", "__atomic_", "__c11_atomic_"];
    // clang's headers declare a few of its intrinsics as functions.
    let is_intrinsic = function.is_system && function.name.starts_with("_mm_");
    !function.is_static
        && !is_intrinsic
        && !built_in.iter().any(|prefix| function.name.starts_with(prefix))
}
