//! Variants of the texts and buffers that the last call of an input is passed.

use evocov_executor::{Input, InputObject, ObjectRole};

use super::VariedInput;
use crate::editor::{Editor, is_byte_buffer, is_text, length};
use crate::knowledge::Knowledge;
use crate::random::{Draw, Random};
use crate::tuning::faults::{MOST_CUTS, STRETCHES_PER_PASS, USUAL_CAPACITIES};

/// An argument of the last call, by its place, and the bytes that it points to.
struct PassedBuffer {
    argument: u32,
    object: InputObject,
}

fn passed_buffers(known: &Knowledge, input: &Input) -> Vec<PassedBuffer> {
    let frame = input.calls.last().map(|call| call.slot);
    let arguments =
        input.pointers().filter(|(place, _)| evocov_executor::slot_of((*place).into()) == frame);
    let buffer = |(argument, value): (u32, u64)| {
        let object = input.object_at(value).filter(|own| is_byte_buffer(known.target, *own))?;
        (value == u64::from(object.address())).then_some(PassedBuffer { argument, object })
    };
    arguments.filter_map(buffer).collect()
}

fn changed(
    known: &Knowledge,
    seed: &Input,
    change: impl FnOnce(&mut Editor) -> Option<()>,
) -> Option<Input> {
    let mut input = seed.clone();
    let mut editor = Editor::new(known, &mut input);
    change(&mut editor)?;
    editor.keep_conventions();
    Some(input)
}

/// The input ends at each place where the code may expect more.
pub fn cut_short(known: &Knowledge, seed: &Input) -> Vec<VariedInput> {
    let mut variants = Vec::new();
    for PassedBuffer { object, .. } in passed_buffers(known, seed) {
        let whole = length(known.target, object);
        for kept in whole.saturating_sub(MOST_CUTS)..whole {
            let cut = changed(known, seed, |editor| editor.resize(object, kept).map(drop));
            variants.extend(cut.map(|input| VariedInput { input, growth: 1 }));
        }
    }
    variants
}

/// The same for a text that comes with its length, in a buffer of exactly that size.
pub fn unterminated(known: &Knowledge, seed: &Input) -> Vec<VariedInput> {
    let (target, mut variants) = (known.target, Vec::new());
    for PassedBuffer { argument, object } in passed_buffers(known, seed) {
        let whole = if is_text(target, object) { length(target, object) } else { 0 };
        for kept in whole.saturating_sub(MOST_CUTS) + 1..=whole {
            let cut = changed(known, seed, |editor| {
                editor.length_cell(argument)?.set(target, editor.input, kept.into());
                let bytes = editor.input.add_object(target.scope.byte, kept, ObjectRole::Data)?;
                editor.input.copy(
                    target,
                    object.address()..object.address() + kept,
                    bytes.address(),
                );
                editor.input.set_pointer(target, argument, bytes.address().into());
                editor.input.collect_garbage();
                Some(())
            });
            variants.extend(cut.map(|input| VariedInput { input, growth: 1 }));
        }
    }
    variants
}

/// One byte is repeated until its run, or the whole input, is about as long as some buffer of the code may be.
pub fn stretched(known: &Knowledge, seed: &Input, random: &mut Random) -> Vec<VariedInput> {
    let (target, buffers) = (known.target, passed_buffers(known, seed));
    let ([.., last], false) = (&seed.calls[..], buffers.is_empty()) else { return Vec::new() };
    let usual = USUAL_CAPACITIES[0] / 4..=USUAL_CAPACITIES[USUAL_CAPACITIES.len() - 1];
    let constants = known.reach(last.callable as usize).literals.integers.iter().copied();
    let constants = Vec::from_iter(constants.filter(|constant| usual.contains(constant)));
    let stretch = |_| {
        let object = random.pick(&buffers)?.object;
        let whole = length(target, object);
        let capacities =
            if constants.is_empty() || random.coin() { &USUAL_CAPACITIES[..] } else { &constants };
        let about = random.one_of(capacities) as u32 + 1 - random.below(4) as u32;
        let count = if random.coin() { about } else { about.checked_sub(whole)? };
        let at = if random.coin() { 0 } else { random.below(whole as usize + 1) as u32 };
        let own = seed.bytes(target, object.address() + at..object.address() + at + 1)[0];
        let byte = if own != 0 && random.coin() { own } else { random.one_of(b" a0") };
        let input = changed(known, seed, |editor| {
            let longer = editor.splice(object, at, 0, count)?;
            editor.input.set_bytes(target, longer.address() + at, &vec![byte; count as usize]);
            Some(())
        })?;
        Some(VariedInput { input, growth: 2 + count / 4 })
    };
    (0..STRETCHES_PER_PASS).filter_map(stretch).collect()
}
