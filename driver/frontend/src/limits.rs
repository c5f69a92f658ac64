//! How large and how deep a unit may be. clang takes minutes over much more, so the text is looked at first.

use evocov_model::code::Location;
use evocov_model::{Problem, Result};

use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};

/// Of statements and expressions; each `else if` or stacked label is a level.
pub const DEEPEST_NESTING: u32 = 5000;
/// In bytes, after preprocessing.
const LARGEST_UNIT: usize = 64 << 20;

/// The operators that group from the left, the loosest first.
const CHAINING: [&[&str]; 7] =
    [&["||"], &["&&"], &["|"], &["^"], &["&"], &["+", "-"], &["*", "/", "%"]];

pub fn too_deep(place: Location) -> Problem {
    let cause = format!("the code nests more than {DEEPEST_NESTING} levels deep");
    Problem::new(place, cause, "split the function")
}

pub fn check(name: &str, source: &Preprocessed) -> Result<()> {
    if source.text.len() > LARGEST_UNIT {
        let cause = format!("it has more than {} MiB after preprocessing", LARGEST_UNIT >> 20);
        return Err(Problem::new(name, cause, "split it, or leave it out of the database"));
    }
    overlong_chain(&source.text).map_or(Ok(()), |offset| Err(too_deep(source.location(offset))))
}

/// Where a chain such as `a + b + c` in a function gets longer than the limit. If in doubt it finds
/// none, since the tree is checked too.
fn overlong_chain(text: &[u8]) -> Option<u32> {
    // For each open bracket, the length of the chain of each kind.
    let (mut chains, mut is_in_function) = (Vec::new(), false);
    let is_word =
        |it: &Token| it.text.len() > 1 || !it.text[0].is_ascii_punctuation() || it.is_identifier();
    for pair in tokens::split(text).windows(2) {
        let (before, token) = (pair[0], pair[1]);
        if chains.is_empty() {
            is_in_function = before.text == b")" && token.text == b"{";
        }
        match token.nesting() {
            1 => chains.push([0; CHAINING.len()]),
            -1 => drop(chains.pop()),
            _ => {}
        }
        let Some(lengths) = chains.last_mut().filter(|_| is_in_function) else { continue };
        let is_infix =
            (is_word(&before) || before.nesting() < 0) && !is_word(&token) && token.nesting() == 0;
        let is_it = |it: &&str| text[token.offset as usize..].starts_with(it.as_bytes());
        match CHAINING.iter().position(|kind| kind.iter().any(is_it)) {
            _ if [",", ";", "}"].iter().any(is_it) => lengths.fill(0),
            _ if !is_infix || ["->", ".", "++", "--"].iter().any(is_it) => {}
            Some(kind) => {
                lengths[kind + 1..].fill(0);
                lengths[kind] += 1;
            }
            // A comparison or a shift binds between `&` and `+`.
            None if ["==", "!=", "<", ">"].iter().any(is_it) => lengths[5..].fill(0),
            None => lengths.fill(0),
        }
        if lengths.iter().any(|it| *it > DEEPEST_NESTING) {
            return Some(token.offset);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_groups_into_one_chain_counts() {
        let is_refused = |link: &str| {
            overlong_chain(format!("int f(void) {{ x = {}0; }}", link.repeat(5100)).as_bytes())
                .is_some()
        };
        for link in ["a + ", "f(a, b) - ", "p->a * 2 + ", "a == 1 || ", "t[i] ^ "] {
            assert!(is_refused(link), "{link}");
        }
        for link in ["a + b, ", "a + b++; ", "-1, ", "(a + b), ", "1/2., "] {
            assert!(!is_refused(link), "{link}");
        }
        let (sum, functions) = (" + 1".repeat(5100), "char *f(void) { return 0; }".repeat(5100));
        assert_eq!(overlong_chain(format!("enum {{ N = 0{sum} }}; {functions}").as_bytes()), None);
    }
}
