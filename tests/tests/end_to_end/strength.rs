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
