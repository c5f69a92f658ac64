//! Numbers as literals of C.

use evocov_model::types::{TypeId, Types};

pub struct IntegerLiteral {
    pub text: String,
    pub notation: Notation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Character,
    /// Digits without a suffix.
    Digits,
    /// It has a suffix or a cast that gives it its type.
    Typed,
}

pub fn integer(types: &Types, value: i128, ty: TypeId) -> IntegerLiteral {
    let (text, notation) = match value {
        32..=126 if types.is_plain_char(ty) => match value as u8 as char {
            character @ ('\'' | '\\') => (format!("'\\{character}'"), Notation::Character),
            character => (format!("'{character}'"), Notation::Character),
        },
        128..=255 if types[ty].size == 1 => (format!("0x{value:02X}"), Notation::Digits),
        // The literal would be the negation of a number that is too large.
        _ if value == i64::MIN.into() => (format!("({} - 1)", value + 1), Notation::Typed),
        _ if i64::try_from(value).is_err() && (types[ty].size > 8 || value < 0) => {
            let (high, low) = ((value >> 64) as u64, value as u64);
            let text = format!("(__int128)((unsigned __int128)0x{high:X}u << 64 | 0x{low:X}u)");
            (text, Notation::Typed)
        }
        _ if !types.is_signed(ty) && reads_as_bits(value) => {
            (format!("0x{value:X}u"), Notation::Typed)
        }
        _ => (value.to_string(), Notation::Digits),
    };
    IntegerLiteral { text, notation }
}

/// Round decimal numbers were written by someone; other large ones read better in hexadecimal.
pub fn reads_as_bits(value: i128) -> bool {
    value >= 0x1_0000 && (value % 10 != 0 && value % 10_000 != 9999 || value > i64::MAX.into())
}

/// `size` is that of its type, in bytes.
pub fn real(value: f64, size: u64) -> String {
    match value {
        _ if value.is_nan() => "NAN".to_owned(),
        f64::INFINITY => "INFINITY".to_owned(),
        f64::NEG_INFINITY => "-INFINITY".to_owned(),
        _ if size == 4 => format!("{:?}f", value as f32),
        _ => format!("{value:?}"),
    }
}

pub fn long_double(digits: &str) -> String {
    format!("{digits}L")
}

/// How the names of macros call a floating-point type.
pub fn real_kind(types: &Types, ty: TypeId) -> &'static str {
    if types[ty].size == 4 { "FLOAT" } else { "DOUBLE" }
}
