//! Two idioms that cost a reader time: the name `it`, and `.filter(|_| condition)` for an `if`.
//!
//! The check reads tokens rather than syntax, so that it sees the arguments of macros too.

use proc_macro2::{TokenStream, TokenTree};

use crate::tidy::Violation;
use crate::tidy::source::Source;

pub fn check(sources: &[Source]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for source in sources.iter().filter(|source| !source.is_generated()) {
        let mut scan = Scan::default();
        // A file that has been parsed has valid tokens.
        scan.read(source.text.parse().unwrap_or_default());
        for (mut functions, complaint) in [
            (scan.with_it, "give `it` a name that says what it holds"),
            (scan.with_blind_filter, "write `if` in place of `.filter(|_| ..)`"),
        ] {
            functions.dedup();
            if !functions.is_empty() {
                let place = source.path.display();
                violations.push(Violation {
                    files: vec![source.path.clone()],
                    message: format!("{place}: {complaint}, in {}", functions.join(", ")),
                });
            }
        }
    }
    violations
}

/// The names of the functions in which each idiom occurs.
#[derive(Default)]
struct Scan {
    last_function: Option<String>,
    with_it: Vec<String>,
    with_blind_filter: Vec<String>,
}

impl Scan {
    fn read(&mut self, tokens: TokenStream) {
        let mut previous_word = String::new();
        for token in tokens {
            let mut word = String::new();
            match token {
                TokenTree::Ident(name) => {
                    word = name.to_string();
                    if previous_word == "fn" {
                        self.last_function = Some(word.clone());
                    } else if word == "it" {
                        self.with_it.push(self.place());
                    }
                }
                TokenTree::Group(group) => {
                    if previous_word == "filter" && ignores_its_argument(group.stream()) {
                        self.with_blind_filter.push(self.place());
                    }
                    self.read(group.stream());
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
            previous_word = word;
        }
    }

    fn place(&self) -> String {
        self.last_function.clone().unwrap_or_else(|| "the top of the file".into())
    }
}

fn ignores_its_argument(closure: TokenStream) -> bool {
    let words = closure.into_iter().map(|token| token.to_string());
    words.skip_while(|word| word == "move").take(3).eq(["|", "_", "|"])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tidy::source::sample;

    fn complaints(body: &str) -> Vec<String> {
        let sources = sample(&[("a.rs", &format!("fn before() {{}} fn f() {{ {body} }}"))]);
        check(&sources).into_iter().map(|violation| violation.message).collect()
    }

    #[test]
    fn every_binding_of_it_is_reported() {
        for body in ["a.map(|it| it)", "let it = 1;", "if let Some(it) = a {}", "m!(|(_, it)| 1)"] {
            let expected = "a.rs: give `it` a name that says what it holds, in f";
            assert_eq!(complaints(body), [expected], "{body}");
        }
    }

    #[test]
    fn a_filter_that_ignores_the_element_is_reported() {
        for body in ["a.filter(|_| b)", "a.filter(move |_| b)", "m!(a.filter(|_| b))"] {
            let expected = "a.rs: write `if` in place of `.filter(|_| ..)`, in f";
            assert_eq!(complaints(body), [expected], "{body}");
        }
    }

    #[test]
    fn prose_and_ordinary_closures_pass() {
        let body = r#"/* it */ a.filter(|(_, item)| item == "it").map(|_| 1)"#;
        assert_eq!(complaints(body), [""; 0]);
    }
}
