//! Tells Ninja and Make what a step has read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

/// Writes the depfile, and then the stamp that it is about. A file that is missing is watched
/// through the nearest folder above it, since it would make the step run on every build.
pub fn finish(
    stamp: &Path,
    depfile: &Path,
    inputs: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let watched = |path: PathBuf| path.ancestors().find(|ancestor| ancestor.exists()).map(escaped);
    let inputs = Vec::from_iter(BTreeSet::from_iter(inputs.into_iter().filter_map(watched)));
    evocov_suite::write_if_changed(
        depfile,
        format!("{}: {}\n", escaped(stamp), inputs.join(" \\\n  ")).as_bytes(),
    )?;
    std::fs::write(stamp, "\n").map_err(|error| Problem::io("write", stamp, &error))
}

fn escaped(path: &Path) -> String {
    path.to_string_lossy().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")
}
