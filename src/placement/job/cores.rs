//! Which of a node's offered cores a job takes.

use std::cmp::Reverse;

use super::Demand;
use super::share::Part;
use crate::config::{NodeKind, Unit};
use crate::placement::sockets::{PerSocket, count_by_socket, lowest_by_socket};

/// Cores being taken until they count for a job's share.
struct Taking<D> {
    offered: PerSocket,
    taken: PerSocket,
    missing: u32,
    per_core: u32,
    draws: D,
}

impl<D: Iterator<Item = u32>> Taking<D> {
    fn can_take(&self, socket: usize) -> bool {
        self.missing > 0 && self.taken[socket] < self.offered[socket]
    }

    /// Takes a core for the task at hand, and returns what it counted for.
    fn take(&mut self, socket: usize) -> u32 {
        let drawn = self.draws.next().unwrap_or(self.per_core);
        self.taken[socket] += 1;
        self.missing = if self.missing < self.per_core {
            0
        } else {
            self.missing - drawn
        };
        drawn
    }

    /// Draws on the smallest socket that could hold the whole share, or else the largest.
    fn pack(&mut self, cores: u32) -> Option<()> {
        while self.missing > 0 {
            let open = (0..self.offered.len()).filter(|&socket| self.can_take(socket));
            let fitting = open.clone().filter(|&socket| self.offered[socket] >= cores);
            let socket = fitting.min_by_key(|&socket| self.offered[socket]);
            let socket =
                socket.or_else(|| open.min_by_key(|&socket| Reverse(self.offered[socket])))?;
            while self.can_take(socket) {
                self.take(socket);
            }
        }
        Some(())
    }

    /// Leaves out sockets, from the first up, that the share can do without at `most` CPUs a socket.
    fn strike_out(&mut self, most: u32) {
        let worth = |cores: u32| most.min(cores * self.per_core);
        let mut total: u32 = self.offered.iter().map(|&cores| worth(cores)).sum();
        for cores in &mut self.offered {
            if total - worth(*cores) >= self.missing {
                total -= worth(std::mem::take(cores));
            }
        }
    }

    /// Each socket in order gives the cores for as many whole tasks as it holds.
    fn fill_with_tasks(&mut self, cpus_per_task: u32) {
        for socket in 0..self.offered.len() {
            let mut room = self.offered[socket] * self.per_core / cpus_per_task * cpus_per_task;
            while room > 0 && self.can_take(socket) {
                let drawn = self.take(socket);
                room = if room < self.per_core {
                    0
                } else {
                    room - drawn
                };
            }
        }
    }

    /// The sockets give one core each, in turn. Returns those that had none left when their turn came.
    fn spread(&mut self) -> Vec<usize> {
        let mut exhausted = Vec::new();
        while (0..self.offered.len()).any(|socket| self.can_take(socket)) {
            for socket in 0..self.offered.len() {
                if self.can_take(socket) {
                    self.taken[socket] += 1;
                    self.missing = self.missing.saturating_sub(self.per_core);
                } else if self.missing > 0 {
                    exhausted.push(socket);
                }
            }
        }
        exhausted
    }
}

impl Demand {
    pub(super) fn take_cores(&self, part: &mut Part) -> Option<()> {
        let kind = part.kind;
        let raised = Some(self.min_cpus_per_node).filter(|&cpus| cpus > self.least_tasks_cpus());
        let floor = part.fit.offer.gpu_cpus.max(raised.unwrap_or(0));
        let cpus = part
            .tasks
            .saturating_mul(self.cpus_per_task)
            .max(floor)
            .min(part.grant);
        let offered = count_by_socket(kind, &part.fit.cores);
        let taken = PerSocket::from_elem(0, offered.len());
        let mut taking = Taking {
            offered,
            taken,
            missing: cpus,
            per_core: self.cpus_per_core(kind),
            draws: self.draws(kind),
        };
        let mut exhausted = Vec::new();
        if self.packed {
            // Slurm settles for the cores that there are.
            let _ = taking.pack(self.cores_for(kind, cpus));
        } else {
            match self.tasks_per_socket {
                Some(tasks) => taking.strike_out(tasks.saturating_mul(self.cpus_per_task)),
                None if self.cpus_per_task > 1 => taking.fill_with_tasks(self.cpus_per_task),
                None => {}
            }
            exhausted = taking.spread();
            if taking.missing > 0 && !self.shape.overcommit {
                return None;
            }
        }
        let mut cores = lowest_by_socket(kind, &part.fit.cores, &taking.taken);
        if self.unit == Unit::Socket {
            let whole = |socket: usize| taking.taken[socket] > 0 && !exhausted.contains(&socket);
            cores.extend(
                part.free
                    .cores
                    .iter()
                    .filter(|core| whole((core / kind.cores_per_socket) as usize)),
            );
        }
        part.share.cpus = if self.unit == Unit::Cpu {
            cpus
        } else {
            cores.len() * kind.cpus_per_core()
        };
        part.share.held.cores = cores;
        Some(())
    }

    fn cores_for(&self, kind: &NodeKind, cpus: u32) -> u32 {
        let (each, per_core) = (self.cpus_per_task, self.cpus_per_core(kind));
        if self.core_limit == Some(1) && each > per_core {
            cpus / each * each.div_ceil(per_core)
        } else {
            cpus.div_ceil(per_core)
        }
    }
}
