//! Puts the description of a goal into words that can stand in a name.

use evocov_model::case::is_identifier_char;

const LONGEST_SLUG: usize = 56;

/// The words of casts, which say nothing of a condition.
const TYPE_WORDS: [&str; 9] =
    ["char", "const", "double", "int", "long", "short", "struct", "unsigned", "void"];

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
    OperatorWords { operator: "<=", holds: "is_at_most", fails: "is_above" },
    OperatorWords { operator: ">=", holds: "is_at_least", fails: "is_below" },
    OperatorWords { operator: "<", holds: "is_below", fails: "is_at_least" },
    OperatorWords { operator: ">", holds: "is_above", fails: "is_at_most" },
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
    if let Some(SplitComparison { left, right, wording }) = split_comparison(condition) {
        let relation = if outcome { wording.holds } else { wording.fails };
        let is_constant =
            !right.trim().starts_with(char::is_lowercase) || right.contains(char::is_uppercase);
        let relation = if is_constant && relation == "equals" { "is" } else { relation };
        return format!("{}_{relation}_{}", words(left, half), words(right, half));
    }
    let holds = outcome != condition.starts_with('!');
    if let Some((flags, mask)) = condition.split_once(" & ") {
        let relation = if holds { "has" } else { "lacks" };
        return format!("{}_{relation}_{}", words(flags, half), words(mask, half));
    }
    let subject = words(condition, LONGEST_SLUG);
    let is_sentence = subject.split('_').any(|word| ["is", "has", "can"].contains(&word));
    match (is_sentence, condition.ends_with(')'), holds) {
        (true, _, true) => subject,
        (true, _, false) => format!("not_{subject}"),
        (false, true, _) => format!("{subject}_is_{holds}"),
        (false, false, true) => format!("{subject}_is_set"),
        (false, false, false) => format!("{subject}_is_unset"),
    }
}

/// Such as `n_is_at_limit` for `n < LIMIT on its boundary`, and `n_is_just_below_limit` next to it.
pub fn boundary_slug(description: &str) -> String {
    let end = description.rfind(" on its").max(description.rfind(" next to its")).unwrap_or(0);
    let Some(SplitComparison { left, right, wording }) = split_comparison(&description[..end])
    else {
        return format!("{}_is_at_its_boundary", words(&description[..end], LONGEST_SLUG));
    };
    let place = match wording.operator {
        _ if description[end..].starts_with(" on") => "at",
        "<" | ">=" => "just_below",
        _ => "just_above",
    };
    format!("{}_is_{place}_{}", words(left, LONGEST_SLUG / 2), words(right, LONGEST_SLUG / 2))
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

/// The names, numbers and characters in some code, without the objects that fields are of. Of a
/// call with several arguments, only the strings are kept.
pub fn words(text: &str, most: usize) -> String {
    let (mut words, mut rest): (Vec<String>, _) = (Vec::new(), text.trim());
    let text = rest;
    while let Some(next) = rest.chars().next() {
        let mut len = rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len());
        if len > 0 {
            let is_owner = !next.is_numeric()
                && [".", "->"].iter().any(|token| rest[len..].starts_with(token));
            let word = &rest[..len];
            let is_mask = word.starts_with("0x") && text[..text.len() - rest.len()].ends_with("& ");
            if !is_owner && !is_mask && !TYPE_WORDS.contains(&word) && !word.ends_with("_t") {
                words.push(snake_case(word));
            }
            if let Some(arguments) = several_arguments(&rest[len..]) {
                words.extend(arguments.split('"').skip(1).step_by(2).map(snake_case));
                len += arguments.len();
            }
        } else if next == '\''
            && let Some(quoted) = quoted_len(rest)
        {
            words.push(character(&rest[1..quoted - 1]));
            len = quoted;
        } else {
            if next == '-' && rest[1..].starts_with(|c: char| c.is_ascii_digit() || c == ' ') {
                words.push("minus".to_owned());
            } else if rest.starts_with(" + 0)") {
                rest = &rest[" + 0".len()..];
            } else if rest.starts_with(" + ") {
                words.push("plus".to_owned());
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

/// The parentheses that `text` starts with, if they have a comma.
fn several_arguments(text: &str) -> Option<&str> {
    let mut depth = 0;
    let end = text.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth <= 0
    })?;
    text.get(..=end).filter(|arguments| arguments.starts_with('(') && arguments.contains(','))
}

/// Such as `is_reference` for `IsReference`. A prefix such as `cJSON` stays one word.
pub fn snake_case(name: &str) -> String {
    let letters = Vec::from_iter(name.chars());
    let mut text = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        if at > 0 && letter.is_ascii_uppercase() && is_lower(at - 1) && is_lower(at + 1) {
            text.push('_');
        }
        text.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' });
    }
    text
}

/// The name of a character, given as it stands between single quotes.
pub fn character(spelling: &str) -> String {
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
    fn a_name_says_which_edge_it_is_about() {
        assert_eq!(boundary_slug("n < LIMIT on its boundary (#2)"), "n_is_at_limit");
        assert_eq!(boundary_slug("n <= LIMIT next to its boundary"), "n_is_just_above_limit");
    }

    #[test]
    fn a_name_says_what_held() {
        for (description, name) in [
            ("rb->count == rb->capacity is true", "count_equals_capacity"),
            ("n + 2 < (size_t)LIMIT is false (#2)", "n_plus_2_is_at_least_limit"),
            ("p != NULL is false", "p_is_null"),
            ("!ch->ctl.enabled is true", "enabled_is_unset"),
            ("ready(a < b, c) is false", "ready_is_false"),
            ("isOpen(door) is false", "not_is_open_door"),
            ("strcmp(word, \"on\") == 0 is true", "strcmp_on_is_0"),
            ("item->type & cJSON_IsReference is false", "type_lacks_cjson_is_reference"),
            ("(item->type & 0xFF) == KIND is true", "type_is_kind"),
            ("*s == '<' is true", "s_is_less"),
            ("c is '\\''", "c_is_apostrophe"),
            ("speed > -400 is true", "speed_is_above_minus_400"),
            ("lever matches no case", "lever_matches_no_case"),
            ("größe is true", "gr_e_is_set"),
        ] {
            assert_eq!(slug(description), name);
        }
    }
}
