//! Starts a process without copying this one. `Command` forks when a child has to prepare itself,
//! and to copy the page tables of a large search takes longer than many a worker lives.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::ptr::{null, null_mut};

use crate::sandbox::fence::{Fence, check};
use crate::sandbox::{Child, ConfinedRole, Streams};

/// Enough for `execvpe`, which keeps a path and the arguments of a script there.
const STACK_BYTES: usize = 256 << 10;

/// All that the new process needs, since it must not allocate.
struct LaunchPlan<'a> {
    /// These two end in a null pointer.
    arguments: &'a [*const c_char],
    variables: &'a [*const c_char],
    folder: Option<CString>,
    /// None is itself a standard stream.
    streams: [OwnedFd; 3],
    fence: &'a Fence,
    /// Set by the new process if it does not become the program.
    error: Option<io::Error>,
}

pub fn launch(command: &Command, streams: Streams, fence: &Fence) -> io::Result<Child> {
    let text = |text: &OsStr| CString::new(text.as_bytes());
    let arguments = [command.get_program()].into_iter().chain(command.get_args());
    let arguments: Vec<_> = arguments.map(text).collect::<Result<_, _>>()?;
    let mut variables = BTreeMap::new();
    if fence.role == ConfinedRole::Tests {
        variables.extend(std::env::vars_os().map(|(name, value)| (name, Some(value))));
    }
    variables
        .extend(command.get_envs().map(|(name, value)| (name.into(), value.map(OsStr::to_owned))));
    let variables = variables
        .into_iter()
        .filter_map(|(name, value)| Some(text(&[name, value?].join("=".as_ref()))));
    let variables: Vec<_> = variables.collect::<Result<_, _>>()?;
    let pointers = |texts: &[CString]| -> Vec<_> {
        texts.iter().map(|text| text.as_ptr()).chain([null()]).collect()
    };
    let empty = File::open("/dev/null")?;
    let [input, output, errors] =
        [streams.input.unwrap_or(empty.as_fd()), streams.output, streams.errors]
            .map(|stream| stream.try_clone_to_owned());
    let mut plan = LaunchPlan {
        arguments: &pointers(&arguments),
        variables: &pointers(&variables),
        folder: command.get_current_dir().map(|path| text(path.as_os_str())).transpose()?,
        streams: [input?, output?, errors?],
        fence,
        error: None,
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / 16 + arguments.len());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    // SAFETY: the new process shares this memory, but runs on a stack of its own, and this thread
    // waits until it has executed or ended; so `plan` and `stack` outlive their use, by it alone.
    // It starts with all signals blocked, so that no handler of ours runs in it.
    let started = unsafe {
        let (mut all, mut old) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut old);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let id = libc::clone(begin, top.cast(), flags, (&raw mut plan).cast());
        let started = check(id).map(|()| Child::new(id));
        libc::pthread_sigmask(libc::SIG_SETMASK, &old, null_mut());
        started
    };
    match (started?, plan.error) {
        (child, None) => Ok(child),
        (child, Some(error)) => {
            child.end();
            Err(error)
        }
    }
}

extern "C" fn begin(plan: *mut c_void) -> c_int {
    // SAFETY: `launch` passes its plan, and does not touch it until this process is done with it.
    let plan = unsafe { &mut *plan.cast::<LaunchPlan>() };
    plan.error = become_program(plan).err();
    127
}

/// Only makes system calls: it takes no lock and does not allocate.
fn become_program(plan: &LaunchPlan) -> io::Result<Infallible> {
    // SAFETY: each pointer is to a local or into the plan, whose lists and texts are terminated.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        check(libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut()))?;
        for (stream, number) in plan.streams.iter().zip(0..) {
            check(libc::dup2(stream.as_raw_fd(), number))?;
        }
        check(plan.folder.as_ref().map_or(0, |folder| libc::chdir(folder.as_ptr())))?;
        check(libc::setpgid(0, 0))?;
        plan.fence.enter()?;
        libc::execvpe(plan.arguments[0], plan.arguments.as_ptr(), plan.variables.as_ptr());
    }
    Err(io::Error::last_os_error())
}
