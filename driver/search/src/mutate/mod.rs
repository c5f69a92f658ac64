//! Mutation: makes a child from a parent by stacking a few operators, as a fuzzer's havoc stage does.
//!
//! Operators are typed and guided by the parent's trace: they change only the cells that its run read.
//! `tuning::operators` lists them with their weights. Each gives `None` if it does not apply to the
//! input, and another is then tried.

mod arithmetic;
mod arrays;
mod calls;
mod characters;
mod crossover;
mod grammar;
mod input_to_state;
mod natural;
pub mod numbers;
mod objects;
mod pointers;
mod pokes;
mod ranges;
mod repair;
mod room;
mod scripts;
mod selection;
mod series;
pub mod shares;

use evocov_analysis::guidance::Guidance;
use evocov_analysis::interface::ObjectUses;
use evocov_executor::{CallSite, Cell, CellClass, ENVIRONMENT, Input};
use evocov_model::reach::Literals;

use crate::editor::Editor;
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::knowledge::Knowledge;
use crate::random::{Draw, Random};

use crate::tuning::calls::{MOST_CALLS, MOST_CALLS_WITH_OBJECTS};
use crate::tuning::operators::{self as tuning, OPERATORS, Operator, OperatorRow, When};
use shares::Shares;

/// What mutation knows about the function being searched.
pub struct MutationContext<'a> {
    pub function: u32,
    pub literals: &'a Literals,
    /// The callables that may prepare a state for it.
    preparers: Vec<u32>,
    /// Some of its state can only be reached by calls.
    pub needs_calls: bool,
    input_scope: InputScope,
    /// The contents of the user's sample files.
    samples: &'a [Vec<u8>],
    /// Texts with which internal inputs have taken its goals.
    hints: &'a [Vec<u8>],
    /// The objects that only calls can make, and whether it takes any.
    objects: &'a ObjectUses,
    takes_objects: bool,
    /// Sequences of calls that have built such objects.
    pool: &'a [Input],
    most_calls: usize,
    /// By the operators' rows in `OPERATORS`.
    pub operator_shares: Shares,
}

impl<'a> MutationContext<'a> {
    pub fn new(
        known: &'a Knowledge,
        function: usize,
        input_scope: InputScope,
        samples: &'a [Vec<u8>],
    ) -> Self {
        let mut focus = Self {
            preparers: known.preparers(function, input_scope),
            needs_calls: known.needs_calls(function, input_scope),
            samples,
            ..Self::plain(known, function, input_scope)
        };
        focus.weigh_operators(known);
        focus
    }

    /// For inputs that get no calls to prepare a state.
    pub fn plain(known: &'a Knowledge, function: usize, input_scope: InputScope) -> Self {
        let objects = known.objects(input_scope);
        let mut parameters = objects.parameters_of(function as u32);
        let mut focus = Self {
            function: function as u32,
            literals: &known.reach(function).literals,
            preparers: Vec::new(),
            needs_calls: false,
            input_scope,
            samples: &[],
            hints: &[],
            objects,
            takes_objects: parameters.any(|(_, parameter)| parameter.is_required),
            pool: &[],
            most_calls: if objects.parameters.is_empty() {
                MOST_CALLS
            } else {
                MOST_CALLS_WITH_OBJECTS
            },
            operator_shares: Shares::new([], false),
        };
        focus.weigh_operators(known);
        focus
    }

    pub fn with_pool(self, pool: &'a [Input]) -> Self {
        Self { pool, ..self }
    }

    pub fn with_hints(self, hints: &'a [Vec<u8>]) -> Self {
        Self { hints, ..self }
    }

    fn weigh_operators(&mut self, known: &Knowledge) {
        let holds = |when: When| match when {
            When::Always => true,
            When::NeedsCalls => self.needs_calls,
            When::TakesObjects => self.takes_objects,
            When::IsInternal => self.input_scope >= InputScope::Fields,
            When::HasSamples => !self.samples.is_empty(),
            When::HasGrammars => !known.target.scope.constraints().grammars.is_empty(),
        };
        let weight = |row: &OperatorRow| {
            let mut sum = 0.0;
            for &(when, weight) in row.weights {
                if known.features.has(row.feature) && holds(when) {
                    sum += weight;
                }
            }
            sum
        };
        let is_adaptive = known.features.has(Feature::AdaptiveShares);
        self.operator_shares = Shares::new(OPERATORS.iter().map(weight), is_adaptive);
    }
}

/// Changes one input. The files of this folder each add a family of operators to it.
pub struct Mutator<'a> {
    pub edit: Editor<'a>,
    pub random: &'a mut Random,
    pub focus: &'a MutationContext<'a>,
    /// What static analysis says about the goal that the input is meant for.
    pub guidance: Option<&'a Guidance>,
}

impl<'a> Mutator<'a> {
    pub fn new(
        known: &'a Knowledge<'a>,
        input: &'a mut Input,
        random: &'a mut Random,
        focus: &'a MutationContext<'a>,
    ) -> Self {
        input.is_public = focus.input_scope.is_public();
        Self { edit: Editor::new(known, input), random, focus, guidance: None }
    }

    /// Changes the input, which is a copy of the parent's. `goal` is the one that the parent is nearest
    /// to, and `mate` is another entry to take parts from. Gives the first operator that applied.
    pub fn mutate(
        &mut self,
        parent: &CorpusEntry,
        goal: Option<u32>,
        mate: &CorpusEntry,
    ) -> Option<Operator> {
        let mut changes_left = self.random.weighted(tuning::STACK_SIZES);
        if changes_left == tuning::TALL_STACK {
            changes_left += self.random.below(tuning::TALL_STACK_SPREAD);
        }
        let (mut first, attempts) = (None, changes_left + tuning::SPARE_ATTEMPTS);
        for _ in 0..attempts {
            let row = &OPERATORS[self.focus.operator_shares.choose(self.random)];
            if self.has(row.feature) && self.apply(row.operator, parent, goal, mate).is_some() {
                first.get_or_insert(row.operator);
                changes_left -= 1;
                if changes_left == 0 || self.has_reused_slot(parent) {
                    break;
                }
            }
        }
        self.tidy(parent);
        first
    }

    /// Whether another object now lies where one of the parent's did. The parent's cells then have the wrong
    /// types, and a change to one could put data where a function belongs.
    fn has_reused_slot(&self, parent: &CorpusEntry) -> bool {
        parent.input.objects.iter().any(|old| {
            let new = self.edit.input.object_at(old.address().into());
            new.is_some_and(|new| new.ty != old.ty || new.callable() != old.callable())
        })
    }

    /// Makes one change to the length or the order of an array, and no other.
    pub fn mutate_array(&mut self, parent: &CorpusEntry, mate: &CorpusEntry) -> Option<Operator> {
        self.change_array(parent, mate)?;
        self.tidy(parent);
        Some(Operator::ChangeArray)
    }

    /// Makes the input well formed again, and drops the objects that nothing points to any more.
    fn tidy(&mut self, parent: &CorpusEntry) {
        self.edit.keep_conventions();
        if self.edit.input.objects.len() > parent.input.objects.len() {
            self.edit.input.collect_garbage();
        }
    }

    /// Whether the function or a call that prepares its state works on objects that calls make.
    fn has_objects(&mut self) -> bool {
        let (_, earlier) = self.edit.input.calls.split_last().expect("an input has a call");
        let makes =
            |call: &CallSite| !self.focus.objects.calls[call.callable as usize].ways.is_empty();
        self.focus.takes_objects || (earlier.iter().any(makes) && self.random.coin())
    }

    fn has(&self, feature: Feature) -> bool {
        self.edit.known.features.has(feature)
    }

    /// An operator that can also be reached from outside the table starts with `self.require(..)?`.
    fn require(&self, feature: Feature) -> Option<()> {
        self.has(feature).then_some(())
    }

    fn apply(
        &mut self,
        operator: Operator,
        parent: &CorpusEntry,
        goal: Option<u32>,
        mate: &CorpusEntry,
    ) -> Option<()> {
        match operator {
            Operator::ChangeValue => self.change_value(parent, goal),
            Operator::InputToState => self.solve_some_comparison(parent, goal),
            Operator::ExpectedText => self.write_expected_text(parent),
            Operator::ChangeArray => self.change_array(parent, mate),
            Operator::FailAllocation => self.fail_allocation(parent),
            Operator::ChangeCalls if self.has_objects() => self.change_objects(&mate.input),
            Operator::ChangeCalls => self.change_calls(),
            Operator::ChangePair => self.change_pair(parent),
            Operator::InvertArithmetic => self.invert_arithmetic(parent, goal),
            Operator::SampleFile => {
                let sample = self.random.pick(self.focus.samples)?;
                self.put_sample(sample)
            }
            Operator::FeedVariable => self.feed_variable(parent),
            Operator::RepeatUntil => self.repeat_until(parent, goal),
            Operator::Poke => self.poke(parent, goal),
            Operator::Wave => self.add_wave(parent),
            Operator::Grammar => self.change_phrase(parent, mate),
        }
    }

    /// With a goal, it changes a cell that was read before some comparison, mostly the goal's own.
    fn change_value(&mut self, parent: &CorpusEntry, goal: Option<u32>) -> Option<()> {
        let cells_read = match (self.choose_comparison(parent, goal), goal) {
            (Some(comparison), Some(_)) => comparison.cells_before as usize,
            _ => parent.cells.len(),
        };
        let cell = self.choose_cell(parent, cells_read)?;
        self.change_cell(parent, cell)
    }

    fn change_cell(&mut self, parent: &CorpusEntry, cell: Cell) -> Option<()> {
        match cell.class {
            CellClass::Signed | CellClass::Unsigned => self.change_integer(parent, cell),
            CellClass::Float => self.change_real(parent, cell),
            CellClass::Pointer => self.change_pointer(cell),
            CellClass::Channel => self.change_script(parent, cell),
        }
    }

    /// Gives a cell a value that owes nothing to its old one. A pointer gets a new object.
    pub fn set_fresh(&mut self, cell: Cell) {
        match cell.class {
            CellClass::Signed | CellClass::Unsigned => {
                let value = self.fresh_integer(cell);
                self.edit.set_integer(cell, value);
            }
            CellClass::Float => {
                let value = self.fresh_real();
                self.edit.set_number(cell, cell.real_bits(value));
            }
            CellClass::Pointer => _ = self.point_to_new(cell),
            CellClass::Channel => {}
        }
    }

    /// The first word of the environment has a bit for each allocation that is to fail.
    fn fail_allocation(&mut self, parent: &CorpusEntry) -> Option<()> {
        self.require(Feature::FailAllocation)?;
        if parent.allocations == 0 {
            return None;
        }
        let target = self.edit.target;
        let bit = 1u64 << self.random.below(parent.allocations.min(u64::BITS) as usize);
        let old = self.edit.input.word(target, ENVIRONMENT);
        let keeps_others = self.random.happens(tuning::KEEP_OTHER_FAILURES);
        let new = if keeps_others { old ^ bit } else { bit & !old };
        self.edit.input.set_bits(target, ENVIRONMENT, u64::MAX, new);
        Some(())
    }
}
