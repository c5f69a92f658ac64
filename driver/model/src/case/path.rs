//! The way from a variable to one of its parts, as tests store and show it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::identifiers::{is_identifier_char, is_name};

/// A way to a variable or a part of one, such as `rb.data[2]` or `result->next`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path {
    pub root: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Field(String),
    Arrow(String),
    /// Into an array, or through a pointer.
    Index(u64),
    /// Gives a pointer to void this type instead.
    Cast(String),
    /// From a pointer to a node: the pointers that following this field gives, as if they were an
    /// array. An index comes next, which is the number of links.
    Links(String),
    /// Never stored: the variable that stands for an index in the loop of a digest.
    Counter(String),
}

impl Path {
    pub fn new(root: impl Into<String>) -> Self {
        Self { root: root.into(), steps: Vec::new() }
    }

    pub fn then(&self, step: Step) -> Self {
        let mut longer = self.clone();
        longer.steps.push(step);
        longer
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        fn identifier(text: &str) -> Option<(String, &str)> {
            let end = text.find(|c| !is_identifier_char(c) && c != ':').unwrap_or(text.len());
            is_name(&text[..end]).then(|| (text[..end].to_owned(), &text[end..]))
        }
        let (root, mut rest) = identifier(text)?;
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let (step, after) = if let Some(after) = rest.strip_prefix(".(") {
                let (spelling, after) = after.split_once(')')?;
                (Step::cast(spelling)?, after)
            } else if let Some(after) = rest.strip_prefix("->{") {
                let (name, after) = identifier(after)?;
                (Step::Links(name), after.strip_prefix('}').filter(|after| after.starts_with('['))?)
            } else if let Some(after) = rest.strip_prefix('.') {
                identifier(after).map(|(name, after)| (Step::Field(name), after))?
            } else if let Some(after) = rest.strip_prefix("->") {
                identifier(after).map(|(name, after)| (Step::Arrow(name), after))?
            } else {
                let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
                (Step::Index(index.parse().ok()?), after)
            };
            steps.push(step);
            rest = after;
        }
        Some(Self { root, steps })
    }
}

impl Step {
    /// `None` unless the spelling is of a pointer and has only words and stars, since it becomes code.
    pub fn cast(spelling: &str) -> Option<Self> {
        let is_plain = spelling.chars().all(|c| is_identifier_char(c) || c == ' ' || c == '*');
        (is_plain && spelling.ends_with('*')).then(|| Self::Cast(spelling.to_owned()))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Field(name) => write!(f, ".{name}"),
            Step::Arrow(name) => write!(f, "->{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Cast(spelling) => write!(f, ".({spelling})"),
            Step::Links(name) => write!(f, "->{{{name}}}"),
            Step::Counter(name) => write!(f, "[{name}]"),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_read_back_as_written() {
        for text in ["a", "rb.data[2]", "result->next->é[0].x", "p.(struct n *)->{next}[40][0].x"]
        {
            assert_eq!(Path::parse(text).unwrap().to_string(), text);
        }
        for text in ["", "1a", "a.", "a[x]", "a[1", "a b", "a;system()", "a.(f(); *)", "a->{b}"] {
            assert_eq!(Path::parse(text), None, "{text}");
        }
    }
}
