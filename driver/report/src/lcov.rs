//! Coverage as an lcov tracefile. A count is the number of passing tests, not of executions.

use crate::text::one_line;
use crate::view::{Report, ReportedCondition, ReportedFile};

pub fn lcov(report: &Report) -> String {
    // genhtml stops at a file that is not there, as one that `#line` names may not be.
    let files = report.files.iter().filter(|file| !file.source.text.is_empty());
    files.flat_map(|file| record(report, file)).map(|line| line + "\n").collect()
}

fn record(report: &Report, file: &ReportedFile) -> Vec<String> {
    let mut out =
        vec!["TN:".to_owned(), format!("SF:{}", one_line(&file.source.path.to_string_lossy()))];
    let (names, functions) =
        (report.distinct_names(file), &report.functions[file.functions.clone()]);
    let results = &report.results[file.functions.clone()];
    out.extend(
        results
            .iter()
            .zip(&names)
            .map(|(result, name)| format!("FN:{},{name}", result.location.line)),
    );
    out.extend(
        functions
            .iter()
            .zip(&names)
            .map(|(function, name)| format!("FNDA:{},{name}", function.callers.len())),
    );
    out.extend(totals("FN", functions.iter().map(|function| function.callers.len())));

    let conditions = functions.iter().flat_map(|function| {
        function.conditions.iter().map(move |condition| (function, condition))
    });
    let mut conditions = Vec::from_iter(
        conditions.filter(|(_, condition)| condition.mark.location.file == file.name),
    );
    let line_of = |(_, condition): &(_, &ReportedCondition)| condition.mark.location.line;
    conditions.sort_by_key(line_of);
    let (mut counts, mut lines) = (Vec::new(), report.lines(file));
    for same_line in conditions.chunk_by(|a, b| line_of(a) == line_of(b)) {
        let first = counts.len();
        for (block, (function, condition)) in same_line.iter().enumerate() {
            let own = Vec::from_iter(
                condition.sides.iter().map(|side| function.goals[*side].tests.len()),
            );
            let is_reached = own.iter().any(|count| *count > 0);
            out.extend(own.iter().enumerate().map(|(branch, count)| {
                let count = if is_reached { count.to_string() } else { "-".to_owned() };
                format!("BRDA:{},{block},{branch},{count}", condition.mark.location.line)
            }));
            counts.extend(own);
        }
        // Where every test traps before the line's condition is decided, genhtml wants it not run.
        if counts[first..].iter().all(|count| *count == 0) {
            lines.entry(line_of(&same_line[0])).or_default().tests.clear();
        }
    }
    out.extend(totals("BR", counts.into_iter()));

    out.extend(lines.iter().map(|(number, line)| format!("DA:{number},{}", line.tests.len())));
    out.extend(totals("L", lines.values().map(|line| line.tests.len())));
    out.push("end_of_record".to_owned());
    out
}

fn totals(prefix: &str, counts: impl Iterator<Item = usize> + Clone) -> [String; 2] {
    let hit = counts.clone().filter(|count| *count > 0).count();
    [format!("{prefix}F:{}", counts.count()), format!("{prefix}H:{hit}")]
}
