//! Probes in C.

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Variable};
use evocov_model::types::{Kind, TypeId, Types};

use super::{ProbeDialect, integer_cast};
use crate::edits::Edits;
use crate::splice::addresses::is_address;

const SETJMP: [&str; 3] = ["setjmp", "_setjmp", "__sigsetjmp"];

pub struct CProbes;

impl ProbeDialect for CProbes {
    /// The probe can ask for the function's arguments, which it then gets as one word each.
    fn entry_probe(&self, code: &Code, function: &Function, goal: &str) -> String {
        let declaration = &function.declaration;
        let parameters = declaration.parameters.iter().zip(&code.signature(declaration).parameters);
        let count = parameters.len();
        let mut words = String::new();
        for (parameter, ty) in parameters {
            words += &format!(", {}", argument_word(&code.types, &parameter.identifier, *ty));
        }
        format!(" if (__evocov_enter({goal})) __evocov_called({goal}, {count}{words});")
    }

    /// A function may return without the value that its type promises, if no caller uses that. It
    /// then gets a value that differs between the two recordings, so that no test expects any.
    fn missing_result(&self, code: &Code, function: &Function) -> Option<String> {
        let types = &code.types;
        let result = &types[code.signature(&function.declaration).result];
        let shift = "__evocov_line_shift()";
        match result.kind {
            Kind::Void | Kind::Opaque => None,
            Kind::Pointer(_) => Some(format!("(void *)(unsigned long){shift}")),
            Kind::Record(_) => {
                let ty = types.spell(result.plain)?;
                Some(format!(
                    "({{ {ty} __evocov_it; __builtin_memset(&__evocov_it, {shift}, sizeof __evocov_it); __evocov_it; }})"
                ))
            }
            _ => Some(shift.to_owned()),
        }
    }

    fn edit_expression(&self, code: &Code, expr: &Expr, edits: &mut Edits) {
        let types = &code.types;
        match &expr.kind {
            // The compiler checks a difference of pointers only if it cannot fold either to a
            // constant.
            ExprKind::Binary(BinaryOp::Subtract, left, right)
                if is_address(types, left.ty) && is_address(types, right.ty) =>
            {
                let base = right.bare();
                if matches!(base.kind, ExprKind::Variable(Variable::Global(_)))
                    && matches!(types[base.ty].kind, Kind::Array { .. })
                {
                    edits.wrap(right.span, "({ ", "; })");
                }
            }
            // The worker must know of the write to a jump buffer, and `setjmp` cannot be wrapped.
            ExprKind::Call(callee, arguments) => {
                if let ExprKind::Function(name) = &callee.bare().kind
                    && SETJMP.contains(&name.as_str())
                    && let Some(buffer) = arguments.first()
                {
                    edits.wrap(buffer.span, "__evocov_jump_buffer(", ")");
                }
            }
            _ => {}
        }
    }

    fn mutate_constant(&self, types: &Types, constant: &Expr, is_on: &str, edits: &mut Edits) {
        let cast = integer_cast(types, constant.ty);
        // The text may be of another type, such as 0.5 or 1L << 32 where a boolean is wanted.
        let conversion = if types[constant.ty].kind == Kind::Bool { "!!" } else { &cast };
        edits.wrap(constant.span, format!("({cast}{is_on} ^ {conversion}("), "))");
    }

    fn switch_probe(&self, types: &Types, ty: TypeId, arguments: &str) -> String {
        let cast = integer_cast(types, ty);
        format!("{cast}__evocov_switch({arguments}, {cast}(")
    }

    /// The old idiom `p > 0` asks only whether the pointer is null.
    fn pointer_order_family(&self) -> &'static str {
        "unsigned"
    }

    fn truth_prefix(&self) -> &'static str {
        "!!"
    }
}

/// An expression that gives the parameter `name` as a word of 64 bits, or 0 if none can.
fn argument_word(types: &Types, name: &str, ty: TypeId) -> String {
    // This matches both `_Atomic` and the `atomic_` typedefs.
    let may_be_atomic = || types.spell(ty).is_none_or(|spelling| spelling.contains("tomic"));
    match types[ty].kind {
        _ if name.is_empty() => "0ULL".to_owned(),
        Kind::Bool | Kind::Int { .. } | Kind::Enum(_) | Kind::Pointer(_) => {
            format!("(unsigned long long){name}")
        }
        Kind::Float => format!("__evocov_real_bits({name})"),
        // A record goes by way of a copy, since a `register` parameter has no address.
        Kind::Record(_) if !may_be_atomic() => format!(
            "({{ __typeof__({name}) __evocov_it = {name}; __evocov_copy_of(&__evocov_it, sizeof {name}); }})"
        ),
        _ => "0ULL".to_owned(),
    }
}
