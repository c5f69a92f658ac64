//! Tells the project's own tests of C++ from the code that they test.

use evocov_model::code::Code;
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

/// Whether a unit has turned out to include one, through a header or under a condition.
pub fn uses_framework(code: &Code) -> bool {
    let defines = |name: &str| code.macros.contains(name);
    code.declared.contains_key("UnityBegin")
        || defines("GTEST_TEST")
        || defines("INTERNAL_CATCH_TESTCASE")
        || defines("DOCTEST_TEST_CASE") && !defines("DOCTEST_CONFIG_DISABLE")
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
            && ["gtest/", "gmock/", "catch2/", "catch.hpp"].iter().any(|name| directive.contains(name))
            // This one is for the product's own classes, which name tests as their friends.
            && !directive.contains("gtest_prod.h")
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
