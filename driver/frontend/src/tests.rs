//! Parses small sources and looks at their goals.

use evocov_cache::Cache;
use evocov_model::Result;
use evocov_model::code::Role;
use evocov_model::rules::Rules;
use evocov_project::{Clang, Unit};

use crate::{Frontend, Parsed};

fn parse(text: impl AsRef<[u8]>) -> Result<Parsed> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a.c");
    std::fs::write(&source, text).unwrap();
    let unit = Unit {
        name: "a.c".into(),
        path: "a.c".into(),
        source,
        directory: folder.path().into(),
        compiler: "cc".into(),
        flags: Vec::new(),
        ..Unit::default()
    };
    Frontend::new(&Clang::find().unwrap(), folder.path(), &Rules::default(), &Default::default())
        .parse(&unit, &Cache::at(None))
}

/// The branch goals of the last function, each with the goals that control it.
fn branches(text: impl AsRef<[u8]>) -> Vec<(String, Vec<String>)> {
    let code = parse(text).unwrap().code;
    let function = code.functions.last().unwrap();
    let words = code.describe_goals(function);
    let word = |goal: &u32| words[(goal - function.goals.start) as usize].clone();
    let goals =
        function.goals.clone().filter(|goal| code.goals[*goal as usize].role == Role::Branch);
    goals
        .map(|goal| (word(&goal), code.goals[goal as usize].controllers.iter().map(word).collect()))
        .collect()
}

fn conditions(text: impl AsRef<[u8]>) -> Vec<String> {
    let all = branches(text).into_iter();
    all.filter_map(|(goal, _)| goal.strip_suffix(" is true").map(str::to_owned)).collect()
}

#[test]
fn every_operand_is_a_condition_in_the_words_of_the_source() {
    let source = "#include <stddef.h>\n#define LIMIT (4 * 8)\n#define BOTH(p) ((p) != NULL && *(p))\n\
        int f(int *p, int n) {\n if (!(p == NULL ||\n n /* why */ > LIMIT)) return n ? 1 : 2;\n\
        while (BOTH(p)) p++;\n return n ?: 3; }";
    assert_eq!(conditions(source), ["p == NULL", "n > LIMIT", "n", "p != NULL", "*p"]);
}

#[test]
fn constant_and_unevaluated_expressions_are_no_goals() {
    let source = "int f(int a) { static int s = 1 ? 2 : 3; int v[2 > 1 ? 2 : 1];\n\
        do { v[0] = sizeof(a ? 1 : 2); } while (0);\n if (0 && a > 1) s++;\n\
        s += __builtin_choose_expr(1, a > 2 ? 4 : 5, a > 3 ? 6 : 7);\n return s + v[0]; }";
    assert_eq!(conditions(source), ["a > 2"]);
}

#[test]
fn an_early_return_controls_what_follows() {
    let source =
        "int f(int a, int b) { if (a) return 0; switch (b) { case 1: if (b < a) b++; } return b; }";
    let found = std::collections::BTreeMap::from_iter(branches(source));
    let controllers = |goal: &str| found[goal].clone();
    assert_eq!(controllers("a is true"), ["f is called"]);
    assert_eq!(controllers("b matches no case"), ["a is false"]);
    assert_eq!(controllers("b < a is true"), ["b is 1"]);
}

#[test]
fn source_as_people_save_it_gives_the_same_goals() {
    let saved = b"\xEF\xBB\xBF#define N 3\r\n/* caf\xE9 */\r\nint f(int a)\r\n{\r\n return a > N ? 1 : 2;\r\n}\r\n";
    assert_eq!(conditions(saved), ["a > N"]);
}

#[test]
fn an_inline_hint_is_no_definition() {
    let code =
        parse("inline int hint(void) { return 1; }\nint f(void) { return hint(); }").unwrap().code;
    assert!(code.function("hint").is_none() && code.declared.contains_key("hint"));
}

#[test]
fn an_error_is_reported_at_its_line() {
    let problem = parse("#include <stdio.h>\n\nint f(void) { return missing; }").err().unwrap();
    assert_eq!(problem.place, "a.c:3");
    assert!(problem.cause.contains("undeclared identifier 'missing'"), "{problem}");
}

#[test]
fn a_function_s_name_does_not_decide_whether_an_operator_is_mutated() {
    for callee in ["wavelength", "lambda_1"] {
        let source = format!("int {callee}(int);\nint f(int a) {{ return a + {callee}(a); }}");
        let code = parse(source).unwrap().code;
        let goals = code.describe_goals(code.function("f").unwrap());
        assert!(goals.iter().any(|goal| goal.ends_with("with - for +")), "{callee}: {goals:?}");
    }
}
