//! Refuses a unit that is too large or nests too deeply. clang would take minutes over it or
//! overflow its stack, so the depth of the syntax tree is first estimated from the tokens, in one
//! pass with a stack of open brackets.

use evocov_model::code::Location;
use evocov_model::{Problem, Result};

use crate::bounded::LARGEST_UNIT;
use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};

/// The limit for statements and expressions. Each `else if` or stacked label is a level.
pub const DEEPEST_NESTING: u32 = 5000;
/// The limit outside functions. What stands there is not lowered, and only has to fit the parser's
/// stack.
const DEEPEST_DECLARATION: u32 = 4 * DEEPEST_NESTING;

/// The infix operators by precedence, the loosest first. A run of one kind nests once for each.
#[rustfmt::skip]
const INFIX: [&[&str]; 13] = [
    &[","], &["=", "?", ":", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="],
    &["||"], &["&&"], &["|"], &["^"], &["&"], &["==", "!="], &["<", ">", "<=", ">="], &["<<", ">>"],
    &["+", "-"], &["*", "/", "%"], &[".", "->", "++", "--"],
];
const COMMA: usize = 0;
/// Calls, subscripts, casts and prefix operators are counted with the postfix operators.
const UNARY: usize = INFIX.len() - 1;

pub fn too_deep(place: Location) -> Problem {
    let cause = format!("the code nests more than {DEEPEST_NESTING} levels deep");
    Problem::new(place, cause, "split the function")
}

pub fn check(name: &str, source: &Preprocessed) -> Result<()> {
    if source.text.len() as u64 > LARGEST_UNIT {
        let cause = format!("it has more than {} MiB after preprocessing", LARGEST_UNIT >> 20);
        return Err(Problem::new(name, cause, "split it, or leave it out of the database"));
    }
    first_too_deep(&source.text).map_or(Ok(()), |offset| Err(too_deep(source.location(offset))))
}

/// A statement whose inner statement has not ended yet.
#[derive(PartialEq)]
enum OpenStatement {
    If,
    Do,
    Other,
}

/// What is known of the text within one pair of brackets.
#[derive(Default)]
struct BracketGroup {
    /// How deep the bracket itself stands.
    start: u32,
    is_in_function: bool,
    /// Its commas separate the items of a list, and are not operators.
    is_list: bool,
    /// The number of such commas since the last `;`. If another `;` follows, they were operators
    /// after all.
    commas: u32,
    heads: Vec<OpenStatement>,
    /// For each kind of operator, the length of the run that the current token is in.
    runs: [u32; INFIX.len()],
    /// The height of the tallest group in the current expression. A later operator may lie above
    /// it.
    tallest_operand: u32,
    /// The greatest depth so far, counted from the bracket.
    height: u32,
}

impl BracketGroup {
    fn depth(&self) -> u32 {
        self.heads.len() as u32 + self.runs.iter().sum::<u32>()
    }

    fn add_operator(&mut self, kind: usize) {
        self.runs[kind + 1..].fill(0);
        self.runs[kind] += 1;
    }

    fn end_expression(&mut self) {
        (self.runs, self.tallest_operand) = Default::default();
    }

    fn start_statement(&mut self, head: OpenStatement) {
        self.end_expression();
        self.heads.push(head);
    }

    /// Ends every open statement but one that the `next` token continues.
    fn end_statement(&mut self, next: &[u8]) {
        self.end_expression();
        while let Some(head) = self.heads.pop() {
            if head == OpenStatement::If && next == b"else" {
                return self.heads.push(OpenStatement::Other);
            }
            if head == OpenStatement::Do && next == b"while" {
                return;
            }
        }
    }
}

/// Returns the kind and the length of the longest infix operator that `text` starts with.
fn infix_operator(text: &[u8]) -> Option<(usize, usize)> {
    let kinds = INFIX.iter().enumerate();
    let all = kinds.flat_map(|(kind, signs)| signs.iter().map(move |sign| (kind, sign)));
    all.filter(|(_, sign)| text.starts_with(sign.as_bytes()))
        .map(|(kind, sign)| (kind, sign.len()))
        .max_by_key(|(_, length)| *length)
}

fn is_punctuation(token: &Token) -> bool {
    token.text.len() == 1 && token.text[0].is_ascii_punctuation() && !token.is_identifier()
}

/// Where the nesting passes the limit. This is an estimate from tokens; the tree is checked too.
fn first_too_deep(text: &[u8]) -> Option<u32> {
    let all = tokens::split(text);
    let mut outer = Vec::<BracketGroup>::new();
    let mut group = BracketGroup::default();
    // An operator of several characters is several tokens, all of which end by this offset.
    let mut operator_end = 0;
    for (at, token) in all.iter().enumerate().skip(1) {
        let before = &all[at - 1];
        let next = all.get(at + 1).map_or(&b""[..], |next| next.text);
        let follows_operand = !is_punctuation(before) || before.nesting() < 0;
        match token.text {
            _ if token.offset < operator_end => {}
            b"if" => group.start_statement(OpenStatement::If),
            b"do" => group.start_statement(OpenStatement::Do),
            b"while" | b"for" | b"switch" => group.start_statement(OpenStatement::Other),
            b"sizeof" | b"__extension__" => group.add_operator(UNARY),
            b";" if std::mem::take(&mut group.commas) > DEEPEST_DECLARATION => {
                return Some(token.offset);
            }
            b";" => group.end_statement(next),
            b"," if group.is_list => {
                group.commas += 1;
                group.end_expression();
            }
            b"(" | b"[" | b"{" => {
                let is_brace = token.text == b"{";
                let ends_head = matches!(before.text, b")" | b"const" | b"noexcept" | b"override");
                let is_in_function = group.is_in_function || (is_brace && ends_head);
                if !is_brace {
                    group.add_operator(UNARY);
                }
                // Braces may hold an initialiser, and parentheses after an operand hold arguments.
                let follows_keyword =
                    matches!(before.text, b"return" | b"if" | b"while" | b"switch");
                let is_list = is_brace || (follows_operand && !follows_keyword);
                let start = group.start + group.depth() + u32::from(is_brace);
                let inner =
                    BracketGroup { start, is_in_function, is_list, ..BracketGroup::default() };
                outer.push(std::mem::replace(&mut group, inner));
            }
            b")" | b"]" | b"}" => {
                let height = group.height;
                group = outer.pop().unwrap_or_default();
                group.tallest_operand = group.tallest_operand.max(height);
                if token.text == b"}" {
                    group.end_statement(next);
                }
            }
            _ if is_punctuation(token) => {
                let found = infix_operator(&text[token.offset as usize..]);
                let (kind, length) = found.unwrap_or((UNARY, 1));
                operator_end = token.offset + length as u32;
                let is_infix = follows_operand || kind == COMMA;
                // A conditional expression is counted once, at its `:`, as a label is.
                if token.text != b"?" {
                    group.add_operator(if is_infix { kind } else { UNARY });
                }
            }
            _ => {}
        }
        group.height = group.height.max(group.depth() + group.tallest_operand);
        let limit = if group.is_in_function { DEEPEST_NESTING } else { DEEPEST_DECLARATION };
        if group.start + group.height > limit || group.runs[UNARY] > DEEPEST_NESTING {
            return Some(token.offset);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(link: &str, count: usize) -> bool {
        first_too_deep(format!("int f(void) {{ {}0; }}", link.repeat(count)).as_bytes()).is_some()
    }

    #[test]
    fn what_nests_is_refused_past_the_limit_and_not_before() {
        #[rustfmt::skip]
        let links = [
            "a + ", "f(a, b) - ", "p->a * 2 + ", "a == 1 || ", "t[i] ^ ", "a < ", "a = ", "a ? 1 : ", "!", "- ", "(int)", "p->",
            "sizeof ", "if (a) x++; else ", "if (a) { x++; } else ", "if (a) do { x++; } while (0); else ", "if (a) ",
            "while (a) ", "for (;;) ", "case 1: ", "{ ",
        ];
        for link in links {
            assert!(is_refused(link, 5100), "{link}");
            assert!(!is_refused(link, 4900), "{link}");
        }
    }

    #[test]
    fn what_only_follows_does_not_count() {
        #[rustfmt::skip]
        let links = [
            "a + b, ", "a + b++; ", "-1, ", "(a + b), ", "1/2., ", "if (a) x++; ", "if (a) { } else { } ", "do x++; while (a); ",
            "case 1: break; ",
        ];
        for link in links {
            assert!(!is_refused(link, 5100), "{link}");
        }
        let (sum, functions) = (" + 1".repeat(5100), "char *f(void) { return 0; }".repeat(25000));
        assert_eq!(first_too_deep(format!("enum {{ N = 0{sum} }}; {functions}").as_bytes()), None);
    }

    #[test]
    fn depths_add_up_across_brackets() {
        let sum = " + a".repeat(2000);
        let text = format!("int f(int a) {{ return ((a{sum}){sum}){sum}; }}");
        assert!(first_too_deep(text.as_bytes()).is_some());
    }

    #[test]
    fn declarations_and_commas_have_limits_too() {
        assert!(first_too_deep(format!("int {}p;", "*".repeat(5100)).as_bytes()).is_some());
        assert!(first_too_deep(format!("int x = {}1;", "1 + ".repeat(25000)).as_bytes()).is_some());
        assert!(is_refused("a, ", 25000));
        let table = format!("int f(void) {{ int t[] = {{ {} }}; }}", "-1, ".repeat(25000));
        assert_eq!(first_too_deep(table.as_bytes()), None);
    }
}
