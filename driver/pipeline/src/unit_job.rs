//! All that `generate` does for one unit: it replays the stored suite, has testgen make new tests
//! and findings, and stores them.

use std::collections::BTreeMap;

use evocov_build::Subject;
use evocov_cache::{CacheEntry, Key};
use evocov_emit::EmitSettings;
use evocov_executor::{Programs, Target};
use evocov_harness::Verifier;
use evocov_model::case::{Finding, Scenario, Test, UnitSuite};
use evocov_model::code::Code;
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, Effort, FunctionResult, UnitResult, Verdict, WORST_CASE};
use evocov_model::{Problem, Result};
use evocov_report::Progress;
use evocov_search::Settings;
use evocov_search::engine::{Aims, SearchState};
use evocov_search::unit::UnitUnderTest;
use evocov_suite::{FieldChanges, Store};
pub use evocov_testgen::unique_name;
use evocov_testgen::{GenerateRequest, Generated};

use crate::as_emitted::AsEmitted;
use crate::taint::Taint;
use crate::{findings, recorder, upkeep};

pub const UNPROBED: &str =
    "it does not compile with probes, so its branches are not searched or counted";

/// What the jobs of all units share.
pub struct UnitJobs<'a> {
    pub subject: &'a Subject<'a>,
    pub programs: &'a Programs<'a>,
    pub verifier: &'a Verifier<'a>,
    pub store: &'a Store,
    pub taint: &'a Taint<'a>,
    pub settings: &'a Settings,
    pub emit_settings: EmitSettings<'a>,
    pub progress: &'a Progress,
}

/// How the stored tests fare today.
#[derive(Default)]
struct Baseline<'s> {
    passing: Vec<&'s Test>,
    failures: Vec<CaseResult>,
    retired: Vec<CaseResult>,
    /// By name, the functions that may get no new tests, each with the reason.
    blocked: BTreeMap<String, String>,
}

impl UnitJobs<'_> {
    pub fn generate(
        &self,
        unit: UnitId,
        functions: &[usize],
        captured: &[Scenario],
    ) -> Result<(UnitResult, Effort)> {
        let (name, code) = (&self.subject.units[unit].name, self.subject.codes[unit]);
        let loaded = load(self.subject, self.store, unit)?;
        let (mut suite, target) = (loaded.clone(), self.programs.target(unit)?);
        upkeep::fit(self.subject, unit, &target.scope, &mut suite);
        if !self.settings.public_only {
            upkeep::revive(self.verifier, unit, &target.scope, &mut suite)?;
        }
        let fields = FieldChanges::new(&target.scope, &suite);
        self.record_users_inputs(unit, &target, &fields, &mut suite.tests)?;

        let baseline = self.replay(unit, &suite.tests)?;
        let mut generated = self.make_tests(&target, functions, &suite, &baseline, captured)?;
        let Baseline { failures, retired, blocked, .. } = baseline;

        let new_tests = generated.new_tests.len();
        let successors = upkeep::successors(&loaded, &suite, &retired, &generated.new_tests);
        store_tests(code, &fields, &mut suite, &mut generated);
        evocov_suite::settle(&target.scope, &mut suite);
        let (mut findings, new_findings) = self.store_findings(&mut suite, &mut generated);
        self.store.save(&loaded, &suite)?;
        if failures.is_empty() && retired.is_empty() && self.store.is_as_saved(name) {
            kills_entry(self.subject, self.store, unit, self.settings).store(&generated.kills);
        }

        let Generated { mut results, mut remarks, problems, effort, .. } = generated;
        let unprobed = &self.programs.omitted(unit)?.probes;
        for (result, function) in results.iter_mut().zip(functions) {
            if unprobed.contains(function) {
                result.note = Some(UNPROBED.to_owned());
            } else if let Some(reason) = blocked.get(&result.name) {
                result.note = Some(reason.clone());
            }
        }
        remarks.extend(self.verifier.public_remark(unit));
        remarks.extend(overridden_remark(self.subject, unit));
        remarks.extend(worst_case_remarks(&suite.tests, &results));
        findings::present(self.subject, self.emit_settings, unit, &mut findings);
        let in_service =
            || suite.tests.iter().filter(|test| !retired.iter().any(|case| case.is_of(test)));
        let result = UnitResult {
            name: name.clone(),
            functions: results,
            tests: in_service().filter(|test| self.settings.uses(test)).count(),
            public_tests: in_service().filter(|test| test.scenario.is_public).count(),
            new_tests,
            failures,
            retired,
            successors,
            findings,
            new_findings,
            stubs: stubs(self.subject, unit),
            problems,
            remarks,
        };
        Ok((result, effort))
    }

    /// Records the tests that were given by their inputs alone. One that goes wrong stays as it is,
    /// and fails with the reason.
    fn record_users_inputs(
        &self,
        unit: UnitId,
        target: &Target,
        fields: &FieldChanges,
        tests: &mut [Test],
    ) -> Result<()> {
        let given = Vec::from_iter(tests.iter().filter(|test| test.is_unrecorded));
        let recorded = recorder::record_inputs(target, self.verifier, unit, &given)?;
        for (test, recorded) in tests.iter_mut().filter(|test| test.is_unrecorded).zip(recorded) {
            match recorded {
                Ok(new) => *test = Test { new_fields: fields.added_for(&new), ..new },
                Err(reason) => test.misfit = Some(format!("it cannot be recorded: {reason}")),
            }
        }
        Ok(())
    }

    /// Builds and runs the stored tests as emitted.
    fn replay<'s>(&self, unit: UnitId, tests: &'s [Test]) -> Result<Baseline<'s>> {
        let blocked = self.taint.functions(self.subject.codes[unit]);
        let mut baseline = Baseline { blocked, ..Baseline::default() };
        let tests = Vec::from_iter(tests.iter().filter(|test| self.settings.uses(test)));
        for (test, result) in tests.iter().copied().zip(self.verifier.replay(unit, &tests)?) {
            if result.verdict == Verdict::Passed {
                baseline.passing.push(test);
                continue;
            }
            if result.verdict == Verdict::Retired {
                baseline.retired.push(result);
                continue;
            }
            baseline.failures.push(result);
            // New tests would record, and so bless, whatever made the old ones fail.
            for function in [test.function.as_str(), test.called()] {
                let reason = || "it gets no new tests while stored ones fail".to_owned();
                baseline.blocked.entry(function.to_owned()).or_insert_with(reason);
            }
        }
        Ok(baseline)
    }

    fn make_tests(
        &self,
        target: &Target,
        functions: &[usize],
        stored: &UnitSuite,
        baseline: &Baseline,
        captured: &[Scenario],
    ) -> Result<Generated> {
        let (index, code) = (target.unit, target.scope.code);
        let unit = UnitUnderTest::new(&self.subject.units[index].name, target, self.settings);
        let reported = Vec::from_iter(functions.iter().map(|function| unit.id.function(*function)));
        let is_free =
            |function: &_| !baseline.blocked.contains_key(unit.function(*function).name());
        let unselected = unit.functions().filter(|function| !reported.contains(function));
        let aims = Aims {
            functions: reported.iter().copied().filter(is_free).collect(),
            adoptable: unselected.filter(is_free).collect(),
            barred: baseline.blocked.keys().cloned().collect(),
            ..Aims::default()
        };
        let aims = aims.with_mutants_except(&self.programs.omitted(index)?.mutants);
        // The cache knows the kills of a whole suite only.
        let mut earlier_kills = None;
        if baseline.failures.is_empty() && baseline.retired.is_empty() {
            earlier_kills = kills_entry(self.subject, self.store, index, self.settings).value();
        }
        let request = GenerateRequest {
            stored,
            passing: &baseline.passing,
            earlier_kills: &earlier_kills.unwrap_or_default(),
            captured,
            reported: &reported,
            programs: self.programs,
            verifier: &AsEmitted { verifier: self.verifier, unit: index },
            on_searched: &|function| self.progress.advance(code.functions[function.index()].name()),
        };
        evocov_testgen::generate(SearchState::new(unit, aims), &request)
    }

    /// Gives the findings in today's words, and how many are new. For a gate on them, the suite holds
    /// them as new for as long as they happen: this run stores them, so a retry would otherwise pass.
    fn store_findings(
        &self,
        suite: &mut UnitSuite,
        generated: &mut Generated,
    ) -> (Vec<Finding>, usize) {
        // The text of a line is stored as it was when the finding was made, so that no renaming changes it.
        let stored = std::mem::take(&mut suite.findings);
        let as_stored = |today: &Finding| {
            let old = stored.iter().find(|old| old.is_renamed_to(today));
            Finding { code: old.unwrap_or(today).code.clone(), ..today.clone() }
        };
        let words = |finding: &Finding| {
            let words =
                format!("{} in {}: {}", finding.kind.name(), finding.function, finding.code);
            words.trim_end_matches(": ").to_owned()
        };
        let (mut new, held) = (Vec::new(), std::mem::take(&mut suite.new_findings));
        if self.settings.holds_new_findings {
            let kept = generated.kept_findings.iter().map(|finding| words(&as_stored(finding)));
            new.extend(kept.filter(|words| held.contains(words)));
        }
        new.extend(
            generated.new_findings.iter().filter(|finding| !finding.is_contrived()).map(words),
        );
        let count = new.len();
        if self.settings.holds_new_findings {
            suite.new_findings = new;
        }
        let mut findings = std::mem::take(&mut generated.kept_findings);
        findings.append(&mut generated.new_findings);
        // The side file gives the contrived ones back by function, after the real ones.
        findings
            .sort_by_cached_key(|finding| finding.is_contrived().then(|| finding.function.clone()));
        suite.findings = findings.iter().map(as_stored).collect();
        (findings, count)
    }
}

/// Moves the new tests, and the records of the searches that found them, into the suite.
fn store_tests(
    code: &Code,
    fields: &FieldChanges,
    suite: &mut UnitSuite,
    generated: &mut Generated,
) {
    for mut test in generated.new_tests.drain(..) {
        test.new_fields = fields.added_for(&test);
        insert_in_order(code, &mut suite.tests, test, Test::called);
    }
    for search in generated.searches.drain(..) {
        match suite.searches.iter_mut().find(|old| old.function == search.function) {
            Some(old) => old.renew(search),
            None => suite.searches.push(search),
        }
    }
    suite.searches.retain(|search| code.function(&search.function).is_some());
}

/// Names the weak defaults that are no part of the program, and so have no goals.
fn overridden_remark(subject: &Subject, unit: UnitId) -> Option<String> {
    let mut functions = Vec::from_iter(&subject.codes[unit].functions);
    functions.retain(|own| {
        own.declaration.is_weak && subject.codes.iter().any(|code| code.overrides(&own.declaration))
    });
    let names = Vec::from_iter(functions.iter().map(|function| function.name())).join(", ");
    (!names.is_empty())
        .then(|| format!("{}: other units override its weak {names}", subject.units[unit].name))
}

/// A line of the summary for each test that is kept for its cost.
fn worst_case_remarks(tests: &[Test], results: &[FunctionResult]) -> Vec<String> {
    let mut remarks = Vec::new();
    for test in tests.iter().filter(|test| test.covers.starts_with(WORST_CASE)) {
        if let Some(function) = results.iter().find(|result| result.name == test.function) {
            remarks.push(format!("{}: {} in test_{}", function.location, test.covers, test.name));
        }
    }
    remarks
}

/// A unit's suite, or an empty one.
pub fn load(subject: &Subject, store: &Store, unit: UnitId) -> Result<UnitSuite> {
    let (name, abi) = (&subject.units[unit].name, &subject.codes[unit].abi);
    match store.load(name)? {
        Some(suite) if suite.abi != *abi => {
            let cause = "these tests were recorded for another data model: sizes, byte order or the sign of char differ";
            Err(Problem::new(
                store.path(name).display(),
                cause,
                "give this build a suite of its own with --suite",
            ))
        }
        stored => Ok(stored.unwrap_or_else(|| UnitSuite {
            unit: name.clone(),
            abi: abi.clone(),
            ..UnitSuite::default()
        })),
    }
}

/// Where the cache keeps the mutants that a unit's suite kills, as it is stored now.
pub fn kills_entry(
    subject: &Subject,
    store: &Store,
    unit: UnitId,
    settings: &Settings,
) -> CacheEntry {
    let name = &subject.units[unit].name;
    subject.cache.entry(&("kills", name, settings.public_only, Key::of_file(&store.path(name))))
}

/// The names of the stubs that a unit calls.
pub fn stubs(subject: &Subject, unit: UnitId) -> Vec<String> {
    let names = subject.linkage.stubs.values().map(|(_, name)| name);
    names.filter(|name| subject.codes[unit].used.contains(*name)).cloned().collect()
}

/// Puts an item after the others of its function; failing those, where the source has the function.
pub fn insert_in_order<T>(code: &Code, items: &mut Vec<T>, item: T, function: impl Fn(&T) -> &str) {
    let place = |item: &T| code.functions.iter().position(|own| own.name() == function(item));
    let (name, own_place) = (function(&item), place(&item));
    let before = items.iter().rposition(|other| function(other) == name);
    let before = before.or_else(|| items.iter().rposition(|other| place(other) < own_place));
    items.insert(before.map_or(0, |at| at + 1), item);
}
