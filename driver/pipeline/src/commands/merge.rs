//! `evocov merge`.

use std::path::PathBuf;

use evocov_model::Result;
use evocov_project::Config;
use evocov_suite::Store;

use crate::console::{CommandStatus, print};
use crate::options::Common;
use crate::sources::project;

/// Joins the suites in the folders `shards` into the project's.
pub fn run(common: &Common, shards: &[PathBuf]) -> Result<CommandStatus> {
    let config = Config::load(common.config.as_deref())?;
    let suite = match common.suite.clone().or(config.suite.clone()) {
        Some(suite) => suite,
        None => project::load(common, &config, &common.progress())?.suite,
    };
    let changed = evocov_suite::merge(&Store::lock(&suite)?, shards)?;
    let files = if changed == 1 { "file" } else { "files" };
    print(&format!("Merged into {}: {changed} {files} changed.\n", suite.display()));
    Ok(CommandStatus::Fine)
}
