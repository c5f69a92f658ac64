//! Adds the goals of the criteria beyond branches, with the monitors that take them.

mod blocks;
mod decisions;
mod def_use;
mod paths;
mod risks;
pub mod route;

use evocov_model::code::{Change, Code, Goal, Location, Role, Site};
use evocov_model::criteria::{Criterion, Transition};
use evocov_model::flow::{Stretches, Work};
use evocov_model::rules::Pattern;
use evocov_model::syntax::Span;

use crate::Aims;
use crate::outline::stopping::may_stop;
use crate::preprocess::Preprocessed;
use crate::wording::Wording;

/// For one function and one criterion.
const MOST_GOALS: usize = 4096;

/// What is to be added to the code for one function.
struct Additions<'a, 'text> {
    code: &'a Code,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    function: usize,
    goals: Vec<Goal>,
    transitions: Vec<Transition>,
    refusals: Vec<(Criterion, String)>,
}

pub fn place(
    code: &mut Code,
    source: &Preprocessed,
    wording: &Wording,
    function: usize,
    aims: &Aims,
    traps: &[Pattern],
) {
    use Criterion::{Block, DefUse, Path, RuntimeError};
    let (goals, transitions, refusals) = Default::default();
    let mut added = Additions { code, source, wording, function, goals, transitions, refusals };
    let decisions =
        if aims.criteria.needs_decisions() { added.decisions(&aims.criteria) } else { Vec::new() };
    for criterion in
        [Block, Path, DefUse, RuntimeError].into_iter().filter(|it| aims.criteria.has(*it))
    {
        let (stretches, before) =
            (Stretches::of(code, function), (added.goals.len(), added.transitions.len()));
        let outcome = match criterion {
            Block => added.blocks(&stretches),
            Path => added.paths(&stretches, aims.criteria.loop_bound),
            DefUse => added.def_use(&stretches),
            _ => added.risks(&stretches, traps),
        };
        if let Err(reason) = outcome {
            added.goals.truncate(before.0);
            added.transitions.truncate(before.1);
            added.refusals.push((criterion, reason));
        }
    }
    if let Some(route) =
        aims.route.as_ref().filter(|it| it.function == code.functions[function].name())
    {
        added.route(route);
    }
    let Additions { goals, transitions, refusals, .. } = added;
    code.goals.extend(goals);
    code.transitions.extend(transitions);
    (code.functions[function].decisions, code.functions[function].refusals) = (decisions, refusals);
}

impl Additions<'_, '_> {
    /// The number that the next goal gets. A monitor goes by that of its first goal, which is never 0.
    fn next(&self) -> u32 {
        (self.code.goals.len() + self.goals.len()) as u32
    }

    /// Other functions' bodies may not be final yet, so any of the project's may stop.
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

    fn site(&self, description: String, location: Location) -> Site {
        Site { description, location, span: Span::default(), change: Change::Watched }
    }

    /// A goal that is taken with any of `edges`, or with those that are `late` once a call has come back.
    fn add_after(&mut self, criterion: Criterion, site: Site, edges: Vec<u32>, late: &[u32]) {
        let (monitor, goal) = (self.next(), Some(self.next()));
        self.transitions.extend(edges.iter().map(|on| Transition {
            on: *on,
            monitor,
            from: None,
            to: None,
            goal,
            is_late: late.contains(on),
        }));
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
            on: edge,
            monitor,
            from: parent,
            to: Some(goal),
            goal: Some(goal),
            is_late: false,
        });
        goal
    }

    fn words(&self, edge: u32) -> String {
        let condition = self.code.goals[edge as usize].condition;
        condition.map_or("the start".to_owned(), |id| self.code.condition(id).describe(edge))
    }

    fn require_room(&self, since: u32, things: &str) -> Result<(), String> {
        let fits = (self.next() - since) as usize <= MOST_GOALS;
        fits.then_some(()).ok_or_else(|| format!("its {things} take more than {MOST_GOALS} goals"))
    }
}
