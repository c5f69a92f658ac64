//! The order of a unit's search, as tables that the engine runs.
//!
//! Short phases for every function come first, and the rest of the budget goes to what is still
//! open. The scope of the inputs widens on the way, so that a goal gets the most natural test that
//! can reach it.

use crate::engine::{Functions, Goals, Phase, Stage, When};
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::stages::*;
use crate::tuning::schedule::{HELPING_CALLERS, Share};

/// What a row has unless it says otherwise.
const fn phase(feature: Feature, stage: &'static dyn Stage) -> Phase {
    Phase {
        feature,
        stage,
        when: When::Always,
        scope: InputScope::Statics,
        functions: Functions::All,
        goals: Goals::Open { helping_callers: HELPING_CALLERS },
        budget: Share::NONE,
        restarts_budget: false,
        patience: Share(1, 3),
        reports_progress: false,
    }
}

const OPEN_WITHOUT_HELP: Goals = Goals::Open { helping_callers: 0 };

const SHARE_OBJECTS: Phase =
    Phase { when: When::HasConstructedObjects, ..phase(Feature::ShareObjects, &ShareObjects) };

/// The search for coverage and for broken contracts.
pub const SEARCH: &[Phase] = &[
    // A parser's entry has few branches of its own, so it also stands for the callees that were not selected.
    Phase { when: When::HasGrammars, ..phase(Feature::GrammarCallees, &AdoptCallees) },
    // Monitors have many more goals than there are branches, and would draw the search away from those.
    Phase { when: When::MonitorsWait, ..phase(Feature::MonitorsLast, &MuteMonitors) },
    // Real data gets past the checks of a format that no mutation would guess.
    Phase { scope: InputScope::Api, ..phase(Feature::SampleSeeds, &SeedWithSamples) },
    // So do the sentences of a grammar.
    Phase { when: When::HasGrammars, ..phase(Feature::GrammarSeeds, &SeedWithSentences) },
    // Mutation rarely keeps a linked structure valid, so all the small valid ones are tried.
    Phase { scope: InputScope::Api, ..phase(Feature::ValidStructures, &CallWithStructures) },
    // A crash on an object that the API itself has made is one that a real caller could meet.
    Phase {
        scope: InputScope::Calls,
        functions: Functions::PublicWithProducers,
        goals: Goals::Own,
        budget: Share(1, 64),
        ..phase(Feature::ApiFaults, &HuntFaults)
    },
    // A test that gets to a state by calls is better than one that sets statics, so it has the first try.
    Phase {
        scope: InputScope::Api,
        functions: Functions::PublicWithStatics,
        goals: Goals::Own,
        budget: Share(1, 32),
        ..phase(Feature::ApiFirst, &Explore)
    },
    // Most goals are easy. Callers go first, since the arguments that they pass are good seeds.
    Phase {
        goals: Goals::Own,
        budget: Share(1, 12),
        ..phase(Feature::OwnGoals, &ExploreCallersFirst)
    },
    // No input can set the fields of a constructed object, so each method starts from the states
    // that the others have reached. They take turns, since each round reaches new states.
    SHARE_OBJECTS,
    Phase {
        when: When::HasConstructedObjects,
        budget: Share(1, 6),
        ..phase(Feature::ObjectRounds, &Explore)
    },
    SHARE_OBJECTS,
    Phase {
        when: When::HasConstructedObjects,
        budget: Share(1, 3),
        ..phase(Feature::ObjectRounds, &Explore)
    },
    SHARE_OBJECTS,
    // As an earlier call, a producer has nothing to lead the search past its checks. Its own search has.
    Phase { scope: InputScope::Api, ..phase(Feature::ProducerSeeds, &SeedFromProducers) },
    // Proofs wait until few goals are left, and spare the long search those that it could never take.
    Phase { when: When::HasSolver, ..phase(Feature::Proofs, &Prove) },
    // The rest of the budget goes to the hard goals.
    Phase { budget: Share::WHOLE, reports_progress: true, ..phase(Feature::OpenGoals, &Explore) },
    // The goals of monitors get the same three steps as the branches, with a budget of their own.
    Phase { when: When::MonitorsWait, ..phase(Feature::MonitorsLast, &UnmuteMonitors) },
    Phase {
        when: When::MonitorsWait,
        goals: OPEN_WITHOUT_HELP,
        budget: Share(1, 12),
        restarts_budget: true,
        ..phase(Feature::MonitorsFirstLook, &Explore)
    },
    Phase { when: When::MonitorsWait, ..phase(Feature::MonitorProofs, &Prove) },
    Phase {
        when: When::MonitorsWait,
        budget: Share::WHOLE,
        ..phase(Feature::MonitorGoals, &Explore)
    },
    // The solver is slow, so it gets only what the search has left. The budget is for going on from its answers.
    Phase {
        when: When::HasSolver,
        goals: Goals::Open { helping_callers: 1 },
        budget: Share(1, 32),
        ..phase(Feature::Solving, &Solve)
    },
    // A script for a real function may say what that never would, so it is the last resort. Such a
    // round gains at once or not at all, and has little patience.
    Phase {
        scope: InputScope::Seams,
        functions: Functions::StuckWithSeams,
        goals: OPEN_WITHOUT_HELP,
        ..phase(Feature::IsolationSeeds, &SeedInIsolation)
    },
    Phase {
        scope: InputScope::Seams,
        functions: Functions::StuckWithSeams,
        goals: OPEN_WITHOUT_HELP,
        budget: Share::WHOLE,
        restarts_budget: true,
        patience: Share(1, 8),
        ..phase(Feature::Seams, &Explore)
    },
    // A long run costs as much as a search, so it is finished only if no short one has taken its goal.
    phase(Feature::LongRuns, &FinishLongRuns),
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
        ..phase(Feature::Retries, &Explore)
    },
    phase(Feature::LongRuns, &FinishLongRuns),
];

/// Once it is known which mutants the tests for coverage kill.
pub const MUTANTS: &[Phase] = &[
    // The corpus gets to the mutated code already, so a mutant that can be killed usually is at once.
    Phase {
        goals: Goals::Mutants,
        budget: Share(1, 4),
        patience: Share(1, 16),
        ..phase(Feature::MutantSearch, &KillMutants)
    },
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::FeatureKind;

    fn is_of(phase: &Phase, stage: &dyn Stage) -> bool {
        format!("{:?}", phase.stage) == format!("{stage:?}")
    }

    /// The rounds whose budget counts what earlier ones have spent.
    fn rounds() -> impl Iterator<Item = &'static Phase> {
        SEARCH.iter().filter(|phase| is_of(phase, &Explore) || is_of(phase, &ExploreCallersFirst))
    }

    #[test]
    fn each_switch_of_a_stage_has_a_phase() {
        let phases = [SEARCH, RETRY, MUTANTS].concat();
        for feature in Feature::ALL.iter().filter(|feature| feature.kind() == FeatureKind::Stage) {
            assert!(phases.iter().any(|phase| phase.feature == *feature), "{feature:?}");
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
        assert_eq!(SEARCH[mute].when, SEARCH[unmute].when);
    }

    #[test]
    fn each_function_advances_the_progress_bar_once() {
        let reporting = Vec::from_iter(SEARCH.iter().filter(|phase| phase.reports_progress));
        let [phase] = reporting[..] else { panic!("{} phases report", reporting.len()) };
        assert_eq!((phase.when, phase.functions), (When::Always, Functions::All));
    }
}
