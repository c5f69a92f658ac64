//! C string literals, written and read.

/// A literal for exactly these bytes, in plain ASCII, that means the same in every C dialect.
pub fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'"' => text.push_str("\\\""),
            b'\\' => text.push_str("\\\\"),
            b'\n' => text.push_str("\\n"),
            b'\r' => text.push_str("\\r"),
            b'\t' => text.push_str("\\t"),
            // Two question marks could start a trigraph.
            b'?' if at > 0 && bytes[at - 1] == b'?' => text.push_str("\\?"),
            b' '..=b'~' => text.push(byte as char),
            // An octal escape ends after three digits; a hexadecimal one never does.
            _ if bytes.get(at + 1).is_some_and(u8::is_ascii_hexdigit) => {
                text.push_str(&format!("\\{byte:03o}"));
            }
            0 => text.push_str("\\0"),
            _ => text.push_str(&format!("\\x{byte:02X}")),
        }
    }
    text + "\""
}

/// The bytes of one narrow literal, or of several adjacent ones.
pub fn parse_string(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = text.trim_ascii().strip_prefix(b"\"")?;
    loop {
        let (&byte, after) = rest.split_first()?;
        rest = after;
        match byte {
            b'"' if rest.is_empty() => return Some(bytes),
            b'"' => rest = rest.trim_ascii_start().strip_prefix(b"\"")?,
            b'\\' => {
                let (byte, length) = escape(rest)?;
                bytes.push(byte);
                rest = &rest[length..];
            }
            _ => bytes.push(byte),
        }
    }
}

/// The byte that follows a backslash, and the length of its spelling.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let number = |digits: &[u8], radix: u32, most: usize| {
        let values = digits.iter().take(most).map_while(|digit| (*digit as char).to_digit(radix));
        let (value, count) = values.fold((0u32, 0), |(value, count), digit| {
            (value.saturating_mul(radix).saturating_add(digit), count + 1)
        });
        (count > 0).then_some((u8::try_from(value).ok()?, count))
    };
    let byte = match *text.first()? {
        b'0'..=b'7' => return number(text, 8, 3),
        b'x' => return number(&text[1..], 16, usize::MAX).map(|(byte, count)| (byte, count + 1)),
        b'a' => 7,
        b'b' => 8,
        b't' => 9,
        b'n' => 10,
        b'v' => 11,
        b'f' => 12,
        b'r' => 13,
        b'e' => 27,
        byte @ (b'"' | b'\'' | b'?' | b'\\') => byte,
        _ => return None,
    };
    Some((byte, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_bytes_stay_bytes() {
        assert_eq!(string(b"??/\"\xE9a\xE9z\x001"), r#""?\?/\"\351a\xE9z\0001""#);
        assert_eq!(parse_string(br#" "a" "\x41\n" "#).unwrap(), b"aA\n");
        assert_eq!(parse_string(br#""open"#), None);
    }

    proptest::proptest! {
        #[test]
        fn any_bytes_read_back(bytes: Vec<u8>) {
            assert_eq!(parse_string(string(&bytes).as_bytes()), Some(bytes));
        }
    }
}
