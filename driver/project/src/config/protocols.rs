//! Patterns of calls. Each name stands for a byte, which makes a pattern a regular expression.

use evocov_model::case::{is_identifier, is_identifier_char};
use evocov_model::protocol::Protocol;
use evocov_model::specs::Words;
use evocov_model::{Problem, Result};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

const MOST_FUNCTIONS: usize = 128;
const MOST_BYTES: usize = 1 << 20;

pub(super) fn parse(pattern: Words) -> Result<Protocol> {
    let wrong = |cause: &str| {
        let remedy =
            "write it as in: \"open (read | write)* close\"; it may have ( ) | * + ? and {1,3}";
        Problem::new(pattern.place(), format!("this is no pattern of calls: {cause}"), remedy)
    };
    let (mut functions, mut expression, mut rest) =
        (Vec::<String>::new(), String::new(), pattern.text.trim());
    while let Some(next) = rest.chars().next() {
        let word = &rest[..rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len())];
        if is_identifier(word) {
            functions.extend((!functions.iter().any(|it| it == word)).then(|| word.to_owned()));
            expression +=
                &format!("\\x{:02X}", functions.iter().take_while(|it| *it != word).count());
        } else if next.is_ascii_digit() || "()|*+?{},".contains(next) {
            expression.push(next);
        } else {
            return Err(wrong(&format!("it has `{next}`")));
        }
        rest = rest[if is_identifier(word) { word.len() } else { 1 }..].trim_start();
    }
    if !(1..=MOST_FUNCTIONS).contains(&functions.len()) {
        return Err(wrong(&format!("it must name 1 to {MOST_FUNCTIONS} functions")));
    }
    let mut outside_braces =
        expression.split(['{', '}']).step_by(2).flat_map(|it| it.split('\\').enumerate());
    if outside_braces.any(|(at, it)| {
        it[if at == 0 { 0 } else { 3 }..].contains(|c: char| c == ',' || c.is_ascii_digit())
    }) {
        return Err(wrong("it has a comma or a number outside braces"));
    }
    regex_syntax::ast::parse::Parser::new()
        .parse(&expression)
        .map_err(|error| wrong(&error.kind().to_string()))?;
    let limits = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored);
    let automaton = dense::Builder::new()
        .configure(limits.determinize_size_limit(Some(MOST_BYTES)))
        .thompson(regex_automata::nfa::thompson::Config::new().nfa_size_limit(Some(MOST_BYTES)))
        .syntax(syntax::Config::new().unicode(false))
        .build(&format!("(?:{expression})$"))
        .map_err(|_| wrong("it has too many states"))?;
    let first = automaton.start_state(&start::Config::new().anchored(Anchored::Yes));
    let (mut states, mut next) =
        (vec![first.map_err(|error| wrong(&error.to_string()))?], Vec::new());
    while let Some(&state) = states.get(next.len()) {
        let number = |function: usize| {
            let to = Some(automaton.next_state(state, function as u8))
                .filter(|it| !automaton.is_dead_state(*it))?;
            states.extend((!states.contains(&to)).then_some(to));
            states.iter().position(|it| *it == to)
        };
        next.push((0..functions.len()).map(number).collect());
    }
    Ok(Protocol { pattern, functions, next })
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
        assert_eq!(file.way_to(0, 3, |it| it != 0), None);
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
