//! Object files that earlier runs have compiled.

use std::path::Path;

use evocov_cache::Cache;
use serde::Serialize;

/// Puts an object at `path`: the one that is cached under `key`, or else the one that `make`
/// writes there. That is cached in turn, if its sources `are_unchanged` since the key was taken.
pub fn cached_object<E>(
    cache: &Cache,
    key: &impl Serialize,
    path: &Path,
    are_unchanged: impl FnOnce() -> bool,
    make: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    let mut entry = cache.entry(&("object", key));
    if entry.bytes().is_some_and(|bytes| std::fs::write(path, bytes).is_ok()) {
        return Ok(());
    }
    make()?;
    if let Ok(bytes) = std::fs::read(path)
        && are_unchanged()
    {
        entry.store_bytes(&bytes);
    }
    Ok(())
}
