//! What the search has shown of contracts.

use evocov_executor::{COVERED, distance};
use evocov_model::Problem;
use evocov_model::contract::{Clause, ClauseKind, Contract};

use super::Campaign;

impl Campaign<'_> {
    fn contract(&self, function: usize) -> Option<&Contract> {
        self.known.target.scope.code.functions[function].contract.as_ref()
    }

    /// The goals that might break a postcondition or a guess, and that no run has taken.
    pub(super) fn doubts(&self, function: usize, search: &super::Search) -> Vec<u32> {
        let clauses = self.contract(function).into_iter().flat_map(|it| &it.clauses);
        let goals = clauses.flat_map(Clause::doubts);
        goals.filter(|it| search.closeness.get(it) != Some(&COVERED)).collect()
    }

    /// The precondition that the last runs got to, if none got past it.
    pub(super) fn unsatisfied(&self, function: usize) -> Option<&Clause> {
        let closeness = &self.searches.get(&function)?.closeness;
        let clauses = Vec::from_iter(self.contract(function)?.clauses(ClauseKind::Precondition));
        let reached =
            clauses.iter().rfind(|it| it.goals.clone().any(|goal| closeness.contains_key(&goal)));
        reached
            .or(clauses.first())
            .copied()
            .filter(|_| !closeness.contains_key(&self.goals_of(function).start))
    }

    pub fn unsatisfied_preconditions(&self) -> Vec<Problem> {
        let problem = |function: &usize| {
            let (clause, name) = (
                self.unsatisfied(*function)?,
                self.known.target.scope.code.functions[*function].name(),
            );
            let cause = format!("no input of `{name}` was found that satisfies `{}`", clause.text);
            Some(Problem::new(
                &clause.place,
                cause,
                "correct it, narrow the inputs in [inputs], or raise --budget",
            ))
        };
        self.searches.keys().filter_map(problem).collect()
    }

    /// For each guess about a function: how far the nearest run was from breaking it. `None` if one did, or none tried it.
    pub fn margins(&self, function: usize) -> Vec<Option<f64>> {
        let margin = |clause: &Clause| {
            let closeness =
                *self.searches.get(&function)?.closeness.get(&clause.doubts().next()?)?;
            (closeness != COVERED).then(|| distance(closeness))
        };
        self.contract(function)
            .into_iter()
            .flat_map(|it| it.clauses(ClauseKind::Guess))
            .map(margin)
            .collect()
    }
}
