//! Findings as the terminal shows them.

use evocov_model::case::Finding;
use evocov_model::results::Generation;

use crate::detail::Detail;
use crate::merge;
use crate::text::{count, shorten};

const REPRODUCER_WIDTH: usize = 160;
/// A summary shows no more lines of one reproducer.
const MOST_SOURCE_LINES: usize = 30;

/// Contrived findings are only counted unless asked for: false alarms make people stop reading.
pub(crate) fn paragraph(generation: &Generation, detail: Detail) -> Vec<String> {
    let (contrived, real): (Vec<_>, Vec<_>) =
        merge::findings(generation).into_iter().partition(|(_, finding)| finding.is_contrived());
    let mut lines = Vec::new();
    if !real.is_empty() {
        lines.push(format!("{}:", count(real.len(), "finding", "findings")));
        lines.extend(real.iter().flat_map(|(file, found)| finding(file, found)));
        let pronoun = if real.len() == 1 { "it" } else { "them" };
        lines.push(format!(
            "To run {pronoun} under the sanitizers: {}",
            generation.findings_command
        ));
    }
    if !contrived.is_empty() {
        let number = count(contrived.len(), "finding needs", "findings need");
        let end = detail.heading_end();
        lines.push(format!("{number} an invented state or an invalid argument{end}"));
    }
    if detail == Detail::Listed {
        lines.extend(contrived.iter().flat_map(|(file, found)| finding(file, found)));
    }
    lines
}

pub(crate) fn finding(file: &str, finding: &Finding) -> Vec<String> {
    lines(file, finding, MOST_SOURCE_LINES)
}

/// One finding with the whole of its reproducer. `file` is for one that has no location.
pub fn finding_text(file: &str, finding: &Finding) -> String {
    let file = finding.location.as_ref().map_or(file, |location| &location.file);
    lines(file, finding, usize::MAX).into_iter().map(|line| line + "\n").collect()
}

/// The first is as a compiler would say it, so that editors and CI servers can follow it.
fn lines(file: &str, finding: &Finding, most_source_lines: usize) -> Vec<String> {
    let numbers = finding
        .location
        .iter()
        .flat_map(|location| [location.line].into_iter().chain(finding.column));
    let place = String::from_iter(numbers.map(|number| format!(":{number}")));
    let level = if finding.is_contrived() { "note" } else { "warning" };
    let (kind, function, detail) = (finding.kind.name(), &finding.function, &finding.detail);
    let colon = if detail.is_empty() { "" } else { ": " };

    let mut body = Vec::from_iter(finding.source.lines().map(str::to_owned));
    if body.is_empty() || body.len() > most_source_lines {
        body = vec![shorten(&finding.reproducer.to_string(), REPRODUCER_WIDTH)];
    }
    let comment = |words: &str| format!("/* {} */", words.replace("*/", "* /"));
    if !finding.evidence.is_empty() && finding.evidence != finding.detail {
        body.push(comment(&finding.evidence));
    }
    let reason = finding.objection.iter().filter(|reason| !reason.is_empty());
    body.extend(reason.map(|reason| comment(&format!("Contrived: {reason}."))));
    let head = format!("{file}{place}: {level}: {kind} in {function}{colon}{detail}");
    [head].into_iter().chain(body.into_iter().map(|line| format!("    {line}"))).collect()
}
