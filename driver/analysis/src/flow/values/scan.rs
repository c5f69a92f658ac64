//! Adds the copies and the uses in one unit's bodies to the graph.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{
    BinaryOp, Expr, ExprKind, Node, Relation, Span, Stmt, UnaryOp, Variable,
};
use evocov_model::vocabulary::names_in;

use super::{Content, Holder, HolderFacts, HolderKeys, HolderUse, ValueFlow};

/// Where the value of an expression may come from.
enum ValueOrigin {
    Holder(Holder),
    Content(Content),
    Arithmetic,
}

pub fn unit(flow: &mut ValueFlow, keys: &HolderKeys) {
    let (code, mut placed) = (keys.code, BTreeSet::new());
    flow.quantities.extend(code.vocabulary.operands.iter().cloned());
    for function in &code.functions {
        let mut scanner = BodyScanner { flow, keys, code, function, placed: &mut placed };
        function.body.walk(&mut |node| match node {
            Node::Stmt(statement) => scanner.statement(statement),
            Node::Expr(expr) => scanner.expression(expr),
        });
    }
    flow.in_tables.extend(code.address_taken.difference(&placed).cloned());
}

struct BodyScanner<'s> {
    flow: &'s mut ValueFlow,
    keys: &'s HolderKeys<'s>,
    code: &'s Code,
    function: &'s Function,
    /// The functions that some body puts into a holder.
    placed: &'s mut BTreeSet<String>,
}

fn is_bitwise(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor)
}

fn is_arithmetic(op: BinaryOp) -> bool {
    use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
    matches!(op, Add | Subtract | Multiply | Divide | Remainder)
}

impl BodyScanner<'_> {
    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Declare { local, value: Some(value), .. } => {
                self.store(&[self.variable(&Variable::Local(*local))], value, false);
            }
            Stmt::Return(Some(value)) => {
                self.store(&[self.keys.result(self.function.name())], value, false);
            }
            Stmt::Switch { value, body } => {
                let holders = self.holders(value);
                for case in body.cases().0 {
                    self.flow.labels.extend(self.names_at(case.span));
                    for content in self.constants(case.span, case.low, false) {
                        self.add_use(&holders, &content, false);
                    }
                }
            }
            _ => {}
        }
    }

    fn expression(&mut self, expr: &Expr) {
        use UnaryOp::{Decrement, Increment};
        match &expr.kind {
            ExprKind::Assign(Some(op), left, right) | ExprKind::Binary(op, left, right)
                if is_arithmetic(*op) =>
            {
                self.calculate_with(left);
                self.calculate_with(right);
            }
            ExprKind::Unary(Increment { .. } | Decrement { .. }, place) => {
                self.calculate_with(place)
            }
            ExprKind::Assign(op, place, value) if op.is_none_or(is_bitwise) => {
                self.store(&self.holders(place), value, op.is_some());
            }
            ExprKind::Binary(
                BinaryOp::Compare(Relation::Equal | Relation::NotEqual),
                left,
                right,
            ) => {
                self.test(left, right, false);
                self.test(right, left, false);
            }
            ExprKind::Binary(BinaryOp::BitAnd, left, right) => {
                self.test(left, right, true);
                self.test(right, left, true);
            }
            // Enum constants have an order as labels, and the limits of the system never change.
            ExprKind::Binary(BinaryOp::Compare(_), left, right) => {
                let names = [left, right].map(|side| self.names_at(side.bare().span)).concat();
                let own = names.into_iter().filter(|name| self.code.own_macros.contains(name));
                self.flow.quantities.extend(own);
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments),
            _ => {}
        }
    }

    fn call(&mut self, callee: &Expr, arguments: &[Expr]) {
        let Some(function) = self.callee(callee) else { return };
        let declared = self.code.declaration(&function).map(|function| function.parameters.len());
        // A method's signature has a parameter for its object, which the arguments may lack.
        if declared.is_some_and(|count| count > arguments.len()) {
            return;
        }
        for (index, argument) in arguments.iter().enumerate().take(declared.unwrap_or(usize::MAX)) {
            let parameter = self.keys.parameter(&function, index);
            self.store(std::slice::from_ref(&parameter), argument, false);
            let types = &self.code.types;
            if types
                .pointee(argument.ty)
                .is_some_and(|to| types.is_integer(to) && !types[to].is_const)
            {
                for output in self.holders(argument) {
                    self.copy(&parameter, &output);
                }
            }
        }
    }

    /// The function that is called. Behind a pointer, that is the fake which a test would put there.
    fn callee(&self, callee: &Expr) -> Option<String> {
        let site = match &callee.bare().kind {
            ExprKind::Function(name) => return Some(name.clone()),
            ExprKind::Unary(UnaryOp::Dereference, pointer) => return self.callee(pointer),
            ExprKind::Member(_, _, name) | ExprKind::Variable(Variable::Global(name)) => name,
            ExprKind::Variable(Variable::Parameter(index)) => {
                &self.function.declaration.parameters.get(*index as usize)?.name
            }
            _ => return None,
        };
        Some(format!("fake_{site}"))
    }

    fn store(&mut self, holders: &[Holder], value: &Expr, is_flag: bool) {
        for origin in self.origins(value, is_flag) {
            match origin {
                ValueOrigin::Holder(source) => holders.iter().for_each(|to| self.copy(&source, to)),
                ValueOrigin::Content(content) => self.add_use(holders, &content, true),
                ValueOrigin::Arithmetic => {
                    holders.iter().for_each(|holder| self.facts(holder).is_quantity = true);
                }
            }
        }
    }

    /// Holders that are compared for equality hold the same kind of value.
    fn test(&mut self, tested: &Expr, other: &Expr, is_flag: bool) {
        let holders = self.holders(tested);
        for origin in self.origins(other, is_flag) {
            match origin {
                ValueOrigin::Holder(source) => holders.iter().for_each(|to| self.copy(&source, to)),
                ValueOrigin::Content(content) => self.add_use(&holders, &content, false),
                ValueOrigin::Arithmetic => {}
            }
        }
    }

    fn calculate_with(&mut self, operand: &Expr) {
        if self.code.types.is_integer(operand.ty) {
            self.flow.quantities.extend(self.names_at(operand.bare().span));
            for holder in self.holders(operand) {
                self.facts(&holder).is_quantity = true;
            }
        }
    }

    fn facts(&mut self, holder: &Holder) -> &mut HolderFacts {
        self.flow.facts.entry(holder.clone()).or_default()
    }

    fn copy(&mut self, from: &Holder, to: &Holder) {
        self.facts(from).destinations.insert(to.clone());
        self.facts(to).sources.insert(from.clone());
    }

    fn add_use(&mut self, holders: &[Holder], content: &Content, is_stored: bool) {
        match content {
            Content::Number(_) if !is_stored => return,
            Content::Function(name) if is_stored => _ = self.placed.insert(name.clone()),
            _ => {}
        }
        for holder in holders {
            let function = self.function.name().to_owned();
            self.facts(holder).uses.insert(HolderUse {
                content: content.clone(),
                is_stored,
                function,
            });
        }
    }

    fn names_at(&self, span: Span) -> Vec<String> {
        let terms = self.code.vocabulary.spellings.get(&span).into_iter().flatten();
        terms.flat_map(|term| names_in(term)).map(str::to_owned).collect()
    }

    fn constants(&self, span: Span, value: i128, is_flag: bool) -> Vec<Content> {
        let Some(terms) = self.code.vocabulary.spellings.get(&span) else {
            return if is_flag { Vec::new() } else { vec![Content::Number(value)] };
        };
        let is_flag = is_flag || terms.len() > 1;
        let constant = |term: &String| {
            Some(Content::Constant {
                term: term.clone(),
                value: self.code.constant(term)?,
                is_flag,
            })
        };
        terms.iter().filter_map(constant).collect()
    }

    fn variable(&self, variable: &Variable) -> Holder {
        let function = self.function.name();
        match variable {
            Variable::Parameter(index) => self.keys.parameter(function, *index as usize),
            Variable::Local(number) => {
                Holder::Local { function: self.keys.function(function), number: *number }
            }
            Variable::Global(name) | Variable::Field(name) => self.keys.global(name),
        }
    }

    fn holders(&self, expr: &Expr) -> Vec<Holder> {
        let holder =
            |origin| if let ValueOrigin::Holder(holder) = origin { Some(holder) } else { None };
        self.origins(expr, false).into_iter().filter_map(holder).collect()
    }

    fn origins(&self, expr: &Expr, is_flag: bool) -> Vec<ValueOrigin> {
        let (expr, types) = (expr.bare(), &self.code.types);
        let holder = |holder| vec![ValueOrigin::Holder(holder)];
        let of_both = |first, second, is_flag| {
            let mut origins = self.origins(first, is_flag);
            origins.extend(self.origins(second, is_flag));
            origins
        };
        match &expr.kind {
            ExprKind::Int(value) => self
                .constants(expr.span, *value, is_flag)
                .into_iter()
                .map(ValueOrigin::Content)
                .collect(),
            ExprKind::Function(name) => vec![ValueOrigin::Content(Content::Function(name.clone()))],
            ExprKind::Variable(variable) => holder(self.variable(variable)),
            ExprKind::Member(_, record, name) => holder(self.keys.field(*record, name)),
            ExprKind::Call(callee, _) => {
                self.callee(callee).map_or(Vec::new(), |name| holder(self.keys.result(&name)))
            }
            // The bytes of a buffer each have a meaning of their own.
            ExprKind::Index(..) if types.is_byte(expr.ty) => Vec::new(),
            ExprKind::Unary(UnaryOp::AddressOf | UnaryOp::Dereference, inner)
            | ExprKind::Index(inner, _)
            | ExprKind::Assign(_, inner, _)
            | ExprKind::Binary(BinaryOp::Comma, _, inner) => self.origins(inner, is_flag),
            ExprKind::Conditional(_, first, second) | ExprKind::OrElse(first, second) => {
                of_both(first, second, is_flag)
            }
            ExprKind::Binary(op, left, right) if is_bitwise(*op) => of_both(left, right, true),
            ExprKind::Binary(op, ..) if is_arithmetic(*op) && types.is_integer(expr.ty) => {
                vec![ValueOrigin::Arithmetic]
            }
            _ => Vec::new(),
        }
    }
}
