//! Lowers the variables that have static storage.

use clang_sys::*;
use evocov_model::code::Global;
use evocov_model::syntax::{Expr, ExprKind};
use evocov_model::types::TypeId;

use super::Lowerer;
use crate::clang::Cursor;

/// The contents of a variable with more bytes than this are not modelled.
const LARGEST_CONSTANT: u64 = 2048;

impl<'a> Lowerer<'a> {
    pub(super) fn global(&mut self, cursor: Cursor<'a>) {
        let name = cursor.name();
        let all = self.declarations.get(&name).cloned().unwrap_or_else(|| vec![cursor]);
        let latest = all[all.len() - 1];
        let initialisers =
            Vec::from_iter(all.iter().filter_map(|declaration| declaration.initialiser()));
        for initialiser in &initialisers {
            self.note_uses(*initialiser);
        }
        let ty = self.ty(latest.ty());
        let is_constant = self.code.types.is_read_only(ty) && !self.has_attribute(&all, "weak");
        let constant = match initialisers.first() {
            Some(value) if is_constant => Some(self.static_value(*value, ty)),
            _ => None,
        };
        let table = match initialisers.first() {
            Some(value) if is_constant => self.table(*value, ty),
            _ => None,
        };
        let global = Global {
            symbol: latest.symbol(),
            ty,
            constant,
            table,
            section: all
                .iter()
                .find_map(|declaration| self.source.section_at(declaration.offset())),
            is_static: latest.linkage() == CXLinkage_Internal,
            is_system: self.is_system(all[0]),
            is_defined: self.is_defined(&all),
            is_weak: self.has_attribute(&all, "weak"),
            has_initialiser: !initialisers.is_empty(),
            is_visible: self.declarations.contains_key(&name)
                && !self.source.is_spec(all[0].offset()),
            may_be_used_unseen: false,
        };
        self.code.globals.insert(name, global);
    }

    /// Whether these declarations of a variable give it storage.
    pub(super) fn is_defined(&self, declarations: &[Cursor]) -> bool {
        let defines = |variable: &Cursor| {
            variable.storage() != CX_SC_Extern || variable.initialiser().is_some()
        };
        declarations.iter().any(defines) || self.has_attribute(declarations, "alias")
    }

    /// The initialiser of a variable that is set before anything runs. A large one is opaque.
    pub(super) fn static_value(&mut self, value: Cursor<'a>, ty: TypeId) -> Expr {
        if self.code.types[ty].size > LARGEST_CONSTANT {
            return Expr { kind: ExprKind::Opaque(Vec::new()), ty, span: value.span() };
        }
        self.expression(value)
    }
}
