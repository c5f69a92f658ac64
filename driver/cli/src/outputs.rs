//! The files and folders that a command line asks for.

use std::path::PathBuf;

use evocov_pipeline::CONFIG_FILE;
use evocov_pipeline::output_file::NamedOutput;

use crate::arguments::{Action, CaptureArguments, ProgramArguments};

pub fn named_in(line: &ProgramArguments) -> Vec<NamedOutput> {
    let mut outputs = vec![folder("--suite", line.common.suite.clone())];
    match &line.command {
        Action::Generate(generate) | Action::Capture(CaptureArguments { generate, .. }) => {
            outputs.push(file("--stats", generate.stats.clone()));
        }
        Action::Check(check) => outputs
            .extend([file("--junit", check.junit.clone()), file("--times", check.times.clone())]),
        Action::Report(report) => outputs.extend([
            folder("--html", report.html.clone()),
            file("--html", report.html.as_ref().map(|site| site.join("index.html"))),
            file("--json", report.json.clone()),
            file("--lcov", report.lcov.clone()),
            file("--cobertura", report.cobertura.clone()),
            file("--sarif", report.sarif.clone()),
        ]),
        Action::Emit(emit) => outputs.push(folder("--out", Some(emit.out.clone()))),
        Action::Init => {
            outputs.push(file("init", line.common.config.clone().or(Some(CONFIG_FILE.into()))));
        }
        _ => {}
    }
    outputs.push(file("--trace", line.diagnostics.trace.clone()));
    outputs.into_iter().flatten().collect()
}

fn file(option: &'static str, path: Option<PathBuf>) -> Option<NamedOutput> {
    Some(NamedOutput { option, path: path?, is_folder: false })
}

fn folder(option: &'static str, path: Option<PathBuf>) -> Option<NamedOutput> {
    Some(NamedOutput { option, path: path?, is_folder: true })
}
