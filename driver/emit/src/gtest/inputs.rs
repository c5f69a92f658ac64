//! The values of a plan as expressions of C++.
//!
//! A value that `is_exact` must have its very type. Any other needs only a place that takes this type
//! alone, and so is spelled more briefly.

use evocov_model::case::Value;
use evocov_model::code::FAKE_LIBC;
use evocov_model::cxx::Holding;
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId};
use evocov_model::vocabulary::names_in;
use evocov_plan::{InputValue, LibraryValue, ObjectInput};

use super::GtestPrinter;
use crate::c::CExpr;
use crate::c::numbers::{self, IntegerLiteral, Notation};

fn is_text(value: &InputValue) -> bool {
    matches!(value, InputValue::Library { value: LibraryValue::Text(_), .. })
}

/// Whether it converts by itself where an optional or a part of a tuple is wanted.
fn converts(value: &InputValue) -> bool {
    is_text(value) || matches!(value, InputValue::Plain { .. } | InputValue::Aggregate { .. })
}

/// The literal of a wide string, if all its characters are of ASCII and none is zero.
fn wide_literal(spelling: &str, items: &[InputValue]) -> Option<String> {
    let prefixes = [("std::wstring", 'L'), ("std::u16string", 'u'), ("std::u32string", 'U')];
    let (_, prefix) = prefixes.iter().find(|(name, _)| *name == spelling)?;
    let byte = |item: &InputValue| match item {
        InputValue::Plain { value: Value::Int(code @ 1..0x80), .. } => Some(*code as u8),
        _ => None,
    };
    let bytes: Vec<u8> = items.iter().map(byte).collect::<Option<_>>()?;
    Some(format!("{prefix}{}", literal::string(&bytes)))
}

/// The constants of an `enum class` cannot be joined as they are.
pub fn as_number(constant: String) -> String {
    format!("static_cast<long long>({constant})")
}

impl GtestPrinter<'_> {
    /// Whether a text of constants can stand for a value of this type, and be compared with one.
    fn has_type(&self, text: &str, ty: TypeId, is_exact: bool) -> bool {
        let (types, macros) = (self.c.types(), &self.c.bindings.scope.code.vocabulary.macros);
        let fits = |name: &str| {
            macros.get(name).is_some_and(|own| {
                let has_sign = own.is_signed == types.is_signed(ty);
                if is_exact {
                    has_sign && own.bits == 32 && types[ty].size == 4
                } else {
                    has_sign || types[ty].size < 4
                }
            })
        };
        match types[ty].kind {
            Kind::Enum(_) => types.constants(ty).iter().any(|(own, _)| own == text),
            _ => names_in(text).all(fits),
        }
    }

    /// A number or a pointer.
    pub fn plain(&self, value: &Value, ty: TypeId, is_exact: bool) -> String {
        let types = self.c.types();
        let (text, needs_cast) = match (value, &types[ty].kind) {
            (Value::Int(number), Kind::Bool) => ((*number != 0).to_string(), false),
            (Value::Int(number), Kind::Enum(_)) => {
                match types.constants(ty).iter().find(|(_, own)| own == number) {
                    Some((name, _)) => (self.c.names.spell(name), false),
                    None => (number.to_string(), true),
                }
            }
            (Value::Int(number), Kind::Int { signed, .. }) => {
                let IntegerLiteral { text, notation } = numbers::integer(types, *number, ty);
                let has_own_type = notation == Notation::Character
                    || (types[ty].size == 4 && *number != i32::MIN.into());
                let needs_suffix = !signed && types[ty].size >= 4 && notation == Notation::Digits;
                (if needs_suffix { text + "u" } else { text }, is_exact && !has_own_type)
            }
            (Value::Name(text), _)
                if types.is_integer(ty) && self.c.bindings.constant(text).is_some() =>
            {
                (self.c.constants(text, as_number), !self.has_type(text, ty, is_exact))
            }
            (Value::Float(number), _) => {
                let has_own_type = number.is_finite() && types[ty].size <= 8;
                (self.c.value(value, ty), is_exact && !has_own_type)
            }
            (Value::Null | Value::NotNull, _) => ("nullptr".to_owned(), is_exact),
            (Value::Address(path), _) if path.root == FAKE_LIBC => {
                (self.c.address(path).to_string(), false)
            }
            (Value::Address(_), _) => {
                let to = types.pointee(ty).unwrap_or(ty);
                let differs = (types[to].is_const || types.is_void(to)) && !types.is_plain_char(to);
                (self.c.value(value, ty), is_exact && differs)
            }
            _ => (self.c.value(value, ty), false),
        };
        if needs_cast {
            format!("static_cast<{}>({text})", self.c.spell(types[ty].plain).unwrap_or_default())
        } else {
            text
        }
    }

    pub fn input(&self, input: &InputValue, is_exact: bool) -> CExpr {
        CExpr::Postfix(match input {
            InputValue::Plain { value, ty } => self.plain(value, *ty, is_exact),
            InputValue::Aggregate { ty, parts } => {
                let types = self.c.types();
                let name = types.as_record(*ty).and_then(|_| self.c.spell(types[*ty].plain));
                format!("{}{{{}}}", name.unwrap_or_default(), self.inputs(parts, |_| false))
            }
            InputValue::Referent { pointer, ty } => {
                let pointer = match pointer {
                    Value::Address(path) if path.root == FAKE_LIBC => self.c.address(path),
                    Value::Address(path) => self.c.address_as(path, *ty),
                    _ => CExpr::Postfix(self.plain(pointer, *ty, false)),
                };
                return pointer.dereferenced();
            }
            InputValue::Library { spelling, value } => self.library(spelling, value, is_exact),
            InputValue::Object(object) => return self.object(object),
            InputValue::Chosen { expression, spelling } if is_exact => {
                let names = self.c.names;
                format!("static_cast<{}>({})", names.spell(spelling), names.spell(expression))
            }
            InputValue::Chosen { expression, .. } => self.c.names.spell(expression),
            InputValue::Lent { variable, is_addressed: true } => {
                return CExpr::AddressOf(self.c.names.spell(variable));
            }
            InputValue::Lent { variable, .. } => self.c.names.spell(variable),
            InputValue::Prepared(variable) => self.moved(&self.c.names.spell(variable)),
        })
    }

    fn inputs(&self, inputs: &[InputValue], is_exact: impl Fn(&InputValue) -> bool) -> String {
        let texts = inputs.iter().map(|input| self.input(input, is_exact(input)).to_string());
        Vec::from_iter(texts).join(", ")
    }

    /// The elements of a container. Two literals in braces would be taken for the ends of a range.
    fn elements(&self, items: &[InputValue]) -> String {
        self.inputs(items, |item| items.len() == 2 && is_text(item))
    }

    fn library(&self, spelling: &str, value: &LibraryValue, is_exact: bool) -> String {
        let names = self.c.names;
        let ty = || names.spell(spelling);
        let ty_if = |is_needed: bool| if is_needed { ty() } else { String::new() };
        match value {
            LibraryValue::Text(text) if is_exact => format!("{}({})", ty(), literal::string(text)),
            LibraryValue::Text(text) => literal::string(text),
            LibraryValue::Empty => format!("{}{{}}", ty()),
            LibraryValue::Span { start, count } => {
                format!("{}({}, {count})", ty(), self.input(start, false))
            }
            LibraryValue::Sequence(items) => {
                if let Some(text) = wide_literal(spelling, items) {
                    return if is_exact { format!("{}({text})", ty()) } else { text };
                }
                // Braces around a lone zero could be taken for a null pointer or a count.
                let is_ambiguous = items.len() == 1 && !spelling.starts_with("evocov");
                format!("{}{{{}}}", ty_if(is_exact || is_ambiguous), self.elements(items))
            }
            LibraryValue::Array(items) => format!("{}{{{{{}}}}}", ty(), self.elements(items)),
            LibraryValue::Optional(None) | LibraryValue::Boxed { item: None, .. } if is_exact => {
                format!("{}{{}}", ty())
            }
            LibraryValue::Optional(None) => "std::nullopt".to_owned(),
            LibraryValue::Optional(Some(item)) if is_exact => {
                format!("{}({})", ty(), self.input(item, true))
            }
            LibraryValue::Optional(Some(item)) => self.input(item, !converts(item)).to_string(),
            LibraryValue::Boxed { item: None, .. } => "nullptr".to_owned(),
            LibraryValue::Boxed { item_spelling, item: Some(item) } => {
                format!("{}(new {}({}))", ty(), names.spell(item_spelling), self.input(item, true))
            }
            LibraryValue::Tuple(parts) => {
                let ty = ty_if(is_exact || parts.len() != 2);
                format!("{ty}{{{}}}", self.inputs(parts, |part| !converts(part)))
            }
            LibraryValue::Alternative { item: Some(item), is_distinct: true, .. } => {
                let item = self.input(item, true);
                if is_exact { format!("{}({item})", ty()) } else { item.to_string() }
            }
            LibraryValue::Alternative { index, item, .. } => {
                let item = item.iter().map(|item| format!(", {}", self.input(item, true)));
                format!("{}(std::in_place_index<{index}>{})", ty(), String::from_iter(item))
            }
            LibraryValue::Parts { parts, is_constructed } => {
                let parts = self.inputs(parts, |part| *is_constructed || !converts(part));
                format!("{}{{{parts}}}", ty())
            }
            LibraryValue::Duration(count) => format!("{}({})", ty(), self.input(count, false)),
            LibraryValue::Lambda { parameters, result: None } => {
                format!("[]({}) {{}}", names.spell(parameters))
            }
            LibraryValue::Lambda { parameters, result: Some(result) } => {
                format!(
                    "[]({}) {{ return {}; }}",
                    names.spell(parameters),
                    self.input(result, true)
                )
            }
            LibraryValue::Script { result_spelling, results } => {
                let result = names.spell(result_spelling);
                format!("evocov::Script<{result}>{{{}}}", self.elements(results))
            }
        }
    }

    fn object(&self, ObjectInput { source, passing, cast, part }: &ObjectInput) -> CExpr {
        let cast = |uncast: CExpr, sign: char| match cast {
            Some(class) => {
                let class = self.c.names.spell(class);
                CExpr::Postfix(format!("static_cast<{class} {sign}>({uncast})"))
            }
            None => uncast,
        };
        let Some(source) = source else { return cast(CExpr::Postfix("nullptr".to_owned()), '*') };
        let name = self.c.names.spell(&source.name);
        let variable = CExpr::Postfix(name.clone());
        let object =
            if source.is_pointer() { variable.clone().dereferenced() } else { variable.clone() };
        if let Some(part) = part {
            return object.member(part);
        }
        match (passing, source.holding) {
            (Holding::Pointer, Holding::Pointer) => cast(variable, '*'),
            (Holding::Pointer, Holding::Unique | Holding::Shared) => {
                cast(variable.member("get()"), '*')
            }
            (Holding::Pointer, _) => cast(CExpr::AddressOf(name), '*'),
            (Holding::Reference | Holding::Value, _) => cast(object, '&'),
            (Holding::Moved, _) => CExpr::Postfix(self.moved(&object.to_string())),
            (Holding::Unique, _) => CExpr::Postfix(self.moved(&name)),
            (Holding::Shared, _) => variable,
        }
    }

    fn moved(&self, object: &str) -> String {
        self.include("utility");
        format!("std::move({object})")
    }
}
