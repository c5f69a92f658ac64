//! A read that gives zeros shows nothing of how the code takes its bytes apart. So the bytes that a stub's
//! script leaves out count up from 1, where the goals stay the same and an assertion follows them.

use evocov_executor::{Executor, Flags, Results, Run, Target, Worker, lower_whole, record_once};
use evocov_model::Result;
use evocov_model::case::{Expected, Object, Path, Scenario, Script, Step, Value};
use evocov_model::scope::Scope;
use evocov_search::tuning::endings::{COUNTED_LENGTHS, MOST_COUNTED_CALLS};

/// A buffer of bytes that one call of a stub is given.
struct Output<'a> {
    stub: &'a str,
    /// Counted from 1, as in a script.
    parameter: u32,
    /// The spelling of its elements' type.
    element: String,
    call: usize,
    calls: usize,
}

struct Trials<'a, 'w> {
    target: &'a Target<'a>,
    worker: &'w mut Worker,
    step_limit: u32,
}

/// The scenario with such bytes in each output where they show.
pub(super) fn fill(
    target: &Target,
    worker: &mut Worker,
    mut scenario: Scenario,
    asserted: &Expected,
    step_limit: u32,
) -> Result<Scenario> {
    let mut trials = Trials { target, worker, step_limit };
    for output in outputs(&target.scope, asserted) {
        if let Some(filled) = trials.fill(&scenario, &output)? {
            scenario = filled;
        }
    }
    Ok(scenario)
}

fn outputs<'a>(scope: &Scope, asserted: &'a Expected) -> Vec<Output<'a>> {
    let mut outputs = Vec::new();
    for (name, calls) in asserted.stub_counts.iter().filter(|own| own.1 <= MOST_COUNTED_CALLS) {
        let signature = scope.stub(name).and_then(|(_, stub)| stub.signature.as_ref());
        for (ty, parameter) in signature.into_iter().flat_map(|own| &own.parameters).zip(1..) {
            // A text would lose its terminator.
            let byte = scope
                .written_type(*ty)
                .filter(|own| scope.types.is_byte(*own) && !scope.types.is_plain_char(*own));
            let Some(element) = byte.and_then(|own| scope.types.spell(own)) else { continue };
            let calls = *calls as usize;
            outputs.extend((0..calls).map(|call| Output {
                stub: name,
                parameter,
                element: element.clone(),
                call,
                calls,
            }));
        }
    }
    outputs
}

impl Trials<'_, '_> {
    fn fill(&mut self, scenario: &Scenario, output: &Output) -> Result<Option<Scenario>> {
        // A stub that is told the length writes no more than that. Any other refuses a script that is too long.
        let Some(mut longest) = self.longest_harmless(scenario, output)? else { return Ok(None) };
        let shown = self.record(output.filled(scenario, longest))?;
        if shown.is_none() || shown == self.record(Some(scenario.clone()))? {
            return Ok(None);
        }
        let mut too_short = 0;
        while too_short + 1 < longest {
            let middle = u64::midpoint(too_short, longest);
            if self.record(output.filled(scenario, middle))? == shown {
                longest = middle;
            } else {
                too_short = middle;
            }
        }
        Ok(output.filled(scenario, longest))
    }

    /// The most bytes with which the run takes the same goals and ends alike.
    fn longest_harmless(&mut self, scenario: &Scenario, output: &Output) -> Result<Option<u64>> {
        let (target, step_limit) = (self.target, self.step_limit);
        let run = |scenario: &Scenario| {
            let input = lower_whole(target, scenario).ok()?;
            Some(Run { input, flags: Flags::GOALS | Flags::EVERY_CALL, focus: 0, step_limit })
        };
        let Some(unchanged) = run(scenario) else { return Ok(None) };
        let (lengths, mut runs): (Vec<u64>, Vec<Run>) = COUNTED_LENGTHS
            .into_iter()
            .filter_map(|length| Some((length, run(&output.filled(scenario, length)?)?)))
            .unzip();
        runs.push(unchanged);
        let (mut results, last) = (Results::default(), lengths.len());
        self.worker.run(&runs, &mut results)?;
        let is_alike = |run: &usize| {
            results.outcomes[*run].status == results.outcomes[last].status
                && results.goals(*run) == results.goals(last)
        };
        Ok((0..last).find(is_alike).map(|run| lengths[run]))
    }

    fn record(&mut self, scenario: Option<Scenario>) -> Result<Option<Expected>> {
        let Some(scenario) = scenario else { return Ok(None) };
        let recording = record_once(self.target, self.worker, &scenario, self.step_limit)?;
        Ok(recording.map(|own| own.expected))
    }
}

impl Output<'_> {
    /// The scenario in which this call gets what it had, and then counting bytes up to `length`.
    /// `None` if it has that many already, or gets something other than bytes.
    fn filled(&self, scenario: &Scenario, length: u64) -> Option<Scenario> {
        let mut filled = scenario.clone();
        let name = format!("{}_output_{}_{}", self.stub, self.parameter, self.call);
        let items = self.items(&mut filled);
        let mut given = 0;
        if let Value::Name(old) =
            std::mem::replace(&mut items[self.call], Value::Name(name.clone()))
        {
            let object = scenario.objects.iter().find(|own| own.name == old)?;
            if object.ty != self.element {
                return None;
            }
            given = object.len.unwrap_or(1);
            for (path, value) in scenario.assignments.iter().filter(|(path, _)| path.root == old) {
                let steps = object.len.map_or(vec![Step::Index(0)], |_| path.steps.clone());
                filled.assignments.push((Path { root: name.clone(), steps }, value.clone()));
            }
        }
        let bytes = (given..length).map(|index| Value::Int(i128::from(index) + 1)).collect();
        let rest = Path { root: name.clone(), steps: vec![Step::Index(given)] };
        filled.assignments.push((rest, Value::List(bytes)));
        let (ty, len) = (self.element.clone(), Some(length));
        filled.objects.push(Object { name, ty, len, flexible_len: 0, on_heap: false });
        (given < length).then_some(filled)
    }

    /// The script's items for this parameter, written out to one for each call.
    fn items<'s>(&self, scenario: &'s mut Scenario) -> &'s mut Vec<Value> {
        let scripts = &mut scenario.scripts;
        let at = scripts.iter().position(|own| own.stub == self.stub).unwrap_or_else(|| {
            scripts.push(Script { stub: self.stub.to_owned(), ..Script::default() });
            scripts.len() - 1
        });
        let writes = &mut scripts[at].writes;
        let at = writes.iter().position(|own| own.0 == self.parameter).unwrap_or_else(|| {
            writes.push((self.parameter, Vec::new()));
            writes.len() - 1
        });
        let items = &mut writes[at].1;
        let repeated = items.last().cloned().unwrap_or(Value::Null);
        items.resize(items.len().max(self.calls), repeated);
        items
    }
}
