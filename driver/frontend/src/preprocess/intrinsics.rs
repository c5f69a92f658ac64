//! Stands in for the headers in which vendors' compilers declare their intrinsic functions.
//!
//! Each is empty here, so those functions become stubs as any undeclared one does. In the copies
//! that tests are built from, a pragma takes the place of the `#include`.

use evocov_model::{Problem, Result};
use tempfile::TempDir;

const HEADERS: [&str; 6] =
    ["intrinsics.h", "inavr.h", "arm_compat.h", "arm_ghs.h", "ppc_ghs.h", "v800_ghs.h"];

/// A folder with these headers, which is to be searched after all others.
pub(super) fn write_headers() -> Result<TempDir> {
    let folder =
        tempfile::tempdir().map_err(|error| Problem::io("write", &std::env::temp_dir(), &error))?;
    for path in HEADERS.map(|name| folder.path().join(name)) {
        std::fs::write(&path, "").map_err(|error| Problem::io("write", &path, &error))?;
    }
    Ok(folder)
}
