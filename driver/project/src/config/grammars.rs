//! Translates ABNF (RFC 5234 and 7405) and regular expressions into the model's context-free
//! grammars.

use std::collections::BTreeMap;
use std::path::Path;

use abnf::types::{Kind, Node, Rule, TerminalValues};
use evocov_model::grammar::{Grammar, Symbol};
use evocov_model::specs::Words;
use evocov_model::{Problem, Result, suggest};
use regex_syntax::hir::{Class, Hir, HirKind, Literal, Look};

/// The core rules of RFC 5234, which any grammar may use.
const CORE: &str = "ALPHA = %x41-5A / %x61-7A\nBIT = %x30-31\nCHAR = %x01-7F\nCR = %x0D\nCRLF = CR LF\n\
    CTL = %x00-1F / %x7F\nDIGIT = %x30-39\nDQUOTE = %x22\nHEXDIG = DIGIT / %x41-46 / %x61-66\nHTAB = %x09\n\
    LF = %x0A\nLWSP = *(WSP / CRLF WSP)\nOCTET = %x00-FF\nSP = %x20\nVCHAR = %x21-7E\nWSP = SP / HTAB\n";
const MOST_SYMBOLS: usize = 20_000;
const DEEPEST_NESTING: usize = 100;

#[derive(Default)]
struct GrammarBuilder {
    symbols: Vec<Symbol>,
    /// The symbol of each rule, by its name in lower case.
    rules: BTreeMap<String, usize>,
}

struct NumberedRule {
    /// The line on which the rule starts.
    line: usize,
    rule: Rule,
}

impl NumberedRule {
    /// ABNF ignores case in the names of rules.
    fn key(&self) -> String {
        self.rule.name().to_lowercase()
    }

    /// Whether it defines a rule with `=`, rather than adding alternatives to one with `=/`.
    fn is_definition(&self) -> bool {
        self.rule.kind() == Kind::Basic
    }
}

/// What is wrong with a rule. The caller knows its place.
struct RuleMistake {
    cause: String,
    remedy: String,
}

type RuleResult<T> = std::result::Result<T, RuleMistake>;

fn mistake(cause: impl Into<String>, remedy: impl Into<String>) -> RuleMistake {
    RuleMistake { cause: cause.into(), remedy: remedy.into() }
}

/// Reads a file of ABNF, whose first rule is the start.
pub(super) fn abnf(path: &Path, bytes: &[u8]) -> Result<Grammar> {
    let place = |line: usize| format!("{}:{line}", path.display());
    let text = String::from_utf8_lossy(bytes);
    let own = rules(text.trim_start_matches('\u{feff}')).map_err(|line| {
        let remedy = "write it as in: list = \"[\" [item *(\",\" item)] \"]\"";
        Problem::new(place(line), "this is no rule of ABNF", remedy)
    })?;
    let Some(first) = own.first() else {
        return Err(Problem::new(place(1), "the grammar has no rule", "write one in ABNF"));
    };
    let mut core = rules(CORE).expect("the core rules are well formed");
    core.retain(|core| !own.iter().any(|own| own.key() == core.key() && own.is_definition()));

    let mut builder = GrammarBuilder::default();
    for numbered in &own {
        if builder.rules.contains_key(&numbered.key()) && numbered.is_definition() {
            let cause = format!("`{}` is defined twice", numbered.rule.name());
            return Err(Problem::new(place(numbered.line), cause, "add alternatives with =/"));
        }
        builder.declare(numbered.key(), numbered.rule.name());
    }
    for numbered in &core {
        builder.declare(numbered.key(), "");
    }
    for numbered in own.iter().chain(&core) {
        builder
            .add_alternatives(numbered)
            .map_err(|mistake| Problem::new(place(numbered.line), mistake.cause, mistake.remedy))?;
    }
    builder.prefer_bytes();
    builder.finish(0, place(first.line))
}

/// Parses the rules of a text, or returns the line of the first that is wrong. A rule continues
/// over the lines that are indented further than the first rule is.
fn rules(text: &str) -> std::result::Result<Vec<NumberedRule>, usize> {
    let mut texts = Vec::<(usize, String)>::new();
    let mut margin = None;
    for (line, number) in text.lines().map(without_comment).zip(1..) {
        if line.trim().is_empty() {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        let continues = indent > *margin.get_or_insert(indent);
        match texts.last_mut() {
            Some((_, text)) if continues => *text += &format!(" {}", line.trim()),
            _ => texts.push((number, line.trim().to_owned())),
        }
    }
    let mut rules = Vec::new();
    for (line, text) in texts {
        if !is_safe_to_parse(&text) {
            return Err(line);
        }
        rules.push(NumberedRule { line, rule: abnf::rule(&(text + "\n")).map_err(|_| line)? });
    }
    Ok(rules)
}

/// The parser recurses at each bracket, and cannot take a number beyond 32 bits.
fn is_safe_to_parse(rule: &str) -> bool {
    let unquoted = || rule.split('"').step_by(2);
    let mut depth = 0usize;
    for character in unquoted().flat_map(str::chars) {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEEPEST_NESTING {
            return false;
        }
    }
    let is_long_number = |word: &str| {
        word.len() > 9 && word.trim_start_matches(['x', 'X']).chars().all(|c| c.is_ascii_hexdigit())
    };
    !unquoted()
        .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()))
        .any(is_long_number)
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let starts = |c: char| {
        is_quoted ^= c == '"';
        c == ';' && !is_quoted
    };
    line.split(starts).next().unwrap_or(line)
}

/// Reads a regular expression, which must match the whole of a text.
pub(super) fn regex(words: &Words) -> Result<Grammar> {
    let wrong = |cause: String| {
        let remedy = "correct it; in TOML's single quotes, a backslash needs no second one";
        Problem::new(words.place(), format!("this is no regular expression: {cause}"), remedy)
    };
    let mut parser =
        regex_syntax::ParserBuilder::new().unicode(!words.text.is_ascii()).utf8(false).build();
    let tree = parser.parse(&words.text).map_err(|error| {
        wrong(error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned())
    })?;
    if tree.properties().look_set().iter().any(|look| ![Look::Start, Look::End].contains(&look)) {
        return Err(wrong("of assertions, it may have only ^ and $".to_owned()));
    }
    let mut builder = GrammarBuilder::default();
    let body = builder.expression(&tree);
    let start = builder.add(Symbol::Rule { name: "regex".to_owned(), body });
    builder.finish(start, words.place())
}

impl GrammarBuilder {
    fn add(&mut self, symbol: Symbol) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    /// Adds a rule without alternatives, unless it is known. The choice among its alternatives
    /// is the symbol right after the rule's own.
    fn declare(&mut self, key: String, name: &str) {
        if !self.rules.contains_key(&key) {
            let rule =
                self.add(Symbol::Rule { name: name.to_owned(), body: self.symbols.len() + 1 });
            self.add(Symbol::Choice(Vec::new()));
            self.rules.insert(key, rule);
        }
    }

    fn add_alternatives(&mut self, numbered: &NumberedRule) -> RuleResult<()> {
        let alternatives = match numbered.rule.node() {
            Node::Alternatives(alternatives) => &alternatives[..],
            only => std::slice::from_ref(only),
        };
        let choice = self.rules[&numbered.key()] + 1;
        for node in alternatives {
            let inner = self.node(node)?;
            // An alternative gets a symbol of its own, which tells it from other uses of what
            // it names.
            let alternative = self.add(Symbol::Sequence(vec![inner]));
            if let Symbol::Choice(alternatives) = &mut self.symbols[choice] {
                alternatives.push(alternative);
            }
        }
        Ok(())
    }

    /// In a grammar that has no value above 255, the values from 128 on are bytes and not Unicode.
    fn prefer_bytes(&mut self) {
        if self.symbols.iter().any(|symbol| matches!(symbol, Symbol::Character(_, 256..))) {
            return;
        }
        for symbol in &mut self.symbols {
            if let Symbol::Character(low, high) = *symbol {
                *symbol = Symbol::Byte(low as u8, high as u8);
            }
        }
    }

    fn finish(self, start: usize, place: String) -> Result<Grammar> {
        if self.symbols.len() > MOST_SYMBOLS {
            return Err(Problem::new(
                place,
                format!("the grammar has more than {MOST_SYMBOLS} parts"),
                "keep what this input needs",
            ));
        }
        Grammar::new(self.symbols, start).ok_or_else(|| {
            Problem::new(
                place,
                "the grammar has no sentence of less than 16 KiB",
                "give each recursive rule an alternative that ends",
            )
        })
    }

    fn range(&mut self, low: u32, high: u32) -> RuleResult<usize> {
        if low > high || high > char::MAX.into() {
            return Err(mistake(
                format!("%x{low:X}-{high:X} is no range of characters"),
                "put the lower first, and end at %x10FFFF",
            ));
        }
        Ok(self.add(Symbol::Character(low, high)))
    }

    /// Adds the symbols of one node of ABNF, and returns that of the whole.
    fn node(&mut self, node: &Node) -> RuleResult<usize> {
        let mut all =
            |nodes: &[Node]| nodes.iter().map(|node| self.node(node)).collect::<RuleResult<_>>();
        let symbol = match node {
            Node::Alternatives(alternatives) => Symbol::Choice(all(alternatives)?),
            Node::Concatenation(parts) => Symbol::Sequence(all(parts)?),
            Node::Repetition { repeat, node } => {
                let (least, most) = (repeat.min().unwrap_or(0), repeat.max());
                if most.is_some_and(|most| most < least) {
                    return Err(mistake(
                        "a repetition's least count is above its most",
                        "swap them",
                    ));
                }
                Symbol::Repeat { item: self.node(node)?, least, most }
            }
            Node::Group(inner) => return self.node(inner),
            Node::Optional(inner) => {
                Symbol::Repeat { item: self.node(inner)?, least: 0, most: Some(1) }
            }
            Node::Rulename(name) => {
                return self.rules.get(&name.to_lowercase()).copied().ok_or_else(|| {
                    mistake(
                        format!("no rule is named `{name}`"),
                        suggest::remedy(name, self.rules.keys().map(String::as_str), "define it"),
                    )
                });
            }
            Node::String(text) => {
                let is_letter = |byte: u8| byte.is_ascii_alphabetic() && !text.is_case_sensitive();
                let symbols = text.value().bytes().map(|byte| {
                    if is_letter(byte) { Symbol::Letter(byte) } else { Symbol::Byte(byte, byte) }
                });
                Symbol::Sequence(symbols.map(|symbol| self.add(symbol)).collect())
            }
            Node::TerminalValues(TerminalValues::Range(low, high)) => {
                return self.range(*low, *high);
            }
            Node::TerminalValues(TerminalValues::Concatenation(values)) => Symbol::Sequence(
                values.iter().map(|value| self.range(*value, *value)).collect::<RuleResult<_>>()?,
            ),
            Node::Prose(prose) => {
                return Err(mistake(format!("<{prose}> is prose"), "put a rule in its place"));
            }
        };
        Ok(self.add(symbol))
    }

    /// Adds the symbols of one node of a regular expression, and returns that of the whole.
    fn expression(&mut self, tree: &Hir) -> usize {
        let symbol = match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => Symbol::Sequence(Vec::new()),
            HirKind::Literal(Literal(bytes)) => Symbol::Sequence(
                bytes.iter().map(|byte| self.add(Symbol::Byte(*byte, *byte))).collect(),
            ),
            HirKind::Class(Class::Bytes(class)) => Symbol::Choice(
                class
                    .iter()
                    .map(|range| self.add(Symbol::Byte(range.start(), range.end())))
                    .collect(),
            ),
            HirKind::Class(Class::Unicode(class)) => Symbol::Choice(
                class
                    .iter()
                    .map(|range| {
                        self.add(Symbol::Character(range.start().into(), range.end().into()))
                    })
                    .collect(),
            ),
            HirKind::Repetition(repetition) => Symbol::Repeat {
                item: self.expression(&repetition.sub),
                least: repetition.min as usize,
                most: repetition.max.map(|most| most as usize),
            },
            HirKind::Capture(group) => return self.expression(&group.sub),
            HirKind::Concat(parts) => {
                Symbol::Sequence(parts.iter().map(|part| self.expression(part)).collect())
            }
            HirKind::Alternation(alternatives) => {
                Symbol::Choice(alternatives.iter().map(|part| self.expression(part)).collect())
            }
        };
        self.add(symbol)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Grammar> {
        abnf(Path::new("g"), text.as_bytes())
    }

    fn accepts(grammar: &Grammar, text: &[u8]) -> bool {
        grammar.derive(text).unwrap().is_some()
    }

    #[test]
    fn what_a_grammar_makes_it_also_derives() {
        let sums = "\u{feff}  ; é\r\n  sum = sum \"+\" term ; left\r\n      / term\r\n\r\n  term = 1*3DIGIT / \"(\" sum \")\" / \";\"\r\n  term =/ \"pi\" / %x3C0";
        let date = Words { text: r"^(\d{2}|x*)*-[^a-y]?$".to_owned(), ..Words::default() };
        for grammar in [read(sums).unwrap(), regex(&date).unwrap()] {
            let mut state = 1u64;
            let mut below = |bound: usize| {
                state = evocov_model::stable_hash(state, b"next");
                (state >> 20) as usize % bound
            };
            let random =
                (0..200).map(|size| grammar.expand(grammar.start(), size % 12, &mut below));
            for text in Vec::from_iter(random).into_iter().chain(grammar.tour()) {
                assert!(accepts(&grammar, &text), "{}", text.escape_ascii());
            }
        }
        let grammar = read(sums).unwrap();
        assert!(accepts(&grammar, "12+(PI+π)+;".as_bytes()));
        assert!(["", "1+", "1234", "(1"].iter().all(|text| !accepts(&grammar, text.as_bytes())));
        for way in grammar.alternatives() {
            let phrases = grammar.derive(&way.sentence).unwrap().unwrap();
            assert!(phrases.iter().any(|phrase| phrase.symbol == way.symbol), "{}", way.words);
        }
        assert_eq!(grammar.alternatives().len(), 7);
    }

    #[test]
    fn a_mistake_is_placed_on_its_rule() {
        for (text, place, cause) in [
            ("a = b\nb = (\"x\"", "g:2", "no rule of ABNF"),
            ("a = \"x\"\n\nb = c", "g:3", "no rule is named `c`"),
            ("a = \"x\"\nA = \"y\"", "g:2", "twice"),
            ("a = \"x\" a", "g:1", "no sentence"),
            ("a = %x39-30", "g:1", "no range"),
            ("a = 99999999999999999999999\"x\"", "g:1", "no rule of ABNF"),
            ("a = %xFFFFFFFFFF", "g:1", "no rule of ABNF"),
            ("a = <anything>", "g:1", "prose"),
            ("; nothing", "g:1", "has no rule"),
        ] {
            let problem = read(text).unwrap_err();
            assert!(problem.place == place && problem.cause.contains(cause), "{problem}");
        }
    }
}
