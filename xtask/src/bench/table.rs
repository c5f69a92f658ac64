//! Markdown tables, and the figures in their cells.

use std::fmt;

pub struct Table {
    title: String,
    /// The headings come first.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: impl Into<String>, headings: &[&str]) -> Self {
        Self {
            title: title.into(),
            rows: vec![headings.iter().map(|heading| heading.to_string()).collect()],
        }
    }

    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        let mut row: Vec<_> = [name.to_owned()].into_iter().chain(cells).collect();
        row.resize(self.rows[0].len(), String::new());
        self.rows.push(row);
    }

    pub fn failed(&mut self, name: &str) {
        self.row(name, ["failed".to_owned()]);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].len()).fold(3, usize::max);
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let mut rule: Vec<_> = widths.iter().map(|width| "-".repeat(width - 1) + ":").collect();
        rule[0] = "-".repeat(widths[0]);
        writeln!(f, "### {}\n", self.title)?;
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            write!(f, "| {:<1$} |", row[0], widths[0])?;
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                write!(f, " {cell:>width$} |")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// With commas between the thousands.
pub fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// Of an even count, the lower of the middle two, so that it is a figure that was measured.
pub fn median(values: &[u64]) -> u64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

/// The median, and the range if the values differ.
pub fn spread(values: &[u64]) -> String {
    let middle = number(median(values));
    match (values.iter().min(), values.iter().max()) {
        (Some(&least), Some(&most)) if least < most => {
            format!("{middle} ({}-{})", number(least), number(most))
        }
        _ => middle,
    }
}

/// Adds each seed's figure to that seed's total.
pub fn add(totals: &mut Vec<u64>, values: &[u64]) {
    totals.resize(values.len(), 0);
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_a_failure_fills_its_row() {
        let mut table = Table::new("T", &["case", "goals", "%"]);
        table.row("a", ["1".into(), "50.0".into()]);
        table.failed("b");
        let expected = "### T\n
| case |  goals |    % |
| ---- | -----: | ---: |
| a    |      1 | 50.0 |
| b    | failed |      |
";
        assert_eq!(table.to_string(), expected);
    }

    #[test]
    fn a_range_is_shown_only_if_there_is_one() {
        assert_eq!(spread(&[7, 7]), "7");
        assert_eq!(spread(&[1_002_003, 5, 1000, 2000]), "1,000 (5-1,002,003)");
    }
}
