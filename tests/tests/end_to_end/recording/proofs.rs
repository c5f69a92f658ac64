//! A proof holds for the real target and for today's code.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Project, Run};

/// The functions in which a goal is reported as infeasible.
fn proved(project: &Project) -> Vec<String> {
    project.evocov(&["report", "--no-mutants", "--json", "report.json"]).exits(0);
    let report = project.json("report.json");
    let mut names = Vec::new();
    for function in report["functions"].as_array().unwrap() {
        if function["goals"].as_array().unwrap().iter().any(|goal| goal["status"] == "infeasible") {
            names.push(function["name"].as_str().unwrap().to_owned());
        }
    }
    names
}

fn generate(project: &Project) {
    project.evocov(&["generate", "--no-mutants", "--budget", "100000"]).exits(0);
}

#[test]
fn a_proof_is_withheld_only_where_the_real_build_differs() {
    let all = [
        "on_nothing",
        "on_int_width",
        "on_folded_size",
        "on_sign_of_comparison",
        "on_float_constant",
        "on_bit_field_sign",
        "on_character_set",
        "on_wide_char",
        "on_byte_order",
        "on_own_callee",
    ];
    // Each build with the proofs that it must lose, and some that it must keep.
    let builds: [(&str, &[&str], &[&str]); 5] = [
        ("gcc", &[], &all),
        (
            "gcc -fsingle-precision-constant -fPIC",
            &["on_float_constant", "on_own_callee"],
            &["on_nothing", "on_int_width", "on_byte_order", "on_bit_field_sign"],
        ),
        (
            "gcc -funsigned-bitfields -fexec-charset=ISO-8859-1",
            &["on_bit_field_sign", "on_character_set"],
            &["on_nothing", "on_int_width", "on_float_constant"],
        ),
        (
            "powerpc-linux-gnu-gcc",
            &["on_byte_order"],
            &["on_nothing", "on_int_width", "on_own_callee"],
        ),
        (
            "avr-gcc",
            &["on_int_width", "on_folded_size", "on_sign_of_comparison", "on_wide_char"],
            &["on_nothing", "on_own_callee"],
        ),
    ];
    for (compiler, lost, kept) in builds {
        let project = Project::empty().with("tests/projects/deviations");
        let command = format!("{compiler} -c deviations.c");
        let entry =
            json!({ "directory": project.root, "file": "deviations.c", "command": command });
        project.write("compile_commands.json", &json!([entry]).to_string());
        generate(&project);
        let proved = proved(&project);
        let is_proved = |name: &&str| proved.iter().any(|own| own == name);
        assert!(
            !lost.iter().any(is_proved) && kept.iter().all(is_proved),
            "{compiler}: {proved:?}"
        );
    }
}

#[test]
fn no_proof_rests_on_a_weak_definition_or_on_the_order_of_evaluation() {
    let source = r#"
#pragma weak by_pragma
#pragma weak weak_count
int by_pragma(void) { return 1; }
int by_attribute(void) { return 1; }
int __attribute__((__weak__)) by_attribute(void);
const int weak_count = 1;
static int counter;
static int next(void) { return ++counter; }
static int difference(int a, int b) { return a - b; }
int pragma(void) { return by_pragma() > 1 ? 1 : 0; }
int attribute(void) { return by_attribute() > 1 ? 1 : 0; }
int variable(void) { int count = weak_count; return count > 1 ? 1 : 0; }
int arguments(void) { counter = 0; return difference(next(), next()) > 0 ? 1 : 0; }
int operands(void) { counter = 0; return counter + next() == 2 ? 1 : 0; }
int sequenced(void) { int first; counter = 0; first = next(); return first - next() > 0 ? 1 : 0; }
"#;
    let project = Project::of(&[("weak.c", source)]);
    generate(&project);
    assert_eq!(proved(&project), ["sequenced"]);
}

#[test]
fn a_stored_proof_ends_with_anything_that_it_used() {
    let header = "typedef unsigned char count_t;\nenum { LIMIT = 300 };\n\
        struct flags { unsigned level : 2; };\nstatic const int table[2] = { 1, 2 };\n";
    let source = r#"#include "grounds.h"
int by_type(count_t x) { return x > 300 ? 1 : 0; }
int by_enum(unsigned char x) { return x > LIMIT ? 1 : 0; }
int by_layout(struct flags flags) { return flags.level > 3 ? 1 : 0; }
int by_initialiser(int x) { return table[x & 1] > 2 ? 1 : 0; }
int untouched(unsigned char x) { return x > 300 ? 1 : 0; }
"#;
    let project = Project::of(&[("grounds.c", source), ("grounds.h", header)]);
    generate(&project);
    assert_eq!(proved(&project).len(), 5);
    for (old, new) in
        [("char count_t", "short count_t"), ("300", "100"), (": 2", ": 3"), ("1, 2", "1, 3")]
    {
        project.replace("grounds.h", old, new);
    }
    assert_eq!(proved(&project), ["untouched"]);
    project
        .evocov(&["generate", "--no-mutants", "--budget", "30000", "--fail-under", "100"])
        .exits(0);
}

#[test]
fn a_z3_that_dies_is_blamed_on_the_machine_and_leaves_nothing_stored() {
    let project =
        Project::of(&[("a.c", "int f(unsigned x) { return x * 2 == 7 + x % 2 * 2 ? 1 : 0; }\n")]);
    project.write(
        "bin/z3",
        "#!/bin/sh\ncase $1 in *version) echo 'Z3 version 4.8.12';; *) kill -KILL $$;; esac\n",
    );
    let z3 = project.root.join("bin/z3");
    std::fs::set_permissions(&z3, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.root.join("bin").display(), std::env::var("PATH").unwrap());
    let mut command = project.evocov_command();
    command.env("PATH", path).args(["generate", "--no-mutants", "--budget", "30000"]);
    Run::of(&mut command).fails().says("a fault of this machine");
    assert!(!project.has("evocov-suite/a.c.toml"));
    generate(&project);
    assert_eq!(proved(&project), ["f"]);
}

#[test]
fn a_z3_that_reaches_its_cap_on_memory_has_only_given_up() {
    let source = "int never(unsigned char n) { if (n > 300) return 1; return 0; }\n";
    let project = Project::of(&[("never.c", source)]);
    project.write(
        "z3",
        "#!/bin/sh\nread -r line\n[ \"$line\" = '(check-sat)' ] && echo sat || exit 101\n",
    );
    let z3 = project.root.join("z3");
    std::fs::set_permissions(&z3, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = project.evocov_command();
    command.args(["generate", "--no-mutants", "--budget", "100000"]).env("EVOCOV_Z3", z3);
    Run::of(&mut command).exits(0).says("1 branch open");
}
