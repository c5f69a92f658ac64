//! Gathers the code that has no goals, with the user's reasons why some of it needs none.

use evocov_frontend::{Frontend, Parsed};
use evocov_model::code::Location;
use evocov_model::criteria::Justification;
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::Project;

/// A source that is not read at all. `path` is from the project's root.
pub fn whole_file(project: &Project, path: &str) -> Unseen {
    let goals = Frontend::estimated_goals(&project.root.join(path));
    let location = Location { file: path.to_owned(), line: 0 };
    Unseen::new(location, "all of it, since it is skipped", Extent::Goals(goals))
}

pub fn of_unit(parsed: &Parsed, justifications: &[Justification]) -> Vec<Unseen> {
    let mut all = parsed.unseen.clone();
    for unseen in &mut all {
        let Location { file, line } = &unseen.location;
        let stated = justifications.iter().find(|justification| {
            unseen.function.as_ref().is_some_and(|name| justification.function.matches(name))
                && justification.goal.as_ref().is_none_or(|goal| *goal == unseen.description)
        });
        let mut exclusions = parsed.code.exclusions.iter().filter(|exclusion| {
            !(exclusion.is_for_branches && matches!(unseen.extent, Extent::DeadLines(_)))
        });
        let comment =
            exclusions.find(|exclusion| exclusion.file == *file && exclusion.lines.contains(line));
        let reason = stated.map(|stated| &stated.reason).or(comment.map(|comment| &comment.reason));
        unseen.justification = reason.cloned();
    }
    all
}
