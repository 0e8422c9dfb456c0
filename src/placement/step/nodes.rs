//! Which of its job's nodes a step gets, and what it takes on each.

use std::cmp::Reverse;

use itertools::Itertools;

use super::ask::Ask;
use super::ledger::{Ledger, Supply};
use super::{Hold, Layout, NodeLayout, NotPlaced, Shortage, TaskLayout, ranks};
use crate::base::Errno;
use crate::config::{Memory, Unit};
use crate::release::rules;
use crate::request::NodeOrder;

/// `count` of `nodes` that together supply `need`: the first that supply an even part, and then the largest others.
fn pick_enough(nodes: &[u32], supplies: &[Supply], count: usize, need: u32) -> Option<Vec<u32>> {
    let cpus = |node: &u32| supplies[*node as usize].cpus;
    let part = need.div_ceil(count as u32);
    let picked: Vec<u32> = nodes
        .iter()
        .copied()
        .sorted_by_key(|node| Reverse(cpus(node).min(part)))
        .take(count)
        .collect();
    (picked.iter().map(cpus).sum::<u32>() >= need).then_some(picked)
}

impl Ask<'_> {
    /// All of a layout but the masks.
    pub fn reserve(&self, ledger: &Ledger, next_node: u32) -> Result<Layout, NotPlaced> {
        let supplies = self.supplies(ledger);
        if ledger.occupied.is_empty() {
            self.check_supplies(&supplies)?;
        }
        let start = if self.has(rules::STEPS_ROTATE_NODES) && self.shape.relative.is_none() {
            next_node
        } else {
            0
        };
        let mut nodes = self.pick_nodes(&supplies, ledger, start)?;
        let size = supplies.len() as u32;
        let rotates = self.has(rules::STEPS_ROTATE_NODES) && nodes.len() > self.named.len();
        let next_node = nodes
            .last()
            .filter(|_| rotates)
            .map_or(next_node, |last| (last + 1) % size);
        nodes.sort_unstable();
        self.check_task_count(nodes.len() as u32)?;
        if nodes
            .iter()
            .any(|&node| self.cpus_by_held_memory(node, ledger) == 0)
        {
            return Err(NotPlaced::Refused(Errno::InvalidTaskMemory.into()));
        }

        let mut layout = Layout {
            tasks: self.tasks,
            exact: self.exact,
            next_node,
            ..Layout::default()
        };
        let mut gpus_missing = self.gpus.total;
        for ((&node, ranks), later) in nodes
            .iter()
            .zip(self.ranks(&nodes, ledger))
            .zip((0..nodes.len() as u32).rev())
        {
            let tasks = ranks
                .into_iter()
                .map(|rank| TaskLayout {
                    rank,
                    ..TaskLayout::default()
                })
                .collect();
            let mut node = NodeLayout {
                job_node: node,
                tasks,
                ..NodeLayout::default()
            };
            if node.tasks.is_empty() {
                continue;
            }
            let used = self.in_the_way(ledger, node.job_node);
            self.take_gpus(&mut node, &used, gpus_missing, later)?;
            gpus_missing = gpus_missing.saturating_sub(node.gpus.len());
            self.take_cores(&mut node, &used)?;
            layout.cpus += self.charge(&mut node, &used);
            layout.nodes.push(node);
        }
        Ok(layout)
    }

    /// Refuses a step for which too few nodes have the memory or the GRES.
    fn check_supplies(&self, supplies: &[Supply]) -> Result<(), NotPlaced> {
        let size = supplies.len() as u32;
        let mut empty = supplies.iter().filter(|supply| supply.cpus == 0);
        let without_gres = empty
            .clone()
            .filter(|supply| supply.shortage == Some(Shortage::Gres))
            .count() as u32;
        let tolerated = if self.has(rules::STEP_GRES_CHECKED_AGAINST_REQUEST) {
            self.min_nodes - 1
        } else {
            size - self.min_nodes
        };
        match empty
            .find_map(|supply| supply.shortage)
            .filter(|_| self.min_nodes == size)
        {
            Some(Shortage::Memory) if self.has(rules::EXCESS_MEMORY_WAITS) => {
                Err(NotPlaced::Busy(Shortage::Memory))
            }
            Some(Shortage::Memory) => Err(NotPlaced::Refused(Errno::InvalidTaskMemory.into())),
            Some(Shortage::Gres) => Err(NotPlaced::Refused(Errno::InvalidGres.into())),
            _ if without_gres > tolerated => Err(NotPlaced::Refused(Errno::InvalidGres.into())),
            _ => Ok(()),
        }
    }

    /// The least and the most nodes, given how many CPUs the step needs from a job whose nodes are equal.
    fn node_range(&self) -> Result<(u32, u32), NotPlaced> {
        let Some(size) = self
            .job
            .shares
            .iter()
            .map(|share| share.visible_cpus)
            .all_equal_value()
            .ok()
            .filter(|_| self.need > 0)
        else {
            return Ok((self.min_nodes, self.max_nodes));
        };
        let cpus_per_core = self.job.kind(0).cpus_per_core();
        let job_threads = self
            .job
            .demand
            .shape
            .threads_per_core
            .unwrap_or(u32::MAX)
            .min(cpus_per_core);
        let need = match self
            .thread_limit
            .filter(|_| self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT))
        {
            Some(threads) if threads < job_threads => {
                self.need.div_ceil(threads).saturating_mul(cpus_per_core)
            }
            _ => self.need,
        };
        let least = self.min_nodes.max(need.div_ceil(size.max(1)));
        let packs = self.shape.distribution.pack == Some(true) && self.has(rules::PACK_DROPS_NODES);
        let most = if packs { least } else { self.max_nodes };
        if most < least {
            Err(NotPlaced::Refused(Errno::TooManyRequestedCpus.into()))
        } else {
            Ok((least, most))
        }
    }

    /// The nodes in the order in which they were picked. Those on which no step runs go first.
    fn pick_nodes(
        &self,
        supplies: &[Supply],
        ledger: &Ledger,
        start: u32,
    ) -> Result<Vec<u32>, NotPlaced> {
        let (size, busy) = (supplies.len() as u32, NotPlaced::Busy(Shortage::Cpus));
        let cpus = |node: &u32| supplies[*node as usize].cpus;
        if self.named.iter().any(|node| cpus(node) == 0) {
            return Err(busy);
        }
        let (least, most) = self.node_range()?;
        let mut picked: Vec<u32> = self.named.iter().copied().unique().collect();
        let among_named = picked.len() as u32 > most;
        let is_open = |node: &u32| cpus(node) > 0 && *node >= self.shape.relative.unwrap_or(0);
        let open = (0..size).map(|turn| (start + turn) % size).filter(is_open);
        let open: Vec<u32> = open
            .filter(|node| picked.contains(node) == among_named)
            .collect();
        if among_named {
            picked.clear();
        }
        let (fewest, room) = (
            (least as usize).saturating_sub(picked.len()),
            most as usize - picked.len(),
        );
        let need = self.need.saturating_sub(picked.iter().map(cpus).sum());
        if fewest == 0 && need == 0 {
            return Ok(picked);
        } else if open.len() < fewest {
            return Err(busy);
        } else if room == 0 || open.is_empty() {
            return Err(NotPlaced::Refused(
                Errno::RequestedNodeConfigUnavailable.into(),
            ));
        }
        let idle: Vec<u32> = open
            .iter()
            .copied()
            .filter(|&node| !ledger.occupied.contains(node))
            .collect();
        let among = |nodes: &[u32]| {
            (nodes.len() >= fewest.max(1))
                .then(|| pick_enough(nodes, supplies, room.min(nodes.len()), need))?
        };
        match among(&idle).or_else(|| among(&open)) {
            Some(more) => Ok([picked, more].concat()),
            None if open.len() >= room => {
                Err(NotPlaced::Refused(Errno::TooManyRequestedCpus.into()))
            }
            None => Err(busy),
        }
    }

    /// The ranks of each node.
    fn ranks(&self, nodes: &[u32], ledger: &Ledger) -> Vec<Vec<u32>> {
        if self.shape.distribution.nodes == Some(NodeOrder::Arbitrary) {
            let ranks_on = |node: &u32| {
                (0..)
                    .zip(&self.named)
                    .filter(|(_, named)| *named == node)
                    .map(|(rank, _)| rank)
                    .collect()
            };
            return nodes.iter().map(ranks_on).collect();
        }
        let rooms: Vec<u32> = nodes.iter().map(|&node| self.room(node, ledger)).collect();
        ranks::number(
            &ranks::count_tasks(self.tasks, &rooms, self.distribution),
            self.distribution,
        )
    }

    /// How many tasks a node holds before it counts as full.
    fn room(&self, node: u32, ledger: &Ledger) -> u32 {
        let used = &*self.in_the_way(ledger, node);
        let (kind, mut each) = (self.job.kind(node), self.cpus_per_task.max(1));
        let (mut held, mut used_cpus) = (
            self.job.shares[node as usize].cpus,
            used.cpus * u32::from(self.waits_for_cpus),
        );
        let core_limit = if self.has(rules::STEP_CORE_LIMIT) {
            self.shape.core_limit()
        } else {
            self.job.demand.core_limit
        };
        if self.any_thread_limit() == Some(1) && self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT) {
            (held, used_cpus) = (held / kind.threads, used_cpus / kind.threads);
        } else if core_limit == Some(1) {
            each = each.max(self.any_thread_limit().unwrap_or(kind.threads));
        }
        let by_memory = self
            .cpus_by_memory(node, used)
            .min(self.cpus_by_held_memory(node, ledger));
        let cpus = held
            .saturating_sub(used_cpus)
            .min(by_memory)
            .min(self.cpus_by_gres(node, used, 0));
        let is_plane = self.distribution.plane_size().is_some();
        let most = self
            .shape
            .tasks_per_node
            .filter(|_| !is_plane)
            .map_or(u32::MAX, |tasks| tasks.saturating_mul(each));
        (cpus / each).clamp(1, most)
    }

    /// Enters the step's CPUs and memory on a node, and returns the CPUs that it is charged for.
    fn charge(&self, node: &mut NodeLayout, used: &Hold) -> u32 {
        let (share, kind) = (
            &self.job.shares[node.job_node as usize],
            self.job.kind(node.job_node),
        );
        let cpus_per_core = kind.cpus_per_core();
        let threads = self.any_thread_limit().filter(|&threads| {
            threads < cpus_per_core && self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT)
        });
        let (cpus, paying) = if self.exact || !self.has(rules::STEPS_WAIT_FOR_CPUS) {
            let asked = self.cpus_on(node);
            let whole_cores = threads.filter(|_| {
                self.job.config.settings.select.unit != Unit::Cpu
                    || !self.has(rules::STEP_CORES_FROM_CPUS)
            });
            (
                whole_cores.map_or(asked, |threads| asked.div_ceil(threads) * cpus_per_core),
                asked,
            )
        } else {
            (
                share.cpus,
                threads.map_or(share.cpus, |threads| {
                    share.cpus.div_ceil(cpus_per_core) * threads
                }),
            )
        };
        let asked_memory = self.memory.map(|memory| match memory {
            Memory::PerNode(megabytes) => megabytes,
            Memory::PerCpu(each) => each.saturating_mul(paying.into()),
            Memory::PerGpu(each) => each.saturating_mul(node.gpus.len().into()),
        });
        node.memory_mb = asked_memory
            .filter(|&megabytes| megabytes > 0)
            .unwrap_or(share.held.memory_mb);
        node.cpus_on_node = node.cores.len() * cpus_per_core;
        if self.in_ledger {
            node.holds.cpus = if self.has(rules::THREAD_LIMIT_CAPS_SUPPLY) {
                cpus.next_multiple_of(cpus_per_core).min(share.cpus)
            } else {
                cpus
            };
            node.holds.memory_mb = asked_memory.unwrap_or(
                share.held.memory_mb * u64::from(self.has(rules::ZERO_MEMORY_HOLDS_ALL)),
            );
            node.holds.gpus = node.gpus.clone();
            node.holds.gres = self.counted_gres(node.job_node, used).unwrap_or_default();
        }
        cpus
    }
}
