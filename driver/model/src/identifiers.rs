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
