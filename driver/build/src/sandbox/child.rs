//! A confined program that has been started.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// It is waited for only by `end`, so until then its id is its own and its group's, which no
/// member can leave.
#[derive(Debug)]
pub struct Child {
    pub(crate) id: libc::pid_t,
    _span: Option<OpenSpan>,
}

/// A span that stays entered until this is dropped, which the thread that entered it must do.
/// `tracing`'s own guard would keep a worker's `Child`, which has none, from changing threads.
#[derive(Debug)]
pub(crate) struct OpenSpan(tracing::Span);

impl OpenSpan {
    pub(crate) fn enter(span: tracing::Span) -> Self {
        span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
        Self(span)
    }
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        self.0.with_subscriber(|(id, subscriber)| subscriber.exit(id));
    }
}

impl Child {
    pub(crate) fn new(id: libc::pid_t) -> Self {
        Self { id, _span: None }
    }

    /// Keeps `span` open until the program is ended.
    pub(crate) fn within(self, span: OpenSpan) -> Self {
        Self { _span: Some(span), ..self }
    }

    /// Kills it with all that it forked, and gives its processor seconds.
    pub fn end(self) -> f64 {
        // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::kill(-self.id, libc::SIGKILL);
            libc::wait4(self.id, &mut 0, 0, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
            .iter()
            .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
            .sum()
    }

    /// The processor seconds that it has used so far.
    pub fn seconds(&self) -> f64 {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: both pointers are to locals that outlive the calls.
        unsafe {
            if libc::clock_getcpuclockid(self.id, &mut clock) == 0 {
                libc::clock_gettime(clock, &mut time);
            }
        }
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    }

    /// `None` while it runs.
    pub fn status(&self) -> Option<ExitStatus> {
        // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` sets its process id or leaves it 0.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            let is_lost = libc::waitid(libc::P_PID, self.id as libc::id_t, &mut info, options) != 0;
            let shift = if info.si_code == libc::CLD_EXITED { 8 } else { 0 };
            (is_lost || info.si_pid() != 0).then(|| ExitStatus::from_raw(info.si_status() << shift))
        }
    }

    pub fn has_succeeded(&self) -> bool {
        self.status().is_some_and(|status| status.success())
    }

    /// Whether it waits for an event, rather than for a processor or a disk.
    pub fn is_asleep(&self) -> bool {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id));
        status.is_ok_and(|status| status.contains("\nState:\tS"))
    }

    /// Whether a process is this one, or one that it has started.
    pub fn leads(&self, process: u64) -> bool {
        // SAFETY: the call takes and gives plain numbers.
        libc::pid_t::try_from(process).is_ok_and(|id| unsafe { libc::getpgid(id) } == self.id)
    }
}
