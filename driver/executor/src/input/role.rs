//! The kinds of objects that an input consists of, and the table of facts in which they differ.

use super::InputObject;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectRole {
    /// Memory that the test declares, and that arguments or other objects point to.
    Data,
    /// The result and the arguments of a call to this callable.
    Frame(u32),
    /// What a stub returns on successive calls, or pointers to what it writes.
    Script,
    /// A number that goes to a variable or into an object of the input, just before the call that has this slot.
    Feed { call: u32, to: u32 },
    /// The same into an object that an earlier call has made: `holder` is the address of the pointer to that.
    Poke { call: u32, holder: u32, offset: u32 },
}

/// What the rest of evocov may do with an object of a role. Code asks for one of these facts
/// instead of matching on the role, so a new role needs a row in `Role::facts` and little else.
struct RoleFacts {
    is_variable: bool,
    is_array: bool,
    belongs_to_call: bool,
    repeats_last_item: bool,
}

impl ObjectRole {
    #[inline]
    const fn facts(self) -> RoleFacts {
        const NONE: RoleFacts = RoleFacts {
            is_variable: false,
            is_array: false,
            belongs_to_call: false,
            repeats_last_item: false,
        };
        match self {
            ObjectRole::Data => RoleFacts { is_variable: true, is_array: true, ..NONE },
            ObjectRole::Script => RoleFacts { is_array: true, repeats_last_item: true, ..NONE },
            ObjectRole::Frame(_) | ObjectRole::Feed { .. } | ObjectRole::Poke { .. } => {
                RoleFacts { belongs_to_call: true, ..NONE }
            }
        }
    }
}

impl InputObject {
    /// The test declares it under a name, so pointers may point into it and share it.
    #[inline]
    pub fn is_variable(&self) -> bool {
        self.role.facts().is_variable
    }

    /// It holds elements of its type, which may be inserted and removed and which obey that type's constraints.
    #[inline]
    pub fn is_array(&self) -> bool {
        self.role.facts().is_array
    }

    /// It lives as long as one call, and counts as read whenever that call is made.
    #[inline]
    pub fn belongs_to_call(&self) -> bool {
        self.role.facts().belongs_to_call
    }

    /// Its elements are given one after another, and the last one for ever.
    #[inline]
    pub fn repeats_last_item(&self) -> bool {
        self.role.facts().repeats_last_item
    }

    /// The slot of the call before which it is stored, and an address that must stay in use for that to mean anything.
    #[inline]
    pub fn stored_before(&self) -> Option<(u32, u32)> {
        match self.role {
            ObjectRole::Feed { call, to } | ObjectRole::Poke { call, holder: to, .. } => {
                Some((call, to))
            }
            _ => None,
        }
    }

    /// The callable whose arguments and result it holds, if it is a frame.
    #[inline]
    pub fn callable(&self) -> Option<u32> {
        if let ObjectRole::Frame(callable) = self.role { Some(callable) } else { None }
    }
}
