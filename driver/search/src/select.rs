//! Chooses few candidates that cover many goals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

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
    let mut chosen = cover(candidates, open);
    let mut takers = BTreeMap::<u32, Vec<usize>>::new();
    for (at, (_, candidate)) in chosen.iter().enumerate() {
        candidate
            .goals
            .iter()
            .filter(|it| open.contains(it))
            .for_each(|goal| takers.entry(*goal).or_default().push(at));
    }
    let mut is_kept = vec![true; chosen.len()];
    for (at, (_, own)) in chosen.iter().enumerate().rev() {
        // A far more elaborate test is no substitute.
        let stands_in = |other: &usize| {
            *other != at && is_kept[*other] && chosen[*other].1.cost < own.cost + 256
        };
        is_kept[at] = !own
            .goals
            .iter()
            .filter_map(|goal| takers.get(goal))
            .all(|it| it.iter().any(stands_in));
    }
    let mut is_kept = is_kept.into_iter();
    chosen.retain(|_| is_kept.next() == Some(true));
    let mut left = open.clone();
    let choice = |(function, candidate): (usize, &'a Candidate)| Choice {
        function,
        candidate,
        duties: candidate.goals.iter().copied().filter(|goal| left.remove(goal)).collect(),
    };
    chosen.into_iter().map(choice).collect()
}

/// Of equally good candidates the first is taken. A merit only falls, so only the best needs renewing.
fn cover<'a>(
    candidates: &[(usize, &'a Candidate)],
    open: &BTreeSet<u32>,
) -> Vec<(usize, &'a Candidate)> {
    let (mut is_left, mut chosen) =
        (vec![false; open.last().map_or(0, |it| *it as usize + 1)], Vec::new());
    open.iter().for_each(|goal| is_left[*goal as usize] = true);
    let mut merits =
        BinaryHeap::from_iter((0..candidates.len()).map(|at| (usize::MAX, Reverse(at))));
    while let Some((_, Reverse(at))) = merits.pop() {
        let candidate = candidates[at].1;
        let goals =
            || candidate.goals.iter().map(|it| *it as usize).filter(|it| *it < is_left.len());
        let renewed = (
            goals().filter(|it| is_left[*it]).count() * (1 << 24) / (candidate.cost + 16),
            Reverse(at),
        );
        if renewed.0 > 0 && merits.peek().is_some_and(|next| *next > renewed) {
            merits.push(renewed);
        } else if renewed.0 > 0 {
            Vec::from_iter(goals()).into_iter().for_each(|it| is_left[it] = false);
            chosen.push(candidates[at]);
        }
    }
    chosen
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
            uses_unset: false,
            goals: goals.to_vec(),
        });
        let candidates: Vec<_> = candidates.iter().enumerate().collect();
        let chosen = select(&candidates, &(1..=7).collect());
        let duties: Vec<_> = chosen.iter().map(|it| (it.function, &it.duties[..])).collect();
        assert_eq!(duties, [(1, goals[1]), (2, goals[2])]);
    }
}
