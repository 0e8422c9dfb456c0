//! Why a job is pending.

use std::cmp::Reverse;

use itertools::Itertools;

use super::view::{View, name};
use super::{Explanation, HOLDERS, Holder, RuleNote, amounts, between, megabytes};
use crate::base::NodeId;
use crate::config::Memory;
use crate::placement::job::Demand;
use crate::records::{Condition, Job, JobState, LimitHit, LimitOwner, Reason};
use crate::release::rules;
use crate::schedule::limits::Subject;

impl View<'_> {
    pub(super) fn pending(&self, job: &Job) -> Explanation {
        let partitions = self.records.partition_names(job);
        let mut explanation = match &job.reason {
            Reason::Dependency | Reason::DependencyNeverSatisfied => self.dependent(job),
            Reason::Licenses => Explanation::found("other jobs have the licenses that it needs")
                .with_holders(self.licensees(job)),
            Reason::BeginTime => Explanation::found(format!(
                "it may not start before {}",
                self.in_future(job.begin.unwrap_or(self.now))
            )),
            Reason::JobArrayTaskLimit => {
                Explanation::found("as many tasks of its array run as its % limit allows")
            }
            Reason::JobHeldUser
            | Reason::JobHeldAdmin
            | Reason::JobHoldMaxRequeue
            | Reason::RequeuedHeld
            | Reason::LaunchFailedHeld => Explanation::found("it is held until `scontrol release`"),
            Reason::PartitionDown | Reason::PartitionInactive => {
                Explanation::found(format!("partition {partitions} starts no jobs"))
            }
            Reason::PartitionTimeLimit => Explanation::found(format!(
                "its time limit is above the MaxTime of partition {partitions}"
            )),
            Reason::NotPermitted(_) => {
                Explanation::found("it needs another partition, account or QOS")
            }
            Reason::PartitionNodeLimit => self.outside_node_limits(job),
            Reason::PartitionConfig | Reason::BadConstraints => Explanation::found(format!(
                "partition {partitions} could not give it what it asks for even if it were idle"
            )),
            Reason::Reservation | Reason::ReservationDeleted => Explanation::found(format!(
                "reservation {} has not begun, has no room or is gone",
                job.terms.reservation.as_deref().unwrap_or("?")
            )),
            Reason::MaxMemPerLimit => Explanation::found(format!(
                "it asks for more memory than the MaxMemPerCPU or MaxMemPerNode of partition {partitions}"
            )),
            Reason::Limit(hit) => self.limited(job, hit),
            Reason::Priority => self
                .crowded(job, "jobs of higher priority go first")
                .with_notes(self.ahead_of(job)),
            Reason::NodeNotAvailable(_) | Reason::NodesOutOfReach => {
                self.crowded(job, "nodes that it needs are out of service or reserved")
            }
            Reason::None => self.crowded(job, "the scheduler has yet to look at it"),
            _ => self.crowded(job, "what it asks for is not free"),
        };
        explanation.finding = format!(
            "has been PENDING ({}) for {}: {}",
            job.reason,
            between(job.submit, self.now),
            explanation.finding
        );
        explanation.with_notes(
            job.start
                .filter(|start| *start > self.now)
                .map(|start| format!("backfill plans its start for {}", self.in_future(start))),
        )
    }

    fn outside_node_limits(&self, job: &Job) -> Explanation {
        let partition = &self.records.partitions[job.partition()];
        let release = self.records.config.release;
        let name = &partition.name;
        let least = partition.min_nodes.max(1);
        let size = partition.nodes.len() as u32;
        let most = partition.max_nodes.unwrap_or(size).min(size);
        let mut explanation = Explanation::found(format!(
            "partition {name} takes only jobs of {least} to {most} nodes"
        ));
        if job.terms.shape.nodes.is_some() || !job.terms.shape.may_exceed_nodes(most, release) {
            return explanation;
        }
        explanation
            .rules
            .push(RuleNote::new(rules::TASKS_SET_MOST_NODES, release));
        explanation.with_notes([format!(
            "without -N it may take a node for each task: add -N 1-{most}"
        )])
    }

    fn dependent(&self, job: &Job) -> Explanation {
        let namesake = |other: &Job| {
            other.id != job.id
                && other.terms.name == job.terms.name
                && other.spec.user == job.spec.user
                && !other.state.has_ended()
        };
        let awaited =
            job.dependencies
                .open
                .iter()
                .flat_map(|dependency| match dependency.condition {
                    Condition::Singleton => self.records.jobs.select(namesake),
                    _ => self.records.find(&dependency.job.into()),
                });
        let never = if job.reason == Reason::DependencyNeverSatisfied {
            ", which can no longer come true"
        } else {
            ""
        };
        Explanation::found(format!("it depends on {}{never}", job.dependencies)).with_notes(
            awaited
                .take(HOLDERS)
                .map(|other| format!("{} is {}", name(other), other.state.name())),
        )
    }

    fn licensees(&self, job: &Job) -> Vec<Holder> {
        let mut holders = Vec::new();
        for other in self.records.jobs.select(|other| other.state.is_active()) {
            let requests = other.terms.licenses.iter();
            let holds = requests
                .filter(|its| job.terms.licenses.iter().any(|own| own.id == its.id))
                .map(|its| {
                    let license = &self.records.licenses[its.id];
                    format!("{} of {} {}", its.count, license.total, license.name)
                })
                .join(", ");
            if !holds.is_empty() {
                holders.push(Holder {
                    who: name(other),
                    holds,
                });
            }
        }
        holders
    }

    fn limited(&self, job: &Job, hit: &LimitHit) -> Explanation {
        let waiting = Subject::submitted(job);
        let counts = |other: &Job| {
            other.active_run().is_some_and(|run| {
                Subject::running(run).counts_against(self.records, hit, &waiting)
            })
        };
        let owner = match &hit.owner {
            LimitOwner::Qos(name) => format!("QOS {name}"),
            LimitOwner::Association(account) | LimitOwner::Account(account) => {
                format!("account {account}")
            }
        };
        let others = self.records.jobs.select(counts).into_iter();
        Explanation::found(format!("starting it would pass a limit of {owner}"))
            .with_holders(others.map(|other| self.holder(other, |_| true)))
    }

    fn ahead_of(&self, job: &Job) -> Option<String> {
        let rank = |job: &Job| (Reverse(job.priority), job.id);
        let ahead = self.records.jobs.select(|other| {
            other.state == JobState::Pending
                && !other.reason.is_hold()
                && rank(other) < rank(job)
                && other.terms.partitions().any(|id| job.terms.names(id))
        });
        let first = ahead.iter().min_by_key(|other| rank(other))?;
        Some(format!(
            "{} in its partition before it, led by {} ({})",
            ahead.len(),
            name(first),
            first.reason
        ))
    }

    /// The nodes that a job could have, in ascending order.
    fn candidates(&self, job: &Job) -> Vec<NodeId> {
        let demand = job.demand();
        let named = demand.shape.nodelist.as_deref();
        let mut nodes = named
            .and_then(|list| self.records.config.resolve(list))
            .unwrap_or_default();
        if nodes.is_empty() || nodes.len() < demand.min_nodes as usize {
            nodes.clear();
            for partition in job.terms.partitions() {
                nodes.extend(&self.records.partitions[partition].nodes);
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Who is on the nodes that a job could have, and what else keeps it from them.
    fn crowded(&self, job: &Job, finding: &str) -> Explanation {
        let nodes = self.candidates(job);
        let is_candidate = |node: NodeId| nodes.binary_search(&node).is_ok();
        let mut others = self.jobs_on(&nodes);
        others.sort_by_key(|other| (other.state == JobState::Running, other.end, other.id));

        let mut notes = vec![what_it_asks(job.demand())];
        let mut completing = nodes.clone();
        completing.retain(|&node| self.records.node(node).completing > 0);
        if !completing.is_empty() {
            notes.push(format!(
                "{}: COMPLETING, so no job starts there",
                self.nodes(completing)
            ));
        }
        notes.extend(self.troubles(&nodes));
        let reservations = self.records.reservations.iter();
        let in_the_way = reservations.filter(|it| it.nodes.iter().any(|&node| is_candidate(node)));
        for reservation in in_the_way.take(HOLDERS) {
            let reserved = self.records.config.hostlist(&reservation.nodes);
            notes.push(format!("{reserved}: in reservation {}", reservation.name));
        }
        Explanation::found(finding)
            .with_holders(
                others
                    .into_iter()
                    .map(|other| self.holder(other, is_candidate)),
            )
            .with_notes(notes)
    }
}

fn what_it_asks(demand: &Demand) -> String {
    let memory = match demand.memory {
        None => String::new(),
        Some(Memory::PerNode(0)) => ", with all memory".into(),
        Some(Memory::PerNode(each)) => format!(", with {} a node", megabytes(each)),
        Some(Memory::PerCpu(each)) => format!(", with {} a CPU", megabytes(each)),
        Some(Memory::PerGpu(each)) => format!(", with {} a GPU", megabytes(each)),
    };
    format!(
        "it asks for {} on {} {}node{}{memory}",
        amounts(demand.min_cpus, 0, demand.min_gpus),
        demand.min_nodes,
        if demand.whole_nodes { "whole " } else { "" },
        if demand.min_nodes == 1 { "" } else { "s" },
    )
}
