//! Finds the macro that stands for a register, wherever its expansion turns up.

use std::collections::HashMap;

use crate::tokens::{self, Token};

const DEEPEST: usize = 16;
const LONGEST: usize = 200;

type Words<'a> = Vec<&'a [u8]>;

/// The first macro without parameters for each expansion that has a `*`.
pub struct MacroNames<'a>(HashMap<Words<'a>, &'a [u8]>);

struct Expander<'a> {
    /// Each with its parameters, if it takes any, and its body.
    macros: HashMap<&'a [u8], (Option<Words<'a>>, Words<'a>)>,
}

fn words<'a>(tokens: &[Token<'a>]) -> Words<'a> {
    tokens.iter().map(|it| it.text).collect()
}

fn without_parentheses(mut words: Words) -> Words {
    words.retain(|it| *it != b"(" && *it != b")");
    words
}

impl<'a> MacroNames<'a> {
    pub fn new(definitions: &'a [Vec<u8>]) -> Self {
        let (mut expander, mut order) = (Expander { macros: HashMap::new() }, Vec::new());
        for all in definitions.iter().map(|it| tokens::split(it)).filter(|it| it.len() > 1) {
            let has_parameters = all[1].text == b"(" && all[1].offset == all[0].end();
            let body = has_parameters.then(|| tokens::after_group(&all, 1)).flatten().unwrap_or(1);
            let parameters = Vec::from_iter(
                all[1..body].iter().filter(|it| it.is_identifier()).map(|it| it.text),
            );
            expander
                .macros
                .insert(all[0].text, (has_parameters.then_some(parameters), words(&all[body..])));
            order.extend((!has_parameters).then_some(all[0].text));
        }
        let named =
            order.into_iter().rev().filter_map(|name| Some((expander.expand(&[name], 0)?, name)));
        let named = named.filter(|(words, _)| words.contains(&&b"*"[..]));
        Self(named.map(|(words, name)| (without_parentheses(words), name)).collect())
    }

    pub fn of(&self, expansion: &'a [u8]) -> Option<String> {
        let name = self.0.get(&without_parentheses(words(&tokens::split(expansion))))?;
        Some(String::from_utf8_lossy(name).into_owned())
    }
}

impl<'a> Expander<'a> {
    /// `None` for what is too deep or too long to be a register.
    fn expand(&self, mut text: &[&'a [u8]], depth: usize) -> Option<Words<'a>> {
        let mut result = Vec::new();
        while let Some((word, rest)) =
            text.split_first().filter(|_| depth < DEEPEST && result.len() < LONGEST)
        {
            text = rest;
            match self.macros.get(word) {
                Some((None, body)) => result.extend(self.expand(body, depth + 1)?),
                Some((Some(parameters), body)) if rest.first() == Some(&&b"("[..]) => {
                    let arguments = take_arguments(&mut text)?;
                    let given = |word| {
                        parameters.iter().position(|it| it == word).and_then(|at| arguments.get(at))
                    };
                    let body = body
                        .iter()
                        .flat_map(|it| given(it).map_or(std::slice::from_ref(it), Vec::as_slice));
                    result.extend(self.expand(&Vec::from_iter(body.copied()), depth + 1)?);
                }
                _ => result.push(*word),
            }
        }
        text.is_empty().then_some(result)
    }
}

fn take_arguments<'a>(text: &mut &[&'a [u8]]) -> Option<Vec<Words<'a>>> {
    let (mut arguments, mut depth) = (Vec::<Words>::new(), 0);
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
