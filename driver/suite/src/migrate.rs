//! Gives a suite of an older format the meaning that it was recorded with.

use evocov_model::case::{Expected, Path, Scenario, Step, UnitSuite, Value};
use evocov_model::code::FAKE_LIBC;

/// Format 1 has stubs that do only what their scripts say, and files that are known by their descriptors alone.
/// A test that meets either says so.
pub(crate) fn from_format_1(suite: &mut UnitSuite) {
    for test in suite.tests.iter_mut().filter(|test| !test.is_unrecorded) {
        keep_plain(&mut test.scenario, &test.expected);
    }
    for finding in &mut suite.findings {
        keep_plain(&mut finding.reproducer, &Expected::default());
    }
}

fn keep_plain(scenario: &mut Scenario, expected: &Expected) {
    let switch =
        Path { root: FAKE_LIBC.to_owned(), steps: vec![Step::Field("is_plain".to_owned())] };
    let mut places = scenario.assignments.iter().chain(&expected.values).map(|(path, _)| path);
    let meets_surroundings = !scenario.scripts.is_empty()
        || !expected.stub_counts.is_empty()
        || places.any(|path| path.root == FAKE_LIBC);
    if meets_surroundings && scenario.assignments.iter().all(|(path, _)| *path != switch) {
        scenario.assignments.push((switch, Value::Int(1)));
    }
}
