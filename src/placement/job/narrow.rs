//! Narrows a node's offer to the cores that a job with GPUs needs, as near to those GPUs as it can.

use std::cmp::Reverse;

use itertools::Itertools;

use super::offer::Fit;
use super::{Attempt, Demand};
use crate::config::{NodeKind, Unit};
use crate::placement::gres::socket_of_gpu;
use crate::placement::sockets::{PerSocket, count_by_socket, lowest_by_socket};
use crate::release::{Rule, rules};

/// One node's offer while it is being narrowed.
struct Narrowing<'a> {
    demand: &'a Demand,
    kind: &'a NodeKind,
    first_attempt: bool,
    /// The cores that each socket still offers, and what all of them count for.
    cores: PerSocket,
    cpus: u32,
    /// What a core counts for when it is weighed against GPUs.
    worth: u32,
    /// The sockets whose GPUs the job is to use.
    homes: Vec<usize>,
    /// The range of task counts that the node is sized for.
    least_tasks: u32,
    most_tasks: u32,
    /// The CPUs that go with each GPU.
    price: Option<u32>,
}

impl Demand {
    pub(super) fn narrow(&self, kind: &NodeKind, fit: &mut Fit, attempt: Attempt) -> Option<()> {
        let first_attempt = attempt == Attempt::NearGpus;
        let follows_cpus = self.release.has(rules::GPUS_FOLLOW_CPUS);
        let (least_tasks, most_tasks) = self.task_range(kind, fit.offer.cpus)?;
        let mut node = Narrowing {
            demand: self,
            kind,
            first_attempt,
            cores: count_by_socket(kind, &fit.cores),
            cpus: fit.offer.cpus,
            worth: if follows_cpus {
                self.core_worth(kind)
            } else {
                kind.cpus_per_core()
            },
            homes: Vec::new(),
            least_tasks,
            most_tasks,
            price: self.gpu_price().or_else(|| {
                self.estimated_price()
                    .filter(|_| first_attempt && follows_cpus)
            }),
        };
        let sockets: Vec<_> = fit
            .gpus
            .iter()
            .map(|gpu| socket_of_gpu(kind, gpu))
            .collect();
        let near = sockets
            .iter()
            .filter(|socket| socket.is_none_or(|socket| node.cores[socket] > 0))
            .count() as u32;
        let target = node.gpu_target();
        let found = node.find_homes(&sockets, target);
        let counted = node.limit_tasks(found, target)?;
        let kept = node.keep_cores(counted)?;

        let affordable = node.price.map_or(u32::MAX, |price| node.cpus / price);
        let gpus = fit.gpus.len().min(affordable).min(if follows_cpus {
            node.usable_gpus(counted)
        } else {
            u32::MAX
        });
        if gpus < self.gpus.per_node.max(self.gpus.per_task) {
            return None;
        }
        let binds_cores = (self.shape.enforce_binding
            && self.release.has(rules::NARROWING_FOLLOWS_REQUEST))
            || (follows_cpus && self.cpus_per_gpu.is_some());
        let least_cores = if binds_cores { kept } else { 0 };
        if self.cpus_per_gpu.is_none() && (self.cpus_per_task > 1 || !self.one_task_per_core) {
            let for_gpus = if follows_cpus {
                least_cores * node.worth
            } else {
                0
            };
            node.cpus = node.cpus.min(
                node.most_tasks
                    .saturating_mul(self.cpus_per_task)
                    .max(for_gpus),
            );
        }
        fit.cores = lowest_by_socket(kind, &fit.cores, &node.cores);
        fit.max_tasks = Some(node.most_tasks).filter(|_| follows_cpus);
        let asked = [self.gpus.per_node, self.gpus.total]
            .into_iter()
            .find(|&count| count > 0 && !self.whole_nodes);
        fit.offer.near_gpus = near.min(asked.unwrap_or(u32::MAX));
        fit.offer.gpu_cpus = least_cores * self.cpus_per_core(kind);
        (fit.offer.cpus, fit.offer.gpus, fit.offer.tentative) = (node.cpus, gpus, first_attempt);
        Some(())
    }

    fn task_range(&self, kind: &NodeKind, cpus: u32) -> Option<(u32, u32)> {
        let has = |rule| self.release.has(rule);
        let fixed_nodes = self.shape.nodes.is_some_and(|(least, most)| least == most);
        let (least, most) = if let Some(tasks) = self.tasks_per_node {
            (tasks, tasks)
        } else if let Some(tasks) = self.tasks_per_socket {
            (tasks, tasks.saturating_mul(kind.sockets))
        } else if let Some(tasks) = self.core_limit {
            (tasks, tasks * kind.usable_cores().len())
        } else {
            match (self.tasks, self.shape.tasks_per_gpu) {
                (Some(tasks), Some(each)) if has(rules::GPUS_FOLLOW_CPUS) && !fixed_nodes => {
                    (each, tasks)
                }
                (Some(tasks), Some(_)) => (tasks / self.min_nodes, tasks / self.min_nodes),
                (Some(tasks), None) if self.shape.nodes.is_some_and(|(_, most)| most == 1) => {
                    (tasks, tasks)
                }
                (Some(tasks), None) if tasks == 1 || (fixed_nodes && tasks == self.min_nodes) => {
                    (1, 1)
                }
                _ => (1, u32::MAX),
            }
        };
        let fitting = if self.shape.overcommit {
            most.min(1 << 16)
        } else {
            cpus / self.cpus_per_task
        };
        let most = if has(rules::NARROWING_FOLLOWS_REQUEST) {
            most.min(fitting)
        } else {
            fitting
        };
        let most = most.min(
            self.tasks
                .filter(|_| has(rules::NARROWING_STOPS_AT_TASKS))
                .unwrap_or(u32::MAX),
        );
        (fitting >= least).then_some((least.max(1), most))
    }

    /// The CPUs for each GPU of a job whose tasks and GPUs divide evenly.
    fn estimated_price(&self) -> Option<u32> {
        let (tasks, gpus) = (
            self.tasks?,
            Some(self.gpus.total).filter(|&total| total > 0)?,
        );
        let cpus = tasks.saturating_mul(self.cpus_per_task);
        ((tasks.is_multiple_of(gpus) || gpus.is_multiple_of(tasks)) && cpus.is_multiple_of(gpus))
            .then(|| cpus / gpus)
    }
}

impl Narrowing<'_> {
    fn has(&self, rule: &Rule) -> bool {
        self.demand.release.has(rule)
    }

    /// Whether the job must stay on sockets near its GPUs.
    fn strict(&self) -> bool {
        self.first_attempt || self.demand.shape.enforce_binding
    }

    fn total_cores(&self) -> u32 {
        self.cores.iter().sum()
    }

    fn drop_cores(&mut self, socket: usize, count: u32) {
        for _ in 0..count.min(self.cores[socket]) {
            self.cores[socket] -= 1;
            let worth = self.total_cores() * self.worth;
            if self.has(rules::GPUS_FOLLOW_CPUS) {
                self.cpus = self.cpus.min(worth);
            } else if worth < self.cpus {
                // A whole core's worth goes, even if that is more than the excess.
                self.cpus = self.cpus.saturating_sub(self.worth);
            }
        }
    }

    /// How many GPUs the node should find.
    fn gpu_target(&self) -> Option<u32> {
        let (demand, gpus) = (self.demand, &self.demand.gpus);
        if gpus.per_node > 0 {
            return Some(gpus.per_node);
        }
        let heeded = self.has(rules::NARROWING_FOLLOWS_REQUEST)
            && (!demand.whole_nodes || demand.cpus_per_gpu.is_some());
        let mut target = Some(gpus.total).filter(|&total| total > 0 && heeded)?;
        if self.has(rules::GPUS_FOLLOW_CPUS) {
            target = target.saturating_sub(demand.min_nodes - 1).max(1);
        }
        if self.has(rules::NARROWING_STOPS_AT_TASKS) && gpus.per_task > 0 {
            target = target.min(self.most_tasks.saturating_mul(gpus.per_task));
        }
        Some(target)
    }

    /// Goes through the sockets from the largest offer down until they have `target` GPUs. Returns all that they have.
    fn find_homes(&mut self, gpu_sockets: &[Option<usize>], target: Option<u32>) -> u32 {
        let gpus_on = |socket| gpu_sockets.iter().filter(|&&home| home == socket).count() as u32;
        let (anywhere, follows_cpus) = (gpus_on(None), self.has(rules::GPUS_FOLLOW_CPUS));
        let least_cores = self
            .least_tasks
            .saturating_mul(self.demand.cpus_per_task)
            .div_ceil(self.worth);
        let (mut found, mut enough) = (anywhere, false);
        for socket in (0..self.cores.len()).sorted_by_key(|&socket| Reverse(self.cores[socket])) {
            let affordable = self
                .price
                .filter(|_| self.strict())
                .map(|price| self.cores[socket] * self.worth / price);
            let gpus = gpus_on(Some(socket)).min(affordable.unwrap_or(u32::MAX));
            if self.first_attempt && anywhere + gpus < self.demand.gpus.per_socket.max(1) {
                self.drop_cores(socket, self.total_cores().saturating_sub(least_cores));
            }
            if self.strict() && self.cores[socket] == 0 {
                continue;
            }
            found += gpus;
            if anywhere > 0 || (!enough && (gpus > 0 || !follows_cpus)) {
                self.homes.push(socket);
            }
            enough |= target.is_some_and(|target| found >= target);
        }
        self.homes.sort_unstable();
        found
    }

    /// Lowers the top of the range to the tasks that the GPUs serve. Returns the GPUs that count.
    fn limit_tasks(&mut self, found: u32, target: Option<u32>) -> Option<u32> {
        let (demand, follows_cpus) = (self.demand, self.has(rules::GPUS_FOLLOW_CPUS));
        let mut counted = found.min(self.price.map_or(u32::MAX, |price| self.cpus / price));
        if self.price.is_some() || follows_cpus {
            counted = counted.min(target.unwrap_or(u32::MAX));
        }
        if counted < demand.gpus.per_node.max(demand.gpus.per_task).max(1) {
            return None;
        }
        if let Some(price) = self.price.filter(|_| follows_cpus) {
            let covered = price.saturating_mul(counted);
            let short = covered
                < demand
                    .min_cpus_per_node
                    .max(self.least_tasks.saturating_mul(demand.cpus_per_task));
            self.most_tasks = if short {
                self.least_tasks
            } else {
                self.most_tasks.min(covered / demand.cpus_per_task)
            };
        }
        if let Some(served) = counted.checked_div(demand.gpus.per_task) {
            self.most_tasks = self.most_tasks.min(served);
        }
        if let Some(each) = demand
            .shape
            .tasks_per_gpu
            .filter(|_| self.has(rules::NARROWING_STOPS_AT_TASKS))
        {
            self.most_tasks = counted.min(self.most_tasks / each) * each;
        }
        self.most_tasks -= self.most_tasks % self.least_tasks;
        (self.most_tasks > 0).then_some(counted)
    }

    /// Those of the counted GPUs that the node's tasks can use.
    fn usable_gpus(&self, counted: u32) -> u32 {
        let demand = self.demand;
        match (demand.gpus.per_task, demand.shape.tasks_per_gpu) {
            _ if demand.gpus.per_node > 0 => counted,
            (0, None) => counted,
            (0, Some(each)) => counted.min(self.most_tasks / each),
            (each, _) => counted.min(self.most_tasks.saturating_mul(each)),
        }
    }

    /// Drops all but the cores that the tasks and GPUs need, and returns how many those are.
    fn keep_cores(&mut self, counted: u32) -> Option<u32> {
        let others: Vec<usize> = (0..self.cores.len())
            .filter(|socket| !self.homes.contains(socket))
            .collect();
        if self.strict() {
            others
                .iter()
                .for_each(|&socket| self.drop_cores(socket, u32::MAX));
        }
        let needed = self.needed_cores(counted)?;
        if self.demand.unit == Unit::Socket && self.has(rules::GPUS_FOLLOW_CPUS) {
            return Some(needed);
        }
        others
            .iter()
            .for_each(|&socket| self.drop_cores(socket, self.total_cores() - needed));
        while self.total_cores() > needed {
            let fullest = *self
                .homes
                .iter()
                .min_by_key(|&&socket| Reverse(self.cores[socket]))?;
            self.drop_cores(fullest, 1);
        }
        Some(needed)
    }

    fn needed_cores(&mut self, counted: u32) -> Option<u32> {
        let (demand, worth) = (self.demand, self.demand.core_worth(self.kind));
        let whole_cores =
            demand.core_limit == Some(1) && self.has(rules::NARROWING_COUNTS_WHOLE_CORES);
        let mut each = if whole_cores {
            demand.cpus_per_task.next_multiple_of(worth)
        } else {
            demand.cpus_per_task
        };
        if self.most_tasks > self.total_cores() * worth / each
            && self.has(rules::NARROWING_FORGETS_CPUS_PER_TASK)
        {
            (self.most_tasks, each) = (Some(self.most_tasks - 1).filter(|&tasks| tasks > 0)?, 1);
        }
        self.most_tasks = self.most_tasks.min(self.total_cores() * worth / each);
        let mut needed = self.most_tasks.saturating_mul(each).div_ceil(worth);
        if self.most_tasks < self.least_tasks {
            // Slurm goes on with one task too few, if it has a whole core for each of their CPUs.
            self.most_tasks = Some(self.least_tasks - 1).filter(|&tasks| tasks > 0)?;
            needed = self.most_tasks.saturating_mul(each);
        }
        if let Some(price) = self.price {
            let gpus = &demand.gpus;
            let counts = [
                gpus.per_node,
                gpus.per_socket * self.homes.len() as u32,
                gpus.per_task.saturating_mul(self.most_tasks),
            ];
            let unspecified = if self.has(rules::NARROWING_STOPS_AT_TASKS) {
                self.usable_gpus(counted)
            } else {
                counted
            };
            let cpus = counts
                .into_iter()
                .find(|&count| count > 0)
                .unwrap_or(unspecified)
                .saturating_mul(price);
            needed = needed.max(cpus.div_ceil(self.worth));
        }
        if demand.shape.enforce_binding && self.has(rules::NARROWING_FOLLOWS_REQUEST) {
            needed = needed.max(self.homes.len() as u32);
            if needed.saturating_mul(worth) > self.cpus {
                return None;
            }
        }
        (needed <= self.total_cores()).then_some(needed)
    }
}
