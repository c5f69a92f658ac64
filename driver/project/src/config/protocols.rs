//! Compiles a pattern of calls, such as `open (read | write)* close`, to a deterministic automaton.
//!
//! Each function's name stands for one byte, which makes the pattern a regular expression for
//! `regex_automata`.

use evocov_model::case::{is_identifier, is_identifier_char};
use evocov_model::protocol::Protocol;
use evocov_model::specs::Words;
use evocov_model::{Problem, Result};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

const MOST_FUNCTIONS: usize = 128;
/// The memory that the automaton may take.
const MOST_BYTES: usize = 1 << 20;

/// A pattern as a regular expression, in which the byte `n` stands for `functions[n]`.
struct CallExpression {
    functions: Vec<String>,
    regex: String,
}

/// For each state, and in it for each function, the state after a call if the call is
/// allowed.
type TransitionTable = Vec<Vec<Option<usize>>>;

pub(super) fn parse(pattern: Words) -> Result<Protocol> {
    let wrong = |cause: String| {
        let remedy =
            "write it as in: \"open (read | write)* close\"; it may have ( ) | * + ? and {1,3}";
        Problem::new(pattern.place(), format!("this is no pattern of calls: {cause}"), remedy)
    };
    let expression = translate(&pattern.text).map_err(wrong)?;
    let next = determinise(&expression).map_err(wrong)?;
    Ok(Protocol { pattern, functions: expression.functions, next })
}

fn translate(pattern: &str) -> std::result::Result<CallExpression, String> {
    let mut functions = Vec::<String>::new();
    let mut regex = String::new();
    let mut rest = pattern.trim();
    let mut is_in_braces = false;
    let mut has_stray_count = false;
    while let Some(next) = rest.chars().next() {
        let word = &rest[..rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len())];
        if is_identifier(word) {
            let number = functions.iter().take_while(|known| *known != word).count();
            if number == functions.len() {
                functions.push(word.to_owned());
            }
            regex += &format!("\\x{number:02X}");
            rest = rest[word.len()..].trim_start();
            continue;
        }
        match next {
            '{' | '}' => is_in_braces = !is_in_braces,
            '0'..='9' | ',' => has_stray_count |= !is_in_braces,
            '(' | ')' | '|' | '*' | '+' | '?' => {}
            _ => return Err(format!("it has `{next}`")),
        }
        regex.push(next);
        rest = rest[1..].trim_start();
    }
    if !(1..=MOST_FUNCTIONS).contains(&functions.len()) {
        return Err(format!("it must name 1 to {MOST_FUNCTIONS} functions"));
    }
    if has_stray_count {
        return Err("it has a comma or a number outside braces".to_owned());
    }
    // It is parsed alone first, since the parentheses that are put around it could balance
    // it.
    regex_syntax::ast::parse::Parser::new()
        .parse(&regex)
        .map_err(|error| error.kind().to_string())?;
    Ok(CallExpression { functions, regex })
}

/// Builds the automaton, and numbers its states breadth first from the start.
fn determinise(expression: &CallExpression) -> std::result::Result<TransitionTable, String> {
    let config = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored);
    let automaton = dense::Builder::new()
        .configure(config.determinize_size_limit(Some(MOST_BYTES)))
        .thompson(regex_automata::nfa::thompson::Config::new().nfa_size_limit(Some(MOST_BYTES)))
        .syntax(syntax::Config::new().unicode(false))
        .build(&format!("(?:{})$", expression.regex))
        .map_err(|_| "it has too many states")?;
    let first = automaton.start_state(&start::Config::new().anchored(Anchored::Yes));
    let mut states = vec![first.map_err(|error| error.to_string())?];
    let mut table = TransitionTable::new();
    while let Some(&state) = states.get(table.len()) {
        let mut row = Vec::new();
        for function in 0..expression.functions.len() {
            let next = automaton.next_state(state, function as u8);
            if automaton.is_dead_state(next) {
                row.push(None);
                continue;
            }
            if !states.contains(&next) {
                states.push(next);
            }
            row.push(states.iter().position(|known| *known == next));
        }
        table.push(row);
    }
    Ok(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn protocol(text: &str) -> Result<Protocol> {
        parse(Words { text: text.to_owned(), ..Words::default() })
    }

    #[test]
    fn calls_must_start_a_match() {
        let file = protocol("open (read | write2){1,3} close").unwrap();
        let allows = |calls: &[(&str, u32)]| file.allows(calls.iter().copied());
        assert!(allows(&[("open", 1), ("other", 9), ("read", 2), ("write2", 1), ("close", 1)]));
        assert!(allows(&[("open", 1)]));
        assert!(!allows(&[("read", 1)]));
        assert!(!allows(&[("open", 1), ("read", 4)]));
        assert!(!allows(&[("open", 1), ("read", 1), ("close", 2)]));
        assert_eq!(file.way_to(0, 3, |_| true), Some(vec![0, 1]));
        assert_eq!(file.way_to(0, 3, |function| function != 0), None);
    }

    #[test]
    fn what_is_no_pattern_is_refused() {
        for text in [
            "",
            "open (read",
            "a) (b",
            "open; close",
            "open, close",
            "open 2",
            "* a",
            "a{99999}{999}",
        ] {
            assert!(protocol(text).is_err(), "{text}");
        }
    }
}
