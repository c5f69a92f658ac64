//! Functions that the project's compiler accepts and clang does not, such as those with a nested
//! function. Their bodies are left unread, so that the rest of the unit still gets tests.
#![allow(non_upper_case_globals)] // libclang's constants, used as patterns

use std::process::Command;

use clang_sys::*;
use evocov_model::Result;
use evocov_model::syntax::Span;
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::Unit;
use serde::{Deserialize, Serialize};

use crate::bounded::{self, BoundedOutput};
use crate::clang::{Cursor, TranslationUnit};
use crate::preprocessed::Preprocessed;

use crate::tokens::{self, Token};

/// This replaces an unread body in a worker. It calls a function that is absent, so a run that gets
/// here yields no test.
pub const STAND_IN: &str = "{ extern void __evocov_unread(void) __asm__(\"evocov_absent_body\") __attribute__((weak)); __evocov_unread(); }";

#[derive(Clone, Serialize, Deserialize)]
pub struct UnreadBody {
    /// The span of the body, with its braces.
    pub span: Span,
    /// The first error that clang finds in it.
    pub error: String,
    pub error_offset: u32,
}

impl UnreadBody {
    /// Lists the body as unseen code, with as many open goals as its text suggests.
    pub fn unseen(&self, function: &str, source: &Preprocessed) -> Unseen {
        let words = source.tokens(self.span);
        let description =
            format!("the function {function}, which clang cannot read: {}", self.error);
        let goals = Extent::Goals(tokens::estimated_goals(&words));
        Unseen::new(source.location(self.span.start), description, goals)
    }
}

/// The text with nothing but white space in these bodies.
pub fn emptied(text: &[u8], bodies: &[UnreadBody]) -> Vec<u8> {
    let mut text = text.to_vec();
    for body in bodies {
        let inside = &mut text[body.span.start as usize + 1..body.span.end as usize - 1];
        for byte in inside.iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
    }
    text
}

/// Empties the bodies that have errors in `tree` until `parse` finds no more, and returns the last
/// tree with those bodies. The result is `None` if there are errors elsewhere, or if the unit's own
/// compiler refuses it too.
pub fn leave_out_errors(
    unit: &Unit,
    source: &Preprocessed,
    tree: &TranslationUnit,
    parse: impl Fn(&[u8]) -> Result<TranslationUnit>,
) -> Option<(TranslationUnit, Vec<UnreadBody>)> {
    let mut candidates = apparent_bodies(&tokens::split(&source.text));
    candidates.retain(|body| !source.line(body.start).is_system && !source.is_spec(body.start));
    let mut unread = Vec::new();
    let mut errors = tree.errors();
    loop {
        let known = unread.len();
        for error in errors {
            let body_at = |offset: u32| {
                candidates.iter().position(|body| body.range().contains(&(offset as usize)))
            };
            let found = error.offsets().find_map(body_at);
            if let Some(at) = found {
                let span = candidates.remove(at);
                unread.push(UnreadBody { span, error: error.message, error_offset: error.offset });
            }
        }
        if unread.len() == known || (known == 0 && !own_compiler_accepts(unit)) {
            return None;
        }
        let tree = parse(&emptied(&source.text, &unread)).ok()?;
        errors = tree.errors();
        if errors.is_empty() {
            // The tokens may have made a struct look like a function.
            let mut bodies = Vec::new();
            for declaration in tree.declarations() {
                find_bodies(declaration, &mut bodies);
            }
            return unread.iter().all(|body| bodies.contains(&body.span)).then_some((tree, unread));
        }
    }
}

/// Whether the compiler that will build the tests accepts the unit.
fn own_compiler_accepts(unit: &Unit) -> bool {
    // Tests of another machine's code are not built by its own compiler, which cannot vouch for
    // them.
    if unit.is_foreign {
        return false;
    }
    let mut command = Command::new(&unit.host_compiler);
    command.args(&unit.flags).args(["-fsyntax-only", "-w", unit.language_flag()]).arg(&unit.source);
    matches!(bounded::run(&mut command, "", "check syntax"), Ok(BoundedOutput::Text(_)))
}

/// The outermost braces that follow what may end the head of a function.
fn apparent_bodies(all: &[Token]) -> Vec<Span> {
    let mut bodies = Vec::new();
    let mut at = 1;
    while at < all.len() {
        let follows_head =
            matches!(all[at - 1].text, b")" | b";" | b"}" | b"const" | b"noexcept" | b"override");
        if follows_head
            && all[at].text == b"{"
            && let Some(end) = tokens::after_group(all, at)
        {
            bodies.push(Span { start: all[at].offset, end: all[end - 1].end() });
            at = end;
        } else {
            at += 1;
        }
    }
    bodies
}

fn find_bodies(declaration: Cursor, bodies: &mut Vec<Span>) {
    for child in declaration.children() {
        match child.kind() {
            CXCursor_CompoundStmt => bodies.push(child.span()),
            _ if child.is_expression() || child.is_statement() => {}
            _ => find_bodies(child, bodies),
        }
    }
}
