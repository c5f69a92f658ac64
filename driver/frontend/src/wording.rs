//! Finds the source's own words for a piece of preprocessed text: `p == NULL`, `n < LIMIT`.
//!
//! A preprocessed line is matched against the original one token by token. Where they part, the
//! original has a macro, and its expansion is the shortest balanced run that lets the rest match.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use evocov_model::outline::Position;
use evocov_model::syntax::Span;

use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};

/// Matching is cubic at worst, so longer lines keep their expansions.
const LONGEST_LINE: usize = 600;
const LONGEST_DESCRIPTION: usize = 100;

/// Holds the original files, so that `Wording` can keep tokens that point into them.
pub struct Originals(Vec<OnceCell<Vec<u8>>>);

pub struct Wording<'a> {
    source: &'a Preprocessed,
    originals: &'a Originals,
    tokens: Vec<OnceCell<Vec<Token<'a>>>>,
}

/// Tokens of the preprocessed line, and the original ones that they came from.
struct Piece {
    expanded: Range<usize>,
    original: Range<usize>,
}

impl Originals {
    pub fn new(source: &Preprocessed) -> Self {
        Self(vec![OnceCell::new(); source.files.len()])
    }
}

impl<'a> Wording<'a> {
    pub fn new(source: &'a Preprocessed, originals: &'a Originals) -> Self {
        Self { source, originals, tokens: vec![OnceCell::new(); source.files.len()] }
    }

    /// A file that `#line` names may not exist; it then has no tokens, and nothing matches.
    fn original(&self, file: usize) -> &[Token<'a>] {
        let read = || std::fs::read(&self.source.files[file].path).unwrap_or_default();
        self.tokens[file].get_or_init(|| tokens::split(self.originals.0[file].get_or_init(read)))
    }

    /// The original line that the text at `offset` came from.
    pub fn line(&self, offset: u32) -> String {
        let line = self.source.line(offset);
        let all = self.original(line.file);
        let rest = &all[all.partition_point(|token| token.line < line.number)..];
        join(&rest[..rest.partition_point(|token| token.line == line.number)])
    }

    /// The text of an expression, on one line and without enclosing parentheses.
    pub fn expression(&self, span: Span) -> String {
        if let Some(tokens) = self.unexpanded(span) {
            return join(unwrapped(tokens));
        }
        let tokens = tokens::split(self.source.slice(span.start, span.end));
        let text = join(&without_idle_parentheses(unwrapped(&tokens)));
        text.replace("((void*)0)", "NULL").replace("((void *)0)", "NULL")
    }

    /// Like `expression`, but cut short if it is long.
    pub fn brief(&self, span: Span) -> String {
        shortened(self.expression(span))
    }

    /// Whether the source has this expression, rather than a macro that holds more than it.
    pub fn is_written(&self, span: Span) -> bool {
        self.unexpanded(span).is_some()
    }

    /// Where the source has an expression, without enclosing parentheses.
    pub fn extent(&self, span: Span) -> Option<Range<Position>> {
        let (file, tokens) = (self.source.line(span.start).file, unwrapped(self.unexpanded(span)?));
        let (first, last) = (tokens.first()?, tokens.last()?);
        let end = Position { line: last.line, column: self.column(file, last.end()) };
        Some(Position { line: first.line, column: self.column(file, first.offset) }..end)
    }

    /// The column of what the text at `offset` came from, which may be a macro.
    pub fn column_of(&self, offset: u32) -> Option<u32> {
        let holds = |it: &[Token], at| (it[0].offset..it[it.len() - 1].end()).contains(&at);
        let (line, piece) = (self.source.line(offset), self.find(offset, holds)?);
        let token = self.original(line.file).get(piece.start)?;
        (token.line == line.number).then(|| self.column(line.file, token.offset))
    }

    /// The column of the first token on the line that the text at `offset` came from.
    pub fn first_column(&self, offset: u32) -> Option<u32> {
        let line = self.source.line(offset);
        let all = self.original(line.file);
        let token = all.get(all.partition_point(|token| token.line < line.number))?;
        Some(self.column(line.file, token.offset))
    }

    /// Of a byte in a file whose tokens have been read.
    fn column(&self, file: usize, offset: u32) -> u32 {
        let text = self.originals.0[file].get().map_or(&[][..], |it| &it[..offset as usize]);
        let start = text.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        String::from_utf8_lossy(start).trim_start_matches('\u{feff}').chars().count() as u32 + 1
    }

    /// `None` if the span starts or ends inside a macro's expansion.
    fn unexpanded(&self, span: Span) -> Option<&[Token<'a>]> {
        let last = span.end.checked_sub(1)?;
        let file = self.source.line(span.start).file;
        let start = self.find(span.start, |tokens, at| tokens[0].offset == at)?.start;
        let end = self.find(last, |tokens, at| tokens[tokens.len() - 1].end() == at + 1)?.end;
        self.original(file).get(start..end).filter(|_| file == self.source.line(last).file)
    }

    /// The original tokens of the piece that `fits` at `offset`.
    fn find(&self, offset: u32, fits: fn(&[Token], u32) -> bool) -> Option<Range<usize>> {
        let (line, span) = (self.source.line(offset), self.source.line_span(offset));
        if (span.end - span.start) as usize > 8 * LONGEST_LINE {
            return None;
        }
        let expanded = tokens::split(self.source.slice(span.start, span.end));
        let original = self.original(line.file);
        let first = original.partition_point(|token| token.line < line.number);
        let mut matcher =
            Matcher { original, expanded: &expanded, failed: HashSet::new(), pieces: Vec::new() };
        if expanded.len() > LONGEST_LINE || !matcher.rest_matches(first, 0) {
            return None;
        }
        let mut pieces = matcher.pieces.into_iter().filter(|piece| !piece.expanded.is_empty());
        let piece =
            pieces.find(|piece| fits(&expanded[piece.expanded.clone()], offset - span.start));
        piece.map(|piece| piece.original)
    }
}

pub fn shortened(text: String) -> String {
    match text.char_indices().nth(LONGEST_DESCRIPTION) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

struct Matcher<'a> {
    original: &'a [Token<'a>],
    expanded: &'a [Token<'a>],
    failed: HashSet<(usize, usize)>,
    pieces: Vec<Piece>,
}

impl Matcher<'_> {
    fn rest_matches(&mut self, from: usize, to: usize) -> bool {
        let (next, previous) = (self.original.get(from), self.original.get(from.wrapping_sub(1)));
        let at_line_end = next.map(|token| token.line) != previous.map(|token| token.line);
        if to == self.expanded.len() && at_line_end {
            return true;
        }
        let Some(token) = next.filter(|_| to == 0 || !at_line_end) else { return false };
        if !self.failed.insert((from, to)) {
            return false;
        }
        if self.expanded.get(to).is_some_and(|same| same.text == token.text) {
            return self.try_piece(from..from + 1, to..to + 1);
        }
        if !token.is_identifier() {
            return false;
        }
        let has_arguments = self.original.get(from + 1).is_some_and(|next| next.text == b"(");
        let after_arguments = has_arguments.then(|| tokens::after_group(self.original, from + 1));
        let mut ends = Vec::new();
        let mut depth = 0;
        for (at, token) in self.expanded.iter().enumerate().skip(to) {
            depth += token.nesting();
            match depth {
                ..0 => break,
                0 => ends.push(at + 1),
                _ => {}
            }
        }
        ends.push(to);
        let mut invocations = after_arguments.flatten().into_iter().chain([from + 1]);
        invocations.any(|after| ends.iter().any(|end| self.try_piece(from..after, to..*end)))
    }

    fn try_piece(&mut self, original: Range<usize>, expanded: Range<usize>) -> bool {
        let matches = self.rest_matches(original.end, expanded.end);
        if matches {
            self.pieces.push(Piece { expanded, original });
        }
        matches
    }
}

fn unwrapped<'t, 'a>(mut tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    while tokens.len() > 2
        && tokens[0].text == b"("
        && tokens::after_group(tokens, 0) == Some(tokens.len())
    {
        tokens = &tokens[1..tokens.len() - 1];
    }
    tokens
}

/// Drops the parentheses that macros put around a lone name or number.
fn without_idle_parentheses<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept: Vec<Token> = Vec::new();
    let mut removed = 0;
    for (at, token) in tokens.iter().enumerate() {
        let is_cast = tokens
            .get(at + 1)
            .is_some_and(|it| it.text == b"(" || it.text[0].is_ascii_alphanumeric());
        if let (b")", [before @ .., open, inner]) = (token.text, &kept[..])
            && open.text == b"("
            && !is_cast
            && !before.last().is_some_and(|it| it.is_identifier())
        {
            let inner = Token { offset: open.offset, ..*inner };
            kept.truncate(kept.len() - 2);
            kept.push(inner);
            removed = token.end() - inner.end();
        } else {
            kept.push(Token { offset: token.offset - removed, ..*token });
        }
    }
    kept
}

/// The tokens with one space wherever there was any.
pub fn join(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && tokens[at - 1].end() != token.offset {
            text.push(' ');
        }
        text.push_str(&String::from_utf8_lossy(token.text));
    }
    text
}
