//! The values that a number may take.

use std::fmt;
use std::ops::RangeInclusive;

/// No range is empty, but there may be none.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    Integers(Vec<RangeInclusive<i128>>),
    Reals(Vec<RangeInclusive<f64>>),
}

fn common<T: PartialOrd + Copy>(
    own: &[RangeInclusive<T>],
    others: &[RangeInclusive<T>],
) -> Vec<RangeInclusive<T>> {
    let both = |a: &RangeInclusive<T>, b: &RangeInclusive<T>| {
        let start = if a.start() < b.start() { b.start() } else { a.start() };
        *start..=*if a.end() < b.end() { a.end() } else { b.end() }
    };
    let all = own.iter().flat_map(|a| others.iter().map(move |b| both(a, b)));
    all.filter(|range| !range.is_empty()).collect()
}

impl Domain {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Integers(ranges) => ranges.is_empty(),
            Self::Reals(ranges) => ranges.is_empty(),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Integers(a), Self::Integers(b)) => Self::Integers(common(a, b)),
            (Self::Reals(a), Self::Reals(b)) => Self::Reals(common(a, b)),
            _ => self.clone(),
        }
    }

    pub fn has_zero(&self) -> bool {
        self.fit_integer(0) == 0 && self.fit_real(0.0) == 0.0
    }

    /// The value itself if it is allowed. Otherwise one that is near goes to the nearest end, where
    /// a small step would expect to be, and a far one is folded in, so that random ones spread.
    pub fn fit_integer(&self, value: i128) -> i128 {
        let Self::Integers(ranges) = self else { return value };
        let clamped = |range: &RangeInclusive<i128>| value.clamp(*range.start(), *range.end());
        let Some(nearest) =
            ranges.iter().map(clamped).min_by_key(|candidate| candidate.abs_diff(value))
        else {
            return value;
        };
        let size =
            |range: &RangeInclusive<i128>| range.end().abs_diff(*range.start()).saturating_add(1);
        let count = ranges.iter().map(size).fold(0, u128::saturating_add);
        if value == 0 || nearest.abs_diff(value) <= count {
            return nearest;
        }
        let mut rest = value.unsigned_abs() % count;
        let folded = ranges.iter().find_map(|range| match rest.checked_sub(size(range)) {
            Some(further) => {
                rest = further;
                None
            }
            None => Some(range.start().wrapping_add_unsigned(rest)),
        });
        folded.unwrap_or(nearest)
    }

    /// The nearest value that is allowed. NaN counts as zero.
    pub fn fit_real(&self, value: f64) -> f64 {
        let Self::Reals(ranges) = self else { return value };
        let value = if value.is_nan() { 0.0 } else { value };
        let clamped = ranges.iter().map(|range| value.clamp(*range.start(), *range.end()));
        let gap =
            |candidate: &f64| if *candidate == value { 0.0 } else { (candidate - value).abs() };
        clamped.min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(value)
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn words<T: PartialEq + fmt::Debug>(range: &RangeInclusive<T>) -> String {
            let (start, end) = (range.start(), range.end());
            if start == end { format!("{start:?}") } else { format!("{start:?} to {end:?}") }
        }
        let parts: Vec<_> = match self {
            Self::Integers(ranges) => ranges.iter().map(words).collect(),
            Self::Reals(ranges) => ranges.iter().map(words).collect(),
        };
        f.write_str(&parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_integer_is_brought_in_and_an_allowed_one_stays(value: i128, low: i32, gap: u16) {
            let (low, high) = (i128::from(low), i128::from(low) + i128::from(gap));
            let ranges = vec![low..=high, high + 10..=high + 10];
            let is_allowed = |candidate: i128| ranges.iter().any(|range| range.contains(&candidate));
            let domain = Domain::Integers(ranges.clone());
            prop_assert!(is_allowed(domain.fit_integer(value)));
            prop_assert_eq!(domain.fit_integer(high), high);
        }

        #[test]
        fn any_real_is_brought_in(bits: u64) {
            let fitted = Domain::Reals(vec![1.5..=2.5]).fit_real(f64::from_bits(bits));
            prop_assert!((1.5..=2.5).contains(&fitted));
        }
    }
}
