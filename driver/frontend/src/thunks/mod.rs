//! Thunks, the functions through which the worker calls C++. Each converts images to values, makes
//! one call, and converts the result back.
//!
//! Only a compiler can tell whether a test could make a call. So the thunks are compiled here on
//! trial, and a member whose thunk does not compile is marked as unsupported.

pub mod expressions;
mod images;
mod writer;

use std::collections::BTreeSet;

use evocov_model::Result;
use evocov_model::code::Code;

use crate::clang::Diagnostic;
use crate::preprocessed::Preprocessed;
use crate::problems::does_not_compile;
use writer::ThunkWriter;

/// What a line is for. All but the common lines may be left out.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum ThunkPart {
    Common,
    Fake { class: usize },
    Cast { from: usize, to: usize },
    Accessor { class: usize, accessor: usize },
    Member(String),
}

struct ThunkLine {
    part: ThunkPart,
    text: String,
}

/// Returns the text of the thunks that compile. `errors_in` compiles a text.
pub fn write(
    code: &mut Code,
    source: &Preprocessed,
    errors_in: impl Fn(&[u8]) -> Result<Vec<Diagnostic>>,
) -> Result<String> {
    if !code.language.facts().has_thunks {
        return Ok(String::new());
    }
    let _span = tracing::info_span!("try thunks", unit = %source.unit_path()).entered();
    let try_out = |thunks: &str| errors_in(&[&source.text, thunks.as_bytes()].concat());
    let mut broken = BTreeSet::new();
    // An error in one template may hide the same error from its other users, so this takes several
    // passes.
    loop {
        let mut lines = ThunkWriter::lines(&code.cxx, &code.types);
        lines.retain(|line| !broken.contains(&line.part));
        let text = joined(&lines);
        let errors = try_out(&text)?;
        let Some(first) = errors.first() else { return Ok(text) };

        let part_at = |offset: u32| {
            let before = text.get(..(offset as usize).checked_sub(source.text.len())?)?;
            Some(&lines.get(before.matches('\n').count())?.part)
        };
        let mut culprits = Vec::new();
        for error in &errors {
            let part =
                error.offsets().filter_map(part_at).rfind(|part| **part != ThunkPart::Common);
            culprits.extend(part.map(|part| (error, part)));
        }
        if culprits.is_empty() {
            let compiles = |thunks: &str| try_out(thunks).is_ok_and(|errors| errors.is_empty());
            let part = first_failing(&lines, compiles).ok_or_else(|| {
                let cause = format!("in the calls that evocov adds: {}", first.message);
                does_not_compile(source.unit_path(), &cause)
            })?;
            culprits.push((first, part));
        }
        for (error, part) in culprits {
            if broken.insert(part.clone())
                && let ThunkPart::Member(name) = part
                && let Some(member) = code.cxx.members.get_mut(name)
            {
                member.unsupported = Some(format!("a test cannot call it: {}", error.message));
            }
        }
    }
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a ThunkLine>) -> String {
    lines.into_iter().map(|line| line.text.replace('\n', " ") + "\n").collect()
}

/// Finds the first part that does not compile, by binary search. This is for errors that point at
/// no line of the thunks. The result is `None` if the common lines alone do not compile.
fn first_failing(lines: &[ThunkLine], compiles: impl Fn(&str) -> bool) -> Option<&ThunkPart> {
    let compiles_before = |end: usize| {
        let common = lines[end..].iter().filter(|line| line.part == ThunkPart::Common);
        compiles(&joined(lines[..end].iter().chain(common)))
    };
    if !compiles_before(0) {
        return None;
    }
    let suspects =
        Vec::from_iter((0..lines.len()).filter(|at| lines[*at].part != ThunkPart::Common));
    let first = suspects.partition_point(|at| compiles_before(at + 1));
    Some(&lines[*suspects.get(first)?].part)
}
