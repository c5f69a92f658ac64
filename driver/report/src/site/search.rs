//! The page on how the search went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evocov_model::criteria::Criterion;
use evocov_model::past::{Finder, PastSearch};
use evocov_templates::Template;
use serde_json::json;

use super::charts::Chart;
use super::{Page, Site};
use crate::coverage::percent;
use crate::criteria::Tally;
use crate::text::grouped;

const COSTLIEST: usize = 20;
const SAMPLES: u32 = 240;

impl Site<'_> {
    pub(super) fn search(&self) -> Page {
        let functions = self.report.functions.iter().enumerate();
        let mut searches = Vec::from_iter(functions.filter_map(|(at, it)| {
            Some((at, it.variants.iter().find_map(|it| it.evidence.search.as_ref())?))
        }));
        let mut found = BTreeMap::<Finder, Vec<u64>>::new();
        for (finder, times) in searches.iter().flat_map(|it| &it.1.found) {
            found.entry(*finder).or_default().extend(times);
        }
        found.values_mut().for_each(|it| it.sort_unstable());
        let (tally, all) = (
            Tally::of(&self.report.results, Criterion::Branch),
            found.values().map(Vec::len).sum::<usize>(),
        );
        let finders = Vec::from_iter(found.iter().rev().map(|(finder, times)| {
            json!({ "name": finder.name(), "branches": times.len(), "share": percent(times.len(), all), "median": grouped(times[times.len() / 2]) })
        }));
        searches.sort_by_key(|it| Reverse(it.1.spent));
        let costly = |(function, search): &(usize, &PastSearch)| {
            let last = search.found.values().flatten().max().map(|it| grouped(*it));
            json!({ "link": self.function_link(*function), "spent": grouped(search.spent), "last": last, "summary": self.summary(*function..function + 1) })
        };
        let (others, longest) =
            (tally.covered.saturating_sub(all), searches.first().map_or(0, |it| it.1.spent));
        let page = json!({
            "searches": searches.len(), "functions": self.report.functions.len(),
            "spent": grouped(searches.iter().fold(0, |sum, it| it.1.spent.saturating_add(sum))),
            "found": all, "others": others, "finders": finders,
            "chart": (all > 0).then(|| progress(&found, others, tally.goals.max(all + others), longest)),
            "costliest": Vec::from_iter(searches.iter().take(COSTLIEST).filter(|it| it.1.spent > 0).map(costly)),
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
    let last = found.values().flatten().fold(longest, |most, it| most.max(*it));
    let decades = (last.max(100) as f64).log10().ceil();
    (1..=decades as u32).for_each(|it| {
        chart.x_tick(f64::from(it - 1) / (decades - 1.0), grouped(10u64.saturating_pow(it)))
    });
    (0..=4).for_each(|it| chart.y_tick(f64::from(it) / 4.0, format!("{}%", 25 * it)));
    let layers = Vec::from_iter(found.iter());
    for top in (0..=layers.len()).rev() {
        let height = |x: f64| {
            let spent = 10f64.powf(1.0 + x * (decades - 1.0)).round() as u64;
            let sum: usize =
                layers[..top].iter().map(|it| it.1.partition_point(|it| *it <= spent)).sum();
            (x, (others + sum) as f64 / branches as f64)
        };
        let outline = (0..=SAMPLES).map(|it| height(f64::from(it) / f64::from(SAMPLES)));
        let name = top.checked_sub(1).map_or("others", |it| layers[it].0.name());
        chart.path(&format!("layer {name}"), outline.chain([(1.0, 0.0), (0.0, 0.0)]));
    }
    chart
}
