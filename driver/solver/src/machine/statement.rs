//! Executes statements in source order, unwinding loops. A path that jumps waits at its target until the
//! interpreter gets there.

use evocov_model::criteria::LOST;
use evocov_model::syntax::{Case, Expr, ExprKind, Loop, Relation, Stmt, Variable};
use evocov_model::types::{Kind, TypeId};

use super::deviations::SMALLEST_MAXIMUM;
use super::facts::LoopEffects;
use super::{Jump, Machine, ValueClass};
use crate::memory::Sharing;
use crate::term::{FALSE, ObjectId, Sort, TRUE};
use crate::tuning::SYMBOLIC_ROUND_COST;

impl<'a> Machine<'a> {
    pub(super) fn statement(&mut self, statement: &'a Stmt) {
        if !self.goes_on() && !self.is_awaited() {
            return;
        }
        match statement {
            Stmt::Expr(value) => _ = self.value(value),
            Stmt::Declare { local, ty, value } => self.declare(*local, *ty, value.as_ref()),
            Stmt::Block(statements) => {
                for statement in statements {
                    self.statement(statement);
                }
            }
            Stmt::If { condition, then, otherwise } => {
                let holds = self.truth(condition);
                self.either(
                    holds,
                    |machine| machine.statement(then),
                    |machine| {
                        if let Some(otherwise) = otherwise {
                            machine.statement(otherwise);
                        }
                    },
                );
            }
            Stmt::Loop(repeat) => self.repeat(repeat),
            Stmt::Switch { value, body } => self.switch(value, body),
            Stmt::Case(case) => {
                if let Some(switch) = self.frame().switches.last().copied() {
                    self.arrive(Jump::Case { switch, label: case.map(|case| case.span.start) });
                }
            }
            Stmt::Label(name) => self.arrive(Jump::Label(name)),
            // For a proof, any state at all has been sent to such a label.
            Stmt::Goto { label: Some(name), .. }
                if !(self.is_proving() && self.frame().facts.backward.contains(name.as_str())) =>
            {
                self.jump(Jump::Label(name), TRUE);
            }
            Stmt::Goto { .. } => self.memory.assume(FALSE),
            Stmt::Break => {
                if let Some(&enclosing) = self.frame().breaks.last() {
                    self.jump(Jump::Break(enclosing), TRUE);
                }
            }
            Stmt::Continue => {
                if let Some(&enclosing) = self.frame().loops.last() {
                    self.jump(Jump::Continue(enclosing), TRUE);
                }
            }
            Stmt::Return(value) => {
                let (result, ty) = (
                    self.frame().result,
                    self.code.signature(&self.frame().function.declaration).result,
                );
                if let Some(value) = value {
                    let (value, address) = (self.converted(value, ty), self.address_of(result));
                    self.store(self.place_at(address, ty), value);
                }
                self.jump(Jump::Return, TRUE);
            }
            Stmt::Opaque => {}
        }
    }

    fn declare(&mut self, local: u32, ty: TypeId, value: Option<&'a Expr>) {
        if self.memory.is_dead() || self.frame().function.statics.contains_key(&local) {
            return;
        }
        // As in `store`, libclang may show a pointer as an array.
        let is_array = matches!(self.types[ty].kind, Kind::Array { .. } | Kind::Function(_));
        self.is_unsound |= is_array
            && value
                .is_some_and(|value| !matches!(value.kind, ExprKind::List(_) | ExprKind::Text(_)));
        let id = self.automatic(Variable::Local(local), ty);
        match value {
            Some(value) => self.initialise(id, ty, value),
            None => self.memory.reset(id, None),
        }
    }

    fn number(&mut self) -> u32 {
        self.last_statement += 1;
        self.last_statement
    }

    /// For a proof, one more round from an unknown state stands for all that are not unwound.
    fn repeat(&mut self, repeat: &'a Loop) {
        let own = self.number();
        self.frame().breaks.push(own);
        self.frame().loops.push(own);
        let (mut tests, mut spent, mut is_last) = (repeat.tests_first, 0, false);
        loop {
            let (before, mut cost) = (self.memory.state.guard, 1);
            if tests && let Some(condition) = &repeat.condition {
                let holds = self.truth(condition);
                let ends = self.memory.terms.not(holds);
                self.jump(Jump::Break(own), ends);
                cost = if ends == FALSE { 1 } else { SYMBOLIC_ROUND_COST };
            }
            self.statement(&repeat.body);
            self.arrive(Jump::Continue(own));
            if let Some(step) = &repeat.step {
                self.value(step);
            }
            tests = true;
            if self.is_proving() || (self.path.is_none() && self.memory.state.guard != before) {
                spent += cost;
            }
            if is_last || !self.goes_on() {
                break;
            }
            if spent >= SYMBOLIC_ROUND_COST * self.limits.unwinding {
                self.was_cut = true;
                if !self.is_proving() {
                    break;
                }
                self.forget_changes(repeat);
                self.memory.assume(self.beyond);
                is_last = true;
            }
        }
        self.memory.assume(FALSE);
        self.frame().breaks.pop();
        self.frame().loops.pop();
        self.arrive(Jump::Break(own));
    }

    fn forget_changes(&mut self, repeat: &Loop) {
        let mut changes = LoopEffects::of(repeat);
        let frame = self.frames.last().expect("a loop is in a function");
        let (monitors, mut objects) =
            (Vec::from_iter(frame.monitors.values().copied()), Vec::new());
        objects.extend(
            changes
                .declared
                .iter()
                .filter_map(|local| frame.variables.get(&Variable::Local(*local))),
        );
        for variable in changes.variables {
            // One that no path has touched yet is unknown anyway, unless it outlives the call.
            match frame.variables.get(variable) {
                Some(id) if self.memory.object(*id).sharing == Sharing::Private => {
                    objects.push(*id)
                }
                _ => changes.memory = true,
            }
        }
        self.forget(objects, changes.memory);
        // No round can bring back a monitor that is lost.
        for monitor in monitors {
            let (start, lost) =
                (self.address_constant(0), self.memory.terms.constant(LOST.into(), 32));
            let (old, terms) = (self.memory.read(monitor, start, 4), &mut self.memory.terms);
            let (is_lost, any) = (terms.equal(old, lost), terms.unknown(Sort::Bits(32)));
            let new = terms.choose(is_lost, lost, any);
            self.memory.write(monitor, start, new, TRUE);
        }
    }

    fn forget(&mut self, objects: Vec<ObjectId>, is_all_memory: bool) {
        for id in objects {
            self.memory.reset(id, None);
        }
        if is_all_memory {
            self.memory.forget_shared();
        }
    }

    /// A function's body, once its parameters are set.
    pub(super) fn body(&mut self) {
        let body = &self.frame().function.body;
        if self.is_proving() {
            self.send_any_state_to_backward_labels();
        }
        for round in 1.. {
            self.statement(body);
            self.jump(Jump::Return, TRUE);
            if !self.is_awaited() {
                break;
            }
            if self.is_proving()
                || self.is_exhausted()
                || (self.path.is_none() && round >= self.limits.unwinding)
            {
                (self.was_cut, self.is_unsound) = (true, true);
                break;
            }
        }
        self.arrive(Jump::Return);
    }

    /// A `goto` that jumps backward makes a loop. A proof covers all its rounds by starting at the
    /// label with everything unknown.
    fn send_any_state_to_backward_labels(&mut self) {
        let facts = self.frame().facts.clone();
        for label in &facts.backward {
            let choice = self.memory.terms.unknown(Sort::Bool);
            let frame = self.frame();
            let objects =
                frame.variables.values().chain(frame.monitors.values()).copied().collect();
            let send = |this: &mut Self| {
                this.forget(objects, true);
                this.jump(Jump::Label(label), TRUE);
            };
            self.either(choice, send, |_| ());
        }
    }

    fn switch(&mut self, value: &'a Expr, body: &'a Stmt) {
        let (probe, operand) = match &value.kind {
            ExprKind::Probed(id, operand) => (Some(*id), &**operand),
            _ => (None, value),
        };
        let (value, class, own) = (self.value(operand), self.class(operand.ty), self.number());
        self.is_unsound |= !matches!(class, ValueClass::Integer { width: ..=64, .. });
        let (cases, has_default) = body.cases();
        // A label is converted to the type of the value, which may be another there.
        let may_differ = |case: &Case| {
            let is_small = case.low >= 0 && case.high <= SMALLEST_MAXIMUM as i128;
            self.code.doubtful_constants.contains(&case.span) || (self.is_wide(class) && !is_small)
        };
        self.is_unsound |= self.is_proving() && cases.iter().any(may_differ);
        let (mut targets, mut any) = (Vec::new(), FALSE);
        for case in cases {
            let [low, high] = [case.low, case.high].map(|bound| self.of_bits(bound as u128, class));
            let matches = if low == high {
                self.compare(Relation::Equal, value, low, class)
            } else {
                let [above, below] = [(low, value), (value, high)]
                    .map(|(a, b)| self.compare(Relation::LessEqual, a, b, class));
                self.memory.terms.and(above, below)
            };
            any = self.memory.terms.or(any, matches);
            targets.push((Jump::Case { switch: own, label: Some(case.span.start) }, matches));
        }
        targets.push((
            if has_default { Jump::Case { switch: own, label: None } } else { Jump::Break(own) },
            self.memory.terms.not(any),
        ));
        if let Some(id) = probe {
            let (first, turn) = (self.code.condition(id).first_goal, self.next_turn(id));
            for ((_, matches), goal) in targets.iter().zip(first..) {
                self.take(goal, *matches);
            }
            if let Some((to, matches)) = turn.map(|turn| targets[(turn.goal - first) as usize]) {
                self.keep_to(matches);
                targets = vec![(to, TRUE)];
            }
        }
        // The cases exclude each other, so none needs to say that the others do not match.
        let state = self.memory.state.clone();
        for (to, matches) in targets.into_iter().filter(|(_, matches)| *matches != FALSE) {
            self.memory.state = state.clone();
            self.jump(to, matches);
        }
        self.memory.assume(FALSE);
        self.frame().breaks.push(own);
        self.frame().switches.push(own);
        self.statement(body);
        self.frame().breaks.pop();
        self.frame().switches.pop();
        self.arrive(Jump::Break(own));
    }
}
