//! Tests of reading and writing together.

use evocov_model::Result;
use evocov_model::case::*;
use evocov_model::code::{Abi, Location};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::{read, records, write};

/// These use every key of format 1. Users have such files, so every release must read them.
const SAMPLE: &str = include_str!("format_1.toml");
const UPKEEP: &str = include_str!("format_1_upkeep.toml");

/// The keys that format 2 has added.
const PUBLIC: &str = include_str!("format_2.toml");

fn parse(text: impl AsRef<[u8]>) -> Result<UnitSuite> {
    read::suite("ring.toml".as_ref(), text.as_ref(), "src/ring.c")
}

/// The suite, after it has been written to its file and the side file and read from them.
fn stored_again(suite: &UnitSuite) -> UnitSuite {
    let mut again = parse(write::suite(suite)).unwrap();
    records::add_to(&mut again, &records::text(suite));
    again
}

/// How a file of format 1 is written today, when all from `records` on goes to the side file.
fn in_format_2(text: &str, records: &str) -> String {
    let text = text.split_once(records).unwrap().0.replace("format = 1", "format = 2");
    let first_scripts = ["stubs.hal_ticks.returns", "stubs.hal_read.writes"];
    first_scripts.iter().fold(text, |text, key| {
        text.replace(key, &format!("set.\"fake_libc.is_plain\" = 1\n{key}"))
    })
}

#[test]
fn the_sample_means_what_it_says() {
    let suite = parse(SAMPLE).unwrap();
    assert_eq!(
        suite.tests[0].scenario.to_string(),
        "rb.data = &data[0]; rb.count = 1; fake_libc.is_plain = 1; hal_ticks returns { 7 }; ring_push(&rb, 0)"
    );
    let Test { scenario, expected, .. } = &suite.tests[1];
    let floats = [-0.0, 0.1, f64::from_bits(1), 1e300, f64::NEG_INFINITY, f64::NAN];
    let values: Vec<_> = scenario.assignments.iter().map(|(_, value)| value.clone()).collect();
    let floats = Value::List(floats.map(Value::Float).into());
    assert_eq!(
        values,
        [Value::Text(b"a\tb\xE9".into()), Value::Int(u64::MAX.into()), floats, Value::Int(1)]
    );
    assert_eq!(scenario.scripts[0].writes, [(2, vec![Value::Name("reading".into()), Value::Null])]);
    assert_eq!(expected.trap, Some(Trap { name: "exit".into(), status: Some(-1) }));
    assert_eq!(expected.values[0].1, Value::NotNull);
    assert_eq!(suite.findings[0].kind, FindingKind::NullPointer);
}

#[test]
fn the_sample_is_written_back_byte_for_byte_wherever_its_lines_are() {
    let mut suite = parse(SAMPLE).unwrap();
    suite.findings[0].location = Some(Location { file: "src/ring.c".into(), line: 41 });
    assert_eq!(write::suite(&suite), in_format_2(SAMPLE, "\n[[finding]]"));
    assert_eq!(stored_again(&suite), parse(SAMPLE).unwrap());
    suite.findings[0].objection = None;
    assert!(
        write::suite(&suite).ends_with(
            SAMPLE.replace("contrived = true\n", "").split_once("[[finding]]").unwrap().1
        )
    );
    assert!(suite.tests.iter().all(|test| !test.scenario.is_public));
}

#[test]
fn public_tests_are_written_back() {
    let suite = parse(PUBLIC).unwrap();
    assert_eq!(write::suite(&suite), PUBLIC);
    let Test { scenario, expected, .. } = &suite.tests[0];
    assert!(scenario.is_public && expected.frees_all);
    assert_eq!((scenario.observers.len(), scenario.clean_up.len()), (2, 1));
    assert!(suite.tests[1].stays_internal);
}

#[test]
fn notes_tags_and_past_searches_are_written_back() {
    let suite = parse(UPKEEP).unwrap();
    assert_eq!(write::suite(&suite), in_format_2(UPKEEP, "\n[[search]]"));
    assert_eq!(Vec::from_iter(stored_again(&suite).searches.into_iter().rev()), suite.searches);
    assert_eq!(Vec::from_iter(suite.tests.iter().map(|test| test.is_unrecorded)), [false, true]);
    assert_eq!(parse(UPKEEP.replace("function = \"ring_reset\"\n", "")).unwrap(), suite);
}

#[test]
fn a_comment_stays_with_the_test_that_it_is_in_or_before() {
    let text = UPKEEP.replace("expect = {}", "# One.\nexpect = {} # Two.") + "# Four.";
    let text = text.replace("[[test]]\nname = \"inputs", "# Three.\n[[test]]\nname = \"inputs");
    let suite = parse(text.replace('\n', "\r\n")).unwrap();
    assert_eq!(suite.comments, [" Ask the ring's owner before accepting.", " Four."]);
    assert_eq!(suite.tests[0].comments, [" Seen in the field.", " One.", " Two."]);
    assert_eq!(suite.tests[1].comments, [" Three."]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    assert_eq!(parse(&windows).unwrap(), parse(SAMPLE).unwrap());
    assert_eq!(parse(windows.replace("covers", "cover")).unwrap_err().place, "ring.toml:9");
}

#[test]
fn damage_is_refused_with_its_line() {
    for (old, new, line, cause) in [
        ("format = 1", "new_key = 0\nformat = 3", 3, "has format 3"),
        ("format = 1", "format = 0", 2, "`format` must be an integer from 1"),
        ("format = 1", "", 1, "`format` is missing"),
        ("src/ring.c", "src/old.c", 3, "holds the tests of \"src/old.c\""),
        ("long_bits = 64, ", "", 4, "`long_bits` is missing"),
        ("covers", "<<<<<<< HEAD\n=======\n>>>>>>> topic\ncovers", 9, "merge-conflict marker"),
        ("is true\"", "is true", 9, "not valid TOML"),
        ("\"rb.count\"", "\"rb.data\"", 13, "duplicate key"),
        ("covers", "cover", 9, "unknown key `cover`"),
        ("expect.freed", "expect.fred", 39, "unknown key `fred`"),
        ("repeat = 3", "times = 3", 34, "unknown key `times`"),
        ("name = \"ring_load_fails\"\n", "", 21, "`name` is missing"),
        ("ring_load_fails", "ring_push_count_equals_capacity", 22, "also named"),
        ("ring_load_fails", "f(void); int g", 22, "must be a C identifier"),
        ("\"ring_new\"", "\"f(); g\"", 33, "must be a C identifier"),
        ("result = \"ring\"", "result = \"\"", 33, "must be a C identifier"),
        ("objects.data", "objects.\"a b\"", 11, "must be a C identifier"),
        ("stubs.hal_reset", "stubs.hal-reset", 30, "must be a C identifier"),
        ("to = ", "1 = ", 34, "must be a C identifier"),
        ("\"exit\"", "\"exit(1)\"", 36, "must be a C identifier"),
        ("[\"packet\"]", "[\"*p\"]", 39, "must be a C identifier"),
        ("counts.hal_ticks", "counts.\"a;\"", 18, "must be a C identifier"),
        ("uint8_t", "int x; int", 11, "must be a C type"),
        ("uint8_t", "", 11, "must be a C type"),
        ("len = 1 ", "len = 1048577 ", 11, "from 0 to 1048576"),
        ("flexible_len = 4", "flexible_len = -1", 24, "from 0 to 1048576"),
        ("repeat = 3", "repeat = 0", 34, "from 1 to 1000000"),
        ("repeat = 3", "repeat = 1000001", 34, "from 1 to 1000000"),
        ("[1, 3]", "[0]", 31, "from 1 to"),
        ("writes.2", "writes.0", 29, "counted from 1"),
        ("\"rb.count\"", "\"rb.count++\"", 13, "must be a path"),
        ("\"rb.count\"", "\"rb[01]\"", 13, "must be a path"),
        ("&data[0]", "&data[f()]", 12, "must be a number"),
        ("RING_FULL", "1 + 1", 16, "must be a number"),
        ("\\xE9\"", "\"; f(); \"\"", 26, "must be a number"),
        ("1e300", "1e999", 28, "must be a number"),
        ("[7]", "[[\"not NULL\"]]", 14, "not an input"),
        ("expect.trap = \"exit\"", "", 37, "without `trap`"),
        ("null-pointer", "oops", 46, "one of: null-pointer"),
        ("contrived = true\ncalls = [", "calls = [] #", 50, "at least one call"),
        ("contrived = true\ncalls", "#", 45, "`calls` is missing"),
    ] {
        let problem = parse(SAMPLE.replacen(old, new, 1)).expect_err(new);
        assert_eq!(problem.place, format!("ring.toml:{line}"), "{problem}");
        assert!(problem.cause.contains(cause), "{problem}");
    }
    assert_eq!(parse(b"format = 1\n# \xE9\n").unwrap_err().place, "ring.toml:2");
    assert!(parse(SAMPLE.replace("[7]", &"[".repeat(100_000))).is_err());
}

fn name() -> impl Strategy<Value = String> {
    prop_oneof!["[a-z_$é][a-zA-Z0-9_]{0,3}", "inf|nan|true"]
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..8).prop_map(String::from_iter)
}

fn path() -> impl Strategy<Value = Path> {
    let step = prop_oneof![
        name().prop_map(Step::Field),
        name().prop_map(Step::Arrow),
        any::<u64>().prop_map(Step::Index),
    ];
    (name(), vec(step, 0..3)).prop_map(|(root, steps)| Path { root, steps })
}

fn input() -> BoxedStrategy<Value> {
    let leaf = prop_oneof![
        (any::<i128>(), 0..128).prop_map(|(number, shift)| Value::Int(number >> shift)),
        prop::num::f64::ANY.prop_map(Value::Float),
        name().prop_map(Value::Name),
        Just(Value::Null),
        path().prop_map(Value::Address),
        vec(any::<u8>(), 0..8).prop_map(Value::Text),
    ];
    leaf.prop_recursive(2, 6, 3, |inner| vec(inner, 0..3).prop_map(Value::List)).boxed()
}

/// Pairs with distinct keys, in no particular order.
fn keyed<K, V>(key: K, value: V) -> impl Strategy<Value = Vec<(K::Value, V::Value)>>
where
    K: Strategy<Value: Clone + Ord>,
    V: Strategy,
{
    vec((key, value), 0..4).prop_map(|mut pairs| {
        let mut seen = std::collections::BTreeSet::new();
        pairs.retain(|(key, _)| seen.insert(key.clone()));
        pairs
    })
}

prop_compose! {
    fn call()(
        function in name(),
        arguments in keyed(name(), input()),
        result in option::of(name()),
        repeat in prop_oneof![Just(1), 1..=1_000_000u32],
    ) -> Call {
        Call { sets: Vec::new(), function, arguments, result, repeat }
    }
}

prop_compose! {
    fn scenario()(
        objects in keyed(name(), ("[a-z][a-z *(),.]{0,8}", option::of(0..9u64), 0..2u64, any::<bool>())),
        assignments in keyed(path(), input()),
        scripts in keyed(name(), (vec(input(), 0..2), keyed(1..12u32, vec(input(), 0..2)))),
        failing_allocations in vec(1..9u32, 0..3),
        calls in vec(call(), 1..3),
        (observers, clean_up, is_public) in (vec(call(), 0..2), vec(call(), 0..2), any::<bool>()),
    ) -> Scenario {
        let object =
            |(name, (ty, len, flexible_len, on_heap))| Object { name, ty, len, flexible_len, on_heap };
        let script = |(stub, (returns, writes))| Script { stub, returns, writes };
        let objects = objects.into_iter().map(object).collect();
        let scripts = scripts.into_iter().map(script).collect();
        Scenario { objects, assignments, scripts, failing_allocations, calls, observers, clean_up, is_public }
    }
}

prop_compose! {
    fn expected()(
        trap in option::of((name(), any::<Option<i32>>())),
        values in keyed(path(), prop_oneof![input(), Just(Value::NotNull)]),
        freed in vec(name(), 0..3),
        stub_counts in keyed(name(), any::<u32>()),
        (stub_calls, stub_digests) in (vec(text(), 0..3), vec(text(), 0..2)),
        frees_all: bool,
    ) -> Expected {
        let trap = trap.map(|(name, status)| Trap { name, status });
        Expected { trap, values, freed, stub_counts, stub_calls, stub_digests, frees_all }
    }
}

prop_compose! {
    fn finding()(
        (kind, _) in prop::sample::select(FindingKind::NAMES.to_vec()),
        (function, code, detail) in (name(), text(), text()),
        (objection, evidence) in (prop::option::of(text()), text()),
        reproducer in scenario().boxed(),
    ) -> Finding {
        Finding { function, code, detail, objection, evidence, ..Finding::new(kind, reproducer) }
    }
}

proptest! {
    #[test]
    fn any_suite_reads_back(
        (pointer_bits, long_bits, char_signed, big_endian) in any::<(u32, u32, bool, bool)>(),
        tests in keyed(name(), (name(), text(), scenario().boxed(), expected().boxed())),
        findings in vec(finding(), 0..2),
    ) {
        let test = |(name, (function, covers, scenario, expected))| {
            Test { name, function, covers, scenario, expected, ..Test::default() }
        };
        let abi = Abi { pointer_bits, long_bits, char_signed, big_endian };
        let tests = tests.into_iter().map(test).collect();
        let suite = UnitSuite { unit: "src/ring.c".into(), abi, tests, findings, ..UnitSuite::default() };
        prop_assert_eq!(stored_again(&suite), suite);
    }

    #[test]
    fn a_damaged_sample_is_refused_or_can_be_stored_again(
        at in 0..SAMPLE.len(),
        removed in 0..40usize,
        inserted in vec(any::<u8>(), 0..3),
    ) {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        bytes.splice(at..SAMPLE.len().min(at + removed), inserted);
        match parse(bytes) {
            Ok(suite) => prop_assert_eq!(stored_again(&suite), suite),
            Err(problem) => prop_assert!(problem.place.starts_with("ring.toml:")),
        }
    }
}
