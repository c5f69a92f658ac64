//! A printed expression that knows its outermost operator, so that more can be built on it.

use std::fmt;

#[derive(Clone)]
pub enum CExpr {
    /// Any that needs no parentheses before a dot or a bracket.
    Postfix(String),
    Dereference(Box<CExpr>),
    /// The address of this place.
    AddressOf(String),
}

impl CExpr {
    /// What it points to.
    pub fn dereferenced(self) -> Self {
        match self {
            Self::AddressOf(place) => Self::Postfix(place),
            pointer => Self::Dereference(Box::new(pointer)),
        }
    }

    /// `member` is a field, or a method with its arguments.
    pub fn member(&self, member: &str) -> Self {
        Self::Postfix(match self {
            Self::Dereference(pointer) if matches!(**pointer, Self::Postfix(_)) => {
                format!("{pointer}->{member}")
            }
            _ => format!("{}.{member}", self.operand()),
        })
    }

    /// As it stands before a bracket or after a unary operator.
    pub fn operand(&self) -> String {
        match self {
            Self::Postfix(text) => text.clone(),
            _ => format!("({self})"),
        }
    }
}

impl fmt::Display for CExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Postfix(text) => f.write_str(text),
            Self::Dereference(pointer) => write!(f, "*{pointer}"),
            Self::AddressOf(place) => write!(f, "&{place}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CExpr;

    #[test]
    fn a_member_is_reached_by_the_fewest_signs() {
        let object = CExpr::Postfix("p".to_owned());
        let (once, twice) =
            (object.clone().dereferenced(), object.clone().dereferenced().dereferenced());
        let members = [object, once, twice].map(|start| start.member("x").to_string());
        assert_eq!(members, ["p.x", "p->x", "(**p).x"]);
        assert_eq!(CExpr::AddressOf("a[1]".to_owned()).dereferenced().to_string(), "a[1]");
    }
}
