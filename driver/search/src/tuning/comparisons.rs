//! Input-to-state: which comparison is solved, and how its operand is traced back to the input.
//!
//! An equal value may be a coincidence, so no guess is always followed. A figure named `_BITS` is that of
//! `Draw::log_uniform`.

use crate::random::{Chance, weighted_choices};

/// How often the goal's own comparison is passed over, since an earlier one may hold it back.
pub const IGNORE_GOAL: Chance = Chance::one_in(4);
/// Of how far from the end a late comparison is, and a late text. There the run turned away.
pub const LATE_COMPARISON_BITS: usize = 4;
pub const LATE_TEXT_BITS: usize = 3;
/// How often the right operand is taken to be the input's. Constants mostly stand on the right.
pub const SWAP_OPERANDS: Chance = Chance::one_in(3);
/// How often a number that equals the operand is not taken for its source.
pub const IGNORE_EQUAL_INTEGER: Chance = Chance::one_in(5);
pub const IGNORE_EQUAL_REAL: Chance = Chance::one_in(4);

weighted_choices! {
    /// How an operand that no input equals is guessed to depend on an integer `x`.
    pub enum IntegerRelation {
        /// `x + c`
        Sum = 3,
        /// `c - x`
        Difference = 2,
        /// `x ^ c`
        Xor = 1,
        /// `x >> c`, with or without a mask
        ShiftedXor = 1,
        /// `x * c`
        Proportional = 1,
        /// `c / x`
        Inverse = 1,
        /// `(x << b) + c`
        ScaledSum = 1,
    }

    /// The same for a float.
    pub enum RealRelation {
        Sum = 1,
        Difference = 1,
        Proportional = 1,
        Square = 1,
        Inverse = 1,
    }
}

/// Of the shift in `ScaledSum`.
pub const SCALE_BITS: usize = 4;
/// How often such an operand is taken for a product of inputs, and of how many at most.
pub const TRY_FACTORS: Chance = Chance::one_in(8);
pub const MOST_FACTORS: usize = 8;
/// Trial division stops here, and leaves the rest as one factor.
pub const LARGEST_DIVISOR: u64 = 256;
/// How often a stub gives the new result first and then the old one, as a retry loop needs.
pub const KEEP_OLD_RESULT: Chance = Chance::one_in(3);

/// By what fraction a float misses the other operand: not at all, by the least that a `double` or a
/// `float` can, or by enough to survive rounding.
pub const REAL_MARGINS: [f64; 5] = [0.0, 0.0, f64::EPSILON, f32::EPSILON as f64, 0.01];
/// How often it misses by 1, since no fraction of 0 is a margin.
pub const UNIT_MARGIN: Chance = Chance::one_in(4);
/// Two pointers that are nearer than this may be in one object, where an offset or a length decides.
pub const SAME_OBJECT_GAP: u64 = 1 << 16;

/// How often an expected text is inserted and not written over what is there, and of how far on.
pub const INSERT_TEXT: Chance = Chance::one_in(4);
pub const INSERT_OFFSET_BITS: usize = 3;
/// How often the first byte of a UTF-8 character is written without the rest, as binary data needs.
pub const LONE_BYTE: Chance = Chance::one_in(2);
