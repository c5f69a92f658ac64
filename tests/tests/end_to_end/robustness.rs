//! What evocov cannot probe, call or link costs one function at most, and is never blamed on the code.

use serde_json::{Value, json};

use crate::support::{Printed, Project, assert_has};

/// These files, with a database of those that are C++ sources.
fn cxx_project(files: &[(&str, &str)]) -> Project {
    let project = Project::of(files);
    let sources = files.iter().map(|(name, _)| *name).filter(|name| name.ends_with(".cpp"));
    let entries = sources.map(|file| {
        json!({ "directory": project.root, "file": file, "arguments": ["g++", "-std=c++17", "-c", file] })
    });
    project.write("compile_commands.json", &Value::from_iter(entries).to_string());
    project
}

/// Every branch gets a test, with mutants on, and there is no finding.
#[track_caller]
fn covers_without_findings(project: &Project) -> Printed {
    let options = ["--budget", "1000", "--fail-under", "100", "--fail-on-new-findings"];
    project.evocov(&[&["generate"], &options[..]].concat()).exits(0)
}

#[test]
fn objects_that_convert_are_conditions_and_operands() {
    let source = r"
        class Handle {
            int id_;
        public:
            explicit Handle(int id) : id_(id) {}
            operator const void *() const { return id_ ? this : nullptr; }
            bool operator!() const = delete;
        };
        struct Ticket {
            int next = 0;
            operator int() { return ++next; }
            int operator-(int) = delete;
        };
        class Pair {
            int first_;
        public:
            Pair(int id)
                : first_(Handle(id) ? 1 : 2) {}
            int first() const { return first_; }
        };
        int is_empty(int id) { Handle handle(id); return handle == nullptr ? 1 : 2; }
        int draw(bool twice) {
            Ticket ticket;
            if (twice)
                ticket.next = ticket + 1;
            switch (ticket) { case 1: return ticket.next; default: return -ticket.next; }
        }
    ";
    covers_without_findings(&cxx_project(&[("a.cpp", source)])).never_says("probes");
}

#[test]
fn what_has_no_plain_body_is_linked_and_what_nobody_defines_is_not_made() {
    let header = "struct Fault { virtual ~Fault(); Fault(); };
        int guarded(int);
        struct Listener { virtual ~Listener(); virtual int changed(int) = 0; };
        struct Clock { virtual ~Clock() = default; virtual int now() = 0; };";
    let errors = r#"#include "a.hpp"
        Fault::~Fault() = default;
        Fault::Fault() = default;"#;
    let guard = "int guarded(int n) try { return n / 2 + 1; } catch (...) { return 0; }";
    let user = r#"#include "a.hpp"
        int half(int n) { if (n > 100) throw Fault(); return guarded(n); }
        int notify(Listener &listener) { return listener.changed(1); }
        int is_late(Clock &clock) { return clock.now() > 5 ? 1 : 0; }"#;
    let project = cxx_project(&[
        ("a.hpp", header),
        ("errors.cpp", errors),
        ("guard.cpp", guard),
        ("user.cpp", user),
    ]);
    let generated = project.generate(&["user.cpp", "--fail-on-new-findings"]).exits(0);
    generated.says("4/4").says("notify: nothing public makes a `Listener`");
    let suite = project.read("evocov-suite/user.cpp.toml");
    assert_has(&suite, "throw Fault");
    assert_has(&suite, "expect.values.result = 1");
}

#[test]
fn system_headers_assembly_and_the_projects_names_leave_a_cxx_unit_whole() {
    let source = r#"#include <xmmintrin.h>
        #include <wchar.h>
        #define size 16
        #define T 3
        #define text(x) x
        static int index = 4;
        bool testing;
        enum Reach { NEAR, INFINITY };
        Reach heat(int plasma) {
            asm volatile("nop");
            return testing && plasma > size && index == T ? INFINITY : NEAR;
        }
    "#;
    let project = cxx_project(&[("a.cpp", source)]);
    covers_without_findings(&project);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn the_projects_macros_and_names_leave_a_c_unit_whole() {
    let source =
        "#define size 16\n#define files 2\n#define INFINITY 99\n#define TestFile 0\n#define const\n
        enum layout { PACKED, ALIGNED };
        static int Unity = 3;
        int setUp(int width) { return width <= size ? name : Unity; }
        int tearDown(enum layout layout) { return layout == ALIGNED ? files : INFINITY; }
        double RUN_TASK(int far) { return far ? 1e308 * 10 : 0; }";
    let project = Project::of(&[("a.c", source)]);
    project.database(&["a.c"], &["-Dname=1"]);
    covers_without_findings(&project);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn what_cannot_be_probed_called_or_linked_costs_only_itself() {
    // The line of `first` has three functions, and one of them hides a probe behind a parameter.
    let source = r#"
        __attribute__((naked)) int seven(void) { __asm__("mov $7, %eax; ret"); }
        int is_seven(int n) { return n == seven() ? 1 : 2; }
        int first(int n) { return n ? 1 : 2; } int fussy(int __evocov_enter) { return 1; } int last(int n) { return n ? 3 : 4; }
        static inline __attribute__((always_inline, target("avx2"))) int wide(int n) { return n; }
        struct big { long a, b, c, d; };
        long load(void) { static _Atomic struct big shared; struct big copy = shared; return copy.a; }
        double fused(double x) { return __builtin_fmaf128(x, x, x); }
        int table[2];
        extern int other_name[2] __attribute__((alias("table")));
        __asm__(".text\n.globl nine\nnine: mov $9, %eax; ret");
        int nine(void);
        static int hook(void) __attribute__((weakref("nowhere")));
        int has_hook(void) { return hook != 0; }
        int look(void) { return other_name[1] ? nine() : 0; }
    "#;
    let project = Project::of(&[("a.c", source)]);
    let generated = project.generate(&[]).exits(0);
    generated.says("fussy: it does not compile with probes").says("wide: a test cannot call it");
    generated.says("8/8").never_says("warning");
    assert_eq!(project.tested_functions("a.c"), ["first", "has_hook", "is_seven", "last", "look"]);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn a_copy_that_the_compiler_makes_finds_the_projects_own_memcpy() {
    let library = "void *memcpy(void *to, const void *from, unsigned long n) {
        for (unsigned long i = 0; i < n; i++) ((char *)to)[i] = ((const char *)from)[i];
        return to; }";
    let user = "struct page { int words[64]; } a, b;
        int copy(int n) { a = b; return a.words[0] == n ? 1 : 2; }";
    let project = Project::of(&[("library.c", library), ("user.c", user)]);
    project.generate(&["user.c", "--fail-under", "100"]).exits(0);
}

#[test]
fn a_function_that_returns_no_value_gives_no_finding_and_no_expectation() {
    let source = "int level;
        set(n) int n; { level = n; }
        char *clamp(n) int n; { if (n > 9) return; if (n < 0) return \"low\"; level = n; }
        struct pair { int a, b; } swap(n) int n; { level = n; }
        int main(int argc, char **argv) { if (argc > 1) set(2); }";
    let project = Project::of(&[("a.c", source)]);
    covers_without_findings(&project);
    for test in project.stored("a.c", "test") {
        let values = test["expect"]["values"].as_object().cloned().unwrap_or_default();
        let result = values.iter().find(|(path, _)| path.starts_with("result")).map(|pair| pair.1);
        match test["calls"][0]["function"].as_str().unwrap() {
            "main" => assert_eq!(result, Some(&json!(0)), "{test}"),
            "clamp" if test["calls"][0]["arguments"]["n"].as_i64() < Some(0) => {
                assert_eq!(result, Some(&json!("\"low\"")), "{test}")
            }
            _ => assert_eq!(result, None, "{test}"),
        }
    }
}

#[test]
fn a_mutant_that_is_off_changes_nothing() {
    let source = "#define rarely(condition) __builtin_expect(!!(condition), 0)
        #define THIRD 3
        unsigned char frame[16];
        int is_urgent(void) { if (rarely(*(frame + 3) == 0x7E)) return 1; return 0; }
        int is_late(void) { return *(frame + THIRD) == 1 ? 1 : 0; }
        int is_set(int n) { _Bool half = 0.5, high = 1L << 32; return n ? half + high : 0; }";
    let project = Project::of(&[("a.c", source)]);
    covers_without_findings(&project);
    assert_has(&project.read("evocov-suite/a.c.toml"), "expect.values.result = 2");
}

#[test]
fn an_inline_function_that_no_unit_defines_runs_for_real() {
    let header = "inline int twice(int n) { return n > 9 ? 20 : 10; }
        extern inline __attribute__((gnu_inline)) int bonus(void) { return 3; }";
    let first = "#include \"a.h\"\nint second(void);\nint first(void) { return twice(1) + bonus() + second(); }";
    let second = "#include \"a.h\"\nint second(void) { return twice(10); }";
    let project = Project::of(&[("a.h", header), ("first.c", first), ("second.c", second)]);
    covers_without_findings(&project);
    assert_has(&project.read("evocov-suite/first.c.toml"), "expect.values.result = 33");
    assert_has(&project.read("evocov-suite/second.c.toml"), "expect.values.result = 20");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn every_kind_of_deep_nesting_is_refused() {
    for link in
        ["if (a == 1) return 1; else ", "while (a) ", "a = ", "!", "(int)", "a ? 1 : ", "a, "]
    {
        let source = format!("int f(int a) {{ {}a; return 0; }}\n", link.repeat(10_000));
        let project = Project::of(&[("a.c", &source)]);
        project.generate(&[]).refuses("a.c:1", "nests more than 5000", "split");
    }
}

#[test]
fn a_function_that_only_gcc_can_read_costs_only_itself_and_counts_as_open() {
    let source = "void report(int);
        int sum(int n) {
            int twice(int m) { return m > 3 ? 2 * m : 0; }
            report(n);
            return twice(n);
        }
        int pick(int n) { return n == 7 ? sum(n) : 1; }";
    let project = Project::of(&[("a.c", source)]);
    let generated = project.generate(&["--fail-under", "60"]).exits(1);
    generated.says("the function sum, which clang cannot read").never_says("warning");
    assert_eq!(project.tested_functions("a.c"), ["pick"]);
    assert!(!project.read("evocov-suite/a.c.toml").contains("infeasible"));
    project.evocov(&["check"]).exits(0);

    project.replace("a.c", "report(n);", "report(missing);");
    project.generate(&[]).refuses("a.c:3", "does not compile", "fix the source");
}

#[test]
fn what_a_destructor_calls_after_the_assertions_is_not_expected() {
    let source = r#"extern "C" void power_off(int);
        class Lamp {
            int pin_;
        public:
            explicit Lamp(int pin) : pin_(pin > 3 ? pin : 3) {}
            ~Lamp() { power_off(pin_); }
        };"#;
    let project = cxx_project(&[("a.cpp", source)]);
    project.generate(&["--fail-under", "100", "--fail-on-new-findings"]).exits(0);
    assert!(!project.read("evocov-suite/a.cpp.toml").contains("stub_c"));
}
