//! Whether a job could ever run in a partition, however long it waited.

use super::Admission;
use super::access::Bar;
use super::partition_limits::{BrokenLimit, not_permitted, time_limit_in};
use crate::base::{Errno, SlurmError};
use crate::config::{Memory, NodeKind, PartitionState};
use crate::records::{AccessList, Class, Credential, Job, NotPermitted, Reason, Records, Terms};
use crate::release::rules;
use crate::request::Shape;
use crate::schedule::limits::Subject;
use crate::select::{Base, Pool, Scope};

impl Admission {
    /// What keeps a pending job out of the queue of one of its partitions.
    pub fn obstacle(
        &mut self,
        job: &Job,
        class: &Class,
        pool: &mut Pool,
        records: &Records,
    ) -> Option<Reason> {
        let terms = &job.terms;
        let user = &job.spec.user.name;
        let partition = &records.partitions[class.partition];
        match partition.state {
            PartitionState::Down => return Some(Reason::PartitionDown),
            PartitionState::Inactive => return Some(Reason::PartitionInactive),
            PartitionState::Up | PartitionState::Drain => {}
        }
        match Bar::against(&job.spec, partition, records) {
            Some(Bar::AllowGroups) => {
                let why = NotPermitted {
                    partition: partition.name.clone(),
                    kind: Credential::Group,
                    name: job.spec.user.uid.to_string(),
                    list: AccessList::Allow(partition.allow_groups.clone()),
                };
                return Some(Reason::NotPermitted(why.into()));
            }
            // The other bars refuse a job, unless it has another partition to wait in.
            Some(_) if terms.classes.len() > 1 => return Some(Reason::PartitionConfig),
            Some(_) | None => {}
        }
        if let Some(limit) = BrokenLimit::find(terms, user, class, pool, records) {
            return Some(limit.reason());
        }
        if let Some(why) = not_permitted(partition, terms, records) {
            if why.kind == Credential::Account
                && records
                    .config
                    .release
                    .has(rules::ACCOUNT_OUTSIDERS_SHOW_PARTITION_CONFIG)
            {
                return Some(Reason::PartitionConfig);
            }
            return Some(Reason::NotPermitted(why.into()));
        }
        if records.config.settings.enforce.limits {
            let subject = Subject {
                terms,
                user,
                partition: class.partition,
            };
            let time = time_limit_in(terms, user, class, records);
            if let Some(large) =
                subject.too_large(records, &subject.asked(records, &class.demand), time)
                && !large.may_grow_to_fit(&class.demand)
            {
                return Some(large.hit.into());
            }
        }
        if !self.ever_fits(class, pool) {
            return Some(Reason::BadConstraints);
        }
        None
    }

    fn ever_fits(&mut self, class: &Class, pool: &mut Pool) -> bool {
        let fits = || pool.place(class, &Scope::of(Base::Configured)).is_some();
        *self.fits.entry(class.id).or_insert_with(fits)
    }

    /// Refuses a shape that no partition of the job could ever hold.
    pub fn check_shape(
        &mut self,
        terms: &Terms,
        user: &str,
        pool: &mut Pool,
        records: &Records,
    ) -> Result<(), SlurmError> {
        let classes = &terms.classes;
        if classes.iter().any(|class| self.ever_fits(class, pool))
            || classes
                .iter()
                .all(|class| waits_unexamined(terms, user, class, pool, records))
        {
            return Ok(());
        }
        if let Some(lack) = what_every_node_lacks(terms.first_class(), pool, records) {
            return Err(Errno::RequestedNodeConfigUnavailable.with_detail(lack));
        }
        // A job that is only too wide for `MaxNodes` waits, since that limit may be raised.
        let is_too_wide = |class: &Class| {
            let most = records.partitions[class.partition].max_nodes;
            most.is_some_and(|most| class.demand.min_nodes > most)
                && pool.kinds(class).next().is_some()
        };
        if classes.iter().all(|class| is_too_wide(class)) {
            return Ok(());
        }
        Err(Errno::RequestedNodeConfigUnavailable.into())
    }
}

/// Whether a broken limit leaves the job waiting before any node is looked at.
fn waits_unexamined(
    terms: &Terms,
    user: &str,
    class: &Class,
    pool: &Pool,
    records: &Records,
) -> bool {
    let release = records.config.release;
    if terms.classes.len() > 1 && !release.has(rules::LONG_JOB_SHAPE_CHECKED) {
        return false;
    }
    match BrokenLimit::find(terms, user, class, pool, records) {
        Some(BrokenLimit::Cpus) => true,
        Some(BrokenLimit::Nodes) => !release.has(rules::WIDE_JOB_SHAPE_CHECKED),
        Some(BrokenLimit::Time) => !release.has(rules::LONG_JOB_SHAPE_CHECKED),
        Some(BrokenLimit::Memory) | None => false,
    }
}

/// The line that Slurm prints before its refusal, if one thing rules out every node.
fn what_every_node_lacks(class: &Class, pool: &Pool, records: &Records) -> Option<&'static str> {
    let demand = &class.demand;
    let kinds: Vec<&NodeKind> = pool
        .kinds(class)
        .map(|kind| &records.config.kinds[kind])
        .collect();
    let memory = match demand.memory {
        Some(Memory::PerNode(each) | Memory::PerGpu(each)) => each,
        Some(Memory::PerCpu(each)) => each.saturating_mul(demand.min_cpus_per_node.into()),
        None => 0,
    };
    if kinds.is_empty() {
        None
    } else if kinds
        .iter()
        .all(|kind| kind.usable_cpus() < demand.min_cpus_per_node)
    {
        Some("CPU count per node can not be satisfied")
    } else if kinds.iter().all(|kind| kind.usable_memory_mb() < memory) {
        Some("Memory specification can not be satisfied")
    } else if kinds
        .iter()
        .all(|kind| kind.tmp_disk_mb < demand.shape.tmp_disk_mb)
    {
        Some("Temporary disk specification can not be satisfied")
    } else if !kinds.iter().any(|kind| has_layout(kind, &demand.shape)) {
        Some("Socket, core and/or thread specification can not be satisfied")
    } else {
        None
    }
}

fn has_layout(kind: &NodeKind, shape: &Shape) -> bool {
    shape.sockets_per_node.unwrap_or(0) <= kind.sockets
        && shape.cores_per_socket.unwrap_or(0) <= kind.cores_per_socket
        && shape.threads_per_core.unwrap_or(0) <= kind.threads
}
