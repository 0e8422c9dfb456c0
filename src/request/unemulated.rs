//! The options that Slurm has and dryrack does not emulate. None of them is passed over in silence.

use super::table::{
    ALL, NOT_SALLOC, NOT_SBATCH, SALLOC, SBATCH, SRUN, flag, ignored, without_effect,
};
use super::{Command, Flag, Options, ParseError};
use crate::release::Rule;
use crate::release::rules::{
    OPTIONS_DROPPED_IN_18_08, OPTIONS_DROPPED_IN_19_05, OPTIONS_DROPPED_IN_20_02,
    OPTIONS_DROPPED_IN_24_05, OPTIONS_OF_18_08, OPTIONS_OF_20_02, OPTIONS_OF_21_08,
    OPTIONS_OF_23_02, OPTIONS_OF_23_11, OPTIONS_OF_24_05, OPTIONS_OF_25_05, OPTIONS_OF_25_11,
    OPTIONS_OF_26_05,
};

#[derive(Clone, Copy)]
enum Treatment {
    /// The job runs as it would on Slurm. dryrack warns, and the command's own output stays Slurm's.
    Harmless,
    /// The job might run otherwise on Slurm. The command warns.
    Ignored,
    /// Going on would mislead.
    Refused,
}

pub(super) struct Unemulated {
    pub flag: Flag<'static>,
    pub commands: &'static [Command],
    pub rule: Option<&'static Rule>,
    treatment: Treatment,
}

impl Unemulated {
    pub fn apply(&self, options: &mut Options) -> Result<(), ParseError> {
        let name = self.flag.long;
        match self.treatment {
            Harmless => without_effect(options, name),
            Ignored => ignored(options, name),
            Refused => Err(ParseError::fatal(format!(
                "--{name} is not emulated by dryrack"
            ))),
        }
    }

    const fn under(self, rule: &'static Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }
}

use Treatment::{Harmless, Ignored, Refused};

const fn row(
    treatment: Treatment,
    written: &'static str,
    commands: &'static [Command],
) -> Unemulated {
    Unemulated {
        flag: flag(written),
        commands,
        rule: None,
        treatment,
    }
}

pub(super) const OPTIONS: &[Unemulated] = &[
    row(Harmless, "acctg-freq=", ALL),
    row(Harmless, "bcast?", SRUN),
    row(Harmless, "bcast-exclude=", SRUN).under(OPTIONS_OF_21_08),
    row(Harmless, "bell", SALLOC),
    row(Harmless, "cluster-constraint=", ALL),
    row(Harmless, "compress?", SRUN),
    row(Harmless, "context=", ALL).under(OPTIONS_OF_21_08),
    row(Harmless, "cpu-freq=", ALL),
    row(Harmless, "delay-boot=", ALL),
    row(Harmless, "extra=", ALL).under(OPTIONS_OF_23_02),
    row(Harmless, "gpu-freq=", ALL).under(OPTIONS_OF_18_08),
    row(Harmless, "msg-timeout=", SRUN),
    row(Harmless, "network=", ALL),
    row(Harmless, "no-bell", SALLOC),
    row(Harmless, "power=", ALL).under(OPTIONS_DROPPED_IN_24_05),
    row(Harmless, "profile=", ALL),
    row(Harmless, "propagate?", NOT_SALLOC),
    row(Harmless, "send-libs?", SRUN).under(OPTIONS_OF_21_08),
    row(Harmless, "slurmd-debug=", SRUN),
    row(Harmless, "stepmgr", ALL).under(OPTIONS_OF_24_05),
    row(Harmless, "T|threads=", SRUN),
    row(Harmless, "treewidth=", SRUN).under(OPTIONS_OF_23_11),
    row(Ignored, "accel-bind=", SRUN),
    row(Ignored, "batch=", SBATCH).under(OPTIONS_OF_18_08),
    row(Ignored, "bb=", ALL),
    row(Ignored, "bbf=", ALL),
    row(Ignored, "consolidate-segments", ALL).under(OPTIONS_OF_25_11),
    row(Ignored, "container=", ALL).under(OPTIONS_OF_21_08),
    row(Ignored, "container-id=", ALL).under(OPTIONS_OF_23_02),
    row(Ignored, "container-type=", ALL).under(OPTIONS_OF_26_05),
    row(Ignored, "epilog=", SRUN),
    row(Ignored, "mcs-label=", ALL),
    row(Ignored, "mem-update=", ALL).under(OPTIONS_OF_26_05),
    row(Ignored, "prolog=", SRUN),
    row(Ignored, "reboot", ALL),
    row(Ignored, "resources=", ALL).under(OPTIONS_OF_25_11),
    row(Ignored, "resv-ports?", SRUN),
    row(Ignored, "resv-ports?", ALL).under(OPTIONS_OF_24_05),
    row(Ignored, "segment=", ALL).under(OPTIONS_OF_24_05),
    row(Ignored, "spread-job", ALL),
    row(Ignored, "spread-segments", ALL).under(OPTIONS_OF_25_11),
    row(Ignored, "switches=", ALL),
    row(Ignored, "task-epilog=", SRUN),
    row(Ignored, "task-prolog=", SRUN),
    row(Ignored, "thread-spec=", ALL),
    row(Ignored, "wait-for-children", SRUN).under(OPTIONS_OF_25_05),
    row(Ignored, "x11?", NOT_SBATCH),
    row(Refused, "async", SRUN).under(OPTIONS_OF_26_05),
    row(Refused, "autocomplete=", ALL).under(OPTIONS_OF_23_02),
    row(Refused, "debugger-test", SRUN),
    row(Refused, "external", SBATCH).under(OPTIONS_OF_25_05),
    row(Refused, "gid=", ALL),
    row(Refused, "het-group=", SRUN).under(OPTIONS_OF_20_02),
    row(Refused, "Z|no-allocate", SRUN),
    row(Refused, "pack-group=", SRUN),
    row(Refused, "parsable", SRUN).under(OPTIONS_OF_26_05),
    row(Refused, "uid=", ALL),
    // Options of old releases alone.
    row(Ignored, "checkpoint=", NOT_SALLOC).under(OPTIONS_DROPPED_IN_20_02),
    row(Ignored, "checkpoint-dir=", NOT_SALLOC).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "get-user-env?", NOT_SBATCH).under(OPTIONS_DROPPED_IN_24_05),
    row(Ignored, "I|immediate", SBATCH).under(OPTIONS_DROPPED_IN_19_05),
    row(Refused, "jobid=", ALL).under(OPTIONS_DROPPED_IN_19_05),
    row(Refused, "j|join", SRUN).under(OPTIONS_DROPPED_IN_19_05),
    row(Refused, "launch-cmd", SRUN).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "launcher-opts=", SRUN).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "mincores=", ALL).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "minsockets=", ALL).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "minthreads=", ALL).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "preserve-slurm-env", SRUN).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "restart-dir=", SRUN).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "share", ALL).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "W|wait=", SALLOC).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "x11?", SBATCH).under(OPTIONS_DROPPED_IN_19_05),
    row(Ignored, "blrts-image=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "cnload-image=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "conn-type=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "g|geometry=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "ioload-image=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "linux-image=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "max-exit-timeout=", SRUN).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "mloader-image=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "R|no-rotate", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "ramdisk-image=", ALL).under(OPTIONS_DROPPED_IN_18_08),
    row(Ignored, "runjob-opts=", SRUN).under(OPTIONS_DROPPED_IN_18_08),
];
