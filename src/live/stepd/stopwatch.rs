//! How long processes have had to do something. On a busy machine that is less than the time that has passed.

use std::time::{Duration, Instant};

use crate::live::family::{self, Process};

/// How often a stopwatch looks at its processes.
pub const TICK: Duration = Duration::from_millis(25);
/// Processes that are stuck in the kernel would otherwise be waited for without end.
const LONGEST: Duration = Duration::from_secs(5);

/// It leaves out the time for which some descendant of `ancestor` waited for a CPU.
pub struct Stopwatch {
    ancestor: i32,
    started: Instant,
    counted: Duration,
    last_look: Instant,
    /// What the processes had used by the last look.
    cpu_time: Option<Duration>,
}

impl Stopwatch {
    pub fn start(ancestor: i32) -> Self {
        Self {
            ancestor,
            started: Instant::now(),
            counted: Duration::ZERO,
            last_look: Instant::now(),
            cpu_time: None,
        }
    }

    pub fn has_reached(&mut self, span: Duration) -> bool {
        let passed = self.last_look.elapsed();
        if self.counted < span && passed >= TICK {
            let mut processes = family::descendants(self.ancestor);
            processes.retain(|process| process.pid != std::process::id() as i32);
            self.count(passed, &processes);
            self.last_look = Instant::now();
        }
        self.counted >= span || self.started.elapsed() >= LONGEST
    }

    fn count(&mut self, passed: Duration, processes: &[Process]) {
        let cpu_time: Duration = processes.iter().map(|process| process.cpu_time).sum();
        let used = cpu_time.saturating_sub(self.cpu_time.unwrap_or(cpu_time));
        self.cpu_time = Some(cpu_time);
        if processes.iter().any(|process| process.is_runnable) {
            self.counted += passed.min(used);
        } else {
            self.counted += passed;
        }
    }
}
