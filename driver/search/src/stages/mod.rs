//! The stages that a schedule can name. Each file has one idea; `schedule.rs` says when it is used and why.

mod callers;
mod entries;
mod explore;
mod grammars;
mod hunt;
mod initialisers;
mod isolation;
mod long_runs;
mod monitors;
mod mutants;
mod producers;
mod prove;
mod pursue;
mod samples;
mod share_objects;
mod share_outputs;
mod solve;
mod structures;

pub use callers::ExploreCallersFirst;
pub use entries::{BorrowEntries, GuideByInternalInputs, TurnInward};
pub use explore::{Explore, ExploreAfresh};
pub use grammars::{AdoptCallees, SeedWithSentences, plain_call};
pub use hunt::HuntFaults;
pub use initialisers::TryInitialisers;
pub use isolation::SeedInIsolation;
pub use long_runs::FinishLongRuns;
pub use monitors::{MuteMonitors, UnmuteMonitors};
pub use mutants::KillMutants;
pub use producers::SeedFromProducers;
pub use prove::{Prove, check_proofs, prove_goals};
pub use pursue::{PursueSuspects, SuspectInternalFaults};
pub use samples::SeedWithSamples;
pub use share_objects::ShareObjects;
pub use share_outputs::ShareOutputs;
pub use solve::Solve;
pub use structures::CallWithStructures;
