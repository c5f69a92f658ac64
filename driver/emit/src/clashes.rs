//! A file of tests includes the unit's source first. The unit's macros and names must then be kept
//! from disturbing the headers of the framework, and theirs from disturbing the unit's.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use evocov_model::case::is_identifier_char;
use evocov_model::code::{Code, NameKind};
use evocov_model::language::TestFramework;
use evocov_support::{ENVIRONMENT, GTEST, PROBING, TESTING, UNITY, library_rows};
use evocov_templates::{Context, context};

/// Macros that mean the same in a test as in the unit, whoever defines them.
const SHARED_MACROS: &str = "errno NULL bool true false NDEBUG main";
/// The members and parameters in the headers of the real Unity.
const UNITY_WORDS: &str = "AbortFrame CurrentDetail1 CurrentDetail2 CurrentTestFailed CurrentTestIgnored \
    Func FuncLineNum FuncName actual argc argv compare delta expected filename flags input_number length line \
    lineNumber mask message msg nibbles num num_elements number size string style threshold";
/// What Unity declares that tests never name, and the types of the standard headers that it includes.
const UNITY_NAMES: &str = "setUp tearDown suiteSetUp suiteTearDown resetTest verifyTest Unity FILE jmp_buf \
    int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t size_t wchar_t";
/// Functions and variables that the frameworks' headers bring in from the C library, and that are not portable.
const LIBRARY_NAMES: &str = "access alarm brk crypt daylight dup fork gamma kill link mkdir nice pause pipe \
    raise remove rename select signal sleep stat swab sync system timezone truncate unlink wait";
/// The namespace of GoogleTest, which cannot be given another name.
pub const GTEST_NAMESPACE: &str = "testing";

/// The code of our own headers.
static SUPPORT: LazyLock<String> = LazyLock::new(|| {
    let files = [ENVIRONMENT, TESTING, PROBING, UNITY, GTEST].into_iter().flatten();
    let headers = files.filter(|(name, _)| name.ends_with(".h") && !name.contains("contracts"));
    let pieces = headers.flat_map(|(_, text)| text.split("/*"));
    pieces.map(|piece| piece.split_once("*/").map_or(piece, |(_, code)| code)).collect()
});

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_identifier_char(letter)).filter(|word| !word.is_empty())
}

fn library_names<'a>() -> impl Iterator<Item = &'a str> {
    library_rows().filter(|row| row.is_portable).map(|row| row.name).chain(words(LIBRARY_NAMES))
}

/// By convention only macros have such a name, so no header uses it for anything else.
fn is_upper_snake_case(name: &str) -> bool {
    name.contains('_') && !name.contains(|letter: char| letter.is_lowercase())
}

/// Whether a unit of C++ must call its own `testing` by another name.
pub fn takes_gtest_namespace(code: &Code) -> bool {
    code.own_names.get(GTEST_NAMESPACE).is_some_and(|kind| *kind != NameKind::Namespace)
}

/// Whether a test can be sure that this macro is still defined as the project has it.
pub fn keeps_macro(code: &Code, name: &str) -> bool {
    static MENTIONED: LazyLock<BTreeSet<&str>> =
        LazyLock::new(|| words(&SUPPORT).chain(words(UNITY_WORDS)).collect());
    let uses_gtest = code.language.facts().framework == TestFramework::GoogleTest;
    let is_in_the_way = MENTIONED.contains(name) || (uses_gtest && !is_upper_snake_case(name));
    !(is_in_the_way && code.own_macros.contains(name))
}

/// What the templates need in order to keep the two apart. `macros` are known to stand in the
/// way already, and `texts` are the names and the code that the file takes from elsewhere.
pub fn clashes<'a>(
    code: &Code,
    mut macros: BTreeSet<String>,
    texts: impl Iterator<Item = &'a String>,
) -> Context {
    let uses_gtest = code.language.facts().framework == TestFramework::GoogleTest;
    let texts = texts.map(String::as_str).chain([&SUPPORT, UNITY_WORDS]);
    let mentioned = BTreeSet::from_iter(texts.flat_map(words).chain(library_names()));
    for name in &code.own_macros {
        // GoogleTest includes much of the standard library, which may use any other word.
        let may_be_used =
            mentioned.contains(name.as_str()) || (uses_gtest && !is_upper_snake_case(name));
        let is_reserved = name.starts_with('_') || name.starts_with("EVOCOV_");
        if may_be_used && !is_reserved && words(SHARED_MACROS).all(|shared| shared != name) {
            macros.insert(name.clone());
        }
    }
    // Tests spell numbers by these.
    macros.retain(|name| !(code.vocabulary.macros.contains_key(name) && keeps_macro(code, name)));

    // A function can overload the library's in C++, and one that C only declares is the library's.
    let is_taken = |name: &&str| match code.own_names.get(*name) {
        Some(NameKind::Function) => !uses_gtest && code.function(name).is_some(),
        kind => kind.is_some(),
    };
    let mut set_aside = BTreeSet::from_iter(library_names().filter(is_taken));
    if !uses_gtest {
        set_aside.extend(words(UNITY_NAMES).filter(|name| code.own_names.contains_key(*name)));
    }

    let mut given_back = BTreeSet::new();
    for definition in SUPPORT.split("#define ").skip(1) {
        let name = words(definition).next().unwrap_or_default();
        let takes_arguments = definition[name.len()..].starts_with('(');
        if let Some(kind) = code.own_names.get(name)
            && (!takes_arguments || *kind == NameKind::Function)
        {
            given_back.insert(name.to_owned());
        }
    }
    context! {
        macros => Vec::from_iter(macros),
        set_aside => Vec::from_iter(set_aside.into_iter().map(str::to_owned)),
        given_back => Vec::from_iter(given_back),
        takes_gtest_namespace => uses_gtest && takes_gtest_namespace(code),
    }
}
