//! Test doubles: a subclass for each interface, and a class with a static method for each function that
//! the code is passed. A test scripts their results, and asserts their calls.

use std::collections::HashSet;

use clang_sys::*;
use evocov_model::cxx::{
    Accessor, CALL_LOG, Form, ForwardedParameter, Holding, How, Shape, identifier,
};
use evocov_model::free_name;
use evocov_templates::{Context, Template, context};

use super::names::{forwarded, spelling};
use super::records::{bases, has_default_constructor, members, with_bases};
use super::scripts::FakedMethod;
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;
use crate::lower::inventory::layout_hash;

/// A fake can throw so many of the types that the unit catches.
const MOST_EXCEPTIONS: usize = 4;

impl<'a> Lowerer<'a> {
    /// Adds a fake for the class `base`, if that is an interface.
    pub(super) fn add_fake(&mut self, base: usize) {
        let Some(ty) = self.cxx.classes[base].ty else { return };
        let overridden = methods_to_override(ty);
        if overridden.is_empty() {
            return;
        }
        let interface = self.model().classes[base].clone();
        let (class, name) = self.add_fake_class(&interface.id);
        let (mut methods, mut accessors, mut fields) = (Vec::new(), Vec::new(), HashSet::new());
        for method in overridden {
            let field =
                free_name(&identifier(&method.name()), "_", |name| fields.insert(name.clone()));
            let shape = self.number("int", 4, true);
            accessors.push(Accessor { member: format!("{field}_calls"), shape });
            let method = FakedMethod {
                name: method.name(),
                field,
                ty: method.ty(),
                parameter_names: method.parameters().into_iter().map(Cursor::name).collect(),
                is_const: method.is_const_method(),
            };
            methods.push(self.fake_method(class, &method));
        }
        accessors.push(self.call_log());
        self.set_accessors(class, accessors);

        let inherited = self.add_fakes_constructor(class, ty);
        let is_called = |member: Cursor| match inherited {
            Some(own) => own.identity() == member.identity(),
            None => member.is_default_constructor(),
        };
        let constructors = self.undefined_members(ty, is_called);
        let parameters = inherited.map(Cursor::parameters).unwrap_or_default();
        let forwarded = Vec::from_iter(parameters.into_iter().enumerate().map(|(at, own)| {
            let ForwardedParameter { declaration, argument, .. } =
                forwarded(own.ty(), &own.name(), at);
            context! { declaration, argument }
        }));
        let exceptions = self.add_exceptions(class);
        let values = context! { name, base => interface.spelling, methods, forwarded, exceptions };
        let fake = &mut self.model().classes[class];
        fake.imports = [interface.imports, constructors].concat();
        fake.definition = Some(Template::Fake.render(values));
        fake.bases = [vec![base], interface.bases].concat();
    }

    /// The object whose method `call` is passed for a parameter, if that takes a function.
    pub(super) fn function_fake(&mut self, ty: ClangType<'a>, parameter: &str) -> Option<Shape> {
        let function = if ty.kind() == CXType_FunctionProto { ty } else { ty.pointee() };
        if function.kind() != CXType_FunctionProto
            || function.is_variadic()
            || ty.kind() == CXType_MemberPointer
        {
            return None;
        }
        let key = (parameter.to_owned(), spelling(function));
        let class = match self.cxx.function_fakes.get(&key) {
            Some(known) => *known,
            None => self.add_function_fake(function, parameter),
        };
        self.cxx.function_fakes.insert(key, class);
        let may_be_null = ty.kind() != CXType_LValueReference;
        Some(self.handle(
            class,
            if may_be_null { Holding::Pointer } else { Holding::Reference },
            false,
        ))
    }

    fn add_function_fake(&mut self, function: ClangType<'a>, parameter: &str) -> usize {
        let capitalised = |word: &str| {
            let mut letters = word.chars();
            String::from_iter(
                letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters),
            )
        };
        let (class, name) =
            self.add_fake_class(&String::from_iter(parameter.split('_').map(capitalised)));
        let method = FakedMethod {
            name: parameter.to_owned(),
            field: "call".to_owned(),
            ty: function,
            parameter_names: Vec::new(),
            is_const: false,
        };
        let method = self.fake_method(class, &method);
        let definition = Template::FunctionFake.render(context! { name, method });
        self.model().classes[class].definition = Some(definition);
        let log = self.call_log();
        self.set_accessors(class, vec![log]);
        self.add_constructor(class, How::Constructor, Vec::new());
        class
    }

    fn add_fake_class(&mut self, subject: &str) -> (usize, String) {
        let preferred = format!("Fake{subject}");
        let name = free_name(&preferred, "", |name| self.code.identifiers.insert(name.clone()));
        let class = self.add_class(&name, &name, None);
        self.model().classes[class].is_the_tests = true;
        (class, name)
    }

    fn call_log(&mut self) -> Accessor {
        let shape = Shape { form: Form::Plain, ..self.text("const char *") };
        Accessor { member: CALL_LOG.to_owned(), shape }
    }

    /// Returns the constructor of the interface that it passes its arguments on to, if it needs any.
    fn add_fakes_constructor(&mut self, class: usize, ty: ClangType<'a>) -> Option<Cursor<'a>> {
        let mut all = members(ty.declaration());
        all.retain(|own| {
            own.kind() == CXCursor_Constructor
                && !own.is_private()
                && !own.is_deleted()
                && !own.is_copy_constructor()
                && !own.is_move_constructor()
        });
        if all.is_empty() || all.iter().any(|own| own.is_default_constructor()) {
            self.add_constructor(class, How::Constructor, Vec::new());
            return None;
        }
        all.sort_by_key(|own| own.parameters().len());
        all.into_iter().find(|own| self.add_constructor_like(class, *own))
    }

    /// Lets a test name the call that throws each exception which the unit catches.
    fn add_exceptions(&mut self, class: usize) -> Vec<Context> {
        let mut thrown =
            Vec::from_iter(self.cxx.caught.iter().filter_map(|ty| self.exception(*ty)));
        thrown.sort();
        thrown.dedup();
        thrown.truncate(MOST_EXCEPTIONS);
        let mut exceptions = Vec::new();
        for (name, expression) in thrown {
            let (field, number) = (format!("call_that_throws_{name}"), self.number("int", 4, true));
            self.add_setter(class, &field, number, false);
            exceptions.push(context! { field, expression });
        }
        exceptions
    }

    /// The name of an exception that a handler of this type catches, and an expression for one.
    fn exception(&self, caught: ClangType) -> Option<(String, String)> {
        let caught = caught.canonical();
        let ty = if caught.kind() == CXType_LValueReference { caught.pointee() } else { caught };
        let record = ty.declaration();
        if ty.kind() == CXType_Invalid || spelling(record.ty()) == "std::exception" {
            let has_errors = self.source.macros.contains("_GLIBCXX_STDEXCEPT");
            let error = ("runtime_error".to_owned(), "std::runtime_error(\"fake\")".to_owned());
            let has_exception = ty.kind() != CXType_Invalid;
            let other =
                if has_exception { ("exception", "std::exception()") } else { ("int", "0") };
            return Some(if has_errors { error } else { (other.0.to_owned(), other.1.to_owned()) });
        }
        // A file of public tests has the fake too.
        let layouts = &self.options.public_file.inventory.layouts;
        if !self.is_system(record) && !layouts.contains_key(&layout_hash(record.definition()?)) {
            return None;
        }
        let argument = |ty: ClangType| match spelling(ty).as_str() {
            "const char *" | "const std::string &" | "std::string" => Some("\"fake\"".to_owned()),
            _ if (CXType_Bool..=CXType_Double).contains(&ty.canonical().kind()) => {
                Some("0".to_owned())
            }
            text => (ty.canonical().kind() == CXType_Enum).then(|| format!("{text}()")),
        };
        let mut constructors = members(record).into_iter();
        let inherits = members(record).iter().any(|own| own.kind() == CXCursor_UsingDeclaration);
        let arguments = match has_default_constructor(ty) {
            true if inherits => vec!["\"fake\"".to_owned()],
            true => Vec::new(),
            false => constructors.find_map(|own| {
                let is_usable = own.kind() == CXCursor_Constructor && own.is_public();
                let arguments = own.ty().parameters().into_iter().map(argument);
                if is_usable { arguments.collect::<Option<Vec<_>>>() } else { None }
            })?,
        };
        let expression = format!("{}({})", spelling(record.ty()), arguments.join(", "));
        (!record.is_abstract()).then(|| (identifier(&record.name()), expression))
    }
}

/// The methods that a fake defines: the pure ones of an abstract class, or the virtual ones of a
/// class without fields and bases. Any other class, or a template's instance, gets no fake.
fn methods_to_override(ty: ClangType) -> Vec<Cursor> {
    let is_abstract = ty.declaration().is_abstract();
    let is_interface = is_abstract || (ty.fields().is_empty() && bases(ty).is_empty());
    if !is_interface || ty.declaration().pattern().is_some() {
        return Vec::new();
    }
    let mut methods = Vec::new();
    let mut overridden = HashSet::new();
    for method in with_bases(ty).flat_map(|owner| members(owner.declaration())) {
        if method.kind() != CXCursor_CXXMethod {
            continue;
        }
        let is_wanted = if is_abstract { method.is_pure_virtual() } else { method.is_virtual() };
        if is_wanted && overridden.insert(method.identity()) {
            methods.push(method);
        }
        overridden.extend(method.overridden().into_iter().map(Cursor::identity));
    }
    methods
}
