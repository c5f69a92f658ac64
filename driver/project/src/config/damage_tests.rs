//! Settings and grammars with random damage are read or refused, and never cause a panic.

use std::path::Path;

use proptest::prelude::*;

use super::{SettingsFile, grammars};

const SETTINGS: &str = r#"suite = "tests"
[select]
exclude = ["vendor/**"]
[inputs.fields]
"entry.key" = { min = 0, max = 5 }
[inputs.parameters]
"parse.text" = { regex = "[0-9]{2,4}(-[a-f]+)*", length = "size", near_misses = false }
[contracts.midpoint]
requires = ["low <= high"]
[structures.map]
valid = "is_valid"
nodes = 5
[protocols]
file = "open (read | write){1,3} close"
[[toolchain]]
name = "ppc"
cc = "gcc -O2 '-DA=1 2'"
"#;
const GRAMMAR: &str = "sum = term *(\"+\" term) ; a comment\r\nterm = 1*3DIGIT / \"(\" sum \")\" / [%x41-5A] %d13.10\r\nterm =/ %s\"pi\"\r\n";

fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let edit = (
        any::<prop::sample::Index>(),
        0..4usize,
        r#"[0-9]{1,20}|[-*/%=(){}\[\]|.,"'\\ \né]{0,3}|[a-z]"#,
    );
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut letters = Vec::from_iter(text.chars());
        for (index, removed, inserted) in edits {
            let at = index.index(letters.len());
            letters.splice(at..letters.len().min(at + removed), inserted.chars());
        }
        String::from_iter(letters)
    })
}

fn read_settings(text: &str) -> evocov_model::Result<()> {
    SettingsFile { file: Path::new("/no/such/evocov.toml"), text }.parse().map(drop)
}

#[test]
fn the_samples_are_whole() {
    assert_eq!(read_settings(SETTINGS), Ok(()));
    assert!(grammars::abnf(Path::new("g.abnf"), GRAMMAR.as_bytes()).is_ok());
}

proptest! {
    #[test]
    fn damaged_settings_are_refused_at_their_place(text in damaged(SETTINGS)) {
        prop_assert!(read_settings(&text).err().is_none_or(|problem| problem.place.contains("evocov.toml") && !problem.remedy.is_empty()));
    }

    #[test]
    fn a_damaged_grammar_is_refused_or_derives_its_shortest_sentence(text in damaged(GRAMMAR)) {
        match grammars::abnf(Path::new("g.abnf"), text.as_bytes()) {
            Ok(grammar) => prop_assert!(!matches!(grammar.derive(grammar.shortest(grammar.start())), Ok(None))),
            Err(problem) => prop_assert!(problem.place.starts_with("g.abnf")),
        }
    }
}
