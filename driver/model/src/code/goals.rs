//! A unit's conditions, and the goals that the search tries to take.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Code, Function, Location, MUTANT};
use crate::criteria::{Criterion, Risk};
use crate::syntax::{ConditionId, Span};

/// Something probed: a branch's operand, a switch, or a comparison that only yields a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Condition {
    /// As the source has it, with macros unexpanded where that is possible.
    pub text: String,
    pub location: Location,
    pub first_goal: u32,
    pub outcomes: Outcomes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcomes {
    /// False is the first goal and true the second.
    Boolean,
    /// One goal for each label; the last is the default, written or not.
    Switch(Vec<Label>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub low: i128,
    pub high: i128,
    pub text: String,
}

/// Something that a run can take. Goals are numbered from 0 within their unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Goal {
    pub function: u32,
    /// `None` for a function's entry.
    pub condition: Option<ConditionId>,
    pub role: Role,
    /// The goals on which this one is control dependent: taking one of them leads here.
    pub controllers: Vec<u32>,
    /// `Some` for all but an entry and an outcome of a condition.
    pub site: Option<Box<Site>>,
    /// For a goal that a monitor takes: a branch on which it does so.
    pub edge: Option<u32>,
}

/// Where a goal is, and what it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub description: String,
    pub location: Location,
    pub span: Span,
    pub change: Change,
}

/// How the instrumented source is changed at a site, so that a run can take its goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// Nothing is added, since the probe of the goal's condition takes the goal.
    InProbe,
    /// The operator's place, and the one that takes it.
    Operator(Span, String),
    /// An integer constant has its lowest bit flipped.
    Constant,
    /// Another string literal, as C writes it.
    Literal(String),
    /// A statement is left out.
    Deletion,
    /// Nothing is added, since a monitor takes the goal.
    Watched,
    /// A probe measures how near the operands are to an error.
    Risk(Risk),
}

/// What a goal is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Entry,
    Branch,
    /// No branch hangs on it, but its distance guides the search.
    Guide,
    /// The operands of an ordered comparison are equal, or one step from that on the other side.
    Boundary,
    /// A test would fail if the code had this small fault.
    Mutant,
    /// Behind a constant condition or a jump, so that no compiler counts it.
    Dead,
    /// A criterion beyond branches counts it.
    Of(Criterion),
    /// A monitor takes it on the way to other goals.
    Step,
}

impl Role {
    pub fn wants_test(self) -> bool {
        matches!(self, Role::Entry | Role::Branch)
    }

    /// Whether it makes tests stronger, rather than adding coverage.
    pub fn adds_strength(self) -> bool {
        matches!(self, Role::Boundary | Role::Mutant)
    }
}

impl Condition {
    pub fn goals(&self) -> Range<u32> {
        let count = match &self.outcomes {
            Outcomes::Boolean => 2,
            Outcomes::Switch(labels) => labels.len() as u32 + 1,
        };
        self.first_goal..self.first_goal + count
    }

    pub fn describe(&self, goal: u32) -> String {
        let outcome = (goal - self.first_goal) as usize;
        match &self.outcomes {
            Outcomes::Boolean => format!("{} is {}", self.text, outcome == 1),
            Outcomes::Switch(labels) => match labels.get(outcome) {
                Some(label) => format!("{} is {}", self.text, label.text),
                None => format!("{} matches no case", self.text),
            },
        }
    }
}

impl Goal {
    pub fn new(function: usize, condition: Option<ConditionId>, role: Role) -> Self {
        Self {
            function: function as u32,
            condition,
            role,
            controllers: Vec::new(),
            site: None,
            edge: None,
        }
    }

    pub fn is_risk(&self) -> bool {
        self.site.as_ref().is_some_and(|site| matches!(site.change, Change::Risk(_)))
    }
}

impl Criterion {
    /// Whether a goal is one of its own. Those that have pairs count conditions instead.
    pub fn counts(self, code: &Code, goal: u32) -> bool {
        let goal = &code.goals[goal as usize];
        match (self, goal.role) {
            (Self::Branch, role) => role == Role::Branch,
            (Self::Condition, Role::Branch | Role::Guide) => goal
                .condition
                .is_some_and(|id| matches!(code.condition(id).outcomes, Outcomes::Boolean)),
            _ => goal.role == Role::Of(self),
        }
    }
}

impl Code {
    pub fn goal_location(&self, goal: u32) -> &Location {
        let goal = &self.goals[goal as usize];
        match (&goal.site, goal.condition) {
            (Some(site), _) => &site.location,
            (_, Some(id)) => &self.condition(id).location,
            _ => &self.functions[goal.function as usize].location,
        }
    }

    /// Each of a function's goals in words. The words are unique within the function and hold no
    /// line number, so they identify a goal across edits.
    pub fn describe_goals<'a>(&self, function: &'a Function) -> &'a [String] {
        function.goal_words.get_or_init(|| self.word_goals(function))
    }

    fn word_goals(&self, function: &Function) -> Vec<String> {
        let mut seen = BTreeMap::<(bool, String), u32>::new();
        let describe = |number: u32| {
            let goal = &self.goals[number as usize];
            let text = match (&goal.site, goal.condition) {
                (Some(site), _) if goal.role == Role::Mutant => {
                    format!("{MUTANT}{}", site.description)
                }
                (Some(site), _) => site.description.clone(),
                (_, Some(id)) => self.condition(id).describe(number),
                _ => format!("{} is called", function.name()),
            };
            let count = seen.entry((goal.role.wants_test(), text.clone())).or_default();
            *count += 1;
            if *count == 1 { text } else { format!("{text} (#{count})") }
        };
        function.goals.clone().map(describe).collect()
    }
}
