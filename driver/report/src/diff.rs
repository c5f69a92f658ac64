//! How a stored test would change.

use similar::{ChangeTag, TextDiff};

/// The changed lines, and the inputs among those that stay.
pub fn diff(old: &str, new: &str) -> String {
    let (diff, mut text) = (TextDiff::from_lines(old, new), String::new());
    let mut was_shown = false;
    for change in diff.iter_all_changes() {
        let line = change.value();
        let is_input = ["set.", "stubs.", "failing_", "calls", "observers", "clean_up", "    { "]
            .iter()
            .any(|prefix| line.starts_with(prefix));
        // The end of a list goes with its last item.
        was_shown =
            is_input || change.tag() != ChangeTag::Equal || (was_shown && line.starts_with(']'));
        if was_shown {
            text += &format!("  {} {line}", change.tag());
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn changes_are_shown_with_the_inputs_alone() {
        let old = "name = \"a\"\ncalls = [f]\nexpect.values.x = 1\nexpect.values.y = 1\n";
        let shown = super::diff(old, &old.replace("y = 1", "y = 2"));
        assert_eq!(shown, "    calls = [f]\n  - expect.values.y = 1\n  + expect.values.y = 2\n");
    }
}
