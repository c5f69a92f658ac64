//! Notes what the real program may have otherwise than the model, so that no proof rests on it.

use std::collections::BTreeSet;

use evocov_model::code::Code;
use evocov_model::deviation::Deviation;
use evocov_model::syntax::{Expr, ExprKind, Node, Span, Stmt};
use evocov_project::Unit;

use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};

const TYPE_WORDS: [&str; 10] =
    ["_Bool", "char", "const", "enum", "int", "long", "short", "signed", "struct", "unsigned"];
const LAYOUT_WORDS: [&str; 6] =
    ["sizeof", "_Alignof", "alignof", "__alignof", "__alignof__", "__builtin_offsetof"];

pub fn note(code: &mut Code, source: &Preprocessed, unit: &Unit) {
    // Only C has proofs.
    if unit.is_cxx {
        return;
    }
    code.replaceable = replaceable(code, source, unit);
    code.deviations = unit.deviations.iter().copied().collect();
    if code.deviations.is_empty() {
        return;
    }
    let all = tokens::split(&source.text);
    // Most firmware has another `wchar_t`, and never uses it.
    let is_own_and_wide = |at: usize| {
        (all[at].text == b"wchar_t" || is_wide_prefix(&all[at..]))
            && !source.line(all[at].offset).is_system
    };
    if !(0..all.len()).any(is_own_and_wide) {
        code.deviations.remove(&Deviation::WideChar);
    } else if code.deviations.contains(&Deviation::WideChar) {
        code.deviations.insert(Deviation::Layout);
    }
    code.doubtful_constants = doubtful_constants(code, source, &all);
}

fn word(token: &Token) -> String {
    String::from_utf8_lossy(token.text).into_owned()
}

fn is_wide_prefix(tokens: &[Token]) -> bool {
    matches!(tokens, [prefix, literal, ..] if prefix.text == b"L" && b"'\"".contains(&literal.text[0]))
}

/// It errs toward too many: every name in a declaration, a pragma or assembly that speaks of weakness.
fn replaceable(code: &Code, source: &Preprocessed, unit: &Unit) -> BTreeSet<String> {
    let functions = code.functions.iter().map(|function| &function.declaration);
    let functions = functions.filter(|function| !function.is_static).map(|function| &function.name);
    let globals = code.globals.iter().filter(|(_, global)| !global.is_static).map(|(name, _)| name);
    let mut external = BTreeSet::from_iter(functions.chain(globals).cloned());
    if is_interposable(source, unit) {
        return external;
    }
    let mut weak = BTreeSet::new();
    let all = if source.mentions(b"weak") {
        tokens::split_with_directives(&source.text)
    } else {
        Vec::new()
    };
    for (at, token) in all.iter().enumerate() {
        if token.text.starts_with(b"\"") && word(token).contains(".weak") {
            let text = word(token).replace("\\n", " ").replace("\\t", " ");
            weak.extend(
                text.split(|c| !evocov_model::case::is_identifier_char(c)).map(str::to_owned),
            );
        } else if !["weak", "weakref"].contains(&word(token).trim_matches('_')) {
            continue;
        } else if at > 0 && all[at - 1].text == b"pragma" {
            weak.extend(all.get(at + 1).map(word));
        } else {
            let is_within = |token: &&Token| !matches!(token.text, b";" | b"{" | b"}");
            weak.extend(all[..at].iter().rev().take_while(is_within).map(word));
            weak.extend(all[at..].iter().take_while(is_within).map(word));
        }
    }
    external.retain(|name| weak.contains(name));
    external
}

/// A loader may replace what a shared library exports, even for the library's own calls.
fn is_interposable(source: &Preprocessed, unit: &Unit) -> bool {
    let flags = Vec::from_iter(unit.real_flags.iter().flatten().chain(&unit.own_flags.visible));
    let has = |wanted: &str| flags.iter().any(|flag| *flag == wanted);
    let exports_nothing = has("-fvisibility=hidden") && !source.mentions(b"visibility");
    (has("-fPIC") || has("-fpic")) && !has("-fno-semantic-interposition") && !exports_nothing
}

/// The model has only the values of constant expressions, so their text must tell what they depend on.
fn doubtful_constants(code: &Code, source: &Preprocessed, all: &[Token]) -> BTreeSet<Span> {
    let type_names =
        code.types.types.iter().filter_map(|ty| ty.name.as_deref()?.rsplit(' ').next());
    let mut judge = Judge {
        deviations: &code.deviations,
        type_names: type_names.chain(TYPE_WORDS).map(str::to_owned).collect(),
        enumerators: BTreeSet::new(),
    };
    for (at, _) in all.iter().enumerate().filter(|(_, token)| token.text == b"enum") {
        judge.note_enumerators(&all[at..]);
    }
    let mut doubtful = BTreeSet::new();
    let mut visit = |node: Node| {
        let span = match node {
            Node::Expr(Expr { kind: ExprKind::Int(_) | ExprKind::Float(_), span, .. }) => *span,
            Node::Stmt(Stmt::Case(Some(case))) => case.span,
            _ => return,
        };
        let mut tokens = tokens::split(source.slice(span.start, span.end));
        tokens.retain(|token| !matches!(token.text, b"case" | b":"));
        if judge.doubts(&tokens) {
            doubtful.insert(span);
        }
    };
    for function in &code.functions {
        function.body.walk(&mut visit);
        function.statics.values().flatten().for_each(|value| value.walk(&mut visit));
    }
    code.globals
        .values()
        .filter_map(|global| global.constant.as_ref())
        .for_each(|value| value.walk(&mut visit));
    doubtful
}

struct Judge<'a> {
    deviations: &'a BTreeSet<Deviation>,
    type_names: BTreeSet<String>,
    /// Those whose values are beyond doubt.
    enumerators: BTreeSet<String>,
}

impl Judge<'_> {
    /// `tokens` start with the keyword `enum`.
    fn note_enumerators(&mut self, tokens: &[Token]) {
        let Some(open) = tokens.iter().take(3).position(|token| token.text == b"{") else { return };
        let body = tokens[open + 1..].split(|token| token.text == b"}").next().unwrap_or_default();
        // One without a value of its own follows the one before it.
        let mut is_sure = true;
        for item in body.split(|token| token.text == b",").filter(|item| !item.is_empty()) {
            if let Some(equals) = item.iter().position(|token| token.text == b"=") {
                is_sure = !self.doubts(&item[equals + 1..]);
            }
            if is_sure {
                self.enumerators.insert(word(&item[0]));
            }
        }
    }

    fn doubts(&self, tokens: &[Token]) -> bool {
        let words = Vec::from_iter(tokens.iter().map(word));
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        // Such as a constant variable, whose initialiser is not in sight.
        let has_unknown_name = tokens.iter().zip(&words).any(|(token, word)| {
            token.is_identifier()
                && !self.enumerators.contains(word)
                && !self.type_names.contains(word)
        });
        let is_real = |word: &String| {
            let exponents: &[char] =
                if word.to_lowercase().starts_with("0x") { &['p', 'P'] } else { &['e', 'E'] };
            word == "."
                || (word.starts_with(|c: char| c.is_ascii_digit()) && word.contains(exponents))
        };
        let mut bare =
            words.iter().filter(|word| !["(", ")"].contains(&word.as_str())).map(String::as_str);
        let is_literal = match (bare.next(), bare.next(), bare.next()) {
            (Some(_), None, _) => !has_unknown_name,
            (Some("-"), Some(number), None) => number.parse::<i16>().is_ok(),
            _ => false,
        };
        self.deviations.iter().any(|deviation| match deviation {
            Deviation::IntWidth | Deviation::LongWidth | Deviation::PointerWidth => !is_literal,
            Deviation::Layout => has_unknown_name || (has(&["&"]) && has(&["*"])),
            Deviation::WideChar => has_unknown_name || has(&["wchar_t"]),
            Deviation::FloatingPoint => {
                words.iter().any(is_real)
                    || has(&["float", "double"])
                    || (has_unknown_name && !has(&LAYOUT_WORDS))
            }
            Deviation::CharacterSet => {
                has_unknown_name || words.iter().any(|word| word.starts_with(['\'', '"']))
            }
            Deviation::ByteOrder => false,
            Deviation::Unknown => true,
        })
    }
}
