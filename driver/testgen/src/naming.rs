//! Makes a test's name from the description of the goal that it is kept for.

use evocov_model::case::is_identifier_char;
use evocov_model::code::MUTANT;

const LONGEST_SLUG: usize = 56;

/// A comparison operator, and the words for its outcomes.
struct OperatorWords {
    operator: &'static str,
    holds: &'static str,
    fails: &'static str,
}

/// An operator comes before those that are prefixes of it.
const OPERATORS: [OperatorWords; 6] = [
    OperatorWords { operator: "==", holds: "equals", fails: "is_not" },
    OperatorWords { operator: "!=", holds: "is_not", fails: "equals" },
    OperatorWords { operator: "<=", holds: "at_most", fails: "above" },
    OperatorWords { operator: ">=", holds: "at_least", fails: "below" },
    OperatorWords { operator: "<", holds: "below", fails: "at_least" },
    OperatorWords { operator: ">", holds: "above", fails: "at_most" },
];

/// The text of a comparison, split at its operator.
struct SplitComparison<'a> {
    left: &'a str,
    right: &'a str,
    wording: &'static OperatorWords,
}

/// Such as `count_equals_capacity` for `rb->count == rb->capacity is true`.
pub fn slug(description: &str) -> String {
    let description = description.rsplit_once(" (#").map_or(description, |(before, _)| before);
    let (condition, outcome) = if let Some(condition) = description.strip_suffix(" is true") {
        (condition, true)
    } else if let Some(condition) = description.strip_suffix(" is false") {
        (condition, false)
    } else {
        return words(description, LONGEST_SLUG);
    };
    let half = LONGEST_SLUG / 2;
    match split_comparison(condition) {
        Some(SplitComparison { left, right, wording }) => {
            let relation = if outcome { wording.holds } else { wording.fails };
            let right = words(right, half);
            let relation = if right == "null" && relation == "equals" { "is" } else { relation };
            format!("{}_{relation}_{right}", words(left, half))
        }
        None if outcome != condition.starts_with('!') => words(condition, LONGEST_SLUG),
        None => format!("not_{}", words(condition, LONGEST_SLUG)),
    }
}

/// Such as `checks_count_1` for `mutant: rb->count + 1 with - for +`.
pub fn mutant_slug(description: &str) -> String {
    let description = description.trim_start_matches(MUTANT);
    let endings = [" with ", " left out", " negated", " off by one"].into_iter();
    let end = endings.filter_map(|ending| description.rfind(ending)).max();
    format!("checks_{}", words(&description[..end.unwrap_or(description.len())], LONGEST_SLUG / 2))
}

/// Such as `n_at_limit` for `n < LIMIT on its boundary`, and `n_just_below_limit` next to it.
pub fn boundary_slug(description: &str) -> String {
    let end = description.rfind(" on its").max(description.rfind(" next to its")).unwrap_or(0);
    let Some(SplitComparison { left, right, wording }) = split_comparison(&description[..end])
    else {
        return format!("{}_boundary", words(&description[..end], LONGEST_SLUG));
    };
    let place = match wording.operator {
        _ if description[end..].starts_with(" on") => "at",
        "<" | ">=" => "just_below",
        _ => "just_above",
    };
    format!("{}_{place}_{}", words(left, LONGEST_SLUG / 2), words(right, LONGEST_SLUG / 2))
}

/// Splits at the first comparison that is outside all brackets and literals.
fn split_comparison(text: &str) -> Option<SplitComparison<'_>> {
    let (mut depth, mut rest) = (0, text);
    while let Some(next) = rest.chars().next() {
        let skipped = ["->", "<<", ">>"]
            .iter()
            .find(|token| rest.starts_with(**token))
            .map(|token| token.len())
            .or_else(|| quoted_len(rest))
            .or_else(|| template_arguments_len(rest));
        if skipped.is_none()
            && depth == 0
            && let Some(wording) =
                OPERATORS.iter().find(|wording| rest.starts_with(wording.operator))
        {
            let left = &text[..text.len() - rest.len()];
            return Some(SplitComparison { left, right: &rest[wording.operator.len()..], wording });
        }
        depth += i32::from("([".contains(next)) - i32::from(")]".contains(next));
        rest = &rest[skipped.unwrap_or(next.len_utf8())..];
    }
    None
}

/// The length of the template arguments that `text` starts with, such as the `<1>` of
/// `get<1>(pair)`.
fn template_arguments_len(text: &str) -> Option<usize> {
    let end = text.strip_prefix('<').filter(|rest| !rest.starts_with([' ', '=']))?.find(">(")?;
    (!text[..=end].ends_with([' ', '-'])).then_some(end + 2)
}

/// The length of the literal that `text` starts with.
fn quoted_len(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|character| matches!(character, '"' | '\''))?;
    let mut is_escaped = true;
    let mut ends = |c: char| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = c == '\\' && !was_escaped;
        c == quote && !was_escaped
    };
    text.char_indices().find(|(_, c)| ends(*c)).map(|(at, _)| at + 1)
}

/// The names, numbers and characters in some code, without the objects that fields are of.
fn words(text: &str, most: usize) -> String {
    let (mut words, mut rest): (Vec<String>, _) = (Vec::new(), text.trim());
    while let Some(next) = rest.chars().next() {
        let mut len = rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len());
        if len > 0 {
            let is_owner = !next.is_numeric()
                && [".", "->"].iter().any(|token| rest[len..].starts_with(token));
            if !is_owner {
                words.push(
                    rest[..len].replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_lowercase(),
                );
            }
        } else if next == '\''
            && let Some(quoted) = quoted_len(rest)
        {
            words.push(character(&rest[1..quoted - 1]));
            len = quoted;
        } else {
            if next == '-' && rest[1..].starts_with(|c: char| c.is_ascii_digit()) {
                words.push("minus".to_owned());
            }
            len = next.len_utf8();
        }
        rest = &rest[len..];
    }
    let mut slug = String::new();
    for word in words.iter().flat_map(|word| word.split('_')).filter(|word| !word.is_empty()) {
        if !slug.is_empty() && slug.len() + word.len() >= most {
            break;
        }
        if !slug.is_empty() {
            slug.push('_');
        }
        slug.extend(word.chars().take(most));
    }
    if slug.is_empty() { "value".to_owned() } else { slug }
}

fn character(spelling: &str) -> String {
    const NAMES: &str = r#"\0=nul \n=newline \r=return \t=tab \\=backslash \'=apostrophe \"=quote "=quote ,=comma .=dot
        :=colon ;=semicolon -=minus +=plus *=star /=slash _=underscore [=left_bracket ]=right_bracket
        {=left_brace }=right_brace (=left_paren )=right_paren <=less >=greater ==equals_sign #=hash %=percent
        &=ampersand |=bar !=bang ?=question_mark @=at $=dollar ^=caret ~=tilde"#;
    let named =
        NAMES.split_whitespace().find_map(|pair| pair.strip_prefix(spelling)?.strip_prefix('='));
    let plain = || spelling.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_lowercase();
    if spelling == " " { "space".to_owned() } else { named.map_or_else(plain, str::to_owned) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_which_edge_or_fault_it_is_about() {
        assert_eq!(boundary_slug("n < LIMIT on its boundary (#2)"), "n_at_limit");
        assert_eq!(boundary_slug("n <= LIMIT next to its boundary"), "n_just_above_limit");
        assert_eq!(mutant_slug("mutant: rb->count + 1 with - for +"), "checks_count_1");
    }

    #[test]
    fn a_name_says_what_held() {
        for (description, name) in [
            ("rb->count == rb->capacity is true", "count_equals_capacity"),
            ("n >> 2 < LIMIT is false (#2)", "n_2_at_least_limit"),
            ("p != NULL is false", "p_is_null"),
            ("!ch->ctl.enabled is true", "not_enabled"),
            ("ready(a < b) is false", "not_ready_a_b"),
            ("*s == '<' is true", "s_equals_less"),
            ("c is '\\''", "c_is_apostrophe"),
            ("speed > -400 is true", "speed_above_minus_400"),
            ("lever matches no case", "lever_matches_no_case"),
            ("größe is true", "gr_e"),
        ] {
            assert_eq!(slug(description), name);
        }
    }
}
