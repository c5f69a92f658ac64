//! Tells the tests of overloads apart by the types in which their signatures differ.

use evocov_model::case::is_identifier_char;
use evocov_model::scope::Scope;

/// Longer words would leave a name no room to say what happens.
const LONGEST_WORDS: usize = 28;

/// What follows the function's name in that of a test, such as `_of_unsigned_int` or `_const`.
pub fn suffix(scope: &Scope, function: &str) -> String {
    let names = scope.callables.iter().map(|callable| callable.declaration.name.as_str());
    suffix_among(function, names)
}

/// The parts of a name such as `Ring::push(int, bool) const`.
struct Overload<'a> {
    name: &'a str,
    parameters: Vec<&'a str>,
    is_const: bool,
}

impl<'a> Overload<'a> {
    fn of(function: &'a str) -> Option<Self> {
        let (start, qualifiers) = function.rsplit_once(')')?;
        let (name, list) = start.rsplit_once('(')?;
        let parameters = list.split(", ").filter(|ty| !ty.is_empty()).collect();
        Some(Self { name, parameters, is_const: qualifiers.contains("const") })
    }
}

fn suffix_among<'a>(function: &str, all: impl Iterator<Item = &'a str>) -> String {
    let Some(own) = Overload::of(function) else { return String::new() };
    let others = all.filter(|other| *other != function).filter_map(Overload::of);
    let others = Vec::from_iter(others.filter(|other| other.name == own.name));
    let mut words = Vec::new();
    for (at, ty) in own.parameters.iter().enumerate() {
        if others.iter().any(|other| other.parameters.get(at) != Some(ty)) {
            let parts = ty.split(' ').filter_map(|part| part.rsplit("::").next());
            let parts = parts.flat_map(|part| part.split(|letter| !is_identifier_char(letter)));
            words.extend(parts.filter(|word| !["", "const"].contains(word)));
        }
    }
    while words.join("_").len() > LONGEST_WORDS {
        words.pop();
    }
    let mut suffix = String::new();
    if !words.is_empty() {
        suffix = format!("_of_{}", words.join("_").to_lowercase());
    }
    if own.is_const && others.iter().any(|other| other.parameters == own.parameters) {
        suffix += "_const";
    }
    suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overload_is_named_after_what_the_others_lack() {
        let all = [
            "Node::set(const char *, unsigned int)",
            "Node::set(const char *, const std::string &)",
            "Node::parent()",
            "Node::parent() const",
            "Node::size() const",
            "node_count",
        ];
        let suffixes = all.map(|function| suffix_among(function, all.into_iter()));
        assert_eq!(suffixes, ["_of_unsigned_int", "_of_string", "", "_const", "", ""]);
    }
}
