//! Keeps track of code that may run although it is not in the model, such as the bound of an array.
//! The solver proves nothing of a function that has such code.

use super::Lowerer;
use crate::clang::Cursor;
use crate::tokens::Token;

impl<'a> Lowerer<'a> {
    /// Notes code that is not lowered and that may run: what it may change, and what it uses.
    pub(super) fn note_hidden(&mut self, cursor: Cursor<'a>) {
        self.body.has_hidden_code |= cursor.is_statement();
        self.note_effects(&[cursor]);
        self.note_uses(cursor);
    }

    /// Notes whether these expressions, which are not lowered, may change anything.
    pub(super) fn note_effects(&mut self, cursors: &[Cursor]) {
        for cursor in cursors {
            let tokens = self.source.tokens(cursor.span());
            self.body.has_hidden_code |=
                tokens.windows(2).any(|pair| may_have_effect(pair[0], pair[1]));
        }
    }

    /// Notes the expressions in the type of a variable.
    pub(super) fn note_bounds(&mut self, variable: Cursor) {
        let initialiser = variable.initialiser().map(Cursor::span);
        let mut bounds = variable.children();
        bounds.retain(|child| child.is_expression() && Some(child.span()) != initialiser);
        self.note_effects(&bounds);
    }
}

/// Whether two tokens may be part of an increment, an assignment, a taken address, a call or a
/// statement expression. This errs toward yes.
fn may_have_effect(first: Token, second: Token) -> bool {
    match (first.text, second.text) {
        (b"+", b"+") | (b"-", b"-") | (b"=" | b"&", _) | (b")" | b"]", b"(") | (b"(", b"{") => true,
        (name, b"(") => first.is_identifier() && name != b"sizeof",
        _ => false,
    }
}
