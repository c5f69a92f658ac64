//! `evocov cmake-dir`: writes the CMake package for this very program, and says where.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use evocov_suite::write_if_changed;
use evocov_templates::{CMAKE_PACKAGE, Template, context};

use crate::{Status, print};

pub fn run() -> Result<Status> {
    let program = std::env::current_exe()
        .map_err(|error| Problem::io("find", Path::new("evocov"), &error))?;
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let data = data.ok_or_else(|| {
        Problem::new("cmake-dir", "there is no home folder to write in", "set XDG_DATA_HOME")
    })?;
    // Two installations must not overwrite each other's package.
    let mut hasher = DefaultHasher::new();
    program.hash(&mut hasher);
    let folder = data.join(format!("evocov/cmake-{:016x}", hasher.finish()));

    let rendered = [
        (
            "evocovConfigVersion.cmake",
            Template::PackageVersion.render(context! { version => env!("CARGO_PKG_VERSION") }),
        ),
        (
            "evocovProgram.cmake",
            Template::PackageProgram.render(context! { program => program.to_string_lossy() }),
        ),
    ];
    for (name, text) in CMAKE_PACKAGE
        .iter()
        .copied()
        .chain(rendered.iter().map(|(name, text)| (*name, text.as_str())))
    {
        write_if_changed(&folder.join(name), text.as_bytes())?;
    }
    print(&format!("{}\n", folder.display()));
    Ok(Status::Fine)
}
