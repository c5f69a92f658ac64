//! Which way the data behind a pointer goes, and how much of it there is.

use std::collections::BTreeSet;

use evocov_model::syntax::{Expr, ExprKind, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId, Types};

use super::history::{History, target_of};
use super::{CallInCode, Callee};
use crate::names::{self, Direction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferSize {
    Unknown,
    /// Every call passes at least so many elements.
    Elements(u64),
    /// This parameter gives it.
    Length {
        parameter: usize,
        is_in_elements: bool,
    },
}

pub struct PointerUse {
    pub direction: Direction,
    /// The type of the elements. Where the parameter takes bytes and all calls pass one other type, it is that.
    pub element: TypeId,
    pub extent: BufferSize,
    /// It is a string with a terminator.
    pub is_text: bool,
    /// The members that callers set, unless that may be any.
    pub fields: Option<BTreeSet<String>>,
}

impl PointerUse {
    /// `None` unless the parameter at `at` points to data.
    pub fn of(callee: &Callee, at: usize) -> Option<Self> {
        let (types, ty) = (callee.types, callee.signature.parameters[at]);
        if types.signature(ty).is_some() {
            return None;
        }
        let declared = types.pointee(ty)?;
        let mut history = History::default();
        for site in callee.sites {
            history.add(callee.all_sites, site, at);
        }
        let takes_bytes = types.is_byte(declared) || types.is_void(declared);
        let element =
            if takes_bytes { passed_type(callee, at).unwrap_or(declared) } else { declared };
        let extent = extent(callee, at, element, takes_bytes);
        let direction = direction(callee, at, element, extent, &history);
        let is_whole = history.is_written_whole
            || types.is_read_only(declared)
            || (history.is_foreign && !history.is_written);
        Some(Self {
            direction,
            element,
            extent,
            is_text: history.is_text && !history.is_fresh && types.is_plain_char(element),
            fields: (!is_whole).then_some(history.fields),
        })
    }
}

fn direction(
    callee: &Callee,
    at: usize,
    element: TypeId,
    extent: BufferSize,
    history: &History,
) -> Direction {
    let types = callee.types;
    let declared = types.pointee(callee.signature.parameters[at]).unwrap_or(element);
    let hint = names::direction(callee.name, callee.parameter_name(at));
    if types.is_read_only(declared) {
        return Direction::In;
    }
    if history.is_fresh && (!history.is_written || hint == Some(Direction::Out)) {
        return Direction::Out;
    }
    let has_length = matches!(extent, BufferSize::Length { .. });
    // To initialise an output is a habit, which must not change what its stub does. Nor could an initialiser
    // be a message if nothing says how long that is.
    let is_only_initialised = if history.is_written {
        !history.is_assigned && !has_length && types.is_byte(element)
    } else {
        history.is_blank
    };
    if is_only_initialised && history.is_read_later && matches!(hint, None | Some(Direction::Out)) {
        return Direction::Out;
    }
    let is_object = types.as_record(element).is_some() || types[element].size == 0;
    let is_passed_around = !history.is_local || (history.is_foreign && !history.is_written);
    if is_object && !has_length && is_passed_around {
        // The first parameter of a getter or setter is what it acts on, unless it has no other.
        let hint = if at > 0 || callee.signature.parameters.len() == 1 { hint } else { None };
        let is_sent = history.is_written || (history.is_foreign && hint == Some(Direction::In));
        return match (is_sent, hint == Some(Direction::Out) && !types.is_void(element)) {
            (_, true) => Direction::Both,
            (true, false) => Direction::In,
            (false, false) => Direction::Neither,
        };
    }
    match (hint, history.is_written) {
        (Some(Direction::Out), false) => Direction::Out,
        (Some(Direction::In), _) if !history.is_fresh => Direction::In,
        (None, true) if history.is_local && !history.is_read_later => Direction::In,
        _ => Direction::Both,
    }
}

/// The arguments that are not null pointers.
fn arguments<'a>(
    callee: &Callee<'a>,
    at: usize,
) -> impl Iterator<Item = (&'a CallInCode<'a>, &'a Expr)> {
    let passed =
        callee.sites.iter().filter_map(move |site| Some((site, site.arguments.get(at)?.bare())));
    passed.filter(|(_, argument)| !matches!(argument.kind, ExprKind::Int(0)))
}

/// The type that every call passes a pointer to, if the callee's own unit makes all of them.
fn passed_type(callee: &Callee, at: usize) -> Option<TypeId> {
    let mut passed = arguments(callee, at).map(|(site, argument)| {
        if std::ptr::eq(site.code, callee.code) { target_of(callee.types, argument) } else { None }
    });
    let first = passed.next()??;
    let is_same =
        |other: Option<TypeId>| other.is_some_and(|other| callee.types.same(first, other));
    (callee.types[first].size > 0 && passed.all(is_same)).then_some(first)
}

/// How many elements an argument has, if it names a whole array or variable.
pub fn known_count(types: &Types, argument: &Expr) -> Option<u64> {
    let object = match &argument.kind {
        ExprKind::Unary(UnaryOp::AddressOf, place) => {
            Some(place.bare()).filter(|place| !matches!(place.kind, ExprKind::Index(..)))?
        }
        _ if matches!(types[argument.ty].kind, Kind::Array { .. }) => argument,
        _ => return None,
    };
    match types[object.ty].kind {
        Kind::Array { len, .. } => len.filter(|len| *len > 0),
        _ => Some(1),
    }
}

fn extent(callee: &Callee, at: usize, element: TypeId, takes_bytes: bool) -> BufferSize {
    let types = callee.types;
    let lengths =
        || arguments(callee, at).map(|(site, own)| (site, known_count(&site.code.types, own)));
    if let Some(parameter) = length(callee, at) {
        let gives_count = |(site, count): (&CallInCode, Option<u64>)| {
            count.is_some() && site.arguments.get(parameter).and_then(constant) == count
        };
        let is_in_elements = !takes_bytes
            && (names::counts_elements(callee.parameter_name(parameter))
                || lengths().any(gives_count));
        return BufferSize::Length { parameter, is_in_elements };
    }
    let declared = types.pointee(callee.signature.parameters[at]).unwrap_or(element);
    // An element of another type than the declared one has a size that is known only where all calls agree.
    let is_alike = |(site, own): (&CallInCode, &Expr)| {
        let own = target_of(&site.code.types, own);
        own.is_some_and(|own| site.code.types[own].size == types[element].size.max(1))
    };
    let least = lengths().map(|(_, count)| count).min().flatten();
    match least {
        Some(count) if arguments(callee, at).all(is_alike) => BufferSize::Elements(count),
        _ if !takes_bytes && types[declared].size > 0 => BufferSize::Elements(1),
        _ => BufferSize::Unknown,
    }
}

fn constant(argument: &Expr) -> Option<u64> {
    let ExprKind::Int(value) = argument.bare().kind else { return None };
    value.try_into().ok()
}

/// The parameter after a pointer, if it is a length by its name or, lacking one, by its type.
pub fn declared_length(callee: &Callee, pointer: usize) -> Option<usize> {
    let ty = *callee.signature.parameters.get(pointer + 1)?;
    let name = callee.parameter_name(pointer + 1);
    let is_size = callee.types[ty].name.as_deref() == Some("size_t");
    let is_length = names::is_length(name) || (is_size && !names::is_position(name));
    (matches!(callee.types[ty].kind, Kind::Int { .. }) && is_length).then_some(pointer + 1)
}

/// The same, also where two buffers share the length that follows them, or where only the calls show it.
fn length(callee: &Callee, at: usize) -> Option<usize> {
    let (types, parameters) = (callee.types, &callee.signature.parameters);
    let to = types.pointee(parameters[at])?;
    let is_twin = |next: &TypeId| {
        types.is_byte(to) && types.pointee(*next).is_some_and(|own| types.is_byte(own))
    };
    let last =
        at + usize::from(parameters.get(at + 1).is_some_and(is_twin) && !types.is_plain_char(to));
    // A handle is followed by all kinds of numbers.
    if types.as_record(to).is_some() && !types.is_read_only(to) {
        return None;
    }
    let is_shown = |parameter: &usize| {
        parameters.get(*parameter).is_some_and(|ty| matches!(types[*ty].kind, Kind::Int { .. }))
            && arguments(callee, at).next().is_some()
            && arguments(callee, at).all(|(site, buffer)| passes_length(site, buffer, *parameter))
    };
    declared_length(callee, last)
        .or_else(|| [last + 1, at.wrapping_sub(1)].into_iter().find(is_shown))
        .or_else(|| unnamed_length(callee, at))
}

/// The parameters of a function pointer have no names. There an integer after bytes is their length, unless a call
/// passes a constant that could not be.
fn unnamed_length(callee: &Callee, at: usize) -> Option<usize> {
    let (types, parameters) = (callee.types, &callee.signature.parameters);
    let to = types.pointee(parameters[at])?;
    let could_be = |(site, buffer): (&CallInCode, &Expr)| {
        site.arguments.get(at + 1).and_then(constant).is_none_or(|length| {
            length > 0 && known_count(&site.code.types, buffer).is_some_and(|count| length <= count)
        })
    };
    let is_length = callee.parameter_name(at + 1).is_empty()
        && types.is_byte(to)
        && !types.is_plain_char(to)
        && matches!(types[*parameters.get(at + 1)?].kind, Kind::Int { .. })
        && arguments(callee, at).next().is_some()
        && arguments(callee, at).all(could_be);
    is_length.then_some(at + 1)
}

/// Whether an argument is the size of the buffer, its `strlen`, or a parameter that is named like a length.
fn passes_length(site: &CallInCode, buffer: &Expr, at: usize) -> bool {
    let (types, Some(argument)) = (&site.code.types, site.arguments.get(at)) else { return false };
    match &argument.bare().kind {
        ExprKind::Int(value) => {
            let size = target_of(types, buffer).map_or(0, |element| types[element].size);
            // A 1 beside a single object may be anything, such as a port.
            *value > 1
                && known_count(types, buffer)
                    .is_some_and(|count| [count, count * size].map(i128::from).contains(value))
        }
        ExprKind::Call(callee, _) => {
            matches!(&callee.bare().kind, ExprKind::Function(name) if name == "strlen")
        }
        ExprKind::Variable(Variable::Parameter(number)) => {
            let own = site.caller.declaration.parameters.get(*number as usize);
            let follows_buffer = matches!(buffer.kind, ExprKind::Variable(Variable::Parameter(own)) if own + 1 == *number);
            follows_buffer && own.is_some_and(|own| names::is_length(&own.name))
        }
        _ => false,
    }
}
