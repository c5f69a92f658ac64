//! Lowers libclang's tree to the owned model: here, the file-scope declarations.
#![allow(non_upper_case_globals)] // libclang's constants, used as patterns

mod cxx;
mod expression;
mod imports;
mod statement;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use clang_sys::*;
use evocov_model::Result;
use evocov_model::code::{
    Code, Declaration, ERRNO, FAKE_LIBC, Function, Global, NameKind, Parameter,
};
use evocov_model::syntax::{Expr, ExprKind, Span, Stmt, Variable};
use evocov_model::types::{Kind, Signature, TypeId, Types};
use evocov_model::unseen::Unseen;

use crate::clang::{Cursor, Tree};
use crate::preprocess::Preprocessed;
use crate::unread::UnreadBody;
use crate::{limits, tokens};

/// In bytes. The contents of a larger variable are not modelled.
const LARGEST_CONSTANT: u64 = 2048;
const INLINE: [&str; 3] = ["inline", "__inline", "__inline__"];

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub is_cxx: bool,
    pub sets_private_state: bool,
    /// The inline definitions that count as external ones.
    pub inlines: &'a BTreeSet<String>,
    /// The bodies that the tree has as empty ones.
    pub unread: &'a [UnreadBody],
}

struct Lowering<'a> {
    source: &'a Preprocessed,
    code: Code,
    interned: types::Interned,
    /// Every file-scope declaration of each function and variable.
    declarations: BTreeMap<String, Vec<Cursor<'a>>>,
    /// What is used and has not been lowered yet.
    pending: Vec<Cursor<'a>>,
    body: Body,
    too_deep_at: Option<u32>,
    untested: Vec<Stmt>,
    starts: Vec<Start>,
    options: Options<'a>,
    unread_functions: Vec<Unseen>,
    inline_keywords: BTreeMap<String, Span>,
    cxx: cxx::State<'a>,
}

/// Where a statement starts that is neither a block nor a label.
#[derive(Clone, Copy)]
pub struct Start {
    pub offset: u32,
    pub is_declaration: bool,
}

pub struct Lowered {
    pub code: Code,
    /// The bodies of the functions from system headers that the unit's object file has.
    pub untested: Vec<Stmt>,
    pub starts: Vec<Start>,
    /// For each function that is used and has only an inline definition: the word `inline` of that.
    pub inline_keywords: BTreeMap<String, Span>,
    pub unread: Vec<UnreadBody>,
    /// Those of them that the unit's object file has.
    pub unread_functions: Vec<Unseen>,
}

/// The state of lowering one function's body.
#[derive(Default)]
struct Body {
    variables: HashMap<usize, Variable>,
    locals: u32,
    keeps_state: bool,
    statics: BTreeMap<u32, Option<Expr>>,
    has_hidden_code: bool,
    depth: u32,
}

pub fn unit(tree: &Tree, source: &Preprocessed, options: Options) -> Result<Lowered> {
    let Options { is_cxx, sets_private_state, .. } = options;
    let mut this = Lowering {
        source,
        code: Code {
            abi: source.abi.clone(),
            types: Types { pointer_size: (source.abi.pointer_bits / 8).into(), ..Types::default() },
            macros: source.macros.clone(),
            own_macros: source.own_macros.clone(),
            line_files: source.line_files.clone(),
            cxx: is_cxx.then(Default::default),
            ..Code::default()
        },
        interned: types::Interned::default(),
        declarations: BTreeMap::new(),
        pending: Vec::new(),
        body: Body::default(),
        too_deep_at: None,
        untested: Vec::new(),
        starts: Vec::new(),
        options,
        unread_functions: Vec::new(),
        inline_keywords: BTreeMap::new(),
        cxx: cxx::State::new(sets_private_state),
    };
    if is_cxx {
        this.cxx_unit(tree);
    } else {
        tree.declarations().into_iter().for_each(|cursor| this.note(cursor));
        this.declarations.clone().into_values().for_each(|cursors| this.offer(&cursors));
    }
    let environment =
        [FAKE_LIBC].into_iter().chain(source.macros.contains("errno").then_some(ERRNO));
    environment.for_each(|name| this.uses_name(name));
    while let Some(cursor) = this.pending.pop() {
        match cursor.kind() {
            CXCursor_FunctionDecl => this.function(cursor),
            _ => this.global(cursor),
        }
    }
    if let Some(offset) = this.too_deep_at {
        return Err(limits::too_deep(source.location(offset)));
    }
    if !is_cxx {
        this.code.possible_imports = imports::possible(&this.code, source, options.unread);
    }
    this.code.functions.sort_by_key(|function| function.body_span.start);
    let Lowering { code, untested, starts, inline_keywords, unread_functions, .. } = this;
    let unread = options.unread.to_vec();
    Ok(Lowered { code, untested, starts, inline_keywords, unread, unread_functions })
}

impl<'a> Lowering<'a> {
    fn is_system(&self, cursor: Cursor) -> bool {
        self.source.line(cursor.offset()).is_system
    }

    fn note(&mut self, cursor: Cursor<'a>) {
        match cursor.kind() {
            CXCursor_EnumDecl | CXCursor_StructDecl | CXCursor_UnionDecl => {
                return cursor.children().into_iter().for_each(|child| self.note(child));
            }
            CXCursor_FunctionDecl | CXCursor_VarDecl => {
                self.declarations.entry(cursor.name()).or_default().push(cursor);
            }
            CXCursor_TypedefDecl if !self.is_system(cursor) => drop(self.ty(cursor.ty())),
            CXCursor_TypedefDecl | CXCursor_EnumConstantDecl => {}
            _ => return,
        }
        self.note_name(cursor);
    }

    /// For a declaration at file scope.
    fn note_name(&mut self, cursor: Cursor) {
        let (name, is_system) = (cursor.name(), self.is_system(cursor));
        let is_new = self.code.identifiers.insert(name.clone());
        if is_system {
            self.code.own_names.remove(&name);
        } else if is_new {
            let kind = match cursor.kind() {
                CXCursor_FunctionDecl | CXCursor_FunctionTemplate => NameKind::Function,
                CXCursor_Namespace => NameKind::Namespace,
                _ => NameKind::Other,
            };
            self.code.own_names.insert(name, kind);
        }
    }

    /// Takes in what a test may want although nothing in the unit uses it.
    fn offer(&mut self, cursors: &[Cursor<'a>]) {
        let cursor = cursors[0].definition().unwrap_or(cursors[cursors.len() - 1]);
        if self.is_system(cursor) {
            return;
        }
        let in_header = self.source.line(cursor.offset()).file != 0;
        let only_if_used =
            cursor.is_inline() && in_header && cursor.linkage() == CXLinkage_Internal;
        if cursor.kind() == CXCursor_VarDecl {
            if self.is_defined(cursors) { self.uses(cursor) } else { self.global(cursor) }
        } else if self.has_body(cursor) {
            if !only_if_used {
                self.uses(cursor);
            }
        } else if cursor.linkage() == CXLinkage_External {
            self.function(cursor);
        }
    }

    /// Records that the object file refers to a function or a file-scope variable.
    fn uses(&mut self, cursor: Cursor<'a>) {
        if self.code.used.insert(cursor.name()) {
            self.pending.push(cursor);
        }
    }

    fn uses_name(&mut self, name: &str) {
        if let Some(cursor) = self.declarations.get(name).map(|all| all[0]) {
            self.uses(cursor);
        }
    }

    /// Records the uses within code that is not lowered.
    fn mentions(&mut self, cursor: Cursor<'a>) {
        if self.is_cxx() {
            return self.cxx_mentions(cursor);
        }
        let mut stack = vec![cursor];
        while let Some(cursor) = stack.pop() {
            match (cursor.kind(), cursor.referenced()) {
                (CXCursor_UnaryExpr, _) => {}
                (CXCursor_DeclRefExpr, Some(target)) if is_file_scope(target) => {
                    self.uses(target);
                    self.code.address_taken.insert(target.name());
                }
                (kind, _) => {
                    if kind == CXCursor_CStyleCastExpr {
                        self.note_device(cursor);
                    }
                    stack.extend(cursor.children());
                }
            }
        }
    }

    /// Whether these declarations of a variable give it storage.
    fn is_defined(&self, declarations: &[Cursor]) -> bool {
        let defines = |it: &Cursor| it.storage() != CX_SC_Extern || it.initialiser().is_some();
        declarations.iter().any(defines) || self.has_attribute(declarations, "alias")
    }

    /// Whether the declaration has one of these words before its name.
    fn is_marked(&self, cursor: Cursor, words: &[&str]) -> bool {
        self.mark(cursor, words).is_some()
    }

    /// Where it has the first of them.
    fn mark(&self, cursor: Cursor, words: &[&str]) -> Option<Span> {
        let start = cursor.span().start;
        let specifiers = tokens::split(self.source.slice(start, cursor.offset()));
        let is_wanted = |token: &&tokens::Token| words.iter().any(|it| it.as_bytes() == token.text);
        let token = specifiers.iter().find(is_wanted)?;
        Some(Span { start: start + token.offset, end: start + token.end() })
    }

    /// Whether some declaration of a function has this attribute, before or after its name.
    fn has_attribute(&self, cursors: &[Cursor], name: &str) -> bool {
        let is_named = |attribute: Cursor| {
            let start = attribute.span().start;
            let words =
                tokens::split(self.source.slice(start, attribute.span().end.min(start + 24)));
            words
                .first()
                .is_some_and(|word| String::from_utf8_lossy(word.text).trim_matches('_') == name)
        };
        let mut attributes =
            cursors.iter().filter(|it| !self.is_system(**it)).flat_map(|it| it.children());
        attributes.any(|child| child.kind() == CXCursor_UnexposedAttr && is_named(child))
    }

    /// Whether the object file gets the function's code.
    fn has_body(&self, cursor: Cursor) -> bool {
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
        if self.source.gnu_inline || self.is_marked(cursor, &["__gnu_inline__", "gnu_inline"]) {
            return is_extern(&cursor);
        }
        let mut all = self.declarations.get(&cursor.name()).into_iter().flatten();
        all.all(|it| !is_extern(it) && self.is_marked(*it, &INLINE))
    }

    fn function(&mut self, cursor: Cursor<'a>) {
        let latest = self.declarations.get(&cursor.name()).and_then(|all| all.last().copied());
        let cursor = cursor.definition().or(latest).unwrap_or(cursor);
        let mut declaration = self.declaration(cursor, latest.unwrap_or(cursor));
        if self.is_inline_only(cursor)
            && !declaration.is_system
            && self.code.used.contains(&declaration.name)
            && !self.has_attribute(&[cursor], "always_inline")
            && let Some(keyword) = self.mark(cursor, &INLINE)
        {
            self.inline_keywords.insert(cursor.name(), keyword);
        }
        let block = cursor.children().into_iter().rfind(|it| it.kind() == CXCursor_CompoundStmt);
        if self.has_body(cursor) && block.is_some_and(|block| self.note_unread(&declaration, block))
        {
            declaration.is_alias = true;
            self.code.declared.insert(declaration.name.clone(), declaration);
            return;
        }
        let Some(block) = block.filter(|_| self.has_body(cursor) && !declaration.is_system) else {
            // The system's own inline code is compiled into the unit, but is not tested.
            block.into_iter().for_each(|block| self.mentions(block));
            if let Some(block) = block.filter(|_| self.has_body(cursor)) {
                self.body = Body::default();
                let body = self.statement(block);
                self.untested.push(body);
            }
            declaration.is_static |= self.has_body(cursor);
            self.code.declared.insert(declaration.name.clone(), declaration);
            return;
        };
        let parameters = cursor.parameters().into_iter().zip(0..);
        let variables =
            parameters.map(|(it, at)| (it.identity(), Variable::Parameter(at))).collect();
        self.body = Body { variables, ..Body::default() };
        cursor.parameters().into_iter().for_each(|it| self.note_bounds(it));
        let body = self.statement(block);
        // libclang has no node for the function in a `cleanup` attribute.
        for words in
            tokens::split(self.source.slice(block.span().start, block.span().end)).windows(3)
        {
            if [&b"cleanup"[..], b"__cleanup__"].contains(&words[0].text) && words[1].text == b"(" {
                self.uses_name(&String::from_utf8_lossy(words[2].text));
                self.body.has_hidden_code = true;
            }
        }
        let mut uses = BTreeMap::<&str, i32>::new();
        for expr in body.expressions() {
            let (named, change) = if let ExprKind::Call(callee, _) = &expr.kind {
                (callee.bare(), -1)
            } else {
                (expr, 1)
            };
            if let ExprKind::Function(name) = &named.kind {
                *uses.entry(name).or_default() += change;
            }
        }
        self.code.address_taken.extend(
            uses.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name.to_owned()),
        );
        self.add_function(declaration, cursor, block, body);
    }

    /// Says whether a function's body was left unread. If so, it may use all that it names.
    fn note_unread(&mut self, function: &Declaration, block: Cursor) -> bool {
        let Some(body) = self.options.unread.iter().find(|body| body.span == block.span()) else {
            return false;
        };
        self.unread_functions.push(body.unseen(function.shown_name(), self.source));
        for word in tokens::split(self.source.slice(body.span.start, body.span.end)) {
            let name = String::from_utf8_lossy(word.text);
            if self.declarations.contains_key(&*name) && !self.is_cxx() {
                self.uses_name(&name);
                self.code.address_taken.insert(name.into_owned());
            }
        }
        true
    }

    fn add_function(
        &mut self,
        declaration: Declaration,
        cursor: Cursor,
        block: Cursor,
        body: Stmt,
    ) {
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
            decisions: Vec::new(),
            refusals: Vec::new(),
            ports: Default::default(),
            fingerprint: 0,
            line_numbers: Vec::new(),
            goals: 0..0,
        });
    }

    /// Attributes accumulate over declarations, so they are read from the `latest`.
    fn declaration(&mut self, cursor: Cursor<'a>, latest: Cursor<'a>) -> Declaration {
        let (mut parameters, mut parameter_types) = (Vec::new(), Vec::new());
        for (parameter, number) in cursor.parameters().into_iter().zip(1..) {
            let name = Some(parameter.name().trim_start_matches("__").to_owned());
            let name = name.filter(|name| evocov_model::case::is_identifier(name));
            parameters.push(Parameter {
                identifier: parameter.name(),
                name: name.unwrap_or_else(|| format!("arg{number}")),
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
                || all.iter().any(|it| self.is_marked(*it, &["_Noreturn", "noreturn"])),
        }
    }

    /// The initialiser of a variable that is set before anything runs. A large one is opaque.
    fn static_value(&mut self, value: Cursor<'a>, ty: TypeId) -> Expr {
        if self.code.types[ty].size > LARGEST_CONSTANT {
            return Expr { kind: ExprKind::Opaque(Vec::new()), ty, span: value.span() };
        }
        self.expression(value)
    }

    /// Takes note of whether code that is not lowered, such as the bound of an array, may change anything.
    fn note_effects(&mut self, cursors: &[Cursor]) {
        for span in cursors.iter().map(|it| it.span()) {
            let tokens = tokens::split(self.source.slice(span.start, span.end));
            let acts = |pair: &[tokens::Token]| match (pair[0].text, pair[1].text) {
                (b"+", b"+")
                | (b"-", b"-")
                | (b"=" | b"&", _)
                | (b")" | b"]", b"(")
                | (b"(", b"{") => true,
                (name, b"(") => pair[0].is_identifier() && name != b"sizeof",
                _ => false,
            };
            self.body.has_hidden_code |= tokens.windows(2).any(acts);
        }
    }

    /// For code that is not lowered, and that may be run.
    fn hides(&mut self, cursor: Cursor<'a>) {
        self.body.has_hidden_code |= cursor.is_statement();
        self.note_effects(&[cursor]);
        self.mentions(cursor);
    }

    /// For a variable: takes note of the expressions in its type.
    fn note_bounds(&mut self, variable: Cursor) {
        let (mut bounds, value) = (variable.children(), variable.initialiser().map(|it| it.span()));
        bounds.retain(|it| it.is_expression() && Some(it.span()) != value);
        self.note_effects(&bounds);
    }

    fn global(&mut self, cursor: Cursor<'a>) {
        let all = self.declarations.get(&cursor.name()).cloned().unwrap_or_else(|| vec![cursor]);
        let latest = all[all.len() - 1];
        let initialisers = all.iter().filter_map(|cursor| cursor.initialiser());
        initialisers.for_each(|initialiser| self.mentions(initialiser));
        let ty = self.ty(latest.ty());
        let is_constant = self.code.types.is_read_only(ty) && !self.has_attribute(&all, "weak");
        let constant = all.iter().find_map(|it| it.initialiser()).filter(|_| is_constant);
        let global = Global {
            symbol: latest.symbol(),
            ty,
            constant: constant.map(|it| self.static_value(it, ty)),
            is_static: latest.linkage() == CXLinkage_Internal,
            is_system: self.is_system(all[0]),
            is_defined: self.is_defined(&all),
            has_initialiser: all.iter().any(|it| it.initialiser().is_some()),
            is_visible: self.declarations.contains_key(&cursor.name())
                && !self.source.is_spec(all[0].offset()),
        };
        self.code.globals.insert(cursor.name(), global);
    }
}

/// The spelling of its type also has the attributes of the functions that it takes and gives pointers to.
fn has_noreturn_type(function: Cursor) -> bool {
    let (ty, count) = (function.ty().canonical(), |it: crate::clang::Type| {
        it.spelling().matches("((noreturn))").count()
    });
    count(ty) > ty.parameters().into_iter().chain([ty.result()]).map(count).sum()
}

/// Of a parameter whose type is spelt like `const int[static 6][2]`.
fn static_bound(spelling: &str) -> Option<String> {
    let (first_bound, _) = spelling.split_once('[')?.1.split_once(']')?;
    Some(first_bound.split_once("static ")?.1.trim().to_owned())
}

fn is_file_scope(declaration: Cursor) -> bool {
    match declaration.kind() {
        CXCursor_FunctionDecl => true,
        CXCursor_VarDecl => declaration.linkage() != CXLinkage_NoLinkage,
        _ => false,
    }
}
