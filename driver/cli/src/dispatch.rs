//! Turns a command line into the pipeline's options, and runs the command.

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches};
use evocov_model::Result;
use evocov_pipeline::commands::accept::{self, AcceptOptions};
use evocov_pipeline::commands::build_step::{self, BuildAction};
use evocov_pipeline::commands::capture::{self, CaptureOptions};
use evocov_pipeline::commands::check::{self, CheckOptions};
use evocov_pipeline::commands::emit::{self, EmitFormat, EmitOptions};
use evocov_pipeline::commands::enumerate::{self, EnumerateOptions};
use evocov_pipeline::commands::explain::{self, ExplainOptions};
use evocov_pipeline::commands::findings::{self, FindingsOptions};
use evocov_pipeline::commands::generate::{self, GenerateOptions};
use evocov_pipeline::commands::infer::{self, InferOptions};
use evocov_pipeline::commands::prune::{self, PruneOptions};
use evocov_pipeline::commands::query::{self, QueryOptions};
use evocov_pipeline::commands::report::{self, ReportOptions};
use evocov_pipeline::commands::reproduce::{self, ReproduceOptions};
use evocov_pipeline::commands::{doctor, features, init, list, merge, package};
use evocov_pipeline::console::{self, CommandStatus};
use evocov_pipeline::options::{CargoOptions, Common, Measures, SearchOptions, Selection};
use evocov_pipeline::{output_file, start_critical_path};

use crate::arguments::*;
use crate::diagnostics::Diagnostics;
use crate::{outputs, share};

/// Runs the command in `words`, the first of which names the program. It prints whatever goes wrong.
pub fn run(words: impl IntoIterator<Item = OsString>) -> CommandStatus {
    let parsed = ProgramArguments::command().try_get_matches_from(words).and_then(|matches| {
        let name = matches.subcommand_name().unwrap_or_default().to_owned();
        Ok((name, ProgramArguments::from_arg_matches(&matches)?))
    });
    match parsed {
        Ok((name, line)) => {
            run_parsed(name, line).unwrap_or_else(|problem| console::report(&[problem]))
        }
        // To clap, `--help` and `--version` are errors too.
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() { CommandStatus::NotDone } else { CommandStatus::Fine }
        }
    }
}

fn run_parsed(mut name: String, line: ProgramArguments) -> Result<CommandStatus> {
    if let Action::BuildStep { settings, step } = &line.command {
        name = step_name(settings, step);
    }
    output_file::require_distinct(&outputs::named_in(&line))?;
    start_critical_path();
    let mut diagnostics = Diagnostics::start(line.diagnostics, &name)?;
    // A bar would be drawn over the lines of a log.
    let (hides_progress, public_only) = (diagnostics.has_log(), is_public_only(&line.command));
    let common = Common { hides_progress, public_only, ..line.common.into() };
    let outcome = tracing::info_span!("command", %name).in_scope(|| execute(line.command, &common));
    let status = outcome.unwrap_or_else(|problem| console::report(&[problem]));
    diagnostics.finish().map(|()| status)
}

fn is_public_only(action: &Action) -> bool {
    match action {
        Action::Generate(given) => given.public_only,
        Action::Capture(given) => given.generate.public_only,
        Action::Check(given) => given.public_only,
        Action::Emit(given) => given.public_only,
        Action::Report(given) => given.public_only,
        _ => false,
    }
}

/// Names a step of a build after the folder of its settings, which is its target's.
fn step_name(settings: &Path, step: &StepArguments) -> String {
    let folder = settings.parent().and_then(Path::file_name).unwrap_or_default().display();
    let step = match step {
        StepArguments::Plan { .. } => "plan",
        StepArguments::Source { .. } => "source",
        StepArguments::Finish { .. } => "finish",
        StepArguments::Accept => "accept",
        StepArguments::Check => "check",
        StepArguments::Report => "report",
    };
    format!("{folder}-{step}")
}

fn execute(action: Action, common: &Common) -> Result<CommandStatus> {
    match action {
        Action::Generate(arguments) => generate::run(common, &arguments.into()),
        Action::Capture(CaptureArguments { generate, timeout, command }) => {
            capture::run(common, &CaptureOptions { generate: generate.into(), timeout, command })
        }
        Action::Emit(EmitArguments { files, out, framework, .. }) => {
            emit::run(common, &EmitOptions { files, out, format: framework.into() })
        }
        Action::Check(CheckArguments {
            files,
            cc,
            toolchain,
            runner,
            junit,
            times,
            fail_on_retired,
            ..
        }) => check::run(
            common,
            &CheckOptions { files, cc, toolchain, runner, junit, times, fail_on_retired },
        ),
        Action::Accept(AcceptArguments { selection, toolchain, yes, remove_crashing }) => {
            let selection = selection.into();
            let options =
                AcceptOptions { selection, toolchain, yes, remove_crashing, committed: None };
            accept::run(common, &options)
        }
        Action::Prune { selection, dry_run } => {
            prune::run(common, &PruneOptions { selection: selection.into(), dry_run })
        }
        Action::Report(arguments) => report::run(common, &arguments.into()),
        Action::Explain(ExplainArguments { place, measures }) => {
            explain::run(common, &ExplainOptions { place, measures: measures.into() })
        }
        Action::Findings { selection, contrived } => {
            findings::run(common, &FindingsOptions { selection: selection.into(), contrived })
        }
        Action::Reproduce(ReproduceArguments { file: log, add, effort, samples }) => {
            let EffortArguments { seed, budget } = effort;
            reproduce::run(common, &ReproduceOptions { log, add, seed, budget, samples })
        }
        Action::Query(QueryArguments { query, file, json, add, effort }) => {
            let EffortArguments { seed, budget } = effort;
            query::run(common, &QueryOptions { query, file, json, add, seed, budget })
        }
        Action::Enumerate(EnumerateArguments { files, function, nodes, count, dot }) => {
            enumerate::run(common, &EnumerateOptions { files, function, nodes, count, dot })
        }
        Action::Infer(InferArguments { selection, effort }) => {
            let EffortArguments { seed, budget } = effort;
            infer::run(common, &InferOptions { selection: selection.into(), seed, budget })
        }
        Action::Merge { shards } => merge::run(common, &shards),
        Action::List(selection) => list::run(common, &selection.into()),
        Action::Init => init::run(common),
        Action::Doctor => doctor::run(common),
        Action::CmakeDir => package::cmake_dir(),
        Action::BuildStep { settings, step } => {
            build_step::run(&settings, &step.into(), common.hides_progress)
        }
        Action::Features => Ok(features::run()),
        Action::WriteShare { folder } => share::write(&folder).map(|()| CommandStatus::Fine),
    }
}

impl From<CommonArguments> for Common {
    fn from(given: CommonArguments) -> Self {
        Self {
            database: given.database,
            cargo: CargoOptions {
                manifest_path: given.manifest_path,
                packages: given.packages,
                features: given.features,
                all_features: given.all_features,
                no_default_features: given.no_default_features,
            },
            include: given.include,
            exclude: given.exclude,
            changed_since: given.changed_since,
            suite: given.suite,
            config: given.config,
            jobs: given.jobs,
            public_only: false,
            hides_progress: false,
            target: None,
        }
    }
}

impl From<SelectionArguments> for Selection {
    fn from(
        SelectionArguments { files, functions, excluded_functions }: SelectionArguments,
    ) -> Self {
        Self { files, functions, excluded_functions }
    }
}

impl From<MeasuresArguments> for Measures {
    fn from(MeasuresArguments { criteria, no_mutants }: MeasuresArguments) -> Self {
        Self { criteria, no_mutants }
    }
}

impl From<GenerateArguments> for GenerateOptions {
    fn from(given: GenerateArguments) -> Self {
        Self {
            selection: given.selection.into(),
            criteria: given.criteria,
            search: SearchOptions {
                seed: given.effort.seed,
                budget: given.effort.budget,
                exhaust_budget: given.exhaust_budget,
                time_limit: given.time_limit,
                strategy: given.strategy,
                samples: given.samples,
                lcov: given.lcov,
                tests_per_goal: given.tests_per_goal,
                maximize: given.maximize,
                pareto: given.pareto,
                no_solver: given.no_solver,
                audit_proofs: given.audit_proofs,
                no_mutants: given.no_mutants,
                fail_on_new_findings: given.fail_on_new_findings,
                without: given.without,
            },
            fail_under: given.fail_under,
            shard: given.shard,
            stats: given.stats,
            verbose: given.verbose,
        }
    }
}

impl From<ReportArguments> for ReportOptions {
    fn from(given: ReportArguments) -> Self {
        let ReportArguments { html, json, lcov, cobertura, sarif, verbose, .. } = given;
        let (selection, measures) = (given.selection.into(), given.measures.into());
        Self { selection, measures, html, json, lcov, cobertura, sarif, verbose }
    }
}

impl From<Framework> for EmitFormat {
    fn from(framework: Framework) -> Self {
        match framework {
            Framework::Unity | Framework::Gtest => Self::CmakeProject,
            Framework::Rust => Self::RustCrate,
            Framework::TestComp => Self::TestComp,
        }
    }
}

impl From<StepArguments> for BuildAction {
    fn from(step: StepArguments) -> Self {
        match step {
            StepArguments::Plan { depfile } => Self::Plan { depfile },
            StepArguments::Source { name, depfile } => Self::Source { name, depfile },
            StepArguments::Finish { depfile } => Self::Finish { depfile },
            StepArguments::Accept => Self::Accept,
            StepArguments::Check => Self::Check,
            StepArguments::Report => Self::Report,
        }
    }
}
