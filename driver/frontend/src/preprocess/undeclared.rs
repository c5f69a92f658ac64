//! Finds the library functions that old C calls without declaring them.
//!
//! A compiler knows their types all the same, but not in a test or in the search, where built-in
//! functions are off. There they would be taken to return `int`, so those builds get their headers.

use std::collections::{BTreeSet, HashMap};

use crate::tokens;

/// Each with the functions that take or give something else than an `int`.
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
pub fn header_flags(text: &[u8]) -> Vec<String> {
    let functions = HEADERS.iter().flat_map(|(header, names)| {
        names.split_whitespace().map(move |name| (name.as_bytes(), *header))
    });
    let (mut unmet, mut headers, mut depth) =
        (HashMap::<_, _>::from_iter(functions), BTreeSet::new(), 0);
    for three in tokens::split(text).windows(3) {
        let [before, name, after] = [three[0], three[1], three[2]];
        depth += before.nesting();
        if after.text != b"(" || !name.is_identifier() {
            continue;
        }
        // What may be a declaration or a member is taken for one.
        let is_call = depth > 0
            && !matches!(before.text, b"*" | b"." | b">")
            && (!before.is_identifier() || matches!(before.text, b"return" | b"else"));
        if let Some(header) = unmet.remove(name.text)
            && is_call
            && !mentions_earlier(text, name)
        {
            headers.insert(header);
        }
    }
    headers.into_iter().flat_map(|header| ["-include", header]).map(String::from).collect()
}

/// The name may be that of a variable, such as a pointer to a function.
fn mentions_earlier(text: &[u8], name: tokens::Token) -> bool {
    tokens::split(&text[..name.offset as usize]).iter().any(|token| token.text == name.text)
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
