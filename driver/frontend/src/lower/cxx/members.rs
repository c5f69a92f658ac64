//! Makes a member of each function of a C++ unit: how a test calls it, and its signature in C.

use std::collections::BTreeMap;

use clang_sys::*;
use evocov_analysis::names;
use evocov_model::case::{is_identifier, is_identifier_char};
use evocov_model::code::{Declaration, Parameter, SUBJECT_MAIN};
use evocov_model::cxx::{
    Form, ForwardedParameter, Forwarding, Holding, How, Member, Shape, identifier,
};
use evocov_model::types::{Kind, Signature};

use super::lifetimes::may_keep;
use super::names::{forwarded, function_id, qualified_name, short_name, spelling};
use super::records::is_move_only;
use super::{FunctionEntity, Passing, is_record};
use crate::clang::Cursor;
use crate::lower::Lowerer;

/// The name of the parameter that stands for `this`.
const RECEIVER: &str = "self";

/// What is passed to a function like `printf`. None of these takes a further argument.
const FORMATS: [&str; 4] = ["\"\"", "\"text\"", "\"line\\n\"", "\"100%%\""];

/// How a test calls a member.
struct CallPlan {
    how: How,
    inputs: Vec<NamedShape>,
    output: Shape,
    kept: Vec<usize>,
    output_slot: Option<usize>,
    parts: BTreeMap<usize, String>,
}

impl CallPlan {
    fn new(how: How, inputs: Vec<NamedShape>, output: Shape) -> Self {
        Self { how, inputs, output, kept: Vec::new(), output_slot: None, parts: BTreeMap::new() }
    }
}

pub(super) struct NamedShape {
    name: String,
    shape: Shape,
}

impl NamedShape {
    pub(super) fn new(name: &str, shape: Shape) -> Self {
        Self { name: name.to_owned(), shape }
    }
}

impl<'a> Lowerer<'a> {
    /// Lowers one function. A template has one body, and a member for each of its instances.
    pub(super) fn entity(&mut self, number: usize) {
        let entity = &self.cxx.entities[number];
        if !self.has_code(entity) {
            return;
        }
        let (cursor, is_overloaded) = (entity.cursor, self.has_rival(entity));
        let name = entity.name.clone();
        let instances = entity.instances.clone();
        let id = function_id(cursor, self.source.unit_path());
        let definition = cursor.definition();
        let call = match instances.as_deref() {
            None => self.call_plan(definition.unwrap_or(cursor)),
            Some([first, ..]) => self.call_plan(*first),
            Some([]) => Err("no call of it shows which instance to test".to_owned()),
        };
        let mut declaration = self.add_member(&name, &id, call, is_overloaded);
        let overriders = self.cxx.entities[number].overriders.iter();
        let overriders = overriders.map(|other| self.cxx.entities[*other].name.clone()).collect();
        let is_fixed = |own: &Cursor| instances.is_none() && !own.ty().is_variadic();
        self.model().members.entry(name.clone()).and_modify(|member| {
            (member.function, member.overriders) = (Some(name.clone()), overriders);
            member.is_pure_virtual = cursor.is_pure_virtual();
            member.forwarding = definition.filter(is_fixed).map(forwarding);
        });
        if instances.is_none()
            && !definition.is_some_and(Cursor::is_inline)
            && !cursor.is_defaulted()
            && cursor.linkage() == CXLinkage_External
        {
            declaration.symbol = cursor.symbol();
            if let Some(member) = self.model().members.get_mut(&name) {
                member.is_imported = definition.is_none() && !cursor.is_pure_virtual();
            }
        }
        if instances.is_none() {
            let is_inline = definition.is_some_and(Cursor::is_inline);
            self.model().inline_symbols.extend(is_inline.then(|| cursor.symbol()));
            self.add_factory(definition.unwrap_or(cursor), &declaration);
        }
        if let Some(definition) = definition
            && let Some(block) = self.block_of(definition)
            && !self.note_if_unread(&declaration, block)
        {
            let has_receiver =
                declaration.parameters.first().is_some_and(|first| first.name == RECEIVER);
            self.define(declaration, definition, block, has_receiver.into());
        } else {
            declaration.is_alias = definition.is_some();
            self.code.declared.insert(name.clone(), declaration);
        }
        for (instance, number) in instances.into_iter().flatten().zip(1..).skip(1) {
            let (call, own) = (self.call_plan(instance), format!("{name} (instance {number})"));
            self.declare_member(&own, &id, call, true);
            self.model().members.entry(own).and_modify(|own| own.function = Some(name.clone()));
        }
    }

    /// A function that leaves an object in a slot is also a member whose output is that object.
    fn add_factory(&mut self, function: Cursor<'a>, declaration: &Declaration) {
        let original = self.code.cxx.members[&declaration.name].clone();
        let is_slot = |input: &Shape| matches!(input.form, Form::Slot { .. });
        let Some(slot) = original.inputs.iter().position(is_slot) else { return };
        let parameter =
            function.parameters()[slot - usize::from(declaration.parameters[0].name == RECEIVER)];
        let Ok(output) = self.shape(parameter.ty().canonical().pointee(), Passing::Out) else {
            return;
        };
        if original.constructs() {
            return;
        }
        let name = format!("{} (giving {})", declaration.name, declaration.parameters[slot].name);
        self.add_twin(declaration, name, Member { output, output_slot: Some(slot), ..original });
    }

    /// Adds another way to call the function of a declaration.
    pub(super) fn add_twin(&mut self, original: &Declaration, name: String, member: Member) {
        let signature =
            Signature { result: member.output.image, ..self.code.signature(original).clone() };
        let twin = Declaration {
            name: name.clone(),
            symbol: if member.is_imported { original.symbol.clone() } else { String::new() },
            ty: self.code.types.add(Kind::Function(signature), 0, None),
            is_alias: false,
            ..original.clone()
        };
        self.model().members.insert(name.clone(), member);
        self.code.declared.insert(name, twin);
    }

    /// Whether a call with as many arguments as the function has parameters might mean another one.
    fn has_rival(&self, entity: &FunctionEntity) -> bool {
        let (own, name) = (entity.cursor, short_name(entity.cursor));
        let count = own.parameters().len();
        let takes_pointer = matches!(own.ty().parameters()[..], [only] if only.canonical().kind() == CXType_Pointer);
        let is_rival = |other: &FunctionEntity| {
            let (function, parameters) = (other.cursor, other.cursor.parameters());
            let has_default = |own: &Cursor| own.children().iter().any(|part| part.is_expression());
            let copies = function.is_copy_constructor() || function.is_move_constructor();
            other.is_overloaded
                && function.identity() != own.identity()
                && short_name(function) == name
                && qualified_name(function) == qualified_name(own)
                && !(copies && takes_pointer)
                && (other.instances.is_some()
                    || parameters.len() == count
                    || parameters.get(count).is_some_and(has_default))
        };
        entity.instances.is_some()
            || (entity.is_overloaded && self.cxx.entities.iter().any(is_rival))
    }

    /// No compiler has code for a template that nothing uses. But a destructor or a virtual method
    /// is instantiated without any call, once some other member of its class is.
    fn has_code(&self, entity: &FunctionEntity) -> bool {
        let cursor = entity.cursor;
        if cursor.is_deleted() || self.has_specifier(cursor, &["consteval"]) {
            return false;
        }
        if !entity.instances.as_ref().is_some_and(Vec::is_empty) {
            return true;
        }
        let owner = cursor.parent().map(Cursor::identity);
        let is_used_sibling = |other: &FunctionEntity| {
            other.cursor.parent().map(Cursor::identity) == owner
                && other.instances.as_ref().is_some_and(|instances| !instances.is_empty())
        };
        (cursor.kind() == CXCursor_Destructor || cursor.is_virtual())
            && self.cxx.entities.iter().any(is_used_sibling)
    }

    /// The error says why no test can call the function.
    fn call_plan(&mut self, cursor: Cursor<'a>) -> Result<CallPlan, String> {
        let owner = cursor.parent().filter(|parent| is_record(*parent));
        if let Some(reason) = why_uncallable(cursor, owner) {
            return Err(reason.to_owned());
        }
        let is_constructor = cursor.kind() == CXCursor_Constructor;
        let mut inputs = Vec::new();
        if let Some(owner) = owner
            && !is_constructor
            && !cursor.is_static_method()
        {
            let receiver = self.receiver(owner.ty(), cursor.is_const_method());
            let is_rvalue = cursor.ty().spelling().trim_end_matches(" noexcept").ends_with("&&");
            inputs.push(NamedShape::new(RECEIVER, self.moved_if(is_rvalue, receiver)));
        }
        let how = match self.cxx.instance_names.get(&cursor.identity()) {
            Some(name) => How::Function(name.clone()),
            None => call_syntax(cursor, owner, !inputs.is_empty()),
        };
        let mut plan = CallPlan::new(how, inputs, self.unseen());
        self.add_parameters(&mut plan, cursor)?;
        let result = match owner {
            Some(owner) if is_constructor => owner.ty(),
            _ => cursor.ty().result(),
        };
        Ok(CallPlan { output: self.shape(result, Passing::Out).unwrap_or(plan.output), ..plan })
    }

    fn add_parameters(&mut self, plan: &mut CallPlan, function: Cursor<'a>) -> Result<(), String> {
        let mut beside = None;
        for (at, parameter) in function.parameters().into_iter().enumerate() {
            let mut name = parameter.name();
            if !is_identifier(&name) || plan.inputs.iter().any(|known| known.name == name) {
                name = format!("arg{}", at + 1);
            }
            let shape = if let Some(shape) = beside.take() {
                shape
            } else if format_of(function) == Some(at) {
                let (spelling, all) = ("const char *".to_owned(), FORMATS.map(str::to_owned));
                Shape { spelling, form: Form::Choice(all.to_vec()), ..self.unseen_item() }
            } else if let Some(own) = self.passed_part(function, at, &name) {
                plan.parts.insert(plan.inputs.len(), own.part.to_owned());
                beside = own.next;
                own.object
            } else {
                let shape = self
                    .shape(parameter.ty(), Passing::In)
                    .map_err(|reason| format!("parameter `{name}` {reason}"))?;
                let is_value = shape.handle().is_some_and(|own| own.holding == Holding::Value);
                self.moved_if(is_value && is_move_only(parameter.ty()), shape)
            };
            let is_temporary =
                !matches!(shape.form, Form::Handle(_) | Form::Reference | Form::Beside(_));
            if is_temporary && may_keep(function, parameter.ty()) {
                plan.kept.push(plan.inputs.len());
            }
            plan.inputs.push(NamedShape { name, shape });
        }
        Ok(())
    }

    pub(super) fn moved_if(&mut self, is_moved: bool, shape: Shape) -> Shape {
        match shape.handle() {
            Some(handle) if is_moved => self.handle(handle.class, Holding::Moved, false),
            _ => shape,
        }
    }

    pub(super) fn uncallable(&mut self, name: &str, reason: &str) -> Declaration {
        self.add_member(name, &identifier(name), Err(reason.to_owned()), false)
    }

    /// Adds a member that has no body in the unit.
    fn declare_member(
        &mut self,
        name: &str,
        id: &str,
        call: Result<CallPlan, String>,
        is_overloaded: bool,
    ) {
        let declaration = self.add_member(name, id, call, is_overloaded);
        self.code.declared.insert(name.to_owned(), declaration);
    }

    /// Adds a member to the model, and returns its declaration in C.
    fn add_member(
        &mut self,
        name: &str,
        id: &str,
        call: Result<CallPlan, String>,
        is_overloaded: bool,
    ) -> Declaration {
        let unsupported = call.as_ref().err().cloned();
        let CallPlan { how, inputs, output, kept, output_slot, parts } =
            call.unwrap_or_else(|_| {
                CallPlan::new(How::Function(String::new()), Vec::new(), self.unseen())
            });
        let signature = Signature {
            result: output.image,
            parameters: inputs.iter().map(|input| input.shape.image).collect(),
            variadic: false,
            prototyped: true,
        };
        let parameters = Vec::from_iter(inputs.iter().map(|NamedShape { name, .. }| Parameter {
            identifier: name.clone(),
            name: name.clone(),
            array_len: None,
            static_bound: None,
        }));
        // The constructors that copy and move are overloads of one that takes a single object.
        let resembles_copy = how == How::Constructor
            && matches!(&inputs[..], [only] if !matches!(only.shape.form, Form::Plain)
                && only.shape.handle().is_none_or(|own| own.holding != Holding::Pointer));
        let member = Member {
            how,
            id: id.to_owned(),
            inputs: inputs.into_iter().map(|input| input.shape).collect(),
            output,
            kept,
            output_slot,
            parts,
            function: None,
            overriders: Vec::new(),
            is_pure_virtual: false,
            forwarding: None,
            wrapper: None,
            is_overloaded: is_overloaded || resembles_copy,
            is_imported: false,
            unsupported,
        };
        self.model().members.insert(name.to_owned(), member);
        Declaration {
            name: name.to_owned(),
            symbol: String::new(),
            ty: self.code.types.add(Kind::Function(signature), 0, None),
            parameters,
            is_static: false,
            is_system: false,
            never_returns: false,
            has_odd_convention: false,
            is_weak: false,
            is_alias: false,
        }
    }

    /// Adds a constructor that the project does not declare.
    pub(super) fn add_constructor(&mut self, class: usize, how: How, inputs: Vec<NamedShape>) {
        let output = self.handle(class, Holding::Value, false);
        let id = self.model().classes[class].id.clone();
        let name = format!("{}::{id}", output.spelling);
        self.declare_member(&name, &id, Ok(CallPlan::new(how, inputs, output)), false);
    }

    /// Adds a constructor that takes what this one of a base class does, and says whether a test can call that.
    pub(super) fn add_constructor_like(&mut self, class: usize, inherited: Cursor<'a>) -> bool {
        let output = self.handle(class, Holding::Value, false);
        let id = self.model().classes[class].id.clone();
        let name = format!("{}::{id}", output.spelling);
        let mut plan = CallPlan::new(How::Constructor, Vec::new(), output);
        let is_callable = self.add_parameters(&mut plan, inherited).is_ok();
        if is_callable {
            self.declare_member(&name, &id, Ok(plan), false);
        }
        is_callable
    }

    /// Adds a member that passes these arguments to `method`, in order to put an item into an object.
    pub(super) fn add_appender(&mut self, class: usize, method: &str, items: Vec<NamedShape>) {
        let receiver = self.handle(class, Holding::Reference, false);
        let name = format!("{}::{method}", receiver.spelling);
        let inputs = [NamedShape::new(RECEIVER, receiver)].into_iter().chain(items).collect();
        let call = CallPlan::new(How::Appender(method.to_owned()), inputs, self.unseen());
        self.declare_member(&name, &identifier(method), Ok(call), false);
    }

    /// Adds the member that deletes an object. As it takes a constant, no search calls it to prepare a state.
    pub(super) fn add_delete(&mut self, class: usize) {
        let object = self.handle(class, Holding::Pointer, true);
        let name = format!("delete {}", object.spelling);
        let call =
            CallPlan::new(How::Delete, vec![NamedShape::new("object", object)], self.unseen());
        self.declare_member(&name, "delete", Ok(call), false);
    }

    /// Adds a member that assigns to a field.
    pub(super) fn add_setter(&mut self, class: usize, field: &str, shape: Shape, is_private: bool) {
        let receiver = self.handle(class, Holding::Reference, false);
        let name = format!("{}::{field} =", receiver.spelling);
        let how = How::Setter { field: field.to_owned(), is_private };
        let inputs = vec![NamedShape::new(RECEIVER, receiver), NamedShape::new("value", shape)];
        let call = CallPlan::new(how, inputs, self.unseen());
        self.declare_member(&name, field, Ok(call), false);
    }
}

/// The number of the parameter that is the format of a function like `printf`.
fn format_of(function: Cursor) -> Option<usize> {
    let parameters = function.parameters();
    let last = parameters.last()?;
    let is_format = function.ty().is_variadic()
        && spelling(last.ty()) == "const char *"
        && names::is_format(&last.name());
    is_format.then(|| parameters.len() - 1)
}

fn forwarding(function: Cursor) -> Forwarding {
    let mut parameters = Vec::new();
    let owner = function.parent().filter(|owner| is_record(*owner) && !function.is_static_method());
    if let Some(owner) = owner {
        let qualifier = if function.is_const_method() { "const " } else { "" };
        let declaration = format!("{qualifier}{} &{RECEIVER}", spelling(owner.ty()));
        let (name, argument) = (RECEIVER.to_owned(), RECEIVER.to_owned());
        parameters.push(ForwardedParameter { name, declaration, argument });
    }
    if function.kind() != CXCursor_Constructor {
        let own = function.parameters().into_iter().enumerate();
        parameters.extend(own.map(|(at, own)| forwarded(own.ty(), &own.name(), at)));
    }
    Forwarding { parameters, result: spelling(function.ty().result()) }
}

/// `owner` is the function's class, if it has one.
fn why_uncallable(function: Cursor, owner: Option<Cursor>) -> Option<&'static str> {
    if function.kind() == CXCursor_Destructor {
        Some("a destructor runs only as an object ends")
    } else if !function.is_public() || !function.scopes().all(Cursor::is_public) {
        Some("it is not public, so it is reached only through its callers")
    } else if function.ty().is_variadic() && format_of(function).is_none() {
        Some("it takes a variable number of arguments, and no format")
    } else if short_name(function) == SUBJECT_MAIN {
        Some("a whole C++ program is not run")
    } else if function.kind() == CXCursor_Constructor && owner.is_some_and(Cursor::is_abstract) {
        Some("its class is abstract")
    } else {
        None
    }
}

/// How a call of the function is written.
fn call_syntax(function: Cursor, owner: Option<Cursor>, has_receiver: bool) -> How {
    let name = short_name(function);
    let sign = name.strip_prefix("operator").unwrap_or_default();
    // `operator new`, a literal's operator and `operator->` are called by their names.
    let is_operator = !sign.is_empty()
        && !sign.starts_with(is_identifier_char)
        && !sign.starts_with([' ', '"'])
        && !sign.starts_with("->");
    match function.kind() {
        CXCursor_Constructor => How::Constructor,
        CXCursor_ConversionFunction => How::Conversion(spelling(function.ty().result())),
        _ if is_operator => How::Operator(sign.to_owned()),
        _ if has_receiver => How::Method(name),
        // A friend that its class defines is found only through its arguments.
        _ if owner.is_none() && function.lexical_parent().is_some_and(is_record) => {
            How::Function(name)
        }
        _ => How::Function(qualified_name(function)),
    }
}
