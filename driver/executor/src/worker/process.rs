//! One confined worker process: starting it, taking turns with it, and ending it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use evocov_build::sandbox::{self, Child, ConfinedRole, Streams, Together};
use evocov_model::{Problem, Result};

use crate::protocol::{PAGE, offset, wire};
use crate::shared::{Shared, memory_file};

/// How often the supervisor looks at a worker that has not answered.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A worker must finish a run within so many of those. Wild code may have disabled its watchdog.
const MOST_POLLS: u32 = 600;

/// It is killed when it is dropped, and by the kernel when the thread that started it ends.
pub struct WorkerProcess {
    /// It is `None` only once the process has been ended.
    child: Option<Child>,
    socket: UnixStream,
    errors: File,
    /// The core that the process is bound to.
    core: Option<usize>,
    /// The processor time that has been charged to earlier jobs.
    charged_seconds: f64,
}

impl WorkerProcess {
    /// Returns once the constructors of the code under test and the user's set-up have run.
    pub fn start(program: &Path, shared: &Shared) -> Result<Self> {
        let _span = tracing::info_span!("start worker", program = %program.display()).entered();
        let problem = |error| Problem::io("start", program, &error);
        let (socket, other_end) = UnixStream::pair().map_err(problem)?;
        socket.set_read_timeout(Some(POLL_INTERVAL)).map_err(problem)?;
        let errors = memory_file().map_err(problem)?;
        let streams = Streams {
            input: Some(other_end.as_fd()),
            output: shared.file.as_fd(),
            errors: errors.as_fd(),
        };
        let child =
            sandbox::spawn(Command::new(program).current_dir("/"), streams, ConfinedRole::Worker)?;
        drop(other_end);
        let mut process =
            Self { child: Some(child), socket, errors, core: None, charged_seconds: 0.0 };
        // An empty batch tells a worker that cannot start from one that a run kills.
        shared.write(offset::COUNT, 0u64);
        if process.give_turn(shared, wire::COMMAND_RUN) {
            return Ok(process);
        }
        process.end();
        Err(Problem::new(
            program.display(),
            format!("the code under test fails as its program starts\n{}", process.error_text()),
            "check the functions that are marked as constructors",
        ))
    }

    /// Has the worker carry out a command. False if it did not give the turn back.
    pub fn give_turn(&mut self, shared: &Shared, command: wire::command) -> bool {
        let Some(child) = &self.child else { return false };
        let _together = Together::new(child, &mut self.core);
        shared.write(offset::COMMAND, u64::from(command));
        if self.socket.write_all(&[0]).is_err() {
            return false;
        }
        let mut progress: u64 = shared.read(offset::NEXT);
        let (mut polls, mut is_stuck) = (0, false);
        loop {
            match self.socket.read_exact(&mut [0]) {
                // One that sleeps and has not answered is blocked in a call that wild code has made.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_stuck => {
                    let before = std::mem::replace(&mut progress, shared.read(offset::NEXT));
                    polls = if before == progress { polls + 1 } else { 0 };
                    is_stuck = polls > MOST_POLLS || child.is_asleep();
                }
                answer => return answer.is_ok(),
            }
        }
    }

    pub fn is_running(&self) -> bool {
        self.child.as_ref().is_some_and(|child| child.status().is_none())
    }

    /// The processor seconds that it has used since they were last taken.
    pub fn take_seconds(&mut self) -> f64 {
        let total = self.child.as_ref().map_or(0.0, Child::seconds);
        self.charge(total)
    }

    /// Kills it, and gives the processor seconds that have not been taken.
    pub fn end(&mut self) -> f64 {
        let total = self.child.take().map_or(0.0, Child::end);
        self.charge(total)
    }

    fn charge(&mut self, total: f64) -> f64 {
        let seconds = (total - self.charged_seconds).max(0.0);
        self.charged_seconds += seconds;
        seconds
    }

    fn error_text(&self) -> String {
        let (mut file, mut text) = (&self.errors, String::new());
        let _ = file.rewind().and_then(|()| file.take(PAGE.into()).read_to_string(&mut text));
        text
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.end();
    }
}
