//! A C++ unit as the rest of evocov sees it: each way to call it has a signature in C.
//!
//! An object is a *handle*, a pointer to an opaque record that only an earlier call can give. A value
//! of a standard type has an *image*, which is plain C data that the worker converts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use crate::identifiers::identifier;
use crate::types::{TypeId, Types};

/// The name of a class or a function without its scopes, parameters and template arguments.
pub fn unqualified(name: &str) -> &str {
    let head = name.split(['(', '<']).next().unwrap_or(name);
    head.rsplit("::").next().unwrap_or(head)
}

/// Whether a function goes by this name, which may leave out its outer scopes.
pub fn goes_by(function: &str, name: &str) -> bool {
    let head = function.split(['(', '<']).next().unwrap_or(function);
    head.strip_suffix(name).is_some_and(|scopes| scopes.is_empty() || scopes.ends_with("::"))
}

/// The name of a field in the image of a variant.
pub fn alternative(index: usize) -> String {
    format!("alternative_{index}")
}

/// How the name of a trap starts that is an exception. Its type follows, and then `: ` and its message if it has one.
pub const THROWN: &str = "throw ";

/// What is passed of a container for an iterator.
pub const FIRST_ITEM: &str = "begin()";
/// The accessor of a fake that tells which calls it has had.
pub const CALL_LOG: &str = "calls()";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cxx {
    pub classes: Vec<Class>,
    /// Each function that has a thunk, by the name of its declaration.
    pub members: BTreeMap<String, Member>,
    /// The variables in which the worker puts what the accessors of an object give.
    pub views: BTreeMap<String, (usize, Whose)>,
    /// For methods and functions in namespaces that the unit imports: the names of their declarations in C, which
    /// become stubs if no unit defines them.
    pub stub_names: BTreeMap<String, String>,
    /// The symbols of the inline functions whose bodies the unit has. Another unit may see only their declarations.
    pub inline_symbols: BTreeSet<String>,
    /// The instances of templates that the unit has been given, because the settings name them or by a guess.
    pub instances: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    pub spelling: String,
    /// Its name as an identifier.
    pub id: String,
    /// Its public bases, direct or not.
    pub bases: Vec<usize>,
    /// One for each field of `view`.
    pub accessors: Vec<Accessor>,
    pub view: Option<TypeId>,
    /// A fake, a stream or a standard value: only the test has such an object.
    pub is_the_tests: bool,
    /// Its destructor may abort, as one does that asserts a state. A test may then have to leave the object alive.
    pub may_trap_at_end: bool,
    /// The source text that defines it, if it is a fake.
    pub definition: Option<String>,
    /// The symbols that an object of it needs from other units: its destructor's and its virtual functions'.
    pub imports: Vec<String>,
}

/// So many accessors of a class are asserted whatever they give. Further ones are if they say something new.
pub const USUAL_ACCESSORS: usize = 8;

/// An observer: a getter or a public field whose value tests assert.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accessor {
    /// Such as `size()` or `count`; empty for the object itself.
    pub member: String,
    pub shape: Shape,
}

/// Which object a view is of, after the last call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Whose {
    Receiver,
    Result,
    /// The first further handle that the call may change.
    Argument,
    /// The last of its class that the test has made.
    Made,
}

/// One way for a test to call into the unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub how: How,
    /// For the names of tests, such as `Ring_push`.
    pub id: String,
    /// One for each parameter of the declaration, with the receiver first.
    pub inputs: Vec<Shape>,
    pub output: Shape,
    /// The inputs that are values to which it may keep a reference. They last as long as the test.
    pub kept: Vec<usize>,
    /// The `Form::Slot` in which it leaves its output, if that is not its result.
    pub output_slot: Option<usize>,
    /// The inputs for which it is passed a member of the object, such as `data()`, and not the object.
    pub parts: BTreeMap<usize, String>,
    /// The function that it calls, unless evocov has added it. Several members may call one.
    pub function: Option<String>,
    /// The other functions that a virtual call of it may run.
    pub overriders: Vec<String>,
    pub is_pure_virtual: bool,
    /// Only a function that the unit defines and that is no template has this, and so may have a contract.
    pub forwarding: Option<Forwarding>,
    /// The function that asserts its contract. Tests call that in its place or, for a constructor, on the new object.
    pub wrapper: Option<String>,
    /// Its arguments must have their exact types.
    pub is_overloaded: bool,
    /// Another unit must define it.
    pub is_imported: bool,
    pub unsupported: Option<String>,
}

/// What it takes to write a function that passes its parameters on to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forwarding {
    /// One for each input of the member. A constructor has only one, for the new object.
    pub parameters: Vec<ForwardedParameter>,
    /// The spelling of the result's type.
    pub result: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForwardedParameter {
    pub name: String,
    pub declaration: String,
    /// The expression that passes it on.
    pub argument: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum How {
    /// A free or static function, with its qualified name.
    Function(String),
    Method(String),
    /// Its operands are all the inputs.
    Operator(String),
    /// A conversion operator to this type.
    Conversion(String),
    Constructor,
    /// A constructor in a `new` expression, for a callee that deletes the object.
    New,
    Delete,
    /// A method that adds an item to a container or a script of the test's.
    Appender(String),
    /// A standard value, for a parameter that may change it.
    Value,
    Setter {
        field: String,
        is_private: bool,
    },
}

/// A type of C++, and the image that stands for its values in the worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    /// Of the C++ type, without reference or const; for a handle, that of its class.
    pub spelling: String,
    pub image: TypeId,
    pub form: Form,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Form {
    /// No value, or none that is observed.
    Unseen,
    /// It is its own image.
    Plain,
    /// A reference to what is plain; the image is a pointer.
    Reference,
    /// The image is a `const char *`.
    Text,
    /// As an input, a pointer to all of an array; as an output, a `size` and such a pointer.
    Sequence {
        item: Box<Shape>,
        is_span: bool,
        is_indexed: bool,
    },
    Array(Box<Shape>, u64),
    /// The image is a pointer. A smart pointer to a value `is_boxed`.
    Optional {
        item: Box<Shape>,
        is_boxed: bool,
    },
    Tuple(Vec<Shape>),
    /// The image has an `index`, and then each alternative or, as an output, a pointer to it.
    Variant(Vec<Shape>),
    /// One of these expressions. The image is a number, whose remainder chooses.
    Choice(Vec<String>),
    /// A member of the object of the input before, such as its `size()`. Its image is unused.
    Beside(String),
    /// An object within a standard value, by its public fields or, if it `is_constructed`, a constructor's arguments.
    Parts {
        parts: Vec<Accessor>,
        is_constructed: bool,
    },
    /// A pointer or a smart pointer that starts as null, in which the call leaves an object. Its image is unused.
    Slot {
        is_addressed: bool,
    },
    /// A `std::chrono::duration`, whose image is its count.
    Duration(Box<Shape>),
    /// The image points to its successive results.
    Callback {
        result: Box<Shape>,
        parameters: String,
    },
    Handle(Handle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handle {
    pub class: usize,
    pub holding: Holding,
    pub is_const: bool,
}

/// How an object is passed or returned. The worker's `objects.c` has the same, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holding {
    Pointer,
    Reference,
    Value,
    Unique,
    Shared,
    Moved,
}

impl Shape {
    pub fn handle(&self) -> Option<Handle> {
        if let Form::Handle(handle) = self.form { Some(handle) } else { None }
    }
}

impl Handle {
    pub fn may_be_null(self) -> bool {
        matches!(self.holding, Holding::Pointer | Holding::Unique | Holding::Shared)
    }
}

impl Class {
    /// What a test calls an object of it.
    pub fn variable(&self) -> String {
        let (letters, mut name) = (Vec::from_iter(self.id.chars()), String::new());
        for (at, letter) in letters.iter().enumerate() {
            let is_lower =
                |at: usize| letters.get(at).is_some_and(|character| character.is_lowercase());
            let starts_word = at > 0
                && letter.is_uppercase()
                && letters[at - 1] != '_'
                && (is_lower(at - 1) || is_lower(at + 1));
            name.extend(starts_word.then_some('_').into_iter().chain(letter.to_lowercase()));
        }
        name
    }
}

impl Cxx {
    /// Whether what a call gives can be passed for a parameter.
    pub fn fits(&self, given: Handle, wanted: Handle) -> bool {
        let is_owned = !matches!(wanted.holding, Holding::Unique | Holding::Shared)
            || [Holding::Value, wanted.holding].contains(&given.holding);
        is_owned
            && (wanted.is_const || !given.is_const)
            && (given.class == wanted.class
                || self.classes[given.class].bases.contains(&wanted.class))
    }

    pub fn class_of(&self, types: &Types, pointer: TypeId) -> Option<&Class> {
        Some(&self.classes[types.as_record(types.pointee(pointer)?)?.class?])
    }
}

impl Member {
    /// Whether evocov has guessed what some parameter is for: a place for an object, or a range.
    pub fn has_guessed_input(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input.form, Form::Slot { .. }))
            || self.parts.values().any(|part| part == FIRST_ITEM)
    }

    pub fn has_receiver(&self) -> bool {
        matches!(
            self.how,
            How::Method(_) | How::Conversion(_) | How::Setter { .. } | How::Appender(_)
        )
    }

    /// Whether a test may have to delete the object that it gives.
    pub fn gives_raw_pointer(&self) -> bool {
        self.output.handle().is_some_and(|handle| handle.holding == Holding::Pointer)
    }

    pub fn constructs(&self) -> bool {
        matches!(self.how, How::Constructor | How::New)
    }

    /// Whether it does no more than put a value into its object.
    pub fn fills(&self) -> bool {
        matches!(self.how, How::Setter { is_private: false, .. } | How::Appender(_))
    }

    /// The number of the input that `Whose::Receiver` or `Whose::Argument` stands for.
    pub fn changed(&self, whose: Whose) -> Option<usize> {
        let is_changed = |at: &usize| {
            self.inputs[*at].handle().is_some_and(|handle| {
                !handle.is_const && matches!(handle.holding, Holding::Pointer | Holding::Reference)
            })
        };
        let first = usize::from(self.has_receiver() || matches!(self.how, How::Operator(_)))
            .min(self.inputs.len());
        if whose == Whose::Receiver { 0..first } else { first..self.inputs.len() }.find(is_changed)
    }
}
