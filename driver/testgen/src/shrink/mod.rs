//! Test-case reduction by greedy delta debugging: makes an input as simple as it can be while it
//! still has a property, such as taking the goals that it was picked for.
//!
//! Each pass lists candidate edits and runs every one alone, in one batch. It then stacks those that
//! worked, runs each prefix of the stack in a second batch, and keeps the longest that works. An input
//! is kept only after it has been run, so shrinking never loses the property. It ends when no edit
//! works, or when its budget of passes or steps is spent.

mod candidates;
mod edit;
pub mod natural;
pub mod texts;
mod unions;
mod values;

use std::collections::HashSet;

use evocov_analysis::flow::UsedMembers;
use evocov_executor::{Executor, Flags, Input, Outcome, Results, Run, Status, Worker};
use evocov_model::Result;
use evocov_search::Feature;
use evocov_search::knowledge::Knowledge;
use evocov_search::oddness::oddness;
use evocov_search::tuning::shrinking::{
    MAX_EDITS_PER_PASS, MAX_PASSES, MAX_STEPS, MIN_EDITS_PER_PASS, MIN_PASSES, STEPS_PER_RESTART,
};

use edit::InputEdit;

/// What shrinking must preserve, judged from an input, its outcome and the goals that it took.
pub type ShrinkProperty<'a> = dyn Fn(&Input, &Outcome, &[u32]) -> bool + 'a;

/// Shrinks the input of `start`. Every candidate runs with the flags, focus and limit of `start`.
pub fn shrink(
    known: &Knowledge,
    worker: &mut Worker,
    start: Run,
    property: &ShrinkProperty,
) -> Result<Input> {
    if !known.features.has(Feature::Shrink) {
        return Ok(start.input);
    }
    let _span = tracing::info_span!("shrink").entered();
    let Run { mut input, flags, focus, step_limit } = start;
    let mut results = Results::default();
    let traced =
        Run { input: input.clone(), flags: flags | Flags::TRACE | Flags::GOALS, focus, step_limit };
    worker.run(&[traced], &mut results)?;
    let mut groups = vec![vec![candidates::clear_unread(&input, results.events(0))]];
    let used = UsedMembers::of(known.target.scope.code, &results.goals(0));
    groups.extend(unions::groups(known.target, &input, &used));

    // A shorter input is no simpler test if it ends in a trap or has odd arguments where this one does not.
    let has_returned = results.outcomes[0].status == Status::Returned;
    let oddest = oddness(known, &input);
    let property = &|input: &Input, outcome: &Outcome, goals: &[u32]| {
        !(has_returned && outcome.status == Status::Trapped)
            && oddness(known, input) <= oddest
            && property(input, outcome, goals)
    };
    let mut shrinker = Shrinker {
        known,
        worker,
        property,
        flags: flags | Flags::GOALS | Flags::HISTORY | Flags::LEAKS,
        focus,
        step_limit,
        results,
        steps: 0,
        failed: HashSet::new(),
    };
    let affordable = (MAX_STEPS as usize / MIN_PASSES / step_limit as usize)
        .clamp(MIN_EDITS_PER_PASS, MAX_EDITS_PER_PASS);
    let mut may_retry = false;
    for pass in 0..MAX_PASSES {
        let untried = shrinker.untried(&groups, affordable);
        let stacked = shrinker.stack_working_edits(&input, &untried)?;
        let is_spent = shrinker.steps > MAX_STEPS;
        if let Some(simpler) = shrinker.run(stacked)?.into_iter().flatten().next_back() {
            input = simpler;
            may_retry |= !shrinker.failed.is_empty();
        } else if untried.len() < affordable && pass > 0 {
            // Every edit has been tried. One that failed may work now that others have been made.
            if !may_retry {
                break;
            }
            may_retry = false;
            shrinker.failed.clear();
        }
        if is_spent {
            break;
        }
        groups = candidates::groups(known, &input);
    }
    Ok(input)
}

struct Shrinker<'a> {
    known: &'a Knowledge<'a>,
    worker: &'a mut Worker,
    property: &'a ShrinkProperty<'a>,
    flags: Flags,
    focus: u32,
    step_limit: u32,
    results: Results,
    /// The steps that all candidates have taken so far.
    steps: u64,
    /// The edits that lost the property or changed nothing.
    failed: HashSet<InputEdit>,
}

/// An edit, with the number of the group of alternatives that it is from.
struct GroupedEdit<'a> {
    group: usize,
    edit: &'a InputEdit,
}

impl Shrinker<'_> {
    fn untried<'e>(&self, groups: &'e [Vec<InputEdit>], most: usize) -> Vec<GroupedEdit<'e>> {
        let all = groups
            .iter()
            .enumerate()
            .flat_map(|(group, edits)| edits.iter().map(move |edit| GroupedEdit { group, edit }));
        all.filter(|grouped| !self.failed.contains(grouped.edit)).take(most).collect()
    }

    /// Tries each edit alone. Returns the input with the first working edit of one group, then with
    /// that of the next group as well, and so on.
    fn stack_working_edits(&mut self, input: &Input, edits: &[GroupedEdit]) -> Result<Vec<Input>> {
        let alone =
            edits.iter().map(|grouped| grouped.edit.applied_to(self.known, input)).collect();
        let mut stacked = Vec::new();
        let mut last_group = None;
        for (&GroupedEdit { group, edit }, edited) in edits.iter().zip(self.run(alone)?) {
            if edited.is_none_or(|edited| edited == *input) {
                self.failed.insert(edit.clone());
            } else if last_group != Some(group) {
                last_group = Some(group);
                stacked.push(edit.applied_to(self.known, stacked.last().unwrap_or(input)));
            }
        }
        Ok(stacked)
    }

    /// Runs a batch, and returns it with `None` in place of each input that lacks the property.
    fn run(&mut self, inputs: Vec<Input>) -> Result<Vec<Option<Input>>> {
        let Self { flags, focus, step_limit, .. } = *self;
        let runs =
            Vec::from_iter(inputs.into_iter().map(|input| Run { input, flags, focus, step_limit }));
        self.worker.run(&runs, &mut self.results)?;
        let mut judged = Vec::new();
        for (at, (run, outcome)) in runs.into_iter().zip(&self.results.outcomes).enumerate() {
            self.steps += u64::from(outcome.steps + outcome.further_steps);
            // Clearing a whole stack takes as long as starting a worker.
            if (outcome.place == 0 && outcome.steps == 0) || outcome.status == Status::StackOverflow
            {
                self.steps += STEPS_PER_RESTART;
            }
            let holds = (self.property)(&run.input, outcome, &self.results.goals(at));
            judged.push(holds.then_some(run.input));
        }
        Ok(judged)
    }
}
