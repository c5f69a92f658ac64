//! Asks a compiler for its predefined macros, and for its answers to queries such as
//! `__has_builtin`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use evocov_project::{Unit, defined_macros};

use super::{CLANG_QUERIES, PREFIX};
use crate::bounded::{self, BoundedOutput};
use crate::flags;

#[derive(Clone, PartialEq)]
pub struct MacroDefinition {
    /// The list of parameters with its parentheses, or nothing.
    parameters: String,
    pub value: String,
}

impl MacroDefinition {
    /// The flag that gives `name` this definition.
    pub fn flag(&self, name: &str) -> String {
        format!("-D{name}{}={}", self.parameters, self.value)
    }
}

pub type MacroTable = BTreeMap<String, MacroDefinition>;

/// The macros that `compiler` predefines under the unit's flags and the `further` ones, or `None`
/// if it will not say. Most units share their flags, so the answers are kept.
pub fn predefined_macros(
    compiler: &Path,
    unit: &Unit,
    further: &[String],
) -> Option<Arc<MacroTable>> {
    type MacroCache = HashMap<(PathBuf, Vec<String>), Option<Arc<MacroTable>>>;
    static CACHE: LazyLock<Mutex<MacroCache>> = LazyLock::new(Mutex::default);

    let mut flags = flags::without_preprocessor(unit);
    flags.extend(unit.flags.iter().filter(|flag| *flag == "-pthread").cloned());
    flags.extend_from_slice(further);
    flags.push(unit.language_flag().to_owned());
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = cache.entry((compiler.to_owned(), flags));
    entry.or_insert_with_key(|(_, flags)| list_macros(compiler, flags).map(Arc::new)).clone()
}

fn list_macros(compiler: &Path, flags: &[String]) -> Option<MacroTable> {
    // `-dM` does not list the queries, so a macro is defined for each that the compiler has.
    let input =
        CLANG_QUERIES.map(|name| format!("#ifdef {name}\n#define {PREFIX}{name}\n#endif\n"));
    let mut command = Command::new(compiler);
    command.args(flags).args(["-dM", "-E", "-"]);
    let output = bounded::run(&mut command, &input.concat(), "list predefined macros");
    let Ok(BoundedOutput::Text(listing)) = output else { return None };
    let mut macros = MacroTable::new();
    for (head, value) in defined_macros(&String::from_utf8_lossy(&listing)) {
        let (name, parameters) = head.split_at(head.find('(').unwrap_or(head.len()));
        let name = name.trim_start_matches(PREFIX).to_owned();
        macros.insert(name, MacroDefinition { parameters: parameters.to_owned(), value });
    }
    Some(macros)
}

/// Those of the `names` for which `compiler` answers `query` with yes.
pub fn affirmed(
    compiler: &Path,
    unit: &Unit,
    query: &str,
    names: &BTreeSet<String>,
) -> Option<BTreeSet<String>> {
    let question = |name| format!("#ifndef {name}\n#if {query}({name})\n{name}\n#endif\n#endif\n");
    let input = String::from_iter(names.iter().map(question));
    let mut command = Command::new(compiler);
    command.args(flags::without_preprocessor(unit)).args([unit.language_flag(), "-E", "-P", "-"]);
    let output = bounded::run(&mut command, &input, "query features");
    let Ok(BoundedOutput::Text(text)) = output else { return None };
    Some(String::from_utf8_lossy(&text).split_whitespace().map(String::from).collect())
}
