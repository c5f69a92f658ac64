//! What might hold of a function's inputs and outputs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use evocov_model::callable::has_fixed_parameters;
use evocov_model::code::{Code, Function};
use evocov_model::hints::{self, Reach};
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

/// The distance of a number from this is exact in a double.
const FAR: i128 = 1 << 52;
/// A larger bound must be near a literal or a power of two, or it is only as far as the search happened to get.
const LARGEST_PLAIN_BOUND: i128 = 4096;
const MOST_OF_A_KIND: usize = 8;

/// A number or a pointer, as a postcondition names it.
#[derive(Clone)]
struct NamedValue {
    text: String,
    ty: TypeId,
    /// The parameter that it lies behind.
    pointer: Option<String>,
    /// As it was before the call.
    is_old: bool,
}

#[derive(Clone)]
pub struct Guess {
    is_precondition: bool,
    left: NamedValue,
    relation: &'static str,
    right: Right,
    /// Of the guesses that share this, the first that holds implies or outweighs the rest.
    topic: String,
}

#[derive(Clone)]
enum Right {
    Constant(String),
    /// With what is added to it.
    NamedValue(NamedValue, i8),
    /// The bound is not known yet. Given the range of the left side, and the function's literals.
    Far(RangeInclusive<i128>, Vec<i128>),
}

impl NamedValue {
    fn old(&self) -> Self {
        Self { is_old: true, ..self.clone() }
    }

    /// `is_guarded` if its pointer may be null.
    fn words(&self, is_guarded: bool) -> String {
        match &self.pointer {
            _ if !self.is_old => self.text.clone(),
            Some(pointer) if is_guarded => format!("old({pointer} ? {} : 0)", self.text),
            _ => format!("old({})", self.text),
        }
    }
}

impl Guess {
    fn words(&self, is_shown: bool, may_be_null: impl Fn(&String) -> bool) -> String {
        let side = |it: &NamedValue| match is_shown && self.is_precondition {
            true => it.text.clone(),
            false => it.words(it.pointer.as_ref().is_some_and(&may_be_null)),
        };
        let (right, other) = match &self.right {
            Right::Constant(text) => (text.clone(), None),
            Right::NamedValue(value, 0) => (side(value), value.pointer.as_ref()),
            Right::NamedValue(value, step) => {
                // In a wider type, so that the guess itself cannot overflow.
                let one = if is_shown { "1" } else { "1ULL" };
                (format!("{} {} {one}", side(value), if *step > 0 { '+' } else { '-' }), None)
            }
            Right::Far(range, _) if self.relation == "<=" => {
                (format!("{FAR}{}", if *range.start() < 0 { "LL" } else { "ULL" }), None)
            }
            Right::Far(..) => (format!("-{FAR}LL"), None),
        };
        let pointers =
            BTreeSet::from_iter(self.left.pointer.iter().chain(other).filter(|it| may_be_null(it)));
        String::from_iter(pointers.into_iter().map(|it| format!("!{it} || ")))
            + &format!("{} {} {right}", side(&self.left), self.relation)
    }

    /// As a postcondition that is safe to evaluate.
    pub fn tried(&self) -> String {
        self.words(false, |_| true)
    }

    /// Given how far the nearest run was from breaking it. `None` if it then says nothing.
    pub fn tightened(self, margin: f64) -> Option<Self> {
        let Right::Far(range, literals) = &self.right else { return Some(self) };
        let bound = (FAR + 1 - margin as i128) * if self.relation == "<=" { 1 } else { -1 };
        let is_near = |to: i128| bound.abs().abs_diff(to.abs()) <= 2;
        let is_plain = bound.abs() <= LARGEST_PLAIN_BOUND
            || literals.iter().copied().chain((12..52).map(|it| 1 << it)).any(is_near);
        let is_own_end = bound == if self.relation == "<=" { *range.end() } else { *range.start() };
        (is_plain && !is_own_end)
            .then(|| Self { right: Right::Constant(bound.to_string()), ..self })
    }
}

/// The guesses that say most, in words.
pub fn clauses(guesses: &[Guess], is_precondition: bool) -> Vec<String> {
    let is_non_null = |it: &Guess, pointer: &String| {
        it.is_precondition && it.left.text == *pointer && it.left.pointer.is_none()
    };
    let may_be_null = |pointer: &String| !guesses.iter().any(|it| is_non_null(it, pointer));
    let stays = |value: &NamedValue| {
        guesses.iter().any(|it| matches!(&it.right, Right::NamedValue(old, 0) if it.relation == "==" && old.is_old && old.text == value.text && it.left.text == value.text))
    };
    // What holds of something that does not change is a precondition, if it is anything.
    let is_idle = |it: &Guess| {
        !it.is_precondition
            && stays(&it.left)
            && !matches!(&it.right, Right::NamedValue(other, _) if other.text == it.left.text || !stays(other))
    };
    let mut topics = BTreeSet::new();
    let own = guesses.iter().filter(|it| {
        it.is_precondition == is_precondition && !is_idle(it) && topics.insert(&it.topic)
    });
    own.map(|it| it.words(true, may_be_null)).collect()
}

struct Guesser<'a> {
    code: &'a Code,
    reach: &'a Reach,
    is_precondition: bool,
    all: Vec<Guess>,
}

pub fn about(code: &Code, function: &Function, reach: &Reach) -> Vec<Guess> {
    let (types, signature) = (&code.types, code.signature(&function.declaration));
    let value = |text: String, ty, pointer: Option<&String>| NamedValue {
        text,
        ty,
        pointer: pointer.cloned(),
        is_old: false,
    };
    let named = function
        .declaration
        .parameters
        .iter()
        .zip(&signature.parameters)
        .filter(|it| !it.0.identifier.is_empty());
    let parameters = Vec::from_iter(named.map(|(it, ty)| value(it.identifier.clone(), *ty, None)));
    let (mut states, mut lengths) = (Vec::new(), Vec::new());
    let may_free = ["free", "realloc"].iter().any(|it| reach.imports.contains(*it));
    let strlen = if code.identifiers.contains("strlen") { "strlen" } else { "__builtin_strlen" };
    for (name, to) in parameters
        .iter()
        .filter_map(|it| Some((&it.text, types.pointee(it.ty)?)))
        .filter(|_| !may_free)
    {
        match types[to].kind {
            Kind::Record(id) => {
                let fields = types
                    .record(id)
                    .fields
                    .iter()
                    .filter(|it| it.bit_width.is_none())
                    .filter_map(|it| Some((it.name.clone()?, it.ty)));
                let used = fields.filter(|it| reach.fields.contains(&(id, it.0.clone())));
                states.extend(used.map(|(field, ty)| {
                    (value(format!("{name}->{field}"), ty, Some(name)), !types[to].is_const)
                }));
            }
            _ if types.is_plain_char(to) && types[to].is_const => {
                lengths.push(value(format!("(long long){strlen}({name})"), to, Some(name)))
            }
            _ if !types.is_byte(to) && !types[to].is_const => {
                states.push((value(format!("*{name}"), to, Some(name)), true))
            }
            _ => {}
        }
    }
    let is_hidden = |name: &String| parameters.iter().any(|it| it.text == *name);
    let globals = code.globals.iter().filter(|(name, it)| {
        reach.globals.contains(*name)
            && it.is_visible
            && !it.is_system
            && !is_hidden(name)
            && !types.is_read_only(it.ty)
    });
    states.extend(
        globals.map(|(name, it)| (value(name.clone(), it.ty, None), reach.assigned.contains(name))),
    );
    states.retain(|(it, _)| {
        !types[it.ty].is_volatile
            && (types.is_integer(it.ty)
                || matches!(types[it.ty].kind, Kind::Float | Kind::Pointer(_)))
    });
    states.truncate(MOST_OF_A_KIND);

    let mut this = Guesser { code, reach, is_precondition: true, all: Vec::new() };
    let inputs = Vec::from_iter(
        parameters.iter().take(MOST_OF_A_KIND).cloned().chain(states.iter().map(|it| it.0.old())),
    );
    let sizes = Vec::from_iter(
        hints::length_pairs(code, function)
            .into_iter()
            .map(|it| &function.declaration.parameters[it.1].identifier),
    );
    for (at, input) in inputs.iter().enumerate() {
        this.alone(input);
        // A length ends where the search's buffers do.
        this.all.retain(|it| {
            !(sizes.contains(&&it.left.text)
                && it.relation == "<="
                && matches!(it.right, Right::Far(..)))
        });
        inputs[at + 1..].iter().for_each(|other| this.compare(input, other));
    }
    this.is_precondition = false;
    let result = value(
        if is_hidden(&"result".to_owned()) { "returned" } else { "result" }.to_owned(),
        signature.result,
        None,
    );
    this.alone(&result);
    inputs.iter().for_each(|input| this.compare(&result, input));
    for length in lengths.iter().filter(|_| types.is_integer(result.ty)) {
        this.relate(&result, &["==", "<", "<="], length, 0);
    }
    for (at, (state, _)) in states.iter().enumerate().filter(|it| it.1.1) {
        this.relate(state, &["=="], &state.old(), 0);
        if types.is_integer(state.ty) {
            [1, -1].into_iter().for_each(|step| this.relate(state, &["=="], &state.old(), step));
            this.relate(state, &[">=", "<="], &state.old(), 0);
        }
        this.alone(state);
        parameters
            .iter()
            .chain(states[at + 1..].iter().map(|it| &it.0))
            .for_each(|other| this.compare(state, other));
    }
    if has_fixed_parameters(code, &function.declaration) { this.all } else { Vec::new() }
}

impl Guesser<'_> {
    fn add(&mut self, left: &NamedValue, relation: &'static str, right: Right, topic: String) {
        self.all.push(Guess {
            is_precondition: self.is_precondition,
            left: left.clone(),
            relation,
            right,
            topic,
        });
    }

    fn relate(
        &mut self,
        left: &NamedValue,
        relations: &[&'static str],
        right: &NamedValue,
        step: i8,
    ) {
        relations.iter().for_each(|it| {
            self.add(
                left,
                it,
                Right::NamedValue(right.clone(), step),
                format!("{} {}", left.text, right.text),
            )
        });
    }

    fn alone(&mut self, value: &NamedValue) {
        let (types, topic) = (&self.code.types, |side: &str| format!("{side} {}", value.text));
        let constant = |text: &str| Right::Constant(text.to_owned());
        match types[value.ty].kind {
            Kind::Pointer(_) => self.add(
                value,
                "!=",
                constant(if self.code.macros.contains("NULL") { "NULL" } else { "0" }),
                topic("null"),
            ),
            Kind::Float => {
                [(">", "0"), (">=", "0"), (">=", "-1")].into_iter().for_each(
                    |(relation, bound)| self.add(value, relation, constant(bound), topic("least")),
                );
                self.add(value, "<=", constant("1"), topic("most"));
            }
            _ if types.is_integer(value.ty) && types[value.ty].size <= 8 => {
                let far = Right::Far(
                    types.range(Leaf::whole(0, value.ty)),
                    self.reach.literals.integers.clone(),
                );
                if types.is_signed(value.ty) || types[value.ty].size < 8 {
                    self.add(value, ">=", far.clone(), topic("least"));
                }
                self.add(value, "!=", constant("0"), topic("least"));
                self.add(value, "<=", far, topic("most"));
            }
            _ => {}
        }
    }

    fn compare(&mut self, left: &NamedValue, right: &NamedValue) {
        let types = &self.code.types;
        let kind = |it: &NamedValue| match types[it.ty].kind {
            Kind::Int { signed, .. } => Some(u8::from(signed)),
            Kind::Float => Some(2),
            _ => None,
        };
        if kind(left).is_some() && kind(left) == kind(right) {
            self.relate(left, &["==", "<", ">", "<=", ">="], right, 0);
        } else if !self.is_precondition
            && types.pointee(left.ty).is_some()
            && types.same(left.ty, right.ty)
        {
            self.relate(left, &["=="], right, 0);
        }
    }
}
