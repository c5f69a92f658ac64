//! Chooses few candidates that cover many goals.

use std::collections::BTreeSet;

use crate::explore::Candidate;

/// A candidate, and the goals that it alone is relied on for.
pub struct Choice<'a> {
    pub function: usize,
    pub candidate: &'a Candidate,
    pub duties: Vec<u32>,
}

/// Covers what it can of `open`, greedily, then drops each choice that later ones made needless.
/// A plain candidate is worth a little more than one that takes an extra goal by being elaborate.
pub fn select<'a>(candidates: &[(usize, &'a Candidate)], open: &BTreeSet<u32>) -> Vec<Choice<'a>> {
    let (mut left, mut chosen) = (open.clone(), Vec::new());
    loop {
        let merit = |at: usize| {
            candidates[at].1.goals.iter().filter(|goal| left.contains(goal)).count() * (1 << 24)
                / (candidates[at].1.cost + 16)
        };
        let Some(best) =
            (0..candidates.len()).rev().max_by_key(|at| merit(*at)).filter(|at| merit(*at) > 0)
        else {
            break;
        };
        left.retain(|goal| candidates[best].1.goals.binary_search(goal).is_err());
        chosen.push(candidates[best]);
    }
    for at in (0..chosen.len()).rev() {
        let is_shared = |goal: &u32| {
            // A far more elaborate test is no substitute.
            chosen.iter().enumerate().any(|(other, it)| {
                other != at
                    && it.1.cost < chosen[at].1.cost + 256
                    && it.1.goals.binary_search(goal).is_ok()
            })
        };
        if chosen[at].1.goals.iter().filter(|goal| open.contains(goal)).all(is_shared) {
            chosen.remove(at);
        }
    }
    let mut left = open.clone();
    let choice = |(function, candidate): (usize, &'a Candidate)| Choice {
        function,
        candidate,
        duties: candidate.goals.iter().copied().filter(|goal| left.remove(goal)).collect(),
    };
    chosen.into_iter().map(choice).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_that_others_make_needless_is_dropped() {
        let goals: [&[u32]; 4] = [&[2, 3, 4, 5], &[1, 2, 3], &[4, 5, 6], &[9]];
        let candidates = goals.map(|goals| Candidate {
            input: Default::default(),
            steps: 0,
            cost: 0,
            goals: goals.to_vec(),
        });
        let candidates: Vec<_> = candidates.iter().enumerate().collect();
        let chosen = select(&candidates, &(1..=7).collect());
        let duties: Vec<_> = chosen.iter().map(|it| (it.function, &it.duties[..])).collect();
        assert_eq!(duties, [(1, goals[1]), (2, goals[2])]);
    }
}
