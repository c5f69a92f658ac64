//! Samples the fitness landscape for reports: how the branch distance to a goal changes along each
//! number of an input, one number at a time.

use std::cmp::Reverse;
use std::collections::HashSet;

use evocov_executor::{
    COVERED, Cell, CellClass, Executor, Input, Results, Run, Worker, distance, lift,
};
use evocov_model::Result;
use evocov_model::case::{Path, Scenario, Step, Value};
use evocov_model::survey::{Slope, SlopePoint};

use evocov_search::InputScope;
use evocov_search::editor::Editor;
use evocov_search::entry::CorpusEntry;
use evocov_search::knowledge::Knowledge;

/// A run of more steps gets no slopes, since each takes a hundred runs.
const LONGEST_RUN: u32 = 50_000;
/// So many numbers are tried: the arguments, and then those that were read last.
const MOST_CELLS: usize = 40;
/// The numbers that have most effect get a slope.
const MOST_SLOPES: usize = 3;
/// The step away from a number's own value doubles so often, on each side.
const MOST_DOUBLINGS: u32 = 24;

/// `traced` has the trace of `run`, whose focus is the goal. `None` if the run is too long.
pub fn slopes(
    known: &Knowledge,
    worker: &mut Worker,
    run: &Run,
    traced: &Results,
) -> Result<Option<Vec<Slope>>> {
    let outcome = &traced.outcomes[0];
    if outcome.steps > LONGEST_RUN {
        return Ok(None);
    }
    let entry = CorpusEntry::new(
        known,
        run.input.clone(),
        outcome,
        traced.events(0),
        InputScope::Seams,
        |_| false,
    );
    let (arguments, read) = entry.cells.split_at(entry.argument_count);
    let mut seen = HashSet::new();
    let cells = arguments.iter().chain(read.iter().rev()).copied();
    let cells =
        cells.filter(|cell| cell.is_number() && cell.width <= 64 && seen.insert(cell.address));
    let (gap, mut ranked) = (distance(outcome.focus_closeness), Vec::new());
    let sweep = Sweep { known, run, gap };
    for cell in cells.take(MOST_CELLS) {
        let mut results = Results::default();
        worker.run(&sweep.runs(cell, &sweep.values(cell, [0, 6].into_iter())), &mut results)?;
        let changes = results.outcomes.iter().map(|outcome| outcome.focus_closeness);
        let changes = changes.filter(|closeness| ![0, outcome.focus_closeness].contains(closeness));
        ranked.extend(changes.clone().max().map(|best| (Reverse((best, changes.count())), cell)));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let slopes = ranked.into_iter().take(MOST_SLOPES).map(|(_, cell)| sweep.slope(worker, cell));
    slopes.filter_map(Result::transpose).collect::<Result<_>>().map(Some)
}

/// Varies the numbers of one run.
struct Sweep<'a> {
    known: &'a Knowledge<'a>,
    run: &'a Run,
    /// The run's own distance, which is often the very step that is needed.
    gap: f64,
}

impl Sweep<'_> {
    fn own(&self, cell: Cell) -> u128 {
        cell.get(self.known.target, &self.run.input)
    }

    /// The bits of its own value and of those that are these powers of two away, by rising value.
    fn values(&self, cell: Cell, powers: impl Iterator<Item = u32>) -> Vec<u128> {
        let steps = powers.map(|power| 2f64.powi(power as i32));
        let offsets = |steps: Vec<f64>| {
            let both = steps.into_iter().chain([self.gap]).flat_map(|step| [-step, step]);
            let mut all = Vec::from_iter(both.chain([0.0]).filter(|offset| offset.is_finite()));
            all.sort_by(f64::total_cmp);
            all
        };
        let mut values = if cell.is_integer() {
            let (own, half) = (cell.integer(self.own(cell)), 1i128 << (cell.width - 1));
            let (low, high) =
                if cell.class == CellClass::Signed { (-half, half - 1) } else { (0, 2 * half - 1) };
            let value = |offset: f64| {
                own.saturating_add(offset as i128).clamp(low, high) as u128 & (2 * half - 1) as u128
            };
            Vec::from_iter(offsets(steps.collect()).into_iter().map(value))
        } else {
            let own = cell.real(self.own(cell));
            let unit = own.abs().max(1.0).log2().floor().exp2() / 64.0;
            let value = |offset: f64| {
                if offset == 0.0 { self.own(cell) } else { cell.real_bits(own + offset) }
            };
            Vec::from_iter(offsets(steps.map(|step| step * unit).collect()).into_iter().map(value))
        };
        values.dedup();
        values
    }

    fn runs(&self, cell: Cell, values: &[u128]) -> Vec<Run> {
        let changed = |bits: &u128| {
            let mut run = self.run.clone();
            Editor::new(self.known, &mut run.input).set_number(cell, *bits);
            run
        };
        values.iter().map(changed).collect()
    }

    fn is_allowed(&self, input: &Input) -> bool {
        let mut conformed = input.clone();
        Editor::new(self.known, &mut conformed).conform();
        conformed == *input
    }

    fn slope(&self, worker: &mut Worker, cell: Cell) -> Result<Option<Slope>> {
        let values = self.values(cell, 0..MOST_DOUBLINGS);
        let (runs, mut results) = (self.runs(cell, &values), Results::default());
        worker.run(&runs, &mut results)?;
        let Some(own) = values.iter().position(|bits| *bits == self.own(cell)) else {
            return Ok(None);
        };
        let other = runs.get(own + 1).or(runs.get(own.wrapping_sub(1)));
        let scenario = |run: &Run| lift(self.known.target, &run.input, &[cell.bytes()]);
        let pair = scenario(&runs[own]).zip(other.and_then(scenario));
        let Some(input) = pair.and_then(|(a, b)| changed_place(&a, &b)) else { return Ok(None) };
        // Conforming may also tidy an input that keeps to the constraints.
        let is_judged = self.is_allowed(&runs[own].input);
        let point = |(at, outcome): (usize, &evocov_executor::Outcome)| SlopePoint {
            value: match cell.class {
                CellClass::Float => format!("{:?}", cell.real(values[at]) as f32),
                _ => cell.integer(values[at]).to_string(),
            },
            distance: match outcome.focus_closeness {
                0 => None,
                COVERED => Some(0.0),
                closeness => Some(distance(closeness)),
            },
            goes_wrong: !outcome.status.is_clean(),
            is_allowed: !is_judged || self.is_allowed(&runs[at].input),
        };
        Ok(Some(Slope {
            input,
            points: results.outcomes.iter().enumerate().map(point).collect(),
            own,
        }))
    }
}

/// The name of the first number in which two scenarios differ.
fn changed_place(a: &Scenario, b: &Scenario) -> Option<String> {
    let (a, b) = (numbers(a), numbers(b));
    let lone = |own: &[(String, Value)], other: &[_]| {
        own.iter().find(|number| !other.contains(*number)).map(|(name, _)| name.clone())
    };
    lone(&b, &a).or_else(|| lone(&a, &b))
}

/// A scenario's numbers by name, but not the zeros, since a scenario leaves those out at will.
fn numbers(scenario: &Scenario) -> Vec<(String, Value)> {
    let mut named = Vec::new();
    for (number, call) in scenario.calls.iter().enumerate().rev() {
        let suffix = match scenario.calls.len() - number {
            1 => String::new(),
            _ => format!(" of call {}, {}", number + 1, call.function),
        };
        let arguments = call.arguments.iter().map(|(name, value)| (Path::new(name), value));
        let sets = call.sets.iter().map(|(path, value)| (path.clone(), value));
        named.extend(
            arguments.chain(sets).map(|(path, value)| (format!("{path}{suffix}"), value.clone())),
        );
    }
    for (path, value) in &scenario.assignments {
        let items = match value {
            Value::List(items) => items.clone(),
            Value::Text(text) => text.iter().map(|byte| Value::Int((*byte).into())).collect(),
            _ => {
                named.push((path.to_string(), value.clone()));
                continue;
            }
        };
        let mut array = path.clone();
        let first = match (value, array.steps.last()) {
            (Value::List(_), Some(&Step::Index(first))) => array.steps.pop().map_or(0, |_| first),
            _ => 0,
        };
        named.extend((first..).map(|at| format!("{array}[{at}]")).zip(items));
    }
    for script in &scenario.scripts {
        let name = |number: usize| format!("result {number} of {}", script.stub);
        named.extend((1..).map(name).zip(script.returns.iter().cloned()));
    }
    named.retain(|(_, value)| ![Value::Int(0), Value::Float(0.0)].contains(value));
    named
}
