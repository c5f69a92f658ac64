//! Writes what an installation has in `share`: the CMake package, shell completions and man pages.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use evocov_model::{Problem, Result};
use evocov_pipeline::commands::package;
use evocov_suite::write_if_changed;

use crate::arguments::ProgramArguments;

pub fn write(share: &Path) -> Result<()> {
    package::install_in(share)?;
    for (shell, path) in [
        (Shell::Bash, "bash-completion/completions/evocov"),
        (Shell::Fish, "fish/vendor_completions.d/evocov.fish"),
        (Shell::Zsh, "zsh/site-functions/_evocov"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut ProgramArguments::command(), "evocov", &mut script);
        write_if_changed(&share.join(path), &script)?;
    }
    let pages = share.join("man/man1");
    std::fs::create_dir_all(&pages)
        .and_then(|()| clap_mangen::generate_to(ProgramArguments::command(), &pages))
        .map_err(|error| Problem::io("write in", &pages, &error))
}
