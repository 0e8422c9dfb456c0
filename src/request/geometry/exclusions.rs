//! The options of a [`Shape`] that do not go together.

use super::{error, failure, fatal};
use crate::base::{Env, SlurmError};
use crate::config::{Config, Memory};
use crate::release::{Release, rules};
use crate::request::Tracked::*;
use crate::request::{ParseError, Shape, Tracked};

impl Shape {
    pub(super) fn check_gpu_options(&mut self, release: Release) -> Result<(), ParseError> {
        let sources = self.sources;
        if release.has(rules::STEP_GPUS_REPLACE_INHERITED)
            && sources.inherited(GpusPerNode)
            && sources.typed(Gpus)
        {
            self.gpus_per_node.take_if(|_| self.of_srun);
        }
        let by_gres = self.gres.iter().any(|gres| gres.is_gpu());
        if release.has(rules::GPUS_PER_NODE_EXCLUDES_GRES)
            && by_gres
            && self.gpus_per_node.is_some()
        {
            return Err(fatal(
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
                return Err(fatal(format!(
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
                return Err(fatal(
                    "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive",
                ));
            }
            _ if self.of_srun => {}
            _ => return Err(refusal(both_cpu_counts())),
        }
        Ok(())
    }

    pub(super) fn check_exclusions(&self, release: Release) -> Result<(), ParseError> {
        let sources = self.sources;
        let memory = [Tracked::Memory, MemoryPerCpu, MemoryPerGpu];
        match memory
            .iter()
            .filter(|&&option| sources.typed(option))
            .count()
        {
            0 if memory
                .iter()
                .filter(|&&option| sources.inherited(option))
                .count()
                > 1 =>
            {
                Err(fatal(
                    "SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.",
                ))
            }
            2.. => Err(fatal(
                "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.",
            )),
            _ if self.exact && self.whole => {
                Err(error("--exact and --whole are mutually exclusive."))
            }
            _ if sources.typed(Exclusive)
                && sources.typed(Overlap)
                && release.has(rules::EXCLUSIVE_EXCLUDES_OVERLAP) =>
            {
                Err(error("--exclusive and --overlap are mutually exclusive"))
            }
            _ if sources.typed(Exclusive)
                && sources.typed(Oversubscribe)
                && release.has(rules::EXCLUSIVE_EXCLUDES_OVERSUBSCRIBE) =>
            {
                Err(fatal(
                    "--exclusive and --oversubscribe options are mutually exclusive",
                ))
            }
            _ if self.relative.is_some() && (self.nodelist.is_some() || self.exclude.is_some()) => {
                Err(error(
                    "-r,--relative not allowed with -w,--nodelist or -x,--exclude.",
                ))
            }
            _ if sources.typed(PlainCpusPerTask) && sources.typed(TresCpusPerTask) => Err(fatal(
                "You can not have --tres-per-task=cpu= and --cpus-per-task please use one or the other",
            )),
            _ => Ok(()),
        }
    }

    /// A script that changes one of the two variables for `-c` breaks its steps.
    pub(super) fn check_inherited_cpus(&self, env: &Env) -> Result<(), ParseError> {
        let both = self.of_srun
            && self.sources.inherited(CpusPerTask)
            && self.sources.inherited(TresPerTask);
        let tres = env.get("SLURM_TRES_PER_TASK").filter(|_| both);
        let in_tres = tres.and_then(|tres| {
            tres.split(',')
                .find_map(|part| part.strip_prefix("cpu=")?.parse::<u32>().ok())
        });
        match (self.cpus_per_task, in_tres) {
            (Some(cpus), Some(other)) if cpus != other => Err(fatal(format!(
                "cpus-per-task set by two different environment variables SLURM_CPUS_PER_TASK={cpus} != \
                 SLURM_TRES_PER_TASK=cpu={other}"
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
            Err(SlurmError::BAD_GRES.with_detail(detail))
        };
        match (self.memory, self.cpus_per_gpu) {
            (Some(Memory::PerGpu(_)), _)
                if !self.mentions_gres() && !release.has(rules::CLIENT_CHECKS_GRES) =>
            {
                Err(SlurmError::BAD_GRES)
            }
            _ if !release.has(rules::CLIENT_CHECKS_GRES) => Ok(()),
            (_, Some(cpus))
                if !self.mentions_gres() && release.has(rules::CPUS_PER_GPU_NEEDS_GPUS) =>
            {
                without_gpus("cpus_per_tres", cpus.into())
            }
            (Some(Memory::PerGpu(size)), _) if !self.mentions_gres() => {
                without_gpus("mem_per_tres", size)
            }
            (_, Some(_)) if self.cpus_per_task.is_some() => Err(both_cpu_counts()),
            _ => self.job_counts(config).map(drop),
        }
    }
}

fn both_cpu_counts() -> SlurmError {
    SlurmError::BAD_GRES.with_detail("--cpus-per-gpu is mutually exclusive with --cpus-per-task")
}

pub(super) fn refusal(error: SlurmError) -> ParseError {
    let lines = error
        .details
        .iter()
        .map(String::as_str)
        .chain([&*error.reason]);
    failure(1, lines.map(|line| format!("error: {line}")))
}
