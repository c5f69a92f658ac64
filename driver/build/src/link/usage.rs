//! What the calls to a stub say about its arguments, beyond their declared types.

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::names;
use evocov_model::code::Code;
use evocov_model::syntax::{Expr, ExprKind, UnaryOp};
use evocov_model::types::{Kind, Signature, TypeId, Types};

#[derive(Default)]
pub struct Usage {
    /// Parameters, counted from 0, to which some call passes a pointer to another or an unknown
    /// type. What they lead to may hold padding, addresses or numbers in the machine's byte order.
    pub disguised: BTreeSet<usize>,
    /// Those to which some call passes other bytes than plain characters.
    pub binary: BTreeSet<usize>,
    /// Each literal before `...`, with a letter for each further argument as `evocov_stub_further`
    /// reads them. `?` stands for all the rest.
    pub formats: BTreeMap<Vec<u8>, String>,
}

impl Usage {
    /// For each function that these units call and that `is_wanted`.
    pub fn by_name<'a>(
        codes: &[&'a Code],
        is_wanted: impl Fn(&str) -> bool,
    ) -> BTreeMap<&'a str, Self> {
        let mut found = BTreeMap::<_, Self>::new();
        for code in codes {
            for (name, signature, arguments) in calls(code) {
                if let Some(name) = name.filter(|name| is_wanted(name)) {
                    found.entry(name).or_default().add(&code.types, name, signature, arguments);
                }
            }
        }
        found
    }

    /// For the calls through pointers to a function type.
    pub fn by_type(code: &Code, wanted: &Signature) -> Self {
        let (types, mut usage) = (&code.types, Self::default());
        for (name, signature, arguments) in calls(code) {
            let mut pairs = signature.parameters.iter().zip(&wanted.parameters);
            if name.is_none()
                && signature.parameters.len() == wanted.parameters.len()
                && pairs.all(|(a, b)| types.same(*a, *b))
            {
                usage.add(types, "", signature, arguments);
            }
        }
        usage
    }

    fn add(&mut self, types: &Types, name: &str, signature: &Signature, arguments: &[Expr]) {
        for (at, (parameter, argument)) in signature.parameters.iter().zip(arguments).enumerate() {
            let (Some(to), origin) = (types.pointee(*parameter), uncast(argument)) else {
                continue;
            };
            let takes_bytes = types.is_byte(to) || types.is_void(to);
            match target(types, origin.ty) {
                _ if matches!(origin.kind, ExprKind::Int(0)) => {}
                Some(from) if takes_bytes && types.is_byte(from) => {
                    if !types.is_plain_char(from) {
                        self.binary.insert(at);
                    }
                }
                Some(from) if !takes_bytes && types.same(from, to) => {}
                _ => drop(self.disguised.insert(at)),
            }
        }
        let last = signature.parameters.len().checked_sub(1);
        if signature.variadic
            && let Some([format, further @ ..]) = last.and_then(|last| arguments.get(last..))
            && let ExprKind::Text(format) = &uncast(format).kind
        {
            // The strings of a scanner are its outputs.
            let kinds = kinds(types, format, further, !names::is_scanner(name));
            let known = self.formats.entry(format.clone()).or_insert_with(|| kinds.clone());
            if *known != kinds {
                "?".clone_into(known);
            }
        }
    }
}

/// Each call's function if it is named, its signature and its arguments.
fn calls(code: &Code) -> impl Iterator<Item = (Option<&str>, &Signature, &[Expr])> {
    let expressions = code.functions.iter().flat_map(|function| function.body.expressions());
    expressions.filter_map(|expr| {
        let ExprKind::Call(callee, arguments) = &expr.kind else { return None };
        let mut named = uncast(callee);
        while let ExprKind::Unary(UnaryOp::Dereference | UnaryOp::AddressOf, inner) = &named.kind {
            named = uncast(inner);
        }
        let name = if let ExprKind::Function(name) = &named.kind { Some(&name[..]) } else { None };
        Some((name, code.types.signature(callee.ty)?, &arguments[..]))
    })
}

fn uncast(expr: &Expr) -> &Expr {
    if let ExprKind::Cast(inner) = &expr.kind { uncast(inner) } else { expr }
}

/// What a pointer or an array leads to; for a pointer to an array, its elements.
fn target(types: &Types, ty: TypeId) -> Option<TypeId> {
    let (Kind::Pointer(to) | Kind::Array { element: to, .. }) = types[ty].kind else { return None };
    Some(if let Kind::Array { element, .. } = types[to].kind { element } else { to })
}

/// The letters for as many arguments as fit the format's conversions.
fn kinds(types: &Types, format: &[u8], arguments: &[Expr], reads_text: bool) -> String {
    let mut conversions = conversions(format).into_iter();
    let mut kind = |ty: TypeId| {
        let (modifiers, letter) = conversions.next()?;
        let is_text = reads_text && letter == b's' && !modifiers.contains(&b'.');
        match (&types[ty].kind, types[ty].size) {
            (Kind::Pointer(to), _) if is_text && types.is_byte(*to) => Some('s'),
            (Kind::Pointer(_), _) => Some('p'),
            (Kind::Float, size) => Some(if size > 8 { 'F' } else { 'f' }),
            (_, size @ ..=8) if types.is_integer(ty) && b"diouxXc*".contains(&letter) => {
                let is_wide = types.pointer_size < 8
                    || modifiers.ends_with(b"ll")
                    || modifiers.ends_with(b"j");
                let letters = match size {
                    8 if is_wide => ['q', 'Q'],
                    8 => ['l', 'L'],
                    _ => ['i', 'I'],
                };
                Some(letters[usize::from(b"ouxX".contains(&letter))])
            }
            _ => None,
        }
    };
    let mut letters: String = arguments.iter().map_while(|argument| kind(argument.ty)).collect();
    if letters.len() < arguments.len() {
        letters.push('?');
    }
    letters
}

/// The modifiers and the letter of each conversion. A `*` counts as one of its own.
fn conversions(mut format: &[u8]) -> Vec<(&[u8], u8)> {
    let mut found = Vec::new();
    while let Some(start) = format.iter().position(|byte| *byte == b'%') {
        let rest = &format[start + 1..];
        let Some(end) = rest.iter().position(|byte| !b"-+ #'.*0123456789hlLjzt".contains(byte))
        else {
            break;
        };
        found.extend(rest[..end].iter().filter(|byte| **byte == b'*').map(|_| (&rest[..0], b'*')));
        if rest[end] != b'%' {
            found.push((&rest[..end], rest[end]));
        }
        format = &rest[end + 1..];
    }
    found
}
