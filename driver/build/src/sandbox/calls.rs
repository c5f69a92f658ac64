//! The system calls that confined programs may make. None of them changes anything outside the
//! process and its children, except through the descriptors that it was given.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

use crate::sandbox::{ConfinedRole, calls_32};

/// How seccomp names the two ways in which an x86 program can call the kernel.
const ARCH_64: u32 = 0xC000_003E;
const ARCH_32: u32 = 0x4000_0003;

/// To be loaded, to manage its own memory and signals, and to end.
#[rustfmt::skip]
const ANY_PROGRAM: &[c_long] = &[
    libc::SYS_execve, libc::SYS_exit, libc::SYS_exit_group, libc::SYS_arch_prctl, libc::SYS_rseq,
    libc::SYS_set_tid_address, libc::SYS_set_robust_list, libc::SYS_getrandom, libc::SYS_futex,
    libc::SYS_brk, libc::SYS_mmap, libc::SYS_munmap, libc::SYS_mremap, libc::SYS_mprotect,
    libc::SYS_access, libc::SYS_stat, libc::SYS_fstat, libc::SYS_newfstatat, libc::SYS_statx,
    libc::SYS_read, libc::SYS_pread64, libc::SYS_write, libc::SYS_writev, libc::SYS_close,
    libc::SYS_dup2, libc::SYS_readlink, libc::SYS_readlinkat, libc::SYS_uname, libc::SYS_setitimer,
    libc::SYS_rt_sigaction, libc::SYS_rt_sigprocmask, libc::SYS_rt_sigreturn, libc::SYS_sigaltstack,
    libc::SYS_getrlimit,
];

/// To fork for each test, and for the sanitizers, emulators and shells.
#[rustfmt::skip]
const TESTS: &[c_long] = &[
    libc::SYS_fork, libc::SYS_wait4, libc::SYS_waitid, libc::SYS_pipe, libc::SYS_pipe2,
    libc::SYS_madvise, libc::SYS_lseek, libc::SYS_dup, libc::SYS_getcwd, libc::SYS_getdents64,
    libc::SYS_lstat, libc::SYS_faccessat, libc::SYS_faccessat2, libc::SYS_statfs, libc::SYS_sysinfo,
    libc::SYS_getpid, libc::SYS_getppid, libc::SYS_gettid, libc::SYS_getuid, libc::SYS_geteuid,
    libc::SYS_getgid, libc::SYS_getegid, libc::SYS_getrusage, libc::SYS_vfork,
    libc::SYS_clock_gettime, libc::SYS_gettimeofday, libc::SYS_clock_nanosleep, libc::SYS_nanosleep,
    libc::SYS_sched_yield, libc::SYS_sched_getaffinity, libc::SYS_personality, libc::SYS_memfd_create,
    libc::SYS_chdir, libc::SYS_fchdir, libc::SYS_getpgrp, libc::SYS_umask,
    libc::SYS_eventfd2, libc::SYS_signalfd4, libc::SYS_poll, libc::SYS_ppoll, libc::SYS_epoll_create1,
];

pub fn filter(role: ConfinedRole) -> Result<BpfProgram, BackendError> {
    // The bits of `mask` in this argument must be those of `value`.
    let only = |argument: u8, mask: u64, value: u64| {
        let condition = SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Qword,
            SeccompCmpOp::MaskedEq(mask),
            value,
        )?;
        SeccompRule::new(vec![condition])
    };
    let writing = (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) as u64;
    let mut rules: BTreeMap<_, _> = ANY_PROGRAM.iter().map(|call| (*call, Vec::new())).collect();
    rules.insert(libc::SYS_open, vec![only(1, writing, 0)?]);
    rules.insert(libc::SYS_openat, vec![only(2, writing, 0)?]);
    // Limits can be read and not set.
    rules.insert(libc::SYS_prlimit64, vec![only(2, u64::MAX, 0)?]);
    if role == ConfinedRole::Tests {
        rules.extend(TESTS.iter().map(|call| (*call, Vec::new())));
        // A child of evocov itself, or one in a new namespace, could outlive its group.
        let escapes = libc::CLONE_PARENT
            | libc::CLONE_NEWPID
            | libc::CLONE_NEWUSER
            | libc::CLONE_NEWNS
            | libc::CLONE_NEWNET;
        rules.insert(libc::SYS_clone, vec![only(0, escapes as u64, 0)?]);
        // A test program confines itself further.
        let options = [libc::PR_SET_NO_NEW_PRIVS, libc::PR_SET_SECCOMP].into_iter();
        rules.insert(
            libc::SYS_prctl,
            options
                .map(|option| only(0, u32::MAX.into(), option as u64))
                .collect::<Result<_, _>>()?,
        );
        // make has its children set their effective ids, to what they already are.
        let (user, group) = crate::sandbox::own_ids();
        for (call, id) in [(libc::SYS_setresuid, user), (libc::SYS_setresgid, group)] {
            let is = |(value, argument): (u32, u8)| {
                SeccompCondition::new(
                    argument,
                    SeccompCmpArgLen::Dword,
                    SeccompCmpOp::Eq,
                    value.into(),
                )
            };
            let conditions = [u32::MAX, id, u32::MAX].into_iter().zip(0..).map(is);
            rules.insert(call, vec![SeccompRule::new(conditions.collect::<Result<_, _>>()?)?]);
        }
        // F_SETOWN would have the kernel send signals.
        let commands =
            [libc::F_DUPFD, libc::F_DUPFD_CLOEXEC, libc::F_GETFD, libc::F_SETFD, libc::F_GETFL];
        let commands = commands.into_iter().map(|command| only(1, u32::MAX.into(), command as u64));
        // So would O_ASYNC, on a terminal.
        let not_async = SeccompRule::new(vec![
            SeccompCondition::new(
                1,
                SeccompCmpArgLen::Dword,
                SeccompCmpOp::Eq,
                libc::F_SETFL as u64,
            )?,
            SeccompCondition::new(
                2,
                SeccompCmpArgLen::Dword,
                SeccompCmpOp::MaskedEq(libc::O_ASYNC as u64),
                0,
            )?,
        ]);
        rules.insert(libc::SYS_fcntl, commands.chain([not_async]).collect::<Result<_, _>>()?);
    }
    let refusal = match role {
        ConfinedRole::Worker => SeccompAction::Trap,
        ConfinedRole::Tests => SeccompAction::Errno(libc::ENOSYS as u32),
    };
    let compile = |rules| -> Result<BpfProgram, BackendError> {
        SeccompFilter::new(rules, refusal.clone(), SeccompAction::Allow, TargetArch::x86_64)?
            .try_into()
    };
    // On 32-bit x86, the calls with conditions have their arguments in the same places.
    let rules_32 = rules.iter().flat_map(|(call, conditions)| {
        calls_32::numbers(*call).iter().map(|number| (*number, conditions.clone()))
    });
    Ok(for_both(compile(rules_32.collect())?, compile(rules)?))
}

/// seccompiler knows no 32-bit x86, so that filter is compiled as if for x86-64 and relabelled.
/// Each of the two still starts by killing a caller of another architecture.
fn for_both(mut filter_32: BpfProgram, filter_64: BpfProgram) -> BpfProgram {
    if let Some(check) = filter_32.iter_mut().find(|step| step.k == ARCH_64) {
        check.k = ARCH_32;
    }
    let step = |code: u32, jt, k| sock_filter { code: code as u16, jt, jf: 0, k };
    let architecture = std::mem::offset_of!(libc::seccomp_data, arch) as u32;
    let choice = vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, architecture),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, ARCH_32),
        step(libc::BPF_JMP | libc::BPF_JA, 0, filter_32.len() as u32),
    ];
    [choice, filter_32, filter_64].concat()
}
