//! How `srun` and `salloc` get a job of their own, and give it back.

use std::sync::Arc;
use std::time::Duration;

use super::client::{Client, Heard, LastWill, submission};
use crate::base::{Errno, Exit, JobId, Signal, SlurmError, StepId};
use crate::engine::Port;
use crate::protocol::{
    Cause, ClientMessage, ControllerMessage, Kill, KillScope, Message, Reply, Request,
};
use crate::records::{JobSpec, Reason, Run};
use crate::release::rules;

/// A job that a command has submitted for itself.
pub(super) struct Allocation<'a> {
    client: Client<'a>,
    pub port: Port,
    pub job: JobId,
    pub pending: bool,
    immediate: Option<Duration>,
    pub will: LastWill<'a>,
}

pub(super) enum NotGranted {
    /// `--immediate` has run out.
    TimedOut,
    Ended(Cause),
    Interrupted,
}

impl<'a> Allocation<'a> {
    pub async fn submit(client: Client<'a>, spec: JobSpec) -> Result<Self, SlurmError> {
        let (cx, immediate) = (client.cx, spec.options.immediate);
        let port = cx.link.port();
        let Reply::Submitted { job, pending } =
            cx.ask_from(&port, submission(Arc::new(spec))).await?
        else {
            return Err(Errno::UnexpectedMessage.into());
        };
        cx.host.catch_signals();
        let will = LastWill::new(&cx.link, cancellation(job, None, cx.user.uid));
        let mut allocation = Self {
            client,
            port,
            job,
            pending,
            immediate,
            will,
        };
        if pending && immediate == Some(Duration::from_secs(1)) {
            let is_eligible = cx
                .link
                .records()
                .jobs
                .get(job)
                .is_some_and(|job| job.eligible.is_some());
            let obstacle = allocation.obstacle().unwrap_or(Errno::NodesBusy);
            let reason = if is_eligible {
                obstacle
            } else {
                Errno::Dependency
            };
            allocation.complete(Exit::Code(1)).await;
            return Err(reason.into());
        }
        Ok(allocation)
    }

    /// What the controller says of a job that waits for more than busy nodes.
    fn obstacle(&self) -> Option<Errno> {
        let link = &self.client.cx.link;
        Some(match link.records().jobs.get(self.job)?.reason {
            Reason::JobHeldUser | Reason::JobHeldAdmin => Errno::JobHeld,
            Reason::PartitionDown => Errno::PartitionDown,
            Reason::PartitionTimeLimit if !link.has(rules::LONG_JOB_ANNOUNCED) => return None,
            Reason::PartitionTimeLimit
            | Reason::PartitionNodeLimit
            | Reason::PartitionConfig
            | Reason::NotPermitted(_) => Errno::RequestedPartConfigUnavailable,
            Reason::NodeNotAvailable(_) | Reason::NodesOutOfReach => Errno::NodeNotAvail,
            _ => return None,
        })
    }

    pub fn announce_obstacle(&self) {
        self.obstacle()
            .into_iter()
            .for_each(|obstacle| self.client.info(obstacle));
    }

    pub async fn granted(&mut self) -> Result<Arc<Run>, NotGranted> {
        let (client, job) = (self.client, self.job);
        if self.pending {
            client.info(format_args!("job {job} queued and waiting for resources"));
        }
        // The news of an end that came with the submission arrived before the reply.
        if client
            .cx
            .link
            .records()
            .jobs
            .get(job)
            .is_some_and(|job| job.state.has_ended() && job.run.is_none())
        {
            self.will.revoke();
            return Err(NotGranted::Ended(Cause::Cancelled));
        }
        let mut patience = self
            .immediate
            .filter(|_| self.pending)
            .map(|span| client.cx.link.sleep(span));
        loop {
            match client.listen(&self.port, patience.as_mut()).await {
                Heard::Message(ClientMessage::Granted(run)) => {
                    if self.pending {
                        client.info(format_args!("job {job} has been allocated resources"));
                    }
                    return Ok(run);
                }
                Heard::Message(ClientMessage::JobEnded(cause)) => {
                    self.will.revoke();
                    return Err(NotGranted::Ended(cause));
                }
                Heard::Message(_) | Heard::Signal(Signal::CONT) => {}
                Heard::Signal(_) => {
                    self.will.execute();
                    return Err(NotGranted::Interrupted);
                }
                Heard::Timeout => {
                    self.will.execute();
                    return Err(NotGranted::TimedOut);
                }
            }
        }
    }

    pub async fn complete(&mut self, exit: Exit) {
        self.will.revoke();
        // The only refusal is that the job has ended already.
        let _ = self
            .client
            .cx
            .ask(Request::Complete {
                job: self.job,
                exit,
            })
            .await;
    }
}

/// What `scancel` would send for a job or one of its steps.
pub(super) fn cancellation(job: JobId, step: Option<StepId>, uid: u32) -> Message {
    let kill = Kill {
        job: job.into(),
        raw_id: true,
        step,
        signal: None,
        scope: KillScope::Steps,
        uid,
    };
    Message::Controller(ControllerMessage::Request(
        None,
        Request::Kill(Box::new(kill)),
    ))
}
