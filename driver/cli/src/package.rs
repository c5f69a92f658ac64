//! What comes with the program: its CMake package, man page and shell completions.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap_complete::Shell;
use evocov_model::{Problem, Result};
use evocov_suite::write_if_changed;
use evocov_templates::{CMAKE_PACKAGE, Template, context};

use crate::arguments::Arguments;
use crate::{Status, print};

/// Writes the CMake package for this very program, and says where.
pub fn cmake_dir() -> Result<Status> {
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

    write_cmake_package(&folder)?;
    let text = Template::PackageProgram.render(context! { program => program.to_string_lossy() });
    write_if_changed(&folder.join("evocovProgram.cmake"), text.as_bytes())?;
    print(&format!("{}\n", folder.display()));
    Ok(Status::Fine)
}

fn write_cmake_package(folder: &Path) -> Result<()> {
    let version =
        Template::PackageVersion.render(context! { version => env!("CARGO_PKG_VERSION") });
    let mut files =
        CMAKE_PACKAGE.iter().copied().chain([("evocovConfigVersion.cmake", version.as_str())]);
    files.try_for_each(|(name, text)| write_if_changed(&folder.join(name), text.as_bytes()))
}

/// The package that this writes finds the program in the `bin` beside `share`.
pub fn write_share(share: &Path) -> Result<Status> {
    write_cmake_package(&share.join("cmake/evocov"))?;
    for (shell, path) in [
        (Shell::Bash, "bash-completion/completions/evocov"),
        (Shell::Fish, "fish/vendor_completions.d/evocov.fish"),
        (Shell::Zsh, "zsh/site-functions/_evocov"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Arguments::command(), "evocov", &mut script);
        write_if_changed(&share.join(path), &script)?;
    }
    let pages = share.join("man/man1");
    std::fs::create_dir_all(&pages)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), &pages))
        .map_err(|error| Problem::io("write in", &pages, &error))?;
    Ok(Status::Fine)
}
