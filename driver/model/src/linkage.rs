//! Who defines what across a project, on which the compilation database is silent.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::{Code, Declaration};
use crate::types::Kind;

/// Elements given to an undefined array whose length no declaration states.
const UNKNOWN_ARRAY_LEN: u64 = 256;

pub struct Linkage {
    /// For each external symbol, the first unit that defines it.
    pub definers: BTreeMap<String, usize>,
    /// For each function symbol that nobody defines or provides, the first unit that uses it and
    /// its name there.
    pub stubs: BTreeMap<String, (usize, String)>,
    /// The size in bytes of each variable that nobody defines or provides.
    pub storage: BTreeMap<String, u64>,
    exports: Vec<BTreeSet<String>>,
    needs: Vec<BTreeSet<usize>>,
}

impl Linkage {
    /// `is_provided` tells the symbols that the C library or a model of it may supply.
    pub fn new(units: &[&Code], is_provided: impl Fn(&str) -> bool) -> Self {
        let exports: Vec<_> = units.iter().map(|code| exports(code)).collect();
        let mut definers = BTreeMap::new();
        for (unit, symbols) in exports.iter().enumerate().rev() {
            definers.extend(symbols.iter().map(|symbol| (symbol.clone(), unit)));
        }
        let mut this = Self {
            definers,
            stubs: BTreeMap::new(),
            storage: BTreeMap::new(),
            exports,
            needs: Vec::new(),
        };
        for (unit, code) in units.iter().enumerate() {
            let mut needs = BTreeSet::new();
            let mut is_missing = |symbol: &str| {
                needs.extend(this.definers.get(symbol));
                !this.definers.contains_key(symbol) && !is_provided(symbol)
            };
            for name in &code.used {
                if let Some(function) = code.declared.get(name).filter(|it| is_import(it))
                    && is_missing(&function.symbol)
                {
                    this.stubs.entry(function.symbol.clone()).or_insert((unit, name.clone()));
                }
                if let Some(global) = code.globals.get(name).filter(|it| !it.is_defined)
                    && is_missing(&global.symbol)
                {
                    let size = match code.types[global.ty].kind {
                        Kind::Array { element, len: None } => {
                            code.types[element].size * UNKNOWN_ARRAY_LEN
                        }
                        _ => code.types[global.ty].size,
                    };
                    let known = this.storage.entry(global.symbol.clone()).or_insert(1);
                    *known = size.max(*known);
                }
            }
            this.needs.push(needs);
        }
        this
    }

    /// The other units that a program for `unit` is linked with, in order.
    pub fn closure(&self, unit: usize) -> Vec<usize> {
        let (mut found, mut pending) = (BTreeSet::from([unit]), vec![unit]);
        while let Some(next) = pending.pop() {
            pending.extend(self.needs[next].iter().filter(|other| found.insert(**other)));
        }
        found.into_iter().filter(|other| *other != unit).collect()
    }

    /// Whether two units of that program define one symbol, so that the first must win.
    pub fn has_duplicates(&self, unit: usize) -> bool {
        let mut seen = BTreeSet::new();
        let units = self.closure(unit).into_iter().chain([unit]);
        !units.flat_map(|unit| &self.exports[unit]).all(|symbol| seen.insert(symbol))
    }
}

fn exports(code: &Code) -> BTreeSet<String> {
    let functions = code.functions.iter().map(|it| &it.declaration).filter(|it| !it.is_static);
    let variables = code.globals.values().filter(|it| it.is_defined && !it.is_static);
    functions.map(|it| it.symbol.clone()).chain(variables.map(|it| it.symbol.clone())).collect()
}

fn is_import(function: &Declaration) -> bool {
    let built_in = ["__builtin_", "__sync_", "__atomic_", "__c11_atomic_"];
    !function.is_static && !built_in.iter().any(|prefix| function.name.starts_with(prefix))
}
