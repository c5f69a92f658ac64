//! Has clang read the project's files with the predefined macros of the project's own compiler.
//!
//! System headers must keep clang's macros: if they were told that the compiler is gcc 12, they
//! would use what clang lacks. So clang is given copies of the project's files in which each macro
//! that differs has another name, and that name is defined as the project's compiler has it.

mod compilers;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use evocov_cache::Key;
use evocov_model::{Problem, Result, literal};
use evocov_project::{Scratch, Unit};

use crate::inputs::{self, ProjectFile};
use crate::tokens::{self, Token};
use compilers::{MacroTable, affirmed, predefined_macros};

/// A macro's new name is its old one after this prefix.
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

/// gcc answers these queries too, but not always as clang does.
const SHARED_QUERIES: [&str; 2] = ["__has_builtin", "__has_attribute"];

/// glibc defines this macro from the version of whichever compiler reads its headers.
const PREREQUISITE: &str = "__GNUC_PREREQ";

/// What it takes to read one unit as its own compiler does.
#[derive(Default)]
pub struct Predefined {
    /// See `Preprocessed::macro_flags`.
    pub macro_flags: Vec<String>,
    /// The flags that define the new names.
    definitions: Vec<String>,
    /// The files that use a renamed macro, each with its new text.
    copies: Vec<ProjectFile>,
}

/// The copies on disk, which are removed when this is dropped.
pub struct WrittenCopies {
    /// The arguments that have clang read the copies, and that define the new names in them.
    pub arguments: Vec<OsString>,
    _folder: Option<Scratch>,
}

/// The names that the project's own files use.
struct NameUses<'a> {
    unit: &'a Unit,
    /// The tokens of each file, with its directives.
    tokens: Vec<Vec<Token<'a>>>,
    mentioned: BTreeSet<&'a [u8]>,
    /// The names that follow a `#define` or an `#undef`.
    redefined: BTreeSet<&'a [u8]>,
}

impl<'a> NameUses<'a> {
    fn new(unit: &'a Unit, files: &'a [ProjectFile]) -> Self {
        let tokens =
            Vec::from_iter(files.iter().map(|file| tokens::split_with_directives(&file.text)));
        let mut mentioned = BTreeSet::new();
        let mut redefined = BTreeSet::new();
        for pair in tokens.iter().flat_map(|file| file.windows(2)) {
            if pair[1].is_identifier() {
                mentioned.insert(pair[1].text);
                if matches!(pair[0].text, b"define" | b"undef") {
                    redefined.insert(pair[1].text);
                }
            }
        }
        Self { unit, tokens, mentioned, redefined }
    }

    /// Whether the project can tell how a compiler predefines `name`.
    fn depends_on(&self, name: &str) -> bool {
        self.mentioned.contains(name.as_bytes()) && !is_set_by_flag(self.unit, name)
    }

    /// The names that the project may give to a query: the operand of a query anywhere, and that of
    /// any `MACRO(name)` in a conditional directive, since the macro may stand for a query.
    fn queried(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for tokens in &self.tokens {
            let mut in_condition = false;
            for window in tokens.windows(4) {
                let [first, second, operand, close] = window else { continue };
                if first.text == b"#" {
                    in_condition = matches!(second.text, b"if" | b"elif");
                }
                let is_call = first.is_identifier() && second.text == b"(" && close.text == b")";
                let may_be_query =
                    SHARED_QUERIES.iter().any(|query| query.as_bytes() == first.text)
                        || (in_condition && first.text != b"defined");
                if is_call && may_be_query && operand.is_identifier() {
                    names.insert(operand.word().into_owned());
                }
            }
        }
        names.remove("__VA_ARGS__");
        names
    }
}

impl Predefined {
    /// Compares three builds: the project's real one, that of the tests, and clang's for the
    /// search.
    pub fn of(unit: &Unit, clang: &Path) -> Self {
        let _span = tracing::info_span!("compare predefined macros", unit = %unit.name).entered();
        let compiler = &unit.host_compiler;
        // A compiler that stands in for another need not know the other's dialect.
        let dialect = if unit.is_foreign { &[] } else { &unit.own_flags.dialect[..] };
        let in_search = predefined_macros(clang, unit, &unit.search_flags);
        let in_tests = predefined_macros(compiler, unit, dialect);
        let (Some(in_search), Some(in_tests)) = (in_search, in_tests) else {
            return Self::default();
        };
        let real_flags = [dialect, &unit.own_flags.visible].concat();
        let real =
            predefined_macros(compiler, unit, &real_flags).unwrap_or_else(|| in_tests.clone());

        let files = inputs::own_files(unit);
        let uses = NameUses::new(unit, &files);
        let mut this = Self::default();
        let overridden = this.follow_real_build(&uses, &real, &in_tests);

        let mut renamed = differing(&in_tests, &in_search);
        renamed.retain(|name| {
            // What the project defines for system headers to see must keep its name. It is another
            // matter if it only supplies what its own compiler lacks, as with `__has_feature`.
            let is_for_system =
                uses.redefined.contains(name.as_bytes()) && !CLANG_QUERIES.contains(name);
            uses.depends_on(name) && !overridden.contains(name) && !is_for_system
        });
        for name in &renamed {
            if let Some(definition) = in_tests.get(*name) {
                this.definitions.push(definition.flag(&format!("{PREFIX}{name}")));
            }
        }
        for query in SHARED_QUERIES {
            if in_tests.contains_key(query)
                && uses.depends_on(query)
                && let Some(definitions) = query_definitions(query, &uses, clang)
            {
                renamed.insert(query);
                this.definitions.extend(definitions);
            }
        }
        if let Some([major, minor]) = gcc_version(&in_tests)
            && gcc_version(&in_tests) != gcc_version(&in_search)
            && uses.depends_on(PREREQUISITE)
        {
            renamed.insert(PREREQUISITE);
            let value = format!("(({major} << 16) + {minor} >= ((major) << 16) + (minor))");
            this.definitions.push(format!("-D{PREFIX}{PREREQUISITE}(major,minor)={value}"));
        }

        let renamed = BTreeSet::from_iter(renamed.iter().map(|name| name.as_bytes()));
        for (file, tokens) in files.iter().zip(&uses.tokens) {
            this.copies.extend(renaming_copy(file, tokens, &renamed));
        }
        this
    }

    /// Adds the flags that give every build the macros of the real one, such as `__OPTIMIZE__`.
    /// Returns the names of those macros.
    fn follow_real_build<'a>(
        &mut self,
        uses: &NameUses,
        real: &'a MacroTable,
        in_tests: &'a MacroTable,
    ) -> BTreeSet<&'a str> {
        let mut names = differing(real, in_tests);
        // Tests are always built as if nothing were inlined, so that their imports can be foreseen.
        names.retain(|name| uses.depends_on(name) && *name != "__NO_INLINE__");
        for name in &names {
            self.macro_flags.push(format!("-U{name}"));
            self.macro_flags.extend(real.get(*name).map(|definition| definition.flag(name)));
        }
        // In a test, the file that the compiler was given would be the test's own.
        if uses.depends_on("__BASE_FILE__") {
            let path = literal::string(uses.unit.path.as_bytes());
            self.macro_flags.extend(["-U__BASE_FILE__".into(), format!("-D__BASE_FILE__={path}")]);
        }
        names
    }

    /// Whether clang would read the unit differently without this.
    pub fn matters(&self) -> bool {
        !self.copies.is_empty() || !self.macro_flags.is_empty()
    }

    pub fn key(&self) -> Key {
        let copies = Vec::from_iter(self.copies.iter().map(|copy| &copy.text));
        Key::of(&(&self.macro_flags, &self.definitions, copies))
    }

    pub fn write_copies(&self) -> Result<WrittenCopies> {
        let mut arguments = Vec::from_iter(self.definitions.iter().map(OsString::from));
        if self.copies.is_empty() {
            return Ok(WrittenCopies { arguments, _folder: None });
        }
        let folder = Scratch::for_data()?;
        for (number, ProjectFile { path, text }) in self.copies.iter().enumerate() {
            let copy = folder.path().join(number.to_string());
            std::fs::write(&copy, text).map_err(|error| Problem::io("write", &copy, &error))?;
            let pair = [path.as_os_str(), copy.as_os_str()].join(";".as_ref());
            arguments.extend(["-Xclang".into(), "-remap-file".into(), "-Xclang".into(), pair]);
        }
        Ok(WrittenCopies { arguments, _folder: Some(folder) })
    }
}

/// The flags that define a renamed `query` as a table of the answers of the project's compiler.
/// This is `None` if clang gives the same answers, or if either compiler will not say.
fn query_definitions(query: &str, uses: &NameUses, clang: &Path) -> Option<Vec<String>> {
    let names = uses.queried();
    let answers = affirmed(&uses.unit.host_compiler, uses.unit, query, &names)?;
    if affirmed(clang, uses.unit, query, &names)? == answers {
        return None;
    }
    let mut flags = vec![format!("-D{PREFIX}{query}(name)={PREFIX}{query}_##name")];
    for name in &names {
        flags.push(format!("-D{PREFIX}{query}_{name}={}", u8::from(answers.contains(name))));
    }
    Some(flags)
}

/// A copy of `file` in which the `renamed` names have the prefix, if it has any of them.
fn renaming_copy(
    file: &ProjectFile,
    tokens: &[Token],
    renamed: &BTreeSet<&[u8]>,
) -> Option<ProjectFile> {
    let mut text = Vec::new();
    let mut done = 0;
    for token in tokens.iter().filter(|token| renamed.contains(token.text)) {
        text.extend_from_slice(&file.text[done..token.offset as usize]);
        text.extend_from_slice(PREFIX.as_bytes());
        done = token.offset as usize;
    }
    if text.is_empty() {
        return None;
    }
    text.extend_from_slice(&file.text[done..]);
    Some(ProjectFile { path: file.path.clone(), text })
}

/// The major and minor version of gcc that a compiler claims to be.
fn gcc_version(macros: &MacroTable) -> Option<[&str; 2]> {
    Some([&macros.get("__GNUC__")?.value, &macros.get("__GNUC_MINOR__")?.value])
}

fn differing<'a>(one: &'a MacroTable, other: &'a MacroTable) -> BTreeSet<&'a str> {
    let names = one.keys().chain(other.keys()).map(String::as_str);
    names.filter(|name| one.get(*name) != other.get(*name)).collect()
}

/// Whether a flag of the unit defines the macro or takes it away, for every compiler alike.
fn is_set_by_flag(unit: &Unit, name: &str) -> bool {
    let operands =
        unit.flags.iter().filter_map(|flag| flag.strip_prefix("-D").or(flag.strip_prefix("-U")));
    operands.map(|operand| operand.split(['=', '(']).next()).any(|set| set == Some(name))
}
