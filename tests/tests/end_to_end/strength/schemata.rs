//! Writes the mutants of a report into a source as text edits, all at once. The environment
//! variable `MUTANT` chooses one of them when the program starts.

use std::ops::Range;

/// It stands on the first line, which keeps the others' numbers. It needs no library function,
/// since those of the code under test are redirected.
const PRELUDE: &str = "static int chosen_mutant; \
    __attribute__((constructor(101))) static void choose_mutant(int n, char **a, char **variable) { \
    for ((void)n, (void)a; *variable; variable++) { \
    const char *name = \"MUTANT=\", *text = *variable; \
    while (*name && *name == *text) name++, text++; \
    while (!*name && *text) chosen_mutant = chosen_mutant * 10 + *text++ - '0'; } } ";

pub struct Mutant {
    /// From 1.
    pub number: usize,
    pub line: usize,
    /// As a report words it.
    pub description: String,
}

/// What takes the place of some bytes of a line.
struct Edit {
    number: usize,
    bytes: Range<usize>,
    mutated: String,
    /// What gives the original the same type.
    conversion: &'static str,
}

pub fn with_mutants(source: &str, mutants: &[&Mutant]) -> String {
    let mut text = PRELUDE.to_owned();
    for (line, number) in source.lines().zip(1..) {
        let own = mutants.iter().filter(|mutant| mutant.line == number);
        let mut edits = Vec::from_iter(own.map(|mutant| edit(line, mutant)));
        edits.sort_by_key(|edit| (edit.bytes.start, std::cmp::Reverse(edit.bytes.end)));
        text += &render(line, 0..line.len(), &edits);
        text += "\n";
    }
    text
}

/// `edits` lie within `bytes`, and each comes before those that it contains.
fn render(line: &str, bytes: Range<usize>, edits: &[Edit]) -> String {
    let Some((Edit { number, bytes: own, mutated, conversion }, rest)) = edits.split_first() else {
        return line[bytes].to_owned();
    };
    let (inner, later) = rest.split_at(rest.partition_point(|edit| edit.bytes.start < own.end));
    let (original, after) =
        (render(line, own.clone(), inner), render(line, own.end..bytes.end, later));
    let before = &line[bytes.start..own.start];
    format!("{before}(chosen_mutant == {number} ? {mutated} : {conversion}({original})){after}")
}

/// Does what docs/strength.md says that a mutant's words mean.
fn edit(line: &str, mutant: &Mutant) -> Edit {
    let words = mutant.description.trim_start_matches("mutant: ").split(" (#").next().unwrap();
    let edit =
        |bytes, mutated, conversion| Edit { number: mutant.number, bytes, mutated, conversion };
    let find = |text| find_once(line, 0..line.len(), text);
    if let Some(statement) = words.strip_suffix(" left out") {
        return edit(find(statement), "(void)0".to_owned(), "(void)");
    }
    if let Some((condition, outcome)) = words.rsplit_once(" always ") {
        let value = u8::from(outcome == "true");
        return edit(find(condition), format!("((void)({condition}), {value})"), "!!");
    }
    if let Some(comparison) = words.strip_suffix(" off by one") {
        let shifts = [("<", -1), ("<=", 1), (">", 1), (">=", -1)];
        let mutated = shifts.iter().find_map(|(operator, shift)| {
            let (left, right) = comparison.split_once(&format!(" {operator} "))?;
            Some(format!("(long long)({left}) {operator} (long long)({right}) + {shift}"))
        });
        return edit(find(comparison), mutated.unwrap(), "");
    }
    let (context, change) = words.rsplit_once(" with ").unwrap();
    let (new, old) = change.split_once(" for ").unwrap();
    if new.starts_with('"') {
        return edit(find(old), format!("{new} \"\\0\""), "");
    }
    if new.starts_with(|first: char| first.is_ascii_digit()) {
        let is_quoted = context != "return" && context != "the initial value";
        let within = match context {
            _ if is_quoted => find(context),
            "return" => 0..line.len(),
            _ => 0..line.find(';').unwrap(),
        };
        return edit(find_once(line, within, old), new.to_owned(), "");
    }
    let (left, right) = context.rsplit_once(&format!(" {old} ")).unwrap();
    edit(find(context), format!("(({left}) {new} ({right}))"), "")
}

/// The one place where a text stands, other than within a longer word.
fn find_once(line: &str, within: Range<usize>, text: &str) -> Range<usize> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let places = line[within.clone()].match_indices(text).map(|(start, _)| within.start + start);
    let mut places = Vec::from_iter(places.map(|start| start..start + text.len()));
    places.retain(|place| {
        !line[..place.start].ends_with(is_word) && !line[place.end..].starts_with(is_word)
    });
    assert_eq!(places.len(), 1, "`{text}` must stand once in `{line}`");
    places.remove(0)
}
