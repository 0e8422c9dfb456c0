//! A cluster's private folder: its socket, its commands and the library that is preloaded.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use nix::fcntl::{Flock, FlockArg};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, Uid, access};

use super::{os, programs, sysfs};
use crate::base::{Bits, Env, InputError, NodeId};
use crate::config::{Config, Node};

const LIBRARY: &str = "dryrack-preload.so";
const FOLDER_VARIABLE: &str = "DRYRACK_FOLDER";
const TASK_VARIABLE: &str = "DRYRACK_TASK";
/// Without it, the library gives a new program the node and the mask of the one that starts it.
const NEW_TASK_VARIABLE: &str = "DRYRACK_NEW_TASK";
/// With these two, the socket's path fits the kernel's 108 bytes.
const MAX_BASE: usize = 48;
const MAX_NAME: usize = 32;

const UNUSABLE_CONF: &str = "\
# Slurm's commands are emulated here. This file makes a real client fail before it can reach a real cluster.
ThisClusterIsEmulatedByDryrack
";

#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    /// It goes when its cluster does. A named one stays, so that a shell which uses it is told that it is down.
    is_temporary: bool,
}

impl Folder {
    pub const DEFAULT_NAME: &str = "default";

    pub fn temporary() -> Result<Self, InputError> {
        let base = base()?;
        let private = fs::Permissions::from_mode(0o700);
        let made = tempfile::Builder::new()
            .prefix("dryrack.")
            .permissions(private)
            .tempdir_in(&base);
        Ok(Self {
            path: made.map_err(|error| unusable(&base, &error))?.keep(),
            is_temporary: true,
        })
    }

    /// Where the cluster of that name is, or would be.
    pub fn named(name: &str) -> Result<Self, InputError> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if !(1..=MAX_NAME).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(InputError::new(format!("`{name}` cannot name a cluster"))
                .with_fix(format!("use up to {MAX_NAME} letters, digits, `-` and `_`")));
        }
        Ok(Self::at(
            base()?.join(format!("dryrack-{}-{name}", Uid::effective())),
        ))
    }

    /// The cluster that this process runs under, or else the one with the default name.
    pub fn current() -> Result<Self, InputError> {
        let env = os::env();
        let of_library = || preloaded(&env).find_map(|path| path.strip_suffix(LIBRARY));
        match env
            .get(FOLDER_VARIABLE)
            .map(String::as_str)
            .or_else(of_library)
        {
            Some(path) => Ok(Self::at(
                Path::new(&os::string(path)).components().collect(),
            )),
            None => Self::named(Self::DEFAULT_NAME),
        }
    }

    /// The cluster in whose `bin` a command is, so that it needs no variable.
    pub fn of_command(command: &Path) -> Option<Self> {
        let path = command.parent()?.parent()?;
        path.join(LIBRARY).exists().then(|| Self::at(path.into()))
    }

    fn at(path: PathBuf) -> Self {
        Self {
            path,
            is_temporary: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_temporary(&self) -> bool {
        self.is_temporary
    }

    pub fn socket(&self) -> PathBuf {
        self.path.join("socket")
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("log")
    }

    pub fn spool(&self) -> PathBuf {
        self.path.join("spool")
    }

    /// Fills the folder for a cluster, which has it to itself as long as it holds the lock.
    pub fn claim(&self, config: &Config) -> Result<Flock<File>, InputError> {
        let failed = |error| unusable(&self.path, &error);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.path)
            .map_err(failed)?;
        let metadata = fs::symlink_metadata(&self.path).map_err(failed)?;
        if !metadata.is_dir()
            || metadata.uid() != Uid::effective().as_raw()
            || metadata.mode() & 0o077 != 0
        {
            let error = InputError::new("not a folder that only you can use").in_file(&self.path);
            return Err(error.with_fix("remove it, or choose another --name"));
        }
        let lock = Flock::lock(
            File::open(&self.path).map_err(failed)?,
            FlockArg::LockExclusiveNonblock,
        )
        .map_err(|_| {
            InputError::new("a cluster of this name is up already")
                .with_fix("run `dryrack down`, or choose another --name")
        })?;
        self.fill(config).map_err(failed)?;
        Ok(lock)
    }

    fn fill(&self, config: &Config) -> io::Result<()> {
        let _ = fs::remove_file(self.socket());
        for name in ["bin", "spool", "affinity", "topology", "numa"] {
            let _ = fs::remove_dir_all(self.path.join(name));
            fs::create_dir(self.path.join(name))?;
        }
        let program = std::env::current_exe()?;
        for name in programs::PROGRAMS {
            symlink(&program, self.path.join("bin").join(name))?;
        }
        fs::write(self.path.join("slurm.conf"), UNUSABLE_CONF)?;
        let names = config.nodes.iter().flat_map(|node| [&node.name, "\n"]);
        fs::write(self.path.join("nodes"), names.collect::<String>())?;
        // Shells may have the library of an earlier cluster mapped, so it is replaced and not overwritten.
        let new = self.path.join("new.so");
        fs::write(
            &new,
            include_bytes!(concat!(env!("OUT_DIR"), "/preload.so")),
        )?;
        fs::rename(new, self.path.join(LIBRARY))
    }

    /// What runs in place of `program`, if that is named like one of Slurm's.
    ///
    /// The library sees to this in every process under the cluster, but dryrack's own may not have it.
    pub fn stand_in(&self, program: &str) -> Option<String> {
        let name = programs::named_by(program.as_bytes())?;
        Some(os::text(self.path.join("bin").join(name)))
    }

    fn library(&self) -> String {
        os::text(self.path.join(LIBRARY))
    }

    pub fn is_preloaded_in(&self, env: &Env) -> bool {
        preloaded(env).any(|path| path == self.library())
    }

    /// The variables that put a process with the environment `env` under this cluster.
    pub fn variables(&self, env: &Env) -> Env {
        let library = self.library();
        let others = preloaded(env).filter(|path| !path.ends_with(LIBRARY));
        let mut variables = Env::from([
            ("LD_PRELOAD".into(), others.chain([&*library]).join(":")),
            ("SLURM_CONF".into(), os::text(self.path.join("slurm.conf"))),
            (FOLDER_VARIABLE.into(), os::text(&self.path)),
        ]);
        if let Some(path) = env.get("PATH") {
            let bin = os::text(self.path.join("bin"));
            let has_bin = path.split(':').any(|folder| folder == bin);
            let path = if has_bin {
                path.clone()
            } else {
                format!("{bin}:{path}")
            };
            variables.insert("PATH".into(), path);
        }
        variables
    }

    /// Makes `env` that of a process on an emulated node, with the given affinity or else all of its CPUs.
    pub fn put_on_node(&self, env: &mut Env, config: &Config, node: NodeId, cpus: Option<&Bits>) {
        let Node { name, kind, .. } = config.node(node);
        let hardware = config.kind(node);
        let table = self.path.join(format!("topology/{kind}"));
        if !table.exists() {
            // Without these, tasks see the real machine's files and one NUMA node.
            let _ = fs::write(table, sysfs::table(&hardware.topology));
            let numa_nodes = sysfs::numa_nodes(&hardware.topology);
            let _ = fs::write(self.path.join(format!("numa/{kind}")), numa_nodes);
        }
        let mut all: Bits = hardware.os_index.iter().copied().collect();
        all.extend(hardware.topology.pus.iter().map(|pu| pu.os_index));
        // As the library writes them, so that it can tell when the variable is up to date.
        let digits = |mask: &Bits| mask.hex(0)["0x".len()..].to_ascii_lowercase();
        let masks = format!("{}:{}", digits(cpus.unwrap_or(&all)), digits(&all));
        env.extend(self.variables(env));
        env.insert(TASK_VARIABLE.into(), format!("{masks}:{kind}:{name}"));
    }

    /// Has the node in `env` hold, though it is a process with the environment `parent` that starts the program.
    pub fn leave_node_of(&self, parent: &Env, env: &mut Env) {
        if self.is_preloaded_in(parent) {
            env.insert(NEW_TASK_VARIABLE.into(), String::new());
        }
    }

    /// Whether a variable would make a process think that it is in a job, as it does if dryrack runs in one.
    pub fn is_of_a_job(name: &str) -> bool {
        name == TASK_VARIABLE || name.starts_with("SLURM_") || name.starts_with("SLURMD_")
    }
}

fn preloaded(env: &Env) -> impl Iterator<Item = &str> {
    let list = env.get("LD_PRELOAD").map_or("", String::as_str);
    list.split([':', ' ']).filter(|path| !path.is_empty())
}

/// The first of the usual places that a library can be preloaded from, and a socket bound in.
fn base() -> Result<PathBuf, InputError> {
    let is_usable = |path: &PathBuf| {
        path.to_str().is_some_and(|text| {
            text.len() <= MAX_BASE && text.starts_with('/') && !text.contains([' ', ':', '$'])
        }) && access(path, AccessFlags::W_OK | AccessFlags::X_OK).is_ok()
            && statvfs(path).is_ok_and(|mount| !mount.flags().contains(FsFlags::ST_NOEXEC))
    };
    let chosen = ["XDG_RUNTIME_DIR", "TMPDIR"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    chosen.chain(usual).find(is_usable).ok_or_else(|| {
        let fix = format!(
            "set TMPDIR to one that allows execution, with at most {MAX_BASE} characters and no spaces"
        );
        InputError::new("no temporary folder can hold a cluster").with_fix(fix)
    })
}

fn unusable(path: &Path, error: &io::Error) -> InputError {
    InputError::new(format!("cannot set up a cluster here: {error}")).in_file(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_a_stand_in() {
        let folder = Folder::at("/cluster".into());
        for name in crate::commands::names() {
            let stand_in = folder.stand_in(&format!("site/{name}"));
            assert_eq!(stand_in, Some(format!("/cluster/bin/{name}")));
        }
        assert_eq!(folder.stand_in("srun/helper"), None);
    }
}
