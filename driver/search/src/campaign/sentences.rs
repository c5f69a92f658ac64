//! Sentences of the grammars that texts are tied to: as seeds, and as tests for the rules that no other uses.

use std::collections::BTreeSet;

use evocov_executor::{Input, lower};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Role;

use super::{Campaign, Proposal};
use crate::editor::Editor;
use crate::knowledge::Knowledge;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator, Random};
use crate::naming;
use crate::texts::tied_texts;

const STEPS_PER_BYTE: u32 = 64;

/// One call, whose pointers all point to something.
fn plain_call(known: &Knowledge, function: usize, random: &mut Random) -> Input {
    let (focus, mut input) = (Focus::plain(known, function, Liberty::Api), Input::default());
    Mutator::new(known, &mut input, random, &focus).start(true);
    Editor::new(known, &mut input).conform();
    input
}

impl Campaign<'_> {
    /// A parser's entry has few branches of its own, so one with a grammar also stands for the callees that were not selected.
    pub fn follow_grammars(&mut self, may_have_tests: impl Fn(usize) -> bool) {
        let (known, code) = (&self.known, self.known.target.scope.code);
        for (function, search) in self
            .searches
            .iter_mut()
            .filter(|_| !known.target.scope.constraints().grammars.is_empty())
        {
            if !tied_texts(known, &plain_call(known, *function, &mut search.memory.random.clone()))
                .is_empty()
            {
                let callees = known.reaches[*function]
                    .functions
                    .iter()
                    .filter(|it| !self.functions.contains(it) && may_have_tests(**it));
                let goals = callees
                    .flat_map(|it| code.functions[*it].goals.clone())
                    .filter(|it| code.goals[*it as usize].role == Role::Branch);
                search.adopted = goals.collect();
                self.asked.extend(&search.adopted);
            }
        }
    }

    pub(super) fn seed_with_sentences(&mut self) {
        let known = &self.known;
        for (function, search) in self
            .searches
            .iter_mut()
            .filter(|_| !known.target.scope.constraints().grammars.is_empty())
        {
            let plain = plain_call(known, *function, &mut search.memory.random);
            for text in tied_texts(known, &plain) {
                for sentence in text.grammar.tour() {
                    let mut input = plain.clone();
                    let written = Editor::new(known, &mut input).set_text(text, &sentence);
                    search
                        .seeds
                        .extend(written.map(|()| (input, sentence.len() as u32 * STEPS_PER_BYTE)));
                }
            }
        }
    }

    /// `tests` are the unit's.
    pub fn propose_sentences(&self, tests: &[Test]) -> Result<Vec<Proposal>> {
        let (known, target, mut proposals) = (&self.known, self.known.target, Vec::new());
        for (function, search) in
            self.searches.iter().filter(|_| !target.scope.constraints().grammars.is_empty())
        {
            let plain = plain_call(known, *function, &mut search.memory.random.clone());
            let name = target.scope.code.functions[*function].name();
            let own = tests.iter().filter(|it| it.called() == name);
            let inputs = Vec::from_iter(own.filter_map(|it| lower(target, &it.scenario).ok()));
            for text in tied_texts(known, &plain) {
                let symbols = |bytes: &[u8]| {
                    text.grammar
                        .derive(bytes)
                        .ok()
                        .flatten()
                        .into_iter()
                        .flatten()
                        .map(|it| it.symbol)
                };
                let mut used = BTreeSet::new();
                for input in &inputs {
                    let alike = tied_texts(known, input)
                        .into_iter()
                        .filter(|it| std::ptr::eq(it.grammar, text.grammar));
                    used.extend(
                        alike.filter_map(|it| it.bytes(target, input)).flat_map(|it| symbols(&it)),
                    );
                }
                self.with_worker(|worker| {
                    // Later rules lie deeper, and their sentences use the earlier ones too.
                    for way in text.grammar.alternatives().into_iter().rev() {
                        let mut input = plain.clone();
                        if !used.contains(&way.symbol)
                            && Editor::new(known, &mut input)
                                .set_text(text, &way.sentence)
                                .is_some()
                        {
                            used.extend(symbols(&way.sentence));
                            proposals.extend(self.propose_as_is(
                                worker,
                                *function,
                                input,
                                &naming::slug(&way.words),
                                format!("grammar: {}", way.words),
                            )?);
                        }
                    }
                    Ok(())
                })?;
            }
        }
        Ok(proposals)
    }
}
