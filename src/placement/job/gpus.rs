//! Which of a node's GPUs a job takes.

use super::Demand;
use super::share::Part;
use crate::base::Bits;
use crate::placement::gres::socket_of_gpu;
use crate::placement::sockets::{PerSocket, count_by_socket};
use crate::release::rules;

/// The GPUs of one node, by socket, as they are taken.
struct Pool {
    left: Vec<(u32, Option<usize>)>,
    taken: Bits,
    /// The job's cores on each socket.
    cores: PerSocket,
}

impl Pool {
    fn of(part: &Part) -> Self {
        let left = part
            .fit
            .gpus
            .iter()
            .map(|gpu| (gpu, socket_of_gpu(part.kind, gpu)))
            .collect();
        Self {
            left,
            taken: Bits::new(),
            cores: count_by_socket(part.kind, &part.share.held.cores),
        }
    }

    /// Takes the lowest GPUs of a socket until the job has `goal`.
    fn fill_from(&mut self, socket: Option<usize>, goal: u32) {
        self.left.retain(|&(gpu, home)| {
            let takes = home == socket && self.taken.len() < goal;
            if takes {
                self.taken.insert(gpu);
            }
            !takes
        });
    }

    /// Takes up to `count` from each socket in order, and no more than `goal` in all.
    fn round(&mut self, goal: u32, count: impl Fn(usize, u32) -> u32) {
        for socket in 0..self.cores.len() {
            let more = count(socket, self.cores[socket]);
            self.fill_from(
                Some(socket),
                goal.min(self.taken.len().saturating_add(more)),
            );
        }
    }

    fn take_in_proportion(&mut self, goal: u32) {
        let total: u32 = self.cores.iter().sum();
        self.round(goal, |_, cores| cores * goal / total.max(1));
    }

    fn fill_near(&mut self, goal: u32) {
        self.fill_from(None, goal);
        self.round(goal, |_, cores| if cores > 0 { goal } else { 0 });
    }

    fn fill_anywhere(&mut self, goal: u32) {
        self.fill_from(None, goal);
        self.round(goal, |_, _| goal);
    }
}

impl Demand {
    pub(super) fn take_gpus(&self, parts: &mut [Part]) -> Option<()> {
        let gpus = &self.gpus;
        if gpus.is_empty() {
            return Some(());
        }
        let mut pools: Vec<Pool> = parts.iter().map(Pool::of).collect();
        if gpus.per_node > 0 {
            pools.iter_mut().for_each(|pool| self.take_per_node(pool));
        } else if gpus.per_socket > 0 {
            pools.iter_mut().for_each(|pool| self.take_per_socket(pool));
        } else if gpus.per_task > 0 {
            pools
                .iter_mut()
                .zip(&*parts)
                .for_each(|(pool, part)| self.take_per_task(pool, part));
        } else {
            self.take_total(&mut pools, parts)?;
        }
        parts
            .iter_mut()
            .zip(pools)
            .for_each(|(part, pool)| part.share.held.gpus = pool.taken);
        Some(())
    }

    fn take_per_node(&self, pool: &mut Pool) {
        let goal = self.gpus.per_node;
        if self.release.has(rules::GPUS_FOLLOW_CPUS) {
            pool.take_in_proportion(goal);
        } else {
            pool.round(goal, |_, cores| cores.min(1));
        }
        pool.fill_near(goal);
        pool.fill_anywhere(goal);
    }

    fn take_per_socket(&self, pool: &mut Pool) {
        let each = self.gpus.per_socket;
        let mut missing = self.shape.sockets_per_node.unwrap_or(1) as usize;
        missing = missing.saturating_sub(pool.cores.iter().filter(|&&cores| cores > 0).count());
        for socket in 0..pool.cores.len() {
            let has_enough = pool
                .left
                .iter()
                .filter(|(_, home)| *home == Some(socket))
                .count() as u32
                >= each;
            if missing > 0 && pool.cores[socket] == 0 && has_enough {
                (missing, pool.cores[socket]) = (missing - 1, 1);
            }
        }
        let goal = each * pool.cores.iter().filter(|&&cores| cores > 0).count() as u32;
        pool.round(goal, |_, cores| each * cores.min(1));
        pool.fill_from(None, goal);
    }

    fn take_per_task(&self, pool: &mut Pool, part: &Part) {
        let (each, tasks) = (
            self.gpus.per_task,
            self.tasks_per_node.unwrap_or(part.tasks),
        );
        let per_socket = self.tasks_per_socket.unwrap_or(u32::MAX);
        let (goal, cpus_per_core) = (tasks.saturating_mul(each), part.kind.cpus_per_core());
        if self.release.has(rules::GPUS_FOLLOW_CPUS) {
            let held = (part.share.cpus / part.tasks).max(1);
            let tasks_on =
                |cores: u32| match self.core_limit.unwrap_or(self.core_worth(part.kind) / held) {
                    0 => cores.div_ceil((held / cpus_per_core).max(1)),
                    per_core => cores * per_core,
                };
            pool.round(goal, |_, cores| tasks_on(cores).min(per_socket) * each);
        } else {
            let mut counted = 0;
            for socket in 0..pool.cores.len() {
                let here = (pool.cores[socket] * self.core_limit.unwrap_or(cpus_per_core))
                    .min(per_socket)
                    .min(tasks - counted);
                counted += here;
                pool.fill_from(Some(socket), if here > 0 { counted * each } else { 0 });
            }
        }
        pool.fill_anywhere(goal);
    }

    fn take_total(&self, pools: &mut [Pool], parts: &[Part]) -> Option<()> {
        let follows_cpus = self.release.has(rules::GPUS_FOLLOW_CPUS);
        let mut missing = self.gpus.total;
        for ((pool, part), later) in pools
            .iter_mut()
            .zip(parts)
            .zip((0..parts.len() as u32).rev())
        {
            let worth = if follows_cpus {
                self.core_worth(part.kind)
            } else {
                part.kind.cpus_per_core()
            };
            let affordable = self.gpu_price().map_or(u32::MAX, |price| {
                part.share.held.cores.len() * worth / price
            });
            let mut goal = missing.saturating_sub(later).min(affordable);
            if follows_cpus {
                goal = goal.min(part.brings).max(1);
                pool.take_in_proportion(goal);
            }
            pool.fill_near(goal);
            pool.round(1, |_, cores| u32::from(cores == 0));
            missing = missing.saturating_sub(pool.taken.len());
        }
        for pool in pools {
            let before = pool.taken.len();
            pool.fill_anywhere(before + missing);
            missing -= pool.taken.len() - before;
        }
        (missing == 0).then_some(())
    }
}
