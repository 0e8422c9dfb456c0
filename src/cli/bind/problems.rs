//! What can be wrong with a placement.

use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::placed::{Placed, numa_nodes};
use crate::base::Bits;
use crate::placement::step::{NodeLayout, TaskLayout};

/// A longer list of ranks is cut short.
const MAX_LIST_LENGTH: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    CpusPerTaskNotInherited,
    SharedCpus,
    AcrossNumaNodes,
    FarGpu,
    IdleCores,
}

/// Each problem that the step has, with a sentence about it.
pub fn find(placed: &Placed) -> Vec<(Problem, String)> {
    let search = Search {
        placed,
        groups: placed.like_nodes(),
    };
    Problem::iter()
        .filter_map(|problem| Some((problem, search.describe(problem)?)))
        .collect()
}

/// The job's `-c`, if the step does not inherit it.
pub fn lost_cpus_per_task(placed: &Placed) -> Option<u32> {
    if placed.shape.cpus_per_task.is_some() || placed.shape.cpus_per_gpu.is_some() {
        return None;
    }
    placed
        .job
        .demand
        .shape
        .cpus_per_task
        .filter(|&cpus| cpus > 1)
}

pub fn is_near(placed: &Placed, node: &NodeLayout, gpu: u32, cpus: &Bits) -> bool {
    let Some(cores) = &placed.kind(node).gpus[gpu as usize].cores else {
        return true;
    };
    let near = placed.allocation().os_cpus(node.job_node, cores);
    near.intersects(cpus)
}

/// Looks at the first of each group of like nodes, which stands for the others.
struct Search<'a> {
    placed: &'a Placed,
    groups: Vec<Vec<&'a NodeLayout>>,
}

impl Search<'_> {
    fn describe(&self, problem: Problem) -> Option<String> {
        let placed = self.placed;
        match problem {
            Problem::CpusPerTaskNotInherited => Some(format!(
                "The job has -c{}, but srun does not inherit it on Slurm {}.",
                lost_cpus_per_task(placed)?,
                placed.config.release
            )),
            Problem::SharedCpus => sentence(
                &self.ranks_where(shares_cpus),
                "shares CPUs",
                "share CPUs with each other",
            ),
            Problem::AcrossNumaNodes => sentence(
                &self.ranks_where(|node, task| straddles(placed, node, task)),
                "lies across NUMA nodes, though it would fit in one",
                "each lie across NUMA nodes, though they would fit in one",
            ),
            Problem::FarGpu => sentence(
                &self.ranks_where(|node, task| has_far_gpu(placed, node, task)),
                "is far from its GPU",
                "are far from their GPUs",
            ),
            Problem::IdleCores => {
                let idle = self.sum(|node| idle_cores(placed, node));
                let held = self.sum(|node| placed.share(node).held.cores.len());
                (idle > 0 && placed.alone).then(|| {
                    format!("No rank can run on {idle} of the {held} cores that the job holds on these nodes.")
                })
            }
        }
    }

    fn ranks_where(&self, test: impl Fn(&NodeLayout, &TaskLayout) -> bool) -> Bits {
        let mut ranks = Bits::new();
        for nodes in &self.groups {
            for index in nodes[0].tasks.iter().positions(|task| test(nodes[0], task)) {
                ranks.extend(nodes.iter().map(|node| node.tasks[index].rank));
            }
        }
        ranks
    }

    fn sum(&self, count: impl Fn(&NodeLayout) -> u32) -> u32 {
        let of_group = |nodes: &Vec<&NodeLayout>| count(nodes[0]) * nodes.len() as u32;
        self.groups.iter().map(of_group).sum()
    }
}

/// `Ranks 0-3 share CPUs.`, with only the first few if the list is long.
fn sentence(ranks: &Bits, of_one: &str, of_many: &str) -> Option<String> {
    let list = ranks.to_string();
    Some(match ranks.len() {
        0 => return None,
        1 => format!("Rank {list} {of_one}."),
        _ if list.len() <= MAX_LIST_LENGTH => format!("Ranks {list} {of_many}."),
        count => format!(
            "{count} ranks ({}, ...) {of_many}.",
            ranks.iter().take(4).join(", ")
        ),
    })
}

fn shares_cpus(node: &NodeLayout, task: &TaskLayout) -> bool {
    let mut others = node.tasks.iter().filter(|other| other.rank != task.rank);
    others.any(|other| other.cpus.intersects(&task.cpus))
}

fn straddles(placed: &Placed, node: &NodeLayout, task: &TaskLayout) -> bool {
    let kind = placed.kind(node);
    let numa_count = kind.topology.count(|pu| Some(pu.numa)).max(1);
    let threads = placed
        .shape
        .threads_per_core
        .unwrap_or(kind.cpus_per_core());
    let needed = match placed.shape.cpus_per_task {
        Some(cpus) => cpus * (kind.threads / threads.min(kind.threads)),
        None => task.cpus.len() / node.tasks.len() as u32,
    };
    needed <= kind.topology.pus.len() as u32 / numa_count && numa_nodes(kind, &task.cpus).len() > 1
}

/// A rank that sees all of the step's GPUs can choose, so one near GPU is enough for it.
fn has_far_gpu(placed: &Placed, node: &NodeLayout, task: &TaskLayout) -> bool {
    let is_far = |gpu| !is_near(placed, node, gpu, &task.cpus);
    match &task.gpus {
        Some(_) if node.gpus.is_empty() => false,
        Some(gpus) if *gpus == node.gpus => gpus.iter().all(is_far),
        Some(gpus) => gpus.iter().any(is_far),
        None => false,
    }
}

fn idle_cores(placed: &Placed, node: &NodeLayout) -> u32 {
    let mut used = Bits::new();
    for task in &node.tasks {
        used.insert_all(&task.cpus);
    }
    let cpus_of = |core| {
        placed
            .allocation()
            .os_cpus(node.job_node, &Bits::from_iter([core]))
    };
    let cores = placed.share(node).held.cores.iter();
    cores
        .filter(|&core| !cpus_of(core).intersects(&used))
        .count() as u32
}
