//! What a command tells its user: results, problems and an exit status.

use std::io::Write;

use evocov_model::Problem;

/// How a command has ended. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CommandStatus {
    Fine = 0,
    TestFailed = 1,
    NotDone = 2,
}

impl CommandStatus {
    pub(crate) fn failed_if(has_failures: bool) -> Self {
        if has_failures { Self::TestFailed } else { Self::Fine }
    }
}

/// Writes to standard output. A reader that has gone, as after `| head`, is no reason to fail.
pub(crate) fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Shows the problems, and gives the status that they call for.
pub fn report(problems: &[Problem]) -> CommandStatus {
    for problem in problems {
        let _ = writeln!(std::io::stderr(), "{problem}");
    }
    if problems.is_empty() { CommandStatus::Fine } else { CommandStatus::NotDone }
}
