//! Reads what the sanitizers, Valgrind, gdb and a failed `assert` print. A line may have any prefix, such as the time
//! stamp of a CI server, and colours.

use std::sync::LazyLock;

use evocov_model::case::FindingKind::{self, *};
use evocov_model::fault_log::{FaultLog, LoggedFrame};
use regex_lite::Regex;

/// A frame of C++ can be long, but a longer line is no part of a report.
const LONGEST_LINE: usize = 4096;

/// Words of a report with the kinds of finding that they may stand for. The first that a report has counts.
const SYMPTOMS: &[(&str, &[FindingKind])] = &[
    ("ssertion ", &[Assertion]),
    ("use-after-free", &[UseAfterFree]),
    ("double-free", &[DoubleFree]),
    ("double free", &[DoubleFree, InvalidFree]),
    ("attempting free on address", &[InvalidFree]),
    ("Invalid free", &[DoubleFree, InvalidFree]),
    ("invalid pointer", &[InvalidFree]),
    ("detected memory leaks", &[Leak]),
    ("lost in loss record", &[Leak]),
    ("stack-overflow", &[StackOverflow]),
    ("Stack overflow", &[StackOverflow]),
    ("uninitialised", &[Uninitialised]),
    ("uninitialized-value", &[Uninitialised]),
    ("overlap", &[UndefinedBehaviour, OutOfBounds]),
    ("buffer-overflow", &[OutOfBounds, WildPointer]),
    ("buffer-underflow", &[OutOfBounds, WildPointer]),
    ("container-overflow", &[OutOfBounds]),
    ("out of bounds", &[OutOfBounds, WildPointer]),
    ("insufficient space", &[OutOfBounds, WildPointer]),
    ("null pointer", &[NullPointer]),
    ("runtime error", &[UndefinedBehaviour, WildPointer]),
    ("zero page", &[NullPointer]),
    (" free'd\n", &[UseAfterFree]),
    ("a block of size", &[OutOfBounds]),
    ("__assert", &[Assertion]),
    ("FPE", &[UndefinedBehaviour]),
    ("ABRT", &[Assertion, DoubleFree, InvalidFree, OutOfBounds]),
    ("SIGINT", &[Hang]),
    ("SIGALRM", &[Hang]),
    ("libFuzzer: timeout", &[Hang]),
];
/// For a crash of which no more is known.
const ANY_CRASH: &[FindingKind] =
    &[NullPointer, WildPointer, OutOfBounds, UseAfterFree, StackOverflow, Crash];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns of this file are valid")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[mK]"));
/// The line with which a report starts. Its group has the report's words.
static START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:ERROR|WARNING): ((?:\w+Sanitizer|libFuzzer): .*?)(?: on (?:unknown )?(?:address )?0x.*|:? \(?0x.*| \(pc .*)?$",
        r"|(runtime error: .*)",
        r"|==\d+== (Invalid (?:read|write|free|memory).*|Source and destination overlap.*|Conditional jump.*|Use of uninit.*",
        r"|Stack overflow.*|Process terminating with.*|.* (?:definitely|indirectly) lost in loss record.*)",
        r"|(?:received|terminated with) (signal SIG\w+.*)",
        r"|([Aa]ssertion (?:failed: .*|.* failed.*))",
    ))
});
/// Each has some of the groups `function`, `file` and `line`.
static FRAMES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // gdb
        r"#\d+ +(?:0x[0-9a-f]+ in )?(?<function>[^ (].*?) \(.*\)(?: at (?<file>.+):(?<line>\d+)| from .+)?$",
        // The sanitizers, with a source and without.
        r"#\d+ +0x[0-9a-f]+ +in (?<function>(?:.*\)(?: const)?)|[^ ]+) (?<file>[^()]+?):(?<line>\d+)(?::\d+)?$",
        r"#\d+ +0x[0-9a-f]+ +(?:in (?<function>.+?) +)?\([^()]*\+0x[0-9a-f]+\)",
        r"#\d+ +0x[0-9a-f]+ +in (?<function>[^ ]+) (?<file>[^()]+)$",
        // Valgrind
        r"(?:at|by) 0x[0-9A-Fa-f]+: (?<function>.+?)(?: \((?:(?<file>[^()]+):(?<line>\d+)|in [^()]+)\))?$",
    ]
    .map(pattern)
});
/// The one frame that the first line of a report may give: UBSan's, and those of the assertions of glibc, musl, the
/// BSDs and newlib.
static PLACES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"(?<file>[^ :]+):(?<line>\d+):(?:\d+:)? runtime error",
        r"(?<file>[^ :]+):(?<line>\d+): .*Assertion .* failed",
        r"Assertion failed: .* \((?<file>[^ ]+): \w+: (?<line>\d+)\)",
        r"Assertion failed: .* file (?<file>[^ ]+), line (?<line>\d+)",
        r#"assertion .* failed: file "(?<file>[^"]+)", line (?<line>\d+)"#,
    ]
    .map(pattern)
});

/// The reports of a log, in order. A backtrace by itself counts as one of a crash.
pub fn parse(text: &str) -> Vec<FaultLog> {
    let text = COLOUR.replace_all(text, "");
    let lines = Vec::from_iter(
        text.lines().map(|line| line.trim_end()).filter(|line| line.len() <= LONGEST_LINE),
    );
    // The patterns are slow beside a search for words, and most lines of a log are no part of a report.
    let hints = ["Sanitizer", "libFuzzer", "runtime error", "==", "signal", "ssertion"];
    let may_start =
        |line: &str| hints.iter().any(|hint| line.contains(hint)) && !line.contains("SUMMARY");
    let starts = Vec::from_iter(
        (0..lines.len()).filter(|at| may_start(lines[*at]) && words(lines[*at]).is_some()),
    );
    let mut reports = Vec::<FaultLog>::new();
    for (number, start) in starts.iter().enumerate() {
        let next = report(&lines[*start..starts.get(number + 1).copied().unwrap_or(lines.len())]);
        match reports.last_mut() {
            // A debugger's backtrace follows the message of an assertion.
            Some(last)
                if last.kinds == [Assertion]
                    && next.kinds.contains(&Assertion)
                    && next.stack.len() > 1 =>
            {
                last.stack = next.stack
            }
            _ => reports.push(next),
        }
    }
    if reports.is_empty() {
        reports.push(report(&lines));
    }
    reports.retain(|report| !report.stack.is_empty());
    reports
}

fn words(line: &str) -> Option<&str> {
    let groups = START.captures(line)?;
    // gdb shows the text of an assertion among the arguments of a frame.
    if frame(&*FRAMES, line).is_some() {
        return None;
    }
    Some(groups.iter().skip(1).flatten().next()?.as_str())
}

fn frame(patterns: &[Regex], line: &str) -> Option<LoggedFrame> {
    let groups = patterns.iter().find_map(|pattern| pattern.captures(line))?;
    let text = |name| groups.name(name).map(|own| own.as_str().to_owned());
    Some(LoggedFrame {
        function: text("function").filter(|name| !name.starts_with("??")),
        file: text("file"),
        line: text("line").and_then(|digits| digits.parse().ok()),
    })
}

/// `lines` start with the report's first.
fn report(lines: &[&str]) -> FaultLog {
    let first = lines.first().copied().unwrap_or_default();
    let (mut stacks, mut has_ended) = (vec![Vec::new()], false);
    for line in joined(lines) {
        let may_be_frame = line.contains('#') || line.contains(" 0x");
        match may_be_frame.then(|| frame(&*FRAMES, &line)).flatten() {
            // gdb prints the innermost frame once as it stops, and source lines and locals among the others.
            Some(own) if line.contains("#0 ") || (has_ended && !line.contains('#')) => {
                stacks.push(vec![own])
            }
            Some(own) => stacks.last_mut().expect("there is one from the start").push(own),
            None => {
                has_ended = true;
                continue;
            }
        }
        has_ended = false;
    }
    stacks.retain(|stack| !stack.is_empty());
    if stacks.len() > 1 && stacks[0][..] == stacks[1][..1] {
        stacks.remove(0);
    }
    let mut stacks = stacks.into_iter();
    let stack = stacks.next().unwrap_or_else(|| Vec::from_iter(frame(&*PLACES, first)));

    let words = words(first).unwrap_or("a backtrace");
    let is_vague = ["Invalid read", "Invalid write", "SEGV", "signal", "a backtrace"]
        .iter()
        .any(|own| words.contains(own));
    let said = if is_vague { lines.join("\n") + "\n" } else { words.to_owned() };
    let said = said.replace("(recently) free'd", "").replace("Address 0x0 ", "zero page");
    let kinds = SYMPTOMS
        .iter()
        .find(|(symptom, _)| said.contains(symptom))
        .map_or(ANY_CRASH, |(_, kinds)| kinds);
    let says =
        |all: [&str; 2]| lines.iter().take(3).any(|line| all.iter().any(|own| line.contains(own)));
    let is_write = [(true, ["WRITE of", "Invalid write"]), (false, ["READ of", "Invalid read"])];
    FaultLog {
        words: words.to_owned(),
        kinds: kinds.to_vec(),
        is_write: is_write.into_iter().find(|(_, all)| says(*all)).map(|(is_write, _)| is_write),
        stack,
        related: stacks.flatten().collect(),
    }
}

/// gdb breaks a long frame before an argument or before its file.
fn joined(lines: &[&str]) -> Vec<String> {
    let mut all = Vec::<String>::new();
    for line in lines {
        let is_open = |last: &&mut String| {
            let has_file_next = line.trim_start().starts_with("at ") && last.ends_with(')');
            last.starts_with('#')
                && (last.matches('(').count() > last.matches(')').count() || has_file_next)
        };
        match all.last_mut().filter(is_open) {
            Some(last) if line.starts_with(' ') => *last += &format!(" {}", line.trim_start()),
            _ => all.push((*line).to_owned()),
        }
    }
    all
}

#[cfg(test)]
mod tests;
