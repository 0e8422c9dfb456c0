//! How a job's CPUs are shared among its nodes.

use super::choose::Lack;
use super::offer::Fit;
use super::{Attempt, Demand, Resources, Share};
use crate::config::{Memory, NodeKind, Unit};
use crate::release::rules;

/// One of the job's nodes while its share is worked out.
pub(super) struct Part<'a> {
    pub kind: &'a NodeKind,
    pub free: &'a Resources,
    pub fit: Fit,
    /// The most CPUs that it may give, and the GPUs that it brings to the job's total.
    pub grant: u32,
    pub brings: u32,
    pub tasks: u32,
    pub share: Share,
}

impl Demand {
    /// The job's share of each chosen node, given what is free there and the `order` of the [`Choice`](super::Choice).
    pub fn allocate_in_order(
        &self,
        nodes: &[(&NodeKind, &Resources)],
        order: &[u32],
        attempt: Attempt,
    ) -> Option<Vec<Share>> {
        let mut parts: Vec<Part> = Vec::with_capacity(nodes.len());
        for &(kind, free) in nodes {
            let fit = match parts.last() {
                Some(last) if std::ptr::eq(last.kind, kind) && last.free == free => {
                    last.fit.clone()
                }
                _ => self.fit(kind, free, attempt)?,
            };
            parts.push(Part {
                kind,
                free,
                fit,
                grant: 0,
                brings: 0,
                tasks: 0,
                share: Share::default(),
            });
        }
        self.grant(&mut parts, order)?;
        if self.whole_nodes {
            parts.iter_mut().for_each(|part| self.take_whole(part));
        } else {
            self.deal_tasks(&mut parts)?;
            parts
                .iter_mut()
                .try_for_each(|part| self.take_cores(part))?;
            self.take_gpus(&mut parts)?;
        }
        parts.into_iter().map(|part| self.finish(part)).collect()
    }

    fn grant(&self, parts: &mut [Part], order: &[u32]) -> Option<()> {
        let mut lack = Lack::of(self, parts.len() as u32);
        let mut tasks_left = self.task_count(parts.len() as u32);
        for turn in 0..parts.len() {
            let later = (parts.len() - turn - 1) as u32;
            let part = &mut parts[order.get(turn).map_or(turn, |&place| place as usize)];
            let offer = part.fit.offer;
            let cut = lack.cut(&offer);
            let mut cpus = cut.unwrap_or(offer.cpus);
            let within = cut
                .filter(|_| self.release.has(rules::TASKS_DEALT_WITHIN_GRANT))
                .unwrap_or(part.fit.wide_cpus);
            part.grant = within.min(part.fit.cores.len() * part.kind.cpus_per_core());
            part.brings = offer
                .gpus
                .min(self.cpus_per_gpu.map_or(u32::MAX, |each| cpus / each));
            if self.gpus.total > 0 && self.release.has(rules::GPUS_FOLLOW_CPUS) {
                let room = if self.shape.overcommit {
                    u32::MAX
                } else {
                    cpus / self.cpus_per_task
                };
                let tasks = tasks_left
                    .saturating_sub(later)
                    .min(room)
                    .max(1)
                    .min(part.fit.max_tasks.unwrap_or(u32::MAX));
                tasks_left = tasks_left.saturating_sub(tasks);
                part.fit.max_tasks = Some(tasks);
                part.brings =
                    part.brings
                        .min(match (self.gpus.per_task, self.shape.tasks_per_gpu) {
                            (0, None) => lack.gpus.max(0) as u32,
                            (0, Some(each)) => tasks / each,
                            (each, _) => tasks.saturating_mul(each),
                        });
                part.brings = part.brings.max(self.gpus.per_node).max(1);
                let for_gpus = self.cpus_per_gpu.map(|each| each * part.brings);
                cpus = cpus.min(
                    for_gpus
                        .filter(|&cpus| cpus > tasks.saturating_mul(self.cpus_per_task))
                        .unwrap_or(u32::MAX),
                );
                part.grant = part.grant.min(cpus);
            } else if let Some(each) = self.cpus_per_gpu.filter(|_| self.gpus.total > 0) {
                cpus = part.brings * each;
            }
            lack.take(cpus, part.brings);
        }
        (lack.cpus <= 0 && lack.gpus <= 0).then_some(())
    }

    /// How many tasks the job's CPUs are dealt out as.
    fn task_count(&self, nodes: u32) -> u32 {
        if let Some(tasks) = self.tasks.filter(|_| {
            self.release.has(rules::TASKS_MUST_FIT) && self.shape.min_cpus_per_node.is_none()
        }) {
            return self
                .tasks_per_node
                .map_or(tasks, |each| each.saturating_mul(nodes));
        }
        if let Some(each) = self.tasks_per_node.filter(|_| self.cpus_per_task > 1) {
            return each.saturating_mul(nodes);
        }
        let for_gpus = self
            .cpus_per_gpu
            .filter(|_| !self.release.has(rules::TASKS_MUST_FIT))
            .unwrap_or(0);
        let gpus = self
            .gpus
            .total
            .max((self.min_gpus / self.min_nodes).saturating_mul(nodes));
        let by_gpus = self
            .shape
            .tasks_per_gpu
            .and(self.tasks)
            .unwrap_or(0)
            .max(for_gpus.saturating_mul(gpus));
        (self
            .min_cpus
            .max(by_gpus)
            .max(self.min_cpus_per_node.saturating_mul(nodes))
            / self.cpus_per_task)
            .max(1)
    }

    fn has_room(&self, part: &Part, heed_gpus: bool) -> bool {
        let served = part
            .brings
            .checked_div(self.gpus.per_task)
            .or(part.fit.max_tasks.filter(|_| heed_gpus));
        (part.tasks + 1).saturating_mul(self.cpus_per_task) <= part.grant
            && served.is_none_or(|served| part.tasks < served)
            && self.tasks_per_node.is_none_or(|most| {
                part.tasks < most || self.shape.distribution.plane_size().is_some()
            })
    }

    fn deal_tasks(&self, parts: &mut [Part]) -> Option<()> {
        let each = self.cpus_per_task;
        parts.iter_mut().for_each(|part| part.tasks = 1);
        if self.shape.overcommit && self.gpus.per_task == 0 {
            return Some(());
        }
        let mut left = self
            .task_count(parts.len() as u32)
            .saturating_sub(parts.len() as u32);
        let plane = self.shape.distribution.plane_size();
        let mut round = |size: &dyn Fn(&Part) -> u32, has_room: &dyn Fn(&Part) -> bool| {
            let before = left;
            for part in parts.iter_mut() {
                for _ in 0..size(part) {
                    if left == 0 || !has_room(part) {
                        break;
                    }
                    (left, part.tasks) = (left - 1, part.tasks + 1);
                }
            }
            (left < before, left)
        };
        let second = |part: &Part| {
            plane.map_or(u32::from(each < part.kind.cpus_per_core()), |size| size - 1)
        };
        let turn = |part: &Part| plane.unwrap_or((part.kind.cpus_per_core() / each).max(1));
        round(&second, &|part| self.has_room(part, true));
        while round(&turn, &|part| self.has_room(part, true)).0 {}
        if self.release.has(rules::TASKS_MUST_FIT) && !self.shape.overcommit {
            while round(&turn, &|part| self.has_room(part, false)).0 {}
            return (round(&turn, &|_| false).1 == 0).then_some(());
        }
        // The rest go round regardless. A node's share ends at its grant, so further rounds would change nothing.
        while round(&turn, &|part| part.tasks <= part.grant).0 {}
        Some(())
    }

    fn take_whole(&self, part: &mut Part) {
        part.share.held = Resources {
            cores: self.without_core_spec(part.kind, &part.free.cores),
            ..part.free.clone()
        };
        let worth = if self.unit == Unit::Cpu {
            self.core_worth(part.kind)
        } else {
            part.kind.cpus_per_core()
        };
        part.share.cpus = part.share.held.cores.len() * worth;
    }

    /// Those of `held` CPUs that the job's thread limit lets it see.
    pub(super) fn visible_cpus(&self, kind: &NodeKind, held: u32) -> u32 {
        if self.unit == Unit::Cpu || !self.release.has(rules::STEP_THREAD_LIMIT) {
            return held;
        }
        held.div_ceil(kind.cpus_per_core()) * self.core_worth(kind)
    }

    fn finish(&self, part: Part) -> Option<Share> {
        let mut share = part.share;
        share.visible_cpus = self.visible_cpus(part.kind, share.cpus);
        if !self.whole_nodes {
            share.held.gres = part.fit.gres;
        }
        share.held.memory_mb = match self.memory {
            _ if !self.tracks_memory => 0,
            Some(Memory::PerNode(megabytes @ 1..)) => megabytes,
            Some(Memory::PerCpu(each @ 1..)) => each.saturating_mul(share.visible_cpus.into()),
            Some(Memory::PerGpu(each @ 1..)) => each.saturating_mul(share.held.gpus.len().into()),
            _ => part.free.memory_mb,
        };
        (share.held.memory_mb <= part.free.memory_mb || !self.tracks_memory).then_some(share)
    }
}
