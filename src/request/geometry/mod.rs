//! The options that make up a [`Shape`](super::Shape).

mod binding;
mod exclusions;
mod export;
mod settle;
mod values;

pub(super) use settle::settle;

use super::row::{Row, SRUN, Variable, each, row, salloc, sbatch, srun};
use super::shape::Tracked;
use crate::config::Memory;
use crate::release::{rules, since, until};

/// An option that reads its value into a field, and perhaps notes where it came from.
macro_rules! field {
    ($written:literal, $field:ident = $read:path $(, $tracked:ident)?) => {
        row($written, |options, given| {
            options.shape.$field = Some($read(given.name, given.text())?);
            $(options.shape.sources.note(Tracked::$tracked, given.source);)?
            Ok(())
        })
    };
}

/// An option that takes no value, and sets a field.
macro_rules! flag {
    ($written:literal, $field:ident) => {
        row($written, |options, _| {
            options.shape.$field = true;
            Ok(())
        })
    };
}

/// One of the three ways to ask for memory.
macro_rules! memory {
    ($written:literal, $form:ident, $tracked:ident) => {
        row($written, |options, given| {
            options.shape.memory = Some(Memory::$form(values::megabytes(given)?));
            options.shape.sources.note(Tracked::$tracked, given.source);
            Ok(())
        })
    };
}

pub(super) const OPTIONS: &[Row] = &[
    row("N|nodes=", values::nodes).env(&[srun("SLURM_JOB_NUM_NODES")]),
    field!("n|ntasks=", tasks = values::count, Tasks)
        .env(&[srun("SLURM_NPROCS"), srun("SLURM_NTASKS")]),
    row("c|cpus-per-task=", values::cpus_per_task).env(&[
        srun("SLURM_CPUS_PER_TASK").under(rules::CPUS_PER_TASK_INHERITED),
        srun("SRUN_CPUS_PER_TASK").under(rules::SRUN_CPUS_PER_TASK_READ),
    ]),
    field!(
        "ntasks-per-node|tasks-per-node=",
        tasks_per_node = values::small_count,
        TasksPerNode
    )
    .env(&[srun("SLURM_NTASKS_PER_NODE")]),
    field!("ntasks-per-socket=", tasks_per_socket = values::small_count),
    field!(
        "ntasks-per-core=",
        tasks_per_core = values::small_count,
        TasksPerCore
    )
    .env(&[srun("SLURM_NTASKS_PER_CORE").under(rules::STEP_CORE_LIMIT)]),
    field!(
        "ntasks-per-gpu|ntasks-per-tres=",
        tasks_per_gpu = values::small_count
    )
    .under(rules::TASKS_PER_GPU_OPTION)
    .env(&[srun("SLURM_NTASKS_PER_GPU"), srun("SLURM_NTASKS_PER_TRES")]),
    field!(
        "sockets-per-node=",
        sockets_per_node = values::small_count,
        SocketsPerNode
    )
    .env(&[srun("SLURM_NSOCKETS_PER_NODE")]),
    field!(
        "cores-per-socket=",
        cores_per_socket = values::small_count,
        CoresPerSocket
    )
    .env(&[srun("SLURM_NCORES_PER_SOCKET")]),
    field!(
        "threads-per-core=",
        threads_per_core = values::small_count,
        ThreadsPerCore
    )
    .env(THREADS_PER_CORE),
    row("B|extra-node-info=", values::extra_node_info),
    field!("mincpus=", min_cpus_per_node = values::small_count),
    field!("S|core-spec=", core_spec = values::count_or_zero).env(each!("CORE_SPEC")),
    memory!("mem=", PerNode, Memory).env(each!("MEM_PER_NODE")),
    memory!("mem-per-cpu=", PerCpu, MemoryPerCpu).env(each!("MEM_PER_CPU")),
    memory!("mem-per-gpu=", PerGpu, MemoryPerGpu)
        .under(rules::GPU_OPTIONS)
        .env(each!("MEM_PER_GPU")),
    row("tmp=", values::tmp_disk),
    row("gres=", values::gres).env(each!("GRES")),
    row("gres-flags=", values::gres_flags).env(each!("GRES_FLAGS")),
    field!("G|gpus=", gpus = values::gpus, Gpus)
        .under(rules::GPU_OPTIONS)
        .env(each!("GPUS")),
    field!("gpus-per-node=", gpus_per_node = values::gpus, GpusPerNode)
        .under(rules::GPU_OPTIONS)
        .env(each!("GPUS_PER_NODE")),
    field!(
        "gpus-per-socket=",
        gpus_per_socket = values::gpus,
        GpusPerSocket
    )
    .under(rules::GPU_OPTIONS)
    .env(each!("GPUS_PER_SOCKET")),
    field!("gpus-per-task=", gpus_per_task = values::gpus, GpusPerTask)
        .under(rules::GPU_OPTIONS)
        .env(each!("GPUS_PER_TASK")),
    field!(
        "cpus-per-gpu=",
        cpus_per_gpu = values::small_count,
        CpusPerGpu
    )
    .under(rules::GPU_OPTIONS)
    .env(each!("CPUS_PER_GPU")),
    row("tres-per-task=", values::tres_per_task)
        .under(since!("23.02.0", "--tres-per-task"))
        .env(each!("TRES_PER_TASK")),
    field!("w|nodelist=", nodelist = values::hosts),
    field!("F|nodefile=", nodelist = values::host_file),
    field!("x|exclude=", exclude = values::hosts),
    field!("r|relative=", relative = values::count_or_zero).of(SRUN),
    flag!("contiguous", contiguous),
    flag!("use-min-nodes", use_min_nodes).env(each!("USE_MIN_NODES")),
    row("exclusive?", values::exclusive).env(each!("EXCLUSIVE")),
    row("s|oversubscribe", values::oversubscribe),
    flag!("O|overcommit", overcommit).env(each!("OVERCOMMIT")),
    flag!("exact", exact)
        .of(SRUN)
        .under(rules::EXACT_OPTION)
        .env(&[srun("SLURM_EXACT")]),
    flag!("whole", whole)
        .of(SRUN)
        .under(since!("20.11.0", "--whole"))
        .env(&[srun("SLURM_WHOLE").under(until!("20.11.3", "SLURM_WHOLE"))]),
    row("overlap?", values::overlap)
        .of(SRUN)
        .under(rules::OVERLAP_OPTION)
        .env(&[srun("SLURM_OVERLAP")]),
    flag!("interactive", interactive)
        .of(SRUN)
        .under(since!("20.11.0", "--interactive")),
    flag!("external-launcher", external_launcher)
        .of(SRUN)
        .under(since!("23.11.0", "--external-launcher"))
        .env(&[srun("SLURM_EXTERNAL_LAUNCHER")]),
    row("m|distribution=", binding::distribution)
        .env(&[srun("SLURM_DISTRIBUTION"), sbatch("SBATCH_DISTRIBUTION")]),
    field!("hint=", hint = values::text, Hint).env(HINT),
    row("cpu-bind|cpu_bind=", binding::cpu_bind)
        .of(SRUN)
        .env(&[srun("SLURM_CPU_BIND")]),
    row("gpu-bind=", binding::gpu_bind)
        .under(rules::GPU_OPTIONS)
        .env(each!("GPU_BIND")),
    row("tres-bind=", binding::tres_bind)
        .under(rules::TRES_OPTIONS)
        .env(each!("TRES_BIND")),
    row("mem-bind|mem_bind=", binding::mem_bind).env(each!("MEM_BIND")),
];

const THREADS_PER_CORE: &[Variable] = &[
    srun("SLURM_THREADS_PER_CORE").under(rules::STEP_THREAD_LIMIT),
    sbatch("SBATCH_THREADS_PER_CORE").under(since!("21.08.0", "SBATCH_THREADS_PER_CORE")),
    salloc("SALLOC_THREADS_PER_CORE").under(since!("21.08.0", "SALLOC_THREADS_PER_CORE")),
];

const HINT: &[Variable] = &[
    srun("SLURM_HINT"),
    sbatch("SLURM_HINT"),
    sbatch("SBATCH_HINT"),
    salloc("SALLOC_HINT"),
    salloc("SLURM_HINT"),
];
