//! How many things are done at once.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use evocov_model::{Problem, Result};
use jobserver::{Acquired, Client};

/// The front end recurses as deeply as the code nests. Only pages that are used cost memory.
const THREAD_STACK: usize = 256 << 20;

/// A share of the build's job limit, which is given back when this is dropped.
pub struct Threads {
    _tokens: Vec<Acquired>,
}

impl Threads {
    /// Without `jobs`, takes what make has to spare; and if no make offers any, all cores, or just
    /// the one that a step of a build has a right to. The first call in a process decides.
    pub fn start(jobs: Option<NonZeroUsize>, is_build_step: bool) -> Result<Threads> {
        static STARTED: std::sync::OnceLock<Result<()>> = std::sync::OnceLock::new();
        let mut tokens = Vec::new();
        let start = || {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let count = match (jobs, job_server()) {
                (Some(jobs), _) => jobs.get(),
                (_, Some(server)) => {
                    tokens.extend((1..cores).map_while(|_| server.try_acquire().ok()?));
                    1 + tokens.len()
                }
                _ if is_build_step => 1,
                _ => cores,
            };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(THREAD_STACK);
            match pool.build_global() {
                // Without a source, the error is that a program that calls us has a pool already.
                Err(error) if std::error::Error::source(&error).is_some() => {
                    Err(Problem::new("--jobs", error, "ask for fewer jobs"))
                }
                _ => Ok(()),
            }
        };
        STARTED.get_or_init(start).clone().map(|()| Threads { _tokens: tokens })
    }
}

#[allow(unsafe_code)]
fn job_server() -> Option<Client> {
    // SAFETY: this runs once. make may name descriptors that it has closed, but they are taken only
    // if they are pipes, and evocov has no pipe of its own open yet.
    unsafe { Client::from_env_ext(true) }.client.ok()
}

/// Does `job` for each item, with no more begun than there are threads: a thread that waits for
/// the parts of one job would otherwise begin ever more, and hold the memory of them all.
pub fn each_bounded<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    // A thread of the pool must never wait for others of it, since all may be doing the same.
    if rayon::current_thread_index().is_some() {
        return items.iter().map(job).collect();
    }
    let next = AtomicUsize::new(0);
    let feed = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers
            .map_while(|number| Some((number, items.get(number)?)))
            .map(|(number, item)| (number, rayon::scope(|_| job(item))))
            .collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let feeders: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| scope.spawn(feed)).collect();
        feeders
            .into_iter()
            .flat_map(|feeder| {
                feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_may_have_jobs_while_every_thread_is_busy() {
        let (done, result) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let outer = vec![1; rayon::current_num_threads()];
            let all_busy = std::sync::Barrier::new(outer.len());
            let sums = each_bounded(&outer, |factor| {
                all_busy.wait();
                each_bounded(&[1, 2], |number| factor * number).iter().sum::<i32>()
            });
            done.send(sums[0])
        });
        assert_eq!(result.recv_timeout(std::time::Duration::from_secs(60)), Ok(3));
    }
}
