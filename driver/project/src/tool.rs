//! Finds other programs and asks them questions.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;

/// The absolute path of `program`. Links are kept: a compiler's name selects its mode.
pub(crate) fn locate(program: &Path) -> Result<PathBuf> {
    which::which(program).map_err(|_| {
        if program.components().count() > 1 {
            return Problem::new(
                program.display(),
                "there is no such program",
                "check the path and its permissions",
            );
        }
        let remedy = match debian_package(&program.to_string_lossy()) {
            Some(package) => install(&package),
            None => "install it, or give its full path".into(),
        };
        Problem::new(program.display(), "it is not on PATH", remedy)
    })
}

/// The remedy for missing Debian `packages`.
pub(crate) fn install(packages: &str) -> String {
    format!("install it; on Debian: apt-get install {packages}")
}

fn debian_package(program: &str) -> Option<String> {
    match program {
        "cc" => Some("gcc".into()),
        "addr2line" | "nm" | "objcopy" => Some("binutils".into()),
        "cmake" | "valgrind" => Some(program.into()),
        _ if program.starts_with("gcc") || program.starts_with("clang") => Some(program.into()),
        "qemu-system-arm" => Some(program.into()),
        _ if program.starts_with("qemu-system") => Some("qemu-system".into()),
        _ if program.starts_with("qemu-") => Some("qemu-user".into()),
        _ => program.strip_suffix("-gcc").map(|target| format!("gcc-{target}")),
    }
}

/// Runs `program` and returns what it prints. `purpose` labels the run in a trace, and `remedy` is
/// what the user is told to do if it fails.
pub(crate) fn output(
    program: &Path,
    arguments: &[impl AsRef<OsStr>],
    purpose: &str,
    remedy: &str,
) -> Result<String> {
    let output =
        process::output(Command::new(program).args(arguments), purpose).map_err(|error| {
            Problem::new(program.display(), format_args!("cannot run it: {error}"), remedy)
        })?;
    if !output.status.success() {
        let cause =
            format!("it failed ({})\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        return Err(Problem::new(program.display(), cause, remedy));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The major and minor number that follow the word `version` in `text`.
pub(crate) fn version_in(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split_once("version ")?.1.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_banners() {
        assert_eq!(version_in("Debian clang version 14.0.6\nTarget: x"), Some((14, 0)));
        assert_eq!(version_in("cmake version 4.1-rc1"), Some((4, 1)));
        assert_eq!(version_in("no version here"), None);
    }

    #[test]
    fn a_failure_carries_the_programs_own_words() {
        let problem =
            output(Path::new("sh"), &["-c", "echo broken >&2; exit 3"], "fail", "mend it")
                .unwrap_err();
        assert!(problem.cause.contains("3") && problem.cause.contains("broken"), "{problem}");
    }
}
