//! Findings as SARIF 2.1.0.

use std::collections::BTreeSet;

use evocov_model::case::Finding;
use evocov_model::stable_hash;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::view::Report;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

pub fn sarif(report: &Report) -> String {
    let kinds = BTreeSet::from_iter(report.findings.iter().map(|(_, finding)| finding.kind));
    let rules = kinds
        .iter()
        .map(|kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.meaning() } }));
    let root =
        format!("file://{}/", encoded(report.survey.root.to_string_lossy().trim_end_matches('/')));
    let all = json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "evocov", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules) } },
            "originalUriBaseIds": { "SRCROOT": { "uri": root } },
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(report.findings.iter().map(|(file, finding)| result(report, file, finding))),
        }],
    });
    format!("{all:#}\n")
}

fn encoded(path: &str) -> String {
    utf8_percent_encode(path, IN_PATH).to_string()
}

/// Braces would be placeholders, and `[0](x)` a link.
fn escaped(message: &str) -> String {
    message.replace('{', "{{").replace('}', "}}").replace("](", "]\\(")
}

fn result(report: &Report, file: &str, finding: &Finding) -> Value {
    let (kind, function) = (finding.kind.name(), &finding.function);
    let detail = if finding.detail.is_empty() { finding.kind.meaning() } else { &finding.detail };
    let text = format!("{kind} in {function}: {detail}. Input: {}", finding.reproducer);
    let root = &report.survey.root;
    let path =
        report.survey.sources.get(file).map_or(root.join(file), |source| source.path.clone());
    let artifact = match path.strip_prefix(root) {
        Ok(below) => json!({ "uri": encoded(&below.to_string_lossy()), "uriBaseId": "SRCROOT" }),
        Err(_) => json!({ "uri": format!("file://{}", encoded(&path.to_string_lossy())) }),
    };
    let mut place = json!({ "artifactLocation": artifact });
    if let Some(location) = &finding.location {
        place["region"] =
            json!({ "startLine": location.line, "startColumn": finding.column.unwrap_or(1) });
    }
    let identity = stable_hash(0, [kind, function, &finding.code].join("\0").as_bytes());
    json!({
        "ruleId": kind,
        "level": if finding.is_contrived() { "note" } else { "warning" },
        "message": { "text": escaped(&text) },
        "locations": [{ "physicalLocation": place, "logicalLocations": [{ "name": function, "kind": "function" }] }],
        "partialFingerprints": { "evocov/v1": format!("{identity:016x}") },
    })
}
