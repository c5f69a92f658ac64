//! Tells a run that hangs from one that only needs more steps, by extrapolating its branch distances.

use std::collections::BTreeMap;

use evocov_executor::{
    COVERED, Event, Executor, Flags, Input, Results, Run, Status, Target, Worker, distance,
};
use evocov_model::Result;

use crate::tuning::faults::MAX_FINITE_STEPS;

/// Whether a run is out of steps at this limit, with no end in sight. One has an end in sight if, in
/// its second half, some condition came nearer to turning at a pace that would turn it in time.
pub fn hangs(target: &Target, worker: &mut Worker, input: &Input, step_limit: u32) -> Result<bool> {
    // The worker then reports each distance of the first run, and those that the second improves.
    for goal in 0..target.goal_count {
        worker.forget(goal);
    }
    let run =
        |step_limit| Run { input: input.clone(), flags: Flags::EXPLORE, focus: 0, step_limit };
    let (half, mut results) = (step_limit / 2, Results::default());
    worker.run(&[run(half), run(step_limit)], &mut results)?;
    if results.outcomes[1].status != Status::OutOfSteps {
        return Ok(false);
    }
    let halfway = distances(results.events(0));
    let will_turn = |(goal, left): (u32, f64)| {
        halfway.get(&goal).is_some_and(|before| {
            let pace = (before - left) / f64::from(half);
            left / pace < MAX_FINITE_STEPS
        })
    };
    Ok(!distances(results.events(1)).into_iter().any(will_turn))
}

/// The branch distance of each goal that a run came nearer to without taking it.
fn distances(events: &[Event]) -> BTreeMap<u32, f64> {
    let missed = |event: &Event| match *event {
        Event::Improved { goal, closeness } if closeness != COVERED => {
            Some((goal, distance(closeness)))
        }
        _ => None,
    };
    events.iter().filter_map(missed).collect()
}
