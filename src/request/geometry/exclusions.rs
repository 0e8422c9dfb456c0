//! The options of a [`Shape`] that do not go together.

use crate::base::{Env, Errno, SlurmError};
use crate::config::{Config, Memory};
use crate::release::{Release, rules};
use crate::request::error::ParseError;
use crate::request::row::Applied;
use crate::request::shape::Tracked::*;
use crate::request::shape::{Shape, Tracked, tres_separator};

impl Shape {
    pub(super) fn check_gpu_options(&mut self, release: Release) -> Applied {
        let sources = self.sources;
        if release.has(rules::STEP_GPUS_REPLACE_INHERITED)
            && sources.inherited(GpusPerNode)
            && sources.typed(Gpus)
            && self.of_srun
        {
            self.gpus_per_node = None;
        }
        let by_gres = self.gres.iter().any(|gres| gres.is_gpu());
        if release.has(rules::GPUS_PER_NODE_EXCLUDES_GRES)
            && by_gres
            && self.gpus_per_node.is_some()
        {
            return Err(ParseError::fatal(
                "--gpus-per-node and --gres=gpu are mutually exclusive.",
            ));
        }
        if self.tasks_per_gpu.is_some() {
            let gpus_per_task = self.gpus_per_task.is_some() && !sources.typed(GpusPerTask);
            let tres_clashes =
                gpus_per_task || release.has(rules::TASKS_PER_GPU_REFUSED_WITH_CPUS_PER_TASK);
            let rivals = [
                (TresPerTask, "--tres-per-task", "SLURM_TRES_PER_TASK"),
                (GpusPerTask, "--gpus-per-task", "SLURM_GPUS_PER_TASK"),
                (GpusPerSocket, "--gpus-per-socket", "SLURM_GPUS_PER_SOCKET"),
                (TasksPerNode, "--ntasks-per-node", "SLURM_NTASKS_PER_NODE"),
            ];
            let clashes = |option| {
                sources.typed(option)
                    || (sources.inherited(option) && (option != TresPerTask || tres_clashes))
            };
            if let Some((option, flag, variable)) =
                rivals.into_iter().find(|(option, ..)| clashes(*option))
            {
                let name = if sources.typed(option) {
                    flag
                } else {
                    variable
                };
                return Err(ParseError::fatal(format!(
                    "{name} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU"
                )));
            }
        }
        if self.cpus_per_gpu.is_none() || self.cpus_per_task.is_none() {
            return Ok(());
        }
        match (sources.typed(CpusPerGpu), sources.typed(CpusPerTask)) {
            (true, false) => self.cpus_per_task = None,
            (false, true) => self.cpus_per_gpu = None,
            _ if release.has(rules::TRES_OPTIONS) => {
                return Err(ParseError::fatal(
                    "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive",
                ));
            }
            _ if self.of_srun => {}
            _ => return Err(both_cpu_counts().into()),
        }
        Ok(())
    }

    pub(super) fn check_exclusions(&self, release: Release) -> Applied {
        let sources = self.sources;
        let memory = [Tracked::Memory, MemoryPerCpu, MemoryPerGpu];
        let typed = memory.iter().filter(|&&option| sources.typed(option));
        let inherited = memory.iter().filter(|&&option| sources.inherited(option));
        match (typed.count(), inherited.count()) {
            (2.., _) => {
                return Err(ParseError::fatal(
                    "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.",
                ));
            }
            (0, 2..) => {
                return Err(ParseError::fatal(
                    "SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.",
                ));
            }
            _ => {}
        }
        let both_typed = |one, other| sources.typed(one) && sources.typed(other);
        let error = if self.exact && self.whole {
            ParseError::bad_value("--exact and --whole are mutually exclusive.")
        } else if both_typed(Exclusive, Overlap) && release.has(rules::EXCLUSIVE_EXCLUDES_OVERLAP) {
            ParseError::bad_value("--exclusive and --overlap are mutually exclusive")
        } else if both_typed(Exclusive, Oversubscribe)
            && release.has(rules::EXCLUSIVE_EXCLUDES_OVERSUBSCRIBE)
        {
            ParseError::fatal("--exclusive and --oversubscribe options are mutually exclusive")
        } else if self.relative.is_some() && (self.nodelist.is_some() || self.exclude.is_some()) {
            ParseError::bad_value("-r,--relative not allowed with -w,--nodelist or -x,--exclude.")
        } else if both_typed(PlainCpusPerTask, TresCpusPerTask) {
            ParseError::fatal(
                "You can not have --tres-per-task=cpu= and --cpus-per-task please use one or the other",
            )
        } else {
            return Ok(());
        };
        Err(error)
    }

    /// A script that changes one of the two variables for `-c` breaks its steps.
    pub(super) fn check_inherited_cpus(&self, env: &Env, release: Release) -> Applied {
        let both = self.of_srun
            && self.sources.inherited(CpusPerTask)
            && self.sources.inherited(TresPerTask);
        if !both {
            return Ok(());
        }
        let prefix = format!("cpu{}", tres_separator(release));
        let in_tres = env.get("SLURM_TRES_PER_TASK").and_then(|tres| {
            tres.split(',')
                .find_map(|part| part.strip_prefix(&prefix)?.parse::<u32>().ok())
        });
        let option = if release.has(rules::TRES_PER_TASK_HAS_EQUALS) {
            "cpus-per-task"
        } else {
            "cpus_per_task"
        };
        match (self.cpus_per_task, in_tres) {
            (Some(cpus), Some(other)) if cpus != other => Err(ParseError::fatal(format!(
                "{option} set by two different environment variables SLURM_CPUS_PER_TASK={cpus} != \
                 SLURM_TRES_PER_TASK={prefix}{other}"
            ))),
            _ => Ok(()),
        }
    }

    /// What a command finds wrong with the GRES of a job before it submits that.
    pub fn check_job_gres(&self, config: &Config) -> Result<(), SlurmError> {
        let release = config.release;
        let without_gpus = |option: &str, amount: u64| {
            let prefix = if release.has(rules::TRES_OPTIONS) {
                "gres/"
            } else {
                "gres:"
            };
            let detail =
                format!("Requested {option}={prefix}gpu:{amount} but did not request any GPU.");
            Err(Errno::InvalidGres.with_detail(detail))
        };
        let memory_without_gpus = match self.memory {
            Some(Memory::PerGpu(size)) if !self.mentions_gres() => Some(size),
            _ => None,
        };
        if !release.has(rules::CLIENT_CHECKS_GRES) {
            return match memory_without_gpus {
                Some(_) => Err(Errno::InvalidGres.into()),
                None => Ok(()),
            };
        }
        if let Some(cpus) = self.cpus_per_gpu
            && !self.mentions_gres()
            && release.has(rules::CPUS_PER_GPU_NEEDS_GPUS)
        {
            return without_gpus("cpus_per_tres", cpus.into());
        }
        if let Some(size) = memory_without_gpus {
            return without_gpus("mem_per_tres", size);
        }
        if self.cpus_per_gpu.is_some() && self.cpus_per_task.is_some() {
            return Err(both_cpu_counts());
        }
        self.job_counts(config).map(drop)
    }
}

fn both_cpu_counts() -> SlurmError {
    Errno::InvalidGres.with_detail("--cpus-per-gpu is mutually exclusive with --cpus-per-task")
}
