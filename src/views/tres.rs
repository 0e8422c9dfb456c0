//! Counts the trackable resources of runs, steps and nodes.

use crate::base::{Bits, NodeId};
use crate::base::{Resource, Tres};
use crate::config::{Config, Gres, NodeKind};
use crate::placement::job::Share;
use crate::records::Run;

/// How much of one of a node's GRES is in use.
pub struct GresUse<'a> {
    pub gres: &'a Gres,
    pub count: u64,
    /// For GPUs, which of the node's they are.
    pub indices: Option<Bits>,
}

/// Without a `wanted` model, any will do.
pub(super) fn is_model(own: &Option<String>, wanted: Option<&str>) -> bool {
    wanted.is_none() || own.as_deref() == wanted
}

/// CPUs, memory, and each GRES of `AccountingStorageTRES` that `count` finds by name and model.
pub(super) fn unbilled(
    config: &Config,
    cpus: u64,
    memory_mb: u64,
    count: impl Fn(&str, Option<&str>) -> u64,
) -> Tres {
    let mut tres = Tres::from_iter([(Resource::Cpu, cpus), (Resource::Memory, memory_mb)]);
    for resource in accounted(config) {
        if let Some((name, model)) = resource.as_gres() {
            let amount = count(name, model);
            tres.set(resource, amount);
        }
    }
    tres.without_zeros()
}

/// The same with `billing`, which is the number of CPUs.
pub(super) fn billed(
    config: &Config,
    cpus: u64,
    memory_mb: u64,
    count: impl Fn(&str, Option<&str>) -> u64,
) -> Tres {
    let mut tres = unbilled(config, cpus, memory_mb, count);
    tres.set(Resource::Billing, cpus);
    tres.without_zeros()
}

fn accounted(config: &Config) -> impl Iterator<Item = Resource> {
    let names = config.settings.accounted_tres.iter();
    names.filter_map(|name| name.parse().ok())
}

pub(super) fn of_run(config: &Config, run: &Run) -> Tres {
    let memory = run.shares.iter().map(|share| share.held.memory_mb).sum();
    let mut tres = billed(config, run.cpus().into(), memory, |name, model| {
        let shares = run.nodes.iter().zip(run.shares.iter());
        shares
            .map(|(&node, share)| gres_held(config.kind(node), share, name, model))
            .sum()
    });
    tres.set(Resource::Node, run.nodes.len() as u64);
    tres
}

/// What nodes have, in all, without the count of nodes itself.
pub(super) fn configured(config: &Config, nodes: &[NodeId]) -> Tres {
    let kinds = || nodes.iter().map(|&node| config.kind(node));
    let cpus = kinds().map(|kind| u64::from(kind.usable_cpus())).sum();
    let memory = kinds().map(|kind| kind.memory_mb).sum();
    billed(config, cpus, memory, |name, model| {
        kinds()
            .flat_map(|kind| &kind.gres)
            .filter(|gres| gres.name == name && is_model(&gres.model, model))
            .map(|gres| gres.count)
            .sum()
    })
}

/// How much of a GRES is in a share of a node.
pub(super) fn gres_held(kind: &NodeKind, share: &Share, name: &str, model: Option<&str>) -> u64 {
    if name == "gpu" && !kind.gpus.is_empty() {
        return gpus_of_model(kind, &share.held.gpus, model).count() as u64;
    }
    let held = kind.gres.iter().zip(&share.held.gres);
    held.filter(|(gres, _)| gres.name == name && is_model(&gres.model, model))
        .map(|(_, count)| count)
        .sum()
}

pub(super) fn gpus_of_model(
    kind: &NodeKind,
    gpus: &Bits,
    model: Option<&str>,
) -> impl Iterator<Item = u32> {
    gpus.iter()
        .filter(move |&gpu| is_model(&kind.gpus[gpu as usize].model, model))
}

/// What `shares` of one node hold together, of each of its GRES.
pub(super) fn gres_in_use<'a>(kind: &'a NodeKind, shares: &[&Share]) -> Vec<GresUse<'a>> {
    let in_use = |gres: &'a Gres| {
        let model = gres.model.as_deref();
        let counts = shares
            .iter()
            .map(|share| gres_held(kind, share, &gres.name, model));
        let gpus = shares
            .iter()
            .flat_map(|share| gpus_of_model(kind, &share.held.gpus, model));
        GresUse {
            gres,
            count: counts.sum(),
            indices: (gres.name == "gpu").then(|| gpus.collect()),
        }
    };
    kind.gres.iter().map(in_use).collect()
}

/// The abstract CPUs of cores.
pub(super) fn cpus_of_cores(kind: &NodeKind, cores: &Bits) -> Bits {
    cores
        .iter()
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads)
        .collect()
}
