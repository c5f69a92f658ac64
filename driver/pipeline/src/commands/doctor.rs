//! `evocov doctor`.

use evocov_build::Scratch;
use evocov_model::Result;
use evocov_project::{Config, Requirement, diagnose};
use evocov_report::Progress;

use crate::console::{CommandStatus, print};
use crate::options::Common;
use crate::sources::project;

pub fn run(common: &Common) -> Result<CommandStatus> {
    let mut requirements = diagnose();
    let mut add = |name: &str, purpose: &str, found| {
        requirements.push(Requirement {
            name: name.to_owned(),
            purpose: purpose.to_owned(),
            found,
            essential: true,
        });
    };
    add(
        "temporary folder",
        "holds the programs that evocov builds",
        Scratch::new().map(|_| std::env::temp_dir().display().to_string()),
    );
    add(
        "confinement",
        "keeps the code under test from harming this machine",
        evocov_build::sandbox::describe(),
    );
    match Config::load(common.config.as_deref())
        .and_then(|config| config.check_unity().map(|()| config))
    {
        Err(problem) => add("settings", "configure evocov", Err(problem)),
        Ok(config) => {
            for toolchain in &config.toolchains {
                add(
                    &toolchain.name,
                    "is a toolchain of `evocov check`",
                    toolchain.locate().map(|toolchain| toolchain.compiler.display().to_string()),
                );
            }
            if common.database.is_some() || common.cargo.manifest_path.is_some() {
                let project = project::load(common, &config, &Progress::silent());
                add(
                    "database",
                    "lists the sources",
                    project.map(|project| {
                        format!("{} C units under {}", project.units.len(), project.root.display())
                    }),
                );
            }
        }
    }
    for Requirement { name, purpose, found, essential } in &requirements {
        print(&match found {
            Ok(found) => format!("ok       {name}: {found}\n"),
            Err(problem) => {
                let lines = format!(
                    "{}: {}\nhelp: {}",
                    problem.place,
                    problem.cause.trim_end(),
                    problem.remedy
                );
                let state = if *essential { "missing " } else { "optional" };
                format!(
                    "{state} {name}, which {purpose}\n{}",
                    lines.lines().map(|line| format!("           {line}\n")).collect::<String>()
                )
            }
        });
    }
    Ok(
        if requirements
            .iter()
            .any(|requirement| requirement.essential && requirement.found.is_err())
        {
            CommandStatus::NotDone
        } else {
            CommandStatus::Fine
        },
    )
}
