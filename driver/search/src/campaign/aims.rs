//! Which goals should have a test.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function, Location, Role};
use evocov_model::criteria::{Criteria, Criterion};
use evocov_solver::Proof;

use super::Campaign;

/// Given the words for a condition being true.
pub(super) fn effect_words(outcome: &str) -> String {
    let (condition, number) = outcome.rsplit_once(" is true").unwrap_or((outcome, ""));
    format!("{condition} decides{number}")
}

/// All that a justification may name in a function.
pub fn goal_words(code: &Code, function: &Function) -> Vec<String> {
    let words = code.describe_goals(function);
    let effects = Vec::from_iter(
        words.iter().filter(|it| it.contains(" is true")).map(|it| effect_words(it)),
    );
    [words, &effects].concat()
}

/// Those that pairs are made of are chosen as the search goes.
fn is_wanted(code: &Code, criteria: &Criteria, goal: u32) -> bool {
    code.goals[goal as usize].role == Role::Entry
        || criteria.chosen.iter().any(|it| it.counts(code, goal))
}

impl Campaign<'_> {
    /// The user's reason why something needs no test.
    pub(super) fn excuse(
        &self,
        function: &Function,
        words: &str,
        location: &Location,
        role: Role,
    ) -> Option<String> {
        let mut own =
            self.settings.justifications.iter().filter(|it| it.function.matches(function.name()));
        let stated = own.find(|it| it.goal.as_ref().is_none_or(|goal| goal == words));
        let is_branch =
            !matches!(role, Role::Entry | Role::Of(Criterion::Block)) && !role.adds_strength();
        // A path has no one line.
        let has_line = role != Role::Of(Criterion::Path);
        let mut exclusions = self
            .known
            .target
            .scope
            .code
            .exclusions
            .iter()
            .filter(|it| has_line && (is_branch || !it.is_for_branches));
        let comment =
            exclusions.find(|it| it.file == location.file && it.lines.contains(&location.line));
        stated.map(|it| &it.reason).or(comment.map(|it| &it.reason)).cloned()
    }

    pub(super) fn aim_at(&mut self, functions: &[usize], is_mutated: impl Fn(usize) -> bool) {
        let code = self.known.target.scope.code;
        let has_excuses = !code.exclusions.is_empty() || !self.settings.justifications.is_empty();
        for (number, function) in functions.iter().map(|it| (*it, &code.functions[*it])) {
            let words = if has_excuses { code.describe_goals(function) } else { &[] };
            for goal in
                Vec::from_iter(function.goals.clone().filter(|it| !self.elsewhere.contains(it)))
            {
                let (role, words) = (
                    code.goals[goal as usize].role,
                    words.get((goal - function.goals.start) as usize),
                );

                if let Some(reason) =
                    words.and_then(|it| self.excuse(function, it, code.goal_location(goal), role))
                {
                    self.justified.insert(goal, reason);
                } else if role.adds_strength() && is_mutated(number) {
                    self.strength.insert(goal);
                } else if is_wanted(code, &self.settings.criteria, goal) {
                    self.asked.insert(goal);
                }
            }
        }
        self.functions = functions.to_vec();
        self.want_pairs();
    }

    /// Aims at these goals alone.
    pub fn narrow(&mut self, is_kept: impl Fn(u32) -> bool) {
        let code = self.known.target.scope.code;
        self.asked.extend(code.closing);
        self.asked.retain(|goal| is_kept(*goal));
        let others = self.known.target.goals.clone().filter(|goal| !is_kept(*goal));
        self.ignored.extend(others);
        self.want_pairs();
    }

    pub(super) fn is_infeasible(&self, goal: u32) -> bool {
        matches!(self.proofs.get(&goal), Some(Proof::Infeasible { .. }))
    }

    /// For each condition whose effect is to be shown, the pairs that may show it.
    fn pairs(&self) -> Vec<Vec<[u32; 2]>> {
        let (code, mut all) = (self.known.target.scope.code, Vec::new());
        for criterion in self.settings.criteria.chosen.iter().filter(|it| it.has_pairs()) {
            for function in self.functions.iter().map(|it| &code.functions[*it]) {
                let words = if self.settings.justifications.is_empty() {
                    Vec::new()
                } else {
                    code.describe_goals(function).to_vec()
                };
                for (decision, at) in function
                    .decisions
                    .iter()
                    .flat_map(|it| (0..it.conditions.len()).map(move |at| (it, at)))
                {
                    let condition = code.condition(decision.conditions[at]);
                    let words =
                        words.get((condition.first_goal + 1 - function.goals.start) as usize);
                    let is_excused = words
                        .and_then(|it| {
                            self.excuse(
                                function,
                                &effect_words(it),
                                &condition.location,
                                Role::Branch,
                            )
                        })
                        .is_some()
                        || condition.goals().any(|it| {
                            self.justified.contains_key(&it) || self.ignored.contains(&it)
                        });
                    let pairs = decision.pairs(at, *criterion);
                    all.extend((!is_excused).then(|| pairs.collect()));
                }
            }
        }
        all
    }

    /// The goals that candidates or passing tests take.
    pub(super) fn found(&self) -> BTreeSet<u32> {
        let candidates = self.searches.values().flat_map(|it| &it.candidates);
        let candidates = candidates.filter(|candidate| !candidate.uses_unset);
        candidates.flat_map(|it| &it.goals).chain(&self.covered).copied().collect()
    }

    /// With the pairs that have hope, of each condition that has none among `had`.
    pub(super) fn wanted_with(
        &self,
        had: &BTreeSet<u32>,
        has_hope: impl Fn(&[u32; 2]) -> bool,
    ) -> BTreeSet<u32> {
        let is_shown =
            |pairs: &Vec<[u32; 2]>| pairs.iter().any(|pair| pair.iter().all(|it| had.contains(it)));
        let open = self.pairs().into_iter().filter(|it| !is_shown(it)).flatten();
        open.filter(has_hope).flatten().chain(self.asked.iter().copied()).collect()
    }

    /// For the search: all that could complete a pair.
    pub(super) fn want_pairs(&mut self) {
        self.wanted =
            self.wanted_with(&self.found(), |pair| !pair.iter().any(|it| self.is_infeasible(*it)));
        let goals = &self.known.target.scope.code.goals;
        self.wanted.retain(|goal| !self.is_muted || goals[*goal as usize].edge.is_none());
    }

    /// For the tests: one pair for each condition, with as few new tests as can be.
    pub(super) fn choose_pairs(&mut self) {
        let (found, mut all) = (self.found(), self.pairs());
        all.iter_mut()
            .for_each(|pairs| pairs.retain(|pair| pair.iter().all(|it| found.contains(it))));
        all.sort_by_key(Vec::len);
        self.wanted.clone_from(&self.asked);
        for pairs in all {
            let cost = |pair: &[u32; 2]| {
                pair.iter()
                    .filter(|it| !self.covered.contains(it) && !self.wanted.contains(it))
                    .count()
            };
            let cheapest = pairs.into_iter().min_by_key(cost);
            self.wanted.extend(cheapest.into_iter().flatten());
        }
    }
}
