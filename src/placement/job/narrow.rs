//! Narrows a node's offer to the cores that a job with GPUs needs, as near to those GPUs as it can.
//!
//! This follows the filter that `select/cons_tres` applies to sockets and cores for the sake of GRES:
//!
//! 1. Work out the range of tasks that the node may get.
//! 2. Pick the sockets whose GPUs the job is to use.
//! 3. Lower the top of the range to the tasks that those GPUs serve.
//! 4. Drop all cores but those that so many tasks need, from the other sockets first.
//!
//! So twelve CPUs with two GPUs all lie on the socket of those GPUs (`recordings/22.05.8/xeon:31`),
//! where a job without GPUs would be spread over both.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Attempt;
use super::demand::Demand;
use super::draft::Available;
use crate::config::{NodeKind, Unit};
use crate::placement::gres::socket_of_gpu;
use crate::placement::sockets::{PerSocket, count_by_socket, lowest_by_socket};
use crate::release::{Release, rules};

/// With `--overcommit`, a node is sized for at most this many tasks.
const MAX_OVERCOMMITTED_TASKS: u32 = 1 << 16;

/// The release rules that bear on narrowing.
#[derive(Clone, Copy)]
struct NarrowingRules {
    follows_request: bool,
    gpus_follow_cpus: bool,
    stops_at_tasks: bool,
    counts_whole_cores: bool,
    forgets_cpus_per_task: bool,
}

impl NarrowingRules {
    fn of(release: Release) -> Self {
        Self {
            follows_request: release.has(rules::NARROWING_FOLLOWS_REQUEST),
            gpus_follow_cpus: release.has(rules::GPUS_FOLLOW_CPUS),
            stops_at_tasks: release.has(rules::NARROWING_STOPS_AT_TASKS),
            counts_whole_cores: release.has(rules::NARROWING_COUNTS_WHOLE_CORES),
            forgets_cpus_per_task: release.has(rules::NARROWING_FORGETS_CPUS_PER_TASK),
        }
    }
}

/// One node's offer while it is being narrowed.
struct Narrowing<'a> {
    demand: &'a Demand,
    kind: &'a NodeKind,
    attempt: Attempt,
    rules: NarrowingRules,
    /// The cores that each socket still offers.
    cores: PerSocket,
    /// What all of those count for.
    cpus: u32,
    /// What a core counts for when it is weighed against GPUs.
    cpus_per_core: u32,
    /// The sockets whose GPUs the job is to use.
    required_sockets: Vec<usize>,
    /// The range of task counts that the node is sized for.
    min_tasks: u32,
    max_tasks: u32,
    /// The CPUs that go with each GPU, asked for or estimated.
    cpus_per_gpu: Option<u32>,
}

/// `None` if the node turns out to be unfit.
pub(super) fn narrow(
    demand: &Demand,
    kind: &NodeKind,
    available: &mut Available,
    attempt: Attempt,
) -> Option<()> {
    let mut node = Narrowing::new(demand, kind, available, attempt)?;
    let gpu_sockets: Vec<_> = available
        .gpus
        .iter()
        .map(|gpu| socket_of_gpu(kind, gpu))
        .collect();
    let near_gpus = node.near_gpus(&gpu_sockets);
    let wanted = node.wanted_gpus();
    let found = node.pick_sockets(&gpu_sockets, wanted);
    let counted = node.limit_tasks(found, wanted)?;
    let cores = node.keep_cores(counted)?;
    let gpus = node.offered_gpus(available.gpus.len(), counted)?;
    let bound_cores = if node.binds_cores() { cores } else { 0 };

    available.cores = lowest_by_socket(kind, &available.cores, &node.cores);
    available.max_tasks = node.rules.gpus_follow_cpus.then_some(node.max_tasks);
    let offer = &mut available.offer;
    offer.cpus = node.offered_cpus(bound_cores);
    offer.gpus = gpus;
    offer.near_gpus = near_gpus;
    offer.gpu_cpus = bound_cores * demand.cpus_per_core(kind);
    offer.tentative = attempt == Attempt::NearGpus;
    Some(())
}

/// The least and the most tasks that the job's options allow on one node.
fn tasks_by_options(demand: &Demand, kind: &NodeKind, rules: NarrowingRules) -> (u32, u32) {
    const ANY: (u32, u32) = (1, u32::MAX);
    if let Some(tasks) = demand.tasks_per_node {
        return (tasks, tasks);
    }
    if let Some(tasks) = demand.tasks_per_socket {
        return (tasks, tasks.saturating_mul(kind.sockets));
    }
    if let Some(tasks) = demand.core_limit {
        return (tasks, tasks * kind.usable_cores().len());
    }
    let Some(tasks) = demand.tasks else {
        return ANY;
    };
    let nodes = demand.shape.nodes;
    let has_fixed_nodes = nodes.is_some_and(|(least, most)| least == most);
    match demand.shape.tasks_per_gpu {
        Some(each) if rules.gpus_follow_cpus && !has_fixed_nodes => (each, tasks),
        Some(_) => (tasks / demand.min_nodes, tasks / demand.min_nodes),
        None if nodes.is_some_and(|(_, most)| most == 1) => (tasks, tasks),
        None if tasks == 1 || (has_fixed_nodes && tasks == demand.min_nodes) => (1, 1),
        None => ANY,
    }
}

/// The CPUs for each GPU of a job whose tasks and GPUs divide evenly.
fn estimated_cpus_per_gpu(demand: &Demand) -> Option<u32> {
    let tasks = demand.tasks?;
    let gpus = demand.gpus.total;
    let cpus = tasks.saturating_mul(demand.cpus_per_task);
    let is_even = gpus > 0
        && (tasks.is_multiple_of(gpus) || gpus.is_multiple_of(tasks))
        && cpus.is_multiple_of(gpus);
    is_even.then(|| cpus / gpus)
}

impl<'a> Narrowing<'a> {
    /// `None` if the offer is too small for the least tasks that a node may get.
    fn new(
        demand: &'a Demand,
        kind: &'a NodeKind,
        available: &Available,
        attempt: Attempt,
    ) -> Option<Self> {
        let rules = NarrowingRules::of(demand.release);
        let (min_tasks, by_options) = tasks_by_options(demand, kind, rules);
        let fitting = if demand.shape.overcommit {
            by_options.min(MAX_OVERCOMMITTED_TASKS)
        } else {
            available.offer.cpus / demand.cpus_per_task
        };
        if fitting < min_tasks {
            return None;
        }
        let mut max_tasks = fitting;
        if rules.follows_request {
            max_tasks = max_tasks.min(by_options);
        }
        if rules.stops_at_tasks {
            max_tasks = max_tasks.min(demand.tasks.unwrap_or(u32::MAX));
        }
        let mut cpus_per_gpu = demand.asked_cpus_per_gpu();
        if cpus_per_gpu.is_none() && attempt == Attempt::NearGpus && rules.gpus_follow_cpus {
            cpus_per_gpu = estimated_cpus_per_gpu(demand);
        }
        Some(Self {
            demand,
            kind,
            attempt,
            rules,
            cores: count_by_socket(kind, &available.cores),
            cpus: available.offer.cpus,
            cpus_per_core: demand.cpus_per_core_beside_gpus(kind),
            required_sockets: Vec::new(),
            min_tasks: min_tasks.max(1),
            max_tasks,
            cpus_per_gpu,
        })
    }

    fn must_stay_near_gpus(&self) -> bool {
        self.attempt == Attempt::NearGpus || self.demand.shape.enforce_binding
    }

    /// Whether the job must take all the cores that are kept for its GPUs.
    fn binds_cores(&self) -> bool {
        (self.demand.shape.enforce_binding && self.rules.follows_request)
            || (self.demand.cpus_per_gpu.is_some() && self.rules.gpus_follow_cpus)
    }

    fn total_cores(&self) -> u32 {
        self.cores.iter().sum()
    }

    /// How many GPUs that many CPUs can serve.
    fn gpus_served_by(&self, cpus: u32) -> u32 {
        self.cpus_per_gpu.map_or(u32::MAX, |each| cpus / each)
    }

    fn drop_cores(&mut self, socket: usize, count: u32) {
        for _ in 0..count.min(self.cores[socket]) {
            self.cores[socket] -= 1;
            let cpus_left = self.total_cores() * self.cpus_per_core;
            if self.rules.gpus_follow_cpus {
                self.cpus = self.cpus.min(cpus_left);
            } else if cpus_left < self.cpus {
                // A whole core's CPUs go, even if that is more than the excess.
                self.cpus = self.cpus.saturating_sub(self.cpus_per_core);
            }
        }
    }

    /// The GPUs beside free cores, up to as many as the job asks for.
    fn near_gpus(&self, gpu_sockets: &[Option<usize>]) -> u32 {
        let is_near = |socket: &&Option<usize>| socket.is_none_or(|socket| self.cores[socket] > 0);
        let near = gpu_sockets.iter().filter(is_near).count() as u32;
        let gpus = &self.demand.gpus;
        if self.demand.whole_nodes {
            near
        } else if gpus.per_node > 0 {
            near.min(gpus.per_node)
        } else if gpus.total > 0 {
            near.min(gpus.total)
        } else {
            near
        }
    }

    /// How many GPUs the node should find, or `None` for all that it has.
    fn wanted_gpus(&self) -> Option<u32> {
        let demand = self.demand;
        let gpus = &demand.gpus;
        if gpus.per_node > 0 {
            return Some(gpus.per_node);
        }
        let takes_all = demand.whole_nodes && demand.cpus_per_gpu.is_none();
        if gpus.total == 0 || takes_all || !self.rules.follows_request {
            return None;
        }
        let mut wanted = gpus.total;
        if self.rules.gpus_follow_cpus {
            // Each of the other nodes brings at least one.
            wanted = wanted.saturating_sub(demand.min_nodes - 1).max(1);
        }
        if self.rules.stops_at_tasks && gpus.per_task > 0 {
            wanted = wanted.min(self.max_tasks.saturating_mul(gpus.per_task));
        }
        Some(wanted)
    }

    /// Requires sockets until they have the `wanted` GPUs, and returns the GPUs of all sockets.
    ///
    /// The socket with the most free cores goes first. So a job goes to the second socket and its GPU
    /// when another job has begun on the first (`wider/22.05.8/xeon:46`).
    fn pick_sockets(&mut self, gpu_sockets: &[Option<usize>], wanted: Option<u32>) -> u32 {
        let gpus_on = |socket| gpu_sockets.iter().filter(|&&own| own == socket).count() as u32;
        let near_all = gpus_on(None);
        let min_cpus = self.min_tasks.saturating_mul(self.demand.cpus_per_task);
        let min_cores = min_cpus.div_ceil(self.cpus_per_core);
        let mut found = near_all;
        let mut has_enough = false;
        for socket in (0..self.cores.len()).sorted_by_key(|&socket| Reverse(self.cores[socket])) {
            let mut gpus = gpus_on(Some(socket));
            if self.must_stay_near_gpus() {
                gpus = gpus.min(self.gpus_served_by(self.cores[socket] * self.cpus_per_core));
            }
            let has_too_few = near_all + gpus < self.demand.gpus.per_socket.max(1);
            if has_too_few && self.attempt == Attempt::NearGpus {
                self.drop_cores(socket, self.total_cores().saturating_sub(min_cores));
            }
            if self.must_stay_near_gpus() && self.cores[socket] == 0 {
                continue;
            }
            found += gpus;
            if near_all > 0 || (!has_enough && (gpus > 0 || !self.rules.gpus_follow_cpus)) {
                self.required_sockets.push(socket);
            }
            has_enough |= wanted.is_some_and(|wanted| found >= wanted);
        }
        self.required_sockets.sort_unstable();
        found
    }

    /// Lowers `max_tasks` to the tasks that the GPUs serve. Returns the GPUs that count.
    fn limit_tasks(&mut self, found: u32, wanted: Option<u32>) -> Option<u32> {
        let demand = self.demand;
        let mut counted = found.min(self.gpus_served_by(self.cpus));
        if self.cpus_per_gpu.is_some() || self.rules.gpus_follow_cpus {
            counted = counted.min(wanted.unwrap_or(u32::MAX));
        }
        if counted < demand.gpus.per_node.max(demand.gpus.per_task).max(1) {
            return None;
        }
        if let Some(each) = self.cpus_per_gpu
            && self.rules.gpus_follow_cpus
        {
            let gpu_cpus = each.saturating_mul(counted);
            let task_cpus = self.min_tasks.saturating_mul(demand.cpus_per_task);
            self.max_tasks = if gpu_cpus < task_cpus.max(demand.min_cpus_per_node) {
                self.min_tasks
            } else {
                self.max_tasks.min(gpu_cpus / demand.cpus_per_task)
            };
        }
        if let Some(served) = counted.checked_div(demand.gpus.per_task) {
            self.max_tasks = self.max_tasks.min(served);
        }
        if let Some(each) = demand.shape.tasks_per_gpu
            && self.rules.stops_at_tasks
        {
            self.max_tasks = counted.min(self.max_tasks / each) * each;
        }
        self.max_tasks -= self.max_tasks % self.min_tasks;
        (self.max_tasks > 0).then_some(counted)
    }

    /// Those of the counted GPUs that the node's tasks can use.
    fn usable_gpus(&self, counted: u32) -> u32 {
        let gpus = &self.demand.gpus;
        if gpus.per_node > 0 {
            counted
        } else if gpus.per_task > 0 {
            counted.min(self.max_tasks.saturating_mul(gpus.per_task))
        } else if let Some(each) = self.demand.shape.tasks_per_gpu {
            counted.min(self.max_tasks / each)
        } else {
            counted
        }
    }

    /// Drops all but the cores that the tasks and GPUs need, and returns how many those are.
    ///
    /// Of the required sockets, the fullest gives up a core each time, and the first among equals. So
    /// the one core of a job with GPUs on both sockets is on the last (`recordings/22.05.8/xeon:30`).
    fn keep_cores(&mut self, counted: u32) -> Option<u32> {
        let others: Vec<usize> = (0..self.cores.len())
            .filter(|socket| !self.required_sockets.contains(socket))
            .collect();
        if self.must_stay_near_gpus() {
            for &socket in &others {
                self.drop_cores(socket, u32::MAX);
            }
        }
        let needed = self.needed_cores(counted)?;
        if self.demand.unit == Unit::Socket && self.rules.gpus_follow_cpus {
            return Some(needed);
        }
        for &socket in &others {
            self.drop_cores(socket, self.total_cores() - needed);
        }
        while self.total_cores() > needed {
            let required = self.required_sockets.iter().copied();
            let fullest = required.min_by_key(|&socket| Reverse(self.cores[socket]))?;
            self.drop_cores(fullest, 1);
        }
        Some(needed)
    }

    fn needed_cores(&mut self, counted: u32) -> Option<u32> {
        let mut needed = self.fit_tasks_to_cores()?;
        if let Some(each) = self.cpus_per_gpu {
            let cpus = self.expected_gpus(counted).saturating_mul(each);
            needed = needed.max(cpus.div_ceil(self.cpus_per_core));
        }
        if self.demand.shape.enforce_binding && self.rules.follows_request {
            // Every socket whose GPUs are used must give a core.
            needed = needed.max(self.required_sockets.len() as u32);
            if needed.saturating_mul(self.demand.usable_threads(self.kind)) > self.cpus {
                return None;
            }
        }
        (needed <= self.total_cores()).then_some(needed)
    }

    /// Lowers `max_tasks` to what the cores that are left hold, and returns the cores for those tasks.
    fn fit_tasks_to_cores(&mut self) -> Option<u32> {
        let threads = self.demand.usable_threads(self.kind);
        let cpus = self.total_cores() * threads;
        let mut cpus_per_task = self.demand.cpus_per_task;
        if self.demand.core_limit == Some(1) && self.rules.counts_whole_cores {
            cpus_per_task = cpus_per_task.next_multiple_of(threads);
        }
        if self.max_tasks > cpus / cpus_per_task && self.rules.forgets_cpus_per_task {
            self.max_tasks -= 1;
            cpus_per_task = 1;
            if self.max_tasks == 0 {
                return None;
            }
        }
        self.max_tasks = self.max_tasks.min(cpus / cpus_per_task);
        if self.max_tasks >= self.min_tasks {
            return Some(
                self.max_tasks
                    .saturating_mul(cpus_per_task)
                    .div_ceil(threads),
            );
        }
        // Slurm goes on with one task too few, if it has a whole core for each of their CPUs.
        self.max_tasks = self.min_tasks - 1;
        (self.max_tasks > 0).then(|| self.max_tasks.saturating_mul(cpus_per_task))
    }

    /// The GPUs that the node is expected to give, and so must keep CPUs for.
    fn expected_gpus(&self, counted: u32) -> u32 {
        let gpus = &self.demand.gpus;
        let by_sockets = gpus.per_socket * self.required_sockets.len() as u32;
        if gpus.per_node > 0 {
            gpus.per_node
        } else if by_sockets > 0 {
            by_sockets
        } else if gpus.per_task > 0 {
            gpus.per_task.saturating_mul(self.max_tasks)
        } else if self.rules.stops_at_tasks {
            self.usable_gpus(counted)
        } else {
            counted
        }
    }

    /// `None` if the cores that are left serve too few of the `free` GPUs.
    fn offered_gpus(&self, free: u32, counted: u32) -> Option<u32> {
        let mut gpus = free.min(self.gpus_served_by(self.cpus));
        if self.rules.gpus_follow_cpus {
            gpus = gpus.min(self.usable_gpus(counted));
        }
        let asked = &self.demand.gpus;
        (gpus >= asked.per_node.max(asked.per_task)).then_some(gpus)
    }

    /// The last core may have more CPUs than the tasks need, and those are not offered.
    fn offered_cpus(&self, bound_cores: u32) -> u32 {
        let demand = self.demand;
        if demand.cpus_per_gpu.is_some() || (demand.one_task_per_core && demand.cpus_per_task <= 1)
        {
            return self.cpus;
        }
        let mut needed = self.max_tasks.saturating_mul(demand.cpus_per_task);
        if self.rules.gpus_follow_cpus {
            needed = needed.max(bound_cores * self.cpus_per_core);
        }
        self.cpus.min(needed)
    }
}
