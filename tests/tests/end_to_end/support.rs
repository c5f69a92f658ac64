//! A project in a temporary folder, and the programs that tests run in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Executions for each function: ample for the small projects here.
pub const BUDGET: &str = "5000";

pub const SIDE_FILE: &str = "evocov-suite/evocov-searches.txt";

pub struct Project {
    pub root: PathBuf,
    _folder: TempDir,
}

impl Project {
    pub fn empty() -> Self {
        Self::named("project")
    }

    /// An empty project whose folder has this name.
    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        Self { root, _folder: folder }
    }

    /// These files, with a database of those that are C sources.
    pub fn of(files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        files.iter().for_each(|(name, text)| project.write(name, text));
        let names = files.iter().map(|(name, _)| *name);
        project.database(&names.filter(|name| name.ends_with(".c")).collect::<Vec<_>>(), &[]);
        project
    }

    /// Adds a file of the repository, or all that is in a folder of it.
    pub fn with(self, path: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
        if path.is_dir() {
            files_below(&path).iter().for_each(|(name, text)| self.write(name, text));
        } else {
            fs::copy(&path, self.root.join(path.file_name().unwrap())).unwrap();
        }
        self
    }

    pub fn database(&self, sources: &[&str], flags: &[&str]) {
        let entry = |source: &&str| {
            let arguments = [&["gcc", "-c", source], flags].concat();
            json!({ "directory": self.root, "file": source, "arguments": arguments })
        };
        self.write(
            "compile_commands.json",
            &Value::from_iter(sources.iter().map(entry)).to_string(),
        );
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        match fs::read_to_string(self.root.join(name)) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {name}: {error}"),
        }
    }

    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert_has(&text, old);
        self.write(name, &text.replace(old, new));
    }

    /// The emitted file of a unit's public tests, followed by that of its internal ones.
    pub fn all_tests(&self, public_file: &str) -> String {
        let (stem, extension) = public_file.rsplit_once('.').unwrap();
        let files = [public_file.to_owned(), format!("{stem}_internal.{extension}")];
        files.iter().filter(|file| self.has(file)).map(|file| self.read(file)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// The text of every file below a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        files_below(&self.root.join(folder))
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The `test` or `finding` tables that the default suite has for a unit, in its side file too.
    #[track_caller]
    pub fn stored(&self, unit: &str, table: &str) -> Vec<Value> {
        let suite: Value =
            toml::from_str(&self.read(&format!("evocov-suite/{unit}.toml"))).unwrap();
        let mut tables = suite[table].as_array().cloned().unwrap_or_default();
        if table == "finding" && self.has(SIDE_FILE) {
            let (side, heading) = (self.read(SIDE_FILE), format!("[{unit}.toml]"));
            let section = side.lines().skip_while(|line| *line != heading).skip(1);
            for line in section.take_while(|line| !line.is_empty()) {
                let records: Value = toml::from_str(line).unwrap();
                tables.extend(records["of"]["findings"].as_array().cloned().unwrap_or_default());
            }
        }
        tables
    }

    #[track_caller]
    pub fn tested_functions(&self, unit: &str) -> Vec<String> {
        let tests = self.stored(unit, "test");
        let names = tests.iter().map(|test| test["function"].as_str().unwrap().to_owned());
        Vec::from_iter(BTreeSet::from_iter(names))
    }

    /// A command that runs in the project, out of reach of the user's own settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        command.env("XDG_DATA_HOME", self.root.join("data"));
        // Shared, so that the worker and the support files are compiled once for all tests.
        command.env("EVOCOV_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        for variable in
            ["CARGO_MAKEFLAGS", "CARGO_TARGET_DIR", "CC", "CFLAGS", "CMAKE_GENERATOR", "MAKEFLAGS"]
        {
            command.env_remove(variable);
        }
        command
    }

    pub fn evocov_command(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_evocov-under-test"))
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Run {
        Run::of(self.command(program).args(arguments))
    }

    pub fn evocov(&self, arguments: &[&str]) -> Run {
        Run::of(self.evocov_command().args(arguments))
    }

    /// `evocov generate` for branches alone, with a small budget.
    pub fn generate(&self, arguments: &[&str]) -> Run {
        self.generate_strong(&[&["--no-mutants"], arguments].concat())
    }

    /// The same with mutants and boundaries, as by default.
    pub fn generate_strong(&self, arguments: &[&str]) -> Run {
        self.evocov(&[&["generate", "--budget", BUDGET], arguments].concat())
    }

    /// Emits the suite to `emitted`, and builds it in `built` with these CMake options.
    #[track_caller]
    pub fn build_emitted(&self, options: &[&str]) {
        self.evocov(&["emit", "--out", "emitted"]).exits(0);
        let configure = ["-S", "emitted", "-B", "built", "-G", "Ninja", "-DCMAKE_C_COMPILER=gcc"];
        self.run("cmake", &[&configure, options].concat()).exits(0);
        self.run("cmake", &["--build", "built"]).exits(0);
    }

    /// Cargo in an emitted crate. All such crates share a target folder, so bindgen is built once.
    pub fn cargo_in(&self, folder: &str, arguments: &[&str]) -> Run {
        let mut cargo = self.command(env!("CARGO"));
        cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("emitted"));
        Run::of(cargo.current_dir(self.root.join(folder)).args(arguments))
    }

    pub fn ctest(&self, folder: &str) -> Run {
        self.run("ctest", &["--test-dir", folder, "--no-tests=error", "--verbose"])
    }
}

fn files_below(folder: &Path) -> BTreeMap<String, String> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            let below = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
            pending.extend(below.filter(|entry| !entry.ends_with("target")));
        } else {
            let name = path.strip_prefix(folder).unwrap().display().to_string();
            files.insert(name, String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned());
        }
    }
    files
}

/// A program that has ended. What it printed can be examined only after its status has been.
#[must_use]
pub struct Run {
    command: String,
    status: Option<i32>,
    printed: Printed,
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| {
            let program = command.get_program().display();
            panic!("cannot run {program}: {error}; `cargo xtask ci --install-deps` installs it")
        });
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let printed = Printed { stdout: text(&output.stdout), stderr: text(&output.stderr) };
        Self { command: format!("{command:?}"), status: output.status.code(), printed }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Printed {
        assert_eq!(self.status, Some(status), "{}\n{}", self.command, self.printed.all());
        self.printed
    }

    /// For other people's programs, whose statuses of failure vary.
    #[track_caller]
    pub fn fails(self) -> Printed {
        assert_ne!(self.status, Some(0), "{}\n{}", self.command, self.printed.all());
        self.printed
    }

    /// Status 2, with a message that has these words in its place, its cause and its remedy.
    #[track_caller]
    pub fn refuses(self, place: &str, cause: &str, remedy: &str) -> Printed {
        let printed = self.exits(2);
        let parts = printed.stderr.split_once(": error: ").and_then(|(before, after)| {
            let (cause, after) = after.split_once("  help: ")?;
            Some([before.lines().last()?, cause, after.lines().next()?])
        });
        let is_right = |parts: [&str; 3]| {
            parts.iter().zip([place, cause, remedy]).all(|(part, words)| part.contains(words))
        };
        assert!(
            parts.is_some_and(is_right),
            "no {place}: {cause}: {remedy} in\n{}",
            printed.stderr
        );
        printed
    }
}

impl Printed {
    fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert_has(&self.all(), words);
        self
    }

    #[track_caller]
    pub fn never_says(&self, words: &str) -> &Self {
        assert!(!self.all().contains(words), "`{words}` is in\n{}", self.all());
        self
    }
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in\n{text}");
}
