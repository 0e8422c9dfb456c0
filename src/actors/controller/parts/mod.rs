//! The parts of the controller. Each owns some of the records, and what it keeps beside them.
//!
//! A part may read every record, but it changes only its own, and never calls another part. It
//! follows the jobs through [`Parts::transition`], and can be made again from the records alone.

mod accounting;
mod admission;
mod completion;
mod consistency;
mod deadlines;
mod health;
mod jobs;
mod nodes;
mod preemption;
mod reservations;
mod scheduler;
mod timers;
mod waiting;

pub use admission::{read_array, time_limit_in};
pub use consistency::Inconsistency;
pub use deadlines::time_up;
pub use jobs::{Change, ChangeKind, Outcome, StepEnd, SuspendedBy, Transition};
pub use nodes::NodeEdit;
pub use reservations::Reserved;
pub use scheduler::{Depth, LONGEST_LOOK};
pub use store::Store;
pub use timers::{Latency, Timers, Timing};
pub use waiting::{last_chance, read_dependencies};

use crate::base::{JobId, Time};
use crate::config::Settings;
use crate::protocol::Outbox;
use crate::protocol::event::JobEvent;
use crate::records::{Array, Job, Records};
use crate::release::Rule;

/// What the controller works with while it handles one message.
pub struct Cx<'a> {
    pub records: Store<'a>,
    pub timers: &'a mut Timers,
    pub outbox: &'a Outbox,
    pub settings: &'a Settings,
    pub now: Time,
}

impl Cx<'_> {
    pub fn emit(&self, event: JobEvent) {
        self.outbox.emit(event);
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.outbox.has(rule)
    }
}

pub struct Parts {
    pub jobs: jobs::Jobs,
    pub nodes: nodes::Nodes,
    pub admission: admission::Admission,
    pub waiting: waiting::Waiting,
    pub scheduler: scheduler::Scheduler,
    pub preemption: preemption::Preemption,
    pub deadlines: deadlines::Deadlines,
    pub completion: completion::Completion,
    pub reservations: reservations::Reservations,
    pub health: health::Health,
    pub accounting: accounting::Accounting,
}

impl Parts {
    pub fn rebuild(records: &Records, timing: Timing, now: Time) -> Self {
        let mut nodes = nodes::Nodes::rebuild(records);
        let mut admission = admission::Admission::rebuild(records);
        let scheduler = scheduler::Scheduler::rebuild(records, timing, now, |job, class| {
            admission
                .obstacle(job, class, nodes.pool_mut(), records)
                .is_none()
        });
        Self {
            jobs: jobs::Jobs::rebuild(records),
            nodes,
            admission,
            waiting: waiting::Waiting::rebuild(records, now),
            scheduler,
            preemption: preemption::Preemption::rebuild(records),
            deadlines: deadlines::Deadlines::rebuild(records, timing),
            completion: completion::Completion::rebuild(records, now),
            reservations: reservations::Reservations::rebuild(records, now),
            health: health::Health::rebuild(records, now),
            accounting: accounting::Accounting::rebuild(records),
        }
    }

    /// Compares each part with one that is rebuilt from the records.
    pub fn check(&self, records: &Records, now: Time) -> Result<(), Inconsistency> {
        let fresh = Self::rebuild(records, self.scheduler.timing(), now);
        self.jobs.check(&fresh.jobs, records)?;
        self.nodes.check(&fresh.nodes, records)?;
        self.admission.check(&fresh.admission)?;
        self.waiting.check(&fresh.waiting)?;
        let overdue = self.waiting.overdue(now);
        self.scheduler.check(&fresh.scheduler, &overdue, records)?;
        self.preemption.check(&fresh.preemption, records)?;
        self.deadlines.check(&fresh.deadlines, now)?;
        self.completion.check(&fresh.completion)?;
        self.reservations.check(&fresh.reservations)?;
        self.health.check(&fresh.health)?;
        self.accounting.check(&fresh.accounting, records)
    }

    /// Adds the record of a job that has been admitted.
    pub fn add_job(&mut self, cx: &mut Cx, job: Job, array: Option<Array>) {
        let change = self.jobs.add(cx, job, array);
        self.announce(cx, &change);
    }

    /// The one way to change a job's state.
    pub fn transition(&mut self, cx: &mut Cx, id: JobId, transition: Transition<'_>) {
        let change = self.jobs.apply(cx, id, transition);
        self.announce(cx, &change);
    }

    /// The order matters only to timers that are due at the same instant, which fire as they were set.
    fn announce(&mut self, cx: &mut Cx, change: &Change) {
        self.waiting.on_change(cx, change);
        self.scheduler.on_change(cx, change);
        self.deadlines.on_change(cx, change);
        self.preemption.on_change(cx, change);
        self.nodes.on_change(cx, change);
        self.completion.on_change(cx, change);
        self.reservations.on_change(cx);
        self.accounting.on_change(cx, change);
    }
}

/// This is a module of its own because a private field is open to all of a module's children, and no
/// part may see this one.
mod store {
    use std::collections::BTreeMap;

    use super::{accounting, jobs, nodes, reservations};
    use crate::base::JobId;
    use crate::config::accounts::Accounts;
    use crate::records::{
        Array, Counters, History, JobTable, Ledger, Licenses, LogSettings, NodeRecord, Partitions,
        Records, Reservation, Sequence,
    };

    /// The records, for all to read. To change a table takes the key of the part that owns it, and
    /// only that part can make one.
    pub struct Store<'a>(&'a mut Records);

    impl std::ops::Deref for Store<'_> {
        type Target = Records;

        fn deref(&self) -> &Records {
            self.0
        }
    }

    impl<'a> Store<'a> {
        pub fn new(records: &'a mut Records) -> Self {
            Self(records)
        }

        pub fn jobs_mut(&mut self, _: jobs::Key) -> &mut JobTable {
            &mut self.0.jobs
        }

        pub fn arrays_mut(&mut self, _: jobs::Key) -> &mut BTreeMap<JobId, Array> {
            &mut self.0.arrays
        }

        pub fn sequence_mut(&mut self, _: jobs::Key) -> &mut Sequence {
            &mut self.0.sequence
        }

        pub fn nodes_mut(&mut self, _: nodes::Key) -> &mut [NodeRecord] {
            &mut self.0.nodes
        }

        pub fn partitions_mut(&mut self, _: nodes::Key) -> &mut Partitions {
            &mut self.0.partitions
        }

        pub fn reservations_mut(&mut self, _: reservations::Key) -> &mut Vec<Reservation> {
            &mut self.0.reservations
        }

        pub fn accounts_mut(&mut self, _: accounting::Key) -> &mut Accounts {
            &mut self.0.accounts
        }

        pub fn history_mut(&mut self, _: accounting::Key) -> Option<&mut History> {
            self.0.history.as_mut()
        }

        /// The ledger is changed with an eye on the other records, so it is lent apart from them.
        pub fn with_ledger(
            &mut self,
            _: accounting::Key,
            change: impl FnOnce(&mut Ledger, &Records),
        ) {
            let mut ledger = std::mem::take(&mut self.0.ledger);
            change(&mut ledger, self.0);
            self.0.ledger = ledger;
        }

        pub fn licenses_mut(&mut self, _: accounting::Key) -> &mut Licenses {
            &mut self.0.licenses
        }

        pub fn counters_mut(&mut self, _: accounting::Key) -> &mut Counters {
            &mut self.0.counters
        }

        /// Nothing in the controller depends on these, so they have no owner.
        pub fn log_mut(&mut self) -> &mut LogSettings {
            &mut self.0.log
        }
    }
}
