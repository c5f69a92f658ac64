//! A table for each decision: the ways to evaluate it, and the pairs of them that show each condition's effect.

use evocov_model::criteria::{Criterion, Decision};
use serde::Serialize;

use super::{Link, Site};
use crate::view::Status;

#[derive(Serialize)]
pub(super) struct Table<'a> {
    line: u32,
    conditions: Vec<Column<'a>>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Column<'a> {
    letter: String,
    text: &'a str,
    effects: Vec<Effect>,
}

#[derive(Serialize)]
struct Effect {
    criterion: Criterion,
    status: Status,
    link: Link,
    /// The rows, from 1, in which the condition is true and false.
    pair: Option<[usize; 2]>,
}

#[derive(Serialize)]
struct Row {
    /// Each with whether it is in its condition's pair.
    values: Vec<(Option<bool>, bool)>,
    outcome: bool,
    test: Option<Link>,
    tests: usize,
    path: String,
}

impl<'a> Site<'a> {
    pub(super) fn decisions(&self, number: usize) -> Vec<Table<'a>> {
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
    ) -> Option<Table<'a>> {
        let function = &self.report.functions[number];
        let variant = function.variants[0];
        let takers = |goal: u32| {
            Vec::from_iter(
                variant.evidence.goals.get(&goal).into_iter().flat_map(|it| variant.tests_of(it)),
            )
        };
        let row_of = |goal: u32| {
            decision.vectors.iter().position(|it| it.goal == goal).map_or(0, |it| it + 1)
        };
        let mut conditions = Vec::new();
        for (at, first) in first_goals.iter().enumerate() {
            let effect = |criterion: Criterion| {
                let own = (0..function.goals.len())
                    .filter(|it| function.goals[*it].criterion == criterion);
                let goal = { own }.nth(earlier + at)?;
                let pair = decision
                    .pairs(at, criterion)
                    .find(|pair| pair.iter().all(|it| !takers(*it).is_empty()));
                Some(Effect {
                    criterion,
                    status: function.goals[goal].status,
                    link: self.goal_link(number, goal),
                    pair: pair.map(|it| it.map(row_of)),
                })
            };
            let letter = format!("{}{}", char::from(b'A' + (at % 26) as u8), "'".repeat(at / 26));
            let text = &variant.outline.marks.iter().find(|it| it.first_goal == *first)?.text;
            conditions.push(Column {
                letter,
                text,
                effects: self
                    .report
                    .criteria()
                    .filter(|it| it.has_pairs())
                    .filter_map(effect)
                    .collect(),
            });
        }
        let rows = decision.vectors.iter().zip(1..).map(|(vector, row)| {
            let is_paired = |it: &Column| {
                it.effects.iter().any(|it| it.pair.is_some_and(|pair| pair.contains(&row)))
            };
            let tests = takers(vector.goal);
            Row {
                values: vector
                    .values
                    .iter()
                    .copied()
                    .zip(conditions.iter().map(is_paired))
                    .collect(),
                outcome: vector.outcome,
                test: tests.first().map(|it| self.test_link(*it)),
                tests: tests.len(),
                path: self.path_classes(number, &tests),
            }
        });
        let line = variant.evidence.goals.get(first_goals.first()?)?.location.line;
        Some(Table { line, rows: rows.collect(), conditions })
    }
}
