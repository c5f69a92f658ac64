//! Finds the macros that stand for integers, by expanding each and evaluating it by precedence
//! climbing. It knows the operators that constants are usually made of, and gives up on any other.

use std::collections::{BTreeMap, HashMap, HashSet};

use evocov_model::code::Code;
use evocov_model::code::IntegerMacro;
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};

use crate::preprocessed::Preprocessed;
use crate::tokens;

/// Expansions that nest more deeply or grow longer are of no constant that a person has named.
const DEEPEST_EXPANSION: u32 = 12;
const LONGEST_EXPANSION: usize = 400;

/// The binary operators, with the weakest first.
const LEVELS: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<", ">"], &["+", "-"], &["*", "/"]];

struct Definition {
    /// `None` for an object-like macro.
    parameters: Option<Vec<String>>,
    body: Vec<String>,
}

type MacroDefinitions = HashMap<String, Definition>;

/// A name without a capital could be a field's or a variable's too, and one that starts with an
/// underscore is the implementation's.
pub fn evaluate_all(code: &Code, source: &Preprocessed) -> BTreeMap<String, IntegerMacro> {
    let mut definitions: MacroDefinitions =
        source.definitions.iter().filter_map(|text| definition(text)).collect();
    definitions.retain(|name, _| source.macros.contains(name));
    let casts = (0..code.types.types.len() as u32).map(TypeId).filter_map(|ty| {
        let is_integer = matches!(code.types[ty].kind, Kind::Int { text: false, .. });
        Some((code.types[ty].name.as_deref()?, ty))
            .filter(|(_, ty)| is_integer && code.types[*ty].size <= 8)
    });
    let casts = casts.collect();
    // A test that names a field or a variable must undefine the macro that has its name.
    let fields = code.types.records.iter().flat_map(|record| &record.fields);
    let taken: HashSet<_> =
        fields.filter_map(|field| field.name.as_ref()).chain(&code.identifiers).collect();
    let mut macros = BTreeMap::new();
    for (name, definition) in &definitions {
        if definition.parameters.is_none()
            && !name.starts_with('_')
            && !taken.contains(name)
            && name.contains(|letter: char| letter.is_ascii_uppercase())
            && let Some(words) = expand(&definitions, &definition.body, 0)
        {
            let mut evaluator = MacroEvaluator { code, casts: &casts, rest: &words };
            let value = evaluator.binary(0);
            if let (Some(value), []) = (value, evaluator.rest) {
                macros.insert(name.clone(), value);
            }
        }
    }
    macros
}

fn definition(text: &[u8]) -> Option<(String, Definition)> {
    let all = tokens::split_with_directives(text);
    let start = tokens::macro_body_start(&all)?;
    let word = |token: &tokens::Token| token.word().into_owned();
    let parameters = all[1..start].iter().filter(|token| token.is_identifier()).map(word);
    let parameters = (start > 1).then(|| parameters.collect());
    Some((word(&all[0]), Definition { parameters, body: all[start..].iter().map(word).collect() }))
}

fn expand(definitions: &MacroDefinitions, mut words: &[String], depth: u32) -> Option<Vec<String>> {
    let mut expanded = Vec::new();
    while let Some((word, rest)) = words.split_first() {
        words = rest;
        match definitions.get(word) {
            None => expanded.push(word.clone()),
            Some(_) if depth == DEEPEST_EXPANSION => return None,
            Some(Definition { parameters: None, body }) => {
                expanded.extend(expand(definitions, body, depth + 1)?);
            }
            Some(Definition { parameters: Some(parameters), body }) => {
                let arguments = take_arguments(&mut words)?;
                let body = substitute(body, parameters, &arguments)?;
                expanded.extend(expand(definitions, &body, depth + 1)?);
            }
        }
        if expanded.len() > LONGEST_EXPANSION {
            return None;
        }
    }
    Some(expanded)
}

fn take_arguments<'a>(words: &mut &'a [String]) -> Option<Vec<&'a [String]>> {
    let (all, mut arguments) = (*words, Vec::new());
    let (mut depth, mut start) = (0, 1);
    for (at, word) in all.iter().enumerate() {
        depth += i32::from(word == "(") - i32::from(word == ")");
        if depth <= 0 || (depth == 1 && word == ",") {
            arguments.push(all.get(start..at)?);
            start = at + 1;
        }
        if depth <= 0 {
            *words = &all[start..];
            return Some(arguments);
        }
    }
    None
}

/// A macro's body with its arguments in place, and the words around each `##` joined.
fn substitute(
    body: &[String],
    parameters: &[String],
    arguments: &[&[String]],
) -> Option<Vec<String>> {
    let mut words: Vec<String> = Vec::new();
    for word in body {
        let replacement = match parameters.iter().position(|parameter| parameter == word) {
            Some(at) => *arguments.get(at)?,
            None => std::slice::from_ref(word),
        };
        for new in replacement {
            if let [.., before, first, second] = &mut words[..]
                && (first.as_str(), second.as_str()) == ("#", "#")
            {
                before.push_str(new);
                words.truncate(words.len() - 2);
            } else {
                words.push(new.clone());
            }
        }
    }
    (words.len() <= LONGEST_EXPANSION).then_some(words)
}

/// The value as a type of this width and sign holds it.
pub fn wrapped(value: i128, bits: u32, is_signed: bool) -> i128 {
    let high = value << (128 - bits);
    if is_signed { high >> (128 - bits) } else { (high as u128 >> (128 - bits)) as i128 }
}

/// A value that is converted to a type, and then promoted.
fn converted(value: i128, bits: u32, is_signed: bool) -> IntegerMacro {
    let value = wrapped(value, bits, is_signed);
    IntegerMacro { value, bits: bits.max(32), is_signed: is_signed || bits < 32 }
}

struct MacroEvaluator<'a> {
    code: &'a Code,
    /// The integer types, by name.
    casts: &'a HashMap<&'a str, TypeId>,
    rest: &'a [String],
}

impl<'a> MacroEvaluator<'a> {
    fn next(&mut self) -> Option<&'a str> {
        let (word, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(word)
    }

    fn binary(&mut self, level: usize) -> Option<IntegerMacro> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while self.rest.first().is_some_and(|word| operators.contains(&word.as_str())) {
            let operator = self.next()?;
            // Each sign is a word of its own, so a shift is two.
            if ["<", ">"].contains(&operator) && self.next()? != operator {
                return None;
            }
            left = apply(operator, left, self.binary(level + 1)?)?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<IntegerMacro> {
        match self.next()? {
            "+" => self.unary(),
            "-" => self.unary().map(|own| converted(-own.value, own.bits, own.is_signed)),
            "~" => self.unary().map(|own| converted(!own.value, own.bits, own.is_signed)),
            "(" => self.parenthesis(),
            word if word.starts_with('\'') => {
                let text = format!("\"{}\"", word.strip_prefix('\'')?.strip_suffix('\'')?);
                let [byte @ ..128] = literal::parse_string(text.as_bytes())?[..] else {
                    return None;
                };
                Some(converted(byte.into(), 32, true))
            }
            word if word.starts_with(|first: char| first.is_ascii_digit()) => self.number(word),
            word => {
                Some(converted(i32::try_from(self.code.constant(word)?).ok()?.into(), 32, true))
            }
        }
    }

    /// What follows an opening parenthesis: a cast and its operand, or an expression.
    fn parenthesis(&mut self) -> Option<IntegerMacro> {
        let close = self.rest.iter().position(|word| word == ")")?;
        let spelling = self.rest[..close].join(" ");
        let spelling = if spelling == "unsigned" { "unsigned int" } else { &spelling };
        if let Some(&ty) = self.casts.get(spelling) {
            self.rest = &self.rest[close + 1..];
            let types = &self.code.types;
            return Some(converted(
                self.unary()?.value,
                types[ty].size as u32 * 8,
                types.is_signed(ty),
            ));
        }
        let inner = self.binary(0)?;
        (self.next()? == ")").then_some(inner)
    }

    /// A literal has the first type that can hold it, of those that its base and suffix allow.
    fn number(&self, word: &str) -> Option<IntegerMacro> {
        let word = word.to_ascii_lowercase();
        let digits = word.trim_end_matches(['u', 'l']);
        let suffix = &word[digits.len()..];
        let (radix, digits) = match digits.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        let value = u64::from_str_radix(digits, radix).ok()?.into();
        let fewest_bits = *[32, self.code.abi.long_bits, 64].get(suffix.matches('l').count())?;
        let is_allowed = |bits: u32, is_signed: bool| {
            let has_sign = if suffix.contains('u') { !is_signed } else { is_signed || radix != 10 };
            bits >= fewest_bits && has_sign && wrapped(value, bits, is_signed) == value
        };
        let mut types = [(32, true), (32, false), (64, true), (64, false)].into_iter();
        let (bits, is_signed) = types.find(|(bits, is_signed)| is_allowed(*bits, *is_signed))?;
        Some(IntegerMacro { value, bits, is_signed })
    }
}

/// `<` and `>` stand for the shifts.
fn apply(operator: &str, left: IntegerMacro, right: IntegerMacro) -> Option<IntegerMacro> {
    let is_shift = ["<", ">"].contains(&operator);
    let is_right_wider = (right.bits, !right.is_signed) > (left.bits, !left.is_signed);
    let IntegerMacro { bits, is_signed, .. } =
        if is_right_wider && !is_shift { right } else { left };
    let (a, b) = (wrapped(left.value, bits, is_signed), wrapped(right.value, bits, is_signed));
    let value = match operator {
        _ if is_shift && !(0..bits.into()).contains(&right.value) => return None,
        "<" => a << b,
        ">" => a >> b,
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        _ => a.checked_div(b)?,
    };
    Some(converted(value, bits, is_signed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_has_the_value_that_c_gives_it() {
        let definitions = [
            "BIT(n) (1u << (n))",
            "WIDE(c) c ## ULL",
            "READY BIT(3) | 1",
            "ALL (~0u)",
            "BAD (-022)",
            "TOP (WIDE(1) << 40)",
            "SUM 1 + 2",
            "TIMES SUM * 3",
            "TAB '\\t'",
            "LOOP LOOP",
            "REAL 1.5",
            "TEXT \"a\"",
            "LESS (1 < 2)",
            "EMPTY",
            "CALL BIT",
            "NONE (1 / 0)",
        ];
        let name = |text: &&str| text.split([' ', '(']).next().unwrap().to_owned();
        let source = Preprocessed {
            macros: definitions.iter().map(name).collect(),
            definitions: definitions.iter().map(|text| text.as_bytes().to_vec()).collect(),
            ..Preprocessed::default()
        };
        let macros = evaluate_all(&Code::default(), &source);
        let values = Vec::from_iter(macros.iter().map(|(name, own)| (name.as_str(), own.value)));
        let expected = [
            ("ALL", 0xFFFF_FFFF),
            ("BAD", -18),
            ("READY", 9),
            ("SUM", 3),
            ("TAB", 9),
            ("TIMES", 7),
            ("TOP", 1 << 40),
        ];
        assert_eq!(values, expected);
    }
}
