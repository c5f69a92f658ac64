//! One function of the source, with all that its units know of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use evocov_model::criteria::Criterion;
use evocov_model::outline::{Block, Mark, Outline};
use evocov_model::results::{BranchResult, FunctionResult};
use evocov_model::survey::{FunctionEvidence, GoalEvidence};
use evocov_model::unseen::{Extent, Unseen};
use serde::Serialize;

use super::GoalStatus;
use super::stops::Stops;

pub(crate) struct ReportedFunction<'a> {
    /// One for each unit that has it; never empty.
    pub variants: Vec<Variant<'a>>,
    /// Branches first, whether or not they were asked for.
    pub goals: Vec<ReportedGoal>,
    pub conditions: Vec<ReportedCondition<'a>>,
    pub lines: BTreeMap<u32, ReportedLine>,
    pub last_line: u32,
    /// The tests that enter it.
    pub callers: BTreeSet<usize>,
    /// The tests that are shown with it.
    pub tests: Vec<usize>,
    /// The places in `goals`, by description. Build variants may have one description in several
    /// places.
    numbers: HashMap<String, Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Variant<'a> {
    pub outline: &'a Outline,
    pub evidence: &'a FunctionEvidence,
    pub stubs: &'a [String],
    /// The number that its unit's first test has in the report.
    pub first_test: usize,
}

pub(crate) struct ReportedGoal {
    pub criterion: Criterion,
    pub result: BranchResult,
    pub status: GoalStatus,
    pub tests: BTreeSet<usize>,
}

pub(crate) struct ReportedCondition<'a> {
    pub mark: &'a Mark,
    /// For each of its outcomes, the function's goal.
    pub sides: Vec<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct ReportedLine {
    pub tests: BTreeSet<usize>,
    /// Part of the line has no test and should have one.
    has_gap: bool,
    /// Part of the line has no test and needs none.
    has_excuse: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LineState {
    Full,
    Partial,
    /// Not `none`, which a template would take for no value.
    Missed,
    Excused,
}

impl LineState {
    pub fn name(self) -> &'static str {
        ["full", "partial", "missed", "excused"][self as usize]
    }
}

impl ReportedLine {
    /// The coverage of a line that has nothing but this goal.
    pub fn of(goal: &ReportedGoal) -> Self {
        Self {
            tests: goal.tests.clone(),
            has_gap: goal.status.is_gap(),
            has_excuse: goal.status.is_excused(),
        }
    }

    pub fn absorb(&mut self, other: &ReportedLine) {
        self.tests.extend(&other.tests);
        self.has_gap |= other.has_gap;
        self.has_excuse |= other.has_excuse;
    }

    pub fn state(&self) -> LineState {
        match (self.has_gap, self.has_excuse) {
            (true, _) if self.tests.is_empty() => LineState::Missed,
            (true, _) => LineState::Partial,
            (false, true) => LineState::Excused,
            (false, false) => LineState::Full,
        }
    }
}

impl<'a> Variant<'a> {
    /// Whether a call that may not return stands between a goal and this line.
    fn is_late(&self, goal: u32, line: u32) -> bool {
        self.outline
            .continuations
            .get(&goal)
            .is_some_and(|continuation| continuation.late_lines.contains(&line))
    }

    pub fn tests_of(&self, goal: &'a GoalEvidence) -> impl Iterator<Item = usize> + use<'a> {
        let first = self.first_test;
        goal.tests.iter().map(move |test| first + test)
    }
}

impl<'a> ReportedFunction<'a> {
    pub fn new(
        result: &FunctionResult,
        variants: Vec<Variant<'a>>,
        criteria: &BTreeSet<Criterion>,
        stops: &Stops,
    ) -> Self {
        let (mut takers, mut callers) = (HashMap::<_, BTreeSet<usize>>::new(), BTreeSet::new());
        for variant in &variants {
            for (at, goal) in variant.evidence.goals.values().enumerate() {
                takers
                    .entry((&goal.location, &goal.description))
                    .or_default()
                    .extend(variant.tests_of(goal));
                // A function's first goal is its entry.
                if at == 0 {
                    callers.extend(variant.tests_of(goal));
                }
            }
        }
        let others = criteria.iter().copied().filter(|criterion| *criterion != Criterion::Branch);
        let mut goals = Vec::new();
        for criterion in [Criterion::Branch].into_iter().chain(others) {
            goals.extend(result.goals(criterion).iter().map(|goal| ReportedGoal {
                criterion,
                result: goal.clone(),
                status: GoalStatus::of(&goal.status),
                tests:
                    takers.get(&(&goal.location, &goal.description)).cloned().unwrap_or_default(),
            }));
        }
        let mut numbers = HashMap::<_, Vec<_>>::new();
        for (at, goal) in goals.iter().enumerate() {
            numbers.entry(goal.result.description.clone()).or_default().push(at);
        }
        let mut function = Self {
            last_line: variants.iter().map(|variant| variant.outline.last_line).max().unwrap_or(0),
            numbers,
            variants: variants.clone(),
            goals,
            conditions: Vec::new(),
            lines: BTreeMap::new(),
            callers,
            tests: Vec::new(),
        };
        let mut seen = BTreeSet::new();
        for variant in &variants {
            for mark in &variant.outline.marks {
                let goals = (mark.first_goal..).take(mark.outcomes.len());
                let sides: Option<Vec<_>> =
                    goals.map(|goal| function.goal(variant, goal)).collect();
                let sides = sides.filter(|sides| seen.insert(sides.clone()));
                function.conditions.extend(sides.map(|sides| ReportedCondition { mark, sides }));
            }
        }
        function.lines = function.find_lines(result, stops);
        function
    }

    pub fn goal_named(&self, words: &str) -> Option<usize> {
        self.numbers.get(words)?.first().copied()
    }

    /// The goal that has this number in a variant's unit.
    pub fn goal(&self, variant: &Variant, number: u32) -> Option<usize> {
        let own = variant.evidence.goals.get(&number)?;
        let mut namesakes = self.numbers.get(&own.description)?.iter().copied();
        namesakes.find(|namesake| self.goals[*namesake].result.location == own.location)
    }

    pub fn branches(&self) -> impl Iterator<Item = &ReportedGoal> {
        self.goals.iter().take_while(|goal| goal.criterion == Criterion::Branch)
    }

    /// The coverage of a basic block, as if it were a line of its own.
    pub fn block(&self, result: &FunctionResult, variant: &Variant, block: &Block) -> ReportedLine {
        self.part_of_block(result, variant, block, None)
    }

    /// With a line's number as `part`, only the tests that surely get to that line of the block count.
    fn part_of_block(
        &self,
        result: &FunctionResult,
        variant: &Variant,
        block: &Block,
        part: Option<(u32, &Stops)>,
    ) -> ReportedLine {
        let (mut line, mut is_excused) = (ReportedLine::default(), true);
        for number in &block.entered_by {
            let goal = self.goal(variant, *number).map(|goal| &self.goals[goal]);
            let own = variant.evidence.goals.get(number).into_iter();
            let own = own.flat_map(|goal| variant.tests_of(goal));
            if let Some((line_number, stops)) = part
                && variant.is_late(*number, line_number)
            {
                let gets_there = |test: &usize| !stops.contains(&(*test, *number));
                line.tests.extend(own.filter(gets_there));
                is_excused &=
                    goal.is_some_and(|goal| goal.status.is_excused()) || result.is_justified;
                continue;
            }
            line.tests.extend(own);
            line.tests.extend(goal.iter().flat_map(|goal| &goal.tests));
            // What the entry leads to needs a test unless the whole function is excused.
            is_excused &= goal.map_or(result.is_tested_elsewhere || result.is_justified, |goal| {
                !goal.status.is_gap()
            });
        }
        let is_missed = line.tests.is_empty();
        ReportedLine {
            has_gap: is_missed && !is_excused,
            has_excuse: is_missed && is_excused,
            ..line
        }
    }

    fn find_lines(&self, result: &FunctionResult, stops: &Stops) -> BTreeMap<u32, ReportedLine> {
        let mut lines = BTreeMap::<u32, ReportedLine>::new();
        for variant in &self.variants {
            for block in &variant.outline.blocks {
                let own = self.block(result, variant, block);
                for number in &block.lines {
                    let line = lines.entry(*number).or_default();
                    if block.entered_by.iter().any(|goal| variant.is_late(*goal, *number)) {
                        line.absorb(&self.part_of_block(
                            result,
                            variant,
                            block,
                            Some((*number, stops)),
                        ));
                    } else {
                        line.absorb(&own);
                    }
                }
            }
        }
        for goal in self.branches().filter(|goal| goal.result.location.file == result.location.file)
        {
            lines.entry(goal.result.location.line).or_default().absorb(&ReportedLine::of(goal));
        }
        lines
    }

    pub fn add_dead_lines(&mut self, unseen: &Unseen) {
        let Extent::DeadLines(numbers) = &unseen.extent else { return };
        let has_excuse = unseen.justification.is_some();
        let dead = ReportedLine { tests: BTreeSet::new(), has_gap: !has_excuse, has_excuse };
        for number in numbers {
            self.lines.entry(*number).or_default().absorb(&dead);
        }
    }

    /// The condition that a goal is an outcome of.
    pub fn condition_of(&self, goal: usize) -> Option<&ReportedCondition<'a>> {
        self.conditions.iter().find(|condition| condition.sides.contains(&goal))
    }
}
