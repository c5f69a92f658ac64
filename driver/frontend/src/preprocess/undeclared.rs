//! Finds the library functions that old C calls without declaring them.
//!
//! A compiler knows their types all the same, but not in a test or in the search, where built-in
//! functions are off. There they would be taken to return `int`, so those builds get their headers.

use std::collections::{BTreeSet, HashMap};

use crate::tokens::{self, Token};

/// Each header, with those of its functions that take or return something other than an `int`.
const HEADERS: [(&str, &str); 4] = [
    ("alloca.h", "alloca"),
    ("stdlib.h", "malloc calloc realloc labs llabs"),
    (
        "string.h",
        "memchr memcmp memcpy memmove memset strcat strchr strcpy strcspn strdup strlen strncat \
         strncmp strncpy strndup strpbrk strrchr strspn strstr",
    ),
    (
        "math.h",
        "acos asin atan atan2 ceil cos cosh exp fabs floor fmod frexp ldexp log log10 modf pow sin \
         sinh sqrt tan tanh",
    ),
];

/// The flags that include the headers which preprocessed C lacks.
///
/// A function is undeclared if the first mention of its name is a call. Any earlier mention may be
/// a declaration, or a variable of that name such as a pointer to a function.
pub fn header_flags(text: &[u8]) -> Vec<String> {
    let mut unmentioned = HashMap::new();
    for (header, names) in HEADERS {
        unmentioned.extend(names.split_whitespace().map(|name| (name.as_bytes(), header)));
    }
    let tokens = tokens::split(text);
    let mut headers = BTreeSet::new();
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        if let Some(header) = unmentioned.remove(token.text)
            && depth > 0
            && tokens.get(at + 1).is_some_and(|next| next.text == b"(")
            && may_precede_call(&tokens[at - 1])
        {
            headers.insert(header);
        }
        depth += token.nesting();
    }
    headers.into_iter().flat_map(|header| ["-include", header]).map(String::from).collect()
}

/// After any other token, the name may be that of a declarator or of a member.
fn may_precede_call(token: &Token) -> bool {
    match token.text {
        b"*" | b"." | b">" => false,
        b"return" | b"else" => true,
        _ => !token.is_identifier(),
    }
}

#[cfg(test)]
mod tests {
    use super::header_flags;

    #[test]
    fn only_a_call_that_nothing_declares_wants_a_header() {
        assert_eq!(header_flags(b"f() { return sin(1) + sin(2); }"), ["-include", "math.h"]);
        for declared in [
            "double sin(); f() { sin(1); }",
            "f(int (*log)(int)) { log(1); }",
            "f(s) { s->pow(1); }",
        ] {
            assert!(header_flags(declared.as_bytes()).is_empty(), "{declared}");
        }
    }
}
