//! What the calls to a stub say about its arguments, beyond their declared types.

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::names;
use evocov_analysis::stubs::{CallInCode, target_of};
use evocov_model::syntax::{Expr, ExprKind};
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
    pub fn of(sites: &[CallInCode]) -> Self {
        let mut usage = Self::default();
        for site in sites {
            usage.add(&site.code.types, site.callee, site.signature, site.arguments);
        }
        usage
    }

    fn add(&mut self, types: &Types, name: &str, signature: &Signature, arguments: &[Expr]) {
        for (at, (parameter, argument)) in signature.parameters.iter().zip(arguments).enumerate() {
            let (Some(to), origin) = (types.pointee(*parameter), argument.bare()) else {
                continue;
            };
            let takes_bytes = types.is_byte(to) || types.is_void(to);
            match target_of(types, origin) {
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
            && let ExprKind::Text(format) = &format.bare().kind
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
pub fn conversions(mut format: &[u8]) -> Vec<(&[u8], u8)> {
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
