//! The mutants of a string literal that is passed to the C library: a set of characters without one
//! of them, a keyword without its last, or a format that prints less.
//!
//! No change lets the library read or write more than it did, or take an argument as another type.

/// Of a larger set, only so many characters are dropped, spread over all of it.
const MOST_OF_A_SET: usize = 6;
const MOST_OF_A_FORMAT: usize = 3;

/// The functions that take a set of characters, with the index of that argument.
const SETS: [(&str, usize); 8] = [
    ("strchr", 0),
    ("memchr", 0),
    ("strspn", 1),
    ("strcspn", 1),
    ("strpbrk", 1),
    ("strtok", 1),
    ("strtok_r", 1),
    ("strsep", 1),
];
const COMPARISONS: [&str; 6] =
    ["strcmp", "strncmp", "strcasecmp", "strncasecmp", "memcmp", "strstr"];
/// The functions that take a format, with the index of that argument.
const FORMATS: [(&str, usize); 6] = [
    ("printf", 0),
    ("fprintf", 1),
    ("dprintf", 1),
    ("sprintf", 1),
    ("asprintf", 1),
    ("snprintf", 2),
];

/// What may take the place of `text` as the argument `index` of a library function.
pub fn changes(function: &str, index: usize, text: &[u8]) -> Vec<Vec<u8>> {
    let without = |at: usize| [&text[..at], &text[at + 1..]].concat();
    if text.is_empty() || text.contains(&0) {
        Vec::new()
    } else if SETS.contains(&(function, index)) {
        let (count, last) = (text.len().min(MOST_OF_A_SET), text.len() - 1);
        (0..count).map(|step| without(step * last / (count - 1).max(1))).collect()
    } else if COMPARISONS.contains(&function) {
        vec![without(text.len() - 1)]
    } else if FORMATS.contains(&(function, index)) {
        formats(text)
    } else {
        Vec::new()
    }
}

fn formats(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut changed, mut at) = (Vec::new(), 0);
    while let Some(skipped) = text[at..].iter().position(|byte| *byte == b'%') {
        let start = at + skipped + 1;
        let is_modifier = |byte: &&u8| b"-+ #'.*$0123456789hljztL".contains(*byte);
        let end = start + text[start..].iter().take_while(is_modifier).count() + 1;
        let Some(Ok(conversion)) = text.get(start..end).map(str::from_utf8) else { break };
        for new in conversions(conversion) {
            changed.push([&text[..start], new.as_bytes(), &text[end..]].concat());
        }
        at = end;
    }
    changed.truncate(MOST_OF_A_FORMAT);
    changed
}

/// Others for one conversion, such as `-8.3f`, which is given without its `%`.
fn conversions(conversion: &str) -> Vec<String> {
    fn digits(text: &str) -> (&str, &str) {
        text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
    }
    if conversion.contains(['*', '$']) {
        return Vec::new();
    }
    let (body, letter) = conversion.split_at(conversion.len() - 1);
    let after_flags = body.trim_start_matches(['-', '+', ' ', '#', '\'', '0']);
    let flags = &body[..body.len() - after_flags.len()];
    let (width, after_width) = digits(after_flags);
    let (precision, size) = match after_width.strip_prefix('.').map(digits) {
        Some((precision, size)) => (precision.parse::<u32>().ok(), size),
        None => ("eEfFgG".contains(letter).then_some(6), after_width),
    };
    let mut others = Vec::new();
    // `%.0g` prints what `%.1g` does.
    let least = u32::from("gG".contains(letter));
    if let Some(precision) = precision.filter(|precision| *precision > least) {
        others.push(format!("{flags}{width}.{}{size}{letter}", precision - 1));
    }
    if let Ok(width @ 2..) = width.parse::<u32>() {
        others.push(format!("{flags}{}{after_width}{letter}", width - 1));
    }
    match letter {
        "x" => others.push(format!("{body}X")),
        "X" | "u" | "o" => others.push(format!("{body}x")),
        _ => {}
    }
    others
}

#[cfg(test)]
mod tests {
    fn changes(function: &str, index: usize, text: &str) -> Vec<String> {
        let all = super::changes(function, index, text.as_bytes()).into_iter();
        all.map(|bytes| String::from_utf8(bytes).unwrap()).collect()
    }

    #[test]
    fn a_literal_changes_as_its_function_allows() {
        assert_eq!(changes("strchr", 0, ",;|"), [";|", ",|", ",;"]);
        assert_eq!(changes("strspn", 1, "0123456789abcdef").len(), 6);
        assert_eq!(changes("strcmp", 1, "on"), ["o"]);
        assert_eq!(changes("snprintf", 2, "%s=%g%%"), ["%s=%.5g%%"]);
        assert_eq!(changes("sprintf", 1, "u%04lx"), ["u%03lx", "u%04lX"]);
        assert!(
            changes("printf", 0, "%*.2f %d %").is_empty() && changes("printf", 1, "%x").is_empty()
        );
    }
}
