//! What an identifier is, and how to make one.

/// `preferred` if it is free, or else that with the `joint` and the first number from 2 up that is.
pub fn free_name(preferred: &str, joint: &str, is_free: impl FnMut(&String) -> bool) -> String {
    let numbered = (2u64..).map(|number| format!("{preferred}{joint}{number}"));
    let mut names = std::iter::once(preferred.to_owned()).chain(numbered);
    names.find(is_free).expect("there is no end of numbers")
}

pub fn is_identifier_char(c: char) -> bool {
    c == '_' || c == '$' || c.is_alphanumeric()
}

pub fn is_identifier(text: &str) -> bool {
    text.chars().next().is_some_and(|c| !c.is_numeric()) && text.chars().all(is_identifier_char)
}

/// An identifier, which in C++ may be qualified.
pub fn is_name(text: &str) -> bool {
    text.split("::").all(is_identifier)
}

/// An identifier made of the words of a name.
pub fn identifier(name: &str) -> String {
    Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()))
        .join("_")
}

/// A text of code with what `replace` gives for each identifier. Quoted text stays as it is.
pub fn replace_names(text: &str, mut replace: impl FnMut(&str) -> String) -> String {
    let (mut replaced, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' | '\'' => quoted_length(rest),
            _ if is_identifier_char(first) => {
                rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len())
            }
            _ => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(length);
        replaced += &if is_identifier(piece) { replace(piece) } else { piece.to_owned() };
        rest = after;
    }
    replaced
}

/// What two texts of code share if they differ only in names.
pub fn without_names(text: &str) -> String {
    replace_names(text, |_| "_".to_owned())
}

/// The length of the literal that a text starts with, with its quotes.
pub fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}
