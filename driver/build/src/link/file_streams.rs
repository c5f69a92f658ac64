//! The parts of the C++ library that work on files. They are confined like code under test, so that
//! `std::fstream` and `std::filesystem` run for real over the files in memory.

use std::ffi::OsStr;
use std::path::Path;

use evocov_model::language::Language;

use crate::link::confinement::Confinement;
use crate::{Scratch, tool};

/// Makes that object with a compiler and its flags. `support` has the subject's files. The error is what
/// went wrong.
pub fn make_file_streams(
    scratch: &Scratch,
    support: &Path,
    compiler: impl IntoIterator<Item: AsRef<OsStr>>,
    object: &Path,
    confinement: &Confinement,
) -> Result<(), String> {
    let mut command = scratch.command("sh");
    command.arg(support.join("file_streams.sh")).arg(support).args(compiler);
    tool::run(command.arg("-o").arg(object), "link")?;
    confinement.confine(object, Language::Cxx)
}
