//! The stored form of a `Value`, in both directions.

use evocov_model::case::{Path, Value, is_name};
use evocov_model::{Result, literal};
use toml::de::DeValue;
use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::node::Node;

const FORMS: &str = "a number, an array, \"NULL\", \"not NULL\", \"&path\", a name, \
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
pub(crate) fn input(node: Node) -> Result<Value> {
    match node.value {
        DeValue::Array(_) => node.items(input).map(Value::List),
        _ => match expected(node)? {
            Value::NotNull => Err(node.must_be("a definite value: \"not NULL\" is not an input")),
            value => Ok(value),
        },
    }
}

/// A value that a test compares with.
pub(crate) fn expected(node: Node) -> Result<Value> {
    let value = match node.value {
        DeValue::Array(_) => Some(Value::List(node.items(expected)?)),
        DeValue::Integer(_) => Some(Value::Int(node.integer(i128::MIN..=i128::MAX)?)),
        DeValue::Float(number) => float(number.as_str()),
        DeValue::String(text) => from_string(text),
        _ => None,
    };
    value.ok_or_else(|| node.must_be(FORMS))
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
        _ if is_name(text) => Some(Value::Name(text.to_owned())),
        _ if text.starts_with('"') => literal::parse_string(text.as_bytes()).map(Value::Text),
        _ => match text.strip_prefix('&') {
            Some(target) => path(target).map(Value::Address),
            None => text.parse().ok().map(Value::Int),
        },
    }
}
