//! Which of a node's GPUs a job takes. Its cores are chosen by now, and the GPUs near them go first.

use super::demand::Demand;
use super::draft::ChosenNode;
use crate::base::Bits;
use crate::placement::gres::socket_of_gpu;
use crate::placement::sockets::{PerSocket, count_by_socket};
use crate::release::rules;

/// The GPUs of one node as they are taken. Every `goal` is a count of all that are taken there.
struct GpuPicker {
    /// Each GPU that is not yet taken, with its socket unless it is as near to all.
    left: Vec<(u32, Option<usize>)>,
    taken: Bits,
    /// The job's cores on each socket.
    cores: PerSocket,
}

impl GpuPicker {
    fn of(node: &ChosenNode) -> Self {
        let gpus = node.available.gpus.iter();
        Self {
            left: gpus
                .map(|gpu| (gpu, socket_of_gpu(node.kind, gpu)))
                .collect(),
            taken: Bits::new(),
            cores: count_by_socket(node.kind, &node.share.held.cores),
        }
    }

    /// Takes the lowest GPUs of a socket.
    fn fill_from(&mut self, socket: Option<usize>, goal: u32) {
        while self.taken.len() < goal
            && let Some(index) = self.left.iter().position(|&(_, own)| own == socket)
        {
            self.taken.insert(self.left.remove(index).0);
        }
    }

    /// Takes from each socket in order up to `count` GPUs, which is told the job's cores there.
    fn take_from_each_socket(&mut self, goal: u32, count: impl Fn(u32) -> u32) {
        for socket in 0..self.cores.len() {
            let with_more = self.taken.len().saturating_add(count(self.cores[socket]));
            self.fill_from(Some(socket), goal.min(with_more));
        }
    }

    fn take_in_proportion_to_cores(&mut self, goal: u32) {
        let total: u32 = self.cores.iter().sum();
        self.take_from_each_socket(goal, |cores| cores * goal / total.max(1));
    }

    fn fill_near(&mut self, goal: u32) {
        self.fill_from(None, goal);
        self.take_from_each_socket(goal, |cores| if cores > 0 { goal } else { 0 });
    }

    fn fill_anywhere(&mut self, goal: u32) {
        self.fill_from(None, goal);
        self.take_from_each_socket(goal, |_| goal);
    }

    fn used_sockets(&self) -> u32 {
        self.cores.iter().filter(|&&cores| cores > 0).count() as u32
    }
}

/// `None` if the nodes have fewer than the job's total.
pub(super) fn take_gpus(demand: &Demand, nodes: &mut [ChosenNode]) -> Option<()> {
    let gpus = &demand.gpus;
    if gpus.is_empty() {
        return Some(());
    }
    let mut pickers: Vec<GpuPicker> = nodes.iter().map(GpuPicker::of).collect();
    if gpus.per_node == 0 && gpus.per_socket == 0 && gpus.per_task == 0 {
        take_total(demand, &mut pickers, nodes)?;
    }
    for (node, mut picker) in nodes.iter_mut().zip(pickers) {
        if gpus.per_node > 0 {
            take_per_node(demand, &mut picker);
        } else if gpus.per_socket > 0 {
            take_per_socket(demand, &mut picker);
        } else if gpus.per_task > 0 {
            take_per_task(demand, &mut picker, node);
        }
        node.share.held.gpus = picker.taken;
    }
    Some(())
}

fn take_per_node(demand: &Demand, picker: &mut GpuPicker) {
    let goal = demand.gpus.per_node;
    if demand.release.has(rules::GPUS_FOLLOW_CPUS) {
        picker.take_in_proportion_to_cores(goal);
    } else {
        picker.take_from_each_socket(goal, |cores| cores.min(1));
    }
    picker.fill_near(goal);
    picker.fill_anywhere(goal);
}

fn take_per_socket(demand: &Demand, picker: &mut GpuPicker) {
    let each = demand.gpus.per_socket;
    // If the cores lie on too few sockets, others count as used for the sake of their GPUs.
    let sockets = demand.shape.sockets_per_node.unwrap_or(1);
    for socket in 0..picker.cores.len() {
        let gpus = picker.left.iter().filter(|(_, own)| *own == Some(socket));
        if picker.used_sockets() < sockets && gpus.count() as u32 >= each {
            picker.cores[socket] = picker.cores[socket].max(1);
        }
    }
    let goal = each * picker.used_sockets();
    picker.take_from_each_socket(goal, |cores| each * cores.min(1));
    picker.fill_from(None, goal);
}

/// Each socket gives the GPUs of the tasks that its cores are reckoned to hold.
fn take_per_task(demand: &Demand, picker: &mut GpuPicker, node: &ChosenNode) {
    let each = demand.gpus.per_task;
    let tasks = demand.tasks_per_node.unwrap_or(node.tasks);
    let goal = tasks.saturating_mul(each);
    let most_per_socket = demand.tasks_per_socket.unwrap_or(u32::MAX);
    let cpus_per_core = node.kind.cpus_per_core();
    if demand.release.has(rules::GPUS_FOLLOW_CPUS) {
        let cpus_per_task = (node.share.cpus / node.tasks).max(1);
        let fitting = demand.usable_threads(node.kind) / cpus_per_task;
        let tasks_on = |cores: u32| match demand.core_limit.unwrap_or(fitting) {
            0 => cores.div_ceil((cpus_per_task / cpus_per_core).max(1)),
            tasks_per_core => cores * tasks_per_core,
        };
        picker.take_from_each_socket(goal, |cores| tasks_on(cores).min(most_per_socket) * each);
    } else {
        let tasks_per_core = demand.core_limit.unwrap_or(cpus_per_core);
        let mut counted = 0;
        for socket in 0..picker.cores.len() {
            let here = (picker.cores[socket] * tasks_per_core)
                .min(most_per_socket)
                .min(tasks - counted);
            if here > 0 {
                counted += here;
                picker.fill_from(Some(socket), counted * each);
            }
        }
    }
    picker.fill_anywhere(goal);
}

/// `--gpus`: each node gives those near its cores, and at least one. What is then still missing comes
/// from the first nodes, near or not. So `--gpus=4` on two nodes has three on the first
/// (`recordings/22.05.8/xeon:4`).
fn take_total(demand: &Demand, pickers: &mut [GpuPicker], nodes: &[ChosenNode]) -> Option<()> {
    let mut missing = demand.gpus.total;
    let mut later_nodes = nodes.len() as u32;
    for (picker, node) in pickers.iter_mut().zip(nodes) {
        later_nodes -= 1;
        let mut goal = missing.saturating_sub(later_nodes);
        if let Some(each) = demand.asked_cpus_per_gpu() {
            let cpus = node.share.held.cores.len() * demand.cpus_per_core_beside_gpus(node.kind);
            goal = goal.min(cpus / each);
        }
        if demand.release.has(rules::GPUS_FOLLOW_CPUS) {
            goal = goal.min(node.gpu_count).max(1);
            picker.take_in_proportion_to_cores(goal);
        }
        picker.fill_near(goal);
        picker.take_from_each_socket(1, |cores| u32::from(cores == 0));
        missing = missing.saturating_sub(picker.taken.len());
    }
    for picker in pickers {
        let before = picker.taken.len();
        picker.fill_anywhere(before + missing);
        missing -= picker.taken.len() - before;
    }
    (missing == 0).then_some(())
}
