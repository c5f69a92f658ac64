//! One row of a schedule, and the stage that it names.

use std::fmt::Debug;

use evocov_model::Result;
use evocov_model::criteria::Criterion;
use evocov_model::ids::FunctionId;

use super::assignment::{self, Assignments};
use super::state::SearchState;
use crate::corpus::{FirstTaken, FunctionSearch};
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::tuning::schedule::{HELPING_CALLERS, LONG_SEARCH, Share};
use crate::unit::UnitUnderTest;

/// One way of working on a unit's search: adding seeds, running a round, proving. It keeps nothing
/// of its own, and takes its parameters from the phase, so that a schedule can use it several times.
///
/// Its results must not depend on the number of threads: see `SearchState::each_search`.
pub trait Stage: Debug + Sync {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Phase {
    /// Its name in a trace, and its switch.
    pub feature: Feature,
    pub stage: &'static dyn Stage,
    pub applies: Applies,
    /// What its inputs may set.
    pub scope: InputScope,
    pub functions: Functions,
    pub goals: Goals,
    /// What each function may have spent by its end, counting what it spent in the phases before.
    pub budget: Share,
    /// Whether it starts that count again from zero.
    pub restarts_budget: bool,
    /// A function's round ends when it has spent this share of `--budget` without progress.
    pub patience: Share,
    /// Whether a function counts as searched in the progress bar once this phase is done with it.
    pub reports_progress: bool,
}

impl Phase {
    /// A phase of every unit, for all the open goals, with statics and no budget.
    pub const fn new(feature: Feature, stage: &'static dyn Stage) -> Self {
        Self {
            feature,
            stage,
            applies: Applies::Always,
            scope: InputScope::Statics,
            functions: Functions::All,
            goals: Goals::Open { helping_callers: HELPING_CALLERS },
            budget: Share::NONE,
            restarts_budget: false,
            patience: Share(1, 3),
            reports_progress: false,
        }
    }
}

/// The units that a phase applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applies {
    Always,
    IfHasGrammars,
    /// Some parameters take objects that only an earlier call can construct.
    IfHasConstructedObjects,
    IfHasInternalTests,
    IfHasSolver,
    /// Both branches and goals of monitors are wanted, and the monitors wait for their turn.
    IfMonitorsWait,
}

impl Applies {
    pub(super) fn to(self, unit: &UnitUnderTest) -> bool {
        match self {
            Self::Always => true,
            Self::IfHasGrammars => !unit.target.scope.constraints().grammars.is_empty(),
            Self::IfHasConstructedObjects => !unit.known.interface.classes.parameters.is_empty(),
            Self::IfHasInternalTests => !unit.settings.public_only,
            Self::IfHasSolver => unit.runner.has_solver(),
            // The route of a query is a monitor too, and is all that the query wants.
            Self::IfMonitorsWait => {
                unit.has(Feature::MonitorsLast)
                    && unit.settings.criteria.has(Criterion::Branch)
                    && !unit.code.transitions.is_empty()
                    && unit.code.closing.is_none()
            }
        }
    }
}

/// The functions that take part in a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Functions {
    All,
    /// Those that a public test can call.
    Entries,
    /// Those of them whose state is built by other calls.
    EntriesWithState,
    /// Those that only an internal test can call.
    Private,
    /// Those whose rounds are internal by now.
    Internal,
    /// Those that have goals left and call functions of other units.
    StuckWithSeams,
    /// Those that have goals left after a long search, and that took one in its second half.
    StillFinding,
    /// Those with an input that should have given a test and did not.
    WithDiscardedInputs,
}

impl Functions {
    fn include(
        self,
        unit: &UnitUnderTest,
        function: FunctionId,
        search: &FunctionSearch,
        has_goals: bool,
    ) -> bool {
        match self {
            Self::All => true,
            Self::Entries => unit.is_entry(function),
            Self::EntriesWithState => {
                let mut objects = unit.known.public().objects.parameters_of(function.number);
                unit.is_entry(function)
                    && (objects.next().is_some()
                        || unit.known.needs_calls(function.index(), InputScope::Calls))
            }
            Self::Private => unit.is_private(function),
            Self::Internal => !search.is_public,
            Self::StuckWithSeams => {
                let scope = search.scope_in(unit, function, InputScope::Seams);
                has_goals
                    && scope == Some(InputScope::Seams)
                    && unit.known.has_seams(function.index())
            }
            Self::StillFinding => {
                let is_long = search.total_spent >= LONG_SEARCH.of(unit.settings.budget);
                let is_late = |taken: &FirstTaken| 2 * taken.spent > search.total_spent;
                has_goals && is_long && search.first_taken.values().any(is_late)
            }
            Self::WithDiscardedInputs => !search.discarded.is_empty(),
        }
    }
}

/// The goals that each function searches for in a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goals {
    /// Its own that have no test, even those that a caller's input has taken: a direct call makes the better
    /// test. An internal phase leaves out those that a public input takes.
    Own,
    /// Those that no input takes yet, or in a public phase no public one. Each goes to its own function, and to so many of its callers.
    Open { helping_callers: usize },
    /// The mutants and boundaries that no test meets. A public phase has those in the code that public
    /// inputs reach, and an internal one the rest. So many functions at most search for each.
    Mutants { searches: usize },
}

/// A phase, as the engine hands it to its stage.
pub struct PhaseRun<'a> {
    pub phase: &'a Phase,
    pub(super) on_searched: &'a (dyn Fn(FunctionId) + Sync),
}

impl PhaseRun<'_> {
    /// The phase's functions, each with its goals as the state has them now. It may have none.
    pub fn assignments(&self, state: &SearchState) -> Assignments {
        let scope = self.phase.scope;
        let mut assignments = match self.phase.goals {
            Goals::Own => assignment::own_goals(state, scope),
            Goals::Open { helping_callers } => {
                assignment::open_goals(state, scope, helping_callers)
            }
            Goals::Mutants { searches } => assignment::mutants(state, scope, searches),
        };
        assignments.retain(|function, goals| {
            let search = &state.searches[function];
            self.phase.functions.include(&state.unit, *function, search, !goals.is_empty())
        });
        assignments
    }

    pub fn report_searched(&self, function: FunctionId) {
        if self.phase.reports_progress {
            (self.on_searched)(function);
        }
    }
}
