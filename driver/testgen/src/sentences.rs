//! Production coverage: proposes a test for each alternative of a grammar that no test's text uses.

use std::collections::BTreeSet;

use evocov_executor::lower;
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::FunctionId;
use evocov_search::editor::Editor;
use evocov_search::engine::SearchState;
use evocov_search::stages::plain_call;
use evocov_search::texts::tied_texts;

use crate::naming;
use crate::proposal::Proposal;

/// `tests` are all of the unit's.
pub(crate) fn propose(state: &SearchState, tests: &[&Test]) -> Result<Vec<Proposal>> {
    let mut proposals = Vec::new();
    if !state.unit.target.scope.constraints().grammars.is_empty() {
        for (function, _) in state.own_searches() {
            propose_for(state, *function, tests, &mut proposals)?;
        }
    }
    Ok(proposals)
}

fn propose_for(
    state: &SearchState,
    function: FunctionId,
    tests: &[&Test],
    proposals: &mut Vec<Proposal>,
) -> Result<()> {
    let (unit, target) = (&state.unit, state.unit.target);
    let call = plain_call(unit, function, &mut state.searches[&function].memory.random.clone());
    let own = tests.iter().filter(|test| test.called() == unit.function(function).name());
    let inputs = Vec::from_iter(own.filter_map(|test| lower(target, &test.scenario).ok()));
    for text in tied_texts(&unit.known, &call) {
        let symbols = |bytes: &[u8]| {
            let phrases = text.grammar.derive(bytes).ok().flatten().into_iter().flatten();
            phrases.map(|phrase| phrase.symbol)
        };
        let mut used = BTreeSet::new();
        for input in &inputs {
            for other in tied_texts(&unit.known, input) {
                if std::ptr::eq(other.grammar, text.grammar)
                    && let Some(bytes) = other.bytes(target, input)
                {
                    used.extend(symbols(&bytes));
                }
            }
        }
        unit.runner.with_worker(|worker| {
            // Later rules lie deeper, and their sentences use the earlier ones too.
            for alternative in text.grammar.alternatives().into_iter().rev() {
                let (mut input, sentence) = (call.clone(), &alternative.sentence);
                if used.contains(&alternative.symbol)
                    || Editor::new(&unit.known, &mut input).set_text(text, sentence).is_none()
                {
                    continue;
                }
                used.extend(symbols(sentence));
                let slug = naming::slug(&alternative.words);
                let covers = format!("grammar: {}", alternative.words);
                proposals
                    .extend(Proposal::record_for(unit, worker, function, input, &slug, covers)?);
            }
            Ok(())
        })?;
    }
    Ok(())
}
