use evocov_model::ids::UnitId;

use super::*;

fn goal(number: u32) -> GoalId {
    UnitId::new(0).goal(number)
}

fn goals<const N: usize>(numbers: [u32; N]) -> BTreeSet<GoalId> {
    numbers.map(goal).into()
}

fn test(name: &str) -> PassingTest {
    PassingTest { name: name.to_owned(), input: Input::default() }
}

/// Goal 0 is asked for. One condition has the pairs 10 & 11 and 12 & 13, and another only 13 & 14.
fn with_pairs() -> Ledger {
    let mut ledger = Ledger::new(1, BTreeSet::new());
    ledger.ask(goal(0));
    ledger.ask_independence(Independence {
        outcomes: vec![goal(1), goal(2)],
        pairs: vec![[10, 11].map(goal), [12, 13].map(goal)],
    });
    ledger.ask_independence(Independence {
        outcomes: vec![goal(3), goal(4)],
        pairs: vec![[13, 14].map(goal)],
    });
    ledger
}

#[test]
fn a_test_counts_for_the_goals_of_every_unit_that_it_takes() {
    let (own, other) = (goal(7), UnitId::new(1).goal(7));
    let mut ledger = Ledger::new(1, BTreeSet::new());
    ledger.ask(own);
    ledger.ask(other);
    ledger.credit_test(test("first"), &[other]);
    assert_eq!(ledger.unmet(), [own].into());
    assert_eq!(ledger.tests_of(other)[0].name, "first");
    assert!(ledger.tests_of(own).is_empty());
}

#[test]
fn a_goal_remembers_only_its_first_tests() {
    let mut ledger = Ledger::new(2, BTreeSet::new());
    for name in ["a", "b", "c"] {
        ledger.credit_test(test(name), &[goal(1)]);
    }
    let names = Vec::from_iter(ledger.tests_of(goal(1)).iter().map(|test| &test.name));
    assert_eq!(names, ["a", "b"]);
}

#[test]
fn the_pairs_of_a_condition_are_wanted_until_one_is_found() {
    let mut ledger = with_pairs();
    ledger.update_wanted(|_| goals([10]));
    assert_eq!(*ledger.wanted(), goals([0, 10, 11, 12, 13, 14]));
    ledger.update_wanted(|_| goals([10, 11]));
    assert_eq!(*ledger.wanted(), goals([0, 13, 14]));
}

#[test]
fn a_pair_with_an_infeasible_goal_is_missed_but_not_wanted() {
    let mut ledger = with_pairs();
    ledger.add_proof(goal(13), Proof::Infeasible { assumes_bounds: false });
    ledger.update_wanted(|_| BTreeSet::new());
    assert_eq!(*ledger.wanted(), goals([0, 10, 11]));
    assert_eq!(ledger.unmet(), goals([0, 10, 11]));
    assert_eq!(ledger.missed(), goals([0, 10, 11, 12, 13, 14]));
}

#[test]
fn tests_are_chosen_for_the_pairs_that_share_most() {
    let found = goals([10, 11, 12, 13, 14]);
    let mut ledger = with_pairs();
    assert_eq!(ledger.choose_for_tests(&found), goals([0, 12, 13, 14]));
    ledger.credit(goals([10, 11]));
    assert_eq!(ledger.choose_for_tests(&found), goals([0, 10, 11, 13, 14]));
}

#[test]
fn a_condition_with_a_justified_or_ignored_outcome_needs_no_pair() {
    let mut ledger = with_pairs();
    ledger.justify(goal(1), "defensive".to_owned());
    assert_eq!(ledger.unmet(), goals([0, 13, 14]));
    ledger.ignore(goal(4));
    ledger.ignore(goal(0));
    assert_eq!(ledger.unmet(), goals([]));
}

#[test]
fn a_deferred_goal_is_wanted_again_afterwards() {
    let mut ledger = Ledger::new(1, BTreeSet::new());
    ledger.ask(goal(1));
    ledger.ask(goal(2));
    ledger.defer([goal(2)]);
    ledger.update_wanted(|_| unreachable!("there are no pairs"));
    assert!(ledger.is_open(goal(1)) && !ledger.is_open(goal(2)));
    ledger.defer([]);
    ledger.credit([goal(1)]);
    ledger.update_wanted(|_| unreachable!("there are no pairs"));
    assert_eq!(Vec::from_iter(ledger.open_in(goal(0)..goal(9))), [goal(2)]);
}
