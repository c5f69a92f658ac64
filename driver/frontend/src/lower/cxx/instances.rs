//! The instances of templates that a unit has without using them: its explicit ones, and those that the
//! settings name or evocov guesses.
//!
//! libclang shows a member of an instance only where something names it. So the unit is parsed with further text
//! that names each public member, in a way that neither calls it nor has to choose among its overloads.

use std::collections::{BTreeMap, BTreeSet};

use clang_sys::*;
use evocov_model::Result;
use evocov_templates::{Template, context};

use super::is_record;
use super::names::{qualified_name, spelling};
use super::records::members;
use crate::clang::{Cursor, TranslationUnit};
use crate::lower::Lowerer;
use crate::preprocessed::Preprocessed;

/// The variable that points to the instance of a function template has this name, and then the instance's number.
const POINTER: &str = "__evocov_function_";

pub struct Instantiated {
    /// That of the unit with the further text.
    pub tree: TranslationUnit,
    pub instances: Vec<String>,
}

/// One instance that is wanted, by the ways to spell it that have not been refused.
struct WantedInstance<'a> {
    template: Cursor<'a>,
    candidates: &'a [String],
}

/// Of each list of `wanted` instances it takes the first that compiles, or else the last if only some of its
/// members do not. `parse` is given the further text. The result is `None` if there is none.
pub fn instantiate(
    tree: &TranslationUnit,
    source: &Preprocessed,
    wanted: &[Vec<String>],
    parse: impl Fn(&str) -> Result<TranslationUnit>,
) -> Result<Option<Instantiated>> {
    let (mut templates, mut explicit) = (BTreeMap::new(), String::new());
    let mut pending = tree.declarations();
    while let Some(cursor) = pending.pop() {
        match cursor.kind() {
            _ if source.line(cursor.offset()).is_system => {}
            CXCursor_Namespace => pending.extend(cursor.children()),
            CXCursor_ClassTemplate | CXCursor_FunctionTemplate if cursor.is_definition() => {
                templates.insert(qualified_name(cursor), cursor);
            }
            _ if is_record(cursor) && is_explicit_instance(cursor, source) => {
                let number = wanted.len() + explicit.len();
                explicit += &uses_of_members(&members(cursor), &spelling(cursor.ty()), number);
            }
            _ => {}
        }
    }
    let mut wanted = Vec::from_iter(wanted.iter().filter_map(|candidates| {
        let name = candidates[0].split('<').next()?.trim().trim_start_matches("::");
        Some(WantedInstance { template: *templates.get(name)?, candidates })
    }));
    loop {
        if wanted.is_empty() && explicit.is_empty() {
            return Ok(None);
        }
        let parts = Vec::from_iter(wanted.iter().enumerate().map(|(at, own)| own.text(at)));
        let tree = parse(&(parts.concat() + &explicit))?;
        let (errors, mut start, mut is_settled) = (tree.errors(), source.text.len() as u32, true);
        for (own, part) in wanted.iter_mut().zip(&parts) {
            // The first line makes the instance, and errors in the others only say that some member is unusable.
            let line = start..start + part.find('\n').unwrap_or_default() as u32;
            let is_wrong = errors.iter().any(|error| line.contains(&error.offset));
            let has_errors =
                errors.iter().flat_map(|error| error.offsets()).any(|at| line.contains(&at));
            let is_class = own.template.kind() == CXCursor_ClassTemplate;
            if is_wrong || (has_errors && !(is_class && own.candidates.len() == 1)) {
                (own.candidates, is_settled) = (&own.candidates[1..], false);
            }
            start += part.len() as u32;
        }
        wanted.retain(|own| !own.candidates.is_empty());
        if is_settled {
            let instances = wanted.iter().map(|own| own.candidates[0].clone()).collect();
            return Ok(Some(Instantiated { tree, instances }));
        }
    }
}

impl WantedInstance<'_> {
    fn text(&self, number: usize) -> String {
        let instance = &self.candidates[0];
        if self.template.kind() == CXCursor_FunctionTemplate {
            return format!("auto {POINTER}{number} = &{instance};\n");
        }
        let uses = uses_of_members(&self.template.children(), instance, number);
        format!("template class {instance};\n{uses}")
    }
}

/// An explicit specialisation starts with `template <`, and has members of its own.
fn is_explicit_instance(record: Cursor, source: &Preprocessed) -> bool {
    record.pattern().is_some_and(|template| !source.line(template.offset()).is_system)
        && source.tokens(record.span()).get(1).is_some_and(|token| token.text != b"<")
}

fn uses_of_members(members: &[Cursor], instance: &str, number: usize) -> String {
    let is_method = |member: &&Cursor| member.kind() == CXCursor_CXXMethod && member.is_public();
    let methods = BTreeSet::from_iter(members.iter().filter(is_method).map(|own| own.name()));
    Template::InstanceUses.render(context! {
        number,
        instance,
        methods => Vec::from_iter(methods),
        is_final => members.iter().any(|member| member.kind() == CXCursor_CXXFinalAttr),
    })
}

impl<'a> Lowerer<'a> {
    /// Notes the members and the functions that the declarations of the further text name.
    pub(super) fn refer_to_named_members(&mut self, mut pending: Vec<Cursor<'a>>) {
        while let Some(cursor) = pending.pop() {
            if let Some(Ok(number)) = cursor.name().strip_prefix(POINTER).map(str::parse::<usize>) {
                let named = std::iter::successors(cursor.initialiser(), |own| own.children().pop());
                let mut named = named.filter(|own| own.kind() == CXCursor_DeclRefExpr);
                if let Some(function) = named.next().and_then(Cursor::referenced) {
                    let name = self.options.instances[number].clone();
                    self.cxx.instance_names.insert(function.identity(), name);
                    self.refer(function);
                }
                continue;
            }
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
