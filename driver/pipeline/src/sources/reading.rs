//! Reads each unit as a task, and then again those that need something of the others.

use std::collections::BTreeSet;
use std::path::Path;

use evocov_analysis::interface::start_ups;
use evocov_cache::{Cache, Key};
use evocov_frontend::{Frontend, Parsed};
use evocov_model::Result;
use evocov_model::case::{Test, Value};
use evocov_project::Unit;
use evocov_report::Progress;
use evocov_suite::Store;

use crate::graph::{self, TaskLabel};

/// Gives one result for each unit. `suite` is the folder of the stored tests.
pub fn read_units(
    frontend: &Frontend,
    units: &[Unit],
    suite: &Path,
    cache: &Cache,
    progress: &Progress,
) -> Vec<Result<Parsed>> {
    progress.stage("Reading", units.len());
    let label = |kind: &'static str, unit: &Unit| {
        let bytes = unit.source.metadata().map_or(0, |file| file.len());
        TaskLabel::new(kind, &unit.name).sized(bytes as usize)
    };
    let read = |unit: &Unit| {
        let parsed = frontend.parse(unit, cache);
        progress.advance(&unit.name);
        let mut parsed = parsed?;
        parsed.code.exposure.named_by_tests = named_by_tests(suite, unit, cache);
        Ok(parsed)
    };
    let mut results = graph::map(units, |unit| label("read", unit), read);
    add_start_ups(&mut results);

    let numbered = results.iter().enumerate();
    let (numbers, parsed): (Vec<_>, Vec<_>) =
        numbered.filter_map(|(number, result)| Some((number, result.as_ref().ok()?))).unzip();
    let additions =
        graph::run_one(TaskLabel::new("relate units", ""), || frontend.additions(&parsed));
    let due = Vec::from_iter((0..numbers.len()).filter(|at| !additions[*at].is_empty()));
    let read_again = |at: &usize| {
        let mut again =
            frontend.parse_adding(&units[numbers[*at]], parsed[*at], &additions[*at], cache)?;
        if let Some(again) = &mut again {
            again.code.exposure.named_by_tests = parsed[*at].code.exposure.named_by_tests.clone();
        }
        Ok(again)
    };
    let again = graph::map(&due, |at| label("read again", &units[numbers[*at]]), read_again);
    for (at, result) in due.iter().zip(again) {
        if let Some(result) = result.transpose() {
            results[numbers[*at]] = result;
        }
    }
    progress.finish();
    results
}

fn add_start_ups(results: &mut [Result<Parsed>]) {
    let codes = Vec::from_iter(results.iter().flatten().map(|parsed| &parsed.code));
    let all = start_ups(&codes);
    for (parsed, names) in results.iter_mut().flatten().zip(all) {
        parsed.code.exposure.named_by_tests.extend(names);
    }
}

/// See `Exposure::named_by_tests`. A suite that cannot be read is reported with its unit.
fn named_by_tests(suite: &Path, unit: &Unit, cache: &Cache) -> BTreeSet<String> {
    let Ok(store) = Store::open(suite) else { return BTreeSet::new() };
    let Some(contents) = Key::of_file(&store.path(&unit.name)) else { return BTreeSet::new() };
    let mut entry = cache.entry(&("named by tests", contents));
    entry.value().unwrap_or_else(|| {
        let tests = store.load(&unit.name).ok().flatten().unwrap_or_default().tests;
        let public = tests.iter().filter(|test| test.scenario.is_public);
        let names = BTreeSet::from_iter(public.flat_map(outside_names));
        entry.store(&names);
        names
    })
}

/// The functions, variables and constants that a test names, and does not itself declare.
fn outside_names(test: &Test) -> Vec<String> {
    let scenario = &test.scenario;
    let calls = || scenario.calls.iter().chain(&scenario.observers).chain(&scenario.clean_up);
    let places = calls().flat_map(|call| &call.sets);
    let places = places.chain(&scenario.assignments).chain(&test.expected.values);
    let arguments = calls().flat_map(|call| &call.arguments).map(|(_, value)| value);

    let mut names = Vec::from_iter(places.clone().map(|(path, _)| &path.root));
    for value in arguments.chain(places.map(|(_, value)| value)) {
        match value {
            Value::Name(name) => names.push(name),
            Value::Address(path) => names.push(&path.root),
            _ => {}
        }
    }
    names.retain(|name| {
        scenario.objects.iter().all(|object| object.name != **name)
            && calls().all(|call| call.result.as_ref() != Some(name))
    });
    names.into_iter().chain(calls().map(|call| &call.function)).cloned().collect()
}
