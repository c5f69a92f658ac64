//! The thresholds that can fail a build.

use evocov_model::results::Generation;

use crate::criteria::Tally;
use crate::merge;
use crate::text::count;

/// A line for each threshold that is not met.
pub fn failed_gates(
    generation: &Generation,
    least_percent: Option<f64>,
    on_findings: bool,
) -> String {
    let (functions, mut text) = (merge::functions(generation), String::new());
    for criterion in &generation.criteria.chosen {
        let ((met, all), things) =
            (Tally::of(&functions, *criterion).score(*criterion), criterion.things());
        if let Some(least) = least_percent.filter(|it| (met as f64) * 100.0 < it * all as f64) {
            text += &format!("\n--fail-under: {met} of {all} {things} is less than {least}%\n");
        }
    }
    let new = generation.units.iter().map(|unit| unit.new_findings).sum();
    if on_findings && new > 0 {
        text += &format!(
            "\n--fail-on-new-findings: {}\n",
            count(new, "finding is new", "findings are new")
        );
    }
    text
}
