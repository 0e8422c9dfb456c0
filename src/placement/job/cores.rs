//! Which of a node's offered cores a job takes: packed into few sockets under `CR_CPU`,
//! `CR_CORE_DEFAULT_DIST_BLOCK` or `-m *:block`, and otherwise spread over all.

use std::cmp::Reverse;

use super::demand::Demand;
use super::draft::ChosenNode;
use crate::config::{NodeKind, Unit};
use crate::placement::sockets::{PerSocket, count_by_socket, lowest_by_socket};

/// Cores being taken until they count for a job's share.
struct CorePicker<D> {
    offered: PerSocket,
    taken: PerSocket,
    missing: u32,
    per_core: u32,
    cpus_of_cores: D,
}

impl<D: Iterator<Item = u32>> CorePicker<D> {
    fn can_take(&self, socket: usize) -> bool {
        self.missing > 0 && self.taken[socket] < self.offered[socket]
    }

    /// Takes a core for the task at hand, and returns what it counted for.
    fn take(&mut self, socket: usize) -> u32 {
        let drawn = self.cpus_of_cores.next().unwrap_or(self.per_core);
        self.taken[socket] += 1;
        self.missing = if self.missing < self.per_core {
            0
        } else {
            self.missing - drawn
        };
        drawn
    }

    /// Draws on the smallest socket that could hold the whole share, or else the largest.
    /// If the sockets run out, Slurm settles for the cores that there are.
    fn pack(&mut self, cores: u32) {
        while self.missing > 0 {
            let open = (0..self.offered.len()).filter(|&socket| self.can_take(socket));
            let fitting = open.clone().filter(|&socket| self.offered[socket] >= cores);
            let socket = fitting.min_by_key(|&socket| self.offered[socket]);
            let largest = || open.min_by_key(|&socket| Reverse(self.offered[socket]));
            let Some(socket) = socket.or_else(largest) else {
                return;
            };
            while self.can_take(socket) {
                self.take(socket);
            }
        }
    }

    /// `--ntasks-per-socket` leaves out sockets, from the first up, that the share can do without at `most` CPUs a socket.
    fn leave_out_sockets(&mut self, most: u32) {
        let cpus_of = |cores: u32| most.min(cores * self.per_core);
        let mut total: u32 = self.offered.iter().map(|&cores| cpus_of(cores)).sum();
        for cores in &mut self.offered {
            if total - cpus_of(*cores) >= self.missing {
                total -= cpus_of(std::mem::take(cores));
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

    /// The sockets give one core each, in turn (`recordings/22.05.8/xeon:3`). Returns those that had
    /// none left when their turn came.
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

/// `None` if the offer turns out to be too small.
pub(super) fn take_cores(demand: &Demand, node: &mut ChosenNode) -> Option<()> {
    let kind = node.kind;
    let cpus = cpus_wanted(demand, node);
    let offered = count_by_socket(kind, &node.available.cores);
    let mut picker = CorePicker {
        taken: PerSocket::from_elem(0, offered.len()),
        offered,
        missing: cpus,
        per_core: demand.cpus_per_core(kind),
        cpus_of_cores: demand.cpus_of_each_core(kind),
    };
    let mut exhausted = Vec::new();
    if demand.packed {
        picker.pack(cores_for(demand, kind, cpus));
    } else {
        match demand.tasks_per_socket {
            Some(tasks) => picker.leave_out_sockets(tasks.saturating_mul(demand.cpus_per_task)),
            None if demand.cpus_per_task > 1 => picker.fill_with_tasks(demand.cpus_per_task),
            None => {}
        }
        exhausted = picker.spread();
        if picker.missing > 0 && !demand.shape.overcommit {
            return None;
        }
    }
    let mut cores = lowest_by_socket(kind, &node.available.cores, &picker.taken);
    if demand.unit == Unit::Socket {
        for core in node.free.cores.iter() {
            let socket = (core / kind.cores_per_socket) as usize;
            if picker.taken[socket] > 0 && !exhausted.contains(&socket) {
                cores.insert(core);
            }
        }
    }
    node.share.cpus = match demand.unit {
        Unit::Cpu => cpus,
        Unit::Core | Unit::Socket => cores.len() * kind.cpus_per_core(),
    };
    node.share.held.cores = cores;
    Some(())
}

/// The CPUs of the node's tasks, or more for the sake of its GPUs or of `--mincpus`.
fn cpus_wanted(demand: &Demand, node: &ChosenNode) -> u32 {
    let for_tasks = node.tasks.saturating_mul(demand.cpus_per_task);
    let mut cpus = for_tasks.max(node.available.offer.gpu_cpus);
    if demand.min_cpus_per_node > demand.min_task_cpus_per_node() {
        cpus = cpus.max(demand.min_cpus_per_node);
    }
    cpus.min(node.max_cpus)
}

fn cores_for(demand: &Demand, kind: &NodeKind, cpus: u32) -> u32 {
    let per_core = demand.cpus_per_core(kind);
    if demand.tasks_own_their_cores(kind) {
        cpus / demand.cpus_per_task * demand.cpus_per_task.div_ceil(per_core)
    } else {
        cpus.div_ceil(per_core)
    }
}
