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
use evocov_report::Progress;

use crate::graph::{Graph, Task, TaskId, TaskLabel};
use crate::sources::{Job, Sources};

/// Work on a unit's goals takes about this many times as long as to compile their probes.
const WORK_PER_COMPILATION: usize = 10;

/// Instruments some units, and all that they are linked with.
pub struct Instrumenter<'a> {
    subject: &'a Subject<'a>,
    programs: Programs<'a>,
    needed: BTreeSet<usize>,
    /// Other steps of a build may be instrumenting the same units.
    shares_cache: bool,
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
        sources: &Sources,
        subject: &'a Subject<'a>,
        units: impl IntoIterator<Item = usize>,
        has_mutants: bool,
    ) -> Result<Self> {
        let linked = units.into_iter().flat_map(|unit| subject.linkage.linked(unit));
        let needed = BTreeSet::from_iter(linked);
        let programs = crate::graph::run_one(TaskLabel::new("write runtime", ""), || {
            Programs::new(subject, &sources.clang.program, &needed, has_mutants)
        })?;
        Ok(Self { subject, programs, needed, shares_cache: sources.is_target })
    }

    /// Instruments everything now, for a command whose further work is not a task for each unit.
    pub fn into_programs(self) -> Result<Programs<'a>> {
        let mut graph = Graph::default();
        self.add_units(&mut graph, &|_| {});
        let runtime = self.add_runtime(&mut graph);
        graph.run();
        runtime.into_result().map(|()| self.programs)
    }

    /// Does `work` for each job as soon as the units that it links are instrumented, and `prepare`
    /// has succeeded. The results are in the order of the jobs. What all jobs need is reported once.
    pub fn run_jobs<R: Send + Sync>(
        &self,
        phase: UnitPhase,
        jobs: &[Job],
        prepare: impl FnOnce() -> Result<()> + Send,
        work: impl Fn(&Programs<'a>, &Job) -> Result<R> + Sync,
    ) -> Result<Vec<Result<R>>> {
        // The two stages overlap, but there is one bar. It turns to the work when that first starts.
        let has_work_started = Mutex::new(false);
        let lock = || has_work_started.lock().unwrap_or_else(PoisonError::into_inner);
        let count_instrumented = |unit: usize| {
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
            work(&self.programs, job)
        };

        let mut graph = Graph::default();
        let instrumented = self.add_units(&mut graph, &count_instrumented);
        let runtime = self.add_runtime(&mut graph);
        let prepared = graph.add(TaskLabel::new("prepare to", phase.task_kind), [], prepare);
        let mut tasks = Vec::new();
        for job in jobs {
            let size = WORK_PER_COMPILATION * job.goal_count(self.subject);
            let label =
                TaskLabel::new(phase.task_kind, &self.subject.units[job.unit].name).sized(size);
            let linked = self.subject.linkage.linked(job.unit).map(|unit| instrumented[&unit]);
            let after = linked.chain([runtime.id(), prepared.id()]);
            tasks.push(graph.add(label, after, || start_work(job)));
        }
        phase.progress.stage("Instrumenting", self.needed.len());
        graph.run();
        phase.progress.finish();
        runtime.into_result()?;
        prepared.into_result()?;
        Ok(tasks.into_iter().map(Task::into_result).collect())
    }

    fn add_runtime<'g>(&'g self, graph: &mut Graph<'g>) -> Task<()> {
        graph.add(TaskLabel::new("compile runtime", ""), [], || self.programs.compile_runtime())
    }

    /// These tasks never fail. `Programs::target` explains a unit that does not compile to each
    /// job that links it.
    fn add_units<'g>(
        &'g self,
        graph: &mut Graph<'g>,
        on_done: &'g (impl Fn(usize) + Sync),
    ) -> BTreeMap<usize, TaskId> {
        let mut tasks = BTreeMap::new();
        for unit in evocov_cache::scattered(self.needed.iter().copied()) {
            // If all steps of a build took the largest unit first, they would queue for it in the cache.
            let size = if self.shares_cache { 0 } else { self.subject.codes[unit].goals.len() };
            let label = TaskLabel::new("instrument", &self.subject.units[unit].name).sized(size);
            let work = move || {
                self.programs.instrument(unit);
                on_done(unit);
                Ok(())
            };
            tasks.insert(unit, graph.add(label, [], work).id());
        }
        tasks
    }
}
