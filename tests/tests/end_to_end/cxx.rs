//! C++: objects, standard types, exceptions, and GoogleTest.

use serde_json::json;

use crate::support::{Project, assert_has};

/// Each source has its standard.
pub fn project_of(project: Project, sources: &[(&str, &str)]) -> Project {
    let entry = |(file, standard): &(&str, &str)| {
        let compiler = if standard.contains("++") { "g++" } else { "gcc" };
        json!({ "directory": project.root, "file": file, "arguments": [compiler, format!("-std={standard}"), "-c", file] })
    };
    project.write(
        "compile_commands.json",
        &json!(Vec::from_iter(sources.iter().map(entry))).to_string(),
    );
    project
}

#[test]
fn the_simulator_is_covered_and_its_tests_pass_with_both_compilers() {
    let project = Project::empty().with("examples/simulator");
    project.run("cmake", &["-B", "build"]).exits(0);
    project.evocov(&["generate", "-p", "build", "--no-mutants"]).exits(0).says("82/82");
    project.evocov(&["check", "-p", "build", "--cc", "clang++"]).exits(0);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    project.run("built/test_src_modes", &["--gtest_list_tests"]).exits(0).says("ModeMachine.");
    let tests = project.read("emitted/test_src_scheduler.cpp");
    for words in [
        "struct FakeModel : sim::Model",
        "step_results = {true}",
        "std::chrono::milliseconds(1)",
        "std::logic_error, \"the power is off\"",
    ] {
        assert_has(&tests, words);
    }
    project.replace("src/battery.cpp", "needs a capacity", "has none");
    project.evocov(&["check", "-p", "build", "src/battery.cpp"]).exits(1).says("has none");
}

#[test]
fn standard_types_are_inputs_and_results() {
    let project =
        project_of(Project::empty().with("tests/projects/cxx"), &[("values.cpp", "c++20")]);
    project.evocov(&["generate", "--no-mutants"]).exits(0).says("60/60").never_says("warning");
    project.evocov(&["emit", "--framework", "gtest", "--out", "emitted"]).exits(0);
    let tests = project.all_tests("emitted/test_values.cpp");
    for words in [
        "EXPECT_EQ(output.str(), \"answer 42\\n\");",
        "std::set<int>{4}",
        "->second, \"two\"",
        "evocov::Script<int>{5, 6}",
        "EXPECT_EQ(result->y, 3);",
    ] {
        assert_has(&tests, words);
    }
}

#[test]
fn classes_and_c_make_one_project_and_private_state_is_set_only_on_request() {
    let project = project_of(
        Project::empty().with("tests/projects/cxx"),
        &[("shapes.cpp", "c++11"), ("bytes.c", "c99")],
    );
    project.generate(&[]).exits(0).says("29/30").never_says("warning");
    project.build_emitted(&[]);
    project.ctest("built").exits(0).says("out of 2");
    let tests = project.all_tests("emitted/test_shapes.cpp");
    for words in [
        "shapes::Unit::Metre), int);",
        "shapes::Stack<int, 2> stack",
        "FAIL_ALLOCATION_IN_CALL(1);",
        "EXPECT_EQ(result, 38);",
        "lock.turn(6);",
    ] {
        assert_has(&tests, words);
    }
    assert!(!tests.contains("wear_ = "));
    project.write("evocov.toml", "[tests]\nprivate_state = true\n");
    project.generate(&["shapes.cpp"]).exits(0).says("30/30");
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    assert_has(
        &project.all_tests("emitted/test_shapes.cpp"),
        "Sets private state directly: wear_.",
    );
}

#[test]
fn the_library_reaches_no_file() {
    let project = Project::of(&[("keep.txt", "kept")]);
    let source = r#"#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
void truncate_it() { std::ofstream("ROOT/keep.txt") << "lost"; }
bool remove_it() { return std::filesystem::remove("ROOT/keep.txt"); }
int remove_it_as_c_does() { return std::remove("ROOT/keep.txt"); }
int run() { return std::system("touch ROOT/made.txt"); }
"#;
    project.write("files.cpp", &source.replace("ROOT", &project.root.display().to_string()));
    let project = project_of(project, &[("files.cpp", "c++17")]);
    project.generate(&[]).exits(0).never_says("warning");
    let functions = ["remove_it", "remove_it_as_c_does", "run", "truncate_it"];
    assert_eq!(project.tested_functions("files.cpp"), functions);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    assert_eq!((project.read("keep.txt").as_str(), project.has("made.txt")), ("kept", false));
}

#[test]
fn correct_classes_get_tests_and_no_findings_and_an_edit_can_be_accepted() {
    let source = r#"#include <chrono>
#include <mutex>
struct Clock { virtual ~Clock() {} virtual long now() const = 0; };
class Run {
    Clock &clock_;
    std::once_flag once_;
    int sum_ = 0;
public:
    explicit Run(Clock &clock) : clock_(clock) {}
    bool is_due() const { return clock_.now() > 0; }
    int add(short more) { std::call_once(once_, [this] { sum_ = 10; }); return sum_ + more; }
    int last() && { return sum_; }
};
class Token { int id_ = 3; public: Token() {} Token(Token &&) = default; friend int id(Token it) { return it.id_; } };
int count() { thread_local int calls; return ++calls; }
bool is_late() { if (std::chrono::steady_clock::now().time_since_epoch().count() > 0) return true; return false; }
"#;
    let project = project_of(Project::of(&[("run.cpp", source)]), &[("run.cpp", "c++14")]);
    project.generate(&["--verbose"]).exits(0).never_says("warning").never_says("note:").says("2/2");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    project.replace("run.cpp", "sum_ = 10", "sum_ = 20");
    project.evocov(&["check"]).exits(1);
    project.evocov(&["accept", "--yes"]).exits(0).never_says("removed");
    project.evocov(&["check"]).exits(0);
    assert_has(&project.read("evocov-suite/run.cpp.toml"), "result = 20");
}

/// The function that each stored finding is in, and those that its reproducer calls.
fn blamed(project: &Project, unit: &str) -> Vec<serde_json::Value> {
    let mut blamed = Vec::new();
    for finding in project.stored(unit, "finding") {
        let calls = finding["calls"].as_array().unwrap().iter().map(|call| &call["function"]);
        blamed.push(json!({ "in": finding["function"], "calls": Vec::from_iter(calls) }));
    }
    blamed
}

#[test]
fn a_crash_without_a_line_is_blamed_on_the_call_that_was_running() {
    let header = "struct Base { void fail(int n); };
struct Box : Base { void close(); int v = 0; };
";
    let source = "#include \"b.h\"
void Box::close() {}
void Base::fail(int n) { if (n == 0) throw; }
";
    let project =
        project_of(Project::of(&[("b.h", header), ("b.cpp", source)]), &[("b.cpp", "c++14")]);
    let expected = [json!({ "in": "Base::fail", "calls": ["Base::Base", "Base::fail"] })];
    project
        .generate(&["--verbose"])
        .exits(0)
        .says("crash in Base::fail")
        .never_says("crash in Box::close");
    assert_eq!(blamed(&project, "b.cpp"), expected);

    let misplaced = r#"
[[finding]]
kind = "crash"
function = "Box::close"
detail = "std::terminate is called"
calls = [
    { function = "Box::Box", result = "box" },
    { function = "Base::fail", arguments = { self = "box", n = 0 } },
    { function = "Box::close", arguments = { self = "box" } },
]
"#;
    let suite = "evocov-suite/b.cpp.toml";
    project.write(suite, &(project.read(suite) + misplaced));
    project.generate(&[]).exits(0);
    assert_eq!(blamed(&project, "b.cpp"), expected);
}

#[test]
fn a_reproducer_ends_at_the_call_that_crashes_though_another_unit_defines_it() {
    let project = Project::of(&[
        ("box.h", "struct Box { explicit Box(int n); int size(int n) const; int v; };\n"),
        ("make.cpp", "#include \"box.h\"\nBox::Box(int n) : v(n) { if (n == 0) throw; }\n"),
        ("use.cpp", "#include \"box.h\"\nint Box::size(int n) const { return n > 3 ? v : 0; }\n"),
    ]);
    let project = project_of(project, &[("make.cpp", "c++14"), ("use.cpp", "c++14")]);
    let printed = project.generate(&["use.cpp"]).exits(0);
    printed.says("make.cpp:2").says("crash in Box::Box").never_says("crash in Box::size");
    assert_eq!(blamed(&project, "use.cpp"), [json!({ "in": "Box::Box", "calls": ["Box::Box"] })]);
}

#[test]
fn an_exception_whose_message_holds_an_address_is_tested_by_its_type() {
    let source = r#"#include <sstream>
#include <stdexcept>
void put(const void *p, int n)
{
    if (n == 7) {
        std::stringstream s;
        s << "EOF at " << p;
        if (p) throw std::runtime_error(s.str());
    }
    if (n == 8) throw std::logic_error("eight");
}
"#;
    let project = project_of(Project::of(&[("t.cpp", source)]), &[("t.cpp", "c++14")]);
    project.generate(&[]).exits(0).says("6/6");
    let suite = project.read("evocov-suite/t.cpp.toml");
    assert_has(&suite, "expect.trap = \"throw std::runtime_error\"\n");
    assert_has(&suite, "expect.trap = \"throw std::logic_error: eight\"\n");
    project.evocov(&["check"]).exits(0);
    project.replace("t.cpp", "runtime_error", "logic_error");
    project.evocov(&["check"]).exits(1);
}

#[test]
fn everyday_idioms_are_called_and_read_as_a_person_would_write_them() {
    let project =
        project_of(Project::empty().with("tests/projects/shop"), &[("shop.cpp", "c++17")]);
    let generated = project.evocov(&["generate", "--no-mutants", "--budget", "20000"]).exits(0);
    generated.says("30/30").never_says("warning");
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let tests = project.all_tests("emitted/test_shop.cpp");
    for words in [
        "std::vector<Order>{Order{\"\", 101}}",
        "std::vector<Price>{Price{0}}",
        "EXPECT_EQ(result[0].quantity, 12);",
        "std::string text = \"#\";\n    Label label(text);",
        "fake_stock.find_count_values = {5};",
        "fake_stock.take_results.add(status);",
        "std::unique_ptr<Till> till = nullptr;\n    Till::open(9, &till);",
        "Shelf<char, 2> shelf(2);",
        "STUB_RETURNS(Printer_paper, int, 1);",
        "STUB_RETURNS(scale_grams, int, 81);",
        "EXPECT_EQ(result.cents(), 495);",
    ] {
        assert_has(&tests, words);
    }
    assert!(!tests.contains("EXPECT_EQ(result.long_cents()"), "a value is asserted twice");
}
