//! Finds the functions that a Rust package exports for C to call.
//!
//! The source is searched as text and not parsed, since the names are only used to explain stubs.

use std::collections::BTreeSet;

use cargo_metadata::Package;
use evocov_model::case::is_identifier_char;
use walkdir::WalkDir;

pub(super) fn exported_functions(package: &Package) -> Vec<String> {
    let targets = package.targets.iter().filter(|target| !target.is_custom_build());
    let folders = BTreeSet::from_iter(targets.filter_map(|target| target.src_path.parent()));
    let mut names = Vec::new();
    for folder in folders {
        let files =
            WalkDir::new(folder).into_iter().filter_entry(|file| file.file_name() != "target");
        for file in files.flatten() {
            if file.path().extension().is_some_and(|extension| extension == "rs")
                && let Ok(text) = std::fs::read_to_string(file.path())
            {
                names.extend(exports_in(&text));
            }
        }
    }
    names
}

fn exports_in(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for (attribute, before_name) in [("no_mangle", "fn "), ("export_name", "\"")] {
        for item in text.split(attribute).skip(1) {
            if let Some((_, rest)) = item.split_once(before_name) {
                names.push(rest.chars().take_while(|c| is_identifier_char(*c)).collect());
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn exports_are_known_by_their_symbols() {
        let text = "fn inner() {}\n#[unsafe(no_mangle)]\npub extern \"C\" fn log_it(a: i32) {}\n\
            #[export_name = \"hal_now\"] extern \"C\" fn now() {}";
        assert_eq!(super::exports_in(text), ["log_it", "hal_now"]);
    }
}
