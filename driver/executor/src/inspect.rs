//! Evaluates a test's own assertions in the worker: under a mutant, or to bring them up to date.

mod comparison;
mod reader;
mod trial;

use evocov_model::Result;
use evocov_model::case::{Path, Scenario, Value};

use crate::input::Input;
use crate::regions::Region;
use crate::target::Target;
use crate::worker::Worker;
use crate::{observe, steady};
use reader::PathReader;
pub use trial::{PlannedTest, Trial};

/// What the places of these assertions hold after the scenario, where that is the same on every run.
pub fn read_again(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    assertions: &[(Path, Value)],
    step_limit: u32,
) -> Result<Vec<(Path, Value)>> {
    if assertions.is_empty() {
        return Ok(Vec::new());
    }
    let mut read = |is_moved| -> Result<Vec<(Path, Value)>> {
        let run = observe::run(target, worker, scenario, step_limit, is_moved)?;
        let Some((run, regions, results)) = run else { return Ok(Vec::new()) };
        if !results.outcomes[0].status.is_clean() {
            return Ok(Vec::new());
        }
        let mut reader = PathReader::new(target, worker, scenario, &run.input, &regions);
        let read = |(path, like): &(Path, Value)| Some((path.clone(), reader.read(path, like)?));
        Ok(assertions.iter().filter_map(read).collect())
    };
    let (mut readings, moved) = (read(false)?, read(true)?);
    readings.retain(|reading| moved.contains(reading));
    if readings.is_empty() {
        return Ok(readings);
    }
    let confirm = |worker: &mut Worker, input: &Input, regions: &[Region]| {
        let mut reader = PathReader::new(target, worker, scenario, input, regions);
        readings.retain(|(path, value)| reader.read(path, value).as_ref() == Some(value));
    };
    let is_steady = steady::look_at_variations(target, worker, scenario, step_limit, confirm)?;
    Ok(if is_steady { readings } else { Vec::new() })
}
