//! A step's cores, GPUs and masks lie in its job's allocation.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Checker, name, require};
use crate::base::Bits;
use crate::config::NodeKind;
use crate::placement::job::Share;
use crate::placement::step::{Layout, NodeLayout};
use crate::records::Step;

const MOST_REMEMBERED: usize = 4096;

/// All that decides whether a step's masks are sound. Like steps of like jobs are checked only
/// once.
#[derive(PartialEq, Eq)]
pub(super) struct Placed {
    shares: Arc<[Share]>,
    /// The kind of each node, by its index in `Config::kinds`.
    kinds: SmallVec<[usize; 4]>,
    layout: Arc<Layout>,
}

/// Hashing every task would cost as much as checking it. These parts tell nearly all layouts
/// apart, and `eq` does the rest.
impl Hash for Placed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shares.hash(state);
        if let Some(first) = self.layout.nodes.first() {
            first.job_node.hash(state);
            first.cores.hash(state);
            first.tasks.len().hash(state);
        }
    }
}

impl Checker {
    pub(super) fn check_masks(&mut self, step: &Step) {
        let Some(layout) = &step.layout else { return };
        if layout.launch_error.is_some() {
            return;
        }
        let nodes = step.run.nodes.iter();
        let placed = Placed {
            shares: step.run.shares.clone(),
            kinds: nodes.map(|&node| self.config.node(node).kind).collect(),
            layout: layout.clone(),
        };
        if self.sound_layouts.contains(&placed) {
            return;
        }
        for part in &layout.nodes {
            self.check_part(step, part);
        }
        if self.sound_layouts.len() >= MOST_REMEMBERED {
            self.sound_layouts.clear();
        }
        self.sound_layouts.insert(placed);
    }

    fn check_part(&mut self, step: &Step, part: &NodeLayout) {
        let job = step.run.id.job;
        let id = step.id;
        let index = part.job_node as usize;
        let (Some(&node), Some(Share { held, .. })) =
            (step.run.nodes.get(index), step.run.shares.get(index))
        else {
            return require!(
                self,
                MasksInAllocation,
                false,
                "step {job}.{id} is on a node outside its job"
            );
        };
        require!(
            self,
            MasksInAllocation,
            part.cores.is_subset(&held.cores) && part.gpus.is_subset(&held.gpus),
            "step {job}.{id} has cores or GPUs of {} outside its job",
            name(&self.config, node)
        );
        let kind = self.config.kind(node);
        let is_bound = self.config.settings.task.affinity && held.cores.len() < kind.cores();
        let allowed = if is_bound {
            os_cpus(kind, &held.cores)
        } else {
            None
        };
        for task in &part.tasks {
            let has_own_cpus = allowed
                .as_ref()
                .is_none_or(|allowed| task.cpus.is_subset(allowed));
            // Without GPUs of its own, a task may have the batch script's variables, which are
            // another node's.
            let has_own_gpus = part.gpus.is_empty()
                || task
                    .gpus
                    .as_ref()
                    .is_none_or(|gpus| gpus.is_subset(&held.gpus));
            require!(
                self,
                MasksInAllocation,
                has_own_cpus && has_own_gpus,
                "task {} of step {job}.{id} is bound outside its job",
                task.rank
            );
        }
    }
}

/// `None` where Slurm's numbering names CPUs that the machine lacks, so that the kernel refuses
/// the mask.
fn os_cpus(kind: &NodeKind, cores: &Bits) -> Option<Bits> {
    let cpus: Bits = cores
        .iter()
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads)
        .filter_map(|thread| kind.os_index.get(thread as usize).copied())
        .collect();
    let existing = kind.topology.pus.iter().map(|pu| pu.os_index).collect();
    cpus.is_subset(&existing).then_some(cpus)
}
