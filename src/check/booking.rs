//! What jobs hold on each node.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Checker, name, require};
use crate::base::JobId;
use crate::config::InitialState;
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
    /// The node's index in the job.
    index: u32,
    pub suspended: bool,
}

impl Node {
    pub fn new(state: InitialState) -> Self {
        Self {
            tenants: SmallVec::new(),
            completing: 0,
            in_service: state == InitialState::Idle,
        }
    }

    /// Whether the job was there.
    pub fn vacate(&mut self, job: JobId) -> bool {
        let index = self.tenants.iter().position(|tenant| tenant.job == job);
        if let Some(index) = index {
            self.tenants.remove(index);
        }
        index.is_some()
    }
}

impl Tenant {
    fn held(&self) -> &Resources {
        &self.shares[self.index as usize].held
    }
}

impl Checker {
    /// A suspended job gives up its cores, and keeps the rest.
    pub(super) fn book(&mut self, run: &Run, overlap: Option<Overlap>) {
        let job = run.id.job;
        for ((index, &id), Share { held, .. }) in (0..).zip(&run.nodes).zip(run.shares.iter()) {
            let node = &mut self.nodes[id.index()];
            let kind = self.config.kind(id);
            let name = name(&self.config, id);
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
                let other = tenant.job;
                let theirs = tenant.held();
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
                index,
                suspended: false,
            });
            let all = || node.tenants.iter().map(Tenant::held);
            let memory: u64 = all().map(|held| held.memory_mb).sum();
            let most = kind.usable_memory_mb();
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
}
