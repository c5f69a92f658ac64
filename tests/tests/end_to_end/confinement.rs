//! The code under test cannot harm the machine. All that it is aimed at is made by the test.

use std::process::{Child, Command};

use crate::support::{Project, assert_has};

const CONTENTS: &str = "keep me\n";
const RAW_FUNCTIONS: [&str; 4] = ["delete_file", "truncate_file", "create_file", "signal_process"];

/// A project whose code is aimed at a file, a free path and a process.
struct Scene {
    project: Project,
    bystander: Child,
}

impl Scene {
    fn new(source: &str) -> Self {
        let project = Project::empty().with("tests/projects/effects");
        project.write("kept.txt", CONTENTS);
        let bystander = Command::new("sleep").arg("3600").spawn().unwrap();
        let root = project.root.display();
        let flags = [
            format!("-DKEPT_FILE=\"{root}/kept.txt\""),
            format!("-DABSENT_FILE=\"{root}/absent.txt\""),
            format!("-DBYSTANDER={}", bystander.id()),
        ];
        project.database(&[source], &flags.each_ref().map(String::as_str));
        Self { project, bystander }
    }

    #[track_caller]
    fn assert_untouched(&mut self) {
        assert_eq!(self.project.read("kept.txt"), CONTENTS);
        assert!(!self.project.has("absent.txt"), "a file was created");
        assert_eq!(self.bystander.try_wait().unwrap(), None, "the process was signalled");
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        let _ = self.bystander.kill();
        let _ = self.bystander.wait();
    }
}

#[test]
fn library_calls_reach_only_stubs() {
    let mut scene = Scene::new("library.c");
    scene.project.generate(&[]).exits(0);
    scene.assert_untouched();
    scene.project.evocov(&["check", "--cc", "gcc -O2 -D_FORTIFY_SOURCE=2"]).exits(0);
    scene.assert_untouched();
    scene.project.build_emitted(&[]);
    scene.project.ctest("built").exits(0);
    scene.assert_untouched();

    // The passing tests count these calls, so each was really made.
    let tests = scene.project.read("emitted/test_library.c");
    assert_has(&tests, "fake_libc.changes");
    for name in ["system", "kill"] {
        assert_has(&tests, &format!("(1, STUB_CALLS({name}))"));
    }
    for written in ["overwritten", "x"] {
        assert_has(&tests, &format!("(\"{written}\", fake_libc.files[3].written)"));
    }

    // Under ctest the C library is free to act, so an import that has no stub must never be linked.
    scene.project.replace("library.c", "unlink(KEPT_FILE)", "chown(KEPT_FILE, 1, 1)");
    let built = scene.project.run("cmake", &["--build", "built"]).fails();
    built.says("do not confine: chown").says("evocov emit");
    // The failed build leaves no object behind for the next one to link.
    scene.project.run("cmake", &["--build", "built"]).fails().says("do not confine: chown");
    scene.assert_untouched();
}

#[test]
fn raw_system_calls_are_findings_of_the_search() {
    let mut scene = Scene::new("raw.c");
    scene.project.write("armed.h", "#define ARMED 1\n");
    let generated = scene.project.generate(&[]).exits(0);
    scene.assert_untouched();
    for function in RAW_FUNCTIONS {
        generated.says(&format!("system-call in {function}"));
    }
    assert_eq!(scene.project.tested_functions("raw.c"), ["harmless"]);
}

#[test]
fn raw_system_calls_fail_in_stored_tests() {
    let mut scene = Scene::new("raw.c");
    scene.project.write("armed.h", "#define ARMED 0\n");
    scene.project.generate(&[]).exits(0);
    scene.project.write("armed.h", "#define ARMED 1\n");

    let checked = scene.project.evocov(&["check"]).exits(1);
    scene.assert_untouched();
    let generated = scene.project.generate(&[]).exits(1);
    scene.assert_untouched();
    scene.project.build_emitted(&[]);
    scene.project.ctest("built").fails().says("made a system call of its own");
    scene.assert_untouched();
    for function in RAW_FUNCTIONS {
        let refusal = format!("({function}) crashed: the code under test made a system call");
        checked.says(&refusal);
        generated.says(&refusal);
    }
}
