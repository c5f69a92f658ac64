//! The limits and filters that a process takes on before it becomes a confined program.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::OnceLock;

use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use seccompiler::BpfProgram;

use crate::sandbox::{ConfinedRole, calls};

const WORKER_ADDRESS_SPACE: u64 = 4 << 30;
/// Output goes to a file, so this bounds it.
const LARGEST_FILE: u64 = 64 << 20;
const STACK: u64 = 8 << 20;

pub struct Fence {
    pub role: ConfinedRole,
    filter: BpfProgram,
    /// `None` if the kernel has no Landlock.
    ruleset: Option<OwnedFd>,
}

impl Fence {
    /// Made once, since a run starts thousands of programs.
    pub fn of(role: ConfinedRole) -> Result<&'static Self, &'static str> {
        static FENCES: [OnceLock<Result<Fence, String>>; 2] = [const { OnceLock::new() }; 2];
        let make = || Self::new(role).map_err(|error| error.to_string());
        FENCES[role as usize].get_or_init(make).as_ref().map_err(String::as_str)
    }

    /// Everything but devices can be read; nothing can be changed, connected to or signalled.
    fn new(role: ConfinedRole) -> Result<Self, Box<dyn std::error::Error>> {
        let abi = ABI::V6;
        let folders = std::fs::read_dir("/")?.flatten().map(|entry| entry.path());
        let readable = folders.filter(|path| !path.ends_with("dev"));
        let ruleset = Ruleset::default()
            .handle_access(AccessFs::from_all(abi))?
            .handle_access(AccessNet::from_all(abi))?
            .scope(Scope::from_all(abi))?
            .create()?
            .add_rules(landlock::path_beneath_rules(readable, AccessFs::from_read(abi)))?;
        Ok(Self { role, filter: calls::filter(role)?, ruleset: ruleset.into() })
    }

    pub fn has_landlock(&self) -> bool {
        self.ruleset.is_some()
    }

    /// Only makes system calls: it takes no lock and does not allocate.
    #[allow(unsafe_code)]
    pub fn enter(&self) -> io::Result<()> {
        let address_space = if self.role == ConfinedRole::Worker {
            WORKER_ADDRESS_SPACE
        } else {
            libc::RLIM_INFINITY
        };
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
                check(libc::getrlimit(resource, &mut limit))?;
                let most = most.min(limit.rlim_max);
                check(libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }))?;
            }
            // Containers may refuse this. Recorded values never depend on a library's address, but
            // older sanitizers crash on wide randomisation.
            libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
            check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong))?;
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize))?;
            if let Some(ruleset) = &self.ruleset {
                check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
            }
            // A descriptor that evocov inherited may be open for writing.
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
        }
        seccompiler::apply_filter(&self.filter).map_err(|_| io::Error::last_os_error())
    }
}

/// The result of a system call.
pub fn check(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
