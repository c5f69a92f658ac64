//! The numbers that 32-bit x86 programs use for the calls that `calls` allows.

use libc::c_long;

/// Each call with those that do its job there. One that is not listed stays forbidden, as do
/// `socketcall` and `ipc`, which hide many calls behind one number.
#[rustfmt::skip]
const NUMBERS: &[(c_long, &[c_long])] = &[
    (libc::SYS_exit, &[1]), (libc::SYS_fork, &[2]), (libc::SYS_read, &[3]), (libc::SYS_write, &[4]),
    (libc::SYS_open, &[5]), (libc::SYS_close, &[6]), (libc::SYS_execve, &[11]),
    (libc::SYS_getpid, &[20]), (libc::SYS_access, &[33]), (libc::SYS_dup, &[41]),
    (libc::SYS_pipe, &[42]), (libc::SYS_brk, &[45]), (libc::SYS_dup2, &[63]),
    (libc::SYS_getppid, &[64]), (libc::SYS_getrusage, &[77]), (libc::SYS_gettimeofday, &[78]),
    (libc::SYS_readlink, &[85]), (libc::SYS_munmap, &[91]), (libc::SYS_setitimer, &[104]),
    (libc::SYS_sysinfo, &[116]), (libc::SYS_clone, &[120]), (libc::SYS_uname, &[122]),
    (libc::SYS_mprotect, &[125]), (libc::SYS_personality, &[136]), (libc::SYS_writev, &[146]),
    (libc::SYS_sched_yield, &[158]), (libc::SYS_nanosleep, &[162]), (libc::SYS_mremap, &[163]),
    (libc::SYS_prctl, &[172]), (libc::SYS_rt_sigaction, &[174]),
    (libc::SYS_pread64, &[180]), (libc::SYS_getcwd, &[183]), (libc::SYS_sigaltstack, &[186]),
    (libc::SYS_vfork, &[190]), (libc::SYS_getrlimit, &[191]), (libc::SYS_mmap, &[192]),
    (libc::SYS_stat, &[195]), (libc::SYS_lstat, &[196]), (libc::SYS_fstat, &[197]),
    (libc::SYS_getuid, &[199]), (libc::SYS_getgid, &[200]), (libc::SYS_geteuid, &[201]),
    (libc::SYS_getegid, &[202]), (libc::SYS_madvise, &[219]), (libc::SYS_getdents64, &[220]),
    (libc::SYS_fcntl, &[221]), (libc::SYS_gettid, &[224]), (libc::SYS_sched_getaffinity, &[242]),
    (libc::SYS_exit_group, &[252]), (libc::SYS_set_tid_address, &[258]), (libc::SYS_waitid, &[284]),
    (libc::SYS_openat, &[295]), (libc::SYS_newfstatat, &[300]), (libc::SYS_readlinkat, &[305]),
    (libc::SYS_faccessat, &[307]), (libc::SYS_set_robust_list, &[311]), (libc::SYS_pipe2, &[331]),
    (libc::SYS_prlimit64, &[340]), (libc::SYS_getrandom, &[355]), (libc::SYS_statx, &[383]),
    (libc::SYS_rseq, &[386]), (libc::SYS_faccessat2, &[439]),
    // set_thread_area
    (libc::SYS_arch_prctl, &[243]),
    // With waitpid, _llseek and sigreturn.
    (libc::SYS_wait4, &[114, 7]), (libc::SYS_lseek, &[19, 140]), (libc::SYS_rt_sigreturn, &[173, 119]),
    // With sigprocmask, which getcontext uses.
    (libc::SYS_rt_sigprocmask, &[175, 126]),
    // With their forms for 64-bit times.
    (libc::SYS_futex, &[240, 422]), (libc::SYS_clock_gettime, &[265, 403]),
    (libc::SYS_clock_nanosleep, &[267, 407]),
];

pub fn numbers(call: c_long) -> &'static [c_long] {
    NUMBERS.iter().find(|(own, _)| *own == call).map_or(&[], |(_, numbers)| numbers)
}
