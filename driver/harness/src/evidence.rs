//! Reads from the run of a reproducer whether it has failed as its finding says, and in which words.

use evocov_model::case::FindingKind;
use evocov_model::results::{CaseResult, Verdict};

use crate::output::LEAKED;

/// How `evocov_test.c` starts the message of a test that has trapped.
const TRAPPED: &str = "Unexpected ";
/// How the support files say that a run has outgrown them, which is no fault of the code.
const LIMITS: [&str; 3] = ["Out of memory", "A test can have no more", "Stale"];
const STACK_OVERFLOW: &str = "stack-overflow";
const NULL_USE: &str = "null pointer of type";

/// `result` is that of a build with sanitizers.
pub fn of(kind: FindingKind, result: &CaseResult) -> Option<String> {
    let message = result.message.as_str();
    let has_failed_check =
        result.verdict == Verdict::Failed && !LIMITS.iter().any(|limit| message.starts_with(limit));
    let is_alike = match kind {
        FindingKind::Hang => result.verdict == Verdict::TimedOut,
        FindingKind::Leak => has_failed_check && message.ends_with(LEAKED),
        FindingKind::Assertion => has_failed_check && message.starts_with(TRAPPED),
        FindingKind::StackOverflow => message.contains(STACK_OVERFLOW),
        // The run has stopped earlier, at a null pointer that the search's build does not mind.
        FindingKind::OutOfBounds | FindingKind::UseAfterFree if message.contains(NULL_USE) => false,
        _ if message.starts_with(TRAPPED) || message.contains(STACK_OVERFLOW) => false,
        _ => has_failed_check || result.verdict == Verdict::Crashed,
    };
    is_alike.then(|| words(result))
}

/// Without addresses, which differ from one build to the next.
fn words(result: &CaseResult) -> String {
    let is_from_ubsan = result.detail.contains("runtime error: ");
    let mut words =
        format!("{}{}", if is_from_ubsan { "runtime error: " } else { "" }, result.message);
    let access = result
        .detail
        .lines()
        .find(|line| line.starts_with("READ of") || line.starts_with("WRITE of"));
    if let Some((access, _)) = access.and_then(|line| line.split_once(" at ")) {
        words += &format!(", {access}");
    }
    let mut plain =
        Vec::from_iter(words.split(' ').map(|word| if word.contains("0x") { "..." } else { word }));
    plain.dedup_by(|word, before| *word == "..." && word == before);
    plain.join(" ")
}
