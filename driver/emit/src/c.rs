//! The syntax that tests of C and of C++ share: places, values, lists, digests and `#if`.

mod constants;
pub mod digests;
mod expr;
pub mod lists;
mod names;
pub mod numbers;

use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Step, Value};
use evocov_model::code::{ERRNO, FAKE_LIBC};
use evocov_model::difference::toolchain_macro;
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId, Types};
use evocov_plan::{Assertion, ToolchainCase};

use crate::file::Printed;
pub use expr::CExpr;
pub use names::ProjectNames;

/// Prints the expressions of one test, which must have a plan.
#[derive(Clone, Copy)]
pub struct CPrinter<'a> {
    pub bindings: Bindings<'a>,
    /// Every name of the project passes through this on its way into the file.
    pub names: &'a ProjectNames,
}

impl<'a> CPrinter<'a> {
    pub fn types(&self) -> &'a Types {
        &self.bindings.scope.types
    }

    fn has_stdbool(&self) -> bool {
        self.bindings.scope.code.macros.contains("__bool_true_false_are_defined")
    }

    /// `None` for a type that has no name.
    pub fn spell(&self, ty: TypeId) -> Option<String> {
        Some(self.names.spell(&self.types().spell(ty)?))
    }

    /// The declaration of a variable, with `bool` as the source would write it.
    pub fn declare(&self, ty: TypeId, declarator: &str) -> String {
        let declaration = self.types().declare(ty, declarator).expect("the test was checked");
        match declaration.strip_prefix("_Bool ") {
            Some(rest) if self.has_stdbool() => format!("bool {}", self.names.spell(rest)),
            _ => self.names.spell(&declaration),
        }
    }

    pub fn type_of(&self, path: &Path) -> TypeId {
        self.bindings.resolve(path).expect("the test was checked").part.ty
    }

    /// A single object on the heap is held by a pointer, though paths speak of the object.
    fn is_behind_pointer(&self, path: &Path) -> bool {
        let object = self.bindings.object(&path.root);
        object.is_some_and(|object| object.on_heap && object.len.is_none())
    }

    pub fn place(&self, path: &Path) -> String {
        let root = if path.root == ERRNO { "errno" } else { &path.root };
        self.place_from(self.names.spell(root), path)
    }

    /// The place as the target of an assignment.
    pub fn target(&self, path: &Path) -> String {
        let writable = self.bindings.scope.writable.get(path.root.as_str());
        match writable.and_then(|ty| self.spell(*ty)) {
            Some(ty) => {
                self.place_from(format!("WRITABLE({ty}, {})", self.names.spell(&path.root)), path)
            }
            None => self.place(path),
        }
    }

    fn place_from(&self, root: String, path: &Path) -> String {
        let (mut text, mut so_far) = (root, Path::new(&path.root));
        // Whether `text` points to what `so_far` names, rather than being it.
        let mut is_pointer = self.is_behind_pointer(path);
        for step in &path.steps {
            let from = self.bindings.resolve(&so_far).expect("the test was checked");
            let through_pointer =
                from.whole.is_none() && self.types().pointee(from.part.ty).is_some();
            let was_pointer = std::mem::take(&mut is_pointer);
            match (was_pointer, step) {
                (true, _) if is_flag_member(step) => text = format!("FLAG_IS_SET(*{text})"),
                (false, _) if is_flag_member(step) => text = format!("FLAG_IS_SET({text})"),
                (true, Step::Cast(_) | Step::Links(_)) => {
                    text = self.appended(format!("*{text}"), step, None)
                }
                (true, Step::Field(name)) => text = format!("{text}->{}", self.names.member(name)),
                (true, _) => text = self.appended(format!("(*{text})"), step, None),
                (false, Step::Index(0)) if through_pointer => is_pointer = true,
                (false, _) => text = self.appended(text, step, so_far.steps.last()),
            }
            so_far.steps.push(step.clone());
        }
        if is_pointer { format!("*{text}") } else { text }
    }

    /// An expression with one more step, which comes after the step `previous`.
    pub fn appended(&self, text: String, step: &Step, previous: Option<&Step>) -> String {
        let follows_links = matches!(previous, Some(Step::Links(_)));
        match step {
            Step::Cast(spelling) => format!("(({}){text})", self.names.spell(spelling)),
            Step::Links(link) => format!("FOLLOW_LINKS({text}, {}, ", self.names.member(link)),
            Step::Index(count) if follows_links => format!("{text}{count})"),
            Step::Counter(counter) if follows_links => format!("{text}{counter})"),
            Step::Index(index) => format!("{text}[{index}]"),
            Step::Counter(counter) => format!("{text}[{counter}]"),
            Step::Field(name) => format!("{text}.{}", self.names.member(name)),
            Step::Arrow(name) => format!("{text}->{}", self.names.member(name)),
        }
    }

    pub fn address(&self, path: &Path) -> CExpr {
        if let Some(descriptor) = descriptor(path) {
            return CExpr::Postfix(format!("FAKE_FILE({descriptor})"));
        }
        let is_array = self.bindings.object(&path.root).is_some_and(|object| object.len.is_some());
        match path.steps.split_last() {
            Some((Step::Index(0), steps)) => {
                CExpr::Postfix(self.place(&Path { root: path.root.clone(), steps: steps.to_vec() }))
            }
            None if is_array || self.is_behind_pointer(path) => {
                CExpr::Postfix(self.names.spell(&path.root))
            }
            _ => CExpr::AddressOf(self.place(path)),
        }
    }

    /// The address as a pointer of type `ty`, with a cast if it would not convert without a warning.
    pub fn address_as(&self, path: &Path, ty: TypeId) -> CExpr {
        let (types, address) = (self.types(), self.address(path));
        let to = types.pointee(ty).unwrap_or(ty);
        let place = self.bindings.resolve(path).expect("the test was checked");
        let is_const = place.is_read_only || types.is_read_only(place.part.ty);
        let converts = (types.is_read_only(to) || !is_const)
            && (types[to].is_volatile || !types[place.part.ty].is_volatile)
            && (types.is_void(to) || is_compatible(types, to, place.part.ty));
        if converts || descriptor(path).is_some() {
            address
        } else {
            CExpr::Postfix(self.cast(ty, &address.to_string()))
        }
    }

    fn cast(&self, ty: TypeId, pointer: &str) -> String {
        let spelling = self.spell(self.types()[ty].plain);
        format!("({}){pointer}", spelling.as_deref().unwrap_or("void *"))
    }

    /// `value` as something of type `ty`.
    pub fn value(&self, value: &Value, ty: TypeId) -> String {
        let types = self.types();
        let to = types.pointee(ty).unwrap_or(ty);
        match value {
            Value::Int(value) if types[ty].kind == Kind::Bool && self.has_stdbool() => {
                self.names.spell(if *value != 0 { "true" } else { "false" })
            }
            Value::Int(device) if types.pointee(ty).is_some() => {
                self.cast(ty, &format!("0x{device:X}ul"))
            }
            Value::Int(value) => numbers::integer(types, *value, ty).text,
            Value::Float(value) => numbers::real(*value, types[ty].size),
            Value::LongDouble(digits) => numbers::long_double(digits),
            Value::Digest(_) => unreachable!("a digest is no single value"),
            Value::Null | Value::NotNull => "NULL".to_owned(),
            Value::Text(text) if types.is_plain_char(to) || types.is_void(to) => {
                literal::string(text)
            }
            Value::Text(text) => self.cast(ty, &literal::string(text)),
            Value::Address(path) => self.address_as(path, ty).to_string(),
            Value::Name(name) if self.bindings.object(name).is_some() => {
                self.place(&Path::new(name))
            }
            Value::Name(name) if self.bindings.result(name).is_some() => {
                let given = types.pointee(self.type_of(&Path::new(name)));
                let converts = given.is_none_or(|given| {
                    let is_data = types.signature(given).is_none() && !types[given].is_volatile;
                    (types.same(given, to) || (types.is_void(to) && is_data))
                        && (types[to].is_const || !types[given].is_const)
                });
                let name = self.names.spell(name);
                if converts { name } else { self.cast(ty, &name) }
            }
            Value::Name(text) if types.is_integer(ty) => self.constants(text, |constant| constant),
            Value::Name(name) => self.names.spell(name),
            Value::List(parts) => {
                let Kind::Complex(part) = types[ty].kind else {
                    unreachable!("a list is a complex number or is split up")
                };
                let parts = Vec::from_iter(parts.iter().map(|value| self.value(value, part)));
                format!("COMPLEX({}, {})", self.spell(part).unwrap_or_default(), parts.join(", "))
            }
        }
    }

    /// The type of the characters at a place of type `ty` that holds a string.
    pub fn character_type(&self, ty: TypeId) -> TypeId {
        inner_type(self.types(), ty).unwrap_or(ty)
    }
}

/// The assertions of each toolchain under its macro. `print` gives the lines of some assertions.
pub fn per_toolchain(
    cases: &[ToolchainCase],
    otherwise: &[Assertion],
    print: impl Fn(&[Assertion]) -> Printed,
) -> Printed {
    let mut lines = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let directive = if number == 0 { "#if" } else { "#elif" };
        lines.push(format!("{directive} defined {}", toolchain_macro(&case.toolchain)));
        lines.extend(print(&case.assertions)?);
    }
    lines.push("#else".to_owned());
    lines.extend(print(otherwise)?);
    lines.push("#endif".to_owned());
    Ok(lines)
}

/// The member of `atomic_flag`, under the reserved name that only clang's header gives it.
pub fn is_flag_member(step: &Step) -> bool {
    matches!(step, Step::Field(name) if name == "_Value")
}

/// For one of the files of `fake_libc`, which stands for a stream.
fn descriptor(path: &Path) -> Option<u64> {
    match &path.steps[..] {
        [Step::Field(files), Step::Index(descriptor)]
            if path.root == FAKE_LIBC && files == "files" =>
        {
            Some(*descriptor)
        }
        _ => None,
    }
}

/// What a pointer points to, or an array's element.
fn inner_type(types: &Types, ty: TypeId) -> Option<TypeId> {
    match types[ty].kind {
        Kind::Pointer(inner) | Kind::Array { element: inner, .. } => Some(inner),
        _ => None,
    }
}

/// Whether a pointer to `given` converts to a pointer to `wanted` without a warning.
fn is_compatible(types: &Types, wanted: TypeId, given: TypeId) -> bool {
    // Below the first level, qualifiers must agree too.
    types.same(wanted, given)
        && inner_type(types, wanted).zip(inner_type(types, given)).is_none_or(|(wanted, given)| {
            types[wanted].is_const == types[given].is_const && is_compatible(types, wanted, given)
        })
}
