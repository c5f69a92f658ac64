//! Seams for flash and other memory of a device that a pointer walks over, and for the calls that
//! hand such a pointer on.
//!
//! Unlike a register, such memory keeps its value: only the first read of each place is an input.
//! The pointer itself keeps the device's address, so that stubs and comparisons see the real one.

use evocov_model::code::{AddressFlow, PointerParameter};
use evocov_model::syntax::{Expr, ExprKind, Span};
use evocov_model::types::{Kind, TypeId};

use super::SeamPlacer;
use super::volatile::{NULL, VolatileAccess};
use super::walks::WalkBase;

/// The functions of the C library whose last parameter bounds what they touch. Each has a letter for
/// its first two parameters: the memory behind it is `r`ead or `w`ritten.
const BOUNDED_FUNCTIONS: [(&str, [char; 2]); 5] = [
    ("memcpy", ['w', 'r']),
    ("memmove", ['w', 'r']),
    ("memset", ['w', ' ']),
    ("memcmp", ['r', 'r']),
    ("strncmp", ['r', 'r']),
];

impl SeamPlacer<'_> {
    /// Has a function find out, for each parameter that may hold a device's address, whether it does.
    pub(super) fn watch_parameters(&mut self, function: usize) {
        let function = &self.code.functions[function];
        self.function_name.clone_from(&function.declaration.name);
        self.watched.clear();
        let start = function.body_span.start;
        for (parameter, number) in function.declaration.parameters.iter().zip(0..) {
            let key = PointerParameter { function: self.function_name.clone(), number };
            if self.device_parameters.contains(&key)
                && !parameter.identifier.is_empty()
                && self.foreign.can_rewrite(self.source, start)
            {
                let flag = format!("evocov_is_device_{number}");
                let value = format!("evocov_was_passed({})", parameter.identifier);
                self.edits.insert(
                    start + 1,
                    format!("int {flag} __attribute__((__unused__)) = {value};"),
                );
                self.watched.insert(number, flag);
            }
        }
    }

    /// An expression of C that is 1 if what has this base leads to a device, and otherwise 0. The
    /// result is `None` if it never does.
    pub(super) fn device_flag(&self, base: Option<WalkBase>) -> Option<String> {
        match base? {
            WalkBase::Fixed => Some("1".to_owned()),
            WalkBase::Parameter(number) => self.watched.get(&number).cloned(),
        }
    }

    /// Adds the seams of an access that is not volatile, if it goes through a walking pointer.
    pub(super) fn access_memory(&mut self, place: &Expr, access: VolatileAccess) {
        let base = self.walks.base_of_place(self.code, place);
        let Some(flag) = self.device_flag(base) else { return };
        let mut note = NULL;
        let mut is_read = true;
        if let VolatileAccess::Write { span, value, reads_first, step } = access {
            is_read = reads_first || self.is_bit_field(place);
            // Through a parameter, most writes go to ordinary memory and are no events.
            if base == Some(WalkBase::Fixed) && self.fits_port(place) {
                self.record_write(place, &self.name(place), span, value, step);
                note = "&evocov_device";
            }
        }
        let name = self.name(place);
        let (port, width) = if !is_read {
            (NULL.to_owned(), 1)
        } else if self.fits_port(place) && !self.is_bit_field(place) {
            (self.volatile_port(place, &name), self.code.types[place.ty].size)
        } else {
            (self.byte_port(&name), 1)
        };
        let call =
            format!("evocov_memory({port}, evocov_at, sizeof *evocov_at, {width}, {flag}, {note})");
        self.redirect(place, &call, self.is_in_packed_record(place));
    }

    fn byte_port(&mut self, name: &str) -> String {
        let kind = Kind::Int { signed: false, text: false };
        let ty = self.code.types.add(kind, 1, Some("unsigned char".to_owned()));
        let byte = Expr { kind: ExprKind::Opaque(Vec::new()), ty, span: Span::default() };
        self.volatile_port(&byte, name)
    }

    fn is_in_packed_record(&self, place: &Expr) -> bool {
        match &place.bare().kind {
            ExprKind::Member(whole, record, _) => {
                self.code.types.record(*record).is_packed || self.is_in_packed_record(whole)
            }
            ExprKind::Index(whole, _) => self.is_in_packed_record(whole),
            _ => false,
        }
    }

    /// Notes where the walking pointers among a call's arguments go, and tells the callee of them.
    pub(super) fn pass_addresses(&mut self, call: &Expr) {
        let ExprKind::Call(callee, arguments) = &call.kind else { return };
        let ExprKind::Function(name) = &callee.bare().kind else { return };
        if !self.foreign.can_rewrite(self.source, call.span.start) {
            return;
        }
        let plain_name = name.trim_start_matches("__builtin_");
        if let Some((_, uses)) = BOUNDED_FUNCTIONS.iter().find(|(known, _)| *known == plain_name)
            && self.code.function(name).is_none()
        {
            return self.map_arguments(call.span, name, arguments, *uses);
        }
        if self.code.declaration(name).is_none_or(|declaration| declaration.is_system) {
            return;
        }
        for (argument, number) in arguments.iter().zip(0..) {
            let Some(base) = self.walks.base(self.code, argument) else { continue };
            if !self.may_lead_to_memory(argument.ty) {
                continue;
            }
            let from = match base {
                WalkBase::Fixed => None,
                WalkBase::Parameter(number) => {
                    Some(PointerParameter { function: self.function_name.clone(), number })
                }
            };
            let to = PointerParameter { function: name.clone(), number };
            self.code.address_flows.insert(AddressFlow { from, to });
            if let Some(flag) = self.device_flag(Some(base)) {
                let after = format!("); evocov_pass(evocov_at, {flag}); evocov_at; }})");
                self.edits.wrap(argument.span, "__extension__({ __auto_type evocov_at = (", &after);
            }
        }
    }

    /// A struct with volatile members is a block of registers, whose accesses have seams already.
    fn may_lead_to_memory(&self, ty: TypeId) -> bool {
        let types = &self.code.types;
        let (Kind::Pointer(to) | Kind::Array { element: to, .. }) = types[ty].kind else {
            return false;
        };
        types.signature(to).is_none() && !(types.as_record(to).is_some() && self.has_volatile(to))
    }

    /// The library has no seams, so it is given the memory that stands in for the device's. The
    /// arguments go into variables, since the length is needed more than once.
    fn map_arguments(&mut self, call: Span, name: &str, arguments: &[Expr], uses: [char; 2]) {
        let [first, second, length] = arguments else { return };
        let mut passed = ["evocov_first".to_owned(), "evocov_second".to_owned()];
        let mut has_device = false;
        for ((argument, text), usage) in [first, second].into_iter().zip(&mut passed).zip(uses) {
            let flag = self.device_flag(self.walks.base(self.code, argument));
            if let (Some(flag), 'r' | 'w') = (flag, usage) {
                let port = match usage {
                    'r' => self.byte_port(&self.name(argument)),
                    _ => NULL.to_owned(),
                };
                *text = format!("evocov_memory({port}, {text}, evocov_length, 1, {flag}, {NULL})");
                has_device = true;
            }
        }
        if !has_device {
            return;
        }
        // The unary plus lets the second be a bit-field.
        let plus = if uses[1] == ' ' { "+" } else { "" };
        let gaps = [
            (
                call.start,
                first.span.start,
                "__extension__({ __auto_type evocov_first = (".to_owned(),
            ),
            (first.span.end, second.span.start, format!("); __auto_type evocov_second = {plus}(")),
            (
                second.span.end,
                length.span.start,
                "); __typeof__(sizeof 0) evocov_length = (".to_owned(),
            ),
            (
                length.span.end,
                call.end,
                format!("); {name}({}, evocov_length); }})", passed.join(", ")),
            ),
        ];
        for (start, end, text) in gaps {
            self.edits.replace(Span { start, end }, text);
        }
    }
}
