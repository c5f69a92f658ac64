//! The names of types and functions of C++: as a test writes them, and as identifiers.

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::cxx::{ForwardedParameter, identifier};

use super::records::is_move_only;
use super::{RECORDS, is_in_template};
use crate::clang::{ClangType, Cursor};

/// The word for each operator's sign. A longer sign comes before those that it contains.
#[rustfmt::skip]
const SIGNS: [(&str, &str); 19] = [
    ("<=>", "compare"), ("()", "call"), ("[]", "index"), ("==", "equal"), ("!=", "unequal"), ("<<", "insert"), (">>", "extract"), ("++", "increment"),
    ("--", "decrement"), ("<", "less"), (">", "greater"), ("+", "plus"), ("-", "minus"), ("*", "times"), ("/", "divide"),
    ("!", "not"), ("&", "and"), ("|", "or"), ("=", "assign"),
];

/// A type's name as a test would write it, with the standard library's usual abbreviations.
pub fn spelling(ty: ClangType) -> String {
    #[rustfmt::skip]
    const SHORTER: [(&str, &str); 18] = [
        (", 18446744073709551615>", ">"),
        ("(anonymous namespace)::", ""), ("__cxx11::", ""),
        ("<char, std::char_traits<char>, std::allocator<char>>", "<char>"), ("<char, std::char_traits<char>>", "<char>"),
        ("basic_string<char>", "string"), ("basic_string_view<char>", "string_view"),
        ("basic_string<wchar_t>", "wstring"), ("basic_string<char16_t>", "u16string"), ("basic_string<char32_t>", "u32string"),
        ("basic_ostream<char>", "ostream"), ("basic_istream<char>", "istream"),
        ("duration<long, std::ratio<1, 1000000000>>", "nanoseconds"), ("duration<long, std::ratio<1, 1000000>>", "microseconds"),
        ("duration<long, std::ratio<1, 1000>>", "milliseconds"), ("duration<long>", "seconds"),
        ("duration<long, std::ratio<60, 1>>", "minutes"), ("duration<long, std::ratio<3600, 1>>", "hours"),
    ];
    let whole = ty.canonical().spelling().replace("> >", ">>").replace("> >", ">>");
    SHORTER.iter().fold(whole, |text, (long, short)| text.replace(long, short))
}

/// A parameter of a function of evocov's that passes it on. `at` is its number, for one without a name.
pub fn forwarded(ty: ClangType, name: &str, at: usize) -> ForwardedParameter {
    let name = if is_identifier(name) { name.to_owned() } else { format!("arg{}", at + 1) };
    let (ty, written) = (ty.canonical(), spelling(ty));
    let declaration = match written.ends_with(['*', '&']) {
        _ if written.ends_with([')', ']']) => format!("__typeof__({written}) {name}"),
        true => format!("{written}{name}"),
        false => format!("{written} {name}"),
    };
    let argument = match ty.kind() {
        CXType_RValueReference => format!("static_cast<{written}>({name})"),
        CXType_Record if is_move_only(ty) => format!("static_cast<{written} &&>({name})"),
        _ => name.clone(),
    };
    ForwardedParameter { name, declaration, argument }
}

/// A name without its scopes. That of a template's constructor also loses the template's
/// parameters.
pub fn short_name(cursor: Cursor) -> String {
    let name = cursor.name();
    if name.starts_with("operator") {
        name
    } else {
        name.split('<').next().unwrap_or_default().to_owned()
    }
}

/// A name with all the scopes that a test must spell out.
pub fn qualified_name(cursor: Cursor) -> String {
    let mut names = vec![short_name(cursor)];
    for scope in cursor.scopes() {
        match scope.kind() {
            // The spelling of a template's instance has its arguments and its own scopes.
            kind if RECORDS.contains(&kind)
                && scope.pattern().is_some()
                && !is_in_template(scope) =>
            {
                names.push(spelling(scope.ty()));
                break;
            }
            CXCursor_EnumDecl if !scope.is_scoped() => {}
            CXCursor_TranslationUnit | CXCursor_LinkageSpec | CXCursor_UnexposedDecl => {}
            _ => names.extend(Some(scope.name()).filter(|name| is_identifier(name))),
        }
    }
    names.reverse();
    names.join("::")
}

/// The name of a lambda is that of the function around it, then this, and then a number.
pub const LAMBDA: &str = "::lambda_";

/// Whether this name in the model is one that has been made up for a lambda.
pub fn is_lambda(name: &str) -> bool {
    name.rsplit_once(LAMBDA).is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

/// An identifier for a function, such as `Ring_push`, or `geometry_distance` for one in a
/// namespace. A function in no named scope is prefixed with the stem of `unit_path`.
pub fn function_id(cursor: Cursor, unit_path: &str) -> String {
    let name = match cursor.kind() {
        CXCursor_Constructor => "constructor".to_owned(),
        CXCursor_Destructor => "destructor".to_owned(),
        _ => SIGNS.iter().fold(short_name(cursor), |name, (sign, word)| {
            name.replace(sign, &format!(" {word} "))
        }),
    };
    let scope = cursor.scopes().map(Cursor::name).find(|name| is_identifier(name));
    identifier(&format!("{} {name}", scope.unwrap_or_else(|| unit_prefix(unit_path))))
}

fn unit_prefix(path: &str) -> String {
    let file = path.rsplit('/').next().unwrap_or_default();
    let stem = file.split('.').next().unwrap_or_default();
    if stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        stem.to_owned()
    } else {
        format!("unit {stem}")
    }
}
