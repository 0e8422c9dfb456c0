//! Pings, and what nodes say of their health.
//!
//! A node that no fault touches always answers at once, so only the others are pinged.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Slurmctld;
use crate::base::{Bits, NodeId, RunId, Time, User};
use crate::protocol::event::NodeEvent;
use crate::protocol::{
    Cause, ControllerMessage, Health, Message, NodeMessage, Registration, StepKey,
};
use crate::release::rules;

const NOT_RESPONDING: &str = "Not responding";
const REBOOTED: &str = "Node unexpectedly rebooted";

/// The time between pings where `SlurmdTimeout` is 0, and so sets no node down.
const PERIOD_WITHOUT_TIMEOUT: Duration = Duration::from_secs(100);

#[derive(Default)]
pub(super) struct Pings {
    /// Each node that is pinged, with the time of the first ping that it has not answered.
    watched: BTreeMap<NodeId, Option<Time>>,
    is_round_due: bool,
}

impl Slurmctld<'_> {
    pub(super) fn on_health(&mut self, health: Health) {
        match health {
            Health::KillTaskFailed(key) => self.on_kill_failure(key),
            Health::Registration(registration) => self.on_registration(*registration),
            Health::Watch(node) => self.watch(node),
            Health::PingRound => self.ping(),
            Health::PingTimeout(sent) => {
                let is_silent = |(&node, since): (&NodeId, &Option<Time>)| {
                    since.filter(|since| *since <= sent).map(|_| node)
                };
                let silent: Vec<_> = self
                    .state
                    .pings
                    .watched
                    .iter()
                    .filter_map(is_silent)
                    .collect();
                silent
                    .into_iter()
                    .for_each(|node| self.set_responding(node, false));
            }
        }
    }

    /// A step drains its node with the request that `scontrol update` sends.
    fn on_kill_failure(&mut self, key: StepKey) {
        self.outbox.emit(NodeEvent::KillTaskFailed(key));
        let mut reason = String::from("Kill task failed");
        if self.has(rules::KILL_FAILURE_NAMES_STEP) {
            reason += &format!(" (JobId={} StepId={})", key.run.job, key.step);
        }
        self.drain_node(key.node, &reason, Some(&User::new("root", 0)));
    }

    fn watch(&mut self, node: NodeId) {
        self.state.pings.watched.entry(node).or_default();
        self.plan_round();
    }

    fn ping_period(&self) -> Duration {
        match self.settings.timers.slurmd_timeout.as_secs() {
            0 => PERIOD_WITHOUT_TIMEOUT,
            timeout => Duration::from_secs((timeout / 3).max(1)),
        }
    }

    fn plan_round(&mut self) {
        if !std::mem::replace(&mut self.state.pings.is_round_due, true) {
            self.remind(self.now.tick_after(self.ping_period()), Health::PingRound);
        }
    }

    fn remind(&self, due: Time, timer: Health) {
        self.outbox
            .retry_at(due, Message::Controller(ControllerMessage::Health(timer)));
    }

    fn ping(&mut self) {
        self.state.pings.is_round_due = false;
        if self.state.pings.watched.is_empty() {
            return;
        }
        let (now, timers) = (self.now, &self.settings.timers);
        let mut dead = Vec::new();
        for (&node, silent_since) in &mut self.state.pings.watched {
            // A node that is resumed while it is silent gets the whole timeout again.
            let since = silent_since
                .filter(|_| !self.records.node(node).down)
                .unwrap_or(now);
            *silent_since = Some(since);
            dead.extend(
                (!timers.slurmd_timeout.is_zero() && since + timers.slurmd_timeout <= now)
                    .then_some(node),
            );
            self.outbox.to_node(node, NodeMessage::Ping);
        }
        let waits = if self.has(rules::PING_WAITS_TWICE) {
            2
        } else {
            1
        };
        self.remind(
            now + waits * timers.message_timeout,
            Health::PingTimeout(now),
        );
        dead.into_iter()
            .for_each(|node| self.set_node_down(node, NOT_RESPONDING, None));
        self.plan_round();
    }

    fn on_registration(
        &mut self,
        Registration {
            node,
            boot,
            runs,
            lost_gpus,
        }: Registration,
    ) {
        let silent_since = self.state.pings.watched.remove(&node).flatten();
        let record = self.records.node(node);
        let (was_silent, has_rebooted) = (record.not_responding, boot > record.boot_time);
        let timed_out = record
            .reason
            .as_ref()
            .is_some_and(|reason| reason.text == NOT_RESPONDING);
        self.set_responding(node, true);
        if has_rebooted {
            self.on_reboot(node, boot, silent_since, timed_out);
        }
        let may_return = match self.settings.return_to_service {
            0 => false,
            1 => timed_out && !has_rebooted,
            _ => timed_out || was_silent || has_rebooted,
        };
        if may_return && self.records.node(node).down {
            self.return_to_service(node);
        }
        self.count_gpus(node, lost_gpus);
        let strays: Vec<_> = runs
            .into_iter()
            .filter(|&run| !self.is_active_on(run, node))
            .collect();
        if !strays.is_empty() || self.outbox.faults().threatens(node) {
            self.watch(node);
        }
        // For a job that is still completing there, the resends will do.
        let is_completing = |run: &RunId| {
            self.records
                .jobs
                .get(run.job)
                .is_some_and(|job| job.completing.contains(&node))
        };
        for run in strays.into_iter().filter(|run| !is_completing(run)) {
            self.outbox.to_node(
                node,
                NodeMessage::Terminate {
                    run,
                    cause: Cause::NodeFailure(node),
                },
            );
        }
    }

    fn is_active_on(&self, run: RunId, node: NodeId) -> bool {
        self.records.node(node).jobs.contains(&run.job)
            && self.records.jobs[run.job].run_id() == run
    }

    fn on_reboot(&mut self, node: NodeId, boot: Time, silent_since: Option<Time>, timed_out: bool) {
        self.records.nodes[node.index()].boot_time = boot;
        if self.settings.return_to_service == 2 {
            return self.fail_jobs_on(node);
        }
        let last_response = silent_since
            .unwrap_or(boot)
            .earlier_by(self.ping_period())
            .max(Time::ZERO);
        self.outbox.emit(NodeEvent::Rebooted {
            node,
            boot,
            last_response,
        });
        let reason = self
            .records
            .node(node)
            .reason
            .as_ref()
            .filter(|_| !timed_out)
            .map(|reason| reason.text.clone());
        self.set_node_down(node, reason.as_deref().unwrap_or(REBOOTED), None);
    }

    /// A node that was also drained stays so.
    fn return_to_service(&mut self, node: NodeId) {
        if self.records.node(node).drain {
            self.records.nodes[node.index()].down = false;
            self.reindex(node);
        } else {
            self.resume_node(node, None);
        }
    }

    fn count_gpus(&mut self, node: NodeId, lost: Bits) {
        let configured = self.outbox.config().kind(node).gpus.len() as u32;
        let found = configured - lost.len();
        self.records.nodes[node.index()].lost_gpus = lost;
        self.reindex(node);
        if found < configured {
            self.drain_node(
                node,
                &format!("gres/gpu count reported lower than configured ({found} < {configured})"),
                None,
            );
        }
    }
}
