//! A unit's section of the side file: its searches and its contrived findings.
//!
//! Each function has one line, which changes only if its search ends otherwise than before. What
//! changes with every edit, the fingerprints of the code, stands apart on the first line.

use std::collections::BTreeSet;

use evocov_model::case::{Finding, UnitSuite};
use evocov_model::past::PastSearch;
use evocov_model::{Result, stable_hash};

use crate::node::{SuiteText, TomlNode};
use crate::value::{list, string};
use crate::{read, write};

pub(crate) fn text(suite: &UnitSuite) -> String {
    let contrived = || suite.findings.iter().filter(|finding| finding.is_contrived());
    let searched = suite.searches.iter().map(|search| &search.function);
    let functions = BTreeSet::from_iter(searched.chain(contrived().map(|own| &own.function)));
    let (mut lines, mut stamps) = (String::new(), Vec::new());
    for function in functions {
        let search = suite.searches.iter().find(|search| search.function == *function);
        if let Some(PastSearch { fingerprint, grounds, .. }) = search {
            stamps.push(match grounds {
                Some(grounds) => format!("{fingerprint}:{grounds}"),
                None => fingerprint.clone(),
            });
        }
        let findings = Vec::from_iter(contrived().filter(|own| own.function == *function));
        lines += &format!("of = {}\n", write::records_of_function(search, &findings));
    }
    if lines.is_empty() {
        return lines;
    }
    let code = list(stamps.iter().map(|stamp| string(stamp)));
    format!("of = {{ sum = \"{}\", code = {code} }}\n{lines}", checksum(&lines))
}

/// Adds what a section holds to the suite, in place of any records in the unit's own file. A section
/// that is not as it was written, as after a merge of two versions, says nothing.
pub(crate) fn add_to(suite: &mut UnitSuite, section: &str) {
    let Some((searches, findings)) = parse(section) else { return };
    suite.searches.retain(|old| searches.iter().all(|new| new.function != old.function));
    suite.searches.extend(searches);
    for finding in findings {
        if !suite.findings.contains(&finding) {
            suite.findings.push(finding);
        }
    }
}

/// It ties the fingerprints to the very records that they were written with, proofs among them.
fn checksum(lines: &str) -> String {
    format!("{:016x}", stable_hash(0, lines.as_bytes()))
}

fn parse(section: &str) -> Option<(Vec<PastSearch>, Vec<Finding>)> {
    let (first, lines) = section.split_once('\n')?;
    let (sum, stamps) = parse_line(first, |node| {
        let fields = node.fields(&["sum", "code"])?;
        Ok((read::text(fields.required("sum")?)?, fields.items("code", read::text)?))
    })?;
    if sum != checksum(lines) {
        return None;
    }
    let (mut searches, mut findings, mut stamps) = (Vec::new(), Vec::new(), stamps.iter());
    for line in lines.lines() {
        let (search, contrived) = parse_line(line, |node| {
            let fields = node.fields(&["search", "findings"])?;
            Ok((fields.optional("search", read::search)?, fields.items("findings", read::finding)?))
        })?;
        if let Some(search) = search {
            let mut parts = stamps.next()?.split(':').map(str::to_owned);
            searches.push(PastSearch {
                fingerprint: parts.next()?,
                grounds: parts.next(),
                ..search
            });
        }
        findings.extend(contrived);
    }
    Some((searches, findings))
}

fn parse_line<T>(line: &str, read: impl FnOnce(TomlNode) -> Result<T>) -> Option<T> {
    let source = SuiteText { path: "".as_ref(), bytes: line.as_bytes() };
    let document = source.parse().ok()?;
    TomlNode::root(&source, &document).field("of").and_then(read).ok()
}
