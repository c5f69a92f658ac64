//! The simpler values that shrinking tries for one number or pointer.

use std::collections::HashSet;

use evocov_executor::{Cell, CellClass, Input, InputObject, Target};
use evocov_search::tuning::shrinking::{
    LINK_SEARCH_BYTES, MAX_ENUM_CONSTANTS, MAX_MASKS, TEXT_SAMPLE_BYTES,
};

/// Values that would be simpler than the cell's, as bits, with the simplest first.
pub fn simpler(target: &Target, input: &Input, cell: Cell) -> Vec<u128> {
    let bits = cell.get(target, input);
    let initial = cell.load(|at| target.initial(at));
    let mut values = vec![initial];
    match cell.class {
        CellClass::Pointer | CellClass::Channel => {
            values.extend(simpler_addresses(target, input, cell))
        }
        CellClass::Float => {
            let reals = plainer_reals(cell.real(bits), cell.width == 32);
            values.extend(reals.into_iter().map(|real| cell.real_bits(real)));
        }
        _ if cell.width == 8 && is_in_text(target, input, cell) => {
            // A zero in the middle would leave text behind the terminator.
            if initial == 0 && input.bytes(target, cell.address + 1..cell.address + 2) != [0] {
                values.clear();
            }
            if bits != 0 {
                let plainest = b"a0A 1".iter().map(|character| u128::from(*character));
                values.extend(plainest.take_while(|character| *character != bits));
            }
        }
        _ => {
            let integers = simpler_integers(target, cell, cell.integer(bits)).into_iter();
            values
                .extend(integers.map(|integer| integer as u128 & u128::MAX >> (128 - cell.width)));
        }
    }
    let mut seen = HashSet::from([bits]);
    values.retain(|value| seen.insert(*value));
    values
}

/// The addresses that skip a node of a list or a tree, and then the start of the pointer's array.
fn simpler_addresses(target: &Target, input: &Input, pointer: Cell) -> Vec<u128> {
    let object = input.object_at(pointer.get(target, input) as u64);
    let Some(object) = object.filter(|object| object.is_variable()) else { return Vec::new() };
    let mut addresses = Vec::new();
    target.cells(input, object.address()..object.address() + LINK_SEARCH_BYTES, &mut |link| {
        let next = link.get(target, input);
        if link.class == CellClass::Pointer
            && target.types().same(link.ty, pointer.ty)
            && input.object_at(next as u64).is_some_and(|node| node.slot != object.slot)
        {
            addresses.push(next);
        }
    });
    addresses.push(object.address().into());
    addresses
}

/// An enum's earlier constants, and then smaller numbers. A constant is given up only for zero.
fn simpler_integers(target: &Target, cell: Cell, value: i128) -> Vec<i128> {
    let constants =
        Vec::from_iter(target.types().constants(cell.ty).iter().map(|(_, constant)| *constant));
    let earlier = constants.iter().copied().take_while(|constant| *constant != value);
    let smaller = toward_zero(if constants.contains(&value) { 0 } else { value });
    earlier.take(MAX_ENUM_CONSTANTS).chain(smaller).collect()
}

/// The code's own constants that are proper subsets of a number's bits. Those bits may be all that matters.
pub fn masks_within(literals: &[i128], cell: Cell, bits: u128) -> Vec<u128> {
    if !cell.is_integer() || cell.width <= 8 {
        return Vec::new();
    }
    let masks = literals.iter().rev().filter_map(|literal| u128::try_from(*literal).ok());
    masks
        .filter(|&mask| mask.count_ones() > 1 && bits & mask == mask && bits != mask)
        .take(MAX_MASKS)
        .collect()
}

fn is_in_text(target: &Target, input: &Input, cell: Cell) -> bool {
    let is_printable = |object: InputObject| {
        let bytes = input.bytes(
            target,
            object.address()..object.bytes().end.min(object.address() + TEXT_SAMPLE_BYTES),
        );
        target.types().is_byte(object.ty)
            && bytes.iter().filter(|byte| byte.is_ascii_graphic()).count() * 2
                > bytes.iter().filter(|byte| **byte != 0).count().max(2)
    };
    target.types().is_plain_char(cell.ty)
        || input
            .object_at(cell.address.into())
            .is_some_and(|object| object.is_variable() && is_printable(object))
}

/// Values nearer to zero: small ones, then ever closer to `value`.
pub fn toward_zero(value: i128) -> Vec<i128> {
    let magnitude = value.unsigned_abs().min(i128::MAX as u128) as i128;
    let length = 128 - magnitude.leading_zeros();
    let powers = (0..length).step_by(if length > 12 { 4 } else { 1 }).map(|bit| 1 << bit);
    let closer = (1..length)
        .filter(|shift| *shift < 4 || shift % 3 == 0 || *shift == length - 1)
        .map(|shift| magnitude - (magnitude >> shift));
    let mut magnitudes: Vec<i128> = [0]
        .into_iter()
        .chain(powers)
        .chain(closer)
        .filter(|smaller| *smaller < magnitude)
        .collect();
    // If the number is a set of flags, the bits that matter may be the low ones or the high ones.
    if magnitude > 0xFF {
        let low = [3, 4, 8, 16].map(|bits| magnitude & ((1 << bits) - 1));
        let high = (1..length).step_by(4).map(|bits| magnitude >> bits << bits);
        magnitudes.extend(low.into_iter().chain(high).filter(|part| *part < magnitude));
    }
    magnitudes.sort_unstable();
    magnitudes.dedup();
    let mut values = Vec::from_iter(magnitudes.iter().map(|smaller| smaller * value.signum()));
    if value < 0 {
        // After zero, a positive number is simpler than any negative one.
        values.splice(1..1, [1, magnitude]);
    }
    values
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
    let mut all: Vec<_> = all.filter(|candidate| rank(*candidate) < rank(value)).collect();
    all.sort_by_cached_key(|candidate| rank(*candidate));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn repeated_shrinking_ends_on_the_boundary(start: i64, bound in 1..i64::MAX, shift in 0..63) {
            let (mut value, bound) = (i128::from(start), i128::from(bound >> shift).max(1));
            let fits = |value: &i128| value.abs() >= bound;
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
                proptest::prop_assert!(seen.iter().all(|earlier| earlier.to_bits() != next.to_bits()));
                seen.push(*next);
            }
            proptest::prop_assert!(seen.len() <= choices.len());
        }
    }

    #[test]
    fn a_real_loses_digits_that_do_not_matter() {
        assert_eq!(
            plainer_reals(1234.56789, false)
                .into_iter()
                .find(|real| (1230.0..1240.0).contains(real)),
            Some(1230.0)
        );
        assert!(plainer_reals(1.0, true).is_empty());
    }
}
