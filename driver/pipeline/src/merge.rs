//! `evocov merge`.

use std::path::PathBuf;

use clap::Args;
use evocov_model::Result;
use evocov_project::Config;
use evocov_report::Progress;
use evocov_suite::Store;

use crate::arguments::Common;
use crate::{Status, print, sources};

#[derive(Args)]
pub struct Merge {
    /// The suites of the shards; the result goes to --suite
    #[arg(value_name = "DIR", required = true)]
    pub shards: Vec<PathBuf>,
}

pub fn run(common: &Common, options: &Merge) -> Result<Status> {
    let config = Config::load(common.config.as_deref())?;
    let suite = match common.suite.clone().or(config.suite.clone()) {
        Some(suite) => suite,
        None => sources::project(common, &config, &Progress::new())?.suite,
    };
    let changed = evocov_suite::merge(&Store::lock(&suite)?, &options.shards)?;
    let files = if changed == 1 { "file" } else { "files" };
    print(&format!("Merged into {}: {changed} {files} changed.\n", suite.display()));
    Ok(Status::Fine)
}
