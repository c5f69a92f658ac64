//! What stays the same throughout a unit's search, looked up by typed ids.
//!
//! The model, the worker and the inner loop number a unit's functions and goals from zero. The
//! engine, the stages and testgen use `FunctionId` and `GoalId`, and this is where the two meet. A function
//! of another unit that this one's tests call has an id here too, by its number among the callables.

use std::ops::Range;

use evocov_executor::{Input, Target};
use evocov_model::code::{Code, Function, Goal, Location};
use evocov_model::ids::{FunctionId, GoalId, UnitId};
use evocov_model::reach::Reach;

use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::knowledge::Knowledge;
use crate::runner::Runner;
use crate::settings::Settings;

/// Its methods take the ids of its own functions and goals only.
pub struct UnitUnderTest<'a> {
    pub id: UnitId,
    pub name: &'a str,
    pub code: &'a Code,
    pub target: &'a Target<'a>,
    pub known: Knowledge<'a>,
    pub settings: &'a Settings,
    pub runner: Runner<'a>,
}

impl<'a> UnitUnderTest<'a> {
    pub fn new(name: &'a str, target: &'a Target<'a>, settings: &'a Settings) -> Self {
        Self {
            id: target.unit,
            name,
            code: target.scope.code,
            target,
            known: Knowledge::with_features(target, settings.features),
            settings,
            runner: Runner::new(target, settings),
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.settings.features.has(feature)
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionId> + use<> {
        let unit = self.id;
        (0..self.code.functions.len()).map(move |index| unit.function(index))
    }

    pub fn function(&self, function: FunctionId) -> &'a Function {
        debug_assert_eq!(function.unit, self.id);
        &self.code.functions[function.index()]
    }

    /// Unlike `function`, this and the next few also take the id of another unit's function.
    pub fn name_of(&self, function: FunctionId) -> &'a str {
        self.target.scope.callables[function.index()].declaration.shown_name()
    }

    pub fn is_own(&self, function: FunctionId) -> bool {
        function.index() < self.code.functions.len()
    }

    /// Whether a public test can call it.
    pub fn is_entry(&self, function: FunctionId) -> bool {
        self.has(Feature::PublicSearch) && self.known.public().is_exposed(function.index())
    }

    /// Whether a call of one may lead to another, which is the unit's own, through any unit.
    pub fn may_enter(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.known.public().program.effects(caller.index()).enters.contains(callee.index())
    }

    /// For the work on one function. The parent is given since that work may be on another thread.
    pub fn function_span(&self, parent: &tracing::Span, function: FunctionId) -> tracing::Span {
        let (unit, function) = (self.name, self.name_of(function));
        tracing::info_span!(parent: parent, "function", %function, %unit)
    }

    /// What a function calls and touches, however indirectly.
    pub fn reach(&self, function: FunctionId) -> &Reach {
        self.known.reach(function.index())
    }

    /// The unit's functions that a call of this one may enter, itself included.
    pub fn reached_from(&self, function: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.reach(function).functions.iter().map(|index| self.id.function(*index))
    }

    /// Why no test can call a function, if that is so.
    pub fn why_uncallable(&self, function: FunctionId) -> Option<&'a str> {
        self.target.scope.callables[function.index()].unsupported.as_deref()
    }

    /// Whether public tests reach a function only through others.
    pub fn is_private(&self, function: FunctionId) -> bool {
        !self.is_entry(function)
    }

    /// Whether a function is a method that not even an internal test can call.
    pub fn is_uncallable_method(&self, function: FunctionId) -> bool {
        self.code.has_thunk(self.name_of(function)) && self.why_uncallable(function).is_some()
    }

    /// Whether a function is a virtual method that some class of the unit overrides.
    pub fn is_overridden(&self, function: FunctionId) -> bool {
        let member = &self.target.scope.callables[function.index()].member;
        member.as_ref().is_some_and(|member| !member.overriders.is_empty())
    }

    /// Whether a goal has no search of its own within a scope, and so belongs to the functions that reach it.
    pub fn belongs_to_callers(&self, goal: GoalId, scope: InputScope) -> bool {
        let owner = self.owner(goal);
        if scope.is_public() {
            return self.is_private(owner);
        }
        self.has(Feature::UncallableGoals) && self.is_uncallable_method(owner)
    }

    /// The function that an input's last call is to.
    pub fn called_by(&self, input: &Input) -> Option<FunctionId> {
        Some(self.id.function(input.calls.last()?.callable as usize))
    }

    pub fn goal(&self, goal: GoalId) -> &'a Goal {
        debug_assert_eq!(goal.unit, self.id);
        &self.code.goals[goal.index()]
    }

    /// The function that a goal is in.
    pub fn owner(&self, goal: GoalId) -> FunctionId {
        self.id.function(self.goal(goal).function as usize)
    }

    /// The goal of entering a function.
    pub fn entry(&self, function: FunctionId) -> GoalId {
        self.goal_range(function).start
    }

    pub fn goal_range(&self, function: FunctionId) -> Range<GoalId> {
        let numbers = self.goal_numbers_of(function);
        self.id.goal(numbers.start)..self.id.goal(numbers.end)
    }

    pub fn goals_of(&self, function: FunctionId) -> impl Iterator<Item = GoalId> + use<> {
        self.own_goals(self.goal_numbers_of(function))
    }

    /// Another unit's function has none here.
    fn goal_numbers_of(&self, function: FunctionId) -> Range<u32> {
        self.code.functions.get(function.index()).map_or(0..0, |own| own.goals.clone())
    }

    /// The ids of goals by the numbers that the unit's model gives them.
    pub fn own_goals<I: IntoIterator<Item = u32>>(
        &self,
        numbers: I,
    ) -> impl Iterator<Item = GoalId> + use<I> {
        let unit = self.id;
        numbers.into_iter().map(move |number| unit.goal(number))
    }

    /// The ids, sorted, of goals that the worker has reported. They may be of any linked unit.
    pub fn reported_goals(&self, numbers: &[u32]) -> Vec<GoalId> {
        let mut goals = Vec::from_iter(numbers.iter().map(|number| self.target.goal_id(*number)));
        goals.sort_unstable();
        goals
    }

    /// The words by which the suite and the reports know a goal within its function.
    pub fn describe(&self, goal: GoalId) -> &'a str {
        let function = self.function(self.owner(goal));
        &self.code.describe_goals(function)[(goal.number - function.goals.start) as usize]
    }

    pub fn location(&self, goal: GoalId) -> &'a Location {
        self.code.goal_location(goal.number)
    }
}

/// The numbers by which a unit's worker knows these goals of that unit.
pub fn goal_numbers<'g>(goals: impl IntoIterator<Item = &'g GoalId>) -> Vec<u32> {
    goals.into_iter().map(|goal| goal.number).collect()
}
