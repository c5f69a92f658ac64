//! The table of mutation operators, and how many of them make one child.
//!
//! To add an operator, give it a variant, a row, a feature, and an arm in `Mutator::apply`.

use crate::features::Feature;
use crate::random::{Chance, weighted_choices};

/// The description of each is that of its feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    ChangeValue,
    InputToState,
    ExpectedText,
    ChangeArray,
    FailAllocation,
    ChangeCalls,
    ChangePair,
    InvertArithmetic,
    SampleFile,
    FeedVariable,
    RepeatUntil,
    Wave,
    Poke,
    Grammar,
}

/// What must hold of a function for a weight to count.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// Some of its state can only be reached by calls.
    NeedsCalls,
    /// It takes objects that only calls can make.
    TakesObjects,
    HasSamples,
    HasGrammars,
    IsInternal,
}

pub struct OperatorRow {
    pub operator: Operator,
    pub feature: Feature,
    /// The operator starts with the sum of those that apply. Progress then moves its share.
    pub weights: &'static [(When, f64)],
}

const fn row(operator: Operator, feature: Feature, weights: &'static [(When, f64)]) -> OperatorRow {
    OperatorRow { operator, feature, weights }
}

/// In the order of `Operator`. Those that serve nearly every function weigh most, and the rest just
/// enough to show progress where they help.
pub const OPERATORS: &[OperatorRow] = &[
    row(Operator::ChangeValue, Feature::ChangeValue, &[(When::Always, 24.0)]),
    row(Operator::InputToState, Feature::InputToState, &[(When::Always, 20.0)]),
    row(Operator::ExpectedText, Feature::ExpectedText, &[(When::Always, 4.0)]),
    row(Operator::ChangeArray, Feature::ChangeArray, &[(When::Always, 9.0)]),
    row(Operator::FailAllocation, Feature::FailAllocation, &[(When::Always, 2.0)]),
    // Calls are the only way to vary hidden state and objects.
    row(
        Operator::ChangeCalls,
        Feature::ChangeCalls,
        &[(When::Always, 1.0), (When::NeedsCalls, 11.0), (When::TakesObjects, 24.0)],
    ),
    row(Operator::ChangePair, Feature::ChangePair, &[(When::Always, 2.0)]),
    // It works at the first try or not at all.
    row(Operator::InvertArithmetic, Feature::InvertArithmetic, &[(When::Always, 0.5)]),
    row(Operator::SampleFile, Feature::SampleFile, &[(When::HasSamples, 2.0)]),
    row(Operator::FeedVariable, Feature::FeedVariable, &[(When::NeedsCalls, 2.0)]),
    row(Operator::RepeatUntil, Feature::RepeatUntil, &[(When::NeedsCalls, 1.0)]),
    row(Operator::Wave, Feature::Wave, &[(When::NeedsCalls, 0.5)]),
    // It applies only to an input in which calls have built an object.
    row(Operator::Poke, Feature::Poke, &[(When::IsInternal, 4.0)]),
    // Most other changes make a text that the parser refuses.
    row(Operator::Grammar, Feature::Grammar, &[(When::HasGrammars, 48.0)]),
];

const _: () = {
    let mut index = 0;
    while index < OPERATORS.len() {
        assert!(OPERATORS[index].operator as usize == index, "rows are in the order of `Operator`");
        index += 1;
    }
};

/// How many operators are stacked on one child, with the weight of each count. Most children get one,
/// so that a good change is not undone by a bad one.
pub const STACK_SIZES: &[(usize, usize)] = &[(1, 10), (2, 3), (3, 2), (TALL_STACK, 1)];
/// A tall stack gets a random number below the second figure on top.
pub const TALL_STACK: usize = 4;
pub const TALL_STACK_SPREAD: usize = 8;
/// So many more operators are tried, since not every one applies to every input.
pub const SPARE_ATTEMPTS: usize = 6;

/// How often a child of a plateau's entry gets one change of an array and no other. What gets past a
/// parser is more likely to do so after that than after a change of a value.
pub const RESHAPE_ON_PLATEAU: Chance = Chance::one_in(2);
/// How often a failing allocation is added to the others. Mostly it replaces them, since code seldom
/// goes on after the first.
pub const KEEP_OTHER_FAILURES: Chance = Chance::one_in(4);

weighted_choices! {
    /// Which of the cells that a run read is changed.
    pub enum CellChoice {
        /// One of the last before the condition, which are the likeliest to decide it.
        Recent = 3,
        Argument = 1,
        Any = 4,
    }

    /// What a strategy that only sets numbers changes besides, so that it can get past a null check.
    pub enum SideChange {
        PointerOrScript = 2,
        Calls = 1,
        Allocation = 1,
        Nothing = 4,
    }
}

/// A recent cell is one of the last `2^bits`.
pub const RECENT_CELL_BITS: usize = 4;
/// So many cells are drawn in the hope of one that the goal's condition can depend on.
pub const CELL_DRAWS: usize = 3;
/// A strategy sets no more numbers than this at once, or little of the parent would be left.
pub const MOST_NUMBERS: usize = 24;
/// A variant of an input has each number changed with one of these chances, so that both near and
/// far variants are made.
pub const VARIATION_RATES: [Chance; 5] = [
    Chance::one_in(1),
    Chance::one_in(2),
    Chance::one_in(4),
    Chance::one_in(8),
    Chance::one_in(16),
];
