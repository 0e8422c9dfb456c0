//! What jobs hold on each node.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Checker, name, require};
use crate::base::{JobId, NodeId};
use crate::placement::job::{Resources, Share};
use crate::records::{Overlap, Run};

pub(super) struct Node {
    pub tenants: SmallVec<[Tenant; 1]>,
    /// The ended jobs that it has yet to report.
    pub completing: u32,
    pub in_service: bool,
}

pub(super) struct Tenant {
    pub job: JobId,
    shares: Arc<[Share]>,
    place: u32,
    suspended: bool,
}

impl Node {
    pub fn new(in_service: bool) -> Self {
        Self {
            tenants: SmallVec::new(),
            completing: 0,
            in_service,
        }
    }

    /// Whether the job was there.
    pub fn vacate(&mut self, job: JobId) -> bool {
        self.tenants
            .iter()
            .position(|tenant| tenant.job == job)
            .map(|place| self.tenants.remove(place))
            .is_some()
    }
}

impl Tenant {
    fn held(&self) -> &Resources {
        &self.shares[self.place as usize].held
    }
}

impl Checker {
    /// A suspended job gives up its cores, and keeps the rest.
    pub(super) fn book(&mut self, run: &Run, overlap: Option<Overlap>) {
        let job = run.id.job;
        for ((place, &id), Share { held, .. }) in (0..).zip(&run.nodes).zip(run.shares.iter()) {
            let (node, kind, name) = (
                &mut self.nodes[id.index()],
                self.config.kind(id),
                name(&self.config, id),
            );
            require!(
                self,
                LegalStates,
                node.in_service,
                "job {job} started on {name}, which is out of service"
            );
            require!(
                self,
                LegalStates,
                node.completing == 0,
                "job {job} started on {name}, which is completing"
            );
            for tenant in &node.tenants {
                let (other, theirs) = (tenant.job, tenant.held());
                let cores_are_free =
                    tenant.suspended || overlap.is_some() || !held.cores.intersects(&theirs.cores);
                require!(
                    self,
                    NoDoubleBooking,
                    cores_are_free,
                    "jobs {other} and {job} hold the same core of {name}"
                );
                let gpus_are_free = !held.gpus.intersects(&theirs.gpus);
                require!(
                    self,
                    NoDoubleBooking,
                    gpus_are_free,
                    "jobs {other} and {job} hold the same GPU of {name}"
                );
            }
            node.tenants.push(Tenant {
                job,
                shares: run.shares.clone(),
                place,
                suspended: false,
            });
            let all = || node.tenants.iter().map(Tenant::held);
            let (memory, most) = (
                all().map(|held| held.memory_mb).sum::<u64>(),
                kind.usable_memory_mb(),
            );
            require!(
                self,
                NoDoubleBooking,
                memory <= most,
                "with job {job}, {memory} of {name}'s {most} MB are held"
            );
            for (index, gres) in kind.gres.iter().enumerate().take(held.gres.len()) {
                let fits = all().filter_map(|held| held.gres.get(index)).sum::<u64>() <= gres.count;
                require!(
                    self,
                    NoDoubleBooking,
                    fits,
                    "with job {job}, more {} is held than {name} has",
                    gres.name
                );
            }
        }
    }

    pub(super) fn mark_suspended(&mut self, job: JobId, nodes: &[NodeId], suspended: bool) {
        for node in nodes {
            let tenants = self.nodes[node.index()].tenants.iter_mut();
            tenants
                .filter(|tenant| tenant.job == job)
                .for_each(|tenant| tenant.suspended = suspended);
        }
    }
}
