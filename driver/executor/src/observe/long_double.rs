//! The decimal form of x87's `long double`, for which Rust has no type.

/// So many digits tell any two values apart, even when the rest is cut off.
const DIGITS: usize = 21;
const LIMB: u64 = 1_000_000_000;

/// A constant of C without its suffix. `None` for an infinity or a NaN.
pub fn decimal(bits: u128) -> Option<String> {
    let (significand, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7FFF);
    let sign = if bits >> 79 & 1 == 1 { "-" } else { "" };
    if exponent == 0x7FFF {
        return None;
    }
    if significand == 0 {
        return Some(format!("{sign}0.0"));
    }
    // Dividing by two is multiplying by five and moving the decimal point.
    let power = exponent.max(1) - 16383 - 63;
    let all = times_power(significand, if power < 0 { 5 } else { 2 }, power.unsigned_abs());
    let before_point = all.len() as i32 + power.min(0);
    let digits = all[..all.len().min(DIGITS)].trim_end_matches('0');
    let with_point = |at: usize| {
        let padded = format!("{digits:0<width$}", width = at + 1);
        format!("{}.{}", &padded[..at], &padded[at..])
    };
    Some(match before_point {
        -3..=0 => format!("{sign}0.{}{digits}", "0".repeat(before_point.unsigned_abs() as usize)),
        1..=20 => format!("{sign}{}", with_point(before_point as usize)),
        _ => format!("{sign}{}e{}", with_point(1), before_point - 1),
    })
}

/// The digits of `number * base ^ power`.
fn times_power(number: u64, base: u64, mut power: u32) -> String {
    let mut limbs = vec![number % LIMB, number / LIMB % LIMB, number / LIMB / LIMB];
    while power > 0 {
        let (factor, mut carry) = (base.pow(power.min(12)), 0);
        power = power.saturating_sub(12);
        for limb in &mut limbs {
            let product = *limb * factor + carry;
            (*limb, carry) = (product % LIMB, product / LIMB);
        }
        if carry > 0 {
            limbs.push(carry);
        }
    }
    let digits = String::from_iter(limbs.iter().rev().map(|limb| format!("{limb:09}")));
    digits.trim_start_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_those_that_printf_gives() {
        assert_eq!(decimal(0xBFFF_C000_0000_0000_0000).unwrap(), "-1.5");
        assert_eq!(decimal(0x4005_C800_0000_0000_0000).unwrap(), "100.0");
        assert_eq!(decimal(0x3FFD_AAAA_AAAA_AAAA_AAAB).unwrap(), "0.333333333333333333342");
        assert_eq!(decimal(0x7FFE_FFFF_FFFF_FFFF_FFFF).unwrap(), "1.18973149535723176502e4932");
        assert_eq!(decimal(0x7FFF_8000_0000_0000_0000), None);
    }
}
