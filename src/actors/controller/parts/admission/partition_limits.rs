//! The limits and access lists of partitions.
//!
//! A job that breaks one waits for ever, unless `EnforcePartLimits` refuses it. The transcripts
//! `sched-partition-limits` and `sched-refusals` show each case.

use super::Admission;
use crate::base::units::Limit;
use crate::base::{Errno, SlurmError};
use crate::config::accounts::QosFlag;
use crate::config::{PartLimits, Partition, PartitionState};
use crate::records::{AccessList, Class, Credential, NotPermitted, Reason, Records, Terms};
use crate::release::rules;
use crate::schedule::limits::Subject;
use crate::select::Pool;

/// A job's time limit in the partition of one of its classes.
pub fn time_limit_in(terms: &Terms, user: &str, class: &Class, records: &Records) -> Limit {
    let partition = &records.partitions[class.partition];
    if let Some(asked) = terms.time_limit {
        // With `--time-min`, a limit that is too long is cut to the partition's.
        return match terms.time_min {
            Some(least) if Limit::Finite(least) <= partition.max_time => {
                asked.min(partition.max_time)
            }
            _ => asked,
        };
    }
    if let Some(default) = partition.default_time {
        return default;
    }
    let subject = Subject {
        terms,
        user,
        partition: class.partition,
    };
    if records.config.settings.enforce.limits
        && let Some(longest) = subject.longest_time(records, &class.demand)
    {
        return partition.max_time.min(Limit::Finite(longest));
    }
    partition.max_time
}

/// A limit of a partition that keeps a job from starting there.
#[derive(Clone, Copy)]
pub enum BrokenLimit {
    Cpus,
    Nodes,
    Time,
    Memory,
}

impl BrokenLimit {
    pub fn find(
        terms: &Terms,
        user: &str,
        class: &Class,
        pool: &Pool,
        records: &Records,
    ) -> Option<Self> {
        let partition = &records.partitions[class.partition];
        let demand = &class.demand;
        let size = partition.nodes.len() as u32;
        let mut most_cpus = pool.cpus_of(class.partition);
        if let Some(each) = partition.max_cpus_per_node {
            most_cpus = most_cpus.min(u64::from(each) * u64::from(size));
        }
        if u64::from(demand.min_cpus) > most_cpus {
            return Some(Self::Cpus);
        }
        let max_nodes = partition.max_nodes.unwrap_or(u32::MAX);
        if terms
            .shape
            .may_exceed_nodes(max_nodes, records.config.release)
            || !(partition.min_nodes..=max_nodes.min(size)).contains(&demand.min_nodes)
        {
            return Some(Self::Nodes);
        }
        if time_limit_in(terms, user, class, records) > partition.max_time
            && !records
                .accounts
                .qos(&terms.qos)
                .is_some_and(|qos| qos.has(QosFlag::PartitionTimeLimit))
        {
            return Some(Self::Time);
        }
        demand.over_memory_limit.then_some(Self::Memory)
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::Cpus => Reason::PartitionConfig,
            Self::Nodes => Reason::PartitionNodeLimit,
            Self::Time => Reason::PartitionTimeLimit,
            Self::Memory => Reason::MaxMemPerLimit,
        }
    }
}

impl Admission {
    /// Refuses what no partition of the job takes or, under `EnforcePartLimits=ALL`, what any does not.
    pub fn check_partitions(
        &self,
        terms: &Terms,
        user: &str,
        pool: &Pool,
        records: &Records,
    ) -> Result<(), SlurmError> {
        let enforce = records.config.settings.enforce.partition_limits;
        let mut result = Ok(());
        for class in &terms.classes {
            let state = records.partitions[class.partition].state;
            result = if !state.accepts_jobs() {
                Err(Errno::PartitionNotAvail)
            } else if enforce == PartLimits::No || state == PartitionState::Down {
                Ok(())
            } else {
                enforce_limits(terms, user, class, pool, records)
            };
            let is_settled = if enforce == PartLimits::All {
                result.is_err()
            } else {
                result.is_ok()
            };
            if is_settled {
                break;
            }
        }
        Ok(result?)
    }
}

/// What `EnforcePartLimits` refuses, in the order in which Slurm finds it.
fn enforce_limits(
    terms: &Terms,
    user: &str,
    class: &Class,
    pool: &Pool,
    records: &Records,
) -> Result<(), Errno> {
    let partition = &records.partitions[class.partition];
    let broken = BrokenLimit::find(terms, user, class, pool, records);
    match broken {
        Some(BrokenLimit::Cpus) => return Err(Errno::TooManyRequestedCpus),
        Some(BrokenLimit::Nodes) if terms.shape.nodes.is_none() && class.demand.min_nodes == 1 => {
            return Err(Errno::RequestedPartConfigUnavailable);
        }
        Some(BrokenLimit::Nodes) => return Err(Errno::InvalidNodeCount),
        _ => {}
    }
    let has_too_few_nodes = match terms.shape.nodes {
        Some((least, _)) => least.max(1) < partition.min_nodes,
        None => {
            partition.min_nodes > 1
                && records
                    .config
                    .release
                    .has(rules::DEFAULT_NODE_COUNT_CHECKED)
        }
    };
    if has_too_few_nodes {
        return Err(Errno::InvalidNodeCount);
    }
    if class
        .required
        .iter()
        .any(|node| partition.nodes.binary_search(&node).is_err())
    {
        return Err(Errno::RequestedNodesNotInPartition);
    }
    match broken {
        Some(BrokenLimit::Time) => return Err(Errno::InvalidTimeLimit),
        Some(_) => return Err(Errno::InvalidTaskMemory),
        None => {}
    }
    match not_permitted(partition, terms, records).map(|why| why.kind) {
        Some(Credential::Account) => Err(Errno::InvalidAccount),
        Some(Credential::Group) => Err(Errno::MissingPartitionGroup),
        Some(Credential::Qos) => Err(Errno::InvalidQos),
        None => Ok(()),
    }
}

/// The list of a partition that keeps out the job's account or QOS.
pub fn not_permitted(
    partition: &Partition,
    terms: &Terms,
    records: &Records,
) -> Option<NotPermitted> {
    let why = |kind, name: &str, list| NotPermitted {
        partition: partition.name.clone(),
        kind,
        name: name.into(),
        list,
    };
    if let Some(list) = list_against_account(partition, &terms.account, records) {
        return Some(why(Credential::Account, &terms.account, list));
    }
    let list = list_against(&partition.allow_qos, &partition.deny_qos, &[&terms.qos])?;
    Some(why(Credential::Qos, &terms.qos, list))
}

fn list_against_account(
    partition: &Partition,
    account: &str,
    records: &Records,
) -> Option<AccessList> {
    if partition.allow_accounts.is_empty() && partition.deny_accounts.is_empty() {
        return None;
    }
    let mut names = vec![account];
    if records
        .config
        .release
        .has(rules::PARTITION_ACCOUNTS_ARE_ASSOCIATIONS)
    {
        if !records.config.settings.enforce.associations {
            return None;
        }
        names.extend(records.accounts.lineage(account).map(|above| &*above.name));
    }
    list_against(&partition.allow_accounts, &partition.deny_accounts, &names)
}

/// The list of denials counts only where there is none of allowances.
fn list_against(allowed: &[String], denied: &[String], names: &[&str]) -> Option<AccessList> {
    let is_meant = |listed: &String| names.iter().any(|name| listed.eq_ignore_ascii_case(name));
    if allowed.is_empty() {
        denied
            .iter()
            .any(is_meant)
            .then(|| AccessList::Deny(denied.to_vec()))
    } else if allowed.iter().any(is_meant) {
        None
    } else {
        Some(AccessList::Allow(allowed.to_vec()))
    }
}
