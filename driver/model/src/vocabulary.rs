//! The texts in which a test spells numbers by the unit's names for them.
//!
//! Such a text is one or more terms joined by ` | `. A term is a macro or an enum constant, perhaps
//! after a minus: `MODE_READ | MODE_CREATE`, `-EINVAL`.

use std::ops::Range;

use crate::code::Code;
use crate::identifiers::is_name;

pub const FLAG_JOINT: &str = " | ";

/// The words of the log of stub calls that look like names.
const LOG_WORDS: [&str; 4] = ["ptr", "NULL", "nan", "inf"];

impl Code {
    /// The value of a text of constants.
    pub fn constant(&self, text: &str) -> Option<i128> {
        let value_of = |name: &str| {
            let mut constants =
                self.types.enums.iter().flat_map(|enumeration| &enumeration.constants);
            let defined = self.vocabulary.macros.get(name).map(|defined| defined.value);
            defined.or_else(|| constants.find(|(own, _)| own == name).map(|(_, value)| *value))
        };
        text.split(FLAG_JOINT).try_fold(0, |bits, term| match term.strip_prefix('-') {
            Some(name) => Some(bits | -value_of(name)?),
            None => Some(bits | value_of(term)?),
        })
    }
}

/// The names in a text of constants. Any other name is given as it is.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(FLAG_JOINT).map(|term| term.strip_prefix('-').unwrap_or(term))
}

/// Whether it has the form of a text of constants.
pub fn is_constants(text: &str) -> bool {
    names_in(text).all(is_name)
}

/// Where the arguments are in an entry of the log of stub calls. One that is cut short is left out.
fn argument_ranges(call: &str) -> Vec<Range<usize>> {
    let Some(open) = call.find('(') else { return Vec::new() };
    let (mut ranges, mut start) = (Vec::new(), open + 1);
    let (mut depth, mut is_in_string, mut is_escaped) = (0, false, false);
    for (at, byte) in call.bytes().enumerate().skip(start) {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'{' | b'<' => depth += 1,
            b'}' | b'>' => depth -= 1,
            b' ' if at == start => start += 1,
            b',' | b')' if depth == 0 => {
                ranges.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
    }
    ranges
}

/// The arguments of a logged call, as texts.
pub fn logged_arguments(call: &str) -> Vec<&str> {
    argument_ranges(call).into_iter().map(|range| &call[range]).collect()
}

/// Whether an argument of a logged call is spelled by name.
pub fn is_named_argument(argument: &str) -> bool {
    is_constants(argument) && names_in(argument).all(|name| !LOG_WORDS.contains(&name))
}

/// The arguments of a logged call that are spelled by name.
pub fn named_arguments(call: &str) -> Vec<&str> {
    logged_arguments(call).into_iter().filter(|argument| is_named_argument(argument)).collect()
}

/// A logged call with other texts for some arguments. `change` gets each with its index.
pub fn with_arguments(call: &str, mut change: impl FnMut(usize, &str) -> Option<String>) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for (index, range) in argument_ranges(call).into_iter().enumerate() {
        if let Some(new) = change(index, &call[range.clone()]) {
            text.extend([&call[done..range.start], &new]);
            done = range.end;
        }
    }
    text + &call[done..]
}

/// A logged call as the log itself has it, with numbers for names.
pub fn with_numbers(code: &Code, call: &str) -> String {
    with_arguments(call, |_, argument| Some(code.constant(argument)?.to_string()))
}

/// A logged call with `%d` for each of its named arguments.
pub fn with_placeholders(call: &str) -> String {
    with_arguments(call, |_, argument| is_named_argument(argument).then(|| "%d".to_owned()))
}

/// A new entry of the log, with the names of a `recorded` one wherever they still have its values.
pub fn with_recorded_names(code: &Code, call: &str, recorded: &str) -> String {
    if call.split('(').next() != recorded.split('(').next() {
        return call.to_owned();
    }
    let old = logged_arguments(recorded);
    with_arguments(call, |index, argument| {
        let name = old.get(index)?;
        (code.constant(name)?.to_string() == argument).then(|| (*name).to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_arguments_are_names() {
        let call = r#"send(A | B, "x, \"C\", y", {.d = 1, .e = 2}, <AB CD>, ptr, -inf, -E, F"#;
        assert_eq!(named_arguments(call), ["A | B", "-E"]);
        assert_eq!(with_placeholders("f(1, A, NULL)"), "f(1, %d, NULL)");
        assert!(named_arguments("PORT = 0x41").is_empty() && named_arguments("f()").is_empty());
    }
}
