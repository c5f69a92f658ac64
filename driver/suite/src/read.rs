//! Parses and validates a suite. People edit and merge these files, and parts of them become C code, so
//! nothing is taken on trust.

use std::collections::{BTreeSet, HashSet};

use evocov_model::Result;
use evocov_model::case::{
    Call, Expected, Finding, FindingKind, Object, Path, Scenario, Script, Test, Trap, UnitSuite,
    Value, is_identifier, is_identifier_char,
};
use evocov_model::code::Abi;
use evocov_model::difference::Difference;
use evocov_model::past::{Basis, Finder, PastSearch};
use evocov_model::results::{BranchStatus, NearestMiss};

use crate::node::{REPAIR, SuiteText, TomlNode, TomlTable};
use crate::{FORMAT, comments, migrate, value};

const MAX_LEN: u64 = 1 << 20;
const MAX_REPEAT: u32 = 1_000_000;

/// The keys that a test and a finding share.
const SCENARIO: [&str; 8] =
    ["public", "objects", "set", "stubs", "failing_allocations", "calls", "observers", "clean_up"];

/// The suite of `unit`, from the `bytes` of the file at `path`.
pub(crate) fn suite(path: &std::path::Path, bytes: &[u8], unit: &str) -> Result<UnitSuite> {
    let source = SuiteText { path, bytes: without_bom(bytes) };
    let document = source.parse()?;
    let root = TomlNode::root(&source, &document);
    // Before all else: a newer file is likely to have keys that are unknown here.
    let format = check_format(root.field("format")?)?;
    let fields = root.fields(&[
        "format",
        "unit",
        "abi",
        "fields",
        "private",
        "renamings",
        "test",
        "finding",
        "search",
        "new_findings",
    ])?;
    check_unit(fields.required("unit")?, unit)?;
    let mut names = HashSet::new();
    let mut suite = UnitSuite {
        unit: unit.to_owned(),
        abi: abi(fields.required("abi")?)?,
        comments: Vec::new(),
        fields: fields
            .entries("fields", |node| Ok((node.key.to_owned(), node.items(identifier)?)))?,
        private_things: fields.entries("private", |node| Ok((node.key.to_owned(), text(node)?)))?,
        renamings: fields
            .optional("renamings", |node| node.integer(0..=u32::MAX >> 1))?
            .unwrap_or(0),
        tests: fields.items("test", |node| test(node, &mut names))?,
        findings: fields.items("finding", finding)?,
        new_findings: fields.items("new_findings", text)?,
        // Format 1 had these here, and not in the side file.
        searches: fields.items("search", search)?,
    };
    let starts = |key| fields.items(key, |node| Ok(node.offset));
    let (tests, others) = (starts("test")?, [starts("finding")?, starts("search")?].concat());
    for (offset, comment) in comments::all(&String::from_utf8_lossy(source.bytes)) {
        let test = tests.iter().rposition(|start| *start <= offset);
        match test.filter(|at| !others.iter().any(|start| (tests[*at]..=offset).contains(start))) {
            Some(at) => suite.tests[at].comments.push(comment),
            None => suite.comments.push(comment),
        }
    }
    if format == 1 {
        migrate::from_format_1(&mut suite);
    }
    Ok(suite)
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn check_format(node: TomlNode) -> Result<u32> {
    match node.integer(1..=u32::MAX)? {
        format @ ..=FORMAT => Ok(format),
        newer => Err(node.problem(
            format_args!("the file has format {newer}, and this evocov reads up to {FORMAT}"),
            "upgrade evocov",
        )),
    }
}

fn check_unit(node: TomlNode, unit: &str) -> Result<()> {
    match node.text()? {
        stored if stored == unit => Ok(()),
        stored => Err(node.problem(
            format_args!("the file is named for {unit:?} but holds the tests of {stored:?}"),
            "if the source has moved, change `unit` to match; otherwise move the file back",
        )),
    }
}

fn abi(node: TomlNode) -> Result<Abi> {
    let fields = node.fields(&["pointer_bits", "long_bits", "char_signed", "big_endian"])?;
    Ok(Abi {
        pointer_bits: fields.required("pointer_bits")?.integer(0..=u32::MAX)?,
        long_bits: fields.required("long_bits")?.integer(0..=u32::MAX)?,
        char_signed: fields.required("char_signed")?.boolean()?,
        big_endian: fields.required("big_endian")?.boolean()?,
    })
}

fn test(node: TomlNode, names: &mut HashSet<String>) -> Result<Test> {
    let heading =
        ["name", "function", "covers", "named_after", "retired", "note", "tags", "new_fields"];
    let known = [&heading[..], &SCENARIO, &["expect", "on"]].concat();
    let fields = node.fields(&known)?;
    let name_node = fields.required("name")?;
    let name = identifier(name_node)?;
    if !names.insert(name.clone()) {
        let cause = format_args!("an earlier test is also named `{name}`");
        return Err(name_node.problem(cause, "rename or delete one of the two"));
    }
    let expected = fields.optional("expect", expected)?;
    let test = Test {
        name,
        covers: fields.optional("covers", text)?.unwrap_or_default(),
        named_after: fields.optional("named_after", text)?.unwrap_or_default(),
        retired: fields.optional("retired", text)?,
        note: fields.optional("note", text)?.unwrap_or_default(),
        tags: fields.items("tags", text)?,
        new_fields: fields.items("new_fields", text)?,
        scenario: scenario(&fields)?,
        stays_internal: fields.optional("public", TomlNode::boolean)? == Some(false),
        is_unrecorded: expected.is_none(),
        expected: expected.unwrap_or_default(),
        differences: fields.entries("on", difference)?,
        ..Test::default()
    };
    let function = fields.optional("function", function_name)?;
    Ok(Test { function: function.unwrap_or_else(|| test.called().to_owned()), ..test })
}

pub(crate) fn search(node: TomlNode) -> Result<PastSearch> {
    let heading = ["function", "fingerprint", "grounds", "budget", "seed", "options", "criteria"];
    let fields =
        node.fields(&[&heading[..], &["spent", "found", "missed", "unmet", "nearest"]].concat())?;
    let count = |node: TomlNode| node.integer(0..=u64::MAX);
    let options = |node: TomlNode| {
        u64::from_str_radix(node.text()?, 16).map_err(|_| node.must_be("16 hexadecimal digits"))
    };
    let (seed, options) = (fields.optional("seed", count)?, fields.optional("options", options)?);
    let criterion =
        |node: TomlNode| node.text()?.parse().map_err(|_| node.must_be("names of criteria"));
    let found = |node: TomlNode| {
        let finder = Finder::all().find(|finder| finder.name() == node.key);
        Ok((finder.ok_or_else(|| node.must_be("the name of a strategy"))?, node.items(count)?))
    };
    Ok(PastSearch {
        function: function_name(fields.required("function")?)?,
        fingerprint: fields.optional("fingerprint", text)?.unwrap_or_default(),
        grounds: fields.optional("grounds", text)?,
        budget: count(fields.required("budget")?)?,
        basis: seed.zip(options).map(|(seed, options)| Basis { seed, options }),
        criteria: fields.items("criteria", criterion)?,
        spent: fields.optional("spent", count)?.unwrap_or(0),
        found: fields.entries("found", found)?.into_iter().collect(),
        missed: fields.entries("missed", |node| Ok((node.key.to_owned(), missed_goal(node)?)))?,
        unmet: BTreeSet::from_iter(fields.items("unmet", |node| node.integer(0..=u16::MAX))?),
        nearest: fields.items("nearest", nearest)?,
    })
}

fn nearest(node: TomlNode) -> Result<(String, Scenario)> {
    let fields = node.fields(&[&["goal"][..], &SCENARIO].concat())?;
    Ok((text(fields.required("goal")?)?, scenario(&fields)?))
}

fn missed_goal(node: TomlNode) -> Result<BranchStatus> {
    let miss = ["blocked_at", "approach_level", "distance", "not_within"];
    let others = ["finding_only", "contrived_only", "infeasible", "assumes_bounds", "needs_room"];
    let fields = node.fields(&[&others[..], &miss].concat())?;
    if fields.optional("infeasible", TomlNode::boolean)? == Some(true) {
        let assumes_bounds = fields.optional("assumes_bounds", TomlNode::boolean)? == Some(true);
        return Ok(BranchStatus::Infeasible { assumes_bounds });
    }
    if let Some(input) = fields.optional("needs_room", text)? {
        return Ok(BranchStatus::NeedsRoom(input));
    }
    if fields.optional("finding_only", TomlNode::boolean)? == Some(true) {
        return Ok(BranchStatus::FindingOnly);
    }
    if fields.optional("contrived_only", TomlNode::boolean)? == Some(true) {
        return Ok(BranchStatus::ContrivedOnly);
    }
    let Some(distance) = fields.optional("distance", TomlNode::float)? else {
        return Ok(BranchStatus::Open(None));
    };
    Ok(BranchStatus::Open(Some(NearestMiss {
        approach_level: fields
            .optional("approach_level", |node| node.integer(0..=u32::MAX))?
            .unwrap_or(0),
        blocked_at: fields.optional("blocked_at", text)?.unwrap_or_else(|| node.key.to_owned()),
        distance,
        not_within: fields.optional("not_within", |node| node.integer(0..=u32::MAX))?,
    })))
}

pub(crate) fn finding(node: TomlNode) -> Result<Finding> {
    let own = ["kind", "function", "code", "detail", "evidence", "contrived", "reason"];
    let fields = node.fields(&[&own[..], &SCENARIO].concat())?;
    let words = |key| fields.optional(key, text).map(Option::unwrap_or_default);
    let is_contrived = fields.optional("contrived", TomlNode::boolean)? == Some(true);
    Ok(Finding {
        function: function_name(fields.required("function")?)?,
        code: words("code")?,
        detail: words("detail")?,
        evidence: words("evidence")?,
        objection: is_contrived.then_some(words("reason")?),
        ..Finding::new(finding_kind(fields.required("kind")?)?, scenario(&fields)?)
    })
}

fn finding_kind(node: TomlNode) -> Result<FindingKind> {
    let stored = node.text()?;
    let kind = FindingKind::NAMES.iter().find(|(_, name)| *name == stored);
    kind.map(|(kind, _)| *kind).ok_or_else(|| {
        node.must_be(format_args!(
            "one of: {}",
            FindingKind::NAMES.map(|(_, name)| name).join(", ")
        ))
    })
}

fn scenario(fields: &TomlTable) -> Result<Scenario> {
    Ok(Scenario {
        objects: fields.entries("objects", object)?,
        assignments: fields.entries("set", |node| Ok((key_path(node)?, value::input(node)?)))?,
        scripts: fields.entries("stubs", script)?,
        failing_allocations: fields
            .items("failing_allocations", |node| node.integer(1..=u32::MAX))?,
        calls: calls(fields.required("calls")?)?,
        observers: fields.items("observers", call)?,
        clean_up: fields.items("clean_up", call)?,
        is_public: fields.optional("public", TomlNode::boolean)?.unwrap_or(false),
    })
}

fn object(node: TomlNode) -> Result<Object> {
    let fields = node.fields(&["type", "len", "flexible_len", "heap"])?;
    Ok(Object {
        name: key_identifier(node)?,
        ty: type_spelling(fields.required("type")?)?,
        len: fields.optional("len", |node| node.integer(0..=MAX_LEN))?,
        flexible_len: fields
            .optional("flexible_len", |node| node.integer(0..=MAX_LEN))?
            .unwrap_or(0),
        on_heap: fields.optional("heap", TomlNode::boolean)?.unwrap_or(false),
    })
}

fn type_spelling(node: TomlNode) -> Result<String> {
    let spelling = node.text()?;
    let is_allowed = |c| is_identifier_char(c) || " *()[],.:<>&-".contains(c);
    if spelling.starts_with(is_identifier_char) && spelling.chars().all(is_allowed) {
        Ok(spelling.to_owned())
    } else {
        Err(node.must_be(format_args!("a C type, not {spelling:?}")))
    }
}

fn script(node: TomlNode) -> Result<Script> {
    let fields = node.fields(&["returns", "writes"])?;
    Ok(Script {
        stub: key_identifier(node)?,
        returns: fields.items("returns", run)?.concat(),
        writes: fields
            .entries("writes", |node| Ok((key_parameter(node)?, node.items(value::input)?)))?,
    })
}

/// A result, or `{ value = 1, times = 99 }`.
fn run(node: TomlNode) -> Result<Vec<Value>> {
    if !node.value.is_table() {
        return Ok(vec![value::input(node)?]);
    }
    let fields = node.fields(&["value", "times"])?;
    Ok(vec![
        value::input(fields.required("value")?)?;
        fields.required("times")?.integer(1..=MAX_LEN as usize)?
    ])
}

fn calls(node: TomlNode) -> Result<Vec<Call>> {
    let calls = node.items(call)?;
    if calls.is_empty() { Err(node.must_be("an array of at least one call")) } else { Ok(calls) }
}

fn call(node: TomlNode) -> Result<Call> {
    let fields = node.fields(&["set", "function", "arguments", "result", "repeat"])?;
    Ok(Call {
        sets: fields.entries("set", |node| Ok((key_path(node)?, value::input(node)?)))?,
        function: function_name(fields.required("function")?)?,
        arguments: fields
            .entries("arguments", |node| Ok((key_identifier(node)?, value::input(node)?)))?,
        result: fields.optional("result", identifier)?,
        repeat: fields.optional("repeat", |node| node.integer(1..=MAX_REPEAT))?.unwrap_or(1),
    })
}

fn expected(node: TomlNode) -> Result<Expected> {
    let fields = node.fields(&[
        "trap",
        "status",
        "values",
        "freed",
        "stub_counts",
        "stub_calls",
        "stub_digests",
        "frees_all",
    ])?;
    Ok(Expected {
        trap: trap(&fields)?,
        values: fields.entries("values", |node| Ok((key_path(node)?, value::expected(node)?)))?,
        freed: fields.items("freed", identifier)?,
        stub_counts: fields.entries("stub_counts", stub_count)?,
        stub_calls: fields.items("stub_calls", text)?,
        stub_digests: fields.items("stub_digests", text)?,
        frees_all: fields.optional("frees_all", TomlNode::boolean)?.unwrap_or(false),
    })
}

fn stub_count(node: TomlNode) -> Result<(String, u32)> {
    Ok((key_identifier(node)?, node.integer(0..=u32::MAX)?))
}

fn difference(node: TomlNode) -> Result<Difference> {
    let fields = node.fields(&[
        "skip",
        "values",
        "absent",
        "freed",
        "stub_counts",
        "stub_calls",
        "stub_digests",
    ])?;
    let path = |node: TomlNode| value::path(node.text()?).ok_or_else(|| node.must_be("a path"));
    let reason = |node: TomlNode| match text(node)? {
        reason if reason.trim().is_empty() => Err(node.must_be("the reason for skipping the test")),
        reason => Ok(reason),
    };
    Ok(Difference {
        toolchain: node.key.to_owned(),
        skip: fields.optional("skip", reason)?,
        values: fields.entries("values", |node| Ok((key_path(node)?, value::expected(node)?)))?,
        absent: fields.items("absent", path)?,
        freed: fields.optional("freed", |node| node.items(identifier))?,
        stub_counts: fields
            .optional("stub_counts", |_| fields.entries("stub_counts", stub_count))?,
        stub_calls: fields.optional("stub_calls", |node| node.items(text))?,
        stub_digests: fields.optional("stub_digests", |node| node.items(text))?,
    })
}

fn trap(fields: &TomlTable) -> Result<Option<Trap>> {
    if let (None, Some(status)) = (fields.get("trap"), fields.get("status")) {
        return Err(status.problem("`status` means nothing without `trap`", REPAIR));
    }
    let status = fields.optional("status", |node| node.integer(i32::MIN..=i32::MAX))?;
    Ok(fields.optional("trap", trap_name)?.map(|name| Trap { name, status }))
}

pub(crate) fn text(node: TomlNode) -> Result<String> {
    node.text().map(str::to_owned)
}

/// In C++ it is qualified, and may hold types.
fn function_name(node: TomlNode) -> Result<String> {
    let is_allowed = |character: char| !character.is_control() && !";{}".contains(character);
    match node.text()? {
        name if name.starts_with(is_identifier_char) && name.chars().all(is_allowed) => {
            Ok(name.to_owned())
        }
        _ => identifier(node),
    }
}

fn trap_name(node: TomlNode) -> Result<String> {
    match node.text()? {
        name if name.starts_with(evocov_model::cxx::THROWN) && !name.contains(char::is_control) => {
            Ok(name.to_owned())
        }
        _ => identifier(node),
    }
}

fn identifier(node: TomlNode) -> Result<String> {
    match node.text()? {
        name if is_identifier(name) => Ok(name.to_owned()),
        other => Err(node.must_be(format_args!("a C identifier, not {other:?}"))),
    }
}

fn key_identifier(node: TomlNode) -> Result<String> {
    let name = is_identifier(node.key).then(|| node.key.to_owned());
    name.ok_or_else(|| node.must_be("a C identifier"))
}

fn key_path(node: TomlNode) -> Result<Path> {
    value::path(node.key).ok_or_else(|| node.must_be("a path, such as \"list->items[2].size\""))
}

fn key_parameter(node: TomlNode) -> Result<u32> {
    match node.key.parse() {
        Ok(number) if !node.key.starts_with(['0', '+']) => Ok(number),
        _ => Err(node.must_be("the number of a parameter, counted from 1")),
    }
}
