//! A table for each decision: the ways to evaluate it, and the pairs of them that show each condition's effect.

use evocov_model::criteria::{Criterion, Decision};
use serde::Serialize;

use super::{HtmlSite, PageLink};
use crate::view::GoalStatus;

#[derive(Serialize)]
pub(super) struct DecisionTable<'a> {
    line: u32,
    conditions: Vec<DecisionColumn<'a>>,
    rows: Vec<DecisionRow>,
}

#[derive(Serialize)]
struct DecisionColumn<'a> {
    letter: String,
    text: &'a str,
    effects: Vec<IndependentEffect>,
}

#[derive(Serialize)]
struct IndependentEffect {
    criterion: Criterion,
    status: GoalStatus,
    link: PageLink,
    /// The rows, from 1, in which the condition is true and false.
    pair: Option<[usize; 2]>,
}

#[derive(Serialize)]
struct DecisionRow {
    /// Each with whether it is in its condition's pair.
    values: Vec<(Option<bool>, bool)>,
    outcome: bool,
    test: Option<PageLink>,
    tests: usize,
    path: String,
}

impl<'a> HtmlSite<'a> {
    pub(super) fn decisions(&self, number: usize) -> Vec<DecisionTable<'a>> {
        let (variant, mut earlier) = (&self.report.functions[number].variants[0], 0);
        let table = |(decision, first_goals): &(Decision, Vec<u32>)| {
            earlier += first_goals.len();
            self.decision(number, decision, first_goals, earlier - first_goals.len())
        };
        variant.evidence.decisions.iter().filter_map(table).collect()
    }

    /// `earlier` is how many conditions the function's decisions have before it.
    fn decision(
        &self,
        number: usize,
        decision: &Decision,
        first_goals: &[u32],
        earlier: usize,
    ) -> Option<DecisionTable<'a>> {
        let function = &self.report.functions[number];
        let variant = function.variants[0];
        let takers = |goal: u32| {
            Vec::from_iter(
                variant
                    .evidence
                    .goals
                    .get(&goal)
                    .into_iter()
                    .flat_map(|goal| variant.tests_of(goal)),
            )
        };
        let row_of = |goal: u32| {
            decision
                .vectors
                .iter()
                .position(|vector| vector.goal == goal)
                .map_or(0, |index| index + 1)
        };
        let mut conditions = Vec::new();
        for (at, first) in first_goals.iter().enumerate() {
            let effect = |criterion: Criterion| {
                let own = (0..function.goals.len())
                    .filter(|index| function.goals[*index].criterion == criterion);
                let goal = { own }.nth(earlier + at)?;
                let pair = decision
                    .pairs(at, criterion)
                    .find(|pair| pair.iter().all(|goal| !takers(*goal).is_empty()));
                Some(IndependentEffect {
                    criterion,
                    status: function.goals[goal].status,
                    link: self.goal_link(number, goal),
                    pair: pair.map(|pair| pair.map(row_of)),
                })
            };
            let letter = format!("{}{}", char::from(b'A' + (at % 26) as u8), "'".repeat(at / 26));
            let text = &variant.outline.marks.iter().find(|mark| mark.first_goal == *first)?.text;
            conditions.push(DecisionColumn {
                letter,
                text,
                effects: self
                    .report
                    .criteria()
                    .filter(|criterion| criterion.has_pairs())
                    .filter_map(effect)
                    .collect(),
            });
        }
        let rows = decision.vectors.iter().zip(1..).map(|(vector, row)| {
            let is_paired = |column: &DecisionColumn| {
                column
                    .effects
                    .iter()
                    .any(|effect| effect.pair.is_some_and(|pair| pair.contains(&row)))
            };
            let tests = takers(vector.goal);
            DecisionRow {
                values: vector
                    .values
                    .iter()
                    .copied()
                    .zip(conditions.iter().map(is_paired))
                    .collect(),
                outcome: vector.outcome,
                test: tests.first().map(|test| self.test_link(*test)),
                tests: tests.len(),
                path: self.path_classes(number, &tests),
            }
        });
        let line = variant.evidence.goals.get(first_goals.first()?)?.location.line;
        Some(DecisionTable { line, rows: rows.collect(), conditions })
    }
}
