//! Adds the answers to a query to the suite, on the same terms as any new test.

use std::collections::BTreeSet;

use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::UnitId;
use evocov_suite::{FieldChanges, Store};

use crate::graph::{self, TaskLabel};
use crate::instrument::Instrumenter;
use crate::options::Common;
use crate::sources::{ReadOptions, Sources};
use crate::unit_job::{insert_in_order, load, unique_name};
use crate::{recorder, upkeep};

/// `tests` are in the order of their units. Gives what there is to say.
pub fn add(common: &Common, query: &str, tests: Vec<(String, Test)>) -> Result<Vec<String>> {
    // The units are read again, since the query's points were written into the code that it searched.
    let sources = Sources::load(common, ReadOptions::default(), &common.progress())?;
    let (subject, store) = (sources.subject(), Store::lock(&sources.suite)?);
    let (mut notes, mut added) = (Vec::new(), 0);
    let verifier = Verifier::new(&subject, sources.harness_settings())?;
    for unit in UnitId::all(subject.units.len()) {
        let name = &subject.units[unit].name;
        let answers = tests.iter().filter(|(own, _)| own == name);
        let answers = Vec::from_iter(answers.map(|(_, test)| test));
        if answers.is_empty() {
            continue;
        }
        let code = subject.codes[unit];
        let programs = Instrumenter::new(&sources, &subject, [unit], false).into_programs()?;
        let (target, mut suite) = (programs.target(unit)?, load(&subject, &store, unit)?);
        let loaded = suite.clone();
        upkeep::fit(&subject, unit, &target.scope, &mut suite);
        let fields = FieldChanges::new(&target.scope, &suite);
        let results = graph::run_one(TaskLabel::new("replay", name), || {
            verifier.replay(unit, &Vec::from_iter(&suite.tests))
        })?;
        let failing =
            suite.tests.iter().zip(results).filter(|(_, result)| result.verdict.is_failure());
        let blocked = BTreeSet::from_iter(failing.map(|(test, _)| test.called().to_owned()));
        let (mut names, mut new) =
            (Vec::from_iter(suite.tests.iter().map(|test| test.name.clone())), Vec::new());
        for test in answers {
            if blocked.contains(test.called()) {
                notes.push(format!("{} gets no new tests while stored ones fail", test.called()));
            } else if suite.tests.iter().all(|other| other.scenario != test.scenario) {
                names.push(unique_name(code, &test.name, &names));
                new.push(Test {
                    name: names[names.len() - 1].clone(),
                    note: format!("query: {}", query.trim()),
                    expected: Default::default(),
                    ..test.clone()
                });
            }
        }
        let record = || recorder::record(&target, &verifier, unit, &Vec::from_iter(&new));
        for (test, recorded) in
            new.iter().zip(graph::run_one(TaskLabel::new("record", name), record)?)
        {
            match recorded {
                Ok(test) if suite.tests.iter().any(|other| other.scenario == test.scenario) => {}
                Ok(test) => {
                    insert_in_order(
                        code,
                        &mut suite.tests,
                        Test { new_fields: fields.added_for(&test), ..test },
                        Test::called,
                    );
                    added += 1;
                }
                Err(reason) => notes.push(format!("not added: {}: {reason}", test.scenario)),
            }
        }
        evocov_suite::settle(&target.scope, &mut suite);
        store.save(&loaded, &suite)?;
    }
    notes.dedup();
    notes.push(format!("{added} added to {}", sources.suite.display()));
    Ok(notes)
}
