//! The worker's memory after a run, fetched a page at a time.

use std::collections::HashMap;
use std::ops::Range;

use evocov_model::Problem;

use crate::protocol::PAGE;
use crate::target::Target;
use crate::worker::Worker;

const LONGEST_TEXT: u32 = 1 << 20;

pub struct Memory<'a> {
    worker: &'a mut Worker,
    pages: HashMap<u32, Vec<u64>>,
    /// Why a page could not be fetched; it then reads as zero.
    pub(crate) problem: Option<Problem>,
}

impl<'a> Memory<'a> {
    pub fn new(worker: &'a mut Worker) -> Self {
        Self { worker, pages: HashMap::new(), problem: None }
    }

    fn page(&mut self, number: u32) -> &[u64] {
        self.pages.entry(number).or_insert_with(|| {
            self.worker.peek(number * PAGE, 1).unwrap_or_else(|problem| {
                self.problem = Some(problem);
                Vec::new()
            })
        })
    }

    pub(crate) fn word(&mut self, address: u32) -> u64 {
        self.page(address / PAGE).get((address % PAGE / 8) as usize).copied().unwrap_or(0)
    }

    pub(crate) fn pointer(&mut self, target: &Target, address: u32) -> u64 {
        target.pointer_in(self.word(address & !7), address)
    }

    pub fn byte(&mut self, address: u32) -> u8 {
        (self.word(address & !7) >> (address % 8 * 8)) as u8
    }

    pub fn bytes(&mut self, range: Range<u32>) -> Vec<u8> {
        if range.is_empty() {
            return Vec::new();
        }
        let mut bytes = Vec::with_capacity(range.len() + PAGE as usize);
        for page in range.start / PAGE..range.end.div_ceil(PAGE) {
            bytes.extend(self.page(page).iter().flat_map(|word| word.to_le_bytes()));
        }
        bytes.resize(bytes.len().max((range.start % PAGE) as usize + range.len()), 0);
        bytes.drain(..(range.start % PAGE) as usize);
        bytes.truncate(range.len());
        bytes
    }

    /// The string at the start of `bytes`, if it ends within them.
    pub(crate) fn text(&mut self, bytes: Range<u32>) -> Option<Vec<u8>> {
        let most = bytes.len().min(LONGEST_TEXT as usize);
        let text: Vec<_> =
            bytes.take(most).map(|at| self.byte(at)).take_while(|byte| *byte != 0).collect();
        (text.len() < most).then_some(text)
    }

    pub fn string(&mut self, address: u32) -> String {
        String::from_utf8_lossy(&self.text(address..u32::MAX).unwrap_or_default()).into_owned()
    }
}
