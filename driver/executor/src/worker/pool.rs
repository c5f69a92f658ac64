//! The pool of idle worker processes.
//!
//! Which job gets which process depends on how threads are scheduled, and no result may. So a
//! process comes here only after `worker/reset.c` has made it as it was when it started, and with
//! its shared memory cleared. That also leaves it with no more memory than it started with.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use super::process::WorkerProcess;
use crate::shared::Shared;

/// A thread may take up a job of another unit while it waits within one of its own.
const MOST_IDLE_PER_THREAD: usize = 2;

/// The oldest come first.
static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());

pub struct Idle {
    pub process: WorkerProcess,
    pub shared: Shared,
    program: PathBuf,
    /// A confined process dies with the thread that started it, so no other thread may take it.
    thread: ThreadId,
}

fn idle() -> MutexGuard<'static, Vec<Idle>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A process of this program that this thread has started, if one is idle.
pub fn take(program: &Path) -> Option<Idle> {
    let thread = thread::current().id();
    let is_usable = |entry: &mut Idle| entry.thread == thread && entry.program == program;
    let entry = idle().extract_if(.., is_usable).next()?;
    // The system may have killed it meanwhile, which must not be blamed on the next run.
    entry.process.is_running().then_some(entry)
}

/// The process must have been started by this thread, and have been reset.
pub fn put(program: &Path, process: WorkerProcess, shared: Shared) {
    let thread = thread::current().id();
    let mut all = idle();
    all.push(Idle { process, shared, program: program.to_owned(), thread });
    if all.iter().filter(|entry| entry.thread == thread).count() > MOST_IDLE_PER_THREAD {
        let oldest = all.extract_if(.., |entry| entry.thread == thread).next();
        // Ending a process takes a while, and other threads need not wait for that.
        drop(all);
        drop(oldest);
    }
}

/// Ends the idle processes of a program that is no longer needed.
pub fn end_all_of(program: &Path) {
    let ended = Vec::from_iter(idle().extract_if(.., |entry| entry.program == program));
    drop(ended);
}
