//! All that `generate` does for one unit: replay, search, verify and store.

use std::collections::{BTreeMap, BTreeSet};

use evocov_build::Subject;
use evocov_cache::{Entry, Key};
use evocov_executor::{Programs, Target};
use evocov_harness::{Rejection, Verifier};
use evocov_model::case::{Finding, FindingKind, Scenario, Test, UnitSuite};
use evocov_model::code::Code;
use evocov_model::results::{Effort, UnitResult, Verdict, WORST_CASE};
use evocov_model::{Problem, Result};
use evocov_report::Progress;
use evocov_search::{Campaign, Proposal, Settings};
use evocov_suite::{FieldChanges, Store};

use crate::doubt::Doubt;
use crate::recorder;

/// How often goals get another chance after their tests fail as emitted.
const RETRIES: usize = 2;

pub const UNPROBED: &str =
    "it does not compile with probes, so its branches are not searched or counted";

pub struct Stages<'a> {
    pub subject: &'a Subject<'a>,
    pub programs: &'a Programs<'a>,
    pub verifier: &'a Verifier<'a>,
    pub store: &'a Store,
    pub doubt: &'a Doubt<'a>,
    pub settings: &'a Settings,
    pub progress: &'a Progress,
}

impl Stages<'_> {
    pub fn generate(
        &self,
        unit: usize,
        functions: &[usize],
        captured: &[Scenario],
    ) -> Result<(UnitResult, Effort)> {
        let (name, code) = (&self.subject.units[unit].name, self.subject.codes[unit]);
        let mut suite = load(self.subject, self.store, unit)?;
        let loaded = suite.clone();
        let target = self.programs.target(unit)?;

        let fields = FieldChanges::new(&target.scope, &suite);
        fields.mark(&mut suite.tests);
        self.record_users_inputs(unit, &target, &fields, &mut suite.tests)?;

        let stored: Vec<_> = suite.tests.iter().collect();
        let (passing, failing): (Vec<_>, Vec<_>) = stored
            .iter()
            .zip(self.verifier.replay(unit, &stored)?)
            .partition(|(_, it)| it.verdict == Verdict::Passed);
        let mut blocked = self.doubt.functions(code);
        // New tests would record, and so bless, whatever made the old ones fail.
        for name in failing.iter().flat_map(|(test, _)| [test.function.as_str(), test.called()]) {
            blocked
                .entry(name.to_owned())
                .or_insert_with(|| "it gets no new tests while stored ones fail".to_owned());
        }
        let free: Vec<_> = functions
            .iter()
            .copied()
            .filter(|it| !blocked.contains_key(code.functions[*it].name()))
            .collect();
        let omitted = self.programs.omitted(unit)?;
        let is_mutated = |function| !omitted.mutants.contains(&function);
        let mut campaign = Campaign::new(&target, name, &free, is_mutated, self.settings);
        let passing = Vec::from_iter(passing.iter().map(|(test, _)| **test));
        campaign.replay(&passing)?;
        let failures: Vec<_> = failing.into_iter().map(|(_, result)| result).collect();

        campaign.seed_with_captures(captured);
        campaign.skip(&suite.searches);
        campaign.follow_grammars(|it| !blocked.contains_key(code.functions[it].name()));
        let kills = || failures.is_empty().then(|| kills_entry(self.subject, self.store, unit));
        let earlier = kills().and_then(|mut entry| entry.value()).unwrap_or_default();
        campaign.count_kills(&passing, &earlier)?;
        campaign.search(&|function| self.progress.advance(code.functions[function].name()))?;
        let idle = functions.iter().filter(|function| !campaign.searches(**function));
        idle.for_each(|function| self.progress.advance(code.functions[*function].name()));
        let known = suite.tests.len();
        let rejected = self.add_tests(unit, &mut campaign, &mut suite.tests)?;
        // A test was credited only with what was open as it was made, and with its last call alone.
        let added = Vec::from_iter(&suite.tests[known..]);
        campaign.replay(&added)?;
        campaign.count_kills(&added, &Default::default())?;
        campaign.check_proofs()?;
        for mut test in suite.tests.split_off(known) {
            test.new_fields = fields.added_for(&test);
            insert_in_order(code, &mut suite.tests, test, Test::called);
        }
        fields.update(&mut suite);
        for search in campaign.past_searches()? {
            suite.searches.retain(|old| old.function != search.function);
            insert_in_order(code, &mut suite.searches, search, |it| &it.function);
        }
        suite.searches.retain(|search| code.function(&search.function).is_some());

        let old_findings = BTreeSet::from_iter(suite.findings.iter().map(identity));
        let stored = self.without_cured(unit, &campaign, std::mem::take(&mut suite.findings))?;
        suite.findings = campaign.findings(self.programs, unit, stored)?;
        let mut notes = BTreeMap::new();
        for (test, Rejection { kind, detail }) in rejected {
            let function = test.called().to_owned();
            if let Some(kind) = kind.filter(|kind| {
                !suite.findings.iter().any(|it| it.kind == *kind && it.function == function)
            }) {
                let location = code.function(&function).map(|it| it.location.clone());
                let (function, detail, reproducer) =
                    (function.clone(), detail.clone(), test.scenario);
                let contrived = campaign.is_contrived(&reproducer);
                suite.findings.push(Finding {
                    kind,
                    function,
                    code: String::new(),
                    location,
                    column: None,
                    detail,
                    contrived,
                    reproducer,
                });
            }
            notes.entry(function).or_insert(detail);
        }
        // What the next run would drop is not stored now, so that a second run changes nothing.
        let (mut findings, new): (Vec<_>, Vec<_>) =
            suite.findings.drain(..).partition(|it| old_findings.contains(&identity(it)));
        let mut new =
            campaign.still_happening(self.programs, self.without_cured(unit, &campaign, new)?)?;
        // Stored findings keep their order, whichever lines have moved.
        new.sort_by(|a, b| {
            (a.contrived, &a.location, a.kind).cmp(&(b.contrived, &b.location, b.kind))
        });
        let new_findings = self.hold_new_findings(&mut suite.new_findings, &findings, &new);
        findings.extend(new);
        suite.findings = findings;
        suite.findings.sort_by_key(|it| it.contrived);
        self.store.save(&loaded, &suite)?;
        if self.store.is_as_saved(name)
            && let Some(entry) = kills()
        {
            entry.store(&campaign.kills());
        }

        let mut results = campaign.results(functions);
        for (result, function) in results.iter_mut().zip(functions) {
            if omitted.probes.contains(function) {
                result.note = Some(UNPROBED.to_owned());
            } else if let Some(reason) = blocked.remove(result.name.as_str()) {
                result.note = Some(reason);
            } else if !result.is_tested && !result.is_tested_elsewhere {
                result.note = notes.remove(&result.name).or(result.note.take());
            }
        }
        pinpoint(self.subject, unit, &mut suite.findings);
        let mut remarks = std::mem::take(&mut campaign.remarks);
        for test in suite.tests.iter().filter(|it| it.covers.starts_with(WORST_CASE)) {
            let function = results.iter().find(|it| it.name == test.function);
            remarks.extend(
                function
                    .map(|it| format!("{}: {} in test_{}", it.location, test.covers, test.name)),
            );
        }
        let (tests, findings) = (suite.tests.len(), suite.findings);
        let result = UnitResult {
            name: name.clone(),
            functions: results,
            tests,
            new_tests: tests - known,
            failures,
            findings,
            new_findings,
            stubs: stubs(self.subject, unit),
            problems: campaign.unsatisfied_preconditions(),
            remarks,
        };
        Ok((result, campaign.effort()))
    }

    /// Gives how many findings are new. For a gate on them, they are `held` as new for as long as they happen:
    /// the run stores them, so a retry would otherwise pass.
    fn hold_new_findings(
        &self,
        held: &mut Vec<String>,
        stored: &[Finding],
        found: &[Finding],
    ) -> usize {
        let words = |finding: &Finding| {
            let words =
                format!("{} in {}: {}", finding.kind.name(), finding.function, finding.code);
            words.trim_end_matches(": ").to_owned()
        };
        let mut new = Vec::new();
        if self.settings.holds_new_findings {
            new.extend(stored.iter().map(words).filter(|words| held.contains(words)));
        }
        new.extend(found.iter().filter(|finding| !finding.contrived).map(words));
        let count = new.len();
        *held = if self.settings.holds_new_findings { new } else { Vec::new() };
        count
    }

    /// Records the tests that were given by their inputs alone. One that goes wrong stays as it is,
    /// and fails with the reason.
    fn record_users_inputs(
        &self,
        unit: usize,
        target: &Target,
        fields: &FieldChanges,
        tests: &mut [Test],
    ) -> Result<()> {
        let given = Vec::from_iter(tests.iter().filter(|test| test.is_unrecorded));
        let recorded = recorder::record(target, self.verifier, unit, &given)?;
        for (test, recorded) in tests.iter_mut().filter(|it| it.is_unrecorded).zip(recorded) {
            match recorded {
                Ok(new) => *test = Test { new_fields: fields.added_for(&new), ..new },
                Err(reason) => test.misfit = Some(format!("it cannot be recorded: {reason}")),
            }
        }
        Ok(())
    }

    /// Drops the findings that only a replay as emitted shows, if it no longer does.
    fn without_cured(
        &self,
        unit: usize,
        campaign: &Campaign,
        findings: Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        let needs_replay =
            |it: &Finding| matches!(it.kind, FindingKind::Unportable | FindingKind::Uninitialised);
        let (mut tests, mut is_cured) = (Vec::new(), vec![false; findings.len()]);
        for (at, finding) in findings.iter().enumerate().filter(|(_, it)| needs_replay(it)) {
            if !campaign.compares_unset(&finding.reproducer)? {
                is_cured[at] = true;
                let test = campaign.record(&finding.reproducer)?;
                tests.extend(test.map(|it| (at, Test { name: format!("finding_{at}"), ..it })));
            }
        }
        let verdicts = self.verifier.verify(unit, &Vec::from_iter(tests.iter().map(|it| &it.1)))?;
        for ((at, _), rejection) in tests.iter().zip(verdicts) {
            is_cured[*at] = rejection.is_none();
        }
        Ok(findings.into_iter().zip(is_cured).filter(|it| !it.1).map(|it| it.0).collect())
    }

    /// Adds the campaign's tests that pass as emitted, and gives back the others.
    fn add_tests(
        &self,
        unit: usize,
        campaign: &mut Campaign,
        tests: &mut Vec<Test>,
    ) -> Result<Vec<(Test, Rejection)>> {
        let mut rejected = Vec::new();
        for attempt in 0..=RETRIES {
            let proposals = campaign.propose()?;
            rejected.extend(self.verify(unit, campaign, proposals, tests)?);
            if attempt == RETRIES || !campaign.has_reopened_goals() {
                break;
            }
            campaign.search_again()?;
        }
        let variants = campaign.propose_variants()?;
        rejected.extend(self.verify(unit, campaign, variants, tests)?);
        let mut others = campaign.propose_sentences(tests)?;
        others.extend(campaign.propose_worst_cases(tests)?);
        rejected.extend(self.verify(unit, campaign, others, tests)?);
        Ok(rejected)
    }

    fn verify(
        &self,
        unit: usize,
        campaign: &mut Campaign,
        mut proposals: Vec<Proposal>,
        tests: &mut Vec<Test>,
    ) -> Result<Vec<(Test, Rejection)>> {
        let (mut names, mut rejected) =
            (Vec::from_iter(tests.iter().map(|test| test.name.clone())), Vec::new());
        for proposal in &mut proposals {
            proposal.test.name = unique_name(self.subject.codes[unit], &proposal.test.name, &names);
            names.push(proposal.test.name.clone());
        }
        let verdicts =
            self.verifier.verify(unit, &proposals.iter().map(|it| &it.test).collect::<Vec<_>>())?;
        for (proposal, verdict) in proposals.into_iter().zip(verdicts) {
            let unset = proposal.compares_unset.then(|| Rejection {
                kind: Some(FindingKind::Uninitialised),
                detail: "a condition reads a variable that was never set".to_owned(),
            });
            match verdict.or(unset) {
                None => tests.push(campaign.accept(proposal)),
                Some(rejection) => rejected.push((campaign.reject(proposal), rejection)),
            }
        }
        Ok(rejected)
    }
}

/// A unit's suite, or an empty one.
pub fn load(subject: &Subject, store: &Store, unit: usize) -> Result<UnitSuite> {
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

/// For the mutants that a unit's suite kills, as it is stored now.
pub fn kills_entry(subject: &Subject, store: &Store, unit: usize) -> Entry {
    let name = &subject.units[unit].name;
    subject.cache.entry(&("kills", name, Key::of_file(&store.path(name))))
}

/// Those that a unit calls.
pub fn stubs(subject: &Subject, unit: usize) -> Vec<String> {
    let names = subject.linkage.stubs.values().map(|(_, name)| name);
    names.filter(|name| subject.codes[unit].used.contains(*name)).cloned().collect()
}

pub fn pinpoint(subject: &Subject, unit: usize, findings: &mut [Finding]) {
    subject.linkage.linked(unit).for_each(|it| subject.parsed[it].pinpoint(findings));
}

/// Puts an item after the others of its function; failing those, where the source has the function.
pub fn insert_in_order<T>(code: &Code, items: &mut Vec<T>, item: T, function: impl Fn(&T) -> &str) {
    let place = |it: &T| code.functions.iter().position(|own| own.name() == function(it));
    let (own, same) = (place(&item), items.iter().rposition(|it| function(it) == function(&item)));
    let at = same.or_else(|| items.iter().rposition(|it| place(it) < own)).map_or(0, |at| at + 1);
    items.insert(at, item);
}

fn identity(finding: &Finding) -> (FindingKind, String, String) {
    (finding.kind, finding.function.clone(), finding.code.clone())
}

pub fn unique_name(code: &Code, wish: &str, taken: &[String]) -> String {
    evocov_model::free_name(wish, "_", |name| {
        !taken.contains(name) && !code.identifiers.contains(&format!("test_{name}"))
    })
}
