//! Has clang read the project's files with the predefined macros of the project's own compiler.
//!
//! System headers must keep clang's: told that it is gcc 12, they would use what clang lacks. So clang
//! is given copies of the project's files in which each such macro has another name, and that name is
//! defined as the project's compiler has it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use evocov_model::literal;
use evocov_project::{Unit, defined_macros};

use super::bounded::{self, Outcome};
use crate::inputs;
use crate::tokens::{self, Token};

const PREFIX: &str = "__evocov_own_";

/// clang answers these itself, so `-dM` does not list them. Code tests for them as for macros.
const CLANG_QUERIES: [&str; 9] = [
    "__has_attribute",
    "__has_feature",
    "__has_extension",
    "__has_warning",
    "__is_identifier",
    "__has_declspec_attribute",
    "__has_builtin",
    "__has_c_attribute",
    "__building_module",
];

/// Of those, gcc answers these too, for a name.
const SHARED_QUERIES: [&str; 2] = ["__has_builtin", "__has_attribute"];

/// glibc defines it from the version of whichever compiler reads its headers.
const PREREQUISITE: &str = "__GNUC_PREREQ";

/// A macro's parameters, if it has any, and what it stands for.
#[derive(Clone, PartialEq)]
struct Definition {
    parameters: String,
    value: String,
}

type Macros = BTreeMap<String, Definition>;

/// What reading one unit as its own compiler does takes.
#[derive(Default)]
pub struct Predefined {
    /// See `Preprocessed::macro_flags`.
    pub macro_flags: Vec<String>,
    /// They define the new names.
    definitions: Vec<String>,
    /// The files that have such names, each with its new text.
    copies: Vec<(PathBuf, Vec<u8>)>,
}

fn define(name: &str, definition: &Definition) -> String {
    format!("-D{name}{}={}", definition.parameters, definition.value)
}

/// `None` if the compiler will not say. Most units share their flags, so answers are kept.
fn ask(compiler: &Path, unit: &Unit, further: &[String]) -> Option<Arc<Macros>> {
    type Answers = HashMap<(PathBuf, Vec<String>), Option<Arc<Macros>>>;
    static ANSWERS: LazyLock<Mutex<Answers>> = LazyLock::new(Mutex::default);

    let mut flags = super::remaining_flags(&unit.flags);
    flags.extend(unit.flags.iter().filter(|flag| *flag == "-pthread").cloned());
    flags.extend_from_slice(further);
    flags.push(unit.language_flag().to_owned());
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    let answer = answers.entry((compiler.to_owned(), flags)).or_insert_with_key(|(_, flags)| {
        let queries =
            CLANG_QUERIES.map(|name| format!("#ifdef {name}\n#define {PREFIX}{name}\n#endif\n"));
        let mut command = Command::new(compiler);
        command.args(flags).args(["-dM", "-E", "-"]);
        let Ok(Outcome::Text(listing)) = bounded::run(&mut command, &queries.concat()) else {
            return None;
        };
        let mut macros = Macros::new();
        for (head, value) in defined_macros(&String::from_utf8_lossy(&listing)) {
            let (name, parameters) = head.split_at(head.find('(').unwrap_or(head.len()));
            let name = name.trim_start_matches(PREFIX).to_owned();
            macros.insert(name, Definition { parameters: parameters.to_owned(), value });
        }
        Some(Arc::new(macros))
    });
    answer.clone()
}

/// The names for which a compiler's answer to the query is yes.
fn affirmed(
    compiler: &Path,
    unit: &Unit,
    query: &str,
    names: &BTreeSet<String>,
) -> Option<BTreeSet<String>> {
    let question = |name| format!("#ifndef {name}\n#if {query}({name})\n{name}\n#endif\n#endif\n");
    let mut command = Command::new(compiler);
    command.args(super::remaining_flags(&unit.flags)).args([unit.language_flag(), "-E", "-P", "-"]);
    match bounded::run(&mut command, &String::from_iter(names.iter().map(question))).ok()? {
        Outcome::Text(text) => {
            Some(String::from_utf8_lossy(&text).split_whitespace().map(String::from).collect())
        }
        Outcome::Errors(_) | Outcome::PastLimits => None,
    }
}

/// The names that the project may give to a query: `MACRO(name)` in a conditional directive, where the
/// macro may stand for one, and the operand of a query anywhere.
fn queried(files: &[Vec<Token>]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for tokens in files {
        let mut in_condition = false;
        for four in tokens.windows(4) {
            if four[0].text == b"#" {
                in_condition = matches!(four[1].text, b"if" | b"elif");
            }
            let is_query = SHARED_QUERIES.iter().any(|query| query.as_bytes() == four[0].text);
            let is_call = four[0].is_identifier() && four[1].text == b"(" && four[3].text == b")";
            if is_call
                && (is_query || in_condition && four[0].text != b"defined")
                && four[2].is_identifier()
            {
                names.insert(String::from_utf8_lossy(four[2].text).into_owned());
            }
        }
    }
    names.remove("__VA_ARGS__");
    names
}

fn differing<'a>(one: &'a Macros, other: &'a Macros) -> BTreeSet<&'a str> {
    let names = one.keys().chain(other.keys()).map(String::as_str);
    names.filter(|name| one.get(*name) != other.get(*name)).collect()
}

/// Whether a flag of the unit defines the macro or takes it away, for every compiler alike.
fn is_set_by_flag(unit: &Unit, name: &str) -> bool {
    let operands =
        unit.flags.iter().filter_map(|flag| flag.strip_prefix("-D").or(flag.strip_prefix("-U")));
    operands.map(|operand| operand.split(['=', '(']).next()).any(|set| set == Some(name))
}

impl Predefined {
    pub fn of(unit: &Unit, clang: &Path) -> Self {
        let (own, dialect) = (&unit.host_compiler, &unit.own_flags.dialect[..]);
        // A stand-in need not know the dialect of the compiler that it stands for.
        let dialect = if unit.is_foreign { &[] } else { dialect };
        let real_flags = [dialect, &unit.own_flags.visible].concat();
        let (Some(in_search), Some(in_tests), false) =
            (ask(clang, unit, &unit.search_flags), ask(own, unit, dialect), unit.uses_clang_macros)
        else {
            return Self::default();
        };
        let real = ask(own, unit, &real_flags).unwrap_or_else(|| in_tests.clone());

        let files = inputs::own_files(unit);
        let tokens =
            Vec::from_iter(files.iter().map(|(_, text)| tokens::split_with_directives(text)));
        let (mut mentioned, mut redefined) = (BTreeSet::new(), BTreeSet::new());
        for tokens in &tokens {
            for pair in tokens.windows(2).filter(|pair| pair[1].is_identifier()) {
                mentioned.insert(pair[1].text);
                if matches!(pair[0].text, b"define" | b"undef") {
                    redefined.insert(pair[1].text);
                }
            }
        }
        let matters =
            |name: &&str| mentioned.contains(name.as_bytes()) && !is_set_by_flag(unit, name);

        let mut this = Self::default();
        // Tests are always built as if nothing were inlined, so that their imports can be foreseen.
        let mut visible = differing(&real, &in_tests);
        visible.retain(|name| matters(name) && *name != "__NO_INLINE__");
        for name in &visible {
            this.macro_flags.push(format!("-U{name}"));
            this.macro_flags.extend(real.get(*name).map(|definition| define(name, definition)));
        }
        // In a test, the file that the compiler was given would be the test's own.
        if matters(&"__BASE_FILE__") {
            let path = literal::string(unit.path.as_bytes());
            this.macro_flags.extend(["-U__BASE_FILE__".into(), format!("-D__BASE_FILE__={path}")]);
        }

        let mut renamed = differing(&in_tests, &in_search);
        // What the project defines for system headers to see must keep its name. It is another
        // matter if it only supplies what its own compiler lacks, as with `__has_feature`.
        renamed.retain(|name| {
            let is_for_system =
                redefined.contains(name.as_bytes()) && !CLANG_QUERIES.contains(name);
            matters(name) && !visible.contains(name) && !is_for_system
        });
        for name in &renamed {
            let new_name = format!("{PREFIX}{name}");
            this.definitions
                .extend(in_tests.get(*name).map(|definition| define(&new_name, definition)));
        }
        for query in
            SHARED_QUERIES.iter().filter(|query| in_tests.contains_key(**query) && matters(query))
        {
            let names = queried(&tokens);
            if let Some(answers) = affirmed(own, unit, query, &names)
                && affirmed(clang, unit, query, &names).is_some_and(|others| others != answers)
            {
                renamed.insert(query);
                this.definitions.push(format!("-D{PREFIX}{query}(name)={PREFIX}{query}_##name"));
                for name in &names {
                    this.definitions.push(format!(
                        "-D{PREFIX}{query}_{name}={}",
                        u8::from(answers.contains(name))
                    ));
                }
            }
        }
        let version = |macros: &Macros| {
            Some((
                macros.get("__GNUC__")?.value.clone(),
                macros.get("__GNUC_MINOR__")?.value.clone(),
            ))
        };
        if let Some((major, minor)) = version(&in_tests)
            && version(&in_tests) != version(&in_search)
            && matters(&PREREQUISITE)
        {
            renamed.insert(PREREQUISITE);
            let value = format!("(({major} << 16) + {minor} >= ((major) << 16) + (minor))");
            this.definitions.push(format!("-D{PREFIX}{PREREQUISITE}(major,minor)={value}"));
        }

        let renamed = BTreeSet::from_iter(renamed.iter().map(|name| name.as_bytes()));
        for ((path, text), tokens) in files.iter().zip(&tokens) {
            let (mut copy, mut done) = (Vec::new(), 0);
            for token in tokens.iter().filter(|token| renamed.contains(token.text)) {
                copy.extend_from_slice(&text[done..token.offset as usize]);
                copy.extend_from_slice(PREFIX.as_bytes());
                done = token.offset as usize;
            }
            if !copy.is_empty() {
                copy.extend_from_slice(&text[done..]);
                this.copies.push((path.clone(), copy));
            }
        }
        this
    }

    /// Whether clang would read the unit otherwise without this.
    pub fn matters(&self) -> bool {
        !self.copies.is_empty() || !self.macro_flags.is_empty()
    }

    /// Writes the copies into `folder`, and gives the arguments that have clang use them.
    pub fn arguments(&self, folder: &Path) -> std::io::Result<Vec<OsString>> {
        let flags = self.macro_flags.iter().chain(&self.definitions);
        let mut arguments = Vec::from_iter(flags.map(OsString::from));
        for (number, (original, text)) in self.copies.iter().enumerate() {
            let copy = folder.join(number.to_string());
            std::fs::write(&copy, text)?;
            let pair = [original.as_os_str(), copy.as_os_str()].join(";".as_ref());
            arguments.extend(["-Xclang".into(), "-remap-file".into(), "-Xclang".into(), pair]);
        }
        Ok(arguments)
    }
}
