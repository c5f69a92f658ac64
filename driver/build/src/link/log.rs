//! How a stub logs each of its arguments: by value and member by member, never as raw memory
//! whose layout depends on the target.

use evocov_analysis::names;
use evocov_model::code::Parameter;
use evocov_model::types::{Field, Kind, Signature, TypeId, Types};

use crate::link::erase::keeps_layout;
use crate::link::usage::Usage;

/// The most values that are logged of one argument. More would not be read, nor fit an entry of the log, so they go into a digest.
const MOST_PARTS: u64 = 16;
/// The most elements of an array, as in `evocov_stubs.c`.
pub const MOST_ELEMENTS: u64 = 8;
/// What the worker finds in each byte that nothing has set.
const FILL: u8 = 0xAA;

pub struct Logger<'a> {
    pub types: &'a Types,
    pub signature: &'a Signature,
    /// Empty if their names are not known.
    pub parameters: &'a [Parameter],
    pub usage: &'a Usage,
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
}

impl Logger<'_> {
    /// `at` counts from 0.
    pub fn argument(&self, at: usize) -> Logging {
        let (types, ty) = (self.types, self.signature.parameters[at]);
        let name = format!("evocov_{}", at + 1);
        let call = match types[ty].kind {
            Kind::Pointer(to) => match self.pointer(at, to, &name) {
                Some(logging) => return logging,
                None => format!("pointer((const volatile void *)(__UINTPTR_TYPE__){name})"),
            },
            Kind::Float => format!("real((double){name})"),
            _ if types.is_signed(ty) => format!("signed({name})"),
            _ if types.is_integer(ty) => format!("unsigned({name})"),
            _ => return Logging::of(self.parts(ty, &name, MOST_PARTS)),
        };
        Logging::of(vec![statement(&call)])
    }

    /// `None` if only its presence is logged.
    fn pointer(&self, at: usize, to: TypeId, name: &str) -> Option<Logging> {
        let types = self.types;
        // Neither end of a range need point to a whole object or to a terminated string.
        let has_range =
            self.parameters.iter().zip(&self.signature.parameters).any(|(parameter, ty)| {
                types.pointee(*ty).is_some() && names::limits_other_pointers(&parameter.name)
            });
        if !types[to].is_const
            || types[to].is_volatile
            || has_range
            || self.usage.disguised.contains(&at)
        {
            return None;
        }
        let length = self.length_of(at).map(|number| format!("evocov_{}", number + 1));
        let length = length.map(|length| format!("({length} > 0 ? (__UINT64_TYPE__){length} : 0)"));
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
        let is_whole = !self.is_erased || keeps_layout(types, to);
        let has_name = self.is_erased || types.spell(types[to].plain).is_some();
        if !(is_record || (is_number && length.is_some())) || size == 0 || !is_whole || !has_name {
            return None;
        }
        let length_parameter = self.length_of(at).and_then(|number| self.parameters.get(number));
        let counts_elements =
            length_parameter.is_some_and(|length| names::counts_elements(&length.name));
        let count = match &length {
            Some(length) if counts_elements => length.clone(),
            Some(length) => format!("({length} + {}) / {size}", size - 1),
            None => "1".to_owned(),
        };
        let budget = if length.is_some() { MOST_PARTS / 4 } else { MOST_PARTS };
        let calls = self.parts(to, "evocov_elements[evocov_at]", budget);
        Some(Logging { elements: Some((to, count)), is_array: length.is_some(), calls })
    }

    fn is_count(&self, at: usize) -> bool {
        let types = self.types;
        self.signature.parameters.get(at).is_some_and(|ty| {
            types.is_integer(*ty) && types[*ty].size > 1 && types.constants(*ty).is_empty()
        })
    }

    /// The parameter after a pointer, if it is a length by its name or, lacking one, by its type.
    fn length_of(&self, pointer: usize) -> Option<usize> {
        let ty = *self.signature.parameters.get(pointer + 1)?;
        let name = self.parameters.get(pointer + 1).map_or("", |parameter| &parameter.name);
        let is_size = self.types[ty].name.as_deref() == Some("size_t");
        let is_length = names::is_length(name) || (is_size && !names::is_position(name));
        let is_integer = matches!(self.types[ty].kind, Kind::Int { .. });
        (is_integer && is_length).then_some(pointer + 1)
    }

    fn parts(&self, ty: TypeId, place: &str, mut budget: u64) -> Vec<String> {
        let mut calls = Vec::new();
        self.part(ty, place, &mut budget, &mut calls);
        calls
    }

    fn part(&self, ty: TypeId, place: &str, budget: &mut u64, calls: &mut Vec<String>) {
        let types = self.types;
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
            Kind::Record(id) if !types.record(*id).is_union && !types.record(*id).is_va_list => {
                let member = |(number, field): (usize, &'_ Field)| {
                    let place = match &field.name {
                        None if field.bit_width.is_some() => return None,
                        _ if types[field.ty].size == 0 => return None,
                        // The C library's private members differ from target to target.
                        Some(name) if names::is_reserved(name) || name == "_Value" => return None,
                        _ if self.is_erased => format!("{place}.m{number}"),
                        Some(name) => format!("{place}.{name}"),
                        None => place.to_owned(),
                    };
                    Some((place, field.clone()))
                };
                let members = types.record(*id).fields.iter().enumerate().filter_map(member);
                return self.record(members, budget, calls);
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
            if *budget == 0 {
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
        let unset = unset_bits(field.bit_offset, width, self.types.is_signed(field.ty));
        calls.push(statement(&format!("bits({place}, (__INT64_TYPE__){unset:#x}ULL)")));
        *budget = budget.saturating_sub(1);
    }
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
        Self { elements: None, is_array: false, calls }
    }
}

/// What the worker reads from a bit-field that nothing has set.
fn unset_bits(offset: u64, width: u32, is_signed: bool) -> u64 {
    let spare = 64 - width.clamp(1, 64);
    let high = u64::from_le_bytes([FILL; 8]).rotate_right((offset % 8) as u32) << spare;
    if is_signed { ((high as i64) >> spare) as u64 } else { high >> spare }
}
