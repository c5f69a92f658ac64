//! Takes out of the text what only another processor's compiler could read: its assembly, built-in
//! functions and attributes. Once vendors' syntax is respelt, each is overwritten in place.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use evocov_model::case::is_identifier;
use evocov_model::literal;
use evocov_model::syntax::Span;
use evocov_project::{Unit, process};

use crate::clang::AS_SYSTEM_HEADER;
use crate::inputs::Inputs;
use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};
use crate::vendor_syntax::{self, ASSEMBLY_KEYWORDS};
use crate::{flags, sections};

/// A statement of assembly becomes a call of this function, with 0 and then its operands.
pub const PLACEHOLDER: &str = "_As";

/// The attributes that another processor's compiler has, or reads differently.
const ATTRIBUTES: [&str; 9] =
    ["naked", "interrupt", "isr", "signal", "section", "long_call", "short_call", "pcs", "target"];
const BUILT_INS: [&[u8]; 4] =
    [b"__builtin_arm_", b"__builtin_avr_", b"__builtin_ppc_", b"__builtin_riscv_"];
/// This many words of a statement's first instruction go into its name.
const MOST_WORDS: usize = 3;

pub struct AssemblyStatement {
    pub span: Span,
    /// The name of its stub, which is made from its first instruction, such as `asm_mrs_primask`.
    pub name: String,
    /// How many of its operands are outputs. Those come first.
    pub outputs: usize,
}

/// What has been taken out of a unit's text.
#[derive(Default)]
pub struct Foreign {
    pub statements: Vec<AssemblyStatement>,
    /// The lines of the preprocessed text that have been changed, counted from 1.
    pub changed_lines: BTreeSet<u32>,
    /// For each file, whether tests can be built from a copy of it.
    can_be_copied: Vec<bool>,
}

impl Foreign {
    /// Blanks what is foreign in `source`. Code for this machine is left alone unless clang cannot
    /// assemble it. `own` must hold only the files that the unit's flags lead to.
    pub fn set_aside(source: &mut Preprocessed, own: &Inputs, unit: &Unit, clang: &Path) -> Self {
        let is_of_chip = |path: &Path| unit.chip_folders.iter().any(|chip| path.starts_with(chip));
        let paths = source.files.iter().map(|file| Path::new(&file.path));
        let can_be_copied = paths.map(|path| own.mention(path) || is_of_chip(path)).collect();
        let mut this = Self { can_be_copied, ..Self::default() };
        if unit.is_foreign {
            this.changed_lines = vendor_syntax::respell(source);
        }
        let all = tokens::split(&source.text);
        source.sections = sections::find(&all);
        let is_own = |offset: u32| this.can_rewrite(source, offset);
        if !unit.is_foreign
            && !all
                .iter()
                .any(|token| ASSEMBLY_KEYWORDS.contains(&token.text) && is_own(token.offset))
        {
            return this;
        }
        let mut text = source.text.clone();
        let statements = blank(&all, &mut text);
        let has_own = statements.iter().any(|statement| is_own(statement.span.start));
        if !unit.is_foreign && (!has_own || assembles(source, unit, clang)) {
            return this;
        }
        let changed = text.iter().zip(&source.text).zip(0..).filter(|((new, old), _)| new != old);
        this.changed_lines.extend(changed.map(|(_, offset)| source.line_of(offset)));
        this.statements = statements;
        source.text = text;
        this
    }

    /// Whether the text at `offset` comes from a file that tests can have an edited copy of.
    pub fn can_rewrite(&self, source: &Preprocessed, offset: u32) -> bool {
        self.can_be_copied[source.line(offset).file]
    }
}

/// Whether clang can compile the text as it is, with its assembly.
fn assembles(source: &Preprocessed, unit: &Unit, clang: &Path) -> bool {
    let attempt = || {
        let input = process::input(&[AS_SYSTEM_HEADER, &source.text].concat())?;
        let object = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(clang);
        command.args(flags::for_preprocessed(unit)).args(["-c", "-Wno-everything"]);
        command.args([unit.language.facts().preprocessed_flag, "-", "-o"]).arg(object.path());
        process::output(command.stdin(input), "try inline assembly")
    };
    attempt().is_ok_and(|output| output.status.success())
}

/// Overwrites tokens with spaces. The line breaks between them stay.
fn erase(text: &mut [u8], tokens: &[Token]) {
    for token in tokens {
        text[token.offset as usize..token.end() as usize].fill(b' ');
    }
}

/// Blanks all that is foreign in `text`, whose tokens are `all`. Returns the statements of
/// assembly.
fn blank(all: &[Token], text: &mut [u8]) -> Vec<AssemblyStatement> {
    let mut statements = Vec::new();
    // For each open brace, whether it belongs to a function, a class or an initialiser.
    let mut braces = Vec::new();
    for (at, token) in all.iter().enumerate() {
        let before = &all[..at];
        match token.text {
            b"{" => braces.push(!opens_namespace(before)),
            b"}" => _ = braces.pop(),
            _ => {}
        }
        if BUILT_INS.iter().any(|prefix| token.text.starts_with(prefix)) {
            // Without its underscores it names a function that nobody defines, which gets a
            // stub.
            text[token.offset as usize..][..2].fill(b' ');
        }
        let is_attribute = token.text.starts_with(b"__attribute");
        if !is_attribute && !ASSEMBLY_KEYWORDS.contains(&token.text) {
            continue;
        }
        // Qualifiers such as `volatile` may come between the keyword and its parenthesis.
        let words = all[at..].iter().take_while(|token| token.is_identifier()).count();
        let Some(end) = tokens::after_parentheses(all, at + words) else { continue };
        let whole = &all[at..end];
        let is_local = braces.last() == Some(&true);
        if is_attribute {
            blank_attributes(whole, text);
        } else if starts_statement(before) {
            if is_local {
                statements.extend(blank_statement(whole, words, text));
            } else {
                erase(text, whole);
            }
        } else if is_local && declaration(before).any(|word| word == b"register") {
            // The variable stands for a register. Any other `asm` in a declaration only names a
            // symbol.
            erase(text, whole);
            if all.get(end).is_some_and(|next| next.text == b";") {
                text[token.offset as usize..][..2].copy_from_slice(b"=0");
            }
        }
    }
    statements
}

/// Whether a statement can start after these tokens.
fn starts_statement(before: &[Token]) -> bool {
    before
        .last()
        .is_none_or(|last| matches!(last.text, b";" | b"{" | b"}" | b":" | b"else" | b"do"))
        || ends_with_condition(before)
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
        && keyword.is_some_and(|token| matches!(token.text, b"if" | b"while" | b"for" | b"switch"))
}

/// Erases the foreign ones among the attributes of one `__attribute__((...))`.
fn blank_attributes(whole: &[Token], text: &mut [u8]) {
    let mut depth = 0;
    for (at, token) in whole.iter().enumerate() {
        depth += token.nesting();
        // The linker gathers a section whose name is an identifier on any machine, and needs no script for it.
        let names_table = token.word().trim_matches('_') == "section"
            && whole.get(at + 2).is_some_and(|name| is_identifier(name.word().trim_matches('"')));
        if depth == 2 && !names_table && ATTRIBUTES.contains(&token.word().trim_matches('_')) {
            let end = tokens::after_parentheses(whole, at + 1);
            erase(text, &whole[at..end.unwrap_or(at + 1)]);
        }
    }
}

/// Overwrites `asm("..." : "=r"(a) : "r"(b))` with `_As(0, (a), (b))`. `open` is the index of its
/// parenthesis. A statement without instructions, such as a compiler's barrier, means the same on
/// any processor and is left alone.
fn blank_statement(whole: &[Token], open: usize, text: &mut [u8]) -> Option<AssemblyStatement> {
    let name = stub_name(&whole[open + 1..])?;
    erase(text, &whole[..open]);
    text[whole[0].offset as usize..][..PLACEHOLDER.len()].copy_from_slice(PLACEHOLDER.as_bytes());
    let mut at = open + 1;
    let mut colons = 0;
    let mut outputs = 0;
    while at + 1 < whole.len() {
        if whole[at].text == b"(" {
            // The operand's constraint has been erased, which leaves room for a comma.
            text[whole[at - 1].offset as usize] = b',';
            at = tokens::after_group(whole, at)?;
            outputs += usize::from(colons == 1);
        } else {
            erase(text, &whole[at..=at]);
            colons += usize::from(whole[at].text == b":");
            at += 1;
        }
    }
    text[whole[open + 1].offset as usize] = b'0';
    Some(AssemblyStatement {
        span: Span { start: whole[0].offset, end: whole[at].end() },
        name,
        outputs,
    })
}

/// Makes a name of the first instruction in the strings that `tokens` start with, if there is one.
fn stub_name(tokens: &[Token]) -> Option<String> {
    let strings = tokens.iter().take_while(|token| token.text[0] == b'"');
    let template =
        Vec::from_iter(strings.filter_map(|token| literal::parse_string(token.text)).flatten());
    let template = String::from_utf8_lossy(&template);
    let instruction = template.split(['\n', ';']).find(|line| !line.trim().is_empty())?;
    let words = instruction.split(|c: char| !c.is_ascii_alphanumeric() && !"_%[".contains(c));
    let words =
        words.filter(|word| !word.is_empty() && !word.contains(['%', '['])).take(MOST_WORDS);
    Some(Vec::from_iter(["asm"].into_iter().chain(words)).join("_").to_lowercase())
}
