//! Which of its job's nodes a step gets, and how many tasks each of them.

use std::cmp::Reverse;

use itertools::Itertools;

use super::ledger::Ledger;
use super::request::StepRequest;
use super::supply::Supply;
use super::{NotPlaced, Shortage, ranks};
use crate::base::Errno;
use crate::release::rules;
use crate::request::NodeOrder;

const BUSY: NotPlaced = NotPlaced::Busy(Shortage::Cpus);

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

impl StepRequest<'_> {
    /// The step's nodes in ascending order, and where the next step is to start looking.
    pub fn choose_nodes(
        &self,
        ledger: &Ledger,
        next_node: u32,
    ) -> Result<(Vec<u32>, u32), NotPlaced> {
        let supplies = self.supplies(ledger);
        if ledger.occupied.is_empty() {
            self.check_supplies(&supplies)?;
        }
        let rotates = self.has(rules::STEPS_ROTATE_NODES);
        let start = if rotates && self.shape.relative.is_none() {
            next_node
        } else {
            0
        };
        let mut nodes = self.pick_nodes(&supplies, ledger, start)?;
        let next_node = match nodes.last() {
            Some(last) if rotates && nodes.len() > self.named.len() => {
                (last + 1) % supplies.len() as u32
            }
            _ => next_node,
        };
        nodes.sort_unstable();
        Ok((nodes, next_node))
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
        let of_needed_node = if self.min_nodes == size {
            empty.find_map(|supply| supply.shortage)
        } else {
            None
        };
        match of_needed_node {
            Some(Shortage::Memory) if self.has(rules::EXCESS_MEMORY_WAITS) => {
                Err(NotPlaced::Busy(Shortage::Memory))
            }
            Some(Shortage::Memory) => Err(Errno::InvalidTaskMemory.into()),
            Some(Shortage::Gres) => Err(Errno::InvalidGres.into()),
            _ if without_gres > tolerated => Err(Errno::InvalidGres.into()),
            _ => Ok(()),
        }
    }

    /// The least and the most nodes, given how many CPUs the step needs from a job whose nodes are equal.
    fn node_range(&self) -> Result<(u32, u32), NotPlaced> {
        let mut sizes = self.job.shares.iter().map(|share| share.visible_cpus);
        let size = match sizes.all_equal_value() {
            Ok(size) if self.cpu_count > 0 => size,
            _ => return Ok((self.min_nodes, self.max_nodes)),
        };
        let cpus_per_core = self.job.kind(0).cpus_per_core();
        let job_threads = self
            .job
            .demand
            .shape
            .threads_per_core
            .unwrap_or(u32::MAX)
            .min(cpus_per_core);
        let need = match self.thread_limit {
            Some(threads)
                if threads < job_threads && self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT) =>
            {
                self.cpu_count
                    .div_ceil(threads)
                    .saturating_mul(cpus_per_core)
            }
            _ => self.cpu_count,
        };
        let least = self.min_nodes.max(need.div_ceil(size.max(1)));
        let packs = self.shape.distribution.pack == Some(true) && self.has(rules::PACK_DROPS_NODES);
        let most = if packs { least } else { self.max_nodes };
        if most < least {
            Err(Errno::TooManyRequestedCpus.into())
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
        let size = supplies.len() as u32;
        let cpus = |node: &u32| supplies[*node as usize].cpus;
        if self.named.iter().any(|node| cpus(node) == 0) {
            return Err(BUSY);
        }
        let (least, most) = self.node_range()?;
        let picked: Vec<u32> = self.named.iter().copied().unique().collect();
        if picked.len() as u32 > most {
            return Err(Errno::RequestedNodeConfigUnavailable.into());
        }
        let is_open = |node: &u32| {
            cpus(node) > 0 && *node >= self.shape.relative.unwrap_or(0) && !picked.contains(node)
        };
        let in_turn = (0..size).map(|turn| (start + turn) % size);
        let open: Vec<u32> = in_turn.filter(is_open).collect();
        let fewest = (least as usize).saturating_sub(picked.len());
        let room = most as usize - picked.len();
        let need = self.cpu_count.saturating_sub(picked.iter().map(cpus).sum());
        if fewest == 0 && need == 0 {
            return Ok(picked);
        } else if open.len() < fewest {
            return Err(BUSY);
        } else if room == 0 || open.is_empty() {
            return Err(Errno::RequestedNodeConfigUnavailable.into());
        }
        let idle: Vec<u32> = open
            .iter()
            .copied()
            .filter(|&node| !ledger.occupied.contains(node))
            .collect();
        let among = |nodes: &[u32]| {
            if nodes.len() < fewest.max(1) {
                return None;
            }
            pick_enough(nodes, supplies, room.min(nodes.len()), need)
        };
        match among(&idle).or_else(|| among(&open)) {
            Some(more) => Ok([picked, more].concat()),
            None if open.len() >= room => Err(Errno::TooManyRequestedCpus.into()),
            None => Err(BUSY),
        }
    }

    /// The ranks of each node.
    pub fn ranks(&self, nodes: &[u32], ledger: &Ledger) -> Vec<Vec<u32>> {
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
        let used = &*self.held_by_others(ledger, node);
        let kind = self.job.kind(node);
        let mut each = self.cpus_per_task.max(1);
        let mut held = self.job.shares[node as usize].cpus;
        let mut used_cpus = if self.waits_for_cpus { used.cpus } else { 0 };
        let core_limit = if self.has(rules::STEP_CORE_LIMIT) {
            self.shape.core_limit()
        } else {
            self.job.demand.core_limit
        };
        if self.any_thread_limit() == Some(1) && self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT) {
            held /= kind.threads;
            used_cpus /= kind.threads;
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
        let most = match self.shape.tasks_per_node {
            Some(tasks) if !is_plane => tasks.saturating_mul(each),
            _ => u32::MAX,
        };
        (cpus / each).clamp(1, most)
    }
}
