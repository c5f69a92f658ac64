//! Checks the clauses that the user has written, and adds them to a wrapper.

use evocov_model::contract::ClauseKind;
use evocov_model::specs::{Whereabouts, Words};
use evocov_model::{Problem, Result};

use super::wrapper::{SavedType, WrapperDraft};
use crate::tokens::{self, Token, join};

pub fn require(draft: &mut WrapperDraft, clause: &Words) -> Result<()> {
    let tokens = expression(clause)?;
    let calls_old = tokens.windows(2).any(|pair| pair[0].text == b"old" && pair[1].text == b"(");
    if calls_old && draft.code.declaration("old").is_none() {
        return Err(Problem::new(
            clause.place(),
            "`old` means something only in `ensures`",
            "before the call, write the value itself",
        ));
    }
    draft.add(ClauseKind::Precondition, join(&tokens), clause);
    Ok(())
}

pub fn ensure(draft: &mut WrapperDraft, clause: &Words) -> Result<()> {
    let text = with_old_values(draft, clause)?;
    draft.add(ClauseKind::Postcondition, text, clause);
    Ok(())
}

/// Adds a postcondition that evocov has guessed, and so places at the function itself.
pub fn guess(draft: &mut WrapperDraft, text: &str) -> Result<()> {
    let location = &draft.function.location;
    let clause =
        Words { text: text.to_owned(), place: Whereabouts((location.file.clone(), location.line)) };
    let text = with_old_values(draft, &clause)?;
    draft.add(ClauseKind::Guess, text, &clause);
    Ok(())
}

/// The tokens of a clause, if it can stand between a macro's parentheses and assigns nothing.
fn expression(clause: &Words) -> Result<Vec<Token<'_>>> {
    let tokens = tokens::split(clause.text.as_bytes());
    let is_stray = |token: &Token| {
        matches!(token.text, b";" | b"{" | b"}" | b"\\" | b"#") || token.text.contains(&b'\n')
    };
    if tokens.is_empty() || !is_balanced(&tokens) || tokens.iter().any(is_stray) {
        let cause = format!("`{}` is no C expression", clause.text.trim());
        let remedy = "close each bracket; statements go in a function of a side file";
        return Err(Problem::new(clause.place(), cause, remedy));
    }
    if (0..tokens.len()).any(|at| assigns(&tokens, at)) {
        let cause = format!("`{}` changes a value", clause.text.trim());
        return Err(Problem::new(
            clause.place(),
            cause,
            "a clause only compares; equality is `==`",
        ));
    }
    Ok(tokens)
}

fn is_balanced(tokens: &[Token]) -> bool {
    let mut depth = 0;
    for token in tokens {
        depth += token.nesting();
        if depth < 0 {
            return false;
        }
    }
    depth == 0
}

/// Whether the token at `at` is the `=` of an assignment, or starts `++` or `--`.
fn assigns(tokens: &[Token], at: usize) -> bool {
    let text = |at: usize| tokens.get(at).map_or(&b""[..], |token| token.text);
    match text(at) {
        b"=" => {
            text(at + 1) != b"=" && !matches!(text(at.wrapping_sub(1)), b"=" | b"!" | b"<" | b">")
        }
        b"+" | b"-" => text(at + 1) == text(at) && tokens[at + 1].offset == tokens[at].end(),
        _ => false,
    }
}

/// The text of a clause, with a variable in the place of each `old(value)` and `old_copy(array,
/// count)`.
fn with_old_values(draft: &mut WrapperDraft, clause: &Words) -> Result<String> {
    let tokens = expression(clause)?;
    let mut text = String::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let previous = tokens[..at].last();
        if previous.is_some_and(|previous| previous.end() != token.offset) {
            text.push(' ');
        }
        let is_member =
            previous.is_some_and(|previous| previous.text == b".") || text.ends_with("->");
        if matches!(token.text, b"old" | b"old_copy")
            && !is_member
            && let Some(end) = tokens::after_parentheses(&tokens, at + 1)
        {
            text +=
                &save_old_value(draft, token.text == b"old_copy", &tokens[at + 2..end - 1], clause);
            at = end;
        } else {
            text += &token.word();
            at += 1;
        }
    }
    Ok(text)
}

/// Has the wrapper save a value before the call, and returns the name of the variable.
fn save_old_value(
    draft: &mut WrapperDraft,
    is_copy: bool,
    arguments: &[Token],
    clause: &Words,
) -> String {
    let mut depth = 0;
    let comma = arguments.iter().position(|token| {
        depth += token.nesting();
        depth == 0 && token.text == b","
    });
    let first = &arguments[..comma.unwrap_or(arguments.len())];
    // The variable is named after the last word of a path such as `queue->items[0]`.
    let path = first.iter().take_while(|token| !matches!(token.text, b"[" | b"("));
    let last_word = path.filter(|token| token.is_identifier()).last();
    let name = format!("old_{}", last_word.map_or("value".into(), Token::word));
    let value = join(arguments);
    if is_copy {
        let ty = SavedType::Like(&format!("&*({})", join(first)));
        draft.save(&name, ty, &format!("COPY_OF({value})"), clause)
    } else {
        draft.save(&name, SavedType::Like(&value), &value, clause)
    }
}
