//! Runs a command of the user's, confined, and turns the calls that its programs make into scenarios.

mod replicas;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{IsTerminal, Read, Seek};
use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use evocov_build::sandbox::{Child, ConfinedRole, Streams};
use evocov_model::case::Scenario;
use evocov_model::reach::{self, Reach};
use evocov_model::{Problem, Result};

use crate::input::Input;
use crate::lift::lift;
use crate::protocol::wire;
use crate::snapshot::{Process, snapshot};
use crate::target::Target;
use replicas::{Replicas, Symbols};

pub use replicas::CapturedUnit;

/// So many calls of one function are kept, over all commands.
const MOST_CALLS: usize = 1024;
const POLL: Duration = Duration::from_millis(10);

pub struct Capture<'a> {
    replicas: Replicas<'a>,
    /// Each with the functions whose calls are wanted.
    units: Vec<(&'a Target<'a>, &'a [usize], Vec<Reach>)>,
    /// By index into `units`, and function.
    calls: BTreeMap<(usize, usize), Vec<Input>>,
}

pub enum Ending {
    Succeeded,
    /// With what it printed.
    Failed(String),
    TimedOut,
}

impl<'a> Capture<'a> {
    pub fn new(
        parts: Vec<CapturedUnit<'a>>,
        clang: &'a Path,
        units: impl Iterator<Item = (&'a Target<'a>, &'a [usize])>,
    ) -> Result<Self> {
        let units = units
            .map(|(target, functions)| (target, functions, reach::reaches(target.scope.code)))
            .collect();
        Ok(Self { replicas: Replicas::new(parts, clang)?, units, calls: BTreeMap::new() })
    }

    pub fn has_met_a_program(&self) -> bool {
        !self.replicas.symbols.is_empty()
    }

    pub fn run(&mut self, mut command: Command, limit: Duration) -> Result<Ending> {
        let problem = |error| Problem::io("write in", &std::env::temp_dir(), &error);
        let (ours, theirs) = UnixDatagram::pair().map_err(problem)?;
        ours.set_read_timeout(Some(POLL)).map_err(problem)?;
        let mut output = tempfile::tempfile().map_err(problem)?;
        // A sanitizer would refuse to start behind another library.
        command
            .env("LD_PRELOAD", self.replicas.library())
            .env("ASAN_OPTIONS", "verify_asan_link_order=0");
        let input = std::io::stdin();
        let streams = Streams {
            input: (!input.is_terminal()).then(|| input.as_fd()),
            output: output.as_fd(),
            errors: theirs.as_fd(),
        };
        let child = evocov_build::sandbox::spawn(&command, streams, ConfinedRole::Tests)?;
        let (served, has_succeeded) = (self.serve(&child, &ours, limit), child.has_succeeded());
        child.end();
        let mut printed = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut printed)).map_err(problem)?;
        Ok(match served? {
            false => Ending::TimedOut,
            true if has_succeeded => Ending::Succeeded,
            true => Ending::Failed(String::from_utf8_lossy(&printed).into_owned()),
        })
    }

    /// Says whether the command ended in time. The time that it waits for evocov does not count.
    fn serve(&mut self, child: &Child, socket: &UnixDatagram, limit: Duration) -> Result<bool> {
        let (mut bytes, mut used) = ([0; size_of::<wire::capture_request>()], Duration::ZERO);
        while child.status().is_none() {
            let start = Instant::now();
            let is_request = socket.recv(&mut bytes).is_ok_and(|size| size == bytes.len());
            used += start.elapsed();
            if used > limit {
                return Ok(false);
            }
            let request: wire::capture_request = bytemuck::pod_read_unaligned(&bytes);
            // The request comes from code under test, which must not get another process written to.
            if is_request && child.leads(request.process) {
                self.answer(&request)?;
            }
        }
        Ok(true)
    }

    fn answer(&mut self, request: &wire::capture_request) -> Result<()> {
        let wire::capture_request { process, answer, goal, count, arguments } = request;
        let folder = Path::new("/proc").join(process.to_string());
        let Ok(program) = folder.join("exe").read_link() else { return Ok(()) };
        let memory =
            File::options().read(true).write(true).open(folder.join("mem")).map_err(|error| {
                Problem::new(
                    program.display(),
                    format!("its memory cannot be read: {error}"),
                    "let processes trace their children (kernel.yama.ptrace_scope of 0 or 1)",
                )
            })?;
        // A process that has died meanwhile needs no answer.
        if *goal != wire::CAPTURE_STARTED {
            arguments
                .get(..*count as usize)
                .and_then(|arguments| self.take_call(&program, &memory, *goal, arguments));
        } else if let Some(replica) = self.replicas.replica_of(&program)? {
            let _ = memory.write_all_at(
                &[replica.as_os_str().as_bytes(), b"\0"].concat(),
                answer.saturating_add(offset_of!(wire::capture_answer, program) as u64),
            );
        }
        let is_given = answer.saturating_add(offset_of!(wire::capture_answer, is_given) as u64);
        let _ = memory.write_all_at(&[1], is_given);
        Ok(())
    }

    /// A function is known by its name and place, since a test program may include a unit's source.
    fn take_call(
        &mut self,
        replica: &Path,
        memory: &File,
        goal: u64,
        arguments: &[u64],
    ) -> Option<()> {
        let (part, function) = self.replicas.function(goal)?;
        let called = &self.replicas.parts[part].parsed.code.functions[function];
        let mut process =
            StoppedProcess { memory, symbols: self.replicas.symbols.get(replica)?, part };
        for (unit, (target, wanted, reaches)) in self.units.iter().enumerate() {
            let functions = &target.scope.code.functions;
            let is_called = |number: &&usize| {
                functions[**number].name() == called.name()
                    && functions[**number].location == called.location
            };
            let Some(&function) = wanted.iter().find(is_called) else { continue };
            let calls = self.calls.entry((unit, function)).or_default();
            if calls.len() < MOST_CALLS {
                let input =
                    snapshot(target, &mut process, function, arguments, &reaches[function].globals);
                calls.extend(input.filter(|input| !calls.contains(input)));
            }
        }
        Some(())
    }

    /// For each unit, in the order that they were given.
    pub fn scenarios(&self) -> Vec<Vec<Scenario>> {
        let of_unit = |(unit, (target, ..)): (usize, &(&Target, _, _))| {
            let inputs = self.calls.range((unit, 0)..(unit + 1, 0)).flat_map(|(_, inputs)| inputs);
            inputs.filter_map(|input| lift(target, input, &[])).collect()
        };
        self.units.iter().enumerate().map(of_unit).collect()
    }

    pub fn function_count(&self) -> usize {
        self.calls.values().filter(|inputs| !inputs.is_empty()).count()
    }
}

struct StoppedProcess<'a> {
    memory: &'a File,
    symbols: &'a Symbols,
    part: usize,
}

impl Process for StoppedProcess<'_> {
    const GUESS: u64 = 256;

    fn read(&mut self, range: Range<u64>) -> Vec<u8> {
        let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
        let size = self.memory.read_at(&mut bytes, range.start).unwrap_or(0);
        bytes.truncate(size);
        bytes
    }

    fn address(&self, name: &str) -> Option<u64> {
        self.symbols.address(self.part, name)
    }
}
