//! Tables that the linker gathers from the sections of several units, and the symbols at their ends.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::Code;
use crate::identifiers::is_identifier;
use crate::ids::UnitId;

/// How a linker script names the start and the end of a range.
const ENDS: [(&str, &str); 5] =
    [("start", "end"), ("start", "stop"), ("begin", "end"), ("Start", "End"), ("START", "END")];

/// For each section that the linker makes `__start_NAME` and `__stop_NAME` of, the units that put something in it.
pub(super) struct SectionTables<'a>(BTreeMap<&'a str, BTreeSet<UnitId>>);

impl<'a> SectionTables<'a> {
    pub fn of(units: &[&'a Code]) -> Self {
        let mut members = BTreeMap::<_, BTreeSet<_>>::new();
        for (unit, code) in UnitId::each(units) {
            let defined = code.globals.values().filter(|global| global.is_defined);
            let sections = defined.filter_map(|global| global.section.as_deref());
            for section in sections.filter(|name| is_identifier(name)) {
                members.entry(section).or_default().insert(unit);
            }
        }
        Self(members)
    }

    /// The units whose entries lie in the table that a symbol is an end of.
    pub fn members(&self, symbol: &str) -> Option<&BTreeSet<UnitId>> {
        self.0.get(symbol.strip_prefix("__start_").or(symbol.strip_prefix("__stop_"))?)
    }

    /// The units that a program must have if it has this one.
    pub fn needed_by(&self, code: &Code) -> Vec<UnitId> {
        let used = code.used.iter().filter_map(|name| code.globals.get(name));
        used.filter_map(|global| self.members(&global.symbol)).flatten().copied().collect()
    }
}

/// The symbol that starts the range which another ends, if nobody defines either. The database does not
/// say what the linker script puts there, so the range is empty: any entry would be invented.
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
