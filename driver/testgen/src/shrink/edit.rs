//! The edits that shrinking makes to an input.

use std::ops::Range;

use evocov_executor::{
    Cell, CellClass, Input, InputObject, ObjectRole, Target, slot_address, slot_of,
};
use evocov_model::layout::Leaf;
use evocov_model::port::ITERATIONS;
use evocov_model::types::TypeId;
use evocov_search::editor::{Editor, length, pairs};
use evocov_search::knowledge::Knowledge;

/// Calls and objects are named by their slots, which no edit changes. So edits can be stacked, and
/// one whose call or object has gone does nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum InputEdit {
    RemoveCall {
        call: u32,
    },
    /// Removes a call that makes an object, and uses the object of an earlier call in its place.
    Bypass {
        call: u32,
        earlier: u32,
    },
    Repeat {
        call: u32,
        times: u32,
    },
    /// Removes a call, and repeats the next one that much more often.
    MergeWithNext {
        call: u32,
    },
    /// Drops the first repetitions of a call, and as many first items of each stub's script.
    SkipRepetitions {
        call: u32,
        count: u32,
    },
    /// Drops the first rounds of a loop in the code, such as a task's, by shortening each script.
    SkipRounds {
        count: u32,
    },
    /// Sets a variable once, to this feed's value, instead of setting it between calls.
    SetOnce {
        feed: u32,
    },
    /// Takes away a feed or a poke.
    RemoveStore {
        store: u32,
    },
    /// Gives these bytes their initial values.
    Clear(Vec<Range<u32>>),
    Set {
        cells: Vec<Cell>,
        bits: u128,
    },
    Truncate {
        array: u32,
        length: u32,
    },
    /// Replaces an array by the struct that the code casts it to.
    Retype {
        array: u32,
        ty: TypeId,
    },
    /// Drops the elements of an array that lie before all the pointers into it.
    DropPrefix {
        array: u32,
    },
    Delete {
        array: u32,
        index: u32,
        count: u32,
    },
}

impl InputEdit {
    /// The edited input, repaired so that it obeys the conventions and the user's constraints.
    pub fn applied_to(&self, known: &Knowledge, input: &Input) -> Input {
        let mut edited = input.clone();
        let mut editor = Editor::new(known, &mut edited);
        self.apply(known, input, &mut editor);
        editor.keep_conventions();
        editor.input.collect_garbage();
        editor.conform();
        edited
    }

    /// `input` is what the editor started with. Returns `None` if the edit no longer fits it.
    fn apply(&self, known: &Knowledge, input: &Input, editor: &mut Editor) -> Option<()> {
        let target = known.target;
        let object_in =
            |slot: u32| input.objects.iter().find(|object| object.slot == slot).copied();
        let call_in = |slot: u32| input.calls.iter().position(|call| call.slot == slot);
        match *self {
            Self::RemoveCall { call } => editor.input.remove_call(call_in(call)?),
            Self::Bypass { call, earlier } => {
                let at = call_in(call)?;
                call_in(earlier)?;
                for link in &mut editor.input.links {
                    if link.from == slot_address(call) {
                        link.from = slot_address(earlier);
                    }
                }
                editor.input.remove_call(at);
            }
            Self::Repeat { call, times } => editor.input.calls[call_in(call)?].repeat = times,
            Self::MergeWithNext { call } => {
                let at = call_in(call)?;
                editor.input.calls.get_mut(at + 1)?.repeat += input.calls[at].repeat;
                editor.input.remove_call(at);
            }
            Self::SkipRepetitions { call, count } => {
                let at = call_in(call)?;
                if input.calls[at].repeat > count {
                    editor.input.calls[at].repeat -= count;
                    shorten_scripts(editor, count);
                }
            }
            Self::SkipRounds { count } => {
                shorten_scripts(editor, count);
                let rounds = task_rounds(target, input)?;
                editor.set_integer(rounds, (editor.integer(rounds) - i128::from(count)).max(1));
            }
            Self::SetOnce { feed } => {
                let (value, _, to) = input.feeds().find(|(value, ..)| value.slot == feed)?;
                editor.input.set_bytes(target, to, &input.bytes(target, value.bytes()));
                editor.input.remove_feeds(to);
            }
            Self::RemoveStore { store } => editor.input.remove_store(store),
            Self::Clear(ref ranges) => {
                for bytes in ranges {
                    editor.input.clear(target, bytes.clone());
                }
            }
            Self::Set { ref cells, bits } => {
                for cell in cells {
                    set_cell(known, input, editor, *cell, bits);
                }
            }
            Self::Truncate { array, length: shorter } => {
                let array = object_in(array)?;
                if shorter < length(target, array) {
                    editor.resize(array, shorter);
                }
            }
            Self::Retype { array, ty } => {
                let new = editor.new_object(ty, 1, ObjectRole::Data)?;
                let old = object_in(array)?;
                let kept = old.address()..old.address() + old.size.min(new.size);
                editor.input.copy(target, kept, new.address());
                editor.move_pointers(old, new.address());
            }
            Self::DropPrefix { array } => {
                let array = object_in(array)?;
                let bytes = unused_prefix(input, array);
                editor.move_pointers(array, array.address() - bytes);
                editor.splice(array, 0, bytes / target.stride(array.ty), 0);
            }
            Self::Delete { array, index, count } => {
                editor.splice(object_in(array)?, index, count, 0);
            }
        }
        Some(())
    }
}

fn set_cell(known: &Knowledge, input: &Input, editor: &mut Editor, cell: Cell, bits: u128) {
    match cell.class {
        CellClass::Float => editor.set_real(cell, cell.real(bits)),
        CellClass::Signed | CellClass::Unsigned => editor.set_integer(cell, cell.integer(bits)),
        CellClass::Pointer | CellClass::Channel => {
            let address = bits as u64;
            // An earlier edit of the stack may have removed the object.
            if slot_of(address).is_some() && input.object_at(address).is_none() {
                return;
            }
            editor.set_pointer(cell, address);
            // A null buffer with a length would make a test that a harmless change of the code can crash.
            if bits == 0
                && let Some((_, length)) =
                    pairs(known, input).find(|(pointer, _)| *pointer == cell.address)
            {
                editor.set_integer(length, 0);
            }
        }
    }
}

/// Drops the first `count` items of each stub's script, but leaves at least one.
fn shorten_scripts(editor: &mut Editor, count: u32) {
    for script in editor.input.objects.clone() {
        if script.repeats_last_item() {
            editor.splice(script, 0, length(editor.target, script).saturating_sub(1).min(count), 0);
        }
    }
}

/// The number that says after how many rounds a task's endless loop is left.
fn task_rounds(target: &Target, input: &Input) -> Option<Cell> {
    let (stub, _) = target.scope.stub(ITERATIONS)?;
    let channel = Target::channel_address(target.channels[stub].start);
    let script = input.object_at(input.pointer(target, channel))?;
    Cell::new(target.types(), script.address(), Leaf::whole(0, script.ty))
}

/// How many bytes of an array lie before all the pointers into it. A pointer to the array's end
/// suggests that the code walks backward, so then all of it counts as used.
pub fn unused_prefix(input: &Input, array: InputObject) -> u32 {
    let mut offsets = Vec::new();
    for (_, address) in input.pointers() {
        if input.object_at(address) == Some(array) {
            offsets.push((address as u32).saturating_sub(array.address()));
        }
    }
    if offsets.iter().any(|offset| *offset >= array.size) {
        return 0;
    }
    offsets.into_iter().min().unwrap_or(0)
}
