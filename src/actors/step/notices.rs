//! What a step's daemon writes to the step's standard error.

use super::StepActor;
use crate::base::{Signal, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::{Cause, Effect};
use crate::records::Reason;
use crate::release::rules;

impl StepActor {
    pub(super) fn notice(&self, text: String) {
        if !self.is_extern() && self.payload.step.work.is_none() {
            let line = format!("{}error: {text}", self.outbox.notice_prefix(self.key.node));
            self.outbox.to_driver(Effect::Notice {
                key: self.key,
                line,
            });
        }
        self.outbox.emit(NodeEvent::Notice {
            key: self.key,
            text,
        });
    }

    pub(super) fn announce_end(&mut self, signal: Signal, cause: Option<Cause>) {
        let why = match cause {
            Some(Cause::Failed(signal)) => return self.announce_job_failure(signal),
            Some(Cause::TimeLimit) => " DUE TO TIME LIMIT",
            Some(Cause::Preempted) => " DUE TO PREEMPTION",
            Some(Cause::Requeued) => " DUE TO JOB REQUEUE",
            Some(Cause::NodeFailure(_)) => " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
            _ => match (self.outbox.has(rules::NOTICES_NAME_SIGNAL), signal) {
                (false, _) => "",
                (true, Signal::KILL) => " DUE to SIGNAL Killed",
                (true, _) => " DUE to SIGNAL Terminated",
            },
        };
        self.announce_cancellation(why);
    }

    pub(super) fn announce_task_failure(&mut self) {
        self.announce_cancellation(if self.outbox.has(rules::NOTICES_NAME_SIGNAL) {
            " DUE TO TASK FAILURE"
        } else {
            ""
        });
    }

    fn announce_cancellation(&mut self, why: &str) {
        if self.has_yet_to_announce() {
            self.announce(&format!("CANCELLED AT {}{why}", self.date()));
        }
    }

    fn announce_job_failure(&mut self, signal: Option<Signal>) {
        if !self.has_yet_to_announce() {
            return;
        }
        self.announce("FAILED (non-zero exit code or other failure mode)");
        if let Some(signal) = signal
            && self.outbox.has(rules::SIGNAL_IS_A_REASON)
        {
            self.notice(format!("*** REASON: {} ***", Reason::RaisedSignal(signal)));
        }
    }

    /// A step says why it ends once, and on its first node alone.
    fn has_yet_to_announce(&self) -> bool {
        !self.noticed && !self.is_extern() && self.payload.place == 0
    }

    fn announce(&mut self, what: &str) {
        self.noticed = true;
        let job = self.key.run.job;
        let node = self.node_name();
        self.notice(match self.key.step {
            StepId::Batch => format!("*** JOB {job} ON {node} {what} ***"),
            step => format!("*** STEP {job}.{step} ON {node} {what} ***"),
        });
    }

    pub(super) fn giving_up_notice(&self) -> String {
        let job = self.key.run.job;
        let who = match self.key.step {
            StepId::Batch => format!("JOB {job}"),
            StepId::Extern => format!("EXTERN STEP FOR {job}"),
            StepId::Interactive => format!("INTERACTIVE STEP FOR {job}"),
            StepId::Numbered(number) => format!("STEP {job}.{number}"),
        };
        let node = self.node_name();
        let date = self.date();
        format!(
            "*** {who} STEPD TERMINATED ON {node} AT {date} DUE TO JOB NOT ENDING WITH SIGNALS ***"
        )
    }

    pub(super) fn out_of_memory_notice(&self) -> String {
        let label = if self.outbox.has(rules::LOGS_STEP_IDS) {
            "StepId="
        } else {
            "step "
        };
        let step = format!("{label}{}.{}", self.key.run.job, self.key.step);
        if self.outbox.has(rules::OOM_NOTICE_NAMES_TASKS) {
            return format!(
                "Detected 1 oom_kill event in {step}. Some of the step tasks have been OOM Killed."
            );
        }
        let cgroup = if self.outbox.has(rules::OOM_NOTICE_NAMES_CGROUP) {
            " cgroup"
        } else {
            ""
        };
        format!(
            "Detected 1 oom-kill event(s) in {step}{cgroup}. \
             Some of your processes may have been killed by the cgroup out-of-memory handler."
        )
    }

    fn node_name(&self) -> &str {
        &self.outbox.config().node(self.key.node).name
    }

    fn date(&self) -> String {
        self.outbox.calendar().date(self.outbox.now())
    }
}
