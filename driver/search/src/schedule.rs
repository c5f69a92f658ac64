//! The order of a unit's search, as tables that the engine runs.
//!
//! Short phases for every function come first, and the rest of the budget goes to what is still
//! open. The scope of the inputs widens on the way, so that a goal gets the most natural test that
//! can reach it. What a row does not say is as in `Phase::new`.

use crate::engine::{Applies, Functions, Goals, Phase};
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::stages::*;
use crate::tuning::schedule::Share;

const OPEN_WITHOUT_HELP: Goals = Goals::Open { helping_callers: 0 };

const SHARE_OBJECTS: Phase = Phase {
    applies: Applies::IfHasConstructedObjects,
    ..Phase::new(Feature::ShareObjects, &ShareObjects)
};

/// The search for coverage and for broken contracts.
pub const SEARCH: &[Phase] = &[
    // A parser's entry has few branches of its own, so it also stands for the callees that were not selected.
    Phase { applies: Applies::IfHasGrammars, ..Phase::new(Feature::GrammarCallees, &AdoptCallees) },
    // Monitors have many more goals than there are branches, and would draw the search away from those.
    Phase { applies: Applies::IfMonitorsWait, ..Phase::new(Feature::MonitorsLast, &MuteMonitors) },
    // Real data gets past the checks of a format that no mutation would guess.
    Phase { scope: InputScope::Api, ..Phase::new(Feature::SampleSeeds, &SeedWithSamples) },
    // So do the sentences of a grammar.
    Phase {
        applies: Applies::IfHasGrammars,
        ..Phase::new(Feature::GrammarSeeds, &SeedWithSentences)
    },
    // Mutation rarely keeps a linked structure valid, so all the small valid ones are tried.
    Phase { scope: InputScope::Api, ..Phase::new(Feature::ValidStructures, &CallWithStructures) },
    // A crash on an object that the API itself has made is one that a real caller could meet.
    Phase {
        scope: InputScope::Calls,
        functions: Functions::PublicWithProducers,
        goals: Goals::Own,
        budget: Share(1, 64),
        ..Phase::new(Feature::ApiFaults, &HuntFaults)
    },
    // A test that gets to a state by calls is better than one that sets statics, so it has the first try.
    Phase {
        scope: InputScope::Api,
        functions: Functions::PublicWithStatics,
        goals: Goals::Own,
        budget: Share(1, 32),
        ..Phase::new(Feature::ApiFirst, &Explore)
    },
    // Most goals are easy. Callers go first, since the arguments that they pass are good seeds.
    Phase {
        goals: Goals::Own,
        budget: Share(1, 12),
        ..Phase::new(Feature::OwnGoals, &ExploreCallersFirst)
    },
    // No input can set the fields of a constructed object, so each method starts from the states
    // that the others have reached. They take turns, since each round reaches new states.
    SHARE_OBJECTS,
    Phase {
        applies: Applies::IfHasConstructedObjects,
        budget: Share(1, 6),
        ..Phase::new(Feature::ObjectRounds, &Explore)
    },
    SHARE_OBJECTS,
    Phase {
        applies: Applies::IfHasConstructedObjects,
        budget: Share(1, 3),
        ..Phase::new(Feature::ObjectRounds, &Explore)
    },
    SHARE_OBJECTS,
    // As an earlier call, a producer has nothing to lead the search past its checks. Its own search has.
    Phase { scope: InputScope::Api, ..Phase::new(Feature::ProducerSeeds, &SeedFromProducers) },
    // Proofs wait until few goals are left, and spare the long search those that it could never take.
    Phase { applies: Applies::IfHasSolver, ..Phase::new(Feature::Proofs, &Prove) },
    // The rest of the budget goes to the hard goals.
    Phase {
        budget: Share::WHOLE,
        reports_progress: true,
        ..Phase::new(Feature::OpenGoals, &Explore)
    },
    // The goals of monitors get the same three steps as the branches, with a budget of their own.
    Phase {
        applies: Applies::IfMonitorsWait,
        ..Phase::new(Feature::MonitorsLast, &UnmuteMonitors)
    },
    Phase {
        applies: Applies::IfMonitorsWait,
        goals: OPEN_WITHOUT_HELP,
        budget: Share(1, 12),
        restarts_budget: true,
        ..Phase::new(Feature::MonitorsFirstLook, &Explore)
    },
    Phase { applies: Applies::IfMonitorsWait, ..Phase::new(Feature::MonitorProofs, &Prove) },
    Phase {
        applies: Applies::IfMonitorsWait,
        budget: Share::WHOLE,
        ..Phase::new(Feature::MonitorGoals, &Explore)
    },
    // The solver is slow, so it gets only what the search has left. The budget is for going on from its answers.
    Phase {
        applies: Applies::IfHasSolver,
        goals: Goals::Open { helping_callers: 1 },
        budget: Share(1, 32),
        ..Phase::new(Feature::Solving, &Solve)
    },
    // A script for a real function may say what that never would, so it is the last resort. Such a
    // round gains at once or not at all, and has little patience.
    Phase {
        scope: InputScope::Seams,
        functions: Functions::StuckWithSeams,
        goals: OPEN_WITHOUT_HELP,
        ..Phase::new(Feature::IsolationSeeds, &SeedInIsolation)
    },
    Phase {
        scope: InputScope::Seams,
        functions: Functions::StuckWithSeams,
        goals: OPEN_WITHOUT_HELP,
        budget: Share::WHOLE,
        restarts_budget: true,
        patience: Share(1, 8),
        ..Phase::new(Feature::Seams, &Explore)
    },
    // A search that was still finding goals when it ended is where further executions gain most.
    Phase {
        scope: InputScope::Seams,
        functions: Functions::StillFinding,
        goals: OPEN_WITHOUT_HELP,
        budget: Share(3, 4),
        restarts_budget: true,
        ..Phase::new(Feature::LateFinds, &Explore)
    },
    // A long run costs as much as a search, so it is finished only if no short one has taken its goal.
    Phase::new(Feature::LongRuns, &FinishLongRuns),
];

/// After tests have failed as emitted.
pub const RETRY: &[Phase] = &[
    // The goals have been reached before, so a short round finds another input if there is one.
    Phase {
        scope: InputScope::Seams,
        functions: Functions::WithDiscardedInputs,
        budget: Share(1, 16),
        restarts_budget: true,
        patience: Share(1, 8),
        ..Phase::new(Feature::Retries, &Explore)
    },
    Phase::new(Feature::LongRuns, &FinishLongRuns),
];

/// Once it is known which mutants the tests for coverage kill.
pub const MUTANTS: &[Phase] = &[
    // The corpus gets to the mutated code already, so a mutant that can be killed usually is at once.
    Phase {
        goals: Goals::Mutants,
        budget: Share(1, 4),
        patience: Share(1, 16),
        ..Phase::new(Feature::MutantSearch, &KillMutants)
    },
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Stage;

    fn is_of(phase: &Phase, stage: &dyn Stage) -> bool {
        format!("{:?}", phase.stage) == format!("{stage:?}")
    }

    /// The rounds whose budget counts what earlier ones have spent.
    fn rounds() -> impl Iterator<Item = &'static Phase> {
        SEARCH.iter().filter(|phase| is_of(phase, &Explore) || is_of(phase, &ExploreCallersFirst))
    }

    #[test]
    fn the_docs_name_each_phase() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/search.md");
        let page = std::fs::read_to_string(path).unwrap();
        for phase in [SEARCH, RETRY, MUTANTS].concat() {
            assert!(page.contains(&format!("`{}`", phase.feature.name())), "{:?}", phase.feature);
        }
    }

    #[test]
    fn the_scope_of_the_rounds_only_widens() {
        assert!(rounds().is_sorted_by_key(|phase| phase.scope));
    }

    #[test]
    fn no_round_finds_its_budget_spent_by_the_one_before() {
        let mut before = 0;
        for phase in rounds() {
            let budget = phase.budget.of(6000);
            assert!(phase.restarts_budget || budget > before, "{:?}", phase.feature);
            before = budget;
        }
    }

    #[test]
    fn monitors_are_muted_and_unmuted_under_one_switch() {
        let place = |stage| SEARCH.iter().position(|phase| is_of(phase, stage)).unwrap();
        let (mute, unmute) = (place(&MuteMonitors), place(&UnmuteMonitors));
        assert!(mute < unmute);
        assert_eq!(SEARCH[mute].feature, SEARCH[unmute].feature);
        assert_eq!(SEARCH[mute].applies, SEARCH[unmute].applies);
    }

    #[test]
    fn each_function_advances_the_progress_bar_once() {
        let reporting = Vec::from_iter(SEARCH.iter().filter(|phase| phase.reports_progress));
        let [phase] = reporting[..] else { panic!("{} phases report", reporting.len()) };
        assert_eq!((phase.applies, phase.functions), (Applies::Always, Functions::All));
    }
}
