//! Reads the log of stub calls and its digests, and compares entries, in which `?` stands for any value.

use crate::memory::Memory;
use crate::target::Target;

/// The layout of `struct evocov_call_log` and of `struct evocov_call_digest`.
const LOGGED_CALLS: u32 = 32;
const LOGGED_CALL_SIZE: u32 = 1024;
const DIGESTS: u32 = 8 + LOGGED_CALLS * LOGGED_CALL_SIZE;
const DIGEST_SIZE: u32 = 48;
const DIGESTED_STUBS: u32 = 257;
const DIGESTED_ARGUMENTS: u8 = 8;

/// How the digest starts that is of the sequence of all stubs.
pub const ORDER_OF_CALLS: &str = "order of calls(";

const SEPARATORS: [char; 8] = ['(', ')', ',', ' ', '{', '}', '<', '>'];

/// The logged calls of the worker's last run, and the digests of what they leave out.
pub fn read(target: &Target, memory: &mut Memory) -> (Vec<String>, Vec<String>) {
    let log = target.call_log;
    let logged = u32::from(memory.byte(log + 4)).min(LOGGED_CALLS);
    let calls = (0..logged).map(|call| memory.string(log + 8 + call * LOGGED_CALL_SIZE)).collect();
    // The digests are those of an earlier run until this one makes a call.
    let count = if logged > 0 { number(memory, log + DIGESTS).min(DIGESTED_STUBS) } else { 0 };
    let digests =
        (0..count).filter_map(|stub| digest(memory, log + DIGESTS + 8 + stub * DIGEST_SIZE));
    (calls, digests.collect())
}

fn number(memory: &mut Memory, address: u32) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|at| memory.byte(address + at)))
}

fn digest(memory: &mut Memory, address: u32) -> Option<String> {
    let [count, unset, is_needed, is_unreadable] = number(memory, address + 40).to_le_bytes();
    if is_needed == 0 || is_unreadable != 0 {
        return None;
    }
    let argument = |at: u8| match unset >> at & 1 {
        0 => format!("{:08X}", number(memory, address + 8 + 4 * u32::from(at))),
        _ => "?".to_owned(),
    };
    let arguments = Vec::from_iter((0..count.min(DIGESTED_ARGUMENTS)).map(argument));
    let name = number(memory, address);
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

/// Where it cannot tell, it says that they match.
pub fn matches(expected: &str, actual: &str) -> bool {
    common(expected, actual).is_some_and(|common| common == expected)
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
        assert!(matches("log(?, 3)", "log(99, 3)") && !matches("log(?, 3)", "log(99, 4)"));
    }
}
