//! The pool of threads that tasks run on. Its size follows `--jobs`, or make's jobserver.

use std::num::NonZeroUsize;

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
            let pool = pool.thread_name(|number| format!("job {}", number + 1));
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
