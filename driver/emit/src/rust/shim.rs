//! What the tests of a unit use of its C: each thing gets a line in `shim.c` and a name in `c.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use evocov_model::callable::Callable;
use evocov_model::case::is_identifier_char;
use evocov_model::code::ERRNO;
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, TypeId, Types};
use evocov_templates::{Context, context};

use super::obstacles::clashing_types;
use super::words::{RustNamespace, identifier, primitive, symbol};
use super::{InRust, NeedsC};

/// Each by its name in Rust.
#[derive(Clone, Default)]
pub struct Shim {
    /// With the C declaration of its alias.
    types: BTreeMap<String, String>,
    constants: BTreeMap<String, Context>,
    functions: BTreeMap<String, Context>,
    variables: BTreeMap<String, Context>,
    addresses: BTreeMap<String, Context>,
    stubs: BTreeMap<String, Context>,
    /// Constants and functions of all kinds share a namespace.
    values: RustNamespace,
    stub_names: RustNamespace,
    clashing_types: Rc<BTreeSet<TypeId>>,
}

/// Where a type is written, since that decides how it finds its parts.
#[derive(Clone, Copy)]
pub struct TypePaths {
    aliases: &'static str,
    ffi: &'static str,
}

pub const IN_TEST: TypePaths = TypePaths { aliases: "c::", ffi: "" };
const IN_NAMES: TypePaths = TypePaths { aliases: "crate::c::", ffi: "std::ffi::" };

impl Shim {
    pub fn new(types: &Types) -> Self {
        Self { clashing_types: Rc::new(clashing_types(types)), ..Self::default() }
    }

    fn require_no_clash(&self, ty: TypeId) -> InRust<()> {
        if self.clashing_types.contains(&ty) {
            return Err(NeedsC("the names of a struct's fields"));
        }
        Ok(())
    }

    /// The name of the function that runs a test whose body is in C.
    pub fn test(&mut self, own: &str) -> String {
        self.values.claim(&symbol(&format!("test_{own}")), &format!("test {own}"))
    }

    pub fn has_stubs(&self) -> bool {
        !self.stubs.is_empty()
    }

    pub fn context(&self) -> Context {
        let list = |items: &BTreeMap<String, Context>| Vec::from_iter(items.values().cloned());
        let types = self.types.iter().map(|(name, declaration)| context! { name, declaration });
        context! {
            types => Vec::from_iter(types),
            constants => list(&self.constants),
            functions => list(&self.functions),
            variables => list(&self.variables),
            addresses => list(&self.addresses),
            stubs => list(&self.stubs),
        }
    }

    pub fn ty(&mut self, types: &Types, ty: TypeId, paths: TypePaths) -> InRust {
        self.require_no_clash(ty)?;
        let name = types[ty].name.as_deref();
        if let Some(known) = name.and_then(primitive) {
            return Ok(format!("{}{known}", if known.starts_with("c_") { paths.ffi } else { "" }));
        }
        match (name, &types[ty].kind) {
            (None, Kind::Pointer(to)) if types.signature(ty).is_none() => {
                let access = if types[*to].is_const { "const" } else { "mut" };
                Ok(format!("*{access} {}", self.ty(types, *to, paths)?))
            }
            (None, Kind::Array { element, len: Some(len) }) => {
                Ok(format!("[{}; {len}]", self.ty(types, *element, paths)?))
            }
            (_, Kind::Array { len: None, .. }) => Err(NeedsC("an array of unknown length")),
            _ => {
                let spelling = name.unwrap_or("callback");
                let words = spelling.split(|c| !is_identifier_char(c));
                let words = words.filter(|word| !["", "struct", "union", "enum"].contains(word));
                let declare = |alias: &str| match name {
                    Some(name) => Some(format!("{name} {alias}")),
                    None => types.declare(types[ty].plain, alias),
                };
                let alias = self.alias(&Vec::from_iter(words).join("_"), declare)?;
                Ok(format!("{}{alias}", paths.aliases))
            }
        }
    }

    fn alias(&mut self, wanted: &str, declare: impl Fn(&str) -> Option<String>) -> InRust {
        let declaration = |name: &str| declare(&format!("evocov_rust_type_{name}"));
        declaration(wanted).ok_or(NeedsC("a type without a name"))?;
        Ok(evocov_model::free_name(&identifier(wanted), "_", |name| {
            !["shim", "stubs"].contains(&name.as_str())
                && declaration(name).is_some_and(|declared| {
                    *self.types.entry(name.clone()).or_insert(declared.clone()) == declared
                })
        }))
    }

    /// An enum constant or a macro, whose value is that of the expression `in_c`.
    pub fn constant(&mut self, own: &str, in_c: &str, is_signed: bool, bits: u32) -> String {
        let name = self.values.claim(&symbol(own), own);
        let ty = format!("__{}INT{bits}_TYPE__", if is_signed { "" } else { "U" });
        self.constants.insert(name.clone(), context! { name => &name, own => in_c, type => ty });
        format!("c::{name}")
    }

    /// A function that takes these of the callable's parameters. A variadic one gets several.
    pub fn function(&mut self, types: &Types, callable: &Callable, parameters: &[usize]) -> InRust {
        let mut name = callable.declaration.shown_name().to_owned();
        for (parameter, _) in
            parameters[callable.declared_count..].iter().map(|at| &callable.parameters[*at])
        {
            let (_, type_words) = parameter.name.split_once('_').unwrap_or_default();
            name = format!("{name}_{type_words}");
        }
        let own = callable.called_name();
        let name = self.values.claim(&symbol(&name), &format!("{own}{parameters:?}"));
        let tys = parameters.iter().map(|index| &callable.parameters[*index]).map(|(_, ty)| *ty);
        for ty in tys.clone().chain([callable.result]) {
            require_passable(types, ty)?;
            self.require_no_clash(ty)?;
        }
        let mut arguments =
            Vec::from_iter((1..=parameters.len()).map(|number| format!("evocov_{number}")));
        let list = tys.zip(&arguments).map(|(ty, name)| types.declare(ty, name));
        let head = list.collect::<Option<Vec<_>>>().and_then(|list| {
            let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
            types.declare(types[callable.result].plain, &format!("evocov_rust_call_{name}({list})"))
        });
        let head = head.ok_or(NeedsC("a type without a name"))?;
        if callable.va_list.is_some() && callable.declared_count == 0 {
            arguments.insert(0, "0".to_owned());
        }
        let has_result = !types.is_void(callable.result);
        self.functions
            .insert(name.clone(), context! { name => &name, own, head, has_result, arguments });
        Ok(format!("c::{name}"))
    }

    /// A call that gives a reference to it.
    pub fn variable(&mut self, types: &Types, own: &str, ty: TypeId) -> InRust {
        let own = if own == ERRNO { "errno" } else { own };
        let name = self.values.claim(&symbol(own), own);
        self.require_no_clash(ty)?;
        let ty = match types.spell(ty) {
            Some(_) => self.ty(types, ty, IN_NAMES)?,
            None => self.alias(&format!("type_of_{name}"), |alias| {
                Some(format!("__typeof__({own}) {alias}"))
            })?,
        };
        self.variables.insert(name.clone(), context! { name => &name, own, type => ty });
        Ok(format!("c::{name}()"))
    }

    /// A function that gives a function's address, as any kind of pointer.
    pub fn address(&mut self, own: &str) -> String {
        let name = self.values.claim(&symbol(&format!("address_of_{own}")), &format!("&{own}"));
        self.addresses.insert(name.clone(), context! { name => &name, own });
        format!("c::{name}")
    }

    pub fn stub(&mut self, scope: &Scope, own: &str) -> String {
        let (name, types) = (self.stub_names.claim(&symbol(own), own), &scope.types);
        let signature = scope.stub(own).and_then(|(_, stub)| stub.signature.as_ref());
        let result = signature.map(|signature| signature.result).filter(|ty| types[*ty].size > 0);
        // Without its type, a stub can still be counted.
        let ty = result.and_then(|ty| self.ty(types, ty, IN_NAMES).ok()).unwrap_or("()".to_owned());
        self.stubs.insert(name.clone(), context! { name => &name, own, type => ty });
        format!("stubs::{name}")
    }
}

/// Rust must know a value's type well enough to put it in the right registers.
pub fn require_passable(types: &Types, ty: TypeId) -> InRust<()> {
    match &types[ty].kind {
        Kind::Float if types[ty].size > 8 => Err(NeedsC("long double")),
        Kind::Complex(_) => Err(NeedsC("a complex number")),
        Kind::Opaque => Err(NeedsC("a vector or another built-in type")),
        Kind::Array { len: None | Some(0), .. } => Err(NeedsC("a copy of a flexible array")),
        Kind::Array { element, .. } => require_passable(types, *element),
        Kind::Record(id) => {
            types.record(*id).fields.iter().try_for_each(|field| require_passable(types, field.ty))
        }
        _ => Ok(()),
    }
}
