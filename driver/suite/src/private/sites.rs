//! The places where a unit's code names its private things, with those names cut out. What is left
//! says how each thing is used, and no renaming changes it.

use std::collections::BTreeMap;
use std::fmt::Write;

use evocov_model::code::Function;
use evocov_model::stable_hash;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Stmt, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId};
use evocov_model::vocabulary::names_in;

use super::things::{ThingKind, Things};

/// A declaration, or an expression that has no logical operator in it.
pub(super) struct NamingSite {
    /// A hash of all but the private names.
    pub frame: u64,
    /// The private thing that it declares or is in the body of.
    pub owner: Option<usize>,
    /// The other private things that it names, in order.
    pub named: Vec<usize>,
    /// It is an expression that says more than a lone number or local does.
    pub is_telling: bool,
}

pub(super) fn all(things: &Things) -> Vec<NamingSite> {
    let (sites, text, named, constants, seen) = Default::default();
    let mut finder = SiteFinder { things, sites, owner: (None, ""), seen, text, named, constants };
    finder.declarations();
    for function in &things.scope.code.functions {
        finder.function(function);
    }
    finder.sites
}

struct SiteFinder<'a> {
    things: &'a Things<'a>,
    sites: Vec<NamingSite>,
    /// The owner of the sites that are being found: a private thing, or else a public name.
    owner: (Option<usize>, &'a str),
    /// How often the owner has had each frame, which tells its like sites apart.
    seen: BTreeMap<u64, u64>,
    /// The site that is being made.
    text: String,
    named: Vec<usize>,
    /// They come last, so that giving a number a name changes nothing for the other things.
    constants: Vec<usize>,
}

impl<'a> SiteFinder<'a> {
    fn enter(&mut self, name: &'a str) {
        let thing = self.things.by_name.get(name).copied();
        self.enter_thing(thing, if thing.is_some() { "" } else { name });
    }

    fn enter_thing(&mut self, thing: Option<usize>, public_name: &'a str) {
        self.owner = (thing, public_name);
        self.seen.clear();
    }

    fn finish_site(&mut self) {
        let (owner, public_name) = self.owner;
        self.named.append(&mut self.constants);
        let (text, named) = (std::mem::take(&mut self.text), std::mem::take(&mut self.named));
        let frame = stable_hash(0, format!("{public_name} {text}").as_bytes());
        let repeats = self.seen.entry(frame).or_default();
        *repeats += 1;
        if owner.is_some() || !named.is_empty() {
            let frame = stable_hash(frame, &repeats.to_le_bytes());
            self.sites.push(NamingSite { frame, owner, named, is_telling: false });
        }
    }

    fn word(&mut self, word: impl std::fmt::Debug) {
        _ = write!(self.text, "{word:?} ");
    }

    /// Notes a private thing, or else the public name.
    fn name(&mut self, thing: Option<&usize>, name: &str) {
        self.named.extend(thing);
        self.word(if thing.is_some() { "_" } else { name });
    }

    fn declarations(&mut self) {
        let (things, code, types) = (self.things, self.things.scope.code, &self.things.scope.types);
        for (at, thing) in things.all.iter().enumerate() {
            let (ThingKind::Type | ThingKind::Field, Some(ty)) = (thing.sort, thing.ty) else {
                continue;
            };
            self.enter_thing(Some(at), "");
            match (thing.record, types[ty].aliased) {
                (Some(record), _) => {
                    // Its place is all that tells apart two fields that are used alike.
                    let fields = &types.record(record).fields;
                    self.word(fields.iter().position(|own| own.name.as_ref() == Some(&thing.name)));
                    self.name(things.records.get(&record), "");
                    self.spelling(ty);
                }
                (None, Some(aliased)) if types[aliased].name.as_ref() != Some(&thing.name) => {
                    self.spelling(aliased)
                }
                (None, _) => self.derivation(ty),
            }
            self.finish_site();
        }
        for (number, whole) in &things.enums {
            for (name, value) in &types.enums[*number as usize].constants {
                self.enter(name);
                self.word(value);
                self.name(Some(whole), "");
                self.finish_site();
            }
        }
        for (name, global) in code.globals.iter().filter(|(_, global)| !global.is_system) {
            self.enter(name);
            self.spelling(global.ty);
            self.finish_site();
            global.constant.iter().for_each(|value| self.statement(None, value));
        }
    }

    fn function(&mut self, function: &'a Function) {
        self.enter(function.name());
        self.spelling(function.declaration.ty);
        self.finish_site();
        function.body.walk(&mut |node| {
            let Node::Stmt(statement) = node else { return };
            match statement {
                Stmt::Declare { ty, value, .. } => {
                    self.spelling(*ty);
                    self.finish_site();
                    value.iter().for_each(|value| self.statement(Some(function), value));
                }
                Stmt::Expr(value)
                | Stmt::Return(Some(value))
                | Stmt::If { condition: value, .. }
                | Stmt::Switch { value, .. } => self.statement(Some(function), value),
                Stmt::Loop(repeat) => {
                    for part in repeat.condition.iter().chain(&repeat.step) {
                        self.statement(Some(function), part);
                    }
                }
                _ => {}
            }
        });
        for value in function.statics.values().flatten() {
            self.statement(Some(function), value);
        }
    }

    /// Sites are kept small, so that an edit changes few of them.
    fn statement(&mut self, function: Option<&Function>, expr: &Expr) {
        use BinaryOp::{And, Comma, Or};
        let expr = expr.bare();
        if let ExprKind::Binary(And | Or | Comma, ..)
        | ExprKind::Unary(UnaryOp::Not, _)
        | ExprKind::Conditional(..)
        | ExprKind::List(_) = expr.kind
        {
            expr.operands().into_iter().for_each(|operand| self.statement(function, operand));
        } else {
            self.expression(function, expr);
            let is_telling = !self.named.is_empty() || !expr.operands().is_empty();
            let start = self.sites.len();
            self.finish_site();
            self.sites[start..].iter_mut().for_each(|site| site.is_telling = is_telling);
        }
    }

    fn expression(&mut self, function: Option<&Function>, expr: &Expr) {
        let (things, expr) = (self.things, expr.bare());
        let mut lines = function.iter().flat_map(|function| &function.line_numbers);
        match &expr.kind {
            ExprKind::Int(_) if lines.any(|line| expr.span.contains(*line)) => {}
            ExprKind::Int(value) => {
                let terms =
                    things.scope.code.vocabulary.spellings.get(&expr.span).into_iter().flatten();
                let names = terms.flat_map(|term| names_in(term));
                self.constants.extend(names.filter_map(|name| things.by_name.get(name)));
                self.word(value)
            }
            ExprKind::Float(value) => self.word(value.to_bits()),
            // `__func__` follows a renaming.
            ExprKind::Text(text) if function.is_some_and(|own| own.name().as_bytes() == text) => {}
            ExprKind::Text(text) => self.word(text),
            ExprKind::Variable(Variable::Parameter(number)) => self.word(("parameter", number)),
            ExprKind::Variable(Variable::Global(name)) | ExprKind::Function(name) => {
                self.name(things.by_name.get(name), name)
            }
            ExprKind::Member(_, record, name) => {
                self.name(things.fields.get(&(*record, name.clone())), name)
            }
            ExprKind::Unary(op, _) => self.word(op),
            ExprKind::Binary(op, ..) => self.word(op),
            ExprKind::Assign(op, ..) => self.word(("=", op)),
            // What a failed assertion prints has names and paths in it.
            ExprKind::Call(callee, _) if self.never_returns(callee) => return self.word("trap"),
            _ => {}
        }
        let operands = expr.operands();
        self.word(operands.len());
        operands.into_iter().for_each(|operand| self.expression(function, operand));
    }

    fn never_returns(&self, callee: &Expr) -> bool {
        let ExprKind::Function(name) = &callee.bare().kind else { return false };
        self.things.scope.code.declared.get(name).is_some_and(|callee| callee.never_returns)
    }

    /// A type as the code spells it.
    fn spelling(&mut self, ty: TypeId) {
        match &self.things.scope.types[ty].name {
            Some(name) => self.name(self.things.by_name.get(name), name),
            None => self.derivation(ty),
        }
    }

    /// What a type is made of, whatever it is called.
    fn derivation(&mut self, ty: TypeId) {
        let things = self.things;
        match &things.scope.types[ty].kind {
            Kind::Pointer(inner) | Kind::Array { element: inner, .. } => {
                self.word("*");
                self.spelling(*inner);
            }
            Kind::Function(signature) => {
                self.word(signature.parameters.len());
                for part in signature.parameters.iter().chain([&signature.result]) {
                    self.spelling(*part);
                }
            }
            Kind::Record(id) => self.name(things.records.get(id), "record"),
            Kind::Enum(id) => self.name(things.enums.get(&id.0), "enum"),
            _ => self.word(things.scope.types[ty].size),
        }
    }
}
