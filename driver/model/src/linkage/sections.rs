//! Tables that the linker gathers from the sections of several units, and the symbols at their ends.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::Code;
use crate::identifiers::is_identifier;
use crate::ids::UnitId;
use crate::types::{Kind, TypeId, Types};

/// How the linker itself names the ends of a section whose name is an identifier.
const START: &str = "__start_";
const STOP: &str = "__stop_";

/// How a linker script names the start and the end of a range.
const ENDS: [(&str, &str); 5] =
    [("start", "end"), ("start", "stop"), ("begin", "end"), ("Start", "End"), ("START", "END")];

/// Every linker script has these, and what is in them is no table.
const USUAL_SECTIONS: [&str; 9] = [
    "data",
    "bss",
    "text",
    "rodata",
    "noinit",
    "init_array",
    "fini_array",
    "preinit_array",
    "isr_vector",
];

#[derive(Default)]
struct SectionTable {
    /// Those that put something in it.
    units: BTreeSet<UnitId>,
    /// Some entry is neither a struct nor a pointer, so it may be a region of memory and no table.
    has_plain_data: bool,
}

pub(super) struct SectionTables<'a> {
    tables: BTreeMap<&'a str, SectionTable>,
    /// The symbols that a linker script is taken to define, each with its section and the linker's own prefix for that end.
    scripted: BTreeMap<String, (&'a str, &'static str)>,
}

impl<'a> SectionTables<'a> {
    /// `undefined` has the variables that nobody defines.
    pub fn of(units: &[&'a Code], undefined: &BTreeMap<String, u64>) -> Self {
        let mut tables = BTreeMap::<_, SectionTable>::new();
        for (unit, code) in UnitId::each(units) {
            for global in code.globals.values().filter(|global| global.is_defined) {
                if let Some(section) = global.section.as_deref() {
                    let table = tables.entry(section).or_default();
                    table.units.insert(unit);
                    table.has_plain_data |= !is_entry(&code.types, global.ty);
                }
            }
        }
        let mut sections = Self { tables, scripted: BTreeMap::new() };
        for end in undefined.keys() {
            if sections.members(end).is_none()
                && let Some(start) = start_of_range(end, undefined)
                && !undefined.keys().any(|other| is_load_address(other, &stem(start, end)))
                && let Some(section) = sections.named_like(&stem(start, end))
            {
                sections.scripted.insert(start.clone(), (section, START));
                sections.scripted.insert(end.clone(), (section, STOP));
            }
        }
        sections
    }

    /// The only section whose name starts with these words, or failing any, the only one that they start with.
    fn named_like(&self, stem: &str) -> Option<&'a str> {
        let own = words(stem);
        let with = |is_alike: fn(&[String], &[String]) -> bool| {
            let names = self.tables.keys().copied();
            Vec::from_iter(names.filter(|name| !own.is_empty() && is_alike(&own, &words(name))))
        };
        let longer = with(|own, other| other.starts_with(own));
        let shorter = with(|own, other| !other.is_empty() && own.starts_with(other));
        // A script sorts sections such as `.init.1` and `.init.2` in a way that only it knows.
        match (&longer[..], &shorter[..]) {
            ([section], _) | ([], [section]) if self.is_table(section) => Some(*section),
            _ => None,
        }
    }

    fn is_table(&self, section: &str) -> bool {
        let is_plain =
            section.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
        is_plain
            && (is_identifier(section) || section.starts_with('.'))
            && !self.tables[section].has_plain_data
            && !USUAL_SECTIONS.contains(&section.split('.').nth(1).unwrap_or_default())
    }

    /// The units whose entries lie in the table that a symbol is an end of.
    pub fn members(&self, symbol: &str) -> Option<&BTreeSet<UnitId>> {
        let section = match self.scripted.get(symbol) {
            Some((section, _)) => section,
            None => symbol
                .strip_prefix(START)
                .or(symbol.strip_prefix(STOP))
                .filter(|name| is_identifier(name))?,
        };
        Some(&self.tables.get(section)?.units)
    }

    /// The new names of symbols and sections under which the linker gathers those tables without a script.
    pub fn renamings(&self) -> BTreeMap<String, String> {
        let mut renamings = BTreeMap::new();
        for (symbol, (section, prefix)) in &self.scripted {
            let mut name = (*section).to_owned();
            if !is_identifier(section) {
                name = format!("evocov_section{}", section.replace('.', "_"));
                renamings.insert((*section).to_owned(), name.clone());
            }
            renamings.insert(symbol.clone(), format!("{prefix}{name}"));
        }
        renamings
    }

    /// The units that a program must have if it has this one.
    pub fn needed_by(&self, code: &Code) -> Vec<UnitId> {
        let used = code.used.iter().filter_map(|name| code.globals.get(name));
        used.filter_map(|global| self.members(&global.symbol)).flatten().copied().collect()
    }
}

fn is_entry(types: &Types, ty: TypeId) -> bool {
    match types[ty].kind {
        Kind::Array { element, .. } => is_entry(types, element),
        Kind::Record(_) | Kind::Pointer(_) => true,
        _ => false,
    }
}

/// Whether a symbol says where the start-up code copies a range from, as `_siccmram` and `__ccmram_load` do.
/// Such a range is a region of memory, and a test has no image to copy into it.
fn is_load_address(symbol: &str, stem: &str) -> bool {
    let (own, range) = (words(symbol), words(stem));
    symbol.strip_prefix("_si") == Some(stem)
        || (range.iter().all(|word| own.contains(word))
            && !range.iter().any(|word| names_loading(word))
            && own.iter().any(|word| names_loading(word)))
}

fn names_loading(word: &str) -> bool {
    ["load", "loadaddr", "lma"].contains(&word)
}

fn words(name: &str) -> Vec<String> {
    let parts = name.split(['.', '_']).filter(|part| !part.is_empty());
    parts.map(str::to_ascii_lowercase).collect()
}

/// What the two ends of a range have in common: `init` for `__init_start` and `__init_end`, or for `_sinit` and `_einit`.
fn stem(start: &str, end: &str) -> String {
    match (start.strip_prefix("_s"), end.strip_prefix("_e")) {
        (Some(rest), Some(same)) if rest == same => rest.to_owned(),
        _ => {
            let end = end.trim_end_matches('_');
            ENDS.iter().find_map(|(_, stop)| end.strip_suffix(stop)).unwrap_or_default().to_owned()
        }
    }
}

/// The symbol that starts the range which another ends, if nobody defines either. The database does not
/// say what the linker script puts there, so unless a section is named like it, the range is empty.
pub fn start_of_range<'a>(end: &str, undefined: &'a BTreeMap<String, u64>) -> Option<&'a String> {
    let named = ENDS.iter().filter_map(|(start, stop)| {
        let (before, after) = end.rsplit_once(stop)?;
        after.bytes().all(|byte| byte == b'_').then(|| format!("{before}{start}{after}"))
    });
    let short = end.strip_prefix("_e").map(|rest| format!("_s{rest}"));
    // Only a linker has names that start with an underscore.
    if !end.starts_with('_') {
        return None;
    }
    let mut starts = named.chain(short);
    starts.find_map(|start| undefined.get_key_value(&start)).map(|(symbol, _)| symbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named_like(start: &str, end: &str, sections: &[&'static str]) -> Option<&'static str> {
        let tables = sections.iter().map(|name| (*name, SectionTable::default())).collect();
        SectionTables { tables, scripted: BTreeMap::new() }.named_like(&stem(start, end))
    }

    #[test]
    fn a_range_has_the_one_section_that_is_named_like_it() {
        let sections = [".init_table", ".commands", ".data"];
        assert_eq!(named_like("__init_start", "__init_end", &sections), Some(".init_table"));
        assert_eq!(named_like("_scommands", "_ecommands", &sections), Some(".commands"));
        assert_eq!(
            named_like("__commands_list_start__", "__commands_list_end__", &sections),
            Some(".commands")
        );
        assert_eq!(named_like("_sdata", "_edata", &sections), None);
        assert_eq!(named_like("__heap_start", "__heap_end", &sections), None);
        assert_eq!(named_like("__init_start", "__init_end", &[".init.1", ".init.2"]), None);
    }

    #[test]
    fn a_range_that_is_copied_from_somewhere_is_told_by_a_third_symbol() {
        assert!(is_load_address("_siccmram", &stem("_sccmram", "_eccmram")));
        assert!(is_load_address("__fast_load_start", &stem("__fast_start", "__fast_end")));
        assert!(!is_load_address("__init_array_start", &stem("__init_start", "__init_end")));
    }
}
