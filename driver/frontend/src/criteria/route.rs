//! The monitor of a query. Its state is the last point that has been passed in order, and a point
//! that is to be avoided loses the run.

use evocov_model::code::{Code, Role};
use evocov_model::criteria::{LOST, QUERY_MONITOR, Transition};
use evocov_model::query::Route;
use evocov_model::syntax::ExprKind;

use super::{Additions, transition, watched};
use crate::preprocessed::Preprocessed;
use crate::query::mark;

/// The monitor's state before any point has been passed.
const START: u32 = 0;

impl Additions<'_, '_> {
    /// Adds a goal for each point to pass, and one for the whole. `connect` gives them their
    /// monitor.
    pub(super) fn route(&mut self, route: &Route) {
        let location = &self.code.functions[self.function].location;
        let passed = route.points.iter().filter(|point| !point.is_avoided);
        let descriptions = passed.map(|point| format!("line {} is passed", point.line));
        for description in descriptions.chain(["the query holds".to_owned()]) {
            let site = watched(description, location.clone());
            self.add(Role::Step, site, Some(self.entry()), Vec::new());
        }
    }
}

/// Adds the monitor. Call this once all goals are placed, since a point may be in any function.
pub fn connect(code: &mut Code, source: &Preprocessed, route: &Route) {
    let Some(function) = code.function(&route.function) else { return };
    // The route's goals are the last of its function.
    let closing = function.goals.end - 1;
    let mut goal = closing - route.points.iter().filter(|point| !point.is_avoided).count() as u32;
    let mut state = None;
    for (number, point) in route.points.iter().enumerate() {
        let edge = edge_of_point(code, source, number);
        if point.is_avoided {
            code.transitions.extend(
                edge.map(|on| Transition { to: Some(LOST), ..transition(QUERY_MONITOR, on) }),
            );
            continue;
        }
        code.transitions.extend(edge.map(|on| Transition {
            from: Some(state.unwrap_or(START)),
            to: Some(goal),
            goal: Some(goal),
            ..transition(QUERY_MONITOR, on)
        }));
        let step = &mut code.goals[goal as usize];
        step.edge = edge.or(step.edge);
        step.controllers = edge.into_iter().chain(state).collect();
        state = Some(goal);
        goal += 1;
    }
    code.transitions.push(Transition {
        from: Some(state.unwrap_or(START)),
        goal: Some(closing),
        ..transition(QUERY_MONITOR, closing)
    });
    code.goals[closing as usize].controllers.extend(state);
    code.closing = Some(closing);
}

/// The goal that is taken at a point. A point whose condition is always false has none.
fn edge_of_point(code: &Code, source: &Preprocessed, number: usize) -> Option<u32> {
    let mark = mark(number);
    let mut expressions = code.functions.iter().flat_map(|function| function.body.expressions());
    expressions.find_map(|expr| match expr.kind {
        ExprKind::Probed(id, _) if source.text_of(expr.span) == mark.as_bytes() => {
            Some(code.condition(id).first_goal + 1)
        }
        _ => None,
    })
}
