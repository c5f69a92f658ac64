//! Builds a harness of bench/libfuzzer, and runs it confined: under libFuzzer, then under gcov.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use evocov_build::sandbox::{ConfinedRole, Streams};
use evocov_model::{Problem, Result};
use tempfile::TempDir;

use super::database::Project;
use super::files;
use super::gcov::{self, Branches};
use crate::process;

pub const HARNESSES: &str = "bench/libfuzzer";
pub const CPU_SECONDS: u64 = 10;
const WALL_LIMIT: Duration = Duration::from_secs(30 * CPU_SECONDS);
const STRICT: [&str; 4] = ["-std=c11", "-Wall", "-Wextra", "-Werror"];

pub struct Fuzzer {
    folder: TempDir,
    input_size: usize,
}

pub struct Campaign {
    /// Every input that was ever in the corpus, a line of hex each.
    inputs: String,
    pub executions: u64,
    pub cpu_seconds: f64,
}

impl Fuzzer {
    /// The harness includes the source of `case`.
    pub fn build(harness: &Path, case: &Project) -> Result<Self> {
        let mut fuzzer = Self { folder: files::temporary_folder()?, input_size: 0 };
        let runtime = harness.with_file_name("runtime");
        let compile = |compiler: &str, flags: &[&str], source: &Path| {
            let mut command = Command::new(compiler);
            command.arg("-I").arg(&case.root);
            process::output(
                command.current_dir(&fuzzer.folder).args(STRICT).arg(source).args(flags),
            )
        };
        // The runtime is not instrumented, so that it neither guides nor slows the search.
        let seconds = format!("-DCPU_SECONDS={CPU_SECONDS}");
        compile("clang", &["-O2", &seconds, "-c", "-o", "fuzz.o"], &runtime.join("fuzz.c"))?;
        compile(
            "clang",
            &["-O2", "-fsanitize=fuzzer", "fuzz.o", "-Wl,--wrap=fopen", "-o", "fuzz"],
            harness,
        )?;
        let flags = ["-fprofile-info-section=counters", "-c", "-o", "harness.o"];
        compile("gcc", &[&gcov::FLAGS[..], &flags].concat(), harness)?;
        compile("gcc", &["harness.o", "-lgcov", "-lm", "-o", "replay"], &runtime.join("replay.c"))?;

        fuzzer.run_confined("replay", &["size"], "", "size")?;
        fuzzer.input_size = files::read(&fuzzer.path("size"))?.trim().parse().map_err(|error| {
            Problem::new(harness.display(), error, "make runtime/replay.c print the input's size")
        })?;
        // A start at the full size spares libFuzzer growing its inputs to reach the last argument.
        files::make_folder(&fuzzer.path("corpus"))?;
        files::write(&fuzzer.path("corpus/zeros"), vec![0; fuzzer.input_size])?;
        Ok(fuzzer)
    }

    pub fn fuzz(&self, seed: u64) -> Result<Campaign> {
        let (seed, size) = (format!("-seed={seed}"), format!("-max_len={}", self.input_size));
        let options = [
            "-use_value_profile=1",
            &seed,
            &size,
            "-len_control=0",
            "-reload=0",
            "-verbosity=0",
            "corpus",
        ];
        let cpu_seconds = self.run_confined("fuzz", &options, "", "found")?;
        let printed = files::read(&self.path("found"))?;
        let (found, executions) = parse(&printed).ok_or_else(|| {
            Problem::new(
                "libFuzzer",
                "it ended before its time",
                "check runtime/fuzz.c against this version of clang",
            )
        })?;
        // The empty line is the input of zeros, which libFuzzer read and so did not write.
        Ok(Campaign { inputs: format!("\n{found}"), executions, cpu_seconds })
    }

    pub fn score(&self, campaign: &Campaign, branches: &Branches) -> Result<u64> {
        self.run_confined("replay", &[], &campaign.inputs, "harness.gcda")?;
        branches.taken_in(self.folder.path())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs one of the two programs with its stdout in the file `output`. Gives its CPU-seconds.
    fn run_confined(
        &self,
        program: &str,
        options: &[&str],
        input: &str,
        output: &str,
    ) -> Result<f64> {
        let (stdin, stderr) = (self.path("stdin"), self.path("stderr"));
        files::write(&stdin, input)?;
        let create =
            |path: &Path| File::create(path).map_err(|error| Problem::io("write", path, &error));
        let mut command = Command::new(self.path(program));
        command.current_dir(&self.folder).args(options);
        let input = File::open(&stdin).map_err(|error| Problem::io("read", &stdin, &error))?;
        let (output, errors) = (create(&self.path(output))?, create(&stderr)?);
        let streams =
            Streams { input: Some(input.as_fd()), output: output.as_fd(), errors: errors.as_fd() };
        let child = evocov_build::sandbox::spawn(&command, streams, ConfinedRole::Tests)?;
        let start = Instant::now();
        while child.status().is_none() && start.elapsed() < WALL_LIMIT {
            std::thread::sleep(Duration::from_millis(20));
        }
        let succeeded = child.has_succeeded();
        let cpu_seconds = child.end();
        if succeeded {
            return Ok(cpu_seconds);
        }
        Err(Problem::new(
            format_args!("{HARNESSES}/runtime/{program}.c"),
            format_args!(
                "its program failed or hung\n{}",
                process::last_lines(&files::read(&stderr)?)
            ),
            "correct the harness, so that no input crashes or hangs the case",
        ))
    }
}

/// The inputs and the executions that runtime/fuzz.c printed.
fn parse(printed: &str) -> Option<(&str, u64)> {
    let (inputs, executions) = printed.rsplit_once("executions ")?;
    Some((inputs, executions.trim_end().parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_run_is_read() {
        assert_eq!(parse("00ff\n01\nexecutions 42\n"), Some(("00ff\n01\n", 42)));
        assert_eq!(parse("00ff\n01\n"), None);
    }
}
