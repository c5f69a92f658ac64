//! The plainer values that shrinking tries for one scalar.

use std::collections::HashSet;

use evocov_executor::{Cell, Class, Input, Object, Role, Target};

/// Bits that would be plainer than the cell's, the plainest first.
pub fn simpler(target: &Target, input: &Input, cell: Cell) -> Vec<u128> {
    let (bits, initial) = (cell.get(target, input), cell.load(|at| target.initial(at)));
    let mut values = vec![initial];
    match cell.class {
        Class::Pointer | Class::Channel => {
            if let Some(object) = input.object_at(bits as u64).filter(|it| it.role == Role::Data) {
                // Past a node of a list or a tree, or back to the start of an array.
                target.cells(input, object.address()..object.address() + 256, &mut |link| {
                    let next = link.get(target, input);
                    let is_link =
                        link.class == Class::Pointer && target.types().same(link.ty, cell.ty);
                    values.extend(
                        (is_link
                            && input
                                .object_at(next as u64)
                                .is_some_and(|it| it.slot != object.slot))
                        .then_some(next),
                    );
                });
                values.push(object.address().into());
            }
        }
        Class::Float => values.extend(
            plainer_reals(cell.real(bits), cell.width == 32)
                .into_iter()
                .map(|it| cell.real_bits(it)),
        ),
        _ if cell.width == 8 && is_in_text(target, input, cell) => {
            // A zero in the middle would leave text behind the terminator.
            values.retain(|_| {
                input.bytes(target, cell.address + 1..cell.address + 2) == [0] || initial != 0
            });
            let plain = b"a0A 1".iter().map(|it| u128::from(*it));
            values.extend(plain.take_while(|it| *it != bits).filter(|_| bits != 0));
        }
        _ => {
            let (value, constants) = (cell.integer(bits), target.types().constants(cell.ty));
            let named = constants.iter().map(|it| it.1).take_while(|it| *it != value).take(16);
            let is_named = constants.iter().any(|it| it.1 == value);
            values.extend(
                named
                    .chain(toward_zero(if is_named { 0 } else { value }))
                    .map(|it| it as u128 & u128::MAX >> (128 - cell.width)),
            );
        }
    }
    let mut seen = HashSet::from([bits]);
    values.retain(|value| seen.insert(*value));
    values
}

/// The code's own constants whose bits a number has, among others. Those bits may be all that matters.
pub fn masks_within(literals: &[i128], cell: Cell, bits: u128) -> impl Iterator<Item = u128> {
    let is_flags = cell.is_integer() && cell.width > 8;
    let masks = literals.iter().rev().filter_map(|it| u128::try_from(*it).ok());
    masks
        .filter(move |it| is_flags && it.count_ones() > 1 && bits & it == *it && bits != *it)
        .take(4)
}

fn is_in_text(target: &Target, input: &Input, cell: Cell) -> bool {
    let is_printable = |object: Object| {
        let bytes =
            input.bytes(target, object.address()..object.bytes().end.min(object.address() + 64));
        target.types().is_byte(object.ty)
            && bytes.iter().filter(|it| it.is_ascii_graphic()).count() * 2
                > bytes.iter().filter(|it| **it != 0).count().max(2)
    };
    target.types().is_plain_char(cell.ty)
        || input
            .object_at(cell.address.into())
            .is_some_and(|it| it.role == Role::Data && is_printable(it))
}

/// Values nearer to zero: small ones, then ever closer to `value`.
pub fn toward_zero(value: i128) -> Vec<i128> {
    let magnitude = value.unsigned_abs().min(i128::MAX as u128) as i128;
    let length = 128 - magnitude.leading_zeros();
    let powers = (0..length).step_by(if length > 12 { 4 } else { 1 }).map(|bit| 1 << bit);
    let closer = (1..length)
        .filter(|shift| *shift < 4 || shift % 3 == 0 || *shift == length - 1)
        .map(|shift| magnitude - (magnitude >> shift));
    let mut magnitudes: Vec<i128> =
        [0].into_iter().chain(powers).chain(closer).filter(|it| *it < magnitude).collect();
    // Of flags, those that matter may be any.
    let low = [3, 4, 8, 16].map(|bits| magnitude & ((1 << bits) - 1));
    let high = (1..length).step_by(4).map(|bits| magnitude >> bits << bits);
    magnitudes.extend(low.into_iter().chain(high).filter(|it| magnitude > 0xFF && *it < magnitude));
    magnitudes.sort_unstable();
    magnitudes.dedup();
    let positive = [1, magnitude].into_iter().filter(|_| value < 0);
    magnitudes
        .iter()
        .take(1)
        .copied()
        .chain(positive)
        .chain(magnitudes.iter().skip(1).map(|it| it * value.signum()))
        .collect()
}

/// Numbers that are shorter to write, or as short and nearer to one.
fn plainer_reals(value: f64, is_single: bool) -> Vec<f64> {
    let rank = |value: f64| {
        let text = if is_single { format!("{:?}", value as f32) } else { format!("{value:?}") };
        (
            if value.is_finite() { text.len() + 4 * usize::from(text.contains('e')) } else { 99 },
            value.abs().ln().abs().to_bits(),
            value < 0.0,
        )
    };
    let digits = [0, 1, 2, 3, 5, 8, 12]
        .into_iter()
        .filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    let power = |exponent: f64| {
        format!("1e{}", exponent as i32).parse::<f64>().unwrap_or(1.0).copysign(value)
    };
    let exponent = value.abs().log10();
    let powers =
        [exponent / 8.0, exponent / 2.0, exponent * 0.75, exponent.floor(), exponent.ceil()]
            .map(power);
    let all = [1.0, -1.0, 2.0, 0.5, value.abs(), value.trunc(), value.ceil()]
        .into_iter()
        .chain(powers)
        .chain(digits);
    let mut all: Vec<_> = all.filter(|it| rank(*it) < rank(value)).collect();
    all.sort_by_cached_key(|it| rank(*it));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn repeated_shrinking_ends_on_the_boundary(start: i64, bound in 1..i64::MAX, shift in 0..63) {
            let (mut value, bound) = (i128::from(start), i128::from(bound >> shift).max(1));
            let fits = |it: &i128| it.abs() >= bound;
            proptest::prop_assume!(fits(&value));
            for _ in 0..256 {
                value = toward_zero(value).into_iter().find(fits).unwrap_or(value);
            }
            proptest::prop_assert_eq!(value, bound);
        }

        #[test]
        fn shrinking_a_real_ends_and_never_goes_in_a_circle(bits: u64, choices: [u8; 64], is_single: bool) {
            let mut seen = vec![f64::from_bits(bits)];
            for choice in choices {
                let plainer = plainer_reals(seen[seen.len() - 1], is_single);
                let Some(next) = plainer.get(usize::from(choice) % plainer.len().max(1)) else { break };
                proptest::prop_assert!(seen.iter().all(|it| it.to_bits() != next.to_bits()));
                seen.push(*next);
            }
            proptest::prop_assert!(seen.len() <= choices.len());
        }
    }

    #[test]
    fn a_real_loses_digits_that_do_not_matter() {
        assert_eq!(
            plainer_reals(1234.56789, false).into_iter().find(|it| (1230.0..1240.0).contains(it)),
            Some(1230.0)
        );
        assert!(plainer_reals(1.0, true).is_empty());
    }
}
