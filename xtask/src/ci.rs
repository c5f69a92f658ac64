//! `cargo xtask ci`: what every commit must pass.

use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;
use crate::workspace::Workspace;

/// rustup's minimal profile leaves both of these out.
pub fn require_components() -> Result<()> {
    let missing: Vec<_> = [("fmt", "rustfmt"), ("clippy", "clippy")]
        .into_iter()
        .filter(|(command, _)| {
            process::output(Command::new("cargo").args([command, "--version"])).is_err()
        })
        .map(|(_, component)| component)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    let cause = format!("these Rust components are missing: {names}");
    Err(Problem::new("cargo xtask", cause, format!("run: rustup component add {names}")))
}

pub fn run(workspace: &Workspace) -> Result<()> {
    process::run(workspace.cargo().args(["fmt", "--all", "--check"]))?;
    crate::tidy::run(workspace, None)?;
    crate::codegen::run(workspace, crate::codegen::Mode::Check)?;
    process::run(workspace.cargo().args([
        "clippy",
        "--workspace",
        "--all-targets",
        "--",
        "--deny",
        "warnings",
    ]))?;
    process::run(workspace.cargo().args(["test", "--workspace"]))
}
