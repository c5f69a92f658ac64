//! Receives frames, which C decodes.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering};

/// How many frames were malformed.
pub static DROPPED: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    fn frame_payload(bytes: *const u8, size: usize) -> c_int;
}

#[unsafe(no_mangle)]
extern "C" fn telemetry_dropped(_status: c_int) {
    DROPPED.fetch_add(1, Ordering::Relaxed);
}

pub fn payload(frame: &[u8]) -> Option<&[u8]> {
    // SAFETY: the function reads no more than `size` bytes.
    let length = unsafe { frame_payload(frame.as_ptr(), frame.len()) };
    frame.get(2..2 + usize::try_from(length).ok()?)
}
