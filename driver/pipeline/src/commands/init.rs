//! `evocov init`.

use std::io::{ErrorKind, Write};

use evocov_model::{Problem, Result};
use evocov_project::CONFIG_FILE;

use crate::console::{CommandStatus, print};
use crate::options::Common;

pub fn run(common: &Common) -> Result<CommandStatus> {
    let path = common.config.clone().unwrap_or(CONFIG_FILE.into());
    let written = std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(evocov_templates::SETTINGS.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Problem::new(
            path.display(),
            "this file exists already",
            "edit it, or name another with --config",
        ),
        _ => Problem::io("write", &path, &error),
    })?;
    print(&format!(
        "Wrote {}. `evocov list` shows the inputs that it can constrain.\n",
        path.display()
    ));
    Ok(CommandStatus::Fine)
}
