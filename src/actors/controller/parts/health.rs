//! Pings. A node that no fault touches always answers at once, so only the others are pinged.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Cx;
use super::consistency::{self, Checked};
use crate::base::{NodeId, Time};
use crate::config::Settings;
use crate::protocol::{self, ControllerMessage, Message, NodeMessage};
use crate::records::Records;
use crate::release::rules;

/// The time between pings where `SlurmdTimeout` is 0, and so sets no node down.
const PERIOD_WITHOUT_TIMEOUT: Duration = Duration::from_secs(100);

/// It owns no record.
#[derive(Default)]
pub struct Health {
    /// Each node that is pinged, with the time of the first ping that it has not answered.
    watched: BTreeMap<NodeId, Option<Time>>,
    is_round_planned: bool,
}

impl Health {
    pub(super) fn rebuild(records: &Records, now: Time) -> Self {
        let silent = records
            .config
            .node_ids()
            .filter(|&node| records.node(node).not_responding);
        Self {
            watched: silent.map(|node| (node, Some(now))).collect(),
            is_round_planned: false,
        }
    }

    pub(super) fn check(&self, rebuilt: &Self) -> Checked {
        let unwatched = rebuilt
            .watched
            .keys()
            .filter(|node| !self.watched.contains_key(node));
        consistency::none("list of nodes to ping", unwatched)
    }

    pub fn ping_period(&self, settings: &Settings) -> Duration {
        match settings.timers.slurmd_timeout.as_secs() {
            0 => PERIOD_WITHOUT_TIMEOUT,
            timeout => Duration::from_secs((timeout / 3).max(1)),
        }
    }

    pub fn watch(&mut self, cx: &Cx, node: NodeId) {
        self.watched.entry(node).or_default();
        self.plan_round(cx);
    }

    /// A node has answered. Returns since when it had been silent, if it had.
    pub fn stop_watching(&mut self, node: NodeId) -> Option<Time> {
        self.watched.remove(&node).flatten()
    }

    pub fn plan_round(&mut self, cx: &Cx) {
        if !self.is_round_planned && !self.watched.is_empty() {
            self.is_round_planned = true;
            let tick = cx.now.tick_after(self.ping_period(cx.settings));
            remind(cx, tick, protocol::Health::PingRound);
        }
    }

    /// Pings each watched node, and returns those that have been silent for `SlurmdTimeout`.
    pub fn ping(&mut self, cx: &Cx) -> Vec<NodeId> {
        self.is_round_planned = false;
        let mut timed_out = Vec::new();
        if self.watched.is_empty() {
            return timed_out;
        }
        let timeout = cx.settings.timers.slurmd_timeout;
        for (&node, silent_since) in &mut self.watched {
            // A node that is resumed while it is silent gets the whole timeout again.
            if cx.records.node(node).down {
                *silent_since = None;
            }
            let since = *silent_since.get_or_insert(cx.now);
            if !timeout.is_zero() && since + timeout <= cx.now {
                timed_out.push(node);
            }
            cx.outbox.to_node(node, NodeMessage::Ping);
        }
        let waits = if cx.has(rules::PING_WAITS_TWICE) {
            2
        } else {
            1
        };
        let due = cx.now + waits * cx.settings.timers.message_timeout;
        remind(cx, due, protocol::Health::PingTimeout(cx.now));
        timed_out
    }

    /// The nodes that have not answered the ping that was sent at that time.
    pub fn silent_since(&self, sent: Time) -> Vec<NodeId> {
        let silent = self
            .watched
            .iter()
            .filter(|(_, since)| since.is_some_and(|since| since <= sent));
        silent.map(|(node, _)| *node).collect()
    }
}

fn remind(cx: &Cx, due: Time, reminder: protocol::Health) {
    let message = Message::Controller(ControllerMessage::Health(reminder));
    cx.outbox.retry_at(due, message);
}
