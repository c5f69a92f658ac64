//! Reads small sources of C, and looks at what each analysis finds in them.

use evocov_analysis::UnitAnalysis;
use evocov_analysis::guidance::{self, Guidance};
use evocov_analysis::interface::Production;
use evocov_analysis::pointees::PointerSite;
use evocov_cache::Cache;
use evocov_frontend::Frontend;
use evocov_model::code::{Code, LengthPair};
use evocov_model::ids::UnitId;
use evocov_model::linkage::Linkage;
use evocov_model::rules::Rules;
use evocov_model::scope::Scope;
use evocov_project::{Clang, Unit};

fn parse(text: &str) -> Code {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a.c");
    std::fs::write(&source, text).unwrap();
    let unit = Unit {
        name: "a.c".into(),
        path: "a.c".into(),
        source,
        directory: folder.path().into(),
        compiler: "cc".into(),
        ..Unit::default()
    };
    let clang = Clang::find().unwrap();
    let frontend = Frontend::new(&clang, folder.path(), &Rules::default(), &Default::default());
    frontend.parse(&unit, &Cache::at(None)).unwrap().code
}

fn analyse(text: &str, look: impl FnOnce(&Scope, &UnitAnalysis)) {
    let (code, rules) = (parse(text), Rules::default());
    let linkage = Linkage::new(&[&code], |_| true, &rules, &Default::default());
    let scope = Scope::new(&[&code], &linkage, &rules, UnitId::new(0));
    look(&scope, &UnitAnalysis::of(&scope));
}

fn number(scope: &Scope, function: &str) -> usize {
    let (number, _) = scope.callable(function).unwrap();
    number
}

/// The guidance toward the goal of the first function that has these words.
fn guidance_toward(code: &Code, goal: &str) -> Guidance {
    let words = code.describe_goals(&code.functions[0]);
    let at = words.iter().position(|own| own == goal).unwrap();
    guidance::for_goals(code, 0).swap_remove(at)
}

const STACK: &str = "#include <stdlib.h>
    struct stack { int top, limit; };
    struct stack *make(void) { return calloc(1, sizeof(struct stack)); }
    int make_into(struct stack **out) { *out = make(); return *out != 0; }
    void start(struct stack *s) { s->top = 0; s->limit = 8; }
    struct stack *copy(const struct stack *s) { struct stack *t = make(); *t = *s; return t; }
    void push(struct stack *s) { if (s->top < s->limit) s->top++; }
    int depth(const struct stack *s) { return s->top; }
    void drop(struct stack *s) { free(s); }";

#[test]
fn producers_are_found_by_what_they_do() {
    analyse(STACK, |scope, analysis| {
        let found = Vec::from_iter(
            analysis.producers_for(number(scope, "push"), 0).into_iter().map(|producer| {
                let name = scope.callables[producer.callable as usize].declaration.shown_name();
                (name, producer.way, producer.is_root)
            }),
        );
        let expected = [
            ("make", Production::Returns, true),
            ("make_into", Production::Stores(0), true),
            ("start", Production::Initialises(0), true),
            ("copy", Production::Returns, false),
        ];
        assert_eq!(found, expected);
    });
}

#[test]
fn a_changer_prepares_a_state_and_an_observer_does_not() {
    analyse(STACK, |scope, analysis| {
        let [push, depth] = ["push", "depth"].map(|name| number(scope, name));
        assert!(analysis.may_prepare(push, depth));
        assert!(!analysis.may_prepare(depth, push));
    });
}

#[test]
fn parameters_are_paired_by_use_before_names() {
    let source = "struct s { int x; };
        int by_use(int k, const int *a, int size) { int t = size; for (int i = 0; i < k; i++) t += a[i]; return t; }
        int by_name(const char *text, int len) { return *text + len; }
        int no_array(struct s *one, int count) { return one->x + count; }
        int options(int argc, char **argv, int m[3][2]) { for (int i = 0; i < argc; i++) **m += *argv[i]; return 0; }";
    analyse(source, |scope, analysis| {
        let of = |name| &analysis.conventions[number(scope, name)];
        assert_eq!(of("by_use").lengths, [LengthPair { pointer: 1, length: 0 }]);
        assert_eq!(of("by_name").lengths, [LengthPair { pointer: 0, length: 1 }]);
        assert_eq!(of("no_array").lengths, []);
        let options = of("options");
        assert_eq!(options.command_line.map(|line| (line.argc, line.argv)), Some((0, 1)));
        assert_eq!(options.lengths, []);
        assert_eq!(options.arrays[0].fixed_bytes(), 3 * 2 * 4);
    });
}

#[test]
fn casts_show_pointees_through_calls_and_containers_of_members() {
    let source = "struct link { struct link *next; };
        struct task { long id; struct link link; };
        static int id_of(void *inner) { return ((struct task *)inner)->id; }
        int handle(void *context) { return id_of(context); }";
    analyse(source, |scope, analysis| {
        let [task, link] =
            ["struct task", "struct link"].map(|name| scope.type_named(name).unwrap());
        let pointees = &analysis.pointees[&PointerSite::parameter("handle", 0)];
        assert!(pointees.len() == 1 && pointees.iter().all(|ty| scope.types.same(*ty, task)));
        let [container] = analysis.containers_of(link) else { panic!("one container") };
        assert_eq!((container.ty, container.offset), (task, 8));
    });
}

#[test]
fn a_goal_ignores_unrelated_parameters() {
    let code = parse(
        "int f(int a, int b, int c) { if (a > 10) if (a <= 20) if (b * b == a) return c; return 0; }",
    );
    let guidance = guidance_toward(&code, "b * b == a is true");
    assert_eq!(guidance.irrelevant & 0b111, 0b100);
}

#[test]
fn a_flag_borrows_the_goals_that_keep_it_set() {
    let code = parse(
        "int f(int a, int b) { int ok = 1; if (a != 7) ok = 0; if (b < 3) ok = 0; if (ok) return 1; return 0; }",
    );
    let words = code.describe_goals(&code.functions[0]);
    let setters = guidance_toward(&code, "ok is true").flag_setters;
    let setters = Vec::from_iter(setters.iter().map(|goal| &words[*goal as usize]));
    assert_eq!(setters, ["a != 7 is false", "b < 3 is false"]);
}

#[test]
fn scrambling_arithmetic_is_inverted_back_to_its_parameter() {
    let code = parse(
        "int f(unsigned x) { x ^= x >> 15; x *= 2654435761u; if (x == 99) return 1; return 0; }",
    );
    let [mixer, _] = guidance_toward(&code, "x == 99 is true").mixers;
    let unmixed = mixer.unwrap().undo(0, 99, |_| None).unwrap();
    let x = unmixed.wanted as u32;
    assert_eq!((unmixed.parameter, (x ^ x >> 15).wrapping_mul(2654435761)), (Some(0), 99));
}
