//! The structures that a predicate accepts.

use evocov_model::case::{Path, Scenario, Step, Value};

use crate::text::one_line;

pub fn structure_line(scenario: &Scenario) -> String {
    one_line(&scenario.to_string()) + "\n"
}

/// Graphviz's quoting, in which a line break is `\n`.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// One graph. A field that it leaves out is zero.
pub fn structure_dot(number: usize, scenario: &Scenario) -> String {
    let field = |path: &Path| {
        String::from_iter(path.steps.iter().map(Step::to_string)).trim_start_matches('.').to_owned()
    };
    let mut text = format!("digraph structure_{number} {{\n    node [shape=box];\n");
    for object in &scenario.objects {
        let own = scenario.assignments.iter().filter(|(path, value)| {
            path.root == object.name && !matches!(value, Value::Address(_))
        });
        let lines =
            String::from_iter(own.map(|(path, value)| format!("\n{} = {value}", field(path))));
        text += &format!(
            "    {} [label={}];\n",
            quoted(&object.name),
            quoted(&(object.ty.clone() + &lines))
        );
    }
    for (path, value) in &scenario.assignments {
        if let Value::Address(to) = value {
            text += &format!(
                "    {} -> {} [label={}];\n",
                quoted(&path.root),
                quoted(&to.root),
                quoted(&field(path))
            );
        }
    }
    text + "}\n"
}
