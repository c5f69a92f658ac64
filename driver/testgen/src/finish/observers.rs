//! Finds the calls that show what the tested call has done.
//!
//! Each candidate is run after the test's calls. It is an observer if it writes nothing but its own
//! outputs, and it says the more, the more bytes it reads that the tested call has written.

use std::cmp::Reverse;

use evocov_analysis::interface::is_text;
use evocov_analysis::names;
use evocov_executor::{Appraisal, Pointee, Status};
use evocov_model::Result;
use evocov_model::callable::Callable;
use evocov_model::case::{Call, Object, Path, Scenario, Step, Value};
use evocov_model::code::Parameter;
use evocov_model::scope::Scope;
use evocov_model::types::TypeId;
use evocov_search::tuning::endings::{
    CALLS_PER_OBSERVER, FEWEST_CANDIDATES, KEYS_PER_PARAMETER, MOST_CANDIDATES, MOST_SUBJECTS,
    PRINTED_BYTES, PRINTER_WEIGHT, STEPS_FOR_CANDIDATES, STEPS_PER_STATEMENT, VALUE_WEIGHT,
};

use super::Finisher;
use super::clean_up::call_of;
use super::holdings::{OwnedObject, holdings};
use super::variables::{fresh, mentions, result_stem, takes};

/// A call that may observe, before its variables have names.
#[derive(Clone)]
pub struct ObserverCandidate {
    callable: usize,
    arguments: Vec<Argument>,
}

#[derive(Clone, PartialEq)]
enum Argument {
    /// The object that is looked at, with the name of its variable.
    Subject(String, Value),
    Plain(Value),
    /// A new variable of this type, or an array of so many.
    Output {
        ty: String,
        len: Option<u64>,
    },
}

/// A candidate that has left the state as it was.
pub struct PureObserver {
    pub candidate: ObserverCandidate,
    /// How much it says of what the tested call has made or changed; 0 for nothing.
    merit: u64,
    /// How much it says of its subject at all.
    breadth: u64,
    is_printer: bool,
    /// It gives more than zero or a pointer.
    has_value: bool,
    steps: u32,
}

impl ObserverCandidate {
    pub fn add_to(&self, scope: &Scope, scenario: &mut Scenario) {
        let callable = &scope.callables[self.callable];
        let mut values = Vec::new();
        for (argument, (parameter, _)) in self.arguments.iter().zip(callable.declared()) {
            values.push(match argument {
                Argument::Subject(_, value) | Argument::Plain(value) => value.clone(),
                Argument::Output { ty, len } => {
                    let name = fresh(scope, scenario, &parameter.name);
                    let whole = Path::new(&name);
                    let (ty, len) = (ty.clone(), *len);
                    scenario.objects.push(Object {
                        name,
                        ty,
                        len,
                        flexible_len: 0,
                        on_heap: false,
                    });
                    Value::Address(if len.is_some() { whole.then(Step::Index(0)) } else { whole })
                }
            });
        }
        let mut call = call_of(callable, values);
        if !scope.types.is_void(callable.result) {
            call.result = Some(fresh(scope, scenario, &result_stem(scope, callable)));
        }
        scenario.observers.push(call);
    }

    fn has_text_key(&self) -> bool {
        let is_text =
            |own: &Argument| matches!(own, Argument::Plain(Value::Text(_) | Value::Address(_)));
        self.arguments.iter().any(is_text)
    }

    fn subject(&self) -> Option<&str> {
        self.arguments.iter().find_map(|argument| match argument {
            Argument::Subject(name, _) => Some(name.as_str()),
            _ => None,
        })
    }
}

impl Finisher<'_> {
    /// The one or two that say most. The scenario's clean-up tells which objects the test owns.
    pub(super) fn best_observers(&mut self, scenario: &Scenario) -> Result<Vec<ObserverCandidate>> {
        let observers = self.observers(scenario)?;
        let Some(first) = observers.first() else { return Ok(Vec::new()) };
        let tested = scenario.calls.last().expect("a scenario has a call");
        if first.merit == 0 {
            // A call that might have changed its object is seen to have left it alone.
            let fallback = observers.iter().find(|own| {
                own.candidate.subject().is_some_and(|name| self.may_change(tested, name))
                    && (own.has_value || tested.result.is_none())
            });
            return Ok(Vec::from_iter(fallback.map(|own| own.candidate.clone())));
        }
        // What another object owns has been printed with it.
        let stands_alone = |name: &str| scenario.clean_up.iter().any(|call| takes(call, name));
        let adds_more = |other: &&PureObserver| {
            let subject = other.candidate.subject();
            if subject == first.candidate.subject() {
                !first.is_printer && other.candidate.callable != first.candidate.callable
            } else {
                !first.is_printer || subject.is_none_or(stands_alone)
            }
        };
        let others = || observers[1..].iter().filter(|other| other.merit > 0);
        // A printer walks a container, and so says nothing of the index by which it finds a key.
        let look_up = others().find(|other| {
            first.is_printer
                && other.candidate.has_text_key()
                && other.candidate.subject().is_some_and(|name| self.may_change(tested, name))
        });
        let second = others().filter(|other| other.has_value).find(adds_more).or(look_up);
        Ok([first].into_iter().chain(second).map(|own| own.candidate.clone()).collect())
    }

    /// Whether a call of a function that writes takes a variable as other than const.
    fn may_change(&self, call: &Call, variable: &str) -> bool {
        let (types, number) = (self.target.types(), self.number_of(call));
        let mut passed = call.arguments.iter().zip(self.target.scope.callables[number].declared());
        self.services.writes(number)
            && passed.any(|((_, value), (_, ty))| {
                mentions(value, variable)
                    && types.pointee(*ty).is_some_and(|to| !types.is_read_only(to))
            })
    }

    /// All that the scenario could have, the best first.
    pub(super) fn observers(&mut self, scenario: &Scenario) -> Result<Vec<PureObserver>> {
        let mut bare = Scenario { observers: Vec::new(), clean_up: Vec::new(), ..scenario.clone() };
        bare.drop_unused_objects();
        if self.services.observers.is_empty() {
            return Ok(Vec::new());
        }
        let state = self.appraise_one(&bare)?;
        let held = holdings(self.bindings(&bare), &state);
        let statements = (bare.calls.len() + bare.assignments.len()) as u32;
        let cost = state.outcome.steps + STEPS_PER_STATEMENT * statements;
        let mut candidates = self.candidates(&bare, &state, &held);
        candidates.truncate(
            ((STEPS_FOR_CANDIDATES / cost) as usize).clamp(FEWEST_CANDIDATES, MOST_CANDIDATES),
        );
        let with = |candidate: &ObserverCandidate| {
            let mut scenario = bare.clone();
            candidate.add_to(&self.target.scope, &mut scenario);
            scenario
        };
        let scenarios = Vec::from_iter(candidates.iter().map(with));
        let appraisals = self.appraise(&scenarios)?;
        let mut observers = Vec::new();
        for ((candidate, scenario), appraisal) in
            candidates.into_iter().zip(&scenarios).zip(&appraisals)
        {
            let is_own_output =
                |name: &String| bare.objects.iter().all(|object| object.name != *name);
            if appraisal.changed.iter().all(is_own_output) && appraisal.freed == state.freed {
                observers.extend(self.rate(candidate, scenario, appraisal, &held));
            }
        }
        observers.sort_by_key(|own| {
            (Reverse((own.merit, own.breadth)), own.candidate.arguments.len(), own.steps)
        });
        Ok(observers)
    }

    /// `None` if the candidate, which is the scenario's only observer, has changed the state.
    fn rate(
        &self,
        candidate: ObserverCandidate,
        scenario: &Scenario,
        appraisal: &Appraisal,
        held: &[OwnedObject],
    ) -> Option<PureObserver> {
        let seen = appraisal.observation?;
        if seen.changes_state || appraisal.outcome.status != Status::Returned {
            return None;
        }
        let (types, ty) =
            (self.target.types(), self.target.scope.callables[candidate.callable].result);
        let result = scenario.observers[0].result.as_ref().and_then(|name| appraisal.held(name));
        let has_written = !appraisal.changed.is_empty();
        let has_buffer = candidate
            .arguments
            .iter()
            .any(|own| matches!(own, Argument::Output { len: Some(_), .. }));
        let is_new_text = is_text(types, ty)
            && self.services.allocates(candidate.callable)
            && result.is_some_and(|held| held.pointee == Pointee::Live);
        let is_printer = is_new_text || (has_buffer && has_written);
        // A zero is often the answer to the wrong question, and a pointer is only there or not.
        let has_value = has_written
            || (result.is_some() && (types.pointee(ty).is_none() || is_text(types, ty)));
        let weight = match (is_printer, has_value) {
            (true, _) => PRINTER_WEIGHT,
            (false, true) => VALUE_WEIGHT,
            (false, false) => 1,
        };
        // All of what the tested call has handed out is news, even if it was there before.
        let is_handed_out = held.iter().any(|holding| {
            candidate.subject() == Some(&holding.name)
                && holding.pointee.is_some()
                && holding.since + 1 == scenario.calls.len()
        });
        let news = if is_handed_out { seen.news.max(seen.read.min(1)) } else { seen.news };
        Some(PureObserver {
            candidate,
            merit: weight * u64::from(news),
            breadth: weight * u64::from(seen.read),
            is_printer,
            has_value,
            steps: appraisal.outcome.steps,
        })
    }

    fn candidates(
        &self,
        scenario: &Scenario,
        state: &Appraisal,
        held: &[OwnedObject],
    ) -> Vec<ObserverCandidate> {
        let (scope, types) = (&self.target.scope, self.target.types());
        let tested = scenario.calls.last().expect("a scenario has a call");
        let mut subjects = Vec::from_iter(held.iter().filter(|holding| {
            let ty = holding.object_type(types);
            types.as_record(ty).is_some() || (types.is_void(ty) && holding.is_result)
        }));
        subjects.sort_by_key(|own| {
            !takes(tested, &own.name) && tested.result.as_ref() != Some(&own.name)
        });
        subjects.truncate(MOST_SUBJECTS);
        let (mut candidates, tested_number) = (Vec::new(), self.number_of(tested));
        for &number in &self.services.observers {
            let callable = &scope.callables[number];
            let mut lists = vec![Vec::new()];
            for at in 0..callable.declared_count {
                let options = self.options(scenario, state, &subjects, callable, at, &lists[0]);
                let longer = lists.iter().flat_map(|list| {
                    options.iter().map(|option| [list, std::slice::from_ref(option)].concat())
                });
                lists = longer.take(CALLS_PER_OBSERVER).collect();
                if lists.is_empty() {
                    break;
                }
            }
            for arguments in lists {
                let candidate = ObserverCandidate { callable: number, arguments };
                let is_of_use = match candidate.subject() {
                    Some(name) => number != tested_number || !takes(tested, name),
                    None => number != tested_number && self.services.may_see(number, tested_number),
                };
                if is_of_use {
                    candidates.push(candidate);
                }
            }
        }
        candidates
    }

    /// What may be passed for one parameter. `earlier` is one choice for those before it.
    fn options(
        &self,
        scenario: &Scenario,
        state: &Appraisal,
        subjects: &[&OwnedObject],
        callable: &Callable,
        at: usize,
        earlier: &[Argument],
    ) -> Vec<Argument> {
        let (types, (parameter, ty)) = (self.target.types(), &callable.declared()[at]);
        let subject = |holding: &&OwnedObject| {
            Some(Argument::Subject(holding.name.clone(), holding.argument(types, *ty)?))
        };
        let has_subject = earlier.iter().any(|own| matches!(own, Argument::Subject(..)));
        let is_object = self.services.is_object(types, *ty);
        if has_subject
            && is_object
            && callable.declared()[..at].iter().any(|(_, other)| types.same(*other, *ty))
        {
            // To compare two objects says little of either.
            return Vec::new();
        }
        let fitting = Vec::from_iter(subjects.iter().filter_map(subject));
        if is_object || (!has_subject && !fitting.is_empty()) {
            return fitting;
        }
        if let Some(Argument::Output { len: Some(len), .. }) = earlier.last()
            && types.is_integer(*ty)
        {
            return vec![Argument::Plain(Value::Int((*len).into()))];
        }
        let mut options = Vec::from_iter(self.output(callable, at));
        if options.is_empty() {
            options.extend(
                self.keys(scenario, state, parameter, *ty).into_iter().map(Argument::Plain),
            );
        }
        // A printer may take a text that says how to print, and that it can do without.
        if options.is_empty() && is_text(types, *ty) && is_text(types, callable.result) {
            options.push(Argument::Plain(Value::Null));
        }
        options
    }

    /// A buffer needs a length that the function is told, or that its declaration gives.
    fn output(&self, callable: &Callable, at: usize) -> Option<Argument> {
        let (scope, types) = (&self.target.scope, self.target.types());
        let (parameter, ty) = &callable.declared()[at];
        let element = scope.object_type(types.pointee(*ty)?)?;
        if !self.services.is_output(types, *ty)
            || scope.is_stream(element)
            || !scope.code.exposure.can_declare(types, element)
        {
            return None;
        }
        let is_length = |(next, ty): &(Parameter, TypeId)| {
            types.is_integer(*ty) && types[*ty].size > 1 && names::is_length(&next.name)
        };
        let len = if callable.declared().get(at + 1).is_some_and(is_length) {
            Some(PRINTED_BYTES.div_ceil(types[element].size))
        } else if types.is_plain_char(element) {
            Some(parameter.array_len?)
        } else {
            parameter.array_len
        };
        Some(Argument::Output { ty: types.spell(element)?, len })
    }

    /// The keys and indexes that the test has used, the latest first and those of the same name before
    /// all others. A number may also be zero.
    fn keys(
        &self,
        scenario: &Scenario,
        state: &Appraisal,
        wanted: &Parameter,
        ty: TypeId,
    ) -> Vec<Value> {
        let types = self.target.types();
        let is_const = |ty: TypeId| types.pointee(ty).is_none_or(|to| types.is_read_only(to));
        let mut used = Vec::new();
        for call in scenario.calls.iter().rev() {
            let declared = self.target.scope.callables[self.number_of(call)].declared();
            for ((parameter, own), (_, value)) in declared.iter().zip(&call.arguments) {
                let is_gone = state.freed.iter().any(|name| mentions(value, name));
                if types.same(*own, ty)
                    && (is_const(ty) || !is_const(*own))
                    && *value != Value::Null
                    && !is_gone
                {
                    used.push((parameter.name != wanted.name, value.clone()));
                }
            }
        }
        if types.is_integer(ty) {
            let zero = types
                .constants(ty)
                .first()
                .map_or(Value::Int(0), |(name, _)| Value::Name(name.clone()));
            if self.bindings(scenario).is_public_value(&zero) {
                used.insert(0, (true, zero));
            }
        }
        used.sort_by_key(|(has_other_name, _)| *has_other_name);
        let mut keys = Vec::new();
        for (_, value) in used {
            if keys.len() < KEYS_PER_PARAMETER && !keys.contains(&value) {
                keys.push(value);
            }
        }
        keys
    }
}
