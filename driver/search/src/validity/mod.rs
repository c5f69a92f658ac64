//! Whether a run that goes wrong is one that a correct caller could make: a public one, with valid arguments,
//! among stubs that keep their contracts.
//!
//! This judges the input and never the fault. The search keeps a valid run for each fault if it meets any, and looks for
//! one where it has only others. So a fault is the code's if such a run exists, and in doubt a run is not valid.

mod arguments;
mod sequence;
mod surroundings;

use std::fmt;

use evocov_executor::{CallSite, ENVIRONMENT, Input, Outcome, Status, Target};
use evocov_model::types::TypeId;

use crate::input_scope::InputScope;
use crate::knowledge::{Knowledge, VariableAccess};
pub use sequence::fallible_set_ups;

/// Why a failing run says nothing against the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    ReachesInside,
    SetsVariable,
    FillsStruct,
    NullPointer,
    FalseLength,
    UnknownSize,
    WrongType,
    Overlap,
    NoSuchConstant,
    ImpossibleSize,
    UncheckedRange,
    NoCallerPasses,
    NotInitialised,
    SetUpTwice,
    SetUpFailed,
    UsedAfterEnd,
    RelatedObjects,
    OrderOfCalls,
    StubMisbehaves,
    StubGivesMemory,
    DeviceMemory,
    WaitsForVolatile,
    /// The run is valid, but only the search's build of the code goes wrong.
    NotInOwnBuild,
}

impl Objection {
    /// Whether such an input can make sound code fail at nearly any line, so that it explains no log.
    pub fn breaks_any_code(self) -> bool {
        use Objection::*;
        matches!(
            self,
            ReachesInside | FalseLength | UnknownSize | WrongType | StubGivesMemory | NotInOwnBuild
        )
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ReachesInside => "it calls a private function or sets private state",
            Self::SetsVariable => "it sets a variable that the code looks after",
            Self::FillsStruct => "it makes up the contents of a struct",
            Self::NullPointer => "the null pointer may be one of its own arguments or fields",
            Self::FalseLength => "it passes a length that its buffer does not have",
            Self::UnknownSize => "nothing says that its buffer is large enough",
            Self::WrongType => "it passes an object that may be of the wrong type",
            Self::Overlap => "its arguments overlap",
            Self::NoSuchConstant => "it passes a number that its enum does not have",
            Self::ImpossibleSize => "it passes a size that hardly any object has",
            Self::UncheckedRange => {
                "it passes a place in an object to a call that has no way to refuse it"
            }
            Self::NoCallerPasses => "no caller in the program is seen to pass such arguments",
            Self::NotInitialised => "it does not call an initialiser first",
            Self::SetUpTwice => "it sets one object up twice",
            Self::SetUpFailed => "it uses an object whose set-up has failed",
            Self::UsedAfterEnd => "it goes on after ending an object or a module",
            Self::RelatedObjects => "only the manual says how its objects may belong together",
            Self::OrderOfCalls => "only the manual says in which order these calls may come",
            Self::StubMisbehaves => "a stub or a fake does what the real function may never do",
            Self::StubGivesMemory => "a stub or a fake hands out the test's own memory",
            Self::DeviceMemory => "the target has a device at that address",
            Self::WaitsForVolatile => {
                "its loop reads a volatile variable, which an interrupt or a thread may change"
            }
            Self::NotInOwnBuild => "it does not fail so in the project's own build",
        })
    }
}

/// `None` if the input is valid. A run that returns stands for one that leaks or uses unset memory.
pub fn objection(known: &Knowledge, input: &Input, outcome: &Outcome) -> Option<Objection> {
    let run = FailedRun { known, target: known.target, input, outcome };
    if outcome.status == Status::Breach && run.has_whole_contract() {
        let has_seams = InputScope::of(run.target, input) == InputScope::Seams;
        return has_seams.then_some(Objection::StubMisbehaves);
    }
    run.judge().err()
}

/// The same, but it looks past a first objection for a broken allocator, with which any code fails.
pub fn gravest_objection(known: &Knowledge, input: &Input, outcome: &Outcome) -> Option<Objection> {
    let run = FailedRun { known, target: known.target, input, outcome };
    let first = objection(known, input, outcome);
    first.map(|why| if run.has_broken_allocator() { Objection::StubGivesMemory } else { why })
}

type Validity = Result<(), Objection>;

fn object_if(holds: bool, objection: Objection) -> Validity {
    if holds { Err(objection) } else { Ok(()) }
}

/// The files of this folder each judge one side of it.
struct FailedRun<'a> {
    known: &'a Knowledge<'a>,
    target: &'a Target<'a>,
    input: &'a Input,
    outcome: &'a Outcome,
}

/// A declared parameter of one call.
#[derive(Clone, Copy)]
struct CallParameter {
    call: CallSite,
    number: usize,
    /// Where the argument lies in the call's frame.
    place: u32,
    ty: TypeId,
}

impl<'a> FailedRun<'a> {
    /// This is asked of most runs that fail, so the cheap questions come first.
    fn judge(&self) -> Validity {
        let mut calls = self.calls().iter();
        let is_exposed = calls.all(|call| self.known.public().is_exposed(call.callable as usize));
        object_if(!is_exposed, Objection::ReachesInside)?;
        self.judge_variables()?;
        object_if(!self.is_public(), Objection::ReachesInside)?;
        self.judge_arguments()?;
        self.judge_sequence()?;
        self.judge_surroundings()
    }

    /// Those that the run has started.
    fn calls(&self) -> &'a [CallSite] {
        self.input.started_calls(self.outcome)
    }

    fn failing_call(&self) -> CallSite {
        self.calls()[self.calls().len() - 1]
    }

    fn parameters_of(&self, call: CallSite) -> impl Iterator<Item = CallParameter> + use<'a> {
        let arguments = call.declared_arguments(self.target).enumerate();
        arguments.map(move |(number, (place, ty))| CallParameter { call, number, place, ty })
    }

    fn parameters(&self) -> impl Iterator<Item = CallParameter> {
        self.calls().iter().flat_map(|call| self.parameters_of(*call))
    }

    /// An internal input may happen to reach into nothing. It counts the allocations of all its calls.
    fn is_public(&self) -> bool {
        let input = self.input;
        let counts_alike = input.calls.len() == 1 || input.word(self.target, ENVIRONMENT) == 0;
        input.is_public || (counts_alike && self.known.as_public(input).is_some())
    }

    /// A caller sets only the variables that are there for that. A whole program has no such caller.
    fn judge_variables(&self) -> Validity {
        let (target, input, rules) = (self.target, self.input, self.known.public_rules());
        let changed_bytes = |word: u32| {
            let changed = input.word(target, word) ^ target.initial(word);
            (0..8)
                .filter(move |byte| changed >> (8 * byte) & 0xFF != 0)
                .map(move |byte| word + byte)
        };
        let fed = input.feeds().map(|(_, _, to)| to).filter(|to| *to < ENVIRONMENT);
        let set = input.set_words(0..ENVIRONMENT).flat_map(changed_bytes).chain(fed);
        for address in set.filter(|address| !target.fake_libc.contains(address)) {
            let access = rules.access_at(target, address);
            object_if(access > VariableAccess::State, Objection::ReachesInside)?;
            let has_other_callers =
                self.known.passed_to(self.failing_call().callable as usize).is_none();
            object_if(
                access > VariableAccess::Input || !has_other_callers,
                Objection::SetsVariable,
            )?;
        }
        Ok(())
    }

    /// Whether the precondition says all that the arguments must be. A predicate does not say how two structures,
    /// or a structure and a node, stand to each other.
    fn has_whole_contract(&self) -> bool {
        let takes_structure = |call: &CallSite| {
            let function = self.target.scope.code.functions.get(call.callable as usize);
            function.is_some_and(|function| !function.structures.is_empty())
        };
        let records = self.parameters().filter_map(|own| self.target.types().record_behind(own.ty));
        !self.calls().iter().any(takes_structure)
            || (self.calls().len() == 1 && records.count() == 1)
    }
}
