//! Reads grammars: ABNF as in RFC 5234 and 7405, and regular expressions.

use std::collections::BTreeMap;
use std::path::Path;

use abnf::types::{Kind, Node, Rule, TerminalValues};
use evocov_model::grammar::{Grammar, Symbol};
use evocov_model::specs::Words;
use evocov_model::{Problem, Result, suggest};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// The rules that any ABNF may use.
const CORE: &str = "ALPHA = %x41-5A / %x61-7A\nBIT = %x30-31\nCHAR = %x01-7F\nCR = %x0D\nCRLF = CR LF\n\
    CTL = %x00-1F / %x7F\nDIGIT = %x30-39\nDQUOTE = %x22\nHEXDIG = DIGIT / %x41-46 / %x61-66\nHTAB = %x09\n\
    LF = %x0A\nLWSP = *(WSP / CRLF WSP)\nOCTET = %x00-FF\nSP = %x20\nVCHAR = %x21-7E\nWSP = SP / HTAB\n";
const MOST_SYMBOLS: usize = 20_000;
const DEEPEST_NESTING: usize = 100;

#[derive(Default)]
struct Builder {
    symbols: Vec<Symbol>,
    /// By name in lower case.
    rules: BTreeMap<String, usize>,
}

/// The first rule is the start.
pub(super) fn abnf(path: &Path, bytes: &[u8]) -> Result<Grammar> {
    let place = |line: usize| format!("{}:{line}", path.display());
    let own =
        rules(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')).map_err(|line| {
            Problem::new(
                place(line),
                "this is no rule of ABNF",
                "write it as in: list = \"[\" [item *(\",\" item)] \"]\"",
            )
        })?;
    let mut core = rules(CORE).expect("the core rules are well formed");
    let key = |rule: &Rule| rule.name().to_lowercase();
    core.retain(|(_, it)| {
        !own.iter().any(|(_, rule)| key(rule) == key(it) && rule.kind() == Kind::Basic)
    });
    let mut builder = Builder::default();
    for (line, rule) in &own {
        if builder.rules.contains_key(&key(rule)) && rule.kind() == Kind::Basic {
            return Err(Problem::new(
                place(*line),
                format!("`{}` is defined twice", rule.name()),
                "add alternatives with =/",
            ));
        }
        builder.declare(key(rule), rule.name());
    }
    core.iter().for_each(|(_, rule)| builder.declare(key(rule), ""));
    for (line, rule) in own.iter().chain(&core) {
        let ways = if let Node::Alternatives(ways) = rule.node() {
            &ways[..]
        } else {
            std::slice::from_ref(rule.node())
        };
        for way in ways {
            let inner = builder
                .node(way)
                .map_err(|(cause, remedy)| Problem::new(place(*line), cause, remedy))?;
            // A symbol of its own, which tells it from other uses of what it names.
            let (way, choice) =
                (builder.add(Symbol::Sequence(vec![inner])), builder.rules[&key(rule)] + 1);
            if let Symbol::Choice(ways) = &mut builder.symbols[choice] {
                ways.push(way);
            }
        }
    }
    // Without any larger value, those from 128 on are bytes.
    if builder.symbols.iter().all(|it| !matches!(it, Symbol::Character(_, 256..))) {
        for symbol in &mut builder.symbols {
            if let Symbol::Character(low, high) = *symbol {
                *symbol = Symbol::Byte(low as u8, high as u8);
            }
        }
    }
    let line = own
        .first()
        .map(|it| it.0)
        .ok_or_else(|| Problem::new(place(1), "the grammar has no rule", "write one in ABNF"))?;
    builder.finish(0, place(line))
}

/// Each with its line, or else the line of the first that is wrong. A rule goes on over the lines
/// that are indented further than the first rule is.
fn rules(text: &str) -> std::result::Result<Vec<(usize, Rule)>, usize> {
    let lines = text.lines().zip(1..).map(|(line, number)| (without_comment(line), number));
    let (mut texts, mut margin) = (Vec::<(usize, String)>::new(), None);
    for (line, number) in lines.filter(|it| !it.0.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        let goes_on = indent > *margin.get_or_insert(indent);
        match texts.last_mut().filter(|_| goes_on) {
            Some((_, text)) => *text += &format!(" {}", line.trim()),
            None => texts.push((number, line.trim().to_owned())),
        }
    }
    let parse = |(line, text): (usize, String)| {
        let bare = text.split('"').step_by(2).flat_map(str::chars);
        let mut depths = bare.scan(0usize, |depth, c| {
            *depth = (*depth + usize::from("([".contains(c)))
                .saturating_sub(usize::from(")]".contains(c)));
            Some(*depth)
        });
        // The parser recurses, and takes no number beyond 32 bits.
        let mut words = text
            .split('"')
            .step_by(2)
            .flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
        let is_number =
            |word: &str| word.trim_start_matches(['x', 'X']).chars().all(|c| c.is_ascii_hexdigit());
        let is_tame = depths.all(|it| it <= DEEPEST_NESTING)
            && !words.any(|it| it.len() > 9 && is_number(it));
        let rule = is_tame.then(|| abnf::rule(&(text + "\n")).ok()).flatten();
        rule.map(|it| (line, it)).ok_or(line)
    };
    texts.into_iter().map(parse).collect()
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let starts = |c: char| {
        is_quoted ^= c == '"';
        c == ';' && !is_quoted
    };
    line.split(starts).next().unwrap_or(line)
}

/// It must match all of a text.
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
    if tree.properties().look_set().iter().any(|it| ![Look::Start, Look::End].contains(&it)) {
        return Err(wrong("of assertions, it may have only ^ and $".to_owned()));
    }
    let mut builder = Builder::default();
    let body = builder.expression(&tree);
    let start = builder.add(Symbol::Rule { name: "regex".to_owned(), body });
    builder.finish(start, words.place())
}

impl Builder {
    fn add(&mut self, symbol: Symbol) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    /// The rule's choice follows it.
    fn declare(&mut self, key: String, name: &str) {
        if !self.rules.contains_key(&key) {
            let rule =
                self.add(Symbol::Rule { name: name.to_owned(), body: self.symbols.len() + 1 });
            self.add(Symbol::Choice(Vec::new()));
            self.rules.insert(key, rule);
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

    fn range(&mut self, low: u32, high: u32) -> std::result::Result<usize, (String, String)> {
        if low > high || high > char::MAX.into() {
            return Err((
                format!("%x{low:X}-{high:X} is no range of characters"),
                "put the lower first, and end at %x10FFFF".to_owned(),
            ));
        }
        Ok(self.add(Symbol::Character(low, high)))
    }

    /// Fails with a cause and a remedy.
    fn node(&mut self, node: &Node) -> std::result::Result<usize, (String, String)> {
        let mut all = |nodes: &[Node]| {
            nodes.iter().map(|it| self.node(it)).collect::<std::result::Result<_, _>>()
        };
        let symbol = match node {
            Node::Alternatives(ways) => Symbol::Choice(all(ways)?),
            Node::Concatenation(parts) => Symbol::Sequence(all(parts)?),
            Node::Repetition { repeat, node } => {
                let (least, most) = (repeat.min().unwrap_or(0), repeat.max());
                if most.is_some_and(|most| most < least) {
                    return Err((
                        "a repetition's least count is above its most".to_owned(),
                        "swap them".to_owned(),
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
                    (
                        format!("no rule is named `{name}`"),
                        suggest::remedy(name, self.rules.keys().map(String::as_str), "define it"),
                    )
                });
            }
            Node::String(text) => {
                let is_letter = |byte: u8| byte.is_ascii_alphabetic() && !text.is_case_sensitive();
                let symbols = text.value().bytes().map(|it| {
                    if is_letter(it) { Symbol::Letter(it) } else { Symbol::Byte(it, it) }
                });
                Symbol::Sequence(symbols.map(|it| self.add(it)).collect())
            }
            Node::TerminalValues(TerminalValues::Range(low, high)) => {
                return self.range(*low, *high);
            }
            Node::TerminalValues(TerminalValues::Concatenation(values)) => Symbol::Sequence(
                values
                    .iter()
                    .map(|it| self.range(*it, *it))
                    .collect::<std::result::Result<_, _>>()?,
            ),
            Node::Prose(prose) => {
                return Err((format!("<{prose}> is prose"), "put a rule in its place".to_owned()));
            }
        };
        Ok(self.add(symbol))
    }

    fn expression(&mut self, tree: &Hir) -> usize {
        let symbol = match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => Symbol::Sequence(Vec::new()),
            HirKind::Literal(text) => {
                Symbol::Sequence(text.0.iter().map(|it| self.add(Symbol::Byte(*it, *it))).collect())
            }
            HirKind::Class(Class::Bytes(class)) => Symbol::Choice(
                class.iter().map(|it| self.add(Symbol::Byte(it.start(), it.end()))).collect(),
            ),
            HirKind::Class(Class::Unicode(class)) => Symbol::Choice(
                class
                    .iter()
                    .map(|it| self.add(Symbol::Character(it.start().into(), it.end().into())))
                    .collect(),
            ),
            HirKind::Repetition(it) => Symbol::Repeat {
                item: self.expression(&it.sub),
                least: it.min as usize,
                most: it.max.map(|it| it as usize),
            },
            HirKind::Capture(group) => return self.expression(&group.sub),
            HirKind::Concat(parts) => {
                Symbol::Sequence(parts.iter().map(|it| self.expression(it)).collect())
            }
            HirKind::Alternation(ways) => {
                Symbol::Choice(ways.iter().map(|it| self.expression(it)).collect())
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
        assert!(["", "1+", "1234", "(1"].iter().all(|it| !accepts(&grammar, it.as_bytes())));
        for way in grammar.alternatives() {
            let phrases = grammar.derive(&way.sentence).unwrap().unwrap();
            assert!(phrases.iter().any(|it| it.symbol == way.symbol), "{}", way.words);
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
