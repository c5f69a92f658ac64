//! Seams around each access to a volatile object or to a fixed address.

use std::collections::BTreeSet;

use evocov_model::layout::Leaf;
use evocov_model::port::{Port, VOLATILE, WRITES};
use evocov_model::rules::InputKind;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Span, Stmt, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId};

use super::Placer;
use super::macros::MacroNames;
use crate::tokens;

/// What an access goes to.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Variable,
    /// An address that was made of a number, which no memory of the host may be taken for.
    Number(Address),
    /// Either, as only a run can tell.
    Pointer,
}

#[derive(Clone, Copy, PartialEq)]
enum Address {
    Constant,
    /// A constant and an index.
    Indexed,
    Computed,
}

pub(super) enum Access<'e> {
    Read,
    Write {
        /// Of the whole assignment or increment.
        span: Span,
        value: Option<&'e Expr>,
        reads_first: bool,
        /// What to add to the value of that expression for the value that is written.
        step: i32,
    },
}

impl Placer<'_> {
    pub(super) fn access(&mut self, place: &Expr, access: Access) {
        let (types, ty) = (&self.code.types, place.ty);
        let Some(origin) = self.origin(place) else { return };
        let is_fixed = matches!(origin, Origin::Number(Address::Constant | Address::Indexed));
        let is_value =
            !matches!(types[ty].kind, Kind::Array { .. } | Kind::Function(_)) && types[ty].size > 0;
        let number = types.spell_plainly(ty);
        let (is_word, is_pointer) = (self.is_word(ty), types.pointee(ty).is_some());
        let needs_seam = (is_fixed || types[ty].is_volatile)
            && (number.is_some()
                || origin != Origin::Variable
                || (is_pointer && matches!(access, Access::Read)));
        if !is_value || !needs_seam || !self.foreign.can_rewrite(self.source, place.span.start) {
            return;
        }
        let is_bit_field = self.is_bit_field(place);
        // As `enum origin` in evocov_seams.c.
        let origin_number = match origin {
            Origin::Variable => 0,
            Origin::Number(_) => 1,
            Origin::Pointer => 2,
        };
        let (name, mut port, mut note) = (self.name(place), "0".to_owned(), "0");
        match (access, number) {
            (Access::Read, None) if is_word || is_pointer => {
                port = self.volatile_port(place, &name)
            }
            (Access::Read, None) => {}
            (Access::Write { .. }, None) if !is_word && !is_pointer => {}
            (Access::Read, Some(number)) if !is_bit_field => {
                let port = self.volatile_port(place, &name);
                let after = format!("), sizeof evocov_value, {origin_number}); evocov_value; }})");
                let before = format!(
                    "__extension__({{ {number} evocov_value; evocov_read({port}, &evocov_value, &("
                );
                return self.edits.wrap(place.span, before, &after);
            }
            (Access::Read, Some(number)) => {
                let port = self.volatile_port(place, &name);
                let after = format!(
                    "; evocov_read({port}, &evocov_value, &evocov_value, sizeof evocov_value, 0); evocov_value; }})"
                );
                self.edits.wrap(
                    place.span,
                    format!("__extension__({{ {number} evocov_value = "),
                    &after,
                );
            }
            (Access::Write { span, value, reads_first, step }, number) => {
                let (number, step) = number.map_or(("__auto_type", 0), |it| (it, step));
                let kind = match value.map(|it| &types[it.bare().ty].kind) {
                    Some(Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_)) => 'p',
                    _ if is_pointer => 'p',
                    _ if types[ty].kind == Kind::Float => 'f',
                    _ if types.is_signed(ty) => 'i',
                    _ => 'x',
                };
                if reads_first && !is_bit_field {
                    port = self.volatile_port(place, &name);
                }
                let writes = self.port(
                    "writes",
                    Port { name: WRITES.to_owned(), ty: None, aliases: Vec::new() },
                );
                let before = format!(
                    "__extension__({{ const volatile void *evocov_device = 0; {number} evocov_value = "
                );
                let after = format!(
                    "; evocov_wrote({writes}, \"{name}\", evocov_device, &evocov_value, sizeof evocov_value, '{kind}', {step}); evocov_value; }})"
                );
                self.edits.wrap(span, before, &after);
                note = "&evocov_device";
            }
        }
        // A bit-field has no address, but what holds it has.
        let (span, is_pointer) = match &place.kind {
            ExprKind::Member(base, ..) if is_bit_field => {
                (base.span, self.code.types.pointee(base.ty).is_some())
            }
            _ => (place.span, false),
        };
        let (into, out_of) = if is_pointer { ("", "") } else { ("&", "*") };
        let after = format!(
            "); (__typeof__(evocov_at))evocov_locate({port}, evocov_at, sizeof *evocov_at, {origin_number}, {note}); }}))"
        );
        self.edits.wrap(
            span,
            format!("({out_of}__extension__({{ __auto_type evocov_at = {into}("),
            &after,
        );
    }

    /// A pointer to registers that is made of a computed number and kept: only here is it known to be one.
    pub(super) fn computed_address(&mut self, cast: &Expr) {
        let to = self
            .code
            .types
            .pointee(cast.ty)
            .filter(|to| self.has_volatile(*to) && self.code.types[*to].size > 0);
        if let Some(to) =
            to.filter(|_| self.pointer_origin(cast) == Some(Origin::Number(Address::Computed)))
            && self.foreign.can_rewrite(self.source, cast.span.start)
        {
            let after =
                format!("); evocov_claim(evocov_at, {}); evocov_at; }})", self.code.types[to].size);
            self.edits.wrap(cast.span, "__extension__({ __auto_type evocov_at = (", &after);
        }
    }

    /// Notes the locals of a function that point to one fixed address all their life.
    pub(super) fn find_device_locals(&mut self, body: &Stmt) {
        use UnaryOp::{AddressOf, Decrement, Increment};
        let mut locals = BTreeSet::new();
        self.device_locals.clear();
        body.walk(&mut |node| match node {
            Node::Stmt(Stmt::Declare { local, ty, value: Some(value) })
                if self.code.types.pointee(*ty).is_some() =>
            {
                locals.extend(
                    (self.pointer_origin(value) == Some(Origin::Number(Address::Constant)))
                        .then_some(*local),
                );
            }
            Node::Expr(Expr {
                kind:
                    ExprKind::Assign(_, place, _)
                    | ExprKind::Unary(AddressOf | Increment { .. } | Decrement { .. }, place),
                ..
            }) => {
                if let ExprKind::Variable(Variable::Local(local)) = &place.bare().kind {
                    locals.remove(local);
                }
            }
            _ => {}
        });
        self.device_locals = locals;
    }

    /// A struct or union of numbers that has the size of one, as a register with bit-fields has.
    fn is_word(&self, ty: TypeId) -> bool {
        let (types, mut has_pointer) = (&self.code.types, false);
        if types.as_record(ty).is_none() || ![1, 2, 4, 8].contains(&types[ty].size) {
            return false;
        }
        types.leaves(Leaf::whole(0, ty), &(0..8), &mut |leaf| {
            has_pointer |= types.pointee(leaf.ty).is_some()
        });
        !has_pointer
    }

    fn has_volatile(&self, ty: TypeId) -> bool {
        let types = &self.code.types;
        types[ty].is_volatile
            || matches!(types[ty].kind, Kind::Array { element, .. } if self.has_volatile(element))
            || types
                .as_record(ty)
                .is_some_and(|it| it.fields.iter().any(|field| self.has_volatile(field.ty)))
    }

    fn is_bit_field(&self, place: &Expr) -> bool {
        let ExprKind::Member(_, record, name) = &place.kind else { return false };
        let mut fields = self.code.types.record(*record).fields.iter();
        fields.any(|it| it.name.as_ref() == Some(name) && it.bit_width.is_some())
    }

    /// `None` for a local variable, or for what is no object at all.
    fn origin(&self, place: &Expr) -> Option<Origin> {
        match &place.kind {
            ExprKind::Variable(Variable::Global(_)) => Some(Origin::Variable),
            ExprKind::Member(base, ..) if self.code.types.pointee(base.ty).is_none() => {
                self.origin(base)
            }
            ExprKind::Index(pointer, index) => match self.pointer_origin(pointer)? {
                Origin::Number(Address::Constant) if !matches!(index.kind, ExprKind::Int(_)) => {
                    Some(Origin::Number(Address::Indexed))
                }
                other => Some(other),
            },
            ExprKind::Member(pointer, ..) | ExprKind::Unary(UnaryOp::Dereference, pointer) => {
                self.pointer_origin(pointer)
            }
            _ => None,
        }
    }

    fn pointer_origin(&self, pointer: &Expr) -> Option<Origin> {
        let (types, bare) = (&self.code.types, pointer.bare());
        match &bare.kind {
            ExprKind::Int(0) => None,
            ExprKind::Variable(Variable::Local(local)) if self.device_locals.contains(local) => {
                Some(Origin::Number(Address::Constant))
            }
            ExprKind::Int(_) => Some(Origin::Number(Address::Constant)),
            _ if matches!(types[bare.ty].kind, Kind::Array { .. })
                && self.origin(bare) != Some(Origin::Pointer) =>
            {
                self.origin(bare)
            }
            ExprKind::Unary(UnaryOp::AddressOf, place) => self.origin(place),
            _ if types.is_integer(bare.ty) && !self.holds_address(bare) => {
                Some(Origin::Number(Address::Computed))
            }
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, base, offset)
                if types.pointee(base.ty).is_some() =>
            {
                self.origin(&Expr { kind: ExprKind::Index(base.clone(), offset.clone()), ..*bare })
            }
            _ => Some(Origin::Pointer),
        }
    }

    fn holds_address(&self, number: &Expr) -> bool {
        let types = &self.code.types;
        match &number.kind {
            ExprKind::Cast(inner) => types.pointee(inner.ty).is_some() || self.holds_address(inner),
            ExprKind::Binary(_, left, right) => {
                self.holds_address(left) || self.holds_address(right)
            }
            _ => false,
        }
    }

    /// Such as `ADC_STATUS`, `USART1_SR`, or `uart_regs_SR` for what any pointer to a type leads to.
    fn name(&self, place: &Expr) -> String {
        let (types, text) = (&self.code.types, self.source.slice(place.span.start, place.span.end));
        let place = place.bare();
        let is_constant = self.origin(place).or(self.pointer_origin(place))
            == Some(Origin::Number(Address::Constant));
        let macros = || self.macros.get_or_init(|| MacroNames::new(&self.source.definitions));
        if let Some(name) = is_constant.then(|| macros().of(text)).flatten() {
            return name;
        }
        match &place.kind {
            ExprKind::Variable(Variable::Global(name)) => name.clone(),
            ExprKind::Int(address) => format!("at_0x{:X}", *address as u64),
            ExprKind::Member(base, _, field) => {
                let to = types.pointee(base.ty).filter(|_| {
                    self.pointer_origin(base) != Some(Origin::Number(Address::Constant))
                });
                let whole = to
                    .and_then(|to| types.names(to).into_iter().next())
                    .unwrap_or_else(|| self.name(base));
                if field.is_empty() { whole } else { format!("{whole}_{field}") }
            }
            ExprKind::Index(array, index) => match index.kind {
                ExprKind::Int(index @ 0..) => format!("{}_{index}", self.name(array)),
                _ => self.name(array),
            },
            ExprKind::Binary(_, base, offset) if is_constant => {
                self.name(&Expr { kind: ExprKind::Index(base.clone(), offset.clone()), ..*place })
            }
            ExprKind::Unary(_, inner) | ExprKind::Binary(_, inner, _) => self.name(inner),
            _ => {
                let words = tokens::split(self.source.slice(place.span.start, place.span.end));
                let last = words.iter().rfind(|it| it.is_identifier());
                last.map_or("register".into(), |it| String::from_utf8_lossy(it.text).into_owned())
            }
        }
    }

    fn volatile_port(&mut self, place: &Expr, name: &str) -> String {
        let types = &self.code.types;
        let mut aliases = vec![(InputKind::Volatile, name.to_owned())];
        aliases.extend(types.names(place.ty).into_iter().map(|it| (InputKind::Type, it)));
        if let ExprKind::Member(_, record, field) = &place.kind {
            let records = self.record_names.get_or_init(|| types.record_names()).get(record);
            aliases.extend(
                records.into_iter().flatten().map(|it| (InputKind::Field, format!("{it}.{field}"))),
            );
        }
        if self.origin(place) == Some(Origin::Variable) {
            aliases.extend(paths(place).into_iter().map(|it| (InputKind::Global, it)));
        }
        let letter = match types[place.ty].kind {
            Kind::Bool => 'b',
            Kind::Float => 'f',
            Kind::Pointer(_) => 'p',
            _ if types.is_signed(place.ty) => 'i',
            _ => 'u',
        };
        let (symbol, size) =
            (format!("{name}_{letter}{}", 8 * types[place.ty].size), types[place.ty].size);
        let mut ty = place.ty;
        if self.is_word(ty) {
            ty = self.code.types.add(Kind::Int { signed: false, text: false }, size, None);
            self.code.types.types[ty.0 as usize].name =
                self.code.types.spell_plainly(ty).map(str::to_owned);
        }
        self.port(&symbol, Port { name: format!("{VOLATILE}{name}"), ty: Some(ty), aliases })
    }
}

/// The variable that a place is in, and the way to each member that holds it.
fn paths(place: &Expr) -> Vec<String> {
    match &place.bare().kind {
        ExprKind::Variable(Variable::Global(name)) => vec![name.clone()],
        ExprKind::Member(base, _, field) => {
            let mut paths = paths(base);
            paths.extend(paths.last().map(|whole| format!("{whole}.{field}")));
            paths
        }
        ExprKind::Index(whole, _) | ExprKind::Unary(_, whole) | ExprKind::Binary(_, whole, _) => {
            paths(whole)
        }
        _ => Vec::new(),
    }
}
