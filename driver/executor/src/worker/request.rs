//! Writes a run into the shared memory: a `struct request`, and the arrays that follow it.

use crate::executor::Run;
use crate::input::{Input, ObjectRole};
use crate::protocol::wire;
use crate::shared::Shared;

/// The bytes that a run of this input takes.
#[inline]
pub fn size(input: &Input) -> usize {
    size_of::<wire::request>()
        + size_of::<wire::object>() * input.objects.len()
        + size_of::<wire::call>() * input.call_count()
        + size_of::<wire::link>() * input.links.len()
        + size_of::<wire::feed>() * feeds(input).count()
        + size_of::<wire::word>() * input.words.len()
}

pub fn write(shared: &Shared, offset: usize, run: &Run) {
    let input = &run.input;
    let header = wire::request {
        flags: run.flags.0,
        focus: run.focus,
        step_limit: run.step_limit,
        word_count: input.words.len() as u32,
        object_count: input.objects.len() as u16,
        call_count: input.call_count() as u16,
        link_count: input.links.len() as u16,
        feed_count: feeds(input).count() as u16,
        observer_count: input.observers.len() as u16,
        clean_up_count: input.clean_up.len() as u16,
        is_public: input.is_public.into(),
    };
    let mut next = shared.write(offset, header);
    for object in &input.objects {
        next = shared.write(next, wire::object { slot: object.slot, size: object.size });
    }
    for call in input.all_calls() {
        let (caller, slot, repeat) = (call.callable, call.slot, call.repeat);
        next = shared.write(next, wire::call { caller, slot, repeat, unused: 0 });
    }
    for link in &input.links {
        let (to, from, member) = (link.to, link.from, link.member.unwrap_or(wire::NONE));
        next = shared.write(next, wire::link { to, from, member, unused: 0 });
    }
    for feed in feeds(input) {
        next = shared.write(next, feed);
    }
    for word in &input.words {
        let (address, pointers, value) = (word.address, word.pointers.into(), word.value);
        next = shared.write(next, wire::word { address, pointers, value });
    }
}

fn feeds(input: &Input) -> impl Iterator<Item = wire::feed> {
    input.objects.iter().filter_map(|object| {
        let (slot, holder, to) = match object.role {
            ObjectRole::Feed { call, to } => (call, 0, to),
            ObjectRole::Poke { call, holder, offset } => (call, holder, offset),
            ObjectRole::Data | ObjectRole::Frame(_) | ObjectRole::Script => return None,
        };
        Some(wire::feed { to, from: object.address(), size: object.size, slot, holder, unused: 0 })
    })
}
