//! Gives the failures of `check` their likely causes.

use std::collections::BTreeSet;

use evocov_harness::{Builder, Failure, Peer, causes};
use evocov_model::Result;
use evocov_model::case::{Expected, UnitSuite};
use evocov_model::code::Abi;
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, Cause, SuiteRun, Verdict};

use crate::graph::{self, TaskLabel};

/// One unit's tests under one toolchain.
pub struct ToolchainTrial<'a> {
    pub builder: &'a Builder<'a>,
    pub unit: UnitId,
    pub suite: &'a UnitSuite,
    pub run: SuiteRun,
    /// For each test that failed an assertion, what it gives instead.
    pub actual: Vec<Option<Expected>>,
}

impl ToolchainTrial<'_> {
    pub fn name(&self) -> String {
        format!("{} with {}", self.run.unit, self.run.toolchain)
    }

    /// The numbers of the tests that ran and went wrong.
    fn failing(&self) -> impl Iterator<Item = usize> {
        let went_wrong = |result: &CaseResult| {
            matches!(result.verdict, Verdict::Failed | Verdict::Crashed | Verdict::TimedOut)
        };
        (0..self.run.cases.len()).filter(move |at| went_wrong(&self.run.cases[*at]))
    }
}

/// `reference` builds as the recordings were verified. What fails there is not a toolchain's doing.
pub fn explain(trials: &mut [ToolchainTrial], reference: &Builder) -> Result<()> {
    let troubled = trials.iter().filter(|trial| trial.failing().next().is_some());
    let units = Vec::from_iter(BTreeSet::from_iter(troubled.map(|trial| trial.unit)));
    let label =
        |unit: &UnitId| TaskLabel::new("check reference", &reference.subject().units[*unit].name);
    let findings = graph::map(&units, label, |unit| {
        let own = Vec::from_iter(trials.iter().filter(|trial| trial.unit == *unit));
        let failing = BTreeSet::from_iter(own.iter().flat_map(|trial| trial.failing()));
        let tests = Vec::from_iter(failing.iter().map(|at| &own[0].suite.tests[*at]));
        let results = failing.into_iter().zip(reference.run(*unit, &tests)?);
        let changed = results
            .filter(|(_, result)| !matches!(result.verdict, Verdict::Passed | Verdict::NotBuilt));
        Ok(Vec::from_iter(changed.map(|(at, _)| (*unit, at))))
    });
    let changed = BTreeSet::from_iter(findings.into_iter().collect::<Result<Vec<_>>>()?.concat());
    let label = |kind| move |trial: &ToolchainTrial| TaskLabel::new(kind, trial.name());
    let abis = graph::map(trials, label("find data model"), |trial| {
        Ok(if units.contains(&trial.unit) { trial.builder.abi(trial.unit) } else { None })
    });
    let abis = abis.into_iter().collect::<Result<Vec<_>>>()?;
    let found = graph::map(trials, label("find causes"), |trial| {
        let numbers = trial.failing().filter(|at| !changed.contains(&(trial.unit, *at)));
        toolchain_causes(trial, &Vec::from_iter(numbers), trials, &abis)
    });
    for (trial, found) in trials.iter_mut().zip(found) {
        let change = Cause {
            name: "a change in the code".to_owned(),
            evidence: "it fails with the project's own compiler, unoptimised, too".to_owned(),
        };
        let changes = Vec::from_iter(trial.failing().map(|at| (at, change.clone())));
        for (at, cause) in changes.into_iter().chain(found?) {
            trial.run.cases[at].cause = Some(cause);
        }
    }
    Ok(())
}

/// `abis` has the data model of each of `all`.
fn toolchain_causes(
    trial: &ToolchainTrial,
    numbers: &[usize],
    all: &[ToolchainTrial],
    abis: &[Option<Abi>],
) -> Result<Vec<(usize, Cause)>> {
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    let others = all
        .iter()
        .zip(abis)
        .filter(|(other, _)| other.unit == trial.unit && !std::ptr::eq(*other, trial));
    let failure = |at: &usize| {
        let peers = others.clone().filter_map(|(other, abi)| {
            let case = &other.run.cases[*at];
            let has_run = case.verdict != Verdict::NotBuilt && !case.verdict.is_excused();
            if !has_run {
                return None;
            }
            Some(Peer {
                name: &other.run.toolchain,
                abi: abi.as_ref()?,
                gives_the_recording: case.verdict == Verdict::Passed && !case.has_difference,
            })
        });
        Failure {
            test: &trial.suite.tests[*at],
            actual: trial.actual[*at].as_ref(),
            peers: peers.collect(),
        }
    };
    let failures = Vec::from_iter(numbers.iter().map(failure));
    let found = causes(trial.builder, trial.unit, &trial.suite.abi, &failures)?;
    Ok(numbers.iter().copied().zip(found).collect())
}
