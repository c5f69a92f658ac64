//! The search's random stream, and the kinds of choices that are drawn from it.
//!
//! Every draw advances the stream, even a choice from nothing. So the order of draws is part of what
//! a seed means, and reordering two of them changes the tests that it gives.

use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

/// The generator is named, so that a seed means the same in every release of `rand`.
pub type Random = Xoshiro256PlusPlus;

/// A probability.
#[derive(Clone, Copy)]
pub struct Chance {
    times: usize,
    out_of: usize,
}

impl Chance {
    pub const fn new(times: usize, out_of: usize) -> Self {
        Self { times, out_of }
    }

    pub const fn one_in(out_of: usize) -> Self {
        Self::new(1, out_of)
    }
}

pub trait Draw {
    /// A number from 0 to `bound - 1`, each as likely as any other. The bound must not be 0.
    fn below(&mut self, bound: usize) -> usize;

    fn happens(&mut self, chance: Chance) -> bool {
        self.below(chance.out_of) < chance.times
    }

    /// A fair choice between two alternatives.
    fn coin(&mut self) -> bool {
        self.below(2) == 0
    }

    /// A number below `2^bits`, with every order of magnitude about as likely as any other.
    fn log_uniform(&mut self, bits: usize) -> usize {
        let magnitude = self.below(bits + 1);
        self.below(1 << magnitude)
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len().max(1)))
    }

    /// Like `pick`, for a list that is never empty.
    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// All the items, starting at a random one and wrapping around.
    fn rotated<'a, T>(&mut self, items: &'a [T]) -> Rotated<'a, T> {
        let (before, after) = items.split_at(self.below(items.len().max(1)));
        after.iter().chain(before)
    }

    /// The first item that `fits`, looking on from a random one.
    fn pick_where<'a, T>(
        &mut self,
        items: &'a [T],
        mut fits: impl FnMut(&T) -> bool,
    ) -> Option<&'a T> {
        self.rotated(items).find(|item| fits(item))
    }

    /// One of the choices, each in proportion to its weight.
    fn weighted<T: Copy>(&mut self, choices: &[(T, usize)]) -> T {
        let mut rest = self.below(choices.iter().map(|(_, weight)| weight).sum());
        for &(choice, weight) in choices {
            if rest < weight {
                return choice;
            }
            rest -= weight;
        }
        unreachable!("the number drawn is below the sum of the weights")
    }
}

type Rotated<'a, T> = std::iter::Chain<std::slice::Iter<'a, T>, std::slice::Iter<'a, T>>;

impl Draw for Random {
    fn below(&mut self, bound: usize) -> usize {
        self.random_range(0..bound as u32) as usize
    }
}

/// Declares enums whose variants are written `Name = weight`. Each gets a table `WEIGHTS` for
/// [`Draw::weighted`].
macro_rules! weighted_choices {
    ($(
        $(#[$about:meta])*
        pub enum $name:ident { $($(#[$about_variant:meta])* $variant:ident = $weight:literal,)* }
    )*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$about_variant])* $variant,)* }

        impl $name {
            pub const WEIGHTS: &[(Self, usize)] = &[$((Self::$variant, $weight),)*];
        }
    )*};
}
pub(crate) use weighted_choices;

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn choices_are_made_in_proportion_to_their_weights() {
        let (mut random, mut counts) = (Random::seed_from_u64(1), [0; 3]);
        for _ in 0..4000 {
            counts[random.weighted(&[(0, 1), (1, 0), (2, 3)])] += 1;
        }
        assert!((900..1100).contains(&counts[0]) && counts[1] == 0, "{counts:?}");
    }
}
