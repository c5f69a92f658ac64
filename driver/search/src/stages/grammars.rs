//! The stages for functions that take a text which the user has tied to a grammar.

use evocov_executor::Input;
use evocov_model::Result;
use evocov_model::code::Role;
use evocov_model::ids::FunctionId;

use crate::corpus::plain_context;
use crate::editor::Editor;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::input_scope::InputScope;
use crate::mutate::Mutator;
use crate::random::Random;
use crate::texts::tied_texts;
use crate::tuning::stages::STEPS_PER_SEED_BYTE;
use crate::unit::UnitUnderTest;

/// One call of a function, whose pointers all point to something.
pub fn plain_call(unit: &UnitUnderTest, function: FunctionId, random: &mut Random) -> Input {
    let scope = if unit.is_entry(function) { InputScope::Exported } else { InputScope::Fields };
    let (focus, mut input) = (plain_context(unit, function, scope), Input::default());
    Mutator::new(&unit.known, &mut input, random, &focus).start(true);
    Editor::new(&unit.known, &mut input).conform();
    input
}

/// Asks for the branches of such a function's adoptable callees, and makes them that function's goals.
#[derive(Debug)]
pub struct AdoptCallees;

impl Stage for AdoptCallees {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let unit = &state.unit;
        for (function, search) in &mut state.searches {
            let call = plain_call(unit, *function, &mut search.memory.random.clone());
            if tied_texts(&unit.known, &call).is_empty() {
                continue;
            }
            let callees =
                unit.reached_from(*function).filter(|callee| state.aims.adoptable.contains(callee));
            for goal in callees.flat_map(|callee| unit.goals_of(callee)) {
                if unit.goal(goal).role == Role::Branch {
                    search.adopted.insert(goal);
                    state.ledger.ask(goal);
                }
            }
        }
        Ok(())
    }
}

/// Adds seeds whose texts between them use every rule of the grammar.
#[derive(Debug)]
pub struct SeedWithSentences;

impl Stage for SeedWithSentences {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let unit = &state.unit;
        for (function, search) in &mut state.searches {
            let call = plain_call(unit, *function, &mut search.memory.random);
            for text in tied_texts(&unit.known, &call) {
                for sentence in text.grammar.tour() {
                    let mut input = call.clone();
                    if Editor::new(&unit.known, &mut input).set_text(text, &sentence).is_some() {
                        search.add_given_seed(
                            unit,
                            input,
                            sentence.len() as u32 * STEPS_PER_SEED_BYTE,
                        );
                    }
                }
            }
        }
        Ok(())
    }
}
