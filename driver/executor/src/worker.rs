//! The supervisor of one worker process: sends it batches, and replaces it when it dies.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command as Program;
use std::time::Duration;

use evocov_build::sandbox::{Child, Role, Streams, Together};
use evocov_model::{Problem, Result};

use crate::executor::{Executor, Results, Run, Scan};
use crate::monitors::Monitors;
use crate::protocol::{
    self, BATCH, Command, EVENT_WORDS, Flags, GOAL_WORDS, MOST_EVENTS, MOST_VISIBLE, Outcome, PAGE,
    REQUEST_WORDS, RESULT_WORDS, SCAN_WORDS, at,
};
use crate::shared::{Shared, memory_file};
use crate::target::Target;

/// How often the supervisor looks at a worker that has not answered.
const GLANCE: Duration = Duration::from_millis(100);
/// The glances in which a worker must finish a run. Wild code may have disabled its own watchdog.
const PATIENCE: u32 = 600;

pub struct Worker {
    program: PathBuf,
    goal_count: u32,
    shared: Shared,
    process: Option<Process>,
    wanted: Vec<u32>,
    executions: u64,
    /// The processor time of the processes that have ended.
    seconds: f64,
}

struct Process {
    child: Child,
    socket: UnixStream,
    errors: File,
    core: Option<usize>,
}

impl Worker {
    pub(crate) fn new(program: &Path, goal_count: u32, monitors: &Monitors) -> Result<Self> {
        let end = at::BEST + GOAL_WORDS * goal_count as usize;
        let shared = Shared::new(end + monitors.words.len());
        let shared = shared.map_err(|error| Problem::io("share memory with", program, &error))?;
        shared.set(at::GOAL_COUNT, goal_count.into());
        shared.set(at::MONITORS, monitors.header);
        monitors.words.iter().zip(end..).for_each(|(word, at)| shared.set(at, *word));
        Ok(Self {
            program: program.to_owned(),
            goal_count,
            shared,
            process: None,
            wanted: Vec::new(),
            executions: 0,
            seconds: 0.0,
        })
    }

    /// Ends the process, and gives the runs made and the processor seconds used.
    pub fn finish(mut self) -> (u64, f64) {
        self.stop();
        (self.executions, self.seconds)
    }

    /// No monitor will take a goal. Call it before the first run.
    pub fn mute_monitors(&mut self) {
        self.shared.set(at::MONITORS, 0);
    }

    pub fn executions(&self) -> u64 {
        self.executions
    }

    /// Makes the worker report the next run that comes closer to `goal` than `closeness`.
    pub fn set_best(&mut self, goal: u32, closeness: u64) {
        self.shared.set(at::BEST + GOAL_WORDS * goal as usize, closeness);
    }

    /// Makes the worker report the next run that approaches `goal` at all.
    pub fn forget(&mut self, goal: u32) {
        (0..2).for_each(|kind| self.shared.set(at::BEST + GOAL_WORDS * goal as usize + kind, 0));
    }

    /// Sets the mutants and boundaries that runs with `Flags::KILL` look at.
    pub fn want(&mut self, goals: impl IntoIterator<Item = u32>) {
        let old = std::mem::replace(&mut self.wanted, goals.into_iter().collect());
        for (goals, is_wanted) in [(&old, 0), (&self.wanted, 1)] {
            let places = goals.iter().map(|goal| at::BEST + GOAL_WORDS * *goal as usize + 2);
            places.for_each(|place| self.shared.set(place, is_wanted));
        }
    }

    /// Adds the distances by which runs miss `maker` to that of `flag`.
    pub fn feed(&mut self, maker: u32, flag: u32) {
        let [maker_at, flag_at] =
            [maker, flag].map(|goal| at::BEST + GOAL_WORDS * goal as usize + 3);
        self.shared.set(maker_at, self.shared.get(maker_at) >> 32 << 32 | u64::from(flag));
        self.shared.set(flag_at, self.shared.get(flag_at) | 1 << 32);
    }

    /// Makes a run with `Flags::PAUSE`, and lets `look` see the arguments and the memory where it pauses.
    pub(crate) fn visit<T>(
        &mut self,
        run: &Run,
        look: impl FnOnce(&[u64], &mut Worker) -> T,
    ) -> Result<Option<T>> {
        self.start()?;
        let Some(words) =
            self.shared.words()[at::REQUESTS..at::VISIBLE].get(..run.input.wire_len())
        else {
            return Ok(None);
        };
        run.encode(words);
        [(at::NEXT, 0), (at::COUNT, 1), (at::CURSOR, 0), (at::SIZE, 0)]
            .into_iter()
            .for_each(|(at, value)| self.shared.set(at, value));
        self.executions += 1;
        let mut is_alive = self.ring(Command::Run);
        let count = (self.shared.get(at::SIZE) as usize)
            .checked_sub(1)
            .filter(|count| is_alive && *count < MOST_EVENTS);
        let seen = count.map(|count| {
            let seen =
                look(&Vec::from_iter((0..count).map(|it| self.shared.get(at::EVENTS + it))), self);
            is_alive = self.ring(Command::Run);
            seen
        });
        if !is_alive {
            self.stop();
        }
        Ok(seen)
    }

    /// Tells it the sorted variables that a test can name.
    pub(crate) fn show(&mut self, variables: impl Iterator<Item = Range<u32>>) {
        for (bytes, number) in variables.take(MOST_VISIBLE).zip(1..) {
            self.shared.set(at::VISIBLE + number, protocol::pack(bytes.start, bytes.end));
            self.shared.set(at::VISIBLE, number as u64);
        }
    }

    pub fn run(&mut self, mut runs: &[Run], results: &mut Results) -> Result<()> {
        results.clear();
        self.executions += runs.len() as u64;
        while !runs.is_empty() {
            // Where each run starts, and then where the last ends.
            let mut cursors = [0; BATCH + 1];
            let mut count = 0;
            while count < runs.len().min(BATCH)
                && cursors[count] + runs[count].input.wire_len() <= REQUEST_WORDS
            {
                cursors[count + 1] = cursors[count] + runs[count].input.wire_len();
                runs[count].encode(
                    &self.shared.words()[at::REQUESTS + cursors[count]..]
                        [..cursors[count + 1] - cursors[count]],
                );
                count += 1;
            }
            if count == 0 {
                results.push(
                    Outcome { status: protocol::Status::Discarded, ..Outcome::default() },
                    [],
                );
            }
            self.run_encoded(&cursors[..count], results)?;
            runs = &runs[count.max(1)..];
        }
        self.executions +=
            results.outcomes.iter().map(|it| u64::from(it.further_runs)).sum::<u64>();
        Ok(())
    }

    /// A scan stops at a run that has events. Each of `runs` becomes the last of its series, which
    /// is the one that has a result. They must be few and small enough for one batch.
    pub fn scan(
        &mut self,
        target: &Target,
        runs: &mut [Run],
        scans: &[Scan],
        results: &mut Results,
    ) -> Result<()> {
        let place = |number: usize| at::SCANS + number * SCAN_WORDS;
        for (number, (run, Scan { cell, stride, count })) in runs.iter_mut().zip(scans).enumerate()
        {
            let (mask, shift) = cell.within_word().unwrap_or_default();
            let words =
                [(cell.address & !7).into(), mask, (*stride as u64) << shift, (*count).into()];
            words.into_iter().zip(place(number)..).for_each(|(word, at)| self.shared.set(at, word));
            run.flags = run.flags | Flags::SCAN;
        }
        self.run(runs, results)?;
        for (number, (run, Scan { cell, stride, .. })) in runs.iter_mut().zip(scans).enumerate() {
            let done = i128::from(self.shared.get(place(number) + 3) >> 32);
            let bits = cell.get(target, &run.input).wrapping_add_signed(done * i128::from(*stride));
            cell.set(target, &mut run.input, bits);
            run.flags.0 &= !Flags::SCAN.0;
        }
        Ok(())
    }

    fn run_encoded(&mut self, cursors: &[usize], results: &mut Results) -> Result<()> {
        let mut next = 0;
        while next < cursors.len() {
            self.start()?;
            self.shared.set(at::NEXT, next as u64);
            self.shared.set(at::COUNT, cursors.len() as u64);
            self.shared.set(at::CURSOR, cursors[next] as u64);
            let is_alive = self.ring(Command::Run);
            let done = (self.shared.get(at::NEXT) as usize).clamp(next, cursors.len());
            (next..done).for_each(|run| self.collect(run, results));
            let has_failed = !is_alive || done == next;
            next = done;
            if has_failed {
                self.stop();
                if next < cursors.len() {
                    results.push(Outcome::default(), []);
                }
                next += 1;
            }
        }
        Ok(())
    }

    fn collect(&self, run: usize, results: &mut Results) {
        let (outcome, events) =
            protocol::outcome(self.shared.array(at::RESULTS + run * RESULT_WORDS));
        let mut raw = events.map(|event| self.shared.array(at::EVENTS + event * EVENT_WORDS));
        results.push(outcome, std::iter::from_fn(|| protocol::event(&mut raw, self.goal_count)));
    }

    /// The words of `count` pages from the one at `page` on, as the last run left them.
    pub(crate) fn peek(&mut self, page: u32, count: u32) -> Result<Vec<u64>> {
        let len = (count * PAGE / 8) as usize;
        assert!(page.is_multiple_of(PAGE) && len <= MOST_EVENTS * EVENT_WORDS);
        self.shared.set(at::ADDRESS, page.into());
        self.shared.set(at::SIZE, (count * PAGE).into());
        self.ask(Command::Peek, len)
    }

    /// The address of the log of stub calls, and then the first `count` that the glue lists.
    pub(crate) fn describe(&mut self, count: usize) -> Result<Vec<u64>> {
        self.ask(Command::Describe, 1 + count)
    }

    fn ask(&mut self, command: Command, len: usize) -> Result<Vec<u64>> {
        self.start()?;
        if !self.ring(command) {
            self.stop();
            return Ok(vec![0; len]);
        }
        Ok((at::EVENTS..at::EVENTS + len).map(|at| self.shared.get(at)).collect())
    }

    /// Gives the worker its turn. False if it did not give the turn back.
    fn ring(&mut self, command: Command) -> bool {
        let Some(Process { child, socket, core, .. }) = &mut self.process else { return false };
        let _together = Together::new(child, core);
        self.shared.set(at::COMMAND, command as u64);
        if socket.write_all(&[0]).is_err() {
            return false;
        }
        let (mut progress, mut glances, mut was_asleep) = (self.shared.get(at::NEXT), 0, false);
        loop {
            match socket.read_exact(&mut [0]) {
                // One that sleeps and has not rung is blocked in a call that wild code has made.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !was_asleep => {
                    let before = std::mem::replace(&mut progress, self.shared.get(at::NEXT));
                    glances = if before == progress { glances + 1 } else { 0 };
                    was_asleep = glances > PATIENCE || child.is_asleep();
                }
                answer => return answer.is_ok(),
            }
        }
    }

    fn start(&mut self) -> Result<()> {
        if self.process.is_some() {
            return Ok(());
        }
        let prepare = || {
            let ((socket, other_end), errors) = (UnixStream::pair()?, memory_file()?);
            socket.set_read_timeout(Some(GLANCE))?;
            Ok((socket, other_end, errors))
        };
        let (socket, other_end, errors) =
            prepare().map_err(|error| Problem::io("start", &self.program, &error))?;
        let streams = Streams {
            input: Some(other_end.as_fd()),
            output: self.shared.file.as_fd(),
            errors: errors.as_fd(),
        };
        let child = evocov_build::sandbox::spawn(
            Program::new(&self.program).current_dir("/"),
            streams,
            Role::Worker,
        )?;
        drop(other_end);
        self.process = Some(Process { child, socket, errors, core: None });
        // An empty batch, to tell a worker that cannot start from one that a run kills.
        self.shared.set(at::COUNT, 0);
        if self.ring(Command::Run) {
            return Ok(());
        }
        let cause = format!("the code under test fails as its program starts\n{}", self.stop());
        Err(Problem::new(
            self.program.display(),
            cause,
            "check the functions that are marked as constructors",
        ))
    }

    /// Gives what the process wrote as errors.
    fn stop(&mut self) -> String {
        let mut text = String::new();
        if let Some(Process { child, mut errors, .. }) = self.process.take() {
            self.seconds += child.end();
            let _ =
                errors.rewind().and_then(|()| errors.take(PAGE.into()).read_to_string(&mut text));
        }
        text
    }
}

impl Executor for Worker {
    fn run(&mut self, runs: &[Run], results: &mut Results) -> Result<()> {
        Worker::run(self, runs, results)
    }

    fn scan(
        &mut self,
        target: &Target,
        runs: &mut [Run],
        scans: &[Scan],
        results: &mut Results,
    ) -> Result<()> {
        Worker::scan(self, target, runs, scans, results)
    }

    fn set_best(&mut self, goal: u32, closeness: u64) {
        Worker::set_best(self, goal, closeness)
    }

    fn forget(&mut self, goal: u32) {
        Worker::forget(self, goal)
    }

    fn want(&mut self, goals: &[u32]) {
        Worker::want(self, goals.iter().copied())
    }

    fn feed(&mut self, maker: u32, flag: u32) {
        Worker::feed(self, maker, flag)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
