//! Chooses few inputs that cover many goals: a greedy weighted set cover, evaluated lazily, and
//! then a pass that drops what has become redundant.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use evocov_executor::ENVIRONMENT;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_search::corpus::CoveringInput;

/// It is added to each input's cost, so that a plain input is worth only a little more than one
/// that takes an extra goal by being elaborate.
const COST_OF_ANY_TEST: usize = 16;
/// An input does not make another redundant if it costs so much more: it is a far more elaborate test.
const COSTLIER_THAN_A_SUBSTITUTE: usize = 256;
/// Merits are integers, so that they compare alike everywhere.
const MERIT_OF_A_GOAL: usize = 1 << 24;

/// An input, with the function whose search found it.
#[derive(Clone, Copy)]
pub(crate) struct OfferedInput<'a> {
    pub function: FunctionId,
    pub covering: &'a CoveringInput,
}

pub(crate) struct Pick<'a> {
    pub function: FunctionId,
    pub covering: &'a CoveringInput,
    /// The goals that it alone is relied on for, sorted.
    pub duties: Vec<GoalId>,
}

/// Covers what it can of `open`.
pub(crate) fn select<'a>(offers: &[OfferedInput<'a>], open: &BTreeSet<GoalId>) -> Vec<Pick<'a>> {
    let open = Vec::from_iter(open.iter().copied());
    let open_places = |offer: &OfferedInput| {
        Vec::from_iter(offer.covering.goals.iter().filter_map(|goal| open.binary_search(goal).ok()))
    };
    let cover = SetCover {
        costs: offers.iter().map(|offer| offer.covering.cost).collect(),
        sets: offers.iter().map(open_places).collect(),
        element_count: open.len(),
    };
    let (mut is_left, mut picks) = (vec![true; open.len()], Vec::new());
    for set in cover.without_redundant(cover.greedy()) {
        let mut duties = Vec::new();
        for &element in &cover.sets[set] {
            if std::mem::take(&mut is_left[element]) {
                duties.push(open[element]);
            }
        }
        let OfferedInput { function, covering } = offers[set];
        picks.push(Pick { function, covering, duties });
    }
    picks
}

/// The input that takes most goals for its cost, be they open or not. A failing allocation makes many
/// goals cheap, and is not what a function is for.
pub(crate) fn most_telling<'a>(offers: &[OfferedInput<'a>]) -> Option<&'a CoveringInput> {
    let merit =
        |own: &&CoveringInput| own.goals.len() * MERIT_OF_A_GOAL / (own.cost + COST_OF_ANY_TEST);
    let inputs = offers.iter().rev().map(|offer| offer.covering);
    inputs
        .filter(|own| own.input.set_words(ENVIRONMENT..ENVIRONMENT + 8).next().is_none())
        .max_by_key(merit)
}

/// Sets and elements are known by their places.
struct SetCover {
    sets: Vec<Vec<usize>>,
    costs: Vec<usize>,
    element_count: usize,
}

impl SetCover {
    /// Of equally good sets the first is taken. A merit only falls, so only the best needs renewing.
    fn greedy(&self) -> Vec<usize> {
        let (mut is_left, mut chosen) = (vec![true; self.element_count], Vec::new());
        let mut merits =
            BinaryHeap::from_iter((0..self.sets.len()).map(|set| (usize::MAX, Reverse(set))));
        while let Some((_, Reverse(set))) = merits.pop() {
            let gain = self.sets[set].iter().filter(|element| is_left[**element]).count();
            let merit = gain * MERIT_OF_A_GOAL / (self.costs[set] + COST_OF_ANY_TEST);
            if merit == 0 {
                continue;
            }
            if merits.peek().is_some_and(|next| *next > (merit, Reverse(set))) {
                merits.push((merit, Reverse(set)));
                continue;
            }
            for &element in &self.sets[set] {
                is_left[element] = false;
            }
            chosen.push(set);
        }
        chosen
    }

    /// Drops each set whose elements others have too, the last chosen first.
    fn without_redundant(&self, mut chosen: Vec<usize>) -> Vec<usize> {
        let mut holders = vec![Vec::new(); self.element_count];
        for &set in &chosen {
            for &element in &self.sets[set] {
                holders[element].push(set);
            }
        }
        let mut is_kept = vec![true; self.sets.len()];
        for &set in chosen.iter().rev() {
            let stands_in = |other: &usize| {
                *other != set
                    && is_kept[*other]
                    && self.costs[*other] < self.costs[set] + COSTLIER_THAN_A_SUBSTITUTE
            };
            is_kept[set] =
                !self.sets[set].iter().all(|element| holders[*element].iter().any(stands_in));
        }
        chosen.retain(|set| is_kept[*set]);
        chosen
    }
}

#[cfg(test)]
mod tests {
    use evocov_model::ids::UnitId;

    use super::*;

    /// Selects among inputs given by their cost and goals, for goals 1 to 7. Gives the place and
    /// the duties of each pick.
    fn picks(inputs: &[(usize, &[u32])]) -> Vec<(usize, Vec<u32>)> {
        let unit = UnitId::new(0);
        let inputs = Vec::from_iter(inputs.iter().map(|(cost, goals)| CoveringInput {
            cost: *cost,
            goals: goals.iter().map(|number| unit.goal(*number)).collect(),
            ..CoveringInput::default()
        }));
        let offer = |(at, covering)| OfferedInput { function: unit.function(at), covering };
        let offers = Vec::from_iter(inputs.iter().enumerate().map(offer));
        let picks = select(&offers, &(1..=7).map(|number| unit.goal(number)).collect());
        let duties = |pick: &Pick| pick.duties.iter().map(|goal| goal.number).collect();
        picks.iter().map(|pick| (pick.function.index(), duties(pick))).collect()
    }

    #[test]
    fn a_pick_that_others_make_redundant_is_dropped() {
        let picked = picks(&[(0, &[2, 3, 4, 5]), (0, &[1, 2, 3]), (0, &[4, 5, 6]), (0, &[9])]);
        assert_eq!(picked, [(1, vec![1, 2, 3]), (2, vec![4, 5, 6])]);
    }

    #[test]
    fn an_elaborate_input_is_relied_on_only_for_what_no_plain_one_takes() {
        assert_eq!(picks(&[(400, &[1, 2, 3]), (4, &[1, 2])]), [(1, vec![1, 2]), (0, vec![3])]);
    }
}
