//! Adaptive operator selection by probability matching: shares of the budget move toward the choices
//! that have lately made most progress for their cost. Strategies are balanced in the same way.

use rand::RngExt;

use crate::random::Random;
use crate::tuning::strategies::shares::{MEMORY, PRIOR_GAIN, WIDEST_SHIFT};

/// A choice is drawn by one random byte.
const TABLE_SIZE: usize = 1 << u8::BITS;

#[derive(Default)]
struct ShareAccount {
    first_weight: f64,
    gain: f64,
    cost: f64,
    share: f64,
}

pub struct Shares {
    /// One for each choice.
    accounts: Vec<ShareAccount>,
    spent_since_update: f64,
    /// The number of each choice, as often as its share says.
    table: [u8; TABLE_SIZE],
    is_adaptive: bool,
}

impl Shares {
    /// A choice whose weight is 0 gets no share, and is only made if all the weights are 0.
    pub fn new(weights: impl IntoIterator<Item = f64>, is_adaptive: bool) -> Self {
        let account = |first_weight| ShareAccount { first_weight, ..ShareAccount::default() };
        let accounts = weights.into_iter().map(account).collect();
        let mut shares =
            Self { accounts, spent_since_update: 0.0, table: [0; TABLE_SIZE], is_adaptive };
        shares.recompute();
        shares
    }

    pub fn spend(&mut self, choice: usize, cost: u64) {
        self.accounts[choice].cost += cost as f64;
        self.spent_since_update += cost as f64;
    }

    pub fn reward(&mut self, choice: usize, gain: f64) {
        self.accounts[choice].gain += gain;
    }

    /// Lets old costs and gains fade, and moves the shares to what is left of them.
    pub fn update(&mut self) {
        if !self.is_adaptive {
            return;
        }
        let kept = MEMORY / (MEMORY + std::mem::take(&mut self.spent_since_update));
        for account in &mut self.accounts {
            account.gain *= kept;
            account.cost *= kept;
        }
        self.recompute();
    }

    fn recompute(&mut self) {
        let total_gain: f64 = self.accounts.iter().map(|account| account.gain).sum();
        let total_cost: f64 = self.accounts.iter().map(|account| account.cost).sum();
        let average_rate = total_gain / (total_cost + 1.0);
        let weight = |account: &ShareAccount| {
            let merit = (account.gain + PRIOR_GAIN) / (account.cost * average_rate + PRIOR_GAIN);
            account.first_weight * merit.clamp(1.0 / WIDEST_SHIFT, WIDEST_SHIFT)
        };
        let total_weight = self.accounts.iter().map(weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut filled, mut shares_so_far) = (0, 0.0);
        for (account, choice) in self.accounts.iter_mut().zip(0..) {
            account.share = weight(account) / total_weight;
            shares_so_far += account.share;
            let end = ((shares_so_far * TABLE_SIZE as f64).round() as usize).min(TABLE_SIZE);
            self.table[filled..end].fill(choice);
            filled = end;
        }
    }

    /// From 0 to 1.
    pub fn share(&self, choice: usize) -> f64 {
        self.accounts[choice].share
    }

    pub fn choose(&self, random: &mut Random) -> usize {
        self.table[usize::from(random.random::<u8>())].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first two choices spend alike, and only the second gains.
    fn play(shares: &mut Shares, turns: usize, gain: f64) -> [f64; 3] {
        for _ in 0..turns {
            shares.spend(0, 1000);
            shares.spend(1, 1000);
            shares.reward(1, gain);
            shares.update();
        }
        [0, 1, 2].map(|choice| shares.share(choice))
    }

    #[test]
    fn shares_follow_progress_and_then_forget_it() {
        let mut shares = Shares::new([1.0, 1.0, 0.0], true);
        let [idle, busy, off] = play(&mut shares, 50, 1.0);
        assert!(busy > 0.8 && idle > 0.05 && off == 0.0);
        assert!(play(&mut shares, 200, 0.0)[1] < 0.51);
    }

    #[test]
    fn shares_that_are_not_adaptive_stay() {
        assert_eq!(play(&mut Shares::new([1.0, 1.0, 0.0], false), 50, 1.0), [0.5, 0.5, 0.0]);
    }
}
