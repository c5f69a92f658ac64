//! Adds the goals of the coverage criteria beyond branches.
//!
//! These goals need no further probes. Each is taken by a *monitor*, a finite automaton that moves
//! on the goals of the existing probes, here called *edges*. The worker and the solver run the same
//! table of transitions.

mod blocks;
mod decisions;
mod def_use;
mod paths;
mod risks;
pub mod route;

use evocov_analysis::flow::{Next, Stretches, Work};
use evocov_model::code::{Change, Code, Goal, Location, Role, Site};
use evocov_model::criteria::{Criterion, Transition};
use evocov_model::rules::Pattern;
use evocov_model::syntax::Span;

use crate::aims::GoalSources;
use crate::preprocessed::Preprocessed;
use crate::stopping::may_stop;
use crate::wording::Wording;

/// The most goals that one criterion may give one function.
const MOST_GOALS: usize = 4096;

/// What is to be added to the code for one function.
struct Additions<'a, 'text> {
    code: &'a Code,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    function: usize,
    goals: Vec<Goal>,
    transitions: Vec<Transition>,
    /// The criteria that cannot be applied to the function, each with the reason.
    refusals: Vec<(Criterion, String)>,
}

pub fn place(
    code: &mut Code,
    source: &Preprocessed,
    wording: &Wording,
    function: usize,
    aims: &GoalSources,
    traps: &[Pattern],
) {
    use Criterion::{Block, DefUse, Path, RuntimeError};
    let GoalSources { criteria, route, .. } = aims;
    let mut added = Additions {
        code,
        source,
        wording,
        function,
        goals: Vec::new(),
        transitions: Vec::new(),
        refusals: Vec::new(),
    };
    let decisions = if criteria.needs_decisions() { added.decisions(criteria) } else { Vec::new() };
    if criteria.has(Block) {
        added.attempt(Block, Additions::blocks);
    }
    if criteria.has(Path) {
        added.attempt(Path, |added, stretches| added.paths(stretches, criteria.loop_bound));
    }
    if criteria.has(DefUse) {
        added.attempt(DefUse, Additions::def_use);
    }
    if criteria.has(RuntimeError) {
        added.attempt(RuntimeError, |added, stretches| added.risks(stretches, traps));
    }
    if let Some(route) = route
        && route.function == code.functions[function].name()
    {
        added.route(route);
    }
    let Additions { goals, transitions, refusals, .. } = added;
    code.goals.extend(goals);
    code.transitions.extend(transitions);
    code.functions[function].decisions = decisions;
    code.functions[function].refusals = refusals;
}

/// A transition from any state that does nothing, for a caller to fill in.
fn transition(monitor: u32, on: u32) -> Transition {
    Transition { on, monitor, from: None, to: None, goal: None, is_late: false }
}

/// The site of a goal that a monitor takes, and for which nothing is spliced.
fn watched(description: String, location: Location) -> Site {
    Site { description, location, span: Span::default(), change: Change::Watched }
}

impl Additions<'_, '_> {
    /// Applies a criterion that follows the whole control-flow graph. If that fails, what it has
    /// added is taken back, and the reason is kept.
    fn attempt(
        &mut self,
        criterion: Criterion,
        add: impl FnOnce(&mut Self, &Stretches) -> Result<(), String>,
    ) {
        let stretches = Stretches::of(self.code, self.function);
        let goals_before = self.goals.len();
        let transitions_before = self.transitions.len();
        let outcome = if stretches.after.values().any(|stretch| stretch.next == Next::Unknown) {
            Err("it has a jump that no probe sees, such as a computed goto".to_owned())
        } else {
            add(self, &stretches)
        };
        if let Err(reason) = outcome {
            self.goals.truncate(goals_before);
            self.transitions.truncate(transitions_before);
            self.refusals.push((criterion, reason));
        }
    }

    /// The number that the next goal gets. A monitor has the number of its first goal, which is
    /// never 0.
    fn next(&self) -> u32 {
        (self.code.goals.len() + self.goals.len()) as u32
    }

    /// Whether `work` may not return. Other functions' bodies may not be final yet, so this is
    /// assumed of every call to one of the project's.
    fn may_stop(&self, work: &Work) -> bool {
        matches!(work, Work::Evaluate(expr) if may_stop(self.code, expr, |_| false))
    }

    fn entry(&self) -> u32 {
        self.code.functions[self.function].goals.start
    }

    fn add(&mut self, role: Role, site: Site, edge: Option<u32>, controllers: Vec<u32>) -> u32 {
        self.goals.push(Goal {
            site: Some(Box::new(site)),
            edge,
            controllers,
            ..Goal::new(self.function, None, role)
        });
        self.next() - 1
    }

    /// Adds a goal that is taken on any of `edges`. On those that are also in `late`, it is taken
    /// only once a call has returned.
    fn add_after(&mut self, criterion: Criterion, site: Site, edges: Vec<u32>, late: &[u32]) {
        let goal = self.next();
        for on in &edges {
            let is_late = late.contains(on);
            self.transitions.push(Transition {
                goal: Some(goal),
                is_late,
                ..transition(goal, *on)
            });
        }
        self.add(Role::Of(criterion), site, edges.first().copied(), edges);
    }

    /// A goal that is also a monitor's state: it is taken on `edge` after `parent`.
    fn add_state(
        &mut self,
        monitor: u32,
        parent: Option<u32>,
        edge: u32,
        role: Role,
        site: Site,
    ) -> u32 {
        let goal = self.add(role, site, Some(edge), parent.into_iter().chain([edge]).collect());
        self.transitions.push(Transition {
            from: parent,
            to: Some(goal),
            goal: Some(goal),
            ..transition(monitor, edge)
        });
        goal
    }

    /// Describes an edge, as in "n > 0 is true".
    fn words(&self, edge: u32) -> String {
        let condition = self.code.goals[edge as usize].condition;
        condition.map_or("the start".to_owned(), |id| self.code.condition(id).describe(edge))
    }

    /// Fails if more than `MOST_GOALS` goals have been added `since` the one with that number.
    fn require_room(&self, since: u32, things: &str) -> Result<(), String> {
        if (self.next() - since) as usize > MOST_GOALS {
            return Err(format!("its {things} take more than {MOST_GOALS} goals"));
        }
        Ok(())
    }
}
