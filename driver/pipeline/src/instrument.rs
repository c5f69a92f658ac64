//! The part of a command's graph that compiles units with probes, and the tasks that follow it.
//!
//! ```text
//! compile runtime ──┐
//! instrument a.c ───┼─▶ search a.c    (a.c calls b.c, so its worker is linked with both)
//! instrument b.c ───┴─▶ search b.c
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use evocov_build::Subject;
use evocov_executor::Programs;
use evocov_model::Result;
use evocov_model::ids::UnitId;
use evocov_report::Progress;

use crate::graph::{self, Graph, Task, TaskId, TaskLabel};
use crate::sources::{Job, Sources};

/// Work on a unit's goals takes about this many times as long as to compile their probes.
const WORK_PER_COMPILATION: usize = 10;

/// Instruments some units and all that they are linked with, each once and only when it is needed.
pub struct Instrumenter<'a> {
    sources: &'a Sources,
    subject: &'a Subject<'a>,
    has_mutants: bool,
    /// All the units that may come to be needed.
    wanted: BTreeSet<UnitId>,
    instrumented: BTreeSet<UnitId>,
    /// They are made by the first graph, which also compiles their runtime.
    programs: Option<Programs<'a>>,
}

/// The work that follows instrumentation, as a trace and the progress bar name it.
pub struct UnitPhase<'a> {
    pub task_kind: &'static str,
    pub progress_name: &'static str,
    /// How often the work advances `progress` in all.
    pub progress_total: usize,
    pub progress: &'a Progress,
}

impl<'a> Instrumenter<'a> {
    pub fn new(
        sources: &'a Sources,
        subject: &'a Subject<'a>,
        units: impl IntoIterator<Item = UnitId>,
        has_mutants: bool,
    ) -> Self {
        let wanted = units.into_iter().flat_map(|unit| subject.linkage.linked(unit)).collect();
        Self {
            sources,
            subject,
            has_mutants,
            wanted,
            instrumented: BTreeSet::new(),
            programs: None,
        }
    }

    /// Instruments everything now, for a command whose further work is not a task for each unit.
    pub fn into_programs(mut self) -> Result<Programs<'a>> {
        let (programs, has_runtime) = self.take_programs()?;
        let mut graph = Graph::default();
        self.add_units(&mut graph, &programs, &(&self.wanted - &self.instrumented), &|_| {});
        let runtime = (!has_runtime).then(|| add_runtime(&mut graph, &programs));
        graph.run();
        runtime.map(Task::into_result).transpose()?;
        Ok(programs)
    }

    /// Does `work` for each job as soon as the units that it links are instrumented, and `prepare`
    /// has succeeded. The results are in the order of the jobs. What all jobs need is reported once.
    pub fn run_jobs<R: Send + Sync>(
        &mut self,
        phase: UnitPhase,
        jobs: &[Job],
        prepare: impl FnOnce() -> Result<()> + Send,
        work: impl Fn(&Programs<'a>, &Job) -> Result<R> + Sync,
    ) -> Result<Vec<Result<R>>> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let (programs, has_runtime) = self.take_programs()?;
        let linked = |job: &Job| self.subject.linkage.linked(job.unit);
        let due = &BTreeSet::from_iter(jobs.iter().flat_map(linked)) - &self.instrumented;

        // The two stages overlap, but there is one bar. It turns to the work when that first starts.
        let has_work_started = Mutex::new(false);
        let lock = || has_work_started.lock().unwrap_or_else(PoisonError::into_inner);
        let count_instrumented = |unit: UnitId| {
            let has_work_started = lock();
            if !*has_work_started {
                phase.progress.advance(&self.subject.units[unit].name);
            }
        };
        let start_work = |job: &Job| {
            let mut has_work_started = lock();
            if !std::mem::replace(&mut *has_work_started, true) {
                phase.progress.stage(phase.progress_name, phase.progress_total);
            }
            drop(has_work_started);
            work(&programs, job)
        };

        let mut graph = Graph::default();
        let instrumented = self.add_units(&mut graph, &programs, &due, &count_instrumented);
        let runtime = (!has_runtime).then(|| add_runtime(&mut graph, &programs));
        let prepared = graph.add(TaskLabel::new("prepare to", phase.task_kind), [], prepare);
        let mut tasks = Vec::new();
        for job in jobs {
            let size = WORK_PER_COMPILATION * job.goal_count(self.subject);
            let label =
                TaskLabel::new(phase.task_kind, &self.subject.units[job.unit].name).sized(size);
            let units = linked(job).filter_map(|unit| instrumented.get(&unit).copied());
            let after = units.chain(runtime.as_ref().map(Task::id)).chain([prepared.id()]);
            tasks.push(graph.add(label, after, || start_work(job)));
        }
        if !due.is_empty() {
            phase.progress.stage("Instrumenting", due.len());
        }
        graph.run();
        phase.progress.finish();
        runtime.map(Task::into_result).transpose()?;
        self.instrumented.extend(due);
        self.programs = Some(programs);
        prepared.into_result()?;
        Ok(tasks.into_iter().map(Task::into_result).collect())
    }

    /// Also says whether their runtime is compiled already.
    fn take_programs(&mut self) -> Result<(Programs<'a>, bool)> {
        if let Some(programs) = self.programs.take() {
            return Ok((programs, true));
        }
        self.instrumented.clear();
        let clang = &self.sources.clang.program;
        let make = || Programs::new(self.subject, clang, &self.wanted, self.has_mutants);
        Ok((graph::run_one(TaskLabel::new("write runtime", ""), make)?, false))
    }

    /// These tasks never fail. `Programs::target` explains a unit that does not compile to each
    /// job that links it.
    fn add_units<'g>(
        &self,
        graph: &mut Graph<'g>,
        programs: &'g Programs,
        units: &BTreeSet<UnitId>,
        on_done: &'g (impl Fn(UnitId) + Sync),
    ) -> BTreeMap<UnitId, TaskId> {
        let mut tasks = BTreeMap::new();
        for unit in evocov_cache::scattered(units.iter().copied()) {
            // If all steps of a build took the largest unit first, they would queue for it in the cache.
            let size =
                if self.sources.is_target { 0 } else { self.subject.codes[unit].goals.len() };
            let label = TaskLabel::new("instrument", &self.subject.units[unit].name).sized(size);
            let work = move || {
                programs.instrument(unit);
                on_done(unit);
                Ok(())
            };
            tasks.insert(unit, graph.add(label, [], work).id());
        }
        tasks
    }
}

fn add_runtime<'g>(graph: &mut Graph<'g>, programs: &'g Programs) -> Task<()> {
    graph.add(TaskLabel::new("compile runtime", ""), [], || programs.compile_runtime())
}
