//! Paths and values as C expressions.

use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Step, Value};
use evocov_model::code::{ERRNO, FAKE_LIBC};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId, Types};

/// Lines are wrapped to this width, not counting their indentation.
pub const WIDTH: usize = 96;

/// Writes the expressions of one test, which must have passed `Bindings::check`.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub bindings: Bindings<'a>,
    /// The code looks at the low bits of addresses, which in the search were those of aligned objects.
    pub aligns_inputs: bool,
    pub may_call_stubs: bool,
    /// Its floating-point results may have passed through an inexact function of libm.
    pub uses_libm: bool,
}

impl<'a> Writer<'a> {
    pub fn types(&self) -> &'a Types {
        &self.bindings.scope.types
    }

    fn has_stdbool(&self) -> bool {
        self.bindings.scope.code.macros.contains("__bool_true_false_are_defined")
    }

    /// The declaration of a variable, with `bool` as the source would write it.
    pub fn declare(&self, ty: TypeId, declarator: &str) -> String {
        let declaration = self.types().declare(ty, declarator).expect("the test was checked");
        match declaration.strip_prefix("_Bool ").filter(|_| self.has_stdbool()) {
            Some(rest) => format!("bool {rest}"),
            None => declaration,
        }
    }

    pub fn type_of(&self, path: &Path) -> TypeId {
        self.bindings.resolve(path).expect("the test was checked").part.ty
    }

    /// A single object on the heap is held by a pointer, though paths speak of the object.
    fn is_behind_pointer(&self, path: &Path) -> bool {
        self.bindings
            .object(&path.root)
            .is_some_and(|object| object.on_heap && object.len.is_none())
    }

    pub fn place(&self, path: &Path) -> String {
        let root = if path.root == ERRNO { "errno" } else { &path.root };
        self.place_from(root, path)
    }

    /// The place as the target of an assignment.
    pub fn target(&self, path: &Path) -> String {
        let writable = self.bindings.scope.writable.get(path.root.as_str());
        match writable.and_then(|ty| self.types().spell(*ty)) {
            Some(ty) => self.place_from(&format!("WRITABLE({ty}, {})", path.root), path),
            None => self.place(path),
        }
    }

    fn place_from(&self, root: &str, path: &Path) -> String {
        let (mut text, mut so_far) = (root.to_owned(), Path::new(&path.root));
        // Whether `text` points to what `so_far` names, rather than being it.
        let mut is_pointer = self.is_behind_pointer(path);
        for step in &path.steps {
            let from = self.bindings.resolve(&so_far).expect("the test was checked");
            let through_pointer =
                from.whole.is_none() && self.types().pointee(from.part.ty).is_some();
            let was_pointer = std::mem::take(&mut is_pointer);
            match (was_pointer, step) {
                (true, _) if is_flag_member(step) => text = format!("FLAG_IS_SET(*{text})"),
                (false, _) if is_flag_member(step) => text = format!("FLAG_IS_SET({text})"),
                (_, Step::Cast(_) | Step::Links(_)) if was_pointer => {
                    text = appended(format!("*{text}"), step, None)
                }
                (true, Step::Field(name)) => text = format!("{text}->{name}"),
                (true, _) => text = format!("(*{text}){step}"),
                (false, Step::Index(0)) if through_pointer => is_pointer = true,
                (false, _) => text = appended(text, step, so_far.steps.last()),
            }
            so_far.steps.push(step.clone());
        }
        if is_pointer { format!("*{text}") } else { text }
    }

    pub fn address(&self, path: &Path) -> String {
        if let Some(descriptor) = descriptor(path) {
            return format!("FAKE_FILE({descriptor})");
        }
        match path.steps.split_last() {
            Some((Step::Index(0), steps)) => {
                self.place(&Path { root: path.root.clone(), steps: steps.to_vec() })
            }
            None if self.is_behind_pointer(path)
                || self.bindings.object(&path.root).is_some_and(|it| it.len.is_some()) =>
            {
                path.root.clone()
            }
            _ => format!("&{}", self.place(path)),
        }
    }

    /// `value` as something of type `ty`.
    pub fn value(&self, value: &Value, ty: TypeId) -> String {
        let types = self.types();
        let cast = |text: String, fits: bool| match types.spell(types[ty].plain) {
            _ if fits => text,
            spelling => format!("({}){text}", spelling.as_deref().unwrap_or("void *")),
        };
        let to = types.pointee(ty).unwrap_or(ty);
        match value {
            Value::Int(value) if types[ty].kind == Kind::Bool && self.has_stdbool() => {
                (*value != 0).to_string()
            }
            Value::Int(device) if types.pointee(ty).is_some() => {
                cast(format!("0x{device:X}ul"), false)
            }
            Value::Int(value) => integer(types, *value, ty),
            Value::Float(value) => real(*value, types[ty].size),
            Value::LongDouble(_) => value.to_string(),
            Value::Digest(_) => unreachable!("a digest is no single value"),
            Value::Null | Value::NotNull => "NULL".to_owned(),
            Value::Text(text) => {
                cast(literal::string(text), types.is_plain_char(to) || types.is_void(to))
            }
            Value::Address(path) if descriptor(path).is_some() => self.address(path),
            Value::Address(path) => {
                let place = self.bindings.resolve(path).expect("the test was checked");
                let keeps_const = types.is_read_only(to)
                    || !(place.is_read_only || types.is_read_only(place.part.ty));
                let keeps_qualifiers =
                    keeps_const && (types[to].is_volatile || !types[place.part.ty].is_volatile);
                cast(
                    self.address(path),
                    keeps_qualifiers
                        && (types.is_void(to) || is_compatible(types, to, place.part.ty)),
                )
            }
            Value::Name(name) if self.bindings.object(name).is_some() => {
                self.place(&Path::new(name))
            }
            Value::Name(name) if self.bindings.result(name).is_some() => {
                let given = types.pointee(self.type_of(&Path::new(name)));
                cast(
                    name.clone(),
                    given.is_none_or(|it| {
                        types.same(it, to) && (types[to].is_const || !types[it].is_const)
                    }),
                )
            }
            Value::Name(name) => name.clone(),
            Value::List(parts) => {
                let Kind::Complex(part) = types[ty].kind else {
                    unreachable!("a list is a complex number or is split up")
                };
                let parts: Vec<_> = parts.iter().map(|it| self.value(it, part)).collect();
                format!("COMPLEX({}, {})", types.spell(part).unwrap_or_default(), parts.join(", "))
            }
        }
    }
}

/// An expression with one more step, which comes after the step `previous`.
pub fn appended(text: String, step: &Step, previous: Option<&Step>) -> String {
    match (previous, step) {
        (_, Step::Cast(spelling)) => format!("(({spelling}){text})"),
        (_, Step::Links(link)) => format!("FOLLOW_LINKS({text}, {link}, "),
        (Some(Step::Links(_)), Step::Index(count)) => format!("{text}{count})"),
        (Some(Step::Links(_)), Step::Counter(counter)) => format!("{text}{counter})"),
        _ => text + &step.to_string(),
    }
}

/// The member of `atomic_flag`, under the reserved name that only clang's header gives it.
pub fn is_flag_member(step: &Step) -> bool {
    matches!(step, Step::Field(name) if name == "_Value")
}

/// For one of the files of `fake_libc`, which stands for a stream.
fn descriptor(path: &Path) -> Option<u64> {
    match &path.steps[..] {
        [Step::Field(files), Step::Index(descriptor)]
            if path.root == FAKE_LIBC && files == "files" =>
        {
            Some(*descriptor)
        }
        _ => None,
    }
}

/// Whether a pointer to `given` converts to a pointer to `wanted` without a warning.
fn is_compatible(types: &Types, wanted: TypeId, given: TypeId) -> bool {
    // Below the first level, qualifiers must agree too.
    let inner = |ty| {
        if let Kind::Pointer(to) | Kind::Array { element: to, .. } = types[ty].kind {
            Some(to)
        } else {
            None
        }
    };
    types.same(wanted, given)
        && inner(wanted).zip(inner(given)).is_none_or(|(a, b)| {
            types[a].is_const == types[b].is_const && is_compatible(types, a, b)
        })
}

fn integer(types: &Types, value: i128, ty: TypeId) -> String {
    let is_unsigned = !types.is_signed(ty);
    match value {
        32..=126 if types.is_plain_char(ty) => match value as u8 as char {
            character @ ('\'' | '\\') => format!("'\\{character}'"),
            character => format!("'{character}'"),
        },
        128..=255 if types[ty].size == 1 => format!("0x{value:02X}"),
        // The literal would be the negation of a number that is too large.
        _ if value == i64::MIN.into() => format!("({} - 1)", value + 1),
        _ if i64::try_from(value).is_err() && (types[ty].size > 8 || value < 0) => {
            format!(
                "(__int128)((unsigned __int128)0x{:X}u << 64 | 0x{:X}u)",
                (value >> 64) as u64,
                value as u64
            )
        }
        _ if is_unsigned && reads_as_bits(value) => format!("0x{value:X}u"),
        _ => value.to_string(),
    }
}

/// Round decimal numbers were written by someone; other large ones read better in hexadecimal.
pub fn reads_as_bits(value: i128) -> bool {
    value >= 0x1_0000 && (value % 10 != 0 && value % 10_000 != 9999 || value > i64::MAX.into())
}

fn real(value: f64, size: u64) -> String {
    match value {
        _ if value.is_nan() => "NAN".to_owned(),
        f64::INFINITY => "INFINITY".to_owned(),
        f64::NEG_INFINITY => "-INFINITY".to_owned(),
        _ if size == 4 => format!("{:?}f", value as f32),
        _ => format!("{value:?}"),
    }
}

/// `open`, the items with commas between them, and `close`: on one line if they fit. Otherwise
/// the items go on lines of their own, packed if they are short.
pub fn listed(open: &str, items: &[String], close: &str) -> Vec<String> {
    let gap = if open.ends_with('{') { " " } else { "" };
    let line = format!("{open}{gap}{}{gap}{close}", items.join(", "));
    if line.len() <= WIDTH || items.len() < 2 {
        return vec![line];
    }
    let is_packed = items.iter().all(|item| item.len() <= 24 && !item.contains('='));
    let mut lines = vec![open.trim_end().to_owned()];
    for (number, item) in items.iter().enumerate() {
        let comma = if number + 1 < items.len() || !gap.is_empty() { "," } else { "" };
        match lines.last_mut() {
            Some(line) if is_packed && number > 0 && line.len() + item.len() + 2 <= WIDTH => {
                *line += &format!(" {item}{comma}")
            }
            _ => lines.push(format!("    {item}{comma}")),
        }
    }
    lines.push(close.to_owned());
    lines
}
