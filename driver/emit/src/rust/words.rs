//! RustNamespace and literals as Rust writes them.

use std::collections::BTreeMap;

use evocov_model::types::{Kind, TypeId, Types};

use crate::c::numbers::reads_as_bits;

/// The names to which bindgen adds an underscore.
const TAKEN_BY_RUST: &str = "_ Self abstract alignof as async await become bool box break const \
    continue crate do dyn else enum extern f32 f64 false final fn for gen i128 i16 i32 i64 i8 if impl \
    in isize let loop macro match mod move mut offsetof override priv proc pub pure ref return self \
    sizeof static str struct super trait true try type typeof u128 u16 u32 u64 u8 unsafe unsized use \
    usize virtual where while yield";
/// What a test's variables must not hide, or be taken for.
const TAKEN_BY_TESTS: &str = "Err None Ok Some addr_eq all_stub_calls assert_calls_digest assert_digest \
    assert_libm_digest digest_calls digest_double digest_float digest_integer digest_position digest_text \
    assert_elements assert_exact \
    assert_exits assert_libm assert_stub_call assert_text assert_traps call_text chars end_of fail_allocation \
    heap heap_array heap_bytes isolated main null_mut reinterpret set_elements set_text text \
    was_freed zeroed";

/// A C name as bindgen gives it.
pub fn identifier(name: &str) -> String {
    let is_taken = name.contains('$') || TAKEN_BY_RUST.split(' ').any(|taken| taken == name);
    name.replace('$', "_") + if is_taken { "_" } else { "" }
}

/// For a test, or a variable in one.
pub fn local(name: &str) -> String {
    identifier(name) + if TAKEN_BY_TESTS.split(' ').any(|taken| taken == name) { "_" } else { "" }
}

/// For what is in an `extern` block, where Rust takes only ASCII.
pub fn symbol(name: &str) -> String {
    let plain = |c: char| if c.is_ascii() { c.to_string() } else { format!("u{:04x}", c as u32) };
    identifier(name).chars().map(plain).collect()
}

/// The names of one Rust namespace, with what each stands for.
#[derive(Clone, Default)]
pub struct RustNamespace {
    owners: BTreeMap<String, String>,
}

impl RustNamespace {
    /// The wanted name, with a number added if something else has it. One owner always gets the same name.
    pub fn claim(&mut self, wanted: &str, owner: &str) -> String {
        evocov_model::free_name(wanted, "_", |name| {
            self.owners.entry(name.clone()).or_insert_with(|| owner.to_owned()) == owner
        })
    }
}

/// The type that bindgen puts for one of this name.
pub fn primitive(name: &str) -> Option<&'static str> {
    Some(match name {
        "void" => "c_void",
        "_Bool" => "bool",
        "char" => "c_char",
        "signed char" | "int8_t" => "i8",
        "unsigned char" | "uint8_t" => "u8",
        "short" => "c_short",
        "unsigned short" => "c_ushort",
        "int" => "c_int",
        "unsigned" => "c_uint",
        "long" => "c_long",
        "unsigned long" => "c_ulong",
        "long long" => "c_longlong",
        "unsigned long long" => "c_ulonglong",
        "float" => "f32",
        "double" => "f64",
        "int16_t" => "i16",
        "uint16_t" => "u16",
        "int32_t" => "i32",
        "uint32_t" => "u32",
        "int64_t" => "i64",
        "uint64_t" => "u64",
        "size_t" | "uintptr_t" => "usize",
        "ssize_t" | "intptr_t" | "ptrdiff_t" => "isize",
        _ => return None,
    })
}

/// `prefix` is `b` or `c`.
pub fn string(prefix: char, bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b'\'' => "'".to_owned(),
        _ => byte.escape_ascii().to_string(),
    };
    format!("{prefix}\"{}\"", String::from_iter(bytes.iter().map(escape)))
}

/// A literal of a `CStr`. It ends at the first zero, as C would read it.
pub fn c_string(text: &[u8]) -> String {
    string('c', text.split(|byte| *byte == 0).next().unwrap_or_default())
}

pub fn integer(types: &Types, value: i128, ty: TypeId) -> String {
    match value {
        _ if types[ty].kind == Kind::Bool => (value != 0).to_string(),
        32..=126 if types.is_plain_char(ty) => format!("b{:?} as c_char", value as u8 as char),
        128..=255 if types[ty].size == 1 => format!("0x{value:02X}"),
        _ if !types.is_signed(ty) && (value < 0 || reads_as_bits(value)) => format!("0x{value:X}"),
        _ => value.to_string(),
    }
}

pub fn real(value: f64, size: u64) -> String {
    let ty = if size == 4 { "f32" } else { "f64" };
    match value {
        _ if value.is_nan() => format!("{ty}::NAN"),
        f64::INFINITY => format!("{ty}::INFINITY"),
        f64::NEG_INFINITY => format!("{ty}::NEG_INFINITY"),
        _ if size == 4 => format!("{:?}", value as f32),
        _ => format!("{value:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_names_stay_names() {
        assert_eq!(string('b', b"\"'\\{}\n\x001\xE9"), r#"b"\"'\\{}\n\x001\xe9""#);
        assert_eq!(["type", "a$b", "text"].map(identifier), ["type_", "a_b_", "text"]);
        assert_eq!(["type", "None", "text"].map(local), ["type_", "None_", "text_"]);
    }
}
