//! Tries ways to end a test, many in one batch: what does each observer read and change, and what
//! does each clean-up leave?

use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Scenario};

use crate::executor::{Executor, Results, Run};
use crate::input::Input;
use crate::lower;
use crate::protocol::{Event, Flags, Held, Observation, Outcome, slot_address};
use crate::regions::Region;
use crate::target::Target;
use crate::worker::Worker;

/// What one scenario does. All but its outcome is empty unless that is a return.
#[derive(Clone, Default)]
pub struct Appraisal {
    pub outcome: Outcome,
    /// The results and the objects that do not start with zeros in the end, by name.
    pub held: Vec<(String, Held)>,
    /// The objects of the test that have been freed.
    pub freed: Vec<String>,
    /// For a scenario that ends in an observer: what that has done, and the objects that it has changed.
    pub observation: Option<Observation>,
    pub changed: Vec<String>,
}

impl Appraisal {
    pub fn held(&self, name: &str) -> Option<Held> {
        self.held.iter().find(|(own, _)| own == name).map(|(_, held)| *held)
    }
}

/// The scenarios must fit the types of the code. One that breaks a constraint, or that is too large
/// for the worker, is not run and counts as a crash.
pub fn appraise(
    target: &Target,
    worker: &mut Worker,
    scenarios: &[Scenario],
    step_limit: u32,
) -> Result<Vec<Appraisal>> {
    let (mut runs, mut placed) = (Vec::new(), Vec::new());
    for (number, scenario) in scenarios.iter().enumerate() {
        let bindings = Bindings { scope: &target.scope, scenario };
        if (target.scope.constraints().is_empty() || bindings.check(&Expected::default()).is_ok())
            && let Some((input, regions)) = lower::place_checked(target, scenario, 0)
        {
            runs.push(Run { input, flags: Flags::APPRAISE, focus: 0, step_limit });
            placed.push((number, regions));
        }
    }
    let mut results = Results::default();
    worker.run(&runs, &mut results)?;
    let mut appraisals = vec![Appraisal::default(); scenarios.len()];
    for (run, (number, regions)) in placed.into_iter().enumerate() {
        let appraisal = &mut appraisals[number];
        appraisal.outcome = results.outcomes[run].clone();
        let result = |slot| result_in(&scenarios[number], &runs[run].input, slot);
        let object = |slot| object_in(&regions, slot);
        for event in results.events(run) {
            match *event {
                Event::Held { slot, held } => {
                    let name = result(slot).or_else(|| object(slot));
                    appraisal.held.extend(name.map(|name| (name, held)));
                }
                // A string literal has no name, and no test may free it.
                Event::Freed { slot } => match object(slot) {
                    Some(name) => appraisal.freed.push(name),
                    None => appraisal.outcome = Outcome::default(),
                },
                Event::Changed { slot } => appraisal.changed.extend(object(slot)),
                Event::Observed(observation) => appraisal.observation = Some(observation),
                _ => {}
            }
        }
    }
    Ok(appraisals)
}

fn result_in(scenario: &Scenario, input: &Input, slot: u32) -> Option<String> {
    let mut calls = scenario.all_calls().zip(input.all_calls());
    calls.find(|(_, site)| site.slot == slot)?.0.result.clone()
}

fn object_in(regions: &[Region], slot: u32) -> Option<String> {
    let region = regions.iter().find(|region| region.bytes.start == slot_address(slot))?;
    Some(region.path.root.clone())
}
