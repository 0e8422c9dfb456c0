//! Backfill's view of the future: when nodes come free, and which are planned for blocked jobs.
//!
//! Slurm's backfill takes the blocked jobs in order of priority. It finds the earliest start of each
//! if every running job lasts until its limit, and keeps those whole nodes for it for that time. Its
//! manual calls that a backfill reservation, and here it is a *booking*, to tell it from the
//! reservations that `scontrol` makes. The transcripts `sched-backfill*` show the planned starts and
//! nodes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, btree_set};
use std::iter::Peekable;
use std::ops::{Bound, Range};
use std::time::Duration;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::{JobId, NodeId, Time};
use crate::records::{Class, ClassId, NodeRanges, Records, Reservation, Run};
use crate::select::{Base, Pool, Scope, StateId};

/// Running jobs by the time at which their limits end them. That is `Time::MAX` for a job without one.
pub type Ends = BTreeSet<(Time, JobId)>;

/// The ends that a sweep has yet to reach.
type UnseenEnds<'a> = Peekable<btree_set::Range<'a, (Time, JobId)>>;

/// Slurm takes jobs that end within this time of each other to end together, and so picks among all
/// their nodes (the transcript `sched-backfill-together`).
const TOGETHER: Duration = Duration::from_secs(30);
/// This bounds the cost of that on a large cluster, where Slurm has a bound of its own.
const MOST_TOGETHER: u32 = 32;

/// All that planning needs to know of a pending job.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub class: &'a Class,
    pub duration: Duration,
    pub reservation: Option<&'a Reservation>,
}

/// Candidates with the same key have the same openings.
#[derive(PartialEq, Eq, Hash)]
struct SweepKey {
    class: ClassId,
    duration: Duration,
    reservation: Option<String>,
}

/// The times at which nodes may have room for like candidates. It serves them all, so that each
/// opening is seen once in a pass.
#[derive(Default)]
struct Sweep {
    openings: BinaryHeap<Reverse<(Time, NodeId)>>,
    /// The last of [`Ends`] whose nodes are among the openings.
    last_end: Option<(Time, JobId)>,
    /// How many of `Planner::started` are among them.
    started: usize,
    /// A candidate found no start within the window, so no later one will.
    is_hopeless: bool,
}

/// A node that is free for a candidate.
struct OpenNode {
    since: Time,
    state: StateId,
    cpus: u32,
}

/// The nodes that a search has found so far.
#[derive(Default)]
struct OpenNodes {
    nodes: BTreeMap<NodeId, OpenNode>,
    cpus: u64,
}

pub struct Plan {
    pub start: Time,
    pub nodes: Vec<NodeId>,
}

/// The plan of one pass.
pub struct Planner {
    now: Time,
    /// The end of `bf_window`.
    horizon: Time,
    resolution: Duration,
    bookings: FxHashMap<NodeId, SmallVec<[Range<Time>; 1]>>,
    /// The first booking of each node that has room now.
    booked_with_room: BTreeMap<NodeId, Time>,
    /// The ends of the jobs that this pass has started.
    started: Vec<(Time, NodeId)>,
    sweeps: FxHashMap<SweepKey, Sweep>,
}

impl Planner {
    pub fn new(now: Time, window: Duration, resolution: Duration) -> Self {
        Self {
            now,
            horizon: now + window,
            resolution,
            bookings: FxHashMap::default(),
            booked_with_room: BTreeMap::new(),
            started: Vec::new(),
            sweeps: FxHashMap::default(),
        }
    }

    /// The nodes with room that a job must leave alone if it would run until `end`.
    pub fn booked_before(&self, end: Time) -> NodeRanges {
        let booked = self
            .booked_with_room
            .iter()
            .filter(|(_, start)| **start < end);
        booked.map(|(node, _)| *node).collect()
    }

    pub fn first_booking(&self, nodes: &[NodeId]) -> Option<Time> {
        let starts = nodes
            .iter()
            .filter_map(|node| self.booked_with_room.get(node));
        starts.min().copied()
    }

    pub fn note_start(&mut self, run: &Run, end: Time) {
        self.started
            .extend(run.nodes.iter().map(|&node| (end, node)));
    }

    /// Books whole nodes, for a span that is widened to multiples of `bf_resolution`.
    pub fn book(&mut self, plan: &Plan, duration: Duration, pool: &Pool) {
        let from = plan
            .start
            .tick_after(self.resolution)
            .earlier_by(self.resolution);
        let until = (plan.start + duration).tick_from(self.resolution);
        for &node in &plan.nodes {
            let spans = self.bookings.entry(node).or_default();
            spans.insert(spans.partition_point(|span| span.start < from), from..until);
            if pool.has_room(node) {
                self.booked_with_room.insert(node, spans[0].start);
            }
        }
    }

    /// The earliest start within the window, if every running job lasts until its limit.
    pub fn earliest(
        &mut self,
        job: Candidate<'_>,
        pool: &mut Pool,
        ends: &Ends,
        records: &Records,
    ) -> Option<Plan> {
        let key = SweepKey {
            class: job.class.id,
            duration: job.duration,
            reservation: job.reservation.map(|own| own.name.clone()),
        };
        let mut sweep = self
            .sweeps
            .remove(&key)
            .unwrap_or_else(|| Sweep::new(pool.nodes_with_room(job.class), self.now));
        sweep
            .openings
            .extend(self.started[sweep.started..].iter().copied().map(Reverse));
        sweep.started = self.started.len();
        let mut open = OpenNodes::default();
        let mut plan = None;
        if !sweep.is_hopeless {
            plan = self.search(job, &mut sweep, &mut open, pool, ends, records);
        }
        sweep.is_hopeless = plan.is_none();
        // The next such candidate looks at these nodes again, with this one's booking in place.
        for (node, OpenNode { since, .. }) in open.nodes {
            sweep.add(since, node);
        }
        self.sweeps.insert(key, sweep);
        plan
    }

    /// Goes through the openings in order of time, until the nodes that are open hold the job.
    fn search(
        &self,
        job: Candidate<'_>,
        sweep: &mut Sweep,
        open: &mut OpenNodes,
        pool: &mut Pool,
        ends: &Ends,
        records: &Records,
    ) -> Option<Plan> {
        let unseen = sweep.last_end.map_or(Bound::Unbounded, Bound::Excluded);
        let ends = &mut ends.range((unseen, Bound::Unbounded)).peekable();
        let mut has_failed = false;
        // The last end that goes together with the one that first made room.
        let mut together_until = None;
        let mut taken_together = 0;
        loop {
            let (time, node) = sweep.next(ends, records)?;
            if time > self.horizon {
                return None;
            }
            let time = time.max(self.now);
            let gap = self.next_gap(node, time, job, records);
            if gap > time {
                sweep.add(gap, node);
            } else {
                open.look_at(node, time, job.class, pool, records);
            }
            if !open.may_hold(job.class) {
                continue;
            }
            // After a failure, wait for the last opening of the instant, so that the cost does not
            // go by the square of the nodes.
            if has_failed && sweep.has_opening_by(time) {
                continue;
            }
            if time > self.now && taken_together < MOST_TOGETHER {
                let until = *together_until.get_or_insert((time + TOGETHER).min(self.horizon));
                if sweep
                    .peek(ends, records)
                    .is_some_and(|(next, _)| next <= until)
                {
                    taken_together += 1;
                    continue;
                }
            }
            self.put_back_booked(open, time, job, sweep, records);
            let supposing: Vec<_> = open
                .nodes
                .iter()
                .map(|(node, it)| (*node, it.state))
                .collect();
            let scope = Scope {
                supposing: &supposing,
                ..Scope::of(Base::Nothing)
            };
            if let Some(placement) = pool.place(job.class, &scope) {
                return Some(Plan {
                    start: time,
                    nodes: placement.nodes,
                });
            }
            has_failed = !open.nodes.is_empty();
            together_until = None;
        }
    }

    /// A node that was open earlier may be booked by the time that the job would now end.
    fn put_back_booked(
        &self,
        open: &mut OpenNodes,
        start: Time,
        job: Candidate<'_>,
        sweep: &mut Sweep,
        records: &Records,
    ) {
        open.nodes.retain(|&node, it| {
            let gap = self.next_gap(node, start, job, records);
            if gap > start {
                sweep.add(gap, node);
                open.cpus -= u64::from(it.cpus);
            }
            gap == start
        });
    }

    /// The first time from `from` at which bookings and reservations leave a node to the job for its
    /// whole duration.
    fn next_gap(&self, node: NodeId, from: Time, job: Candidate<'_>, records: &Records) -> Time {
        let mut start = from;
        if let Some(own) = job.reservation {
            if from >= own.end || (own.confines() && !own.covers(node)) {
                return Time::MAX;
            }
            start = from.max(own.start);
        }
        let booked = self.bookings.get(&node).map_or(&[][..], |spans| spans);
        let reserves_node = |other: &&Reservation| {
            other.covers(node) && job.reservation.is_none_or(|own| !own.covers(node))
        };
        let first_in_the_way = |start: Time| {
            let overlaps =
                |span: &Range<Time>| span.start < start + job.duration && start < span.end;
            booked
                .iter()
                .find(|span| overlaps(span))
                .cloned()
                .or_else(|| {
                    let mut reserved = records.reservations.iter().filter(reserves_node);
                    reserved.find_map(|other| {
                        other
                            .turns(self.horizon + job.duration, &records.calendar)
                            .find(overlaps)
                    })
                })
        };
        while let Some(span) = first_in_the_way(start) {
            start = span.end;
            if start > self.horizon {
                break;
            }
        }
        start
    }
}

impl OpenNodes {
    /// Adds a node with what is free on it at `time`, if that is of any use to the class.
    fn look_at(
        &mut self,
        node: NodeId,
        time: Time,
        class: &Class,
        pool: &mut Pool,
        records: &Records,
    ) {
        if !records.node(node).is_available() || class.excluded.contains(node) {
            return;
        }
        let free = pool.free_with(node, records, |other| other.until > time);
        let state = pool.state(node, free);
        let Some(offer) = pool.offer(class, state) else {
            return;
        };
        self.cpus += u64::from(offer.cpus);
        if let Some(before) = self.nodes.insert(
            node,
            OpenNode {
                since: time,
                state,
                cpus: offer.cpus,
            },
        ) {
            self.cpus -= u64::from(before.cpus);
        }
    }

    /// A test by counting, which spares most searches for a placement.
    fn may_hold(&self, class: &Class) -> bool {
        self.nodes.len() >= class.demand.min_nodes as usize
            && self.cpus >= u64::from(class.demand.min_cpus)
            && class
                .required
                .iter()
                .all(|node| self.nodes.contains_key(&node))
    }
}

impl Sweep {
    fn new(with_room: Vec<NodeId>, now: Time) -> Self {
        let openings = with_room.into_iter().map(|node| Reverse((now, node)));
        Self {
            openings: openings.collect(),
            ..Self::default()
        }
    }

    fn add(&mut self, time: Time, node: NodeId) {
        self.openings.push(Reverse((time, node)));
    }

    /// Whether one of the openings that are already listed comes by then.
    fn has_opening_by(&self, time: Time) -> bool {
        self.openings
            .peek()
            .is_some_and(|Reverse((next, _))| *next <= time)
    }

    fn next(&mut self, ends: &mut UnseenEnds, records: &Records) -> Option<(Time, NodeId)> {
        let next = self.peek(ends, records)?;
        self.openings.pop();
        Some(next)
    }

    /// The ends of running jobs become openings only when the sweep reaches them.
    fn peek(&mut self, ends: &mut UnseenEnds, records: &Records) -> Option<(Time, NodeId)> {
        while let Some(&&(end, job)) = ends.peek() {
            let is_later = self
                .openings
                .peek()
                .is_some_and(|Reverse((first, _))| *first < end);
            if is_later || end == Time::MAX {
                break;
            }
            for &node in records.jobs[job].nodes() {
                self.add(end, node);
            }
            self.last_end = ends.next().copied();
        }
        self.openings.peek().map(|Reverse(opening)| *opening)
    }
}
