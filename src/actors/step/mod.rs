//! `slurmstepd`: one step on one node.

mod notices;
mod reporting;
mod signals;

use std::time::Duration;

use crate::base::{Bits, Exit, Signal, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::FaultId;
use crate::protocol::{
    Address, ClientMessage, Effect, Envelope, Message, Outbox, Payload, Reach, StepKey,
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
    noticed: bool,
    terminating: bool,
    /// `KillWait`, and then `UnkillableStepTimeout`.
    deadline: Option<TimerId>,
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
    Over {
        state: StepState,
        thawed: bool,
        delayed: bool,
    },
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
        self.outbox.park(
            fault,
            Envelope {
                from: Address::Step(self.key),
                message: self.timer(timer),
            },
        );
    }

    fn cancel_timers(&mut self) {
        self.deadline
            .take()
            .into_iter()
            .chain(self.stop.take())
            .for_each(|timer| self.outbox.cancel(timer));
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

    fn strike(&mut self, rank: Option<u32>, signal: Signal, out_of_memory: bool) {
        let victim = self
            .running_ranks()
            .find(|running| rank.is_none_or(|rank| rank == *running));
        if self.phase != Phase::Running || victim.is_none() {
            return;
        }
        if out_of_memory {
            self.out_of_memory = victim;
        }
        self.deliver(signal, rank.map_or(Reach::All, Reach::Rank));
    }

    fn tasks_ended(&mut self, ranks: Option<Vec<u32>>, exit: Exit) {
        let is_meant = |rank: &u32| {
            !self.ended.contains(*rank) && ranks.as_ref().is_none_or(|it| it.contains(rank))
        };
        let out_of_memory = self.out_of_memory.as_ref().is_some_and(is_meant);
        if out_of_memory {
            self.notice(self.out_of_memory_notice());
        }
        if let Exit::Signal(Signal(signal)) = exit
            && !self.noticed
            && !self.terminating
        {
            let killed = ranks
                .clone()
                .unwrap_or_else(|| self.running_ranks().collect());
            killed.into_iter().for_each(|rank| {
                self.outbox.emit(NodeEvent::TaskKilled {
                    key: self.key,
                    rank,
                    signal,
                })
            });
        }
        // On one node a signal outranks an exit code, unlike across nodes.
        self.exit = std::cmp::max_by_key(self.exit, exit, |exit| {
            (matches!(exit, Exit::Signal(_)), exit.wait_status())
        });
        let tasks = self.payload.layout().map_or(0, |layout| layout.tasks.len());
        let all_ended = ranks.as_ref().is_none_or(|ranks| {
            ranks.iter().for_each(|&rank| self.ended.insert(rank));
            self.ended.len() as usize >= tasks
        });
        self.tell_client(ranks, exit, out_of_memory);
        if all_ended {
            self.finish();
        }
    }

    fn tell_client(&self, ranks: Option<Vec<u32>>, exit: Exit, out_of_memory: bool) {
        // The script of a generated job waits only for the whole step.
        if let Some(client) = self
            .payload
            .step
            .client
            .filter(|_| self.payload.step.work.is_none())
        {
            self.outbox.to_client(
                client,
                ClientMessage::TasksEnded {
                    node: self.key.node,
                    ranks,
                    exit,
                    out_of_memory,
                },
            );
        }
    }

    fn vanish(&mut self) {
        self.outbox.emit(NodeEvent::StepLost(self.key));
        self.retire();
    }

    fn retire(&mut self) {
        self.cancel_timers();
        if !self.is_extern() {
            let has_ended =
                self.key.step == StepId::Batch && matches!(self.phase, Phase::Over { .. });
            let spares_srun =
                has_ended && !self.terminating && !self.outbox.config().settings.tracks_by_cgroup;
            self.outbox.to_driver(Effect::Discard {
                key: self.key,
                spares_srun,
            });
        }
        self.outbox.retire();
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
}

impl actix::Actor for StepActor {
    type Context = actix::Context<Self>;
}

impl actix::Handler<StepMessage> for StepActor {
    type Result = ();

    fn handle(&mut self, message: StepMessage, _: &mut Self::Context) {
        match message {
            StepMessage::Start { .. } => self.start(),
            StepMessage::Vanish => self.vanish(),
            StepMessage::Timer(timer) => self.on_timer(timer),
            _ if matches!(self.phase, Phase::Hung(_) | Phase::Over { .. }) => {}
            StepMessage::Signal {
                signal,
                reach,
                cause,
            } => self.signal(signal, reach, cause),
            StepMessage::Terminate { cause, kill_at } => self.terminate(cause, kill_at),
            _ if self.phase != Phase::Running => {}
            StepMessage::TasksEnded { ranks, exit } => self.tasks_ended(ranks, exit),
            StepMessage::Suspend => self.suspend(),
            StepMessage::Resume => self.resume(),
            StepMessage::Strike {
                rank,
                signal,
                out_of_memory,
            } => self.strike(rank, signal, out_of_memory),
        }
    }
}
