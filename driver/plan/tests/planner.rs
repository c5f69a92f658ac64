//! Plans tests of small sources, and looks at each kind of decision.

use evocov_cache::Cache;
use evocov_frontend::Frontend;
use evocov_model::case::{Call, Expected, Object, Path, Scenario, Test, Trap, Value};
use evocov_model::difference::Difference;
use evocov_model::ids::UnitId;
use evocov_model::language::Language;
use evocov_model::linkage::Linkage;
use evocov_model::rules::Rules;
use evocov_model::scope::Scope;
use evocov_plan::{
    Assertion, CallOutcome, Comparison, ExpectedTrap, Planner, Statement, Tolerance, ValueAssertion,
};
use evocov_project::{Clang, Unit};

const C: &str = "double sin(double); void beep(void); void send(int);
    struct node { struct node *next; int value; };
    int total, step;
    int add(int more) { return total += more; }
    int walk(struct node *first) { return first->value; }
    double wave(double x) { return sin(x); }
    double louder(double x) { return 2 * wave(x); }
    double half(double x) { return x / 2; }
    void signal_all(int n) { if (n) send(n); beep(); }";

const CXX: &str = r#"extern "C" void exit(int);
    int levels[20];
    void fill() { levels[19] = 1; }
    void quit() { exit(1); }
    void drop(int *number) { delete number; }
    class Owner {
        int *held;
    public:
        explicit Owner(int *number) : held(number) {}
        ~Owner() { delete held; }
        int get() const { return *held; }
    };"#;

fn with_scope(language: Language, text: &str, look: impl FnOnce(&Scope)) {
    let folder = tempfile::tempdir().unwrap();
    let name = format!("a.{}", language.facts().extension);
    let source = folder.path().join(&name);
    std::fs::write(&source, text).unwrap();
    let (directory, compiler) = (folder.path().into(), "cc".into());
    let unit =
        Unit { path: name.clone(), name, source, directory, compiler, language, ..Unit::default() };
    let (clang, rules) = (Clang::find().unwrap(), Rules::default());
    let frontend = Frontend::new(&clang, folder.path(), &rules, &Default::default());
    let code = frontend.parse(&unit, &Cache::at(None)).unwrap().code;
    let linkage = Linkage::new(
        &[&code],
        |symbol| ["sin", "exit"].contains(&symbol),
        &rules,
        &Default::default(),
    );
    look(&Scope::new(&[&code], &linkage, &rules, UnitId::new(0)));
}

fn path(text: &str) -> Path {
    Path::parse(text).unwrap()
}

fn call(function: &str, arguments: &[(&str, Value)], result: Option<&str>) -> Call {
    Call {
        sets: Vec::new(),
        function: function.to_owned(),
        arguments: arguments
            .iter()
            .map(|(name, value)| (name.to_string(), value.clone()))
            .collect(),
        result: result.map(str::to_owned),
        repeat: 1,
    }
}

fn object(name: &str, ty: &str, on_heap: bool) -> Object {
    Object { name: name.to_owned(), ty: ty.to_owned(), len: None, flexible_len: 0, on_heap }
}

fn test_of(calls: Vec<Call>, values: &[(&str, Value)]) -> Test {
    let values = values.iter().map(|(place, value)| (path(place), value.clone())).collect();
    Test {
        scenario: Scenario { calls, ..Scenario::default() },
        expected: Expected { values, ..Expected::default() },
        ..Test::default()
    }
}

fn assertions(scope: &Scope, test: &Test) -> Vec<Assertion> {
    let planner = Planner::new(scope);
    let planned = planner.plan(test).unwrap().assertions;
    if test.differences.is_empty() {
        // What mutants are judged by is what is emitted.
        assert_eq!(planner.assertions(&test.scenario, &test.expected).unwrap(), planned);
    }
    planned
}

fn values(assertions: &[Assertion]) -> Vec<&ValueAssertion> {
    let values = assertions.iter().filter_map(|assertion| match assertion {
        Assertion::Value(value) => Some(value),
        _ => None,
    });
    values.collect()
}

#[test]
fn objects_are_declared_after_what_they_point_to_and_a_cycle_is_closed_later() {
    with_scope(Language::C, C, |scope| {
        let mut test =
            test_of(vec![call("walk", &[("first", Value::Address(path("a")))], None)], &[]);
        test.scenario.objects =
            vec![object("a", "struct node", false), object("b", "struct node", false)];
        test.scenario.assignments = vec![
            (path("total"), Value::Int(1)),
            (path("a.next"), Value::Address(path("b"))),
            (path("b.next"), Value::Address(path("a"))),
        ];
        let set_up = Planner::new(scope).plan(&test).unwrap().set_up;
        let words = set_up.iter().map(|statement| match statement {
            Statement::Declare(own) => format!("{} with {}", own.object.name, own.initial.len()),
            Statement::Assign(assignment) => assignment.path.to_string(),
            _ => "other".to_owned(),
        });
        assert_eq!(Vec::from_iter(words), ["b with 0", "a with 1", "b.next", "total"]);
    });
}

#[test]
fn four_calls_that_differ_in_numbers_are_a_table_and_three_are_not() {
    with_scope(Language::C, C, |scope| {
        let adding = |count: i128| {
            let calls = (1..=count).map(|more| call("add", &[("more", Value::Int(more))], None));
            let mut test = test_of(calls.collect(), &[("result", Value::Int(10))]);
            test.scenario.calls.last_mut().unwrap().result = Some("result".to_owned());
            test
        };
        let (three, four, planner) = (adding(3), adding(4), Planner::new(scope));
        assert_eq!(planner.plan(&three).unwrap().calls.len(), 3);
        let plan = planner.plan(&four).unwrap();
        let [Statement::Steps(table)] = &plan.calls[..] else { panic!("there is no table") };
        assert_eq!((table.rows.len(), table.columns[0].name.as_str()), (4, "more"));
        assert!(matches!(
            table.unrolled()[3],
            Statement::Call { outcome: CallOutcome::Kept(_), .. }
        ));
        // The unit has a `step` of its own.
        assert_eq!(plan.loop_names.step, "step_");
    });
}

#[test]
fn a_result_that_nothing_uses_gets_no_variable() {
    with_scope(Language::C, C, |scope| {
        let test = test_of(vec![call("add", &[("more", Value::Int(1))], Some("result"))], &[]);
        let plan = Planner::new(scope).plan(&test).unwrap();
        assert!(matches!(plan.calls[..], [Statement::Call { outcome: CallOutcome::Ignored, .. }]));
        assert_eq!(plan.assertions, [Assertion::Returns]);
    });
}

#[test]
fn only_code_that_reaches_libm_has_a_tolerance() {
    with_scope(Language::C, C, |scope| {
        let tolerance = |function: &str| {
            let calls = vec![call(function, &[("x", Value::Float(0.0))], Some("result"))];
            values(&assertions(scope, &test_of(calls, &[("result", Value::Float(0.0))])))[0]
                .tolerance()
        };
        assert_eq!([tolerance("half"), tolerance("louder")], [Tolerance::Exact, Tolerance::Libm]);
    });
}

#[test]
fn the_call_log_is_asserted_only_where_the_counts_do_not_say_it_all() {
    with_scope(Language::C, C, |scope| {
        let logged = |calls: &[&str]| {
            let mut test = test_of(vec![call("signal_all", &[("n", Value::Int(0))], None)], &[]);
            for text in calls {
                let (stub, _) = text.split_once('(').unwrap();
                test.expected.stub_counts.push((stub.to_owned(), 1));
                test.expected.stub_calls.push(text.to_string());
            }
            let all = assertions(scope, &test);
            assert!(all.contains(&Assertion::TotalStubCalls(calls.len() as u64)));
            all.iter().filter(|assertion| matches!(assertion, Assertion::StubCall { .. })).count()
        };
        assert_eq!([logged(&[]), logged(&["beep()"]), logged(&["send(1)", "beep()"])], [0, 0, 2]);
    });
}

#[test]
fn toolchains_share_the_assertions_that_do_not_differ() {
    with_scope(Language::C, C, |scope| {
        let recorded = ["result", "total", "step"].map(|place| (place, Value::Int(1)));
        let mut test =
            test_of(vec![call("add", &[("more", Value::Int(1))], Some("result"))], &recorded);
        let (toolchain, other) = ("ppc".to_owned(), vec![(path("total"), Value::Int(2))]);
        test.differences.push(Difference { toolchain, values: other, ..Difference::default() });
        let [
            Assertion::Value(_),
            Assertion::PerToolchain { cases, otherwise },
            Assertion::Value(_),
        ] = &assertions(scope, &test)[..]
        else {
            panic!("only the second assertion differs")
        };
        let expected =
            |own: &[Assertion]| Vec::from_iter(values(own).iter().map(|value| value.expected()));
        assert_eq!(expected(&cases[0].assertions), [Value::Int(2)]);
        assert_eq!(expected(otherwise), [Value::Int(1)]);
    });
}

#[test]
fn a_stale_test_has_no_plan() {
    with_scope(Language::C, C, |scope| {
        let test = test_of(vec![call("subtract", &[], None)], &[]);
        assert_eq!(
            Planner::new(scope).plan(&test).err().unwrap(),
            "there is no function `subtract`"
        );
    });
}

#[test]
fn every_element_of_a_long_list_is_asserted_in_cxx() {
    with_scope(Language::Cxx, CXX, |scope| {
        let planned = |last: i128| {
            let list = Value::List((0..19).chain([last]).map(Value::Int).collect());
            assertions(scope, &test_of(vec![call("fill", &[], None)], &[("levels[0]", list)]))
        };
        let all = planned(1);
        let [spelled_out @ .., rest] = &values(&all)[..] else { panic!("nothing is asserted") };
        assert_eq!((spelled_out.len(), rest.path.to_string()), (16, "levels[16]".to_owned()));
        assert!(matches!(&rest.comparison, Comparison::Digest(own) if own.loops[0].last == 19));
        assert_ne!(all, planned(2));
    });
}

#[test]
fn a_test_of_cxx_asserts_after_a_trap_and_then_ends_without_destructors() {
    with_scope(Language::Cxx, CXX, |scope| {
        let mut test = test_of(vec![call("quit", &[], None)], &[("levels[0]", Value::Int(0))]);
        test.expected.trap = Some(Trap { name: "exit".to_owned(), status: Some(1) });
        let plan = Planner::new(scope).plan(&test).unwrap();
        let exits = CallOutcome::Traps(ExpectedTrap::Exit { status: 1 });
        assert!(matches!(&plan.calls[..], [Statement::Call { outcome, .. }] if *outcome == exits));
        assert_eq!(values(&plan.assertions).len(), 1);
        assert!(matches!(plan.clean_up[..], [Statement::EndWithoutDestructors]));
    });
}

#[test]
fn what_a_destructor_may_have_freed_is_not_asserted() {
    with_scope(Language::Cxx, CXX, |scope| {
        let asserts_freed = |function: &str| {
            let mut test =
                test_of(vec![call(function, &[("number", Value::Address(path("n")))], None)], &[]);
            test.scenario.objects.push(object("n", "int", true));
            test.expected.freed.push("n".to_owned());
            assertions(scope, &test).contains(&Assertion::Freed { object: "n".to_owned() })
        };
        assert_eq!([asserts_freed("drop"), asserts_freed("Owner::Owner")], [true, false]);
    });
}
