//! Keeps stored tests in step with what is private in their unit: they follow a renaming, and an
//! internal test retires when something that it rests on is gone.
//!
//! The suite stores a fingerprint of each private thing that its tests name. `things` lists today's,
//! `sites` and `prints` take their fingerprints, `heirs` pairs the two, and `follow` rewrites a test.

mod follow;
mod heirs;
mod mentions;
mod prints;
mod sites;
mod table;
mod things;

use evocov_model::case::UnitSuite;
use evocov_model::scope::Scope;
use evocov_model::types::Kind;

use crate::FieldChanges;
use crate::write::test_text;
use follow::Follower;
use things::Things;

/// Gives a suite, in memory, today's private names, and marks the tests that are retired or stale.
/// `is_compiled_out` tells a name that only this configuration lacks.
pub fn fit(scope: &Scope, suite: &mut UnitSuite, is_compiled_out: &dyn Fn(&str) -> bool) {
    let is_indifferent = suite.tests.iter().all(|test| test.scenario.is_public);
    if !(is_indifferent && suite.private_things.is_empty()) {
        follow_all(scope, suite, is_compiled_out);
    }
    FieldChanges::new(scope, suite).mark(&mut suite.tests);
}

fn follow_all(scope: &Scope, suite: &mut UnitSuite, is_compiled_out: &dyn Fn(&str) -> bool) {
    let things = Things::new(scope);
    let follower = Follower::new(&things, table::read(suite), is_compiled_out);
    let mut has_renamed = false;
    for test in &mut suite.tests {
        if !test.may_retire(scope.code) {
            test.retired = None;
        }
        // The table no longer says what the names in a retired test once meant.
        if test.retired.is_some() {
            continue;
        }
        let before = test_text(test);
        let loss = follower.follow(test);
        has_renamed |= test_text(test) != before;
        if test.may_retire(scope.code) {
            test.retired = loss;
        }
    }
    suite.renamings += u32::from(has_renamed);
    for finding in &mut suite.findings {
        finding.function = follower.new_name(&finding.function, None);
        follower.follow_inputs(&mut finding.reproducer);
    }
    for search in &mut suite.searches {
        search.nearest.iter_mut().for_each(|(_, input)| follower.follow_inputs(input));
    }
    for (record, fields) in &mut suite.fields {
        *record = follower.new_name(record, None);
        if let Some(Kind::Record(id)) = scope.type_named(record).map(|ty| &scope.types[ty].kind) {
            fields.iter_mut().for_each(|field| *field = follower.new_name(field, Some(*id)));
        }
    }
}

/// Before a suite that was fitted is stored: makes its tables say what its tests rest on today.
pub fn settle(scope: &Scope, suite: &mut UnitSuite) {
    FieldChanges::new(scope, suite).update(suite);
    table::update(&Things::new(scope), suite);
}
