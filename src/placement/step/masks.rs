//! The CPU masks that a node gives to a step's tasks.

use super::ask::Ask;
use super::{Binding, NodeLayout};
use crate::base::{Bits, Errno, SlurmError};
use crate::config::{Level, NodeKind};
use crate::placement::sockets::count_by_socket;
use crate::release::rules;
use crate::request::{BindLevel, CpuForm, LevelCause, Order};

fn threads_of(kind: &NodeKind, cores: impl Iterator<Item = u32>) -> Bits {
    cores
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads)
        .collect()
}

fn to_os(kind: &NodeKind, cpus: &Bits) -> Bits {
    cpus.iter()
        .map(|cpu| kind.os_index.get(cpu as usize).copied().unwrap_or(cpu))
        .collect()
}

pub fn os_cpus_of_cores(kind: &NodeKind, cores: &Bits) -> Bits {
    to_os(kind, &threads_of(kind, cores.iter()))
}

pub fn all_os_cpus(kind: &NodeKind) -> Bits {
    kind.topology.pus.iter().map(|pu| pu.os_index).collect()
}

fn cpus_of_ldoms(kind: &NodeKind, ldoms: &Bits) -> Bits {
    kind.topology
        .pus
        .iter()
        .filter(|pu| ldoms.contains(pu.numa))
        .map(|pu| pu.os_index)
        .collect()
}

/// Hands out a step's threads to its tasks, in abstract numbers.
struct Dealer<'a> {
    kind: &'a NodeKind,
    available: &'a Bits,
    tasks: usize,
    cpus_per_task: u32,
    thread_limit: u32,
    core_limit: u32,
    /// The threads that are passed over after a task's last.
    gap: u32,
    /// For each core, the threads that it has handed out and the tasks that have ended on it.
    cores: Vec<(u32, u32)>,
    masks: Vec<Bits>,
    current: Bits,
    drawn: u32,
}

impl Dealer<'_> {
    /// Gives a thread to the task at hand, if it may have it. Returns whether that completes the task.
    fn offer(&mut self, cpu: u32) -> Option<bool> {
        let (handed, ended) = &mut self.cores[(cpu / self.kind.threads) as usize];
        if !self.available.contains(cpu)
            || *handed >= self.thread_limit
            || *ended >= self.core_limit
        {
            return None;
        }
        self.current.insert(cpu);
        *handed += 1;
        self.drawn = (self.drawn + 1) % self.cpus_per_task;
        if self.drawn == 0 {
            *ended += 1;
            self.masks.push(std::mem::take(&mut self.current));
        }
        Some(self.drawn == 0)
    }

    fn is_done(&self) -> bool {
        self.masks.len() == self.tasks
    }

    /// Repeats a pass over the node until all tasks have threads. Fails if a pass completes none.
    fn repeat(mut self, mut pass: impl FnMut(&mut Self)) -> Option<Vec<Bits>> {
        while !self.is_done() {
            let before = self.masks.len();
            pass(&mut self);
            if self.masks.len() == before {
                return None;
            }
        }
        Some(self.masks)
    }

    fn in_order(self, tasks_per_socket: u32) -> Option<Vec<Bits>> {
        let (available, kind) = (self.available, self.kind);
        self.repeat(|dealer| {
            dealer.cores.fill((0, 0));
            let (mut ended, mut resume) = (vec![0; kind.sockets as usize], 0);
            for cpu in available.iter() {
                let ended = &mut ended[(cpu / kind.threads / kind.cores_per_socket) as usize];
                if cpu >= resume
                    && *ended < tasks_per_socket
                    && !dealer.is_done()
                    && dealer.offer(cpu) == Some(true)
                {
                    (*ended, resume) = (*ended + 1, cpu + 1 + dealer.gap);
                }
            }
        })
    }

    /// The socket changes after every task, or with `fcyclic` after every thread.
    fn by_socket(self, every_thread: bool) -> Option<Vec<Bits>> {
        let (sockets, size) = (
            self.kind.sockets,
            self.kind.cores_per_socket * self.kind.threads,
        );
        let (mut reached, mut socket) = (vec![0; sockets as usize], 0);
        self.repeat(|dealer| {
            for _ in 0..sockets * size {
                match (0..sockets)
                    .map(|turn| (socket + turn) % sockets)
                    .find(|&next| reached[next as usize] < size)
                {
                    _ if dealer.is_done() => break,
                    Some(next) => socket = next,
                    None => {
                        reached.fill(0);
                        dealer.cores.fill((0, 0));
                    }
                }
                reached[socket as usize] += 1;
                let Some(ended) = dealer.offer(socket * size + reached[socket as usize] - 1) else {
                    continue;
                };
                socket = (socket + u32::from(every_thread)) % sockets;
                if ended {
                    reached[socket as usize] += dealer.gap;
                    socket = (socket + u32::from(!every_thread)) % sockets;
                }
            }
        })
    }
}

fn level_of(level: Level) -> Option<BindLevel> {
    match level {
        Level::None => None,
        Level::Threads => Some(BindLevel::Threads),
        Level::Cores => Some(BindLevel::Cores),
        Level::Sockets => Some(BindLevel::Sockets),
    }
}

impl Ask<'_> {
    /// Sets the masks of a node's tasks. If the launch fails, they have all of the step's threads.
    pub fn bind_cpus(&self, node: &mut NodeLayout) -> Result<(), SlurmError> {
        let kind = self.job.kind(node.job_node);
        let available = os_cpus_of_cores(kind, &node.cores);
        let outcome = self.masks(node, &available);
        let (binding, masks) = outcome.clone().unwrap_or((Binding::Shared, Vec::new()));
        // The kernel drops CPUs that do not exist or that a cgroup withholds, and refuses a mask that is left empty.
        let machine = all_os_cpus(kind);
        let allowed = if self.job.constrains_cores() {
            available.intersection(&machine)
        } else {
            machine
        };
        for (place, task) in node.tasks.iter_mut().enumerate() {
            let mask = masks.get(place).unwrap_or(if binding == Binding::Unbound {
                &allowed
            } else {
                &available
            });
            task.cpus = Some(mask.intersection(&allowed))
                .filter(|cpus| !cpus.is_empty())
                .unwrap_or_else(|| allowed.clone());
        }
        node.binding = binding;
        outcome.map(drop)
    }

    /// The masks in OS numbers, or none if all tasks have the same.
    fn masks(
        &self,
        node: &NodeLayout,
        available: &Bits,
    ) -> Result<(Binding, Vec<Bits>), SlurmError> {
        let (task, bind) = (&self.job.config.settings.task, &self.shape.cpu_bind);
        if !task.affinity {
            return Ok((Binding::Unbound, Vec::new()));
        } else if let Some(form) = &bind.form {
            return self.explicit(form, node, available);
        }
        let hidden = bind.verbose && self.has(rules::VERBOSE_HIDES_DEFAULT_BINDING);
        let by_default = task.level.filter(|_| bind.level.is_none() && !hidden);
        if by_default == Some(Level::None) || self.shape.external_launcher {
            return self.explicit(&CpuForm::None, node, available);
        }
        let level = bind.level.or(by_default
            .and_then(level_of)
            .map(|level| (level, LevelCause::TaskPluginParam)));
        let level = level.or_else(|| {
            self.matching_level(node)
                .map(|level| (level, LevelCause::CountsMatch))
        });
        let Some((level, cause)) = level.or(task
            .autobind
            .and_then(level_of)
            .map(|level| (level, LevelCause::Autobind)))
        else {
            return Ok((Binding::Shared, Vec::new()));
        };
        match self.hand_out(node, level) {
            Some(masks) => Ok((Binding::Level(level, cause), masks)),
            None if self.shape.overcommit || !self.has(rules::BAD_BINDING_REFUSED) => {
                Ok((Binding::Shared, Vec::new()))
            }
            None => Err(Errno::CpuLayoutError.into()),
        }
    }

    fn threads_per_task(&self, node: &NodeLayout) -> u32 {
        self.cpus_per_task_on(node)
            .or(self.shape.cpus_per_task)
            .unwrap_or(1)
    }

    /// The level of which the step has just as many as its tasks have CPUs.
    fn matching_level(&self, node: &NodeLayout) -> Option<BindLevel> {
        let kind = self.job.kind(node.job_node);
        let (cpus, cores) = (
            (node.tasks.len() as u32).saturating_mul(self.threads_per_task(node)),
            node.cores.len(),
        );
        let whole_sockets = count_by_socket(kind, &node.cores)
            .iter()
            .all(|&count| count % kind.cores_per_socket == 0);
        let counts = [
            (
                BindLevel::Sockets,
                if whole_sockets {
                    cores / kind.cores_per_socket
                } else {
                    0
                },
            ),
            (BindLevel::Cores, cores),
            (BindLevel::Threads, cores * kind.threads),
        ];
        counts
            .into_iter()
            .find(|&(_, count)| count == cpus)
            .map(|(level, _)| level)
    }

    fn hand_out(&self, node: &NodeLayout, level: BindLevel) -> Option<Vec<Bits>> {
        let (kind, shape, demand) = (self.job.kind(node.job_node), self.shape, self.job.demand);
        let available = threads_of(kind, node.cores.iter());
        let (tasks, asked) = (node.tasks.len() as u32, self.threads_per_task(node));
        let thread_limit = self
            .thread_limit
            .or((shape.cpu_bind.one_thread || kind.cpus_per_core() == 1).then_some(1));
        if available.len()
            < tasks.max(thread_limit.map_or(0, |limit| asked.saturating_mul(kind.threads / limit)))
        {
            return None;
        }
        let cpus_per_task = asked.min(available.len() / tasks);
        let core_limit = shape
            .tasks_per_core
            .or(demand.core_limit)
            .unwrap_or(u32::MAX);
        let rest_of_core = kind
            .threads
            .checked_sub(cpus_per_task)
            .unwrap_or(cpus_per_task % kind.threads);
        let dealer = Dealer {
            kind,
            available: &available,
            tasks: tasks as usize,
            cpus_per_task,
            thread_limit: thread_limit.unwrap_or(u32::MAX),
            core_limit,
            gap: if level == BindLevel::Cores || core_limit == 1 {
                rest_of_core
            } else {
                0
            },
            cores: vec![(0, 0); kind.cores() as usize],
            masks: Vec::new(),
            current: Bits::new(),
            drawn: 0,
        };
        let handed = if shape
            .distribution
            .in_order(self.job.config.settings.select.block_by_default)
        {
            dealer.in_order(
                shape
                    .tasks_per_socket
                    .or(demand.tasks_per_socket)
                    .unwrap_or(u32::MAX),
            )
        } else {
            dealer.by_socket(shape.distribution.sockets == Some(Order::FullCyclic))
        };
        Some(
            handed?
                .iter()
                .map(|threads| widen(kind, threads, level, &available))
                .collect(),
        )
    }

    fn explicit(
        &self,
        form: &CpuForm,
        node: &NodeLayout,
        available: &Bits,
    ) -> Result<(Binding, Vec<Bits>), SlurmError> {
        let kind = self.job.kind(node.job_node);
        let (whole_node, tasks) = (node.cores.len() == kind.cores(), node.tasks.len());
        let shared = Ok((Binding::Shared, Vec::new()));
        let refused = |detail: String| match self.has(rules::BAD_BINDING_REFUSED) {
            true => Err(Errno::CpuBindError.with_detail(detail)),
            false => shared.clone(),
        };
        // Any number beyond the node's CPUs is as wrong as the first.
        let beyond = kind
            .os_index
            .iter()
            .max()
            .map_or(0, |last| last + 1)
            .max(kind.cores() * kind.threads);
        let one = |number: &u32| Bits::from_iter([beyond.min(*number)]);
        let ldoms = kind
            .topology
            .pus
            .iter()
            .map(|pu| pu.numa + 1)
            .max()
            .unwrap_or(1);
        let mut entries: Vec<Bits> = match form {
            CpuForm::None => {
                return if whole_node {
                    Ok((Binding::Unbound, Vec::new()))
                } else {
                    shared
                };
            }
            CpuForm::Map(_) | CpuForm::Mask(_)
                if !whole_node && !self.has(rules::EXPLICIT_BINDING_ON_PART_OF_NODE) =>
            {
                return shared;
            }
            CpuForm::Map(cpus) => cpus.iter().map(one).collect(),
            CpuForm::Mask(masks) => masks
                .iter()
                .map(|mask| if mask.is_empty() { available } else { mask })
                .cloned()
                .collect(),
            _ if !whole_node => {
                return refused(format!(
                    "Entire node must be allocated for {}",
                    super::export::name_of(form).trim_end_matches(':')
                ));
            }
            CpuForm::Rank => (0..tasks as u32)
                .map(|task| one(&(task % (kind.cores() * kind.threads))))
                .collect(),
            CpuForm::RankLdom => (0..ldoms)
                .map(|ldom| cpus_of_ldoms(kind, &one(&ldom)))
                .collect(),
            CpuForm::MapLdom(ids) => ids
                .iter()
                .map(|id| cpus_of_ldoms(kind, &one(&(id % ldoms))))
                .collect(),
            CpuForm::MaskLdom(masks) => {
                masks.iter().map(|mask| cpus_of_ldoms(kind, mask)).collect()
            }
        };
        if matches!(form, CpuForm::Map(_) | CpuForm::Mask(_))
            && entries.iter().any(|entry| !entry.is_subset(available))
        {
            if self.has(rules::BAD_BINDING_REFUSED) || matches!(form, CpuForm::Map(_)) {
                let allocated = available.hex(kind.cores() * kind.threads);
                return refused(format!(
                    "CPU binding outside of job step allocation, allocated CPUs are: {allocated}."
                ));
            }
            for entry in &mut entries {
                *entry = if entry.intersects(available) {
                    entry.intersection(available)
                } else {
                    available.clone()
                };
            }
        }
        Ok((
            Binding::Explicit,
            entries.into_iter().cycle().take(tasks).collect(),
        ))
    }
}

/// A task's finished mask, in OS numbers.
fn widen(kind: &NodeKind, threads: &Bits, level: BindLevel, available: &Bits) -> Bits {
    let socket_of = |cpu: u32| cpu / kind.threads / kind.cores_per_socket;
    match level {
        BindLevel::Threads => to_os(kind, threads),
        BindLevel::Cores => to_os(
            kind,
            &threads_of(kind, threads.iter().map(|cpu| cpu / kind.threads)),
        ),
        BindLevel::Sockets => {
            let sockets: Bits = threads.iter().map(socket_of).collect();
            to_os(
                kind,
                &available
                    .iter()
                    .filter(|&cpu| sockets.contains(socket_of(cpu)))
                    .collect(),
            )
        }
        BindLevel::Ldoms => {
            let cpus = to_os(kind, threads);
            let pus = kind
                .topology
                .pus
                .iter()
                .filter(|pu| cpus.contains(pu.os_index));
            cpus_of_ldoms(kind, &pus.map(|pu| pu.numa).collect())
        }
    }
}
