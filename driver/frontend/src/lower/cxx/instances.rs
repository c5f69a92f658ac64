//! Finds the members of the class templates that a unit instantiates explicitly.
//!
//! libclang shows a member of an instance only where something names it. So the unit is parsed with further text
//! that names each public member, in a way that neither calls it nor has to choose among its overloads.

use std::collections::BTreeSet;

use clang_sys::*;
use evocov_templates::{Template, context};

use super::is_record;
use super::names::spelling;
use super::records::members;
use crate::clang::{Cursor, TranslationUnit};
use crate::lower::Lowerer;
use crate::preprocessed::Preprocessed;

/// That further text. It is empty if the unit instantiates none of the project's templates so.
pub fn uses_of_explicit_instances(tree: &TranslationUnit, source: &Preprocessed) -> String {
    let (mut pending, mut text) = (tree.declarations(), String::new());
    while let Some(cursor) = pending.pop() {
        if source.line(cursor.offset()).is_system {
            continue;
        }
        if cursor.kind() == CXCursor_Namespace {
            pending.extend(cursor.children());
        } else if is_record(cursor) && is_explicit_instance(cursor, source) {
            text += &uses_of_members(cursor, text.len());
        }
    }
    text
}

/// An explicit specialisation starts with `template <`, and has members of its own.
fn is_explicit_instance(record: Cursor, source: &Preprocessed) -> bool {
    record.pattern().is_some_and(|template| !source.line(template.offset()).is_system)
        && source.tokens(record.span()).get(1).is_some_and(|token| token.text != b"<")
}

fn uses_of_members(instance: Cursor, number: usize) -> String {
    let members = members(instance);
    let is_method = |member: &&Cursor| member.kind() == CXCursor_CXXMethod && member.is_public();
    let methods = BTreeSet::from_iter(members.iter().filter(is_method).map(|own| own.name()));
    Template::InstanceUses.render(context! {
        number,
        instance => spelling(instance.ty()),
        methods => Vec::from_iter(methods),
        is_final => members.iter().any(|member| member.kind() == CXCursor_CXXFinalAttr),
    })
}

impl<'a> Lowerer<'a> {
    /// Notes the members that the declarations of the further text name.
    pub(super) fn refer_to_named_members(&mut self, mut pending: Vec<Cursor<'a>>) {
        while let Some(cursor) = pending.pop() {
            pending.extend(cursor.children());
            if matches!(cursor.kind(), CXCursor_MemberRefExpr | CXCursor_UsingDeclaration) {
                for member in cursor.referenced().into_iter().flat_map(Cursor::overloads) {
                    if matches!(member.kind(), CXCursor_CXXMethod | CXCursor_Constructor) {
                        self.refer(member);
                    }
                }
            }
        }
    }
}
