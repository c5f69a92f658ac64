//! Simple arguments for the templates that nothing instantiates.

use std::collections::BTreeMap;
use std::path::Path;

use clang_sys::*;

use super::names::qualified_name;
use super::{FunctionEntity, TEMPLATES};
use crate::clang::Cursor;
use crate::lower::Lowerer;

/// These are tried in turn for every type parameter.
const TYPES: [&str; 3] = ["int", "double", "std::string"];
/// A capacity of 4 is reached by a few calls, and is a power of two.
const NUMBER: &str = "4";

impl Lowerer<'_> {
    /// A unit guesses for its own templates, and those of the header with its name. One that has no function of its
    /// own is there for the sake of all its headers.
    pub(in crate::lower) fn guessed_instances(&self) -> Vec<Vec<String>> {
        let file = |cursor: Cursor| self.source.line(cursor.offset()).file;
        let stem = |file: usize| Path::new(&self.source.files[file].name).file_stem();
        let has_code = self.cxx.entities.iter().any(|entity| file(entity.cursor) == 0);
        let mut is_used = BTreeMap::new();
        for entity in &self.cxx.entities {
            if let Some(template) = outermost_template(entity)
                && (!has_code || stem(file(template)) == stem(0))
            {
                let has_instances = entity.instances.iter().flatten().next().is_some();
                is_used.entry(qualified_name(template)).or_insert((template, false)).1 |=
                    has_instances;
            }
        }
        let unused = is_used.into_iter().filter(|(_, (_, is_used))| !is_used);
        unused.filter_map(|(name, (template, _))| self.candidates(&name, template)).collect()
    }

    /// `None` if it has a parameter for which nothing simple will do.
    fn candidates(&self, name: &str, template: Cursor) -> Option<Vec<String>> {
        let mut arguments = Vec::new();
        for parameter in template.children() {
            let has_default =
                || self.source.tokens(parameter.span()).iter().any(|own| own.text == b"=");
            let kind = parameter.ty().canonical().kind();
            arguments.push(match parameter.kind() {
                CXCursor_TemplateTypeParameter
                | CXCursor_NonTypeTemplateParameter
                | CXCursor_TemplateTemplateParameter
                    if has_default() =>
                {
                    break;
                }
                CXCursor_TemplateTypeParameter => None,
                CXCursor_NonTypeTemplateParameter if kind == CXType_Bool => Some("true"),
                CXCursor_NonTypeTemplateParameter => Some(NUMBER),
                CXCursor_TemplateTemplateParameter => return None,
                _ => continue,
            });
        }
        let instance = |ty: &str| {
            let arguments = Vec::from_iter(arguments.iter().map(|own| own.unwrap_or(ty)));
            format!("{name}<{}>", arguments.join(", "))
        };
        let mut candidates = Vec::from_iter(TYPES.map(instance));
        if template.kind() == CXCursor_ClassTemplate {
            // The last is kept even if some members refuse it.
            candidates.push(instance(TYPES[0]));
        }
        candidates.dedup();
        Some(candidates)
    }
}

/// The template at the level of a namespace that the function is, or is a member of.
fn outermost_template<'a>(entity: &FunctionEntity<'a>) -> Option<Cursor<'a>> {
    let mut all = std::iter::once(entity.cursor).chain(entity.cursor.scopes());
    let is_outermost = |own: &Cursor| {
        let is_namespace =
            |scope: Cursor| matches!(scope.kind(), CXCursor_Namespace | CXCursor_TranslationUnit);
        own.parent().is_none_or(is_namespace)
    };
    let template = all.find(is_outermost).filter(|own| TEMPLATES.contains(&own.kind()))?;
    let is_primary = template.kind() != CXCursor_ClassTemplatePartialSpecialization;
    template.definition().filter(|own| is_primary && !own.name().starts_with("operator"))
}
