//! The tests are of the program that the project really builds.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Project, Run};

/// Each source with its compiler and flags.
fn built_with(sources: &[(&str, &str, &str)]) -> Project {
    let project = Project::empty();
    let mut entries = Vec::new();
    for (name, command, text) in sources {
        project.write(name, text);
        entries.push(json!({ "directory": project.root, "file": name, "command": format!("{command} -c {name}") }));
    }
    project.write("compile_commands.json", &Value::from(entries).to_string());
    project
}

fn add_script(project: &Project, name: &str, text: &str) {
    project.write(name, &format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(project.root.join(name), PermissionsExt::from_mode(0o755)).unwrap();
}

fn results(project: &Project, unit: &str, function: &str) -> Vec<i64> {
    let tests = project.stored(unit, "test");
    let own = tests.iter().filter(|test| test["function"] == function);
    let mut results =
        Vec::from_iter(own.filter_map(|test| test["expect"]["values"]["result"].as_i64()));
    results.sort();
    results
}

#[test]
fn code_is_read_with_the_macros_and_flags_of_its_own_build() {
    let version = "#include <stdlib.h>\n#include \"which.h\"\n\
        int scale(int level) {\n#if __GNUC_PREREQ(5, 0) && IS_GCC\n if (level == 4242) return 77;\n#endif\n return 0; }\n\
        int tuned(void) {\n#if defined __OPTIMIZE__ && defined _OPENMP\n return 8;\n#else\n return 1;\n#endif\n}\n\
        int is_step(float step) { if (step == 0.1) return 1; return 0; }\n\
        int stamp(void) { return __TIMESTAMP__[23]; }\n";
    let halve =
        "int halve(int n) {\n#ifdef __cpp_exceptions\n throw n;\n#else\n return -7;\n#endif\n}\n";
    let project = built_with(&[
        ("version.c", "gcc -O2 -fopenmp -fsingle-precision-constant", version),
        ("halve.cpp", "g++ -fno-exceptions", halve),
    ]);
    project.write("which.h", "#if defined __clang__ || defined __has_feature\n#define IS_GCC 0\n#else\n#define IS_GCC 1\n#endif\n");
    project
        .generate(&["--fail-under", "100", "--fail-on-new-findings"])
        .exits(0)
        .never_says("unseen");
    assert_eq!(results(&project, "version.c", "scale"), [0, 77]);
    assert_eq!(results(&project, "version.c", "tuned"), [8]);
    assert_eq!(results(&project, "version.c", "is_step"), [0, 1]);
    assert_eq!(results(&project, "version.c", "stamp"), [i64::from(b'0')]);
    assert_eq!(results(&project, "halve.cpp", "halve"), [-7]);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn each_unit_has_its_own_compiler_and_its_default_standard() {
    let reader = "static int at;\nstatic int next(void) { return ++at; }\n\
        static int pair(int high, int low) { return 10 * high + low; }\n\
        int read_pair(void) { at = 0; return pair(next(), next()); }\n\
        int year(void) { return __STDC_VERSION__ > 201710L; }\n";
    let project = built_with(&[
        ("aid.c", "clang", "int year(void);\nint is_clang(void) { return __clang__ + year(); }\n"),
        ("reader.c", "./newer-gcc", reader),
    ]);
    add_script(&project, "newer-gcc", "exec gcc -std=gnu2x \"$@\"");
    project.generate(&[]).exits(0).says("unportable in read_pair");
    assert_eq!(results(&project, "aid.c", "is_clang"), [2]);
    assert_eq!(results(&project, "reader.c", "year"), [1]);
    assert_eq!(results(&project, "reader.c", "read_pair"), [0; 0]);
    project.evocov(&["check"]).exits(0);
}

#[test]
fn an_unknown_flag_fails_the_gate_until_the_user_rules_on_it() {
    let project =
        built_with(&[("sign.c", "gcc -fgnu-tm", "int sign(int n) { return n < 0 ? -1 : 1; }\n")]);
    project.generate(&["--fail-under", "1"]).exits(1).says("the flag -fgnu-tm is unknown");
    project.write("evocov.toml", "[target]\nharmless_flags = ['-fgnu-*']\n");
    project.generate(&["--fail-under", "100"]).exits(0).never_says("unknown");
}

#[test]
fn what_has_no_goal_is_listed_and_fails_the_gate() {
    let source = "#include <assert.h>\n\
        #define LOG(text) do { if (0) note(text); } while (0)\n\
        void note(const char *);\n\
        enum { SPARE = 1 };\n\
        int route(int lane) {\n\
            if (!(lane == 0 || SPARE))\n\
                return -2;\n\
            LOG(\"routed\");\n\
            if (lane == 9) { assert(0); return 3; }\n\
            return 0;\n\
        }\n\
        int jump(int n) { static void *to[] = { &&a, &&b }; goto *to[n & 1]; a: return 1; b: return 2; }\n\
        #if __has_include(<quadmath.h>)\n\
        #define CLIP(n) ((n) > 9 ? 9 : (n))\n\
        int only_gcc(int n) { return n ? 1 : 2; }\n\
        #else\n\
        #define CLIP(n) (n)\n\
        #endif\n\
        int clip(unsigned char n) { return CLIP(n & 1); }\n";
    let beyond = "int outer(int n) {\n#ifndef __clang__\n int inner(void) { return n; }\n n = inner();\n#endif\n return n; }\n";
    let project = built_with(&[
        ("parts.c", "gcc", source),
        ("beyond.c", "gcc", beyond),
        ("boot.S", "gcc", ""),
    ]);
    project
        .generate(&["--fail-under", "100"])
        .exits(1)
        .says("6 places have code")
        .says("parts.c:7: unseen in route: code that never runs, as !(lane == 0 || SPARE) is constant")
        .says("parts.c:12: unseen in jump: the targets of a computed goto")
        .says("parts.c:15: unseen: code that gcc builds and clang does not")
        .says("parts.c:19: unseen in clip: conditions that only gcc gets from its macros")
        .says("beyond.c:3: unseen in outer: code that gcc builds and clang does not")
        .says("boot.S: unseen: all of it");

    project.evocov(&["report", "--json", "report.json", "--no-mutants", "parts.c"]).exits(0);
    let report = project.json("report.json");
    assert_eq!(report["unseen"].as_array().unwrap().len(), 4);
    let lines = report["files"][0]["lines"].as_array().unwrap();
    assert!(lines.iter().any(|line| line["line"] == 7 && line["state"] == "missed"));

    project.generate(&["--fail-under", "100", "--function", "route"]).exits(1);
    project.replace("parts.c", "return -2;", "return -2; /* LCOV_EXCL_LINE */");
    project.generate(&["--fail-under", "100", "--function", "route"]).exits(0);
}

#[test]
fn no_proof_rests_on_what_only_clang_reads_or_computes() {
    let lanes = |condition: &str, name: &str| {
        format!(
            "#define HAS(x) __has_builtin(x)\n#if {condition}\n#define LANES 4\n#else\n#define LANES 1\n#endif\n\
             int {name}(unsigned i) {{\n if (i % LANES == 3) return 1;\n return 0;\n}}\n"
        )
    };
    let wide = "struct wide { unsigned long long v : 40; };\n\
        int wraps(struct wide w) { if (w.v + 1 == 0) return 1; return 0; }\n";
    let project = Project::of(&[
        ("asked.c", &lanes("HAS(__builtin_shuffle) && __has_attribute(access)", "asked")),
        ("found.c", &lanes("__has_include(<quadmath.h>)", "found")),
        ("wide.c", wide),
    ]);
    project
        .evocov(&["generate", "--no-mutants", "--budget", "100000", "--verbose"])
        .exits(0)
        .says("found.c:8: unseen in found: LANES, which gcc defines otherwise than clang")
        .never_says("infeasible");
    assert_eq!(results(&project, "asked.c", "asked"), [0, 1]);
}

#[test]
fn a_constant_of_another_unit_is_linked_and_an_intrinsic_is_no_stub() {
    let flush =
        "#include <xmmintrin.h>\nint flushes(void) { return (_mm_getcsr() & 0x8000) != 0; }\n";
    let project = built_with(&[
        ("data.cpp", "g++", "#include \"model.h\"\nconst Model model = { 5 };\n"),
        ("use.cpp", "g++", "#include \"model.h\"\nint most() { return model.most; }\n"),
        ("flush.c", "gcc", flush),
    ]);
    project.write("model.h", "struct Model { int most; };\nextern const Model model;\n");
    project.generate(&["--fail-under", "100"]).exits(0).never_says("stub");
    assert_eq!(results(&project, "use.cpp", "most"), [5]);
}

#[test]
fn a_struct_that_gcc_cannot_fill_costs_no_other_function() {
    let source = "int first(int n) { struct { char text[n]; } own; own.text[0] = 1; return own.text[0]; }\n\
        int one(void) { return 1; }\n";
    let project = Project::of(&[("sized.c", source)]);
    project.generate(&[]).exits(0).says("the function first, which clang cannot read");
    assert_eq!(results(&project, "sized.c", "one"), [1]);
}

#[test]
fn an_undeclared_library_function_has_its_real_type() {
    let old = "half() { char *text = alloca(4), *copy = malloc(4); int n; if (!copy) return -1;\n\
        strcpy(text, \"abc\"); n = strlen(strcpy(copy, text)); free(copy); return n + (int)sqrt(16); }\n";
    let twice = "#ifndef AGAIN\n#define AGAIN\nvolatile int ready;\nint twice(void) {\n#include \"twice.c\"\n}\n\
        #else\nreturn ready ? 2 : 0;\n#endif\n";
    let project = Project::of(&[("old.c", old), ("twice.c", twice)]);
    project.generate(&["--fail-under", "100"]).exits(0).never_says("finding");
    assert_eq!(results(&project, "old.c", "half"), [-1, 7]);
    assert_eq!(results(&project, "twice.c", "twice"), [0, 2]);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn a_function_without_branches_and_each_variant_of_a_header_need_tests() {
    let header = "static inline int clip(int n) {\n#ifdef STRICT\n if (n == 31) return 5;\n#endif\n return 0; }\n";
    let project = Project::of(&[
        ("clip.h", header),
        ("a.c", "#include \"clip.h\"\nint a(void) { return clip(1); }\n"),
        (
            "b.c",
            "#define STRICT\n#include \"clip.h\"\nint b(void) { return clip(1); }\n\
                 int broken(void) { return *(int *)0; }\n",
        ),
    ]);
    project.generate(&["--fail-under", "100"]).exits(1).says("2 of 3 branches");
    assert!(results(&project, "b.c", "clip").contains(&5));
}

#[test]
fn a_header_that_only_gcc_reads_is_watched() {
    let source = "#define HEADER \"value.h\"\n#if __has_include(<quadmath.h>)\n#include HEADER\n\
        #else\n#define VALUE 1\n#endif\nint value(void) { return VALUE; }\n";
    let project = Project::of(&[("value.c", source), ("value.h", "#define VALUE 1\n")]);
    project.generate(&[]).exits(0);
    project.replace("value.h", "1", "2");
    project.generate(&[]).exits(1).says("1 stored test fails");
}

#[test]
fn lines_behind_a_trap_are_not_run_and_messages_stay_text() {
    let source = "#include <stdlib.h>\n\
        static void give_up(void) { exit(1); }\n\
        int checked(int size) {\n\
            if (size > 3) return 0;\n\
            give_up();\n\
            size++;\n\
            if (size == 2) return 1;\n\
            return 2;\n\
        }\n\
        int share(const char *text) { return text && *text == '{' ? 7 / (*text - '{') : 0; }\n";
    let project = Project::of(&[("guard.c", source)]);
    project.generate(&[]).exits(0);
    project
        .evocov(&["report", "--no-mutants", "--lcov", "out.info", "--sarif", "out.sarif"])
        .exits(0);
    let lcov = project.read("out.info");
    assert!(["DA:5,1\n", "DA:6,0\n", "DA:7,0\n"].iter().all(|line| lcov.contains(line)), "{lcov}");
    let results = project.json("out.sarif")["runs"][0]["results"].as_array().unwrap().clone();
    let mut messages = results.iter().map(|result| result["message"]["text"].to_string());
    let message = messages.find(|message| message.contains("division by zero")).unwrap();
    assert!(message.contains("{{") && !message.replace("{{", "").contains('{'), "{message}");
}

#[test]
fn a_block_or_a_use_behind_a_trap_is_not_covered() {
    let source = "#include <stdlib.h>\nstatic void give_up(void) { exit(1); }\nstatic void stop(void) { abort(); }\n\
        int checked(int size, int code) {\n if (size > 3) give_up(); else stop();\n return code;\n}\n\
        static int same(int n) { return n; }\n\
        int fine(int size, int code) {\n if (size > 3) same(1); else same(2);\n return code ^ 1;\n}\n";
    let options = ["--criterion", "block", "--criterion", "def-use", "--no-solver", "--verbose"];
    Project::of(&[("guard.c", source)])
        .generate(&options)
        .exits(0)
        .says("in checked: block: return code;")
        .says("in checked: code goes from the caller")
        .never_says("in fine");
}

#[test]
fn a_fault_of_the_machine_is_not_blamed_on_the_code() {
    let project = Project::of(&[("level.c", "int level(int n) { return n < 10 ? 0 : 1; }\n")]);
    let limited = |command: &str| {
        let script = format!("ulimit -v 16000000; exec \"$0\" {command}");
        Run::of(
            project.command("sh").args(["-c", &script]).arg(project.evocov_command().get_program()),
        )
    };
    limited("generate --jobs 1 --budget 2000").refuses(
        "gcc",
        "sanitizers cannot start",
        "ulimit -v",
    );
    assert!(!project.has("evocov-suite/level.c.toml"));
    limited("doctor").exits(2).says("a program with its sanitizers does not start");

    add_script(&project, "dying-z3", "kill -9 $$");
    let mut doctor = project.evocov_command();
    Run::of(doctor.arg("doctor").env("EVOCOV_Z3", project.root.join("dying-z3")))
        .exits(2)
        .says("missing  z3");
    project.generate(&["--fail-under", "100"]).exits(0);
}

#[test]
fn a_macro_that_expands_without_bound_is_refused() {
    let doubling = String::from_iter((1..60).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)));
    let word = "w".repeat(200);
    for usage in ["M59", "SAME(M59)"] {
        let source = format!("#define M0 {word}\n#define SAME(x) x\n{doubling}{usage}\n");
        Project::of(&[("bomb.c", &source)]).generate(&[]).refuses(
            "bomb.c",
            "without bound",
            "leave it out",
        );
    }
}
