//! All-uses coverage: a goal for each pair of a definition of a scalar variable and a use that it
//! reaches.
//!
//! The pairs come from an analysis of reaching definitions. Each variable has a monitor whose state
//! is its last definition, and a definition is known by its offset in the text.

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::flow::{Next, Stretches, Work};
use evocov_model::code::Role;
use evocov_model::criteria::{Criterion, Transition};
use evocov_model::syntax::{Expr, ExprKind, Span, UnaryOp, Variable};
use evocov_model::types::Kind;

use super::{Additions, transition, watched};
use crate::wording::shortened;

#[derive(Clone, Copy)]
enum DefOrUse {
    Definition(u32),
    /// A use is late if it follows a call that may not return.
    Use {
        span: Span,
        is_late: bool,
    },
}

/// What happens to one variable after each edge, in order.
type VariableEvents = BTreeMap<u32, Vec<DefOrUse>>;

/// The definition that a parameter or a global comes with.
const AT_ENTRY: u32 = 0;

fn variable(expr: &Expr) -> Option<&Variable> {
    if let ExprKind::Variable(variable) = &expr.kind { Some(variable) } else { None }
}

/// What `work` does to a variable, if anything. `overwritten` has the targets of plain assignments,
/// which are not uses.
fn event(work: Work, overwritten: &BTreeSet<Span>, is_late: bool) -> Option<(Variable, DefOrUse)> {
    use UnaryOp::{Decrement, Increment};
    match work {
        Work::Initialise(local, value) => {
            Some((Variable::Local(local), DefOrUse::Definition(value.span.start)))
        }
        Work::Evaluate(expr) => match &expr.kind {
            ExprKind::Assign(_, place, _)
            | ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => {
                Some((variable(place)?.clone(), DefOrUse::Definition(expr.span.start)))
            }
            ExprKind::Variable(variable) if !overwritten.contains(&expr.span) => {
                Some((variable.clone(), DefOrUse::Use { span: expr.span, is_late }))
            }
            _ => None,
        },
        Work::Jump(..) => None,
    }
}

/// The last definition between an edge and the next condition.
fn last_definition(events: &VariableEvents, edge: u32) -> Option<u32> {
    events.get(&edge)?.iter().rev().find_map(|event| match event {
        DefOrUse::Definition(offset) => Some(*offset),
        DefOrUse::Use { .. } => None,
    })
}

impl Additions<'_, '_> {
    pub(super) fn def_use(&mut self, stretches: &Stretches) -> Result<(), String> {
        let first = self.next();
        for (variable, events) in self.events(stretches) {
            let is_defined_at_entry = match variable {
                Variable::Local(local) => {
                    self.code.functions[self.function].statics.contains_key(&local)
                }
                _ => true,
            };
            self.pairs(stretches, &events, is_defined_at_entry);
            self.require_room(first, "pairs")?;
        }
        Ok(())
    }

    /// The events of each scalar variable whose address the function does not take.
    fn events(&self, stretches: &Stretches) -> BTreeMap<Variable, VariableEvents> {
        let mut overwritten = BTreeSet::new();
        let mut left_out = BTreeSet::new();
        for expr in self.code.functions[self.function].body.expressions() {
            let is_aggregate =
                matches!(self.code.types[expr.ty].kind, Kind::Array { .. } | Kind::Record(_));
            match &expr.kind {
                ExprKind::Assign(None, place, _) => _ = overwritten.insert(place.span),
                ExprKind::Unary(UnaryOp::AddressOf, place) => left_out.extend(variable(place)),
                _ if is_aggregate => left_out.extend(variable(expr)),
                _ => {}
            }
        }
        let mut all = BTreeMap::<Variable, VariableEvents>::new();
        for (edge, stretch) in &stretches.after {
            let mut is_late = false;
            for work in stretches.work(stretch) {
                if let Some((variable, event)) = event(work, &overwritten, is_late)
                    && !left_out.contains(&variable)
                {
                    all.entry(variable).or_default().entry(*edge).or_default().push(event);
                }
                is_late |= self.may_stop(&work);
            }
        }
        all
    }

    /// For each edge, the definitions that may be the last when it is taken. This is a worklist
    /// algorithm.
    fn reaching_definitions(
        &self,
        stretches: &Stretches,
        events: &VariableEvents,
    ) -> BTreeMap<u32, BTreeSet<u32>> {
        let mut reaching = BTreeMap::<u32, BTreeSet<u32>>::new();
        let mut pending = vec![(self.entry(), AT_ENTRY)];
        while let Some((edge, definition)) = pending.pop() {
            if reaching.entry(edge).or_default().insert(definition)
                && let Next::Condition(next) = stretches.after[&edge].next
            {
                let leaving = last_definition(events, edge).unwrap_or(definition);
                pending.extend(self.code.condition(next).goals().map(|goal| (goal, leaving)));
            }
        }
        reaching
    }

    /// Adds the goals of one variable, and its monitor if it has any.
    fn pairs(&mut self, stretches: &Stretches, events: &VariableEvents, is_defined_at_entry: bool) {
        let reaching = self.reaching_definitions(stretches, events);
        let entry = self.entry();
        let monitor = self.next();
        let define =
            |on, definition| Transition { to: Some(definition), ..transition(monitor, on) };
        let mut goals = BTreeMap::new();
        let mut transitions = vec![define(entry, AT_ENTRY)];
        for (&edge, own) in events {
            // Once the edge's own work has defined the variable, the monitor's state does not
            // matter.
            let mut known = (edge == entry).then_some(AT_ENTRY);
            for event in own {
                let (used, is_late) = match *event {
                    DefOrUse::Use { span, is_late } => (span, is_late),
                    DefOrUse::Definition(offset) => {
                        known = Some(offset);
                        continue;
                    }
                };
                let mut definitions = match known {
                    Some(definition) => BTreeSet::from([definition]),
                    None => reaching.get(&edge).cloned().unwrap_or_default(),
                };
                if !is_defined_at_entry {
                    definitions.remove(&AT_ENTRY);
                }
                for definition in definitions {
                    let goal = *goals
                        .entry((definition, used))
                        .or_insert_with(|| self.pair(definition, used, edge));
                    let from = if known.is_some() { None } else { Some(definition) };
                    transitions.push(Transition {
                        from,
                        goal: Some(goal),
                        is_late,
                        ..transition(monitor, edge)
                    });
                }
            }
            transitions.extend(last_definition(events, edge).map(|last| define(edge, last)));
        }
        if !goals.is_empty() {
            self.transitions.extend(transitions);
        }
    }

    fn pair(&mut self, definition: u32, used: Span, edge: u32) -> u32 {
        let line = |offset| format!("`{}`", shortened(self.wording.line(offset)));
        let origin =
            if definition == AT_ENTRY { "the caller".to_owned() } else { line(definition) };
        let description =
            format!("{} goes from {origin} to {}", self.wording.brief(used), line(used.start));
        let site = watched(description, self.source.location(used.start));
        self.add(Role::Of(Criterion::DefUse), site, Some(edge), vec![edge])
    }
}
