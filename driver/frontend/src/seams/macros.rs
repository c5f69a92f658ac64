//! Finds the macro that stands for a register, wherever its expansion turns up.
//!
//! Each macro without parameters is expanded by a small preprocessor, which knows no `#` or `##`.
//! The expansions are compared without their parentheses.

use std::collections::HashMap;

use crate::tokens::{self, Token};

/// A macro that nests more deeply than this, or expands to more tokens, is no register.
const DEEPEST: usize = 16;
const LONGEST: usize = 200;

type Spellings<'a> = Vec<&'a [u8]>;

pub struct MacroNames<'a> {
    /// The first macro without parameters for each expansion that has a `*`.
    by_expansion: HashMap<Spellings<'a>, &'a [u8]>,
}

struct MacroBody<'a> {
    /// This is `None` for a macro that takes no arguments.
    parameters: Option<Spellings<'a>>,
    tokens: Spellings<'a>,
}

#[derive(Default)]
struct MacroExpander<'a> {
    macros: HashMap<&'a [u8], MacroBody<'a>>,
}

fn spellings<'a>(tokens: &[Token<'a>]) -> Spellings<'a> {
    tokens.iter().map(|token| token.text).collect()
}

fn without_parentheses(mut words: Spellings) -> Spellings {
    words.retain(|word| *word != b"(" && *word != b")");
    words
}

impl<'a> MacroNames<'a> {
    /// `definitions` are the texts that follow each `#define`.
    pub fn new(definitions: &'a [Vec<u8>]) -> Self {
        let mut expander = MacroExpander::default();
        let mut candidates = Vec::new();
        for definition in definitions {
            let tokens = tokens::split(definition);
            let Some(start) = tokens::macro_body_start(&tokens) else { continue };
            let name = tokens[0].text;
            let parameters = if start == 1 {
                candidates.push(name);
                None
            } else {
                let names = tokens[1..start].iter().filter(|token| token.is_identifier());
                Some(names.map(|token| token.text).collect())
            };
            expander
                .macros
                .insert(name, MacroBody { parameters, tokens: spellings(&tokens[start..]) });
        }
        let mut by_expansion = HashMap::new();
        for name in candidates {
            if let Some(expansion) = expander.expand(&[name], 0)
                && expansion.contains(&&b"*"[..])
            {
                by_expansion.entry(without_parentheses(expansion)).or_insert(name);
            }
        }
        Self { by_expansion }
    }

    pub fn of(&self, expansion: &'a [u8]) -> Option<String> {
        let name =
            self.by_expansion.get(&without_parentheses(spellings(&tokens::split(expansion))))?;
        Some(String::from_utf8_lossy(name).into_owned())
    }
}

impl<'a> MacroExpander<'a> {
    /// The result is `None` if the expansion is too deep or too long.
    fn expand(&self, mut text: &[&'a [u8]], depth: usize) -> Option<Spellings<'a>> {
        let mut result = Vec::new();
        while let Some(word) = text.split_off_first() {
            if depth >= DEEPEST || result.len() >= LONGEST {
                return None;
            }
            match self.macros.get(word) {
                Some(MacroBody { parameters: None, tokens }) => {
                    result.extend(self.expand(tokens, depth + 1)?)
                }
                Some(MacroBody { parameters: Some(parameters), tokens })
                    if text.first() == Some(&&b"("[..]) =>
                {
                    let arguments = take_arguments(&mut text)?;
                    let mut substituted = Vec::new();
                    for token in tokens {
                        let position = parameters.iter().position(|parameter| parameter == token);
                        match position.and_then(|at| arguments.get(at)) {
                            Some(argument) => substituted.extend(argument),
                            None => substituted.push(*token),
                        }
                    }
                    result.extend(self.expand(&substituted, depth + 1)?);
                }
                _ => result.push(*word),
            }
        }
        Some(result)
    }
}

/// Takes a list of arguments, with its parentheses, from the start of `text`.
fn take_arguments<'a>(text: &mut &[&'a [u8]]) -> Option<Vec<Spellings<'a>>> {
    let mut arguments = Vec::<Spellings>::new();
    let mut depth = 0;
    loop {
        let word = *text.split_off_first()?;
        depth += i32::from(word == b"(") - i32::from(word == b")");
        match (word, depth) {
            (_, 0) => return Some(arguments),
            (b"(" | b",", 1) => arguments.push(Vec::new()),
            _ => arguments.last_mut()?.push(word),
        }
    }
}
