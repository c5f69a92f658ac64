//! The memory that the supervisor shares with a worker. `worker/protocol.h` gives its layout.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;

const WORD: usize = size_of::<u64>();

/// It is accessed as atomic words, because the other process may write them at any time. The socket
/// on which the two take turns orders all accesses, so they can be relaxed.
///
/// Offsets are in bytes. They are multiples of a word, as are the sizes of the values.
pub struct Shared {
    pub file: File,
    start: NonNull<AtomicU64>,
    size: usize,
}

// SAFETY: the mapping belongs to this value alone, and not to the thread that made it.
unsafe impl Send for Shared {}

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
    pub fn new(size: usize) -> io::Result<Self> {
        let file = memory_file()?;
        file.set_len(size as u64)?;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, at an address that the kernel picks, disturbs no other memory.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                size,
                protection,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        match NonNull::new(start.cast()) {
            Some(pointer) if start != libc::MAP_FAILED => Ok(Self { file, start: pointer, size }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Sets all of it to zero, and gives its pages back to the system.
    pub fn clear(&mut self) -> io::Result<()> {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the call takes plain numbers. The file keeps its size, so the mapping stays valid.
        match unsafe { libc::fallocate(self.file.as_raw_fd(), mode, 0, self.size as libc::off_t) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    #[inline]
    fn words_of<T>(&self, offset: usize) -> &[AtomicU64] {
        const { assert!(size_of::<T>().is_multiple_of(WORD)) };
        // SAFETY: the mapping is aligned, `size` bytes long and lives as long as `self`. The worker
        // cannot shrink the file: seccomp forbids it.
        let all = unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.size / WORD) };
        &all[offset / WORD..][..size_of::<T>() / WORD]
    }

    #[inline]
    pub fn read<T: Pod>(&self, offset: usize) -> T {
        let mut value = T::zeroed();
        let (chunks, _) = bytemuck::bytes_of_mut(&mut value).as_chunks_mut();
        for (chunk, word) in chunks.iter_mut().zip(self.words_of::<T>(offset)) {
            *chunk = word.load(Ordering::Relaxed).to_ne_bytes();
        }
        value
    }

    /// Gives the offset behind the value.
    #[inline]
    pub fn write<T: Pod>(&self, offset: usize, value: T) -> usize {
        let (chunks, _) = bytemuck::bytes_of(&value).as_chunks();
        for (chunk, word) in chunks.iter().zip(self.words_of::<T>(offset)) {
            word.store(u64::from_ne_bytes(*chunk), Ordering::Relaxed);
        }
        offset + size_of::<T>()
    }

    pub fn update<T: Pod>(&self, offset: usize, change: impl FnOnce(&mut T)) {
        let mut value = self.read(offset);
        change(&mut value);
        self.write(offset, value);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.size) };
    }
}
