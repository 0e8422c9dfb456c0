//! What a job still needs as nodes are taken for it.

use super::Offer;
use super::demand::Demand;
use crate::release::rules;

/// The counts go below zero when the nodes give more than is needed.
#[derive(Clone, Copy)]
pub(super) struct Remaining<'a> {
    demand: &'a Demand,
    pub cpus: i64,
    pub gpus: i64,
    /// The CPUs that the job may still be given.
    max_cpus: i64,
    pub nodes_taken: u32,
}

impl<'a> Remaining<'a> {
    /// `nodes` is how many the job is to get.
    pub fn of(demand: &'a Demand, nodes: u32) -> Self {
        let cpus_per_gpu = demand.cpus_per_gpu.unwrap_or(0);
        let max_cpus = demand
            .min_cpus
            .max(cpus_per_gpu.saturating_mul(demand.gpus.total))
            .max(demand.min_gpu_cpus_per_node().saturating_mul(nodes));
        Self {
            demand,
            cpus: demand.min_cpus.into(),
            gpus: demand.gpus.total.into(),
            max_cpus: max_cpus.into(),
            nodes_taken: 0,
        }
    }

    /// The CPUs that the next node may give, if that is less than it offers.
    ///
    /// Slurm fills the first nodes, and keeps back only a core for each node that the job must still
    /// find. So `-N2 -n16` has 14 CPUs on one node and 2 on the other (`recordings/22.05.8/xeon:7`).
    pub fn limit(&self, offer: &Offer) -> Option<u32> {
        let demand = self.demand;
        let later_nodes = demand.min_nodes.saturating_sub(self.nodes_taken + 1);
        let most = self.max_cpus - i64::from(later_nodes) * i64::from(offer.reserve);
        if demand.whole_nodes || i64::from(offer.cpus) <= most {
            return None;
        }
        let for_gpus = if offer.gpu_cpus > 0 && demand.release.has(rules::GPUS_FOLLOW_CPUS) {
            offer.gpu_cpus
        } else {
            demand.min_gpu_cpus_per_node()
        };
        let least = demand.min_cpus_per_node.max(for_gpus);
        Some(least.max(most.max(0) as u32))
    }

    pub fn take_node(&mut self, cpus: u32, gpus: u32) {
        self.cpus -= i64::from(cpus);
        self.max_cpus -= i64::from(cpus);
        self.gpus -= i64::from(gpus);
        self.nodes_taken += 1;
    }

    /// Whether the job has its CPUs and GPUs, on at least that many nodes.
    pub fn is_met_with(&self, nodes: u32) -> bool {
        self.nodes_taken >= nodes && self.cpus <= 0 && self.gpus <= 0
    }
}
