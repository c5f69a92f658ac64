//! A worker from the pool behaves as one that has just started.

use serde_json::Value;

use crate::support::Project;

/// Its set-up leaves state in variables and on the heap, and its functions give the search work.
/// A worker with much `BALLAST` is too large to be reset, so each of its jobs starts a process.
const SOURCE: &str = "\
#include <stdlib.h>

static char ballast[BALLAST];
static int *limits;

__attribute__((constructor)) static void start(void)
{
    limits = calloc(4, sizeof *limits);
    for (int i = 0; limits != NULL && i < 4; i++)
        limits[i] = 100 * i + ballast[i];
}

int classify(const unsigned char *text, unsigned char length)
{
    int score = 0;
    for (int i = 0; i < length; i++)
        score += text[i] == 'x' ? 3 : text[i] > 200;
    return score == 7;
}

int is_over(unsigned char which, int value)
{
    return which < 4 && value * 3LL > limits[which] + 1000;
}
";

/// The tests of the two functions, and how many worker processes were started for them.
fn generate(ballast: usize) -> (Vec<Value>, usize) {
    let project = Project::of(&[("a.c", &SOURCE.replace("BALLAST", &ballast.to_string()))]);
    let functions = ["--function", "classify", "--function", "is_over"];
    project
        .generate_strong(&[&["--jobs", "1", "--trace", "trace.json"][..], &functions].concat())
        .exits(0);
    (project.stored("a.c", "test"), project.read("trace.json").matches("start worker").count())
}

#[test]
fn one_reused_worker_gives_the_tests_that_fresh_ones_give() {
    let (pooled, pooled_starts) = generate(4);
    let (fresh, fresh_starts) = generate(8 << 20);

    assert!(pooled.len() >= 4 && pooled == fresh, "{pooled:#?}\n{fresh:#?}");
    assert!(4 * pooled_starts < fresh_starts, "{pooled_starts} and {fresh_starts} starts");
}

#[test]
fn the_text_of_an_unknown_error_outlives_no_job() {
    let source =
        "#include <string.h>\nint first(int e) { return e == 9134 ? strerror(e)[0] : 0; }\n";
    let project = Project::of(&[("a.c", source)]);

    project.generate_strong(&["--jobs", "1"]).exits(0).says("2/2").never_says("finding");
}
