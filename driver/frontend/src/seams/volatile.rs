//! Seams around each access to a volatile object or to a fixed address. A read takes its value from
//! a port, a write is recorded, and an address is mapped to memory that stands in for the device.

use evocov_model::port::{Port, WRITES};
use evocov_model::syntax::{Expr, ExprKind, Span};
use evocov_model::types::{Kind, TypeId};

use super::SeamPlacer;
use super::targets::{AccessTarget, DeviceAddress};

/// A null pointer, for an argument that does not apply.
pub(super) const NULL: &str = "0";

pub(super) enum VolatileAccess<'e> {
    Read,
    Write {
        /// The span of the whole assignment or increment.
        span: Span,
        value: Option<&'e Expr>,
        reads_first: bool,
        /// What must be added to the value of that expression to give the value that is written.
        step: i32,
    },
}

impl SeamPlacer<'_> {
    /// Adds the seams of one access to `place`, if it needs any.
    pub(super) fn access(&mut self, place: &Expr, access: VolatileAccess) {
        // libclang shows a parameter that is written as an array as if it were a local one.
        let base = self.walks.base_of_place(self.code, place);
        let walk = || self.device_flag(base).map(|_| AccessTarget::Pointer);
        let Some(target) = self.target(place).or_else(walk) else { return };
        if !self.may_need_seam(place, target, matches!(access, VolatileAccess::Read)) {
            return;
        }
        let is_fixed = matches!(
            target,
            AccessTarget::Number(DeviceAddress::Constant | DeviceAddress::Indexed)
        );
        if !is_fixed && !self.code.types[place.ty].is_volatile {
            return self.access_memory(place, access);
        }
        let number_type = self.code.types.spell_plainly(place.ty);
        let is_bit_field = self.is_bit_field(place);
        let name = self.name(place);
        match access {
            _ if !self.fits_port(place) => self.map_address(place, target, NULL, NULL),
            VolatileAccess::Read => {
                let port = self.volatile_port(place, &name);
                match number_type {
                    Some(ty) if is_bit_field => {
                        self.read_bit_field(place, ty, &port);
                        self.map_address(place, target, NULL, NULL);
                    }
                    Some(ty) => self.read_number(place, target, ty, &port),
                    None => self.map_address(place, target, &port, NULL),
                }
            }
            VolatileAccess::Write { span, value, reads_first, step } => {
                let port = if reads_first && !is_bit_field {
                    self.volatile_port(place, &name)
                } else {
                    NULL.to_owned()
                };
                self.record_write(place, &name, span, value, step);
                self.map_address(place, target, &port, "&evocov_device");
            }
        }
    }

    /// A port gives values of at most one word. Anything larger only has its address mapped.
    pub(super) fn fits_port(&self, place: &Expr) -> bool {
        let types = &self.code.types;
        types.spell_plainly(place.ty).is_some()
            || self.is_word(place.ty)
            || types.pointee(place.ty).is_some()
    }

    /// An expression of C for the `enum origin` of an access. Any pointer becomes a device's if it
    /// has walked from one.
    fn origin(&self, place: &Expr, target: AccessTarget) -> String {
        match self.device_flag(self.walks.base_of_place(self.code, place)) {
            Some(flag) if target == AccessTarget::Pointer => {
                format!("{} - {flag}", target.number())
            }
            _ => target.number().to_string(),
        }
    }

    fn may_need_seam(&self, place: &Expr, target: AccessTarget, is_read: bool) -> bool {
        let types = &self.code.types;
        let ty = &types[place.ty];
        let is_value = !matches!(ty.kind, Kind::Array { .. } | Kind::Function(_)) && ty.size > 0;
        // A variable has memory of its own, so only its numbers and the reads of its pointers
        // matter.
        let matters = target != AccessTarget::Variable
            || types.spell_plainly(place.ty).is_some()
            || (is_read && types.pointee(place.ty).is_some());
        is_value && matters && self.foreign.can_rewrite(self.source, place.span.start)
    }

    fn read_number(&mut self, place: &Expr, target: AccessTarget, ty: &str, port: &str) {
        let before =
            format!("__extension__({{ {ty} evocov_value; evocov_read({port}, &evocov_value, &(");
        let after =
            format!("), sizeof evocov_value, {}); evocov_value; }})", self.origin(place, target));
        self.edits.wrap(place.span, before, &after);
    }

    /// A bit-field has no address, so the port is given a copy of its value.
    fn read_bit_field(&mut self, place: &Expr, ty: &str, port: &str) {
        let before = format!("__extension__({{ {ty} evocov_value = ");
        let after = format!(
            "; evocov_read({port}, &evocov_value, &evocov_value, sizeof evocov_value, 0); evocov_value; }})"
        );
        self.edits.wrap(place.span, before, &after);
    }

    /// Wraps the assignment or increment at `span`, so that the value which it writes is
    /// recorded.
    pub(super) fn record_write(
        &mut self,
        place: &Expr,
        name: &str,
        span: Span,
        value: Option<&Expr>,
        step: i32,
    ) {
        let types = &self.code.types;
        let (ty, step) = types.spell_plainly(place.ty).map_or(("__auto_type", 0), |ty| (ty, step));
        // This letter tells `evocov_wrote` how to show the value.
        let format = match value.map(|value| &types[value.bare().ty].kind) {
            Some(Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_)) => 'p',
            _ if types.pointee(place.ty).is_some() => 'p',
            _ if types[place.ty].kind == Kind::Float => 'f',
            _ if types.is_signed(place.ty) => 'i',
            _ => 'x',
        };
        let writes =
            self.port("writes", Port { name: WRITES.to_owned(), ty: None, aliases: Vec::new() });
        let before = format!(
            "__extension__({{ const volatile void *evocov_device = 0; {ty} evocov_value = "
        );
        let after = format!(
            "; evocov_wrote({writes}, \"{name}\", evocov_device, &evocov_value, sizeof evocov_value, '{format}', {step}); evocov_value; }})"
        );
        self.edits.wrap(span, before, &after);
    }

    /// Sends the access to the memory that stands in for `place`. That is first filled from `port`,
    /// and the device's address is stored through `note`, unless those are null.
    fn map_address(&mut self, place: &Expr, target: AccessTarget, port: &str, note: &str) {
        let origin = self.origin(place, target);
        let call = format!("evocov_locate({port}, evocov_at, sizeof *evocov_at, {origin}, {note})");
        self.redirect(place, &call, false);
    }

    /// Has the access go to the address that `call` gives, in which `evocov_at` is that of `place`.
    pub(super) fn redirect(&mut self, place: &Expr, call: &str, is_unaligned: bool) {
        // A bit-field has no address, but the record that holds it has.
        let (span, is_pointer) = match &place.kind {
            ExprKind::Member(base, ..) if self.is_bit_field(place) => {
                (base.span, self.code.types.pointee(base.ty).is_some())
            }
            _ => (place.span, false),
        };
        let (address_of, dereference) = if is_pointer { ("", "") } else { ("&", "*") };
        let before =
            format!("({dereference}__extension__({{ __auto_type evocov_at = {address_of}(");
        let cast = if is_unaligned {
            "typedef __typeof__(*evocov_at) __attribute__((__aligned__(1))) evocov_type; (evocov_type *)"
        } else {
            "(__typeof__(evocov_at))"
        };
        self.edits.wrap(span, before, &format!("); {cast}{call}; }}))"));
    }

    /// Tells the run about a pointer to registers that is made of a computed number. The pointer
    /// may be stored and used elsewhere, where nothing shows that it leads to a device.
    pub(super) fn computed_address(&mut self, cast: &Expr) {
        let Some(to) = self.code.types.pointee(cast.ty) else { return };
        let size = self.code.types[to].size;
        if size > 0
            && self.has_volatile(to)
            && self.pointer_target(cast) == Some(AccessTarget::Number(DeviceAddress::Computed))
            && self.foreign.can_rewrite(self.source, cast.span.start)
        {
            let after = format!("); evocov_claim(evocov_at, {size}); evocov_at; }})");
            self.edits.wrap(cast.span, "__extension__({ __auto_type evocov_at = (", &after);
        }
    }

    pub(super) fn has_volatile(&self, ty: TypeId) -> bool {
        let types = &self.code.types;
        types[ty].is_volatile
            || matches!(types[ty].kind, Kind::Array { element, .. } if self.has_volatile(element))
            || types
                .as_record(ty)
                .is_some_and(|record| record.fields.iter().any(|field| self.has_volatile(field.ty)))
    }

    pub(super) fn is_bit_field(&self, place: &Expr) -> bool {
        let ExprKind::Member(_, record, name) = &place.kind else { return false };
        let mut fields = self.code.types.record(*record).fields.iter();
        fields.any(|field| field.name.as_ref() == Some(name) && field.bit_width.is_some())
    }
}
