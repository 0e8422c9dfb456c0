//! The names of the programs that Slurm installs. Both the library and dryrack itself compile this file.
//!
//! Its wrappers that imitate other software (`qsub`, `bsub`, `mpiexec` and their kin) are left out, since those names
//! are more often that software's own. They work through the programs here, or through `SLURM_CONF`.

pub const PROGRAMS: &[&str] = &[
    // Commands.
    "sacct",
    "sacctmgr",
    "salloc",
    "sattach",
    "sbatch",
    "sbcast",
    "scancel",
    "scontrol",
    "scrontab",
    "scrun",
    "sdiag",
    "sh5util",
    "sinfo",
    "sprio",
    "squeue",
    "sreport",
    "srun",
    "sshare",
    "sstat",
    "strigger",
    "sview",
    "swait",
    // Daemons, and Debian's names for their files.
    "sackd",
    "slurmctld",
    "slurmctld-wlm",
    "slurmd",
    "slurmd-wlm",
    "slurmdbd",
    "slurmrestd",
    "slurmsmwd",
    "slurmstepd",
    "slurmstepd-wlm",
    // Contributed tools.
    "capmc_resume",
    "capmc_suspend",
    "netloc_to_topology",
    "seff",
    "sgather",
    "sjobexitmod",
    "sjstat",
    "smail",
];

/// The program of Slurm's that the last part of `path` names.
pub fn named_by(path: &[u8]) -> Option<&'static str> {
    let name = path.rsplit(|&byte| byte == b'/').next()?;
    PROGRAMS
        .iter()
        .copied()
        .find(|program| program.as_bytes() == name)
}
