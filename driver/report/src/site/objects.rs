//! The objects of an input, with its pointers as arrows.

use evocov_model::case::{Path, Scenario, Step, Value};

use super::drawing::{Drawing, DrawnEdge, DrawnNode};
use crate::text::shorten;

const MOST_OBJECTS: usize = 40;
const SHOWN_FIELDS: usize = 3;
const WIDTH: usize = 24;

/// Not yet laid out. `None` unless one object points to another, since a table then says it all.
pub fn drawing(scenario: &Scenario) -> Option<Drawing> {
    let pointers =
        Vec::from_iter(scenario.assignments.iter().flat_map(|(path, value)| pointers(path, value)));
    if pointers.is_empty() {
        return None;
    }
    let last = scenario.calls.last()?;
    let (mut roots, mut drawing) = (vec![""], Drawing::default());
    let call = vec![(shorten(&format!("{}()", last.function), 2 * WIDTH), "title")];
    drawing.nodes.push(DrawnNode { lines: call, class: "call".to_owned(), ..DrawnNode::default() });
    let passed = last.arguments.iter().filter_map(|(name, value)| match value {
        Value::Address(to) => Some(("", name.clone(), to)),
        _ => None,
    });
    for (from, label, to) in passed.chain(pointers) {
        let [from, to_node] = [from, &to.root].map(|root| {
            roots.iter().position(|known| *known == root).unwrap_or_else(|| {
                roots.push(root);
                drawing.nodes.push(node(scenario, root));
                roots.len() - 1
            })
        });
        let within = if to.steps.iter().all(|step| *step == Step::Index(0)) {
            String::new()
        } else {
            format!(" to {}", steps(to))
        };
        drawing.edges.push(DrawnEdge {
            from,
            to: to_node,
            label: shorten(&(label + &within), WIDTH),
            ..DrawnEdge::default()
        });
    }
    (drawing.nodes.len() <= MOST_OBJECTS && drawing.edges.len() <= 3 * MOST_OBJECTS)
        .then_some(drawing)
}

/// Each with its object, its place in that, and what it points to.
fn pointers<'a>(path: &'a Path, value: &'a Value) -> Vec<(&'a str, String, &'a Path)> {
    match value {
        Value::Address(to) => vec![(&path.root, steps(path), to)],
        Value::List(items) => {
            let (mut array, mut all) = (path.clone(), Vec::new());
            let first = if let Some(Step::Index(first)) = array.steps.pop() { first } else { 0 };
            for (item, index) in items.iter().zip(first..) {
                if let Value::Address(to) = item {
                    all.push((path.root.as_str(), steps(&array.then(Step::Index(index))), to));
                }
            }
            all
        }
        _ => Vec::new(),
    }
}

fn steps(path: &Path) -> String {
    String::from_iter(path.steps.iter().map(Step::to_string)).trim_start_matches('.').to_owned()
}

fn node(scenario: &Scenario, root: &str) -> DrawnNode {
    let ty = scenario.objects.iter().find(|object| object.name == root).map_or(
        "global".to_owned(),
        |object| {
            format!("{}{}", object.ty, object.len.map(|len| format!("[{len}]")).unwrap_or_default())
        },
    );
    let mut lines = vec![(root.to_owned(), "title"), (ty, "aside")];
    let mut fields = scenario
        .assignments
        .iter()
        .filter(|(path, value)| path.root == root && pointers(path, value).is_empty());
    lines.extend(
        fields.by_ref().take(SHOWN_FIELDS).map(|(path, value)| {
            (format!("{} = {value}", steps(path)).trim_start().to_owned(), "")
        }),
    );
    let more = fields.count();
    if more > 0 {
        lines.push((format!("and {more} more"), "aside"));
    }
    DrawnNode {
        lines: lines.into_iter().map(|(text, class)| (shorten(&text, WIDTH), class)).collect(),
        ..DrawnNode::default()
    }
}
