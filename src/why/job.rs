//! Why a job is pending, suspended or completing, and why a node is not free.

use itertools::Itertools;

use super::{Explanation, HOLDERS, Holder, RuleNote, amounts, between};
use crate::base::{NodeId, Time};
use crate::records::{
    Condition, Job, JobState, LicenseRequest, LimitHit, LimitOwner, NodeRecord, Reason, Records,
};
use crate::release::rules;
use crate::schedule::limits::Subject;

struct View<'a> {
    records: &'a Records,
    now: Time,
}

pub(super) fn of_job(records: &Records, now: Time, job: &Job) -> Explanation {
    let view = View { records, now };
    let explanation = match job.state {
        _ if job.is_completing() => view.completing(job),
        JobState::Pending => view.pending(job),
        JobState::Suspended => view.suspended(job),
        JobState::Running => view.running(job),
        state => found(format!(
            "has ended {}, with exit code {}",
            state.name(),
            job.exit
        )),
    };
    Explanation {
        subject: name(job),
        ..explanation
    }
}

pub(super) fn of_node(records: &Records, now: Time, node: NodeId) -> Vec<Explanation> {
    let (view, record) = (View { records, now }, records.node(node));
    let completing = records.jobs.select(|job| job.completing.contains(&node));
    let finding = match (
        out_of_service(record),
        completing.is_empty(),
        record.jobs.is_empty(),
    ) {
        (Some(trouble), ..) => format!("is {trouble}"),
        (_, false, _) => {
            "is COMPLETING, and starts no job until it has reported the end of those below".into()
        }
        (_, _, false) => "is in use".into(),
        _ => "is idle".into(),
    };
    let holders = record
        .jobs
        .iter()
        .map(|id| view.holder(&records.jobs[*id], |held| held == node));
    let own = Explanation::new(format!("node {}", records.config.node(node).name), finding)
        .with_holders(holders);
    [own]
        .into_iter()
        .chain(
            completing
                .into_iter()
                .take(HOLDERS)
                .map(|job| of_job(records, now, job)),
        )
        .collect()
}

fn found(finding: impl Into<String>) -> Explanation {
    Explanation::new("", finding)
}

fn name(job: &Job) -> String {
    let id = match job.array {
        Some(place) => format!(
            "{}_{}",
            place.id,
            place.index.map_or("*".into(), |index| index.to_string())
        ),
        None => job.id.to_string(),
    };
    format!("job {id} ({})", job.terms.name)
}

fn out_of_service(node: &NodeRecord) -> Option<String> {
    let states = [
        (node.down, "down"),
        (node.drain, "drained"),
        (node.future, "not yet there"),
        (node.not_responding, "not responding"),
    ];
    let states = states
        .into_iter()
        .filter_map(|(is, state)| is.then_some(state))
        .join(" and ");
    let reason = node
        .reason
        .as_ref()
        .map(|reason| format!(" ({})", reason.text))
        .unwrap_or_default();
    (!states.is_empty()).then(|| states + &reason)
}

impl View<'_> {
    fn nodes(&self, nodes: impl IntoIterator<Item = NodeId>) -> String {
        self.records
            .config
            .hostlist(&nodes.into_iter().collect_vec())
    }

    fn in_future(&self, time: Time) -> String {
        format!(
            "{} (in {})",
            self.records.calendar.date(time),
            between(self.now, time)
        )
    }

    /// A job, with what it has on some nodes.
    fn holder(&self, job: &Job, matters: impl Fn(NodeId) -> bool) -> Holder {
        let shares = job
            .holdings()
            .filter(|(node, _)| matters(*node))
            .collect_vec();
        let is_running = job.state == JobState::Running;
        let cpus = shares
            .iter()
            .map(|(_, share)| share.cpus)
            .filter(|_| is_running)
            .sum();
        let memory_mb = shares.iter().map(|(_, share)| share.held.memory_mb).sum();
        let held = amounts(
            cpus,
            memory_mb,
            shares.iter().map(|(_, share)| share.held.gpus.len()).sum(),
        );
        let until = match (
            is_running,
            job.end
                .filter(|_| job.time_limit.finite().is_some() || job.preempt_time.is_some()),
        ) {
            (false, _) => "which it keeps while it is suspended".into(),
            (_, Some(end)) => format!("until {} at the latest", self.in_future(end)),
            (_, None) => "with no time limit".into(),
        };
        let exempt = job.preempt_eligible.filter(|_| job.is_exempt(self.now));
        let exempt = exempt
            .map(|time| format!(", exempt from preemption until {}", self.in_future(time)))
            .unwrap_or_default();
        Holder {
            who: format!(
                "{} in partition {}{exempt}",
                name(job),
                self.records.partition_names(job)
            ),
            holds: format!(
                "{held} on {}, {until}",
                self.nodes(shares.iter().map(|(node, _)| *node))
            ),
        }
    }

    fn running(&self, job: &Job) -> Explanation {
        if job.configuring {
            return found("is CONFIGURING: it waits for PrologSlurmctld to end");
        }
        let steps = job
            .steps
            .iter()
            .filter(|record| record.end.is_none())
            .map(|record| format!("{}.{}", job.id, record.step.id));
        let steps = match steps.take(HOLDERS).join(", ") {
            none if none.is_empty() && job.is_batch() => {
                "its script has not started: the prolog of its nodes has not ended".into()
            }
            none if none.is_empty() => "it has no steps".into(),
            steps => format!("it ends when its steps do: {steps}"),
        };
        let limit = job.end.filter(|_| job.time_limit.finite().is_some());
        let limit = limit.map_or("it has no time limit".into(), |end| {
            format!("its time is up at {}", self.in_future(end))
        });
        let ran = crate::base::span::Span::from_secs(job.elapsed(self.now));
        found(format!(
            "has run for {ran} on {}, and waits for nothing from Slurm",
            self.nodes(job.nodes().iter().copied())
        ))
        .with_notes(
            [steps, limit]
                .into_iter()
                .chain(self.troubles(job.nodes().iter().copied())),
        )
    }

    fn suspended(&self, job: &Job) -> Explanation {
        let since = between(job.suspend_time.unwrap_or(self.now), self.now);
        if job.suspended_by_hand {
            return found(format!(
                "was suspended by hand {since} ago, and stays so until `scontrol resume`"
            ));
        }
        let shares_cores = |other: &&Job| {
            let shared = |(node, share): (NodeId, &crate::placement::job::Share)| {
                other
                    .share_on(node)
                    .is_some_and(|theirs| theirs.held.cores.intersects(&share.held.cores))
            };
            other.state == JobState::Running && job.holdings().any(shared)
        };
        let neighbours = job
            .nodes()
            .iter()
            .flat_map(|node| &self.records.node(*node).jobs)
            .unique()
            .map(|id| &self.records.jobs[*id]);
        let others = neighbours.filter(shares_cores).collect_vec();
        let tier = |job: &Job| self.records.partitions[job.partition()].priority_tier;
        let why = match others.iter().map(|other| tier(other)).max() {
            Some(higher) if higher > tier(job) => {
                format!(
                    "its cores went to a partition with PriorityTier={higher}, above its own {}",
                    tier(job)
                )
            }
            Some(_) if others.iter().any(|other| other.terms.qos != job.terms.qos) => {
                "it shares its cores with a job of another QOS".into()
            }
            _ => "it takes turns on its cores with other jobs, one SchedulerTimeSlice each".into(),
        };
        found(format!(
            "has been suspended by gang scheduling for {since}: {why}"
        ))
        .with_holders(
            others
                .iter()
                .map(|other| self.holder(other, |node| job.share_on(node).is_some())),
        )
    }

    fn completing(&self, job: &Job) -> Explanation {
        let since = job
            .end
            .map(|end| format!(" for {}", between(end, self.now)))
            .unwrap_or_default();
        let nodes = self.nodes(job.completing.iter().copied());
        let silent = job
            .steps
            .iter()
            .filter(|record| record.exit.is_none())
            .filter_map(|record| {
                let left = self.nodes(
                    record
                        .step
                        .nodes()
                        .filter(|node| job.completing.contains(node)),
                );
                let who = format!(
                    "step {}.{}, which has not reported its end",
                    job.id, record.step.id
                );
                (!left.is_empty()).then_some(Holder { who, holds: left })
            });
        let mut explanation = found(format!(
            "has been COMPLETING{since}: {nodes} must first report that its steps and epilog have ended"
        ))
        .with_holders(silent);
        let release = self.records.config.release;
        let never_gives_up =
            release.has(rules::CANCELLED_STEP_NEVER_GIVES_UP) && !explanation.holders.is_empty();
        explanation.rules.extend(
            never_gives_up.then(|| RuleNote::new(rules::CANCELLED_STEP_NEVER_GIVES_UP, release)),
        );
        let rest = explanation
            .holders
            .is_empty()
            .then(|| "every step has ended, so the epilog is still running, or its report has not arrived".to_owned());
        let effect = format!("no job starts on {nodes} until then, or until the node is set DOWN");
        explanation.with_notes(
            rest.into_iter()
                .chain(self.troubles(job.completing.iter().copied()))
                .chain([effect]),
        )
    }

    /// Those of some nodes that are out of service, by cause.
    fn troubles(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<String> {
        let troubled = nodes
            .filter_map(|node| Some((out_of_service(self.records.node(node))?, node)))
            .sorted();
        let groups = troubled.chunk_by(|(trouble, _)| trouble.clone());
        groups
            .into_iter()
            .take(HOLDERS)
            .map(|(trouble, nodes)| {
                format!("{}: {trouble}", self.nodes(nodes.map(|(_, node)| node)))
            })
            .collect()
    }

    fn pending(&self, job: &Job) -> Explanation {
        let partitions = self.records.partition_names(job);
        let mut explanation = match &job.reason {
            Reason::Dependency | Reason::DependencyNeverSatisfied => self.dependent(job),
            Reason::Licenses => found("other jobs have the licenses that it needs")
                .with_holders(self.licensees(job)),
            Reason::BeginTime => found(format!(
                "it may not start before {}",
                self.in_future(job.begin.unwrap_or(self.now))
            )),
            Reason::JobArrayTaskLimit => {
                found("as many tasks of its array run as its % limit allows")
            }
            Reason::JobHeldUser
            | Reason::JobHeldAdmin
            | Reason::JobHoldMaxRequeue
            | Reason::RequeuedHeld
            | Reason::LaunchFailedHeld => found("it is held until `scontrol release`"),
            Reason::PartitionDown | Reason::PartitionInactive => {
                found(format!("partition {partitions} starts no jobs"))
            }
            Reason::PartitionTimeLimit => found(format!(
                "its time limit is above the MaxTime of partition {partitions}"
            )),
            Reason::NotPermitted(_) => found("it needs another partition, account or QOS"),
            Reason::PartitionNodeLimit => self.outside_node_limits(job),
            Reason::PartitionConfig | Reason::BadConstraints => found(format!(
                "partition {partitions} could not give it what it asks for even if it were idle"
            )),
            Reason::Reservation | Reason::ReservationDeleted => found(format!(
                "reservation {} has not begun, has no room or is gone",
                job.terms.reservation.as_deref().unwrap_or("?")
            )),
            Reason::MaxMemPerLimit => found(format!(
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
        let (partition, release) = (
            &self.records.partitions[job.partition()],
            self.records.config.release,
        );
        let (name, least, size) = (
            &partition.name,
            partition.min_nodes.max(1),
            partition.nodes.len() as u32,
        );
        let most = partition.max_nodes.unwrap_or(size).min(size);
        let mut explanation = found(format!(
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
        found(format!("it depends on {}{never}", job.dependencies)).with_notes(
            awaited
                .take(HOLDERS)
                .map(|other| format!("{} is {}", name(other), other.state.name())),
        )
    }

    fn licensees(&self, job: &Job) -> Vec<Holder> {
        let shared = |other: &Job| {
            let wanted = other
                .terms
                .licenses
                .iter()
                .filter(|its| job.terms.licenses.iter().any(|own| own.id == its.id));
            let license = |request: &LicenseRequest| {
                let license = &self.records.licenses[request.id];
                format!("{} of {} {}", request.count, license.total, license.name)
            };
            Some(wanted.map(license).join(", "))
                .filter(|holds| !holds.is_empty())
                .map(|holds| Holder {
                    who: name(other),
                    holds,
                })
        };
        self.records
            .jobs
            .select(|other| other.state.is_active())
            .into_iter()
            .filter_map(shared)
            .collect()
    }

    fn limited(&self, job: &Job, hit: &LimitHit) -> Explanation {
        let waiting = Subject::submitted(job);
        let counts = |other: &Job| {
            other.state.is_active()
                && other.run.as_ref().is_some_and(|run| {
                    Subject::running(run).counts_against(self.records, hit, &waiting)
                })
        };
        let owner = match &hit.owner {
            LimitOwner::Qos(name) => format!("QOS {name}"),
            LimitOwner::Association(account) => format!("account {account}"),
        };
        found(format!("starting it would pass a limit of {owner}")).with_holders(
            self.records
                .jobs
                .select(counts)
                .into_iter()
                .map(|other| self.holder(other, |_| true)),
        )
    }

    fn ahead_of(&self, job: &Job) -> Vec<String> {
        let shares_partition = |other: &Job| {
            other
                .terms
                .partitions()
                .any(|partition| job.terms.names(partition))
        };
        let rank = |job: &Job| (std::cmp::Reverse(job.priority), job.id);
        let is_ahead = |other: &Job| {
            other.state == JobState::Pending
                && !other.reason.is_hold()
                && rank(other) < rank(job)
                && shares_partition(other)
        };
        let ahead = self.records.jobs.select(is_ahead);
        let first = ahead.iter().min_by_key(|other| rank(other));
        first
            .map(|first| {
                format!(
                    "{} in its partition before it, led by {} ({})",
                    ahead.len(),
                    name(first),
                    first.reason
                )
            })
            .into_iter()
            .collect()
    }

    /// Who is on the nodes that a job could have.
    fn crowded(&self, job: &Job, finding: &str) -> Explanation {
        let (records, demand) = (self.records, job.demand());
        let named = demand
            .shape
            .nodelist
            .as_deref()
            .and_then(|list| records.config.resolve(list));
        let in_partitions = || {
            job.terms
                .partitions()
                .flat_map(|partition| &records.partitions[partition].nodes)
                .copied()
                .collect()
        };
        let mut nodes: Vec<NodeId> = named
            .filter(|named| named.len() as u32 >= demand.min_nodes)
            .unwrap_or_else(in_partitions);
        nodes.sort_unstable();
        nodes.dedup();
        let others = nodes
            .iter()
            .flat_map(|node| &records.node(*node).jobs)
            .unique()
            .map(|id| &records.jobs[*id]);
        let others =
            others.sorted_by_key(|other| (other.state == JobState::Running, other.end, other.id));
        let completing = Some(
            self.nodes(
                nodes
                    .iter()
                    .copied()
                    .filter(|node| records.node(*node).completing > 0),
            ),
        );
        let completing = completing
            .filter(|nodes| !nodes.is_empty())
            .map(|nodes| format!("{nodes}: COMPLETING, so no job starts there"));
        let reserved = records.reservations.iter().filter(|reservation| {
            reservation
                .nodes
                .iter()
                .any(|node| nodes.binary_search(node).is_ok())
        });
        let reserved = reserved.take(HOLDERS).map(|reservation| {
            format!(
                "{}: in reservation {}",
                self.nodes(reservation.nodes.iter().copied()),
                reservation.name
            )
        });
        let memory = demand.memory.map(|memory| match memory {
            crate::config::Memory::PerNode(0) => "all memory".to_owned(),
            crate::config::Memory::PerNode(each) => format!("{} a node", super::megabytes(each)),
            crate::config::Memory::PerCpu(each) => format!("{} a CPU", super::megabytes(each)),
            crate::config::Memory::PerGpu(each) => format!("{} a GPU", super::megabytes(each)),
        });
        let asks = format!(
            "it asks for {} on {} {}node{}{}",
            amounts(demand.min_cpus, 0, demand.min_gpus),
            demand.min_nodes,
            if demand.whole_nodes { "whole " } else { "" },
            if demand.min_nodes == 1 { "" } else { "s" },
            memory
                .map(|memory| format!(", with {memory}"))
                .unwrap_or_default(),
        );
        found(finding)
            .with_holders(
                others.map(|other| self.holder(other, |node| nodes.binary_search(&node).is_ok())),
            )
            .with_notes(
                [asks]
                    .into_iter()
                    .chain(completing)
                    .chain(self.troubles(nodes.iter().copied()))
                    .chain(reserved),
            )
    }
}
