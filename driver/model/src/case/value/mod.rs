//! What a test stores in a place, passes to a function, or expects to find.

mod digest;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use digest::{Aspect, Digest, Hash};

use super::path::Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Int(i128),
    Float(f64),
    /// Only expected: a finite `long double`, as a decimal number that reads back exactly.
    LongDouble(String),
    /// A [text of constants](crate::vocabulary), a function, an object passed by value, or an earlier call's result.
    Name(String),
    Null,
    /// Only expected: a pointer to memory that has no name.
    NotNull,
    /// The last index may be one past the end.
    Address(Path),
    /// A string, without its terminator.
    Text(Vec<u8>),
    /// Successive elements of an array from the path on, or the two parts of a complex number.
    List(Vec<Value>),
    /// Only expected: a hash of the values at many places.
    Digest(Box<Digest>),
}

/// Floats are the same when their bits are, except that all NaNs are one value.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        use Value::*;
        match (self, other) {
            (Int(a), Int(b)) => a == b,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            (Name(a), Name(b)) | (LongDouble(a), LongDouble(b)) => a == b,
            (Digest(a), Digest(b)) => a == b,
            (Null, Null) | (NotNull, NotNull) => true,
            (Address(a), Address(b)) => a == b,
            (Text(a), Text(b)) => a == b,
            (List(a), List(b)) => a == b,
            _ => false,
        }
    }
}

/// For messages; emitted code is written with the types at hand.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Int(value) => value.fmt(f),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::LongDouble(digits) => write!(f, "{digits}L"),
            Value::Digest(digest) => {
                write!(f, "digest {}", digest.hash)?;
                let last = String::from_iter(digest.last.iter().map(|index| format!("[{index}]")));
                if last.is_empty() { Ok(()) } else { write!(f, " up to {last}") }
            }
            Value::Name(name) => f.write_str(name),
            Value::Null => f.write_str("NULL"),
            Value::NotNull => f.write_str("not NULL"),
            Value::Address(path) => write!(f, "&{path}"),
            Value::Text(bytes) => f.write_str(&crate::literal::string(bytes)),
            Value::List(items) => {
                let items: Vec<_> = items.iter().map(Value::to_string).collect();
                write!(f, "{{ {} }}", items.join(", "))
            }
        }
    }
}
