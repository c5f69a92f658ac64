//! The stages at the two ends of the public search: they choose the functions through which it is made, let
//! the internal search guide it, and hand over to that search.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::ids::FunctionId;

use super::share_outputs::may_encode;
use crate::corpus::FunctionSearch;
use crate::editor::texts_of;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::schedule::MOST_BUDGETS;
use crate::tuning::stages::{
    ENTRIES_PER_FUNCTION, MOST_BORROWED_ENTRIES, MOST_ENCODERS, MOST_HINTS, MOST_PARSERS,
};

/// Gives a search to public functions that are none of the aims, and may be another unit's: to those that lead
/// to a private function with open goals, and to the parsers and encoders that make inputs for the others.
#[derive(Debug)]
pub struct BorrowEntries;

impl Stage for BorrowEntries {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        for callable in interfaces(state) {
            state.borrow_entry(callable);
        }
        for callable in callers(state) {
            state.borrow_entry(callable);
        }
        for callable in parsers(state) {
            state.borrow_entry(callable);
        }
        for callable in encoders(state) {
            state.borrow_entry(callable);
        }
        Ok(())
    }
}

fn candidates(state: &SearchState) -> Vec<FunctionId> {
    let unit = &state.unit;
    let all = unit.known.public().callables().map(|callable| unit.id.function(callable as usize));
    let is_free = |function: &FunctionId| {
        !state.searches.contains_key(function)
            && !state.aims.barred.contains(unit.name_of(*function))
    };
    all.filter(is_free).collect()
}

fn has_open_goals(state: &SearchState, function: FunctionId) -> bool {
    !state.recalled.contains_key(&function) && state.open_in(function).next().is_some()
}

/// The virtual methods through which a caller gets to a private class's own.
fn interfaces(state: &SearchState) -> Vec<FunctionId> {
    let unit = &state.unit;
    let private = state.aims.functions.iter().filter(|own| !unit.is_entry(**own));
    let open = private.filter(|own| has_open_goals(state, **own));
    let open = BTreeSet::from_iter(open.map(|own| unit.name_of(*own)));
    let mut chosen = candidates(state);
    chosen.retain(|function| {
        let member = unit.target.scope.callables[function.index()].member.iter();
        member.flat_map(|member| &member.overriders).any(|name| open.contains(name.as_str()))
    });
    chosen
}

/// A greedy cover of the private functions, in which each is wanted several times.
fn callers(state: &SearchState) -> Vec<FunctionId> {
    let unit = &state.unit;
    let mut lacking = BTreeMap::new();
    for &function in &state.aims.functions {
        if !unit.is_entry(function) && has_open_goals(state, function) {
            let entries = state.searches.keys().filter(|own| unit.is_entry(**own));
            let count = entries.filter(|entry| unit.may_enter(**entry, function)).count();
            lacking.insert(function, ENTRIES_PER_FUNCTION.saturating_sub(count));
        }
    }
    lacking.retain(|_, count| *count > 0);
    if lacking.is_empty() {
        return Vec::new();
    }
    let (mut candidates, mut chosen) = (candidates(state), Vec::new());
    while chosen.len() < MOST_BORROWED_ENTRIES {
        // Of callers that lead to as much, the one that does least besides is the most direct.
        let merit = |caller: &FunctionId| {
            let reached = lacking.keys().filter(|function| unit.may_enter(*caller, **function));
            let breadth = unit.known.public().program.effects(caller.index()).reads.count_ones(..);
            (reached.count(), Reverse(breadth), Reverse(*caller))
        };
        let Some((1.., _, Reverse(best))) = candidates.iter().map(merit).max() else { break };
        lacking.retain(|function, count| {
            *count -= usize::from(unit.may_enter(best, *function));
            *count > 0
        });
        candidates.retain(|other| *other != best);
        chosen.push(best);
    }
    chosen
}

/// The makers that take bytes and that write most, among those whose objects a searched function takes.
fn parsers(state: &SearchState) -> Vec<FunctionId> {
    let (unit, mut wanted) = (&state.unit, BTreeSet::new());
    let (public, types) = (unit.known.public(), unit.target.types());
    if !state.aims.functions.iter().any(|function| has_open_goals(state, *function)) {
        return Vec::new();
    }
    for function in state.searches.keys() {
        for (_, parameter) in public.objects.parameters_of(function.number) {
            if parameter.is_required {
                wanted.extend(parameter.makers.iter().map(|maker| maker.callable));
            }
        }
    }
    let takes_bytes = |callable: u32| {
        let mut parameters = unit.target.scope.callables[callable as usize].declared().iter();
        parameters.any(|(_, ty)| types.pointee(*ty).is_some_and(|to| types.is_byte(to)))
    };
    // A parser may also take an object that holds its text.
    let may_parse =
        |callable: u32| takes_bytes(callable) || public.objects.calls[callable as usize].depth > 0;
    let mut parsers = Vec::from_iter(wanted.into_iter().filter(|callable| may_parse(*callable)));
    parsers.sort_by_key(|callable| {
        let count = unit.target.scope.callables[*callable as usize].declared_count;
        (Reverse(public.program.effects(*callable as usize).writes.count_ones(..)), count)
    });
    let candidates = candidates(state);
    let parsers = parsers.into_iter().take(MOST_PARSERS).map(|at| unit.id.function(at as usize));
    parsers.filter(|parser| candidates.contains(parser)).collect()
}

/// If a searched function may be a decoder, the functions of the same shape that write most.
fn encoders(state: &SearchState) -> Vec<FunctionId> {
    let unit = &state.unit;
    let has_work = state.aims.functions.iter().any(|function| has_open_goals(state, *function));
    if !has_work || !state.searches.keys().any(|function| may_encode(unit, *function)) {
        return Vec::new();
    }
    let mut encoders = candidates(state);
    encoders.retain(|function| may_encode(unit, *function));
    let effects = |function: &FunctionId| unit.known.public().program.effects(function.index());
    encoders.sort_by_key(|function| Reverse(effects(function).writes.count_ones(..)));
    encoders.truncate(MOST_ENCODERS);
    encoders
}

/// Hands each entry the texts with which internal inputs take goals that it has yet to reach. What a private
/// function reads is often a part of what its public caller was given.
#[derive(Debug)]
pub struct GuideByInternalInputs;

impl Stage for GuideByInternalInputs {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let target = state.unit.target;
        let covering = state.searches.values().flat_map(|search| &search.covering);
        let internal = Vec::from_iter(covering.filter(|found| !found.input.is_public).cloned());
        state.each_search(run.assignments(state), |_, _, search, goals| {
            let mut hints = BTreeSet::new();
            for found in internal.iter().filter(|found| goals.iter().any(|goal| found.takes(*goal)))
            {
                hints.extend(texts_of(target, &found.input));
            }
            search.hints = hints.into_iter().take(MOST_HINTS).collect();
            Ok(())
        })
    }
}

/// Ends the public search. An entry that internal inputs give more to vary starts its budget again, from
/// the objects that public calls have built. Any other has had its search.
#[derive(Debug)]
pub struct TurnInward;

impl Stage for TurnInward {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let unit = &state.unit;
        let (wanted, found) = (state.ledger.wanted(), state.found_publicly());
        let taken = wanted.intersection(&found).count();
        tracing::debug!(unit = %unit.name, "public inputs take {taken} of {} goals", wanted.len());
        for (function, search) in &mut state.searches {
            if !search.is_public {
                continue;
            }
            let has_more = !unit.settings.public_only
                && (!search.is_borrowed || unit.is_overridden(*function))
                && unit.known.gains_from_internal_inputs(function.index());
            if has_more {
                FunctionSearch::turn_inward(search);
            } else {
                search.spent = search.spent.max(MOST_BUDGETS.saturating_mul(unit.settings.budget));
            }
        }
        Ok(())
    }
}
