//! Finds the source's own words for a piece of preprocessed text: `p == NULL`, `n < LIMIT`.
//!
//! A preprocessed line is aligned with the original one token by token, by backtracking with a memo
//! of the positions that failed. Where the two differ, the original has a macro, and its expansion
//! is the shortest balanced run of tokens that lets the rest match.

pub mod constants;
mod macros;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use evocov_model::outline::Position;
use evocov_model::syntax::Span;

use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token, join};

/// Matching is cubic at worst, so longer lines keep their expansions.
const LONGEST_LINE: usize = 600;
const LONGEST_DESCRIPTION: usize = 100;

/// Holds the original files, so that `Wording` can keep tokens that point into them.
pub struct Originals {
    texts: Vec<OnceCell<Vec<u8>>>,
}

pub struct Wording<'a> {
    source: &'a Preprocessed,
    originals: &'a Originals,
    tokens: Vec<OnceCell<Vec<Token<'a>>>>,
}

/// Tokens of the preprocessed line, and the original ones that they came from.
struct AlignedPiece {
    expanded: Range<usize>,
    original: Range<usize>,
}

impl Originals {
    pub fn new(source: &Preprocessed) -> Self {
        Self { texts: vec![OnceCell::new(); source.files.len()] }
    }
}

impl<'a> Wording<'a> {
    pub fn new(source: &'a Preprocessed, originals: &'a Originals) -> Self {
        Self { source, originals, tokens: vec![OnceCell::new(); source.files.len()] }
    }

    /// The tokens of an original file. One that only a `#line` names may not exist. It then has no
    /// tokens, and nothing matches it.
    fn original(&self, file: usize) -> &[Token<'a>] {
        let read = || std::fs::read(&self.source.files[file].path).unwrap_or_default();
        self.tokens[file]
            .get_or_init(|| tokens::split(self.originals.texts[file].get_or_init(read)))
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
            return join(without_outer_parentheses(tokens));
        }
        let tokens = self.source.tokens(span);
        let text = join(&without_needless_parentheses(without_outer_parentheses(&tokens)));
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
        let file = self.source.line(span.start).file;
        let tokens = without_outer_parentheses(self.unexpanded(span)?);
        let (first, last) = (tokens.first()?, tokens.last()?);
        let end = Position { line: last.line, column: self.column(file, last.end()) };
        Some(Position { line: first.line, column: self.column(file, first.offset) }..end)
    }

    /// The column of what the text at `offset` came from, which may be a macro.
    pub fn column_of(&self, offset: u32) -> Option<u32> {
        let holds =
            |tokens: &[Token], at| (tokens[0].offset..tokens[tokens.len() - 1].end()).contains(&at);
        let line = self.source.line(offset);
        let piece = self.find(offset, holds)?;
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

    /// The column of a byte in a file whose tokens have been read, in characters from 1.
    fn column(&self, file: usize, offset: u32) -> u32 {
        let text =
            self.originals.texts[file].get().map_or(&[][..], |text| &text[..offset as usize]);
        let start = text.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        String::from_utf8_lossy(start).trim_start_matches('\u{feff}').chars().count() as u32 + 1
    }

    /// The original tokens of a span, or `None` if it starts or ends inside a macro's expansion.
    fn unexpanded(&self, span: Span) -> Option<&[Token<'a>]> {
        let last = span.end.checked_sub(1)?;
        let file = self.source.line(span.start).file;
        if file != self.source.line(last).file {
            return None;
        }
        let start = self.find(span.start, |tokens, at| tokens[0].offset == at)?.start;
        let end = self.find(last, |tokens, at| tokens[tokens.len() - 1].end() == at + 1)?.end;
        self.original(file).get(start..end)
    }

    /// Aligns the line that holds `offset`, and returns the range of original tokens of the piece
    /// whose expanded tokens satisfy `fits` with that offset.
    fn find(&self, offset: u32, fits: fn(&[Token], u32) -> bool) -> Option<Range<usize>> {
        let line = self.source.line(offset);
        let span = self.source.line_span(offset);
        if (span.end - span.start) as usize > 8 * LONGEST_LINE {
            return None;
        }
        let expanded = self.source.tokens(span);
        let original = self.original(line.file);
        let first = original.partition_point(|token| token.line < line.number);
        let mut aligner = LineAligner {
            original,
            expanded: &expanded,
            failed: HashSet::new(),
            pieces: Vec::new(),
        };
        if expanded.len() > LONGEST_LINE || !aligner.rest_matches(first, 0) {
            return None;
        }
        let mut pieces = aligner.pieces.into_iter().filter(|piece| !piece.expanded.is_empty());
        let piece =
            pieces.find(|piece| fits(&expanded[piece.expanded.clone()], offset - span.start));
        piece.map(|piece| piece.original)
    }
}

/// Cuts a long text short, for use in a description.
pub fn shortened(text: String) -> String {
    match text.char_indices().nth(LONGEST_DESCRIPTION) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

struct LineAligner<'a> {
    original: &'a [Token<'a>],
    expanded: &'a [Token<'a>],
    /// The pairs of positions, in `original` and in `expanded`, that have been tried.
    failed: HashSet<(usize, usize)>,
    pieces: Vec<AlignedPiece>,
}

impl LineAligner<'_> {
    /// Whether the original tokens from `from` on can expand to the expanded tokens from `to` on.
    fn rest_matches(&mut self, from: usize, to: usize) -> bool {
        let next = self.original.get(from);
        let previous = self.original.get(from.wrapping_sub(1));
        let at_line_end = next.map(|token| token.line) != previous.map(|token| token.line);
        if to == self.expanded.len() && at_line_end {
            return true;
        }
        let Some(token) = next else { return false };
        if (to > 0 && at_line_end) || !self.failed.insert((from, to)) {
            return false;
        }
        if self.expanded.get(to).is_some_and(|same| same.text == token.text) {
            return self.try_piece(from..from + 1, to..to + 1);
        }
        if !token.is_identifier() {
            return false;
        }
        // The token is a macro. Its call ends after its arguments, or right after its name.
        let call_ends =
            tokens::after_parentheses(self.original, from + 1).into_iter().chain([from + 1]);
        let ends = self.expansion_ends(to);
        for call_end in call_ends {
            if ends.iter().any(|end| self.try_piece(from..call_end, to..*end)) {
                return true;
            }
        }
        false
    }

    /// Where an expansion that starts at `to` may end: after each balanced run of tokens, the
    /// shortest first, and last of all at `to` itself, for a macro that expands to nothing.
    fn expansion_ends(&self, to: usize) -> Vec<usize> {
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
        ends
    }

    fn try_piece(&mut self, original: Range<usize>, expanded: Range<usize>) -> bool {
        let matches = self.rest_matches(original.end, expanded.end);
        if matches {
            self.pieces.push(AlignedPiece { expanded, original });
        }
        matches
    }
}

fn without_outer_parentheses<'t, 'a>(mut tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    while tokens.len() > 2
        && tokens[0].text == b"("
        && tokens::after_group(tokens, 0) == Some(tokens.len())
    {
        tokens = &tokens[1..tokens.len() - 1];
    }
    tokens
}

/// Drops the parentheses that macros put around a lone name or number.
fn without_needless_parentheses<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept: Vec<Token> = Vec::new();
    // Later tokens move back by this many bytes, so that `join` sees the same gaps between them.
    let mut removed = 0;
    for (at, token) in tokens.iter().enumerate() {
        let is_cast = tokens
            .get(at + 1)
            .is_some_and(|next| next.text == b"(" || next.text[0].is_ascii_alphanumeric());
        if let (b")", [before @ .., open, inner]) = (token.text, &kept[..])
            && open.text == b"("
            && !is_cast
            && !before.last().is_some_and(|callee| callee.is_identifier())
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
