//! Asks git which files and words have changed since a revision.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use evocov_model::Result;
use evocov_model::case::is_identifier_char;

use crate::tool;

pub struct Changes {
    /// All changed files, whether committed or not, and including new and deleted ones.
    pub files: Vec<PathBuf>,
    /// Those of them that git tracks. The others may be products of a build.
    pub tracked: Vec<PathBuf>,
    /// The words of the lines that have gone, among them the names of deleted functions.
    pub removed_words: BTreeSet<String>,
}

/// How the repository around `root` differs from where the present branch left `revision`.
pub fn changed_since(root: &Path, revision: &str) -> Result<Changes> {
    let git = |folder: &Path, arguments: &[&str]| {
        let words = [OsStr::new("-C"), folder.as_os_str()].into_iter();
        let words = Vec::from_iter(words.chain(arguments.iter().map(OsStr::new)));
        let remedy = "give --changed-since a revision of the project's git repository; \
            a shallow clone must be deep enough to hold it";
        tool::output(Path::new("git"), &words, "find changes", remedy)
    };
    let top = PathBuf::from(git(root, &["rev-parse", "--show-toplevel"])?);
    let base = git(&top, &["merge-base", "--end-of-options", revision, "HEAD"])?;
    let changed = git(&top, &["diff", "--name-only", "--no-renames", "-z", &base, "--"])?;
    let new = git(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    let names = changed.split('\0').chain(new.split('\0')).filter(|name| !name.is_empty());
    let plain = ["--no-renames", "--no-color", "--no-ext-diff", "--unified=0"];
    let patch = git(&top, &[&["diff"], &plain[..], &[&base, "--"]].concat())?;
    let removed = patch.lines().filter(|line| line.starts_with('-'));
    let words = removed.flat_map(|line| line.split(|c| !is_identifier_char(c)));
    Ok(Changes {
        files: names.map(|name| top.join(name)).collect(),
        tracked: changed.split_terminator('\0').map(|name| top.join(name)).collect(),
        removed_words: words.map(str::to_owned).collect(),
    })
}
