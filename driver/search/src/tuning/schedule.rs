//! How a phase's budget is divided among functions. The phases' own shares stand in `schedule.rs`.

/// A fraction of a number of executions, usually of `--budget`: numerator and denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share(pub u64, pub u64);

impl Share {
    pub const NONE: Self = Self(0, 1);
    pub const WHOLE: Self = Self(1, 1);

    /// Rounds up, so that even the smallest budget gives a phase something.
    pub fn of(self, executions: u64) -> u64 {
        let Self(numerator, denominator) = self;
        executions.saturating_mul(numerator).div_ceil(denominator)
    }

    pub fn floor_of(self, executions: u64) -> u64 {
        let Self(numerator, denominator) = self;
        executions.saturating_mul(numerator) / denominator
    }
}

/// How many callers search for a goal that its own function did not reach. A caller may build a
/// state that is hard to invent, but only those that came nearest are likely to.
pub const HELPING_CALLERS: usize = 2;
/// The most that a caller spends on helping, since its chance is smaller than the function's own.
pub const HELPER_BUDGET: Share = Share(1, 4);

/// The part of its patience that a public search has if an internal one follows. Most of what is then left
/// is defensive code that no caller reaches.
pub const FIRST_OF_TWO_SEARCHES: Share = Share(1, 3);

/// A function gets a further budget for so many open goals of its own, since goals compete for
/// children, and a large function would otherwise give each too few.
pub const OWN_GOALS_PER_BUDGET: u64 = 64;
/// The same for the goals of the private methods that it calls. They have no search of their own, and
/// are harder to reach through a caller.
pub const PRIVATE_GOALS_PER_BUDGET: u64 = 24;
/// This bounds the time of the largest function, which the whole unit waits for.
pub const MOST_BUDGETS: u64 = 8;

/// A search that spent less ended for lack of goals or of any progress, so when it took them says nothing.
pub const LONG_SEARCH: Share = Share(1, 4);

/// The part of a function's first round that goes on after its goals are covered. A function with few
/// branches would otherwise get too few runs to show a crash.
pub const FAULT_HUNT: Share = Share(1, 8);

/// The goals that twice the budget is expected to add, in thousandths, for each search that leaves
/// some open.
pub const UNSEEN_THOUSANDTHS: u64 = 50;
/// The same for each goal that such a search found in its last half. Discoveries thin out, so
/// doubling a search finds fewer than its last half did.
pub const LATE_THOUSANDTHS: u64 = 500;
