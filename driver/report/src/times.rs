//! How long each test's calls took, as CSV.

use evocov_model::results::Timing;

/// A spreadsheet would take a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub fn times_csv(timings: &[Timing]) -> Vec<u8> {
    let text = |cell: &str| {
        if cell.starts_with(FORMULA_STARTS) { format!("'{cell}") } else { cell.to_owned() }
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header =
        ["toolchain", "unit", "function", "test", "covers", "time", "time_unit"].map(str::to_owned);
    let rows = timings.iter().map(|timing| {
        let (time, unit) =
            timing.time.clone().map(|(time, unit)| (time.to_string(), unit)).unwrap_or_default();
        [
            &timing.toolchain,
            &timing.unit,
            &timing.function,
            &timing.test,
            &timing.covers,
            &time,
            &unit,
        ]
        .map(|cell| text(cell))
    });
    for row in [header].into_iter().chain(rows) {
        writer.write_record(row).expect("rows are equally long");
    }
    writer.into_inner().expect("memory takes all that is written")
}
