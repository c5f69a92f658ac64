//! Writes each point of a query into the preprocessed text as a condition, which is then probed as
//! any other is. `criteria::route` makes a monitor of those conditions.

use std::cmp::Reverse;
use std::path::Path;
use std::process::Command;

use evocov_model::query::{Point, Route};
use evocov_model::{Problem, Result};
use evocov_project::process;

use crate::lower::Lowered;
use crate::preprocessed::Preprocessed;

/// Text to go into a line of the preprocessed text.
pub struct Insertion<'a> {
    pub line: u32,
    pub column: u32,
    pub text: String,
    pub point: &'a Point,
}

/// The condition that marks the point with this number. It is always true, but no compiler knows
/// that.
pub fn mark(number: usize) -> String {
    format!("__builtin_frame_address(0 & {number})")
}

/// The insertions for a route, from the end of the text backward so that none moves another. A
/// unit that lacks the route's function gets none.
pub fn insertions<'a>(
    route: &'a Route,
    lowered: &Lowered,
    source: &Preprocessed,
    clang: &Path,
) -> Result<Vec<Insertion<'a>>> {
    let Some(function) = lowered.code.function(&route.function) else { return Ok(Vec::new()) };
    let mut insertions = Vec::new();
    for (number, point) in route.points.iter().enumerate() {
        let file = point.file.as_ref().unwrap_or(&function.location.file);
        let on_the_line = lowered.starts.iter().filter(|start| {
            let location = source.location(start.offset);
            location.line == point.line && Path::new(&location.file).ends_with(file)
        });
        let Some(start) = on_the_line.min_by_key(|start| start.offset) else {
            let cause = format!(
                "no statement of the unit of `{}` starts at {file}:{}",
                route.function, point.line
            );
            return Err(Problem::new(&point.place, cause, "give the first line of a statement"));
        };
        let condition = match &point.condition {
            Some(condition) => expand(condition, source, clang)?,
            None => "1".to_owned(),
        };
        // With `else`, the two remain one statement, as the body of an `if` must. A declaration is
        // never such a body.
        let link = if start.is_declaration { "" } else { "else " };
        insertions.push(Insertion {
            line: source.line_of(start.offset),
            column: start.offset - source.line(start.offset).start,
            text: format!("if (({condition}) && !{}) {{}} {link}", mark(number)),
            point,
        });
    }
    // Of two points at one place the later comes first, so that it takes two visits to pass both.
    insertions.sort_by_key(|insertion| Reverse((insertion.line, insertion.column)));
    Ok(insertions)
}

/// Expands the macros in a condition, as they are defined at the end of the unit.
fn expand(condition: &str, source: &Preprocessed, clang: &Path) -> Result<String> {
    let mut text = Vec::new();
    for definition in &source.definitions {
        text.extend_from_slice(b"#define ");
        text.extend_from_slice(definition);
    }
    text.extend(format!("\n({condition})\n").bytes());
    let mut command = Command::new(clang);
    command.args(["-E", "-P", "-undef", "-w", "-xc", "-"]);
    let output = process::input(&text)
        .and_then(|input| process::output(command.stdin(input), "expand a query's condition"))
        .map_err(|error| Problem::io("run", clang, &error))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().replace('\n', " "))
}
