//! What a test asserts after its calls. Emitters print exactly this, and mutants are judged by it.

use evocov_model::case::{Digest, Path, Step, Value};
use evocov_model::types::TypeId;

use crate::statement::StubName;

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "most assertions are of the large kind")]
pub enum Assertion {
    Value(ValueAssertion),
    /// The code has freed this object of the test.
    Freed {
        object: String,
    },
    StubCount {
        stub: StubName,
        count: u32,
    },
    /// The number of calls to all stubs together. Without it, a call to a stub that has no count of
    /// its own goes unnoticed.
    TotalStubCalls(u64),
    /// An entry of the call log, counted from 1. A `?` in its text stands for any value.
    StubCall {
        number: usize,
        text: String,
    },
    /// The digests of the arguments in the calls that the log leaves out, such as `send(5D0A11C3, ?)`.
    CallsDigest(String),
    /// The test asserts only that its calls return.
    Returns,
    /// The assertions that differ between toolchains. The recording's are `otherwise`.
    PerToolchain {
        cases: Vec<ToolchainCase>,
        otherwise: Vec<Assertion>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolchainCase {
    pub toolchain: String,
    pub assertions: Vec<Assertion>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueAssertion {
    /// The place as the recording names it. For a list or a digest, this is the first place.
    pub path: Path,
    /// The type of that place.
    pub ty: TypeId,
    pub actual: Actual,
    pub comparison: Comparison,
}

/// How a test reaches the value that it compares. In a digest, loop counters stand for indexes.
#[derive(Clone, Debug, PartialEq)]
pub enum Actual {
    /// A variable or a part of one.
    Place(Path),
    /// The result of the plan's asserted call with this number, which the assertion makes once.
    Call(usize),
    /// A part of what a call of C++ gave, whose recording is of an image and not of the value itself.
    Projected { variable: String, projections: Vec<Projection> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Projection {
    /// What a pointer, a smart pointer or an optional holds.
    Dereference,
    /// A field such as `count`, or the call of an accessor such as `size()`.
    Member(String),
    /// Steps through plain data, or the index into a container that has indexes.
    Steps(Vec<Step>),
    /// An element of a container that has only iterators. The step is an index or a counter.
    Nth(Step),
    TuplePart(usize),
}

/// The kind of a comparison, with the value that is expected.
#[derive(Clone, Debug, PartialEq)]
pub enum Comparison {
    Bool(bool),
    /// An integer or an enum constant.
    Equal(Value),
    /// Successive integers of an array.
    Elements(Vec<Value>),
    Real {
        value: f64,
        tolerance: Tolerance,
    },
    LongDouble {
        digits: String,
        tolerance: Tolerance,
    },
    /// `part` is the type of the real and of the imaginary part.
    Complex {
        real: f64,
        imaginary: f64,
        part: TypeId,
        tolerance: Tolerance,
    },
    /// A string of C, up to its terminator.
    Text(Vec<u8>),
    Null,
    /// This also guards the assertions that follow the pointer: the test ends here if it fails.
    NotNull,
    /// The address of a place, of a function or of a device.
    Pointer(Value),
    Digest(DigestComparison),
    /// A string of C++. If it `has_zeros`, its text has the symbol U+2400 in place of each.
    String {
        text: Vec<u8>,
        has_zeros: bool,
    },
    /// The size of a container. It guards the assertions of the elements.
    Size(u64),
    /// Whether an optional or a smart pointer holds a value. It guards the assertions of that value.
    HasValue(bool),
}

/// How far a floating-point result may be from the recording, in units in the last place (ULPs).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    /// The same bits, except that all NaNs are equal.
    Exact,
    /// The user's `libm_ulps`, for results whose last digits depend on the library. In a digest, the
    /// sums may differ by that much for each value, and the hashes are not compared.
    Libm,
    /// GoogleTest's own comparison: four ULPs, with the two zeros equal.
    GoogleTest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DigestComparison {
    pub digest: Digest,
    /// The outermost loop comes first.
    pub loops: Vec<DigestLoop>,
    pub addend: Addend,
    pub tolerance: Tolerance,
}

/// Its counter runs from `first` up to and including `last`.
#[derive(Clone, Debug, PartialEq)]
pub struct DigestLoop {
    pub counter: String,
    pub first: u64,
    pub last: u64,
}

/// What each place adds to a digest.
#[derive(Clone, Debug, PartialEq)]
pub enum Addend {
    Integer,
    /// A plain `char`, taken as unsigned so that the digest is the same on every target.
    Character,
    Float,
    Double,
    /// A string of C.
    Text,
    /// Whether a pointer is null.
    Presence,
    /// Which element of this array a pointer points into.
    Position(Path),
    /// A string of C++.
    String,
    /// Whether an optional or a smart pointer holds a value.
    HasValue,
}

impl ValueAssertion {
    /// What `path` must hold, in the terms of a recording.
    pub fn expected(&self) -> Value {
        match &self.comparison {
            Comparison::Bool(truth) => Value::Int((*truth).into()),
            Comparison::Equal(value) | Comparison::Pointer(value) => value.clone(),
            Comparison::Elements(items) => Value::List(items.clone()),
            Comparison::Real { value, .. } => Value::Float(*value),
            Comparison::LongDouble { digits, .. } => Value::LongDouble(digits.clone()),
            Comparison::Complex { real, imaginary, .. } => {
                Value::List(vec![Value::Float(*real), Value::Float(*imaginary)])
            }
            Comparison::Text(text) | Comparison::String { text, .. } => Value::Text(text.clone()),
            Comparison::Null | Comparison::HasValue(false) => Value::Null,
            Comparison::NotNull | Comparison::HasValue(true) => Value::NotNull,
            Comparison::Digest(compared) => Value::Digest(Box::new(compared.digest.clone())),
            Comparison::Size(size) => Value::Int((*size).into()),
        }
    }

    /// It is `Exact` for all but floating-point values.
    pub fn tolerance(&self) -> Tolerance {
        match &self.comparison {
            Comparison::Real { tolerance, .. }
            | Comparison::LongDouble { tolerance, .. }
            | Comparison::Complex { tolerance, .. }
            | Comparison::Digest(DigestComparison { tolerance, .. }) => *tolerance,
            _ => Tolerance::Exact,
        }
    }
}
