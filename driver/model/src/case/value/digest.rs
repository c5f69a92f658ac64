//! A hash of many values, which is asserted where spelling them out would be more than anyone reads.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::case::path::{Path, Step};

/// As in `evocov_mix.h`. Suites store the results, so neither may ever change.
const SCRAMBLER: u64 = 0x9E37_79B9_7F4A_7C15;
const MULTIPLIER: u64 = 0xD134_2543_DE82_EF95;

/// Of the places that a path leads to while each of its indexes runs from its own value to the
/// last. The innermost index runs fastest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub of: Aspect,
    /// One for each index in the path.
    pub last: Vec<u64>,
    pub hash: Hash,
}

/// What a digest takes of each place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Aspect {
    Number,
    Text,
    /// Whether a pointer is null.
    Presence,
    /// Which element of this array a pointer points into.
    Position(Path),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hash {
    mixed: u64,
    /// Floating-point values are also summed, in ULPs, so that a tolerance can apply.
    sum: Option<u64>,
}

impl Hash {
    #[inline]
    pub fn add_integer(&mut self, value: i64) {
        let scrambled = (value as u64).wrapping_add(1).wrapping_mul(SCRAMBLER);
        self.mixed = self.mixed.wrapping_mul(MULTIPLIER).wrapping_add(scrambled ^ scrambled >> 29);
    }

    /// Adds the value's place in the order of all floats or doubles. All NaNs have one place.
    pub fn add_real(&mut self, value: f64, is_single: bool) {
        let size = |value: f64| match is_single {
            true => u64::from((value as f32).abs().to_bits()),
            false => value.abs().to_bits(),
        };
        let place = if value.is_nan() {
            size(f64::INFINITY) + 1
        } else if value.is_sign_negative() {
            !size(value)
        } else {
            size(value)
        };
        self.add_integer(place as i64);
        self.sum = Some(self.sum.unwrap_or(0).wrapping_add(place));
    }

    /// `None` stands for a null pointer.
    pub fn add_text(&mut self, text: Option<&[u8]>) {
        let mut own = Hash { mixed: text.is_some().into(), sum: None };
        for byte in text.unwrap_or_default() {
            own.add_integer((*byte).into());
        }
        self.add_integer(own.mixed as i64);
    }

    /// Goes on with the hash of `count` further values.
    pub fn append(&mut self, rest: Hash, count: u32) {
        self.mixed =
            self.mixed.wrapping_mul(MULTIPLIER.wrapping_pow(count)).wrapping_add(rest.mixed);
        self.sum = rest.sum.map(|sum| sum.wrapping_add(self.sum.unwrap_or(0)));
    }

    pub fn is_of_reals(self) -> bool {
        self.sum.is_some()
    }

    /// Only a hash of reals has one.
    pub fn sum(self) -> Option<u64> {
        self.sum
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let word =
            |text: &str| if text.len() == 16 { u64::from_str_radix(text, 16).ok() } else { None };
        Some(match text.split_once('+') {
            Some((mixed, sum)) => Self { mixed: word(mixed)?, sum: Some(word(sum)?) },
            None => Self { mixed: word(text)?, sum: None },
        })
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016X}", self.mixed)?;
        self.sum.map_or(Ok(()), |sum| write!(f, "+{sum:016X}"))
    }
}

impl Aspect {
    /// Adds a value to a hash, if it has this aspect. `size` is that of its type.
    pub fn add(&self, value: &Value, size: u64, hash: &mut Hash) -> Option<()> {
        match (self, value) {
            (Aspect::Number, Value::Int(number)) => hash.add_integer(*number as i64),
            (Aspect::Number, Value::Float(number)) => hash.add_real(*number, size == 4),
            (Aspect::Text, Value::Text(text)) => hash.add_text(Some(text)),
            (Aspect::Text, Value::Null) => hash.add_text(None),
            (Aspect::Presence, pointer) => hash.add_integer((*pointer != Value::Null).into()),
            (Aspect::Position(_), Value::Null) => hash.add_integer(-1),
            (Aspect::Position(array), Value::Address(place)) if place.root == array.root => {
                let Step::Index(index) = place.steps.strip_prefix(&array.steps[..])?.first()?
                else {
                    return None;
                };
                hash.add_integer(*index as i64);
            }
            _ => return None,
        }
        Some(())
    }
}

impl Digest {
    /// How many places it has, if its last indexes fit the path.
    pub fn count(&self, first: &Path) -> Option<u32> {
        if first.indexes().count() != self.last.len() {
            return None;
        }
        first.indexes().zip(&self.last).try_fold(1u32, |count, (first, last)| {
            count.checked_mul(u32::try_from(last.checked_sub(first)?).ok()?.checked_add(1)?)
        })
    }
}

impl Path {
    pub fn indexes(&self) -> impl Iterator<Item = u64> {
        self.steps.iter().filter_map(|step| match step {
            Step::Index(index) => Some(*index),
            _ => None,
        })
    }

    /// The same way with other steps in place of its indexes, in order.
    pub fn with_indexes(&self, others: impl IntoIterator<Item = Step>) -> Self {
        let mut path = self.clone();
        let indexes = path.steps.iter_mut().filter(|step| matches!(step, Step::Index(_)));
        for (index, other) in indexes.zip(others) {
            *index = other;
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash_of(values: impl IntoIterator<Item = i64>) -> Hash {
        let mut hash = Hash::default();
        for value in values {
            hash.add_integer(value);
        }
        hash
    }

    #[test]
    fn the_hashes_of_parts_join_to_that_of_the_whole() {
        let mut joined = hash_of(0..3);
        joined.append(hash_of(3..10), 7);
        assert_eq!(joined, hash_of(0..10));
        assert_eq!(Hash::parse(&joined.to_string()), Some(joined));
    }

    #[test]
    fn order_and_length_count() {
        assert_ne!(hash_of([1, 2]), hash_of([2, 1]));
        assert_ne!(hash_of([0, 0]), hash_of([0, 0, 0]));
    }
}
