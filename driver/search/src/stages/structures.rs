//! Bounded exhaustive testing, as in Korat: calls each function that takes a linked structure with
//! every small one that the user's predicate accepts.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{
    BATCH, Cell, CellClass, Executor, Flags, Input, InputObject, Outcome, Results, Run, Status,
    slot_address,
};
use evocov_model::Result;
use evocov_model::contract::{StructureParameter, is_node};
use evocov_model::ids::FunctionId;
use rand::RngExt;

use crate::corpus::{FunctionSearch, plain_context};
use crate::editor::Editor;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::mutate::MutationContext;
use crate::structures::{Bounds, census};
use crate::tuning::stages::{
    LEAST_PREDICATE_RUNS, MOST_STRUCTURE_CALLS, PREDICATE_RUNS_PER_EXECUTION, STRUCTURE_STEP_LIMIT,
};
use crate::unit::UnitUnderTest;

#[derive(Debug)]
pub struct CallWithStructures;

/// By the number of their specification; the smallest first.
type ValidStructures = BTreeMap<usize, Vec<Input>>;

impl Stage for CallWithStructures {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let (mut jobs, mut kinds) = (BTreeMap::new(), BTreeSet::new());
        for function in state.searches.keys() {
            for parameter in &state.unit.function(*function).structures {
                jobs.insert(*function, ());
                kinds.insert(parameter.structure);
            }
        }
        let mut valid = ValidStructures::new();
        for kind in kinds {
            valid.insert(kind, list_valid(&state.unit, kind, &mut state.remarks)?);
        }
        state.each_search(jobs, |unit, function, search, ()| {
            let focus = plain_context(unit, function, run.phase.scope);
            let maker = CallMaker { unit, function, focus, valid: &valid };
            let mut calls = Vec::new();
            for structure in &valid[&maker.parameters()[0].structure] {
                if calls.len() < MOST_STRUCTURE_CALLS {
                    calls.extend(maker.calls_with(structure, search).into_iter().flatten());
                }
            }
            unit.runner.with_worker(|worker| make_calls(unit, worker, function, search, &calls))
        })
    }
}

/// Lists the valid structures of one kind with ever more nodes, as far as the budget goes.
fn list_valid(unit: &UnitUnderTest, kind: usize, remarks: &mut Vec<String>) -> Result<Vec<Input>> {
    let (scope, mut all) = (&unit.target.scope, Vec::new());
    let structure = &scope.rules.specs.structures[kind];
    let Some((predicate, _)) = scope.callable(&structure.predicate.text) else { return Ok(all) };
    let mut most_runs =
        (unit.settings.budget * PREDICATE_RUNS_PER_EXECUTION).max(LEAST_PREDICATE_RUNS);
    let mut reached = 0;
    for nodes in 0..=structure.nodes {
        let bounds = Bounds { nodes, highest: structure.nodes, most_runs };
        let Some(mut found) = census(&unit.known, predicate, bounds, Input::clone)? else { break };
        found.valid.sort_by_key(Input::weight);
        all.extend(found.valid);
        most_runs -= found.runs;
        reached = nodes;
    }
    let advice = if reached < structure.nodes {
        "; larger ones need a larger --budget or narrower [inputs.fields]"
    } else {
        ""
    };
    let (place, name, count) = (structure.predicate.place(), structure.ty.text(), all.len());
    remarks.push(format!(
        "{place}: valid structures of {name} with up to {reached} nodes: {count}{advice}"
    ));
    Ok(all)
}

struct StructureCall {
    input: Input,
    /// Whether a parameter that takes a node gets one of the structure's, and not a new one.
    passes_member: bool,
}

/// How the calls of one sort have fared.
#[derive(Default)]
struct CallTally {
    runs: usize,
    failures: Vec<(Run, Outcome)>,
}

/// The calls that do something new become seeds. Those that fail become findings, if a precondition
/// vouches for their other arguments.
fn make_calls(
    unit: &UnitUnderTest,
    executor: &mut dyn Executor,
    function: FunctionId,
    search: &mut FunctionSearch,
    calls: &[StructureCall],
) -> Result<()> {
    let (mut with_new_node, mut with_member) = (CallTally::default(), CallTally::default());
    let mut results = Results::default();
    for batch in calls.chunks(BATCH) {
        let runs = Vec::from_iter(batch.iter().map(|call| Run {
            input: call.input.clone(),
            flags: Flags::EXPLORE | Flags::LEAKS,
            focus: 0,
            step_limit: STRUCTURE_STEP_LIMIT,
        }));
        executor.run(&runs, &mut results)?;
        for (at, (run, outcome)) in runs.into_iter().zip(&results.outcomes).enumerate() {
            if outcome.is_turned_away() {
                continue;
            }
            let tally = if batch[at].passes_member { &mut with_member } else { &mut with_new_node };
            tally.runs += 1;
            if !results.events(at).is_empty() {
                search.add_given_seed(unit, run.input.clone(), outcome.steps);
            }
            let is_harmless = outcome.status.is_clean()
                || matches!(outcome.status, Status::InputOverflow | Status::Discarded);
            if outcome.is_leak() || !is_harmless {
                tally.failures.push((run, outcome.clone()));
            }
        }
    }
    let own = unit.function(function);
    let has_precondition =
        own.contract.as_ref().is_some_and(|contract| contract.has_precondition());
    // An insertion wants a new node, and a removal one of the structure's. Only how the calls fare
    // tells which is meant.
    let tried = [with_new_node, with_member].into_iter().filter(|tally| tally.runs > 0);
    let meant = tried.min_by_key(|tally| tally.failures.len() * MOST_STRUCTURE_CALLS / tally.runs);
    if has_precondition
        && !own.declaration.is_static
        && let Some(meant) = meant
    {
        for (run, outcome) in &meant.failures {
            search.memory.faults.note_valid_structure(run, outcome);
        }
    }
    Ok(())
}

/// Makes the calls of one function.
struct CallMaker<'a> {
    unit: &'a UnitUnderTest<'a>,
    function: FunctionId,
    focus: MutationContext<'a>,
    valid: &'a ValidStructures,
}

impl CallMaker<'_> {
    fn parameters(&self) -> &[StructureParameter] {
        &self.unit.function(self.function).structures
    }

    fn argument(&self, input: &Input, parameter: usize) -> Option<Cell> {
        let (target, frame) = (self.unit.target, slot_address(input.calls.last()?.slot));
        Cell::new(target.types(), frame, target.frames[self.function.index()].parameters[parameter])
    }

    /// The calls with one structure: with each of its nodes and a new one where the function takes
    /// a node, and with each small value of the first other integer.
    fn calls_with(
        &self,
        structure: &Input,
        search: &mut FunctionSearch,
    ) -> Option<Vec<StructureCall>> {
        let (target, types) = (self.unit.target, self.unit.target.types());
        let (input, members) = self.first_call(structure, search)?;
        let count = target.scope.callables[self.function.index()].declared_count;
        let others =
            (0..count).filter(|at| self.parameters().iter().all(|taken| taken.parameter != *at));
        let others = Vec::from_iter(others.filter_map(|at| self.argument(&input, at)));
        let mut integers = Vec::from_iter(others.iter().copied().filter(|cell| cell.is_integer()));
        let mut calls = vec![StructureCall { input: input.clone(), passes_member: false }];
        let takes_node = |cell: &&Cell| {
            cell.class == CellClass::Pointer
                && types.pointee(cell.ty).is_some_and(|to| is_node(types, to))
        };
        if let Some(node) = others.iter().find(takes_node) {
            let new_node = input.object_at(node.get(target, &input) as u64)?;
            target.cells(&input, new_node.bytes(), &mut |cell| {
                if cell.is_integer() {
                    integers.push(cell);
                }
            });
            for member in members {
                let fits = types.pointee(node.ty).is_some_and(|to| types.same(to, member.ty));
                if member.is_variable() && fits {
                    let mut input = input.clone();
                    input.set_pointer(target, node.address, member.address().into());
                    input.collect_garbage();
                    calls.push(StructureCall { input, passes_member: true });
                }
            }
        }
        Some(
            calls
                .iter()
                .flat_map(|call| self.with_each_key(call, integers.first().copied()))
                .collect(),
        )
    }

    /// A call that passes `structure` first, and any valid ones after it. Also gives the objects of
    /// `structure` in that call.
    fn first_call(
        &self,
        structure: &Input,
        search: &mut FunctionSearch,
    ) -> Option<(Input, Vec<InputObject>)> {
        let (mut input, mut members) = (Input::default(), Vec::new());
        let mut mutator = search.mutator(self.unit, &mut input, &self.focus);
        mutator.start(true);
        for (number, taken) in self.parameters().iter().enumerate() {
            let others = &self.valid[&taken.structure];
            let given = if number == 0 {
                structure
            } else {
                others.get(mutator.random.random_range(0..others.len().max(1)))?
            };
            let argument = self.argument(mutator.edit.input, taken.parameter);
            let (objects, argument) = (mutator.edit.graft(given)?, argument?);
            let place = if taken.is_indirect {
                mutator.edit.bits(argument) as u32
            } else {
                argument.address
            };
            mutator.edit.input.set_pointer(
                self.unit.target,
                place,
                objects.first()?.address().into(),
            );
            if number == 0 {
                members = objects;
            }
        }
        input.collect_garbage();
        Some((input, members))
    }

    /// The call with each value of `key`, from 0 to one more than a structure can hold.
    fn with_each_key(&self, call: &StructureCall, key: Option<Cell>) -> Vec<StructureCall> {
        // The key may have been in the new node, which a call that passes a member has lost.
        let key = key.filter(|cell| call.input.object_at(cell.address.into()).is_some());
        let nodes =
            self.unit.target.scope.rules.specs.structures[self.parameters()[0].structure].nodes;
        let highest = if key.is_some() { i128::from(nodes) + 1 } else { 0 };
        let with_key = |value| {
            let mut input = call.input.clone();
            let mut editor = Editor::new(&self.unit.known, &mut input);
            if let Some(cell) = key {
                editor.set_integer(cell, value);
            }
            editor.conform();
            StructureCall { input, passes_member: call.passes_member }
        };
        (0..=highest).map(with_key).collect()
    }
}
