//! What the solver finds and proves.

use crate::random_programs::Writer;
use crate::support::Project;

/// More can be had with `EVOCOV_PROGRAMS`.
const PROGRAMS: u64 = 2;

#[test]
fn no_run_of_a_random_program_takes_a_goal_that_is_proved_infeasible() {
    let count = std::env::var("EVOCOV_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap());
    for seed in 0..count {
        let project = Project::of(&[("random.c", &Writer::program(seed, 4))]);
        project
            .write("evocov.toml", "[tests]\ntolerate = [\"signed-shift\", \"signed-overflow\"]\n");
        let criterion = ["mcdc", "def-use"][seed as usize % 2];
        let options = [
            "--audit-proofs",
            "--stats",
            "stats.json",
            "--criterion",
            "branch",
            "--criterion",
            criterion,
        ];
        project
            .evocov(&[&["generate", "--no-mutants", "--budget", "20000"], &options[..]].concat())
            .exits(0);
        let branches = &project.json("stats.json")["criteria"]["branch"];
        let [covered, infeasible] =
            ["covered", "infeasible"].map(|key| branches[key].as_u64().unwrap());
        assert!(covered > 30 && infeasible > 15, "program {seed} says too little: {branches}");
    }
}

/// Each has a branch that looks infeasible to a careless reader, and that the search can take.
#[test]
fn what_only_looks_infeasible_is_not_proved_so() {
    let source = r#"
#include <setjmp.h>
#include <string.h>
int g; extern int other; volatile int port;
void touch(int *);
struct pair { int a; union { int b; unsigned char c; }; };
static void clean(int *it) { g = *it; }
int alias(int *p, int *q) { if (!p || !q) return 0; *p = 1; *q = 2; if (*p == 2) return 1; return 2; }
int global(int *p) { if (!p) return 0; g = 1; *p = 2; if (g == 2) return 1; return 2; }
int escaped(void) { int x = 0; touch(&x); if (x == 4) return 1; return 2; }
int twice(void) { if (port == 1 && port == 2) return 1; return 2; }
int late(int n) { int i, k = 0; for (i = 0; i < n && i < 500; i++) k += 3; if (k == 900) return 1; return 2; }
int kept(void) { static int calls; if (++calls == 3) return 1; return 2; }
int overlap(struct pair *p) { if (!p) return 0; p->b = 0; p->c = 1; if (p->b) return 1; return 2; }
int again(void) { int n = 0; top: if (n == 20) return 1; n++; goto top; }
int generic(void) { int x = 0; _Generic(x, int: x = 5); if (x == 5) return 1; return 2; }
int cleaned(void) { g = 0; { int x __attribute__((cleanup(clean))) = 3; } if (g == 3) return 1; return 2; }
int copied(int x) { int y = 0; memcpy(&y, &x, sizeof y); if (y == 9) return 1; return 2; }
int unordered(double x) { if (!(x < 1) && !(x >= 1)) return 1; return 2; }
int decayed(int a[4]) { if (!a) return 0; a++; if (a[-1] == 1 && a[0] == 2) return 1; return 2; }
int resumed(void) { static jmp_buf at; g = 0; setjmp(at); if (g == 1) return 1; g = 1; longjmp(at, 1); }
static struct pair next(int *n) { struct pair it = { 5 }; ++*n; return it; }
int braces(int i) { static const char key[] = { "abc" }; if (key[i & 1] == 'b') return 1; return 2; }
int bound(void) { int m = 0; char a[++m]; char (*p)[++m] = (char (*)[++m])a; if (m == 3) return 1; return !p; }
int order(void) { struct pair a[2] = { { 0 }, { 0 } }; int n = 0; a[n] = next(&n); if (a[0].a == 5) g = 1; return 1; }
int overridden(void) { int y = 0, a[1] = { [0] = (y ^= 1), [0] = 2 }; if (y == 0 || a[0] == 3) return 1; return 2; }
int duff(int n) { int k = 0; switch (n & 1) { case 0: do { k++; case 1: k++; } while (k < 40); } if (k == 41) return 1; return 2; }
"#;
    let project = Project::of(&[("unit.c", source)]);
    let said = project
        .evocov(&["generate", "--no-mutants", "--budget", "40000", "--audit-proofs", "-v"])
        .exits(0);
    let tests = project.stored("unit.c", "test");
    for function in source
        .lines()
        .filter(|line| line.contains("return 1"))
        .map(|line| &line[4..line.find('(').unwrap()])
    {
        let gives_one = |test: &serde_json::Value| {
            test["function"] == function && test["expect"]["values"]["result"] == 1
        };
        assert!(
            tests.iter().any(gives_one) || ["alias", "global"].contains(&function),
            "{function} never gives 1"
        );
    }
    said.never_says("infeasible in alias").never_says("infeasible in global");
}

#[test]
fn each_goal_without_a_test_is_accounted_for() {
    let source = "\
int rate(int rpm, unsigned char n)
{
    int sum = 0;
    if (rpm > 10 && rpm < 5)
        return 1;
    if (rpm > 9000)
        return 2;
    for (int i = 0; i < n; i++)
        sum += 2;
    if (sum == 7)
        return 3;
    if (sum == 9) /* LCOV_EXCL_BR_LINE: always even */
        return 4;
    if (sum == 11)
        return 5;
    return 0;
}
";
    let settings = "\
[inputs.parameters]
\"rate.rpm\" = { max = 8000 }
[[justify]]
function = \"rate\"
goal = \"sum == 11 is true\"
reason = \"See review 12\"
";
    let project = Project::of(&[("unit.c", source), ("evocov.toml", settings)]);
    // The second run has only the suite to go by.
    for lines_before in [0, 2] {
        project.write("unit.c", &("\n".repeat(lines_before) + source));
        project
            .evocov(&["generate", "--no-mutants", "--budget", "40000", "-v", "--fail-under", "90"])
            .exits(0)
            .says("1 branch open, 0 reached only by a finding, 2 infeasible, 2 justified:")
            .says(&format!(
                "unit.c:{}: infeasible in rate: rpm < 5 is true\nunit.c",
                4 + lines_before
            ))
            .says(
                "infeasible in rate: rpm > 9000 is true\n    if the inputs keep to the constraints",
            )
            .says("at `sum == 7 is true`\n    not within 8 iterations")
            .says("justified in rate: sum == 9 is true\n    LCOV_EXCL_BR_LINE: always even\n")
            .says("justified in rate: sum == 11 is true\n    See review 12");
    }
    project.replace("unit.c", "sum == 11", "sum == 13");
    project.generate(&[]).refuses(
        "evocov.toml:4",
        "has no goal `sum == 11 is true`",
        "sum == 13 is true",
    );
}

#[test]
fn the_solver_finds_what_the_search_does_not_and_its_absence_is_stated() {
    let source = "\
unsigned read_word(void);
int unlock(const unsigned char *key)
{
    unsigned first = read_word(), sum = 0;
    for (int i = 0; i < 4; i++)
        sum = sum * 259 + (key[i] ^ sum >> 9);
    if ((sum ^ first * 2654435761u) == 0x1234567 && (first >> 20 ^ sum >> 3 & 0xFFF) == 0x321)
        return 1;
    return 0;
}
";
    let project = Project::of(&[("unit.c", source)]);
    let options = ["generate", "--no-mutants", "--budget", "200000", "--stats", "stats.json"];
    let mut without = project.evocov_command();
    crate::support::Run::of(without.args(options).env("EVOCOV_Z3", "no-such-z3"))
        .exits(0)
        .says("Z3 is not installed");
    project.evocov(&options).exits(0).says("6/6").never_says("Z3");
    assert!(project.json("stats.json")["found_by"]["solver"].as_u64() > Some(0));
}

#[test]
fn no_proof_rests_on_a_rounding_that_the_program_changes() {
    let grows =
        "int grows(void) { double one = 1.0, tiny = 1e-30; return one + tiny > one ? 7 : 0; }\n";
    let upward = "#include <fenv.h>\nint round_up(void) { return fesetround(FE_UPWARD); }\n";
    let generate = ["generate", "--no-mutants", "--budget", "5000", "--verbose", "grows.c"];
    Project::of(&[("grows.c", grows)]).evocov(&generate).exits(0).says("infeasible in grows");
    let rounding = Project::of(&[("grows.c", grows), ("upward.c", upward)]);
    rounding.evocov(&generate).exits(0).never_says("infeasible");
}
