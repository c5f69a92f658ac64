//! An input as the worker takes it: objects at fixed addresses, and the words that differ from
//! zero or from a global's initial value.

mod cells;
mod role;
mod splicing;

use std::ops::Range;

use evocov_model::types::TypeId;

use crate::protocol::{Outcome, SLOTS, slot_address, slot_of};
use crate::target::Target;
pub use role::ObjectRole;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Input {
    /// At least one. The last is the tested one.
    pub calls: Vec<CallSite>,
    /// What follows in a finished test. Only `lower_whole` gives an input these, so no search meets them.
    pub(crate) observers: Vec<CallSite>,
    pub(crate) clean_up: Vec<CallSite>,
    /// Sorted by slot.
    pub objects: Vec<InputObject>,
    pub links: Vec<Link>,
    /// Sorted by address.
    pub(crate) words: Vec<Word>,
    /// It is meant to become a public test, so only its last call's allocations count, and may fail.
    pub is_public: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    /// One of the scope's callables.
    pub callable: u32,
    /// The object that holds its result and its arguments.
    pub slot: u32,
    pub repeat: u32,
}

impl CallSite {
    /// The place and the type of each declared argument.
    pub fn declared_arguments(self, target: &Target) -> impl Iterator<Item = (u32, TypeId)> {
        let count = target.scope.callables[self.callable as usize].declared_count;
        let parts = target.frames[self.callable as usize].parameters[..count].iter();
        parts.map(move |part| (slot_address(self.slot) + part.offset as u32, part.ty))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InputObject {
    pub slot: u32,
    /// In bytes: whole elements, or one struct and its flexible array.
    pub size: u32,
    /// The type of its elements.
    pub ty: TypeId,
    pub role: ObjectRole,
}

/// A pointer that an earlier call returned or stored in an object, and the argument that it becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub to: u32,
    pub from: u32,
    /// The argument is not that pointer, but the one at this offset in what that points to.
    pub member: Option<u32>,
}

impl Link {
    pub fn new(to: u32, from: u32) -> Self {
        Self { to, from, member: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    pub address: u32,
    /// A bit for each half that holds a pointer or a part of one. Every address fits in a half.
    pub pointers: u8,
    pub value: u64,
}

impl Word {
    /// The pointers in it that are not null, each after its own address.
    fn pointers(self) -> impl Iterator<Item = (u32, u64)> {
        let half = move |half: u32| {
            (self.address + 4 * half, self.value >> (32 * half) & u64::from(u32::MAX))
        };
        let halves = (0..2).filter(move |half| self.pointers >> half & 1 == 1);
        halves.map(half).filter(|(_, value)| *value != 0)
    }
}

/// The halves of a word that these bits are in.
fn halves(mask: u64) -> u8 {
    u8::from(mask as u32 != 0) | u8::from(mask >> 32 != 0) << 1
}

/// By hand, because the derived `clone_from` allocates, and the search copies an input for each run.
impl Clone for Input {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.calls.clone_from(&source.calls);
        self.observers.clone_from(&source.observers);
        self.clean_up.clone_from(&source.clean_up);
        self.objects.clone_from(&source.objects);
        self.links.clone_from(&source.links);
        self.words.clone_from(&source.words);
        self.is_public = source.is_public;
    }
}

impl InputObject {
    pub fn address(&self) -> u32 {
        slot_address(self.slot)
    }

    pub fn bytes(&self) -> Range<u32> {
        self.address()..self.address() + self.size
    }
}

impl Input {
    /// See `Scope::tests_by_thunk`.
    pub fn tests_by_thunk(&self, target: &Target) -> bool {
        let callable = |call: &CallSite| target.scope.callables.get(call.callable as usize);
        self.calls.last().and_then(callable).is_some_and(|callable| callable.member.is_some())
    }

    /// The object that an address is in or near.
    #[inline]
    pub fn object_at(&self, address: u64) -> Option<InputObject> {
        let found = self.objects.binary_search_by_key(&slot_of(address)?, |object| object.slot);
        found.ok().map(|index| self.objects[index])
    }

    /// Adds a zeroed object, unless every slot is taken.
    pub fn add_object(&mut self, ty: TypeId, size: u32, role: ObjectRole) -> Option<InputObject> {
        let index =
            self.objects.iter().zip(1..).take_while(|(object, slot)| object.slot == *slot).count();
        let object = InputObject { slot: index as u32 + 1, size, ty, role };
        (object.slot < SLOTS).then(|| self.objects.insert(index, object)).map(|()| object)
    }

    /// Adds a call, with all arguments zero, before the one now at `index`.
    pub fn add_call(
        &mut self,
        target: &Target,
        index: usize,
        callable: u32,
    ) -> Option<InputObject> {
        let frame = &target.frames[callable as usize];
        let object = self.add_object(target.scope.byte, frame.size, ObjectRole::Frame(callable))?;
        self.calls.insert(index, CallSite { callable, slot: object.slot, repeat: 1 });
        Some(object)
    }

    /// Has the last call go to another callable, whose frame must be laid out alike.
    pub fn redirect_last_call(&mut self, callable: u32) {
        let Some(call) = self.calls.last_mut() else { return };
        call.callable = callable;
        for frame in self.objects.iter_mut().filter(|object| object.slot == call.slot) {
            frame.role = ObjectRole::Frame(callable);
        }
    }

    pub fn remove_call(&mut self, index: usize) {
        let slot = Some(self.calls.remove(index).slot);
        self.links
            .retain(|link| slot_of(link.to.into()) != slot && slot_of(link.from.into()) != slot);
    }

    /// Ends it after so many calls, in which no allocation fails.
    pub fn keep_first_calls(&mut self, target: &Target, count: usize) {
        while self.calls.len() > count {
            self.remove_call(count);
        }
        let after = self.observers.drain(..).chain(self.clean_up.drain(..));
        for slot in after.map(|call| Some(call.slot)) {
            self.links.retain(|link| slot_of(link.to.into()) != slot);
        }
        self.set_bits(target, crate::ENVIRONMENT, 0, u64::MAX);
    }

    /// Its calls, its observers and its clean-up.
    pub(crate) fn all_calls(&self) -> impl Iterator<Item = &CallSite> {
        self.calls.iter().chain(&self.observers).chain(&self.clean_up)
    }

    pub(crate) fn call_count(&self) -> usize {
        self.calls.len() + self.observers.len() + self.clean_up.len()
    }

    /// The calls that a run with this outcome has started. There is at least one.
    pub fn started_calls(&self, outcome: &Outcome) -> &[CallSite] {
        &self.calls[..self.calls.len().saturating_sub(outcome.later_calls as usize).max(1)]
    }

    /// The callable that was running when a run ended with this outcome.
    pub fn running_callable(&self, outcome: &Outcome) -> u32 {
        self.calls[self.started_calls(outcome).len() - 1].callable
    }

    /// Takes away a feed or a poke.
    pub fn remove_store(&mut self, slot: u32) {
        self.objects.retain(|object| object.slot != slot || object.stored_before().is_none());
        self.collect_garbage();
    }

    /// Takes away the feeds of a variable.
    pub fn remove_feeds(&mut self, variable: u32) {
        self.objects
            .retain(|object| !matches!(object.role, ObjectRole::Feed { to, .. } if to == variable));
        self.collect_garbage();
    }

    /// Pointers to the old end, or past the new one, move to the new end.
    pub fn resize(&mut self, target: &Target, object: InputObject, size: u32) {
        let (old_end, end) = (object.bytes().end, object.address() + size);
        if end < old_end {
            self.clear(target, end..old_end);
        }
        let moving = u64::from(end.min(old_end))..=old_end.into();
        let past_end = self.pointers().filter(|(_, value)| moving.contains(value));
        for (place, _) in Vec::from_iter(past_end) {
            self.set_pointer(target, place, end.into());
        }
        if let Some(own) = self.objects.iter_mut().find(|own| own.slot == object.slot) {
            own.size = size;
        }
    }

    fn span(&self, bytes: &Range<u32>) -> Range<usize> {
        let start = self.words.partition_point(|word| word.address + 8 <= bytes.start);
        start..start + self.words[start..].partition_point(|word| word.address < bytes.end)
    }

    /// The addresses of the words that overlap `bytes` and are set.
    #[inline]
    pub fn set_words(&self, bytes: Range<u32>) -> impl Iterator<Item = u32> {
        self.words[self.span(&bytes)].iter().map(|word| word.address)
    }

    /// Each pointer that the input sets, with its place.
    pub fn pointers(&self) -> impl Iterator<Item = (u32, u64)> {
        self.words.iter().filter(|word| word.pointers != 0).flat_map(|word| word.pointers())
    }

    /// The objects that are feeds, each with the slot of its call and the address of its variable.
    pub fn feeds(&self) -> impl Iterator<Item = (InputObject, u32, u32)> {
        self.objects.iter().filter_map(|object| match object.role {
            ObjectRole::Feed { call, to } => Some((*object, call, to)),
            _ => None,
        })
    }

    /// Grows with all that a reader of the test would have to take in.
    #[inline]
    pub fn weight(&self) -> usize {
        self.words.len() + self.objects.len() + 2 * self.calls.len()
    }

    fn find(&self, address: u32) -> Result<usize, usize> {
        self.words.binary_search_by_key(&address, |word| word.address)
    }

    pub fn holds_pointer(&self, address: u32) -> bool {
        self.find(address & !7)
            .is_ok_and(|index| self.words[index].pointers >> (address / 4 % 2) & 1 == 1)
    }

    /// The value of the pointer at an address.
    #[inline]
    pub fn pointer(&self, target: &Target, address: u32) -> u64 {
        target.pointer_in(self.word(target, address & !7), address)
    }

    #[inline]
    pub fn word(&self, target: &Target, address: u32) -> u64 {
        self.find(address).map_or_else(|_| target.initial(address), |index| self.words[index].value)
    }

    /// Changes the bits in `mask`. A pointer cannot be changed in part, so it is first made null.
    #[inline]
    pub fn set_bits(&mut self, target: &Target, address: u32, mask: u64, bits: u64) {
        let found = self.find(address);
        let mut word = self.word_at(target, found, address);
        if word.pointers != 0 {
            let lost =
                if target.types().pointer_size == 8 { 3 } else { word.pointers & halves(mask) };
            word.value &= [u64::MAX, u64::MAX << 32, u64::MAX >> 32, 0][usize::from(lost)];
            word.pointers &= !lost;
        }
        self.store(target, found, Word { value: word.value & !mask | bits & mask, ..word });
    }

    pub fn set_pointer(&mut self, target: &Target, address: u32, value: u64) {
        let (found, shift) = (self.find(address & !7), address % 8 * 8);
        let (word, mask) =
            (self.word_at(target, found, address & !7), target.pointer_in(u64::MAX, 0) << shift);
        let pointers =
            if value == 0 { word.pointers & !halves(mask) } else { word.pointers | halves(mask) };
        self.store(
            target,
            found,
            Word { pointers, value: word.value & !mask | value << shift & mask, ..word },
        );
    }

    #[inline]
    fn word_at(&self, target: &Target, found: Result<usize, usize>, address: u32) -> Word {
        found.map_or_else(
            |_| Word { address, pointers: 0, value: target.initial(address) },
            |index| self.words[index],
        )
    }

    fn store(&mut self, target: &Target, found: Result<usize, usize>, word: Word) {
        match (found, word.value == target.initial(word.address)) {
            (Ok(index), true) => drop(self.words.remove(index)),
            (Ok(index), false) => self.words[index] = word,
            (Err(index), false) => self.words.insert(index, word),
            (Err(_), true) => {}
        }
    }

    pub fn bytes(&self, target: &Target, bytes: Range<u32>) -> Vec<u8> {
        let mut all = Vec::with_capacity(bytes.len() + 16);
        for address in (bytes.start & !7..bytes.end).step_by(8) {
            all.extend(self.word(target, address).to_le_bytes());
        }
        all.drain(..all.len().min(bytes.start as usize % 8));
        all.truncate(bytes.len());
        all
    }

    pub fn set_bytes(&mut self, target: &Target, mut address: u32, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let skipped = address as usize % 8;
            let count = bytes.len().min(8 - skipped);
            let (mut word, mut mask) = ([0; 8], [0; 8]);
            word[skipped..skipped + count].copy_from_slice(&bytes[..count]);
            mask[skipped..skipped + count].fill(0xFF);
            self.set_bits(target, address & !7, u64::from_le_bytes(mask), u64::from_le_bytes(word));
            (address, bytes) = (address + count as u32, &bytes[count..]);
        }
    }

    /// Takes back all that the input says about these bytes.
    pub fn clear(&mut self, target: &Target, bytes: Range<u32>) {
        let whole = bytes.start.next_multiple_of(8)..bytes.end & !7;
        if whole.start < whole.end {
            self.words.drain(self.span(&whole));
        }
        for address in [bytes.start & !7, bytes.end & !7] {
            let mask = byte_mask(address, &bytes);
            if mask != 0 {
                self.set_bits(target, address, mask, target.initial(address));
            }
        }
    }

    /// Like `memmove`, between objects. Pointers survive it if they stay whole and aligned.
    pub fn copy(&mut self, target: &Target, from: Range<u32>, to: u32) {
        let distance = to.wrapping_sub(from.start);
        let (mut moved, mut pointers) = (Vec::<Word>::new(), Vec::new());
        let size = target.types().pointer_size as u32;
        for word in &self.words[self.span(&from)] {
            let (address, shift) = (word.address.wrapping_add(distance) & !7, distance % 8 * 8);
            let mut mask = byte_mask(word.address, &from);
            for (place, value) in word.pointers() {
                mask &= !byte_mask(word.address, &(place..place + size));
                let survives = from.start <= place
                    && place + size <= from.end
                    && distance.is_multiple_of(size);
                pointers.extend(survives.then_some((place.wrapping_add(distance), value)));
            }
            let bits = u128::from(word.value & mask) << shift;
            for (address, value) in [(address, bits as u64), (address + 8, (bits >> 64) as u64)] {
                match moved.last_mut() {
                    Some(last) if last.address == address => last.value |= value,
                    _ => moved.extend((value != 0).then_some(Word { address, value, pointers: 0 })),
                }
            }
        }
        let bytes = to..to + from.len() as u32;
        self.clear(target, bytes.clone());
        // Only the words at the two ends can be shared with what stays.
        for word in moved.extract_if(.., |word| byte_mask(word.address, &bytes) != u64::MAX) {
            self.set_bits(target, word.address, word.value, word.value);
        }
        let at = self.words.partition_point(|word| word.address < to);
        self.words.splice(at..at, moved);
        for (place, value) in pointers {
            self.set_pointer(target, place, value);
        }
    }

    /// Drops the objects that no call, global or script leads to.
    pub fn collect_garbage(&mut self) {
        let mut is_live = [false; SLOTS as usize];
        is_live[0] = true;
        for call in &self.calls {
            is_live[call.slot as usize] = true;
        }
        let holds = |is_live: &[bool], address: u32| {
            slot_of(address.into()).is_none_or(|slot| is_live[slot as usize])
        };
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for (address, value) in self.pointers() {
                if let Some(slot) = slot_of(value)
                    && holds(&is_live, address)
                {
                    grew |= !std::mem::replace(&mut is_live[slot as usize], true);
                }
            }
        }
        for object in &self.objects {
            if let Some((call, place)) = object.stored_before() {
                is_live[object.slot as usize] = is_live[call as usize] && holds(&is_live, place);
            }
        }
        self.objects.retain(|object| is_live[object.slot as usize]);
        self.words.retain(|word| holds(&is_live, word.address));
        self.links.retain(|link| holds(&is_live, link.from));
    }

    /// The same with the object of each slot in another.
    pub(crate) fn relocated(&self, new_slot: impl Fn(u32) -> u32) -> Self {
        let moved = |address: u32| relocate(address, &new_slot);
        let mut copy = self.clone();
        for call in copy.calls.iter_mut().chain(&mut copy.observers).chain(&mut copy.clean_up) {
            call.slot = new_slot(call.slot);
        }
        for object in &mut copy.objects {
            object.slot = new_slot(object.slot);
            object.role = match object.role {
                ObjectRole::Feed { call, to } => {
                    ObjectRole::Feed { call: new_slot(call), to: moved(to) }
                }
                ObjectRole::Poke { call, holder, offset } => {
                    ObjectRole::Poke { call: new_slot(call), holder: moved(holder), offset }
                }
                other => other,
            };
        }
        for link in &mut copy.links {
            *link = Link { to: moved(link.to), from: moved(link.from), ..*link };
        }
        for word in &mut copy.words {
            for (place, value) in word.pointers() {
                word.value ^= (value ^ u64::from(moved(value as u32))) << (place % 8 * 8);
            }
            word.address = moved(word.address);
        }
        copy.objects.sort_unstable_by_key(|object| object.slot);
        copy.words.sort_unstable_by_key(|word| word.address);
        copy
    }
}

/// Where an address is once the object of each slot has gone to another.
pub(crate) fn relocate(address: u32, new_slot: impl Fn(u32) -> u32) -> u32 {
    match slot_of(address.into()) {
        Some(slot) => {
            address.wrapping_sub(slot_address(slot)).wrapping_add(slot_address(new_slot(slot)))
        }
        None => address,
    }
}

/// The bits of the word at `address` that lie within `bytes`.
fn byte_mask(address: u32, bytes: &Range<u32>) -> u64 {
    let below = |end: u32| ((1u128 << (8 * end.saturating_sub(address).min(8))) - 1) as u64;
    below(bytes.end) & !below(bytes.start)
}
