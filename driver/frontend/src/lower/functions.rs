//! Lowers the declaration and the definition of a function that has a signature in C.

use std::collections::BTreeMap;

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::code::{Declaration, Function, Parameter};
use evocov_model::syntax::{ExprKind, Stmt, Variable};
use evocov_model::types::{Kind, Signature};

use super::{BodyState, Lowerer};
use crate::clang::{ClangType, Cursor};

const INLINE: [&str; 3] = ["inline", "__inline", "__inline__"];

impl<'a> Lowerer<'a> {
    pub(super) fn function(&mut self, cursor: Cursor<'a>) {
        let latest = self.declarations.get(&cursor.name()).and_then(|all| all.last().copied());
        let cursor = cursor.definition().or(latest).unwrap_or(cursor);
        let mut declaration = self.declaration(cursor, latest.unwrap_or(cursor));
        if self.is_inline_only(cursor)
            && !declaration.is_system
            && self.code.used.contains(&declaration.name)
            && !self.has_attribute(&[cursor], "always_inline")
            && let Some(keyword) = self.specifier(cursor, &INLINE)
        {
            self.inline_keywords.insert(cursor.name(), keyword);
        }
        match cursor.children().into_iter().rfind(|child| child.kind() == CXCursor_CompoundStmt) {
            None => declaration.is_static |= self.has_body(cursor),
            Some(block) if !self.has_body(cursor) => self.note_uses(block),
            Some(block) => {
                if self.note_if_unread(&declaration, block) {
                    // Like an alias, it is defined although the model has no body for it.
                    declaration.is_alias = true;
                } else if declaration.is_system {
                    self.untested_body(block);
                    declaration.is_static = true;
                } else {
                    return self.definition(declaration, cursor, block);
                }
            }
        }
        self.code.declared.insert(declaration.name.clone(), declaration);
    }

    /// The system's own inline code is compiled into the unit, but is not tested.
    fn untested_body(&mut self, block: Cursor<'a>) {
        self.note_uses(block);
        self.body = BodyState::default();
        let body = self.statement(block);
        self.untested.push(body);
    }

    fn definition(&mut self, declaration: Declaration, cursor: Cursor<'a>, block: Cursor<'a>) {
        self.body = BodyState::default();
        for (parameter, at) in cursor.parameters().into_iter().zip(0..) {
            self.body.variables.insert(parameter.identity(), Variable::Parameter(at));
            self.note_bounds(parameter);
        }
        let body = self.statement(block);
        // libclang has no node for the function in a `cleanup` attribute.
        for words in self.source.tokens(block.span()).windows(3) {
            if matches!(words[0].text, b"cleanup" | b"__cleanup__") && words[1].text == b"(" {
                self.uses_name(&words[2].word());
                self.body.has_hidden_code = true;
            }
        }
        self.code.address_taken.extend(functions_not_only_called(&body));
        self.add_function(declaration, cursor, block, body);
    }

    /// Whether the object file gets the function's code.
    pub(super) fn has_body(&self, cursor: Cursor) -> bool {
        cursor.is_definition()
            && (!self.is_inline_only(cursor) || self.options.inlines.contains(&cursor.name()))
    }

    /// An inline definition may be only a hint, with calls going to another unit. C99 and GNU C
    /// mark that in opposite ways.
    fn is_inline_only(&self, cursor: Cursor) -> bool {
        if !cursor.is_definition() || !cursor.is_inline() || cursor.linkage() == CXLinkage_Internal
        {
            return false;
        }
        let is_extern = |cursor: &Cursor| cursor.storage() == CX_SC_Extern;
        if self.source.gnu_inline || self.has_specifier(cursor, &["__gnu_inline__", "gnu_inline"]) {
            return is_extern(&cursor);
        }
        let mut all = self.declarations.get(&cursor.name()).into_iter().flatten();
        all.all(|other| !is_extern(other) && self.has_specifier(*other, &INLINE))
    }

    /// Returns whether the function's body was left unread. If so, it may use all that it
    /// names.
    pub(super) fn note_if_unread(&mut self, function: &Declaration, block: Cursor) -> bool {
        let Some(body) = self.options.unread.iter().find(|body| body.span == block.span()) else {
            return false;
        };
        self.unread_functions.push(body.unseen(function.shown_name(), self.source));
        for token in self.source.tokens(body.span) {
            self.language.note_unread_word(self, &token.word());
        }
        true
    }

    pub(super) fn add_function(
        &mut self,
        declaration: Declaration,
        cursor: Cursor,
        block: Cursor,
        body: Stmt,
    ) {
        // A constructor's code starts before its braces, with the initialisers of its members.
        let starts = body.expressions().into_iter().map(|expr| expr.span.start);
        let code_start =
            starts.filter(|start| *start > cursor.offset()).fold(block.span().start, u32::min);
        self.code.functions.push(Function {
            code_start,
            is_naked: self.has_attribute(&[cursor], "naked"),
            declaration,
            location: self.source.location(cursor.offset()),
            in_header: self.source.line(cursor.offset()).file != 0,
            is_spec: self.source.is_spec(cursor.offset()),
            contract: None,
            structures: Vec::new(),
            keeps_state: self.body.keeps_state,
            goal_words: Default::default(),
            body,
            body_span: block.span(),
            statics: std::mem::take(&mut self.body.statics),
            has_hidden_code: self.body.has_hidden_code,
            bindings: std::mem::take(&mut self.body.bindings),
            decisions: Vec::new(),
            refusals: Vec::new(),
            ports: Default::default(),
            fingerprint: 0,
            line_numbers: Vec::new(),
            goals: 0..0,
        });
    }

    /// Attributes accumulate over declarations, so they are read from the `latest`.
    pub(super) fn declaration(&mut self, cursor: Cursor<'a>, latest: Cursor<'a>) -> Declaration {
        let mut parameters = Vec::new();
        let mut parameter_types = Vec::new();
        for (parameter, number) in cursor.parameters().into_iter().zip(1..) {
            let identifier = parameter.name();
            let name = identifier.trim_start_matches("__");
            parameters.push(Parameter {
                name: if is_identifier(name) { name.to_owned() } else { format!("arg{number}") },
                identifier,
                array_len: parameter.ty().canonical().array_len(),
                static_bound: static_bound(&parameter.ty().spelling()),
            });
            parameter_types.push(self.parameter_type(parameter.ty()));
        }
        let prototyped = cursor.ty().canonical().kind() == CXType_FunctionProto;
        let signature = Signature {
            result: self.ty(cursor.ty().result()),
            parameters: parameter_types,
            variadic: prototyped && cursor.ty().is_variadic(),
            prototyped,
        };
        let all = self.declarations.get(&cursor.name()).cloned().unwrap_or_default();
        if self.code.types.pointee(signature.result).is_some()
            && self.has_attribute(&all, "returns_nonnull")
        {
            self.code.never_null.insert(cursor.name());
        }
        Declaration {
            name: cursor.name(),
            symbol: latest.symbol(),
            ty: self.code.types.add(Kind::Function(signature), 0, None),
            parameters,
            is_static: cursor.linkage() == CXLinkage_Internal,
            is_system: self.is_system(cursor),
            is_weak: self.has_attribute(&all, "weak"),
            is_alias: self.has_attribute(&all, "alias") || self.has_attribute(&all, "ifunc"),
            has_odd_convention: !cursor.ty().has_default_convention(),
            never_returns: has_noreturn_type(latest)
                || all.iter().any(|other| self.has_specifier(*other, &["_Noreturn", "noreturn"])),
        }
    }
}

/// The functions that a body names more often than it calls them, and so takes the address of.
fn functions_not_only_called(body: &Stmt) -> Vec<String> {
    let mut surplus = BTreeMap::<&str, i32>::new();
    for expr in body.expressions() {
        if let ExprKind::Function(name) = &expr.kind {
            *surplus.entry(name).or_default() += 1;
        } else if let ExprKind::Call(callee, _) = &expr.kind
            && let ExprKind::Function(name) = &callee.bare().kind
        {
            *surplus.entry(name).or_default() -= 1;
        }
    }
    surplus.retain(|_, count| *count > 0);
    surplus.into_keys().map(str::to_owned).collect()
}

/// The spelling of a function's type also has the attributes of the function pointers that it
/// takes and returns, so those are subtracted.
fn has_noreturn_type(function: Cursor) -> bool {
    let ty = function.ty().canonical();
    let count = |ty: ClangType| ty.spelling().matches("((noreturn))").count();
    count(ty) > ty.parameters().into_iter().chain([ty.result()]).map(count).sum()
}

/// The bound after `static`, for a parameter whose type is spelt like `const int[static 6][2]`.
fn static_bound(spelling: &str) -> Option<String> {
    let (_, bounds) = spelling.split_once('[')?;
    let (first_bound, _) = bounds.split_once(']')?;
    let (_, bound) = first_bound.split_once("static ")?;
    Some(bound.trim().to_owned())
}
