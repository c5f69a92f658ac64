//! The supervisor of a worker process: sends it batches of runs, and replaces it when it dies.
//!
//! As in AFL's persistent mode, one process makes many runs, and undoes each before the next.

mod pool;
mod process;
mod request;

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::Range;
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

use crate::executor::{Executor, Results, Run, Scan};
use crate::monitors::Monitors;
use crate::protocol::{self, BATCH, Flags, Outcome, PAGE, Status, offset, wire};
use crate::shared::Shared;
use crate::target::{PlacedGlobal, Target};
pub(crate) use pool::end_all_of as end_idle_workers;
use process::WorkerProcess;

const WORD: usize = size_of::<u64>();
const REQUEST_BYTES: usize = wire::REQUEST_WORDS as usize * WORD;
/// An answer to a question takes the place of the events.
const MOST_ANSWER_WORDS: usize = wire::MOST_EVENTS as usize * size_of::<wire::event>() / WORD;

/// One job's use of a worker. Its process comes from the pool, and goes back when this is dropped.
pub struct Worker {
    program: PathBuf,
    goal_count: u32,
    /// It is `None` only once it has gone to the pool.
    shared: Option<Shared>,
    /// It is started by the first run, and again after a run that has killed it.
    process: Option<WorkerProcess>,
    wanted: Vec<u32>,
    executions: u64,
    /// The processor time of the processes that it no longer has.
    seconds: f64,
    /// The process dies with the thread that started it, so a worker must stay on that thread.
    not_send: PhantomData<*const ()>,
}

/// What a worker says of its program.
pub(crate) struct Description {
    /// The address of the log of stub calls.
    pub call_log: u32,
    /// Those of the unit's globals, and then those of its functions.
    pub addresses: Vec<u32>,
    /// The entry goals of the functions that have run before any test.
    pub starting_functions: Vec<u32>,
}

impl Worker {
    pub(crate) fn new(program: &Path, goal_count: u32, monitors: &Monitors) -> Result<Self> {
        let end_of_goals = offset::goal(goal_count);
        let (shared, process) = match pool::take(program) {
            Some(idle) => (idle.shared, Some(idle.process)),
            None => {
                let problem = |error| Problem::io("share memory with", program, &error);
                (Shared::new(end_of_goals + monitors.size()).map_err(problem)?, None)
            }
        };
        shared.write(offset::GOAL_COUNT, u64::from(goal_count));
        monitors.write(&shared, end_of_goals);
        Ok(Self {
            program: program.to_owned(),
            goal_count,
            shared: Some(shared),
            process,
            wanted: Vec::new(),
            executions: 0,
            seconds: 0.0,
            not_send: PhantomData,
        })
    }

    /// Ends the job, and gives the runs that it made and the processor seconds that they used.
    pub fn finish(mut self) -> (u64, f64) {
        self.return_to_pool();
        (self.executions, self.seconds)
    }

    /// No monitor will take a goal. Call it before the first run.
    pub fn mute_monitors(&mut self) {
        Monitors::mute(self.shared());
    }

    pub fn executions(&self) -> u64 {
        self.executions
    }

    /// Tells it the variables that a test can name, sorted by address.
    pub(crate) fn show(&mut self, variables: &[PlacedGlobal]) {
        let variables = &variables[..variables.len().min(wire::MOST_VISIBLE as usize)];
        let mut next = offset::VISIBLE;
        for PlacedGlobal { bytes, .. } in variables {
            next = self.shared().write(next, wire::range { start: bytes.start, end: bytes.end });
        }
        // Shared memory is written in whole words.
        next = offset::IS_PUBLIC;
        for group in variables.chunks(size_of::<u64>()) {
            let flag = |number| {
                u8::from(group.get(number).is_some_and(|own: &PlacedGlobal| own.is_observable))
            };
            next = self.shared().write(next, u64::from_ne_bytes(std::array::from_fn(flag)));
        }
        self.shared().write(offset::VISIBLE_COUNT, variables.len() as u64);
    }

    /// Makes a run with `Flags::PAUSE`, and lets `look` see the arguments and the memory where it pauses.
    pub(crate) fn visit<T>(
        &mut self,
        run: &Run,
        look: impl FnOnce(&[u64], &mut Worker) -> T,
    ) -> Result<Option<T>> {
        self.start()?;
        if request::size(&run.input) > REQUEST_BYTES {
            return Ok(None);
        }
        request::write(self.shared(), offset::REQUESTS, run);
        self.select_runs(0..1, 0);
        self.shared().write(offset::SIZE, 0u64);
        self.executions += 1;
        if !self.give_turn(wire::COMMAND_RUN) {
            return Ok(None);
        }
        // The size is still 0 if the run has ended without a pause.
        let size = self.shared().read::<u64>(offset::SIZE) as usize;
        if !(1..=MOST_ANSWER_WORDS).contains(&size) {
            return Ok(None);
        }
        let seen = look(&self.answer(size - 1), self);
        self.give_turn(wire::COMMAND_RUN);
        Ok(Some(seen))
    }

    /// The words of `count` pages from the one at `page` on, as the last run left them.
    pub(crate) fn peek(&mut self, page: u32, count: u32) -> Result<Vec<u64>> {
        let len = (count * PAGE) as usize / WORD;
        assert!(page.is_multiple_of(PAGE) && len <= MOST_ANSWER_WORDS);
        self.shared().write(offset::ADDRESS, u64::from(page));
        self.shared().write(offset::SIZE, u64::from(count * PAGE));
        self.ask(wire::COMMAND_PEEK, len)
    }

    /// `count` is the number of addresses that the glue lists.
    pub(crate) fn describe(&mut self, count: usize) -> Result<Description> {
        let len = 1 + count + wire::MOST_STARTING_FUNCTIONS as usize;
        let mut words = self.ask(wire::COMMAND_DESCRIBE, len)?.into_iter().map(|word| word as u32);
        Ok(Description {
            call_log: words.next().unwrap_or(0),
            addresses: words.by_ref().take(count).collect(),
            starting_functions: words.filter_map(|word| word.checked_sub(1)).collect(),
        })
    }

    fn shared(&self) -> &Shared {
        self.shared.as_ref().expect("a worker is not used after its job")
    }

    fn update_goal(&self, goal: u32, change: impl FnOnce(&mut wire::goal_state)) {
        self.shared().update(offset::goal(goal), change);
    }

    /// Writes as many of `runs` as make one batch, and gives the offset of each among the requests.
    fn write_batch(&self, runs: &[Run]) -> Vec<usize> {
        let mut starts = Vec::with_capacity(runs.len().min(BATCH));
        let mut used = 0;
        for run in runs.iter().take(BATCH) {
            let size = request::size(&run.input);
            if used + size > REQUEST_BYTES {
                break;
            }
            request::write(self.shared(), offset::REQUESTS + used, run);
            starts.push(used);
            used += size;
        }
        starts
    }

    fn select_runs(&self, runs: Range<usize>, first_request: usize) {
        self.shared().write(offset::NEXT, runs.start as u64);
        self.shared().write(offset::COUNT, runs.end as u64);
        self.shared().write(offset::CURSOR, (first_request / WORD) as u64);
    }

    /// The worker gives its turn back early when it runs out of room for events.
    fn run_batch(&mut self, starts: &[usize], results: &mut Results) -> Result<()> {
        let mut next = 0;
        while next < starts.len() {
            self.start()?;
            self.select_runs(next..starts.len(), starts[next]);
            let is_alive = self.give_turn(wire::COMMAND_RUN);
            let done = (self.shared().read::<u64>(offset::NEXT) as usize).clamp(next, starts.len());
            for run in next..done {
                self.collect(run, results);
            }
            let has_failed = !is_alive || done == next;
            next = done;
            if has_failed {
                self.stop();
                if next < starts.len() {
                    let wire::result { later_calls, .. } = self.shared().read(offset::result(next));
                    results.push(Outcome { later_calls, ..Outcome::default() }, []);
                }
                next += 1;
            }
        }
        Ok(())
    }

    fn collect(&self, run: usize, results: &mut Results) {
        let shared = self.shared();
        let result: wire::result = shared.read(offset::result(run));
        let mut raw =
            protocol::event_numbers(&result).map(|event| shared.read(offset::event(event)));
        let events = std::iter::from_fn(|| protocol::next_event(&mut raw, self.goal_count));
        results.push(Outcome::from(&result), events);
    }

    fn ask(&mut self, command: wire::command, len: usize) -> Result<Vec<u64>> {
        self.start()?;
        Ok(if self.give_turn(command) { self.answer(len) } else { vec![0; len] })
    }

    fn answer(&self, len: usize) -> Vec<u64> {
        (0..len).map(|word| self.shared().read(offset::event(0) + word * WORD)).collect()
    }

    /// False if the process did not give the turn back, and has been ended.
    fn give_turn(&mut self, command: wire::command) -> bool {
        let (Some(process), Some(shared)) = (&mut self.process, &self.shared) else { return false };
        let is_alive = process.give_turn(shared, command);
        if !is_alive {
            self.stop();
        }
        is_alive
    }

    fn start(&mut self) -> Result<()> {
        if self.process.is_none() {
            self.process = Some(WorkerProcess::start(&self.program, self.shared())?);
        }
        Ok(())
    }

    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            self.seconds += process.end();
        }
    }

    /// A process that cannot be reset ends instead.
    fn return_to_pool(&mut self) {
        // A panic may have left it paused in the middle of a run.
        if !std::thread::panicking()
            && self.give_turn(wire::COMMAND_RESET)
            && let Some(mut shared) = self.shared.take()
            && shared.clear().is_ok()
            && let Some(mut process) = self.process.take()
        {
            self.seconds += process.take_seconds();
            pool::put(&self.program, process, shared);
        }
        self.stop();
    }
}

impl Executor for Worker {
    fn run(&mut self, mut runs: &[Run], results: &mut Results) -> Result<()> {
        results.clear();
        self.executions += runs.len() as u64;
        while !runs.is_empty() {
            let starts = self.write_batch(runs);
            if starts.is_empty() {
                // The first run is too large for a batch of its own.
                results.push(Outcome { status: Status::Discarded, ..Outcome::default() }, []);
            }
            self.run_batch(&starts, results)?;
            runs = &runs[starts.len().max(1)..];
        }
        for outcome in &results.outcomes {
            self.executions += u64::from(outcome.further_runs);
        }
        Ok(())
    }

    fn scan(
        &mut self,
        target: &Target,
        runs: &mut [Run],
        scans: &[Scan],
        results: &mut Results,
    ) -> Result<()> {
        for (number, (run, scan)) in runs.iter_mut().zip(scans).enumerate() {
            let (mask, shift) = scan.cell.within_word().unwrap_or_default();
            let address = (scan.cell.address & !7).into();
            let stride = (scan.stride as u64) << shift;
            let series = wire::scan { address, mask, stride, count: scan.count, done: 0 };
            self.shared().write(offset::scan(number), series);
            run.flags = run.flags | Flags::SCAN;
        }
        self.run(runs, results)?;
        for (number, (run, Scan { cell, stride, .. })) in runs.iter_mut().zip(scans).enumerate() {
            let done = self.shared().read::<wire::scan>(offset::scan(number)).done;
            let change = i128::from(done) * i128::from(*stride);
            let bits = cell.get(target, &run.input).wrapping_add_signed(change);
            cell.set(target, &mut run.input, bits);
            run.flags.0 &= !Flags::SCAN.0;
        }
        Ok(())
    }

    fn set_best(&mut self, goal: u32, closeness: u64) {
        self.update_goal(goal, |state| state.clean = closeness);
    }

    fn forget(&mut self, goal: u32) {
        self.update_goal(goal, |state| (state.clean, state.any) = (0, 0));
    }

    fn want(&mut self, goals: &[u32]) {
        let place = |goal: &u32| offset::goal(*goal) + offset_of!(wire::goal_state, is_wanted);
        for goal in &self.wanted {
            self.shared().write(place(goal), 0u64);
        }
        for goal in goals {
            self.shared().write(place(goal), 1u64);
        }
        goals.clone_into(&mut self.wanted);
    }

    fn feed(&mut self, maker: u32, flag: u32) {
        self.update_goal(maker, |state| state.flag = flag);
        self.update_goal(flag, |state| state.is_flag = 1);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.return_to_pool();
    }
}
