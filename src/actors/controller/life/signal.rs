//! Signals to a job's processes.

use super::super::parts::Cx;
use crate::base::{JobId, Signal};
use crate::protocol::{NodeMessage, Target};

pub fn send(cx: &Cx, id: JobId, target: Target, signal: Signal) {
    let job = &cx.records.jobs[id];
    for &node in job.nodes() {
        cx.outbox.to_node(
            node,
            NodeMessage::Signal {
                run: job.run_id(),
                target,
                signal,
                cause: None,
            },
        );
    }
}
