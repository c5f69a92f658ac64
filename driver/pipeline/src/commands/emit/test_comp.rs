//! `emit --framework test-comp`: the tests of whole programs, as that competition exchanges them.

use std::path::Path;

use evocov_build::Subject;
use evocov_executor::{Event, Executor, Flags, Results, Run, Target, Worker, lower};
use evocov_model::case::{Scenario, Value};
use evocov_model::code::NONDET;
use evocov_model::{Problem, Result};
use evocov_suite::{Folder, Product};
use evocov_templates::{Template, context};
use sha2::{Digest, Sha256};

use crate::instrument::Instrumenter;
use crate::sources::{Sources, UnitSuites};

const ERRORS: [&str; 2] = ["reach_error", "__VERIFIER_error"];
const MOST_STEPS: u32 = 1 << 24;

const TEST_SUITE: Product = Product {
    name: "test-comp",
    remedy: "give --out a folder of its own",
    main_file: "metadata.xml",
    // The format has no place for a mark in a test, so only the metadata tells whose the folder is.
    looks_generated: |name, bytes| {
        let (file, text) =
            (name.rsplit('/').next().unwrap_or(name), String::from_utf8_lossy(bytes));
        match file {
            "metadata.xml" => text.contains("<producer>evocov "),
            _ => file.starts_with("test_") && text.contains("<!DOCTYPE testcase "),
        }
    },
    unmarked: &[],
};

/// Gives the number of tests. With several programs, each gets a folder.
pub fn emit(
    sources: &Sources,
    subject: &Subject,
    suites: &UnitSuites,
    out: &Path,
) -> Result<usize> {
    let suites =
        Vec::from_iter(suites.iter().filter(|(unit, _)| subject.codes[*unit].is_whole_program()));
    if suites.is_empty() {
        let cause = format!("no source with tests has a `main` and reads {NONDET}*");
        return Err(Problem::new(
            "--framework test-comp",
            cause,
            "emit other code with --framework unity",
        ));
    }
    let units = suites.iter().map(|(unit, _)| *unit);
    let programs = Instrumenter::new(sources, subject, units, false).into_programs()?;
    let mut count = 0;
    let mut output = Folder::new(out, &TEST_SUITE);
    for (number, suite) in &suites {
        let (unit, target) = (subject.units[*number], programs.target(*number)?);
        // The name of a unit outside the project's root is absolute.
        let folder =
            Path::new(if suites.len() == 1 { "" } else { unit.name.trim_start_matches('/') });
        let source = std::fs::read(&unit.source)
            .map_err(|error| Problem::io("read", &unit.source, &error))?;
        let hash =
            String::from_iter(Sha256::digest(source).iter().map(|byte| format!("{byte:02x}")));
        let metadata = context! { file => &unit.path, hash, bits => suite.abi.pointer_bits, version => env!("CARGO_PKG_VERSION") };
        output.add(folder.join("metadata.xml"), Template::CompetitionMetadata.render(metadata));
        let mut worker = target.worker()?;
        for test in &suite.tests {
            let (inputs, covers_error) =
                replay(&target, &mut worker, &test.scenario)?.map_err(|misfit| {
                    Problem::new(
                        &unit.name,
                        format!("test_{} is stale: {misfit}", test.name),
                        "run `evocov accept`",
                    )
                })?;
            output.add(
                folder.join(format!("test_{}.xml", test.name)),
                Template::CompetitionTest.render(context! { inputs, covers_error }),
            );
        }
        count += suite.tests.len();
    }
    output.write().map(|()| count)
}

/// The inputs, and whether the run gets to the error. A test has a script for each function, and only a
/// run can tell how their calls interleave.
fn replay(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
) -> Result<std::result::Result<(Vec<String>, bool), String>> {
    let input = match lower(target, scenario) {
        Ok(input) => input,
        Err(misfit) => return Ok(Err(misfit)),
    };
    let mut results = Results::default();
    worker.run(
        &[Run { input, flags: Flags::STUB_ORDER | Flags::GOALS, focus: 0, step_limit: MOST_STEPS }],
        &mut results,
    )?;
    let value = |event: &Event| {
        let Event::Stub { channel, calls } = *event else { return None };
        let name = Some(&target.scope.stubs[target.channel_owner(channel)?.0].name)
            .filter(|name| name.starts_with(NONDET))?;
        let script = scenario
            .scripts
            .iter()
            .find(|script| script.stub == *name)
            .map_or(&[][..], |script| &script.returns);
        Some(match script.iter().take(calls as usize).next_back() {
            Some(Value::Int(number)) => number.to_string(),
            Some(Value::Float(number)) => format!("{number:?}"),
            _ => "0".to_owned(),
        })
    };
    let is_error = |event: &Event| match *event {
        Event::Goal(goal) => ERRORS
            .iter()
            .filter_map(|error| target.scope.code.function(error))
            .any(|function| function.goals.start == goal),
        Event::Stub { channel, .. } => target
            .channel_owner(channel)
            .is_some_and(|(stub, _)| ERRORS.contains(&target.scope.stubs[stub].name.as_str())),
        _ => false,
    };
    Ok(Ok((
        results.events(0).iter().filter_map(value).collect(),
        results.events(0).iter().any(is_error),
    )))
}
