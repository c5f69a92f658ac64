//! Differential testing: the C program in `differential/` makes the same seeded random calls of each
//! model and of this machine's C library, and compares all that they give.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_support::{Imports, MODELS, Provision, library_rows};

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "c")).collect()
}

#[test]
fn the_models_are_those_of_the_table_and_do_what_the_real_library_does() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    let models = MODELS.iter().map(|(name, _)| *name).filter(|name| name.ends_with(".c"));
    let models = Vec::from_iter(models.map(|name| root.join("c").join(name)));
    output_of(
        Command::new("cc")
            .current_dir(&folder)
            .args(["-c", "-Wall", "-Wextra", "-Werror"])
            .args(&models),
    );

    let mut objects = Vec::new();
    for model in &models {
        let object = folder.join(model.file_name().unwrap()).with_extension("o");
        let symbols =
            output_of(Command::new("nm").args(["--defined-only", "--portability"]).arg(&object));
        let names =
            symbols.lines().filter_map(|line| line.split(' ').next()?.strip_prefix("evocov_libc_"));
        let rows = library_rows().filter(
            |row| matches!(&row.provision, Provision::Modelled(file) if model.ends_with(file.name)),
        );
        let mut listed = BTreeSet::from_iter(rows.map(|row| row.name));
        if model.ends_with("evocov_waiting.c") {
            listed.extend(Imports::Waiting.words());
        }
        assert_eq!(BTreeSet::from_iter(names), listed);
        objects.push(object);
    }

    let mut build = Command::new("cc");
    build
        .current_dir(&folder)
        .args(["-Wall", "-Wextra", "-Wno-format", "-fno-builtin", "-I"])
        .arg(root.join("c"));
    output_of(
        build
            .args(sources_in(&root.join("tests/differential")))
            .args(objects)
            .args(["-lm", "-o", "compare"]),
    );
    let said = output_of(
        Command::new(folder.join("compare")).current_dir(&folder).env("TZ", "UTC").arg("150"),
    );
    assert!(said.contains("no difference"), "{said}");
}
