//! Notes which of a unit's constant expressions the source writes by name, since the model has only
//! their values.

use std::collections::HashMap;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{ExprKind, Node, Span, Stmt};

use super::Wording;
use super::macros::{self, wrapped};
use crate::tokens::Token;

/// A constant expression or a case label, with the value that clang gives it.
struct FoldedConstant {
    span: Span,
    value: i128,
    bits: u32,
}

/// The names and values that an identifier may stand for. In C++, those are qualified.
type Meanings = HashMap<String, Vec<(String, i128)>>;

pub fn note(code: &mut Code, wording: &Wording) {
    code.vocabulary.macros = macros::evaluate_all(code, wording.source);
    expose_without_header(code);
    let mut meanings = Meanings::new();
    let defined = code.vocabulary.macros.iter().map(|(name, own)| (name.clone(), own.value));
    let enumerated = code.types.enums.iter().flat_map(|enumeration| &enumeration.constants);
    for (name, value) in defined.chain(enumerated.cloned()) {
        let identifier = name.rsplit(':').next().unwrap_or_default().to_owned();
        meanings.entry(identifier).or_default().push((name, value));
    }
    for constant in folded_constants(code) {
        // Within a macro's expansion, only enum constants still have their names.
        let expanded = wording.source.tokens(constant.span);
        let tokens = wording.unexpanded(constant.span).unwrap_or(&expanded);
        let named = tokens.iter().filter_map(|token| meanings.get(&*token.word()));
        let named = Vec::from_iter(named.map(Vec::as_slice));
        if let Some(terms) = terms(tokens, &named, &constant) {
            code.vocabulary.spellings.insert(constant.span, terms);
        } else {
            code.vocabulary.operands.extend(named.concat().into_iter().map(|(name, _)| name));
        }
    }
}

/// A unit that has no header has its constants in its source, like its declarations. So a file of public
/// tests repeats those that it names, with today's values.
fn expose_without_header(code: &mut Code) {
    let Code { exposure, functions, vocabulary, own_macros, own_names, types, .. } = code;
    let exposed =
        functions.iter().map(Function::name).filter(|name| exposure.functions.contains(*name));
    let exposed = Vec::from_iter(exposed);
    if exposed.is_empty() || exposed.iter().any(|name| !exposure.undeclared.contains(*name)) {
        return;
    }
    let mut definitions = Vec::new();
    for (name, own) in vocabulary.macros.iter().filter(|(name, _)| own_macros.contains(*name)) {
        let text = format!("{}{}", own.value, if own.is_signed { "" } else { "u" });
        let text = if own.value < 0 { format!("({text})") } else { text };
        definitions.push((name, format!("#define {name} {text}")));
    }
    for (name, value) in types.enums.iter().flat_map(|enumeration| &enumeration.constants) {
        if own_names.contains_key(name) && i32::try_from(*value).is_ok() {
            definitions.push((name, format!("enum {{ {name} = {value} }};")));
        }
    }
    for (name, definition) in definitions {
        if exposure.names.insert(name.clone()) {
            exposure.declarations.insert(name.clone(), definition);
        }
    }
}

fn folded_constants(code: &Code) -> Vec<FoldedConstant> {
    let mut found = Vec::new();
    for function in &code.functions {
        function.body.walk(&mut |node| match node {
            Node::Stmt(Stmt::Case(Some(case))) if case.low == case.high => {
                found.push(FoldedConstant { span: case.span, value: case.low, bits: 32 });
            }
            Node::Expr(expr) => {
                if let ExprKind::Int(value) = expr.kind {
                    let bits = code.types[expr.ty].size.clamp(1, 4) as u32 * 8;
                    found.push(FoldedConstant { span: expr.span, value, bits });
                }
            }
            Node::Stmt(_) => {}
        });
    }
    found
}

/// The terms of `A`, `-A`, `A | B` or `~(A | B)`, perhaps with casts, if they give clang's value.
/// `named` has the meanings of each identifier that has any.
fn terms(
    tokens: &[Token],
    named: &[&[(String, i128)]],
    folded: &FoldedConstant,
) -> Option<Vec<String>> {
    let is_plain = |token: &Token| token.is_identifier() || b"()|~-:".contains(&token.text[0]);
    let has = |sign: &[u8]| tokens.iter().any(|token| token.text == sign);
    let gives_value = |value: i128| {
        let value = if has(b"~") { !value } else { value };
        wrapped(value, folded.bits, false) == wrapped(folded.value, folded.bits, false)
    };
    if !tokens.iter().all(is_plain) || tokens.iter().any(|token| token.text == b"sizeof") {
        return None;
    }
    if let [meanings] = named {
        let (sign, factor) = if has(b"-") { ("-", -1) } else { ("", 1) };
        let mut fitting = meanings.iter().filter(|(_, value)| gives_value(factor * value));
        let (name, _) = fitting.next()?;
        return fitting.all(|(other, _)| other == name).then(|| vec![format!("{sign}{name}")]);
    }
    let bits = named.iter().fold(0, |bits, meanings| bits | meanings[0].1);
    let is_clear = named.iter().all(|meanings| meanings.len() == 1);
    (!named.is_empty() && is_clear && !has(b"-") && gives_value(bits))
        .then(|| named.iter().map(|meanings| meanings[0].0.clone()).collect())
}
