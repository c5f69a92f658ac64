//! The orders in which some functions may be called.

use std::collections::VecDeque;

use super::Words;

/// An automaton that starts in state 0. Any way through it can be completed to match the pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Protocol {
    pub pattern: Words,
    pub functions: Vec<String>,
    /// By state and function; `None` where the call is not allowed.
    pub next: Vec<Vec<Option<usize>>>,
}

impl Protocol {
    pub fn function(&self, name: &str) -> Option<usize> {
        self.functions.iter().position(|function| function == name)
    }

    /// The state after so many calls to one function.
    pub fn after(&self, mut state: usize, function: usize, times: u32) -> Option<usize> {
        for _ in 0..times {
            match self.next[state][function]? {
                same if same == state => break,
                next => state = next,
            }
        }
        Some(state)
    }

    /// Whether these calls, each with its count, start a match. Those to other functions do not count.
    pub fn allows<'a>(&self, calls: impl Iterator<Item = (&'a str, u32)>) -> bool {
        let mut own = calls.filter_map(|(name, times)| Some((self.function(name)?, times)));
        own.try_fold(0, |state, (function, times)| self.after(state, function, times)).is_some()
    }

    /// A breadth-first search for the fewest calls to functions that can be called after which `wanted` is allowed.
    pub fn way_to(
        &self,
        state: usize,
        wanted: usize,
        can_call: impl Fn(usize) -> bool,
    ) -> Option<Vec<usize>> {
        let (mut pending, mut is_seen) =
            (VecDeque::from([(state, Vec::new())]), vec![false; self.next.len()]);
        while let Some((state, way)) = pending.pop_front() {
            if self.next[state][wanted].is_some() {
                return Some(way);
            }
            for (function, next) in self.next[state].iter().enumerate() {
                if let Some(next) = *next
                    && can_call(function)
                    && !is_seen[next]
                {
                    is_seen[next] = true;
                    pending.push_back((next, [&way[..], &[function]].concat()));
                }
            }
        }
        None
    }
}
