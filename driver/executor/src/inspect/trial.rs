//! Tries one mutant with one test, by evaluating the assertions of the test's plan in the worker.
//!
//! The emitted test prints the same plan, so it fails exactly if the trial does. Where that does not
//! follow, because the mutant's behaviour is undefined, the trial claims nothing.

use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Test, Trap, Value};
use evocov_model::rules::DEFAULT_ULPS;
use evocov_model::vocabulary;
use evocov_plan::{Assertion, Comparison, Planner, ValueAssertion};

use super::comparison::{accepts, accepts_trap};
use super::reader::PathReader;
use crate::executor::{Executor, Results, Run};
use crate::input::Input;
use crate::protocol::{Event, Flags, Status, slot_of, wire};
use crate::regions::Region;
use crate::target::Target;
use crate::worker::Worker;
use crate::{call_log, lower, observe};

/// A mutant gets twice the steps of the test, and so many more. The worker then finds out whether
/// it is in an endless loop, and otherwise lets it go on for a while.
const EXTRA_STEPS: u32 = 4096;

/// What an emitted test would do under a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trial {
    Fails,
    Passes,
    /// The mutant has undefined behaviour, such as a use of unset memory on the stack, or it runs
    /// into a limit of the worker.
    Unknown,
}

/// A test that is ready for trials.
pub struct PlannedTest<'a> {
    target: &'a Target<'a>,
    test: Test,
    input: Input,
    regions: Vec<Region>,
    step_limit: u32,
    assertions: Vec<Assertion>,
    /// Some assertions have been left out, because they hold in the real build but not in the worker.
    is_partial: bool,
}

/// What one run shows, of one assertion or of the whole test.
#[derive(PartialEq)]
enum Evidence {
    Holds,
    /// With what was found, so that two runs can be told to fail alike.
    Fails(Symptom),
    Unknown,
}

#[derive(PartialEq)]
enum Symptom {
    Ending {
        status: Status,
        place: u32,
    },
    Trap(Option<Trap>),
    /// `None` stands for an unset number, or for a pointer on the way that is null.
    Value {
        path: Path,
        value: Option<Value>,
    },
    Number(u64),
    Call(String),
    WrongFree,
    Leak,
}

impl Evidence {
    /// That of two parts of a test together. One that certainly fails is enough, whatever the other does.
    fn and(self, next: impl FnOnce() -> Self) -> Self {
        match self {
            Self::Holds => next(),
            Self::Fails(_) => self,
            Self::Unknown => match next() {
                Self::Holds => self,
                other => other,
            },
        }
    }

    fn of(holds: Option<bool>, found: impl FnOnce() -> Symptom) -> Self {
        match holds {
            Some(true) => Self::Holds,
            Some(false) => Self::Fails(found()),
            None => Self::Unknown,
        }
    }
}

impl<'a> PlannedTest<'a> {
    /// `steps` are those of the test itself. `None` if the worker cannot run it to its expected end.
    pub fn new(
        target: &'a Target<'a>,
        worker: &mut Worker,
        planner: &Planner,
        test: &Test,
        steps: u32,
    ) -> Result<Option<Self>> {
        let placed = lower::place(target, &test.scenario, 0);
        let (Ok((input, regions)), Ok(mut assertions)) =
            (placed, planner.assertions(&test.scenario, &test.expected))
        else {
            return Ok(None);
        };
        let mut planned = Self {
            target,
            test: test.clone(),
            input,
            regions,
            step_limit: 2 * steps + EXTRA_STEPS,
            assertions: Vec::new(),
            is_partial: false,
        };
        // No mutant has the number 0, which is the entry of a function.
        let results = planned.run(worker, 0, Flags::default())?;
        let mut aftermath = Aftermath::new(&planned, worker, &results);
        if aftermath.ending() != Evidence::Holds || results.outcomes[0].missed_failure {
            return Ok(None);
        }
        let leaks = aftermath.leaks();
        let count = assertions.len();
        assertions.retain(|assertion| aftermath.assertion(assertion) == Evidence::Holds);
        planned.is_partial = assertions.len() < count || leaks != Evidence::Holds;
        planned.test.expected.frees_all &= leaks == Evidence::Holds;
        planned.assertions = assertions;
        Ok(Some(planned))
    }

    /// Runs the mutant twice, with different contents in the unset parts of the stack. One run that
    /// passes is enough, unless it is to be `sure_of_passes`.
    pub fn try_mutant(
        &self,
        worker: &mut Worker,
        mutant: u32,
        sure_of_passes: bool,
    ) -> Result<Trial> {
        let usual = self.evidence(worker, mutant, Flags::default())?;
        if usual == Evidence::Unknown {
            return Ok(Trial::Unknown);
        }
        let needs_second = sure_of_passes || usual != Evidence::Holds;
        if needs_second && self.evidence(worker, mutant, Flags::ZERO_STACK)? != usual {
            return Ok(Trial::Unknown);
        }
        Ok(match usual {
            Evidence::Fails(_) => Trial::Fails,
            _ if self.is_partial => Trial::Unknown,
            _ => Trial::Passes,
        })
    }

    /// The place of the first assertion of a value that fails under the mutant.
    pub fn failing_place(&self, worker: &mut Worker, mutant: u32) -> Result<Option<Path>> {
        Ok(match self.evidence(worker, mutant, Flags::default())? {
            Evidence::Fails(Symptom::Value { path, .. }) => Some(path),
            _ => None,
        })
    }

    /// For a mutant that passes: further assertions that hold for the original and not for the mutant.
    /// They are of places that only the mutant writes.
    pub fn witnesses(&self, worker: &mut Worker, mutant: u32) -> Result<Vec<(Path, Value)>> {
        let (target, Test { scenario, expected, .. }) = (self.target, &self.test);
        if !expected.has_state() {
            return Ok(Vec::new());
        }
        let results = self.run(worker, mutant, Flags::default())?;
        let seen =
            observe::look(target, worker, scenario, &self.input, self.regions.clone(), &results)?;
        let mut written = seen.map_or(Vec::new(), |recording| recording.expected.values);
        let bindings = Bindings { scope: &target.scope, scenario };
        written.retain(|(path, _)| {
            !expected.freed.contains(&path.root)
                && expected.values.iter().all(|(known, _)| known != path)
                && bindings.resolve(path).is_ok_and(|place| !place.is_indirect)
        });
        let mut witnesses = super::read_again(target, worker, scenario, &written, self.step_limit)?;
        witnesses.retain(|witness| !written.contains(witness));
        Ok(witnesses)
    }

    fn run(&self, worker: &mut Worker, mutant: u32, fill: Flags) -> Result<Results> {
        let flags = Flags::OBSERVE | Flags::MUTANT | Flags::EVERY_CALL | fill;
        let run =
            Run { input: self.input.clone(), flags, focus: mutant, step_limit: self.step_limit };
        let mut results = Results::default();
        worker.run(&[run], &mut results)?;
        Ok(results)
    }

    fn evidence(&self, worker: &mut Worker, mutant: u32, fill: Flags) -> Result<Evidence> {
        let results = self.run(worker, mutant, fill)?;
        let mut aftermath = Aftermath::new(self, worker, &results);
        let evidence = aftermath.whole_test();
        aftermath.reader.memory.problem.map_or(Ok(evidence), Err)
    }
}

/// What the worker's last run has left.
struct Aftermath<'a> {
    planned: &'a PlannedTest<'a>,
    results: &'a Results,
    reader: PathReader<'a>,
    /// The logged calls to stubs and the digests of the rest, once they have been read.
    log: Option<call_log::CallLog>,
}

impl<'a> Aftermath<'a> {
    fn new(planned: &'a PlannedTest<'a>, worker: &'a mut Worker, results: &'a Results) -> Self {
        let PlannedTest { target, test, input, regions, .. } = planned;
        let mut reader = PathReader::new(target, worker, &test.scenario, input, regions);
        reader.confine_to_live_memory(results.events(0));
        Self { planned, results, reader, log: None }
    }

    fn whole_test(&mut self) -> Evidence {
        let outcome = &self.results.outcomes[0];
        if outcome.missed_failure {
            // The test is ignored as soon as its call returns, and in C++ before its objects end.
            if outcome.status == Status::Returned && !outcome.had_undefined {
                return Evidence::Holds;
            }
            if outcome.status.is_clean() || self.planned.input.tests_by_thunk(self.planned.target) {
                return Evidence::Unknown;
            }
        }
        let ending = self.ending();
        // The assertions come before the clean-up, whatever goes wrong in that.
        if ending != Evidence::Holds && !outcome.reached_clean_up {
            return ending;
        }
        let mut evidence = self.frees();
        for assertion in &self.planned.assertions {
            evidence = evidence.and(|| self.assertion(assertion));
        }
        evidence.and(|| if ending == Evidence::Holds { self.leaks() } else { ending })
    }

    /// Whether no block is left, if the test asserts that.
    fn leaks(&self) -> Evidence {
        let outcome = &self.results.outcomes[0];
        if !self.planned.test.expected.frees_all || outcome.blocks_left == 0 {
            Evidence::Holds
        } else if outcome.accessor_leaks {
            Evidence::Unknown
        } else {
            Evidence::Fails(Symptom::Leak)
        }
    }

    /// Whether the calls end as the test expects.
    fn ending(&mut self) -> Evidence {
        let outcome = &self.results.outcomes[0];
        if outcome.fails_test {
            // An endless loop is stopped at any of its places.
            let place = if outcome.status == Status::OutOfSteps { 0 } else { outcome.place };
            return Evidence::Fails(Symptom::Ending { status: outcome.status, place });
        }
        if !outcome.status.is_clean() || outcome.had_undefined {
            return Evidence::Unknown;
        }
        let trap = observe::trap_of(outcome, &mut self.reader.memory);
        let holds = accepts_trap(self.planned.test.expected.trap.as_ref(), trap.as_ref());
        Evidence::of(holds, || Symptom::Trap(trap))
    }

    /// Whether the code has freed no object that the test did not mean it to.
    fn frees(&self) -> Evidence {
        let PlannedTest { target, test, .. } = self.planned;
        let mut evidence = Evidence::Holds;
        for object in &test.scenario.objects {
            if !object.on_heap && self.has_event(&object.name, |slot| Event::CleanedUp { slot }) {
                return Evidence::Fails(Symptom::WrongFree);
            }
            if self.is_freed(&object.name) && !test.expected.freed.contains(&object.name) {
                // Only the allocator of a test of C is sure to refuse a variable.
                if !object.on_heap && !target.scope.tests_by_thunk(&test.scenario) {
                    return Evidence::Fails(Symptom::WrongFree);
                }
                evidence = Evidence::Unknown;
            }
        }
        evidence
    }

    fn is_freed(&self, object: &str) -> bool {
        self.has_event(object, |slot| Event::Freed { slot })
    }

    /// `event` makes one of the object's slot.
    fn has_event(&self, object: &str, event: fn(u32) -> Event) -> bool {
        let region = self.planned.regions.iter().find(|region| region.path.root == object);
        let slot = region.and_then(|region| slot_of(region.bytes.start.into()));
        slot.is_some_and(|slot| self.results.events(0).contains(&event(slot)))
    }

    fn assertion(&mut self, assertion: &Assertion) -> Evidence {
        let count_is = |expected: u64, actual: u64| {
            Evidence::of(Some(actual == expected), || Symptom::Number(actual))
        };
        match assertion {
            Assertion::Value(value) => self.value(value),
            Assertion::Freed { object } => {
                Evidence::of(Some(self.is_freed(object)), || Symptom::WrongFree)
            }
            Assertion::StubCount { stub, count } => {
                count_is((*count).into(), self.calls_to(|name| name == stub.name))
            }
            Assertion::TotalStubCalls(count) => count_is(*count, self.calls_to(|_| true)),
            Assertion::StubCall { number, text } => {
                let text = vocabulary::with_numbers(self.planned.target.scope.code, text);
                let actual = self.log().calls.get(number - 1);
                compare_calls(&text, actual.map_or("", String::as_str))
            }
            Assertion::CallsDigest(text) => {
                match call_log::counterpart(text, &self.log().digests) {
                    Some(actual) => compare_calls(text, actual),
                    None => Evidence::Unknown,
                }
            }
            Assertion::Returns => Evidence::Holds,
            Assertion::PerToolchain { .. } => Evidence::Unknown,
        }
    }

    fn calls_to(&self, is_counted: impl Fn(&str) -> bool) -> u64 {
        let target = self.planned.target;
        let mut total = 0;
        for event in self.results.events(0) {
            if let Event::Stub { channel, calls } = *event
                && let Some((stub, _)) = target.channel_owner(channel)
                && is_counted(&target.scope.stubs[stub].name)
            {
                total += u64::from(calls);
            }
        }
        total
    }

    fn log(&mut self) -> &call_log::CallLog {
        self.log.get_or_insert_with(|| call_log::read(self.planned.target, &mut self.reader.memory))
    }

    fn value(&mut self, assertion: &ValueAssertion) -> Evidence {
        let path = &assertion.path;
        if self.is_of_failed_accessor(path) {
            return Evidence::Unknown;
        }
        self.reader.has_strayed = false;
        let (holds, value) = self.compare(assertion);
        if self.reader.has_strayed {
            return Evidence::Unknown;
        }
        Evidence::of(holds, || Symptom::Value { path: path.clone(), value })
    }

    /// Whether an assertion holds, if that can be told, and what it finds.
    fn compare(&mut self, assertion: &ValueAssertion) -> (Option<bool>, Option<Value>) {
        let (scope, reader, path) = (&self.planned.target.scope, &mut self.reader, &assertion.path);
        let expected = assertion.expected();
        match (&assertion.comparison, &expected) {
            (Comparison::Text(text) | Comparison::String { text, .. }, _) => {
                let actual = reader.compared_text(path, text);
                let holds =
                    actual.as_ref().is_some_and(|actual| actual.strip_suffix(&[0]) == Some(text));
                (Some(holds), actual.map(Value::Text))
            }
            (Comparison::Pointer(_), _) if reader.result_named(&expected).is_some() => {
                let pointer = reader.address(path).map(|address| reader.pointer(address));
                let holds = pointer == reader.result_named(&expected);
                (Some(holds), pointer.map(|pointer| Value::Int(pointer.into())))
            }
            (_, Value::NotNull | Value::Address(_)) => {
                let pointer = reader.address(path).map(|address| reader.pointer(address));
                let holds = match &expected {
                    Value::Address(place) => {
                        pointer.is_some() && pointer == reader.address(place).map(u64::from)
                    }
                    _ => pointer.is_some_and(|pointer| pointer != 0),
                };
                (Some(holds), pointer.map(|pointer| Value::Int(pointer.into())))
            }
            _ => {
                let Some(actual) = reader.read(path, &expected) else { return (Some(false), None) };
                let ulps = scope.rules.libm_ulps.unwrap_or(DEFAULT_ULPS).into();
                (accepts(scope, assertion, &actual, ulps), Some(actual))
            }
        }
    }

    /// The worker calls the accessors of an object of C++, and each writes a field of a view. One
    /// that has gone wrong has written nothing, and the emitted test's call of it may do anything.
    fn is_of_failed_accessor(&mut self, path: &Path) -> bool {
        let scope = &self.planned.target.scope;
        if !scope.code.cxx.views.contains_key(&path.root) {
            return false;
        }
        let field =
            Path { root: path.root.clone(), steps: path.steps.iter().take(1).cloned().collect() };
        let bindings = Bindings { scope, scenario: &self.planned.test.scenario };
        let (Some(start), Ok(place)) = (self.reader.address(&field), bindings.resolve(&field))
        else {
            return true;
        };
        let bytes = start..start + scope.types[place.part.ty].size as u32;
        !self.results.events(0).iter().any(|event| match *event {
            Event::Written { line, mask } => {
                let mut own = bytes.start.max(line)..bytes.end.min(line.saturating_add(wire::LINE));
                own.any(|address| mask >> (address - line) & 1 == 1)
            }
            _ => false,
        })
    }
}

/// A call with a `?` holds unset memory even without a mutant, so its text differs between two runs.
fn compare_calls(expected: &str, actual: &str) -> Evidence {
    let found = if expected.contains('?') { expected } else { actual };
    Evidence::of(call_log::matches(expected, actual), || Symptom::Call(found.to_owned()))
}
