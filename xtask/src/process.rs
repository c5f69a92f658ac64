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
    let printed = String::from_utf8_lossy(&output.stdout);
    // ctest, for one, explains a failure on stdout.
    let messages =
        last_lines(&printed) + "\n" + &last_lines(&String::from_utf8_lossy(&output.stderr));
    check(command, output.status, messages.trim_start())?;
    Ok(printed.trim_end().to_owned())
}

/// As much of the end of a program's output as belongs in a message.
pub fn last_lines(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().rev().take(30).collect();
    lines.reverse();
    lines.join("\n")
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
