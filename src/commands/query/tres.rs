//! Trackable resources: what jobs and steps hold, and what they asked for.

use itertools::Itertools;

use super::view::View;
use crate::base::{Bits, NodeId};
use crate::config::Memory;
use crate::placement::job::Share;
use crate::records::{Run, Step};
use crate::release::rules;
use crate::request::{GresRequest, Shape};

/// Trackable resources in Slurm's order: `cpu`, `mem` (in megabytes), `node`, `billing`, and then GRES.
#[derive(Default)]
pub struct Tres(pub Vec<(String, u64)>);

impl Tres {
    pub fn new(cpus: u64, memory_mb: u64, nodes: u64, billing: u64) -> Self {
        let amounts = [
            ("cpu", cpus),
            ("mem", memory_mb),
            ("node", nodes),
            ("billing", billing),
        ];
        Self(
            amounts
                .into_iter()
                .map(|(name, amount)| (name.into(), amount))
                .collect(),
        )
    }

    /// Adds each resource of `AccountingStorageTRES`. `count` is given a GRES's name, and its model if that matters.
    pub fn with_gres(mut self, view: &View, count: impl Fn(&str, Option<&str>) -> u64) -> Self {
        for tres in &view.config.settings.accounted_tres {
            if let Some(gres) = tres.strip_prefix("gres/") {
                let (name, model) = gres
                    .split_once(':')
                    .map_or((gres, None), |(name, model)| (name, Some(model)));
                self.0.push((tres.clone(), count(name, model)));
            }
        }
        self
    }

    pub fn amount(&self, name: &str) -> u64 {
        self.0
            .iter()
            .find(|(own, _)| own == name)
            .map_or(0, |(_, amount)| *amount)
    }

    pub fn by_name(mut self) -> Self {
        self.0.sort_by_cached_key(|(name, _)| format!("{name}="));
        self
    }

    pub fn show(&self, view: &View) -> String {
        let part = |(name, amount): &(String, u64)| match name.as_str() {
            "mem" => format!("mem={}", view.size(*amount)),
            _ => format!("{name}={amount}"),
        };
        // A step, which has no billing, names its memory even if it has none.
        let is_step = self.amount("node") > 0 && self.amount("billing") == 0;
        self.0
            .iter()
            .filter(|(name, amount)| *amount > 0 || (is_step && name == "mem"))
            .map(part)
            .join(",")
    }
}

/// How much of a GRES is in a share of `node`.
pub fn gres_held(view: &View, node: NodeId, share: &Share, name: &str, model: Option<&str>) -> u64 {
    let kind = view.config.kind(node);
    if name == "gpu" && !kind.gpus.is_empty() {
        return gpus_of_model(view, node, &share.held.gpus, model);
    }
    let fits = |gres: &crate::config::Gres| {
        gres.name == name && model.is_none_or(|_| gres.model.as_deref() == model)
    };
    kind.gres
        .iter()
        .zip(&share.held.gres)
        .filter(|(gres, _)| fits(gres))
        .map(|(_, count)| count)
        .sum()
}

fn gpus_of_model(view: &View, node: NodeId, gpus: &Bits, model: Option<&str>) -> u64 {
    let devices = &view.config.kind(node).gpus;
    gpus.iter()
        .filter(|&gpu| model.is_none() || devices[gpu as usize].model.as_deref() == model)
        .count() as u64
}

pub fn allocated_tres(view: &View, run: &Run) -> Tres {
    let (cpus, memory) = (
        run.cpus().into(),
        run.shares.iter().map(|share| share.held.memory_mb).sum(),
    );
    let shares = || run.nodes.iter().zip(run.shares.iter());
    Tres::new(cpus, memory, run.nodes.len() as u64, cpus).with_gres(view, |name, model| {
        shares()
            .map(|(&node, share)| gres_held(view, node, share, name, model))
            .sum()
    })
}

pub fn step_tres(view: &View, step: &Step) -> Tres {
    let Some(layout) = &step.layout else {
        return allocated_tres(view, &step.run);
    };
    let nodes = || layout.nodes.iter().zip(step.nodes());
    let memory = layout.nodes.iter().map(|node| node.memory_mb).sum();
    Tres::new(layout.cpus.into(), memory, layout.nodes.len() as u64, 0).with_gres(
        view,
        |name, model| {
            nodes()
                .filter(|_| name == "gpu")
                .map(|(own, node)| gpus_of_model(view, node, &own.gpus, model))
                .sum()
        },
    )
}

/// `TresPerNode` and its relatives, in `scontrol`'s order. Those that were not asked for are empty.
pub fn gres_requests(view: &View, shape: &Shape) -> [(&'static str, String); 7] {
    let prefix = match (
        view.has(rules::FIELDS_OF_23_11),
        view.has(rules::FIELDS_OF_21_08),
    ) {
        (true, _) => "gres/",
        (_, true) => "gres:",
        _ => "",
    };
    let show = |gres: &GresRequest| {
        let count = (!gres.is_uncounted).then(|| gres.count.to_string());
        format!(
            "{prefix}{}",
            [Some(&gres.name), gres.model.as_ref(), count.as_ref()]
                .iter()
                .flatten()
                .join(":")
        )
    };
    let per_gpu = |amount: Option<u64>| {
        amount
            .map(|amount| format!("{prefix}gpu:{amount}"))
            .unwrap_or_default()
    };
    let memory = if let Some(Memory::PerGpu(size)) = shape.memory {
        Some(size)
    } else {
        None
    };
    let mut per_task = shape.gpus_per_task.iter().map(show).collect_vec();
    if view.has(rules::FIELDS_OF_23_11) {
        per_task.iter_mut().for_each(|gres| {
            *gres = gres
                .rsplit_once(':')
                .map(|(a, b)| [a, b])
                .iter()
                .flatten()
                .join("=")
        });
        per_task.splice(..0, shape.cpus_per_task.map(|cpus| format!("cpu={cpus}")));
    }
    [
        ("CpusPerTres", per_gpu(shape.cpus_per_gpu.map(u64::from))),
        ("MemPerTres", per_gpu(memory)),
        (
            "TresBind",
            shape.tres_bind(view.config.release).unwrap_or_default(),
        ),
        ("TresPerJob", shape.gpus.iter().map(show).join(",")),
        (
            "TresPerNode",
            shape
                .gpus_per_node
                .iter()
                .chain(&shape.gres)
                .map(show)
                .join(","),
        ),
        (
            "TresPerSocket",
            shape.gpus_per_socket.iter().map(show).join(","),
        ),
        ("TresPerTask", per_task.join(",")),
    ]
}
