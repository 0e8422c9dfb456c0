//! `slurmctld`: it admits jobs, schedules them, and sees them off their nodes.
//!
//! All of its state is in the records and in `parts`. The other modules have none, and each calls
//! only those above it:
//!
//! - `parts` each own some of the records and their own indexes, and hide both;
//! - `life` takes jobs and nodes from state to state, which takes several parts at once;
//! - `sched` has the passes that start jobs;
//! - `rpc` has a handler for each message.

mod life;
mod parts;
mod rpc;
mod sched;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;

use crate::protocol::event::JobEvent;
use crate::protocol::{ControllerMessage, Outbox};
use crate::records::Records;
use parts::{Cx, Parts, Store, Timers};

/// Whether the controller compares its parts with ones that it rebuilds from the records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audit {
    Off,
    /// As often as about doubles the controller's work.
    On,
}

pub struct Controller {
    records: Rc<RefCell<Records>>,
    outbox: Outbox,
    timers: Timers,
    parts: Parts,
    audit: Audit,
    messages_since_audit: usize,
}

impl Controller {
    pub fn new(records: Rc<RefCell<Records>>, outbox: Outbox, audit: Audit) -> Self {
        let timing = sched::plugin(&outbox.config().settings).timing(&outbox.config().settings);
        let parts = Parts::rebuild(&records.borrow(), timing, outbox.now());
        Self {
            records,
            timers: Timers::new(outbox.clone()),
            outbox,
            parts,
            // Tests run a debug build, and so each of them is also a test of the parts.
            audit: if cfg!(debug_assertions) {
                Audit::On
            } else {
                audit
            },
            messages_since_audit: 0,
        }
    }

    pub fn handle(&mut self, message: ControllerMessage) {
        let mut records = self.records.borrow_mut();
        let mut cx = Cx {
            records: Store::new(&mut records),
            timers: &mut self.timers,
            outbox: &self.outbox,
            settings: &self.outbox.config().settings,
            now: self.outbox.now(),
        };
        self.parts.accounting.catch_up(&mut cx);
        rpc::on_message(&mut self.parts, &mut cx, message);
        drop(records);
        if self.audit == Audit::On {
            self.audit_if_due();
        }
    }

    /// A check costs by the number of jobs and nodes, so it comes once in that many messages.
    fn audit_if_due(&mut self) {
        let records = self.records.borrow();
        self.messages_since_audit += 1;
        if self.messages_since_audit < records.jobs.len() + records.nodes.len() {
            return;
        }
        self.messages_since_audit = 0;
        if let Err(fault) = self.parts.check(&records, self.outbox.now()) {
            debug_assert!(false, "{fault}");
            self.outbox.emit(JobEvent::Inconsistent {
                detail: fault.to_string(),
            });
            self.audit = Audit::Off;
        }
    }
}
