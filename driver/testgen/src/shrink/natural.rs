//! The changes beside shrinking that bring an input nearer to what a caller would write.

use evocov_analysis::names;
use evocov_executor::{
    Executor, Flags, Input, Link, Outcome, Results, Run, Status, Worker, slot_address, slot_of,
};
use evocov_model::Result;
use evocov_search::editor::Editor;
use evocov_search::knowledge::Knowledge;
use evocov_search::tuning::shrinking::PREAMBLE_STEPS;
use evocov_search::{Feature, entry};

use super::ShrinkProperty;
use super::edit::InputEdit;

/// The run with the initialisers that a program would call first, if it keeps the property. An internal
/// input gets them only to cure a trap, since they would overwrite the state that it sets.
pub fn with_preamble(
    known: &Knowledge,
    worker: &mut Worker,
    start: Run,
    property: &ShrinkProperty,
) -> Result<Run> {
    let mut run = Run { step_limit: start.step_limit + PREAMBLE_STEPS, ..start.clone() };
    let mut editor = Editor::new(known, &mut run.input);
    let is_added = editor.add_preamble().is_some();
    editor.conform();
    if !is_added || run.input.calls == start.input.calls {
        return Ok(start);
    }
    let Some(outcome) = outcome_with(worker, &run, property)? else { return Ok(start) };
    let trapped =
        outcome_with(worker, &start, property)?.is_some_and(|own| own.status == Status::Trapped);
    let is_better = if outcome.status == Status::Returned {
        run.input.is_public || trapped
    } else {
        run.input.is_public && trapped
    };
    run.step_limit = start.step_limit.max(entry::step_limit(outcome.steps));
    Ok(if is_better { run } else { start })
}

/// Passes null in place of the result of each maker that fails, which is only a roundabout way to do so.
/// Shrinking has left it, since that makes no argument null.
pub fn without_failing_makers(
    known: &Knowledge,
    worker: &mut Worker,
    mut run: Run,
    property: &ShrinkProperty,
) -> Result<Input> {
    let makers = Vec::from_iter(run.input.calls.iter().rev().skip(1).copied());
    for maker in makers {
        if run.input.links.iter().all(|link| link.from != slot_address(maker.slot)) {
            continue;
        }
        // A run that ends with the maker says what it gives.
        let mut alone = Run { flags: Flags::READS, ..run.clone() };
        while alone.input.calls.last().is_some_and(|last| last.slot != maker.slot) {
            alone.input.remove_call(alone.input.calls.len() - 1);
        }
        let gives_null = |_: &Input, outcome: &Outcome, _: &[u32]| outcome.address == 0;
        let input = InputEdit::RemoveCall { call: maker.slot }.applied_to(known, &run.input);
        let without = Run { input, ..run.clone() };
        if outcome_with(worker, &alone, &gives_null)?.is_some()
            && outcome_with(worker, &without, property)?.is_some()
        {
            run = without;
        }
    }
    Ok(run.input)
}

/// Where any object will do, a parameter gets the one that it is named for: `object` that of `make_object()`, and not
/// whichever kind the search came upon.
pub fn with_named_makers(
    known: &Knowledge,
    worker: &mut Worker,
    mut run: Run,
    property: &ShrinkProperty,
) -> Result<Input> {
    for link in run.input.links.clone() {
        if let Some(input) = with_named_maker(known, &run.input, link) {
            let renamed = Run { input, ..run.clone() };
            if outcome_with(worker, &renamed, property)?.is_some() {
                run = renamed;
            }
        }
    }
    Ok(run.input)
}

/// `None` unless the link is from a maker that takes no object, and a better one takes nothing at all.
fn with_named_maker(known: &Knowledge, input: &Input, link: Link) -> Option<Input> {
    let (target, objects) = (known.target, &known.public().objects);
    let index = input.calls.iter().position(|call| slot_address(call.slot) == link.from)?;
    let user = input.calls.iter().find(|call| slot_of(link.to.into()) == Some(call.slot))?.callable;
    let mut parts = target.frames[user as usize].parameters.iter();
    let at = parts.position(|part| {
        input
            .object_at(link.to.into())
            .is_some_and(|frame| frame.address() + part.offset as u32 == link.to)
    })?;
    let (parameter, _) = &target.scope.callables[user as usize].parameters[at];
    let is_named = |callable: u32| {
        names::is_maker_of(
            &target.scope.callables[callable as usize].declaration.name,
            &parameter.name,
        )
    };
    let old = input.calls[index].callable;
    if !input.is_public || is_named(old) || objects.calls[old as usize].depth > 0 {
        return None;
    }
    let makers = &objects.parameters.get(&(user, at))?.makers;
    let takes_nothing =
        |callable: u32| target.scope.callables[callable as usize].declared_count == 0;
    let new = makers
        .iter()
        .map(|maker| maker.callable)
        .find(|own| takes_nothing(*own) && is_named(*own))?;

    let mut changed = input.clone();
    let from = changed.add_call(target, index, new)?.address();
    for own in changed.links.iter_mut().filter(|own| own.from == link.from) {
        own.from = from;
    }
    changed.remove_call(index + 1);
    changed.collect_garbage();
    Some(changed)
}

/// An internal input that reaches into nothing after all becomes a public one.
pub fn public_form(
    known: &Knowledge,
    worker: &mut Worker,
    run: Run,
    property: &ShrinkProperty,
) -> Result<Input> {
    if !run.input.is_public
        && known.features.has(Feature::PublicSearch)
        && let Some(input) = known.as_public(&run.input)
    {
        let public = Run { input, ..run };
        if outcome_with(worker, &public, property)?.is_some() {
            return Ok(public.input);
        }
    }
    Ok(run.input)
}

/// The outcome of a run, if that has the property.
pub(super) fn outcome_with(
    worker: &mut Worker,
    run: &Run,
    property: &ShrinkProperty,
) -> Result<Option<Outcome>> {
    let (flags, mut results) =
        (run.flags | Flags::GOALS | Flags::HISTORY | Flags::LEAKS, Results::default());
    worker.run(&[Run { flags, ..run.clone() }], &mut results)?;
    let holds = property(&run.input, &results.outcomes[0], &results.goals(0));
    Ok(holds.then(|| results.outcomes.remove(0)))
}
