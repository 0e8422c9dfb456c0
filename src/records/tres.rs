//! The trackable resources that a job asks for or holds, and what they are billed at.
//!
//! These count every GRES and licence. What Slurm shows is only those of `AccountingStorageTRES`.

use super::Records;
use super::run::Run;
use super::terms::Terms;
use crate::base::{NodeId, PartitionId, Resource, Tres};
use crate::config::{Config, Memory, NodeKind};
use crate::placement::job::{Demand, Share};

impl Records {
    /// What `tres` costs in a second. Usage grows by all of it, and `billing=` drops the fraction.
    pub fn bill(&self, partition: PartitionId, tres: &Tres) -> f64 {
        let billing = self.config.settings.priority.billing;
        self.partitions[partition]
            .billing_weights
            .bill(tres, billing)
    }

    /// The least that a job can get in `partition`.
    pub fn tres_asked(&self, terms: &Terms, partition: PartitionId, demand: &Demand) -> Tres {
        let cpus = u64::from(demand.min_cpus);
        let nodes = u64::from(demand.min_nodes);
        let gpus = u64::from(demand.min_gpus);
        let memory = match demand.memory {
            Some(Memory::PerCpu(size)) if size > 0 => size.saturating_mul(cpus),
            Some(Memory::PerGpu(size)) if size > 0 => size.saturating_mul(gpus),
            Some(Memory::PerNode(size)) if size > 0 => size.saturating_mul(nodes),
            // It wants all of each node, and Slurm takes the partition's first node for the size.
            _ => match self.partitions[partition].nodes.first() {
                Some(&node) => self.config.kind(node).memory_mb.saturating_mul(nodes),
                None => 0,
            },
        };
        let mut tres = basics(cpus, memory, nodes);
        let shape = &demand.shape;
        let of_gpus = [
            &shape.gpus,
            &shape.gpus_per_node,
            &shape.gpus_per_socket,
            &shape.gpus_per_task,
        ];
        for gres in shape.gres.iter().chain(of_gpus.into_iter().flatten()) {
            let count = if gres.is_gpu() {
                gpus
            } else {
                gres.count.saturating_mul(nodes)
            };
            tres.set(Resource::gres(&gres.name, None), count);
            tres.set(Resource::gres(&gres.name, gres.model.as_deref()), count);
        }
        self.with_licenses_and_bill(tres, terms, partition)
    }

    /// What a job has with `shares` of `nodes`.
    pub fn tres_held(
        &self,
        terms: &Terms,
        partition: PartitionId,
        nodes: &[NodeId],
        shares: &[Share],
    ) -> Tres {
        let mut tres = basics(0, 0, nodes.len() as u64);
        for (&node, share) in nodes.iter().zip(shares) {
            tres.add(&tres_of_share(self.config.kind(node), share));
        }
        self.with_licenses_and_bill(tres, terms, partition)
    }

    pub fn tres_of_run(&self, run: &Run) -> Tres {
        self.tres_held(&run.terms, run.partition, &run.nodes, &run.shares)
    }

    /// All of a partition's nodes, with all the cluster's licences.
    pub fn tres_of_partition(&self, partition: PartitionId) -> Tres {
        let nodes = &self.partitions[partition].nodes;
        let mut tres = tres_of_nodes(&self.config, nodes);
        tres.set(Resource::Node, nodes.len() as u64);
        for license in self.licenses.iter() {
            tres.set(
                Resource::License(license.name.as_str().into()),
                license.total.into(),
            );
        }
        tres.set(Resource::Billing, self.bill(partition, &tres) as u64);
        tres
    }

    /// A node is billed at the most that any of its partitions with weights would ask for it.
    pub fn tres_of_node(&self, node: NodeId) -> Tres {
        let mut tres = tres_of_nodes(&self.config, &[node]);
        let mut dearest = 0;
        for (id, partition) in self.partitions.with_ids() {
            if !partition.billing_weights.is_empty() && partition.nodes.contains(&node) {
                dearest = dearest.max(self.bill(id, &tres) as u64);
            }
        }
        if dearest == 0 {
            dearest = tres.amount(&Resource::Cpu);
        }
        tres.set(Resource::Billing, dearest);
        tres
    }

    fn with_licenses_and_bill(
        &self,
        mut tres: Tres,
        terms: &Terms,
        partition: PartitionId,
    ) -> Tres {
        for request in &terms.licenses {
            let name = self.licenses[request.id].name.as_str();
            tres.set(Resource::License(name.into()), request.count.into());
        }
        tres.set(Resource::Billing, self.bill(partition, &tres) as u64);
        tres
    }
}

fn basics(cpus: u64, memory_mb: u64, nodes: u64) -> Tres {
    Tres::from_iter([
        (Resource::Cpu, cpus),
        (Resource::Memory, memory_mb),
        (Resource::Node, nodes),
    ])
}

fn tres_of_nodes(config: &Config, nodes: &[NodeId]) -> Tres {
    let mut tres = Tres::default();
    for &node in nodes {
        let kind = config.kind(node);
        tres.add(&basics(kind.usable_cpus().into(), kind.memory_mb, 0));
        for gres in &kind.gres {
            add_gres(&mut tres, &gres.name, gres.model.as_deref(), gres.count);
        }
    }
    tres
}

/// The CPUs, memory and GRES in a share of a node.
pub fn tres_of_share(kind: &NodeKind, share: &Share) -> Tres {
    let mut tres = basics(share.cpus.into(), share.held.memory_mb, 0);
    for gpu in share.held.gpus.iter() {
        add_gres(
            &mut tres,
            "gpu",
            kind.gpus[gpu as usize].model.as_deref(),
            1,
        );
    }
    for (gres, &count) in kind.gres.iter().zip(&share.held.gres) {
        if gres.name != "gpu" || kind.gpus.is_empty() {
            add_gres(&mut tres, &gres.name, gres.model.as_deref(), count);
        }
    }
    tres
}

/// One with a model counts under its plain name too.
pub fn add_gres(tres: &mut Tres, name: &str, model: Option<&str>, count: u64) {
    let both = [Resource::gres(name, None), Resource::gres(name, model)];
    tres.add(&both.into_iter().map(|resource| (resource, count)).collect());
}
