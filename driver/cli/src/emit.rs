//! `evocov emit`.

use evocov_harness::Layout;
use evocov_link::Purpose;
use evocov_model::Result;
use evocov_report::Progress;

use crate::arguments::{Common, Emit};
use crate::sources::Sources;
use crate::{Status, print, report};

pub fn run(common: &Common, options: &Emit) -> Result<Status> {
    let sources = Sources::load(common, &options.files, &Progress::new())?;
    let (suites, problems) = sources.suites()?;
    let status = report(&problems);
    if !suites.is_empty() {
        let tests = suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario);
        let purpose =
            Purpose::of(tests.chain(
                suites.iter().flat_map(|(_, suite)| &suite.findings).map(|it| &it.reproducer),
            ));
        let subject = sources.subject();
        let layout = Layout::create(&subject, &options.out, sources.harness_settings(), &purpose)?;
        rayon::scope(|_| layout.emit(&suites))?;
        let count: usize = suites.iter().map(|(_, suite)| suite.tests.len()).sum();
        print(&format!(
            "Wrote {count} test{} to {}\n",
            if count == 1 { "" } else { "s" },
            options.out.display()
        ));
    }
    Ok(status)
}
