//! `evocov list`.

use evocov_model::code::Role;
use evocov_model::{Problem, Result, hints};
use evocov_report::Progress;

use crate::arguments::{Common, Selection};
use crate::inputs::inputs;
use crate::sources::Sources;
use crate::{Status, print, report};

pub fn run(common: &Common, selection: &Selection) -> Result<Status> {
    let sources = Sources::load(common, &selection.files, &Progress::new())?;
    let (subject, mut problems) = (sources.subject(), sources.problems.clone());
    let mut text = String::new();
    let mut jobs = sources.functions(selection.matcher());
    let has_functions = jobs.iter().any(|(_, functions)| !functions.is_empty());
    if let Some(revision) = &common.changed_since {
        let affected = crate::selection::affected(&sources, &subject, revision)?;
        jobs.retain(|(unit, _)| affected.contains(unit));
    }
    for (unit, functions) in jobs {
        let (scope, code) = (subject.scope(unit), subject.codes[unit]);
        let reaches = rayon::scope(|_| hints::reaches(code));
        for number in functions {
            let (function, callable, reach) =
                (&code.functions[number], &scope.callables[number], &reaches[number]);
            let is_branch = |goal: &u32| code.goals[*goal as usize].role == Role::Branch;
            let storage = if function.declaration.is_static { ", static" } else { "" };
            text += &format!(
                "{}: {} ({} branches{storage})\n",
                function.location,
                function.name(),
                function.goals.clone().filter(is_branch).count()
            );

            let obstacle = callable.unsupported.iter().map(|it| format!("not callable: {it}"));
            text.extend(
                inputs(&scope, number, reach)
                    .into_iter()
                    .chain(obstacle)
                    .map(|it| format!("  {it}\n")),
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
