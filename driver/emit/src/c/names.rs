//! The project's own names, as a file of tests spells them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use evocov_model::case::is_identifier_char;

/// Remembers each name that is printed, since the file must undefine the macros among them and include
/// the headers that they need. It also steers clear of the names that the framework has taken.
#[derive(Default)]
pub struct ProjectNames {
    used: RefCell<BTreeSet<String>>,
    /// Names that mean something else within a test, unless they are qualified.
    hidden: &'static [&'static str],
    /// A name that the file has the project's source replace by `evocov_subject_NAME`.
    replaced: Option<&'static str>,
}

impl ProjectNames {
    pub fn new(hidden: &'static [&'static str], replaced: Option<&'static str>) -> Self {
        Self { used: RefCell::default(), hidden, replaced }
    }

    /// A name or a type, as the model spells it.
    pub fn spell(&self, spelling: &str) -> String {
        self.spell_from(spelling, false)
    }

    /// The same after a dot or an arrow.
    pub fn member(&self, spelling: &str) -> String {
        self.spell_from(spelling, true)
    }

    fn spell_from(&self, spelling: &str, mut is_qualified: bool) -> String {
        let mut text = String::new();
        for piece in spelling.split_inclusive(|letter| !is_identifier_char(letter)) {
            let word = piece.trim_end_matches(|letter| !is_identifier_char(letter));
            if self.replaced == Some(word) {
                text += "evocov_subject_";
            } else if !is_qualified && self.hidden.contains(&word) {
                text += "::";
            }
            text += piece;
            is_qualified = piece.ends_with(':');
            if !word.is_empty() {
                self.used.borrow_mut().insert(word.to_owned());
            }
        }
        text
    }

    pub fn into_used(self) -> BTreeSet<String> {
        self.used.into_inner()
    }
}

#[cfg(test)]
mod tests {
    use super::ProjectNames;

    #[test]
    fn only_an_unqualified_name_is_hidden() {
        let names = ProjectNames::new(&["Run"], Some("testing"));
        assert_eq!(names.spell("std::vector<Run> *"), "std::vector<::Run> *");
        assert_eq!([names.spell("jobs::Run"), names.member("Run")], ["jobs::Run", "Run"]);
        assert_eq!(names.member("testing"), "evocov_subject_testing");
        assert_eq!(Vec::from_iter(names.into_used()), ["Run", "jobs", "std", "testing", "vector"]);
    }
}
