//! Which headers are the project's interface, and what a public test can name and link.

use crate::support::Project;

const TALLY: [(&str, &str); 6] = [
    (
        "tally.h",
        "struct tally;\nstruct tally *tally_open(void);\nint tally_add(struct tally *tally, int amount);\n",
    ),
    (
        "store.h",
        "#include \"tally.h\"\nstruct tally { int total; };\nextern int clamps;\nint clamp(int amount);\n",
    ),
    (
        "open.c",
        "#include \"store.h\"\nstruct tally *tally_open(void) { static struct tally one; return &one; }\n",
    ),
    (
        "add.c",
        "#include \"store.h\"\nint tally_add(struct tally *tally, int amount) { return tally->total += clamp(amount); }\n",
    ),
    (
        "clamp.c",
        "#include \"clamp_private.h\"\nint clamps;\nint clamp(int amount) { return amount > 9 ? 9 : amount; }\n",
    ),
    ("clamp_private.h", "extern int clamps;\nint clamp(int amount);\n"),
];

const OPEN: &str = r#"{ function = "tally_open", result = "tally" }"#;
const ADD: &str = r#"{ function = "tally_add", arguments = { tally = "tally", amount = 12 }, result = "result" }"#;

/// Stores public tests, each given by its name and its other keys.
fn store(project: &Project, unit: &str, tests: &[(&str, String)]) {
    let abi = "{ pointer_bits = 64, long_bits = 64, char_signed = true, big_endian = false }";
    let mut text = format!("format = 2\nunit = \"{unit}\"\nabi = {abi}\n");
    for (name, keys) in tests {
        text += &format!("\n[[test]]\nname = \"{name}\"\npublic = true\n{keys}\n");
    }
    project.write(&format!("evocov-suite/{unit}.toml"), &text);
}

#[test]
fn a_public_test_reaches_other_units_and_nothing_private() {
    let project = Project::of(&TALLY);
    project.database(&["add.c", "clamp.c", "open.c"], &[]);
    project.write("evocov.toml", "[interface]\nheaders = ['taly.h']\n");
    project.evocov(&["list"]).exits(2).says("evocov.toml:2").says("tally.h");
    project.write("evocov.toml", "[interface]\nheaders = ['tally.h']\n");
    let listed = project.evocov(&["list"]).exits(0);
    listed.says("clamp (2 branches, private)").says("tally_add (0 branches)");

    // `clamp.c` neither includes the interface nor calls any other unit.
    let adds = format!("calls = [{OPEN}, {ADD}]\nexpect.values.result = 9");
    store(&project, "clamp.c", &[("clamps", format!("function = \"clamp\"\n{adds}"))]);
    project.evocov(&["check"]).exits(0);

    // No caller can tell that the work has moved, so the test keeps its header and its units.
    project.replace("add.c", "clamp(amount)", "amount > 9 ? 9 : amount");
    project.evocov(&["check"]).exits(0);

    project.replace("add.c", "amount > 9 ? 9 : amount", "clamp(amount)");
    let calls_clamp = r#"calls = [{ function = "clamp", arguments = { amount = 1 } }]"#;
    let tests = [
        ("field", format!("{adds}\nexpect.values.\"tally->total\" = 9")),
        ("variable", format!("{adds}\nset.clamps = 1")),
        ("function", format!("{calls_clamp}\nexpect = {{}}")),
    ];
    store(&project, "add.c", &tests);
    let checked = project.evocov(&["check"]).exits(1);
    for name in ["tally.total", "clamps", "clamp"] {
        checked.says(&format!("`{name}` is no part of the interface"));
    }
}

#[test]
fn a_private_function_is_searched_from_a_borrowed_caller_which_its_other_callers_do_not_link() {
    let project = Project::of(&TALLY);
    project.write("cap.c", "int clamp(int);\nint cap(int amount) { return clamp(amount) + 1; }\n");
    project.database(&["add.c", "cap.c", "clamp.c", "open.c"], &[]);
    project.write("evocov.toml", "[interface]\nheaders = ['tally.h']\n");
    project.generate(&["cap.c", "clamp.c", "--public-only", "--fail-under", "100"]).exits(0);
}

#[test]
fn a_header_that_cmake_does_not_install_is_private() {
    let project = Project::of(&TALLY);
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(tally LANGUAGES C)\n\
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)\nadd_library(tally add.c clamp.c open.c)\n";
    project.write("CMakeLists.txt", lists);
    project.run("cmake", &["-B", "build"]).exits(0);
    project.generate(&["-p", "build", "open.c"]).exits(0).says("Interface: store.h, tally.h\n");

    project.write("CMakeLists.txt", &format!("{lists}install(FILES tally.h TYPE INCLUDE)\n"));
    project.run("cmake", &["-B", "build"]).exits(0);
    project.generate(&["-p", "build", "clamp.c"]).exits(0).says("Interface: tally.h\n");
}

#[test]
fn a_header_that_the_target_does_not_export_is_private() {
    let project = Project::of(&TALLY);
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(tally LANGUAGES C)\n\
        find_package(evocov REQUIRED)\nadd_library(tally open.c)\nevocov_add_tests(tally)\n\
        set_target_properties(tally PROPERTIES PUBLIC_HEADER tally.h)\n";
    project.write("CMakeLists.txt", lists);
    project.write("evocov.toml", "[search]\nbudget = 500\nmutants = false\n");
    let package = project.evocov(&["cmake-dir"]).exits(0).stdout;
    project
        .run("cmake", &["-B", "build", &format!("-Devocov_DIR={}", package.trim_end())])
        .exits(0);
    project.run("cmake", &["--build", "build"]).exits(0).says("Interface: tally.h\n");
}

#[test]
fn a_class_that_a_unit_only_declares_comes_from_its_header() {
    let project = Project::of(&[
        ("place.hpp", "class Place { int line; public: explicit Place(int line); };\n"),
        ("place.cpp", "#include \"place.hpp\"\nPlace::Place(int line) : line(line) {}\n"),
        (
            "rank.cpp",
            "class Place;\nint rank(const Place &, int code) { return code > 4 ? 2 : 1; }\n",
        ),
    ]);
    project.database(&["place.cpp", "rank.cpp"], &[]);
    project.generate(&["rank.cpp", "--fail-under", "100"]).exits(0);
}
