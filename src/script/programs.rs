//! What is known of the programs that the shell cannot run.

use std::collections::BTreeMap;
use std::time::Duration;

/// What a program does in place of running.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Behaviour {
    pub duration: Duration,
    pub exit: u8,
    /// Its standard output, written as it ends.
    pub prints: Option<String>,
    /// Only SIGKILL ends it early.
    pub ignores_term: bool,
}

/// A scenario's `programs`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Programs {
    /// By the name as typed, or by its last part.
    pub named: BTreeMap<String, Behaviour>,
    pub default: Option<Behaviour>,
}

impl Programs {
    pub(super) fn described(&self, name: &str) -> Option<&Behaviour> {
        self.named
            .get(name)
            .or_else(|| self.named.get(last_part(name)))
    }
}

/// What the user tells a dry run that it cannot see: `--exists`, `--writes` and `--prints`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    pub exists: Vec<String>,
    /// A program, and a file that is there once it has ended.
    pub writes: Vec<(String, String)>,
    /// A program, and a line of its output.
    pub prints: Vec<(String, String)>,
}

impl Hints {
    pub(super) fn files_of(&self, program: &str) -> Vec<&str> {
        values_of(&self.writes, program)
    }

    pub(super) fn lines_of(&self, program: &str) -> Vec<&str> {
        values_of(&self.prints, program)
    }
}

fn values_of<'a>(pairs: &'a [(String, String)], program: &str) -> Vec<&'a str> {
    pairs
        .iter()
        .filter(|(name, _)| name == program || name == last_part(program))
        .map(|(_, value)| value.as_str())
        .collect()
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What a program is for, as far as its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It sets variables in the shell that calls it.
    SetUp,
    /// It reports on the machine or passes on a message, and changes no file.
    Report,
    /// It fetches, packs or installs files.
    Chore,
    /// Any other program may be what the job is for.
    Work,
}

const SET_UP: &str = "module ml modulecmd lmod conda mamba micromamba activate deactivate spack \
    direnv nvm pipenv pixi poetry pyenv rbenv ssh-agent uenv workon";
const REPORTS: &str = "clear df dmesg du file free getconf getent groups hwloc-info hwloc-ls \
    ibstat ifconfig ip ipcs killall klist ldd logger lsb_release lscpu lsmem lspci lstopo \
    lstopo-no-graphics mail mailx man md5sum nvidia-smi ompi_info pgrep pidof ping pkill ps \
    pstree quota rocm-smi sendmail sha1sum sha256sum stat top tput tree uname uptime vmstat \
    whereis who";
const CHORES: &str = "bunzip2 bzip2 chgrp chown cmp curl diff dos2unix git gunzip gzip install \
    kinit lfs pigz pip pip3 rsync scp setfacl tar unxz unzip virtualenv wget xz zip zstd";

impl Role {
    pub fn of(program: &str, args: &[String]) -> Self {
        let is_in = |names: &str| {
            names
                .split_whitespace()
                .any(|name| name == installed_name(program))
        };
        // `conda run` and its like start the work.
        if is_in(SET_UP) && args.first().is_none_or(|verb| verb != "run") {
            Self::SetUp
        } else if is_in(REPORTS) {
            Self::Report
        } else if is_in(CHORES) {
            Self::Chore
        } else {
            Self::Work
        }
    }
}

/// `/usr/bin/env` is `env`, but `./env` is not.
pub fn installed_name(program: &str) -> &str {
    match program.rsplit_once("/bin/") {
        Some((_, name)) if program.starts_with('/') => name,
        _ => program,
    }
}

/// Whether a program runs one of its arguments, as `python train.py` and `numactl ./solver` do.
fn is_wrapper(program: &str) -> bool {
    const WRAPPERS: &str = "accelerate apptainer conda deepspeed java julia mamba matlab micromamba \
        nsys numactl perl pipenv pixi poetry Rscript singularity torchrun uv valgrind";
    let name = last_part(program);
    name.starts_with("python") || WRAPPERS.split_whitespace().any(|known| known == name)
}

/// The arguments that may name what a program runs.
pub fn wrapped<'a>(program: &str, args: &'a [String]) -> &'a [String] {
    if is_wrapper(program) { args } else { &[] }
}

/// Whether a name is that of a well-known program, which nobody keeps in a job's folder.
pub fn is_installed(program: &str) -> bool {
    is_wrapper(program) || Role::of(program, &[]) != Role::Work
}
