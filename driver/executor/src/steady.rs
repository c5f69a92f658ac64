//! Finds out what a test may expect on every run: at any address, on any processor, and whatever
//! unset memory holds.
//!
//! The scenario is run in many seeded variations at once, and the worker sums each up as a trail.
//! Only a variation whose effects are new is recorded in full, so most tests cost one batch.

use std::collections::BTreeSet;

use evocov_model::Result;
use evocov_model::case::Scenario;
use evocov_model::reach;

use crate::executor::{Executor, Results, Run};
use crate::input::{Input, relocate};
use crate::observe::{self, Recording};
use crate::protocol::{FILLS, Flags, LAYOUTS, Trail, moved_slot};
use crate::regions::Region;
use crate::target::Target;
use crate::worker::Worker;
use crate::{lower, padding};

/// A run that shows no sign of using an address gets only so many layouts.
const FIRST_LAYOUTS: u32 = 18;
/// These fills leave the padding of the test's own objects alone. If only later ones differ, it is
/// the test that is at fault and not the code.
const FILLS_WITHOUT_PADDING: usize = 6;
/// At most so many layouts are recorded in full. A bit that depends on an address survives them with a chance of 2 to the minus this.
const MOST_RECORDINGS: usize = 64;
/// A long run gets only the variations that fit in so many steps, but never fewer than this of a kind.
const STEPS_FOR_VARIATIONS: u32 = 4_000_000;
const FEWEST_VARIATIONS: u32 = 4;

pub enum Steadiness {
    /// With only the expectations and goals that every variation has.
    Steady(Recording),
    /// A condition, an address or a string function uses memory that nothing has set. The recording is as it was.
    UsesUnset(Recording),
    /// It ends differently in some layout or on some processor, or it uses the padding of an input.
    Unsteady,
}

/// What a scenario does on every run. `None` unless it ends cleanly, and always alike.
pub fn record(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
) -> Result<Option<Recording>> {
    let Some(recording) = observe::record(target, worker, scenario, step_limit)? else {
        return Ok(None);
    };
    Ok(match audit(target, worker, scenario, recording, step_limit)? {
        Steadiness::Steady(recording) => Some(recording),
        Steadiness::UsesUnset(_) | Steadiness::Unsteady => None,
    })
}

/// Holds a recording of a scenario against its variations.
pub fn audit(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    recording: Recording,
    step_limit: u32,
) -> Result<Steadiness> {
    let Some(mut auditor) = Auditor::new(target, worker, scenario, step_limit)? else {
        return Ok(Steadiness::Unsteady);
    };
    let fills = auditor.fills()?;
    if auditor.uses_unset(&fills) {
        return Ok(Steadiness::UsesUnset(recording));
    }
    let Some(layouts) = auditor.layouts(&fills)? else { return Ok(Steadiness::Unsteady) };
    let mut agreed = recording;
    for sample in fills.iter().chain(&layouts) {
        agreed.goals.retain(|goal| sample.goals.binary_search(goal).is_ok());
    }
    for variation in auditor.with_new_effects(&fills, &layouts) {
        let (input, regions, results) = auditor.observe(variation)?;
        let other = observe::look(target, auditor.worker, scenario, &input, regions, &results)?;
        match other.and_then(|other| observe::agree(agreed, &other)) {
            Some(common) => agreed = common,
            None => return Ok(Steadiness::Unsteady),
        }
    }
    Ok(Steadiness::Steady(agreed))
}

/// Lets `look` see the memory that a scenario leaves in each variation where that may differ.
/// False if the scenario is not steady at all.
pub(crate) fn look_at_variations(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
    mut look: impl FnMut(&mut Worker, &Input, &[Region]),
) -> Result<bool> {
    let Some(mut auditor) = Auditor::new(target, worker, scenario, step_limit)? else {
        return Ok(false);
    };
    let fills = auditor.fills()?;
    let Some(layouts) = auditor.layouts(&fills)? else { return Ok(false) };
    for variation in auditor.with_new_effects(&fills, &layouts) {
        let (input, regions, _) = auditor.observe(variation)?;
        look(auditor.worker, &input, &regions);
    }
    Ok(true)
}

/// Whether `audit` would say so.
pub fn uses_unset(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
) -> Result<bool> {
    match Auditor::new(target, worker, scenario, step_limit)? {
        Some(mut auditor) => auditor.fills().map(|fills| auditor.uses_unset(&fills)),
        None => Ok(false),
    }
}

/// One variation's run.
struct Sample {
    variation: u32,
    is_clean: bool,
    trail: Trail,
    /// Sorted.
    goals: Vec<u32>,
}

struct Auditor<'a> {
    target: &'a Target<'a>,
    worker: &'a mut Worker,
    input: Input,
    regions: Vec<Region>,
    /// The addresses of the bytes of its objects that belong to no member.
    padding: Vec<u32>,
    flags: Flags,
    step_limit: u32,
    /// The trail of the run without variation.
    usual: Trail,
    /// How many variations of a kind it may run.
    affordable: u32,
}

impl<'a> Auditor<'a> {
    /// `None` unless the scenario fits the code and ends cleanly.
    fn new(
        target: &'a Target<'a>,
        worker: &'a mut Worker,
        scenario: &Scenario,
        step_limit: u32,
    ) -> Result<Option<Self>> {
        let Ok((input, regions)) = lower::place(target, scenario, 0) else { return Ok(None) };
        let mut flags = Flags::OBSERVE | Flags::GOALS | Flags::EVERY_CALL;
        let run = Run { input, flags: flags | Flags::TRAIL, focus: 0, step_limit };
        let mut results = Results::default();
        worker.run(std::slice::from_ref(&run), &mut results)?;
        let outcome = &results.outcomes[0];
        let Some(usual) = results.trail(0) else { return Ok(None) };
        if !outcome.status.is_clean() {
            return Ok(None);
        }
        if usual.uses_addresses && has_aligned_inputs(target, &run.input) {
            flags = flags | Flags::ALIGNED_INPUTS;
        }
        Ok(Some(Self {
            target,
            worker,
            padding: padding::of_objects(target, &run.input, &regions),
            input: run.input,
            regions,
            flags,
            // Another layout may take a slower way to the same end.
            step_limit: step_limit.saturating_mul(4),
            usual,
            affordable: (STEPS_FOR_VARIATIONS / (outcome.steps + 1)).max(FEWEST_VARIATIONS),
        }))
    }

    fn fills(&mut self) -> Result<Vec<Sample>> {
        self.sample(FILLS.take(self.affordable as usize))
    }

    /// Nothing moves in a fill, so only unset memory can change its path.
    fn has_usual_path(&self, fill: &Sample) -> bool {
        fill.is_clean && fill.trail.path == self.usual.path
    }

    fn uses_unset(&self, fills: &[Sample]) -> bool {
        fills.iter().take(FILLS_WITHOUT_PADDING).any(|fill| !self.has_usual_path(fill))
    }

    /// `None` if a fill has changed the path, or the scenario goes wrong in a layout. There its path
    /// may differ, as that of a table of pointers does.
    fn layouts(&mut self, fills: &[Sample]) -> Result<Option<Vec<Sample>>> {
        if !fills.iter().all(|fill| self.has_usual_path(fill)) {
            return Ok(None);
        }
        let (usual, all) = (self.usual, LAYOUTS.take(self.affordable as usize));
        let mut samples = self.sample(all.clone().take(FIRST_LAYOUTS as usize))?;
        let differs = |sample: &Sample| sample.trail != usual;
        if usual.uses_addresses || usual.asks_processor || samples.iter().any(differs) {
            samples.extend(self.sample(all.skip(FIRST_LAYOUTS as usize))?);
        }
        // A displaced number is no address if it comes back as a pointer through a union or a copy.
        samples.retain(|sample| {
            sample.is_clean || !sample.trail.is_displaced || sample.trail.asks_processor
        });
        Ok(samples.iter().all(|sample| sample.is_clean).then_some(samples))
    }

    fn sample(&mut self, variations: impl Iterator<Item = u32>) -> Result<Vec<Sample>> {
        let variations = Vec::from_iter(variations);
        let runs = Vec::from_iter(variations.iter().map(|number| self.run(*number, Flags::TRAIL)));
        let mut results = Results::default();
        self.worker.run(&runs, &mut results)?;
        let sample = |(at, variation): (usize, u32)| Sample {
            variation,
            is_clean: results.outcomes[at].status.is_clean(),
            trail: results.trail(at).unwrap_or_default(),
            goals: results.goals(at),
        };
        Ok(variations.into_iter().enumerate().map(sample).collect())
    }

    fn run(&self, variation: u32, flags: Flags) -> Run {
        let input = if LAYOUTS.contains(&variation) {
            self.input.relocated(|slot| moved_slot(slot, variation))
        } else if variation <= FILLS_WITHOUT_PADDING as u32 {
            self.input.clone()
        } else {
            padding::filled(self.target, &self.input, &self.padding, variation)
        };
        let flags = self.flags | flags | Flags::variation(variation);
        Run { input, flags, focus: 0, step_limit: self.step_limit }
    }

    /// The variations whose effects are neither the usual ones nor those of an earlier variation.
    fn with_new_effects(&self, fills: &[Sample], layouts: &[Sample]) -> Vec<u32> {
        let mut seen = BTreeSet::from([self.usual.effects]);
        let new = fills.iter().chain(layouts).filter(|sample| seen.insert(sample.trail.effects));
        new.map(|sample| sample.variation).take(fills.len() + MOST_RECORDINGS).collect()
    }

    /// Runs a variation so that its effects stay in memory.
    fn observe(&mut self, variation: u32) -> Result<(Input, Vec<Region>, Results)> {
        let (run, mut results) = (self.run(variation, Flags::default()), Results::default());
        self.worker.run(std::slice::from_ref(&run), &mut results)?;
        let mut regions = self.regions.clone();
        if LAYOUTS.contains(&variation) {
            for region in &mut regions {
                let start = relocate(region.bytes.start, |slot| moved_slot(slot, variation));
                region.bytes = start..start + region.bytes.len() as u32;
            }
        }
        Ok((run.input, regions, results))
    }
}

/// Whether its emitted test would declare them `ALIGNED`.
fn has_aligned_inputs(target: &Target, input: &Input) -> bool {
    let code = target.scope.code;
    let aligning = target
        .aligning
        .get_or_init(|| reach::reaches(code).iter().map(|reach| reach.tests_alignment).collect());
    let aligns = |callable: u32| aligning.get(callable as usize) == Some(&true);
    !input.tests_by_thunk(target) && input.calls.iter().any(|call| aligns(call.callable))
}
