//! What `evocov_add_tests` runs. Only the CMake package of the same version calls this.
//!
//! `plan` reads the target and writes a key for each step, so that a build repeats only the steps
//! whose keys have changed. There is a `source` step for each source that CMake knows of when it
//! configures, and `finish` is the step of all other units.

mod depfile;
mod settings;
mod steps;
mod subproject;
mod suites;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use evocov_model::Result;
use evocov_report::Progress;

use crate::sources::Sources;
use crate::{Status, accept, check, print};
use settings::Settings;
use steps::Steps;

pub use settings::Target;

#[derive(Args)]
pub struct BuildStep {
    settings: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Plan { depfile: PathBuf },
    Source { name: String, depfile: PathBuf },
    Finish { depfile: PathBuf },
    Accept,
    Check,
    Report,
}

pub fn run(options: &BuildStep) -> Result<Status> {
    let settings = Settings::read(&options.settings)?;
    let common =
        settings.common(!matches!(options.action, Action::Accept | Action::Check | Action::Report));
    let with_steps = |action: &dyn Fn(&Steps) -> Result<Status>| {
        let sources = Sources::load(&common, &[], &Progress::silent())?;
        let subject = sources.subject();
        action(&Steps::new(&settings, &sources, &subject)?)
    };
    let step = |action: &dyn Fn(&Steps) -> Result<Status>| {
        let status = with_steps(action);
        if status != Ok(Status::Fine) {
            // ctest trusts the tests only while this exists, so old ones cannot go on passing.
            let _ = std::fs::remove_file(settings.work("finish.stamp"));
        }
        status
    };
    match &options.action {
        Action::Plan { depfile } => step(&|steps| steps.plan(depfile)),
        Action::Source { name, depfile } => step(&|steps| steps.source(name, depfile)),
        Action::Finish { depfile } => step(&|steps| steps.finish(depfile)),
        Action::Accept => {
            let committed =
                settings.committed_folder(&Sources::load(&common, &[], &Progress::silent())?);
            let options =
                accept::Accept { yes: true, committed: Some(committed), ..Default::default() };
            match accept::run(&common, &options)? {
                Status::Fine => with_steps(&|steps| steps.commit()),
                status => {
                    print("Nothing was stored in the source tree.\n");
                    Ok(status)
                }
            }
        }
        Action::Check => check::run(
            &common,
            &check::Check { junit: Some(settings.work("junit.xml")), ..Default::default() },
        ),
        Action::Report => with_steps(&|steps| steps.report()),
    }
}
