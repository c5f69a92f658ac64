//! `evocov emit`.

mod test_comp;

use std::path::PathBuf;

use evocov_build::Purpose;
use evocov_emit::{TestFolder, emit_crate};
use evocov_model::Result;
use evocov_model::ids::UnitId;
use evocov_model::language::TestFramework;

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::options::Common;
use crate::sources::{ReadOptions, Sources};

pub struct EmitOptions {
    pub files: Vec<PathBuf>,
    pub out: PathBuf,
    pub format: EmitFormat,
}

#[derive(Clone, Copy)]
pub enum EmitFormat {
    /// A CMake project, in which each language has its own framework.
    CmakeProject,
    RustCrate,
    TestComp,
}

pub fn run(common: &Common, options: &EmitOptions) -> Result<CommandStatus> {
    let sources = Sources::load(common, ReadOptions::of(&options.files), &common.progress())?;
    let (mut suites, problems) = sources.suites_in_use()?;
    if matches!(options.format, EmitFormat::RustCrate | EmitFormat::TestComp) {
        let subject = sources.subject();
        let needs_gtest = |unit: UnitId| {
            subject.units[unit].language.facts().framework == TestFramework::GoogleTest
        };
        for (_, suite) in suites.extract_if(.., |(unit, _)| needs_gtest(*unit)) {
            print(&format!("{}: skipped: tests of C++ need --framework gtest\n", suite.unit));
        }
    }
    for (_, suite) in &mut suites {
        for test in suite.tests.extract_if(.., |test| test.retired.is_some()) {
            print(&format!("{}: left out: test_{} is retired\n", suite.unit, test.name));
        }
    }
    let status = report(&problems);
    if suites.is_empty() {
        return Ok(status);
    }
    let (subject, settings) = (sources.subject(), sources.harness_settings());
    let tests = suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario);
    let mut count = tests.clone().count();
    let in_c = graph::run_one(TaskLabel::new("emit", ""), || match options.format {
        EmitFormat::TestComp => {
            count = test_comp::emit(&sources, &subject, &suites, &options.out)?;
            Ok(0)
        }
        EmitFormat::RustCrate => emit_crate(&subject, &options.out, settings, &suites),
        EmitFormat::CmakeProject => {
            let findings = suites.iter().flat_map(|(_, suite)| &suite.findings);
            let purpose =
                Purpose::of(tests.clone().chain(findings.map(|finding| &finding.reproducer)));
            TestFolder::new(&subject, &options.out, settings, &purpose)?.emit(&suites).map(|()| 0)
        }
    })?;
    let plural = if count == 1 { "" } else { "s" };
    print(&format!("Wrote {count} test{plural} to {}\n", options.out.display()));
    if in_c > 0 {
        print(&format!(
            "Rust cannot express {in_c} of them, so their bodies are in C; each says why.\n"
        ));
    }
    Ok(status)
}
