//! Whether a job's partitions take it, leave it waiting for ever, or refuse it.

use super::Slurmctld;
use crate::base::{Errno, SlurmError};
use crate::config::{Memory, NodeKind, PartLimits, Partition, PartitionState};
use crate::records::{AccessList, Credential, NotPermitted, Reason, Terms};
use crate::release::rules;
use crate::request::Shape;
use crate::schedule::{Base, Scope};

impl Slurmctld<'_> {
    /// Refuses what no partition of the job takes, or, under `EnforcePartLimits=ALL`, what any does not.
    pub(super) fn check_partitions(&self, terms: &Terms, user: &str) -> Result<(), SlurmError> {
        let enforce = self.settings.enforce.partition_limits;
        let verdicts = (0..terms.partitions.len()).map(|slot| {
            let partition = &self.records.partitions[terms.partitions[slot]];
            takes_jobs(partition)
                .then_some(())
                .ok_or(Errno::PartitionNotAvail)?;
            if enforce == PartLimits::No || partition.state == PartitionState::Down {
                Ok(())
            } else {
                self.check_limits(terms, user, slot)
            }
        });
        if enforce == PartLimits::All {
            verdicts.collect()
        } else {
            verdicts.reduce(Result::or).unwrap_or(Ok(()))
        }
    }

    /// What `EnforcePartLimits` refuses.
    fn check_limits(&self, terms: &Terms, user: &str, slot: usize) -> Result<(), SlurmError> {
        let (partition, shape) = (
            &self.records.partitions[terms.partitions[slot]],
            &terms.shape,
        );
        let least = shape
            .nodes
            .map(|(least, _)| least)
            .or(self.has(rules::DEFAULT_NODE_COUNT_CHECKED).then_some(1));
        let class = self.state.pool.class(terms.classes[slot]);
        match self.broken_partition_limit(terms, user, slot) {
            Some(Reason::PartitionConfig) => Err(Errno::TooManyRequestedCpus.into()),
            Some(Reason::PartitionNodeLimit)
                if shape.nodes.is_none() && terms.demands[slot].min_nodes == 1 =>
            {
                Err(Errno::RequestedPartConfigUnavailable.into())
            }
            Some(Reason::PartitionNodeLimit) => Err(Errno::InvalidNodeCount.into()),
            _ if least.is_some_and(|least| least.max(1) < partition.min_nodes) => {
                Err(Errno::InvalidNodeCount.into())
            }
            _ if class
                .required
                .iter()
                .any(|node| partition.nodes.binary_search(&node).is_err()) =>
            {
                Err(Errno::RequestedNodesNotInPartition.into())
            }
            Some(Reason::PartitionTimeLimit) => Err(Errno::InvalidTimeLimit.into()),
            Some(_) => Err(Errno::InvalidTaskMemory.into()),
            None => self
                .barrier(partition, terms)
                .map_or(Ok(()), |(error, _)| Err(error)),
        }
    }

    /// How a partition keeps out the job's account or QOS: by this refusal, or else with this reason.
    pub(super) fn barrier(
        &self,
        partition: &Partition,
        terms: &Terms,
    ) -> Option<(SlurmError, Reason)> {
        let check = |kind: Credential, allowed: &[String], denied: &[String], names: &[&str]| {
            let lists = |list: &[String]| {
                list.iter()
                    .any(|listed| names.iter().any(|name| listed.eq_ignore_ascii_case(name)))
            };
            let list = match allowed {
                [] => lists(denied).then(|| AccessList::Deny(denied.to_vec())),
                _ => (!lists(allowed)).then(|| AccessList::Allow(allowed.to_vec())),
            };
            let why = NotPermitted {
                list: list?,
                partition: partition.name.clone(),
                kind,
                name: names[0].into(),
            };
            Some(Reason::NotPermitted(why.into()))
        };
        let is_new = self.has(rules::PARTITION_ACCOUNTS_ARE_ASSOCIATIONS);
        let has_lists = !partition.allow_accounts.is_empty() || !partition.deny_accounts.is_empty();
        let by_account =
            (has_lists && (self.settings.enforce.associations || !is_new)).then(|| {
                let above = self
                    .records
                    .accounts
                    .lineage(&terms.account)
                    .filter(|_| is_new)
                    .map(|account| &*account.name);
                let names: Vec<&str> = [&*terms.account].into_iter().chain(above).collect();
                check(
                    Credential::Account,
                    &partition.allow_accounts,
                    &partition.deny_accounts,
                    &names,
                )
            });
        let by_qos = || {
            Some((
                Errno::InvalidQos.into(),
                check(
                    Credential::Qos,
                    &partition.allow_qos,
                    &partition.deny_qos,
                    &[&terms.qos],
                )?,
            ))
        };
        by_account
            .flatten()
            .map(|reason| (Errno::InvalidAccount.into(), reason))
            .or_else(by_qos)
    }

    /// The limit of a partition that keeps the job from starting there.
    pub(super) fn broken_partition_limit(
        &self,
        terms: &Terms,
        user: &str,
        slot: usize,
    ) -> Option<Reason> {
        let (partition, demand) = (
            &self.records.partitions[terms.partitions[slot]],
            &terms.demands[slot],
        );
        let max_nodes = partition.max_nodes.unwrap_or(u32::MAX);
        let most_nodes = max_nodes.min(partition.nodes.len() as u32);
        let exempt = || {
            self.records
                .accounts
                .qos(&terms.qos)
                .is_some_and(|qos| qos.over_partition_time)
        };
        let asks_for_more = terms
            .shape
            .may_exceed_nodes(max_nodes, self.records.config.release);
        let capped = partition.max_cpus_per_node.map_or(u64::MAX, |each| {
            u64::from(each) * partition.nodes.len() as u64
        });
        if u64::from(demand.min_cpus) > self.state.pool.cpus_of(terms.partitions[slot]).min(capped)
        {
            Some(Reason::PartitionConfig)
        } else if asks_for_more || !(partition.min_nodes..=most_nodes).contains(&demand.min_nodes) {
            Some(Reason::PartitionNodeLimit)
        } else if self.time_limit_in(terms, user, slot) > partition.max_time && !exempt() {
            Some(Reason::PartitionTimeLimit)
        } else if demand.over_memory_limit {
            Some(Reason::MaxMemPerLimit)
        } else {
            None
        }
    }

    /// Whether the job would fit that partition if it were idle and whole.
    pub(super) fn ever_fits(&mut self, class: usize) -> bool {
        let pool = &mut self.state.pool;
        *self
            .state
            .admitted
            .fits
            .entry(class)
            .or_insert_with(|| pool.place(class, &Scope::of(Base::Configured)).is_some())
    }

    /// Whether a broken limit leaves the job waiting, before any node is looked at.
    fn waits_unexamined(&self, terms: &Terms, user: &str, slot: usize) -> bool {
        match self.broken_partition_limit(terms, user, slot) {
            _ if terms.partitions.len() > 1 && !self.has(rules::LONG_JOB_SHAPE_CHECKED) => false,
            Some(Reason::PartitionConfig) => true,
            Some(Reason::PartitionNodeLimit) => !self.has(rules::WIDE_JOB_SHAPE_CHECKED),
            Some(Reason::PartitionTimeLimit) => !self.has(rules::LONG_JOB_SHAPE_CHECKED),
            _ => false,
        }
    }

    /// Refuses a shape that no partition of the job could ever hold.
    pub(super) fn check_shape(&mut self, terms: &Terms, user: &str) -> Result<(), SlurmError> {
        let slots = 0..terms.partitions.len();
        if terms.classes.iter().any(|&class| self.ever_fits(class))
            || slots
                .clone()
                .all(|slot| self.waits_unexamined(terms, user, slot))
        {
            return Ok(());
        }
        let (demand, config) = (&terms.demands[0], &self.records.config);
        let none = |fits: &dyn Fn(&NodeKind) -> bool| {
            let mut kinds = self.state.pool.kinds(terms.classes[0]).peekable();
            kinds.peek().is_some() && !kinds.any(|kind| fits(&config.kinds[kind]))
        };
        let memory = match demand.memory {
            Some(Memory::PerNode(each) | Memory::PerGpu(each)) => each,
            Some(Memory::PerCpu(each)) => each.saturating_mul(demand.min_cpus_per_node.into()),
            None => 0,
        };
        let is_too_wide = |slot: usize| {
            let most = self.records.partitions[terms.partitions[slot]]
                .max_nodes
                .unwrap_or(u32::MAX);
            terms.demands[slot].min_nodes > most
                && self.state.pool.kinds(terms.classes[slot]).next().is_some()
        };
        let detail = if none(&|kind| kind.usable_cpus() >= demand.min_cpus_per_node) {
            "CPU count per node can not be satisfied"
        } else if none(&|kind| kind.usable_memory_mb() >= memory) {
            "Memory specification can not be satisfied"
        } else if none(&|kind| kind.tmp_disk_mb >= demand.shape.tmp_disk_mb) {
            "Temporary disk specification can not be satisfied"
        } else if none(&|kind| has_layout(kind, &demand.shape)) {
            "Socket, core and/or thread specification can not be satisfied"
        } else if slots.into_iter().all(is_too_wide) {
            return Ok(());
        } else {
            return Err(Errno::RequestedNodeConfigUnavailable.into());
        };
        Err(Errno::RequestedNodeConfigUnavailable.with_detail(detail))
    }
}

fn has_layout(kind: &NodeKind, shape: &Shape) -> bool {
    let asked = [
        shape.sockets_per_node,
        shape.cores_per_socket,
        shape.threads_per_core,
    ];
    asked
        .into_iter()
        .zip([kind.sockets, kind.cores_per_socket, kind.threads])
        .all(|(asked, own)| asked <= Some(own))
}

pub(super) fn takes_jobs(partition: &Partition) -> bool {
    matches!(partition.state, PartitionState::Up | PartitionState::Down)
}
