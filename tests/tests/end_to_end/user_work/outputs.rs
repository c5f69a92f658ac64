//! Commands replace only what they wrote.

use std::fs;

use super::{append, priced};
use crate::support::{Project, assert_has};

#[test]
fn emit_refuses_files_that_are_not_as_it_wrote_them() {
    let project = priced();
    for framework in ["unity", "rust"] {
        let emit = || project.evocov(&["emit", "--framework", framework, "--out", framework]);
        let stubs = format!("{framework}/support/stubs.c");
        project.write(&stubs, "/* Doubles of my own. */\n");
        let mine = project.files(framework);
        emit().refuses("stubs.c", "did not write", "a folder of its own");
        assert_eq!(project.files(framework), mine);

        fs::remove_file(project.root.join(&stubs)).unwrap();
        emit().exits(0);
        append(&project, &stubs, "/* A patch. */\n");
        let patched = project.files(framework);
        emit().refuses("stubs.c", "was changed", "delete this one");
        assert_eq!(project.files(framework), patched);
    }
}

#[test]
fn emit_removes_stale_files_unless_they_were_edited() {
    let sources = [("a.c", "int a(void) { return 1; }"), ("b.c", "int b(void) { return 2; }")];
    let project = Project::of(&sources);
    project.generate(&[]).exits(0);
    project.evocov(&["emit", "--out", "out"]).exits(0);
    project.write("out/test_copy.c", &project.read("out/test_b.c"));
    append(&project, "out/test_b.c", "/* Mine. */\n");
    project.evocov(&["emit", "--out", "out", "a.c"]).exits(0).says("test_b.c: note");
    assert!(project.has("out/test_copy.c") && project.has("out/test_b.c"));
    assert!(!project.has("out/flags/b.txt"));
}

#[test]
fn folders_without_a_manifest_are_taken_over_without_loss() {
    let project = priced();
    let commands: [(&[&str], &str); 3] = [
        (&["emit", "--out", "out"], "test_price.c"),
        (&["emit", "--framework", "rust", "--out", "out"], "tests/price/main.rs"),
        (&["report", "--no-mutants", "--html", "out"], "index.html"),
    ];
    for (command, file) in commands {
        project.evocov(command).exits(0);
        let path = format!("out/{file}");
        let written = project.read(&path);
        fs::remove_file(project.root.join("out/.evocov-manifest")).unwrap();
        append(&project, &path, "edited");
        project.evocov(command).exits(0).says("are kept here");
        assert_eq!(project.read(&path), written);
        assert_has(&project.read(&format!("out/.evocov-replaced/{file}")), "edited");
        fs::remove_dir_all(project.root.join("out")).unwrap();
    }
}

#[test]
fn an_output_file_replaces_an_earlier_output_and_nothing_else() {
    let project = priced();
    let outputs = [
        ("generate --no-mutants --budget 5000", "--stats"),
        ("check", "--junit"),
        ("check", "--times"),
        ("report --no-mutants", "--json"),
        ("report --no-mutants", "--lcov"),
        ("report --no-mutants", "--cobertura"),
        ("report --no-mutants", "--sarif"),
    ];
    std::os::unix::fs::symlink("price.c", project.root.join("link")).unwrap();
    project.write("captured.info", "TN:\nSF:price.c\nDA:1,1\nLF:1\nLH:1\nend_of_record\n");
    let before = project.files("");
    for (command, option) in outputs {
        let run =
            |file: &str| project.evocov(&Vec::from_iter(command.split(' ').chain([option, file])));
        for file in ["link", "compile_commands.json", "captured.info"] {
            run(file).refuses(file, "did not write", "name another file");
        }
        // Each meets the output of the one before.
        run("output").exits(0);
    }
    project.evocov(&["report", "--no-mutants", "--sarif", "output"]).exits(0);
    fs::remove_file(project.root.join("output")).unwrap();
    assert_eq!(project.files(""), before);
}

#[test]
fn emitted_projects_build_with_windows_line_endings() {
    // The volatile read makes a copy of the source, which the build compares with the original.
    let source =
        "extern volatile int port;\nint twice(void)\n{\n    return port == 1 && port == 2;\n}\n";
    let project = Project::of(&[("port.c", source)]);
    project.generate(&[]).exits(0);
    for (framework, folder) in [("unity", "emitted"), ("rust", "crlf")] {
        let emit = || project.evocov(&["emit", "--framework", framework, "--out", folder]).exits(0);
        emit();
        assert!(project.has(&format!("{folder}/seams")));
        for (name, text) in project.files(folder) {
            project.write(&format!("{folder}/{name}"), &text.replace('\n', "\r\n"));
        }
        let converted = project.files(folder);
        emit();
        assert_eq!(project.files(folder), converted);
    }
    project.build_emitted(&[]);
    project.ctest("built").exits(0).says(":PASS");
    project.cargo_in("crlf", &["test"]).exits(0).says("twice");
}
