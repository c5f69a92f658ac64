//! Runs a preprocessor within limits, since a few lines of macros can expand without bound.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};

use evocov_project::process;
use rustix::process::{Pid, Resource, Rlimit, prlimit};

/// The most preprocessed text that one unit may have, in bytes.
pub const LARGEST_UNIT: u64 = 64 << 20;
/// The limits on memory and CPU time end an expansion that prints nothing, such as one in an
/// argument or in a condition.
const MOST_MEMORY: u64 = 1 << 30;
const MOST_SECONDS: u64 = 20;

pub enum BoundedOutput {
    Text(Vec<u8>),
    Errors(String),
    PastLimits,
}

/// Runs `command` with `input` as its standard input. `purpose` labels the run in a trace.
pub fn run(command: &mut Command, input: &str, purpose: &str) -> std::io::Result<BoundedOutput> {
    let _running = process::span(command, purpose).entered();
    let stdin = process::input(input.as_bytes())?;
    let mut errors = tempfile::tempfile()?;
    command.env("LC_ALL", "C").stdin(stdin).stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let mut child = command.spawn()?;
    for (resource, most) in [(Resource::Data, MOST_MEMORY), (Resource::Cpu, MOST_SECONDS)] {
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        // This fails only if the child has ended, or has a lower limit already.
        _ = prlimit(Some(Pid::from_child(&child)), resource, limit);
    }
    let mut text = Vec::new();
    if let Some(output) = child.stdout.take() {
        output.take(LARGEST_UNIT + 1).read_to_end(&mut text)?;
    }
    if text.len() as u64 > LARGEST_UNIT {
        child.kill()?;
        child.wait()?;
        return Ok(BoundedOutput::PastLimits);
    }
    let status = child.wait()?;
    if status.success() {
        return Ok(BoundedOutput::Text(text));
    }
    let mut printed = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut printed)?;
    let printed = String::from_utf8_lossy(&printed).into_owned();
    let is_exhausted = status.code().is_none()
        || ["ERROR: out of memory", "bad_alloc", "ran out of source locations", "due to signal"]
            .iter()
            .any(|words| printed.contains(words));
    Ok(if is_exhausted { BoundedOutput::PastLimits } else { BoundedOutput::Errors(printed) })
}
