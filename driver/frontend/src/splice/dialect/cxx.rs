//! Probes in C++. They keep every type exactly, since a type may choose an overload or a
//! conversion.

use evocov_model::code::{Code, Function};
use evocov_model::syntax::Expr;
use evocov_model::types::{Kind, TypeId, Types};

use super::{POINTER, ProbeDialect, ProbeOperand, integer_cast, scalar_operand};
use crate::edits::Edits;

pub struct CxxProbes;

impl ProbeDialect for CxxProbes {
    fn entry_probe(&self, _code: &Code, _function: &Function, goal: &str) -> String {
        format!(" __evocov_enter({goal});")
    }

    fn mutate_constant(&self, types: &Types, constant: &Expr, is_on: &str, edits: &mut Edits) {
        let ty = types.spell(types[constant.ty].plain).unwrap_or_default();
        edits.wrap(constant.span, format!("(({ty})(({ty}){is_on} ^ ({ty})("), ")))");
    }

    /// An object must be converted to its number once, and before the probe gets it.
    fn switch_probe(&self, types: &Types, ty: TypeId, arguments: &str) -> String {
        let is_number = matches!(types[ty].kind, Kind::Int { .. });
        let cast = if is_number { integer_cast(types, ty) } else { String::new() };
        format!("__evocov_switch_on({arguments}, {cast}(")
    }

    fn operand(&self, types: &Types, ty: TypeId) -> Option<ProbeOperand> {
        match types[ty].kind {
            Kind::Pointer(_) => Some(ProbeOperand::new(POINTER, "__evocov_address")),
            Kind::Bool => Some(ProbeOperand::new("signed", "(bool)")),
            _ => scalar_operand(types, ty),
        }
    }

    /// A comparison may convert a pointer to one to a base class, which can have another address.
    fn can_hand_over(&self, types: &Types, operand: &Expr) -> bool {
        let record = |ty| types.pointee(ty).filter(|to| types.as_record(*to).is_some());
        match (record(operand.ty), record(operand.bare().ty)) {
            (Some(converted), Some(written)) => types.same(converted, written),
            _ => true,
        }
    }

    fn pointer_order_family(&self) -> &'static str {
        POINTER
    }

    /// A class may have an `operator!` of its own.
    fn truth_prefix(&self) -> &'static str {
        "(bool)"
    }
}
