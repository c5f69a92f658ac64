//! What findings need before they are shown to the user.

use std::path::Path;

use evocov_build::Subject;
use evocov_emit::EmitSettings;
use evocov_model::case::Finding;
use evocov_model::ids::UnitId;

use crate::options::Common;

/// Gives a unit's findings their columns, and those with evidence the source of their reproducers.
pub fn present(subject: &Subject, settings: EmitSettings, unit: UnitId, findings: &mut [Finding]) {
    for linked in subject.linkage.linked(unit) {
        subject.parsed[linked].pinpoint(findings);
    }
    let is_shown = |finding: &&mut Finding| !finding.is_contrived() || !finding.evidence.is_empty();
    let mut shown = Vec::from_iter(findings.iter_mut().filter(is_shown));
    evocov_emit::write_sources(subject, settings, unit, &mut shown);
}

/// `evocov findings`, with the options that lead to the same project and suite.
pub fn command(common: &Common) -> String {
    let text = |path: &Path| path.display().to_string();
    let paths = [
        ("-p", &common.database),
        ("--manifest-path", &common.cargo.manifest_path),
        ("--config", &common.config),
        ("--suite", &common.suite),
    ];
    let paths = paths.into_iter().filter_map(|(option, path)| Some((option, text(path.as_ref()?))));
    let packages = common.cargo.packages.iter().map(|name| ("--package", name.clone()));
    let features = common.cargo.features.iter().map(|list| ("--features", list.clone()));
    let mut command = "evocov findings".to_owned();
    for (option, value) in paths.chain(packages).chain(features) {
        command += &format!(" {option} {}", shlex::try_quote(&value).unwrap_or_default());
    }
    command += if common.cargo.all_features { " --all-features" } else { "" };
    command + if common.cargo.no_default_features { " --no-default-features" } else { "" }
}
