//! Starts programs that hold code under test so that they cannot harm the machine.
//!
//! Stubs already stand in for every import that has an effect. This is the second fence, for raw
//! system calls and stray jumps: seccomp always, and Landlock where the kernel has it.

mod calls;
mod calls_32;
mod cores;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use evocov_model::{Problem, Result};
use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};

pub use cores::Together;

/// What a confined program is, and so what it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// One process. A forbidden call raises `SIGSYS`, which the worker reports as a finding.
    Worker,
    /// A process for each test. A forbidden call fails, as sanitizers and emulators expect.
    Tests,
}

const WORKER_ADDRESS_SPACE: u64 = 4 << 30;
/// Output goes to a file, so this bounds it.
const LARGEST_FILE: u64 = 64 << 20;
const STACK: u64 = 8 << 20;

/// Starts `command` confined, as the leader of a new process group. It dies with this thread.
pub fn spawn(mut command: Command, role: Role) -> Result<Child> {
    let program = command.get_program().to_owned();
    let problem = |error: &dyn std::fmt::Display| {
        let remedy =
            "evocov needs Linux with seccomp, and a temporary folder that allows programs (TMPDIR)";
        Problem::new(program.display(), format_args!("cannot start it confined: {error}"), remedy)
    };
    let filter = calls::filter(role).map_err(|error| problem(&error))?;
    let ruleset = ruleset().map_err(|error| problem(&error))?;
    let enter = move || enter(role, ruleset.as_ref(), &filter);
    #[allow(unsafe_code)]
    // SAFETY: `enter` only makes system calls on data prepared above; it takes no lock and does
    // not allocate, so it may run between fork and exec.
    unsafe {
        command.pre_exec(enter)
    };
    command.process_group(0).spawn().map_err(|error| problem(&error))
}

/// Tries the confinement on a harmless program, and names what it consists of on this machine.
pub fn describe() -> Result<String> {
    let mut command = Command::new("true");
    command.stdin(std::process::Stdio::null());
    end(spawn(command, Role::Tests)?);
    let has_landlock = ruleset().is_ok_and(|ruleset| ruleset.is_some());
    Ok(if has_landlock { "seccomp and Landlock" } else { "seccomp; this kernel has no Landlock" }
        .to_owned())
}

/// Everything but devices can be read; nothing can be changed, connected to or signalled.
/// `None` if the kernel has no Landlock.
fn ruleset() -> std::result::Result<Option<OwnedFd>, Box<dyn std::error::Error>> {
    let abi = ABI::V6;
    let folders = std::fs::read_dir("/")?.flatten().map(|entry| entry.path());
    let readable = folders.filter(|path| !path.ends_with("dev"));
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .handle_access(AccessNet::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(landlock::path_beneath_rules(readable, AccessFs::from_read(abi)))?;
    Ok(ruleset.into())
}

#[allow(unsafe_code)]
fn enter(
    role: Role,
    ruleset: Option<&OwnedFd>,
    filter: &seccompiler::BpfProgram,
) -> io::Result<()> {
    let check =
        |result: libc::c_long| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
    let address_space =
        if role == Role::Worker { WORKER_ADDRESS_SPACE } else { libc::RLIM_INFINITY };
    let limits = [
        (libc::RLIMIT_CORE, 0),
        (libc::RLIMIT_FSIZE, LARGEST_FILE),
        (libc::RLIMIT_STACK, STACK),
        (libc::RLIMIT_AS, address_space),
    ];
    // SAFETY: these calls take plain values, or a pointer to `limit`, which outlives them.
    unsafe {
        for (resource, most) in limits {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            check(libc::getrlimit(resource, &mut limit).into())?;
            let most = most.min(limit.rlim_max);
            check(
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }).into(),
            )?;
        }
        // Containers may refuse this. Recorded values never depend on a library's address, but
        // older sanitizers crash on wide randomisation.
        libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
        check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong).into())?;
        check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize).into())?;
        if let Some(ruleset) = ruleset {
            check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
        }
        // A descriptor that evocov inherited may be open for writing.
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
    }
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

/// Kills a program that `spawn` started, with all that it forked, and gives its processor seconds.
#[allow(unsafe_code)]
pub fn end(child: Child) -> f64 {
    let id = child.id() as libc::pid_t;
    // SAFETY: the child has not been waited for, so `id` is still its own and its group's, which
    // no member can leave. All zeros is a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::kill(-id, libc::SIGKILL);
        libc::wait4(id, &mut 0, 0, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum()
}

/// Whether the child has ended. It is not waited for, so that `end` can still reach its group.
pub fn has_ended(child: &Child) -> bool {
    ending(child).is_some()
}

pub fn has_succeeded(child: &Child) -> bool {
    ending(child) == Some(0)
}

/// The exit status or the signal.
#[allow(unsafe_code)]
fn ending(child: &Child) -> Option<i32> {
    // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` sets its process id or leaves it 0.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        (libc::waitid(libc::P_PID, child.id(), &mut info, options) != 0 || info.si_pid() != 0)
            .then(|| info.si_status())
    }
}

/// Whether a process is the child, or one that the child has started.
#[allow(unsafe_code)]
pub fn is_in_group(child: &Child, process: u64) -> bool {
    // SAFETY: the call takes and gives plain numbers.
    libc::pid_t::try_from(process)
        .is_ok_and(|it| unsafe { libc::getpgid(it) } == child.id() as libc::pid_t)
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
