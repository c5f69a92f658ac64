//! Reads the log of stub calls and its digests, and compares entries, in which `?` stands for any value.

use std::mem::offset_of;

use crate::memory::Memory;
use crate::protocol::wire::{self, evocov_call_digest, evocov_call_log};
use crate::target::Target;

/// How the digest starts that is of the sequence of all stubs.
pub const ORDER_OF_CALLS: &str = "order of calls(";

const SEPARATORS: [char; 8] = ['(', ')', ',', ' ', '{', '}', '<', '>'];

pub struct CallLog {
    /// The first calls, as text.
    pub calls: Vec<String>,
    /// For each stub, the digests of what those leave out.
    pub digests: Vec<String>,
}

/// The log of the worker's last run.
pub fn read(target: &Target, memory: &mut Memory) -> CallLog {
    let field = |offset: usize| target.call_log + offset as u32;
    let logged = number(memory, field(offset_of!(evocov_call_log, evocov_count)));
    let texts = field(offset_of!(evocov_call_log, evocov_text));
    let calls = (0..logged.min(wire::EVOCOV_LOGGED_CALLS))
        .map(|call| memory.string(texts + call * wire::EVOCOV_LOGGED_CALL_SIZE))
        .collect();
    // The digests are those of an earlier run until this one makes a call.
    if logged == 0 {
        return CallLog { calls, digests: Vec::new() };
    }
    let count = number(memory, field(offset_of!(evocov_call_log, evocov_digest_count)));
    let first = field(offset_of!(evocov_call_log, evocov_digests));
    let digests = (0..count.min(wire::EVOCOV_DIGESTED_STUBS))
        .filter_map(|stub| digest(memory, first + stub * size_of::<evocov_call_digest>() as u32));
    CallLog { calls, digests: digests.collect() }
}

fn number(memory: &mut Memory, address: u32) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|at| memory.byte(address + at)))
}

/// The digest at an address as text, if a test is to assert it.
fn digest(memory: &mut Memory, address: u32) -> Option<String> {
    let field = |offset: usize| address + offset as u32;
    if memory.byte(field(offset_of!(evocov_call_digest, evocov_is_needed))) == 0
        || memory.byte(field(offset_of!(evocov_call_digest, evocov_is_unreadable))) != 0
    {
        return None;
    }
    let count = memory.byte(field(offset_of!(evocov_call_digest, evocov_count)));
    let unset = memory.byte(field(offset_of!(evocov_call_digest, evocov_unset)));
    let first = field(offset_of!(evocov_call_digest, evocov_arguments));
    let argument = |at: u32| match unset >> at & 1 {
        0 => format!("{:08X}", number(memory, first + size_of::<u32>() as u32 * at)),
        _ => "?".to_owned(),
    };
    let count = u32::from(count).min(wire::EVOCOV_DIGESTED_ARGUMENTS);
    let arguments = Vec::from_iter((0..count).map(argument));
    let name = number(memory, field(offset_of!(evocov_call_digest, evocov_of)));
    Some(format!("{}({})", memory.string(name), arguments.join(", ")))
}

/// Among the digests of a recording, that of the same stub.
pub fn counterpart<'a>(digest: &str, others: &'a [String]) -> Option<&'a String> {
    others.iter().find(|other| other.split('(').next() == digest.split('(').next())
}

/// What two recordings' digests agree on.
pub fn common_digests(first: &[String], second: &[String]) -> Vec<String> {
    first.iter().filter_map(|own| common(own, counterpart(own, second)?)).collect()
}

fn pieces(call: &str) -> Vec<&str> {
    call.split_inclusive(SEPARATORS).collect()
}

/// What two recordings of a call agree on, with `?` for a number that differs. Only the first can
/// tell a copy of unset heap memory, so its `?` are kept.
pub fn common(first: &str, second: &str) -> Option<String> {
    let (own, other) = (pieces(first), pieces(second));
    if own.len() != other.len() {
        return first.contains('?').then(|| first.to_owned());
    }
    let mut common = String::new();
    for (own, other) in own.into_iter().zip(other) {
        let number = own.trim_end_matches(SEPARATORS);
        if own == other || own.contains('?') {
            common += own;
        } else if i128::from_str_radix(number.trim_start_matches("0x"), 16).is_ok()
            && !is_in_string(&common)
        {
            common.extend(["?", &own[number.len()..]]);
        } else {
            return None;
        }
    }
    Some(common)
}

/// Whether an emitted test would take `actual` for `expected`. `None` if that cannot be told here.
pub fn matches(expected: &str, actual: &str) -> Option<bool> {
    if expected.contains('?') && pieces(expected).len() != pieces(actual).len() {
        return None;
    }
    Some(common(expected, actual).is_some_and(|common| common == expected))
}

fn is_in_string(start: &str) -> bool {
    start.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_outside_strings_may_differ() {
        assert_eq!(
            common("log(\"a.c\", 12, 3)", "log(\"a.c\", 13, 3)").unwrap(),
            "log(\"a.c\", ?, 3)"
        );
        assert_eq!(common("log(\"at 12 x\")", "log(\"at 13 x\")"), None);
        assert_eq!(matches("log(?, 3)", "log(99, 3)"), Some(true));
        assert_eq!(matches("log(?, 3)", "log(99, 4)"), Some(false));
        assert_eq!(matches("log(?, 3)", "log({1, 2}, 3)"), None);
    }
}
