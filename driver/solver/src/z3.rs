//! Z3 as a child process that speaks SMT-LIB. Its work is limited in its own resource units rather
//! than in time, so that it gives the same answers on any machine.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::term::SmtScript;
use crate::tuning::{MEMORY_CAP_MIB, MIN_WORK, SILENCE_TIMEOUT, WORK_PER_SECOND};

const SIGABRT: i32 = 6;
const SIGSEGV: i32 = 11;
/// How Z3 exits at its cap on memory, on an internal error, and on code that it takes for unreachable.
const OWN_FAULTS: [i32; 3] = [101, 110, 114];
const END: &str = "end-of-answer";
/// The tactic for floats. It bit-blasts them at once, which Z3's incremental core would do far more
/// slowly.
const CHECK_FLOATS: &str = "(check-sat-using (then simplify propagate-values solve-eqs elim-uncnstr \
                            fpa2bv simplify bit-blast (or-else sat smt)))";

pub enum SatResult {
    /// The values that were asked for, with 0 and 1 for booleans.
    Sat(Vec<u128>),
    Unsat,
    Unknown,
}

/// The solver for one function, with the work that it may still do.
pub struct Solver<'a> {
    program: &'a Path,
    process: Option<Z3Process>,
    has_floats: bool,
    /// What the process had counted after the last question.
    counted: u64,
    pub work_left: u64,
    /// The time spent waiting for answers.
    pub seconds: f64,
    /// The clock has ended a process, so another run may answer otherwise.
    pub has_timed_out: bool,
    /// Why Z3 cannot be used on this machine. No query is made once this is set.
    pub failure: Option<String>,
}

struct Z3Process {
    child: Child,
    socket: BufReader<UnixStream>,
    /// Closes when the process has ended.
    _span: tracing::Span,
}

impl Drop for Z3Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl<'a> Solver<'a> {
    /// No process starts until there is a question.
    pub fn new(program: &'a Path, work: u64) -> Self {
        Self {
            program,
            process: None,
            has_floats: false,
            counted: 0,
            work_left: work,
            seconds: 0.0,
            has_timed_out: false,
            failure: None,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.work_left < MIN_WORK
    }

    pub(crate) fn spend(&mut self, work: u64) {
        self.work_left = self.work_left.saturating_sub(work);
    }

    fn start(&self) -> io::Result<Z3Process> {
        let span =
            tracing::info_span!("process", program = %self.program.display(), purpose = "solve");
        let (socket, other_end) = UnixStream::pair()?;
        let timeout = SILENCE_TIMEOUT + Duration::from_secs(self.work_left / WORK_PER_SECOND);
        socket.set_read_timeout(Some(timeout))?;
        socket.set_write_timeout(Some(timeout))?;
        // Should evocov be killed, Z3 ends when it next reads, or else by its own clock.
        let child = Command::new(self.program)
            .args(["-in", "-smt2"])
            .args([format!("-memory:{MEMORY_CAP_MIB}"), format!("-T:{}", 10 * timeout.as_secs())])
            // Huge pages spare it most of the page faults, which are a third of a short session.
            .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
            .stdin(OwnedFd::from(other_end.try_clone()?))
            .stdout(OwnedFd::from(other_end))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Z3Process { child, socket: BufReader::new(socket), _span: span })
    }

    /// Sends commands and returns the reply. Returns `None` if Z3 has died or has reported an
    /// error; its process is then dropped, since nothing more that it says can be trusted.
    fn ask(&mut self, commands: &str) -> Option<String> {
        let (start, mut process) = (Instant::now(), self.process.take()?);
        let mut answer = String::new();
        let mut talk = || {
            let commands = format!("{commands}\n(echo \"{END}\")\n");
            process.socket.get_mut().write_all(commands.as_bytes())?;
            while !answer.trim_end().ends_with(END) {
                if process.socket.read_line(&mut answer)? == 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
            io::Result::Ok(())
        };
        let outcome = talk();
        match &outcome {
            Err(error)
                if error.kind() == io::ErrorKind::WouldBlock || answer.contains("timeout") =>
            {
                (self.has_timed_out, self.work_left) = (true, 0);
            }
            Err(_) if !answer.contains("out of memory") => self.note_death(&mut process),
            _ => {}
        }
        self.seconds += start.elapsed().as_secs_f64();
        // Some parts of Z3 report the end of their work as an error.
        let is_confused = |line: &str| {
            line.starts_with("(error")
                && !line.contains("resource limit")
                && !line.contains("canceled")
        };
        if outcome.is_err() || answer.lines().any(is_confused) {
            return None;
        }
        self.process = Some(process);
        Some(answer)
    }

    /// A crash on one formula, or reaching the cap on memory, repeats on any machine, and so is only an
    /// unknown answer.
    fn note_death(&mut self, process: &mut Z3Process) {
        _ = process.socket.get_ref().shutdown(Shutdown::Both);
        let status = process.child.wait();
        let has_crashed = status.as_ref().is_ok_and(|status| {
            matches!(status.signal(), Some(SIGABRT | SIGSEGV))
                || status.code().is_some_and(|code| OWN_FAULTS.contains(&code))
        });
        if !has_crashed || !self.answers_at_all() {
            self.fail(status.map_or_else(
                |error| error.to_string(),
                |status| format!("it ended with {status}"),
            ));
        }
    }

    fn answers_at_all(&self) -> bool {
        let Ok(mut process) = self.start() else { return false };
        let mut answer = String::new();
        process.socket.get_mut().write_all(b"(check-sat)\n").is_ok()
            && process.socket.read_line(&mut answer).is_ok()
            && answer.trim() == "sat"
    }

    fn fail(&mut self, cause: String) {
        (self.failure, self.work_left) = (Some(cause), 0);
    }

    /// Starts the process unless it runs. Its time limits follow from the work that is left now.
    pub(crate) fn prepare(&mut self) {
        if self.process.is_none() && self.failure.is_none() {
            match self.start() {
                Ok(process) => (self.process, self.counted) = (Some(process), 0),
                Err(error) => self.fail(format!("it cannot be started: {error}")),
            }
        }
    }

    /// Starts a session in which the script is asserted.
    pub(crate) fn open(&mut self, script: &SmtScript) {
        self.prepare();
        self.has_floats = script.has_floats;
        let logic = if script.has_floats { "QF_BVFP" } else { "QF_BV" };
        self.ask(&format!("(reset)\n(set-logic {logic})\n{}", script.text));
    }

    /// Checks a formula on top of the script, with no more than `work`, and fetches the values of
    /// `names` if it is satisfiable.
    pub(crate) fn check(&mut self, formula: &str, work: u64, names: &[String]) -> SatResult {
        let work = work.min(self.work_left);
        if work < MIN_WORK {
            return SatResult::Unknown;
        }
        let _span = tracing::info_span!("z3 query", work).entered();
        let check = if self.has_floats { CHECK_FLOATS } else { "(check-sat)" };
        let said = self.ask(&format!(
            "(push)\n(assert {formula})\n(set-option :rlimit {work})\n{check}\n(set-option :rlimit 0)\n(get-info :rlimit)"
        ));
        let said = said.unwrap_or_default();
        let count = said.split_once(":rlimit").and_then(|(_, rest)| numbers(rest).next());
        let count = count.map_or(self.counted + work, |count| count as u64);
        self.spend(count.abs_diff(self.counted).min(work));
        self.counted = count;
        let result = match said.lines().next() {
            Some("sat") => self.values(names).map_or(SatResult::Unknown, SatResult::Sat),
            Some("unsat") => SatResult::Unsat,
            _ => SatResult::Unknown,
        };
        self.ask("(pop)");
        result
    }

    fn values(&mut self, names: &[String]) -> Option<Vec<u128>> {
        if names.is_empty() {
            return Some(Vec::new());
        }
        let reply = self.ask(&format!("(get-value ({}))", names.join(" ")))?;
        let values = Vec::from_iter(numbers(&reply));
        (values.len() == names.len()).then_some(values)
    }
}

fn numbers(text: &str) -> impl Iterator<Item = u128> {
    text.split(['(', ')', ' ', '\n']).filter_map(|word| match word.split_at_checked(2) {
        Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
        Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
        _ => word.parse().ok().or(word.parse::<bool>().ok().map(u128::from)),
    })
}
