//! Finds the calls that give back what a test owns, by a greedy search over runs: each round adds the
//! call that leaves the fewest blocks, at the end of the clean-up or at its start.

use std::cmp::Reverse;

use evocov_analysis::interface::{ReleaseHint, Releaser, Services};
use evocov_executor::{Appraisal, Pointee, Status};
use evocov_model::Result;
use evocov_model::callable::Callable;
use evocov_model::case::{Call, Path, Scenario, Value};
use evocov_model::types::TypeId;
use evocov_search::tuning::endings::{MOST_REFERENCES, MOST_RELEASES};

use super::Finisher;
use super::holdings::{OwnedObject, holdings};
use super::variables::takes;

/// A call that may give something back.
struct Release {
    call: Call,
    hint: ReleaseHint,
    fit: Fit,
    /// The variable that it releases. A module's own end has none.
    variable: Option<String>,
    /// The test has made that variable's object, so it must be able to end it.
    is_due: bool,
}

/// How well a function suits what it is given, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    LibraryOfC,
    /// The project's own function for any memory.
    Untyped,
    Typed,
}

/// A scenario, and how it ends.
#[derive(Clone)]
struct CleanUpEnd {
    scenario: Scenario,
    state: Appraisal,
}

/// A release, tried in one place of the clean-up.
struct TriedRelease<'r> {
    release: &'r Release,
    ending: CleanUpEnd,
}

impl Finisher<'_> {
    /// The scenario with the rest of its clean-up, and how many blocks that leaves. `None` if it does
    /// not run, or if the destructor of something that it has made can only end in a fault.
    pub(super) fn clean_up(&mut self, scenario: Scenario) -> Result<Option<(Scenario, u32)>> {
        let mut best = CleanUpEnd { state: self.appraise_one(&scenario)?, scenario };
        if !best.returns() {
            return Ok(None);
        }
        // What something else still points to is borrowed, unless that other thing is freed later.
        let (mut before_doubt, mut doubtful) = (None, Vec::new());
        while best.left() > 0 && best.scenario.clean_up.len() < MOST_RELEASES {
            let releases = self.releases(&best);
            let attempts = self.attempt(&best, &releases)?;
            let gaining = attempts
                .iter()
                .filter(|attempt| attempt.is_sound() && attempt.ending.left() < best.left());
            let next = gaining.min_by_key(|attempt| attempt.cost());
            let is_stuck = before_doubt.is_none() && next.is_none_or(TriedRelease::frees_borrowed);
            if is_stuck && attempts.iter().any(TriedRelease::shows_misuse) {
                return Ok(None);
            }
            let Some(next) = next else { break };
            if next.frees_borrowed() {
                before_doubt.get_or_insert(best);
                doubtful.extend(next.release.variable.clone());
            }
            best = next.ending.clone();
        }
        if let Some(earlier) = before_doubt
            && doubtful.iter().any(|variable| best.is_missed(variable))
        {
            best = earlier;
        }
        let best = self.end_structs(best)?;
        Ok(Some((best.scenario, best.state.outcome.blocks_left)))
    }

    /// A struct that a call has initialised gets its destructor even if that frees nothing today.
    /// Otherwise the test would fail as soon as the initialiser allocates.
    fn end_structs(&mut self, mut best: CleanUpEnd) -> Result<CleanUpEnd> {
        let mut releases = self.releases(&best);
        releases.retain(|release| {
            let is_idle_struct = |variable: &String| self.is_initialised(&best.scenario, variable);
            release.hint != ReleaseHint::None
                && release.call.arguments.len() == 1
                && release.call.repeat == 1
                && release.variable.as_ref().is_some_and(is_idle_struct)
                && self.services.frees(self.number_of(&release.call))
        });
        while !releases.is_empty() {
            let attempts = self.attempt(&best, &releases)?;
            let harmless = attempts
                .into_iter()
                .filter(|attempt| attempt.is_sound() && attempt.ending.left() <= best.left());
            let Some(next) = harmless.min_by_key(|attempt| attempt.cost()) else { break };
            let ended = next.release.variable.clone();
            best = next.ending;
            releases.retain(|release| release.variable != ended);
        }
        Ok(best)
    }

    fn is_initialised(&self, scenario: &Scenario, variable: &str) -> bool {
        let address = Value::Address(Path::new(variable));
        scenario.calls.iter().any(|call| {
            let at = call.arguments.iter().position(|(_, value)| *value == address);
            at.is_some_and(|at| self.services.initialises(self.number_of(call), at))
        })
    }

    /// Runs each release after the clean-up so far, and before it.
    fn attempt<'r>(
        &mut self,
        from: &CleanUpEnd,
        releases: &'r [Release],
    ) -> Result<Vec<TriedRelease<'r>>> {
        let (mut tried, mut scenarios) = (Vec::new(), Vec::new());
        let length = from.scenario.clean_up.len();
        for release in releases {
            // What an observer has returned was made last, and so is freed first.
            let mut observed = from.scenario.observers.iter().map(|call| &call.result);
            let mut places = vec![length, 0];
            if release.variable.is_some() && observed.any(|result| *result == release.variable) {
                places.reverse();
            }
            places.dedup();
            for place in places {
                let mut scenario = from.scenario.clone();
                scenario.clean_up.insert(place, release.call.clone());
                tried.push(release);
                scenarios.push(scenario);
            }
        }
        let states = self.appraise(&scenarios)?;
        let endings = scenarios
            .into_iter()
            .zip(states)
            .map(|(scenario, state)| CleanUpEnd { scenario, state });
        Ok(tried
            .into_iter()
            .zip(endings)
            .map(|(release, ending)| TriedRelease { release, ending })
            .collect())
    }

    /// All the calls that may give back some of what is left.
    fn releases(&self, ending: &CleanUpEnd) -> Vec<Release> {
        let (scope, scenario) = (&self.target.scope, &ending.scenario);
        let held = holdings(self.bindings(scenario), &ending.state);
        let mut releases = Vec::new();
        for holding in held.iter().filter(|holding| self.may_own(scenario, holding)) {
            let giver = scenario.all_calls().nth(holding.since).expect("it is one of them");
            let member = scope.code.member(&giver.function);
            if member.is_some_and(|member| !member.gives_raw_pointer()) {
                continue;
            }
            let is_due =
                holding.pointee.is_none() || self.services.allocates(self.number_of(giver));
            let mut add = |call: Call, hint, fit| {
                let most = if hint == ReleaseHint::DropsReference { MOST_REFERENCES } else { 1 };
                for repeat in 1..=most {
                    let (call, variable) =
                        (Call { repeat, ..call.clone() }, Some(holding.name.clone()));
                    releases.push(Release {
                        call,
                        hint,
                        fit,
                        variable,
                        is_due: is_due && repeat == 1,
                    });
                }
            };
            for &Releaser { callable, hint } in &self.services.releasers {
                if let Some((call, fit)) =
                    self.release_of(&scope.callables[callable], holding, &held)
                {
                    add(call, hint, fit);
                }
            }
            if member.is_none()
                && let Some((call, _)) = self.release_of(&scope.free, holding, &held)
            {
                add(call, ReleaseHint::Destructor, Fit::LibraryOfC);
            }
        }
        for &Releaser { callable, hint } in &self.services.releasers {
            for arguments in self.module_arguments(scenario, &scope.callables[callable]) {
                let call = call_of(&scope.callables[callable], arguments);
                releases.push(Release {
                    call,
                    hint,
                    fit: Fit::Typed,
                    variable: None,
                    is_due: false,
                });
            }
        }
        releases
    }

    /// A pointer must be into the heap and not const. A struct must not have had its destructor yet.
    fn may_own(&self, scenario: &Scenario, holding: &OwnedObject) -> bool {
        let types = self.target.types();
        if let Some(pointee) = holding.pointee {
            return pointee == Pointee::Live && !types.is_read_only(holding.object_type(types));
        }
        let last = scenario.all_calls().rfind(|call| takes(call, &holding.name));
        last.is_none_or(|call| {
            if scenario.clean_up.contains(call) {
                return false;
            }
            let number = self.number_of(call);
            let is_end = |own: &Releaser| {
                own.callable == number && own.hint != ReleaseHint::None && call.arguments.len() == 1
            };
            !self.services.releasers.iter().any(is_end)
        })
    }

    /// The call in which one parameter takes the holding. Any other takes an object of its type, such
    /// as the allocator that the holding came from, or else zero.
    fn release_of(
        &self,
        callable: &Callable,
        holding: &OwnedObject,
        held: &[OwnedObject],
    ) -> Option<(Call, Fit)> {
        let types = self.target.types();
        let mut parameters = callable.declared().iter().enumerate().rev();
        let (at, (value, fit)) =
            parameters.find_map(|(at, (_, ty))| Some((at, self.handing_over(holding, *ty)?)))?;
        let mut arguments = Vec::new();
        for (number, (_, ty)) in callable.declared().iter().enumerate() {
            let mut others = held.iter().filter(|other| other.name != holding.name);
            arguments.push(if number == at {
                value.clone()
            } else if types.is_integer(*ty) {
                Value::Int(0)
            } else if types.signature(*ty).is_some() {
                Value::Null
            } else if self.services.is_object(types, *ty) && !types.same(*ty, holding.ty) {
                others.find_map(|other| other.argument(types, *ty))?
            } else {
                return None;
            });
        }
        Some((call_of(callable, arguments), fit))
    }

    fn handing_over(&self, holding: &OwnedObject, parameter: TypeId) -> Option<(Value, Fit)> {
        let (scope, types) = (&self.target.scope, self.target.types());
        let wanted = types.pointee(parameter)?;
        if let Some(value) = holding.argument(types, parameter) {
            return Some((value, Fit::Typed));
        }
        holding.pointee?;
        if types.same(wanted, holding.ty) {
            return Some((Value::Address(Path::new(&holding.name)), Fit::Typed));
        }
        // To free the block of an object that has a destructor would rest on what is in it.
        let is_object = types.as_record(holding.object_type(types)).is_some();
        let is_plain_memory = !is_object || !Services::has_destructor(scope, holding.ty);
        (types.is_void(wanted) && is_plain_memory)
            .then(|| (Value::Name(holding.name.clone()), Fit::Untyped))
    }

    /// The arguments for a function that takes nothing, or only a number that some call has given.
    fn module_arguments(&self, scenario: &Scenario, callable: &Callable) -> Vec<Vec<Value>> {
        let (bindings, types) = (self.bindings(scenario), self.target.types());
        match callable.declared() {
            [] => vec![Vec::new()],
            [(_, ty)] if types.is_integer(*ty) => {
                let fits = |name: &&String| {
                    bindings
                        .resolve(&Path::new(*name))
                        .is_ok_and(|place| types.same(place.part.ty, *ty))
                };
                let makers = scenario
                    .calls
                    .iter()
                    .filter(|call| self.services.allocates(self.number_of(call)));
                let results = makers.filter_map(|call| call.result.as_ref()).filter(fits);
                results.map(|name| vec![Value::Name(name.clone())]).collect()
            }
            _ => Vec::new(),
        }
    }
}

pub(super) fn call_of(callable: &Callable, values: Vec<Value>) -> Call {
    let names = callable.declared().iter().map(|(parameter, _)| parameter.name.clone());
    Call {
        sets: Vec::new(),
        function: callable.declaration.shown_name().to_owned(),
        arguments: names.zip(values).collect(),
        result: None,
        repeat: 1,
    }
}

impl CleanUpEnd {
    fn returns(&self) -> bool {
        self.state.outcome.status == Status::Returned
    }

    fn left(&self) -> u32 {
        self.state.outcome.blocks_left
    }

    fn is_missed(&self, variable: &str) -> bool {
        self.state.held(variable).is_some_and(|held| held.pointee == Pointee::Missed)
    }
}

impl TriedRelease<'_> {
    /// It returns, and has not freed the test's own struct.
    fn is_sound(&self) -> bool {
        let freed = &self.ending.state.freed;
        self.ending.returns()
            && !self.release.variable.as_ref().is_some_and(|own| freed.contains(own))
    }

    fn frees_borrowed(&self) -> bool {
        self.release.variable.as_ref().is_some_and(|variable| self.ending.is_missed(variable))
    }

    /// The lowest is the best. Of equal ones, the first is for the newest holding.
    fn cost(&self) -> impl Ord + use<> {
        let Release { hint, fit, call, .. } = self.release;
        (
            self.frees_borrowed(),
            // One that takes more may only delete an element.
            (*hint == ReleaseHint::None, call.arguments.len() > 1),
            self.ending.left(),
            Reverse((*fit, *hint)),
            call.repeat,
        )
    }

    /// An object's own destructor goes round in a circle, or meets what has been freed.
    fn shows_misuse(&self) -> bool {
        use Status::{DoubleFree, OutOfSteps, StackOverflow, UseAfterFree};
        let Release { hint, fit, is_due, call, .. } = self.release;
        let status = self.ending.state.outcome.status;
        *is_due
            && *hint != ReleaseHint::None
            && *fit == Fit::Typed
            && call.arguments.len() == 1
            && self.ending.scenario.clean_up.last() == Some(call)
            && matches!(status, UseAfterFree | DoubleFree | StackOverflow | OutOfSteps)
    }
}
