//! From a unit's name to its file below the suite's folder, and back.

/// Parts of a name that would lead elsewhere, such as the empty first part of an absolute path.
const ESCAPES: [(&str, &str); 3] = [("", "%"), (".", "%2E"), ("..", "%2E%2E")];

/// Always a relative path that leads only downward, and a different one for each name.
pub(crate) fn file_of(unit: &str) -> String {
    let escape = |part: &str| match ESCAPES.iter().find(|(plain, _)| *plain == part) {
        Some((_, escaped)) => escaped.to_string(),
        None => part.replace('%', "%25"),
    };
    unit.split('/').map(escape).collect::<Vec<_>>().join("/") + ".toml"
}

/// The name that `file_of` turns into `file`, if there is one.
pub(crate) fn unit_of(file: &str) -> Option<String> {
    let unescape = |part: &str| match ESCAPES.iter().find(|(_, escaped)| *escaped == part) {
        Some((plain, _)) => plain.to_string(),
        None => part.replace("%25", "%"),
    };
    let unit = file.strip_suffix(".toml")?.split('/').map(unescape).collect::<Vec<_>>().join("/");
    (file_of(&unit) == file).then_some(unit)
}

/// Whether the name is that of a C source, with or without a variant.
pub(crate) fn is_c_source(unit: &str) -> bool {
    let file = unit.rsplit('/').next().unwrap_or(unit);
    file.ends_with(".c") || file.contains(".c@")
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use super::*;

    #[test]
    fn only_awkward_names_are_escaped() {
        assert_eq!(file_of("src/é ring.c@debug"), "src/é ring.c@debug.toml");
        assert_eq!(file_of("/opt/../100%.c"), "%/opt/%2E%2E/100%25.c.toml");
        assert_eq!(unit_of("100%.c.toml"), None);
    }

    proptest::proptest! {
        #[test]
        fn every_name_stays_inside_and_reads_back(unit in "(/|\\.|%|%25|%2E|a){0,8}") {
            let file = file_of(&unit);
            assert!(Path::new(&file).components().all(|component| matches!(component, Component::Normal(_))));
            assert_eq!(unit_of(&file), Some(unit));
        }
    }
}
