//! Whether a crate that is about to be written belongs to a cargo workspace.

use std::path::Path;

use globset::GlobBuilder;

/// Whether the nearest workspace above `folder`, which is absolute, lists it as a member.
pub fn is_workspace_member(folder: &Path) -> bool {
    for root in folder.ancestors().skip(1) {
        if let Some(workspace) = workspace_table(root)
            && let Ok(path) = folder.strip_prefix(root)
        {
            return lists(&workspace, "members", path) && !lists(&workspace, "exclude", path);
        }
    }
    false
}

/// The `[workspace]` table of the manifest in `folder`, if there is one.
fn workspace_table(folder: &Path) -> Option<toml::Value> {
    let text = std::fs::read_to_string(folder.join("Cargo.toml")).ok()?;
    text.parse::<toml::Table>().ok()?.remove("workspace")
}

/// Whether one of the globs under `key` matches `path`.
fn lists(workspace: &toml::Value, key: &str, path: &Path) -> bool {
    let patterns = workspace.get(key).and_then(toml::Value::as_array).into_iter().flatten();
    patterns.filter_map(toml::Value::as_str).any(|pattern| {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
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
        let found = folders.map(|folder| super::is_workspace_member(&root.path().join(folder)));
        assert_eq!(found, [true, true, false, false, false]);
    }
}
