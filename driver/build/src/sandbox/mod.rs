//! Starts programs that hold code under test so that they cannot harm the machine.
//!
//! Stubs already stand in for every import that has an effect. This is the second fence, for raw
//! system calls and stray jumps: seccomp always, and Landlock where the kernel has it.

mod calls;
mod calls_32;
mod child;
mod cores;
mod fence;
mod launch;

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;

use evocov_model::{Problem, Result};
use evocov_project::process;

pub use child::Child;
pub use cores::Together;

use crate::sandbox::child::OpenSpan;
use crate::sandbox::fence::Fence;

/// What a confined program is, and so what it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfinedRole {
    /// One process, with no environment. A forbidden call raises `SIGSYS`, which the worker
    /// reports as a finding.
    Worker,
    /// A process for each test. A forbidden call fails, as sanitizers and emulators expect.
    Tests,
}

/// A program's standard streams.
#[derive(Clone, Copy)]
pub struct Streams<'a> {
    /// `None` is empty.
    pub input: Option<BorrowedFd<'a>>,
    pub output: BorrowedFd<'a>,
    pub errors: BorrowedFd<'a>,
}

impl<'a> Streams<'a> {
    /// No input, and all that is printed goes to `file`.
    pub fn into_file(file: &'a impl AsFd) -> Self {
        Self { input: None, output: file.as_fd(), errors: file.as_fd() }
    }
}

/// Starts a program confined, as the leader of a new process group. It dies with this thread.
/// `command` gives its arguments, folder and further variables.
pub fn spawn(command: &Command, streams: Streams, role: ConfinedRole) -> Result<Child> {
    let problem = |error: &dyn std::fmt::Display| {
        let remedy =
            "evocov needs Linux with seccomp, and a temporary folder that allows programs (TMPDIR)";
        let cause = format!("cannot start it confined: {error}");
        Problem::new(command.get_program().display(), cause, remedy)
    };
    let fence = Fence::of(role).map_err(|error| problem(&error))?;
    let launch = || launch::launch(command, streams, fence).map_err(|error| problem(&error));
    match role {
        // A worker outlives the spans around its start, so its own span covers only that start.
        ConfinedRole::Worker => process::span(command, "start a worker").in_scope(launch),
        ConfinedRole::Tests => {
            let span = OpenSpan::enter(process::span(command, "run confined"));
            Ok(launch()?.within(span))
        }
    }
}

/// Tries the confinement on a harmless program, and names what it consists of on this machine.
pub fn describe() -> Result<String> {
    let null = "/dev/null";
    let output = File::create(null).map_err(|error| Problem::io("open", null.as_ref(), &error))?;
    spawn(&Command::new("true"), Streams::into_file(&output), ConfinedRole::Tests)?.end();
    let has_landlock = Fence::of(ConfinedRole::Tests).is_ok_and(Fence::has_landlock);
    Ok(if has_landlock { "seccomp and Landlock" } else { "seccomp; this kernel has no Landlock" }
        .to_owned())
}

/// The processor seconds that the calling thread has used.
#[allow(unsafe_code)]
pub fn thread_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local that outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The effective user and group.
#[allow(unsafe_code)]
fn own_ids() -> (u32, u32) {
    // SAFETY: these calls take nothing and cannot fail.
    unsafe { (libc::geteuid(), libc::getegid()) }
}
