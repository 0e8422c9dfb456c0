//! The options that are worth trying against a placement's problems.

use itertools::{Itertools, iproduct};
use serde::Serialize;

use super::placed::Placed;
use super::problems::{is_near, lost_cpus_per_task};
use crate::base::Bits;
use crate::placement::step::NodeLayout;

/// Each try runs the whole job again, so the tries of a large one are limited to about this many
/// tasks and nodes in all.
const EFFORT: usize = 400_000;
const MIN_TRIES: usize = 8;
const MAX_TRIES: usize = 120;

const LEVELS: [&str; 5] = [
    "",
    "--cpu-bind=cores",
    "--cpu-bind=threads",
    "--hint=nomultithread",
    "--threads-per-core=1",
];
const ORDERS: [&str; 3] = ["", "-m block:block", "-m block:cyclic"];

/// Options to add to each command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AddedOptions {
    pub sbatch: String,
    pub srun: String,
}

/// The plainest come first.
pub fn candidates(placed: &Placed) -> Vec<AddedOptions> {
    let Some(node) = placed
        .layout
        .nodes
        .iter()
        .max_by_key(|node| node.tasks.len())
    else {
        return Vec::new();
    };
    let counts = cpu_counts(placed, node);
    let mut for_gpus = vec![String::new()];
    let mut for_job = vec![""];
    if !node.gpus.is_empty() {
        for_gpus.push("--gpu-bind=closest".into());
        for_gpus.extend(map_of_near_gpus(placed, node));
        for_gpus.extend(masks_near_gpus(placed, node));
        for_job.push("--gres-flags=enforce-binding");
    }
    for_job.extend(["-m block:block", "--exclusive"]);

    let mut by_size = Vec::new();
    for (job, gpus, count, level, order) in iproduct!(for_job, &for_gpus, &counts, LEVELS, ORDERS) {
        let mut of_step = vec![count.as_str(), level, order, gpus];
        of_step.retain(|option| !option.is_empty());
        let size = of_step.len() + usize::from(!job.is_empty());
        if size > 0 {
            let sbatch = job.into();
            let srun = of_step.join(" ");
            by_size.push((size, AddedOptions { sbatch, srun }));
        }
    }
    by_size.sort_by_key(|(size, _)| *size);
    let cost = placed.layout.tasks as usize + placed.config.nodes.len();
    by_size.truncate((EFFORT / cost).clamp(MIN_TRIES, MAX_TRIES));
    by_size.into_iter().map(|(_, added)| added).collect()
}

/// No `-c`, the job's, and those that share out the node's CPUs or cores.
fn cpu_counts(placed: &Placed, node: &NodeLayout) -> Vec<String> {
    let share = placed.share(node);
    let tasks = node.tasks.len() as u32;
    let counts = [
        lost_cpus_per_task(placed).unwrap_or(0),
        share.visible_cpus / tasks,
        share.held.cores.len() / tasks,
    ];
    let mut options = vec![String::new()];
    for cpus in counts.into_iter().unique() {
        if cpus > 0 && Some(cpus) != placed.shape.cpus_per_task {
            options.push(format!("-c{cpus}"));
        }
    }
    options
}

/// `map_gpu` that gives each rank the least used GPU among those near it.
fn map_of_near_gpus(placed: &Placed, node: &NodeLayout) -> Option<String> {
    let mut given: Vec<u32> = Vec::new();
    for task in &node.tasks {
        let gpus = node.gpus.iter();
        let near = gpus.filter(|&gpu| is_near(placed, node, gpu, &task.cpus));
        given.push(near.min_by_key(|gpu| given.iter().filter(|&other| other == gpu).count())?);
    }
    Some(format!("--gpu-bind=map_gpu:{}", given.iter().join(",")))
}

/// `mask_cpu` that moves each rank to cores of its own beside its GPU.
fn masks_near_gpus(placed: &Placed, node: &NodeLayout) -> Option<String> {
    let mut free = node.cores.clone();
    let each = (free.len() as usize / node.tasks.len()).max(1);
    let mut masks = Vec::new();
    for task in &node.tasks {
        let gpu = task.gpus.as_ref()?.first()?;
        let near = placed.kind(node).gpus[gpu as usize].cores.as_ref()?;
        let cores: Bits = free.intersection(near).iter().take(each).collect();
        if cores.is_empty() {
            return None;
        }
        free.remove_all(&cores);
        masks.push(placed.allocation().os_cpus(node.job_node, &cores).hex(0));
    }
    Some(format!("--cpu-bind=mask_cpu:{}", masks.join(",")))
}
