//! The pages that list the gaps, the findings and the facts for an audit.

use std::collections::BTreeMap;

use evocov_model::case::Finding;
use evocov_templates::Template;
use serde_json::{Value, json};

use super::{HtmlSite, Page, PageLink};
use crate::view::{AuditFacts, GoalStatus};

impl HtmlSite<'_> {
    pub(super) fn gaps(&self) -> Page {
        let (report, mut groups) =
            (self.report, BTreeMap::<GoalStatus, BTreeMap<usize, Vec<_>>>::new());
        for (number, function) in report.functions.iter().enumerate() {
            let all = 0..function.goals.len();
            for goal in all.filter(|index| function.goals[*index].status != GoalStatus::Covered) {
                groups
                    .entry(function.goals[goal].status)
                    .or_default()
                    .entry(number)
                    .or_default()
                    .push(self.goal(number, goal, false));
            }
        }
        let groups = groups.iter().map(|(status, functions)| {
            let own = functions.iter().map(|(number, goals)| json!({ "link": self.function_link(*number), "file": self.file_link(self.file_of(*number)), "goals": goals }));
            json!({ "status": status, "count": functions.values().map(Vec::len).sum::<usize>(), "functions": Vec::from_iter(own) })
        });
        let notes = report
            .results
            .iter()
            .enumerate()
            .filter_map(|(at, result)| Some((self.function_link(at), result.note.as_ref()?)));
        let refusals = report.results.iter().enumerate().flat_map(|(at, result)| {
            result
                .refusals
                .iter()
                .map(move |(criterion, reason)| (self.function_link(at), criterion, reason))
        });
        let page = json!({ "groups": Vec::from_iter(groups), "notes": Vec::from_iter(notes), "refusals": Vec::from_iter(refusals), "unseen": crate::json::unseen(report) });
        self.page("gaps.html", Template::Gaps, "Gaps", page)
    }

    pub(super) fn finding(&self, file: &str, finding: &Finding) -> Value {
        let line = finding.location.as_ref().map(|location| location.line);
        let href = self
            .report
            .site_of(file, finding)
            .map(|index| format!("{}#L{}", self.functions[index], line.unwrap_or(0)));
        let numbers = line.into_iter().chain(finding.column).map(|number| format!(":{number}"));
        let mut value = crate::json::finding(file, finding);
        value["link"] = json!(PageLink {
            text: file.to_owned() + &String::from_iter(numbers),
            href: href.unwrap_or_default()
        });
        value
    }

    pub(super) fn findings(&self) -> Page {
        let group = |contrived: bool| {
            let own = self
                .report
                .findings
                .iter()
                .filter(|(_, finding)| finding.is_contrived() == contrived);
            Vec::from_iter(own.map(|(file, finding)| self.finding(file, finding)))
        };
        self.page(
            "findings.html",
            Template::Findings,
            "Findings",
            json!({ "real": group(false), "contrived": group(true) }),
        )
    }

    pub(super) fn audit(&self) -> Page {
        let audit = AuditFacts::of(self.report);
        let linked = |groups: &BTreeMap<&str, Vec<usize>>| {
            let links = |tests: &[usize]| {
                Vec::from_iter(tests.iter().map(|test| {
                    (self.test_link(*test), self.report.tests[*test].failure.is_some())
                }))
            };
            json!(Vec::from_iter(groups.iter().map(|(name, tests)| (name, links(tests)))))
        };
        let criteria = Vec::from_iter(self.report.criteria());
        let page = json!({ "tags": linked(&audit.tags), "scripted": linked(&audit.scripted_callees), "criteria": criteria, "audit": audit });
        self.page("audit.html", Template::Audit, "Audit", page)
    }
}
