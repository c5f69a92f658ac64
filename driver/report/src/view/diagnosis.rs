//! Why a goal has no test, and what the user might do about it. Code in these sentences stands in backticks.

use evocov_model::criteria::Criterion;
use evocov_model::results::{BranchStatus, NearestMiss};
use evocov_model::survey::{Approach, Slope, SlopePoint};
use serde::Serialize;

use super::{Report, ReportedFunction, Variant};
use crate::text::{count, distance};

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
            BranchStatus::ContrivedOnly => plain(
                "Every input that took it went wrong, and none of them is known to be one that a correct caller gives.",
                &[
                    "Say in the settings which inputs are valid, or add one that gets through as a test of your own.",
                ],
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

    /// The command repeats the report's criteria, since a search without them would forget them.
    fn generate_command(&self) -> String {
        let mut command = "evocov generate".to_owned();
        if !self.criteria().eq([Criterion::Branch]) {
            for criterion in self.criteria() {
                command += &format!(" --criterion {}", criterion.name());
            }
        }
        command
    }

    fn near_miss(&self, number: usize, goal: usize, miss: &NearestMiss) -> Diagnosis<'a> {
        let (function, blocked_at) = (&self.functions[number], &miss.blocked_at);
        let obstacle = function.goal_named(blocked_at);
        let mut diagnosis = Diagnosis {
            obstacle: obstacle.filter(|obstacle| *obstacle != goal),
            ..Diagnosis::default()
        };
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
        let mark = obstacle
            .and_then(|obstacle| function.condition_of(obstacle))
            .map(|condition| condition.mark);
        diagnosis.nearest = found.map(|(variant, approach)| {
            let operands = mark.iter().flat_map(|mark| &mark.operands).zip(&approach.operands);
            Nearest {
                input: approach.input.to_string(),
                test: approach.test.map(|test| variant.first_test + test),
                distance: (!approach.compares_pointers).then(|| distance(approach.distance)),
                operands: operands
                    .filter(|(text, value)| text != value)
                    .map(|(text, value)| Operand { text, value })
                    .collect(),
                slopes: approach.slopes.as_deref().unwrap_or_default(),
            }
        });
        let (name, approach) = (&self.results[number].name, found.map(|(_, approach)| approach));
        let budget = function
            .variants
            .iter()
            .filter_map(|variant| variant.evidence.search.as_ref())
            .map(|search| search.budget)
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
        let is_real =
            |name: &&String| function.variants.iter().all(|variant| !variant.stubs.contains(name));
        if let Some(callee) = mark.and_then(|mark| mark.callees.iter().find(is_real)) {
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

impl<'a> ReportedFunction<'a> {
    /// The input that came nearest to the goal with this description, in any unit.
    fn approach(&self, words: &str) -> Option<(Variant<'a>, &'a Approach)> {
        let own = |variant: &Variant<'a>| {
            let mut goals =
                variant.evidence.goals.values().filter(|goal| goal.description == words);
            Some((*variant, goals.find_map(|goal| goal.approach.as_ref())?))
        };
        self.variants
            .iter()
            .filter_map(own)
            .min_by(|(_, a), (_, b)| a.distance.total_cmp(&b.distance))
    }
}

/// `longer` is the command for a longer search.
fn by_slopes(approach: Option<&Approach>, longer: &str) -> Advice {
    let Some((slopes, own)) =
        approach.and_then(|approach| Some((approach.slopes.as_ref()?, approach.distance)))
    else {
        return advice(format!("Search longer: {longer}."));
    };
    let find = |fits: &dyn Fn(&SlopePoint) -> bool| {
        slopes.iter().find_map(|slope| {
            let points = slope.points.iter().enumerate().filter(|(_, point)| fits(point));
            let (_, nearest) = points.min_by_key(|(at, _)| at.abs_diff(slope.own))?;
            Some((&slope.input, &nearest.value))
        })
    };
    let hit = find(&|point| point.distance == Some(0.0) && point.is_allowed && !point.goes_wrong);
    let barred = find(&|point| point.distance == Some(0.0) && !point.is_allowed).or_else(|| {
        find(&|point| point.distance.is_some_and(|distance| distance < own) && !point.is_allowed)
    });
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
