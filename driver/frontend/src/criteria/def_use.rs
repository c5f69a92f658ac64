//! A goal for each way in which the value that a scalar variable is given can come to be used.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::Role;
use evocov_model::criteria::{Criterion, Transition};
use evocov_model::flow::{Next, Stretches, Work};
use evocov_model::syntax::{Expr, ExprKind, Span, UnaryOp, Variable};
use evocov_model::types::Kind;

use super::Additions;
use crate::wording::shortened;

/// By where it is written. A monitor's state is the last definition.
#[derive(Clone, Copy)]
enum Event {
    Definition(u32),
    Use { span: Span, is_late: bool },
}

/// The definition that a parameter or a global comes with.
const AT_ENTRY: u32 = 0;

fn variable(expr: &Expr) -> Option<&Variable> {
    if let ExprKind::Variable(variable) = &expr.kind { Some(variable) } else { None }
}

impl Additions<'_, '_> {
    pub(super) fn def_use(&mut self, stretches: &Stretches) -> Result<(), String> {
        super::paths::require_probes(stretches)?;
        let first = self.next();
        for (variable, events) in self.events(stretches) {
            let is_given = !matches!(variable, Variable::Local(local) if !self.code.functions[self.function].statics.contains_key(&local));
            self.pairs(stretches, &events, is_given);
            self.require_room(first, "pairs")?;
        }
        Ok(())
    }

    /// For each variable that no pointer leads to, what happens to it in each stretch.
    fn events(&self, stretches: &Stretches) -> BTreeMap<Variable, BTreeMap<u32, Vec<Event>>> {
        use UnaryOp::{AddressOf, Decrement, Increment};
        let (mut targets, mut left_out, types) =
            (BTreeSet::new(), BTreeSet::new(), &self.code.types);
        for expr in self.code.functions[self.function].body.expressions() {
            match &expr.kind {
                ExprKind::Assign(None, place, _) => _ = targets.insert(place.span),
                ExprKind::Unary(AddressOf, place) => left_out.extend(variable(place)),
                _ if matches!(types[expr.ty].kind, Kind::Array { .. } | Kind::Record(_)) => {
                    left_out.extend(variable(expr))
                }
                _ => {}
            }
        }
        let event = |work, is_late| match work {
            Work::Initialise(local, value) => {
                Some((Variable::Local(local), Event::Definition(value.span.start)))
            }
            Work::Evaluate(expr) => match &expr.kind {
                ExprKind::Assign(_, place, _)
                | ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => {
                    Some((variable(place)?.clone(), Event::Definition(expr.span.start)))
                }
                _ => Some((
                    variable(expr).filter(|_| !targets.contains(&expr.span))?.clone(),
                    Event::Use { span: expr.span, is_late },
                )),
            },
            Work::Jump(..) => None,
        };
        let mut all = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (edge, stretch) in &stretches.after {
            let mut is_late = false;
            for work in stretches.work(stretch) {
                if let Some((variable, event)) = event(work, is_late)
                    && !left_out.contains(&variable)
                {
                    all.entry(variable).or_default().entry(*edge).or_default().push(event);
                }
                is_late |= self.may_stop(&work);
            }
        }
        all
    }

    fn pairs(&mut self, stretches: &Stretches, events: &BTreeMap<u32, Vec<Event>>, is_given: bool) {
        let last_in = |edge: u32| {
            let definition =
                |it: &Event| if let Event::Definition(at) = it { Some(*at) } else { None };
            events.get(&edge)?.iter().rev().find_map(definition)
        };
        // The definitions that may be the last when each goal is taken.
        let (entry, mut reaching) = (self.entry(), BTreeSet::new());
        let mut pending = vec![(entry, AT_ENTRY)];
        while let Some((edge, definition)) = pending.pop() {
            if let (true, Next::Condition(next)) =
                (reaching.insert((edge, definition)), stretches.after[&edge].next)
            {
                pending.extend(
                    self.code
                        .condition(next)
                        .goals()
                        .map(|it| (it, last_in(edge).unwrap_or(definition))),
                );
            }
        }
        let (monitor, mut goals, mut transitions) = (self.next(), BTreeMap::new(), Vec::new());
        let set = |on, to| Transition {
            on,
            monitor,
            from: None,
            to: Some(to),
            goal: None,
            is_late: false,
        };
        transitions.push(set(entry, AT_ENTRY));
        for (edge, own) in events {
            let mut last = (*edge == entry).then_some(AT_ENTRY);
            for event in own {
                let (used, is_late) = match *event {
                    Event::Use { span, is_late } => (span, is_late),
                    Event::Definition(at) => {
                        last = Some(at);
                        continue;
                    }
                };
                let earlier = reaching
                    .range((*edge, 0)..(edge + 1, 0))
                    .map(|it| it.1)
                    .filter(|_| last.is_none());
                for definition in earlier.chain(last).filter(|it| is_given || *it != AT_ENTRY) {
                    let goal = *goals
                        .entry((definition, used))
                        .or_insert_with(|| self.pair(definition, used, *edge));
                    let from = last.is_none().then_some(definition);
                    transitions.push(Transition {
                        on: *edge,
                        monitor,
                        from,
                        to: None,
                        goal: Some(goal),
                        is_late,
                    });
                }
            }
            transitions.extend(last_in(*edge).map(|it| set(*edge, it)));
        }
        self.transitions.extend(transitions.into_iter().filter(|_| !goals.is_empty()));
    }

    fn pair(&mut self, definition: u32, used: Span, edge: u32) -> u32 {
        let line = |at| format!("`{}`", shortened(self.wording.line(at)));
        let origin =
            if definition == AT_ENTRY { "the caller".to_owned() } else { line(definition) };
        let words =
            format!("{} goes from {origin} to {}", self.wording.brief(used), line(used.start));
        self.add(
            Role::Of(Criterion::DefUse),
            self.site(words, self.source.location(used.start)),
            Some(edge),
            vec![edge],
        )
    }
}
