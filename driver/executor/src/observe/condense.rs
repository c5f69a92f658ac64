//! Folds the assertions that nobody would read into digests.

use std::collections::BTreeMap;

use evocov_model::binding::Bindings;
use evocov_model::case::{Aspect, Digest, Hash, Path, Step, Value};
use evocov_model::types::TypeId;

/// So many assertions are left as they are, and so many if there are more.
const MOST_ASSERTIONS: usize = 128;
const SPELLED_OUT: usize = 32;
/// Fewer assertions read better than a digest of them.
const SHORTEST_SERIES: usize = 4;

/// Assertions whose paths differ only in their indexes, and that one digest can stand for.
struct Series {
    first: Vec<u64>,
    digest: Digest,
    /// Their numbers among all assertions.
    members: Vec<usize>,
}

/// Keeps the order, in which a pointer is asserted before what it leads to.
pub fn condense(bindings: Bindings, values: Vec<(Path, Value)>) -> Vec<(Path, Value)> {
    if values.len() <= MOST_ASSERTIONS {
        return values;
    }
    let mut alike = BTreeMap::<Path, Vec<usize>>::new();
    for (number, (path, _)) in values.iter().enumerate().skip(SPELLED_OUT) {
        alike.entry(path.with_indexes(std::iter::repeat(Step::Index(0)))).or_default().push(number);
    }
    let mut values = Vec::from_iter(values.into_iter().map(Some));
    for (shape, numbers) in alike {
        let Ok(place) = bindings.resolve(&shape) else { continue };
        let (mut all, size) = (Vec::<Series>::new(), bindings.scope.types[place.part.ty].size);
        let mut aspect = Aspect::Presence;
        for number in numbers {
            let (path, value) = values[number].as_ref().expect("each is in one group");
            // Null fits every aspect of a pointer, and so goes with its neighbours.
            if *value != Value::Null {
                let Some(own) = aspect_of(bindings, value, size) else { continue };
                aspect = own;
            }
            if let Some(digest) = digest_of(bindings, path, value, &aspect, size) {
                all.push(Series { first: path.indexes().collect(), digest, members: vec![number] });
            }
        }
        for level in (0..shape.indexes().count()).rev() {
            all.dedup_by(|next, series| series.absorb(next, level));
        }
        for series in all.into_iter().filter(|series| series.members.len() >= SHORTEST_SERIES) {
            let (path, _) = values[series.members[0]].take().expect("each is in one series");
            for member in &series.members {
                values[*member] = None;
            }
            values[series.members[0]] = Some((path, Value::Digest(Box::new(series.digest))));
        }
    }
    values.into_iter().flatten().collect()
}

/// `None` for what a digest would say less of than its own assertion, such as a function's address.
fn aspect_of(bindings: Bindings, value: &Value, size: u64) -> Option<Aspect> {
    match value {
        Value::Digest(digest) => Some(digest.of.clone()),
        Value::Text(_) => Some(Aspect::Text),
        Value::NotNull => Some(Aspect::Presence),
        Value::Address(place) => {
            let at = place.steps.iter().rposition(|step| matches!(step, Step::Index(_)))?;
            let array = Path { root: place.root.clone(), steps: place.steps[..at].to_vec() };
            let is_list = matches!(array.steps.last(), Some(Step::Links(_)));
            let is_behind_pointer = bindings.resolve(place).ok()?.is_indirect;
            // Each node that is allocated alone is an array of its own.
            Some(if is_list || (is_behind_pointer && place.steps[at] == Step::Index(0)) {
                Aspect::Presence
            } else {
                Aspect::Position(array)
            })
        }
        _ => (size <= 8).then_some(Aspect::Number),
    }
}

fn digest_of(
    bindings: Bindings,
    path: &Path,
    value: &Value,
    aspect: &Aspect,
    size: u64,
) -> Option<Digest> {
    let types = &bindings.scope.types;
    let (mut last, mut hash) = (Vec::from_iter(path.indexes()), Hash::default());
    let ty = bindings.resolve(path).ok()?.part.ty;
    if *aspect == Aspect::Number && types.pointee(ty).is_some() {
        return None;
    }
    let items = match value {
        Value::Digest(digest) => return Some((**digest).clone()),
        Value::List(items) if types.is_integer(ty) => {
            *last.last_mut()? += items.len() as u64 - 1;
            &items[..]
        }
        _ => std::slice::from_ref(value),
    };
    for item in items {
        aspect.add(&plain_number(bindings, ty, item), size, &mut hash)?;
    }
    Some(Digest { of: aspect.clone(), last, hash })
}

/// A digest takes an enum constant as its value, and plain `char` as unsigned.
pub fn plain_number(bindings: Bindings, ty: TypeId, value: &Value) -> Value {
    let types = &bindings.scope.types;
    match value {
        Value::Name(name) if types.is_integer(ty) => {
            bindings.constant(name).map_or(value.clone(), Value::Int)
        }
        Value::Int(number) if types.is_plain_char(ty) => Value::Int(number & 0xFF),
        _ => value.clone(),
    }
}

impl Series {
    /// Takes in `next` if that goes on at this level of indexes, with the same ranges within it.
    fn absorb(&mut self, next: &mut Series, level: usize) -> bool {
        let (own, other) = (&self.digest, &next.digest);
        let outer = &self.first[..level];
        let fits = own.of == other.of
            && [&own.last[..level], &next.first[..level], &other.last[..level]] == [outer; 3]
            && own.last[level] + 1 == next.first[level]
            && self.first[level + 1..] == next.first[level + 1..]
            && own.last[level + 1..] == other.last[level + 1..];
        if fits {
            let count: u64 =
                next.first.iter().zip(&other.last).map(|(first, last)| last - first + 1).product();
            self.digest.hash.append(other.hash, count as u32);
            self.digest.last[level] = other.last[level];
            self.members.append(&mut next.members);
        }
        fits
    }
}
