//! Keeps a thread and the process that it takes turns with on one core. Waking another core costs
//! as much as hundreds of runs, above all in a virtual machine.

use crate::sandbox::Child;

/// While it lives, the calling thread stays on its core. Between turns the scheduler is free to move it.
pub struct Together {
    allowed: libc::cpu_set_t,
}

const SIZE: usize = size_of::<libc::cpu_set_t>();

impl Together {
    /// `core` remembers where the child is. `None` if the system does not allow it.
    #[allow(unsafe_code)]
    pub fn new(child: &Child, core: &mut Option<usize>) -> Option<Self> {
        // SAFETY: all zeros is an empty set, each pointer is to a local of the size given, and the
        // core's number is within the set. The child has not been waited for, so the id is its own.
        unsafe {
            let here =
                usize::try_from(libc::sched_getcpu()).ok().filter(|number| *number < 8 * SIZE)?;
            let (mut allowed, mut only) = (std::mem::zeroed(), std::mem::zeroed());
            libc::CPU_SET(here, &mut only);
            (libc::sched_getaffinity(0, SIZE, &mut allowed) == 0).then_some(())?;
            if core.replace(here) != Some(here) {
                libc::sched_setaffinity(child.id, SIZE, &only);
            }
            (libc::sched_setaffinity(0, SIZE, &only) == 0).then(|| Self { allowed })
        }
    }
}

impl Drop for Together {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: the pointer is to a field of the size given.
        unsafe { libc::sched_setaffinity(0, SIZE, &self.allowed) };
    }
}
