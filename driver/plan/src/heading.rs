//! What stands before a test's body: what it is for, what a reviewer should know, and where it is skipped.

use std::collections::BTreeSet;

use evocov_model::binding::Bindings;
use evocov_model::case::Test;
use evocov_model::code::{Code, Location};
use evocov_model::cxx::How;
use evocov_model::scope::Scope;

/// A stale test has one too.
pub struct Heading {
    /// Where the test's goal is today, or else its function.
    location: Option<Location>,
    goal: String,
    /// The user's words, and what the test does that no caller of the interface could.
    pub notes: Vec<String>,
    pub skips: Vec<Skip>,
}

/// A toolchain under which the test is not run.
pub struct Skip {
    pub toolchain: String,
    /// The user's reason, on one line.
    pub reason: String,
}

impl Heading {
    pub fn new(scope: &Scope, test: &Test) -> Self {
        let mut skips = Vec::new();
        for difference in &test.differences {
            if let Some(reason) = &difference.skip {
                let reason = reason.replace(char::is_control, " ");
                skips.push(Skip { toolchain: difference.toolchain.clone(), reason });
            }
        }
        let location = goal_location(scope.code, test).cloned();
        Self { location, goal: test.covers.clone(), notes: notes(scope, test), skips }
    }

    /// Such as `ring.c:24  count == 0 is false`.
    pub fn title(&self, has_line_number: bool) -> String {
        let Some(Location { file, line }) = &self.location else { return self.goal.clone() };
        let file = file.rsplit('/').next().unwrap_or_default();
        let line = if has_line_number { format!(":{line}") } else { String::new() };
        format!("{file}{line}  {}", self.goal).trim_end().to_owned()
    }
}

fn goal_location<'a>(code: &'a Code, test: &Test) -> Option<&'a Location> {
    let function = code.function(&test.function)?;
    Some(match code.describe_goals(function).iter().position(|goal| *goal == test.covers) {
        Some(number) => code.goal_location(function.goals.start + number as u32),
        None => &function.location,
    })
}

fn notes(scope: &Scope, test: &Test) -> Vec<String> {
    let [mut statics, mut scripted, mut stubbed_out, mut private] = [const { BTreeSet::new() }; 4];
    for (path, _) in &test.scenario.assignments {
        if scope.code.globals.get(&path.root).is_some_and(|global| global.is_static) {
            statics.insert(path.root.as_str());
        }
    }
    for script in &test.scenario.scripts {
        match scope.stub(&script.stub) {
            Some((_, stub)) if stub.is_void_seam(&scope.types) => stubbed_out.insert(&*script.stub),
            Some((_, stub)) if stub.is_seam => scripted.insert(&*script.stub),
            _ => continue,
        };
    }
    for member in test.scenario.calls.iter().filter_map(|call| scope.code.member(&call.function)) {
        if let How::Setter { field, is_private: true } = &member.how {
            private.insert(field.as_str());
        }
    }
    let mut reached = Bindings { scope, scenario: &test.scenario }.private_names(&test.expected);
    // A view is the recording's name for what the accessors of an object give.
    reached.retain(|name| !scope.code.cxx.views.contains_key(name));
    reached.retain(|name| {
        ![&statics, &scripted, &stubbed_out].iter().any(|told| told.contains(&**name))
    });
    let mut notes = Vec::from_iter(test.note.lines().map(str::to_owned));
    for (note, names) in [
        ("Tags", BTreeSet::from_iter(test.tags.iter().map(String::as_str))),
        ("Sets internal state directly", statics),
        ("Scripts the results of a real function, which is not run", scripted),
        ("Keeps a real function from running", stubbed_out),
        ("Sets private state directly", private),
    ] {
        if !names.is_empty() {
            notes.push(format!("{note}: {}.", Vec::from_iter(names).join(", ")));
        }
    }
    // A public test that names any of these is stale, and says so itself.
    if !test.scenario.is_public && !reached.is_empty() {
        notes.extend(wrapped(&format!("Reaches into: {}.", reached.join(", "))));
    }
    notes
}

/// Breaks a list after its commas.
fn wrapped(list: &str) -> Vec<String> {
    const WIDTH: usize = 100;
    let mut lines = vec![String::new()];
    for item in list.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.len() + item.len() <= WIDTH => *line += item,
            _ => lines.push(format!("    {item}")),
        }
    }
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}
