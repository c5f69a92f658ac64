//! Compares entries of the log of stub calls, in which `?` stands for any value.

const SEPARATORS: [char; 8] = ['(', ')', ',', ' ', '{', '}', '<', '>'];

fn pieces(call: &str) -> Vec<&str> {
    call.split_inclusive(SEPARATORS).collect()
}

/// What two recordings of a call agree on, with `?` for a number that differs. Only the first can
/// tell a copy of unset heap memory, so its `?` are kept.
pub fn common(first: &str, second: &str) -> Option<String> {
    let (own, other) = (pieces(first), pieces(second));
    if own.len() != other.len() {
        return first.contains('?').then(|| first.to_owned());
    }
    let mut common = String::new();
    for (own, other) in own.into_iter().zip(other) {
        let number = own.trim_end_matches(SEPARATORS);
        if own == other || own.contains('?') {
            common += own;
        } else if i128::from_str_radix(number.trim_start_matches("0x"), 16).is_ok()
            && !is_in_string(&common)
        {
            common.extend(["?", &own[number.len()..]]);
        } else {
            return None;
        }
    }
    Some(common)
}

/// Where it cannot tell, it says that they match.
pub fn matches(expected: &str, actual: &str) -> bool {
    common(expected, actual).is_some_and(|common| common == expected)
}

fn is_in_string(start: &str) -> bool {
    start.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_outside_strings_may_differ() {
        assert_eq!(
            common("log(\"a.c\", 12, 3)", "log(\"a.c\", 13, 3)").unwrap(),
            "log(\"a.c\", ?, 3)"
        );
        assert_eq!(common("log(\"at 12 x\")", "log(\"at 13 x\")"), None);
        assert!(matches("log(?, 3)", "log(99, 3)") && !matches("log(?, 3)", "log(99, 4)"));
    }
}
