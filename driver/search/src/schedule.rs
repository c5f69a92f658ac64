//! The order of a unit's search, as tables that the engine runs.
//!
//! The public search comes first, and the internal one takes what it leaves. In each, short phases for every
//! function come first, and the rest of the budget goes to what is still open. The scope of the inputs
//! widens on the way, so that a goal gets the most natural test that can reach it. What a row does not say is as in `Phase::new`.

use crate::engine::{Applies, Functions, Goals, Phase};
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::stages::*;
use crate::tuning::schedule::Share;

const OPEN_WITHOUT_HELP: Goals = Goals::Open { helping_callers: 0 };

const SHARE_PUBLIC_OBJECTS: Phase = Phase {
    scope: InputScope::Exported,
    functions: Functions::EntriesWithState,
    ..Phase::new(Feature::ShareObjects, &ShareObjects)
};

const SHARE_OBJECTS: Phase = Phase {
    applies: Applies::IfHasConstructedObjects,
    functions: Functions::Internal,
    ..Phase::new(Feature::ShareObjects, &ShareObjects)
};

const PUBLIC_ROUND: Phase = Phase {
    scope: InputScope::Calls,
    functions: Functions::Entries,
    ..Phase::new(Feature::PublicRounds, &Explore)
};

/// No branch leads to most faults, since the check that would be one is missing.
const HUNT_FAULTS: Phase = Phase {
    functions: Functions::Entries,
    budget: Share(1, 16),
    ..Phase::new(Feature::HuntFaults, &HuntFaults)
};

const PURSUE_FAULTS: Phase = Phase {
    scope: InputScope::Calls,
    functions: Functions::Entries,
    ..Phase::new(Feature::PursueFaults, &PursueSuspects)
};

/// The search for coverage and for broken contracts.
pub const SEARCH: &[Phase] = &[
    // Every later input may start with them.
    Phase::new(Feature::TryInitialisers, &TryInitialisers),
    // A parser's entry has few branches of its own, so it also stands for the callees that were not selected.
    Phase { applies: Applies::IfHasGrammars, ..Phase::new(Feature::GrammarCallees, &AdoptCallees) },
    // Monitors have many more goals than there are branches, and would draw the search away from those.
    Phase { applies: Applies::IfMonitorsWait, ..Phase::new(Feature::MonitorsLast, &MuteMonitors) },
    // Real data gets past the checks of a format that no mutation would guess.
    Phase { scope: InputScope::Fields, ..Phase::new(Feature::SampleSeeds, &SeedWithSamples) },
    // So do the sentences of a grammar.
    Phase {
        applies: Applies::IfHasGrammars,
        ..Phase::new(Feature::GrammarSeeds, &SeedWithSentences)
    },
    // Mutation rarely keeps a linked structure valid, so all the small valid ones are tried.
    Phase {
        scope: InputScope::Fields,
        ..Phase::new(Feature::ValidStructures, &CallWithStructures)
    },
    // A goal in a private function is searched from the public ones that lead to it, in any unit.
    Phase::new(Feature::BorrowEntries, &BorrowEntries),
    // Most goals are easy. This also shows which private goals each entry comes near, and fills the pool.
    Phase {
        scope: InputScope::Calls,
        functions: Functions::Entries,
        goals: Goals::Own,
        budget: Share(1, 12),
        ..Phase::new(Feature::PublicSearch, &Explore)
    },
    // No public input sets the state of an object or a module, so each function starts from the states that
    // the others have reached. They take turns, since each round reaches new states.
    SHARE_PUBLIC_OBJECTS,
    Phase {
        scope: InputScope::Calls,
        functions: Functions::EntriesWithState,
        budget: Share(1, 6),
        patience: Share(1, 16),
        ..Phase::new(Feature::PublicRounds, &Explore)
    },
    SHARE_PUBLIC_OBJECTS,
    Phase {
        scope: InputScope::Exported,
        functions: Functions::EntriesWithState,
        budget: Share(1, 3),
        patience: Share(1, 16),
        ..Phase::new(Feature::PublicRounds, &Explore)
    },
    // A decoder's input is whatever its encoder writes.
    Phase {
        scope: InputScope::Exported,
        functions: Functions::Entries,
        ..Phase::new(Feature::ShareOutputs, &ShareOutputs)
    },
    // A direct call of a private function is a short way to learn what its goals need. Callers go first, since
    // the arguments that they pass are good seeds, and are states that can occur.
    Phase {
        applies: Applies::IfHasInternalTests,
        functions: Functions::Private,
        goals: Goals::Own,
        budget: Share(1, 12),
        ..Phase::new(Feature::OwnGoals, &ExploreCallersFirst)
    },
    Phase {
        applies: Applies::IfHasInternalTests,
        scope: InputScope::Exported,
        functions: Functions::Entries,
        ..Phase::new(Feature::InternalGuide, &GuideByInternalInputs)
    },
    // Proofs wait until few goals are left, and spare the long searches those that they could never take.
    Phase { applies: Applies::IfHasSolver, ..Phase::new(Feature::Proofs, &Prove) },
    SHARE_PUBLIC_OBJECTS,
    Phase {
        scope: InputScope::Exported,
        functions: Functions::Entries,
        budget: Share::WHOLE,
        ..Phase::new(Feature::PublicGoals, &Explore)
    },
    HUNT_FAULTS,
    // What no public input has reached gets an internal test.
    Phase::new(Feature::PublicSearch, &TurnInward),
    Phase {
        functions: Functions::Internal,
        goals: Goals::Own,
        budget: Share(1, 12),
        ..Phase::new(Feature::OwnGoals, &ExploreCallersFirst)
    },
    // No input can set the fields of a constructed object, so methods take turns here too.
    SHARE_OBJECTS,
    Phase {
        applies: Applies::IfHasConstructedObjects,
        functions: Functions::Internal,
        budget: Share(1, 6),
        patience: Share(1, 16),
        ..Phase::new(Feature::ObjectRounds, &Explore)
    },
    SHARE_OBJECTS,
    // As an earlier call, a producer has nothing to lead the search past its checks. Its own search has.
    Phase { scope: InputScope::Fields, ..Phase::new(Feature::ProducerSeeds, &SeedFromProducers) },
    // Some states cannot be had by changing what public calls have built.
    Phase {
        applies: Applies::IfHasInternalTests,
        functions: Functions::Internal,
        goals: OPEN_WITHOUT_HELP,
        budget: Share(1, 4),
        patience: Share(1, 16),
        ..Phase::new(Feature::FreshStart, &ExploreAfresh)
    },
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
    // An internal input shows where the code can go wrong, but only a public one can show that it is at fault.
    Phase::new(Feature::PursueFaults, &SuspectInternalFaults),
    Phase { budget: Share(1, 32), ..PURSUE_FAULTS },
];

/// The search for the fault of a log, which ends as soon as a phase has met it. The log names the suspects.
pub const REPRODUCE: &[Phase] = &[
    Phase::new(Feature::TryInitialisers, &TryInitialisers),
    Phase { scope: InputScope::Fields, ..Phase::new(Feature::SampleSeeds, &SeedWithSamples) },
    Phase::new(Feature::BorrowEntries, &BorrowEntries),
    Phase { budget: Share(1, 12), ..PUBLIC_ROUND },
    SHARE_PUBLIC_OBJECTS,
    Phase { budget: Share(1, 3), ..PUBLIC_ROUND },
    HUNT_FAULTS,
    Phase { budget: Share(1, 4), ..PURSUE_FAULTS },
    Phase {
        scope: InputScope::Exported,
        functions: Functions::Entries,
        ..Phase::new(Feature::ShareOutputs, &ShareOutputs)
    },
    Phase {
        functions: Functions::Private,
        goals: Goals::Own,
        budget: Share(1, 12),
        ..Phase::new(Feature::OwnGoals, &ExploreCallersFirst)
    },
    Phase {
        functions: Functions::Entries,
        scope: InputScope::Exported,
        ..Phase::new(Feature::InternalGuide, &GuideByInternalInputs)
    },
    SHARE_PUBLIC_OBJECTS,
    Phase { budget: Share::WHOLE, ..PUBLIC_ROUND },
    SHARE_PUBLIC_OBJECTS,
    Phase { budget: Share(1, 2), ..HUNT_FAULTS },
    Phase { budget: Share::WHOLE, ..PURSUE_FAULTS },
];

/// After tests have failed as emitted.
pub const RETRY: &[Phase] = &[
    // The goals have been reached before, so a short round finds another input if there is one.
    Phase {
        scope: InputScope::Exported,
        functions: Functions::WithDiscardedInputs,
        budget: Share(1, 16),
        restarts_budget: true,
        patience: Share(1, 8),
        ..Phase::new(Feature::Retries, &Explore)
    },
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
        scope: InputScope::Exported,
        goals: Goals::Mutants { searches: 1 },
        budget: Share(1, 4),
        patience: Share(1, 16),
        ..Phase::new(Feature::MutantSearch, &KillMutants)
    },
    Phase {
        goals: Goals::Mutants { searches: 1 },
        budget: Share(1, 4),
        patience: Share(1, 16),
        ..Phase::new(Feature::MutantSearch, &KillMutants)
    },
    // Another entry may show what the first cannot, as a parser of a string does beside one of a callback's lines.
    Phase {
        scope: InputScope::Exported,
        goals: Goals::Mutants { searches: 2 },
        budget: Share(1, 8),
        patience: Share(1, 32),
        ..Phase::new(Feature::SecondKiller, &KillMutants)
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
        for phase in [SEARCH, RETRY, MUTANTS, REPRODUCE].concat() {
            assert!(page.contains(&format!("`{}`", phase.feature.name())), "{:?}", phase.feature);
        }
    }

    #[test]
    fn the_scope_of_an_entrys_rounds_only_widens() {
        let of_entries = rounds().filter(|phase| phase.functions != Functions::Private);
        assert!(of_entries.is_sorted_by_key(|phase| phase.scope));
    }

    #[test]
    fn no_round_finds_its_budget_spent_by_the_one_before() {
        for is_public in [true, false] {
            let mut before = 0;
            let own = rounds().filter(|phase| phase.scope.is_public() == is_public);
            for phase in own.filter(|phase| phase.functions != Functions::Private) {
                let budget = phase.budget.of(6000);
                assert!(phase.restarts_budget || budget > before, "{:?}", phase.feature);
                before = budget;
            }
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
