//! The reproducers of findings as statements that can be pasted into a test.

use evocov_build::Subject;
use evocov_model::case::{Finding, reproducers};
use evocov_model::ids::UnitId;
use evocov_model::language::TestFramework;

use crate::file::{FileKind, FileRequest};
use crate::program::TestProgram;
use crate::settings::EmitSettings;
use crate::{gtest, unity};

/// Gives each of a unit's findings its source.
pub fn write_sources(
    subject: &Subject,
    settings: EmitSettings,
    unit: UnitId,
    findings: &mut [&mut Finding],
) {
    if findings.is_empty() {
        return;
    }
    let tests = reproducers(subject.codes[unit], findings.iter().map(|finding| &**finding));
    let (program, tests) = (TestProgram::with_source(unit), &Vec::from_iter(&tests));
    let includes = &[format!("\"{}\"", subject.units[unit].path)];
    let request =
        FileRequest { subject, settings, program, tests, kind: FileKind::Reproducers, includes };
    let file = match subject.units[unit].language.facts().framework {
        TestFramework::Unity => unity::test_file(request, ""),
        TestFramework::GoogleTest => gtest::test_file(request, ""),
    };
    for (number, finding) in findings.iter_mut().enumerate() {
        finding.source = file.statements(number);
    }
}
