//! `evocov findings`.

use std::collections::BTreeSet;

use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::case::Finding;
use evocov_model::ids::UnitId;
use evocov_search::unit::UnitUnderTest;
use evocov_suite::Store;

use crate::as_emitted::AsEmitted;
use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::instrument::Instrumenter;
use crate::options::{Common, SearchOptions, Selection};
use crate::sources::{ReadOptions, Sources};
use crate::{findings, search_settings};

pub struct FindingsOptions {
    pub selection: Selection,
    /// List the contrived ones too.
    pub contrived: bool,
}

pub fn run(common: &Common, options: &FindingsOptions) -> Result<CommandStatus> {
    let sources =
        Sources::load(common, ReadOptions::of(&options.selection.files), &common.progress())?;
    let (subject, store, is_selected) =
        (sources.subject(), Store::open(&sources.suite)?, options.selection.matcher());
    let is_wanted = |finding: &Finding| {
        is_selected(&finding.function) && (options.contrived || !finding.is_contrived())
    };
    let mut stored = Vec::new();
    for &unit in &sources.selected {
        let own = sources.suite_of(&subject, &store, unit)?.map(|suite| suite.findings);
        let own = Vec::from_iter(own.into_iter().flatten().filter(is_wanted));
        stored.extend((!own.is_empty()).then_some((unit, own)));
    }
    if stored.is_empty() {
        print(&format!("{} has no such finding.\n", sources.suite.display()));
        return Ok(report(&sources.problems));
    }

    let search = SearchOptions { no_mutants: true, ..SearchOptions::default() };
    let settings = search_settings::settings(&sources, &search)?;
    let programs =
        Instrumenter::new(&sources, &subject, stored.iter().map(|(unit, _)| *unit), false)
            .into_programs()?;
    let verifier = &Verifier::new(&subject, sources.harness_settings())?;
    let label = |(unit, _): &(UnitId, _)| TaskLabel::new("findings", &subject.units[*unit].name);
    let judged = graph::map(&stored, label, |(unit, own)| {
        let (name, target) = (&subject.units[*unit].name, programs.target(*unit)?);
        let (tested, as_emitted) =
            (UnitUnderTest::new(name, &target, &settings), AsEmitted { verifier, unit: *unit });
        let mut judged = evocov_testgen::judge(&tested, &programs, &as_emitted, own.clone())?;
        findings::present(&subject, sources.harness_settings(), *unit, &mut judged);
        Ok((name, judged))
    });

    // Each unit that leads to a fault in another has stored it.
    let cause = |finding: &Finding| (finding.kind, finding.function.clone(), finding.code.clone());
    let (mut printed, mut failing) = (BTreeSet::new(), 0);
    for (name, judged) in judged.into_iter().collect::<Result<Vec<_>>>()? {
        for finding in judged.iter().filter(|finding| is_wanted(finding)) {
            if printed.insert((cause(finding), finding.location.clone(), finding.is_contrived())) {
                print(&evocov_report::finding_text(name, finding));
                failing += usize::from(!finding.is_contrived());
            }
        }
    }
    let shown = stored.iter().flat_map(|(_, own)| own).filter(|finding| !finding.is_contrived());
    let shown = BTreeSet::from_iter(shown.map(cause)).len();
    print(&format!("Reproducers that fail: {failing} of {}.\n", shown.max(failing)));
    Ok(report(&sources.problems).max(CommandStatus::failed_if(failing > 0)))
}
