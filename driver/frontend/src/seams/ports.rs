//! Names the registers and volatile variables that the code reads, and gives each a port.

use evocov_model::layout::Leaf;
use evocov_model::port::{Port, VOLATILE};
use evocov_model::rules::InputKind;
use evocov_model::syntax::{Expr, ExprKind, Variable};
use evocov_model::types::{Kind, TypeId};

use super::SeamPlacer;
use super::macros::MacroNames;
use super::targets::AccessTarget;

impl SeamPlacer<'_> {
    /// A name for `place`, such as `ADC_STATUS` or `USART1_SR`. Where any pointer to a type may
    /// lead to it, the name is that of the type, as in `uart_regs_SR`.
    pub(super) fn name(&self, place: &Expr) -> String {
        let types = &self.code.types;
        let text = self.source.text_of(place.span);
        let place = place.bare();
        let is_constant =
            self.target(place).or(self.pointer_target(place)) == Some(AccessTarget::CONSTANT);
        let macros = || self.macros.get_or_init(|| MacroNames::new(&self.source.definitions));
        if is_constant && let Some(name) = macros().of(text) {
            return name;
        }
        match &place.kind {
            ExprKind::Variable(Variable::Global(name)) => name.clone(),
            ExprKind::Int(address) => format!("at_0x{:X}", *address as u64),
            ExprKind::Member(base, _, field) => {
                let type_name = match types.pointee(base.ty) {
                    Some(to) if self.pointer_target(base) != Some(AccessTarget::CONSTANT) => {
                        types.names(to).into_iter().next()
                    }
                    _ => None,
                };
                let whole = type_name.unwrap_or_else(|| self.name(base));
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
                let words = self.source.tokens(place.span);
                let last = words.iter().rfind(|token| token.is_identifier());
                last.map_or("register".into(), |token| token.word().into_owned())
            }
        }
    }

    /// Registers the port from which reads of `place` get their values, and returns its name in C.
    /// Its aliases are the names by which the user's rules may refer to it.
    pub(super) fn volatile_port(&mut self, place: &Expr, name: &str) -> String {
        let types = &self.code.types;
        let mut aliases = vec![(InputKind::Volatile, name.to_owned())];
        aliases.extend(types.names(place.ty).into_iter().map(|name| (InputKind::Type, name)));
        if let ExprKind::Member(_, record, field) = &place.kind {
            let records = self.record_names.get_or_init(|| types.record_names()).get(record);
            aliases.extend(
                records
                    .into_iter()
                    .flatten()
                    .map(|record| (InputKind::Field, format!("{record}.{field}"))),
            );
        }
        if self.target(place) == Some(AccessTarget::Variable) {
            aliases.extend(paths(place).into_iter().map(|path| (InputKind::Global, path)));
        }
        let letter = match types[place.ty].kind {
            Kind::Bool => 'b',
            Kind::Float => 'f',
            Kind::Pointer(_) => 'p',
            _ if types.is_signed(place.ty) => 'i',
            _ => 'u',
        };
        let size = types[place.ty].size;
        let symbol = format!("{name}_{letter}{}", 8 * size);
        let mut ty = place.ty;
        if self.is_word(ty) {
            ty = self.code.types.add(Kind::Int { signed: false, text: false }, size, None);
            self.code.types.types[ty.0 as usize].name =
                self.code.types.spell_plainly(ty).map(str::to_owned);
        }
        self.port(&symbol, Port { name: format!("{VOLATILE}{name}"), ty: Some(ty), aliases })
    }

    /// Whether the type is a struct or union of numbers that has the size of one number, as a
    /// register with bit-fields has.
    pub(super) fn is_word(&self, ty: TypeId) -> bool {
        let types = &self.code.types;
        if types.as_record(ty).is_none() || ![1, 2, 4, 8].contains(&types[ty].size) {
            return false;
        }
        let mut has_pointer = false;
        types.leaves(Leaf::whole(0, ty), &(0..8), &mut |leaf| {
            has_pointer |= types.pointee(leaf.ty).is_some()
        });
        !has_pointer
    }
}

/// The global variable that holds a place, and the path of each member on the way to it.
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
