//! What is wrong with a placement, and the options that put it right. A cure is named only after it has been run.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::trial::{Placed, Trial, numa_nodes};
use crate::base::Bits;
use crate::placement::step::{NodeLayout, TaskLayout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    CpusPerTaskNotInherited,
    SharedCpus,
    AcrossNumaNodes,
    FarGpu,
    IdleCores,
}

const PROBLEMS: [Problem; 5] = [
    Problem::CpusPerTaskNotInherited,
    Problem::SharedCpus,
    Problem::AcrossNumaNodes,
    Problem::FarGpu,
    Problem::IdleCores,
];

/// Options to add to each command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Cure {
    pub sbatch: String,
    pub srun: String,
}

#[derive(Serialize)]
pub struct Advice {
    problem: Problem,
    message: String,
    cure: Option<Cure>,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(cure) = &self.cure else {
            return write!(f, "{}\nNone of the usual options cures it.", self.message);
        };
        let parts = [(&cure.sbatch, "sbatch"), (&cure.srun, "srun")]
            .into_iter()
            .filter(|(options, _)| !options.is_empty());
        let parts = parts
            .map(|(options, command)| format!("`{options}` to {command}"))
            .join(" and ");
        write!(f, "{}\nCure (checked): add {parts}.", self.message)
    }
}

impl Trial {
    /// `retry` places the step again with a cure's options.
    pub fn advise(mut self, retry: impl Fn(&Cure) -> Option<Placed>) -> Self {
        let Ok(placed) = &self.outcome else {
            return self;
        };
        let found = placed.findings();
        let candidates = if found.is_empty() {
            Vec::new()
        } else {
            placed.candidates()
        };
        let attempt = |cure: Cure| {
            let cured = retry(&cure).filter(|cured| cured.does_the_work_of(placed))?;
            Some((
                cure,
                cured
                    .findings()
                    .into_iter()
                    .map(|(problem, _)| problem)
                    .collect_vec(),
            ))
        };
        let is_new = |problem: &Problem| found.iter().all(|(known, _)| known != problem);
        // Cores left idle are a fair price for a cure. Any other new problem is not.
        let harmless = |(_, left): &(Cure, Vec<Problem>)| {
            left.iter()
                .all(|left| !is_new(left) || *left == Problem::IdleCores)
        };
        let tried = candidates
            .into_iter()
            .filter_map(attempt)
            .filter(harmless)
            .collect_vec();
        for (problem, message) in &found {
            let cures = tried.iter().filter(|(_, left)| !left.contains(problem));
            let best = cures.min_by_key(|(cure, left)| (!cure.sbatch.is_empty(), left.len()));
            let mut cure = best.map(|(cure, _)| cure.clone());
            if let Some(cure) = cure.as_mut().filter(|_| self.job.is_none()) {
                cure.srun = format!("{} {}", std::mem::take(&mut cure.sbatch), cure.srun)
                    .trim()
                    .into();
            }
            self.advice.push(Advice {
                problem: *problem,
                message: message.clone(),
                cure,
            });
        }
        self
    }
}

/// `ranks 0-3`, or the first few if that is long.
fn name_ranks(ranks: &Bits) -> String {
    match ranks.to_string() {
        list if ranks.len() == 1 => format!("Rank {list}"),
        list if list.len() <= 40 => format!("Ranks {list}"),
        _ => format!(
            "{} ranks ({}, ...)",
            ranks.len(),
            ranks.iter().take(4).join(", ")
        ),
    }
}

impl Placed {
    fn findings(&self) -> Vec<(Problem, String)> {
        let groups = self.like_nodes(false);
        PROBLEMS
            .into_iter()
            .filter_map(|problem| Some((problem, self.find(problem, &groups)?)))
            .collect()
    }

    fn find(&self, problem: Problem, groups: &[Vec<&NodeLayout>]) -> Option<String> {
        let ranks = |test: &dyn Fn(&NodeLayout, usize) -> bool, one: &str, many: &str| {
            let in_group = |nodes: &Vec<&NodeLayout>| {
                let places = (0..nodes[0].tasks.len())
                    .filter(|&place| test(nodes[0], place))
                    .collect_vec();
                nodes
                    .iter()
                    .flat_map(|node| places.iter().map(|&place| node.tasks[place].rank))
                    .collect_vec()
            };
            let ranks: Bits = groups.iter().flat_map(in_group).collect();
            (!ranks.is_empty()).then(|| {
                format!(
                    "{} {}.",
                    name_ranks(&ranks),
                    if ranks.len() == 1 { one } else { many }
                )
            })
        };
        match problem {
            Problem::CpusPerTaskNotInherited => self.lost_cpus_per_task().map(|cpus| {
                format!(
                    "The job has -c{cpus}, but srun does not inherit it on Slurm {}.",
                    self.config.release
                )
            }),
            Problem::SharedCpus => ranks(&shares_cpus, "shares CPUs", "share CPUs with each other"),
            Problem::AcrossNumaNodes => ranks(
                &|node, place| self.straddles(node, &node.tasks[place]),
                "lies across NUMA nodes, though it would fit in one",
                "each lie across NUMA nodes, though they would fit in one",
            ),
            Problem::FarGpu => ranks(
                &|node, place| self.has_far_gpu(node, &node.tasks[place]),
                "is far from its GPU",
                "are far from their GPUs",
            ),
            Problem::IdleCores => {
                let sum = |count: &dyn Fn(&NodeLayout) -> u32| {
                    groups
                        .iter()
                        .map(|nodes| count(nodes[0]) * nodes.len() as u32)
                        .sum::<u32>()
                };
                let (idle, held) = (
                    sum(&|node| self.idle_cores(node)),
                    sum(&|node| self.share(node).held.cores.len()),
                );
                (idle > 0 && self.alone).then(|| {
                    format!("No rank can run on {idle} of the {held} cores that the job holds on these nodes.")
                })
            }
        }
    }

    fn lost_cpus_per_task(&self) -> Option<u32> {
        let unsaid = self.shape.cpus_per_task.is_none() && self.shape.cpus_per_gpu.is_none();
        self.job
            .demand
            .shape
            .cpus_per_task
            .filter(|&cpus| cpus > 1 && unsaid)
    }

    fn straddles(&self, node: &NodeLayout, task: &TaskLayout) -> bool {
        let kind = self.kind(node);
        let size = kind.topology.pus.len() as u32 / kind.topology.count(|pu| Some(pu.numa)).max(1);
        let threads = self
            .shape
            .threads_per_core
            .unwrap_or(kind.cpus_per_core())
            .min(kind.threads);
        let needed = self
            .shape
            .cpus_per_task
            .map_or(task.cpus.len() / node.tasks.len() as u32, |cpus| {
                cpus * (kind.threads / threads)
            });
        needed <= size && numa_nodes(kind, &task.cpus).len() > 1
    }

    fn is_near(&self, node: &NodeLayout, gpu: u32, cpus: &Bits) -> bool {
        let cores = self.kind(node).gpus[gpu as usize].cores.as_ref();
        cores.is_none_or(|cores| {
            self.allocation()
                .os_cpus(node.job_node, cores)
                .intersects(cpus)
        })
    }

    /// A rank that sees all of the step's GPUs can choose, so one near GPU is enough for it.
    fn has_far_gpu(&self, node: &NodeLayout, task: &TaskLayout) -> bool {
        let Some(gpus) = task.gpus.as_ref().filter(|_| !node.gpus.is_empty()) else {
            return false;
        };
        let near = gpus
            .iter()
            .filter(|&gpu| self.is_near(node, gpu, &task.cpus))
            .count() as u32;
        near < if *gpus == node.gpus { 1 } else { gpus.len() }
    }

    fn idle_cores(&self, node: &NodeLayout) -> u32 {
        let used = node
            .tasks
            .iter()
            .fold(Bits::new(), |used, task| used.union(&task.cpus));
        let is_idle = |core: &u32| {
            !self
                .allocation()
                .os_cpus(node.job_node, &Bits::from_iter([*core]))
                .intersects(&used)
        };
        self.share(node).held.cores.iter().filter(is_idle).count() as u32
    }

    /// A cure must keep the ranks, the CPUs that each asked for, and the GPUs in use.
    fn does_the_work_of(&self, before: &Placed) -> bool {
        let tasks = |placed: &Placed| {
            placed
                .layout
                .nodes
                .iter()
                .flat_map(|node| node.tasks.clone())
                .collect_vec()
        };
        let gpus_in_use = |placed: &Placed| {
            let on_node = |node: &NodeLayout| {
                node.tasks
                    .iter()
                    .filter_map(|task| task.gpus.as_ref())
                    .flat_map(Bits::iter)
                    .unique()
                    .count()
            };
            placed.layout.nodes.iter().map(on_node).sum::<usize>()
        };
        let most_gpus = |placed: &Placed| {
            tasks(placed)
                .iter()
                .map(|task| task.gpus.as_ref().map_or(0, Bits::len))
                .max()
        };
        let asked = before
            .shape
            .cpus_per_task
            .or(before.lost_cpus_per_task())
            .unwrap_or(1);
        (self.layout.tasks, self.layout.nodes.len())
            == (before.layout.tasks, before.layout.nodes.len())
            && tasks(self).iter().all(|task| task.cpus.len() >= asked)
            && gpus_in_use(self) >= gpus_in_use(before)
            && most_gpus(self) <= most_gpus(before)
    }

    /// The options worth trying, the plainest first.
    fn candidates(&self) -> Vec<Cure> {
        let Some(node) = self.layout.nodes.iter().max_by_key(|node| node.tasks.len()) else {
            return Vec::new();
        };
        let (share, tasks) = (self.share(node), node.tasks.len() as u32);
        let counts = [
            self.lost_cpus_per_task(),
            Some(share.visible_cpus / tasks),
            Some(share.held.cores.len() / tasks),
        ];
        let counts = counts
            .into_iter()
            .flatten()
            .filter(|&cpus| cpus > 0 && Some(cpus) != self.shape.cpus_per_task);
        let counts = [String::new()]
            .into_iter()
            .chain(counts.map(|cpus| format!("-c{cpus}")))
            .unique()
            .collect_vec();
        let levels = [
            "",
            "--cpu-bind=cores",
            "--cpu-bind=threads",
            "--hint=nomultithread",
            "--threads-per-core=1",
        ];
        let orders = ["", "-m block:block", "-m block:cyclic"];
        let mut of_gpus = vec![String::new()];
        let mut of_job = vec![""];
        if !node.gpus.is_empty() {
            of_gpus.extend(
                ["--gpu-bind=closest".into()]
                    .into_iter()
                    .chain(self.map_of_near_gpus(node))
                    .chain(self.masks_near_gpus(node)),
            );
            of_job.push("--gres-flags=enforce-binding");
        }
        of_job.extend(["-m block:block", "--exclusive"]);
        let cures = itertools::iproduct!(of_job, &of_gpus, &counts, levels, orders).map(
            |(job, gpus, count, level, order)| {
                let parts = [count.as_str(), level, order, gpus]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .collect_vec();
                (
                    parts.len() + usize::from(!job.is_empty()),
                    Cure {
                        sbatch: job.into(),
                        srun: parts.join(" "),
                    },
                )
            },
        );
        // Each try places the whole step again, so a very large one gets only the plainest.
        let budget =
            (400_000 / (self.layout.tasks as usize + self.config.nodes.len())).clamp(8, 120);
        cures
            .filter(|(parts, _)| *parts > 0)
            .sorted_by_key(|(parts, _)| *parts)
            .map(|(_, cure)| cure)
            .take(budget)
            .collect()
    }

    /// `map_gpu` that gives each rank the least used GPU among those near it.
    fn map_of_near_gpus(&self, node: &NodeLayout) -> Option<String> {
        let mut given: Vec<u32> = Vec::new();
        for task in &node.tasks {
            let near = node
                .gpus
                .iter()
                .filter(|&gpu| self.is_near(node, gpu, &task.cpus));
            given.push(near.min_by_key(|gpu| given.iter().filter(|&other| other == gpu).count())?);
        }
        Some(format!("--gpu-bind=map_gpu:{}", given.iter().join(",")))
    }

    /// `mask_cpu` that moves each rank to cores of its own beside its GPU.
    fn masks_near_gpus(&self, node: &NodeLayout) -> Option<String> {
        let (kind, mut free) = (self.kind(node), node.cores.clone());
        let each = (free.len() / node.tasks.len() as u32).max(1) as usize;
        let mask = |task: &TaskLayout| {
            let near = kind.gpus[task.gpus.as_ref()?.first()? as usize]
                .cores
                .as_ref()?;
            let cores: Bits = free.intersection(near).iter().take(each).collect();
            free.remove_all(&cores);
            (!cores.is_empty()).then(|| self.allocation().os_cpus(node.job_node, &cores).hex(0))
        };
        Some(format!(
            "--cpu-bind=mask_cpu:{}",
            node.tasks
                .iter()
                .map(mask)
                .collect::<Option<Vec<_>>>()?
                .join(",")
        ))
    }
}

fn shares_cpus(node: &NodeLayout, place: usize) -> bool {
    node.tasks
        .iter()
        .enumerate()
        .any(|(other, task)| other != place && task.cpus.intersects(&node.tasks[place].cpus))
}
