//! What people put in the suite, and what it knows, outlives every command.

use std::os::unix::fs::PermissionsExt;

use super::{DEPOSIT, PRICE, SUITE, append, priced};
use crate::support::{BUDGET, Project, Run, assert_has};

const BARREL: &str = "\n[[test]]\nname = \"barrel\"\nnote = \"A barrel gets the bulk price.\"\n\
    calls = [{ function = \"price\", arguments = { litres = 159 } }]\n";

/// gcc, which runs `edit.sh` once, while tests are being built.
const EDITING_COMPILER: &str = "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n\
    case \"$*\" in *test_price*) mv edit.sh edited.sh 2>/dev/null && sh edited.sh;; esac\n\
    cd \"$OLDPWD\"\nexec gcc \"$@\"\n";

#[test]
fn an_edit_that_is_saved_during_a_run_survives() {
    let project = priced();
    project.write("editing-gcc", EDITING_COMPILER);
    let compiler = project.root.join("editing-gcc");
    std::fs::set_permissions(&compiler, PermissionsExt::from_mode(0o755)).unwrap();
    project.replace("compile_commands.json", "gcc", compiler.to_str().unwrap());

    append(&project, "price.c", DEPOSIT);
    project.write("barrel.txt", BARREL);
    project.write("edit.sh", &format!("cat barrel.txt >>{SUITE}"));
    project.generate(&[]).exits(0);
    assert_has(&project.read(SUITE), "A barrel gets");
    assert_has(&project.read(SUITE), "function = \"deposit\"");
    // The cache must not answer for a file that the run has never seen.
    project.generate(&[]).exits(0);
    assert!(project.stored("price.c", "test").iter().all(|test| test["expect"].is_object()));

    project.replace("price.c", "return 2", "return 7");
    project.write("edit.sh", &format!("sed -i 's/bulk price/best price/' {SUITE}"));
    project.evocov(&["accept", "--yes"]).exits(0);
    assert_has(&project.read(SUITE), "best price");
    project.evocov(&["check"]).exits(0);
}

#[test]
fn merge_keeps_what_people_wrote_on_either_side() {
    let project = priced();
    append(&project, SUITE, BARREL);
    append(&project, "price.c", DEPOSIT);
    let shard = "shard/price.c.toml";
    project.write(shard, &project.read(SUITE));
    project.generate(&["--suite", "shard"]).exits(0);
    let merge = || project.evocov(&["merge", "--suite", "evocov-suite", "shard"]);

    for (old, new, cause) in [("159", "160", "conflicts"), ("bulk", "best", "different `note`")] {
        project.replace(SUITE, old, new);
        let edited = project.read(SUITE);
        merge().exits(2).says(cause);
        assert_eq!(project.read(SUITE), edited);
        project.replace(SUITE, new, old);
    }

    let words = "name = \"barrel\"\ntags = [\"REQ-7\"]\n# see review 12\non.arm.skip = \"slow\"";
    project.replace(SUITE, "name = \"barrel\"", words);
    project.replace(SUITE, "format = 2", "# Owned by billing.\nformat = 2");
    project.replace(shard, "name = \"barrel\"", "name = \"barrel\"\ntags = [\"REQ-8\"]");
    merge().exits(0).says("1 file changed");
    for text in ["\"REQ-7\", \"REQ-8\"", "review 12", "slow", "Owned by billing", "deposit"] {
        assert_has(&project.read(SUITE), text);
    }
    merge().exits(0).says("0 files changed");
}

#[test]
fn accept_leaves_own_tests_of_a_function_that_has_gone() {
    let project = Project::of(&[("price.c", &[PRICE, DEPOSIT].concat())]);
    project.generate(&[]).exits(0);
    let both = "\n[[test]]\nname = \"both\"\ncalls = [\
        { function = \"price\", arguments = { litres = 1 } }, \
        { function = \"deposit\", arguments = { crates = 1 } }]\n";
    append(&project, SUITE, &[BARREL, both].concat());
    project.generate(&[]).exits(0);
    project.replace(SUITE, "price_when_litres_is_at_most_100", "a_small_can");

    project.replace("price.c", "price(", "unit_price(");
    project.evocov(&["accept", "--yes"]).exits(1).says("the function's new name");
    let suite = project.read(SUITE);
    assert!(!suite.contains("price_when_litres_is_above_100"), "{suite}");
    project.replace(SUITE, "\"price\"", "\"unit_price\"");
    project.evocov(&["check"]).exits(0).says("5 passed");
    assert_eq!(suite.matches("{ function = \"price\"").count(), 3, "{suite}");
}

#[test]
fn accept_keeps_a_test_whose_input_now_crashes() {
    let source = "int first(const char *text)\n{\n    if (!text) return 0;\n    return *text;\n}\n";
    let project = Project::of(&[("first.c", source)]);
    project.generate(&[]).exits(0);
    project.replace("first.c", "if (!text) return 0;", "");
    project.evocov(&["accept", "--yes"]).exits(1).says("stays").says("--remove-crashing");
    project.evocov(&["check"]).exits(1).says("crashed");
    project.evocov(&["accept", "--yes", "--remove-crashing"]).exits(0).says("is removed");

    // A null pointer that accept itself has made up says nothing against the code.
    project.replace("first.c", "*text)\n{", "*text, int *count)\n{ ++*count;");
    project.evocov(&["accept", "--yes"]).exits(0).says("no longer suits");
}

#[test]
fn a_new_finding_fails_the_gate_until_it_is_cured_or_known() {
    let project = priced();
    let gate = || project.generate(&["--fail-on-new-findings"]);
    gate().exits(0);
    append(&project, "price.c", "int share(int n) { return n == 1 ? 1 / (n - 1) : 2; }\n");
    gate().exits(1).says("1 finding is new");
    let stored = project.read(SUITE);
    gate().exits(1).says("1 finding is new");
    assert_eq!(project.read(SUITE), stored);

    project.replace("price.c", "n - 1", "n + 1");
    gate().exits(0);
    project.replace("price.c", "n + 1", "1 - n");
    gate().exits(1);
    project.generate(&[]).exits(0);
    gate().exits(0);
}

#[test]
fn a_second_run_changes_nothing_even_without_the_cache() {
    // Where these two point decides a branch, and writing the text as a literal moves it.
    let source = "\
int escape(const char *text, const char *end)
{
    if (end - text < 2)
        return 0;
    return text[0] == 'u' && text[1] == '{' ? 2 : 1;
}
";
    let project = Project::of(&[("escape.c", source)]);
    project.generate(&[]).exits(0);
    let stored = project.files("evocov-suite");
    let mut again = project.evocov_command();
    again.args(["generate", "--no-mutants", "--budget", BUDGET]);
    Run::of(again.env("EVOCOV_CACHE", project.root.join("empty"))).exits(0);
    assert_eq!(project.files("evocov-suite"), stored);
}
