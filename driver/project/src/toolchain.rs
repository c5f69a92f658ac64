//! A compiler, its flags and the command that runs what it builds.

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

use crate::{command, tool};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Toolchain {
    pub name: String,
    pub compiler: PathBuf,
    pub flags: Vec<String>,
    /// The words to put before a test program, such as an emulator; empty to run it directly.
    pub runner: Vec<String>,
    /// It is from `evocov.toml`, so the differences that were accepted under its name apply.
    pub is_named: bool,
    /// It stands for the project's own build: each unit has its own compiler, and `compiler` is
    /// only that of the first.
    pub is_own: bool,
    /// The tolerance for floating-point results with this toolchain, in units in the last place.
    pub ulps: Option<u32>,
}

impl Toolchain {
    /// Reads `"COMPILER FLAGS"` and a runner, each quoted as for a shell. The name is `cc` itself.
    pub fn parse(cc: &str, runner: Option<&str>) -> Result<Toolchain> {
        let split = |flag, text: &str| {
            let cause = || format!("`{text}` has an unclosed quote");
            shlex::split(text).ok_or_else(|| Problem::new(flag, cause(), "quote it as for a shell"))
        };
        let words = split("--cc", cc)?;
        let (compiler, flags) = command::without_launchers(&words).ok_or_else(|| {
            let remedy = "give the compiler and then its flags, as in \"gcc -O2\"";
            Problem::new("--cc", format_args!("`{cc}` names no compiler"), remedy)
        })?;
        Ok(Toolchain {
            name: cc.trim().to_owned(),
            compiler: compiler.into(),
            flags: flags.to_vec(),
            runner: split("--runner", runner.unwrap_or_default())?,
            ..Toolchain::default()
        })
    }

    /// The same toolchain with absolute paths for the compiler and the runner.
    pub fn locate(&self) -> Result<Toolchain> {
        let mut located = Toolchain { compiler: tool::locate(&self.compiler)?, ..self.clone() };
        if let Some(program) = located.runner.first_mut() {
            *program = tool::locate(Path::new(program))?.display().to_string();
        }
        Ok(located)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_split_as_a_shell_would() {
        let toolchain = Toolchain::parse("ccache gcc -O2 '-DA=b c'", None).unwrap();
        assert_eq!(toolchain.name, "ccache gcc -O2 '-DA=b c'");
        assert_eq!(toolchain.compiler, Path::new("gcc"));
        assert_eq!(toolchain.flags, ["-O2", "-DA=b c"]);
        assert!(toolchain.runner.is_empty());
        assert_eq!(Toolchain::parse("-O2", None).unwrap_err().place, "--cc");
        assert_eq!(Toolchain::parse("gcc", Some("'qemu")).unwrap_err().place, "--runner");
    }

    #[test]
    fn both_programs_are_located() {
        let locate = |cc, runner| Toolchain::parse(cc, Some(runner)).unwrap().locate();
        let toolchain = locate("gcc", "env -i").unwrap();
        assert!(toolchain.compiler.is_absolute() && toolchain.compiler.ends_with("gcc"));
        assert!(Path::new(&toolchain.runner[0]).is_absolute());
        assert!(
            locate("nowhere-none-eabi-gcc", "")
                .unwrap_err()
                .remedy
                .contains("gcc-nowhere-none-eabi")
        );
        assert!(locate("gcc", "qemu-nowhere").unwrap_err().remedy.contains("qemu-user"));
    }
}
