//! The candidate invariants of a function: Daikon's templates, filled in with its inputs and outputs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use evocov_analysis::parameters::length_pairs;
use evocov_model::callable::has_fixed_parameters;
use evocov_model::code::{Code, Function};
use evocov_model::layout::Leaf;
use evocov_model::reach::Reach;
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
    /// Another value, plus a step.
    Value(NamedValue, i8),
    /// The bound is not known yet. This holds the range of the left side, and the function's literals.
    Far(RangeInclusive<i128>, Vec<i128>),
}

impl NamedValue {
    fn new(text: String, ty: TypeId, pointer: Option<&String>) -> Self {
        Self { text, ty, pointer: pointer.cloned(), is_old: false }
    }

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
        let side = |value: &NamedValue| match is_shown && self.is_precondition {
            true => value.text.clone(),
            false => value.words(value.pointer.as_ref().is_some_and(&may_be_null)),
        };
        let (right, other) = match &self.right {
            Right::Constant(text) => (text.clone(), None),
            Right::Value(value, 0) => (side(value), value.pointer.as_ref()),
            Right::Value(value, step) => {
                // In a wider type, so that the guess itself cannot overflow.
                let one = if is_shown { "1" } else { "1ULL" };
                (format!("{} {} {one}", side(value), if *step > 0 { '+' } else { '-' }), None)
            }
            Right::Far(range, _) if self.relation == "<=" => {
                (format!("{FAR}{}", if *range.start() < 0 { "LL" } else { "ULL" }), None)
            }
            Right::Far(..) => (format!("-{FAR}LL"), None),
        };
        let pointers = BTreeSet::from_iter(
            self.left.pointer.iter().chain(other).filter(|pointer| may_be_null(pointer)),
        );
        String::from_iter(pointers.into_iter().map(|pointer| format!("!{pointer} || ")))
            + &format!("{} {} {right}", side(&self.left), self.relation)
    }

    /// Words it as a postcondition that is safe to evaluate.
    pub fn tried(&self) -> String {
        self.words(false, |_| true)
    }

    /// Fixes an unknown bound, given how far the nearest run was from breaking the guess. Gives `None`
    /// if the guess then says nothing.
    pub fn tightened(self, margin: f64) -> Option<Self> {
        let Right::Far(range, literals) = &self.right else { return Some(self) };
        let bound = (FAR + 1 - margin as i128) * if self.relation == "<=" { 1 } else { -1 };
        let is_near = |to: i128| bound.abs().abs_diff(to.abs()) <= 2;
        let is_plain = bound.abs() <= LARGEST_PLAIN_BOUND
            || literals.iter().copied().chain((12..52).map(|power| 1 << power)).any(is_near);
        let is_own_end = bound == if self.relation == "<=" { *range.end() } else { *range.start() };
        (is_plain && !is_own_end)
            .then(|| Self { right: Right::Constant(bound.to_string()), ..self })
    }
}

/// The guesses that say most, in words.
pub fn clauses(guesses: &[Guess], is_precondition: bool) -> Vec<String> {
    let is_non_null = |guess: &Guess, pointer: &String| {
        guess.is_precondition && guess.left.text == *pointer && guess.left.pointer.is_none()
    };
    let may_be_null = |pointer: &String| !guesses.iter().any(|guess| is_non_null(guess, pointer));
    let stays = |value: &NamedValue| {
        guesses.iter().any(|guess| {
            let Right::Value(old, 0) = &guess.right else { return false };
            guess.relation == "=="
                && old.is_old
                && old.text == value.text
                && guess.left.text == value.text
        })
    };
    // What holds of something that does not change is a precondition, if it is anything.
    let is_idle = |guess: &Guess| {
        !guess.is_precondition
            && stays(&guess.left)
            && !matches!(&guess.right, Right::Value(other, _) if other.text == guess.left.text || !stays(other))
    };
    let mut topics = BTreeSet::new();
    let own = guesses.iter().filter(|guess| {
        guess.is_precondition == is_precondition && !is_idle(guess) && topics.insert(&guess.topic)
    });
    own.map(|guess| guess.words(true, may_be_null)).collect()
}

struct Guesser<'a> {
    code: &'a Code,
    reach: &'a Reach,
    is_precondition: bool,
    all: Vec<Guess>,
}

/// A field or a global that the function uses.
struct StateValue {
    value: NamedValue,
    is_writable: bool,
}

pub fn about(code: &Code, function: &Function, reach: &Reach) -> Vec<Guess> {
    if !has_fixed_parameters(code, &function.declaration) {
        return Vec::new();
    }
    let signature = code.signature(&function.declaration);
    let mut parameters = Vec::new();
    for (parameter, ty) in function.declaration.parameters.iter().zip(&signature.parameters) {
        if !parameter.identifier.is_empty() {
            parameters.push(NamedValue::new(parameter.identifier.clone(), *ty, None));
        }
    }
    // A postcondition must not read memory that the function may have freed.
    let may_free = ["free", "realloc"].iter().any(|name| reach.imports.contains(*name));
    let readable = if may_free { &[] } else { &parameters[..] };
    let mut states = pointed_to(code, reach, readable);
    states.extend(globals(code, reach, &parameters));
    states.retain(|StateValue { value, .. }| {
        let ty = &code.types[value.ty];
        !ty.is_volatile
            && (code.types.is_integer(value.ty)
                || matches!(ty.kind, Kind::Float | Kind::Pointer(_)))
    });
    states.truncate(MOST_OF_A_KIND);
    let mut inputs = Vec::from_iter(parameters.iter().take(MOST_OF_A_KIND).cloned());
    inputs.extend(states.iter().map(|state| state.value.old()));

    let mut guesser = Guesser { code, reach, is_precondition: true, all: Vec::new() };
    guesser.about_inputs(function, &inputs);
    guesser.is_precondition = false;
    let is_name_taken = parameters.iter().any(|parameter| parameter.text == "result");
    let name = if is_name_taken { "returned" } else { "result" };
    let result = NamedValue::new(name.to_owned(), signature.result, None);
    guesser.about_result(&result, &inputs, &string_lengths(code, readable));
    guesser.about_states(&states, &parameters);
    guesser.all
}

/// What the function uses of the objects that its parameters point to.
fn pointed_to(code: &Code, reach: &Reach, parameters: &[NamedValue]) -> Vec<StateValue> {
    let (types, mut states) = (&code.types, Vec::new());
    for NamedValue { text: name, ty, .. } in parameters {
        let Some(to) = types.pointee(*ty) else { continue };
        let is_writable = !types[to].is_const;
        let mut add = |text, ty| {
            states.push(StateValue { value: NamedValue::new(text, ty, Some(name)), is_writable })
        };
        if let Kind::Record(id) = types[to].kind {
            for field in types.record(id).fields.iter().filter(|field| field.bit_width.is_none()) {
                if let Some(member) = &field.name
                    && reach.fields.contains(&(id, member.clone()))
                {
                    add(format!("{name}->{member}"), field.ty);
                }
            }
        } else if !types.is_byte(to) && is_writable {
            add(format!("*{name}"), to);
        }
    }
    states
}

/// The globals that the function uses, and that a contract of it can name.
fn globals(code: &Code, reach: &Reach, parameters: &[NamedValue]) -> Vec<StateValue> {
    let mut states = Vec::new();
    for (name, global) in &code.globals {
        let is_shadowed = parameters.iter().any(|parameter| parameter.text == *name);
        let can_be_named = global.is_visible && !global.is_system && !is_shadowed;
        if reach.globals.contains(name) && can_be_named && !code.types.is_read_only(global.ty) {
            let value = NamedValue::new(name.clone(), global.ty, None);
            states.push(StateValue { value, is_writable: reach.assigned.contains(name) });
        }
    }
    states
}

/// The lengths of the parameters that are constant strings.
fn string_lengths(code: &Code, parameters: &[NamedValue]) -> Vec<NamedValue> {
    let strlen = if code.identifiers.contains("strlen") { "strlen" } else { "__builtin_strlen" };
    let (types, mut lengths) = (&code.types, Vec::new());
    for NamedValue { text: name, ty, .. } in parameters {
        if let Some(to) = types.pointee(*ty)
            && types.is_plain_char(to)
            && types[to].is_const
        {
            lengths.push(NamedValue::new(format!("(long long){strlen}({name})"), to, Some(name)));
        }
    }
    lengths
}

impl Guesser<'_> {
    fn about_inputs(&mut self, function: &Function, inputs: &[NamedValue]) {
        let (parameters, pairs) =
            (&function.declaration.parameters, length_pairs(self.code, function));
        for (at, input) in inputs.iter().enumerate() {
            self.alone(input);
            // A length ends where the search's buffers do, which says nothing of the function.
            self.all.retain(|guess| {
                let is_length =
                    pairs.iter().any(|pair| parameters[pair.length].identifier == guess.left.text);
                !(is_length && guess.relation == "<=" && matches!(guess.right, Right::Far(..)))
            });
            for other in &inputs[at + 1..] {
                self.compare(input, other);
            }
        }
    }

    fn about_result(&mut self, result: &NamedValue, inputs: &[NamedValue], lengths: &[NamedValue]) {
        self.alone(result);
        for input in inputs {
            self.compare(result, input);
        }
        if self.code.types.is_integer(result.ty) {
            for length in lengths {
                self.relate(result, &["==", "<", "<="], length, 0);
            }
        }
    }

    fn about_states(&mut self, states: &[StateValue], parameters: &[NamedValue]) {
        for (at, StateValue { value, is_writable }) in states.iter().enumerate() {
            if !is_writable {
                continue;
            }
            self.relate(value, &["=="], &value.old(), 0);
            if self.code.types.is_integer(value.ty) {
                self.relate(value, &["=="], &value.old(), 1);
                self.relate(value, &["=="], &value.old(), -1);
                self.relate(value, &[">=", "<="], &value.old(), 0);
            }
            self.alone(value);
            for other in parameters.iter().chain(states[at + 1..].iter().map(|state| &state.value))
            {
                self.compare(value, other);
            }
        }
    }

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
        for relation in relations {
            let topic = format!("{} {}", left.text, right.text);
            self.add(left, relation, Right::Value(right.clone(), step), topic);
        }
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
                for (relation, bound) in [(">", "0"), (">=", "0"), (">=", "-1")] {
                    self.add(value, relation, constant(bound), topic("least"));
                }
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
        let kind = |value: &NamedValue| match types[value.ty].kind {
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
