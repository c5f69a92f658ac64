//! A confined program that has been started.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// It is waited for only by `end`, so until then its id is its own and its group's, which no
/// member can leave.
#[derive(Debug)]
pub struct Child {
    pub(crate) id: libc::pid_t,
}

impl Child {
    pub(crate) fn new(id: libc::pid_t) -> Self {
        Self { id }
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
        libc::pid_t::try_from(process).is_ok_and(|it| unsafe { libc::getpgid(it) } == self.id)
    }
}
