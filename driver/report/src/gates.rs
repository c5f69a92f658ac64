//! The thresholds that can fail a build.

use evocov_model::results::Generation;

use crate::coverage::Totals;
use crate::merge;
use crate::text::count;

/// A line for each threshold that is not met.
pub fn failed_gates(
    generation: &Generation,
    least_percent: Option<f64>,
    on_findings: bool,
) -> String {
    let Totals { covered, elsewhere, branches, .. } = Totals::of(&merge::functions(generation));
    let (covered, mut text) = (covered + elsewhere, String::new());
    if let Some(least) = least_percent.filter(|it| (covered as f64) * 100.0 < it * branches as f64)
    {
        text +=
            &format!("\n--fail-under: {covered} of {branches} branches is less than {least}%\n");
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
