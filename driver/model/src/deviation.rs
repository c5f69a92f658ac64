//! How a unit's real build differs from the build by clang that its model is read from.

use serde::{Deserialize, Serialize};

/// A proof must not rest on anything that one of these touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Deviation {
    /// `int` has another width there, which also changes what smaller types are promoted to.
    IntWidth,
    /// `long` has another width there.
    LongWidth,
    /// Pointers and `size_t` have another width there.
    PointerWidth,
    /// The target is big-endian, or a flag reorders the bytes of structs.
    ByteOrder,
    /// `wchar_t` has another width or sign there.
    WideChar,
    /// Floating-point types have other widths there, or operations are not IEEE's one at a time:
    /// they may be fused, reordered or done with more precision.
    FloatingPoint,
    /// Sizes and offsets within structs, or the sign of bit-fields, differ.
    Layout,
    /// Characters and strings have other codes there.
    CharacterSet,
    /// An enum without negative constants may be signed there.
    EnumSign,
    /// The compiler or one of its flags is not understood, so anything may differ.
    Unknown,
}
