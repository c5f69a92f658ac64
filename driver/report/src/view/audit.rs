//! What an assessor must know to judge the tests: how they were made, and where they depart from the product.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Report;

#[derive(Serialize)]
pub(crate) struct AuditFacts<'a> {
    pub tools: BTreeMap<&'a str, &'a str>,
    pub settings_file: Option<&'a str>,
    pub settings: Option<&'a str>,
    pub seeds: BTreeSet<u64>,
    pub budgets: BTreeSet<u64>,
    pub flags: &'a BTreeMap<String, Vec<String>>,
    pub sha256: &'a BTreeMap<String, String>,
    pub tolerated: Vec<&'static str>,
    pub target_notes: &'a [String],
    pub stubs: BTreeSet<&'a str>,
    /// The project's own functions whose results tests make up, with those tests.
    pub scripted_callees: BTreeMap<&'a str, Vec<usize>>,
    pub seams: &'a BTreeMap<String, Vec<u32>>,
    pub ports: &'a [String],
    pub tags: BTreeMap<&'a str, Vec<usize>>,
    /// The sources that the report says nothing of, with the reasons.
    pub left_out: BTreeMap<&'a str, &'a str>,
}

impl<'a> AuditFacts<'a> {
    pub fn of(report: &Report<'a>) -> Self {
        let (audit, generation) = (&report.survey.audit, &report.survey.generation);
        let variants = report.functions.iter().flat_map(|function| &function.variants);
        let searches = variants.filter_map(|variant| variant.evidence.search.as_ref());
        let (mut scripted_callees, mut tags) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (number, case) in report.tests.iter().enumerate() {
            for script in &case.test.scenario.scripts {
                if audit.callees.contains(&script.stub) {
                    scripted_callees.entry(script.stub.as_str()).or_default().push(number);
                }
            }
            for tag in &case.test.tags {
                tags.entry(tag.as_str()).or_default().push(number);
            }
        }
        let left_out = generation.problems.iter().chain(&generation.skipped);
        Self {
            tools: audit.tools.iter().map(|(name, version)| (&**name, &**version)).collect(),
            settings_file: audit.settings.as_ref().map(|(file, _)| file.as_str()),
            settings: audit.settings.as_ref().map(|(_, text)| text.as_str()),
            seeds: searches.clone().filter_map(|search| Some(search.basis?.seed)).collect(),
            budgets: searches.map(|search| search.budget).collect(),
            flags: &audit.flags,
            sha256: &audit.hashes,
            tolerated: generation.tolerated.iter().map(|kind| kind.name()).collect(),
            target_notes: &generation.target_notes,
            stubs: generation
                .units
                .iter()
                .flat_map(|unit| &unit.stubs)
                .map(String::as_str)
                .collect(),
            scripted_callees,
            seams: &audit.seams,
            ports: &audit.ports,
            tags,
            left_out: left_out.map(|problem| (&*problem.place, &*problem.cause)).collect(),
        }
    }
}
