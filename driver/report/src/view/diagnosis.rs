//! Why a goal has no test, and what the user might do about it. Code in these sentences stands in backticks.

use evocov_model::criteria::Criterion;
use evocov_model::results::{BranchStatus, NearestMiss};
use evocov_model::survey::{Approach, Point, Slope};
use serde::Serialize;

use super::{Function, Report, Variant};
use crate::text::{count, distance};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Open,
    FindingOnly,
    Infeasible,
    Justified,
    Elsewhere,
    Covered,
}

#[derive(Default, Serialize)]
pub(crate) struct Diagnosis<'a> {
    pub reason: String,
    /// The function's goal that is in the way, if that is another.
    #[serde(skip)]
    pub obstacle: Option<usize>,
    pub nearest: Option<Nearest<'a>>,
    pub advice: Vec<Advice>,
}

#[derive(Serialize)]
pub(crate) struct Nearest<'a> {
    pub input: String,
    /// The test whose input it is.
    pub test: Option<usize>,
    /// `None` for pointers, whose distance tells a reader nothing.
    pub distance: Option<String>,
    pub operands: Vec<Operand<'a>>,
    #[serde(skip)]
    pub slopes: &'a [Slope],
}

#[derive(Serialize)]
pub(crate) struct Operand<'a> {
    pub text: &'a str,
    pub value: &'a str,
}

#[derive(Serialize)]
pub(crate) struct Advice {
    pub text: String,
    /// To paste into `evocov.toml`.
    pub settings: Option<String>,
}

impl Status {
    pub fn of(status: &BranchStatus) -> Self {
        match status {
            BranchStatus::Covered => Self::Covered,
            BranchStatus::Elsewhere => Self::Elsewhere,
            BranchStatus::FindingOnly => Self::FindingOnly,
            BranchStatus::Infeasible { .. } => Self::Infeasible,
            BranchStatus::Justified(_) => Self::Justified,
            BranchStatus::NeedsRoom(_) | BranchStatus::Open(_) => Self::Open,
        }
    }

    pub fn name(self) -> &'static str {
        ["open", "finding-only", "infeasible", "justified", "covered elsewhere", "covered"]
            [self as usize]
    }

    pub fn is_gap(self) -> bool {
        self <= Self::FindingOnly
    }

    pub fn is_excused(self) -> bool {
        !self.is_gap() && self != Self::Covered
    }
}

fn advice(text: impl Into<String>) -> Advice {
    Advice { text: text.into(), settings: None }
}

/// JSON's strings are TOML's too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl<'a> Report<'a> {
    /// `None` for a goal that is covered.
    pub(crate) fn diagnosis(&self, function: usize, goal: usize) -> Option<Diagnosis<'a>> {
        let (result, own) = (&self.results[function], &self.functions[function].goals[goal]);
        let plain = |reason: &str, all: &[&str]| Diagnosis {
            reason: reason.to_owned(),
            advice: all.iter().copied().map(advice).collect(),
            ..Diagnosis::default()
        };
        Some(match &own.result.status {
            BranchStatus::Covered => return None,
            BranchStatus::Elsewhere => {
                plain("Your own tests take it, as the lcov file shows.", &[])
            }
            BranchStatus::Justified(reason) => plain(reason, &[]),
            BranchStatus::Infeasible { assumes_bounds: true } => plain(
                "It is proved that no call takes it while the inputs keep to the constraints in the settings.",
                &[],
            ),
            BranchStatus::Infeasible { .. } => plain("It is proved that no call takes it.", &[]),
            BranchStatus::FindingOnly if own.criterion == Criterion::RuntimeError => {
                plain("It can happen, and is a finding.", &[])
            }
            BranchStatus::FindingOnly => plain(
                "Every input that took it went on to crash, to hang or to have undefined behaviour.",
                &["Mend the fault that the findings show, and generate again."],
            ),
            BranchStatus::NeedsRoom(input) => plain(
                &format!("It needs a longer buffer than a test can have: `{input}`."),
                &["Bound the buffer's length in the settings, if real ones are shorter."],
            ),
            BranchStatus::Open(None) => match &result.note {
                Some(note) => {
                    plain(&format!("`{}` has a problem of its own: {note}.", result.name), &[])
                }
                None => plain(
                    "It has not been searched for in the code as it is now.",
                    &[&format!("Run `{}`.", self.generate_command())],
                ),
            },
            BranchStatus::Open(Some(miss)) => self.near_miss(function, goal, miss),
        })
    }

    /// With the report's criteria, which a search without them would forget.
    fn generate_command(&self) -> String {
        let chosen = self.criteria().filter(|_| !self.criteria().eq([Criterion::Branch]));
        chosen.fold("evocov generate".to_owned(), |line, it| {
            format!("{line} --criterion {}", it.name())
        })
    }

    fn near_miss(&self, number: usize, goal: usize, miss: &NearestMiss) -> Diagnosis<'a> {
        let (function, blocked_at) = (&self.functions[number], &miss.blocked_at);
        let obstacle = function.goal_named(blocked_at);
        let mut diagnosis =
            Diagnosis { obstacle: obstacle.filter(|it| *it != goal), ..Diagnosis::default() };
        if miss.distance == 0.0 && function.goals[goal].criterion != Criterion::Branch {
            diagnosis.reason =
                format!("Runs get past `{blocked_at}`, but none goes on from there this way.");
            return diagnosis;
        }
        if miss.distance == 0.0 {
            diagnosis.reason =
                format!("Every run that got past `{blocked_at}` ended before it came here.");
            diagnosis
                .advice
                .push(advice("See the findings of this function and of those that it calls."));
            return diagnosis;
        }
        diagnosis.reason = match miss.approach_level {
            0 => "Runs get to the condition, but none turns this way.".to_owned(),
            level => {
                let earlier = count(level as usize, "condition", "conditions");
                format!("No run gets here, because none has `{blocked_at}`, {earlier} earlier.")
            }
        };
        let found = function.approach(blocked_at);
        let mark = obstacle.and_then(|it| function.condition_of(it)).map(|it| it.mark);
        diagnosis.nearest = found.map(|(variant, approach)| {
            let operands = mark.iter().flat_map(|it| &it.operands).zip(&approach.operands);
            Nearest {
                input: approach.input.to_string(),
                test: approach.test.map(|it| variant.first_test + it),
                distance: (!approach.compares_pointers).then(|| distance(approach.distance)),
                operands: operands
                    .filter(|it| it.0 != it.1)
                    .map(|(text, value)| Operand { text, value })
                    .collect(),
                slopes: approach.slopes.as_deref().unwrap_or_default(),
            }
        });
        let (name, approach) = (&self.results[number].name, found.map(|it| it.1));
        let budget = function
            .variants
            .iter()
            .filter_map(|it| it.evidence.search.as_ref())
            .map(|it| it.budget)
            .max();
        let longer = format!(
            "`{} --function {name} --budget {}`",
            self.generate_command(),
            budget.unwrap_or(0).saturating_mul(10)
        );
        diagnosis.advice.extend(miss.not_within.map(|rounds| {
            let rounds = count(rounds as usize, "round", "rounds");
            advice(format!("It is proved that no run takes it whose loops have at most {rounds}. If a longer one can, give its input with `--sample`, or as a test of your own."))
        }));
        diagnosis.advice.push(by_slopes(approach, &longer));
        let is_real = |name: &&String| function.variants.iter().all(|it| !it.stubs.contains(name));
        if let Some(callee) = mark.and_then(|it| it.callees.iter().find(is_real)) {
            diagnosis.advice.push(Advice {
                text: format!("It tests a result of `{callee}`, which runs for real. A stub can return anything."),
                settings: Some(format!("[stubs]\nalways = [{}]", quoted(callee))),
            });
        }
        let (name, words) = (quoted(name), quoted(&function.goals[goal].result.description));
        diagnosis.advice.push(Advice {
            text: "If it cannot happen, say why.".to_owned(),
            settings: Some(format!(
                "[[justify]]\nfunction = {name}\ngoal = {words}\nreason = \"\""
            )),
        });
        diagnosis
    }
}

impl<'a> Function<'a> {
    /// The nearest of any unit.
    fn approach(&self, words: &str) -> Option<(Variant<'a>, &'a Approach)> {
        let own = |variant: &Variant<'a>| {
            let mut goals = variant.evidence.goals.values().filter(|it| it.description == words);
            Some((*variant, goals.find_map(|it| it.approach.as_ref())?))
        };
        self.variants.iter().filter_map(own).min_by(|a, b| a.1.distance.total_cmp(&b.1.distance))
    }
}

/// `longer` is the command for a longer search.
fn by_slopes(approach: Option<&Approach>, longer: &str) -> Advice {
    let Some((slopes, own)) = approach.and_then(|it| Some((it.slopes.as_ref()?, it.distance)))
    else {
        return advice(format!("Search longer: {longer}."));
    };
    let find = |fits: &dyn Fn(&Point) -> bool| {
        slopes.iter().find_map(|slope| {
            let points = slope.points.iter().enumerate().filter(|it| fits(it.1));
            Some((&slope.input, &points.min_by_key(|it| it.0.abs_diff(slope.own))?.1.value))
        })
    };
    let hit = find(&|it| it.distance == Some(0.0) && it.is_allowed && !it.goes_wrong);
    let barred = find(&|it| it.distance == Some(0.0) && !it.is_allowed)
        .or_else(|| find(&|it| it.distance.is_some_and(|it| it < own) && !it.is_allowed));
    advice(match (hit, barred, slopes.first()) {
        (Some((input, value)), ..) => {
            format!(
                "With `{input}` = {value} this input gets through. Add that as a test of your own, or try another `--seed`."
            )
        }
        (_, Some((input, value)), _) => {
            format!(
                "`{input}` = {value} comes nearer, but a bound in the settings forbids it. Widen that if it can happen."
            )
        }
        (_, _, Some(Slope { input, .. })) => {
            format!(
                "The distance depends on `{input}`. Bound that in the settings to where the answer may lie, or search longer: {longer}."
            )
        }
        _ => format!(
            "No single number of this input brings it nearer or further. If it needs a state that real calls build, try `evocov capture`, a `--sample` file, or {longer}."
        ),
    })
}
