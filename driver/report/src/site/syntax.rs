//! Cuts source text into lines, and those into comments, literals, keywords and the rest.

use std::sync::LazyLock;

use regex_lite::Regex;

const CLASSES: [&str; 4] = ["comment", "literal", "directive", "keyword"];

/// A group for each class, and a last choice that passes over other words whole.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = "break|case|const|continue|default|do|else|enum|extern|for|goto|if|inline|return|sizeof|static|struct|switch|typedef|union|volatile|while";
    let (comment, quoted) = (r"(?s:/\*.*?\*/)|//.*", r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#);
    Regex::new(&format!(r"({comment})|({quoted}|\d[\w.]*)|(#[ \t]*\w+)|((?:{keywords})\b)|\w+"))
        .expect("the pattern is valid")
});

/// Pieces of text, each with its class or an empty one.
pub type HighlightedLine = Vec<(&'static str, String)>;

pub fn lines(text: &str) -> Vec<HighlightedLine> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = text.strip_suffix('\n').unwrap_or(&text);
    let (mut lines, mut done) = (vec![HighlightedLine::new()], 0);
    let mut add = |class, piece: &str| {
        for (number, part) in piece.split('\n').enumerate() {
            if number > 0 {
                lines.push(HighlightedLine::new());
            }
            if !part.is_empty()
                && let Some(line) = lines.last_mut()
            {
                line.push((class, part.to_owned()));
            }
        }
    };
    for groups in TOKEN.captures_iter(text) {
        if let Some((class, token)) =
            CLASSES.into_iter().zip(1..).find_map(|(class, at)| Some((class, groups.get(at)?)))
        {
            add("", &text[done..token.start()]);
            add(class, token.as_str());
            done = token.end();
        }
    }
    add("", &text[done..]);
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comment_may_span_lines_and_a_string_may_look_like_one() {
        let lines = super::lines("\u{feff}if (iffy) /* a\r\n b */ f(\"/*\", 1);\r\n");
        let pieces = |at: usize| {
            Vec::from_iter(lines[at].iter().map(|(class, text)| (*class, text.as_str())))
        };
        assert_eq!(lines.len(), 2);
        assert_eq!(pieces(0), [("keyword", "if"), ("", " (iffy) "), ("comment", "/* a")]);
        assert_eq!(pieces(1)[..3], [("comment", " b */"), ("", " f("), ("literal", "\"/*\"")]);
    }
}
