//! Tells the project's own tests of C++ from the code that they test.

use evocov_analysis::names;
use evocov_model::language::TestFramework;
use evocov_project::Unit;

/// Whether the source includes a test framework under no condition. Such a source need not be read.
pub fn is_test(unit: &Unit) -> bool {
    if unit.language.facts().framework != TestFramework::GoogleTest {
        return false;
    }
    let text = std::fs::read(&unit.source).unwrap_or_default();
    includes_framework(&String::from_utf8_lossy(&text))
}

fn includes_framework(text: &str) -> bool {
    let mut depth = 0;
    for directive in text.lines().filter_map(|line| line.trim_start().strip_prefix('#')) {
        let directive = directive.trim_start();
        if directive.starts_with("if") {
            depth += 1;
        } else if directive.starts_with("endif") {
            depth -= 1;
        } else if depth == 0
            && directive.starts_with("include")
            && names::includes_test_framework(directive)
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::includes_framework;

    #[test]
    fn a_product_may_mention_a_framework() {
        assert!(includes_framework("#ifdef A\n#endif\n # include <gtest/gtest.h>\n"));
        assert!(!includes_framework("#include <gtest/gtest_prod.h>\n"));
        assert!(!includes_framework("#ifdef TESTING\n#include \"gtest/gtest.h\"\n#endif\n"));
    }
}
