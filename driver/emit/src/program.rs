//! The programs that the tests of a unit make: one of its public tests, and one of its internal ones.

use evocov_model::case::Test;
use evocov_model::ids::UnitId;

/// One file of tests, and the program that is built from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TestProgram {
    pub unit: UnitId,
    /// Its file includes the interface alone, and it is linked with the unit's own object. The file
    /// of any other includes the source.
    pub is_public: bool,
    /// The unit's plain name is taken by its public tests.
    pub is_second: bool,
}

impl TestProgram {
    /// The one program of tests that all include the source.
    pub fn with_source(unit: UnitId) -> Self {
        Self { unit, is_public: false, is_second: false }
    }

    /// The programs that have any of these tests, each with its own. The public one comes first.
    pub fn split<'t>(unit: UnitId, tests: &[&'t Test]) -> Vec<(Self, Vec<&'t Test>)> {
        let (public, internal): (Vec<_>, Vec<_>) =
            tests.iter().partition(|test| test.scenario.is_public);
        let is_second = !public.is_empty();
        let mut programs = vec![
            (Self { unit, is_public: true, is_second: false }, public),
            (Self { unit, is_public: false, is_second }, internal),
        ];
        programs.retain(|(_, tests)| !tests.is_empty());
        programs
    }

    /// What sets its tests apart from the unit's others in the names that ctest shows.
    pub fn label(self) -> &'static str {
        if self.is_second { ":internal" } else { "" }
    }
}
