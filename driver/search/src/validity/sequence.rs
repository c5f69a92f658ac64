//! A valid sequence initialises what it uses, sets each object up once and leaves it alone after its end. It does not
//! rest on how several objects belong together, since no body says what a caller has promised about that.

use evocov_analysis::interface::Production;
use evocov_analysis::names;
use evocov_executor::{CallSite, Input, InputObject, Outcome, Status};
use evocov_model::cxx::{Handle, Holding, Shape};

use super::{CallParameter, FailedRun, Objection, Validity, object_if};
use crate::knowledge::Knowledge;

/// The structs that the failing call uses and whose set-up allocates, so that it may have failed. Each comes with
/// the number of calls up to that set-up.
pub fn fallible_set_ups(
    known: &Knowledge,
    input: &Input,
    outcome: &Outcome,
) -> Vec<(InputObject, usize)> {
    let mut found = Vec::new();
    let run = FailedRun { known, target: known.target, input, outcome };
    for object in input.objects.iter().filter(|object| object.is_variable()) {
        let Some(set_up) = run.set_ups(*object).next() else { continue };
        let Some(at) = run.earlier_calls().iter().position(|call| *call == set_up.call) else {
            continue;
        };
        let is_passed = |own: CallParameter| run.data(own) == Some(*object);
        let user = run.failing_call();
        let ends_it = |own: CallParameter| {
            let parameter = known.public().objects.parameters.get(&(user.callable, own.number));
            is_passed(own) && parameter.is_some_and(|own| own.is_ended)
        };
        // Callers do clean up after a failure.
        if known.public().program.effects(set_up.call.callable as usize).allocates
            && run.parameters_of(user).any(is_passed)
            && !run.parameters_of(user).any(ends_it)
        {
            found.push((*object, at + 1));
        }
    }
    found
}

impl FailedRun<'_> {
    pub(super) fn judge_sequence(&self) -> Validity {
        self.judge_initialisation()?;
        self.judge_lifetimes()?;
        self.judge_relations()?;
        self.judge_streams()?;
        if self.input.tests_by_thunk(self.target) {
            // Nothing is known of what a class wants called first, so only one method may follow its constructor.
            let has_one_method =
                self.calls()[1..].windows(2).all(|pair| pair[0].callable == pair[1].callable);
            let may_lack_set_up = self.calls().len() > 1 && self.outcome.status == Status::Null;
            object_if(!has_one_method || may_lack_set_up, Objection::OrderOfCalls)?;
            // Nor does a raw pointer say who owns its object.
            let callables = &self.target.scope.callables;
            let members = self
                .calls()
                .iter()
                .filter_map(|call| callables[call.callable as usize].member.as_ref());
            let mut objects = members.flat_map(|own| &own.inputs).filter_map(Shape::handle);
            let is_about_owners = self.is_about_lifetime() || self.outcome.is_leak();
            let has_raw_pointer = objects.any(|own| {
                own.holding == Holding::Pointer || (self.outcome.is_leak() && self.is_abstract(own))
            });
            object_if(is_about_owners && has_raw_pointer, Objection::RelatedObjects)?;
        }
        Ok(())
    }

    /// Whether a fake may stand for the object, which lets go of all that it is given.
    fn is_abstract(&self, object: Handle) -> bool {
        let mut classes = self.target.scope.code.cxx.classes.iter();
        classes.any(|class| class.definition.is_some() && class.bases.contains(&object.class))
    }

    pub(super) fn earlier_calls(&self) -> &[CallSite] {
        &self.calls()[..self.calls().len() - 1]
    }

    fn judge_initialisation(&self) -> Validity {
        let failing = self.failing_call().callable;
        let is_called = |initialiser: &u32| {
            self.earlier_calls().iter().any(|call| call.callable == *initialiser)
        };
        let has_preamble = self.known.preamble(failing as usize).iter().all(is_called);
        // An initialiser that takes arguments is in no preamble, and a divisor is just what it may set.
        let may_lack_divisor = self.outcome.is_in_division && {
            let initialisers = self.known.public().initialisers_for(failing);
            !initialisers.is_empty() && !initialisers.iter().any(is_called)
        };
        object_if(!has_preamble || may_lack_divisor, Objection::NotInitialised)
    }

    /// The parameters through which calls put an object of the interface into one of the test's own.
    pub(super) fn set_ups(&self, object: InputObject) -> impl Iterator<Item = CallParameter> {
        self.parameters().filter(move |parameter| {
            let ways = &self.known.public().objects.calls[parameter.call.callable as usize].ways;
            let own =
                [Production::Initialises(parameter.number), Production::Stores(parameter.number)];
            own.iter().any(|way| ways.contains(way)) && self.data(*parameter) == Some(object)
        })
    }

    /// An address that stands for the object of the interface that a parameter is passed.
    fn object(&self, parameter: CallParameter) -> Option<u32> {
        self.known.public().objects.parameters.get(&(parameter.call.callable, parameter.number))?;
        let link = self.link_to(parameter).map(|link| link.from);
        link.or_else(|| {
            Some(self.data(parameter).filter(|own| !self.known.is_plain_data(own.ty))?.address())
        })
    }

    fn is_about_lifetime(&self) -> bool {
        matches!(
            self.outcome.status,
            Status::UseAfterFree | Status::DoubleFree | Status::InvalidFree
        )
    }

    fn judge_lifetimes(&self) -> Validity {
        let public = self.known.public();
        for object in self.input.objects.iter().filter(|object| object.is_variable()) {
            let times: u32 = self.set_ups(*object).map(|parameter| parameter.call.repeat).sum();
            object_if(times > 1, Objection::SetUpTwice)?;
        }
        let mut ended = Vec::new();
        for call in self.calls() {
            for parameter in self.parameters_of(*call) {
                let Some(object) = self.object(parameter) else { continue };
                let name = &self.target.scope.callables[call.callable as usize].declaration.name;
                let ends_it = names::drops_reference(name)
                    || public.objects.parameters[&(call.callable, parameter.number)].is_ended;
                object_if(
                    ended.contains(&object) || (ends_it && call.repeat > 1),
                    Objection::UsedAfterEnd,
                )?;
                ended.extend((ends_it && *call != self.failing_call()).then_some(object));
            }
        }
        let ends_module = |call: &CallSite| {
            let name = &self.target.scope.callables[call.callable as usize].declaration.name;
            names::ends_use(name) && public.objects.parameters_of(call.callable).next().is_none()
        };
        // Something else may still refer to an object that was ended, or to the test's own memory that was freed.
        let is_repeated = self.calls().len() > 1 || self.failing_call().repeat > 1;
        let is_tests_own = is_repeated && self.input.object_at(self.outcome.address).is_some();
        let may_dangle = self.is_about_lifetime() && (!ended.is_empty() || is_tests_own);
        let has_ended_module = self.earlier_calls().iter().any(ends_module);
        object_if(
            self.outcome.passed_freed || may_dangle || has_ended_module,
            Objection::UsedAfterEnd,
        )
    }

    fn judge_relations(&self) -> Validity {
        let (public, types) = (self.known.public(), self.target.types());
        let mut may_share = false;
        for call in self.calls() {
            let mut objects = Vec::new();
            for parameter in self.parameters_of(*call) {
                let Some(object) = self.object(parameter) else { continue };
                // A second object that is changed and not taken over is expected to be in the first, as a list's item is.
                let is_part = !objects.is_empty()
                    && !public.objects.parameters[&(call.callable, parameter.number)].is_kept
                    && types.pointee(parameter.ty).is_some_and(|to| !types.is_read_only(to));
                object_if(is_part || objects.contains(&object), Objection::RelatedObjects)?;
                objects.push(object);
            }
            let makes_object = !public.objects.calls[call.callable as usize].ways.is_empty()
                && public.program.effects(call.callable as usize).allocates;
            let is_last = *call == self.failing_call();
            let makes_reference = public.objects.calls[call.callable as usize].makes_reference;
            object_if(makes_reference && !is_last, Objection::RelatedObjects)?;
            // A struct that is passed beside an object may be a cursor in it.
            let has_cursor = !objects.is_empty() && !is_last && self.records(*call).count() > 1;
            may_share |= objects.len() > 1
                || has_cursor
                || (!objects.is_empty() && makes_object && !is_last);
            // A call may fill one struct from another, and the caller then has one more to end.
            let may_fill =
                objects.len() > 1 && self.records(*call).all(|own| self.data(own).is_some());
            object_if(may_fill && self.outcome.is_leak(), Objection::RelatedObjects)?;
        }
        // Objects that refer to each other may form a circle, or outlive what they refer to.
        let is_endless = matches!(self.outcome.status, Status::OutOfSteps | Status::StackOverflow);
        let may_be_from_sharing =
            is_endless || (self.is_about_lifetime() && !self.frees_its_argument());
        object_if(may_share && may_be_from_sharing, Objection::RelatedObjects)
    }

    /// An object that is made from a stream may close it, so no other call can count on that stream.
    fn judge_streams(&self) -> Validity {
        let calls = &self.known.public().objects.calls;
        for file in &self.target.files {
            let mut takers =
                self.parameters().filter(|own| self.pointer(*own) == Some(file.stream.into()));
            let Some(first) = takers.next() else { continue };
            let is_kept = !calls[first.call.callable as usize].ways.is_empty();
            object_if(is_kept && takers.next().is_some(), Objection::RelatedObjects)?;
        }
        Ok(())
    }

    /// The parameters of a call that point to structs.
    fn records(&self, call: CallSite) -> impl Iterator<Item = CallParameter> {
        self.parameters_of(call).filter(|own| self.target.types().record_behind(own.ty).is_some())
    }

    /// Whether the failing call is passed a text that belongs to an object. It was whole when the call began.
    fn frees_its_argument(&self) -> bool {
        let types = self.target.types();
        let is_lent_text = |own: CallParameter| {
            self.link_to(own).is_some() && types.pointee(own.ty).is_some_and(|to| types.is_byte(to))
        };
        self.outcome.status == Status::UseAfterFree
            && self.parameters_of(self.failing_call()).any(is_lent_text)
    }
}
