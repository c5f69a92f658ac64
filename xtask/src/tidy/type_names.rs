//! One meaning for each type name: no two types or traits under driver/ are called the same.

use std::collections::BTreeMap;
use std::path::PathBuf;

use syn::visit::{self, Visit};

use crate::tidy::Violation;
use crate::tidy::source::{self, Source};

pub fn check(sources: &[Source]) -> Vec<Violation> {
    let mut definitions: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for file in source::crates(sources).iter().flatten() {
        let source = file.source;
        if source.path.starts_with("driver") && !source.is_generated() {
            let mut names = TypeNames::default();
            names.visit_file(&source.syntax);
            for name in names.found {
                definitions.entry(name).or_default().push(source.path.clone());
            }
        }
    }

    let mut violations = Vec::new();
    for (name, files) in definitions {
        if files.len() > 1 {
            let places: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
            let message = format!("type name {name}: defined in {}", places.join(", "));
            violations.push(Violation { files, message });
        }
    }
    violations
}

#[derive(Default)]
struct TypeNames {
    found: Vec<String>,
}

impl Visit<'_> for TypeNames {
    fn visit_item(&mut self, item: &syn::Item) {
        if !source::is_test_only(item) {
            self.found.extend(source::type_name(item).map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clashes_with_goal(text: &str) -> Vec<String> {
        let sources = source::sample(&[
            ("driver/a/src/lib.rs", "pub struct Goal;"),
            ("driver/b/src/lib.rs", text),
            ("driver/b/src/tests.rs", "struct Goal;"),
            ("xtask/src/main.rs", "struct Goal;"),
        ]);
        check(&sources).into_iter().map(|violation| violation.message).collect()
    }

    #[test]
    fn a_second_definition_is_reported() {
        for text in ["enum Goal {}", "trait Goal {}", "type Goal = u8;", "fn f() { struct Goal; }"]
        {
            let expected = "type name Goal: defined in driver/a/src/lib.rs, driver/b/src/lib.rs";
            assert_eq!(clashes_with_goal(text), [expected], "{text}");
        }
    }

    #[test]
    fn tests_generated_code_and_associated_types_do_not_count() {
        for text in [
            "#[cfg(test)] mod tests;",
            "#[cfg(test)] mod inline { struct Goal; }",
            "// @generated\nstruct Goal;",
            "impl Search for u8 { type Goal = u8; }",
        ] {
            assert_eq!(clashes_with_goal(text), [""; 0], "{text}");
        }
    }
}
