//! Progress on stderr: a bar on a terminal, and a few plain lines in a log.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::text::one_line;

const LINES_PER_STAGE: usize = 10;
/// A stage that is over so soon needs only its first line.
const QUIET_TIME: Duration = Duration::from_secs(1);

/// Shared by all threads. Dropping it clears the bar.
#[derive(Default)]
pub struct Progress {
    stage: Mutex<Option<ProgressDisplay>>,
    is_silent: bool,
}

enum ProgressDisplay {
    Bar(ProgressBar),
    Log(ProgressLog, Instant),
}

struct ProgressLog {
    name: String,
    total: usize,
    done: usize,
}

impl Progress {
    pub fn new() -> Self {
        Self::default()
    }

    /// For a step of a build, which shows progress itself.
    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::default() }
    }

    /// Starts a stage of `total` items, and ends the one before.
    pub fn stage(&self, name: &str, total: usize) {
        if self.is_silent {
            return;
        }
        let mut stage = self.lock();
        // The old bar must be off the screen before the new one is drawn.
        *stage = None;
        let (name, target) = (one_line(name), ProgressDrawTarget::stderr());
        *stage = Some(if target.is_hidden() {
            let log = ProgressLog { name, total, done: 0 };
            print(&log.line(""));
            ProgressDisplay::Log(log, Instant::now())
        } else {
            ProgressDisplay::Bar(bar(name, total, target))
        });
    }

    /// Counts `item` as done.
    pub fn advance(&self, item: &str) {
        match &mut *self.lock() {
            Some(ProgressDisplay::Bar(bar)) => {
                bar.set_message(one_line(item));
                bar.inc(1);
            }
            Some(ProgressDisplay::Log(log, start)) => {
                if let Some(line) = log.advance(item)
                    && start.elapsed() > QUIET_TIME
                {
                    print(&line);
                }
            }
            None => {}
        }
    }

    /// Ends the stage. Call it before printing anything else.
    pub fn finish(&self) {
        *self.lock() = None;
    }

    fn lock(&self) -> MutexGuard<'_, Option<ProgressDisplay>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ProgressLog {
    /// A line for each item that completes another tenth of the stage.
    fn advance(&mut self, item: &str) -> Option<String> {
        let tenths = |done: usize| (done.min(self.total) * LINES_PER_STAGE).checked_div(self.total);
        let is_due = tenths(self.done + 1) > tenths(self.done);
        self.done += 1;
        is_due.then(|| self.line(item))
    }

    fn line(&self, item: &str) -> String {
        one_line(&format!("{} [{}/{}] {item}", self.name, self.done, self.total))
    }
}

fn bar(name: String, total: usize, target: ProgressDrawTarget) -> ProgressBar {
    let template = "{prefix:.bold} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::with_draw_target(Some(total as u64), target)
        .with_style(style.progress_chars("=> "))
        .with_prefix(name)
        .with_finish(ProgressFinish::AndClear);
    // Keeps the clock moving through a long item.
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// In one write, so that parallel builds do not interleave it. A closed stderr is no reason to stop.
fn print(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(total: usize, items: usize) -> Vec<String> {
        let mut log = ProgressLog { name: "Searching".into(), total, done: 0 };
        (0..items).filter_map(|_| log.advance("a\r\x1b.c")).collect()
    }

    #[test]
    fn a_log_gets_at_most_ten_plain_lines_and_the_last_item() {
        assert_eq!(lines(2, 2), ["Searching [1/2] a\\x0D\\x1B.c", "Searching [2/2] a\\x0D\\x1B.c"]);
        for total in [10, 11, 19, 1234] {
            let lines = lines(total, total + 50);
            assert_eq!(lines.len(), 10);
            assert!(lines[9].contains(&format!("[{total}/{total}]")));
        }
        assert!(lines(0, 5).is_empty());
    }

    #[test]
    fn threads_share_a_bar() {
        let bar = bar("Searching".into(), 4, ProgressDrawTarget::hidden());
        let progress = Progress {
            stage: Mutex::new(Some(ProgressDisplay::Bar(bar.clone()))),
            is_silent: false,
        };
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| progress.advance("a.c"));
            }
        });
        progress.finish();
        progress.advance("too late");
        assert_eq!((bar.position(), bar.message().as_str()), (3, "a.c"));
    }
}
