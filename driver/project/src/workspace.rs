//! Whether a crate that is about to be written belongs to a cargo workspace.

use std::path::Path;

use globset::GlobBuilder;

/// Whether the nearest workspace above `folder`, which is absolute, lists it as a member.
pub fn is_workspace_member(folder: &Path) -> bool {
    let workspace = folder.ancestors().skip(1).find_map(|above| {
        let mut manifest: toml::Table =
            std::fs::read_to_string(above.join("Cargo.toml")).ok()?.parse().ok()?;
        Some((folder.strip_prefix(above).ok()?, manifest.remove("workspace")?))
    });
    workspace.is_some_and(|(path, table)| {
        let lists = |key: &str| {
            let patterns = table.get(key).and_then(|it| it.as_array()).into_iter().flatten();
            patterns.filter_map(|it| it.as_str()).any(|pattern| {
                let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
                let glob = GlobBuilder::new(pattern).literal_separator(true).build();
                glob.is_ok_and(|it| it.compile_matcher().is_match(path))
            })
        };
        lists("members") && !lists("exclude")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn members_are_matched_as_cargo_does() {
        let root = tempfile::tempdir().unwrap();
        let manifest =
            "[workspace]\nmembers = ['./c-tests/', 'crates/*']\nexclude = ['crates/old']";
        std::fs::write(root.path().join("Cargo.toml"), manifest).unwrap();
        let folders = ["c-tests", "crates/a", "crates/old", "crates/a/tests", "other"];
        let found = folders.map(|it| super::is_workspace_member(&root.path().join(it)));
        assert_eq!(found, [true, true, false, false, false]);
    }
}
