//! `evocov emit`.

use evocov_build::Purpose;
use evocov_harness::{Layout, emit_crate};
use evocov_model::Result;
use evocov_report::Progress;

use crate::arguments::{Common, Emit, Framework};
use crate::sources::Sources;
use crate::{Status, print, report, test_comp};

pub fn run(common: &Common, options: &Emit) -> Result<Status> {
    let sources = Sources::load(common, &options.files, &Progress::new())?;
    let (mut suites, problems) = sources.suites()?;
    if matches!(options.framework, Framework::Rust | Framework::TestComp) {
        let subject = sources.subject();
        for (_, suite) in suites.extract_if(.., |it| subject.units[it.0].is_cxx) {
            print(&format!("{}: skipped: tests of C++ need --framework gtest\n", suite.unit));
        }
    }
    let status = report(&problems);
    if suites.is_empty() {
        return Ok(status);
    }
    let (subject, settings) = (sources.subject(), sources.harness_settings());
    let tests = suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario);
    let mut count = tests.clone().count();
    let in_c = rayon::scope(|_| match options.framework {
        Framework::TestComp => {
            count = test_comp::emit(&sources, &subject, &suites, &options.out)?;
            Ok(0)
        }
        Framework::Rust => emit_crate(&subject, &options.out, settings, &suites),
        Framework::Unity | Framework::Gtest => {
            let findings = suites.iter().flat_map(|(_, suite)| &suite.findings);
            let purpose = Purpose::of(tests.clone().chain(findings.map(|it| &it.reproducer)));
            Layout::plan(&subject, &options.out, settings, &purpose)?.emit(&suites).map(|()| 0)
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
