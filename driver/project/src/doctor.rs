//! What evocov needs from this machine, and whether it is there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

use crate::scratch::Scratch;
use crate::target::{X86_32, X86_32_REMEDY};
use crate::{clang, tool};

pub const SANITIZER_REMEDY: &str = "AddressSanitizer reserves terabytes of addresses, so lift the limit \
    on them (`ulimit -v unlimited`) and let vm.overcommit_memory be 0 or 1; `evocov doctor` tries it";

const OLDEST_CMAKE: (u32, u32) = (3, 20);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub name: String,
    pub purpose: String,
    /// The version or the path of what was found, or why nothing was.
    pub found: Result<String>,
    /// Whether `generate` cannot work without it.
    pub essential: bool,
}

/// Looks for everything that evocov uses. Compilers are tried, not only found.
pub fn diagnose() -> Vec<Requirement> {
    let clang = clang::find_program();
    let version =
        clang.clone().map(|(program, major)| format!("{} (version {major})", program.display()));
    let library = clang.clone().and_then(|(program, major)| clang::find_library(&program, major));
    let runtime = clang
        .and_then(|(program, major)| sanitizers(&program, &format!("libclang-rt-{major}-dev")));
    let cc = tool::locate(Path::new("cc")).and_then(|cc| sanitizers(&cc, "gcc libc6-dev"));
    let path = |name| tool::locate(Path::new(name)).map(|path| path.display().to_string());
    [
        ("clang", "builds the code for the search", version, true),
        ("libclang", "parses the code", library.map(|path| path.display().to_string()), true),
        ("cc", "replays new tests under ASan and UBSan", cc, true),
        (
            "objcopy",
            "redirects calls to stubs when emitted tests are built",
            path("objcopy"),
            false,
        ),
        ("nm", "lists symbols, for emitted tests and for capture", path("nm"), false),
        ("addr2line", "finds the source line of a finding", path("addr2line"), true),
        ("clang's sanitizers", "replays new tests of a project that clang builds", runtime, false),
        ("32-bit C library", "runs the code of 32-bit targets on this machine", x86_32(), false),
        (
            "z3",
            "solves for what the search leaves, and proves goals infeasible",
            z3(),
            // A run does without a solver that is absent, but one that fails stops the run.
            find_z3().is_ok(),
        ),
        ("cmake", "builds emitted tests, and runs evocov_add_tests", cmake(), false),
    ]
    .into_iter()
    .map(|(name, purpose, found, essential)| Requirement {
        name: name.into(),
        purpose: purpose.into(),
        found,
        essential,
    })
    .collect()
}

/// `EVOCOV_Z3` names the program, if it is not the `z3` on the path.
pub fn find_z3() -> Result<PathBuf> {
    let name = std::env::var_os("EVOCOV_Z3").unwrap_or("z3".into());
    let remedy = "install Z3 (Debian: apt-get install z3), or name it in EVOCOV_Z3".to_owned();
    tool::locate(Path::new(&name)).map_err(|problem| Problem { remedy, ..problem })
}

/// Tries a compiler's sanitizers, whose libraries are installed apart from it, by these `packages`.
fn sanitizers(compiler: &Path, packages: &str) -> Result<String> {
    let remedy = format!("install its sanitizer libraries; on Debian: apt-get install {packages}");
    links(compiler, &[], &remedy).map(|()| compiler.display().to_string())
}

/// Links an empty program with the sanitizers, and runs it.
fn links(compiler: &Path, flags: &[&str], remedy: &str) -> Result<()> {
    let folder = Scratch::for_data()?;
    let source = folder.path().join("empty.c");
    let program = folder.path().join("empty");
    std::fs::write(&source, "int main(void) { return 0; }\n")
        .map_err(|error| Problem::io("write", &source, &error))?;
    let flag = "-fsanitize=address,undefined";
    let arguments = [OsStr::new(flag), source.as_os_str(), OsStr::new("-o"), program.as_os_str()];
    let arguments = Vec::from_iter(flags.iter().map(OsStr::new).chain(arguments));
    tool::output(compiler, &arguments, "try the sanitizers", remedy).map_err(|problem| {
        Problem { cause: format!("with {flag}, {}", problem.cause), ..problem }
    })?;
    // The leak checker needs more of the machine than tests do.
    let run = [OsStr::new("ASAN_OPTIONS=detect_leaks=0"), program.as_os_str()];
    tool::output(Path::new("env"), &run, "try the sanitizers", SANITIZER_REMEDY).map(drop).map_err(
        |problem| Problem {
            place: compiler.display().to_string(),
            cause: format!("a program with its sanitizers does not start: {}", problem.cause),
            ..problem
        },
    )
}

/// Asks Z3 a question, since a program that is present may still fail to run.
fn z3() -> Result<String> {
    let program = find_z3()?;
    let folder = Scratch::for_data()?;
    let question = folder.path().join("question.smt2");
    std::fs::write(&question, "(check-sat)\n")
        .map_err(|error| Problem::io("write", &question, &error))?;
    let remedy = "reinstall Z3 (Debian: z3), or name one that works in EVOCOV_Z3";
    match tool::output(&program, &[question], "try the solver", remedy)?.as_str() {
        "sat" => Ok(program.display().to_string()),
        _ => Err(Problem::new(program.display(), "it does not answer as Z3 does", remedy)),
    }
}

fn x86_32() -> Result<String> {
    let X86_32 { compile, link } = X86_32::of(&["-m32".to_owned()]);
    let flags = Vec::from_iter(compile.iter().chain(link).map(String::as_str).chain(["-m32"]));
    links(&tool::locate(Path::new("cc"))?, &flags, X86_32_REMEDY).map(|()| "cc -m32".to_owned())
}

fn cmake() -> Result<String> {
    let program = tool::locate(Path::new("cmake"))?;
    let (oldest_major, oldest_minor) = OLDEST_CMAKE;
    let remedy = format!("install CMake {oldest_major}.{oldest_minor} or later");
    let banner = tool::output(&program, &["--version"], "ask for the version", &remedy)?;
    let cause = match tool::version_in(&banner) {
        Some((major, minor)) if (major, minor) >= OLDEST_CMAKE => {
            return Ok(format!("{} (version {major}.{minor})", program.display()));
        }
        Some((major, minor)) => format!("CMake {major}.{minor} is too old"),
        None => "it does not tell its version".into(),
    };
    Err(Problem::new(program.display(), cause, remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_development_machine_has_everything() {
        let requirements = diagnose();
        assert_eq!(requirements.iter().filter(|requirement| requirement.essential).count(), 5);
        for requirement in requirements {
            assert!(requirement.found.is_ok(), "{requirement:?}");
        }
    }

    #[test]
    fn a_compiler_that_cannot_link_names_its_package() {
        let problem = sanitizers(Path::new("false"), "libclang-rt-14-dev").unwrap_err();
        assert!(problem.remedy.contains("apt-get install libclang-rt-14-dev"), "{problem}");
    }
}
