//! A partition as `sinfo` and `scontrol` see it.

use std::ops::Deref;

use super::{Snapshot, tres};
use crate::base::Tres;
use crate::config::{OverSubscribe, Partition, PreemptMode};
use crate::release::rules;

/// It derefs to the partition's settings, and adds what follows from them.
#[derive(Clone, Copy)]
pub struct PartitionInfo<'a> {
    snapshot: &'a Snapshot<'a>,
    settings: &'a Partition,
}

/// A whole `PreemptMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preemption {
    pub mode: PreemptMode,
    pub gang: bool,
}

impl Snapshot<'_> {
    /// In the order of `slurm.conf`, and then of their creation.
    pub fn partitions(&self) -> impl Iterator<Item = PartitionInfo<'_>> {
        self.records
            .partitions
            .iter()
            .map(|settings| PartitionInfo::new(self, settings))
    }

    /// The cluster's own.
    pub fn preemption(&self) -> Preemption {
        let preempt = &self.config.settings.preempt;
        Preemption {
            mode: preempt.mode,
            gang: preempt.gang,
        }
    }
}

impl Deref for PartitionInfo<'_> {
    type Target = Partition;

    fn deref(&self) -> &Partition {
        self.settings
    }
}

impl<'a> PartitionInfo<'a> {
    pub(super) fn new(snapshot: &'a Snapshot<'a>, settings: &'a Partition) -> Self {
        Self { snapshot, settings }
    }

    pub fn name(self) -> &'a str {
        &self.settings.name
    }

    /// Whether the user who is looking sees it without `--all`.
    pub fn is_listed(self) -> bool {
        self.snapshot.lists_partition(self.settings)
    }

    pub fn disables_root_jobs(self) -> bool {
        self.disable_root_jobs
            .unwrap_or(self.snapshot.config.settings.disable_root_jobs)
    }

    pub fn total_cpus(self) -> u64 {
        self.node_cpus().map(u64::from).sum()
    }

    fn node_cpus(self) -> impl Iterator<Item = u32> {
        self.settings
            .nodes
            .iter()
            .map(move |&node| self.snapshot.config.kind(node).cpus)
    }

    /// The CPUs of its largest node.
    pub(super) fn most_cpus(self) -> u32 {
        let by_name = self.snapshot.most_cpus.get_or_init(|| {
            let largest =
                |own: PartitionInfo| (own.name().into(), own.node_cpus().max().unwrap_or(1));
            self.snapshot.partitions().map(largest).collect()
        });
        by_name.get(self.name()).copied().unwrap_or(1)
    }

    pub fn tres(self) -> Tres {
        let records = self.snapshot.records;
        let all = records
            .partitions
            .id_of(self.name())
            .map(|id| records.tres_of_partition(id));
        tres::shown(self.snapshot.config, &all.unwrap_or_default())
    }

    /// Its own mode, or else the cluster's.
    pub fn preemption(self) -> Preemption {
        match self.preempt_mode {
            Some(mode) => Preemption { mode, gang: false },
            None => self.snapshot.preemption(),
        }
    }

    /// Its jobs take whole nodes.
    pub fn is_exclusive(self) -> bool {
        self.over_subscribe == OverSubscribe::Exclusive
    }

    pub fn shown_over_subscribe(self) -> OverSubscribe {
        if self.is_exclusive() && self.snapshot.has(rules::EXCLUSIVE_SHOWN_APART) {
            OverSubscribe::No
        } else {
            self.over_subscribe
        }
    }

    pub fn shown_node_sets(self) -> impl Iterator<Item = &'a str> {
        let shows_all = self.snapshot.has(rules::NODE_SETS_INCLUDE_ALL);
        let sets = self.settings.node_sets.iter().map(String::as_str);
        sets.filter(move |set| shows_all || *set != "ALL")
    }
}
