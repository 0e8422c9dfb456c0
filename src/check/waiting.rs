//! Jobs that are still pending when nothing is left to happen.
//!
//! Each is judged by the nodes and times that it could use, so a drained node or a reservation
//! excuses only the jobs that need it. Where the checker cannot be sure, it excuses the job.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Checker, require};
use crate::base::units::{Limit, YEAR};
use crate::base::{NodeId, Time};
use crate::config::{Partition, PartitionState, Policy};
use crate::records::{
    Class, ClassId, Job, JobState, NodeRanges, Reason, Records, Reservation, ReservationFlags,
};
use crate::select::{Base, Pool, Scope};

impl Checker {
    pub(super) fn demand_starts(&mut self, records: &Records) {
        let mut waiting = Vec::new();
        for &id in self.queued.keys().sorted() {
            let job = records.jobs.get(id);
            let Some(job) = job.filter(|job| job.state == JobState::Pending) else {
                require!(
                    self,
                    JobsEnd,
                    false,
                    "job {id} has left the queue without ending"
                );
                continue;
            };
            let reason = &job.reason;
            if is_held(job) {
                require!(
                    self,
                    JobsEnd,
                    !is_wait_for_room(reason),
                    "job {id} is held for ever without saying so ({reason})"
                );
            } else if !job.is_completing() && !has_excuse(job, records) {
                waiting.push(job);
            }
        }
        if waiting.is_empty() {
            return;
        }
        let mut search = Search::new(records, self.findings.now);
        let (able, stuck): (Vec<&Job>, Vec<&Job>) = waiting
            .into_iter()
            .partition(|job| search.start_of(job).is_some());
        for job in &stuck {
            require!(
                self,
                JobsEnd,
                !search.has_whole_partitions(job),
                "job {} waits for ever ({}) in an idle partition",
                job.id,
                job.reason
            );
        }
        search.close_nodes_for(&stuck);
        for job in able {
            if let Some(start) = search.start_of(job) {
                require!(
                    self,
                    JobsEnd,
                    false,
                    "job {} waits for ever ({}), though it could start at {} s",
                    job.id,
                    job.reason,
                    start.secs_f64()
                );
            }
        }
    }
}

fn is_held(job: &Job) -> bool {
    job.is_held() || job.priority == 0
}

/// Whether a user who sees this reason expects the job to start once there is room, or in time.
fn is_wait_for_room(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::None
            | Reason::Resources
            | Reason::Priority
            | Reason::Licenses
            | Reason::BeginTime
            | Reason::Reservation
            | Reason::NodesOutOfReach
            | Reason::NodeNotAvailable(_)
    )
}

/// Whether a job that is not held waits for something other than nodes and time.
fn has_excuse(job: &Job, records: &Records) -> bool {
    for request in &job.terms.licenses {
        let reserved = records
            .reservations
            .iter()
            .map(|it| it.count_of(request.id));
        if !records.licenses.has_free(request, reserved.sum()) {
            return true;
        }
    }
    // A recurring reservation may never leave a gap that is long enough.
    let recurs = |it: &Reservation| it.flags.intersects(ReservationFlags::RECURRING);
    if records.reservations.iter().any(recurs) {
        return true;
    }
    match &job.reason {
        // It is not held, whatever it says.
        Reason::JobHeldUser | Reason::JobHeldAdmin => false,
        Reason::Dependency => !job.dependencies.is_empty(),
        reason => !is_wait_for_room(reason),
    }
}

/// A job in several partitions shows one reason, which may hide that another partition bars it.
fn may_bar(partition: &Partition, class: &Class, limit: Limit) -> bool {
    let lists = [
        &partition.allow_groups,
        &partition.allow_accounts,
        &partition.deny_accounts,
        &partition.allow_qos,
        &partition.deny_qos,
    ];
    partition.qos.is_some()
        || partition.root_only
        || partition.alloc_nodes.is_some()
        || partition.disable_root_jobs.is_some()
        || partition.min_nodes > 1
        || partition.max_nodes.is_some()
        || limit > partition.max_time
        || class.demand.over_memory_limit
        || lists.iter().any(|list| !list.is_empty())
}

/// All that decides when a job could start in one partition.
#[derive(PartialEq, Eq, Hash)]
struct Question<'a> {
    class: ClassId,
    limit: Limit,
    reservation: Option<&'a str>,
    earliest: Time,
}

/// Looks for a start with a pool that it builds from the records, and none of the scheduler's
/// state.
struct Search<'a> {
    records: &'a Records,
    now: Time,
    pool: Pool,
    /// The nodes that are kept for other jobs.
    closed: NodeRanges,
    answers: FxHashMap<Question<'a>, Option<Time>>,
}

impl<'a> Search<'a> {
    fn new(records: &'a Records, now: Time) -> Self {
        Self {
            records,
            now,
            pool: Pool::new(records),
            closed: NodeRanges::default(),
            answers: FxHashMap::default(),
        }
    }

    /// A job that cannot start keeps its partitions' nodes from the jobs behind it. Backfill lets
    /// them pass one whose nodes are out of service, if it looks that far down the queue.
    fn close_nodes_for(&mut self, stuck: &[&Job]) {
        let scheduler = &self.records.config.settings.scheduler;
        let looks_past = |most: u32| most == 0 || stuck.len() < most as usize;
        let backfills = scheduler.policy == Policy::Backfill
            && looks_past(scheduler.bf_max_job_test)
            && looks_past(scheduler.bf_max_job_user)
            && looks_past(scheduler.bf_max_job_part);
        let blocks = |job: &&&Job| match job.reason {
            Reason::NodesOutOfReach | Reason::NodeNotAvailable(_) | Reason::Reservation => {
                !backfills
            }
            _ => true,
        };
        let partitions = stuck
            .iter()
            .filter(blocks)
            .flat_map(|job| job.terms.partitions());
        for partition in partitions.unique() {
            let nodes = self.records.partitions[partition].nodes.iter();
            self.closed.add(&nodes.copied().collect());
        }
        self.answers.clear();
    }

    /// When the job could start in some partition, if no running job ever ended.
    fn start_of(&mut self, job: &'a Job) -> Option<Time> {
        job.terms.classes.iter().find_map(|class| {
            let partition = &self.records.partitions[class.partition];
            let usual = partition.default_time.unwrap_or(partition.max_time);
            let limit = job.time_limit.max(job.terms.time_limit.unwrap_or(usual));
            let is_closed = matches!(
                partition.state,
                PartitionState::Down | PartitionState::Inactive
            );
            if is_closed || (job.terms.classes.len() > 1 && may_bar(partition, class, limit)) {
                return None;
            }
            let question = Question {
                class: class.id,
                limit,
                reservation: job.terms.reservation.as_deref(),
                earliest: job.begin.map_or(self.now, |begin| begin.max(self.now)),
            };
            if let Some(&answer) = self.answers.get(&question) {
                return answer;
            }
            let answer = self.first_start(class, &question);
            self.answers.insert(question, answer);
            answer
        })
    }

    /// With nothing left to happen, only the start or end of a reservation changes what a job may
    /// use.
    fn first_start(&mut self, class: &Class, question: &Question<'_>) -> Option<Time> {
        let reservations = self.records.reservations.iter();
        let edges = reservations.flat_map(|reservation| [reservation.start, reservation.end]);
        let later = edges.filter(|edge| *edge > question.earliest).sorted();
        let mut times = std::iter::once(question.earliest).chain(later);
        times.find(|&start| {
            let usable = self.usable_nodes(class, question, start);
            self.fits(class, &usable)
        })
    }

    fn usable_nodes(&self, class: &Class, question: &Question<'_>, start: Time) -> Vec<NodeId> {
        let end = start + question.limit.finite().unwrap_or(YEAR);
        let mut nodes = self.records.partitions[class.partition].nodes.clone();
        nodes.retain(|&node| self.records.node(node).takes_jobs() && !self.closed.contains(node));
        for reservation in &self.records.reservations {
            if Some(reservation.name.as_str()) != question.reservation {
                if reservation.start < end && start < reservation.end {
                    nodes.retain(|&node| !reservation.covers(node));
                }
            } else if !reservation.is_active(start) {
                return Vec::new();
            } else if reservation.confines() {
                nodes.retain(|&node| reservation.covers(node));
            }
        }
        nodes
    }

    fn fits(&mut self, class: &Class, usable: &[NodeId]) -> bool {
        let only = usable.iter().copied().collect();
        let scope = Scope {
            only: Some(&only),
            ..Scope::of(Base::Free)
        };
        !usable.is_empty() && self.pool.place(class, &scope).is_some()
    }

    /// Whether every node that the job's partitions have is idle, in service and never reserved.
    /// A job that does not fit even then must give a reason other than waiting. This needs no pool,
    /// so it also catches a fault in node selection.
    fn has_whole_partitions(&self, job: &Job) -> bool {
        let is_free = |&node: &NodeId| {
            let record = self.records.node(node);
            let mut reservations = self.records.reservations.iter();
            record.takes_jobs()
                && record.jobs.is_empty()
                && record.lost_gpus.is_empty()
                && !reservations.any(|reservation| reservation.covers(node))
        };
        let mut partitions = job.terms.partitions();
        job.terms.reservation.is_none()
            && partitions.all(|id| self.records.partitions[id].nodes.iter().all(is_free))
    }
}
