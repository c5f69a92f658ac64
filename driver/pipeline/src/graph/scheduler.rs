//! Decides which task of a graph runs when.
//!
//! Tasks are not simply spawned on the pool: a thread that waits for the parts of one task would then
//! begin ever more tasks, and hold the memory of them all. There is instead one *feeder* for each
//! thread of the pool. It hands the pool one task, and sleeps until that has ended.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex};

use evocov_model::Problem;
use tracing::Span;

use super::{TaskLabel, spans};

/// It takes the problem of a task that it waited for, if any, and gives its own.
type TaskBody<'a> = Box<dyn FnOnce(Option<Problem>) -> Option<Problem> + Send + 'a>;

pub struct TaskNode<'a> {
    pub label: TaskLabel,
    /// The numbers of the tasks that it waits for, ascending. All are lower than its own.
    pub after: Vec<usize>,
    pub body: TaskBody<'a>,
}

/// What is fixed about a task while the graph runs.
struct Vertex {
    label: TaskLabel,
    after: Vec<usize>,
    dependents: Vec<usize>,
    /// The size of the largest chain of tasks that starts with this one.
    rank: u64,
}

/// What changes about it.
struct TaskState<'a> {
    body: Option<TaskBody<'a>>,
    /// How many of the tasks that it waits for have not ended.
    waiting: usize,
    /// The one of them that ended last, and so lies on its critical path.
    waited_for: Option<usize>,
    problem: Option<Problem>,
}

/// The greatest goes first: the highest rank, and then the task that was added first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ReadyTask {
    rank: u64,
    number: Reverse<usize>,
}

struct Queue<'a> {
    tasks: Vec<TaskState<'a>>,
    ready: BinaryHeap<ReadyTask>,
    /// How many tasks no feeder has taken yet. A panic sets it to zero, which sends all feeders home.
    untaken: usize,
    /// Of the tasks that have run, the one that ended last.
    last_ended: Option<usize>,
}

struct Scheduler<'a> {
    vertices: Vec<Vertex>,
    queue: Mutex<Queue<'a>>,
    has_changed: Condvar,
    /// The span of whoever runs the graph.
    parent: Span,
    /// The task that ended last before the graph began.
    predecessor: Option<TaskLabel>,
}

const UNPOISONED: &str = "no task runs while the queue is locked";

pub fn run(nodes: Vec<TaskNode>) {
    let feeders = rayon::current_num_threads().min(nodes.len());
    let scheduler = Scheduler::new(nodes);
    // A thread of the pool must never sleep until others of it are done, since all may be doing the
    // same. So a graph within a task has that task's thread as its only feeder.
    if feeders <= 1 || rayon::current_thread_index().is_some() {
        scheduler.feed();
    } else {
        std::thread::scope(|scope| {
            let others = Vec::from_iter((1..feeders).map(|_| scope.spawn(|| scheduler.feed())));
            scheduler.feed();
            for feeder in others {
                feeder.join().unwrap_or_else(|panic| resume_unwind(panic));
            }
        });
    }
    if let Some(last) = scheduler.queue.lock().expect(UNPOISONED).last_ended {
        spans::set_last_awaited(Some(scheduler.vertices[last].label.clone()));
    }
}

impl<'a> Scheduler<'a> {
    fn new(nodes: Vec<TaskNode<'a>>) -> Self {
        let (mut vertices, mut tasks) = (Vec::<Vertex>::new(), Vec::new());
        for (number, TaskNode { label, after, body }) in nodes.into_iter().enumerate() {
            for earlier in &after {
                vertices[*earlier].dependents.push(number);
            }
            let waiting = after.len();
            tasks.push(TaskState { body: Some(body), waiting, waited_for: None, problem: None });
            vertices.push(Vertex { label, after, dependents: Vec::new(), rank: 0 });
        }
        let mut ready = BinaryHeap::new();
        for number in (0..vertices.len()).rev() {
            let vertex = &vertices[number];
            let rest = vertex.dependents.iter().map(|later| vertices[*later].rank).max();
            let rank = vertex.label.size.saturating_add(rest.unwrap_or(0));
            if vertex.after.is_empty() {
                ready.push(ReadyTask { rank, number: Reverse(number) });
            }
            vertices[number].rank = rank;
        }
        let queue = Mutex::new(Queue { untaken: tasks.len(), tasks, ready, last_ended: None });
        Self {
            vertices,
            queue,
            has_changed: Condvar::new(),
            parent: Span::current(),
            predecessor: spans::last_awaited(),
        }
    }

    /// Runs ready tasks one after another, until none is left to take.
    fn feed(&self) {
        while let Some(number) = self.next_ready() {
            match catch_unwind(AssertUnwindSafe(|| self.execute(number))) {
                Ok(problem) => self.end(number, problem),
                Err(panic) => {
                    self.queue.lock().expect(UNPOISONED).untaken = 0;
                    self.has_changed.notify_all();
                    resume_unwind(panic);
                }
            }
        }
    }

    fn next_ready(&self) -> Option<usize> {
        let mut queue = self.queue.lock().expect(UNPOISONED);
        while queue.untaken > 0 {
            if let Some(ReadyTask { number: Reverse(number), .. }) = queue.ready.pop() {
                queue.untaken -= 1;
                return Some(number);
            }
            queue = self.has_changed.wait(queue).expect(UNPOISONED);
        }
        None
    }

    fn execute(&self, number: usize) -> Option<Problem> {
        let vertex = &self.vertices[number];
        let mut queue = self.queue.lock().expect(UNPOISONED);
        let obstacle =
            vertex.after.iter().find_map(|earlier| queue.tasks[*earlier].problem.clone());
        let task = &mut queue.tasks[number];
        let body = task.body.take().expect("a task becomes ready once");
        let waited_for = task.waited_for.map(|earlier| &self.vertices[earlier].label);
        drop(queue);
        if obstacle.is_some() {
            return body(obstacle);
        }
        let waited_for = waited_for.or(self.predecessor.as_ref());
        let problem = spans::run_task(&vertex.label, &self.parent, waited_for, || body(None));
        self.queue.lock().expect(UNPOISONED).last_ended = Some(number);
        problem
    }

    fn end(&self, number: usize, problem: Option<Problem>) {
        let mut queue = self.queue.lock().expect(UNPOISONED);
        queue.tasks[number].problem = problem;
        for later in self.vertices[number].dependents.iter().copied() {
            let task = &mut queue.tasks[later];
            task.waiting -= 1;
            task.waited_for = Some(number);
            if task.waiting == 0 {
                let rank = self.vertices[later].rank;
                queue.ready.push(ReadyTask { rank, number: Reverse(later) });
            }
        }
        self.has_changed.notify_all();
    }
}
