//! Calls the functions that take a structure with every small valid one, before any search.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{
    BATCH, Cell, Class, Flags, Input, Outcome, Results, Role, Run, Status, Worker, slot_address,
};
use evocov_model::Result;
use evocov_model::contract::{StructureParameter, is_node};
use rand::RngExt;
use rayon::prelude::*;

use super::{Campaign, Search};
use crate::editor::Editor;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator};
use crate::structures::{Bounds, census};

/// For each execution of the budget: runs of a predicate, and of each function a fraction.
const PREDICATE_RUNS: u64 = 8;
const LEAST_PREDICATE_RUNS: u64 = 200_000;
const MOST_CALLS: usize = 50_000;
const STEP_LIMIT: u32 = 50_000;

/// By structure; the smallest first.
type Valid = BTreeMap<usize, Vec<Input>>;

/// The runs in which a parameter that takes a node got one of the structure's, or a new one.
#[derive(Default)]
struct Tally {
    runs: usize,
    failures: Vec<(Run, Outcome)>,
}

impl Campaign<'_> {
    pub(super) fn sweep_structures(&mut self) -> Result<()> {
        let functions = &self.known.target.scope.code.functions;
        let taken = BTreeSet::from_iter(
            self.searches.keys().flat_map(|it| &functions[*it].structures).map(|it| it.structure),
        );
        let valid: Valid = taken
            .into_iter()
            .map(|it| Ok((it, self.valid_structures(it)?)))
            .collect::<Result<_>>()?;
        let mut searches = std::mem::take(&mut self.searches);
        let jobs = Vec::from_iter(
            searches.iter_mut().filter(|it| !functions[*it.0].structures.is_empty()),
        );
        let result = jobs.into_par_iter().try_for_each(|(function, search)| {
            self.with_worker(|worker| self.sweep(worker, *function, search, &valid))
        });
        self.searches = searches;
        result
    }

    fn valid_structures(&mut self, number: usize) -> Result<Vec<Input>> {
        let (scope, mut all) = (&self.known.target.scope, Vec::new());
        let structure = &scope.rules.specs.structures[number];
        let Some((predicate, _)) = scope.callable(&structure.predicate.text) else {
            return Ok(all);
        };
        let (mut most_runs, mut reached) =
            ((self.settings.budget * PREDICATE_RUNS).max(LEAST_PREDICATE_RUNS), 0);
        for nodes in 0..=structure.nodes {
            let bounds = Bounds { nodes, highest: structure.nodes, most_runs };
            let Some(found) = census(&self.known, predicate, bounds, Input::clone)? else { break };
            let known = all.len();
            all.extend(found.valid);
            all[known..].sort_by_key(Input::weight);
            (most_runs, reached) = (most_runs - found.runs, nodes);
        }
        let end = if reached < structure.nodes {
            "; larger ones need a larger --budget or narrower [inputs.fields]"
        } else {
            ""
        };
        let (name, count) = (structure.ty.text(), all.len());
        self.remarks.push(format!(
            "{}: valid structures of {name} with up to {reached} nodes: {count}{end}",
            structure.predicate.place()
        ));
        Ok(all)
    }

    fn sweep(
        &self,
        worker: &mut Worker,
        function: usize,
        search: &mut Search,
        valid: &Valid,
    ) -> Result<()> {
        let own = &self.known.target.scope.code.functions[function];
        let (mut tallies, mut results) = ([Tally::default(), Tally::default()], Results::default());
        let mut calls = Vec::new();
        for structure in &valid[&own.structures[0].structure] {
            if calls.len() < MOST_CALLS {
                calls.extend(
                    self.calls_with(function, structure, valid, search).into_iter().flatten(),
                );
            }
        }
        for batch in calls.chunks(BATCH) {
            let run = |(input, _): &(Input, bool)| Run {
                input: input.clone(),
                flags: Flags::EXPLORE | Flags::LEAKS,
                focus: 0,
                step_limit: STEP_LIMIT,
            };
            let runs = Vec::from_iter(batch.iter().map(run));
            worker.run(&runs, &mut results)?;
            for (at, (run, outcome)) in runs
                .into_iter()
                .zip(&results.outcomes)
                .enumerate()
                .filter(|it| !it.1.1.is_turned_away())
            {
                let tally = &mut tallies[usize::from(batch[at].1)];
                tally.runs += 1;
                search.seeds.extend(
                    (!results.events(at).is_empty()).then(|| (run.input.clone(), outcome.steps)),
                );
                let is_fault = outcome.is_leak()
                    || !(outcome.status.is_clean()
                        || [Status::InputOverflow, Status::Discarded].contains(&outcome.status));
                tally.failures.extend(is_fault.then(|| (run, outcome.clone())));
            }
        }
        // An insertion wants a new node and a removal one of the structure's. Nothing says which but how they fare.
        let used = tallies.into_iter().filter(|it| it.runs > 0);
        let meant = used.min_by_key(|it| it.failures.len() * MOST_CALLS / it.runs);
        let is_bound = own.contract.as_ref().is_some_and(|it| it.has_precondition())
            && !own.declaration.is_static;
        for (run, outcome) in meant.iter().flat_map(|it| &it.failures).filter(|_| is_bound) {
            search.memory.faults.note_vouched(run, outcome);
        }
        Ok(())
    }

    /// With each small number and each node for the other arguments, and whether that node is one of the structure's.
    fn calls_with(
        &self,
        function: usize,
        structure: &Input,
        valid: &Valid,
        search: &mut Search,
    ) -> Option<Vec<(Input, bool)>> {
        let (known, target, types) = (&self.known, self.known.target, self.known.target.types());
        let (taken, mut input) =
            (&target.scope.code.functions[function].structures, Input::default());
        let focus = Focus::plain(known, function, Liberty::Api);
        let mut mutator = Mutator::new(known, &mut input, &mut search.memory.random, &focus);
        mutator.start(true);
        let frame = slot_address(mutator.edit.input.calls.last()?.slot);
        let declared =
            &target.frames[function].parameters[..target.scope.callables[function].declared_count];
        let argument = |at: usize| Cell::new(types, frame, declared[at]);
        let mut members = Vec::new();
        for (number, StructureParameter { parameter, structure: kind, is_indirect }) in
            taken.iter().enumerate()
        {
            let others = &valid[kind];
            let given = if number == 0 {
                structure
            } else {
                others.get(mutator.random.random_range(0..others.len().max(1)))?
            };
            let (objects, argument) = (mutator.edit.graft(given)?, argument(*parameter)?);
            let place =
                if *is_indirect { mutator.edit.bits(argument) as u32 } else { argument.address };
            mutator.edit.input.set_pointer(target, place, objects.first()?.address().into());
            members.extend(objects.into_iter().filter(|_| number == 0));
        }
        input.collect_garbage();
        let others = (0..declared.len()).filter(|at| taken.iter().all(|it| it.parameter != *at));
        let others = Vec::from_iter(others.filter_map(argument));
        let highest = i128::from(target.scope.rules.specs.structures[taken[0].structure].nodes) + 1;
        let mut numbers = Vec::from_iter(others.iter().copied().filter(|it| it.is_integer()));
        let mut calls = vec![(input.clone(), false)];
        if let Some(node) = others.iter().find(|it| {
            it.class == Class::Pointer && types.pointee(it.ty).is_some_and(|to| is_node(types, to))
        }) {
            target.cells(
                &input,
                input.object_at(node.get(target, &input) as u64)?.bytes(),
                &mut |cell| numbers.extend(cell.is_integer().then_some(cell)),
            );
            for member in members.iter().filter(|it| {
                it.role == Role::Data
                    && types.pointee(node.ty).is_some_and(|to| types.same(to, it.ty))
            }) {
                let mut input = input.clone();
                input.set_pointer(target, node.address, member.address().into());
                input.collect_garbage();
                calls.push((input, true));
            }
        }
        let mut all = Vec::new();
        for (input, is_member) in calls {
            let first = numbers.first().filter(|it| input.object_at(it.address.into()).is_some());
            for value in 0..=first.map_or(0, |_| highest) {
                let mut input = input.clone();
                let mut edit = Editor::new(known, &mut input);
                first.into_iter().for_each(|cell| edit.set_integer(*cell, value));
                edit.conform();
                all.push((input, is_member));
            }
        }
        Some(all)
    }
}
