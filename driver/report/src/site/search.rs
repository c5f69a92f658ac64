//! The page on how the search went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evocov_model::criteria::Criterion;
use evocov_model::past::{Finder, PastSearch};
use evocov_templates::Template;
use serde_json::json;

use super::charts::Chart;
use super::{HtmlSite, Page};
use crate::coverage::percent;
use crate::criteria::GoalTally;
use crate::text::grouped;

const COSTLIEST: usize = 20;
const SAMPLES: u32 = 240;

impl HtmlSite<'_> {
    pub(super) fn search(&self) -> Page {
        let functions = self.report.functions.iter().enumerate();
        let mut searches = Vec::from_iter(functions.filter_map(|(at, function)| {
            Some((
                at,
                function.variants.iter().find_map(|variant| variant.evidence.search.as_ref())?,
            ))
        }));
        let mut found = BTreeMap::<Finder, Vec<u64>>::new();
        for (finder, times) in searches.iter().flat_map(|(_, search)| &search.found) {
            found.entry(*finder).or_default().extend(times);
        }
        for times in found.values_mut() {
            times.sort_unstable();
        }
        let (tally, all) = (
            GoalTally::of(&self.report.results, Criterion::Branch),
            found.values().map(Vec::len).sum::<usize>(),
        );
        let finders = Vec::from_iter(found.iter().rev().map(|(finder, times)| {
            json!({ "name": finder.name(), "branches": times.len(), "share": percent(times.len(), all), "median": grouped(times[times.len() / 2]) })
        }));
        searches.sort_by_key(|(_, search)| Reverse(search.spent));
        let costly = |(function, search): &(usize, &PastSearch)| {
            let last = search.found.values().flatten().max().map(|time| grouped(*time));
            json!({ "link": self.function_link(*function), "spent": grouped(search.spent), "last": last, "summary": self.summary(*function..function + 1) })
        };
        let (others, longest) = (
            tally.covered.saturating_sub(all),
            searches.first().map_or(0, |(_, search)| search.spent),
        );
        let page = json!({
            "searches": searches.len(), "functions": self.report.functions.len(),
            "spent": grouped(searches.iter().fold(0, |sum, (_, search)| search.spent.saturating_add(sum))),
            "found": all, "others": others, "finders": finders,
            "chart": (all > 0).then(|| progress(&found, others, tally.goals.max(all + others), longest)),
            "costliest": Vec::from_iter(searches.iter().take(COSTLIEST).filter(|(_, search)| search.spent > 0).map(costly)),
        });
        self.page("search.html", Template::Search, "The search", page)
    }
}

/// The branches that would be covered had each function's search stopped at so many executions, stacked by finder.
fn progress(
    found: &BTreeMap<Finder, Vec<u64>>,
    others: usize,
    branches: usize,
    longest: u64,
) -> Chart {
    let mut chart = Chart::new(900.0, 320.0);
    (chart.title, chart.x_title) = (
        "Branch coverage against executions".to_owned(),
        "executions for each function".to_owned(),
    );
    let last = found.values().flatten().fold(longest, |most, time| most.max(*time));
    let decades = (last.max(100) as f64).log10().ceil();
    for decade in 1..=decades as u32 {
        chart
            .x_tick(f64::from(decade - 1) / (decades - 1.0), grouped(10u64.saturating_pow(decade)));
    }
    for quarter in 0..=4 {
        chart.y_tick(f64::from(quarter) / 4.0, format!("{}%", 25 * quarter));
    }
    let layers = Vec::from_iter(found.iter());
    for top in (0..=layers.len()).rev() {
        let height = |x: f64| {
            let spent = 10f64.powf(1.0 + x * (decades - 1.0)).round() as u64;
            let sum: usize = layers[..top]
                .iter()
                .map(|(_, times)| times.partition_point(|time| *time <= spent))
                .sum();
            (x, (others + sum) as f64 / branches as f64)
        };
        let outline = (0..=SAMPLES).map(|sample| height(f64::from(sample) / f64::from(SAMPLES)));
        let name = layers[..top].last().map_or("others", |(finder, _)| finder.name());
        chart.path(&format!("layer {name}"), outline.chain([(1.0, 0.0), (0.0, 0.0)]));
    }
    chart
}
