//! Switches for ablation: each stage, strategy, operator and special case can be turned off alone, to
//! measure what it is worth.
//!
//! To add one, add a line to the table below and ask [`Features::has`] where the feature starts.
//! What keeps tests correct, such as obeying the user's constraints, has no switch.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureKind {
    /// A step of a unit's schedule.
    Stage,
    /// A way of making inputs, which gets a part of each batch.
    Strategy,
    /// A way of changing one input.
    Operator,
    /// A heuristic for a situation that the general algorithms handle badly.
    SpecialCase,
}

impl FeatureKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stage => "stage",
            Self::Strategy => "strategy",
            Self::Operator => "operator",
            Self::SpecialCase => "special case",
        }
    }
}

/// Declares the enum and its table from one list, so that they cannot disagree.
macro_rules! features {
    ($($kind:ident { $($variant:ident $name:literal $description:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Feature {
            $($(#[doc = $description] $variant,)*)*
        }

        impl Feature {
            pub const ALL: &[Feature] = &[$($(Self::$variant,)*)*];

            /// What `--without` calls it.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            pub fn kind(self) -> FeatureKind {
                match self { $($(Self::$variant => FeatureKind::$kind,)*)* }
            }

            pub fn description(self) -> &'static str {
                match self { $($(Self::$variant => $description,)*)* }
            }
        }
    };
}

features! {
    Stage {
        TryInitialisers "try-initialisers" "Keeps the initialisers that fail by themselves out of the tests of other functions.",
        SampleSeeds "sample-seeds" "Seeds each function that takes a buffer with the user's sample files.",
        GrammarSeeds "grammar-seeds" "Seeds each text that has a grammar with sentences that use all its rules.",
        ValidStructures "valid-structures" "Calls each function that takes a structure with every small valid one.",
        BorrowEntries "borrow-entries" "Also searches through unselected or other units' public callers and parsers.",
        PublicSearch "public-search" "Searches through the interface first. Without it all tests are internal.",
        PublicRounds "public-rounds" "Two further public searches of the functions whose state other calls build.",
        ShareOutputs "share-outputs" "Seeds the functions that take bytes with what the others have written.",
        InternalGuide "internal-guide" "Gives the public search the texts of internal inputs that take its goals.",
        PublicGoals "public-goals" "The long public search.",
        HuntFaults "hunt-faults" "Cuts, stretches and repeats the public inputs, and fails their allocations.",
        PursueFaults "pursue-faults" "Searches for public inputs that meet the faults of internal ones.",
        OwnGoals "own-goals" "A short search of every function for its own goals.",
        ShareObjects "share-objects" "Seeds each function with the objects and states that the others have reached.",
        ObjectRounds "object-rounds" "Two further searches in a unit that has constructed objects.",
        ProducerSeeds "producer-seeds" "Seeds a function with the objects of its producers' furthest runs.",
        FreshStart "fresh-start" "Searches an entry with internal inputs that owe nothing to its public ones.",
        Proofs "proofs" "Proves goals infeasible before the long search.",
        OpenGoals "open-goals" "The long search for the goals that are still open.",
        MonitorsFirstLook "monitors-first-look" "A short search for the goals of monitors, once they are on.",
        MonitorProofs "monitor-proofs" "Proves goals of monitors infeasible.",
        MonitorGoals "monitor-goals" "The long search for the goals of monitors.",
        Solving "solving" "Has the solver find inputs for open goals, and searches on from them.",
        IsolationSeeds "isolation-seeds" "Seeds a function with inputs that stub out all that it calls in other units.",
        Seams "seams" "Searches for what is left with scripts for other units' functions.",
        LateFinds "late-finds" "Searches on where the second half of a long search has still found goals.",
        LongRuns "long-runs" "Gives more steps to the runs that took an open goal and did not end.",
        Retries "retries" "Searches again for the goals whose tests failed as emitted.",
        MutantSearch "mutant-search" "Searches for inputs that kill the mutants that the other tests leave.",
        Shrink "shrink" "Makes each input as simple as it can be before it becomes a test.",
    }
    Strategy {
        RandomSearch "random-search" "Gives fresh values to all the numbers that a parent read.",
        Lattice "lattice" "Combines the edges of intervals of the numbers' ranges.",
        Genetic "genetic" "Mutates the inputs that are nearest to open goals.",
        Swarm "swarm" "Particle swarm optimisation, which only `--strategy swarm` uses.",
        Avm "avm" "The alternating variable method: moves one number at a time toward one goal.",
        Scan "scan" "Tries a series of values of one integer, inside the worker.",
        AutomatonWords "automaton-words" "Grows the words of a table-driven automaton, breadth first.",
    }
    Operator {
        ChangeValue "change-value" "Changes one number, pointer or stub script that the parent read.",
        InputToState "input-to-state" "Writes one operand of a comparison where the other came from.",
        ExpectedText "expected-text" "Writes the string that the code compared a buffer with.",
        ChangeArray "change-array" "Inserts, removes, repeats or overwrites elements of an array.",
        FailAllocation "fail-allocation" "Makes one allocation fail.",
        ChangeCalls "change-calls" "Adds, removes, copies or repeats a call.",
        ChangePair "change-pair" "Changes two numbers so that their sum, difference, product or ratio stays.",
        InvertArithmetic "invert-arithmetic" "Inverts the arithmetic behind an operand, step by step.",
        SampleFile "sample-file" "Puts one of the user's sample files in a buffer.",
        FeedVariable "feed-variable" "Changes a global variable between two calls.",
        RepeatUntil "repeat-until" "Repeats a call until a counter reaches what it is compared with.",
        Wave "wave" "Adds calls in which one input follows a ramp or a wave.",
        Poke "poke" "Sets one field of an object that calls have built.",
        Grammar "grammar" "Replaces a phrase of a text by another of its grammar.",
        EncodedNumbers "encoded-numbers" "Input-to-state for a number that was put together from bytes or digits.",
        Factors "factors" "Input-to-state for a product: shares the wanted value's primes among its factors.",
        Brackets "brackets" "Puts a pair of brackets around a part of a text.",
        JoinTexts "join-texts" "Puts another input's text after a text and a separator, or in place of its end.",
        InsertCharacter "insert-character" "Inserts a character that the code names anywhere in a text.",
        WholeCharacters "whole-characters" "Writes a whole UTF-8 character where a comparison wants its first byte.",
        FillAlike "fill-alike" "Gives one value, or a series, to the same field of many elements or nodes.",
        DelayStub "delay-stub" "Repeats a stub's result as often as a number in the code says.",
    }
    SpecialCase {
        CallerSeeds "caller-seeds" "Searches callers first, and seeds a function with the arguments that they pass.",
        HelpingCallers "helping-callers" "Has the callers that came nearest to an open goal search for it too.",
        UncallableGoals "uncallable-goals" "Treats the goals of a private method as those of the methods that enter it.",
        ExtraBudgets "extra-budgets" "Gives a function with many open goals several budgets.",
        MonitorsLast "monitors-last" "Keeps monitors off until the branches have been searched for.",
        FaultHunt "fault-hunt" "Lets a function's first search go on a little after its goals are covered.",
        GrammarCallees "grammar-callees" "Searches a function with a grammar for the branches of its unselected callees.",
        OwnTestsFirst "own-tests-first" "Covers a function's goals by calls to it before any other call.",
        AdaptiveShares "adaptive-shares" "Moves the shares of strategies and operators toward recent progress.",
        AvmJumps "avm-jumps" "At a local optimum, forces the goal's comparison and wins back earlier conditions.",
        Restarts "restarts" "Forgets the nearest input to a goal that has long come no nearer.",
        PlateauCorpus "plateau-corpus" "Once stalled, breeds from runs that reach a goal's condition in new ways.",
        NeutralDrift "neutral-drift" "Lets a child that is only as near as its parent replace it.",
        SecondaryTargets "secondary-targets" "Also breeds toward goals that are not on the way to a wanted one.",
        SlowParentLimit "slow-parent-limit" "Keeps parents with long runs to about half of all steps.",
        MoreSteps "more-steps" "Raises the step limit of a run that did something new and ran out of steps.",
        FlagDistances "flag-distances" "Gives a boolean flag the branch distances of the conditions that set it.",
        RepairNull "repair-null" "Gives an object to the null pointer that a run has failed on.",
        RepairOverflow "repair-overflow" "Grows the buffer that a run has gone past the end of.",
        RepairContainer "repair-container" "Puts a struct or a block inside the struct that the code casts it to.",
        RepairRange "repair-range" "Makes two pointers that a run has subtracted the ends of one array.",
        RepairType "repair-type" "Gives a `void *` the struct type that a run has read it as.",
        EndScript "end-script" "Ends a stub's script with another result when a run does not end.",
        RepairChecksums "repair-checksums" "Meets an earlier check again that a change toward a goal has broken.",
        StubOutFailures "stub-out-failures" "Stubs out the function of another unit that a run has ended in.",
        FailEachAllocation "fail-each-allocation" "Fails each allocation of an input that covers something new.",
        ExtendLongSeries "extend-long-series" "Adds calls at once to a long series that covers something new.",
        Relatives "relatives" "Breeds toward a mutant also from the inputs that run most of its function.",
        SecondKiller "second-killer" "Gives the mutants that one entry's search has left to a second entry.",
        MutantSlack "mutant-slack" "Lengthens a buffer that a mutant reads past, so that a test can see it.",
        Relevance "relevance" "Leaves alone the parameters that cannot flow into the goal's condition.",
        LengthPairs "length-pairs" "Keeps a parameter that seems to be a buffer's length equal to it.",
        CommandLines "command-lines" "Keeps `argv` an array of `argc` strings.",
        PointerRanges "pointer-ranges" "Keeps parameters such as `begin` and `end` the ends of one array.",
        PointeeTypes "pointee-types" "Points a `void *` to the types that the code converts it to.",
        Producers "producers" "Takes a struct from a call of the function that makes or initialises it.",
        Preamble "preamble" "Starts a public test with the initialisers of the modules that it uses.",
        ExtraEffort "extra-effort" "Gives a self-contained function more patience, longer runs and more of the solver.",
        GiveUpEarly "give-up-early" "Ends a round sooner when no input has any effect on the open goals.",
    }
}

impl Feature {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|feature| feature.name() == name)
    }
}

/// The features that are on. By default all are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Features {
    /// One bit for each feature.
    off: u128,
}

const _: () = assert!(Feature::ALL.len() <= u128::BITS as usize);

impl Features {
    /// All but these.
    pub fn without(features: impl IntoIterator<Item = Feature>) -> Self {
        Self { off: features.into_iter().fold(0, |off, feature| off | 1 << feature as u32) }
    }

    pub fn has(self, feature: Feature) -> bool {
        self.off >> feature as u32 & 1 == 0
    }

    pub fn switched_off(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |feature| !self.has(*feature))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "all but {:?}", Vec::from_iter(self.switched_off()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_feature_is_found_by_its_name_and_goes_off_alone() {
        for &feature in Feature::ALL {
            let name = feature.name();
            assert!(name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'), "{name}");
            assert_eq!(Feature::from_name(name), Some(feature));
            assert!(Features::default().has(feature));
            assert_eq!(Vec::from_iter(Features::without([feature]).switched_off()), [feature]);
        }
    }
}
