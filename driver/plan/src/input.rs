//! The values that a test passes to its calls.

use evocov_model::case::Value;
use evocov_model::cxx::Holding;
use evocov_model::types::TypeId;

/// A test of C has only `Plain` ones.
#[derive(Clone, Debug, PartialEq)]
pub enum InputValue {
    /// A number, a pointer or a named object, as something of type `ty`.
    Plain {
        value: Value,
        ty: TypeId,
    },
    /// A plain struct or array that is spelled out in place.
    Aggregate {
        ty: TypeId,
        parts: Vec<InputValue>,
    },
    /// What a pointer of type `ty` points to, for a reference.
    Referent {
        pointer: Value,
        ty: TypeId,
    },
    /// A value of a type of the standard library, which has this spelling.
    Library {
        spelling: String,
        value: LibraryValue,
    },
    Object(ObjectInput),
    /// An expression that the code suggests, such as the address of a member, and its type.
    Chosen {
        expression: String,
        spelling: String,
    },
    /// The variable of a `Statement::Prepare`, which is moved into the call.
    Prepared(String),
    /// Such a variable or its address, for a call that keeps or sets it.
    Lent {
        variable: String,
        is_addressed: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum LibraryValue {
    Text(Vec<u8>),
    /// An empty span or function.
    Empty,
    Span {
        start: Box<InputValue>,
        count: usize,
    },
    Sequence(Vec<InputValue>),
    Array(Vec<InputValue>),
    Optional(Option<Box<InputValue>>),
    /// A smart pointer to a value whose type has this spelling.
    Boxed {
        item_spelling: String,
        item: Option<Box<InputValue>>,
    },
    Tuple(Vec<InputValue>),
    /// A variant. It has no `item` for `std::monostate`.
    Alternative {
        index: usize,
        item: Option<Box<InputValue>>,
        /// The item's type is that of no other alternative.
        is_distinct: bool,
    },
    /// An object of the project's, from its fields or, if it `is_constructed`, a constructor's arguments.
    Parts {
        parts: Vec<InputValue>,
        is_constructed: bool,
    },
    /// A duration, by its count.
    Duration(Box<InputValue>),
    /// A function with these parameters that always gives the same result, or none.
    Lambda {
        parameters: String,
        result: Option<Box<InputValue>>,
    },
    /// A function that gives these results in turn.
    Script {
        result_spelling: String,
        results: Vec<InputValue>,
    },
}

/// An object of a class, for a parameter that takes it as `passing` says.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectInput {
    /// `None` stands for a null pointer.
    pub source: Option<ObjectVariable>,
    pub passing: Holding,
    /// The class that it must be cast to in order to choose the right overload.
    pub cast: Option<String>,
    /// The member that is passed in its place, such as `data()`.
    pub part: Option<String>,
}

/// A variable that holds an object of a class.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectVariable {
    pub name: String,
    pub holding: Holding,
}

impl ObjectVariable {
    /// Whether the variable points to the object, and is not the object or a reference to it.
    pub fn is_pointer(&self) -> bool {
        !matches!(self.holding, Holding::Value | Holding::Reference)
    }
}
