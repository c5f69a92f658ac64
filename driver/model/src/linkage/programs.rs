//! Which units make up the program of one unit's tests.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::resolver::Definitions;
use crate::ids::UnitId;

pub(super) struct ProgramBuilder<'a> {
    /// For each unit, the symbols that it needs from others.
    needs: &'a [Vec<&'a str>],
    /// For each unit, those with entries in the sections that it walks.
    tables: &'a [Vec<UnitId>],
    definitions: &'a Definitions<'a>,
    exports: &'a [BTreeMap<String, bool>],
    /// For each unit, the others that define one of its symbols.
    rivals: Vec<BTreeSet<UnitId>>,
}

impl<'a> ProgramBuilder<'a> {
    pub fn new(
        needs: &'a [Vec<&'a str>],
        tables: &'a [Vec<UnitId>],
        definitions: &'a Definitions<'a>,
        exports: &'a [BTreeMap<String, bool>],
    ) -> Self {
        let mut rivals = vec![BTreeSet::new(); exports.len()];
        for (unit, symbols) in UnitId::each(exports) {
            for symbol in symbols.keys() {
                for other in definitions[symbol.as_str()].iter().filter(|other| **other != unit) {
                    rivals[unit].insert(*other);
                    rivals[*other].insert(unit);
                }
            }
        }
        Self { needs, tables, definitions, exports, rivals }
    }

    /// Adds a unit to a program, with the units that give what it needs, and what those need in turn.
    ///
    /// A database may hold several programs that define the same symbol. Such a symbol is looked at
    /// last, since a unit that is needed anyway may define it.
    pub fn add(&self, program: &mut BTreeSet<UnitId>, unit: UnitId) {
        let Self { needs, definitions, exports, .. } = self;
        program.insert(unit);
        let mut pending = VecDeque::from_iter(needs[unit].iter().map(|symbol| (*symbol, false)));
        while let Some((symbol, has_waited)) = pending.pop_front() {
            let definers = &definitions[symbol];
            let is_best =
                |other: &&UnitId| exports[**other][symbol] == exports[definers[0]][symbol];
            if definers.iter().filter(is_best).any(|other| program.contains(other)) {
                continue;
            }
            if definers.iter().filter(is_best).count() > 1 && !has_waited {
                pending.push_back((symbol, true));
            } else {
                program.insert(definers[0]);
                for symbol in &needs[definers[0]] {
                    pending.push_front((symbol, false));
                }
            }
        }
        let members = Vec::from_iter(program.iter().flat_map(|unit| &self.tables[*unit]).copied());
        for member in members {
            if !program.contains(&member) {
                self.add(program, member);
            }
        }
    }

    /// Adds the unit that defines a symbol, and returns whether the program has grown. It does not
    /// if a symbol would get a second definition, which could change what the others do.
    pub fn add_companion(
        &self,
        program: &mut BTreeSet<UnitId>,
        symbol: &str,
        can_link: impl Fn(UnitId) -> bool,
    ) -> bool {
        let Some(definers) = self.definitions.get(symbol) else { return false };
        if definers.iter().any(|definer| program.contains(definer)) {
            return false;
        }
        let mut larger = program.clone();
        self.add(&mut larger, definers[0]);
        let fits = |new: &UnitId| can_link(*new) && self.rivals[*new].is_disjoint(&larger);
        let all_fit = larger.difference(program).all(fits);
        if all_fit {
            *program = larger;
        }
        all_fit
    }
}
