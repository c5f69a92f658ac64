//! The input that came nearest to each goal that is in the way: a test's, or one that the suite keeps for it.

use std::collections::BTreeSet;

use evocov_executor::{
    COVERED, Event, Flags, Input, Operands, Outcome, Results, Run, Worker, distance,
};
use evocov_model::Result;
use evocov_model::case::Scenario;
use evocov_model::code::Outcomes;
use evocov_model::results::BranchStatus;
use evocov_model::survey::Approach;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind};

use super::Campaign;
use crate::explore::MOST_STEPS;
use crate::shrink::shrink;
use crate::slopes::slopes;
use crate::{entry, write_up};

/// A longer run is not worth shrinking for a report alone.
const LONGEST_KEPT: u32 = 100_000;

/// One that may be the nearest.
pub(super) struct Contender<'a> {
    pub input: Input,
    pub scenario: &'a Scenario,
    pub test: Option<usize>,
}

/// The goals at which runs toward the `missed` ones turned away, by their places in `words`.
pub(super) fn obstacles(words: &[String], missed: &[(String, BranchStatus)]) -> BTreeSet<u32> {
    let obstacle = |(_, status): &(String, BranchStatus)| match status {
        BranchStatus::Open(Some(miss)) if miss.distance > 0.0 => {
            words.iter().position(|it| *it == miss.blocked_at).map(|at| at as u32)
        }
        _ => None,
    };
    missed.iter().filter_map(obstacle).collect()
}

fn toward(goal: u32, input: &Input) -> Run {
    Run { input: input.clone(), flags: Flags::EVERY_CALL, focus: goal, step_limit: MOST_STEPS }
}

impl Campaign<'_> {
    /// A run that takes one of these may get to a goal's condition.
    pub(super) fn neighbours(&self, goal: u32) -> Vec<u32> {
        let code = self.known.target.scope.code;
        let own = &code.goals[goal as usize];
        let condition = code.goals[own.edge.unwrap_or(goal) as usize].condition;
        match condition {
            Some(id) => Vec::from_iter(code.condition(id).goals()),
            None if own.controllers.is_empty() => {
                vec![code.functions[own.function as usize].goals.start]
            }
            None => own.controllers.clone(),
        }
    }

    /// What to store, shrunk: only the inputs that came nearer than a test does.
    pub(super) fn nearest_inputs(
        &self,
        function: usize,
        words: &[String],
        missed: &[(String, BranchStatus)],
    ) -> Result<Vec<(String, Scenario)>> {
        let (first, obstacles) = (self.goals_of(function).start, obstacles(words, missed));
        if obstacles.is_empty() {
            return Ok(Vec::new());
        }
        self.with_worker(|worker| {
            let mut kept = Vec::new();
            for at in obstacles {
                let scenario = self.nearer_than_tests(worker, first + at)?;
                kept.extend(scenario.map(|it| (words[at as usize].clone(), it)));
            }
            Ok(kept)
        })
    }

    fn nearer_than_tests(&self, worker: &mut Worker, goal: u32) -> Result<Option<Scenario>> {
        let takers =
            self.neighbours(goal).into_iter().filter_map(|it| self.takers.get(&it)?.first());
        let mut runs = Vec::from_iter(takers.map(|it| toward(goal, &it.input)));
        let (tests, mut results) = (runs.len(), Results::default());
        runs.extend(
            self.searches.values().filter_map(|it| Some(toward(goal, it.nearest.get(&goal)?))),
        );
        worker.run(&runs, &mut results)?;
        let usable = results.outcomes.iter().enumerate().filter(|(at, it)| {
            (1..COVERED).contains(&it.focus_closeness) && (*at < tests || it.steps <= LONGEST_KEPT)
        });
        let best = usable.rev().max_by_key(|(_, it)| it.focus_closeness);
        let Some((at, best)) = best.filter(|(at, _)| *at >= tests) else { return Ok(None) };
        let step_limit = entry::step_limit(best.steps);
        let holds = |_: &Input, it: &Outcome, _: &[u32]| {
            it.status == best.status && it.focus_closeness == best.focus_closeness
        };
        let input =
            shrink(&self.known, worker, Run { step_limit, ..runs.swap_remove(at) }, &holds)?;
        let mut scenario = write_up::scenario(self.known.target, worker, input, step_limit)?;
        scenario
            .iter_mut()
            .for_each(|it| write_up::inline_texts(self.known.target, it, &Default::default()));
        Ok(scenario)
    }

    /// Of equally near contenders, the first is taken.
    pub(super) fn approach(
        &self,
        worker: &mut Worker,
        goal: u32,
        contenders: &[Contender],
    ) -> Result<Option<Approach>> {
        let (runs, mut results) = (
            Vec::from_iter(contenders.iter().map(|it| toward(goal, &it.input))),
            Results::default(),
        );
        worker.run(&runs, &mut results)?;
        let near = results
            .outcomes
            .iter()
            .enumerate()
            .filter(|it| (1..COVERED).contains(&it.1.focus_closeness));
        let Some((at, best)) = near.rev().max_by_key(|it| it.1.focus_closeness) else {
            return Ok(None);
        };
        let run = Run { step_limit: entry::step_limit(best.steps), ..runs[at].clone() };
        worker.run(&[Run { flags: run.flags | Flags::TRACE, ..run.clone() }], &mut results)?;
        let (class, operands) = self.operands(goal, results.events(0)).unzip();
        Ok(Some(Approach {
            input: contenders[at].scenario.clone(),
            test: contenders[at].test,
            distance: distance(results.outcomes[0].focus_closeness),
            operands: operands.unwrap_or_default(),
            compares_pointers: class == Some(Operands::Pointer),
            slopes: slopes(&self.known, worker, &run, &results)?,
        }))
    }

    /// Of the comparison in a trace that came nearest.
    fn operands(&self, goal: u32, events: &[Event]) -> Option<(Operands, Vec<String>)> {
        let (code, types) = (self.known.target.scope.code, self.known.target.types());
        let own = &code.goals[goal as usize];
        let id = own.condition.filter(|_| own.site.is_none())?;
        let expressions = code.functions[own.function as usize].body.expressions();
        let probed: &Expr = expressions.into_iter().find_map(|it| match &it.kind {
            ExprKind::Probed(other, operand) if *other == id => Some(operand),
            _ => None,
        })?;
        let is_switch = matches!(code.condition(id).outcomes, Outcomes::Switch(_));
        let (compared, count) = match &probed.kind {
            ExprKind::Binary(BinaryOp::Compare(_) | BinaryOp::BitAnd, left, _) if !is_switch => {
                (&**left, 2)
            }
            _ => (probed, 1),
        };
        let integer = |bits: u64| {
            if types.is_signed(compared.ty) { i128::from(bits as i64) } else { bits.into() }
        };
        let compares = events.iter().filter_map(|event| match *event {
            Event::Compare { goal: other, operands, left, right } if other == goal => {
                Some((operands, [left, right]))
            }
            _ => None,
        });
        let gap = |(class, [left, right]): &(Operands, [u64; 2])| match class {
            Operands::Real => (f64::from_bits(*left) - f64::from_bits(*right)).abs(),
            Operands::Mask => (left & right).count_ones().into(),
            _ => (integer(*left) - integer(*right)).abs() as f64,
        };
        let (class, values) = compares.min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        let constants = types.constants(compared.bare().ty);
        let words = |bits: &u64| match class {
            Operands::Real => format!("{:?}", f64::from_bits(*bits)),
            Operands::Mask => format!("{bits:#x}"),
            Operands::Pointer => if *bits == 0 { "NULL" } else { "not NULL" }.to_owned(),
            Operands::Integer => match constants.iter().find(|it| it.1 == integer(*bits)) {
                Some((name, _)) => name.clone(),
                None => integer(*bits).to_string(),
            },
        };
        Some((class, values[..count].iter().map(words).collect()))
    }
}
