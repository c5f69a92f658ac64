//! Moves observers into the assertions of their results, as in `ASSERT_EQUAL(2, table_count(table))`.
//!
//! The recording was made after all observers had run, and any of them may change something. So only
//! the last ones move, they keep their order, and nothing that they could change is asserted before them.

use evocov_model::cxx::How;

use crate::assertion::{Actual, Assertion, Comparison, Projection, ValueAssertion};
use crate::body::{is_passed, names};
use crate::input::InputValue;
use crate::planner::Plan;
use crate::statement::{CallOutcome, PlannedCall, Statement};

impl Plan<'_> {
    /// Leaves a plan that does the same. An emitter whose assertions evaluate their operands once may ask for it.
    pub fn put_observers_in_assertions(&mut self) {
        if self.assertions.iter().any(|own| matches!(own, Assertion::PerToolchain { .. })) {
            return;
        }
        let mut moved = Vec::new();
        while let Some(Statement::Call { call, outcome: CallOutcome::Kept(result) }) =
            self.observers.last()
            && is_simple(call)
            && let Some(number) = self.only_use(&result.name)
            && let Assertion::Value(assertion) = &self.assertions[number]
            && (compares_copy(assertion) || (moved.is_empty() && compares_text(assertion)))
        {
            moved.push((call.clone(), assertion.clone()));
            self.assertions.remove(number);
            self.observers.pop();
        }
        if moved.is_empty() {
            return;
        }
        let bindings = self.bindings;
        let is_settled = |assertion: &Assertion| {
            matches!(assertion, Assertion::Value(own)
                if compares_copy(own) && bindings.result(&own.path.root).is_some())
        };
        let (mut assertions, rest): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.assertions).into_iter().partition(is_settled);
        for (call, assertion) in moved.into_iter().rev() {
            let actual = Actual::Call(self.asserted_calls.len());
            assertions.push(Assertion::Value(ValueAssertion { actual, ..assertion }));
            self.asserted_calls.push(call);
        }
        assertions.extend(rest);
        self.assertions = assertions;
    }

    /// The number of the assertion of a result, if nothing else in the test names that result.
    fn only_use(&self, result: &str) -> Option<usize> {
        let mut uses = Vec::new();
        for (number, assertion) in self.assertions.iter().enumerate() {
            let Assertion::Value(own) = assertion else { continue };
            if names(&own.expected(), result) {
                return None;
            }
            if own.path.root == result {
                uses.push(number);
            }
        }
        match uses[..] {
            [number] if !is_passed(self.bindings.scenario, result) => Some(number),
            _ => None,
        }
    }
}

/// Whether it reads as `f(a)` or `a.f(b)`, with no comma that a macro would take for its own.
fn is_simple(call: &PlannedCall) -> bool {
    match call.callable.member.as_ref().map(|member| &member.how) {
        None => call.callable.va_list.is_none(),
        Some(How::Function(name)) => !name.contains(','),
        Some(How::Method(name)) => {
            !name.contains(',')
                && matches!(&call.arguments[0].value, InputValue::Object(own) if own.cast.is_none())
        }
        Some(_) => false,
    }
}

/// Whether it is about a whole variable, and about nothing that a pointer leads to.
fn compares_copy(assertion: &ValueAssertion) -> bool {
    use Comparison::{Bool, Equal, NotNull, Null, Real};
    is_whole(assertion)
        && matches!(assertion.comparison, Bool(_) | Equal(_) | Real { .. } | Null | NotNull)
}

fn compares_text(assertion: &ValueAssertion) -> bool {
    is_whole(assertion)
        && matches!(assertion.comparison, Comparison::Text(_) | Comparison::String { .. })
}

fn is_whole(assertion: &ValueAssertion) -> bool {
    match &assertion.actual {
        Actual::Place(path) => path.steps.is_empty(),
        Actual::Projected { projections, .. } => {
            projections.iter().all(|projection| *projection == Projection::Steps(Vec::new()))
        }
        Actual::Call(_) => false,
    }
}
