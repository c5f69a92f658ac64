//! Which file of a crate uses which items of another: a small resolver of Rust's paths.
//!
//! A path is followed through `use` lines, renamings and globs to the file that defines the item,
//! so a re-export hides nothing. Calls of methods are not seen, since they need types.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

use crate::tidy::source::{ModuleFile, ModulePath, is_test_only, type_name};

/// Re-exports are followed this far. Globs may refer to each other, so there must be a limit.
const MAX_DEPTH: usize = 8;

/// For each file, the other files that it uses, and the items. A file is its place in the crate.
pub type Imports = Vec<BTreeMap<usize, BTreeSet<String>>>;

/// A path as the source spells it: `["super", "archive", "Archive"]`.
type WrittenPath = Vec<String>;

/// The names that a module defines, imports and mentions.
#[derive(Default)]
struct Namespace {
    file: usize,
    defined: BTreeSet<String>,
    imported: BTreeMap<String, WrittenPath>,
    globs: Vec<WrittenPath>,
    mentioned: BTreeSet<WrittenPath>,
}

/// Where a path leads: to an item of a module, or to the module itself.
struct Resolved {
    module: ModulePath,
    item: Option<String>,
}

#[derive(Default)]
struct Resolver {
    modules: BTreeMap<ModulePath, Namespace>,
}

pub fn imports(files: &[ModuleFile]) -> Imports {
    let mut resolver = Resolver::default();
    for (index, file) in files.iter().enumerate() {
        resolver.add_module(index, &file.module, &file.source.syntax.items);
    }
    let mut imports: Imports = vec![BTreeMap::new(); files.len()];
    for (module, namespace) in &resolver.modules {
        for path in &namespace.mentioned {
            let Some(resolved) = resolver.resolve(module, path, 0) else { continue };
            let defining_file = resolver.modules[&resolved.module].file;
            if let Some(item) = resolved.item
                && defining_file != namespace.file
            {
                imports[namespace.file].entry(defining_file).or_default().insert(item);
            }
        }
    }
    imports
}

impl Resolver {
    fn add_module(&mut self, file: usize, module: &[String], items: &[Item]) {
        let mut namespace = Namespace { file, ..Namespace::default() };
        for item in items {
            if is_test_only(item) {
                continue;
            }
            if let Item::Mod(declaration) = item {
                if let Some((_, inner)) = &declaration.content {
                    let child = [module, &[declaration.ident.to_string()]].concat();
                    self.add_module(file, &child, inner);
                }
                continue;
            }
            let name = match item {
                Item::Const(item) => Some(&item.ident),
                Item::Fn(item) => Some(&item.sig.ident),
                Item::Macro(item) => item.ident.as_ref(),
                Item::Static(item) => Some(&item.ident),
                _ => type_name(item),
            };
            namespace.defined.extend(name.map(ToString::to_string));
            namespace.visit_item(item);
        }
        self.modules.insert(module.to_vec(), namespace);
    }

    /// `None` for a path that leaves the crate, or that names a local variable.
    fn resolve(&self, from: &[String], path: &[String], depth: usize) -> Option<Resolved> {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => module.clear(),
                "self" => {}
                "super" => module.truncate(module.len().checked_sub(1)?),
                _ => {
                    let is_last = index + 1 == path.len();
                    let found = self.look_up(&module, name, is_last, depth)?;
                    if found.item.is_some() {
                        return Some(found);
                    }
                    module = found.module;
                }
            }
        }
        Some(Resolved { module, item: None })
    }

    /// A function may be named like a module. Only the last name of a path can mean the function.
    fn look_up(
        &self,
        module: &[String],
        name: &str,
        is_last: bool,
        depth: usize,
    ) -> Option<Resolved> {
        if depth > MAX_DEPTH {
            return None;
        }
        let namespace = self.modules.get(module)?;
        let child = [module, &[name.to_owned()]].concat();
        let as_child = self.modules.get(&child).map(|_| Resolved { module: child, item: None });
        if as_child.is_some() && !is_last {
            return as_child;
        }
        if namespace.defined.contains(name) {
            return Some(Resolved { module: module.to_vec(), item: Some(name.to_owned()) });
        }
        if let Some(path) = namespace.imported.get(name) {
            return self.resolve(module, path, depth + 1).or(as_child);
        }
        if as_child.is_some() {
            return as_child;
        }
        for glob in &namespace.globs {
            // A glob of another crate, such as `rayon::prelude::*`, cannot lead to itself.
            if glob.first().is_some_and(|first| first == name) {
                continue;
            }
            if let Some(Resolved { module, item: None }) = self.resolve(module, glob, depth + 1)
                && let Some(found) = self.look_up(&module, name, is_last, depth + 1)
            {
                return Some(found);
            }
        }
        None
    }
}

impl Namespace {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(step) => self.add_use(&extended(&step.ident), &step.tree),
            UseTree::Group(group) => {
                for branch in &group.items {
                    self.add_use(prefix, branch);
                }
            }
            UseTree::Glob(_) => self.globs.push(prefix.to_vec()),
            UseTree::Name(leaf) if leaf.ident == "self" => {
                self.import(prefix.last().cloned().unwrap_or_default(), prefix.to_vec());
            }
            UseTree::Name(leaf) => self.import(leaf.ident.to_string(), extended(&leaf.ident)),
            UseTree::Rename(leaf) => self.import(leaf.rename.to_string(), extended(&leaf.ident)),
        }
    }

    fn import(&mut self, name: String, path: WrittenPath) {
        self.mentioned.insert(path.clone());
        self.imported.insert(name, path);
    }

    /// The arguments of a macro have no syntax tree, so paths are picked from their tokens.
    fn add_paths_among(&mut self, tokens: TokenStream) {
        let mut path = WrittenPath::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => {
                    path.push(name.to_string());
                    self.mentioned.insert(path.clone());
                }
                TokenTree::Ident(name) => path = vec![name.to_string()],
                TokenTree::Group(group) => self.add_paths_among(group.stream()),
                _ => path.clear(),
            }
            colons = 0;
        }
    }
}

impl Visit<'_> for Namespace {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentioned.insert(path.segments.iter().map(|step| step.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add_paths_among(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    /// `pub(in crate::mutate)` names a module, but uses nothing of it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
