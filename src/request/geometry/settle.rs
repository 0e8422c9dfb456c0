//! What the options of a [`Shape`] imply for each other.

use super::values;
use crate::base::{Env, hostlist};
use crate::config::Config;
use crate::release::{Release, rules};
use crate::request::command::Command;
use crate::request::error::ParseError;
use crate::request::options::Options;
use crate::request::row::Applied;
use crate::request::shape::Tracked::*;
use crate::request::shape::{
    BindLevel, CpuBind, LevelCause, NO_CORE_LIMIT, NodeOrder, Shape, Tracked,
};

/// Settles what the options imply for each other, once all have been read.
pub fn settle(options: &mut Options, command: Command, env: &Env, config: &Config) -> Applied {
    let Options {
        shape,
        notices,
        srun,
        ..
    } = options;
    let release = config.release;
    shape.of_srun = command == Command::Srun;
    shape.check_gpu_options(release)?;
    shape.check_exclusions(release)?;
    shape.check_inherited_cpus(env, release)?;
    if srun.job.is_some() && shape.sources.given(ExclusiveAllocation) {
        shape.exclusive = false;
    }
    shape.settle_distribution(env, config)?;
    shape.settle_hint(release)?;
    shape.settle_level(release)?;
    shape.settle_core_spec(config, notices);
    shape.settle_counts(srun.job.as_deref(), release, notices);
    if !shape.of_srun {
        shape.check_job_nodes()?;
        shape.check_job_gres(config)?;
    }
    Ok(())
}

impl Shape {
    fn settle_core_spec(&mut self, config: &Config, notices: &mut Vec<String>) {
        if self.core_spec.is_none() || config.settings.allow_spec_resources_usage {
            return;
        }
        self.core_spec = None;
        if config.release.has(rules::IGNORED_CORE_SPEC_REMARKED) {
            let line = "error: Ignoring -S since it's not allowed by configuration (AllowSpecResourcesUsage = No)";
            notices.push(line.into());
        }
    }

    fn settle_distribution(&mut self, env: &Env, config: &Config) -> Applied {
        if let Some(path) = env.get("SLURM_HOSTFILE")
            && self.nodelist.is_none()
        {
            self.nodelist = Some(values::host_file("", path)?);
            self.distribution.nodes = Some(NodeOrder::Arbitrary);
        }
        match &mut self.distribution.nodes {
            Some(NodeOrder::Plane(size @ 0)) => {
                let inherited = env
                    .get("SLURM_DIST_PLANESIZE")
                    .and_then(|size| size.parse::<u16>().ok());
                let lines = [
                    "error: Invalid plane size or size not specified",
                    "error: Invalid --distribution specification",
                ];
                *size = inherited
                    .filter(|&size| size > 0)
                    .ok_or_else(|| ParseError::new(ParseError::BAD_VALUE, lines))?
                    .into();
            }
            Some(NodeOrder::Arbitrary) => {
                self.nodelist = self
                    .nodelist
                    .take()
                    .or_else(|| env.get("SLURM_ARBITRARY_NODELIST").cloned());
                if self.nodelist.is_none() {
                    return Err(ParseError::refused(
                        "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option",
                    ));
                }
                if !self.sources.typed(Tasks) {
                    self.tasks = Some(self.named_hosts().len() as u32);
                }
                if !self.sources.typed(Nodes) {
                    self.nodes = Some((self.named_nodes(), self.named_nodes()));
                }
            }
            None | Some(NodeOrder::Block) if self.of_srun && config.settings.select.pack_nodes => {
                self.distribution.pack.get_or_insert(true);
            }
            _ => {}
        }
        if self.packs_inherited_nodes(config.release) {
            self.nodes = self.nodes.map(|(_, most)| (1, most));
        }
        Ok(())
    }

    fn packs_inherited_nodes(&self, release: Release) -> bool {
        self.distribution.pack == Some(true)
            && self.sources.inherited(Nodes)
            && release.has(rules::PACK_DROPS_NODES)
    }

    /// Drops the hint if other options speak of the same things, and otherwise turns it into those options.
    fn settle_hint(&mut self, release: Release) -> Applied {
        let Some(hint) = self.hint.take() else {
            return Ok(());
        };
        let sources = self.sources;
        let chosen_level = self
            .cpu_bind
            .level
            .is_some_and(|(_, cause)| cause == LevelCause::CpuBind);
        let binds = chosen_level || self.cpu_bind.form.is_some();
        let rival = |option| match option {
            Tracked::CpuBind => {
                binds || !(sources.typed(Hint) || release.has(rules::VERBOSE_KEEPS_HINT))
            }
            SocketsPerNode | CoresPerSocket => release.has(rules::HINT_YIELDS_TO_SOCKET_OPTIONS),
            _ => true,
        };
        let outranks = |option| {
            sources.typed(option) || (sources.inherited(option) && sources.inherited(Hint))
        };
        let rivals = [
            TasksPerCore,
            ThreadsPerCore,
            ExtraNodeInfo,
            Tracked::CpuBind,
            SocketsPerNode,
            CoresPerSocket,
        ];
        if rivals
            .into_iter()
            .any(|option| outranks(option) && rival(option))
        {
            return Ok(());
        }
        self.tasks_per_core = None;
        self.threads_per_core = None;
        self.sources.forget(ThreadsPerCore);
        let verbose = self.cpu_bind.verbose && release.has(rules::VERBOSE_KEEPS_HINT);
        self.cpu_bind = CpuBind {
            verbose,
            ..CpuBind::default()
        };
        for word in hint.split(',') {
            let (level, threads) = match word.to_ascii_lowercase().as_str() {
                "compute_bound" => {
                    self.sockets_per_node = None;
                    self.cores_per_socket = None;
                    (BindLevel::Cores, Some(1))
                }
                "memory_bound" => {
                    self.cores_per_socket = Some(1);
                    (BindLevel::Cores, Some(1))
                }
                "nomultithread" => (BindLevel::Threads, Some(1)),
                "multithread" => {
                    self.tasks_per_core = Some(NO_CORE_LIMIT);
                    (BindLevel::Threads, None)
                }
                _ => {
                    return Err(ParseError::refused(format!(
                        "unrecognized --hint argument \"{word}\", see --hint=help"
                    )));
                }
            };
            self.threads_per_core = threads;
            if self.of_srun {
                self.cpu_bind.level = Some((level, LevelCause::Hint));
                self.cpu_bind.one_thread = level == BindLevel::Threads && threads.is_some();
            }
        }
        self.hint = Some(hint);
        Ok(())
    }

    /// The binding level that other options imply where `--cpu-bind` and the hint name none.
    fn settle_level(&mut self, release: Release) -> Applied {
        if let (Some(tasks), Some(threads)) = (self.tasks_per_core, self.threads_per_core)
            && tasks > threads
            && release.has(rules::STEP_CORE_LIMIT)
        {
            return Err(ParseError::bad_value(format!(
                "--ntasks-per-core ({tasks}) can not be bigger than --threads-per-core ({threads})"
            )));
        }
        if !self.of_srun {
            return Ok(());
        }
        let bind = &mut self.cpu_bind;
        let unsaid = bind
            .level
            .is_none_or(|(_, cause)| cause == LevelCause::ExtraNodeInfo)
            && bind.form.is_none()
            && (bind.verbose || !self.sources.given(Tracked::CpuBind));
        if unsaid && self.sources.given(ThreadsPerCore) && release.has(rules::STEP_THREAD_LIMIT) {
            bind.level = Some((BindLevel::Threads, LevelCause::ThreadsPerCore));
        }
        let per_core = self.tasks_per_core.map(|tasks| {
            if tasks > 1 && release.has(rules::STEP_CORE_LIMIT) {
                (BindLevel::Threads, LevelCause::TasksPerCore)
            } else {
                (BindLevel::Cores, LevelCause::TasksPerCore)
            }
        });
        let per_socket = self
            .tasks_per_socket
            .map(|_| (BindLevel::Sockets, LevelCause::TasksPerSocket));
        bind.level = bind.level.or(per_core).or(per_socket);
        Ok(())
    }

    /// Makes the numbers of nodes and tasks agree. `joined_job` is the job that an `srun` runs in.
    fn settle_counts(
        &mut self,
        joined_job: Option<&str>,
        release: Release,
        warnings: &mut Vec<String>,
    ) {
        let named = self.settle_nodelist(release, warnings);
        let sources = self.sources;
        if release.has(rules::TYPED_NODES_BEAT_INHERITED_TASKS)
            && self.tasks_per_node.is_some()
            && sources.inherited(Tasks)
            && sources.typed(Nodes)
        {
            self.limit_nodes_to_tasks(release, warnings);
            self.tasks = None;
        }
        if self.tasks.is_some() {
            self.limit_nodes_to_tasks(release, warnings);
            let is_checked =
                joined_job.is_some() || !release.has(rules::TYPED_NODES_BEAT_INHERITED_TASKS);
            if self.of_srun && is_checked {
                self.check_tasks_per_node(release, warnings);
            }
        } else if self.nodes.is_none_or(|(least, most)| least == most) {
            self.imply_tasks(named, release);
        }
    }

    /// What `sbatch` and `salloc` find wrong with the settled node count.
    fn check_job_nodes(&self) -> Applied {
        let Some((least, most)) = self.nodes else {
            return Ok(());
        };
        if least > most {
            return Err(ParseError::refused(format_args!(
                "invalid number of nodes (-N {least}-{most})"
            )));
        }
        if let Some(size) = self.distribution.plane_size()
            && least.saturating_sub(1).saturating_mul(size) >= self.tasks.unwrap_or(1)
        {
            return Err(ParseError::bad_value(
                "Too few processes for the requested {plane,node} distribution",
            ));
        }
        Ok(())
    }

    /// Makes `-N` and `-w` agree, and returns how many nodes are named.
    fn settle_nodelist(&mut self, release: Release, warnings: &mut Vec<String>) -> u32 {
        let named = self.named_nodes();
        let Some((least, most)) = self.nodes else {
            return named;
        };
        if named == 0 || release.has(rules::NODELIST_MAY_EXCEED_NODES) {
            return named;
        }
        if self.of_srun && named > most && self.distribution.nodes != Some(NodeOrder::Arbitrary) {
            warnings.push(format!(
                "error: Required nodelist includes more nodes than permitted by max-node count ({named} > {most}). \
                 Eliminating nodes from the nodelist."
            ));
            self.keep_named_nodes(most);
            self.nodes = Some((most, most));
            return most;
        }
        self.nodes = Some((least.max(named), most));
        named
    }

    fn keep_named_nodes(&mut self, count: u32) {
        if self.named_nodes() > count {
            self.nodelist = Some(hostlist::fold(
                self.named_hosts().iter().take(count as usize),
            ));
        }
    }

    fn limit_nodes_to_tasks(&mut self, release: Release, warnings: &mut Vec<String>) {
        let Some(tasks) = self.tasks else { return };
        let least = self
            .nodes
            .map_or_else(|| self.named_nodes(), |(least, _)| least);
        if tasks < least {
            let word = if release.has(rules::LOWERCASE_OPTION_WARNINGS) {
                "warning"
            } else {
                "Warning"
            };
            warnings.push(format!(
                "{word}: can't run {tasks} processes on {least} nodes, setting nnodes to {tasks}"
            ));
            self.nodes = Some((tasks, tasks));
            if !(self.of_srun && release.has(rules::NODELIST_MAY_EXCEED_NODES)) {
                self.keep_named_nodes(tasks);
            }
        }
        self.nodes = self.nodes.map(|(least, most)| (least, most.min(tasks)));
    }

    /// `srun` ignores a `--ntasks-per-node` that does not go with its numbers of tasks and nodes.
    fn check_tasks_per_node(&mut self, release: Release, warnings: &mut Vec<String>) {
        let (Some(tasks), Some(each), Some((least, most))) =
            (self.tasks, self.tasks_per_node, self.nodes)
        else {
            return;
        };
        let start = format!(
            "can't honor --ntasks-per-node set to {each} which doesn't match the requested tasks {tasks}"
        );
        if !release.has(rules::TYPED_NODES_BEAT_INHERITED_TASKS) {
            if each == tasks / least.max(1) {
                return;
            } else if tasks > each {
                warnings.push(format!(
                    "Warning: {start} with the number of requested nodes {least}. Ignoring --ntasks-per-node."
                ));
            }
        } else if self.packs_inherited_nodes(release) && tasks > each {
            warnings.push(format!(
                "warning: {start} and -mpack, which forces min number of nodes to 1"
            ));
        } else if tasks > most.saturating_mul(each) {
            warnings.push(format!(
                "warning: {start} with the maximum number of requested nodes {most}. Ignoring --ntasks-per-node."
            ));
        } else {
            return;
        }
        self.tasks_per_node = None;
    }

    /// The task count of a request for a fixed number of nodes.
    fn imply_tasks(&mut self, named: u32, release: Release) {
        let nodes = self
            .nodes
            .map(|(least, _)| least)
            .or((named > 0).then_some(named));
        let layout = [
            self.sockets_per_node,
            self.cores_per_socket,
            self.threads_per_core,
        ];
        let described = if self.of_srun {
            layout.iter().all(Option::is_some)
        } else {
            layout.iter().any(Option::is_some)
        };
        let by_layout = (described && (nodes.is_some() || self.sources.given(ExtraNodeInfo)))
            .then(|| layout.into_iter().flatten().fold(1, u32::saturating_mul));
        // Without a node count, `srun` has `--ntasks-per-node` tasks on each node of its job.
        let per_node = if self.of_srun && nodes.is_none() {
            None
        } else {
            self.tasks_per_node
        };
        let layout_wins = self.of_srun && !release.has(rules::TYPED_NODES_BEAT_INHERITED_TASKS);
        let each = if layout_wins {
            by_layout.or(per_node)
        } else {
            per_node.or(by_layout)
        };
        self.tasks = each.map(|each| each.saturating_mul(nodes.unwrap_or(1).max(1)));
    }
}
