//! Callees in other units run for real, and what nobody defines is a stub.

use crate::support::{Project, assert_has};

#[test]
fn other_units_are_real_and_the_rest_are_stubs_wherever_the_project_moves() {
    let mut project = Project::named("my meter").with("tests/projects/meter");
    std::fs::rename(project.root.join("src"), project.root.join("my src")).unwrap();
    let flags = ["-Iinclude", "-DGAIN=3", "-DLABEL=\"tank one\""];
    project.database(&["my src/meter.c", "my src/scale.c"], &flags);

    project.generate(&["my src/meter.c"]).exits(0).says("4/4").says("1 stub: adc_read");
    assert_eq!(Vec::from_iter(project.files("evocov-suite").keys()), ["my src/meter.c.toml"]);

    project.evocov(&["emit", "--out", "my tests"]).exits(0);
    let tests = project.read("my tests/test_my_src_meter.c");
    // Only the real scale() turns 100 into 307.
    let expected = "\
/* meter.c:11  reading == 307 is true */
static void test_meter_level_reading_equals_307(void)
{
    STUB_RETURNS(adc_read, 100);

    enum level result = meter_level();

    TEST_ASSERT_EQUAL_INT(LEVEL_NORMAL, result);
    TEST_ASSERT_EQUAL_INT(307, reading);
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
    project.ctest("my build").fails().says("Expected 7 Was 8");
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
