//! Running other programs.

use std::process::{Command, ExitStatus};

use evocov_model::{Problem, Result};

/// Shows `command` and runs it on this terminal.
pub fn run(command: &mut Command) -> Result<()> {
    eprintln!("$ {}", describe(command));
    let status = command.status().map_err(|error| cannot_start(command, &error))?;
    check(command, status, "")
}

/// What `command` prints. Its messages are shown only if it fails.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| cannot_start(command, &error))?;
    check(command, output.status, &String::from_utf8_lossy(&output.stderr))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

fn check(command: &Command, status: ExitStatus, messages: &str) -> Result<()> {
    if status.success() {
        return Ok(());
    }
    let cause = format!("it failed ({status})\n{messages}");
    Err(Problem::new(
        describe(command),
        cause,
        "correct what it reports above, and run the task again",
    ))
}

fn cannot_start(command: &Command, error: &std::io::Error) -> Problem {
    let program = command.get_program().display();
    Problem::new(program, format_args!("cannot run it: {error}"), "install it and put it on PATH")
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
