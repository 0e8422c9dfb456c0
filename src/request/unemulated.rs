//! The options that Slurm has and dryrack does not emulate. None of them is passed over in silence.

use super::error::ParseError;
use super::options::Options;
use super::row::{
    Applied, Given, NOT_SALLOC, NOT_SBATCH, Row, SALLOC, SBATCH, SRUN, each, row, salloc, sbatch,
    srun,
};
use crate::release::{since, until};

/// The job runs as it would on Slurm. dryrack warns, and the command's own output stays Slurm's.
fn harmless(options: &mut Options, given: Given<'_>) -> Applied {
    options.without_effect.push(given.name);
    Ok(())
}

/// The job might run otherwise on Slurm, so the command warns and a run with it does not pass.
fn ignored(options: &mut Options, given: Given<'_>) -> Applied {
    options.ignore(format_args!("--{}", given.name));
    Ok(())
}

/// Going on would mislead, so the command fails and a run with it gets no verdict.
fn refused(_: &mut Options, given: Given<'_>) -> Applied {
    Err(ParseError::not_emulated(format_args!("--{}", given.name)))
}

#[rustfmt::skip]
pub(super) const OPTIONS: &[Row] = &[
    row("acctg-freq=", harmless),
    row("bcast-exclude=", harmless).of(SRUN).under(since!("21.08.0", "--bcast-exclude")),
    row("bell", harmless).of(SALLOC),
    row("cluster-constraint=", harmless),
    row("compress?", harmless).of(SRUN),
    row("context=", harmless).under(since!("21.08.0", "--context")),
    row("cpu-freq=", harmless),
    row("delay-boot=", harmless),
    row("extra=", harmless).under(since!("23.02.0", "--extra")),
    row("gpu-freq=", harmless).under(since!("18.08.0", "--gpu-freq")),
    row("msg-timeout=", harmless).of(SRUN),
    row("network=", harmless),
    row("no-bell", harmless).of(SALLOC),
    row("power=", harmless).under(until!("24.05.0", "--power")),
    row("profile=", harmless),
    row("send-libs?", harmless).of(SRUN).under(since!("21.08.0", "--send-libs")),
    row("slurmd-debug=", harmless).of(SRUN),
    row("stepmgr", harmless).under(since!("24.05.0", "--stepmgr")),
    row("T|threads=", harmless).of(SRUN),
    row("treewidth=", harmless).of(SRUN).under(since!("23.11.0", "--treewidth")),
    row("accel-bind=", ignored).of(SRUN),
    row("batch=", ignored).of(SBATCH).under(since!("18.08.0", "--batch"))
        .env(&[sbatch("SBATCH_BATCH")]),
    row("bb=", ignored).env(each!("BURST_BUFFER")),
    row("bbf=", ignored),
    row("bcast?", ignored).of(SRUN).env(&[srun("SLURM_BCAST")]),
    row("consolidate-segments", ignored).under(since!("25.11.0", "--consolidate-segments"))
        .env(each!("CONSOLIDATE_SEGMENTS")),
    row("container=", ignored).under(since!("21.08.0", "--container"))
        .env(&[sbatch("SBATCH_CONTAINER"), salloc("SALLOC_CONTAINER"), srun("SRUN_CONTAINER")]),
    row("container-id=", ignored).under(since!("23.02.0", "--container-id"))
        .env(&[sbatch("SBATCH_CONTAINER_ID"), salloc("SALLOC_CONTAINER_ID"), srun("SRUN_CONTAINER_ID")]),
    row("container-type=", ignored).under(since!("26.05.0", "--container-type"))
        .env(&[sbatch("SBATCH_CONTAINER_TYPE"), salloc("SALLOC_CONTAINER_TYPE"), srun("SRUN_CONTAINER_TYPE")]),
    row("epilog=", ignored).of(SRUN).env(&[srun("SLURM_EPILOG")]),
    row("mcs-label=", ignored),
    row("mem-update=", ignored).under(since!("26.05.0", "--mem-update")),
    row("prolog=", ignored).of(SRUN).env(&[srun("SLURM_PROLOG")]),
    row("propagate?", ignored).of(NOT_SALLOC),
    row("reboot", ignored),
    row("resources=", ignored).under(since!("25.11.0", "--resources")),
    row("resv-ports?", ignored).of(SRUN).env(&[srun("SLURM_RESV_PORTS")]),
    row("resv-ports?", ignored).under(since!("24.05.0", "sbatch --resv-ports")),
    row("segment=", ignored).under(since!("24.05.0", "--segment"))
        .env(&[sbatch("SBATCH_SEGMENT_SIZE"), salloc("SALLOC_SEGMENT_SIZE"), srun("SRUN_SEGMENT_SIZE")]),
    row("spread-job", ignored).env(each!("SPREAD_JOB")),
    row("spread-segments", ignored).under(since!("25.11.0", "--spread-segments"))
        .env(each!("SPREAD_SEGMENTS")),
    row("switches=", ignored).env(each!("REQ_SWITCH")),
    row("task-epilog=", ignored).of(SRUN).env(&[srun("SLURM_TASK_EPILOG")]),
    row("task-prolog=", ignored).of(SRUN).env(&[srun("SLURM_TASK_PROLOG")]),
    row("thread-spec=", ignored).env(each!("THREAD_SPEC")),
    row("wait-for-children", ignored).of(SRUN).under(since!("25.05.0", "--wait-for-children")),
    row("x11?", ignored).of(NOT_SBATCH),
    row("async", refused).of(SRUN).under(since!("26.05.0", "--async")),
    row("autocomplete=", refused).under(since!("23.02.0", "--autocomplete")),
    row("debugger-test", refused).of(SRUN),
    row("external", refused).of(SBATCH).under(since!("25.05.0", "--external")),
    row("gid=", refused).of(SBATCH),
    row("gid=", refused).under(until!("23.02.5", "srun --gid")),
    row("het-group=", refused).of(SRUN).under(since!("20.02.0", "--het-group")),
    row("Z|no-allocate", refused).of(SRUN),
    row("pack-group=", refused).of(SRUN),
    row("parsable", refused).of(SRUN).under(since!("26.05.0", "srun --parsable")),
    row("uid=", refused).of(SBATCH),
    row("uid=", refused).under(until!("23.02.5", "srun --uid")),
    // Options of old releases alone.
    row("checkpoint=", ignored).of(NOT_SALLOC).under(until!("20.02.0", "--checkpoint")),
    row("checkpoint-dir=", ignored).of(NOT_SALLOC).under(until!("19.05.0", "--checkpoint-dir")),
    row("get-user-env?", ignored).of(SALLOC).under(until!("24.11.0", "salloc --get-user-env")),
    row("get-user-env?", ignored).of(SRUN).under(until!("19.05.0", "srun --get-user-env")),
    row("I|immediate", ignored).of(SBATCH).under(until!("19.05.0", "sbatch --immediate")),
    row("jobid=", refused).under(until!("19.05.0", "sbatch --jobid")),
    row("j|join", refused).of(SRUN).under(until!("19.05.0", "--join")),
    row("launch-cmd", refused).of(SRUN).under(until!("19.05.0", "--launch-cmd")),
    row("launcher-opts=", ignored).of(SRUN).under(until!("19.05.0", "--launcher-opts")),
    row("mincores=", ignored).under(until!("19.05.0", "--mincores")),
    row("minsockets=", ignored).under(until!("19.05.0", "--minsockets")),
    row("minthreads=", ignored).under(until!("19.05.0", "--minthreads")),
    row("preserve-slurm-env", ignored).of(SRUN).under(until!("19.05.0", "--preserve-slurm-env")),
    row("restart-dir=", ignored).of(SRUN).under(until!("19.05.0", "--restart-dir")),
    row("share", ignored).under(until!("19.05.0", "--share")),
    row("W|wait=", ignored).of(SALLOC).under(until!("19.05.0", "salloc --wait")),
    row("x11?", ignored).of(SBATCH).under(until!("19.05.0", "sbatch --x11")),
    row("blrts-image=", ignored).under(until!("18.08.0", "--blrts-image")),
    row("cnload-image=", ignored).under(until!("18.08.0", "--cnload-image")),
    row("conn-type=", ignored).under(until!("18.08.0", "--conn-type")),
    row("g|geometry=", ignored).under(until!("18.08.0", "--geometry")),
    row("ioload-image=", ignored).under(until!("18.08.0", "--ioload-image")),
    row("linux-image=", ignored).under(until!("18.08.0", "--linux-image")),
    row("max-exit-timeout=", ignored).of(SRUN).under(until!("18.08.0", "--max-exit-timeout")),
    row("mloader-image=", ignored).under(until!("18.08.0", "--mloader-image")),
    row("R|no-rotate", ignored).under(until!("18.08.0", "--no-rotate")),
    row("ramdisk-image=", ignored).under(until!("18.08.0", "--ramdisk-image")),
    row("runjob-opts=", ignored).of(SRUN).under(until!("18.08.0", "--runjob-opts")),
];
