//! Gives a shrunk input words in place of the texts whose contents do not matter.
//!
//! Shrinking leaves such a text empty, or as `a`. No caller has such a key or name, and an
//! assertion that it has been copied would show little.

use std::collections::BTreeMap;

use evocov_executor::{Input, InputObject, Run, Worker, slot_address};
use evocov_model::Result;
use evocov_search::editor::{Editor, length};
use evocov_search::knowledge::Knowledge;

use super::ShrinkProperty;
use super::natural::outcome_with;

/// They are in the same order as the texts that they replace.
const WORDS: [&str; 2] = ["alpha", "beta"];

/// Equal texts get the same word, since their equality may be what matters.
pub fn with_words(
    known: &Knowledge,
    worker: &mut Worker,
    mut run: Run,
    property: &ShrinkProperty,
) -> Result<Input> {
    let Some(before) = outcome_with(worker, &run, property)? else { return Ok(run.input) };
    for (texts, word) in idle_texts(known, &run.input).into_values().zip(WORDS) {
        let mut worded = run.clone();
        let mut editor = Editor::new(known, &mut worded.input);
        for text in texts {
            if let Some(resized) = editor.resize(text, word.len() as u32) {
                editor.input.set_bytes(known.target, resized.address(), word.as_bytes());
            }
        }
        editor.keep_conventions();
        editor.conform();
        if outcome_with(worker, &worded, property)?.is_some_and(|own| own.status == before.status) {
            run = worded;
        }
    }
    Ok(run.input)
}

/// The arrays without contents that calls take as constant strings, by their lengths.
fn idle_texts(known: &Knowledge, input: &Input) -> BTreeMap<u32, Vec<InputObject>> {
    let (target, types) = (known.target, known.target.types());
    let mut texts = BTreeMap::<_, Vec<_>>::new();
    for call in &input.calls {
        for part in &target.frames[call.callable as usize].parameters {
            let is_string = |to| types.is_plain_char(to) && types[to].is_const;
            if !types.pointee(part.ty).is_some_and(is_string) {
                continue;
            }
            let address = input.pointer(target, slot_address(call.slot) + part.offset as u32);
            let is_text = |text: &InputObject| {
                text.is_variable()
                    && types.is_plain_char(text.ty)
                    && u64::from(text.address()) == address
            };
            let Some(text) = input.object_at(address).filter(is_text) else { continue };
            let count = length(target, text);
            let letters = input.bytes(target, text.address()..text.address() + count);
            // The length of a longer text is what it is there for.
            if count <= 1 && letters.iter().all(|letter| *letter == b'a') {
                let alike = texts.entry(count).or_default();
                if !alike.contains(&text) {
                    alike.push(text);
                }
            }
        }
    }
    texts
}
