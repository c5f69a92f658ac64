//! `evocov reproduce`.

mod frames;
mod log;

use std::io::Read;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use evocov_build::Subject;
use evocov_harness::Verifier;
use evocov_model::case::{Finding, FindingKind};
use evocov_model::fault_log::FaultLog;
use evocov_model::ids::UnitId;
use evocov_model::{Problem, Result};
use evocov_search::Settings;
use evocov_search::unit::UnitUnderTest;
use evocov_suite::Store;
use evocov_testgen::{Furthest, Quarry, QuarryFrame, Reproduction};

use crate::as_emitted::AsEmitted;
use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::instrument::Instrumenter;
use crate::options::{Common, SearchOptions};
use crate::sources::{ReadOptions, Sources};
use crate::{findings, search_settings, unit_job};
use frames::ProjectFrame;

const LARGEST_LOG: u64 = 64 << 20;
/// A message names so many of the frames that are not in the project.
const FRAMES_NAMED: usize = 6;

pub struct ReproduceOptions {
    /// `-` is the standard input.
    pub log: PathBuf,
    /// Store the reproducer as a finding.
    pub add: bool,
    pub seed: Option<u64>,
    pub budget: Option<NonZeroU64>,
    pub samples: Vec<PathBuf>,
}

pub fn run(common: &Common, options: &ReproduceOptions) -> Result<CommandStatus> {
    let reports = read_log(&options.log)?;
    let sources = Sources::load(common, ReadOptions::default(), &common.progress())?;
    let subject = sources.subject();
    let in_project = reports.iter().map(|log| (log, frames::in_project(&subject, &log.stack)));
    let Some((log, frames)) = in_project.into_iter().find(|(_, frames)| !frames.is_empty()) else {
        report(&sources.problems);
        return Err(not_in_project(&options.log, &reports[0]));
    };
    let (unit, quarry) = quarry(&subject, log, &frames);
    let names = Vec::from_iter(quarry.frames.iter().map(|frame| frame.function.as_str()));
    print(&format!("Looking for `{}` in {}\n", log.words, names.join(", from ")));

    let (seed, budget, samples) = (options.seed, options.budget, options.samples.clone());
    let search =
        SearchOptions { seed, budget, samples, no_mutants: true, ..SearchOptions::default() };
    let settings = Settings {
        is_for_log: true,
        lcov: Default::default(),
        ..search_settings::settings(&sources, &search)?
    };
    let programs = Instrumenter::new(&sources, &subject, [unit], false).into_programs()?;
    let (name, target) = (&subject.units[unit].name, programs.target(unit)?);
    let verifier = &Verifier::new(&subject, sources.harness_settings())?;
    let mut reached = graph::run_one(TaskLabel::new("reproduce", name), || {
        let new_unit = || UnitUnderTest::new(name, &target, &settings);
        evocov_testgen::reproduce(new_unit, &programs, &AsEmitted { verifier, unit }, &quarry)
    })?;

    findings::present(&subject, sources.harness_settings(), unit, reached.finding.as_mut_slice());
    print(&outcome(&quarry, &reached));
    print(&String::from_iter(
        reached.finding.iter().map(|own| evocov_report::finding_text(name, own)),
    ));
    if reached.is_reproduced
        && options.add
        && let Some(finding) = reached.finding
    {
        store(&sources, &subject, unit, finding)?;
    }
    Ok(CommandStatus::failed_if(!reached.is_reproduced))
}

/// There is at least one report, of a kind that can be searched for.
fn read_log(path: &Path) -> Result<Vec<FaultLog>> {
    let (problem, mut bytes) = (|error| Problem::io("read", path, &error), Vec::new());
    let input: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path).map_err(problem)?),
    };
    input.take(LARGEST_LOG + 1).read_to_end(&mut bytes).map_err(problem)?;
    let refuse = |cause: &str, remedy: &str| Err(Problem::new(path.display(), cause, remedy));
    if bytes.len() as u64 > LARGEST_LOG {
        return refuse("it has more than 64 MiB", "cut the report out of it");
    }
    let mut reports = log::parse(&String::from_utf8_lossy(&bytes));
    if reports.is_empty() {
        let remedy =
            "give what a sanitizer, Valgrind, gdb's `backtrace` or a failed `assert` has printed";
        return refuse("it has no report with a stack or a line", remedy);
    }
    reports.retain(|report| report.kinds != [FindingKind::Uninitialised]);
    if reports.is_empty() {
        let cause = "it reports only uses of unset memory, for which the search has no frames";
        return refuse(cause, "`evocov generate` shows those that it meets as `uninitialised`");
    }
    Ok(reports)
}

fn not_in_project(path: &Path, log: &FaultLog) -> Problem {
    let names = Vec::from_iter(log.stack.iter().take(FRAMES_NAMED).map(ToString::to_string));
    Problem::new(
        path.display(),
        format!("none of its frames is in the project: {}", names.join(", ")),
        "give the database of the code that has failed, and a log from a build with -g and with its symbols",
    )
}

/// The frames go up to the outermost function of the interface. A `main` is only one caller among all that there could be.
/// The unit is that of the innermost, if its tests can make that call.
fn quarry(subject: &Subject, log: &FaultLog, frames: &[ProjectFrame]) -> (UnitId, Quarry) {
    let is_public_in =
        |unit: UnitId, name: &str| subject.codes[unit].exposure.functions.contains(name);
    let is_main = |frame: &ProjectFrame| frame.function.name() == "main";
    let entry =
        frames.iter().rposition(|own| !is_main(own) && is_public_in(own.unit, own.function.name()));
    let frames = &frames[..=entry.unwrap_or(frames.len() - 1)];
    let (innermost, outermost) = (frames[0].unit, &frames[frames.len() - 1]);
    let name = outermost.function.name();
    let can_call = entry.is_none()
        || (is_public_in(innermost, name) && subject.scope(innermost).callable(name).is_some());

    let frames = frames.iter().map(|frame| QuarryFrame {
        function: frame.function.name().to_owned(),
        line: frame.logged_line,
        lines: frame.lines.clone(),
    });
    let related = frames::in_project(subject, &log.related);
    let related =
        related.iter().filter(|own| !is_main(own)).map(|own| own.function.name().to_owned());
    let quarry = Quarry {
        kinds: log.kinds.clone(),
        is_write: log.is_write,
        frames: frames.collect(),
        related: related.collect(),
    };
    (if can_call { innermost } else { outermost.unit }, quarry)
}

/// The words that come before the finding, if there is one.
fn outcome(quarry: &Quarry, reached: &Reproduction) -> String {
    if reached.is_reproduced {
        return "Reproduced:\n".to_owned();
    }
    let (count, mut text) = (quarry.frames.len(), "Not reproduced. ".to_owned());
    text += &match &reached.furthest {
        None => format!(
            "No public call that ends well is seen in {}.",
            quarry.frames[count - 1].function
        ),
        Some(Furthest { frame, condition, leaves_unit }) => {
            let QuarryFrame { function, .. } = &quarry.frames[*frame];
            let how_far = match condition {
                _ if *leaves_unit => {
                    ", and were not followed into the source that it calls".to_owned()
                }
                Some(place) => format!(", at least as far as the condition at {place}"),
                None => String::new(),
            };
            let number = count - frame;
            format!(
                "Public calls get into {function}, which is frame {number} of {count}{how_far}."
            )
        }
    };
    text += " A larger --budget, another --seed or a --sample of real data may get further.\n";
    if reached.finding.is_some() {
        let line = if reached.is_at_line { "" } else { ", and is at another line" };
        text +=
            &format!("The nearest failure has {} of those frames{line}:\n", reached.matched_frames);
    }
    text
}

/// It takes the place of a stored finding of the same kind and line.
fn store(sources: &Sources, subject: &Subject, unit: UnitId, finding: Finding) -> Result<()> {
    let store = Store::lock(&sources.suite)?;
    let loaded = unit_job::load(subject, &store, unit)?;
    let mut suite = loaded.clone();
    suite.findings.retain(|old| {
        (old.kind, &old.function, &old.code) != (finding.kind, &finding.function, &finding.code)
    });
    let how = if finding.is_contrived() { "as a contrived finding " } else { "" };
    suite.findings.push(finding);
    store.save(&loaded, &suite)?;
    print(&format!("Stored {how}in {}\n", sources.suite.display()));
    Ok(())
}
