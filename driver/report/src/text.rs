//! Text from sources and programs, made fit to show.

/// Control characters, and those that XML forbids, become visible escapes. Lines are kept.
pub(crate) fn printable(text: &str) -> String {
    visible(text).replace('\t', "    ")
}

/// The same with tabs kept. Marks of direction go too, since they make code read as other code.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => shown.push(c),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                shown.push_str(&format!("\\u{:04X}", c as u32))
            }
            _ if c.is_control() => shown.push_str(&format!("\\x{:02X}", c as u32)),
            _ => shown.push(c),
        }
    }
    shown
}

pub(crate) fn one_line(text: &str) -> String {
    printable(text.trim_end()).replace('\n', " ")
}

/// One line of at most `width` characters. It is the middle that goes, because a scenario ends
/// with its call and a diagnostic with its point.
pub(crate) fn shorten(text: &str, width: usize) -> String {
    const GAP: &str = " ... ";
    let chars: Vec<char> = one_line(text).chars().collect();
    if chars.len() <= width {
        return String::from_iter(chars);
    }
    let kept = width.saturating_sub(GAP.len());
    let (head, tail) = (&chars[..kept / 2], &chars[chars.len() - kept.div_ceil(2)..]);
    String::from_iter(head) + GAP + &String::from_iter(tail)
}

/// Such as `1 test` or `2 tests`.
pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// With an exponent only where there would be very many digits.
pub(crate) fn distance(distance: f64) -> String {
    format!("{:?}", distance as f32).trim_end_matches(".0").to_owned()
}

/// Such as `12,500`.
pub(crate) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// The paragraphs that have any lines, with a blank line between them. Each line is made
/// printable here, so that no caller can forget to.
pub(crate) fn paragraphs(paragraphs: impl IntoIterator<Item = Vec<String>>) -> String {
    let join =
        |lines: Vec<String>| lines.iter().map(|line| one_line(line) + "\n").collect::<String>();
    let filled = paragraphs.into_iter().filter(|lines| !lines.is_empty());
    filled.map(join).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(printable("é\0\x1b[1m\r\n\u{9b}\u{ffff}"), "é\\x00\\x1B[1m\n\\x9B\\uFFFF");
        assert_eq!(one_line("a\nb\n"), "a b");
    }

    #[test]
    fn long_text_keeps_both_ends() {
        assert_eq!(shorten("àbcdefghij", 10), "àbcdefghij");
        assert_eq!(shorten("àbcdefghijé", 10), "àb ... ijé");
    }
}
