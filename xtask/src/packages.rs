//! The Debian packages that the tasks need.

use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;

/// What evocov itself uses.
pub const TO_RUN: &[&str] =
    &["clang", "libclang-dev", "gcc", "g++", "libc6-dev", "binutils", "cmake", "make", "z3"];
/// What its tests use besides. Never `gcc-multilib`, which removes the cross compilers.
pub const TO_TEST: &[&str] = &[
    "libclang-rt-dev",
    "ninja-build",
    "libgtest-dev",
    "csmith",
    "libcsmith-dev",
    "procps",
    "git",
    "meson",
    "bear",
    "gcc-i686-linux-gnu",
    "libc6-dev-i386-cross",
    "gcc-powerpc-linux-gnu",
    "libc6-dev-powerpc-cross",
    "qemu-user",
    "gcc-arm-none-eabi",
    "libnewlib-arm-none-eabi",
    "qemu-system-arm",
    "gcc-avr",
    "avr-libc",
    "clang-19",
    "llvm-19",
    "libclang-rt-19-dev",
    "chromium-headless-shell",
    "fonts-dejavu-core",
    "lcov",
    "valgrind",
];

/// Makes sure that `packages` are installed, installing them only if `install` is set.
pub fn require(packages: &[&str], install: bool) -> Result<()> {
    let query = ["--show", "--showformat=${db:Status-Status} ${Package}\n"];
    let Ok(listing) = process::output(Command::new("dpkg-query").args(query)) else {
        eprintln!(
            "note: dpkg-query cannot say whether these Debian packages are here: {}",
            packages.join(" ")
        );
        return Ok(());
    };
    let missing = missing(packages, &listing);
    if missing.is_empty() {
        return Ok(());
    }
    let sudo = process::output(Command::new("id").arg("-u"))? != "0";
    if !install {
        let (names, sudo) = (missing.join(" "), if sudo { "sudo " } else { "" });
        return Err(Problem::new(
            "cargo xtask",
            format_args!("these Debian packages are missing: {names}"),
            format!(
                "add --install-deps, or run: {sudo}apt-get update && {sudo}apt-get install {names}"
            ),
        ));
    }
    process::run(apt_get(sudo).arg("update"))?;
    process::run(apt_get(sudo).args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

fn missing<'a>(packages: &[&'a str], listing: &str) -> Vec<&'a str> {
    let installed: Vec<_> =
        listing.lines().filter_map(|line| line.strip_prefix("installed ")).collect();
    packages.iter().copied().filter(|package| !installed.contains(package)).collect()
}

fn apt_get(sudo: bool) -> Command {
    // The variable is an argument because sudo clears the environment.
    let mut command = Command::new(if sudo { "sudo" } else { "env" });
    command.args(sudo.then_some("env")).args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fully_installed_package_counts() {
        let listing = "installed gcc\ninstalled clang-14\nconfig-files cmake\nhalf-installed make";
        assert_eq!(
            missing(&["gcc", "clang", "cmake", "make"], listing),
            ["clang", "cmake", "make"]
        );
    }

    #[test]
    fn a_missing_package_is_named_with_its_command() {
        let problem = require(&["dpkg", "evocov-no-such-package"], false).unwrap_err();
        assert!(problem.remedy.ends_with("apt-get install evocov-no-such-package"), "{problem}");
    }
}
