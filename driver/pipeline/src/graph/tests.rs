use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use rayon::prelude::*;

use super::*;

const THREADS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(60);

/// Gives a test the pool to itself, with the same number of threads on any machine.
fn pool() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    Threads::start(THREADS.try_into().ok(), false).unwrap();
    assert_eq!(rayon::current_num_threads(), THREADS);
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn label(size: usize) -> TaskLabel {
    TaskLabel::new("test", "").sized(size)
}

fn problem(place: &str) -> Problem {
    Problem::new(place, "it failed", "mend it")
}

#[test]
fn a_task_reads_the_results_of_those_that_it_waits_for() {
    let _pool = pool();
    let mut graph = Graph::default();
    let (two, three) = (graph.add(label(0), [], || Ok(2)), graph.add(label(0), [], || Ok(3)));
    let after = [two.id(), three.id(), two.id()];
    let product = graph.add(label(9), after, move || Ok(two.result()? * three.result()?));
    graph.run();
    assert_eq!(product.into_result(), Ok(6));
}

#[test]
fn a_task_does_not_wait_for_others_of_an_earlier_stage() {
    let _pool = pool();
    let (sender, receiver) = mpsc::channel();
    let mut graph = Graph::default();
    let slow = graph.add(label(0), [], move || Ok(receiver.recv_timeout(PATIENCE)));
    let quick = graph.add(label(0), [], || Ok(()));
    graph.add(label(0), [quick.id()], move || Ok(sender.send("second stage")));
    graph.run();
    assert_eq!(slow.into_result(), Ok(Ok("second stage")));
}

#[test]
fn the_largest_chain_goes_first() {
    let _pool = pool();
    let order = Mutex::new(String::new());
    // Within a task a graph has one feeder, so its order can be seen.
    run_one(label(0), || {
        let mut graph = Graph::default();
        let mut add = |name, size, after: Option<TaskId>| {
            let order = &order;
            let work = move || {
                order.lock().unwrap().push(name);
                Ok(())
            };
            graph.add(label(size), after, work).id()
        };
        add('d', 5, None);
        add('e', 5, None);
        add('c', 7, None);
        let small = add('a', 1, None);
        add('b', 8, Some(small));
        graph.run();
    });
    assert_eq!(order.into_inner().unwrap(), "abcde");
}

#[test]
fn a_failure_reaches_only_the_tasks_that_depend_on_it() {
    let _pool = pool();
    let mut graph = Graph::default();
    let first = graph.add::<()>(label(0), [], || Err(problem("first")));
    let second = graph.add::<()>(label(9), [], || Err(problem("second")));
    let child = graph.add::<()>(label(0), [second.id(), first.id()], || panic!("it must not run"));
    let grandchild = graph.add::<()>(label(0), [child.id()], || panic!("it must not run"));
    let other = graph.add(label(0), [], || Ok(1));
    graph.run();
    assert_eq!(grandchild.into_result(), Err(problem("first")));
    assert_eq!(other.into_result(), Ok(1));
}

#[test]
fn results_keep_the_order_of_the_items_and_no_more_tasks_are_begun_than_there_are_threads() {
    let _pool = pool();
    let (begun, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let items = Vec::from_iter(0..20);
    let work = |item: &usize| {
        most.fetch_max(begun.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        // A thread that waits for these parts looks for other work.
        (0..8).into_par_iter().for_each(|_| std::thread::sleep(Duration::from_millis(1)));
        begun.fetch_sub(1, Ordering::SeqCst);
        Ok(*item)
    };
    let results = map(&items, |item| label(*item), work);
    assert_eq!(results.into_iter().collect::<Result<Vec<_>>>(), Ok(items));
    assert!(most.into_inner() <= THREADS);
}

#[test]
fn tasks_may_run_graphs_while_every_thread_is_busy() {
    let _pool = pool();
    let all_busy = Barrier::new(THREADS);
    let outer = |factor: &i32| {
        all_busy.wait();
        map(&[1, 2], |_| label(0), |number| Ok(factor * number)).into_iter().sum::<Result<i32>>()
    };
    assert_eq!(map(&[1, 2, 3], |_| label(0), outer), [Ok(3), Ok(6), Ok(9)]);
}

#[test]
fn a_panic_ends_the_graph_and_leaves_no_thread_waiting() {
    let _pool = pool();
    let mut graph = Graph::default();
    let faulty = graph.add::<()>(label(0), [], || panic!("a bug"));
    for _ in 0..THREADS {
        graph.add(label(0), [faulty.id()], || Ok(()));
    }
    let panic = catch_unwind(AssertUnwindSafe(|| graph.run())).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"a bug"));
}
