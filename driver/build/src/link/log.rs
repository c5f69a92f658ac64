//! How a stub logs each of its arguments: by value and member by member, never as raw memory
//! whose layout depends on the target.

use std::collections::BTreeSet;

use evocov_analysis::names;
use evocov_analysis::stubs::{BufferSize, Callee, Direction, PointerUse, declared_length};
use evocov_model::types::{Field, Kind, Record, TypeId};

use crate::link::erase::keeps_layout;
use crate::link::signals;
use crate::link::usage::Usage;

/// The most values that are logged of one argument. More would not be read, nor fit an entry of the log, so they go into a digest.
const MOST_PARTS: u64 = 16;
/// The most elements of an array, as in `evocov_stubs.c`.
pub const MOST_ELEMENTS: u64 = 8;
/// What the worker finds in each byte that nothing has set.
const FILL: u8 = 0xAA;

#[derive(Clone, Copy)]
pub struct Logger<'a> {
    pub callee: &'a Callee<'a>,
    pub usage: &'a Usage,
    /// The members that are logged, unless all are.
    pub fields: Option<&'a BTreeSet<String>>,
    /// Records are the eraser's, whose members are numbered.
    pub is_erased: bool,
}

/// The lines that log one argument.
pub struct Logging {
    /// For what a pointer leads to: its type and an expression of how many there are. `calls` then
    /// log `evocov_elements[evocov_at]`.
    pub elements: Option<(TypeId, String)>,
    /// It is an array, rather than one object.
    pub is_array: bool,
    pub calls: Vec<String>,
    /// It rests on what the callers do and not on the declaration, so a plain stub logs `ptr` instead.
    pub is_inferred: bool,
}

impl<'a> Logger<'a> {
    /// `at` counts from 0.
    pub fn argument(&self, at: usize, pointer: Option<&'a PointerUse>) -> Logging {
        let (types, ty) = (self.callee.types, self.callee.signature.parameters[at]);
        let name = format!("evocov_{}", at + 1);
        let call = match types[ty].kind {
            Kind::Pointer(to) if self.is_command_line(at, to) => {
                let calls = vec![statement(&format!("texts((const char *const *){name})"))];
                return Logging { is_inferred: true, ..Logging::of(calls) };
            }
            Kind::Pointer(to) => {
                let inferred = || self.sent_data(at, to, pointer?, &name);
                match self.constant_data(at, to, &name).or_else(inferred) {
                    Some(logging) => return logging,
                    None => format!("pointer((const volatile void *)(__UINTPTR_TYPE__){name})"),
                }
            }
            Kind::Float => format!("real((double){name})"),
            _ if types.is_signed(ty) => format!("signed({name})"),
            _ if types.is_integer(ty) => format!("unsigned({name})"),
            _ => return Logging::of(self.parts(ty, &name, MOST_PARTS)),
        };
        Logging::of(vec![statement(&call)])
    }

    /// The strings that `execv` and its kin take. Only where no count comes with them must they end in a null pointer.
    fn is_command_line(&self, at: usize, to: TypeId) -> bool {
        let Callee { types, parameters, .. } = self.callee;
        let name = |at| self.callee.parameter_name(at).trim_start_matches('_');
        types[to].is_const
            && types.pointee(to).is_some_and(|letter| types.is_plain_char(letter))
            && ["argv", "envp"].contains(&name(at))
            && (0..parameters.len()).all(|other| name(other) != "argc")
    }

    /// Neither end of a range need point to a whole object or to a terminated string.
    fn has_range(&self) -> bool {
        let Callee { types, parameters, signature, .. } = self.callee;
        parameters.iter().zip(&signature.parameters).any(|(parameter, ty)| {
            types.pointee(*ty).is_some() && names::limits_other_pointers(&parameter.name)
        })
    }

    /// Whether a stub can name the parts of an element of this type.
    pub fn can_declare(&self, ty: TypeId) -> bool {
        let types = self.callee.types;
        let has_name = if self.is_erased {
            keeps_layout(types, ty)
        } else {
            types.spell(types[ty].plain).is_some()
        };
        types[ty].size > 0 && has_name
    }

    /// What the callers have put behind a pointer, where its declaration alone does not say that it is read.
    fn sent_data(&self, at: usize, to: TypeId, own: &'a PointerUse, name: &str) -> Option<Logging> {
        let (types, element) = (self.callee.types, own.element);
        let is_unknown = self.usage.disguised.contains(&at) && types.same(element, to);
        if !matches!(own.direction, Direction::In | Direction::Both)
            || types[to].is_volatile
            || types[element].is_volatile
            || self.has_range()
            || is_unknown
        {
            return None;
        }
        let count = match own.extent {
            BufferSize::Length { parameter, is_in_elements }
                if is_in_elements || types[element].size <= 1 =>
            {
                Some(length_in_c(parameter))
            }
            BufferSize::Length { parameter, .. } => {
                Some(format!("{} / sizeof *evocov_elements", length_in_c(parameter)))
            }
            BufferSize::Elements(count) => Some(count.to_string()),
            BufferSize::Unknown => None,
        };
        let has_length = matches!(own.extent, BufferSize::Length { .. });
        let logging = if own.is_text && !has_length {
            Logging::of(vec![statement(&format!("text({name})"))])
        } else if types.is_byte(element) || types.is_void(element) {
            let is_text =
                u8::from(!self.usage.binary.contains(&at) && types.is_plain_char(element));
            Logging::of(vec![statement(&format!("bytes({name}, {}, {is_text})", count?))])
        } else {
            let is_record = types.as_record(element).is_some();
            let logger =
                Self { fields: if is_record { own.fields.as_ref() } else { None }, ..*self };
            let is_number = types.is_integer(element) || types[element].kind == Kind::Float;
            if !self.can_declare(element)
                || !(is_number || is_record)
                || !logger.shows_any_of(element)
            {
                return None;
            }
            let is_array = !is_record || matches!(own.extent, BufferSize::Elements(2..));
            let budget = if is_array { MOST_PARTS / 4 } else { MOST_PARTS };
            let calls = logger.parts(element, "evocov_elements[evocov_at]", budget);
            Logging { elements: Some((element, count?)), is_array, ..Logging::of(calls) }
        };
        Some(Logging { is_inferred: true, ..logging })
    }

    /// Whether any member of a type is one that is logged.
    fn shows_any_of(&self, ty: TypeId) -> bool {
        let types = self.callee.types;
        match &types[ty].kind {
            _ if self.fields.is_none() || signals::is_set(types, ty) => true,
            Kind::Array { element, .. } => self.shows_any_of(*element),
            Kind::Record(id) => types.record(*id).fields.iter().any(|field| self.shows(field)),
            _ => false,
        }
    }

    fn shows(&self, field: &Field) -> bool {
        match &field.name {
            Some(name) => self.fields.is_none_or(|fields| fields.contains(name)),
            None => self.shows_any_of(field.ty),
        }
    }

    /// What a pointer to `const` leads to. `None` if the declaration does not say how much of what that is.
    fn constant_data(&self, at: usize, to: TypeId, name: &str) -> Option<Logging> {
        let types = self.callee.types;
        if !types[to].is_const
            || types[to].is_volatile
            || self.has_range()
            || self.usage.disguised.contains(&at)
        {
            return None;
        }
        let length_parameter = declared_length(self.callee, at);
        let length = length_parameter.map(length_in_c);
        if types.is_byte(to) || types.is_void(to) {
            let is_text =
                (types.is_plain_char(to) || types.is_void(to)) && !self.usage.binary.contains(&at);
            let call = match length {
                Some(length) => format!("bytes({name}, {length}, {})", u8::from(is_text)),
                // An integer after it may be a length by another name.
                None if types.is_plain_char(to) && !self.is_count(at + 1) => {
                    format!("text({name})")
                }
                None => return None,
            };
            return Some(Logging::of(vec![statement(&call)]));
        }
        let (size, is_record) = (types[to].size, types.as_record(to).is_some());
        let is_number = types.is_integer(to) || types[to].kind == Kind::Float;
        if !(is_record || (is_number && length.is_some())) || !self.can_declare(to) {
            return None;
        }
        let counts_elements = length_parameter
            .is_some_and(|length| names::counts_elements(self.callee.parameter_name(length)));
        let count = match &length {
            Some(length) if counts_elements => length.clone(),
            Some(length) => format!("({length} + {}) / {size}", size - 1),
            None => "1".to_owned(),
        };
        let budget = if length.is_some() { MOST_PARTS / 4 } else { MOST_PARTS };
        let calls = self.parts(to, "evocov_elements[evocov_at]", budget);
        Some(Logging {
            elements: Some((to, count)),
            is_array: length.is_some(),
            ..Logging::of(calls)
        })
    }

    fn is_count(&self, at: usize) -> bool {
        let types = self.callee.types;
        self.callee.signature.parameters.get(at).is_some_and(|ty| {
            types.is_integer(*ty) && types[*ty].size > 1 && types.constants(*ty).is_empty()
        })
    }

    fn parts(&self, ty: TypeId, place: &str, mut budget: u64) -> Vec<String> {
        let mut calls = Vec::new();
        self.part(ty, place, &mut budget, &mut calls);
        calls
    }

    fn part(&self, ty: TypeId, place: &str, budget: &mut u64, calls: &mut Vec<String>) {
        let types = self.callee.types;
        let scalar = |kind: char| format!("part(&{place}, sizeof {place}, '{kind}')");
        let call = match &types[ty].kind {
            Kind::Array { element, len: Some(len @ 1..) } if types.is_byte(*element) => {
                if types.is_plain_char(*element) {
                    scalar('t')
                } else {
                    format!("bytes({place}, {len}, 0)")
                }
            }
            Kind::Array { element, len: Some(len @ 1..) } => {
                return self.array(*element, *len, place, budget, calls);
            }
            Kind::Record(_) if signals::is_set(types, ty) => format!("signals(&{place})"),
            // A struct that is assigned as a whole has none of its members named.
            Kind::Record(_) if !self.shows_any_of(ty) => {
                return Self { fields: None, ..*self }.part(ty, place, budget, calls);
            }
            Kind::Record(id)
                if (!types.record(*id).is_union || self.fields.is_some())
                    && !types.record(*id).is_va_list =>
            {
                return self.record(
                    self.members(types.record(*id), place).into_iter(),
                    budget,
                    calls,
                );
            }
            _ if types[ty].size > 8 => "other()".to_owned(),
            Kind::Pointer(_) => scalar('p'),
            Kind::Float => scalar('f'),
            // The sign of plain `char` is the target's choice.
            _ if types.is_signed(ty) && !types.is_plain_char(ty) => scalar('i'),
            _ if types.is_integer(ty) => scalar('u'),
            _ => "other()".to_owned(),
        };
        *budget = budget.saturating_sub(1);
        calls.push(statement(&call));
    }

    /// The members that are logged, each with its place. Of a union, that is the first which the code names.
    fn members(&self, record: &Record, place: &str) -> Vec<(String, Field)> {
        let member = |(number, field): (usize, &'_ Field)| {
            let place = match &field.name {
                None if field.bit_width.is_some() => return None,
                _ if self.callee.types[field.ty].size == 0 || !self.shows(field) => return None,
                // The C library's private members differ from target to target.
                Some(name) if is_private(name) && !signals::is_handler(field) => return None,
                _ if self.is_erased => format!("{place}.m{number}"),
                Some(name) => format!("{place}.{name}"),
                None => place.to_owned(),
            };
            Some((place, field.clone()))
        };
        let members = record.fields.iter().enumerate().filter_map(member);
        members.take(if record.is_union { 1 } else { usize::MAX }).collect()
    }

    fn array(
        &self,
        element: TypeId,
        len: u64,
        place: &str,
        budget: &mut u64,
        calls: &mut Vec<String>,
    ) {
        calls.push(mark("{"));
        let mut shown = 0;
        while shown < len.min(MOST_ELEMENTS) && *budget > 0 {
            self.part(element, &format!("{place}[{shown}]"), budget, calls);
            shown += 1;
        }
        if shown < len {
            // Each array on the way has added a bracket, so nested loops get different names.
            let index = format!("evocov_index_{}", place.matches('[').count());
            let mut rest = vec![
                format!("unsigned long {index};"),
                format!("for ({index} = {shown}; {index} < {len}; {index}++) {{"),
            ];
            rest.extend(self.parts(element, &format!("{place}[{index}]"), 0));
            rest.push("}".to_owned());
            hide(rest, calls);
        }
        calls.push(mark("}"));
    }

    fn record(
        &self,
        members: impl Iterator<Item = (String, Field)>,
        budget: &mut u64,
        calls: &mut Vec<String>,
    ) {
        calls.push(mark("{"));
        let mut rest = Vec::new();
        for (place, field) in members {
            if signals::is_handler(&field) {
                calls.push(statement(&format!("handler(&{place})")));
            } else if *budget == 0 {
                self.member(&place, &field, budget, &mut rest);
            } else {
                calls.extend(field.name.as_ref().map(|name| mark(&format!(".{name} = "))));
                self.member(&place, &field, budget, calls);
            }
        }
        if !rest.is_empty() {
            hide(rest, calls);
        }
        calls.push(mark("}"));
    }

    fn member(&self, place: &str, field: &Field, budget: &mut u64, calls: &mut Vec<String>) {
        let Some(width) = field.bit_width else { return self.part(field.ty, place, budget, calls) };
        let unset = unset_bits(field.bit_offset, width, self.callee.types.is_signed(field.ty));
        calls.push(statement(&format!("bits({place}, (__INT64_TYPE__){unset:#x}ULL)")));
        *budget = budget.saturating_sub(1);
    }
}

/// A length that is given by a parameter, counted from 0. A negative one is 0.
pub fn length_in_c(parameter: usize) -> String {
    format!("(evocov_{0} > 0 ? (__UINT64_TYPE__)evocov_{0} : 0)", parameter + 1)
}

fn is_private(member: &str) -> bool {
    names::is_reserved(member) || member == "_Value"
}

fn statement(call: &str) -> String {
    format!("evocov_stub_{call};")
}

fn mark(text: &str) -> String {
    statement(&format!("mark(\"{text}\")"))
}

/// Adds lines whose values go only into the digest.
fn hide(lines: Vec<String>, calls: &mut Vec<String>) {
    calls.extend([mark("..."), "if (evocov_stub_hide()) {".to_owned()]);
    calls.extend(lines);
    calls.extend(["}".to_owned(), statement("show()")]);
}

impl Logging {
    fn of(calls: Vec<String>) -> Self {
        Self { elements: None, is_array: false, calls, is_inferred: false }
    }
}

/// What the worker reads from a bit-field that nothing has set.
fn unset_bits(offset: u64, width: u32, is_signed: bool) -> u64 {
    let spare = 64 - width.clamp(1, 64);
    let high = u64::from_le_bytes([FILL; 8]).rotate_right((offset % 8) as u32) << spare;
    if is_signed { ((high as i64) >> spare) as u64 } else { high >> spare }
}
