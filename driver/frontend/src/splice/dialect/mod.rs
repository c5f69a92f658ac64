//! The parts of a probe's text that depend on the unit's language.

mod c;
mod cxx;

use evocov_model::code::{Code, Function};
use evocov_model::language::Language;
use evocov_model::syntax::Expr;
use evocov_model::types::{Kind, TypeId, Types};

use crate::edits::Edits;

pub trait ProbeDialect {
    /// The statement that starts a function's body. `goal` is the number of its entry.
    fn entry_probe(&self, code: &Code, function: &Function, goal: &str) -> String;

    /// What the function is made to return where its source returns without a value.
    fn missing_result(&self, _code: &Code, _function: &Function) -> Option<String> {
        None
    }

    /// Adds the edits around one expression that only this language needs.
    fn edit_expression(&self, _code: &Code, _expr: &Expr, _edits: &mut Edits) {}

    /// Makes the lowest bit of a constant flip while the expression `is_on` is 1.
    fn mutate_constant(&self, types: &Types, constant: &Expr, is_on: &str, edits: &mut Edits);

    /// The text that goes before the value of a switch, which `))` follows. `arguments` are the
    /// probe's, up to the value.
    fn switch_probe(&self, types: &Types, ty: TypeId, arguments: &str) -> String;

    /// How a value of this type reaches a probe that measures a distance, if it can.
    fn operand(&self, types: &Types, ty: TypeId) -> Option<ProbeOperand> {
        scalar_operand(types, ty)
    }

    /// Whether an operand of a comparison keeps its value when it is handed to a probe by itself.
    fn can_hand_over(&self, _types: &Types, _operand: &Expr) -> bool {
        true
    }

    /// The family of probes for `<` and its like between a pointer and a constant.
    fn pointer_order_family(&self) -> &'static str;

    /// The prefix that turns any condition into 0 or 1.
    fn truth_prefix(&self) -> &'static str;
}

pub fn of(language: Language) -> &'static dyn ProbeDialect {
    match language {
        Language::C => &c::CProbes,
        Language::Cxx => &cxx::CxxProbes,
    }
}

/// The family of probes that compare addresses.
pub const POINTER: &str = "pointer";

/// How the operand of a comparison reaches a probe.
pub struct ProbeOperand {
    /// The middle of the probe's name, as `signed` is in `__evocov_signed_lt`.
    pub family: &'static str,
    /// What goes before the operand's parentheses.
    pub cast: String,
}

impl ProbeOperand {
    fn new(family: &'static str, cast: impl Into<String>) -> Self {
        Self { family, cast: cast.into() }
    }
}

fn scalar_operand(types: &Types, ty: TypeId) -> Option<ProbeOperand> {
    Some(match (&types[ty].kind, types[ty].size) {
        (Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_), _) => {
            ProbeOperand::new(POINTER, "(unsigned long)")
        }
        (Kind::Float, 4) => ProbeOperand::new("real", "(float)"),
        (Kind::Float, 8) => ProbeOperand::new("real", "(double)"),
        (Kind::Float, _) => ProbeOperand::new("extended", "(long double)"),
        (_, ..=8) if types.is_integer(ty) => {
            let family = if types.is_signed(ty) { "signed" } else { "unsigned" };
            ProbeOperand::new(family, integer_cast(types, ty))
        }
        _ => return None,
    })
}

/// A cast to the type that an integer has after promotion, in words that any unit understands.
pub fn integer_cast(types: &Types, ty: TypeId) -> String {
    let sign = if types.is_signed(ty) || types[ty].size < 4 { "" } else { "unsigned " };
    format!("({sign}{})", if types[ty].size <= 4 { "int" } else { "long long" })
}
