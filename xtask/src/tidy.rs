//! `cargo xtask tidy`: the house rules that neither rustfmt nor clippy knows.
//!
//! Each check reads the Rust sources as text and syntax. None needs a build.

mod circles;
mod idioms;
mod imports;
mod source;
mod type_names;

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

use crate::workspace::Workspace;

/// A broken rule.
#[derive(Debug)]
struct Violation {
    /// The files that take part, from the top of the checkout.
    files: Vec<PathBuf>,
    message: String,
}

/// Prints the violations in which a file under `folder` takes part, and fails if there are any.
pub fn run(workspace: &Workspace, folder: Option<&Path>) -> Result<()> {
    let sources = source::read_all(&workspace.root)?;
    let folder = folder.unwrap_or(Path::new(""));
    if !sources.iter().any(|source| source.path.starts_with(folder)) {
        return Err(Problem::new(
            folder.display(),
            "none of evocov's Rust sources is there",
            "give a path from the top of the checkout, such as driver/search",
        ));
    }

    let mut violations = circles::check(&sources);
    violations.extend(type_names::check(&sources));
    violations.extend(idioms::check(&sources));
    violations.retain(|violation| violation.files.iter().any(|file| file.starts_with(folder)));
    if violations.is_empty() {
        return Ok(());
    }
    for violation in &violations {
        println!("{}", violation.message);
    }
    Err(Problem::new(
        "cargo xtask tidy",
        format!("violations of the house rules: {}", violations.len()),
        "mend what is listed above; CONTRIBUTING.md has the rules",
    ))
}
