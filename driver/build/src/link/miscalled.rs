//! Finds the library functions that a unit declares otherwise than this machine's library has them.
//!
//! A cross build reads its own C library's headers, but runs here with ours. Calling such a function
//! would pass it the wrong bytes, so it gets a stub instead.

use std::collections::BTreeSet;

use evocov_model::code::Code;
use evocov_model::types::{TypeId, Types};

/// Gives the symbols of those functions.
pub fn miscalled<'a>(codes: &[&'a Code]) -> BTreeSet<&'a str> {
    let mut symbols = BTreeSet::new();
    for code in codes {
        for declaration in code.used.iter().filter_map(|name| code.declared.get(name)) {
            let signature = code.signature(declaration);
            let mut passed = signature.parameters.iter().chain([&signature.result]);
            if passed.any(|ty| differs(&code.types, *ty)) {
                symbols.insert(declaration.symbol.as_str());
            }
        }
    }
    symbols
}

/// Whether a type, or what it points to, has another size than in this machine's library.
fn differs(types: &Types, ty: TypeId) -> bool {
    let mut aliases = std::iter::successors(Some(ty), |alias| types[*alias].aliased);
    let has_other_size = |alias: TypeId| {
        let size =
            types[alias].name.as_deref().and_then(|name| size_here(name, types.pointer_size));
        types[alias].size > 0 && size.is_some_and(|size| size != types[alias].size)
    };
    aliases.any(has_other_size) || types.pointee(ty).is_some_and(|to| differs(types, to))
}

/// As glibc for x86 and evocov's models have it, given the size of a pointer.
fn size_here(name: &str, word: u64) -> Option<u64> {
    Some(match name.trim_start_matches('_') {
        "time_t" | "clock_t" | "off_t" | "off64_t" | "size_t" | "ssize_t" => word,
        "wchar_t" | "wint_t" => 4,
        "long double" => 8 + word,
        "Complex long double" | "long double _Complex" => 2 * (8 + word),
        "struct timespec" | "struct timeval" => 2 * word,
        "struct tm" => 36u64.next_multiple_of(word) + 2 * word,
        _ => return None,
    })
}
