//! What a stub does besides logging: what it fills, and which results it may give.

use std::ops::RangeInclusive;

use evocov_analysis::names;
use evocov_analysis::stubs::{BufferSize, Callee, Direction, PointerUse, counted_length};
use evocov_model::types::{Kind, TypeId, Types};
use evocov_support::{ArgumentBits, StubContract};
use evocov_templates::{Context, context};

use crate::link::log::{Logger, length_in_c};

/// Spells a declaration of a name in the file that the stub stands in.
pub type Declare<'a> = dyn FnMut(&Types, TypeId, &str) -> String + 'a;

/// For each parameter that the stub may write through: its number, its room in bytes, and an `enum evocov_output`.
pub fn outputs(
    logger: &Logger,
    pointers: &[Option<PointerUse>],
    declare: &mut Declare,
) -> Vec<Context> {
    let (types, mut outputs) = (logger.callee.types, Vec::new());
    for (at, own) in pointers.iter().enumerate() {
        let declared = types.pointee(logger.callee.signature.parameters[at]);
        let Some(own) = own else { continue };
        if declared.is_none_or(|to| types.is_read_only(to)) {
            continue;
        }
        // The size is the compiler's, since a test may be built for another target.
        let mut size = || match types[own.element].size {
            0 | 1 => Some("1".to_owned()),
            _ if !logger.can_declare(own.element) => None,
            _ => Some(format!("sizeof({})", declare(types, types[own.element].plain, "").trim())),
        };
        let room = match own.extent {
            BufferSize::Length { parameter, is_in_elements: false } => Some(length_in_c(parameter)),
            BufferSize::Length { parameter, .. } => {
                size().map(|size| format!("{} * {size}", length_in_c(parameter)))
            }
            // The real function may know of more elements than the declaration shows.
            BufferSize::Elements(_) if own.direction != Direction::Out => None,
            BufferSize::Elements(count) => size().map(|size| format!("{count} * {size}")),
            BufferSize::Unknown => None,
        };
        let manner = match own.direction {
            Direction::Out if room.is_some() && matches!(own.extent, BufferSize::Length { .. }) => {
                "EVOCOV_FILLED"
            }
            Direction::Out if room.is_some() => "EVOCOV_FILLED_AT_LEAST",
            Direction::Out | Direction::Both => "EVOCOV_SCRIPTED",
            Direction::In | Direction::Neither => "EVOCOV_LEFT_ALONE",
        };
        outputs.push(
            context! { number => at + 1, room => room.unwrap_or("EVOCOV_ANY_ROOM".into()), manner },
        );
    }
    outputs
}

/// The results that the real function can give.
#[derive(Default)]
pub struct ResultRules {
    /// What it gives without a script, if that is not 0.
    pub usual: Option<String>,
    /// What must hold of `evocov_result`.
    pub conditions: Vec<String>,
    /// For a pointer that is never null: the bytes of the zeroed object that it usually points to.
    pub usual_object: Option<u64>,
    pub is_clock: bool,
    /// A result of -1 comes with an `errno`.
    pub may_fail: bool,
}

/// A usual object has room for a short string, and for a struct that the unit sees only by pointer.
const SMALLEST_OBJECT: u64 = 64;
const RESULT: &str = "(__INT64_TYPE__)evocov_result";

impl ResultRules {
    pub fn of(
        callee: &Callee,
        pointers: &[Option<PointerUse>],
        contract: Option<&StubContract>,
    ) -> Self {
        let (types, result, mut rules) = (callee.types, callee.signature.result, Self::default());
        if let Some(to) = types.pointee(result) {
            let is_never_null = callee.code.never_null.contains(callee.name)
                || contract.is_some_and(|contract| contract.is_never_null);
            if is_never_null && types.signature(result).is_none() {
                rules.usual_object = Some(types[to].size.max(SMALLEST_OBJECT));
                rules.conditions.push("evocov_result != 0".to_owned());
            }
            return rules;
        }
        if !types.is_integer(result) || types[result].size > 8 {
            return rules;
        }
        if let Some(contract) = contract {
            rules.may_fail = contract.results.first().is_some_and(|range| *range.start() == -1);
            rules.usual = (contract.usual != 0).then(|| contract.usual.to_string());
            rules.conditions.extend(within(
                &contract.results,
                types[result].size,
                types.is_signed(result),
            ));
            if let Some(ArgumentBits { parameter, mask }) = contract.zero_needs
                && let Some(flags) = callee.signature.parameters.get(parameter - 1)
                && types.is_integer(*flags)
            {
                rules
                    .conditions
                    .push(format!("evocov_result != 0 || (evocov_{parameter} & {mask}) != 0"));
            }
        }
        if let Kind::Enum(_) = types[result].kind {
            rules.keep_to_constants(types, result);
        }
        let is_count = contract.is_some_and(|contract| contract.is_count);
        if let Some(length) = counted_length(callee, pointers, is_count) {
            let failure = if types.is_signed(result) { "evocov_result < 0 || " } else { "" };
            rules.conditions.push(format!(
                "{failure}(__UINT64_TYPE__)evocov_result <= {}",
                length_in_c(length)
            ));
        }
        rules.is_clock = names::is_clock(callee.name)
            && callee.signature.parameters.is_empty()
            && matches!(types[result].kind, Kind::Int { .. });
        rules
    }

    fn keep_to_constants(&mut self, types: &Types, ty: TypeId) {
        let mut values = Vec::from_iter(types.constants(ty).iter().map(|(_, value)| *value as i64));
        let Some(&first) = values.first() else { return };
        values.sort_unstable();
        values.dedup();
        let flags = values.iter().filter(|value| **value > 0 && value.count_ones() == 1).count();
        if flags >= 3 && values.iter().filter(|value| **value != 0).count() == flags {
            let all = values.iter().fold(0, |all, value| all | value);
            return self.conditions.push(format!("({RESULT} & ~{all}LL) == 0"));
        }
        self.usual = (!values.contains(&0)).then(|| format!("{first}LL"));
        let runs = values.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..=run[run.len() - 1]);
        self.conditions.extend(within(&Vec::from_iter(runs), 8, true));
    }
}

/// `None` if there is no range, which allows any result. An unsigned type has -1 as its largest value.
fn within(ranges: &[RangeInclusive<i64>], size: u64, is_signed: bool) -> Option<String> {
    let bound = |value: i64| value.max(-i64::MAX);
    let tests = ranges.iter().map(|range| match (*range.start(), *range.end()) {
        (-1, end) if !is_signed && size < 8 => {
            format!("{RESULT} == {}LL || {RESULT} <= {end}LL", (1i64 << (8 * size)) - 1)
        }
        (start, end) if start == end => format!("{RESULT} == {}LL", bound(start)),
        (start, end) => format!("({RESULT} >= {}LL && {RESULT} <= {end}LL)", bound(start)),
    });
    Some(Vec::from_iter(tests).join(" || ")).filter(|condition| !condition.is_empty())
}
