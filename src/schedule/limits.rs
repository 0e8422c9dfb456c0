//! The limits of QOS and associations, and the usage that counts against them.

use std::sync::LazyLock;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::base::NodeId;
use crate::base::units::Limit;
use crate::config::Memory;
use crate::config::accounts::{Limits, Qos, Tres};
use crate::placement::job::{Demand, Share};
use crate::records::{Records, Run, Terms};

/// Each resource's name in a limit, and the word for it in a reason.
const RESOURCES: [(&str, &str); 4] = [
    ("cpu", "Cpu"),
    ("mem", "Memory"),
    ("node", "Node"),
    ("gres/gpu", "GRES"),
];

const NODES: usize = 2;

/// An amount of each of [`RESOURCES`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Amounts([u64; 4]);

impl Amounts {
    /// The least that a job can get.
    pub fn asked(demand: &Demand) -> Self {
        let (cpus, nodes, gpus) = (
            u64::from(demand.min_cpus),
            u64::from(demand.min_nodes),
            u64::from(demand.min_gpus),
        );
        let memory = match demand.memory {
            Some(Memory::PerNode(each)) => each.saturating_mul(nodes),
            Some(Memory::PerCpu(each)) => each.saturating_mul(cpus),
            Some(Memory::PerGpu(each)) => each.saturating_mul(gpus),
            None => 0,
        };
        Self([cpus, memory, nodes, gpus])
    }

    /// Jobs may share nodes, so how many a job adds is known only once it is placed.
    pub fn without_nodes(mut self) -> Self {
        self.0[NODES] = 0;
        self
    }

    pub fn held(shares: &[Share]) -> Self {
        let sum = |of: fn(&Share) -> u64| shares.iter().map(of).sum();
        let gpus = sum(|share| share.held.gpus.len().into());
        Self([
            sum(|share| share.cpus.into()),
            sum(|share| share.held.memory_mb),
            shares.len() as u64,
            gpus,
        ])
    }
}

/// A job, as its limits see it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub terms: &'a Terms,
    pub user: &'a str,
    pub partition: usize,
}

/// Whose usage a counter holds: a QOS (none for an association), and a user or account within it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Holder {
    qos: Option<String>,
    user: Option<String>,
    account: Option<String>,
}

#[derive(Default)]
struct Counter {
    submitted: i64,
    running: i64,
    amounts: [i64; 4],
    /// How many of the jobs are on each node. A node counts once.
    nodes: FxHashMap<NodeId, i64>,
}

#[derive(Default)]
pub struct Usage(FxHashMap<Holder, Counter>);

/// Whom the jobs that a limit counts have in common.
#[derive(Clone, Copy)]
enum Per {
    Group,
    User,
    Account,
}

impl<'a> Subject<'a> {
    /// The partition's QOS comes first, unless the job's is flagged to.
    fn qos_in_order(&self, records: &'a Records) -> Vec<&'a Qos> {
        let own = records.accounts.qos(&self.terms.qos);
        let of_partition = records.partitions[self.partition]
            .qos
            .as_ref()
            .and_then(|name| records.accounts.qos(name));
        let order = if own.is_some_and(|qos| qos.over_partition_qos) {
            [own, of_partition]
        } else {
            [of_partition, own]
        };
        let mut all: Vec<&Qos> = order.into_iter().flatten().collect();
        all.dedup_by_key(|qos| qos.name.clone());
        all
    }

    /// The first source that sets a limit decides it. The association, which has no QOS, comes last.
    fn limit<T>(
        &self,
        records: &'a Records,
        of: impl Fn(&Limits) -> Option<T>,
    ) -> Option<(T, Option<&'a Qos>)> {
        let association = || {
            records
                .accounts
                .association(self.user, Some(&self.terms.account))
        };
        let from_qos = self
            .qos_in_order(records)
            .into_iter()
            .find_map(|qos| Some((of(&qos.limits)?, Some(qos))));
        from_qos.or_else(|| Some((of(&association()?.limits)?, None)))
    }

    fn holder(&self, qos: Option<&Qos>, per: Per) -> Holder {
        let (user, account) = (Some(self.user.to_owned()), Some(self.terms.account.clone()));
        match (qos.map(|qos| qos.name.clone()), per) {
            (None, _) => Holder {
                qos: None,
                user,
                account,
            },
            (qos, Per::Group) => Holder {
                qos,
                user: None,
                account: None,
            },
            (qos, Per::User) => Holder {
                qos,
                user,
                account: None,
            },
            (qos, Per::Account) => Holder {
                qos,
                user: None,
                account,
            },
        }
    }

    /// The longest time limit that the job may have, which one that names none is given.
    pub fn longest_time(&self, records: &Records, amounts: Amounts) -> Option<Duration> {
        let wall = self
            .limit(records, |limits| limits.max_wall)
            .map(|(wall, _)| wall);
        let by_minutes = RESOURCES
            .iter()
            .zip(amounts.0)
            .filter_map(|((name, _), amount)| {
                let (minutes, _) = self.limit(records, |limits| {
                    amount_of(&limits.max_tres_minutes_per_job, name)
                })?;
                Some(Duration::from_secs(
                    minutes.checked_div(amount)?.max(1).saturating_mul(60),
                ))
            });
        wall.into_iter().chain(by_minutes).min()
    }

    /// A limit that a job of that size breaks all by itself, and whether that refuses it at submission.
    pub fn too_large(
        &self,
        records: &Records,
        amounts: Amounts,
        time: Limit,
    ) -> Option<(String, bool)> {
        let denies = self
            .qos_in_order(records)
            .iter()
            .any(|qos| qos.deny_on_limit);
        let broken = |qos: Option<&Qos>, reason: String| {
            Some((format!("{}{reason}", prefix(qos)), denies || qos.is_none()))
        };
        if let Some((_, qos)) = self
            .limit(records, |limits| limits.max_wall)
            .filter(|(wall, _)| time > Limit::Finite(*wall))
        {
            return broken(qos, "MaxWallDurationPerJobLimit".into());
        }
        let minutes = time.finite().map_or(u64::MAX, |span| span.as_secs() / 60);
        RESOURCES
            .iter()
            .zip(amounts.0)
            .find_map(|((name, word), amount)| {
                let limit = |of: fn(&Limits) -> &Tres| {
                    self.limit(records, |limits| amount_of(of(limits), name))
                };
                let over = |of, amount: u64| {
                    limit(of)
                        .filter(|(most, _)| amount > *most)
                        .map(|(_, qos)| qos)
                };
                let suffix = if matches!(*word, "Cpu" | "Node") {
                    "Limit"
                } else {
                    ""
                };
                if let Some(qos) = over(|limits| &limits.max_tres_per_job, amount) {
                    broken(qos, format!("Max{word}PerJob{suffix}"))
                } else if let Some(qos) = over(
                    |limits| &limits.max_tres_minutes_per_job,
                    amount.saturating_mul(minutes),
                ) {
                    broken(
                        qos,
                        format!(
                            "Max{word}MinutesPerJob{}",
                            if *word == "Cpu" { "Limit" } else { "" }
                        ),
                    )
                } else if let Some((_, qos)) =
                    limit(|limits| &limits.min_tres_per_job).filter(|(least, _)| amount < *least)
                {
                    broken(
                        qos,
                        format!(
                            "Min{word}{}",
                            if *word == "Cpu" { "NotSatisfied" } else { "" }
                        ),
                    )
                } else {
                    Usage::default()
                        .over_amount(self, records, (name, word), amount, &[])
                        .map(|reason| (reason, denies))
                }
            })
    }
}

impl Usage {
    /// Counts `jobs` more submitted jobs, or fewer if it is negative.
    pub fn submit(&mut self, subject: &Subject<'_>, records: &Records, jobs: i64) {
        self.change(subject, records, |counter| counter.submitted += jobs);
    }

    /// Counts a job's start with `sign` 1, and its end with -1.
    pub fn run(&mut self, subject: &Subject<'_>, records: &Records, run: &Run, sign: i64) {
        let amounts = Amounts::held(&run.shares);
        self.change(subject, records, |counter| {
            counter.running += sign;
            counter
                .amounts
                .iter_mut()
                .zip(amounts.0)
                .for_each(|(sum, amount)| *sum += sign * amount as i64);
            for &node in &run.nodes {
                let jobs = counter.nodes.entry(node).or_default();
                *jobs += sign;
                if *jobs <= 0 {
                    counter.nodes.remove(&node);
                }
            }
        });
    }

    fn change(&mut self, subject: &Subject<'_>, records: &Records, change: impl Fn(&mut Counter)) {
        let of_qos = subject.qos_in_order(records).into_iter();
        let holders = of_qos.flat_map(|qos| {
            [Per::Group, Per::User, Per::Account].map(|per| subject.holder(Some(qos), per))
        });
        for holder in holders.chain([subject.holder(None, Per::Group)]) {
            change(self.0.entry(holder).or_default());
        }
    }

    fn counter(&self, subject: &Subject<'_>, qos: Option<&Qos>, per: Per) -> &Counter {
        static UNUSED: LazyLock<Counter> = LazyLock::new(Counter::default);
        self.0.get(&subject.holder(qos, per)).unwrap_or(&UNUSED)
    }

    /// The limit that `jobs` more submitted jobs would break.
    pub fn over_submitted(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        jobs: u32,
    ) -> Option<String> {
        let limits: [CountLimit; 3] = [
            (
                |limits| limits.group_submit,
                Per::Group,
                ["QOSGrpSubmitJobsLimit", "AssocGrpSubmitJobsLimit"],
            ),
            (
                |limits| limits.max_submit_per_account,
                Per::Account,
                ["MaxSubmitJobsPerAccount"; 2],
            ),
            (
                |limits| limits.max_submit_per_user,
                Per::User,
                ["QOSMaxSubmitJobPerUserLimit", "AssocMaxSubmitJobLimit"],
            ),
        ];
        self.over_count(subject, records, &limits, |counter| {
            counter.submitted + i64::from(jobs)
        })
    }

    /// The limit that one more running job, of that size and on those nodes if they are known, would break.
    pub fn over_running(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        amounts: Amounts,
        nodes: &[NodeId],
    ) -> Option<String> {
        let limits: [CountLimit; 3] = [
            (
                |limits| limits.group_jobs,
                Per::Group,
                ["QOSGrpJobsLimit", "AssocGrpJobsLimit"],
            ),
            (
                |limits| limits.max_jobs_per_account,
                Per::Account,
                ["MaxJobsPerAccount"; 2],
            ),
            (
                |limits| limits.max_jobs_per_user,
                Per::User,
                ["QOSMaxJobsPerUserLimit", "AssocMaxJobsLimit"],
            ),
        ];
        self.over_count(subject, records, &limits, |counter| counter.running + 1)
            .or_else(|| {
                let mut resources = RESOURCES.iter().zip(amounts.0);
                resources.find_map(|((name, word), amount)| {
                    self.over_amount(subject, records, (name, word), amount, nodes)
                })
            })
    }

    fn over_count(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        limits: &[CountLimit],
        count: impl Fn(&Counter) -> i64,
    ) -> Option<String> {
        limits.iter().find_map(|&(of, per, reasons)| {
            let (most, qos) = subject.limit(records, of)?;
            (count(self.counter(subject, qos, per)) > i64::from(most))
                .then(|| reasons[usize::from(qos.is_none())].into())
        })
    }

    fn over_amount(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        (name, word): (&str, &str),
        more: u64,
        nodes: &[NodeId],
    ) -> Option<String> {
        let index = RESOURCES.iter().position(|(known, _)| *known == name)?;
        let over = |of: fn(&Limits) -> &Tres, per| {
            let (most, qos) = subject.limit(records, |limits| amount_of(of(limits), name))?;
            let counter = self.counter(subject, qos, per);
            let used = match index {
                NODES => {
                    (counter.nodes.len()
                        - nodes
                            .iter()
                            .filter(|node| counter.nodes.contains_key(node))
                            .count()) as u64
                }
                _ => counter.amounts[index].max(0) as u64,
            };
            (used.saturating_add(more) > most).then_some(qos)
        };
        let suffix = if matches!(word, "Cpu" | "Node") {
            "Limit"
        } else {
            ""
        };
        if let Some(qos) = over(|limits| &limits.group_tres, Per::Group) {
            Some(format!(
                "{}Grp{}",
                prefix(qos),
                ["CpuLimit", "MemLimit", "NodeLimit", "GRES"][index]
            ))
        } else if over(|limits| &limits.max_tres_per_account, Per::Account).is_some() {
            Some(format!("Max{word}PerAccount"))
        } else {
            over(|limits| &limits.max_tres_per_user, Per::User)
                .map(|_| format!("QOSMax{word}PerUser{suffix}"))
        }
    }
}

/// A limit on a number of jobs, and its reason for a QOS and for an association.
type CountLimit = (fn(&Limits) -> Option<u32>, Per, [&'static str; 2]);

fn prefix(qos: Option<&Qos>) -> &'static str {
    if qos.is_some() { "QOS" } else { "Assoc" }
}

fn amount_of(tres: &Tres, name: &str) -> Option<u64> {
    tres.iter()
        .find(|(known, _)| known == name)
        .map(|(_, amount)| *amount)
}
