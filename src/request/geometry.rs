//! The options that make up a [`Shape`].

mod binding;
mod exclusions;
mod export;
mod settle;
mod values;

use super::Command::{Salloc, Sbatch, Srun};
use super::parse::Given;
use super::{Argument, Command, OptionSpec, Options, ParseError, Tracked};
use crate::base::InputError;
use crate::config::Memory;
use crate::release::{Rule, rules};

type Variables = &'static [(Command, &'static str, Option<&'static Rule>)];
type Apply = fn(&mut Options, Given<'_>) -> Result<(), ParseError>;

/// An option of all three commands that takes a value.
const fn option(long: &'static str, apply: Apply) -> OptionSpec {
    let commands = &[Sbatch, Srun, Salloc];
    OptionSpec {
        long,
        short: None,
        argument: Argument::Required,
        commands,
        rule: None,
        variables: &[],
        apply,
    }
}

/// What the rows below differ in from [`option`].
struct Row(OptionSpec);

impl Row {
    const fn short(self, letter: char) -> Self {
        Self(OptionSpec {
            short: Some(letter),
            ..self.0
        })
    }

    const fn takes(self, argument: Argument) -> Self {
        Self(OptionSpec { argument, ..self.0 })
    }

    const fn of(self, commands: &'static [Command]) -> Self {
        Self(OptionSpec { commands, ..self.0 })
    }

    const fn needs(self, rule: &'static Rule) -> Self {
        Self(OptionSpec {
            rule: Some(rule),
            ..self.0
        })
    }

    const fn from(self, variables: Variables) -> Self {
        Self(OptionSpec {
            variables,
            ..self.0
        })
    }
}

const fn row(long: &'static str, apply: Apply) -> Row {
    Row(option(long, apply))
}

/// `SLURM_x` for `srun`, `SBATCH_x` for `sbatch` and `SALLOC_x` for `salloc`.
macro_rules! each {
    ($name:literal) => {
        &[
            (Srun, concat!("SLURM_", $name), None),
            (Sbatch, concat!("SBATCH_", $name), None),
            (Salloc, concat!("SALLOC_", $name), None),
        ]
    };
}

/// An option that reads its value into a field, and perhaps notes where it came from.
macro_rules! field {
    ($long:literal, $field:ident = $read:path $(, $tracked:ident)?) => {
        row($long, |options, given| {
            options.shape.$field = Some($read($long, given.value.unwrap_or_default())?);
            $(options.shape.sources.note(Tracked::$tracked, given.source);)?
            Ok(())
        })
    };
}

macro_rules! flag {
    ($long:literal, $field:ident $(, $tracked:ident)?) => {
        row($long, |options, _given| {
            options.shape.$field = true;
            $(options.shape.sources.note(Tracked::$tracked, _given.source);)?
            Ok(())
        })
        .takes(Argument::None)
    };
}

macro_rules! memory {
    ($long:literal, $form:ident, $tracked:ident) => {
        row($long, |options, given| {
            options.shape.memory = Some(Memory::$form(values::megabytes(
                $long,
                given.value.unwrap_or_default(),
            )?));
            options.shape.sources.note(Tracked::$tracked, given.source);
            Ok(())
        })
    };
}

pub(super) const OPTIONS: &[OptionSpec] = &[
    field!("nodes", nodes = values::node_range, Nodes)
        .short('N')
        .from(&[(Srun, "SLURM_JOB_NUM_NODES", None)])
        .0,
    field!("ntasks", tasks = values::count, Tasks)
        .short('n')
        .from(&[(Srun, "SLURM_NPROCS", None), (Srun, "SLURM_NTASKS", None)])
        .0,
    row("cpus-per-task", values::cpus_per_task)
        .short('c')
        .from(&[
            (
                Srun,
                "SLURM_CPUS_PER_TASK",
                Some(rules::CPUS_PER_TASK_INHERITED),
            ),
            (
                Srun,
                "SRUN_CPUS_PER_TASK",
                Some(rules::SRUN_CPUS_PER_TASK_READ),
            ),
        ])
        .0,
    field!(
        "ntasks-per-node|tasks-per-node",
        tasks_per_node = values::small_count,
        TasksPerNode
    )
    .from(&[(Srun, "SLURM_NTASKS_PER_NODE", None)])
    .0,
    field!("ntasks-per-socket", tasks_per_socket = values::small_count).0,
    field!(
        "ntasks-per-core",
        tasks_per_core = values::small_count,
        TasksPerCore
    )
    .from(&[(Srun, "SLURM_NTASKS_PER_CORE", Some(rules::STEP_CORE_LIMIT))])
    .0,
    field!(
        "ntasks-per-gpu|ntasks-per-tres",
        tasks_per_gpu = values::small_count
    )
    .needs(rules::TASKS_PER_GPU_OPTION)
    .from(&[
        (Srun, "SLURM_NTASKS_PER_GPU", None),
        (Srun, "SLURM_NTASKS_PER_TRES", None),
    ])
    .0,
    field!(
        "sockets-per-node",
        sockets_per_node = values::small_count,
        SocketsPerNode
    )
    .from(&[(Srun, "SLURM_NSOCKETS_PER_NODE", None)])
    .0,
    field!(
        "cores-per-socket",
        cores_per_socket = values::small_count,
        CoresPerSocket
    )
    .from(&[(Srun, "SLURM_NCORES_PER_SOCKET", None)])
    .0,
    field!(
        "threads-per-core",
        threads_per_core = values::small_count,
        ThreadsPerCore
    )
    .from(&[
        (
            Srun,
            "SLURM_THREADS_PER_CORE",
            Some(rules::STEP_THREAD_LIMIT),
        ),
        (
            Sbatch,
            "SBATCH_THREADS_PER_CORE",
            Some(rules::STEP_THREAD_LIMIT),
        ),
        (
            Salloc,
            "SALLOC_THREADS_PER_CORE",
            Some(rules::STEP_THREAD_LIMIT),
        ),
    ])
    .0,
    row("extra-node-info", values::extra_node_info).short('B').0,
    field!("mincpus", min_cpus_per_node = values::small_count).0,
    field!("core-spec", core_spec = values::count_or_zero)
        .short('S')
        .from(each!("CORE_SPEC"))
        .0,
    memory!("mem", PerNode, Memory)
        .from(each!("MEM_PER_NODE"))
        .0,
    memory!("mem-per-cpu", PerCpu, MemoryPerCpu)
        .from(each!("MEM_PER_CPU"))
        .0,
    memory!("mem-per-gpu", PerGpu, MemoryPerGpu)
        .needs(rules::GPU_OPTIONS)
        .from(each!("MEM_PER_GPU"))
        .0,
    row("tmp", |options, given| {
        options.shape.tmp_disk_mb = values::megabytes("tmp", given.value.unwrap_or_default())?;
        Ok(())
    })
    .0,
    row("gres", values::gres).from(each!("GRES")).0,
    row("gres-flags", values::gres_flags)
        .from(each!("GRES_FLAGS"))
        .0,
    field!("gpus", gpus = values::gpus, Gpus)
        .short('G')
        .needs(rules::GPU_OPTIONS)
        .from(each!("GPUS"))
        .0,
    field!("gpus-per-node", gpus_per_node = values::gpus, GpusPerNode)
        .needs(rules::GPU_OPTIONS)
        .from(each!("GPUS_PER_NODE"))
        .0,
    field!(
        "gpus-per-socket",
        gpus_per_socket = values::gpus,
        GpusPerSocket
    )
    .needs(rules::GPU_OPTIONS)
    .from(each!("GPUS_PER_SOCKET"))
    .0,
    field!("gpus-per-task", gpus_per_task = values::gpus, GpusPerTask)
        .needs(rules::GPU_OPTIONS)
        .from(each!("GPUS_PER_TASK"))
        .0,
    field!(
        "cpus-per-gpu",
        cpus_per_gpu = values::small_count,
        CpusPerGpu
    )
    .needs(rules::GPU_OPTIONS)
    .from(each!("CPUS_PER_GPU"))
    .0,
    row("tres-per-task", values::tres_per_task)
        .needs(rules::TRES_OPTIONS)
        .from(each!("TRES_PER_TASK"))
        .0,
    field!("nodelist", nodelist = values::hosts).short('w').0,
    field!("nodefile", nodelist = values::host_file)
        .short('F')
        .0,
    field!("exclude", exclude = values::hosts).short('x').0,
    field!("relative", relative = values::count_or_zero)
        .short('r')
        .of(&[Srun])
        .0,
    flag!("contiguous", contiguous).0,
    flag!("use-min-nodes", use_min_nodes)
        .from(each!("USE_MIN_NODES"))
        .0,
    row("exclusive", values::exclusive)
        .takes(Argument::Optional)
        .from(each!("EXCLUSIVE"))
        .0,
    row("oversubscribe", values::oversubscribe)
        .takes(Argument::None)
        .short('s')
        .0,
    flag!("overcommit", overcommit)
        .short('O')
        .from(each!("OVERCOMMIT"))
        .0,
    flag!("exact", exact)
        .of(&[Srun])
        .needs(rules::EXACT_OPTION)
        .from(&[(Srun, "SLURM_EXACT", None)])
        .0,
    flag!("whole", whole)
        .of(&[Srun])
        .needs(rules::STEPS_WAIT_FOR_CPUS)
        .from(&[(Srun, "SLURM_WHOLE", None)])
        .0,
    row("overlap", values::overlap)
        .takes(Argument::Optional)
        .of(&[Srun])
        .needs(rules::STEPS_WAIT_FOR_CPUS)
        .from(&[(Srun, "SLURM_OVERLAP", None)])
        .0,
    flag!("interactive", interactive)
        .of(&[Srun])
        .needs(rules::STEPS_WAIT_FOR_CPUS)
        .0,
    flag!("external-launcher", external_launcher)
        .of(&[Srun])
        .needs(rules::EXTERNAL_LAUNCHER_OPTION)
        .from(&[(Srun, "SLURM_EXTERNAL_LAUNCHER", None)])
        .0,
    row("distribution", binding::distribution)
        .short('m')
        .from(&[
            (Srun, "SLURM_DISTRIBUTION", None),
            (Sbatch, "SBATCH_DISTRIBUTION", None),
        ])
        .0,
    field!("hint", hint = values::text, Hint)
        .from(&[
            (Srun, "SLURM_HINT", None),
            (Sbatch, "SLURM_HINT", None),
            (Sbatch, "SBATCH_HINT", None),
            (Salloc, "SALLOC_HINT", None),
            (Salloc, "SLURM_HINT", None),
        ])
        .0,
    row("cpu-bind|cpu_bind", binding::cpu_bind)
        .of(&[Srun])
        .from(&[(Srun, "SLURM_CPU_BIND", None)])
        .0,
    row("gpu-bind", binding::gpu_bind)
        .needs(rules::GPU_OPTIONS)
        .from(each!("GPU_BIND"))
        .0,
    row("tres-bind", binding::tres_bind)
        .needs(rules::TRES_OPTIONS)
        .from(each!("TRES_BIND"))
        .0,
    row("mem-bind|mem_bind", binding::mem_bind)
        .from(each!("MEM_BIND"))
        .0,
];

/// A failure that prints these lines.
fn failure<S: Into<String>>(status: u8, lines: impl IntoIterator<Item = S>) -> ParseError {
    ParseError {
        lines: lines.into_iter().map(Into::into).collect(),
        suggests_help: false,
        status,
    }
}

fn error(text: impl AsRef<str>) -> ParseError {
    failure(255, [format!("error: {}", text.as_ref())])
}

fn fatal(text: impl AsRef<str>) -> ParseError {
    failure(1, [format!("fatal: {}", text.as_ref())])
}

fn unreadable(cause: InputError) -> ParseError {
    error(cause.to_string())
}
