//! The nodes that one job may have at one moment of a pass.

use rustc_hash::FxHashSet;

use super::super::parts::{Cx, Parts, Reserved};
use crate::base::Bits;
use crate::records::{Class, Job, NodeRanges};
use crate::schedule::overlap::{Applicant, Room};
use crate::select::{Base, Pool, Scope};

/// What a pass keeps for jobs that are ahead in the queue.
#[derive(Default)]
pub struct Closed {
    pub partitions: Bits,
    pub nodes: NodeRanges,
    pub reservations: Vec<String>,
}

pub struct Reach<'a> {
    closed: &'a Closed,
    reserved: &'a Reserved,
    /// What reservations and jobs ahead keep, however idle it is.
    kept: NodeRanges,
    /// That, and the nodes that belong to other users for now.
    barred: NodeRanges,
    /// That, and the nodes of which it may have only some cores.
    not_whole: NodeRanges,
}

impl<'a> Reach<'a> {
    pub fn new(
        parts: &Parts,
        cx: &Cx,
        job: &Job,
        class: &Class,
        closed: &'a Closed,
        reserved: &'a Reserved,
    ) -> Self {
        let kept = reserved.barred.union(&closed.nodes);
        let barred = kept.union(&parts.nodes.of_other_users(job, class, &cx.records));
        let not_whole = barred.union(&reserved.in_part.iter().map(|(node, _)| *node).collect());
        Self {
            closed,
            reserved,
            kept,
            barred,
            not_whole,
        }
    }

    fn without<'s>(&'s self, barred: &'s NodeRanges) -> Scope<'s> {
        let partitions = &self.closed.partitions;
        Scope {
            barred,
            closed: (!partitions.is_empty()).then_some(partitions),
            only: self.reserved.only.as_ref(),
            ..Scope::of(Base::Free)
        }
    }

    /// What it could have if no other job ran.
    pub fn when_idle(&self) -> Scope<'_> {
        self.without(&self.kept)
    }

    /// Where it may share cores with other jobs, or preempt them.
    pub fn whole_nodes(&self) -> Scope<'_> {
        self.without(&self.not_whole)
    }

    /// Idle cores with the features of `--prefer` come first, then other idle cores, and then busy
    /// ones that the job may share.
    pub fn find_room(&self, cx: &Cx, job: &Job, class: &Class, pool: &mut Pool) -> Option<Room> {
        let idle = Scope {
            supposing: &self.reserved.in_part,
            ..self.without(&self.barred)
        };
        if let Some(preferred) = &class.preferred
            && let Some(placement) = pool.place(preferred, &idle)
        {
            return Some(Room {
                is_preferred: true,
                ..Room::new(placement)
            });
        }
        if let Some(placement) = pool.place(class, &idle) {
            return Some(Room::new(placement));
        }
        let applicant = Applicant {
            job,
            class,
            now: cx.now,
        };
        applicant.place_without(
            &FxHashSet::default(),
            pool,
            &self.whole_nodes(),
            &cx.records,
        )
    }
}
