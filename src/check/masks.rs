//! A step's cores, GPUs and masks lie in its job's allocation.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Checker, name, require};
use crate::base::Bits;
use crate::config::NodeKind;
use crate::placement::job::Share;
use crate::placement::step::Layout;
use crate::records::Step;

/// Like steps of like jobs share a layout, which is checked only once. Holding both keeps their addresses unique.
pub(super) type Sound = FxHashMap<(usize, usize), (Arc<Layout>, Arc<[Share]>)>;

const MOST_REMEMBERED: usize = 4096;

impl Checker {
    pub(super) fn check_masks(&mut self, step: &Step) {
        let Some(layout) = step
            .layout
            .as_ref()
            .filter(|layout| layout.launch_error.is_none())
        else {
            return;
        };
        let (run, id) = (&step.run, step.id);
        let addresses = (Arc::as_ptr(layout).addr(), Arc::as_ptr(&run.shares).addr());
        if self.sound_layouts.contains_key(&addresses) {
            return;
        }
        let job = run.id.job;
        for part in &layout.nodes {
            let place = part.job_node as usize;
            let Some((&node, Share { held, .. })) = run.nodes.get(place).zip(run.shares.get(place))
            else {
                return require!(
                    self,
                    MasksInAllocation,
                    false,
                    "step {job}.{id} is on a node outside its job"
                );
            };
            let (kind, name) = (self.config.kind(node), name(&self.config, node));
            let is_inside = part.cores.is_subset(&held.cores) && part.gpus.is_subset(&held.gpus);
            require!(
                self,
                MasksInAllocation,
                is_inside,
                "step {job}.{id} has cores or GPUs of {name} outside its job"
            );
            let is_bound = self.config.settings.task.affinity && held.cores.len() < kind.cores();
            // Where Slurm's numbering names CPUs that the machine lacks, the kernel refuses the mask.
            let exist = |cpus: &Bits| {
                cpus.is_subset(&kind.topology.pus.iter().map(|pu| pu.os_index).collect())
            };
            let allowed = is_bound.then(|| os_cpus(kind, &held.cores)).filter(exist);
            for task in &part.tasks {
                // Without GPUs of its own, a task may have the batch script's variables, which are another node's.
                let is_inside = allowed
                    .as_ref()
                    .is_none_or(|allowed| task.cpus.is_subset(allowed))
                    && task
                        .gpus
                        .as_ref()
                        .is_none_or(|gpus| part.gpus.is_empty() || gpus.is_subset(&held.gpus));
                let rank = task.rank;
                require!(
                    self,
                    MasksInAllocation,
                    is_inside,
                    "task {rank} of step {job}.{id} is bound outside its job"
                );
            }
        }
        if self.sound_layouts.len() >= MOST_REMEMBERED {
            self.sound_layouts.clear();
        }
        self.sound_layouts
            .insert(addresses, (layout.clone(), run.shares.clone()));
    }
}

fn os_cpus(kind: &NodeKind, cores: &Bits) -> Bits {
    let threads = cores
        .iter()
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads);
    threads
        .filter_map(|thread| kind.os_index.get(thread as usize).copied())
        .collect()
}
