//! C++ beyond plain calls: fakes, files, templates, private classes, proofs and leaks.

use std::collections::BTreeSet;

use crate::cxx::project_of;
use crate::support::{Project, assert_has};

#[test]
fn fakes_files_and_waits_get_tests_that_write_their_own_report() {
    let project = project_of(Project::empty().with("tests/projects/kit"), &[("kit.cpp", "c++17")]);
    project
        .evocov(&["generate", "--no-mutants", "--budget", "20000"])
        .exits(0)
        .never_says("warning");
    project.build_emitted(&[]);
    let tests = project.read("emitted/test_kit.cpp");
    for words in [
        "auto result = counter->next();",
        "delete counter;",
        "EXPECT_EQ(std::get<2>(result), \"",
        "kit::capitals(L\"A\")",
        "kit::spaces(string.begin(), string.end())",
        "EXPECT_STREQ(fake_attempt.calls(), \"attempt(1) attempt(2)\");",
        "&kit::Point::y",
        "fake_sensor.call_that_throws_out_of_range = 1;",
        "FakeSensor fake_sensor(7);",
        "kit::total(sensors.data(), sensors.size())",
        "new FakeSensor(0);\n    kit::Owner owner(fake_sensor);",
        "fake_libc.files[3].contents = \"80\";",
        "fake_libc.files[0].contents = \"yes\";",
        "EXPECT_STREQ(fake_libc.files[1].written, \"Sure? \");",
        "gate.pass(",
        "kit::back_off(",
    ] {
        assert_has(&tests, words);
    }
    project.run("built/test_kit", &["--gtest_output=xml:report.xml"]).exits(0);
    let report = project.read("report.xml");
    assert_eq!(report.matches("<testcase ").count(), tests.matches("\nTEST(").count());
    assert_has(&report, "failures=\"0\"");

    project.replace("kit.cpp", "\"mV\"", "\"kV\"");
    project.evocov(&["check"]).exits(1).says("read('kV')");
}

#[test]
fn only_what_no_call_can_take_is_proved_and_only_what_nobody_holds_is_a_leak() {
    let sources = [("proofs.cpp", "c++17"), ("leaks.cpp", "c++17")];
    let project = project_of(Project::empty().with("tests/projects/cxx"), &sources);
    let printed =
        project.evocov(&["generate", "--no-mutants", "--budget", "20000", "--verbose"]).exits(0);

    let functions_after = |words: &str| {
        let rests = printed.stdout.lines().filter_map(|line| Some(line.split_once(words)?.1));
        BTreeSet::from_iter(rests.filter_map(|rest| rest.split(": ").next()))
    };
    let proved = BTreeSet::from(["Meter::add", "Meter::helper", "null", "text"]);
    assert_eq!(functions_after(": infeasible in "), proved);
    assert_eq!(functions_after(": leak in "), BTreeSet::from(["Buf::grow", "leaky"]));
}

#[test]
fn a_private_class_is_driven_through_the_interface_that_another_unit_implements() {
    let project = Project::of(&[
        (
            "cursor.h",
            "struct Cursor { virtual ~Cursor(); virtual bool seek(int to) = 0; int depth() const { return 3; } };\n",
        ),
        ("cursor.cpp", "#include \"cursor.h\"\nCursor::~Cursor() {}\n"),
        (
            "page.cpp",
            r#"#include "cursor.h"
struct Page { Cursor *open(); class Reader; };
class Page::Reader : public Cursor {
    bool seek(int to) override { if (to == depth() + 38) return true; return false; }
};
Cursor *Page::open() { return new Reader(); }
"#,
        ),
    ]);
    let project = project_of(project, &[("cursor.cpp", "c++11"), ("page.cpp", "c++11")]);
    project.generate(&[]).exits(0).says("2/2");
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    assert_has(&project.all_tests("emitted/test_page.cpp"), "->seek(41);");
    project.evocov(&["check"]).exits(0);
}

#[test]
fn an_allocator_of_the_project_s_costs_one_source_and_a_fake_is_to_blame_for_no_hang() {
    let allocator = "#include <cstdlib>
static unsigned made;
void *operator new(std::size_t size) { made++; return std::malloc(size); }
unsigned allocations() { return made; }
";
    let user = "#include <initializer_list>
unsigned allocations();
struct Port { virtual ~Port() {} virtual bool is_ready() = 0; };
void wait_for(Port &port) { while (!port.is_ready()) {} }
bool has_nine(std::initializer_list<int> all) { for (int one : all) if (one == 9) return true; return false; }
bool is_busy() { delete new int; if (allocations() > 5) return true; return false; }
";
    let project = Project::of(&[("heap.cpp", allocator), ("use.cpp", user)]);
    let project = project_of(project, &[("heap.cpp", "c++11"), ("use.cpp", "c++11")]);
    let printed = project.generate(&[]).exits(0);
    printed.says("8/8").says("heap.cpp: unseen").says("replaces the global").never_says("hang in");
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let tests = project.all_tests("emitted/test_use.cpp");
    assert_has(&tests, "has_nine(std::initializer_list<int>{9})");
    assert_has(&tests, "STUB_RETURNS(allocations, unsigned, 6u);");
}

#[test]
fn an_exception_from_the_library_is_no_finding_and_a_new_one_fails_its_test() {
    let source = r#"#include <vector>
static void touch(char *bytes, int count) { for (int at = 0; at < count; at++) bytes[at] = 1; }
struct Log {
    ~Log() { touch_all(); }
    void touch_all() { char wide[3000]; touch(wide, sizeof wide); }
    void add() { char a[8], b[8], c[8]; touch(a, 8); touch(b, 8); touch(c, 8); text.resize(9); }
    int flush() { try { add(); } catch (...) { touch_all(); return -1; } return 7; }
private:
    std::vector<char> text;
};
int version() { return 3; }
"#;
    let project = project_of(Project::of(&[("log.cpp", source)]), &[("log.cpp", "c++11")]);
    project.generate(&[]).exits(0).says("4/4").never_says("warning");
    assert_has(&project.read("evocov-suite/log.cpp.toml"), "result = -1");
    project.replace("log.cpp", "return 3;", "throw 3;");
    project.evocov(&["check"]).exits(1).says("failed: Unexpected exception");
}
