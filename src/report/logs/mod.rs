//! `slurmctld.log` and a log for each node, in the wording of the emulated release.

mod controller;
mod folder;
mod node;
mod sink;
mod steps;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::{Calendar, InputError, JobId, RunId, Time};
use crate::config::Config;
use crate::engine::Observer;
use crate::protocol::event::Event;
use crate::records::Run;
use crate::release::{Rule, rules};
use crate::report::file::Guard;
use folder::Folder;
use sink::Sink;

/// Writes a line to the controller's log or, after `on NODE`, to that node's.
macro_rules! log {
    ($logs:expr, on $node:expr, $($line:tt)+) => {
        $logs.sink.write(Some($node), format_args!($($line)+))
    };
    ($logs:expr, $($line:tt)+) => {
        $logs.sink.write(None, format_args!($($line)+))
    };
}
use log;

/// It formats nothing until it is told to keep lines or to count them.
pub struct Logs {
    config: Arc<Config>,
    sink: Sink,
    /// The runs that have yet to leave their nodes.
    runs: FxHashMap<RunId, Arc<Run>>,
    debug: steps::DebugSettings,
}

impl Logs {
    pub fn new(config: Arc<Config>, calendar: Calendar) -> Self {
        let debug = steps::DebugSettings::new(
            &config.settings.slurmctld_debug,
            &config.settings.debug_flags,
        );
        Self {
            sink: Sink::new(config.clone(), calendar),
            config,
            runs: FxHashMap::default(),
            debug,
        }
    }

    /// Counts the lines that contain each of these texts.
    pub fn counting(mut self, texts: impl IntoIterator<Item = String>) -> Self {
        self.sink
            .counts
            .extend(texts.into_iter().map(|text| (text, 0)));
        self
    }

    /// Keeps lines for [`Logs::save`]. It refuses a folder with logs that dryrack did not write.
    pub fn kept_in(mut self, folder: &Path, guard: &mut Guard) -> Result<Self, InputError> {
        self.sink.folder = Some(Folder::open(folder, &self.config, guard)?);
        Ok(self)
    }

    /// Writes the lines that are new. The first call replaces the logs of an earlier run.
    pub fn save(&mut self) -> Result<(), InputError> {
        self.sink.save()
    }

    /// How many lines so far contain one of the texts given to [`Logs::counting`].
    pub fn count(&self, text: &str) -> u64 {
        self.sink.counts.get(text).copied().unwrap_or(0)
    }

    fn has(&self, rule: &Rule) -> bool {
        self.config.release.has(rule)
    }

    /// `JobId=J SLUID=ID` where the release has such ids, and else the older words before the job's id.
    fn with_sluid(&self, before: &'static str, run: RunId) -> impl fmt::Display + use<> {
        let sluid = self
            .has(rules::LOGS_SLUIDS)
            .then(|| sluid(self.sink.calendar(), run));
        Lazy(move |f: &mut fmt::Formatter<'_>| match &sluid {
            Some(sluid) => write!(f, "JobId={} SLUID={sluid}", run.job),
            None => write!(f, "{before}{}", run.job),
        })
    }
}

/// An id of the real form, whose time field counts a millisecond for each job since the controller's start.
fn sluid(
    calendar: &Calendar,
    RunId {
        job: JobId(job),
        restarts,
    }: RunId,
) -> String {
    const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    let millis = (calendar.unix(Time::ZERO) as u64)
        .wrapping_mul(1000)
        .wrapping_add(job.into());
    let id = 1 << 52 | (millis & ((1 << 42) - 1)) << 10 | u64::from(restarts & 0x3FF);
    std::iter::once('s')
        .chain(
            (0..13)
                .rev()
                .map(|digit| DIGITS[(id >> (5 * digit) & 31) as usize].into()),
        )
        .collect()
}

struct Lazy<F>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Lazy<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

impl Observer for Logs {
    fn observe(&mut self, time: Time, event: &Event) {
        if self.sink.folder.is_none() && self.sink.counts.is_empty() {
            return;
        }
        self.sink.set_time(time);
        if !controller::is_consequence(event) {
            self.sink.end_trail();
        }
        match event {
            Event::Job(event) => self.on_job_event(event),
            Event::Step(event) => self.on_step_event(event),
            Event::Node(event) => self.on_node_event(event),
            _ => {}
        }
    }
}
