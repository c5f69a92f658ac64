//! Shares of the budget, which move toward the choices that have lately made progress.

use rand::RngExt;

use crate::mutate::Random;

/// A share is between so many times less and more than its start, so nothing is ever given up.
const WIDEST_SHIFT: f64 = 4.0;
/// What has been spent this long ago, in executions, counts about a third.
const MEMORY: f64 = 20_000.0;
/// Each choice starts as if it had made so much progress at the average rate.
const PRIOR_GAIN: f64 = 2.0;

pub struct Odds<const N: usize> {
    start: [f64; N],
    gains: [f64; N],
    costs: [f64; N],
    /// Spent since the last update.
    recent: f64,
    shares: [f64; N],
    /// Each choice, as often as its share says.
    table: [u8; 256],
}

impl<const N: usize> Odds<N> {
    /// A choice that starts at 0 is never made.
    pub fn new(start: [f64; N]) -> Self {
        let zeros = [0.0; N];
        let mut odds =
            Self { start, gains: zeros, costs: zeros, recent: 0.0, shares: zeros, table: [0; 256] };
        odds.update();
        odds
    }

    pub fn spend(&mut self, choice: usize, cost: u64) {
        self.costs[choice] += cost as f64;
        self.recent += cost as f64;
    }

    pub fn reward(&mut self, choice: usize, gain: f64) {
        self.gains[choice] += gain;
    }

    pub fn update(&mut self) {
        let kept = MEMORY / (MEMORY + std::mem::take(&mut self.recent));
        self.gains.iter_mut().chain(&mut self.costs).for_each(|it| *it *= kept);
        let rate = self.gains.iter().sum::<f64>() / (self.costs.iter().sum::<f64>() + 1.0);
        let weights: [f64; N] = std::array::from_fn(|at| {
            let merit = (self.gains[at] + PRIOR_GAIN) / (self.costs[at] * rate + PRIOR_GAIN);
            self.start[at] * merit.clamp(1.0 / WIDEST_SHIFT, WIDEST_SHIFT)
        });
        let (total, mut done, mut sum) = (weights.iter().sum::<f64>(), 0, 0.0);
        self.shares = weights.map(|it| it / total);
        for (share, choice) in self.shares.iter().zip(0..) {
            sum += share;
            let end = ((sum * 256.0).round() as usize).min(256);
            self.table[done..end].fill(choice);
            done = end;
        }
    }

    pub fn share(&self, choice: usize) -> f64 {
        self.shares[choice]
    }

    pub fn choose(&self, random: &mut Random) -> usize {
        self.table[usize::from(random.random::<u8>())].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_follow_progress_and_then_forget_it() {
        let mut odds = Odds::new([1.0, 1.0, 0.0]);
        let mut turn = |gain| {
            (0..2).for_each(|choice| odds.spend(choice, 1000));
            odds.reward(1, gain);
            odds.update();
            [0, 1, 2].map(|choice| odds.share(choice))
        };
        let [idle, busy, off] = (0..50).map(|_| turn(1.0)).last().unwrap();
        assert!(busy > 0.8 && idle > 0.05 && off == 0.0);
        assert!((0..200).map(|_| turn(0.0)).last().unwrap()[1] < 0.51);
    }
}
