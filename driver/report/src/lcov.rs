//! Coverage as an lcov tracefile. A count is the number of passing tests, not of executions.

use crate::text::one_line;
use crate::view::{File, Report};

pub fn lcov(report: &Report) -> String {
    // genhtml stops at a file that is not there, as one that `#line` names may not be.
    let files = report.files.iter().filter(|it| !it.source.text.is_empty());
    files.flat_map(|it| record(report, it)).map(|line| line + "\n").collect()
}

fn record(report: &Report, file: &File) -> Vec<String> {
    let mut out =
        vec!["TN:".to_owned(), format!("SF:{}", one_line(&file.source.path.to_string_lossy()))];
    let (names, functions) =
        (report.distinct_names(file), &report.functions[file.functions.clone()]);
    let results = &report.results[file.functions.clone()];
    out.extend(
        results.iter().zip(&names).map(|(it, name)| format!("FN:{},{name}", it.location.line)),
    );
    out.extend(
        functions.iter().zip(&names).map(|(it, name)| format!("FNDA:{},{name}", it.callers.len())),
    );
    out.extend(totals("FN", functions.iter().map(|it| it.callers.len())));

    let conditions = functions
        .iter()
        .flat_map(|function| function.conditions.iter().map(move |it| (function, it)));
    let mut conditions =
        Vec::from_iter(conditions.filter(|it| it.1.mark.location.file == file.name));
    conditions.sort_by_key(|it| it.1.mark.location.line);
    let (mut counts, mut lines) = (Vec::new(), report.lines(file));
    for same_line in conditions.chunk_by(|a, b| a.1.mark.location.line == b.1.mark.location.line) {
        let first = counts.len();
        for (block, (function, condition)) in same_line.iter().enumerate() {
            let own =
                Vec::from_iter(condition.sides.iter().map(|it| function.goals[*it].tests.len()));
            let is_reached = own.iter().any(|it| *it > 0);
            out.extend(own.iter().enumerate().map(|(branch, count)| {
                let count = if is_reached { count.to_string() } else { "-".to_owned() };
                format!("BRDA:{},{block},{branch},{count}", condition.mark.location.line)
            }));
            counts.extend(own);
        }
        // Where every test traps before the line's condition is decided, genhtml wants it not run.
        if counts[first..].iter().all(|count| *count == 0) {
            lines.entry(same_line[0].1.mark.location.line).or_default().tests.clear();
        }
    }
    out.extend(totals("BR", counts.into_iter()));

    out.extend(lines.iter().map(|(number, it)| format!("DA:{number},{}", it.tests.len())));
    out.extend(totals("L", lines.values().map(|it| it.tests.len())));
    out.push("end_of_record".to_owned());
    out
}

fn totals(prefix: &str, counts: impl Iterator<Item = usize> + Clone) -> [String; 2] {
    let hit = counts.clone().filter(|it| *it > 0).count();
    [format!("{prefix}F:{}", counts.count()), format!("{prefix}H:{hit}")]
}
