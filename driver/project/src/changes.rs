//! What git says has changed.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use evocov_model::Result;

use crate::tool;

/// The files in the repository around `root` that differ from where the present branch left
/// `revision`: committed or not, new or deleted.
pub fn changed_since(root: &Path, revision: &str) -> Result<Vec<PathBuf>> {
    let git = |folder: &Path, arguments: &[&str]| {
        let words = [OsStr::new("-C"), folder.as_os_str()].into_iter();
        let words = Vec::from_iter(words.chain(arguments.iter().map(OsStr::new)));
        let remedy = "give --changed-since a revision of the project's git repository; \
            a shallow clone must be deep enough to hold it";
        tool::output(Path::new("git"), &words, remedy)
    };
    let top = PathBuf::from(git(root, &["rev-parse", "--show-toplevel"])?);
    let base = git(&top, &["merge-base", "--end-of-options", revision, "HEAD"])?;
    let changed = git(&top, &["diff", "--name-only", "--no-renames", "-z", &base, "--"])?;
    let new = git(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    let names = changed.split('\0').chain(new.split('\0')).filter(|name| !name.is_empty());
    Ok(names.map(|name| top.join(name)).collect())
}
