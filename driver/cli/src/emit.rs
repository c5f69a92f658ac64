//! `evocov emit`.

use evocov_harness::Layout;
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
        let (subject, tests): (_, Vec<_>) = (
            sources.subject(),
            suites.iter().map(|(unit, suite)| (*unit, suite.tests.iter().collect())).collect(),
        );
        Layout::create(&subject, &options.out, sources.unity.as_deref())?.emit(&tests)?;
        let count: usize = suites.iter().map(|(_, suite)| suite.tests.len()).sum();
        print(&format!(
            "Wrote {count} test{} to {}\n",
            if count == 1 { "" } else { "s" },
            options.out.display()
        ));
    }
    Ok(status)
}
