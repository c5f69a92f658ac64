//! Names that must differ from all others.

/// The first that is free of `wish`, and then of `wish` with the `joint` and a number from 2 up.
pub fn free_name(wish: &str, joint: &str, is_free: impl FnMut(&String) -> bool) -> String {
    let numbered = (2u64..).map(|number| format!("{wish}{joint}{number}"));
    let mut names = std::iter::once(wish.to_owned()).chain(numbered);
    names.find(is_free).expect("there is no end of numbers")
}
