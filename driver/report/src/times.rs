//! How long each test's calls took, as CSV.

use evocov_model::results::Timing;

/// A spreadsheet would take a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub fn times_csv(timings: &[Timing]) -> Vec<u8> {
    let text =
        |it: &str| if it.starts_with(FORMULA_STARTS) { format!("'{it}") } else { it.to_owned() };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header =
        ["toolchain", "unit", "function", "test", "covers", "time", "time_unit"].map(str::to_owned);
    let rows = timings.iter().map(|it| {
        let (time, unit) =
            it.time.clone().map(|(time, unit)| (time.to_string(), unit)).unwrap_or_default();
        [&it.toolchain, &it.unit, &it.function, &it.test, &it.covers, &time, &unit]
            .map(|it| text(it))
    });
    [header]
        .into_iter()
        .chain(rows)
        .for_each(|row| writer.write_record(row).expect("rows are equally long"));
    writer.into_inner().expect("memory takes all that is written")
}
