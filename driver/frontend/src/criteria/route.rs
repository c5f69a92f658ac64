//! The points of a query. Each is written into the text as a condition, which is then probed as any other.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use evocov_model::code::{Code, Role};
use evocov_model::criteria::{LOST, QUERY_MONITOR, Transition};
use evocov_model::query::{Point, Route};
use evocov_model::syntax::ExprKind;
use evocov_model::{Problem, Result};

use super::Additions;
use crate::lower::Lowered;
use crate::preprocess::Preprocessed;

/// Text to go into a line of the preprocessed text.
pub struct Insertion<'a> {
    pub line: u32,
    pub column: u32,
    pub text: String,
    pub point: &'a Point,
}

/// Always true, but no compiler knows that.
fn mark(number: usize) -> String {
    format!("__builtin_frame_address(0 & {number})")
}

/// None for a unit that lacks the route's function. They are in order from the end of the text.
pub fn insertions<'a>(
    route: &'a Route,
    lowered: &Lowered,
    source: &Preprocessed,
    clang: &Path,
) -> Result<Vec<Insertion<'a>>> {
    let Some(function) = lowered.code.function(&route.function) else { return Ok(Vec::new()) };
    let insertion = |(number, point): (usize, &'a Point)| {
        let file = point.file.as_ref().unwrap_or(&function.location.file);
        let is_there = |offset: u32| {
            let location = source.location(offset);
            location.line == point.line && Path::new(&location.file).ends_with(file)
        };
        let start =
            lowered.starts.iter().filter(|it| is_there(it.offset)).min_by_key(|it| it.offset);
        let start = start.ok_or_else(|| {
            let cause = format!(
                "no statement of the unit of `{}` starts at {file}:{}",
                route.function, point.line
            );
            Problem::new(&point.place, cause, "give the first line of a statement")
        })?;
        let condition = point
            .condition
            .as_deref()
            .map_or(Ok("1".to_owned()), |it| expand(it, source, clang))?;
        let text = format!(
            "if (({condition}) && !{}) {{}} {}",
            mark(number),
            if start.is_declaration { "" } else { "else " }
        );
        let (line, column) =
            (source.line_of(start.offset), start.offset - source.line(start.offset).start);
        Ok(Insertion { line, column, text, point })
    };
    let mut all = route.points.iter().enumerate().map(insertion).collect::<Result<Vec<_>>>()?;
    // Of two points at one place the later comes first, so that it takes two visits to pass both.
    all.sort_by_key(|it| std::cmp::Reverse((it.line, it.column)));
    Ok(all)
}

/// With the macros that the unit has at its end.
fn expand(condition: &str, source: &Preprocessed, clang: &Path) -> Result<String> {
    let mut text = Vec::from_iter(
        source.definitions.iter().flat_map(|it| b"#define ".iter().chain(it).copied()),
    );
    text.extend(format!("\n({condition})\n").bytes());
    let run = || {
        let mut command = Command::new(clang);
        command.args(["-E", "-P", "-undef", "-w", "-xc", "-"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(&text))?;
        child.wait_with_output()
    };
    let output = run().map_err(|error| Problem::io("run", clang, &error))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().replace('\n', " "))
}

impl Additions<'_, '_> {
    /// A goal for each point to pass, and one for the whole. `connect` gives them their monitor.
    pub(super) fn route(&mut self, route: &Route) {
        let location = &self.code.functions[self.function].location;
        let words = route
            .points
            .iter()
            .filter(|it| !it.is_avoided)
            .map(|it| format!("line {} is passed", it.line));
        for words in words.chain(["the query holds".to_owned()]) {
            self.add(
                Role::Step,
                self.site(words, location.clone()),
                Some(self.entry()),
                Vec::new(),
            );
        }
    }
}

/// Once all goals are placed, since a point may be in any function.
pub fn connect(code: &mut Code, source: &Preprocessed, route: &Route) {
    let Some(function) = code.function(&route.function) else { return };
    let passed = route.points.iter().filter(|it| !it.is_avoided).count() as u32;
    let (closing, mut steps) = (function.goals.end - 1, function.goals.end - 1 - passed..);
    let expressions = Vec::from_iter(code.functions.iter().flat_map(|it| it.body.expressions()));
    let edge = |number: usize| {
        expressions.iter().find_map(|it| match it.kind {
            ExprKind::Probed(id, _)
                if source.slice(it.span.start, it.span.end) == mark(number).as_bytes() =>
            {
                Some(code.condition(id).first_goal + 1)
            }
            _ => None,
        })
    };
    // A condition that is always false leaves no mark.
    let (edges, mut state) = (Vec::from_iter((0..route.points.len()).map(edge)), 0);
    let monitor = QUERY_MONITOR;
    for (edge, is_avoided) in edges.into_iter().zip(route.points.iter().map(|it| it.is_avoided)) {
        if is_avoided {
            code.transitions.extend(edge.map(|on| Transition {
                on,
                monitor,
                from: None,
                to: Some(LOST),
                goal: None,
                is_late: false,
            }));
            continue;
        }
        let goal = steps.next().expect("they have no end");
        code.transitions.extend(edge.map(|on| Transition {
            on,
            monitor,
            from: Some(state),
            to: Some(goal),
            goal: Some(goal),
            is_late: false,
        }));
        let own = &mut code.goals[goal as usize];
        (own.edge, own.controllers) =
            (edge.or(own.edge), edge.into_iter().chain((state != 0).then_some(state)).collect());
        state = goal;
    }
    code.transitions.push(Transition {
        on: closing,
        monitor,
        from: Some(state),
        to: None,
        goal: Some(closing),
        is_late: false,
    });
    code.goals[closing as usize].controllers.extend((state != 0).then_some(state));
    code.closing = Some(closing);
}
