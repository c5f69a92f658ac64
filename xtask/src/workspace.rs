//! Where the checkout and its build products are.

use std::path::PathBuf;
use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;

pub struct Workspace {
    pub root: PathBuf,
    /// Cargo's target folder, wherever `CARGO_TARGET_DIR` or Cargo's settings put it.
    pub target: PathBuf,
}

impl Workspace {
    pub fn find() -> Result<Self> {
        let metadata =
            cargo_metadata::MetadataCommand::new().no_deps().exec().map_err(|error| {
                Problem::new("cargo metadata", error, "run the task inside evocov's checkout")
            })?;
        Ok(Self { root: metadata.workspace_root.into(), target: metadata.target_directory.into() })
    }

    pub fn cargo(&self) -> Command {
        let mut command = Command::new("cargo");
        // A relative CARGO_TARGET_DIR would otherwise move with the current folder.
        command.current_dir(&self.root).env("CARGO_TARGET_DIR", &self.target);
        command
    }

    /// Builds the optimised program and returns its path.
    pub fn build_evocov(&self) -> Result<PathBuf> {
        process::run(self.cargo().args(["build", "--release", "--package", "evocov"]))?;
        Ok(self.target.join("release/evocov"))
    }
}
