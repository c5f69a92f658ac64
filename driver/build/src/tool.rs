//! Running compilers and linkers.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use evocov_model::{Problem, Result};

/// For programs that evocov throws away: gold links one with sanitizers in a third of the time.
pub fn quick_linker() -> Option<&'static str> {
    static HAS_GOLD: LazyLock<bool> = LazyLock::new(|| which::which("ld.gold").is_ok());
    HAS_GOLD.then_some("-fuse-ld=gold")
}

/// What the tool printed as errors, if it failed. Messages are in English, because they are parsed.
/// `purpose` labels the run in a trace.
pub fn run(command: &mut Command, purpose: &str) -> std::result::Result<String, String> {
    match evocov_project::process::output(command.env("LC_ALL", "C").stdin(Stdio::null()), purpose)
    {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) if output.stderr.is_empty() => Err(output.status.to_string()),
        Ok(output) => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        Err(error) => Err(format!("cannot run {}: {error}", command.get_program().display())),
    }
}

/// Fails if what a compiler or linker printed says that the machine let it down. That says nothing
/// of the code, so nothing may be concluded from it.
pub fn blame_machine(errors: &str) -> Result<()> {
    const SIGNS: [&str; 10] = [
        "No space left on device",
        "Disk quota exceeded",
        "Cannot allocate memory",
        "out of memory",
        "memory exhausted",
        "Resource temporarily unavailable",
        "Too many open files",
        "Killed signal terminated program",
        "unable to execute command: Killed",
        "(SIGKILL)",
    ];
    // Lines that start with a space quote the source, which may have the same words.
    let mut own_words = errors.lines().filter(|line| !line.starts_with([' ', '\t']));
    match own_words.find(|line| SIGNS.iter().any(|sign| line.contains(sign))) {
        Some(line) => Err(Problem::new(
            "this machine",
            format!("a compiler ran out of memory, space or processes\n{line}"),
            "free some, point TMPDIR at a larger folder, or ask for fewer --jobs",
        )),
        None => Ok(()),
    }
}

/// The lines of a tool's output that say what went wrong.
pub fn excerpt(errors: &str) -> String {
    const MOST_LINES: usize = 6;
    let telling = |line: &&str| {
        ["error", "undefined", "multiple", "help:"].iter().any(|word| line.contains(word))
    };
    let lines: Vec<_> = errors.lines().filter(telling).take(MOST_LINES).collect();
    if lines.is_empty() { errors.lines().take(MOST_LINES).collect::<Vec<_>>() } else { lines }
        .join("\n")
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, bytes).map_err(|error| Problem::io("write", path, &error))
}
