//! Follows what C++ refers to. This finds the instances of templates, and the functions and
//! variables that the unit imports by their names in C.

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::linkage::MANGLED;
use evocov_model::syntax::{ExprKind, Variable};

use super::FUNCTIONS;
use crate::clang::Cursor;
use crate::lower::Lowerer;

/// A member of an instance leads to its template in at most this many steps.
const DEEPEST_INSTANTIATION: usize = 8;

impl<'a> Lowerer<'a> {
    /// Notes each function and variable that is referred to within `cursor`.
    pub(super) fn refer_to_all(&mut self, cursor: Cursor<'a>) {
        let mut stack = vec![cursor];
        while let Some(cursor) = stack.pop() {
            if matches!(
                cursor.kind(),
                CXCursor_DeclRefExpr | CXCursor_MemberRefExpr | CXCursor_CallExpr
            ) && let Some(target) = cursor.referenced()
            {
                self.refer(target);
            }
            stack.extend(cursor.children());
        }
    }

    /// Notes a use of a function or of a variable that is not local, and returns what stands for
    /// it.
    pub(super) fn refer(&mut self, target: Cursor<'a>) -> Option<ExprKind> {
        if target.kind() == CXCursor_VarDecl {
            return Some(ExprKind::Variable(Variable::Global(self.refer_to_variable(target)?)));
        }
        if !FUNCTIONS.contains(&target.kind()) {
            return None;
        }
        let patterns = std::iter::successors(Some(target), |function| function.pattern());
        let entity = patterns
            .take(DEEPEST_INSTANTIATION)
            .find_map(|function| self.cxx.entity_numbers.get(&function.identity()).copied());
        Some(ExprKind::Function(match entity {
            Some(number) => self.refer_to_entity(number, target),
            None => self.refer_to_library(target),
        }))
    }

    /// Returns the variable's name in the model, which lacks those of the library of C++.
    fn refer_to_variable(&mut self, target: Cursor<'a>) -> Option<String> {
        let name = match self.cxx.variable_names.get(&target.identity()) {
            Some(name) => name.clone(),
            None if self.is_system(target)
                && self.declarations.contains_key(&target.name())
                && target.linkage() == CXLinkage_External
                && !target.symbol().starts_with(MANGLED) =>
            {
                self.uses(target);
                target.name()
            }
            None => return None,
        };
        if is_identifier(&name)
            && self.code.globals.get(&name).is_some_and(|global| global.is_visible)
        {
            self.code.used.insert(name.clone());
        }
        self.offer_storage(&name, target);
        Some(name)
    }

    /// Notes a use of a function that is not the project's, and returns its name.
    fn refer_to_library(&mut self, target: Cursor<'a>) -> String {
        let name = target.name();
        let is_c = target.kind() == CXCursor_FunctionDecl
            && target.pattern().is_none()
            && target.definition().is_none()
            && self.is_system(target)
            && (name.starts_with("__builtin_") || !target.symbol().starts_with(MANGLED));
        if is_c && self.code.used.insert(name.clone()) {
            let declaration = self.declaration(target, target);
            self.code.declared.insert(name.clone(), declaration);
        }
        // A function such as `make_unique` may instantiate one of the project's templates.
        if target.pattern().is_some()
            && let Some(made) = target.ty().canonical().result().template_arguments().first()
            && made.declaration().pattern().is_some_and(|template| !self.is_system(template))
            && self.cxx.known_instances.insert(target.identity())
        {
            self.cxx.pending_instances.push(target);
        }
        name
    }

    /// Notes a use of `target`, which is this entity or an instance of it, and returns the entity's
    /// name.
    fn refer_to_entity(&mut self, number: usize, target: Cursor<'a>) -> String {
        let entity = &mut self.cxx.entities[number];
        if let Some(instances) = &mut entity.instances
            && entity.cursor.identity() != target.identity()
            && self.cxx.known_instances.insert(target.identity())
        {
            instances.push(target);
            self.cxx.pending_instances.push(target);
        }
        let name = entity.name.clone();
        let cursor = entity.cursor;
        if entity.instances.is_none() {
            self.offer_stub(&name, cursor);
        }
        name
    }
}
