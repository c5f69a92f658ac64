//! The parameters that callers pass together: a buffer with its length, `argc` with `argv`, `begin`
//! with `end`, and an array with the bound in its declaration.

use std::collections::BTreeSet;

use evocov_model::callable::Callable;
use evocov_model::code::{Code, Function, LengthPair};
use evocov_model::constraints::Length;
use evocov_model::cxx::Form;
use evocov_model::scope::Scope;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp, Variable};
use evocov_model::types::{Kind, Types};

use crate::names;
use crate::program::ProgramDefinitions;

/// How the parameters of one callable belong together. They are numbered from 0.
pub struct Conventions {
    /// What the user has stated takes the place of what the code suggests.
    pub lengths: Vec<LengthPair>,
    pub command_line: Option<CommandLine>,
    pub ranges: Vec<PointerRange>,
    pub arrays: Vec<ArrayBound>,
}

#[derive(Clone, Copy)]
pub struct CommandLine {
    pub argc: usize,
    pub argv: usize,
}

/// Two pointers into one array.
#[derive(Clone, Copy)]
pub struct PointerRange {
    pub begin: usize,
    pub end: usize,
}

/// A parameter that is declared as an array, such as `int m[4][4]` or `char s[static n]`.
pub struct ArrayBound {
    pub parameter: usize,
    pub rows: RowCount,
    /// The size in bytes of what the parameter points to.
    pub row_size: u64,
    /// It is written with `static`, so it must not be null either.
    pub is_required: bool,
}

#[derive(Clone, Copy)]
pub enum RowCount {
    Fixed(u64),
    /// The parameter with this number gives it.
    Counted(usize),
}

impl ArrayBound {
    /// The size of the array, or 0 if another parameter gives its length.
    pub fn fixed_bytes(&self) -> u64 {
        match self.rows {
            RowCount::Fixed(rows) => rows.saturating_mul(self.row_size),
            RowCount::Counted(_) => 0,
        }
    }
}

impl Conventions {
    /// `number` is that of one of the scope's callables.
    pub fn of(scope: &Scope, definitions: &ProgramDefinitions, number: usize) -> Self {
        let callable = &scope.callables[number];
        let command_line = command_line(&scope.types, callable);
        let body = definitions.of_callable(scope, number);
        let lengths = body.map(|body| definitions.code(body).length_pairs_of(body.index));
        let mut lengths = lengths.unwrap_or_default().to_vec();
        // A callable leaves out its `va_list`, so later parameters have other numbers in it.
        lengths.retain(|pair| {
            callable.va_list.is_none_or(|at| pair.pointer.max(pair.length) < at)
                && pair.pointer.max(pair.length) < callable.declared_count
                && command_line.is_none_or(|line| line.argv != pair.pointer)
        });
        let mut this = Self {
            lengths,
            command_line,
            ranges: pointer_ranges(&scope.types, callable),
            arrays: array_bounds(&scope.types, callable),
        };
        this.apply_stated_lengths(scope, number);
        this
    }

    /// Forgets the lengths that are guessed, and keeps those that the user has stated.
    pub fn forget_guessed_lengths(&mut self, scope: &Scope, number: usize) {
        self.lengths.clear();
        self.apply_stated_lengths(scope, number);
    }

    fn apply_stated_lengths(&mut self, scope: &Scope, number: usize) {
        let stated = scope.constraints().of_parameters.range((number, 0)..(number + 1, 0));
        for (&(_, pointer), constraint) in stated {
            if constraint.length.is_some() {
                self.lengths.retain(|pair| pair.pointer != pointer);
            }
            if let Some(Length::Parameter(length)) = constraint.length {
                self.lengths.push(LengthPair { pointer, length });
            }
        }
    }
}

/// The buffers among a function's parameters that have a length. That is an integer which bounds an
/// index into the buffer, or which follows the buffer and is named like a length.
pub fn length_pairs(code: &Code, function: &Function) -> Vec<LengthPair> {
    let (types, declaration) = (&code.types, &function.declaration);
    let parameters = &code.signature(declaration).parameters;
    let indexing = Indexing::of(function);
    let is_integer = |number: usize| {
        parameters.get(number).is_some_and(|ty| matches!(types[*ty].kind, Kind::Int { .. }))
    };
    let mut pairs = Vec::new();
    for (pointer, ty) in parameters.iter().enumerate() {
        let Some(pointee) = types.pointee(*ty) else { continue };
        // The image of a string, a container or a reference is a pointer that has no length beside it.
        let is_image = code
            .member(&declaration.name)
            .is_some_and(|member| !matches!(member.inputs[pointer].form, Form::Plain));
        if is_image || types.signature(pointee).is_some() {
            continue;
        }
        let is_array = types.as_record(pointee).is_none() || indexing.walks(pointer);
        let next = pointer + 1;
        let bounding = (0..parameters.len())
            .find(|length| is_integer(*length) && indexing.is_bounded_by(pointer, *length));
        if let Some(length) = bounding {
            pairs.push(LengthPair { pointer, length });
        } else if is_array
            && is_integer(next)
            && names::is_length(&declaration.parameters[next].name)
        {
            pairs.push(LengthPair { pointer, length: next });
        }
    }
    pairs
}

/// How a function's body indexes its variables.
#[derive(Default)]
struct Indexing<'a> {
    /// Each array with a variable that indexes it.
    indexes: BTreeSet<(&'a Variable, &'a Variable)>,
    /// The left and the right operand of each comparison of two variables.
    comparisons: BTreeSet<(&'a Variable, &'a Variable)>,
    /// The variables that are indexed, added to or incremented.
    walked: BTreeSet<&'a Variable>,
}

impl<'a> Indexing<'a> {
    fn of(function: &'a Function) -> Self {
        let variable = |expr: &'a Expr| match &expr.bare().kind {
            ExprKind::Variable(variable) => Some(variable),
            _ => None,
        };
        let mut this = Self::default();
        for expr in function.body.expressions() {
            match &expr.kind {
                ExprKind::Index(array, index) | ExprKind::Binary(BinaryOp::Add, array, index) => {
                    this.indexes.extend(variable(array).zip(variable(index)));
                    this.walked.extend(variable(array));
                }
                ExprKind::Unary(UnaryOp::Increment { .. }, array) => {
                    this.walked.extend(variable(array));
                }
                ExprKind::Binary(BinaryOp::Compare(_), index, bound) => {
                    this.comparisons.extend(variable(index).zip(variable(bound)));
                }
                _ => {}
            }
        }
        this
    }

    fn walks(&self, pointer: usize) -> bool {
        self.walked.contains(&Variable::Parameter(pointer as u32))
    }

    fn is_bounded_by(&self, pointer: usize, length: usize) -> bool {
        let pointer = Variable::Parameter(pointer as u32);
        let length = Variable::Parameter(length as u32);
        self.indexes.iter().any(|(array, index)| {
            **array == pointer && self.comparisons.contains(&(*index, &length))
        })
    }
}

pub(crate) fn command_line(types: &Types, callable: &Callable) -> Option<CommandLine> {
    let parameters = callable.declared();
    for argv in 1..parameters.len() {
        let ((count, count_type), (_, words_type)) = (&parameters[argv - 1], &parameters[argv]);
        let letter = types.pointee(*words_type).and_then(|word| types.pointee(word));
        if names::is_argument_count(callable.declaration.shown_name(), &count.name)
            && types.is_integer(*count_type)
            && letter.is_some_and(|letter| types.is_plain_char(letter))
        {
            return Some(CommandLine { argc: argv - 1, argv });
        }
    }
    None
}

/// Only the members of a C++ unit are taken to have ranges, since the idiom is that language's.
fn pointer_ranges(types: &Types, callable: &Callable) -> Vec<PointerRange> {
    let Some(member) = &callable.member else { return Vec::new() };
    let parameters = callable.declared();
    let is_plain = |at: usize| matches!(member.inputs[at].form, Form::Plain);
    let mut ranges = Vec::new();
    for end in 1..parameters.len() {
        let begin = end - 1;
        let ((_, begin_type), (parameter, end_type)) = (&parameters[begin], &parameters[end]);
        if is_plain(begin)
            && is_plain(end)
            && types.same(*begin_type, *end_type)
            && types.pointee(*end_type).is_some_and(|element| types[element].size > 0)
            && names::ends_range(&parameter.name)
        {
            ranges.push(PointerRange { begin, end });
        }
    }
    ranges
}

fn array_bounds(types: &Types, callable: &Callable) -> Vec<ArrayBound> {
    let declared = callable.declared();
    let counter = |name: &String| {
        declared.iter().position(|(other, ty)| other.identifier == *name && types.is_integer(*ty))
    };
    let mut bounds = Vec::new();
    for (parameter, (own, ty)) in declared.iter().enumerate() {
        let rows = match (own.array_len, &own.static_bound) {
            (Some(rows), _) => RowCount::Fixed(rows),
            (None, Some(text)) => counter(text).map_or(RowCount::Fixed(1), RowCount::Counted),
            (None, None) => continue,
        };
        let row_size = types.pointee(*ty).map_or(0, |row| types[row].size);
        if row_size > 0 {
            let is_required = own.static_bound.is_some();
            bounds.push(ArrayBound { parameter, rows, row_size, is_required });
        }
    }
    bounds
}
