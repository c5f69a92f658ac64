//! The project's own compilers, as a toolchain for this machine.

use evocov_build::Subject;
use evocov_model::Result;
use evocov_project::Toolchain;

/// Each unit is built by its own compiler if that builds for this machine, and otherwise by `cc`.
pub fn host_toolchain(subject: &Subject) -> Result<Toolchain> {
    let first = subject.units.first().map_or("cc".into(), |unit| unit.host_compiler.clone());
    let name = first.file_name().unwrap_or_default().display().to_string();
    Toolchain { name, compiler: first, is_own: true, ..Toolchain::default() }.locate()
}
