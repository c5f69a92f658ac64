//! Lets testgen, which knows no compiler, have one unit's tests and reproducers built and run.

use evocov_harness::{Rejection, Verifier};
use evocov_model::Result;
use evocov_model::case::{Finding, Test};
use evocov_model::ids::UnitId;
use evocov_testgen::{Refused, Verify};

pub struct AsEmitted<'v, 'a> {
    pub verifier: &'v Verifier<'a>,
    pub unit: UnitId,
}

impl Verify for AsEmitted<'_, '_> {
    fn verify(&self, tests: &[&Test]) -> Result<Vec<Option<Refused>>> {
        let refused = |Rejection { kind, detail }| Refused { kind, detail };
        let rejections = self.verifier.verify(self.unit, tests)?;
        Ok(rejections.into_iter().map(|rejection| rejection.map(refused)).collect())
    }

    fn fails_over_noise(&self, tests: &[&Test]) -> Result<Vec<bool>> {
        self.verifier.fails_over_noise(self.unit, tests)
    }

    fn reproduce(&self, findings: &[&Finding]) -> Result<Vec<Option<String>>> {
        self.verifier.reproduce(self.unit, findings)
    }
}
