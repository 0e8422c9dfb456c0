//! CPUs in use, the depth of the queue, and waits, over all jobs.

use rustc_hash::FxHashMap;

use super::{Data, millis};
use crate::base::{RunId, Time};
use crate::protocol::event::{Event, JobEvent};

const MAX_POINTS: usize = 8192;
const SERIES_BYTES: usize = 400_000;

/// The seconds below which each class of waits ends.
pub const WAIT_CLASSES: [(f64, &str); 8] = [
    (1.0, "under 1 s"),
    (10.0, "1 to 10 s"),
    (60.0, "10 s to 1 min"),
    (600.0, "1 to 10 min"),
    (3600.0, "10 min to 1 h"),
    (21_600.0, "1 to 6 h"),
    (86_400.0, "6 h to 1 day"),
    (f64::INFINITY, "over a day"),
];

/// Sums over time up to an instant. Points can be dropped without changing any mean between those that are left.
#[derive(Clone, Copy, Default)]
struct Point {
    millis: i64,
    cpus: f64,
    queue: f64,
}

/// The CPUs of a run. None are in use while it is suspended.
struct Running {
    held: i64,
    in_use: i64,
}

#[derive(Default)]
pub struct Load {
    running: FxHashMap<RunId, Running>,
    cpus: i64,
    queue: i64,
    latest: Point,
    points: Vec<Point>,
    /// The least milliseconds between two points.
    spacing: i64,
    pub waits: [u64; WAIT_CLASSES.len()],
    pub deepest_queue: i64,
}

impl Load {
    pub fn observe(&mut self, time: Time, event: &Event) {
        let Event::Job(event) = event else { return };
        let (cpus, queue) = match event {
            JobEvent::Submitted { tasks, .. } | JobEvent::Revived { tasks, .. } => {
                (0, i64::from(*tasks))
            }
            JobEvent::TasksCancelled { tasks, .. } => (0, -i64::from(*tasks)),
            JobEvent::Started { run, submit, .. } => {
                let wait = (time - *submit).as_secs_f64();
                let class = WAIT_CLASSES
                    .iter()
                    .take_while(|(below, _)| wait >= *below)
                    .count();
                self.waits[class] += u64::from(run.id.restarts == 0);
                let held = run.cpus().into();
                self.running.insert(run.id, Running { held, in_use: held });
                (held, -1)
            }
            JobEvent::Suspended { run, .. } => (self.set_in_use(*run, |_| 0), 0),
            JobEvent::Resumed { run, .. } => (self.set_in_use(*run, |held| held), 0),
            JobEvent::Ended(ending) => {
                let freed = self.set_in_use(ending.id, |_| 0);
                let pending = if self.running.remove(&ending.id).is_some() {
                    0
                } else {
                    ending.tasks
                };
                (freed, i64::from(ending.requeued) - i64::from(pending))
            }
            _ => return,
        };
        self.advance(time);
        self.cpus += cpus;
        self.queue += queue;
    }

    /// Returns the change in CPUs that are in use.
    fn set_in_use(&mut self, run: RunId, of_held: fn(i64) -> i64) -> i64 {
        let Some(running) = self.running.get_mut(&run) else {
            return 0;
        };
        let before = running.in_use;
        running.in_use = of_held(running.held);
        running.in_use - before
    }

    pub fn advance(&mut self, time: Time) {
        let span = millis(time) - self.latest.millis;
        if span <= 0 {
            return;
        }
        if self
            .points
            .last()
            .is_none_or(|last| self.latest.millis - last.millis >= self.spacing)
        {
            self.points.push(self.latest);
        }
        self.deepest_queue = self.deepest_queue.max(self.queue);
        self.latest.millis += span;
        self.latest.cpus += self.cpus as f64 * span as f64;
        self.latest.queue += self.queue as f64 * span as f64;
        if self.points.len() == MAX_POINTS {
            self.spacing = 2 * self.latest.millis / MAX_POINTS as i64 + 1;
            self.points
                .dedup_by(|later, kept| later.millis - kept.millis < self.spacing);
        }
    }

    /// The mean number of CPUs in use.
    pub fn mean_cpus(&self) -> f64 {
        self.latest.cpus / self.latest.millis.max(1) as f64
    }

    /// Rows of a start, and the mean CPUs and queue from then until the next.
    pub fn write(&self, data: &mut Data) {
        let ends = self.points.iter().skip(1).chain([&self.latest]);
        let rows = self.points.iter().zip(ends).map(|(from, to)| {
            let mean = |sum: f64| (sum / (to.millis - from.millis) as f64 * 10.0).round() / 10.0;
            (
                from.millis,
                mean(to.cpus - from.cpus),
                mean(to.queue - from.queue),
            )
        });
        data.put_rows("series", SERIES_BYTES, rows);
    }
}
