//! Notes where the real program may differ from the model, so that no proof rests on those parts.
//!
//! A definition may be replaced when the program is linked or loaded. And a constant that clang has
//! folded here may have another value on the target.

use std::collections::BTreeSet;

use evocov_model::code::{Code, TableValue};
use evocov_model::cxx::unqualified;
use evocov_model::deviation::Deviation;
use evocov_model::syntax::{Expr, ExprKind, Node, Span, Stmt};
use evocov_project::Unit;

use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};

/// The keywords that may occur in a cast within a constant expression.
const TYPE_WORDS: [&str; 10] =
    ["_Bool", "char", "const", "enum", "int", "long", "short", "signed", "struct", "unsigned"];
const LAYOUT_WORDS: [&str; 6] =
    ["sizeof", "_Alignof", "alignof", "__alignof", "__alignof__", "__builtin_offsetof"];

pub fn note(code: &mut Code, source: &Preprocessed, unit: &Unit) {
    let weak = weak_names(source);
    code.replaceable = replaceable(code, source, unit, &weak);
    forget_weak_addresses(code, &weak);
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
    code.doubtful_constants = target_dependent_constants(code, source, &all);
    for entry in code.globals.values_mut().filter_map(|global| global.table.as_mut()).flatten() {
        if code.doubtful_constants.contains(&entry.span) {
            entry.value = TableValue::Unknown;
        }
    }
}

/// What is weak may be absent, and its address is then null.
fn forget_weak_addresses(code: &mut Code, weak: &BTreeSet<String>) {
    for entry in code.globals.values_mut().filter_map(|global| global.table.as_mut()).flatten() {
        if matches!(&entry.value, TableValue::Address(Some(name)) if weak.contains(name)) {
            entry.value = TableValue::Unknown;
        }
    }
}

fn word(token: &Token) -> String {
    token.word().into_owned()
}

fn is_wide_prefix(tokens: &[Token]) -> bool {
    matches!(tokens, [prefix, literal, ..] if prefix.text == b"L" && b"'\"".contains(&literal.text[0]))
}

/// The external names whose definitions another may replace.
fn replaceable(
    code: &Code,
    source: &Preprocessed,
    unit: &Unit,
    weak: &BTreeSet<String>,
) -> BTreeSet<String> {
    let functions = code.functions.iter().map(|function| &function.declaration);
    let functions = functions.filter(|function| !function.is_static).map(|function| &function.name);
    let globals = code.globals.iter().filter(|(_, global)| !global.is_static).map(|(name, _)| name);
    let mut external = BTreeSet::from_iter(functions.chain(globals).cloned());
    if is_interposable(source, unit) {
        return external;
    }
    external.retain(|name| weak.contains(unqualified(name)));
    external
}

/// This errs toward too many: it has every word of a declaration, a pragma or a piece of assembly
/// that mentions weakness.
fn weak_names(source: &Preprocessed) -> BTreeSet<String> {
    let mut weak = BTreeSet::new();
    if !source.mentions(b"weak") {
        return weak;
    }
    let all = tokens::split_with_directives(&source.text);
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
    weak
}

/// A loader may replace what a shared library exports, even for the library's own calls.
fn is_interposable(source: &Preprocessed, unit: &Unit) -> bool {
    let flags = Vec::from_iter(unit.real_flags.iter().flatten().chain(&unit.own_flags.visible));
    let has = |wanted: &str| flags.iter().any(|flag| *flag == wanted);
    let exports_nothing = has("-fvisibility=hidden") && !source.mentions(b"visibility");
    (has("-fPIC") || has("-fpic")) && !has("-fno-semantic-interposition") && !exports_nothing
}

/// Finds the constants that may have another value on the target. The model has only the values of
/// constant expressions, so their text must tell what they depend on.
fn target_dependent_constants(code: &Code, source: &Preprocessed, all: &[Token]) -> BTreeSet<Span> {
    let type_names =
        code.types.types.iter().filter_map(|ty| ty.name.as_deref()?.rsplit(' ').next());
    let mut judge = ConstantJudge {
        deviations: &code.deviations,
        type_names: type_names.chain(TYPE_WORDS).map(str::to_owned).collect(),
        enumerators: BTreeSet::new(),
    };
    for (at, _) in all.iter().enumerate().filter(|(_, token)| token.text == b"enum") {
        judge.note_enumerators(&all[at..]);
    }
    let mut dependent = BTreeSet::new();
    let mut visit = |node: Node| {
        let span = match node {
            Node::Expr(Expr { kind: ExprKind::Int(_) | ExprKind::Float(_), span, .. }) => *span,
            Node::Stmt(Stmt::Case(Some(case))) => case.span,
            _ => return,
        };
        let mut tokens = source.tokens(span);
        tokens.retain(|token| !matches!(token.text, b"case" | b":"));
        if judge.may_differ(&tokens) {
            dependent.insert(span);
        }
    };
    for function in &code.functions {
        function.body.walk(&mut visit);
        for value in function.statics.values().flatten() {
            value.walk(&mut visit);
        }
    }
    for value in code.globals.values().filter_map(|global| global.constant.as_ref()) {
        value.walk(&mut visit);
    }
    let widths = [Deviation::IntWidth, Deviation::LongWidth, Deviation::PointerWidth];
    let has_other_widths = widths.iter().any(|width| code.deviations.contains(width));
    for entry in code.globals.values().filter_map(|global| global.table.as_ref()).flatten() {
        // A type of 32 bits or more may be narrower there, and hold only part of a large number.
        if let TableValue::Bits(bits) = entry.value
            && (judge.may_differ(&source.tokens(entry.span))
                || (has_other_widths && entry.size >= 4 && bits > i16::MAX as u64))
        {
            dependent.insert(entry.span);
        }
    }
    dependent
}

struct ConstantJudge<'a> {
    deviations: &'a BTreeSet<Deviation>,
    type_names: BTreeSet<String>,
    /// The enum constants whose values are the same on the target.
    enumerators: BTreeSet<String>,
}

impl ConstantJudge<'_> {
    /// Learns the portable constants of the enum whose keyword is the first of `tokens`.
    fn note_enumerators(&mut self, tokens: &[Token]) {
        let Some(open) = tokens.iter().take(3).position(|token| token.text == b"{") else { return };
        let body = tokens[open + 1..].split(|token| token.text == b"}").next().unwrap_or_default();
        // A constant without a value of its own is as portable as the one before it.
        let mut is_portable = true;
        for item in body.split(|token| token.text == b",").filter(|item| !item.is_empty()) {
            if let Some(equals) = item.iter().position(|token| token.text == b"=") {
                is_portable = !self.may_differ(&item[equals + 1..]);
            }
            if is_portable {
                self.enumerators.insert(word(&item[0]));
            }
        }
    }

    /// Whether a constant expression may have another value under one of the deviations.
    fn may_differ(&self, tokens: &[Token]) -> bool {
        let words = Vec::from_iter(tokens.iter().map(word));
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        // An unknown name may be that of a constant variable, whose initialiser is not in sight.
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
            Deviation::EnumSign => has_unknown_name,
            Deviation::Unknown => true,
        })
    }
}
