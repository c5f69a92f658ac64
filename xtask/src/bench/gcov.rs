//! The outside measure: branches that gcc finds at -O0, taken at least once.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_model::{Problem, Result};
use serde::Deserialize;

use super::database::Project;
use super::files;
use crate::process;

pub const FLAGS: [&str; 3] = ["-O0", "-fno-lto", "--coverage"];
/// Emitted tests rename a function such as `main` with this.
const RENAMED: &str = "evocov_subject_";

/// File, function, line, and position in the line.
type Branch = (PathBuf, String, u64, usize);

/// The branches in a project's own files.
pub struct Branches {
    root: PathBuf,
    all: BTreeSet<Branch>,
}

#[derive(Deserialize)]
struct Report {
    current_working_directory: PathBuf,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    file: PathBuf,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    line_number: u64,
    #[serde(default)]
    function_name: String,
    branches: Vec<Arc>,
}

#[derive(Deserialize)]
struct Arc {
    count: u64,
    throw: bool,
}

impl Branches {
    /// From the project's own commands, so that a file that evocov skips still counts.
    pub fn of(project: &Project) -> Result<Self> {
        let build = files::temporary_folder()?;
        for (number, entry) in project.entries.iter().enumerate() {
            let mut gcc = Command::new("gcc");
            gcc.current_dir(&entry.directory).args(entry.inputs()).args(FLAGS).args(["-w", "-o"]);
            process::output(gcc.arg(build.path().join(format!("{number}.o"))))?;
        }
        let all =
            read(build.path(), &project.root)?.into_iter().map(|(branch, _)| branch).collect();
        Ok(Self { root: project.root.clone(), all })
    }

    pub fn count(&self) -> u64 {
        self.all.len() as u64
    }

    /// How many of them the programs that were built in `build` have taken.
    pub fn taken_in(&self, build: &Path) -> Result<u64> {
        let taken = read(build, &self.root)?
            .into_iter()
            .filter_map(|(branch, taken)| taken.then_some(branch));
        Ok(self.all.intersection(&taken.collect()).count() as u64)
    }

    /// Builds and runs emitted tests, which confine themselves. All of them must pass.
    pub fn taken_by_tests(&self, emitted: &Path) -> Result<u64> {
        let temp = files::temporary_folder()?;
        let (build, mut cmake) = (temp.path().join("build"), Command::new("cmake"));
        for (variable, name) in [("CC", "gcc"), ("CXX", "g++")] {
            let compiler = temp.path().join(name);
            // CMAKE_C_FLAGS would come before a unit's own -O2, and lose to it.
            files::write(
                &compiler,
                format!("#!/bin/sh\nexec {name} \"$@\" -w {}\n", FLAGS.join(" ")),
            )?;
            std::fs::set_permissions(&compiler, PermissionsExt::from_mode(0o755))
                .map_err(|error| Problem::io("change", &compiler, &error))?;
            cmake.env(variable, compiler);
        }

        let cores = std::thread::available_parallelism().map_or(1, usize::from).to_string();
        process::output(cmake.arg("-S").arg(emitted).arg("-B").arg(&build))?;
        process::output(Command::new("cmake").arg("--build").arg(&build).args(["-j", &cores]))?;
        let options = ["--no-tests=error", "--output-on-failure", "--timeout", "300", "-j", &cores];
        process::output(Command::new("ctest").arg("--test-dir").arg(&build).args(options))?;
        self.taken_in(&build)
    }
}

/// The branches under `root` of every object in `build`, and whether that object took them.
fn read(build: &Path, root: &Path) -> Result<Vec<(Branch, bool)>> {
    let mut branches = Vec::new();
    for entry in walkdir::WalkDir::new(build) {
        let notes = entry.map_err(|error| Problem::io("list", build, &error.into()))?.into_path();
        if notes.extension().is_some_and(|extension| extension == "gcno") {
            let options = ["--branch-probabilities", "--json-format", "--stdout"];
            let json = process::output(Command::new("gcov").args(options).arg(&notes))?;
            branches.extend(parse(&json, root).map_err(|error| {
                Problem::new(notes.display(), error, "use gcc 12 or later, with its own gcov")
            })?);
        }
    }
    Ok(branches)
}

fn parse(json: &str, root: &Path) -> serde_json::Result<Vec<(Branch, bool)>> {
    let report: Report = serde_json::from_str(json)?;
    let mut branches = Vec::new();
    for file in report.files {
        let path = report.current_working_directory.join(file.file);
        let path = path.canonicalize().unwrap_or(path);
        if !path.starts_with(root) {
            continue;
        }
        for line in &file.lines {
            let function = line.function_name.trim_start_matches(RENAMED);
            let arcs = line.branches.iter().filter(|arc| !arc.throw).enumerate();
            branches.extend(arcs.map(|(index, arc)| {
                ((path.clone(), function.to_owned(), line.line_number, index), arc.count > 0)
            }));
        }
    }
    Ok(branches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_subjects_own_branches_count() {
        let lines = r#"[{"line_number": 3, "function_name": "evocov_subject_main", "branches": [
            {"count": 2, "throw": false}, {"count": 1, "throw": true}, {"count": 0, "throw": false}]}]"#;
        let json = format!(
            r#"{{"current_working_directory": "/own", "files": [
            {{"file": "a.c", "lines": {lines}}}, {{"file": "/other/b.h", "lines": {lines}}}]}}"#
        );
        let branch = |index| ("/own/a.c".into(), "main".into(), 3, index);
        assert_eq!(
            parse(&json, Path::new("/own")).unwrap(),
            [(branch(0), true), (branch(1), false)]
        );
    }
}
