//! How `srun` and `salloc` get a job of their own, and give it back.

use std::sync::Arc;
use std::time::Duration;

use super::client::{AT_ONCE, Client, SendOnKill, Wakeup, submission};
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
    pub on_kill: SendOnKill<'a>,
}

pub(super) enum NotGranted {
    /// `--immediate` has run out.
    TimedOut,
    Ended(Cause),
    Interrupted,
}

impl<'a> Allocation<'a> {
    pub async fn submit(client: Client<'a>, spec: JobSpec) -> Result<Self, SlurmError> {
        let cx = client.cx;
        let immediate = spec.options.immediate;
        let port = cx.link.port();
        let Reply::Submitted { job, pending } =
            cx.ask_from(&port, submission(Arc::new(spec))).await?
        else {
            return Err(Errno::UnexpectedMessage.into());
        };
        cx.host.catch_signals();
        let on_kill = SendOnKill::new(&cx.link, cancellation(job, None, cx.user.uid));
        let mut allocation = Self {
            client,
            port,
            job,
            pending,
            immediate,
            on_kill,
        };
        if pending && immediate == Some(AT_ONCE) {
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
        if let Some(obstacle) = self.obstacle() {
            self.client.info(obstacle);
        }
    }

    pub async fn granted(&mut self) -> Result<Arc<Run>, NotGranted> {
        let client = self.client;
        let job = self.job;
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
            self.on_kill.cancel();
            return Err(NotGranted::Ended(Cause::Cancelled));
        }
        let mut patience = match self.immediate {
            Some(span) if self.pending => Some(client.cx.link.sleep(span)),
            _ => None,
        };
        loop {
            match client.listen(&self.port, patience.as_mut()).await {
                Wakeup::Message(ClientMessage::Granted(run)) => {
                    if self.pending {
                        client.info(format_args!("job {job} has been allocated resources"));
                    }
                    return Ok(run);
                }
                Wakeup::Message(ClientMessage::JobEnded(cause)) => {
                    self.on_kill.cancel();
                    return Err(NotGranted::Ended(cause));
                }
                Wakeup::Message(_) | Wakeup::Signal(Signal::CONT) => {}
                Wakeup::Signal(_) => {
                    self.on_kill.send_now();
                    return Err(NotGranted::Interrupted);
                }
                Wakeup::Timeout => {
                    self.on_kill.send_now();
                    return Err(NotGranted::TimedOut);
                }
            }
        }
    }

    pub async fn complete(&mut self, exit: Exit) {
        self.on_kill.cancel();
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
        asker: None,
    };
    Message::Controller(ControllerMessage::Request(
        None,
        Request::Kill(Box::new(kill)),
    ))
}
