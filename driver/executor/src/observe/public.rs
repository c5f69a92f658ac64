//! Keeps of a recording what a caller can see.

use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Value};

pub fn visible(bindings: Bindings, values: Vec<(Path, Value)>) -> Vec<(Path, Value)> {
    let public = values.into_iter().filter(|(path, _)| bindings.is_public_place(path));
    public
        .filter_map(|(path, value)| Some((path.clone(), worded(bindings, &path, value)?)))
        .collect()
}

/// The value in words that the interface has: a private place is only not null, and a private constant
/// is a number.
fn worded(bindings: Bindings, path: &Path, value: Value) -> Option<Value> {
    if bindings.is_public_value(&value) {
        return Some(value);
    }
    let ty = bindings.resolve(path).ok()?.part.ty;
    match value {
        Value::List(items) => {
            let items = items.into_iter().map(|item| worded(bindings, path, item));
            items.collect::<Option<_>>().map(Value::List)
        }
        Value::Digest(_) => None,
        _ if bindings.scope.types.pointee(ty).is_some() => Some(Value::NotNull),
        Value::Name(name) => bindings.constant(&name).map(Value::Int),
        _ => None,
    }
}
