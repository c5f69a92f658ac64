//! Reads a query.
//!
//! ```text
//! cover CRITERION [in FUNCTION | in FILE | in FILE:LINE-LINE] [count N]
//! from FUNCTION {through POINT | avoid POINT} [count N]
//! POINT: [FILE:]LINE [if (CONDITION)]
//! ```

use std::ops::RangeInclusive;

use evocov_model::case::is_identifier;
use evocov_model::criteria::Criterion;
use evocov_model::query::{Point, Route};
use evocov_model::{Problem, Result};

/// It takes 16 bytes to tell each input from the others.
const MOST_INPUTS: u64 = 100_000_000;

#[derive(Debug, PartialEq)]
pub struct Query {
    pub aim: QueryAim,
    /// How many different inputs each goal is to have.
    pub count: u64,
    /// Of the name of its function or file.
    pub place: String,
}

#[derive(Debug, PartialEq)]
pub enum QueryAim {
    Cover(Criterion, QueryRegion),
    Route(Route),
}

#[derive(Debug, PartialEq)]
pub enum QueryRegion {
    All,
    Function(String),
    /// By the end of its path.
    File(String, RangeInclusive<u32>),
}

struct QueryParser<'a> {
    /// Such as `queries.txt:3`.
    origin: &'a str,
    text: &'a str,
    rest: &'a str,
}

pub fn parse(origin: &str, text: &str) -> Result<Query> {
    let mut reader = QueryParser { origin, text, rest: text };
    let verb = reader.word("`cover` or `from`", |word| {
        ["cover", "from"].into_iter().find(|verb| *verb == word)
    })?;
    let (aim, place, others) = if verb == "cover" {
        let names = Vec::from_iter(Criterion::names()).join(", ");
        let criterion = reader.word(&format!("a criterion: {names}"), |word| word.parse().ok())?;
        let (is_narrowed, place) = (reader.takes("in"), reader.place());
        let within = if is_narrowed {
            reader.word("a function, a FILE or FILE:FIRST-LAST", within)?
        } else {
            QueryRegion::All
        };
        (QueryAim::Cover(criterion, within), place, "`in`, ")
    } else {
        let place = reader.place();
        let function = reader
            .word("the name of a function", |word| is_identifier(word).then(|| word.to_owned()))?;
        let mut points = Vec::new();
        while let Some(keyword) =
            ["through", "avoid"].into_iter().find(|keyword| reader.takes(keyword))
        {
            points.push(reader.point(keyword == "avoid")?);
        }
        (QueryAim::Route(Route { function, points }), place, "`through`, `avoid`, ")
    };
    let number = |word: &str| {
        word.replace('_', "").parse().ok().filter(|number| (1..=MOST_INPUTS).contains(number))
    };
    let count = reader
        .takes("count")
        .then(|| reader.word(&format!("a number from 1 to {MOST_INPUTS}"), number))
        .transpose()?;
    let end =
        if count.is_some() { "the end".to_owned() } else { format!("{others}`count` or the end") };
    reader.word(&end, |word| (word.is_empty()).then_some(()))?;
    Ok(Query { aim, count: count.unwrap_or(1), place })
}

fn within(word: &str) -> Option<QueryRegion> {
    let Some((file, lines)) = word.rsplit_once(':') else {
        let file = QueryRegion::File(word.to_owned(), 0..=u32::MAX);
        return (!word.is_empty()).then(|| {
            if is_identifier(word) { QueryRegion::Function(word.to_owned()) } else { file }
        });
    };
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    Some(first.parse().ok()?..=last.parse().ok()?)
        .filter(|range| !range.is_empty())
        .map(|range| QueryRegion::File(file.to_owned(), range))
}

/// Where some C assigns or increments. An operator in a character constant is followed by its quote.
fn effect(code: &str) -> Option<usize> {
    let outside_strings = code
        .split('"')
        .step_by(2)
        .flat_map(|part| part.split_inclusive(|character: char| !"<>=!+-".contains(character)));
    let acts = |word: &&str| {
        let operator = word.trim_end_matches(|character| !"<>=!+-".contains(character));
        let compares =
            ["==", "!=", "<=", ">="].iter().any(|comparison| operator.starts_with(comparison));
        !word.ends_with('\'')
            && (operator.contains("++")
                || operator.contains("--")
                || (operator.contains('=') && !compares))
    };
    outside_strings.into_iter().find(acts).map(|word| word.as_ptr().addr() - code.as_ptr().addr())
}

impl QueryParser<'_> {
    /// Of what comes next.
    fn place(&self) -> String {
        let done = &self.text[..self.text.len() - self.rest.trim_start().len()];
        format!("{}:{}", self.origin, done.chars().count() + 1)
    }

    /// Double quotes keep a file's name with spaces together.
    fn word<T>(&mut self, expected: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let (rest, mut is_quoted) = (self.rest.trim_start(), false);
        let ends = |(at, character): &(usize, char)| {
            is_quoted ^= *character == '"';
            !is_quoted && (character.is_whitespace() || (*character == '(' && *at > 0))
        };
        let (word, rest) =
            rest.split_at(rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at));
        let found = if word.is_empty() {
            "the query ends".to_owned()
        } else {
            format!("`{word}` makes no sense")
        };
        let value = read(&word.replace('"', ""));
        let value = value.ok_or_else(|| {
            Problem::new(self.place(), format!("{found} here"), format!("write {expected}"))
        })?;
        self.rest = rest;
        Ok(value)
    }

    fn takes(&mut self, keyword: &str) -> bool {
        self.word("", |word| (word == keyword).then_some(())).is_ok()
    }

    fn point(&mut self, is_avoided: bool) -> Result<Point> {
        let place = self.place();
        let (file, line) = self.word("LINE or FILE:LINE", |word| {
            let (file, line) = word
                .rsplit_once(':')
                .map_or((None, word), |(file, line)| (Some(file.to_owned()), line));
            Some((file, line.parse().ok()?))
        })?;
        let condition = self.takes("if").then(|| self.condition()).transpose()?;
        Ok(Point { file, line, condition, is_avoided, place })
    }

    /// C, up to the parenthesis that closes its first.
    fn condition(&mut self) -> Result<String> {
        let (rest, mut depth, mut quote, mut is_escaped) = (self.rest.trim_start(), 0, None, false);
        let closes = |character: char| {
            match (quote, character) {
                _ if std::mem::take(&mut is_escaped) => {}
                (Some(_), '\\') => is_escaped = true,
                (Some(open), _) if character == open => quote = None,
                (Some(_), _) => {}
                (None, '"' | '\'') => quote = Some(character),
                (None, _) => depth += i32::from(character == '(') - i32::from(character == ')'),
            }
            depth == 0
        };
        let end = if rest.starts_with('(') { rest.find(closes) } else { None };
        let end = end.ok_or_else(|| {
            Problem::new(
                self.place(),
                "the condition is not enclosed in parentheses",
                "write it as in `if (n > 3)`",
            )
        })?;
        if let Some(at) = effect(&rest[..end]) {
            self.rest = &rest[at..];
            return Err(Problem::new(
                self.place(),
                "the condition would change the run",
                "compare with `==`, and assign nothing",
            ));
        }
        self.rest = &rest[end + 1..];
        Ok(rest[1..end].to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_ends_at_its_own_parenthesis() {
        let query =
            parse("q", "from f through \"a b.c\":7 if(c == ')' && g(1)) avoid 9 count 1_000")
                .unwrap();
        let QueryAim::Route(route) = query.aim else { panic!("it is a route") };
        let points = Vec::from_iter(route.points.iter().map(|point| {
            (point.file.as_deref(), point.line, point.condition.as_deref(), point.is_avoided)
        }));
        assert_eq!(
            points,
            [(Some("a b.c"), 7, Some("c == ')' && g(1)"), false), (None, 9, None, true)]
        );
        assert_eq!(query.count, 1000);
    }

    #[test]
    fn a_criterion_may_be_for_a_function_or_some_lines() {
        let aim = |text| parse("q", text).unwrap().aim;
        assert_eq!(
            aim("cover mcdc in f"),
            QueryAim::Cover(Criterion::Mcdc, QueryRegion::Function("f".into()))
        );
        assert_eq!(
            aim("cover def-use in a.c:3-9"),
            QueryAim::Cover(Criterion::DefUse, QueryRegion::File("a.c".into(), 3..=9))
        );
    }

    #[test]
    fn an_error_has_its_column() {
        for (text, place) in [
            ("", "q:1"),
            ("cover  lines", "q:8"),
            ("cover branch in a.c:9-3", "q:17"),
            ("from 9", "q:6"),
            ("from f through", "q:15"),
            ("from f through 3 if (a", "q:21"),
            ("from f through 3 if (a != '=' && a = 7)", "q:36"),
            ("from f count 0", "q:14"),
            ("from f count 2 avoid 3", "q:16"),
        ] {
            assert_eq!(parse("q", text).unwrap_err().place, place, "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_line_is_a_query_or_is_refused_at_a_column(
            text in r#"(cover|from|)( ?(branch|f|in|through|avoid|if|count|[0-9]{1,21}|a\.c:[0-9]-?[0-9]?|[()'"\\:=é\t-])){0,12}"#,
        ) {
            if let Err(problem) = parse("q", &text) {
                let column: usize = problem.place.strip_prefix("q:").unwrap().parse().unwrap();
                proptest::prop_assert!((1..=text.len() + 1).contains(&column));
            }
        }
    }
}
