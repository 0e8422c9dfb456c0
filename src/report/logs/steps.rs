//! What `slurmctld` logs of steps, with `DebugFlags=Steps`.

use super::{Logs, log};
use crate::base::{Errno, RunId, SlurmError};
use crate::protocol::event::StepEvent;
use crate::records::Step;
use crate::release::rules;

const LEVELS: [&str; 10] = [
    "quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5",
];
const INFO: usize = 3;
const VERBOSE: usize = 4;
const DEBUG2: usize = 6;

/// `SlurmctldDebug` and `DebugFlags`, as `scontrol` has left them.
pub(super) struct DebugSettings {
    level: usize,
    flags: Vec<String>,
}

impl DebugSettings {
    pub fn new(level: &str, flags: &[String]) -> Self {
        let named = LEVELS
            .iter()
            .position(|name| name.eq_ignore_ascii_case(level));
        Self {
            level: named
                .or(level.parse().ok())
                .unwrap_or(INFO)
                .min(LEVELS.len() - 1),
            flags: flags.into(),
        }
    }
}

impl Logs {
    pub(super) fn on_debug_change(&mut self, level: &str, flags: &[String]) {
        let old = std::mem::replace(&mut self.debug, DebugSettings::new(level, flags));
        if old.level != self.debug.level {
            log!(self, "Set debug level to '{}'", LEVELS[self.debug.level]);
        }
        if old.flags != flags {
            log!(
                self,
                "Set DebugFlags to {}",
                if flags.is_empty() {
                    "none".into()
                } else {
                    flags.join(",")
                }
            );
        }
    }

    pub(super) fn on_step_event(&mut self, event: &StepEvent) {
        let is_flagged = self
            .debug
            .flags
            .iter()
            .any(|flag| flag.eq_ignore_ascii_case("steps"));
        if !is_flagged || (self.has(rules::LOGS_FLAGS_WHEN_VERBOSE) && self.debug.level < VERBOSE) {
            return;
        }
        match event {
            StepEvent::Waiting { run, .. } => self.on_refusal(*run, &Errno::NodesBusy.into()),
            StepEvent::Refused { run, error, .. } => self.on_refusal(*run, error),
            StepEvent::Started(step) if step.spec.is_some() => self.on_creation(step),
            _ => {}
        }
    }

    /// Logs the request, and gives the words with which its answer begins.
    fn on_request(&mut self, run: RunId) -> &'static str {
        if self.debug.level >= DEBUG2
            && let Some(run) = self.runs.get(&run)
        {
            log!(
                self,
                "debug2: Processing RPC: REQUEST_JOB_STEP_CREATE from UID={}",
                run.spec.user.uid
            );
        }
        match (
            self.has(rules::LOGS_STEP_MANAGER),
            self.has(rules::LOGS_FLAGS_WHEN_VERBOSE),
        ) {
            (true, _) => "STEPS: step_create_from_msg",
            (_, true) => "STEPS: _slurm_rpc_job_step_create",
            _ => "_slurm_rpc_job_step_create",
        }
    }

    fn on_refusal(&mut self, run: RunId, error: &SlurmError) {
        let who = self.on_request(run);
        let job = self.job_or_bare(run);
        log!(self, "{who} for {job}: {error}");
    }

    fn on_creation(&mut self, step: &Step) {
        let run = step.run.id;
        let id = step.id;
        let who = self.on_request(run);
        let job = self.job(run);
        let nodes = self.config.hostlist(&step.nodes().collect::<Vec<_>>());
        let sched = if self.has(rules::LOGS_FLAGS_WHEN_VERBOSE) {
            ""
        } else {
            "sched: "
        };
        if self.has(rules::LOGS_BARE_JOB_IDS) {
            log!(self, "{sched}{who}: StepId={}.{id} {nodes} usec=0", run.job);
        } else {
            log!(self, "{sched}{who}: {job} StepId={id} {nodes} usec=0");
        }
    }
}
