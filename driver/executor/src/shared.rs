//! The memory that the supervisor shares with a worker.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

/// Atomic words, because the other process may write them at any time. The socket on which the
/// two take turns orders all accesses, so they can be relaxed.
pub struct Shared {
    pub file: File,
    start: NonNull<AtomicU64>,
    len: usize,
}

/// A file that lives in memory only.
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and a descriptor that is returned is new and so ours to own.
    unsafe {
        match libc::memfd_create(c"evocov".as_ptr(), libc::MFD_CLOEXEC) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

impl Shared {
    pub fn new(len: usize) -> io::Result<Self> {
        let file = memory_file()?;
        file.set_len(len as u64 * 8)?;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, at an address that the kernel picks, disturbs no other memory.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                len * 8,
                protection,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(Self { start: start.ok_or_else(io::Error::last_os_error)?, file, len })
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned, `len` words long and lives as long as `self`. The worker
        // cannot shrink the file: seccomp forbids it.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    pub fn get(&self, at: usize) -> u64 {
        self.words()[at].load(Ordering::Relaxed)
    }

    pub fn set(&self, at: usize, value: u64) {
        self.words()[at].store(value, Ordering::Relaxed);
    }

    pub fn array<const N: usize>(&self, at: usize) -> [u64; N] {
        let words = &self.words()[at..at + N];
        std::array::from_fn(|index| words[index].load(Ordering::Relaxed))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len * 8) };
    }
}
