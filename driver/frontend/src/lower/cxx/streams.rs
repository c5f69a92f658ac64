//! The streams that a test makes where the code takes one.

use evocov_model::cxx::{Accessor, Holding, How, Shape};

use super::members::NamedShape;
use super::names::spelling;
use crate::clang::ClangType;
use crate::lower::Lowerer;

impl<'a> Lowerer<'a> {
    /// `None` unless the type is a standard stream of `char`.
    pub(super) fn stream(&mut self, ty: ClangType<'a>) -> Option<Shape> {
        let name = ty.declaration().name();
        // A string stream stands for a stream of any kind.
        let (made, id, argument) = match name.strip_prefix("basic_")? {
            "istream" | "istringstream" => ("std::istringstream", "input", Some("text")),
            "ostream" | "ostringstream" => ("std::ostringstream", "output", None),
            "iostream" | "stringstream" => ("std::stringstream", "stream", Some("text")),
            "ifstream" => ("std::ifstream", "file", Some("path")),
            "ofstream" => ("std::ofstream", "file", Some("path")),
            "fstream" => ("std::fstream", "file", Some("path")),
            _ => return None,
        };
        if spelling(*ty.template_arguments().first()?) != "char" {
            return None;
        }
        let base = self.class(ty);
        let known = self.model().classes.iter().position(|class| class.spelling == made);
        let class = known.unwrap_or_else(|| self.add_stream(made, id, argument));
        if !self.model().classes[class].bases.contains(&base) {
            self.model().classes[class].bases.push(base);
        }
        Some(self.handle(base, Holding::Value, false))
    }

    fn add_stream(&mut self, spelling: &str, id: &str, argument: Option<&str>) -> usize {
        let (class, text) = (self.add_class(spelling, id, None), self.text("std::string"));
        self.model().classes[class].is_the_tests = true;
        let inputs = argument.map(|name| NamedShape::new(name, text.clone()));
        self.add_constructor(class, How::Constructor, Vec::from_iter(inputs));
        if matches!(spelling, "std::ostringstream" | "std::stringstream") {
            self.set_accessors(class, vec![Accessor { member: "str()".to_owned(), shape: text }]);
        }
        class
    }
}
