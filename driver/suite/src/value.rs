//! The stored form of a `Value`, in both directions.

use evocov_model::case::{Aspect, Digest, Hash, Path, Value};
use evocov_model::vocabulary::is_constants;
use evocov_model::{Result, literal};
use toml::de::DeValue;
use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::node::TomlNode;

const FORMS: &str = "a number, an array, \"NULL\", \"not NULL\", \"&path\", a name, \"A | B\", \
                     or a C string literal such as '\"text\"'";

pub(crate) fn write(value: &Value) -> String {
    match value {
        Value::Int(number) if i64::try_from(*number).is_ok() => number.to_string(),
        Value::Float(number) if number.is_nan() => "nan".to_owned(),
        // The shortest digits that read back as the same bits, always with a point or an exponent.
        Value::Float(number) => format!("{number:?}"),
        Value::List(items) => list(items.iter().map(write)),
        // Not through `Display`, which is free to change its wording.
        Value::Int(number) => string(&number.to_string()),
        Value::LongDouble(digits) => string(&format!("{digits}L")),
        Value::Digest(digest) => {
            let of = match &digest.of {
                Aspect::Number => "numbers".to_owned(),
                Aspect::Text => "texts".to_owned(),
                Aspect::Presence => "pointers".to_owned(),
                Aspect::Position(array) => format!("&{array}"),
            };
            let last = list(digest.last.iter().map(u64::to_string));
            format!("{{ last = {last}, of = {}, digest = \"{}\" }}", string(&of), digest.hash)
        }
        Value::Name(name) => string(name),
        Value::Null => string("NULL"),
        Value::NotNull => string("not NULL"),
        Value::Address(path) => string(&format!("&{path}")),
        Value::Text(bytes) => string(&literal::string(bytes)),
    }
}

/// A TOML string on one line, in whichever quotes need no escapes.
pub(crate) fn string(text: &str) -> String {
    let builder = TomlStringBuilder::new(text);
    let plain = builder.as_basic_pretty().or_else(|| builder.as_literal());
    plain.unwrap_or_else(|| builder.as_basic()).to_toml_value()
}

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

/// A value that a test supplies.
pub(crate) fn input(node: TomlNode) -> Result<Value> {
    match node.value {
        DeValue::Array(_) => node.items(input).map(Value::List),
        _ => match expected(node)? {
            Value::NotNull => Err(node.must_be("a definite value: \"not NULL\" is not an input")),
            Value::Digest(_) => Err(node.must_be("a definite value: a digest is not an input")),
            Value::LongDouble(_) => Err(node.must_be("a number that a double can hold")),
            value => Ok(value),
        },
    }
}

/// A value that a test compares with.
pub(crate) fn expected(node: TomlNode) -> Result<Value> {
    let value = match node.value {
        DeValue::Array(_) => Some(Value::List(node.items(expected)?)),
        DeValue::Table(table) if table.contains_key("digest") => Some(digest(node)?),
        DeValue::Integer(_) => Some(Value::Int(node.integer(i128::MIN..=i128::MAX)?)),
        DeValue::Float(number) => float(number.as_str()),
        DeValue::String(text) => from_string(text),
        _ => None,
    };
    value.ok_or_else(|| node.must_be(FORMS))
}

fn digest(node: TomlNode) -> Result<Value> {
    let fields = node.fields(&["last", "of", "digest"])?;
    let (of, hash) = (fields.required("of")?, fields.required("digest")?);
    let aspect = match of.text()? {
        "numbers" => Some(Aspect::Number),
        "texts" => Some(Aspect::Text),
        "pointers" => Some(Aspect::Presence),
        other => other.strip_prefix('&').and_then(path).map(Aspect::Position),
    };
    Ok(Value::Digest(Box::new(Digest {
        of: aspect
            .ok_or_else(|| of.must_be("\"numbers\", \"texts\", \"pointers\" or \"&array\""))?,
        last: fields.items("last", |index| index.integer(0..=u32::MAX.into()))?,
        hash: Hash::parse(hash.text()?)
            .ok_or_else(|| hash.must_be("a digest as evocov writes it"))?,
    })))
}

/// A decimal constant of C without its suffix.
fn is_decimal(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b".e+-".contains(&byte));
    is_plain && text.contains(['.', 'e']) && text.parse::<f64>().is_ok()
}

/// Only the spelling that `Display` writes, so that two keys are never one path.
pub(crate) fn path(text: &str) -> Option<Path> {
    Path::parse(text).filter(|path| path.to_string() == text)
}

fn float(text: &str) -> Option<Value> {
    let number: f64 = text.parse().ok()?;
    let overflowed = number.is_infinite() && !text.ends_with("inf");
    (!overflowed).then_some(Value::Float(number))
}

fn from_string(text: &str) -> Option<Value> {
    match text {
        "NULL" => Some(Value::Null),
        "not NULL" => Some(Value::NotNull),
        _ if is_constants(text) => Some(Value::Name(text.to_owned())),
        _ if text.strip_suffix('L').is_some_and(is_decimal) => {
            Some(Value::LongDouble(text[..text.len() - 1].to_owned()))
        }
        _ if text.starts_with('"') => literal::parse_string(text.as_bytes()).map(Value::Text),
        _ => match text.strip_prefix('&') {
            Some(target) => path(target).map(Value::Address),
            None => text.parse().ok().map(Value::Int),
        },
    }
}
