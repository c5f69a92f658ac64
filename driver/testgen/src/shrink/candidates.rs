//! Lists the edits that might make an input simpler.
//!
//! They come in groups of alternatives, each with its boldest edit first. A pass uses only the first
//! edit of a group that works. Edits that move an array's elements come after those that name cells
//! by address, and go from the back of the array, so that stacking them keeps the addresses valid.

use std::collections::{BTreeMap, HashSet};

use evocov_executor::{
    Cell, CellClass, ENVIRONMENT, Event, Input, InputObject, ObjectRole, Target,
};
use evocov_model::cxx::Holding;
use evocov_search::editor::length;
use evocov_search::knowledge::Knowledge;
use evocov_search::tuning::shrinking::{CHUNKS_PER_ARRAY, MAX_EDITS_PER_PASS, MAX_SUBSTITUTES};

use super::edit::{InputEdit, unused_prefix};
use super::values::{masks_within, simpler, toward_zero};
use crate::write_up::bytes_read;

type EditGroup = Vec<InputEdit>;

/// Clears every word that is no argument and that the traced run never read.
pub fn clear_unread(input: &Input, trace: &[Event]) -> InputEdit {
    let arguments = input.objects.iter().filter(|object| object.belongs_to_call());
    let mut used = HashSet::from([ENVIRONMENT]);
    for bytes in bytes_read(trace).chain(arguments.map(InputObject::bytes)) {
        used.extend(input.set_words(bytes));
    }
    let unused = input.set_words(0..u32::MAX).filter(|word| !used.contains(word));
    InputEdit::Clear(unused.map(|word| word..word + 8).collect())
}

pub fn groups(known: &Knowledge, input: &Input) -> Vec<EditGroup> {
    let target = known.target;
    let (pointers, numbers): (Vec<Cell>, Vec<Cell>) = changed_cells(target, input)
        .into_iter()
        .partition(|cell| matches!(cell.class, CellClass::Pointer | CellClass::Channel));
    let mut arrays = input.objects.clone();
    arrays.retain(|object| object.is_array());
    let mut long_arrays = arrays.clone();
    long_arrays.retain(|array| length(target, *array) > 1);

    let mut groups = Vec::new();
    groups.extend((0..input.calls.len()).map(|index| fewer_calls(known, input, index)));
    groups.extend(fewer_feeds(input));
    groups.push(fewer_failing_allocations(target, input));
    groups.extend(pointers.iter().map(|pointer| simpler_pointer(target, input, *pointer)));
    groups.extend(arrays.iter().map(|array| truncations(target, *array)));
    groups.extend((0..numbers.len()).map(|at| simpler_number(known, input, &numbers, at)));
    groups.extend(long_arrays.iter().flat_map(|array| deletions(target, *array)));
    groups.extend(arrays.iter().map(|array| dropped_prefix(target, input, *array)));
    groups.push(fewer_rounds(target, &arrays));
    groups.extend(long_arrays.iter().map(|array| retypings(known, input, *array)));
    groups
}

/// `count`, half of it, and so on down to 1.
fn halvings(count: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(count), |count| Some(count / 2)).take_while(|count| *count > 0)
}

/// The last call is the one under test, so it is never removed. Nor is an initialiser that it rests on.
fn fewer_calls(known: &Knowledge, input: &Input, index: usize) -> EditGroup {
    let site = input.calls[index];
    let call = site.slot;
    let mut group = Vec::new();
    let tested = input.calls[input.calls.len() - 1].callable as usize;
    let is_preamble = input.is_public
        && known.preamble(tested).contains(&site.callable)
        && input.calls[..index].iter().all(|earlier| earlier.callable != site.callable);
    if let Some(next) = input.calls.get(index + 1)
        && !is_preamble
    {
        group.push(InputEdit::RemoveCall { call });
        for earlier in substitutes(known, input, index) {
            group.push(InputEdit::Bypass { call, earlier });
        }
        if next.callable == site.callable && next.repeat.max(site.repeat) > 1 {
            group.push(InputEdit::MergeWithNext { call });
        }
    }
    for further in toward_zero(i128::from(site.repeat) - 1) {
        group.push(InputEdit::Repeat { call, times: further as u32 + 1 });
    }
    group.extend(halvings(site.repeat - 1).map(|count| InputEdit::SkipRepetitions { call, count }));
    group
}

/// The slots of the earlier calls whose objects fit wherever the object of this call does.
fn substitutes(known: &Knowledge, input: &Input, index: usize) -> Vec<u32> {
    let scope = &known.target.scope;
    let made_by = |at: usize| {
        scope.callables[input.calls[at].callable as usize].member.as_ref()?.output.handle()
    };
    let Some(own) = made_by(index) else {
        let result = |at: usize| scope.callables[input.calls[at].callable as usize].result;
        let is_pointer = scope.types.pointee(result(index)).is_some();
        let fits = |at: &usize| is_pointer && scope.types.same(result(*at), result(index));
        return (0..index)
            .filter(fits)
            .take(MAX_SUBSTITUTES)
            .map(|at| input.calls[at].slot)
            .collect();
    };
    let fits = |at: &usize| {
        made_by(*at).is_some_and(|other| {
            scope.code.cxx.fits(other, own)
                && (own.holding != Holding::Value || other.holding == Holding::Value)
        })
    };
    (0..index).filter(fits).take(MAX_SUBSTITUTES).map(|at| input.calls[at].slot).collect()
}

/// One group for each variable that is set between calls, and for each poke.
fn fewer_feeds(input: &Input) -> Vec<EditGroup> {
    let mut by_variable: BTreeMap<u32, EditGroup> = BTreeMap::new();
    for (value, _, to) in input.feeds() {
        by_variable.entry(to).or_default().push(InputEdit::SetOnce { feed: value.slot });
    }
    let pokes =
        input.objects.iter().filter(|object| matches!(object.role, ObjectRole::Poke { .. }));
    let removals = pokes.map(|poke| vec![InputEdit::RemoveStore { store: poke.slot }]);
    by_variable.into_values().chain(removals).collect()
}

/// The first word of the environment has one bit for each allocation that fails.
fn fewer_failing_allocations(target: &Target, input: &Input) -> EditGroup {
    let failing = input.word(target, ENVIRONMENT);
    let cell = Cell {
        address: ENVIRONMENT,
        ty: target.scope.byte,
        class: CellClass::Unsigned,
        bit: 0,
        width: 64,
        field: None,
    };
    let without_one = (0..64).map(|bit| failing & !(1 << bit)).filter(|rest| *rest != failing);
    without_one.map(|rest| InputEdit::Set { cells: vec![cell], bits: rest.into() }).collect()
}

fn simpler_pointer(target: &Target, input: &Input, pointer: Cell) -> EditGroup {
    let addresses = simpler(target, input, pointer).into_iter();
    addresses.map(|bits| InputEdit::Set { cells: vec![pointer], bits }).collect()
}

/// Only an array of bytes may become empty.
fn truncations(target: &Target, array: InputObject) -> EditGroup {
    let least = i128::from(!target.types().is_byte(array.ty));
    let spare = (i128::from(length(target, array)) - least).max(0);
    let lengths = toward_zero(spare).into_iter().map(|spare| (spare + least) as u32);
    lengths.map(|length| InputEdit::Truncate { array: array.slot, length }).collect()
}

/// Numbers that are equal may have to stay equal, so the first of them also tries to shrink them all
/// together. Only the reset of the number alone comes before that.
fn simpler_number(known: &Knowledge, input: &Input, numbers: &[Cell], at: usize) -> EditGroup {
    let target = known.target;
    let cell = numbers[at];
    let current = cell.get(target, input);
    let mut values = simpler(target, input, cell);
    if let Some(reach) =
        input.calls.last().and_then(|call| known.reaches.get(call.callable as usize))
    {
        values.extend(masks_within(&reach.literals.integers, cell, current));
    }
    let set = |cells: &[Cell]| {
        Vec::from_iter(values.iter().map(|&bits| InputEdit::Set { cells: cells.to_vec(), bits }))
    };

    let mut group = set(&[cell]);
    let is_equal = |other: &Cell| {
        other.class == cell.class
            && other.width == cell.width
            && other.get(target, input) == current
    };
    if !group.is_empty() && !numbers[..at].iter().any(is_equal) {
        let equals = Vec::from_iter(numbers[at..].iter().copied().filter(is_equal));
        if equals.len() > 1 {
            group.splice(1..1, set(&equals));
        }
    }
    group
}

/// Long prefixes come first, because what matters is often at the end, such as the answer that a loop
/// waits for. Then each chunk is deleted, as in ddmin, together with some of the chunks after it.
fn deletions(target: &Target, array: InputObject) -> Vec<EditGroup> {
    let length = length(target, array);
    let delete = |index: u32, count: u32| InputEdit::Delete { array: array.slot, index, count };
    let prefixes = halvings(length - 1).take_while(|count| *count > 2);
    let mut groups =
        vec![prefixes.flat_map(|count| [delete(0, count), delete(1, count - 1)]).collect()];
    let chunk = (length / CHUNKS_PER_ARRAY).max(1);
    for index in (0..length / chunk).rev().map(|number| number * chunk) {
        let counts = [8, 4, 2, 1].map(|chunks| chunks * chunk).into_iter();
        let counts = counts.filter(|count| index + count <= length && *count < length);
        groups.push(counts.map(|count| delete(index, count)).collect());
    }
    groups
}

fn dropped_prefix(target: &Target, input: &Input, array: InputObject) -> EditGroup {
    if target.types().as_record(array.ty).is_some() {
        return Vec::new();
    }
    let bytes = unused_prefix(input, array);
    if bytes == 0 || !bytes.is_multiple_of(target.stride(array.ty)) {
        return Vec::new();
    }
    vec![InputEdit::DropPrefix { array: array.slot }]
}

fn fewer_rounds(target: &Target, arrays: &[InputObject]) -> EditGroup {
    let scripts = arrays.iter().filter(|array| array.repeats_last_item());
    let longest = scripts.map(|script| length(target, *script)).max().unwrap_or(0);
    halvings(longest.saturating_sub(1)).map(|count| InputEdit::SkipRounds { count }).collect()
}

/// A struct with named fields is easier to read than an array that the code casts to it.
fn retypings(known: &Knowledge, input: &Input, array: InputObject) -> EditGroup {
    if input.pointers().any(|(place, _)| array.bytes().contains(&place)) {
        return Vec::new();
    }
    let mut group = Vec::new();
    for container in known.containers_of(array.ty) {
        let is_cast = || input.calls.iter().any(|call| known.casts_to(call.callable, container.ty));
        if container.offset == 0 && is_cast() {
            group.push(InputEdit::Retype { array: array.slot, ty: container.ty });
        }
    }
    group
}

/// The cells that the input sets. Members of a union that have the same bits count once.
fn changed_cells(target: &Target, input: &Input) -> Vec<Cell> {
    /// Cells come in the order of their addresses, so a duplicate is among the last few.
    const RECENT: usize = 16;
    let mut cells: Vec<Cell> = Vec::new();
    for word in input.set_words(0..u32::MAX) {
        target.cells(input, word..word + 8, &mut |cell| {
            let is_pointer = matches!(cell.class, CellClass::Pointer | CellClass::Channel);
            let bits = cell.get(target, input);
            let is_duplicate = cells.iter().rev().take(RECENT).any(|other| {
                (other.address, other.bit, other.width) == (cell.address, cell.bit, cell.width)
            });
            if bits != cell.load(|at| target.initial(at))
                && !is_duplicate
                && (input.holds_pointer(cell.address) == is_pointer || bits == 0)
            {
                cells.push(cell);
            }
        });
        if cells.len() > MAX_EDITS_PER_PASS {
            break;
        }
    }
    cells
}
