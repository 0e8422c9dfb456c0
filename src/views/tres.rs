//! What is shown of trackable resources and of the GRES in use.

use crate::base::{Bits, Resource, Tres};
use crate::config::{Config, Gres, NodeKind};
use crate::placement::job::Share;
use crate::records::{Records, Run};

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

/// What Slurm shows of `tres`: no zeros, and only the GRES and licences of `AccountingStorageTRES`.
pub(super) fn shown(config: &Config, tres: &Tres) -> Tres {
    let accounted = &config.settings.accounted_tres;
    let is_shown = |(resource, amount): &(&Resource, u64)| {
        *amount > 0
            && (**resource <= Resource::Billing || accounted.contains(&resource.to_string()))
    };
    tres.iter()
        .filter(is_shown)
        .map(|(resource, amount)| (resource.clone(), amount))
        .collect()
}

pub(super) fn of_run(records: &Records, run: &Run) -> Tres {
    shown(&records.config, &records.tres_of_run(run))
}

/// How much of a GRES is in a share of a node.
fn gres_held(kind: &NodeKind, share: &Share, name: &str, model: Option<&str>) -> u64 {
    if name == "gpu" && !kind.gpus.is_empty() {
        return gpus_of_model(kind, &share.held.gpus, model).count() as u64;
    }
    let held = kind.gres.iter().zip(&share.held.gres);
    held.filter(|(gres, _)| gres.name == name && is_model(&gres.model, model))
        .map(|(_, count)| count)
        .sum()
}

fn gpus_of_model(kind: &NodeKind, gpus: &Bits, model: Option<&str>) -> impl Iterator<Item = u32> {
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
