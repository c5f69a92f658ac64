//! Makes an input as simple as it can be while it still does its job.
//!
//! Each pass tries every edit alone, in batches, and then those that worked one on top of another.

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

use crate::editor::{Editor, length, pairs};
use crate::knowledge::Knowledge;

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
        let values = simpler(target, input, *cell);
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

/// Bits that would be plainer than the cell's, the plainest first.
fn simpler(target: &Target, input: &Input, cell: Cell) -> Vec<u128> {
    let (bits, initial) = (cell.get(target, input), cell.load(|at| target.initial(at)));
    let mut values = vec![initial];
    match cell.class {
        Class::Pointer | Class::Channel => {
            if let Some(object) = input.object_at(bits as u64).filter(|it| it.role == Role::Data) {
                // Past a node of a list or a tree, or back to the start of an array.
                target.cells(input, object.address()..object.address() + 256, &mut |link| {
                    let next = link.get(target, input);
                    let is_link =
                        link.class == Class::Pointer && target.types().same(link.ty, cell.ty);
                    values.extend(
                        (is_link
                            && input
                                .object_at(next as u64)
                                .is_some_and(|it| it.slot != object.slot))
                        .then_some(next),
                    );
                });
                values.push(object.address().into());
            }
        }
        Class::Float => values.extend(
            plainer_reals(cell.real(bits), cell.width == 32)
                .into_iter()
                .map(|it| cell.real_bits(it)),
        ),
        _ if cell.width == 8 && is_in_text(target, input, cell) => {
            // A zero in the middle would leave text behind the terminator.
            values.retain(|_| {
                input.bytes(target, cell.address + 1..cell.address + 2) == [0] || initial != 0
            });
            let plain = b"a0A 1".iter().map(|it| u128::from(*it));
            values.extend(plain.take_while(|it| *it != bits).filter(|_| bits != 0));
        }
        _ => {
            let (value, constants) = (cell.integer(bits), target.types().constants(cell.ty));
            let named = constants.iter().map(|it| it.1).take_while(|it| *it != value).take(16);
            let is_named = constants.iter().any(|it| it.1 == value);
            values.extend(
                named
                    .chain(toward_zero(if is_named { 0 } else { value }))
                    .map(|it| it as u128 & u128::MAX >> (128 - cell.width)),
            );
        }
    }
    let mut seen = HashSet::from([bits]);
    values.retain(|value| seen.insert(*value));
    values
}

fn is_in_text(target: &Target, input: &Input, cell: Cell) -> bool {
    let is_printable = |object: Object| {
        let bytes =
            input.bytes(target, object.address()..object.bytes().end.min(object.address() + 64));
        target.types().is_byte(object.ty)
            && bytes.iter().filter(|it| it.is_ascii_graphic()).count() * 2
                > bytes.iter().filter(|it| **it != 0).count().max(2)
    };
    target.types().is_plain_char(cell.ty)
        || input
            .object_at(cell.address.into())
            .is_some_and(|it| it.role == Role::Data && is_printable(it))
}

/// Values nearer to zero: small ones, then ever closer to `value`.
fn toward_zero(value: i128) -> Vec<i128> {
    let magnitude = value.unsigned_abs().min(i128::MAX as u128) as i128;
    let length = 128 - magnitude.leading_zeros();
    let powers = (0..length).step_by(if length > 12 { 4 } else { 1 }).map(|bit| 1 << bit);
    let closer = (1..length)
        .filter(|shift| *shift < 4 || shift % 3 == 0 || *shift == length - 1)
        .map(|shift| magnitude - (magnitude >> shift));
    let mut magnitudes: Vec<i128> =
        [0].into_iter().chain(powers).chain(closer).filter(|it| *it < magnitude).collect();
    // Of flags, those that matter may be any.
    let low = [3, 4, 8, 16].map(|bits| magnitude & ((1 << bits) - 1));
    let high = (1..length).step_by(4).map(|bits| magnitude >> bits << bits);
    magnitudes.extend(low.into_iter().chain(high).filter(|it| magnitude > 0xFF && *it < magnitude));
    magnitudes.sort_unstable();
    magnitudes.dedup();
    let positive = [1, magnitude].into_iter().filter(|_| value < 0);
    magnitudes
        .iter()
        .take(1)
        .copied()
        .chain(positive)
        .chain(magnitudes.iter().skip(1).map(|it| it * value.signum()))
        .collect()
}

/// Numbers that are shorter to write, or as short and nearer to one.
fn plainer_reals(value: f64, is_single: bool) -> Vec<f64> {
    let rank = |value: f64| {
        let text = if is_single { format!("{:?}", value as f32) } else { format!("{value:?}") };
        (
            if value.is_finite() { text.len() + 4 * usize::from(text.contains('e')) } else { 99 },
            value.abs().ln().abs().to_bits(),
            value < 0.0,
        )
    };
    let digits = [0, 1, 2, 3, 5, 8, 12]
        .into_iter()
        .filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    let power = |exponent: f64| {
        format!("1e{}", exponent as i32).parse::<f64>().unwrap_or(1.0).copysign(value)
    };
    let exponent = value.abs().log10();
    let powers =
        [exponent / 8.0, exponent / 2.0, exponent * 0.75, exponent.floor(), exponent.ceil()]
            .map(power);
    let all = [1.0, -1.0, 2.0, 0.5, value.abs(), value.trunc(), value.ceil()]
        .into_iter()
        .chain(powers)
        .chain(digits);
    let mut all: Vec<_> = all.filter(|it| rank(*it) < rank(value)).collect();
    all.sort_by_cached_key(|it| rank(*it));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_shrinking_ends_on_the_boundary() {
        for bound in [1, 7, 1000, 65_536, 123_456_789] {
            let mut value = i128::from(i64::MAX);
            while let Some(smaller) = toward_zero(value).into_iter().find(|it| *it >= bound) {
                value = smaller;
            }
            assert_eq!(value, bound);
        }
        assert_eq!(toward_zero(-3), [0, 1, 3, -1, -2]);
    }

    #[test]
    fn a_real_loses_digits_that_do_not_matter() {
        assert_eq!(
            plainer_reals(1234.56789, false).into_iter().find(|it| (1230.0..1240.0).contains(it)),
            Some(1230.0)
        );
        assert!(plainer_reals(1.0, true).is_empty());
    }
}
