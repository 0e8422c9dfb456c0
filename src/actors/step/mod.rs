//! `slurmstepd`: one step on one node.

mod notices;
mod reporting;
mod signals;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::base::{Bits, Exit, Signal, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::FaultId;
use crate::protocol::{
    Address, ClientMessage, Effect, Envelope, Leg, Message, Outbox, Payload, Reach, StepKey,
    StepMessage, StepTimer, TimerId,
};
use crate::records::StepState;

pub struct StepActor {
    outbox: Outbox,
    payload: Payload,
    key: StepKey,
    phase: Phase,
    /// The ranks that have ended while others ran on, and the worst end so far.
    ended: Bits,
    exit: Exit,
    /// The rank that the kernel is killing for its memory.
    out_of_memory: Option<u32>,
    suspended: bool,
    /// It has written why it is being ended.
    noticed: bool,
    terminating: bool,
    /// `KillWait`, and then `UnkillableStepTimeout`.
    deadline: Option<TimerId>,
    /// The SIGSTOP that follows SIGTSTP.
    stop: Option<TimerId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    /// A process survives the worst signal so far, for as long as the fault lasts.
    Unkillable(FaultId, Signal),
    /// The extern step's daemon is frozen.
    Hung(FaultId),
    /// Nothing is left but to tell the job.
    Reporting(Report),
    /// It has told the job, or its node has crashed.
    Gone,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Report {
    state: StepState,
    /// The daemon had been frozen, with its node waiting for an answer.
    thawed: bool,
    leg: Leg,
}

impl StepActor {
    pub fn new(payload: Payload, outbox: Outbox) -> Self {
        Self {
            outbox,
            key: payload.key(),
            payload,
            phase: Phase::Running,
            ended: Bits::new(),
            exit: Exit::SUCCESS,
            out_of_memory: None,
            suspended: false,
            noticed: false,
            terminating: false,
            deadline: None,
            stop: None,
        }
    }

    pub fn is_gone(&self) -> bool {
        self.phase == Phase::Gone
    }

    fn is_extern(&self) -> bool {
        self.key.step == StepId::Extern
    }

    fn timer(&self, timer: StepTimer) -> Message {
        Message::Step(self.key, StepMessage::Timer(timer))
    }

    fn after(&self, delay: Duration, timer: StepTimer) -> TimerId {
        self.outbox.send_after(delay, self.timer(timer))
    }

    fn when_healed(&self, fault: FaultId, timer: StepTimer) {
        let envelope = Envelope {
            from: Address::Step(self.key),
            message: self.timer(timer),
        };
        self.outbox.park(fault, envelope);
    }

    fn cancel_timers(&mut self) {
        for timer in [self.deadline.take(), self.stop.take()]
            .into_iter()
            .flatten()
        {
            self.outbox.cancel(timer);
        }
    }

    fn running_ranks(&self) -> impl Iterator<Item = u32> {
        let tasks = self
            .payload
            .layout()
            .into_iter()
            .flat_map(|layout| &layout.tasks);
        tasks
            .map(|task| task.rank)
            .filter(|rank| !self.ended.contains(*rank))
    }

    fn start(&self) {
        self.outbox.emit(NodeEvent::Launched(self.payload.clone()));
        if !self.is_extern() {
            self.outbox.to_driver(Effect::Start(self.payload.clone()));
        }
    }

    fn kill_tasks(&self, rank: Option<u32>, signal: Signal) {
        if self
            .running_ranks()
            .any(|running| rank.is_none_or(|rank| rank == running))
        {
            self.deliver(signal, rank.map_or(Reach::All, Reach::Rank));
        }
    }

    fn run_out_of_memory(&mut self, rank: u32) {
        if self.running_ranks().any(|running| running == rank) {
            self.out_of_memory = Some(rank);
            self.deliver(Signal::KILL, Reach::Rank(rank));
        }
    }

    /// `ranks` is `None` for all that had not ended.
    fn tasks_ended(&mut self, ranks: Option<Vec<u32>>, exit: Exit) {
        let out_of_memory = self.out_of_memory.is_some_and(|rank| {
            !self.ended.contains(rank) && ranks.as_ref().is_none_or(|ranks| ranks.contains(&rank))
        });
        if out_of_memory {
            self.notice(self.out_of_memory_notice());
        }
        if let Exit::Signal(Signal(signal)) = exit
            && !self.noticed
            && !self.terminating
        {
            let key = self.key;
            for rank in ranks
                .clone()
                .unwrap_or_else(|| self.running_ranks().collect())
            {
                self.outbox
                    .emit(NodeEvent::TaskKilled { key, rank, signal });
            }
        }
        // On one node a signal outranks an exit code, unlike across nodes.
        self.exit = std::cmp::max_by_key(self.exit, exit, |exit| {
            (matches!(exit, Exit::Signal(_)), exit.wait_status())
        });
        for &rank in ranks.iter().flatten() {
            self.ended.insert(rank);
        }
        let tasks = self.payload.layout().map_or(0, |layout| layout.tasks.len());
        let all_ended = ranks.is_none() || self.ended.len() as usize >= tasks;
        self.tell_client(ClientMessage::TasksEnded {
            node: self.key.node,
            ranks,
            exit,
            out_of_memory,
        });
        if all_ended {
            self.finish();
        }
    }

    fn tell_client(&self, message: ClientMessage) {
        let step = &self.payload.step;
        // The script of a generated job waits only for the whole step.
        if let Some(client) = step.client
            && step.work.is_none()
        {
            self.outbox.to_client(client, message);
        }
    }

    fn on_crash(&mut self) {
        self.outbox.emit(NodeEvent::StepLost(self.key));
        self.exit_daemon();
    }

    fn exit_daemon(&mut self) {
        self.cancel_timers();
        if !self.is_extern() {
            let script_ended =
                self.key.step == StepId::Batch && matches!(self.phase, Phase::Reporting(_));
            let spares_srun = script_ended
                && !self.terminating
                && !self.outbox.config().settings.tracks_by_cgroup;
            self.outbox.to_driver(Effect::Discard {
                key: self.key,
                spares_srun,
            });
        }
        self.phase = Phase::Gone;
    }

    fn on_timer(&mut self, timer: StepTimer) {
        match timer {
            StepTimer::Stop => self.deliver(Signal::STOP, Reach::All),
            StepTimer::Kill => self.signal(Signal::KILL, Reach::All, None),
            StepTimer::GiveUp => self.give_up(),
            StepTimer::Healed => self.recover(),
            StepTimer::Report => self.report(),
        }
    }

    pub fn handle(&mut self, message: StepMessage) {
        use Phase::{Running, Unkillable};
        match (message, self.phase) {
            (StepMessage::Start { .. }, _) => self.start(),
            (StepMessage::NodeCrashed, _) => self.on_crash(),
            (StepMessage::Timer(timer), _) => self.on_timer(timer),
            (
                StepMessage::Signal {
                    signal,
                    reach,
                    cause,
                },
                Running | Unkillable(..),
            ) => self.signal(signal, reach, cause),
            (StepMessage::Terminate { cause, kill_at }, Running | Unkillable(..)) => {
                self.terminate(cause, kill_at)
            }
            (StepMessage::TasksEnded { ranks, exit }, Running) => self.tasks_ended(ranks, exit),
            (StepMessage::Suspend, Running) => self.suspend(),
            (StepMessage::Resume, Running) => self.resume(),
            (StepMessage::KillTasks { rank, signal }, Running) => self.kill_tasks(rank, signal),
            (StepMessage::OutOfMemory { rank }, Running) => self.run_out_of_memory(rank),
            // The daemon is frozen, or its processes no longer respond.
            _ => {}
        }
    }
}
