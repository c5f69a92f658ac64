//! Callees in other units run for real, and what nobody defines is a stub.

use crate::inputs::environment;
use crate::support::{Project, assert_has};

#[test]
fn other_units_are_real_and_the_rest_are_stubs_wherever_the_project_moves() {
    let mut project = Project::named("my meter").with("tests/projects/meter");
    std::fs::rename(project.root.join("src"), project.root.join("my src")).unwrap();
    let flags = ["-Iinclude", "-DGAIN=3", "-DLABEL=\"tank one\""];
    project.database(&["my src/meter.c", "my src/scale.c"], &flags);

    project.generate(&["my src/meter.c"]).exits(0).says("4/4").says("1 stub: adc_read");
    assert_eq!(
        Vec::from_iter(project.files("evocov-suite").keys()),
        ["evocov-searches.txt", "my src/meter.c.toml"]
    );

    project.evocov(&["emit", "--out", "my tests"]).exits(0);
    let tests = project.read("my tests/test_my_src_meter.c");
    // Only the real scale() turns 100 into 307.
    let expected = "\
/* meter.c:11  reading == 307 is true */
static void test_meter_level_returns_level_normal_when_adc_read_returns_100(void)
{
    STUB_RETURNS(adc_read, 100);

    enum level result = meter_level();

    TEST_ASSERT_EQUAL_INT(LEVEL_NORMAL, result);
    TEST_ASSERT_EQUAL_UINT(1, STUB_CALLS(adc_read));
    TEST_ASSERT_EQUAL_UINT(1, ALL_STUB_CALLS());
    TEST_ASSERT_EQUAL_STRING(\"adc_read(2)\", STUB_CALL(1));
}
";
    assert_has(&tests, expected);

    let moved = project.root.with_file_name("moved elsewhere");
    std::fs::rename(&project.root, &moved).unwrap();
    project.root = moved;
    project
        .run("cmake", &["-S", "my tests", "-B", "my build", "-DCMAKE_C_COMPILER=clang"])
        .exits(0);
    project.run("cmake", &["--build", "my build"]).exits(0);
    project.ctest("my build").exits(0).says("3 Tests 0 Failures");

    project.replace("my src/scale.c", "+ 7", "+ 8");
    project.run("cmake", &["--build", "my build"]).exits(0);
    project.ctest("my build").fails().says("Expected 1 Was 2");
}

#[test]
fn symbols_resolve_as_in_the_real_program() {
    let project = Project::of(&[
        (
            "a_weak.c",
            "__attribute__((weak)) int hook(void) { return 1; }\nint helper(void) { return 10; }\n",
        ),
        (
            "b_strong.c",
            "int hook(void) { return 2; }\nint helper(void) { return 20; }\n\
             int other_name(void) __attribute__((alias(\"hook\")));\n",
        ),
        (
            "user.c",
            "int hook(void), helper(void), other_name(void);\nvoid release(int *);\n\
             int sum(void) { int held __attribute__((cleanup(release))) = 100; return hook() + helper() + held * other_name(); }\n",
        ),
    ]);
    project.generate(&["user.c"]).exits(0).says("1 stub: release");
    assert_eq!(project.stored("user.c", "test")[0]["expect"]["values"]["result"], 222);
}

#[test]
fn what_stubs_are_sent_is_asserted() {
    let project = environment("sending.c");
    project.generate(&[]).exits(0).says("7/7").never_says("uninitialised");

    let tests = project.stored("sending.c", "test");
    let calls = tests.iter().filter_map(|test| test["expect"]["stub_calls"].as_array()).flatten();
    let calls = Vec::from_iter(calls.filter_map(|call| call.as_str())).join("\n");
    for call in [
        "bus_write(<AA 55 ? 07>, 4)\nbus_samples({258, 3}, 2)\nbus_raw(ptr, 4)",
        "bus_write(<? 09>, 2)",
        r#"({.mode = 3, .baud = 9600, .parity = 1, .name = "a", .context = ptr, .spare = ?})"#,
        "move_to({.x = -4, .y = 5})\nfake_notify({.x = -4, .y = 5})",
        r#"trace(1, "%s at %ld, %.1f\t\x01\n", "home", 5, 0.5)"#,
    ] {
        assert_has(&calls, call);
    }
    project.evocov(&["check", "--cc", "clang -O2"]).exits(0);

    for (old, new) in [("[3] = 7", "[3] = 8"), ("parity = 1", "parity = 0"), ("0.5", "1.5")] {
        project.replace("sending.c", old, new);
    }
    let checked = project.evocov(&["check"]).exits(1);
    for function in ["send_frame", "open_port", "go_home"] {
        checked.says(&format!("({function}) failed"));
    }
}

#[test]
fn a_call_to_a_stub_neither_hides_a_leak_nor_fails_a_cured_reproducer() {
    let project = environment("sending.c");
    project.generate(&[]).exits(0).says("leak in loses").never_says("leak in hands_over");

    project.replace("sending.c", "100 / value", "value != 0 ? 100 / value : 0");
    project.build_emitted(&["-DEVOCOV_FINDINGS=ON"]);
    let reproducers = project.root.join("built/findings_sending");
    let cured = project.run(reproducers.to_str().unwrap(), &["test_divides_undefined_behaviour"]);
    cured.exits(0).says("1 Tests 0 Failures");
}
