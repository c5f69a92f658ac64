//! A unit's findings: those stored that still happen, and those that the search met.

use std::collections::BTreeSet;

use evocov_executor::{Input, Outcome, Place, Programs, Worker, lower, record, uses_unset};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind, Scenario, Test};
use rayon::prelude::*;

use super::Campaign;
use crate::contrived::is_contrived;
use crate::explore::MOST_STEPS;
use crate::faults::{self, Fault};

impl Campaign<'_> {
    /// Those whose reproducers still fail in the same way, each with its place today.
    pub fn still_happening(
        &self,
        programs: &Programs,
        stored: Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        let target = self.known.target;
        if stored.is_empty() {
            return Ok(stored);
        }
        let replay =
            |worker: &mut Worker, finding: &Finding| match lower(target, &finding.reproducer) {
                Ok(input) => faults::reproduce(
                    worker,
                    input,
                    faults::patience(finding.kind, finding.contrived),
                )
                .map(Some),
                Err(_) => Ok(None),
            };
        let outcomes: Vec<_> =
            self.with_worker(|worker| stored.iter().map(|it| replay(worker, it)).collect())?;
        let addresses = outcomes.iter().map(|it| it.as_ref().map_or(0, |it| it.place));
        let places = programs.locate(target, &Vec::from_iter(addresses))?;
        let mut findings = Vec::new();
        for ((finding, outcome), place) in stored.into_iter().zip(outcomes).zip(places) {
            let Some(outcome) = outcome else { continue };
            let only_emitted =
                matches!(finding.kind, FindingKind::Unportable | FindingKind::Uninitialised);
            if only_emitted
                || ((!outcome.status.is_clean() || outcome.is_leak())
                    && !outcome.is_turned_away()
                    && faults::kind(outcome.status) == finding.kind)
            {
                let location = place.map(|it| it.location).or_else(|| {
                    Some(target.scope.code.function(&finding.function)?.location.clone())
                });
                findings.push(Finding { location, ..finding });
            }
        }
        Ok(findings)
    }

    /// The stored findings that still happen, and one more for each new place and kind of failure.
    pub fn findings(
        &self,
        programs: &Programs,
        unit: usize,
        stored: Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        let mut findings = self.still_happening(programs, stored)?;
        let all = || self.searches.values().map(|search| &search.memory.faults);
        let is_open = |goal: &u32| self.wanted.contains(goal) && !self.covered.contains(goal);
        let endless = all().flat_map(|it| &it.endless).filter(|it| is_open(it.0)).map(|it| it.1);
        let mut faults = Vec::from_iter(endless.chain(all().flat_map(|it| it.plainest.values())));
        faults.sort_by_key(|fault| fault.rank);
        let addresses = Vec::from_iter(faults.iter().map(|it| it.outcome.place));
        let places = programs.locate(self.known.target, &addresses)?;
        let mut seen: BTreeSet<_> =
            findings.iter().map(|it| identity(it.kind, &it.function, &it.code)).collect();
        let mut new = Vec::new();
        for (fault, place) in faults.into_iter().zip(places) {
            let place = place.unwrap_or_else(|| self.place_of_call(unit, &fault.run.input));
            let kind = faults::kind(fault.outcome.status);
            // What needs an invented state is the concern of the unit in which it happens.
            if (place.unit == unit || !fault.rank.0)
                && seen.insert(identity(kind, &place.function, &place.code))
            {
                new.push((fault, place));
            }
        }
        let write = |chunk: &[(&Fault, Place)]| {
            self.with_worker(|worker| {
                chunk
                    .iter()
                    .map(|(fault, place)| {
                        crate::reproducer::finding(&self.known, worker, fault, place)
                    })
                    .collect::<Result<Vec<_>>>()
            })
        };
        findings.extend(
            new.par_chunks(16)
                .map(write)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .flatten(),
        );
        Ok(findings)
    }

    /// For a failure with no place of its own: the function that was called.
    fn place_of_call(&self, unit: usize, input: &Input) -> Place {
        let function = &self.known.target.scope.code.functions
            [input.calls[input.calls.len() - 1].callable as usize];
        Place {
            unit,
            function: function.name().to_owned(),
            location: function.location.clone(),
            code: String::new(),
        }
    }

    /// Whether a scenario does what a real caller would not.
    pub fn is_contrived(&self, scenario: &Scenario) -> bool {
        lower(self.known.target, scenario)
            .map_or(true, |input| is_contrived(&self.known, &input, &Outcome::default()))
    }

    /// Whether its path depends on memory that nothing has set.
    pub fn compares_unset(&self, scenario: &Scenario) -> Result<bool> {
        self.with_worker(|worker| uses_unset(self.known.target, worker, scenario, MOST_STEPS))
    }

    /// A scenario with what it does today, if it ends cleanly in the search's own build.
    pub fn record(&self, scenario: &Scenario) -> Result<Option<Test>> {
        let recording =
            self.with_worker(|worker| record(self.known.target, worker, scenario, MOST_STEPS))?;
        Ok(recording.map(|it| Test {
            scenario: scenario.clone(),
            expected: it.expected,
            ..Test::default()
        }))
    }
}

/// What makes two findings one. A loop or a recursion may be stopped on any of its lines.
fn identity(kind: FindingKind, function: &str, code: &str) -> (FindingKind, String, String) {
    let code =
        if matches!(kind, FindingKind::Hang | FindingKind::StackOverflow) { "" } else { code };
    (kind, function.to_owned(), code.to_owned())
}
