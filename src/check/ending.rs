//! What must hold when a run is over.

use itertools::Itertools;

use super::jobs::Phase;
use super::{Checker, name, require};
use crate::base::{RunId, Time};
use crate::records::Records;

impl Checker {
    /// `ran_dry` says that the run stopped for want of anything to do. Progress is demanded only
    /// then, and only if every fault has been healed.
    pub fn finish(&mut self, now: Time, records: &Records, ran_dry: bool) {
        self.findings.now = now;
        self.compare_nodes(records);
        if ran_dry && self.faults == 0 {
            self.demand_ends();
            self.demand_starts(records);
        }
    }

    fn compare_nodes(&mut self, records: &Records) {
        for (id, node) in self.config.node_ids().zip(&self.nodes) {
            let record = records.node(id);
            let name = name(&self.config, id);
            let agrees = record.completing == node.completing
                && record.jobs.len() == node.tenants.len()
                && node
                    .tenants
                    .iter()
                    .all(|tenant| record.jobs.contains(&tenant.job));
            require!(
                self,
                ResourcesReturn,
                agrees,
                "the controller's list of jobs on {name} is not what events say"
            );
        }
    }

    /// A job may run for ever, but not without a script, and none may be completing for ever.
    fn demand_ends(&mut self) {
        for (id @ RunId { job, .. }, running) in self.runs.iter().sorted_by_key(|(id, _)| **id) {
            if let Phase::Completing { nodes, .. } = &running.phase {
                let nodes = self.config.hostlist(nodes);
                require!(
                    self,
                    ResourcesReturn,
                    false,
                    "job {job} is completing on {nodes} for ever"
                );
            } else {
                let is_alive = running.run.spec.script.is_none() || self.daemons.contains_key(id);
                require!(
                    self,
                    JobsEnd,
                    is_alive,
                    "job {job} is running for ever, with no process on any node"
                );
            }
        }
        for id in self
            .daemons
            .keys()
            .filter(|id| !self.runs.contains_key(id))
            .sorted()
        {
            require!(
                self,
                ResourcesReturn,
                false,
                "job {} is gone, but a step of it is still on a node",
                id.job
            );
        }
    }
}
