//! Makes a child from a parent. Only what the parent's run read is changed.

mod arithmetic;
mod arrays;
mod calls;
mod choice;
mod derivations;
mod guided;
mod handles;
mod numbers;
mod periodic;
mod pointers;
mod ranges;
mod repair;

use evocov_executor::{Cell, Class, ENVIRONMENT, Input};
use evocov_model::hints::Literals;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::editor::Editor;
use crate::entry::Entry;
use crate::guidance::Aim;
use crate::knowledge::Knowledge;
use crate::liberty::Liberty;
use crate::odds::Odds;

/// Named, so that a seed means the same in every release of `rand`.
pub type Random = Xoshiro256PlusPlus;

/// What is known about the function being searched.
pub struct Focus<'a> {
    pub function: u32,
    pub literals: &'a Literals,
    pub preparers: Vec<u32>,
    /// Some state can only be reached by calls.
    pub needs_calls: bool,
    pub liberty: Liberty,
    /// The contents of the user's sample files.
    pub samples: &'a [Vec<u8>],
    /// It takes objects of C++.
    has_objects: bool,
    pub operators: Operators,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Cell,
    Comparison,
    Wish,
    Array,
    Allocation,
    Cross,
    Calls,
    Together,
    Stride,
    Unmix,
    Sample,
    Feed,
    Wait,
    Derive,
}

pub type Operators = Odds<{ Operator::ALL.len() }>;

impl Operator {
    const ALL: [Operator; 14] = {
        use Operator::*;
        [
            Cell, Comparison, Wish, Array, Allocation, Cross, Calls, Together, Stride, Unmix,
            Sample, Feed, Wait, Derive,
        ]
    };
}

impl<'a> Focus<'a> {
    pub fn new(
        known: &'a Knowledge,
        function: usize,
        liberty: Liberty,
        samples: &'a [Vec<u8>],
    ) -> Self {
        let (preparers, needs_calls) =
            (known.preparers(function, liberty), known.needs_calls(function, liberty));
        Self { preparers, needs_calls, samples, ..Self::plain(known, function, liberty) }
            .with_operators(known)
    }

    /// For inputs that keep the calls that they have.
    pub fn plain(known: &'a Knowledge, function: usize, liberty: Liberty) -> Self {
        let own = (function as u32, 0)..(function as u32 + 1, 0);
        Self {
            function: function as u32,
            literals: &known.reaches[function].literals,
            preparers: Vec::new(),
            needs_calls: false,
            liberty,
            samples: &[],
            has_objects: known.objects.producers.range(own).next().is_some(),
            operators: Odds::new(Operator::ALL.map(|_| 1.0)),
        }
        .with_operators(known)
    }

    fn with_operators(mut self, known: &Knowledge) -> Self {
        let has_grammars = !known.target.scope.constraints().grammars.is_empty();
        let only_if = |applies: bool, weight: f64| if applies { weight } else { 0.0 };
        self.operators = Odds::new(Operator::ALL.map(|operator| match operator {
            Operator::Cell => 24.0,
            Operator::Comparison => 20.0,
            Operator::Wish => 4.0,
            Operator::Array => 9.0,
            Operator::Allocation | Operator::Together => 2.0,
            Operator::Cross => 1.0,
            Operator::Calls => {
                1.0 + only_if(self.needs_calls, 11.0) + only_if(self.has_objects, 24.0)
            }
            Operator::Stride => only_if(!self.literals.divisors.is_empty(), 3.0),
            Operator::Unmix => 0.5,
            Operator::Sample => only_if(!self.samples.is_empty(), 2.0),
            Operator::Feed => only_if(self.needs_calls && self.liberty > Liberty::Calls, 2.0),
            Operator::Wait => only_if(self.needs_calls, 1.0),
            Operator::Derive => only_if(has_grammars, 48.0),
        }));
        self
    }
}

pub struct Mutator<'a> {
    pub edit: Editor<'a>,
    pub random: &'a mut Random,
    pub focus: &'a Focus<'a>,
    /// What is known about the goal that the input is meant for.
    pub aim: Option<&'a Aim>,
}

impl<'a> Mutator<'a> {
    pub fn new(
        known: &'a Knowledge<'a>,
        input: &'a mut Input,
        random: &'a mut Random,
        focus: &'a Focus<'a>,
    ) -> Self {
        Self { edit: Editor::new(known, input), random, focus, aim: None }
    }

    /// Changes the input, a copy of the parent's. `goal` is the one that the parent is nearest to,
    /// and `mate` another entry to take parts from. Gives the first operator that applied.
    pub fn mutate(&mut self, parent: &Entry, goal: Option<u32>, mate: &Entry) -> Option<Operator> {
        let mut changes = match self.below(16) {
            0..10 => 1,
            10..13 => 2,
            13..15 => 3,
            _ => 4 + self.below(8),
        };
        let mut first = None;
        // Some changes do not apply to some inputs.
        for _ in 0..changes + 6 {
            let operator = Operator::ALL[self.focus.operators.choose(self.random)];
            if self.change(operator, parent, goal, mate).is_some() {
                (first, changes) = (first.or(Some(operator)), changes - 1);
                if changes == 0 {
                    break;
                }
            }
        }
        self.tidy(parent);
        first
    }

    /// Half of the time, makes one change to the length or the order of an array. What gets past
    /// a parser is more likely to do so after that than after a change of a value.
    pub fn reshape(&mut self, parent: &Entry, mate: &Entry) -> Option<Operator> {
        self.one_in(2).then(|| self.change_array(parent, mate))??;
        self.tidy(parent);
        Some(Operator::Array)
    }

    fn tidy(&mut self, parent: &Entry) {
        self.edit.keep_conventions();
        if self.edit.input.objects.len() > parent.input.objects.len() {
            self.edit.input.collect_garbage();
        }
    }

    fn change(
        &mut self,
        operator: Operator,
        parent: &Entry,
        goal: Option<u32>,
        mate: &Entry,
    ) -> Option<()> {
        match operator {
            Operator::Comparison => self.answer_comparison(parent, goal),
            Operator::Wish => self.grant_wish(parent),
            Operator::Array => self.change_array(parent, mate),
            Operator::Allocation => self.fail_allocation(parent),
            Operator::Cross => self.cross(parent, mate),
            Operator::Calls if self.focus.has_objects => self.change_objects(),
            Operator::Calls => self.change_calls(),
            Operator::Together => self.change_together(parent),
            Operator::Stride => self.stride(parent),
            Operator::Unmix => self.unmix(parent, goal),
            Operator::Sample => self.pick(self.focus.samples).and_then(|it| self.put_sample(it)),
            Operator::Feed => self.feed(parent),
            Operator::Wait => self.wait(parent, goal),
            Operator::Derive => self.derive(parent, mate),
            Operator::Cell => {
                let seen = self
                    .comparison(parent, goal)
                    .filter(|_| goal.is_some())
                    .map(|it| it.cells_before as usize);
                let cell = self.recent_cell(parent, seen.unwrap_or(parent.cells.len()))?;
                self.change_cell(parent, cell)
            }
        }
    }

    fn change_cell(&mut self, parent: &Entry, cell: Cell) -> Option<()> {
        match cell.class {
            Class::Signed | Class::Unsigned => self.change_integer(parent, cell),
            Class::Float => self.change_real(parent, cell),
            Class::Pointer => self.change_pointer(cell),
            Class::Channel => self.change_script(parent, cell),
        }
    }

    fn fail_allocation(&mut self, parent: &Entry) -> Option<()> {
        let count = Some(parent.allocations.min(64)).filter(|count| *count > 0)?;
        let (bit, target) = (1u64 << self.below(count as usize), self.edit.target);
        let old = self.edit.input.word(target, ENVIRONMENT);
        let new = if self.one_in(4) { old ^ bit } else { bit & !old };
        self.edit.input.set_bits(target, ENVIRONMENT, u64::MAX, new);
        Some(())
    }

    /// Takes the mate's values for a run of the numbers that both read.
    fn cross(&mut self, parent: &Entry, mate: &Entry) -> Option<()> {
        let start = self.below(mate.cells.len().max(1));
        let run = mate.cells.iter().skip(start).take(1 + self.below(8));
        let mut crossed = None;
        for cell in run.filter(|cell| parent.cells.contains(cell)) {
            let bits = cell.get(self.edit.target, &mate.input);
            match cell.class {
                Class::Float => self.edit.set_real(*cell, cell.real(bits)),
                Class::Signed | Class::Unsigned => self.edit.set_integer(*cell, cell.integer(bits)),
                _ => continue,
            }
            crossed = Some(());
        }
        crossed
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound as u32) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// Below `2^bits`, with every magnitude as likely as any other.
    fn skewed(&mut self, bits: usize) -> usize {
        let magnitude = self.below(bits + 1);
        self.below(1 << magnitude)
    }

    fn pick<'b, T>(&mut self, items: &'b [T]) -> Option<&'b T> {
        items.get(self.below(items.len().max(1)))
    }

    /// One of the items for which `fits` holds, looking on from a random one.
    fn pick_where<'b, T>(
        &mut self,
        items: &'b [T],
        mut fits: impl FnMut(&T) -> bool,
    ) -> Option<&'b T> {
        let (before, after) = items.split_at(self.below(items.len().max(1)));
        after.iter().chain(before).find(|item| fits(item))
    }
}
