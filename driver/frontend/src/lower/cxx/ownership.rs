//! Objects that raw pointers own. A test makes one by `new` where the code may delete it, and deletes
//! what a factory has given it.

use std::collections::BTreeSet;

use clang_sys::*;
use evocov_model::code::Code;
use evocov_model::cxx::{Holding, How, Member, Shape};

use super::is_record;
use crate::clang::Cursor;
use crate::lower::Lowerer;

impl<'a> Lowerer<'a> {
    /// Notes the class of the pointer that an expression deletes, or gives to a smart pointer.
    pub(super) fn note_deletion(&mut self, cursor: Cursor<'a>, operands: &[Cursor<'a>]) {
        let is_smart_pointer = |owner: Cursor| is_record(owner) && owner.name().ends_with("_ptr");
        let takes_over = match cursor.kind() {
            CXCursor_CallExpr => {
                cursor.referenced().and_then(Cursor::parent).is_some_and(is_smart_pointer)
            }
            kind => kind == CXCursor_CXXDeleteExpr,
        };
        if let Some(pointer) = operands.last().filter(|own| own.kind() != CXCursor_CXXNewExpr)
            && takes_over
        {
            self.cxx.deleted.insert(pointer.ty().canonical().pointee().declaration().identity());
        }
    }

    fn may_trap_at_end(&self, class: usize) -> bool {
        let own = &self.code.cxx.classes[class];
        let destructor = self.code.function(&format!("{}::~{}", own.spelling, own.id));
        let never_returns =
            |name| self.code.declared.get(name).is_some_and(|own| own.never_returns);
        destructor.into_iter().flat_map(Code::named_in).any(never_returns)
    }

    /// Call this once the classes are complete.
    pub(super) fn add_new_and_delete(&mut self) {
        let mut members = self.code.cxx.members.clone();
        members.retain(|_, member| member.unsupported.is_none());
        let by_pointer = |shape: &Shape| {
            shape.handle().filter(|own| own.holding == Holding::Pointer).map(|own| own.class)
        };
        let is_deleted = |class: &usize| {
            let ty = self.cxx.classes[*class].ty;
            ty.is_some_and(|ty| self.cxx.deleted.contains(&ty.declaration().identity()))
        };
        let taken = members.values().flat_map(|member| &member.inputs).filter_map(by_pointer);
        let taken = BTreeSet::from_iter(taken.filter(is_deleted));
        let mut given = BTreeSet::new();
        for (name, member) in members {
            given.extend(by_pointer(&member.output));
            let (How::Constructor, Some(made)) = (&member.how, member.output.handle()) else {
                continue;
            };
            let may_trap = self.may_trap_at_end(made.class);
            self.model().classes[made.class].may_trap_at_end = may_trap;
            let bases = &self.code.cxx.classes[made.class].bases;
            if (may_trap || bases.iter().chain([&made.class]).any(|class| taken.contains(class)))
                && let Some(original) = self.code.declaration(&name).cloned()
            {
                let output = self.handle(made.class, Holding::Pointer, false);
                let twin = Member { how: How::New, output, ..member };
                self.add_twin(&original, format!("new {name}"), twin);
                given.insert(made.class);
            }
        }
        for class in given {
            let is_complete =
                |record: Cursor| record.definition().is_some() && !self.is_system(record);
            if self.cxx.classes[class].ty.is_none_or(|ty| is_complete(ty.declaration())) {
                self.add_delete(class);
            }
        }
    }
}
