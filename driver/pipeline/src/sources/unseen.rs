//! Gathers the code that has no goals, with the user's reasons why some of it needs none.

use evocov_frontend::{Frontend, Parsed};
use evocov_model::code::Location;
use evocov_model::criteria::Justification;
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::LoadedProject;
use evocov_search::objectives::justifications::Justifiable;

/// A source that is not read at all. `path` is from the project's root.
pub fn whole_file(project: &LoadedProject, path: &str) -> Unseen {
    let goals = Frontend::estimated_goals(&project.root.join(path));
    let location = Location { file: path.to_owned(), line: 0 };
    Unseen::new(location, "all of it, since it is skipped", Extent::Goals(goals))
}

pub fn of_unit(parsed: &Parsed, justifications: &[Justification]) -> Vec<Unseen> {
    let mut all = parsed.unseen.clone();
    for unseen in &mut all {
        let justifiable = Justifiable {
            function: unseen.function.as_deref(),
            description: &unseen.description,
            location: Some(&unseen.location),
            is_branch: !matches!(unseen.extent, Extent::DeadLines(_)),
        };
        unseen.justification = justifiable.reason(&parsed.code, justifications).map(str::to_owned);
    }
    all
}
