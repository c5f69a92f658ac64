//! Runs a graph of tasks on the thread pool, by list scheduling along the critical path (HLFET).
//!
//! A task starts once all that it waits for have ended. Of those that are ready, the one that heads
//! the largest chain of work goes first. Each result is read through its task's handle, so the order
//! in which tasks happen to end cannot show in any output. A task that fails passes its problem to
//! those that wait for it, in place of running them, and disturbs no other.

mod scheduler;
mod spans;
#[cfg(test)]
mod tests;
mod threads;

use std::sync::{Arc, OnceLock};

use evocov_model::{Problem, Result};

use scheduler::TaskNode;
pub use spans::start_critical_path;
pub use threads::Threads;

/// What a trace calls a task, and how large it is.
#[derive(Clone)]
pub struct TaskLabel {
    kind: &'static str,
    /// The unit or toolchain that the task is about. It may be empty.
    name: String,
    size: u64,
}

impl TaskLabel {
    pub fn new(kind: &'static str, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), size: 0 }
    }

    /// Gives a guess of how long the task takes, in any measure that its graph's tasks share.
    pub fn sized(self, size: usize) -> Self {
        Self { size: size as u64, ..self }
    }
}

/// Names a task for others to wait for. It exists only once the task does, so no graph has a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(usize);

/// The handle to a task's result.
pub struct Task<T> {
    id: TaskId,
    result: Arc<OnceLock<Result<T>>>,
}

impl<T> Clone for Task<T> {
    fn clone(&self) -> Self {
        Self { id: self.id, result: Arc::clone(&self.result) }
    }
}

impl<T> Task<T> {
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// Reads the result, from a task that has waited for this one or after the graph has run.
    pub fn result(&self) -> Result<&T> {
        self.result.get().expect("the task has ended").as_ref().map_err(Problem::clone)
    }

    /// Takes the result after the graph has run, through the task's last handle.
    pub fn into_result(self) -> Result<T> {
        let result = Arc::into_inner(self.result).expect("no other handle is left");
        result.into_inner().expect("the task has ended")
    }
}

#[derive(Default)]
pub struct Graph<'a> {
    nodes: Vec<TaskNode<'a>>,
}

impl<'a> Graph<'a> {
    /// Adds a task that does `work` once the tasks `after` have succeeded. If some of them fail, it
    /// fails with the problem of the one that was added first.
    pub fn add<T: Send + Sync + 'a>(
        &mut self,
        label: TaskLabel,
        after: impl IntoIterator<Item = TaskId>,
        work: impl FnOnce() -> Result<T> + Send + 'a,
    ) -> Task<T> {
        let task = Task { id: TaskId(self.nodes.len()), result: Arc::default() };
        let result = Arc::clone(&task.result);
        let body = move |obstacle: Option<Problem>| {
            let outcome = obstacle.map_or_else(work, Err);
            result.get_or_init(|| outcome).as_ref().err().cloned()
        };
        let mut after = Vec::from_iter(after.into_iter().map(|TaskId(number)| number));
        after.sort_unstable();
        after.dedup();
        self.nodes.push(TaskNode { label, after, body: Box::new(body) });
        task
    }

    /// Runs every task, and returns when all have ended.
    pub fn run(self) {
        scheduler::run(self.nodes);
    }
}

/// Runs one independent task for each item, and gives the results in the order of the items.
pub fn map<'a, T: Sync, R: Send + Sync>(
    items: &'a [T],
    label: impl Fn(&T) -> TaskLabel,
    work: impl Fn(&'a T) -> Result<R> + Sync,
) -> Vec<Result<R>> {
    let (mut graph, work) = (Graph::default(), &work);
    let tasks =
        Vec::from_iter(items.iter().map(|item| graph.add(label(item), [], move || work(item))));
    graph.run();
    tasks.into_iter().map(Task::into_result).collect()
}

/// Runs a single task now. It runs on the pool, whose threads have the stack that deep code needs.
pub fn run_one<R: Send>(label: TaskLabel, work: impl FnOnce() -> R + Send) -> R {
    let waited_for = spans::last_awaited();
    let result = spans::run_task(&label, &tracing::Span::current(), waited_for.as_ref(), work);
    spans::set_last_awaited(Some(label));
    result
}
