//! Lists of an array's integers, which two recordings may agree on only in part.

use std::collections::BTreeMap;

use evocov_model::case::{Path, Step, Value};

/// One assertion for each run of successive indexes.
pub fn listed(array: &Path, elements: &[(u64, Value)]) -> Vec<(Path, Value)> {
    let assertion = |run: &[(u64, Value)]| {
        let value = match run {
            [(_, only)] => only.clone(),
            _ => Value::List(run.iter().map(|(_, value)| value.clone()).collect()),
        };
        (array.then(Step::Index(run[0].0)), value)
    };
    elements.chunk_by(|a, b| a.0 + 1 == b.0).map(assertion).collect()
}

/// The array and its elements, if an assertion is of integers in one.
fn elements((path, value): &(Path, Value)) -> Option<(Path, Vec<(u64, Value)>)> {
    let (Step::Index(first), steps) = path.steps.split_last()? else { return None };
    let items =
        if let Value::List(items) = value { &items[..] } else { std::slice::from_ref(value) };
    let array = Path { root: path.root.clone(), steps: steps.to_vec() };
    let are_integers = items.iter().all(|item| matches!(item, Value::Int(_)));
    are_integers.then(|| (array, (*first..).zip(items.iter().cloned()).collect()))
}

/// Of the elements that one assertion has, those that the other recording has too.
pub fn common(own: &(Path, Value), others: &[(Path, Value)]) -> Vec<(Path, Value)> {
    let Some((array, mut kept)) = elements(own) else { return Vec::new() };
    let alike = others.iter().filter(|(path, _)| path.root == array.root).filter_map(elements);
    let known = BTreeMap::from_iter(
        alike.filter(|(other, _)| *other == array).flat_map(|(_, items)| items),
    );
    kept.retain(|(index, value)| known.get(index) == Some(value));
    listed(&array, &kept)
}
