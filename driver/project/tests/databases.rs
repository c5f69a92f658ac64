//! Loads databases that real build systems wrote, and damaged ones.

use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_model::{Problem, Result};
use evocov_project::{Config, LoadedProject};
use serde_json::{Value, json};

/// A temporary project, in a folder whose name needs quoting.
struct TestProject {
    top: PathBuf,
    _folder: tempfile::TempDir,
}

impl TestProject {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap().join("my project");
        for (name, text) in files {
            std::fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            std::fs::write(top.join(name), text).unwrap();
        }
        TestProject { top, _folder: folder }
    }

    fn with_entries(entries: &[Value]) -> Self {
        Self::new(&[("compile_commands.json", &json!(entries).to_string())])
    }

    fn run(&self, words: &[&str]) {
        let output = Command::new(words[0])
            .args(&words[1..])
            .current_dir(&self.top)
            .output()
            .expect(words[0]);
        assert!(output.status.success(), "{words:?}: {output:?}");
    }

    fn load(&self, path: &str) -> Result<LoadedProject> {
        LoadedProject::load(Some(&self.top.join(path)), &Config::default())
    }

    /// Checks that both compilers take each unit's flags, away from the build folder.
    fn compile(&self, project: &LoadedProject) {
        for unit in &project.units {
            for compiler in ["gcc", "clang"] {
                let mut words = vec![compiler, "-fsyntax-only", unit.source.to_str().unwrap()];
                words.extend(unit.flags.iter().map(String::as_str));
                self.run(&words);
            }
        }
    }
}

fn names(project: &LoadedProject) -> Vec<&str> {
    project.units.iter().map(|unit| unit.name.as_str()).collect()
}

fn entry(file: &str, flags: &str) -> Value {
    json!({ "directory": ".", "file": file, "command": format!("cc {flags} -c {file}") })
}

fn refusal(text: &str) -> Problem {
    TestProject::new(&[("compile_commands.json", text)]).load(".").unwrap_err()
}

const SOURCE: (&str, &str) = ("src/a.c", "#include \"a.h\"\nconst char text[] = TEXT;\n");
const HEADER: (&str, &str) = ("include/a.h", "extern const char text[];\n");
const TEXT: &str = r#"-DTEXT="a $b""#;

#[test]
fn cmake() {
    let lists = r#"
        cmake_minimum_required(VERSION 3.20)
        project(p C ASM)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        include_directories(include)
        add_compile_definitions([[TEXT="a $b"]])
        file(WRITE "${CMAKE_BINARY_DIR}/made.c" "int made;\n")
        add_library(plain src/a.c src/start.S "${CMAKE_BINARY_DIR}/made.c")
        add_library(same src/a.c)
        add_library(fast src/a.c)
        target_precompile_headers(fast PRIVATE include/a.h)
    "#;
    let tree = TestProject::new(&[SOURCE, HEADER, ("src/start.S", ""), ("CMakeLists.txt", lists)]);
    for (generator, compiler) in [("Ninja", "clang"), ("Unix Makefiles", "gcc")] {
        let build = format!("../{compiler}");
        tree.run(&[
            "cmake",
            "-G",
            generator,
            "-B",
            &build,
            &format!("-DCMAKE_C_COMPILER={compiler}"),
        ]);
        tree.run(&["cmake", "--build", &build, "--target", "fast"]);
        let project = tree.load(&build).unwrap();
        assert_eq!(project.root, tree.top);
        assert_eq!(names(&project), ["_build/made.c", "src/a.c@fast", "src/a.c@plain"]);
        assert_eq!(
            project.units[2].flags,
            [TEXT.into(), format!("-I{}/include", tree.top.display())]
        );
        assert_eq!(
            project.skipped.iter().map(|problem| &problem.place).collect::<Vec<_>>(),
            ["src/start.S"]
        );
        tree.compile(&project);
    }

    tree.run(&[
        "cmake",
        "-G",
        "Ninja Multi-Config",
        "-B",
        "../multi",
        "-DCMAKE_CONFIGURATION_TYPES=Debug;Release",
    ]);
    let project = tree.load("../multi").unwrap();
    assert_eq!(names(&project)[2..4], ["src/a.c@fast-Debug", "src/a.c@fast-Release"]);
}

#[test]
fn meson() {
    let build = r#"
project('p', 'c')
add_project_arguments('-DTEXT="a $b"', language: 'c')
static_library('one', 'src/a.c', include_directories: 'include')
static_library('two', 'src/a.c', include_directories: 'include', c_pch: 'include/pch.h')
"#;
    let tree = TestProject::new(&[
        SOURCE,
        HEADER,
        ("include/pch.h", "#include <stddef.h>\n"),
        ("meson.build", build),
    ]);
    tree.run(&["meson", "setup", "build"]);
    tree.run(&["ninja", "-C", "build"]);
    let project = tree.load("build").unwrap();
    assert_eq!(project.root, tree.top);
    assert_eq!(names(&project), ["src/a.c@libone.a", "src/a.c@libtwo.a"]);
    assert!(project.units[0].flags.contains(&TEXT.into()), "{project:?}");
    assert_eq!(project.skipped, []);
    tree.compile(&project);
}

#[test]
fn bear() {
    let tree = TestProject::new(&[SOURCE, HEADER, ("flags", "-Iinclude")]);
    tree.run(&["bear", "--", "gcc", "@flags", TEXT, "-O2", "-c", "src/a.c"]);
    let project = tree.load("compile_commands.json").unwrap();
    assert_eq!(project.root, tree.top);
    assert_eq!(names(&project), ["src/a.c"]);
    tree.compile(&project);
}

#[test]
fn names_depend_on_neither_order_nor_folder() {
    let mut entries = vec![
        entry("a.c", "-DSLOW -o a.o"),
        entry("a.c", "-DFAST -o .libs/a.o"),
        entry("b.c", "-Iz"),
        entry("b.c", "-I/usr/include"),
        entry("c.c", "-O0"),
        entry("c.c", "-O2"),
    ];
    for _ in 0..2 {
        let project = TestProject::with_entries(&entries).load(".").unwrap();
        assert_eq!(names(&project), ["a.c@a", "a.c@libs-a", "b.c@1", "b.c@2", "c.c"]);
        assert_eq!(project.units[2].flags, ["-I/usr/include"]);
        entries.reverse();
    }
}

#[test]
fn arguments_win_and_paths_start_from_the_directory() {
    let entry = json!({
        "directory": "out", "file": "../a.c", "command": "wrong", "arguments": ["ccache", "../bin/cc", "-I."]
    });
    let tree = TestProject::new(&[("compile_commands.json", &format!("\u{feff}[{entry}]"))]);
    let unit = &tree.load(".").unwrap().units[0];
    assert_eq!(unit.source, tree.top.join("a.c"));
    assert_eq!(unit.compiler, tree.top.join("bin/cc"));
    assert_eq!(unit.flags, [format!("-I{}/out", tree.top.display())]);
}

#[test]
fn a_bad_entry_spoils_no_other() {
    let bad = [
        json!(7),
        json!({ "command": "cc" }),
        json!({ "file": "x.c" }),
        entry("y.c", "'"),
        entry("z.c", "@no"),
    ];
    let project =
        TestProject::with_entries(&[&bad[..], &[entry("a.c", "")]].concat()).load(".").unwrap();
    assert_eq!(names(&project), ["a.c"]);
    assert_eq!(project.problems.len(), bad.len());
    assert!(project.problems[2].cause.starts_with("entry 3 (x.c): "), "{}", project.problems[2]);
}

#[test]
fn a_useless_database_is_refused() {
    let missing = TestProject::new(&[SOURCE]).load(".").unwrap_err();
    assert!(
        missing.place.ends_with("compile_commands.json") && missing.remedy.contains("cmake"),
        "{missing}"
    );
    for empty in ["", " \n", "[]"] {
        assert!(refusal(empty).remedy.contains("Bear"));
    }
    assert!(refusal("[\n  {]").place.ends_with("compile_commands.json:2:4"));
    assert!(refusal("{}").cause.contains("malformed"));
    assert!(refusal("[{}]").cause.contains("missing field `file`"));
}

#[test]
fn units_are_selected_by_file_or_folder() {
    let entries = [
        entry("lib/a.c", "-DA"),
        entry("lib/a.c", ""),
        entry("lib2/ring.c", ""),
        entry("x.cc", ""),
    ];
    let tree = TestProject::with_entries(&entries);
    let project = tree.load(".").unwrap();
    let select = |files: &[&str]| {
        project.select(&files.iter().map(|file| tree.top.join(file)).collect::<Vec<_>>())
    };
    assert_eq!(select(&[]).unwrap(), [0, 1, 2, 3]);
    assert_eq!(select(&["lib"]).unwrap(), [0, 1]);
    assert_eq!(select(&["lib2/ring.c", "lib/../lib2"]).unwrap(), [2]);
    for mistaken in ["lib2/rign.c", "ring.c"] {
        assert!(select(&[mistaken]).unwrap_err().remedy.contains("lib2/ring.c"));
    }
    assert_eq!(select(&["x.cc"]).unwrap(), [3]);
    assert_eq!(project.select(&[Path::new("absent.c").into()]).unwrap_err().place, "absent.c");
}
