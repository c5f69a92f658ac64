//! Constants by name, alone and in the entries of the log of stub calls.

use evocov_model::literal;
use evocov_model::vocabulary::{FLAG_JOINT, named_arguments, names_in, with_placeholders};

use super::CPrinter;
use crate::clashes::keeps_macro;

impl CPrinter<'_> {
    /// A text of constants. `convert` is applied to each enum constant of several.
    pub fn constants(&self, text: &str, convert: impl Fn(String) -> String) -> String {
        let code = self.bindings.scope.code;
        let is_macro = |name: &str| code.vocabulary.macros.contains_key(name);
        // The file has had to undefine it, so today's value stands in.
        if names_in(text).any(|name| is_macro(name) && !keeps_macro(code, name)) {
            return code.constant(text).expect("the test was checked").to_string();
        }
        let spell = |term: &str| match term {
            _ if term == text || names_in(term).all(is_macro) => self.names.spell(term),
            _ => convert(self.names.spell(term)),
        };
        Vec::from_iter(text.split(FLAG_JOINT).map(spell)).join(FLAG_JOINT)
    }

    /// An expression for the text that the log is to have. `convert` is as for `constants`.
    pub fn logged_call(&self, call: &str, convert: impl Fn(String) -> String) -> String {
        let text = literal::string(with_placeholders(call).as_bytes());
        let named = named_arguments(call).into_iter().map(|text| self.constants(text, &convert));
        match &Vec::from_iter(named)[..] {
            [] => text,
            values => format!("CALL_TEXT({text}, {})", values.join(", ")),
        }
    }
}
