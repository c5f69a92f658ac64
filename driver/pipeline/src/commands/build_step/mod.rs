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

use std::path::{Path, PathBuf};

use evocov_model::Result;
use evocov_report::Progress;

use super::accept::{self, AcceptOptions};
use super::check::{self, CheckOptions};
use crate::console::{CommandStatus, print};
use crate::options::Common;
use crate::sources::{ReadOptions, Sources};
use settings::StepSettings;
use steps::Steps;

pub enum BuildAction {
    Plan { depfile: PathBuf },
    Source { name: String, depfile: PathBuf },
    Finish { depfile: PathBuf },
    Accept,
    Check,
    Report,
}

/// Of the options of every command, only `hides_progress` applies: `settings_file` has the others.
pub fn run(
    settings_file: &Path,
    action: &BuildAction,
    hides_progress: bool,
) -> Result<CommandStatus> {
    let mut settings = StepSettings::read(settings_file)?;
    settings.subproject = subproject::find(&settings)?;
    let runs_alone =
        matches!(action, BuildAction::Accept | BuildAction::Check | BuildAction::Report);
    let common = Common { hides_progress, ..settings.common(!runs_alone) };
    let load = || Sources::load(&common, ReadOptions::default(), &Progress::silent());
    let with_steps = |action: &dyn Fn(&Steps) -> Result<CommandStatus>| {
        let sources = load()?;
        let subject = sources.subject();
        action(&Steps::new(&settings, &sources, &subject)?)
    };
    let step = |action: &dyn Fn(&Steps) -> Result<CommandStatus>| {
        let status = with_steps(action);
        if status != Ok(CommandStatus::Fine) {
            // ctest trusts the tests only while this exists, so old ones cannot go on passing.
            let _ = std::fs::remove_file(settings.work("finish.stamp"));
        }
        status
    };
    match action {
        BuildAction::Plan { depfile } => step(&|steps| steps.plan(depfile)),
        BuildAction::Source { name, depfile } => step(&|steps| steps.source(name, depfile)),
        BuildAction::Finish { depfile } => step(&|steps| steps.finish(depfile)),
        BuildAction::Accept => {
            let committed = settings.committed_folder(&load()?);
            let options =
                AcceptOptions { yes: true, committed: Some(committed), ..Default::default() };
            match accept::run(&common, &options)? {
                CommandStatus::Fine => with_steps(&|steps| steps.commit()),
                status => {
                    print("Nothing was stored in the source tree.\n");
                    Ok(status)
                }
            }
        }
        BuildAction::Check => check::run(
            &common,
            &CheckOptions { junit: Some(settings.work("junit.xml")), ..Default::default() },
        ),
        BuildAction::Report => with_steps(&|steps| steps.report()),
    }
}
