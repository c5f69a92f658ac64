//! What a stub writes through the pointers among its variable arguments. Their types are known only from
//! the calls, which are told apart by the last named argument: a format, or the number of a request.

use std::collections::BTreeMap;

use evocov_analysis::stubs::{CallInCode, Callee, History, known_count, target_of};
use evocov_model::linkage::FURTHER_OUTPUTS;
use evocov_model::literal;
use evocov_model::syntax::{ExprKind, UnaryOp};
use evocov_model::types::Kind;
use evocov_templates::{Context, context};

use crate::link::conduct::Declare;
use crate::link::erase::keeps_layout;
use crate::link::usage::conversions;

#[derive(PartialEq)]
struct FurtherArgument {
    /// As `va_arg` takes it.
    ty: String,
    /// For an output: its bytes, and whether it is filled without a script.
    output: Option<(String, bool)>,
}

/// For each kind of call that has outputs: the condition that tells it, and its arguments up to the last output.
pub fn further_outputs(callee: &Callee, declare: &mut Declare) -> Vec<Context> {
    let named = callee.signature.parameters.len();
    if !callee.signature.variadic || named == 0 {
        return Vec::new();
    }
    // Calls that look alike and pass other types get none.
    let mut kinds = BTreeMap::<String, Vec<FurtherArgument>>::new();
    let mut has_untold_call = false;
    for site in callee.sites {
        let condition = match site.arguments.get(named - 1).map(|last| &last.bare().kind) {
            Some(ExprKind::Text(format)) => {
                format!(
                    "evocov_stub_is_format((const char *)evocov_{named}, {})",
                    literal::string(format)
                )
            }
            Some(ExprKind::Int(request))
                if callee.types.is_integer(callee.signature.parameters[named - 1]) =>
            {
                format!("evocov_{named} == (__typeof__(evocov_{named})){}ULL", *request as u64)
            }
            _ => {
                has_untold_call = true;
                continue;
            }
        };
        let own = arguments(callee, site, declare);
        match kinds.get_mut(&condition) {
            Some(known) if *known != own => known.clear(),
            Some(_) => {}
            None => _ = kinds.insert(condition, own),
        }
    }
    // A request that is computed may equal any other, and come without its arguments.
    let is_safe =
        |condition: &str| !has_untold_call || condition.starts_with("evocov_stub_is_format");
    kinds.retain(|condition, arguments| !arguments.is_empty() && is_safe(condition));
    let argument = |(FurtherArgument { ty, output }, number): (FurtherArgument, usize)| {
        let (room, is_filled) = output.unzip();
        context! { ty, number, room, is_filled }
    };
    let kind = |(condition, arguments): (String, Vec<FurtherArgument>)| {
        context! { condition, arguments => Vec::from_iter(arguments.into_iter().zip(named + 1..).map(argument)) }
    };
    kinds.into_iter().map(kind).collect()
}

fn arguments(callee: &Callee, site: &CallInCode, declare: &mut Declare) -> Vec<FurtherArgument> {
    let (types, named, mut found) =
        (&site.code.types, callee.signature.parameters.len(), Vec::new());
    let prints_address = matches!(&site.arguments[named - 1].bare().kind, ExprKind::Text(format)
        if conversions(format).iter().any(|(_, letter)| *letter == b'p'));
    for (at, argument) in site.arguments.iter().enumerate().skip(named).take(FURTHER_OUTPUTS) {
        if !types.is_integer(argument.ty)
            && !matches!(types[argument.ty].kind, Kind::Float | Kind::Pointer(_))
        {
            break;
        }
        let (origin, mut history) = (argument.bare(), History::default());
        history.add(callee.all_sites, site, at);
        let is_address = matches!(origin.kind, ExprKind::Unary(UnaryOp::AddressOf, _));
        let to = target_of(types, origin).filter(|to| {
            !types.is_read_only(*to)
                && types[*to].size > 0
                && keeps_layout(types, *to)
                && !prints_address
        });
        // A pointer to characters is a string to print, unless nothing has set them.
        let output =
            to.filter(|to| is_address || history.is_fresh || !types.is_byte(*to)).map(|to| {
                let (count, size) =
                    (known_count(types, origin).unwrap_or(1), declare(types, types[to].plain, ""));
                (
                    format!("{count} * sizeof({})", size.trim()),
                    history.is_fresh && !history.is_written,
                )
            });
        found.push(FurtherArgument {
            ty: declare(types, argument.ty, "").trim().to_owned(),
            output,
        });
    }
    found.truncate(found.iter().rposition(|own| own.output.is_some()).map_or(0, |last| last + 1));
    found
}
