//! A suite as text. The layout is fixed here, line by line, because diffs of it are reviewed.

use std::fmt::Display;

use evocov_model::case::{
    Call, Expected, Finding, Object, Scenario, Script, Test, UnitSuite, Value,
};
use evocov_model::difference::Difference;
use evocov_model::past::{Basis, PastSearch};
use evocov_model::results::BranchStatus;
use toml_writer::{ToTomlKey, TomlKeyBuilder};

use crate::value::{self, list, string};
use crate::{FORMAT, HEADER};

/// A unit's own file, which has its tests and its real findings.
pub(crate) fn suite(suite: &UnitSuite) -> String {
    let mut out = SuiteWriter { text: format!("{HEADER}\n"), is_inline: false };
    out.comments(&suite.comments);
    out.line("format", FORMAT);
    out.line("unit", string(&suite.unit));
    let abi = [
        format!("pointer_bits = {}", suite.abi.pointer_bits),
        format!("long_bits = {}", suite.abi.long_bits),
        format!("char_signed = {}", suite.abi.char_signed),
        format!("big_endian = {}", suite.abi.big_endian),
    ];
    out.line("abi", table(&abi));
    out.one_a_line("new_findings", suite.new_findings.iter().map(|words| string(words)).collect());
    for (record, names) in &suite.fields {
        out.line(format_args!("fields.{}", key(record)), strings(names));
    }
    if suite.renamings > 0 {
        out.line("renamings", suite.renamings);
    }
    for (thing, prints) in &suite.private_things {
        out.line(format_args!("private.{}", key(thing)), string(prints));
    }
    for test in &suite.tests {
        out.test(test);
    }
    for finding in suite.findings.iter().filter(|finding| !finding.is_contrived()) {
        out.text.push_str("\n[[finding]]\n");
        out.finding(finding);
    }
    out.text
}

/// For the side file: what is remembered of one function, as a table on one line.
pub(crate) fn records_of_function(search: Option<&PastSearch>, findings: &[&Finding]) -> String {
    inline(|out| {
        if let Some(search) = search {
            out.line("search", inline(|out| out.search(search)));
        }
        let findings = findings.iter().map(|finding| inline(|out| out.finding(finding)));
        out.one_a_line("findings", findings.collect());
    })
}

fn inline(write: impl FnOnce(&mut SuiteWriter)) -> String {
    let mut out = SuiteWriter { text: String::new(), is_inline: true };
    write(&mut out);
    format!("{{ {} }}", out.text)
}

/// A test as it stands in its file.
pub fn test_text(test: &Test) -> String {
    let mut out = SuiteWriter { text: String::new(), is_inline: false };
    out.test(test);
    out.text
}

struct SuiteWriter {
    text: String,
    /// It writes the inside of an inline table, so commas stand for the ends of lines.
    is_inline: bool,
}

impl SuiteWriter {
    fn test(&mut self, test: &Test) {
        self.text.push('\n');
        self.comments(&test.comments);
        self.text.push_str("[[test]]\n");
        self.line("name", string(&test.name));
        self.line("function", string(&test.function));
        self.text("covers", &test.covers);
        self.text("named_after", &test.named_after);
        if let Some(reason) = &test.retired {
            self.line("retired", string(reason));
        }
        self.text("note", &test.note);
        for (key, words) in [("tags", &test.tags), ("new_fields", &test.new_fields)] {
            if !words.is_empty() {
                self.line(key, strings(words));
            }
        }
        if test.stays_internal && !test.scenario.is_public {
            self.line("public", false);
        }
        self.scenario(&test.scenario);
        if !test.is_unrecorded && test.expected == Expected::default() {
            self.line("expect", "{}");
        }
        self.expected(&test.expected);
        for difference in &test.differences {
            self.difference(difference);
        }
    }

    fn comments(&mut self, comments: &[String]) {
        self.text.extend(comments.iter().map(|comment| format!("#{comment}\n")));
    }

    fn search(&mut self, search: &PastSearch) {
        self.line("function", string(&search.function));
        self.line("budget", search.budget);
        if let Some(Basis { seed, options }) = search.basis {
            self.line("seed", seed);
            self.line("options", string(&format!("{options:016x}")));
        }
        if !search.criteria.is_empty() {
            self.line(
                "criteria",
                list(search.criteria.iter().map(|criterion| string(criterion.name()))),
            );
        }
        if search.spent > 0 {
            self.line("spent", search.spent);
        }
        let found = Vec::from_iter(search.found.iter().map(|(finder, times)| {
            format!("{} = {}", finder.name(), list(times.iter().map(u64::to_string)))
        }));
        if !found.is_empty() {
            self.line("found", table(&found));
        }
        for (goal, status) in &search.missed {
            let mut fields = Vec::new();
            if *status == BranchStatus::FindingOnly {
                fields.push("finding_only = true".to_owned());
            } else if *status == BranchStatus::ContrivedOnly {
                fields.push("contrived_only = true".to_owned());
            } else if let BranchStatus::Infeasible { assumes_bounds } = status {
                fields.push("infeasible = true".to_owned());
                if *assumes_bounds {
                    fields.push("assumes_bounds = true".to_owned());
                }
            } else if let BranchStatus::NeedsRoom(input) = status {
                fields.push(format!("needs_room = {}", string(input)));
            } else if let BranchStatus::Open(Some(miss)) = status {
                fields.extend(miss.not_within.map(|rounds| format!("not_within = {rounds}")));
                fields.push(format!("distance = {}", value::write(&Value::Float(miss.distance))));
                if miss.blocked_at != *goal {
                    fields.push(format!("approach_level = {}", miss.approach_level));
                    fields.push(format!("blocked_at = {}", string(&miss.blocked_at)));
                }
            }
            self.line(format_args!("missed.{}", key(goal)), table(&fields));
        }
        if !search.unmet.is_empty() {
            self.line("unmet", list(search.unmet.iter().map(u16::to_string)));
        }
        let nearest = search.nearest.iter().map(|(goal, input)| {
            inline(|out| {
                out.line("goal", string(goal));
                out.scenario(input);
            })
        });
        self.one_a_line("nearest", nearest.collect());
    }

    fn finding(&mut self, finding: &Finding) {
        self.line("kind", string(finding.kind.name()));
        self.line("function", string(&finding.function));
        self.text("code", &finding.code);
        self.text("detail", &finding.detail);
        self.text("evidence", &finding.evidence);
        if let Some(objection) = &finding.objection {
            self.line("contrived", true);
            self.text("reason", objection);
        }
        self.scenario(&finding.reproducer);
    }

    fn scenario(&mut self, scenario: &Scenario) {
        if scenario.is_public {
            self.line("public", true);
        }
        for declared in &scenario.objects {
            self.line(format_args!("objects.{}", key(&declared.name)), object(declared));
        }
        for (path, value) in &scenario.assignments {
            self.line(format_args!("set.{}", key(path)), value::write(value));
        }
        for script in &scenario.scripts {
            self.script(script);
        }
        if !scenario.failing_allocations.is_empty() {
            let numbers = scenario.failing_allocations.iter().map(u32::to_string);
            self.line("failing_allocations", list(numbers));
        }
        self.one_a_line("calls", scenario.calls.iter().map(call).collect());
        self.one_a_line("observers", scenario.observers.iter().map(call).collect());
        self.one_a_line("clean_up", scenario.clean_up.iter().map(call).collect());
    }

    fn script(&mut self, script: &Script) {
        let stub = format!("stubs.{}", key(&script.stub));
        if !script.returns.is_empty() {
            let run = |(value, times)| match times {
                1 => value::write(value),
                _ => format!("{{ value = {}, times = {times} }}", value::write(value)),
            };
            self.line(format_args!("{stub}.returns"), list(script.runs().map(run)));
        } else if script.writes.is_empty() {
            // Having a script at all can be what makes a function a stub.
            self.line(&stub, "{}");
        }
        for (parameter, objects) in &script.writes {
            self.line(format_args!("{stub}.writes.{parameter}"), values(objects));
        }
    }

    fn expected(&mut self, expected: &Expected) {
        if let Some(trap) = &expected.trap {
            self.line("expect.trap", string(&trap.name));
            if let Some(status) = trap.status {
                self.line("expect.status", status);
            }
        }
        for (path, value) in &expected.values {
            self.line(format_args!("expect.values.{}", key(path)), value::write(value));
        }
        self.one_a_line("expect.freed", expected.freed.iter().map(|name| string(name)).collect());
        for (stub, count) in &expected.stub_counts {
            self.line(format_args!("expect.stub_counts.{}", key(stub)), count);
        }
        let stub_calls = expected.stub_calls.iter().map(|call| string(call));
        self.one_a_line("expect.stub_calls", stub_calls.collect());
        let digests = expected.stub_digests.iter().map(|digest| string(digest));
        self.one_a_line("expect.stub_digests", digests.collect());
        if expected.frees_all {
            self.line("expect.frees_all", true);
        }
    }

    fn difference(&mut self, difference: &Difference) {
        let on = format!("on.{}", key(&difference.toolchain));
        if let Some(reason) = &difference.skip {
            self.line(format_args!("{on}.skip"), string(reason));
        }
        for (path, value) in &difference.values {
            self.line(format_args!("{on}.values.{}", key(path)), value::write(value));
        }
        let absent = difference.absent.iter().map(|path| string(&path.to_string()));
        self.one_a_line(&format!("{on}.absent"), absent.collect());
        if let Some(counts) = &difference.stub_counts {
            let counts = counts.iter().map(|(stub, count)| format!("{} = {count}", key(stub)));
            self.line(format_args!("{on}.stub_counts"), table(&Vec::from_iter(counts)));
        }
        for (name, items) in [
            ("freed", &difference.freed),
            ("stub_calls", &difference.stub_calls),
            ("stub_digests", &difference.stub_digests),
        ] {
            let key = format!("{on}.{name}");
            match items.as_deref() {
                None => {}
                Some([]) => self.line(key, "[]"),
                Some(items) => {
                    self.one_a_line(&key, items.iter().map(|item| string(item)).collect())
                }
            }
        }
    }

    fn line(&mut self, key: impl Display, value: impl Display) {
        let (before, after) = match self.is_inline {
            true if self.text.is_empty() => ("", ""),
            true => (", ", ""),
            false => ("", "\n"),
        };
        self.text.push_str(&format!("{before}{key} = {value}{after}"));
    }

    fn text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.line(key, string(text));
        }
    }

    fn one_a_line(&mut self, key: &str, items: Vec<String>) {
        match items.as_slice() {
            [] => {}
            [only] => self.line(key, format_args!("[{only}]")),
            _ if self.is_inline => self.line(key, list(items.into_iter())),
            _ => self.line(key, format_args!("[\n    {},\n]", items.join(",\n    "))),
        }
    }
}

fn object(object: &Object) -> String {
    let mut fields = vec![format!("type = {}", string(&object.ty))];
    fields.extend(object.len.map(|len| format!("len = {len}")));
    if object.flexible_len > 0 {
        fields.push(format!("flexible_len = {}", object.flexible_len));
    }
    if object.on_heap {
        fields.push("heap = true".to_owned());
    }
    table(&fields)
}

fn call(call: &Call) -> String {
    let mut fields = vec![format!("function = {}", string(&call.function))];
    if !call.sets.is_empty() {
        let sets = call
            .sets
            .iter()
            .map(|(path, value)| format!("{} = {}", key(path), value::write(value)));
        fields.insert(0, format!("set = {}", table(&Vec::from_iter(sets))));
    }
    if !call.arguments.is_empty() {
        let argument =
            |(name, value): &(String, Value)| format!("{} = {}", key(name), value::write(value));
        let arguments: Vec<_> = call.arguments.iter().map(argument).collect();
        fields.push(format!("arguments = {}", table(&arguments)));
    }
    fields.extend(call.result.iter().map(|name| format!("result = {}", string(name))));
    if call.repeat != 1 {
        fields.push(format!("repeat = {}", call.repeat));
    }
    table(&fields)
}

fn values(values: &[Value]) -> String {
    list(values.iter().map(value::write))
}

fn strings(words: &[String]) -> String {
    list(words.iter().map(|word| string(word)))
}

fn table(fields: &[String]) -> String {
    if fields.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", fields.join(", ")) }
}

fn key(name: &impl Display) -> String {
    let name = name.to_string();
    let builder = TomlKeyBuilder::new(&name);
    builder.as_unquoted().unwrap_or_else(|| builder.as_basic()).to_toml_key()
}
