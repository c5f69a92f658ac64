//! Takes out of the text what only another processor's compiler could read: its assembly, built-in
//! functions and attributes. Every offset stays as it is, so each is overwritten in place.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use evocov_model::syntax::Span;
use evocov_project::Unit;

use crate::clang::AS_SYSTEM_HEADER;
use crate::inputs::Inputs;
use crate::preprocess::{Preprocessed, compile_flags};
use crate::tokens::{self, Token};

/// A statement of assembly becomes a call of this function, with 0 and then its operands.
pub const PLACEHOLDER: &str = "_As";

const KEYWORDS: [&[u8]; 3] = [b"asm", b"__asm", b"__asm__"];
const ATTRIBUTES: [&str; 9] =
    ["naked", "interrupt", "isr", "signal", "section", "long_call", "short_call", "pcs", "target"];
const BUILT_INS: [&[u8]; 3] = [b"__builtin_arm_", b"__builtin_ppc_", b"__builtin_riscv_"];
const MOST_WORDS: usize = 3;

pub struct Assembly {
    pub span: Span,
    /// After its first instruction, such as `asm_mrs_primask`.
    pub name: String,
    pub outputs: usize,
}

#[derive(Default)]
pub struct Foreign {
    pub statements: Vec<Assembly>,
    /// Of the text, counted from 1.
    pub changed_lines: BTreeSet<u32>,
    /// For each file, whether tests can be built from a copy of it.
    can_be_copied: Vec<bool>,
}

impl Foreign {
    /// `own` must hold only the files that the unit's flags lead to.
    pub fn set_aside(source: &mut Preprocessed, own: &Inputs, unit: &Unit, clang: &Path) -> Self {
        let can_be_copied =
            source.files.iter().map(|it| own.mention(Path::new(&it.path))).collect();
        let mut this = Self { can_be_copied, ..Self::default() };
        let (mut text, all) = (source.text.clone(), tokens::split(&source.text));
        let is_own = |offset: u32| this.can_rewrite(source, offset);
        if !unit.is_foreign
            && !all.iter().any(|it| KEYWORDS.contains(&it.text) && is_own(it.offset))
        {
            return this;
        }
        let statements = blank(&all, &mut text);
        let has_own = statements.iter().any(|statement| is_own(statement.span.start));
        if !unit.is_foreign && (!has_own || assembles(source, unit, clang)) {
            return this;
        }
        let changed = text.iter().zip(&source.text).zip(0..).filter(|((new, old), _)| new != old);
        this.changed_lines = changed.map(|(_, offset)| source.line_of(offset)).collect();
        (this.statements, source.text) = (statements, text);
        this
    }

    pub fn can_rewrite(&self, source: &Preprocessed, offset: u32) -> bool {
        self.can_be_copied[source.line(offset).file]
    }
}

fn assembles(source: &Preprocessed, unit: &Unit, clang: &Path) -> bool {
    let attempt = || {
        let (mut input, object) = (tempfile::tempfile()?, tempfile::NamedTempFile::new()?);
        input
            .write_all(&[AS_SYSTEM_HEADER, &source.text].concat())
            .and_then(|()| input.rewind())?;
        let mut command = Command::new(clang);
        let language = if unit.is_cxx { "-xc++-cpp-output" } else { "-xcpp-output" };
        command.args(compile_flags(unit)).args(["-c", "-Wno-everything", language, "-", "-o"]);
        command.arg(object.path()).stdin(input).output()
    };
    attempt().is_ok_and(|it| it.status.success())
}

/// Line breaks stay, since the text has been divided into lines.
fn erase(text: &mut [u8], tokens: &[Token]) {
    tokens.iter().for_each(|it| text[it.offset as usize..it.end() as usize].fill(b' '));
}

fn blank(all: &[Token], text: &mut [u8]) -> Vec<Assembly> {
    // For each open brace, whether it is or lies within a function, a class or an initialiser.
    let (mut statements, mut braces) = (Vec::new(), Vec::new());
    for (at, token) in all.iter().enumerate() {
        match token.text {
            b"{" => braces.push(!opens_namespace(&all[..at])),
            b"}" => _ = braces.pop(),
            _ => {}
        }
        if BUILT_INS.iter().any(|it| token.text.starts_with(it)) {
            // What is left names a function that nobody defines, and so a stub.
            text[token.offset as usize..][..2].fill(b' ');
        }
        let is_attribute = token.text.starts_with(b"__attribute");
        if !is_attribute && !KEYWORDS.contains(&token.text) {
            continue;
        }
        let open = at + all[at..].iter().take_while(|it| it.is_identifier()).count();
        let is_group = all.get(open).is_some_and(|it| it.text == b"(");
        let Some(whole) =
            is_group.then(|| tokens::after_group(all, open)).flatten().map(|end| &all[at..end])
        else {
            continue;
        };
        let before = all.get(at.wrapping_sub(1)).map_or(&b";"[..], |it| it.text);
        let is_statement = [&b";"[..], b"{", b"}", b":", b"else", b"do"].contains(&before)
            || (!is_attribute && ends_with_condition(&all[..at]));
        let is_register = || declaration(&all[..at]).any(|word| word == b"register");
        match (is_attribute, is_statement, braces.last() == Some(&true)) {
            (true, ..) => blank_attributes(whole, text),
            (_, true, true) => statements.extend(blank_statement(whole, open - at, text)),
            // The linker's name for something.
            (_, false, is_local) if !is_local || !is_register() => {}
            // A variable that stands for a register.
            (_, false, _) if all.get(at + whole.len()).is_some_and(|it| it.text == b";") => {
                erase(text, whole);
                text[token.offset as usize..][..2].copy_from_slice(b"=0");
            }
            _ => erase(text, whole),
        }
    }
    statements
}

/// The words of the declaration that `before` ends in, backwards.
fn declaration<'a>(before: &[Token<'a>]) -> impl Iterator<Item = &'a [u8]> {
    let words = before.iter().rev().map(|token| token.text);
    words.take_while(|word| !matches!(*word, b";" | b"{" | b"}"))
}

/// Whether a brace after these tokens opens a namespace or an `extern "C"`.
fn opens_namespace(before: &[Token]) -> bool {
    before.last().is_some_and(|token| token.text[0] == b'"')
        || declaration(before).any(|word| word == b"namespace")
}

/// Whether the tokens end in `if (...)` or the like, and not in a declarator.
fn ends_with_condition(before: &[Token]) -> bool {
    let mut depth = 0;
    let open = before.iter().rposition(|token| {
        depth += token.nesting();
        depth == 0
    });
    let keyword = open.and_then(|open| before.get(open.checked_sub(1)?));
    before.last().is_some_and(|token| token.text == b")")
        && keyword.is_some_and(|it| matches!(it.text, b"if" | b"while" | b"for" | b"switch"))
}

fn blank_attributes(whole: &[Token], text: &mut [u8]) {
    let mut depth = 0;
    for (at, token) in whole.iter().enumerate() {
        depth += token.nesting();
        if depth == 2 && ATTRIBUTES.contains(&String::from_utf8_lossy(token.text).trim_matches('_'))
        {
            let has_arguments = whole[at + 1].text == b"(";
            let end = has_arguments.then(|| tokens::after_group(whole, at + 1)).flatten();
            erase(text, &whole[at..end.unwrap_or(at + 1)]);
        }
    }
}

/// `None` for one without instructions, such as a compiler's barrier, which means the same anywhere.
fn blank_statement(whole: &[Token], open: usize, text: &mut [u8]) -> Option<Assembly> {
    let strings = whole[open + 1..].iter().take_while(|it| it.text[0] == b'"');
    let template = strings
        .flat_map(|it| evocov_model::literal::parse_string(it.text))
        .collect::<Vec<_>>()
        .concat();
    let template = String::from_utf8_lossy(&template);
    let instruction = template.split(['\n', ';']).find(|it| !it.trim().is_empty())?;
    let words = instruction.split(|c: char| !c.is_ascii_alphanumeric() && !"_%[".contains(c));
    let words = words.filter(|it| !it.is_empty() && !it.contains(['%', '['])).take(MOST_WORDS);
    let name = Vec::from_iter(["asm"].into_iter().chain(words)).join("_").to_lowercase();

    let (mut at, mut colons, mut outputs) = (open + 1, 0, 0);
    erase(text, &whole[..open]);
    text[whole[0].offset as usize..][..PLACEHOLDER.len()].copy_from_slice(PLACEHOLDER.as_bytes());
    while at + 1 < whole.len() {
        if whole[at].text == b"(" {
            // In the place of its constraint.
            text[whole[at - 1].offset as usize] = b',';
            (at, outputs) = (tokens::after_group(whole, at)?, outputs + usize::from(colons == 1));
        } else {
            erase(text, &whole[at..=at]);
            (colons, at) = (colons + usize::from(whole[at].text == b":"), at + 1);
        }
    }
    text[whole[open + 1].offset as usize] = b'0';
    Some(Assembly { span: Span { start: whole[0].offset, end: whole[at].end() }, name, outputs })
}
