//! Says of each goal whether it is covered, and if not, why.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use evocov_executor::{COVERED, distance};
use evocov_model::code::{Function, Location, Role};
use evocov_model::criteria::{Criterion, Decision};
use evocov_model::results::{
    BranchResult, BranchStatus, FunctionResult, NearestMiss, StrengthResult,
};
use evocov_solver::Proof;

use super::Campaign;

const ALWAYS_FAILS: &str = "every input that was tried crashes, hangs or has undefined behaviour";
const NO_TEST: &str = "its runs make no test: they need more steps, stack or memory than a test gets, \
    call what is not linked (files and threads of C++, or a function that no unit defines), \
    or depend on an address or on the processor";

/// About one function.
pub(super) struct Account<'a> {
    campaign: &'a Campaign<'a>,
    number: usize,
    function: &'a Function,
    pub words: Vec<String>,
    /// The best of any run.
    closeness: &'a BTreeMap<u32, u64>,
}

impl Campaign<'_> {
    pub(super) fn closeness(&self) -> BTreeMap<u32, u64> {
        let mut all = BTreeMap::new();
        for (goal, own) in self.searches.values().flat_map(|search| &search.closeness) {
            all.entry(*goal).and_modify(|best: &mut u64| *best = (*best).max(*own)).or_insert(*own);
        }
        all
    }

    pub(super) fn account<'a>(
        &'a self,
        number: usize,
        closeness: &'a BTreeMap<u32, u64>,
    ) -> Account<'a> {
        let code = self.known.target.scope.code;
        let function = &code.functions[number];
        Account {
            campaign: self,
            number,
            function,
            words: code.describe_goals(function).to_vec(),
            closeness,
        }
    }

    /// The place and the words of each wanted goal that has no test and is not infeasible.
    pub fn unmet(&self) -> Vec<(Location, String)> {
        let code = self.known.target.scope.code;
        let (wanted, closeness) = (
            self.wanted_with(&self.covered, |pair| !pair.iter().any(|it| self.is_infeasible(*it))),
            self.closeness(),
        );
        let is_unmet = |goal: &u32| !self.covered.contains(goal) && !self.is_infeasible(*goal);
        let unmet = wanted.into_iter().filter(is_unmet);
        let words = |goal: u32| {
            let account = self.account(code.goals[goal as usize].function as usize, &closeness);
            let end = if account.status(goal) == BranchStatus::FindingOnly {
                " (only by a run that goes wrong)"
            } else {
                ""
            };
            (code.goal_location(goal).clone(), format!("{}{end}", account.describe(goal)))
        };
        unmet.map(words).collect()
    }

    pub fn results(&self, functions: &[usize]) -> Vec<FunctionResult> {
        let closeness = self.closeness();
        functions.iter().map(|it| self.account(*it, &closeness).result()).collect()
    }
}

impl Account<'_> {
    fn describe(&self, goal: u32) -> &String {
        &self.words[(goal - self.function.goals.start) as usize]
    }

    /// The nearest goal on the way here whose own condition was reached, and turned the other way.
    fn nearest_miss(&self, goal: u32, not_within: Option<u32>) -> Option<NearestMiss> {
        let goals = &self.campaign.known.target.scope.code.goals;
        let (mut pending, mut seen) = (VecDeque::from([(goal, 0)]), BTreeSet::from([goal]));
        while let Some((goal, approach_level)) = pending.pop_front() {
            if let Some(closeness) = self.closeness.get(&goal) {
                let distance = if *closeness == COVERED { 0.0 } else { distance(*closeness) };
                let blocked_at = self.describe(goal).clone();
                return Some(NearestMiss { approach_level, blocked_at, distance, not_within });
            }
            let controllers = goals[goal as usize]
                .controllers
                .iter()
                .filter(|it| self.function.goals.contains(it));
            pending.extend(
                controllers.filter(|it| seen.insert(**it)).map(|it| (*it, approach_level + 1)),
            );
        }
        None
    }

    pub fn status(&self, goal: u32) -> BranchStatus {
        let (campaign, overall) = (self.campaign, goal);
        let past = campaign
            .past
            .get(&self.number)
            .and_then(|it| it.missed.iter().find(|it| it.0 == *self.describe(goal)));
        match (campaign.justified.get(&overall), past, campaign.proofs.get(&overall)) {
            _ if campaign.covered.contains(&overall) => BranchStatus::Covered,
            _ if campaign.elsewhere.contains(&goal) => BranchStatus::Elsewhere,
            (Some(reason), ..) => BranchStatus::Justified(reason.clone()),
            _ if self.closeness.get(&overall) == Some(&COVERED) => {
                if campaign.searches.values().any(|search| search.blameless.contains(&goal)) {
                    BranchStatus::Open(self.nearest_miss(goal, None))
                } else {
                    BranchStatus::FindingOnly
                }
            }
            (_, Some((_, status)), _) => status.clone(),
            (_, _, Some(&Proof::Infeasible { assumes_bounds })) => {
                BranchStatus::Infeasible { assumes_bounds }
            }
            _ if campaign.cramped.contains_key(&overall) => {
                BranchStatus::NeedsRoom(campaign.cramped[&overall].clone())
            }
            (_, _, Some(Proof::NotWithin(rounds))) => {
                BranchStatus::Open(self.nearest_miss(goal, Some(*rounds)))
            }
            _ => BranchStatus::Open(self.nearest_miss(goal, None)),
        }
    }

    fn goals(&self, criterion: Criterion) -> Vec<BranchResult> {
        let code = self.campaign.known.target.scope.code;
        if criterion.has_pairs() {
            let conditions = self
                .function
                .decisions
                .iter()
                .flat_map(|it| (0..it.conditions.len()).map(move |at| (it, at)));
            return conditions.map(|(decision, at)| self.effect(decision, at, criterion)).collect();
        }
        let result = |goal: u32| BranchResult {
            location: code.goal_location(goal).clone(),
            description: self.describe(goal).clone(),
            status: self.status(goal),
            pair: None,
        };
        self.function
            .goals
            .clone()
            .filter(|goal| criterion.counts(code, *goal))
            .map(result)
            .collect()
    }

    /// A pair is as good as the worse of its two, and a condition as its best pair.
    fn effect(&self, decision: &Decision, at: usize, criterion: Criterion) -> BranchResult {
        let condition = self.campaign.known.target.scope.code.condition(decision.conditions[at]);
        let by_rank = |a: &BranchStatus, b: &BranchStatus| {
            a.rank().partial_cmp(&b.rank()).unwrap_or(std::cmp::Ordering::Equal)
        };
        let pairs = decision.pairs(at, criterion).map(|pair| {
            (std::cmp::max_by(self.status(pair[0]), self.status(pair[1]), by_rank), pair)
        });
        let (status, pair) = pairs.min_by(|a, b| by_rank(&a.0, &b.0)).unzip();
        let test = |goal: u32| Some(self.campaign.takers.get(&goal)?.first()?.name.clone());
        let description = super::aims::effect_words(self.describe(condition.first_goal + 1));
        let excuse =
            self.campaign.excuse(self.function, &description, &condition.location, Role::Branch);
        // A condition whose outcome is justified has no pair for the same reason.
        let excuse = excuse
            .or_else(|| condition.goals().find_map(|it| self.campaign.justified.get(&it).cloned()));
        BranchResult {
            location: condition.location.clone(),
            description,
            status: match (status, excuse) {
                (Some(BranchStatus::Covered), _) => BranchStatus::Covered,
                (_, Some(reason)) => BranchStatus::Justified(reason),
                (status, _) => status.unwrap_or(BranchStatus::Infeasible { assumes_bounds: false }),
            },
            pair: pair.and_then(|[a, b]| Some([test(a)?, test(b)?])),
        }
    }

    fn result(&self) -> FunctionResult {
        let (campaign, function) = (self.campaign, self.function);
        let (scope, entry) = (&campaign.known.target.scope, function.goals.start);
        let is_tested = campaign.covered.contains(&entry);
        let is_tested_elsewhere = campaign.elsewhere.contains(&function.goals.start);
        let was_searched = campaign.past.contains_key(&self.number)
            || campaign.searches.get(&self.number).is_some_and(|search| search.history.spent > 0);
        let note = match &scope.callables[self.number].unsupported {
            _ if is_tested || is_tested_elsewhere || campaign.justified.contains_key(&entry) => {
                None
            }
            Some(reason) => Some(reason.clone()),
            None if campaign.unsatisfied(self.number).is_some() => {
                Some("no input satisfies its precondition".to_owned())
            }
            None => match self.status(entry) {
                BranchStatus::FindingOnly => Some(ALWAYS_FAILS.to_owned()),
                BranchStatus::Open(_) if was_searched => Some(NO_TEST.to_owned()),
                _ => None,
            },
        };
        let strengths = |role: Role| {
            let is_own = |goal: &u32| {
                scope.code.goals[*goal as usize].role == role && campaign.strength.contains(goal)
            };
            let result = |goal: u32| StrengthResult {
                location: scope.code.goal_location(goal).clone(),
                description: self.describe(goal).clone(),
                is_met: campaign.covered.contains(&goal),
            };
            function.goals.clone().filter(is_own).map(result).collect()
        };
        let others =
            campaign.settings.criteria.chosen.iter().filter(|it| **it != Criterion::Branch);
        FunctionResult {
            mutants: strengths(Role::Mutant),
            boundaries: strengths(Role::Boundary),
            name: function.name().to_owned(),
            location: function.location.clone(),
            is_tested,
            is_tested_elsewhere,
            is_justified: campaign.justified.contains_key(&entry),
            is_empty: function.body.is_empty(),
            note,
            branches: self.goals(Criterion::Branch),
            others: others.map(|it| (*it, self.goals(*it))).collect(),
            refusals: function.refusals.clone(),
        }
    }
}
