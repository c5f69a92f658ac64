//! `evocov list`.

mod inputs;

use evocov_model::code::Role;
use evocov_model::{Problem, Result, reach};

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::options::{Common, Selection};
use crate::sources::{Job, ReadOptions, Sources};
use inputs::inputs;

pub fn run(common: &Common, selection: &Selection) -> Result<CommandStatus> {
    let sources = Sources::load(common, ReadOptions::of(&selection.files), &common.progress())?;
    let (subject, mut problems) = (sources.subject(), sources.problems.clone());
    let mut text = String::new();
    let mut jobs = sources.jobs(selection.matcher());
    let has_functions = jobs.iter().any(|job| !job.functions.is_empty());
    sources.retain_affected(&subject, &mut jobs)?;
    for Job { unit, functions } in jobs {
        let (scope, code) = (subject.scope(unit), subject.codes[unit]);
        let reaches = graph::run_one(TaskLabel::new("analyse", &subject.units[unit].name), || {
            reach::reaches(code)
        });
        for number in functions {
            let (function, callable, reach) =
                (&code.functions[number], &scope.callables[number], &reaches[number]);
            let is_branch = |goal: &u32| code.goals[*goal as usize].role == Role::Branch;
            let storage = if function.declaration.is_static {
                ", static"
            } else if code.exposure.functions.contains(function.name()) {
                ""
            } else {
                ", private"
            };
            text += &format!(
                "{}: {} ({} branches{storage})\n",
                function.location,
                function.name(),
                function.goals.clone().filter(is_branch).count()
            );

            let obstacle =
                callable.unsupported.iter().map(|reason| format!("not callable: {reason}"));
            text.extend(
                inputs(&scope, number, reach)
                    .into_iter()
                    .chain(obstacle)
                    .map(|line| format!("  {line}\n")),
            );
            // Every goal of a whole project would bury the functions.
            if !selection.functions.is_empty() {
                let goals = function
                    .goals
                    .clone()
                    .zip(code.describe_goals(function))
                    .filter(|(goal, _)| is_branch(goal));
                text.extend(
                    goals.map(|(goal, words)| format!("  {}: {words}\n", code.goal_location(goal))),
                );
            }
        }
    }
    print(&text);
    if !has_functions && problems.is_empty() {
        problems.push(Problem::new(
            "list",
            "no function of the selected sources matches",
            "give other files, or another --function",
        ));
    }
    Ok(report(&problems))
}
