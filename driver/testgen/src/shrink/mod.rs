//! Makes an input as simple as it can be while it still does its job.
//!
//! Each pass tries every edit alone, in batches, and then those that worked one on top of another.

mod values;

use std::collections::HashSet;

use evocov_executor::{
    Cell, Class, ENVIRONMENT, Event, Flags, Input, Object, Outcome, Results, Role, Run, Target,
    Worker, slot_address,
};
use evocov_model::Result;
use evocov_model::cxx::Holding;
use evocov_model::layout::Leaf;
use evocov_model::port::ITERATIONS;
use evocov_model::types::TypeId;

use evocov_search::editor::{Editor, length, pairs};
use evocov_search::knowledge::Knowledge;
use values::{masks_within, simpler, toward_zero};

const MOST_PASSES: usize = 48;
const MOST_EDITS: usize = 768;
/// Shrinking one input stops after this many steps of the code under test.
const MOST_STEPS: u64 = 30_000_000;

/// Whether a run, which took these goals, still does the job.
pub type Test<'a> = dyn Fn(&Input, &Outcome, &[u32]) -> bool + 'a;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Edit {
    /// Calls and objects are named by slot, which no edit changes.
    RemoveCall(u32),
    /// Removes a call of C++, and passes what an earlier one gave in place of its object.
    Bypass(u32, u32),
    Repeat(u32, u32),
    /// Removes a call, and has the next made that much more often.
    Merge(u32),
    /// Drops so many first rounds of a loop, and as many first items of each script.
    SkipRounds(u32, u32),
    /// The same for the rounds of a loop in the code, which may be a task's.
    SkipItems(u32),
    /// Sets a variable once, to what a feed has, in place of all its feeds.
    Unfeed(u32),
    Clear(Vec<std::ops::Range<u32>>),
    /// The same new bits in each of the cells.
    Set(Vec<Cell>, u128),
    Truncate(u32, u32),
    /// Makes an array the struct that the code takes it for.
    Retype(u32, TypeId),
    /// Drops the bytes of an array that lie before all the pointers into it.
    Behead(u32),
    /// Slot, index and count.
    Delete(u32, u32, u32),
}

/// Each try is made as `start` is, with its flags, focus and limit.
pub fn shrink(known: &Knowledge, worker: &mut Worker, start: Run, test: &Test) -> Result<Input> {
    let Run { mut input, flags, focus, step_limit } = start;
    let (mut results, mut steps) = (Results::default(), 0);
    worker.run(
        &[Run { input: input.clone(), flags: flags | Flags::TRACE, focus, step_limit }],
        &mut results,
    )?;
    let flags = flags | Flags::GOALS | Flags::HISTORY | Flags::LEAKS;
    let mut groups = vec![vec![unread(&input, results.events(0))]];
    let mut passes = |inputs: Vec<Input>| -> Result<(Vec<(Input, bool)>, bool)> {
        let runs: Vec<_> =
            inputs.into_iter().map(|input| Run { input, flags, focus, step_limit }).collect();
        worker.run(&runs, &mut results)?;
        steps += results
            .outcomes
            .iter()
            .map(|it| {
                u64::from(it.steps + it.further_steps)
                    + if it.place == 0 && it.steps == 0 { 100_000 } else { 0 }
            })
            .sum::<u64>();
        let verdict = |(at, run): (usize, Run)| {
            let verdict = test(&run.input, &results.outcomes[at], &results.goals(at));
            (run.input, verdict)
        };
        Ok((runs.into_iter().enumerate().map(verdict).collect(), steps > MOST_STEPS))
    };
    let (mut failed, mut may_retry) = (HashSet::new(), false);
    for pass in 0..MOST_PASSES {
        // Of the edits in one group, only the first that works is used.
        let numbered = groups
            .iter()
            .enumerate()
            .flat_map(|(group, edits)| edits.iter().map(move |edit| (group, edit)));
        let affordable = (MOST_STEPS as usize / 8 / step_limit as usize).clamp(8, MOST_EDITS);
        let tried: Vec<_> =
            numbered.filter(|(_, edit)| !failed.contains(*edit)).take(affordable).collect();
        let (alone, is_spent) =
            passes(tried.iter().map(|(_, edit)| apply(known, &input, edit)).collect())?;
        let (mut last_group, mut stacked) = (None, Vec::new());
        for ((group, edit), (edited, works)) in tried.iter().zip(alone) {
            if !works || edited == input {
                failed.insert((*edit).clone());
            } else if last_group.replace(*group) != Some(*group) {
                stacked.push(apply(known, stacked.last().unwrap_or(&input), edit));
            }
        }
        if let Some((better, _)) = passes(stacked)?.0.into_iter().rfind(|(_, works)| *works) {
            input = better;
            may_retry |= !failed.is_empty();
        } else if tried.len() < affordable && pass > 0 {
            // An edit that failed may work now that others have been made.
            if !std::mem::take(&mut may_retry) {
                break;
            }
            failed.clear();
        }
        if is_spent {
            break;
        }
        groups = edits(known, &input);
    }
    Ok(input)
}

/// Clears every word that is no argument and was never read.
fn unread(input: &Input, events: &[Event]) -> Edit {
    let reads = events.iter().filter_map(|event| {
        if let Event::Read { address, size } = *event {
            Some(address..address.saturating_add(size))
        } else {
            None
        }
    });
    let frames = input
        .objects
        .iter()
        .filter(|it| matches!(it.role, Role::Frame(_) | Role::Feed { .. }))
        .map(Object::bytes);
    let read: HashSet<_> =
        reads.chain(frames).flat_map(|bytes| input.set_words(bytes)).chain([ENVIRONMENT]).collect();
    Edit::Clear(
        input
            .set_words(0..u32::MAX)
            .filter(|word| !read.contains(word))
            .map(|word| word..word + 8)
            .collect(),
    )
}

fn apply(known: &Knowledge, input: &Input, edit: &Edit) -> Input {
    let mut edited = input.clone();
    let (target, mut editor) = (known.target, Editor::new(known, &mut edited));
    let object = |slot: &u32| input.objects.iter().find(|object| object.slot == *slot).copied();
    let call = |slot: &u32| input.calls.iter().position(|call| call.slot == *slot);
    match edit {
        Edit::RemoveCall(slot) => {
            call(slot).into_iter().for_each(|at| editor.input.remove_call(at))
        }
        Edit::Bypass(slot, earlier) => {
            if let Some((at, _)) = call(slot).zip(call(earlier)) {
                let links =
                    editor.input.links.iter_mut().filter(|it| it.from == slot_address(*slot));
                links.for_each(|it| it.from = slot_address(*earlier));
                editor.input.remove_call(at);
            }
        }
        Edit::Repeat(slot, count) => {
            call(slot).into_iter().for_each(|at| editor.input.calls[at].repeat = *count)
        }
        Edit::Merge(slot) => {
            if let Some(at) = call(slot).filter(|at| at + 1 < input.calls.len()) {
                editor.input.calls[at + 1].repeat += input.calls[at].repeat;
                editor.input.remove_call(at);
            }
        }
        Edit::SkipRounds(slot, rounds) => {
            if let Some(at) = call(slot).filter(|at| input.calls[*at].repeat > *rounds) {
                editor.input.calls[at].repeat -= rounds;
                skip_items(&mut editor, *rounds);
            }
        }
        Edit::SkipItems(rounds) => {
            skip_items(&mut editor, *rounds);
            let counter = target
                .scope
                .stub(ITERATIONS)
                .map(|it| Target::channel_address(target.channels[it.0].start));
            let script = counter.and_then(|it| input.object_at(input.pointer(target, it)));
            if let Some(cell) =
                script.and_then(|it| Cell::new(target.types(), it.address(), Leaf::whole(0, it.ty)))
            {
                editor.set_integer(cell, (editor.integer(cell) - i128::from(*rounds)).max(1));
            }
        }
        Edit::Unfeed(slot) => {
            if let Some((feed, _, to)) = input.feeds().find(|it| it.0.slot == *slot) {
                editor.input.set_bytes(target, to, &input.bytes(target, feed.bytes()));
                editor.input.remove_feeds(to);
            }
        }
        Edit::Clear(ranges) => {
            ranges.iter().for_each(|bytes| editor.input.clear(target, bytes.clone()))
        }
        Edit::Set(cells, bits) => cells.iter().for_each(|cell| match cell.class {
            Class::Float => editor.set_real(*cell, cell.real(*bits)),
            Class::Signed | Class::Unsigned => editor.set_integer(*cell, cell.integer(*bits)),
            _ if evocov_executor::slot_of(*bits as u64).is_some()
                && input.object_at(*bits as u64).is_none() => {}
            Class::Pointer | Class::Channel => {
                editor.set_pointer(*cell, *bits as u64);
                // A null buffer with a length would make a test that a harmless edit can crash.
                let length = pairs(known, input).find(|it| it.0 == cell.address && *bits == 0);
                length.into_iter().for_each(|(_, length)| editor.set_integer(length, 0));
            }
        }),
        Edit::Truncate(slot, count) => drop(
            object(slot)
                .filter(|it| *count < length(target, *it))
                .map(|it| editor.resize(it, *count)),
        ),
        Edit::Retype(slot, ty) => {
            if let Some((old, new)) = object(slot).zip(editor.new_object(*ty, 1, Role::Data)) {
                let kept = old.address()..old.address() + old.size.min(new.size);
                editor.input.copy(target, kept, new.address());
                editor.move_pointers(old, new.address());
            }
        }
        Edit::Behead(slot) => {
            if let Some((array, count)) = object(slot).map(|it| (it, lead(input, it))) {
                editor.move_pointers(array, array.address() - count);
                editor.splice(array, 0, count / target.stride(array.ty), 0);
            }
        }
        Edit::Delete(slot, index, count) => {
            object(slot).and_then(|it| editor.splice(it, *index, *count, 0));
        }
    }
    editor.keep_conventions();
    editor.input.collect_garbage();
    editor.conform();
    edited
}

/// The slots of the earlier calls whose objects fit wherever that of this call does.
fn stand_ins(known: &Knowledge, input: &Input, index: usize) -> impl Iterator<Item = u32> {
    let scope = &known.target.scope;
    let given = |at: usize| {
        scope.callables[input.calls[at].callable as usize].member.as_ref()?.output.handle()
    };
    let own = given(index).filter(|_| index + 1 < input.calls.len()).zip(scope.code.cxx.as_ref());
    let fits = move |at: &usize| {
        own.zip(given(*at)).is_some_and(|((own, cxx), other)| {
            cxx.fits(other, own)
                && (own.holding != Holding::Value || other.holding == Holding::Value)
        })
    };
    (0..index).filter(fits).take(4).map(|at| input.calls[at].slot)
}

/// How many bytes of an array lie before all the pointers into it. 0 if one points to its end.
fn lead(input: &Input, array: Object) -> u32 {
    let into = input.pointers().filter(|it| input.object_at(it.1) == Some(array));
    let offsets = Vec::from_iter(into.map(|it| (it.1 as u32).saturating_sub(array.address())));
    offsets.iter().copied().min().filter(|_| offsets.iter().all(|it| *it < array.size)).unwrap_or(0)
}

fn skip_items(editor: &mut Editor, count: u32) {
    for script in editor.input.objects.clone().into_iter().filter(|it| it.role == Role::Script) {
        editor.splice(script, 0, length(editor.target, script).saturating_sub(1).min(count), 0);
    }
}

/// Groups of edits, each with its boldest first. Those that move elements come last and from the
/// back, so that the addresses in the others still hold.
fn edits(known: &Knowledge, input: &Input) -> Vec<Vec<Edit>> {
    let (target, mut groups) = (known.target, Vec::new());
    for (index, call) in input.calls.iter().enumerate() {
        let removal = (index + 1 < input.calls.len()).then_some(Edit::RemoveCall(call.slot));
        let fewer = toward_zero(i128::from(call.repeat) - 1)
            .into_iter()
            .map(|count| Edit::Repeat(call.slot, count as u32 + 1));
        let halves = std::iter::successors(Some(call.repeat - 1), |rounds| Some(rounds / 2));
        let later = halves.take_while(|it| *it > 0).map(|it| Edit::SkipRounds(call.slot, it));
        let next = input
            .calls
            .get(index + 1)
            .filter(|it| it.callable == call.callable && it.repeat.max(call.repeat) > 1);
        groups.push(
            removal
                .into_iter()
                .chain(stand_ins(known, input, index).map(|it| Edit::Bypass(call.slot, it)))
                .chain(next.map(|_| Edit::Merge(call.slot)))
                .chain(fewer)
                .chain(later)
                .collect(),
        );
    }
    let mut feeds = Vec::from_iter(input.feeds());
    feeds.sort_by_key(|(_, _, to)| *to);
    let columns = feeds.chunk_by(|a, b| a.2 == b.2);
    groups.extend(columns.map(|column| column.iter().map(|it| Edit::Unfeed(it.0.slot)).collect()));
    let failing = input.word(target, ENVIRONMENT);
    let allocations = Cell {
        address: ENVIRONMENT,
        ty: target.scope.byte,
        class: Class::Unsigned,
        bit: 0,
        width: 64,
        field: None,
    };
    let without = (0..64).map(|bit| failing & !(1 << bit)).filter(|rest| *rest != failing);
    groups.push(without.map(|rest| Edit::Set(vec![allocations], rest.into())).collect());

    let cells = changed_cells(target, input);
    let (pointers, numbers): (Vec<Cell>, Vec<Cell>) =
        cells.into_iter().partition(|cell| matches!(cell.class, Class::Pointer | Class::Channel));
    groups.extend(pointers.into_iter().map(|cell| {
        simpler(target, input, cell).into_iter().map(|bits| Edit::Set(vec![cell], bits)).collect()
    }));
    let arrays = || {
        input
            .objects
            .iter()
            .filter(|it| matches!(it.role, Role::Data | Role::Script))
            .map(|it| (it, length(target, *it)))
    };
    for (object, count) in arrays() {
        let least = i128::from(!target.types().is_byte(object.ty));
        groups.push(
            toward_zero((i128::from(count) - least).max(0))
                .into_iter()
                .map(|count| Edit::Truncate(object.slot, (count + least) as u32))
                .collect(),
        );
    }
    let reach = input.calls.last().and_then(|it| known.reaches.get(it.callable as usize));
    let literals = reach.map_or(&[][..], |it| &it.literals.integers);
    for (at, cell) in numbers.iter().enumerate() {
        // Values that must stay equal can only shrink together.
        let is_twin = |other: &Cell| {
            other.class == cell.class
                && other.width == cell.width
                && other.get(target, input) == cell.get(target, input)
        };
        let twins: Vec<_> = if numbers[..at].iter().any(is_twin) {
            Vec::new()
        } else {
            numbers[at..].iter().copied().filter(is_twin).collect()
        };
        let mut values = simpler(target, input, *cell);
        values.extend(masks_within(literals, *cell, cell.get(target, input)));
        let together =
            values.iter().filter(|_| twins.len() > 1).map(|bits| Edit::Set(twins.clone(), *bits));
        let alone = values.iter().map(|bits| Edit::Set(vec![*cell], *bits));
        groups.push(alone.clone().take(1).chain(together).chain(alone.skip(1)).collect());
    }
    for (object, count) in arrays().filter(|(_, count)| *count > 1) {
        // What matters is often at the end, as the answer that a loop waits for is.
        let long =
            std::iter::successors(Some(count - 1), |size| Some(size / 2)).take_while(|it| *it > 2);
        groups.push(
            long.flat_map(|size| {
                [Edit::Delete(object.slot, 0, size), Edit::Delete(object.slot, 1, size - 1)]
            })
            .collect(),
        );
        let chunk = (count / 32).max(1);
        for index in (0..count / chunk).rev().map(|at| at * chunk) {
            let sizes = [8, 4, 2, 1]
                .into_iter()
                .map(|times| times * chunk)
                .filter(|size| index + size <= count && *size < count);
            groups.push(sizes.map(|size| Edit::Delete(object.slot, index, size)).collect());
        }
    }
    for (object, _) in arrays().filter(|it| target.types().as_record(it.0.ty).is_none()) {
        let count = lead(input, *object);
        groups.extend(
            (count > 0 && count.is_multiple_of(target.stride(object.ty)))
                .then(|| vec![Edit::Behead(object.slot)]),
        );
    }
    let longest = arrays().filter(|it| it.0.role == Role::Script).map(|it| it.1).max().unwrap_or(1);
    let halves = std::iter::successors(longest.checked_sub(1), |count| Some(count / 2));
    groups.push(halves.take_while(|it| *it > 0).map(Edit::SkipItems).collect());
    for (object, _) in arrays().filter(|(_, count)| *count > 1) {
        let has_pointers = input.pointers().any(|(place, _)| object.bytes().contains(&place));
        let is_cast = |ty| input.calls.iter().any(|call| known.casts_to(call.callable, ty));
        let outer = known
            .containers(object.ty)
            .iter()
            .filter(|(ty, at)| *at == 0 && !has_pointers && is_cast(*ty));
        groups.push(outer.map(|(ty, _)| Edit::Retype(object.slot, *ty)).collect());
    }
    groups
}

/// The cells that the input sets, with one for each set of bits in a union.
fn changed_cells(target: &Target, input: &Input) -> Vec<Cell> {
    let mut cells: Vec<Cell> = Vec::new();
    for word in input.set_words(0..u32::MAX) {
        target.cells(input, word..word + 8, &mut |cell| {
            let is_pointer = matches!(cell.class, Class::Pointer | Class::Channel);
            let bits = cell.get(target, input);
            let is_new =
                !cells.iter().rev().take(16).any(|it| {
                    (it.address, it.bit, it.width) == (cell.address, cell.bit, cell.width)
                });
            if bits != cell.load(|at| target.initial(at))
                && is_new
                && (input.holds_pointer(cell.address) == is_pointer || bits == 0)
            {
                cells.push(cell);
            }
        });
        if cells.len() > MOST_EDITS {
            break;
        }
    }
    cells
}
