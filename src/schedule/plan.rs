//! Backfill's view of the future: when nodes come free, and which are booked for blocked jobs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::{Bound, Range};
use std::time::Duration;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Base, NodeRanges, Pool, Scope};
use crate::base::{JobId, NodeId, Time};
use crate::records::{Records, Run};

/// Running jobs by the time at which their limits end them. That is `Time::MAX` for a job without one.
pub type Ends = BTreeSet<(Time, JobId)>;

/// Slurm takes jobs that end within this time of each other to end together, and so picks among all their nodes.
const TOGETHER: Duration = Duration::from_secs(30);
/// It bounds the cost of that on a large cluster, where Slurm has a bound of its own.
const MOST_TOGETHER: u32 = 32;

/// All that planning needs to know of a pending job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub class: usize,
    pub duration: Duration,
    /// A place in `Records::reservations`.
    pub reservation: Option<usize>,
}

/// The times at which nodes may have room for like candidates. It serves them all, so each opening is seen once.
#[derive(Default)]
struct Sweep {
    openings: BinaryHeap<Reverse<(Time, NodeId)>>,
    /// The last of [`Ends`] whose nodes are among the openings, and how many of `Planner::started` are.
    last_end: Option<(Time, JobId)>,
    started: usize,
    hopeless: bool,
}

/// The plan of one pass.
pub struct Planner {
    now: Time,
    horizon: Time,
    resolution: Duration,
    bookings: FxHashMap<NodeId, SmallVec<[Range<Time>; 1]>>,
    /// The first booking of each node that has room now.
    booked_with_room: BTreeMap<NodeId, Time>,
    /// The ends of jobs that this pass has started.
    started: Vec<(Time, NodeId)>,
    sweeps: FxHashMap<Candidate, Sweep>,
}

/// A node that is free for a candidate from `since`.
struct Found {
    since: Time,
    state: u32,
    cpus: u32,
}

impl Planner {
    pub fn new(now: Time, window: Duration, resolution: Duration) -> Self {
        let (bookings, booked_with_room, started, sweeps) = Default::default();
        Self {
            now,
            horizon: now + window,
            resolution,
            bookings,
            booked_with_room,
            started,
            sweeps,
        }
    }

    /// The nodes with room that a job must leave alone if it would run until `end`.
    pub fn booked_before(&self, end: Time) -> NodeRanges {
        self.booked_with_room
            .iter()
            .filter(|(_, start)| **start < end)
            .map(|(node, _)| *node)
            .collect()
    }

    pub fn first_booking(&self, nodes: &[NodeId]) -> Option<Time> {
        nodes
            .iter()
            .filter_map(|node| self.booked_with_room.get(node))
            .min()
            .copied()
    }

    pub fn note_start(&mut self, run: &Run, end: Time) {
        self.started
            .extend(run.nodes.iter().map(|&node| (end, node)));
    }

    /// Books whole nodes, for a span that is widened to the resolution.
    pub fn book(&mut self, nodes: &[NodeId], start: Time, duration: Duration, pool: &Pool) {
        let from = start
            .tick_after(self.resolution)
            .earlier_by(self.resolution);
        let until = (start + duration).tick_from(self.resolution);
        for &node in nodes {
            let spans = self.bookings.entry(node).or_default();
            spans.insert(spans.partition_point(|span| span.start < from), from..until);
            if pool.has_room(node) {
                self.booked_with_room.insert(node, spans[0].start);
            }
        }
    }

    /// The earliest start within the window, and its nodes, if every running job lasts until its limit.
    pub fn earliest(
        &mut self,
        job: Candidate,
        pool: &mut Pool,
        ends: &Ends,
        records: &Records,
    ) -> Option<(Time, Vec<NodeId>)> {
        let mut sweep = self.sweeps.remove(&job).unwrap_or_else(|| {
            let openings = pool
                .nodes_with_room(job.class)
                .into_iter()
                .map(|node| Reverse((self.now, node)))
                .collect();
            Sweep {
                openings,
                ..Sweep::default()
            }
        });
        sweep
            .openings
            .extend(self.started[sweep.started..].iter().copied().map(Reverse));
        sweep.started = self.started.len();
        let mut found = BTreeMap::new();
        let plan = if sweep.hopeless {
            None
        } else {
            self.search(job, &mut sweep, &mut found, pool, ends, records)
        };
        sweep.hopeless = plan.is_none();
        sweep.openings.extend(
            found
                .into_iter()
                .map(|(node, Found { since, .. })| Reverse((since, node))),
        );
        self.sweeps.insert(job, sweep);
        plan
    }

    fn search(
        &self,
        job: Candidate,
        sweep: &mut Sweep,
        found: &mut BTreeMap<NodeId, Found>,
        pool: &mut Pool,
        ends: &Ends,
        records: &Records,
    ) -> Option<(Time, Vec<NodeId>)> {
        let demand = pool.class(job.class).demand.clone();
        let (mut cpus, mut failed_with) = (0_u64, 0);
        // The last end that goes with the one that first made room, and how many openings have been added since.
        let (mut together_until, mut added) = (None, 0);
        loop {
            let (time, node) = sweep
                .next(ends, records)
                .filter(|(time, _)| *time <= self.horizon)?;
            let time = time.max(self.now);
            let gap = self.next_gap(node, time, job, records);
            if gap > time {
                sweep.openings.push(Reverse((gap, node)));
            } else if records.node(node).is_available()
                && !pool.class(job.class).excluded.contains(node)
            {
                let state = pool.state(
                    node,
                    pool.free_with(node, records, |other| other.until > time),
                );
                if let Some(offer) = pool.offer(job.class, state) {
                    let before = found.insert(
                        node,
                        Found {
                            since: time,
                            state,
                            cpus: offer.cpus,
                        },
                    );
                    cpus = cpus + u64::from(offer.cpus)
                        - before.map_or(0, |before| u64::from(before.cpus));
                }
            }
            // After a failure, wait for the last opening of the instant, so that the cost does not go by the square.
            let enough =
                found.len() >= demand.min_nodes as usize && cpus >= u64::from(demand.min_cpus);
            let more_now = failed_with > 0
                && sweep
                    .openings
                    .peek()
                    .is_some_and(|Reverse((next, _))| *next <= time);
            if !enough
                || more_now
                || !pool
                    .class(job.class)
                    .required
                    .iter()
                    .all(|node| found.contains_key(&node))
            {
                continue;
            }
            if time > self.now && added < MOST_TOGETHER {
                let until = *together_until.get_or_insert((time + TOGETHER).min(self.horizon));
                if sweep
                    .peek(ends, records)
                    .is_some_and(|(next, _)| next <= until)
                {
                    added += 1;
                    continue;
                }
            }
            found.retain(|&node, found| {
                let gap = self.next_gap(node, time, job, records);
                if gap > time {
                    sweep.openings.push(Reverse((gap, node)));
                    cpus -= u64::from(found.cpus);
                }
                gap == time
            });
            let supposing: Vec<_> = found
                .iter()
                .map(|(node, found)| (*node, found.state))
                .collect();
            match pool.place(
                job.class,
                &Scope {
                    supposing: &supposing,
                    ..Scope::of(Base::Nothing)
                },
            ) {
                Some(placement) => return Some((time, placement.nodes)),
                None => (failed_with, together_until) = (found.len(), None),
            }
        }
    }

    /// The first time from `from` at which bookings and reservations leave a node to the job for its whole duration.
    fn next_gap(&self, node: NodeId, from: Time, job: Candidate, records: &Records) -> Time {
        let mut start = match job.reservation.map(|index| &records.reservations[index]) {
            Some(own) if own.covers(node) && from < own.end => from.max(own.start),
            Some(_) => return Time::MAX,
            None => from,
        };
        let reserved = records
            .reservations
            .iter()
            .filter(|other| job.reservation.is_none() && other.covers(node));
        let taken = self
            .bookings
            .get(&node)
            .into_iter()
            .flatten()
            .cloned()
            .chain(reserved.map(|other| other.start..other.end));
        while let Some(span) = taken
            .clone()
            .find(|span| span.start < start + job.duration && start < span.end)
        {
            start = span.end;
        }
        start
    }
}

impl Sweep {
    fn next(&mut self, ends: &Ends, records: &Records) -> Option<(Time, NodeId)> {
        self.peek(ends, records)
            .inspect(|_| _ = self.openings.pop())
    }

    fn peek(&mut self, ends: &Ends, records: &Records) -> Option<(Time, NodeId)> {
        for &(end, job) in ends.range((
            self.last_end.map_or(Bound::Unbounded, Bound::Excluded),
            Bound::Unbounded,
        )) {
            if end == Time::MAX
                || self
                    .openings
                    .peek()
                    .is_some_and(|Reverse((first, _))| *first < end)
            {
                break;
            }
            self.openings.extend(
                records.jobs[job]
                    .nodes()
                    .iter()
                    .map(|&node| Reverse((end, node))),
            );
            self.last_end = Some((end, job));
        }
        self.openings.peek().map(|Reverse(opening)| *opening)
    }
}
