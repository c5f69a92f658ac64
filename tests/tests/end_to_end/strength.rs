//! Tests that fail when the code is a little wrong, and a score that says so truly.

mod schemata;
mod verdicts;

use crate::support::Project;

const SOURCE: &str = "\
struct range { int low, high, hits; };

int sum(const short *values, unsigned count)
{
    int total = 0;
    for (unsigned i = 0; i < count; i++)
        total += values[i];
    return total;
}

void count_hit(struct range *range, int value)
{
    if (value >= range->low && value <= 500)
        range->hits = 1;
}

int larger(int a, int b)
{
    return a > b ? a : b;
}
";

#[test]
fn small_faults_fail_a_test_and_the_equivalent_one_is_listed() {
    let project = Project::of(&[("a.c", SOURCE)]);

    let generated = project.evocov(&["generate", "--verbose"]).exits(0);

    generated.says("8/8 boundaries tested").says("1 mutant survives");
    generated.says("a.c:19: survives in larger: a > b with >= for >");
    for (old, new) in [
        ("i < count", "i <= count"),
        ("total +=", "total -="),
        ("value >= range", "value > range"),
        ("<= 500", "<= 501"),
        ("&&", "||"),
    ] {
        project.write("a.c", &SOURCE.replace(old, new));
        project.evocov(&["check"]).exits(1).says(" failed: Expected ");
    }
}

#[test]
fn a_mutant_that_only_the_tear_down_runs_is_not_called_a_survivor() {
    let checks = "#include <stdlib.h>
static void require(int depth) { if (depth != 0) abort(); }
void (*const checker)(int) = require;
int unused(int n) { return n + 1; }
";
    let main = "extern void (*const checker)(int);
void finish(void) { checker(0); }
int twice(unsigned char n) { return n * 2; }
";
    let project = Project::of(&[("checks.c", checks), ("main.c", main)]);
    project.write("evocov.toml", "[tests]\ntear_down = \"finish\"\n");
    project.generate_strong(&["--function", "twice"]).exits(0);

    project.evocov(&["report", "--json", "report.json"]).exits(0);

    let undecided = &project.json("report.json")["totals"]["mutants_undecided"];
    assert_eq!(
        undecided, 4,
        "the condition both ways and the call in `require`, and the argument in `finish`"
    );
    project.replace("checks.c", "depth != 0", "depth == 0");
    project.evocov(&["check"]).exits(1);
}

#[test]
fn a_named_constant_has_a_mutant_and_a_position_has_none() {
    let source = "#define CHUNK 64
void note(void)
{
    int line = __LINE__, count = __COUNTER__, size = CHUNK;
    line = (__LINE__);
}
";
    let project = Project::of(&[("a.c", source)]);

    let generated = project.generate_strong(&["--verbose"]).exits(0);

    generated.says("with 65 for CHUNK").never_says("for __LINE__").never_says("for __COUNTER__");
}
