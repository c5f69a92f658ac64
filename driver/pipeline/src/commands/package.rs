//! `evocov cmake-dir`, and the CMake package of an installation.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use evocov_suite::{Folder, Product, write_if_changed};
use evocov_templates::{CMAKE_PACKAGE, Template, context};

use crate::console::{CommandStatus, print};

const PROGRAM_FILE: &str = "evocovProgram.cmake";

const PACKAGE: Product = Product {
    name: "cmake-package",
    remedy: "move it elsewhere, or set XDG_DATA_HOME to another folder",
    main_file: PROGRAM_FILE,
    looks_generated: |name, _| name.starts_with("evocov") && name.ends_with(".cmake"),
    unmarked: &[],
};

/// Writes the CMake package for this very program, and says where.
pub fn cmake_dir() -> Result<CommandStatus> {
    let program = std::env::current_exe()
        .map_err(|error| Problem::io("find", Path::new("evocov"), &error))?;
    let data =
        std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let data = data.ok_or_else(|| {
        Problem::new("cmake-dir", "there is no home folder to write in", "set XDG_DATA_HOME")
    })?;
    // Two installations must not overwrite each other's package.
    let mut hasher = DefaultHasher::new();
    program.hash(&mut hasher);
    let folder = data.join(format!("evocov/cmake-{:016x}", hasher.finish()));

    let mut package = Folder::new(&folder, &PACKAGE);
    for (name, text) in cmake_package() {
        package.add(name, text);
    }
    let text = Template::PackageProgram.render(context! { program => program.to_string_lossy() });
    package.add(PROGRAM_FILE, text);
    package.write()?;
    print(&format!("{}\n", folder.display()));
    Ok(CommandStatus::Fine)
}

fn cmake_package() -> impl Iterator<Item = (&'static str, String)> {
    let version =
        Template::PackageVersion.render(context! { version => env!("CARGO_PKG_VERSION") });
    let files = CMAKE_PACKAGE.iter().map(|(name, text)| (*name, (*text).to_owned()));
    files.chain([("evocovConfigVersion.cmake", version)])
}

/// The package that this writes finds the program in the `bin` beside `share`.
pub fn install_in(share: &Path) -> Result<()> {
    for (name, text) in cmake_package() {
        write_if_changed(&share.join("cmake/evocov").join(name), text.as_bytes())?;
    }
    Ok(())
}
