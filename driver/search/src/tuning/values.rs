//! The distributions of new numbers, and of unguided changes to them.
//!
//! Conditions mostly test for zero, small counts, the code's own literals and the ends of a type, so
//! those are far likelier than a uniform draw would make them. A figure named `_BITS` is that of
//! `Draw::log_uniform`.

use crate::random::{Chance, weighted_choices};

weighted_choices! {
    pub enum IntegerChange {
        /// One more or one less.
        Neighbour = 3,
        /// A step of any magnitude.
        Step = 3,
        FlipBit = 1,
        /// About the value of another integer that the run read, for conditions that compare two.
        CopyAnother = 1,
        Fresh = 8,
    }

    pub enum FreshInteger {
        Zero = 2,
        SmallPositive = 3,
        SmallNegative = 1,
        /// About an end of its own range, or of a narrower one.
        Limit = 1,
        /// About a literal of the code.
        Literal = 6,
        Uniform = 1,
        AnyMagnitude = 2,
    }

    pub enum RealChange {
        /// A step that does not depend on the value.
        AbsoluteStep = 3,
        /// A step that is a fraction of the value, down to its last bit.
        RelativeStep = 3,
        /// It is negated, doubled, halved or rounded.
        Simple = 1,
        CopyAnother = 1,
        Fresh = 8,
    }

    pub enum FreshReal {
        Extreme = 2,
        Literal = 5,
        IntegerLiteral = 2,
        SmallWhole = 2,
        PowerOfTen = 1,
        Moderate = 4,
    }

    /// How two integers change together. Each keeps a relation that an earlier condition may need.
    pub enum PairChange {
        KeepSum = 1,
        RaiseBoth = 1,
        LowerBoth = 1,
        KeepProduct = 1,
        Swap = 1,
        KeepRatio = 1,
    }
}

/// What is added to a value that a comparison names, to meet `<` and `>` as well as `==`.
pub const NUDGES: [i128; 4] = [0, 0, 1, -1];
pub const SMALL_INTEGER_BITS: usize = 5;
/// The widths whose limits are tried. An integer's own width is used if that is less.
pub const LIMIT_WIDTHS: [u8; 5] = [u8::MAX, u8::MAX, 8, 16, 32];
/// The code's `-5` is the literal 5 with a sign before it.
pub const NEGATE_LITERAL: Chance = Chance::one_in(6);
/// How often an enum gets a value that is none of its constants, for a `default` label.
pub const LEAVE_ENUM: Chance = Chance::one_in(8);

/// What parsers commonly tell apart.
pub const CHARACTERS: &[u8] = b"0123456789aAfFxeEzZ \t\n\r\"'\\/.,:;-+_=*#%[]{}()<>";
/// How often a `char` is one of them, and another byte, which is less likely to be text.
pub const CHARACTER_IN_CHAR: Chance = Chance::one_in(2);
pub const CHARACTER_IN_BYTE: Chance = Chance::one_in(6);

/// Zero, and the edges of the classes of `float` and `double`.
pub const EXTREME_REALS: [f64; 8] =
    [0.0, f64::INFINITY, f64::NAN, f64::MAX, f64::MIN_POSITIVE, 5e-324, f32::MAX as f64, 1e-40];
/// An absolute step is within so many powers of two of 1.
pub const REAL_STEP_POWERS: usize = 12;
/// Powers of ten go this far both ways, which is just past the range of `float`.
pub const POWERS_OF_TEN: usize = 40;
pub const SMALL_WHOLE_BITS: usize = 6;
/// Of the exponent of a moderate float.
pub const MODERATE_EXPONENT_BITS: usize = 5;
/// Negative values are the rarer, since much code refuses them at once.
pub const NEGATE_FRESH_REAL: Chance = Chance::one_in(3);
pub const NEGATE_COPIED_REAL: Chance = Chance::one_in(4);

/// Of the amount by which a pair changes.
pub const PAIR_AMOUNT_BITS: usize = 6;
/// So many numbers are tried as a factor to move from one of a pair to the other.
pub const PAIR_FACTOR_TRIES: i128 = 31;
