//! What has happened to the object behind an argument by the time of the call. It goes by the order of the
//! text, and follows a parameter to the callers that pass it.

use std::collections::BTreeSet;

use evocov_model::code::Function;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Span, Stmt, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId, Types};

use super::sites::{CallInCode, CallSites};
use crate::names;

/// A parameter is followed through so many callers. Drivers have few layers, and each multiplies the work.
const MOST_LAYERS: usize = 3;

/// What holds at any of the calls that have been added.
#[derive(Default)]
pub struct History {
    /// It is a local that nothing has set.
    pub is_fresh: bool,
    /// It is a local that holds nothing but zeros.
    pub is_blank: bool,
    /// The code has put something other than zeros in it.
    pub is_written: bool,
    /// It has done so by more than an initialiser.
    pub is_assigned: bool,
    /// What it put there is a string.
    pub is_text: bool,
    pub is_local: bool,
    /// It is a local struct that a function outside the program has set up.
    pub is_foreign: bool,
    /// The caller goes on to read it.
    pub is_read_later: bool,
    /// The members that the code has set by name, at any depth.
    pub fields: BTreeSet<String>,
    /// It has also set members without naming them.
    pub is_written_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Hop<'a> {
    Member(&'a str),
    Follow,
}

/// An object, by the way to it. All elements of an array are one.
struct NamedObject<'a> {
    variable: &'a Variable,
    steps: Vec<Hop<'a>>,
}

impl<'a> NamedObject<'a> {
    fn named_by(types: &Types, expr: &'a Expr) -> Option<Self> {
        match &expr.bare().kind {
            ExprKind::Variable(variable) => Some(Self { variable, steps: Vec::new() }),
            ExprKind::Member(base, _, name) => {
                let is_arrow = types.pointee(base.ty).is_some();
                let mut place =
                    if is_arrow { Self::behind(types, base) } else { Self::named_by(types, base) }?;
                place.steps.push(Hop::Member(name));
                Some(place)
            }
            ExprKind::Index(base, _) | ExprKind::Unary(UnaryOp::Dereference, base) => {
                Self::behind(types, base)
            }
            _ => None,
        }
    }

    /// What a pointer leads to.
    fn behind(types: &Types, pointer: &'a Expr) -> Option<Self> {
        let pointer = pointer.bare();
        match (&pointer.kind, &types[pointer.ty].kind) {
            (ExprKind::Unary(UnaryOp::AddressOf, place), _) => Self::named_by(types, place),
            (ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, base, _), _)
            | (ExprKind::Unary(UnaryOp::Increment { .. }, base), _) => Self::behind(types, base),
            (_, Kind::Array { .. }) => Self::named_by(types, pointer),
            (_, Kind::Pointer(_)) => {
                let mut place = Self::named_by(types, pointer)?;
                place.steps.push(Hop::Follow);
                Some(place)
            }
            _ => None,
        }
    }

    /// The steps from this object to a part of it, which are none if the other holds this one. `None` if they are apart.
    fn way_to<'p>(&self, other: &'p NamedObject<'a>) -> Option<&'p [Hop<'a>]> {
        let shared = self.steps.len().min(other.steps.len());
        let mut further = self.steps[shared..].iter().chain(&other.steps[shared..]);
        (self.variable == other.variable
            && self.steps[..shared] == other.steps[..shared]
            && !further.any(|step| *step == Hop::Follow))
        .then(|| &other.steps[shared..])
    }
}

/// The state of one object as a function's text is read.
struct Walk<'a, 'p> {
    all: &'p CallSites<'a>,
    site: &'p CallInCode<'a>,
    object: &'p NamedObject<'a>,
    found: History,
    /// Something has happened to it in this function, so what its callers did no longer says all.
    is_touched: bool,
    /// The later expressions that only assign to something, or send it again.
    unread: Vec<Span>,
}

impl History {
    /// Adds what holds of the argument at `at`, counted from 0.
    pub fn add<'a>(&mut self, all: &CallSites<'a>, site: &CallInCode<'a>, at: usize) {
        self.follow(all, site, at, MOST_LAYERS);
    }

    fn follow<'a>(&mut self, all: &CallSites<'a>, site: &CallInCode<'a>, at: usize, layers: usize) {
        let (types, Some(argument)) = (&site.code.types, site.arguments.get(at)) else { return };
        let origin = argument.bare();
        if matches!(origin.kind, ExprKind::Text(_)) {
            return self.join(Self { is_written: true, is_text: true, ..Self::default() });
        }
        if types.pointee(origin.ty).is_some_and(|to| types.is_read_only(to)) {
            return self.join(Self { is_written: true, is_written_whole: true, ..Self::default() });
        }
        let Some(object) = NamedObject::behind(types, argument) else { return };
        let mut walk = Walk {
            all,
            site,
            object: &object,
            found: Self::default(),
            is_touched: false,
            unread: Vec::new(),
        };
        if let Variable::Global(name) = object.variable
            && target_of(types, origin).is_some_and(|to| types.as_record(to).is_none())
        {
            // A buffer is often filled by one function and sent by another. A struct is more often a handle.
            walk.found.is_written =
                site.code.globals.get(name).is_some_and(|global| global.has_initialiser)
                    && object.steps.is_empty()
                    && !site.code.globals[name].is_system;
            let others = site.code.functions.iter().filter(|own| !std::ptr::eq(*own, site.caller));
            others.for_each(|function| walk.read_writes(function));
        }
        walk.read_caller();
        let Walk { mut found, is_touched, .. } = walk;
        found.is_blank =
            found.is_local && !found.is_fresh && !found.is_written && !found.is_foreign;
        self.join(found);
        if let (Variable::Parameter(number), [Hop::Follow]) = (object.variable, &object.steps[..])
            && layers > 0
        {
            let was_fresh = self.is_fresh;
            for caller in all.callers_of(site) {
                self.follow(all, caller, *number as usize, layers - 1);
            }
            self.is_fresh = was_fresh || (self.is_fresh && !is_touched);
        }
    }

    fn join(&mut self, other: Self) {
        self.is_fresh |= other.is_fresh;
        self.is_written |= other.is_written;
        self.is_text |= other.is_text;
        self.is_local |= other.is_local;
        self.is_foreign |= other.is_foreign;
        self.is_read_later |= other.is_read_later;
        self.is_blank |= other.is_blank;
        self.is_assigned |= other.is_assigned;
        self.is_written_whole |= other.is_written_whole;
        self.fields.extend(other.fields);
    }
}

/// What a pointer or an array leads to. For a pointer to an array, that is its element.
pub fn target_of(types: &Types, pointer: &Expr) -> Option<TypeId> {
    let (Kind::Pointer(to) | Kind::Array { element: to, .. }) = types[pointer.ty].kind else {
        return None;
    };
    Some(if let Kind::Array { element, .. } = types[to].kind { element } else { to })
}

fn is_zero(value: &Expr) -> bool {
    match &value.bare().kind {
        ExprKind::List(items) => items.iter().all(is_zero),
        ExprKind::Text(text) => text.iter().all(|byte| *byte == 0),
        kind => matches!(kind, ExprKind::Int(0)),
    }
}

impl<'a> Walk<'a, '_> {
    fn read_caller(&mut self) {
        let site = self.site;
        site.caller.body.walk(&mut |node| match node {
            Node::Stmt(Stmt::Declare { local, value, .. })
                if *self.object.variable == Variable::Local(*local)
                    && !self.object.steps.contains(&Hop::Follow) =>
            {
                self.found.is_local = true;
                match value.as_ref().or(site.caller.statics.get(local).and_then(Option::as_ref)) {
                    Some(value) if !is_zero(value) => {
                        self.note_write(&[], matches!(value.bare().kind, ExprKind::Text(_)));
                        self.found.is_assigned = false;
                    }
                    Some(_) => {}
                    None => self.found.is_fresh = !site.caller.statics.contains_key(local),
                }
            }
            Node::Stmt(Stmt::Declare { value: Some(value), .. })
                if value.span.end <= site.call.span.start =>
            {
                self.note_alias(value)
            }
            Node::Expr(expr) if expr.span.end <= site.call.span.start => {
                self.note(site.caller, expr)
            }
            Node::Expr(expr) if expr.span.start >= site.call.span.end => self.note_later(expr),
            _ => {}
        });
    }

    /// An expression comes here before its parts do.
    fn note_later(&mut self, expr: &'a Expr) {
        let site = self.site;
        if let ExprKind::Assign(None, place, _) = &expr.kind {
            self.unread.push(place.span);
        } else if let Some(call) = CallInCode::of(site.code, site.caller, expr) {
            if call.callee == site.callee || names::sends(call.callee) {
                self.unread.push(expr.span);
            }
        } else if let Some(used) = NamedObject::named_by(&site.code.types, expr) {
            self.found.is_read_later |= self.object.way_to(&used).is_some()
                && !self.unread.iter().any(|span| span.contains(expr.span));
        }
    }

    /// In another function, only a write says anything.
    fn read_writes(&mut self, function: &'a Function) {
        let was_written = self.found.is_written;
        for expr in function.body.expressions() {
            self.note(function, expr);
        }
        self.found.is_written |= was_written;
    }

    fn note(&mut self, function: &'a Function, expr: &'a Expr) {
        let types = &self.site.code.types;
        if let ExprKind::Assign(op, place, value) = &expr.kind {
            self.note_alias(value);
            let Some(place) = NamedObject::named_by(types, place) else { return };
            match self.object.way_to(&place) {
                // A member that is set to zero is as much a part of a request as any other.
                Some([]) if op.is_none() && is_zero(value) => self.note_clearing(),
                Some(way) => self.note_write(way, false),
                None => {}
            }
        } else if let Some(call) = CallInCode::of(self.site.code, function, expr) {
            for (at, argument) in call.arguments.iter().enumerate() {
                if let Some(place) = NamedObject::behind(types, argument)
                    && let Some(way) = self.object.way_to(&place)
                {
                    self.note_passing(&call, at, way);
                }
            }
        }
    }

    /// What is written through another pointer to a local cannot be followed, so that is taken for a write.
    fn note_alias(&mut self, value: &'a Expr) {
        let types = &self.site.code.types;
        if self.found.is_local
            && types.pointee(value.ty).is_some()
            && let Some(place) = NamedObject::behind(types, value)
            && let Some(way) = self.object.way_to(&place)
        {
            self.note_write(way, false);
        }
    }

    fn note_passing(&mut self, call: &CallInCode, at: usize, way: &[Hop]) {
        let types = &call.code.types;
        let to = call.signature.parameters.get(at).and_then(|ty| types.pointee(*ty));
        let is_record = target_of(types, call.arguments[at].bare())
            .is_some_and(|to| types.as_record(to).is_some());
        let name = call.callee.trim_start_matches("__builtin_");
        if name == "bzero" || (name == "memset" && call.arguments.get(1).is_some_and(is_zero)) {
            self.note_clearing();
        } else if call.callee == self.site.callee || to.is_none_or(|to| types.is_read_only(to)) {
            // An earlier call of the same function has the same history, and a constant is only read.
            if names::sends(name) && call.callee != self.site.callee {
                self.note_sending(is_record);
            }
        } else if names::sends(name) {
            self.note_sending(is_record);
        } else if is_record
            && way.is_empty()
            && self.found.is_local
            && self.all.leaves_program(call)
            && !name.starts_with("mem")
        {
            self.note_clearing();
            self.found.is_foreign = true;
        } else if !is_record || !way.is_empty() || self.found.is_local || name.starts_with("mem") {
            // A struct that is only passed around is a handle, whose members are its owner's business.
            self.note_write(way, names::makes_string(name));
        }
    }

    /// A buffer that has been sent is free for another use, such as the answer.
    fn note_sending(&mut self, is_record: bool) {
        self.is_touched = true;
        self.found.is_written &= is_record;
    }

    fn note_clearing(&mut self) {
        (self.is_touched, self.found.is_fresh) = (true, false);
    }

    fn note_write(&mut self, way: &[Hop], is_text: bool) {
        self.note_clearing();
        (self.found.is_written, self.found.is_assigned) = (true, true);
        self.found.is_text |= is_text;
        self.found.is_written_whole |= way.is_empty();
        for step in way {
            if let Hop::Member(name) = step {
                self.found.fields.insert((*name).to_owned());
            }
        }
    }
}
