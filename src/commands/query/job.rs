//! What several commands say of a job or a step, in the same words.

use itertools::Itertools;

use super::tres::{Tres, allocated_tres};
use super::view::{View, or_null, shown};
use crate::base::units::Limit;
use crate::base::{Bits, JobId, NodeId, StepId, Time};
use crate::config::{Memory, OverSubscribe, Partition, PreemptMode, PreemptType};
use crate::records::{Job, JobState, Reason, Run, Step};
use crate::release::rules;
use crate::request::{GresRequest, Shape};

/// Slurm's number for "not set", which some fields print as it is.
pub const NO_VALUE: u32 = 4_294_967_294;

/// A job, as `squeue` and `scontrol` see it.
#[derive(Clone, Copy)]
pub struct JobView<'a> {
    pub view: &'a View<'a>,
    pub job: &'a Job,
}

/// Writes an array's indices as Slurm does: `1-3,7`, `1-99:2` where there are many, and then `%N`.
pub fn task_list(view: &View, tasks: &Bits, throttle: Option<u32>) -> String {
    let (first, last) = (tasks.first().unwrap_or(0), tasks.last().unwrap_or(0));
    let stride = tasks.iter().nth(1).map_or(1, |second| second - first);
    let is_strided = || tasks.iter().tuple_windows().all(|(a, b)| b - a == stride);
    let mut list = if stride > 1 && last - first > 10 && tasks.len() > 5 && is_strided() {
        format!("{first}-{last}:{stride}")
    } else {
        tasks.to_string()
    };
    let room = view
        .cx
        .var("SLURM_BITSTR_LEN")
        .and_then(|room| room.parse().ok())
        .unwrap_or(64_usize);
    if room > 4 && list.len() > room - 3 {
        list.truncate(room - 4);
        list += "...";
    }
    throttle.map_or(list.clone(), |most| format!("{list}%{most}"))
}

/// `7`, or `7_3` for a task of an array.
pub fn task_id(job: &Job) -> String {
    match job.array.and_then(|place| Some((place.id, place.index?))) {
        Some((array, index)) => format!("{array}_{index}"),
        None => job.id.to_string(),
    }
}

pub fn array_id(job: &Job) -> JobId {
    job.array.map_or(job.id, |place| place.id)
}

pub fn array_index(job: &Job) -> Option<u32> {
    job.array?.index
}

pub fn step_id(view: &View, job: &Job, step: StepId) -> String {
    match step {
        StepId::Batch if view.has(rules::STEP_NAMES_CAPITALISED) => {
            format!("{}.Batch", task_id(job))
        }
        StepId::Extern if view.has(rules::STEP_NAMES_CAPITALISED) => {
            format!("{}.Extern", task_id(job))
        }
        _ => format!("{}.{step}", task_id(job)),
    }
}

/// Puts jobs in the order of the controller's list, in which a task that starts takes over the place of its array's
/// pending tasks, and those move to the end.
pub fn in_list_order(view: &View, jobs: &mut [&Job]) {
    let mut raw_ids = rustc_hash::FxHashMap::<JobId, Vec<JobId>>::default();
    jobs.sort_by_cached_key(|job| {
        let Some((id, array)) = job
            .array
            .and_then(|place| view.records.arrays.get_key_value(&place.id))
        else {
            return job.id;
        };
        let own = raw_ids.entry(*id).or_insert_with(|| {
            array
                .tasks
                .values()
                .copied()
                .chain([*id])
                .sorted()
                .collect()
        });
        let after = if job.id == *id {
            own.len()
        } else {
            own.partition_point(|&other| other < job.id)
        };
        own[after.saturating_sub(1)]
    });
}

pub fn clock_or(limit: Limit, clock: fn(u64) -> String, otherwise: &str) -> String {
    limit
        .finite()
        .map_or_else(|| otherwise.into(), |span| clock(span.as_secs()))
}

pub fn step_tasks(step: &Step) -> u32 {
    step.layout
        .as_ref()
        .map_or(step.node_count() as u32, |layout| layout.tasks)
}

pub fn step_hosts(view: &View, step: &Step) -> String {
    view.hosts(&step.nodes().collect_vec())
}

/// `Block` or `Cyclic`, for a numbered step.
pub fn step_distribution(step: &Step) -> Option<&'static str> {
    let layout = step
        .layout
        .as_ref()
        .filter(|_| matches!(step.id, StepId::Numbered(_)))?;
    let ranks = layout
        .nodes
        .iter()
        .flat_map(|node| &node.tasks)
        .map(|task| task.rank);
    Some(
        if layout.tasks as usize > layout.nodes.len() && ranks.is_sorted() {
            "Block"
        } else {
            "Cyclic"
        },
    )
}

impl<'a> JobView<'a> {
    pub fn shape(self) -> &'a Shape {
        &self.job.demand().shape
    }

    /// The one that it got, or else the first that it names.
    pub fn partition(self) -> &'a Partition {
        &self.view.records.partitions[self.job.partition()]
    }

    /// Its allocation, unless it waits for a new one and has left the old.
    pub fn run(self) -> Option<&'a Run> {
        self.job
            .run
            .as_deref()
            .filter(|_| self.job.state != JobState::Pending || self.job.is_completing())
    }

    /// The name and the code of its state, flags included.
    pub fn state(self) -> (&'static str, &'static str) {
        match self.job {
            job if job.is_completing() => ("COMPLETING", "CG"),
            job if job.configuring => ("CONFIGURING", "CF"),
            job if job.stopped && job.state == JobState::Running => ("STOPPED", "ST"),
            job => (job.state.name(), job.state.code()),
        }
    }

    pub fn throttle(self) -> Option<u32> {
        self.view.records.arrays.get(&self.job.array?.id)?.throttle
    }

    /// The tasks that this record stands for, if it is that of an array's pending ones.
    pub fn pending_tasks(self) -> Option<&'a Bits> {
        self.view
            .records
            .arrays
            .get(&self.job.id)
            .filter(|_| self.job.is_pending_array())
            .map(|array| &array.pending)
    }

    /// While it completes, only those that have yet to report.
    pub fn nodes(self) -> &'a [NodeId] {
        if self.job.is_completing() {
            &self.job.completing
        } else {
            self.run().map_or(&[], |run| &run.nodes)
        }
    }

    pub fn batch_host(self) -> Option<&'a str> {
        self.run()
            .and_then(|run| run.nodes.first())
            .map(|&node| self.view.name(node))
    }

    pub fn node_count(self) -> u32 {
        match (self.nodes().len(), self.job.planned_nodes.len()) {
            (0, 0) => self.estimated_nodes(),
            (0, nodes) | (nodes, _) => nodes as u32,
        }
    }

    /// Slurm's estimate, which rounds oddly for a job that no scheduler has seen.
    fn estimated_nodes(self) -> u32 {
        let (least, shape) = (self.job.demand().min_nodes, self.shape());
        let (tasks, per_task) = (
            shape.tasks.unwrap_or(0),
            shape.cpus_per_task.unwrap_or(1).max(1),
        );
        let each = shape
            .tasks_per_node
            .unwrap_or(self.view.most_cpus(self.job.partition()) / per_task)
            .max(1);
        if self.is_unexamined() && per_task > 1 && shape.tasks_per_node.is_none() {
            let has_rest = tasks % each != 0 && self.view.has(rules::NODE_ESTIMATE_ADDS_ONE);
            return least.max(tasks / each) + u32::from(has_rest);
        }
        if shape.nodes.is_some() {
            least
        } else {
            least.max(tasks.div_ceil(each))
        }
    }

    /// It has been held from the start, so no scheduler has worked out how many nodes it needs.
    fn is_unexamined(self) -> bool {
        self.job.priority == 0 && self.job.spec.options.hold
    }

    /// The most nodes that a pending job may take, where Slurm has settled that.
    pub fn max_nodes(self) -> Option<u32> {
        let shape = self.shape();
        let by_tasks = self
            .job
            .demand()
            .tasks
            .filter(|_| self.view.has(rules::TASKS_SET_MOST_NODES));
        let is_plain = shape.tasks_per_node.is_none() && shape.cpus_per_task.unwrap_or(1) == 1;
        let is_estimated =
            is_plain && self.is_unexamined() && self.view.has(rules::FIELDS_OF_23_11);
        let most = shape
            .nodes
            .map(|(_, most)| most)
            .or(by_tasks)
            .or_else(|| is_estimated.then(|| self.node_count()));
        most.filter(|_| self.job.state == JobState::Pending)
    }

    pub fn cpus(self) -> u32 {
        self.run().map_or(self.job.demand().min_cpus, Run::cpus)
    }

    /// Slurm shows the flag of a job without a script too, though that cannot be requeued.
    pub fn requeue_flag(self) -> u8 {
        u8::from(
            self.job.terms.requeue
                || (!self.job.is_batch() && self.view.config.settings.job_requeue),
        )
    }

    /// When its exempt time is over, for a job that can be preempted at all.
    pub fn preemptable_from(self) -> Option<Time> {
        let preempt = &self.view.config.settings.preempt;
        let own = match preempt.by {
            PreemptType::Qos => self
                .view
                .records
                .accounts
                .qos(&self.job.terms.qos)
                .and_then(|qos| qos.preempt_mode),
            _ => self.partition().preempt_mode,
        };
        self.job
            .preempt_eligible
            .filter(|_| self.run().is_some() && own.unwrap_or(preempt.mode) != PreemptMode::Off)
    }

    /// `None` for a job that named no number, and ended before it had nodes.
    pub fn tasks(self) -> Option<u32> {
        let nodes = self
            .run()
            .map_or(self.job.demand().min_nodes, |run| run.nodes.len() as u32);
        let implied = self
            .shape()
            .tasks_per_node
            .map(|each| each.saturating_mul(nodes));
        let has_default = self.run().is_some() || self.job.state == JobState::Pending;
        self.job
            .demand()
            .tasks
            .or(self.shape().tasks)
            .or(implied)
            .or(has_default.then_some(nodes))
    }

    /// What it asks for on a node or for a CPU, and whether it is for a CPU.
    pub fn min_memory(self) -> (u64, bool) {
        let asked = self.job.demand().memory;
        let is_hidden = matches!(asked, Some(Memory::PerGpu(_)))
            && self.view.has(rules::MEMORY_PER_GPU_SHOWS_DEFAULT);
        match if is_hidden {
            self.partition()
                .default_memory
                .or(self.view.config.settings.default_memory)
        } else {
            asked
        } {
            Some(Memory::PerCpu(size)) => (size, true),
            Some(Memory::PerNode(size) | Memory::PerGpu(size)) => (size, false),
            None => (0, false),
        }
    }

    pub fn requested_tres(self) -> Tres {
        let (demand, shape) = (self.job.demand(), self.shape());
        let (cpus, nodes) = (u64::from(demand.min_cpus), u64::from(demand.min_nodes));
        let memory = match demand.memory {
            Some(Memory::PerCpu(size)) if size > 0 => size.saturating_mul(cpus),
            Some(Memory::PerGpu(size)) if size > 0 => size.saturating_mul(demand.min_gpus.into()),
            Some(Memory::PerNode(size)) if size > 0 => size.saturating_mul(nodes),
            _ => {
                self.partition()
                    .nodes
                    .first()
                    .map_or(0, |&node| self.view.config.kind(node).memory_mb)
                    * nodes
            }
        };
        let gpus = [
            &shape.gpus,
            &shape.gpus_per_node,
            &shape.gpus_per_socket,
            &shape.gpus_per_task,
        ];
        Tres::new(cpus, memory, nodes, cpus).with_gres(self.view, |name, model| {
            let fits = |gres: &&GresRequest| {
                gres.name == name && (model.is_none() || gres.model.as_deref() == model)
            };
            match shape
                .gres
                .iter()
                .chain(gpus.into_iter().flatten())
                .find(fits)
            {
                Some(_) if name == "gpu" => demand.min_gpus.into(),
                gres => gres.map_or(0, |gres| gres.count.saturating_mul(nodes)),
            }
        })
    }

    /// What it has, or else what it asks for.
    pub fn tres(self) -> Tres {
        self.run().map_or_else(
            || self.requested_tres(),
            |run| allocated_tres(self.view, run),
        )
    }

    pub fn licenses(self) -> String {
        self.job.spec.options.licenses.clone().unwrap_or_default()
    }

    pub fn held_licenses(self) -> String {
        let license = |&(place, count): &(usize, u32)| {
            format!("{}:{count}", self.view.records.licenses[place].name)
        };
        self.job
            .terms
            .licenses
            .iter()
            .filter(|_| self.run().is_some())
            .map(license)
            .join(",")
    }

    pub fn over_subscribe(self) -> &'static str {
        match self.partition().over_subscribe {
            OverSubscribe::Force(jobs) if jobs > 1 => "YES",
            OverSubscribe::Yes(_) if self.shape().oversubscribe => "YES",
            OverSubscribe::Exclusive => "NO",
            _ if self.shape().exclusive || self.view.config.settings.select.whole_nodes => "NO",
            _ if self.shape().oversubscribe => "YES",
            OverSubscribe::No if self.view.has(rules::FIELDS_OF_26_05) => "NO",
            _ => "OK",
        }
    }

    pub fn exclusive(self) -> &'static str {
        if self.job.demand().whole_nodes {
            "NODE"
        } else {
            "NO"
        }
    }

    /// For a pending job, the start that is expected.
    pub fn start(self) -> Option<Time> {
        match self.job.state {
            JobState::Pending => {
                let begin = self.job.begin.filter(|begin| *begin > self.view.now);
                self.job
                    .start
                    .or(begin)
                    .map(|start| start.max(self.view.now))
            }
            _ => self.job.start.or(self.job.end),
        }
    }

    pub fn end(self) -> Option<Time> {
        match self.job.state {
            JobState::Pending => Some(self.start()? + self.job.time_limit.finite()?),
            _ => self.job.end.filter(|_| !self.is_endless()),
        }
    }

    pub fn is_endless(self) -> bool {
        let is_open = !self.job.state.has_ended() && self.start().is_some();
        is_open && self.job.time_limit == Limit::Unlimited && self.job.preempt_time.is_none()
    }

    /// When it became, or will become, eligible.
    pub fn eligible(self) -> Option<Time> {
        self.job
            .eligible
            .or(self.job.begin)
            .filter(|_| self.job.reason != Reason::JobArrayTaskLimit)
    }

    /// `2:*:*`, as they were asked for.
    pub fn sockets_cores_threads(self) -> String {
        let Shape {
            sockets_per_node,
            cores_per_socket,
            threads_per_core,
            ..
        } = *self.shape();
        [sockets_per_node, cores_per_socket, threads_per_core]
            .map(|count| shown(count, "*"))
            .join(":")
    }

    pub fn accrue_time(self) -> Option<Time> {
        self.job
            .eligible
            .filter(|eligible| *eligible <= self.view.now)
    }

    pub fn command(self) -> String {
        let spec = &self.job.spec;
        let arguments = spec
            .arguments
            .iter()
            .filter(|_| self.view.has(rules::COMMAND_HAS_ARGUMENTS));
        or_null(
            spec.command
                .iter()
                .map(|command| [command].into_iter().chain(arguments.clone()).join(" "))
                .join(""),
        )
    }

    pub fn in_directory(self, path: &str) -> String {
        if path.starts_with('/') {
            path.into()
        } else {
            format!("{}/{path}", self.job.spec.cwd)
        }
    }

    /// The pattern of a batch job's output file.
    pub fn output_pattern(self) -> String {
        match (&self.job.spec.options.output, self.job.array) {
            (Some(path), _) => self.in_directory(path),
            (None, array) => {
                let name = if array.is_some() {
                    "slurm-%A_%a.out"
                } else {
                    "slurm-%j.out"
                };
                if self.view.has(rules::FIELDS_OF_25_05) {
                    name.into()
                } else {
                    self.in_directory(name)
                }
            }
        }
    }

    pub fn error_pattern(self) -> Option<String> {
        self.job
            .spec
            .options
            .error
            .as_ref()
            .map(|path| self.in_directory(path))
    }

    pub fn input_pattern(self) -> String {
        self.in_directory(
            self.job
                .spec
                .options
                .input
                .as_deref()
                .unwrap_or("/dev/null"),
        )
    }

    /// A file's absolute name, with what the controller knows filled into its pattern.
    pub fn expand(self, pattern: &str) -> String {
        let (job, mut path) = (self.job, String::new());
        let (mut rest, pads) = (pattern, self.view.has(rules::FIELDS_OF_24_05));
        while let Some((before, after)) = rest.split_once('%') {
            let digits = if pads {
                after.bytes().take_while(u8::is_ascii_digit).count()
            } else {
                0
            };
            let width = after[..digits].parse().unwrap_or(0).min(10);
            let number = |number: u32| format!("{number:0width$}");
            let value = match after.as_bytes().get(digits) {
                Some(b'j' | b'J') => Some(number(job.id.0)),
                Some(b'A') => Some(number(array_id(job).0)),
                Some(b'a') => Some(number(array_index(job).unwrap_or(NO_VALUE))),
                Some(b'u') => Some(job.spec.user.name.clone()),
                Some(b'x') => Some(job.terms.name.clone()),
                Some(b'%') => Some("%".into()),
                _ => None,
            };
            rest = if value.is_some() {
                &after[digits + 1..]
            } else {
                after
            };
            path += &format!("{before}{}", value.as_deref().unwrap_or("%"));
        }
        self.in_directory(&(path + rest))
    }

    /// An identifier in the form of Slurm's, made of the job's id and run, since Slurm's own is random.
    pub fn sluid(self) -> String {
        format!("s{:05X}{:08X}", self.job.restarts, self.job.id.0)
    }
}
