//! Runs a preprocessor within limits, since a few lines of macros can expand without bound.

use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, prlimit};

/// The most preprocessed text that one unit may have.
pub const LARGEST_UNIT: u64 = 64 << 20;
/// These end an expansion that prints nothing, as in an argument or a condition.
const MOST_MEMORY: u64 = 1 << 30;
const MOST_SECONDS: u64 = 20;

pub enum Outcome {
    Text(Vec<u8>),
    Errors(String),
    PastLimits,
}

pub fn run(command: &mut Command, input: &str) -> std::io::Result<Outcome> {
    let (mut stdin, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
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
        return Ok(Outcome::PastLimits);
    }
    let status = child.wait()?;
    if status.success() {
        return Ok(Outcome::Text(text));
    }
    let mut printed = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut printed)?;
    let printed = String::from_utf8_lossy(&printed).into_owned();
    let is_exhausted = status.code().is_none()
        || ["ERROR: out of memory", "bad_alloc", "ran out of source locations", "due to signal"]
            .iter()
            .any(|words| printed.contains(words));
    Ok(if is_exhausted { Outcome::PastLimits } else { Outcome::Errors(printed) })
}
