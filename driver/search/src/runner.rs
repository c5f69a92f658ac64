//! Lends workers and solvers to the stages, and counts what they use.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use evocov_build::sandbox::thread_seconds;
use evocov_executor::{Executor, Target, Worker};
use evocov_model::results::Effort;
use evocov_model::{Problem, Result};
use evocov_solver::Solver;

#[cfg(test)]
use crate::explore::fake::{FakeExecutor, FakeFunction};
use crate::settings::Settings;

/// All of a unit's threads share it.
pub struct Runner<'a> {
    target: &'a Target<'a>,
    settings: &'a Settings,
    /// Whether the workers that it lends leave the monitors out of their runs.
    pub(crate) mutes_monitors: bool,
    effort: Mutex<Effort>,
    /// The function that `with_executor` runs in place of the unit's program.
    #[cfg(test)]
    pub(crate) fake: Option<&'a FakeFunction>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(target: &'a Target<'a>, settings: &'a Settings) -> Self {
        Self {
            target,
            settings,
            mutes_monitors: false,
            effort: Mutex::default(),
            #[cfg(test)]
            fake: None,
        }
    }

    /// Gives `job` a worker that remembers no earlier run.
    pub fn with_worker<T>(&self, job: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let start = thread_seconds();
        let mut worker = self.target.worker()?;
        if self.mutes_monitors {
            worker.mute_monitors();
        }
        let result = job(&mut worker);
        let (executions, worker_seconds) = worker.finish();
        let mut effort = self.effort_mut();
        effort.executions += executions;
        effort.search_cpu_seconds += worker_seconds + thread_seconds() - start;
        result
    }

    /// The same for a job that only runs inputs, and so can be tested without a worker.
    pub(crate) fn with_executor<T>(
        &self,
        job: impl FnOnce(&mut dyn Executor) -> Result<T>,
    ) -> Result<T> {
        #[cfg(test)]
        if let Some(function) = self.fake {
            return job(&mut FakeExecutor::new(function, self.target));
        }
        self.with_worker(|worker| job(worker))
    }

    pub(crate) fn has_solver(&self) -> bool {
        self.settings.solver.is_some()
    }

    /// Gives `job` a solver that may do so much `work`. `None` if there is none, or no time for it.
    pub(crate) fn with_solver<T>(
        &self,
        work: u64,
        job: impl FnOnce(&mut Solver) -> T,
    ) -> Result<Option<T>> {
        let Some(program) = &self.settings.solver else { return Ok(None) };
        if self.is_late() {
            return Ok(None);
        }
        let mut solver = Solver::new(program, work);
        let result = job(&mut solver);
        let mut effort = self.effort_mut();
        effort.solver_seconds += solver.seconds;
        effort.time_limit_reached |= solver.has_timed_out;
        match solver.failure {
            None => Ok(Some(result)),
            Some(cause) => Err(Problem::new(
                program.display(),
                format!(
                    "Z3 has failed, which is a fault of this machine and not of the code: {cause}"
                ),
                "see whether the machine is short of memory, and run `evocov doctor`; --no-solver goes on without Z3",
            )),
        }
    }

    /// Whether the time limit has passed. If so, the effort says that it has cut the search short.
    pub(crate) fn is_late(&self) -> bool {
        let is_late = self.settings.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.effort_mut().time_limit_reached |= is_late;
        is_late
    }

    pub fn effort(&self) -> Effort {
        *self.effort_mut()
    }

    pub(crate) fn effort_mut(&self) -> MutexGuard<'_, Effort> {
        self.effort.lock().expect("no thread panics while counting")
    }
}
