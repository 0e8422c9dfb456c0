//! What a stepd is told of a task: its program, its limits and its files.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::session::Session;
use crate::base::{RunId, StepId};
use crate::commands::submit::{Input, Program, Sink, TaskLaunch};
use crate::config::Config;
use crate::live::limits::Limits;
use crate::live::message::{Descriptor, OutputPath, Source, Target, TaskPlan};
use crate::live::{Folder, os};
use crate::protocol::Payload;

const NULL: &str = "/dev/null";

/// A step on several nodes, while they are starting.
#[derive(Default)]
struct SharedFiles {
    emptied: FxHashSet<String>,
    nodes_started: usize,
}

pub struct TaskPlanner {
    folder: Folder,
    shared_files: FxHashMap<(RunId, StepId), SharedFiles>,
    usual_limits: Limits,
    /// The others, by the pid of the `sbatch` that had them.
    limits: FxHashMap<u32, Limits>,
}

impl TaskPlanner {
    pub fn new(folder: Folder) -> Self {
        Self {
            folder,
            shared_files: FxHashMap::default(),
            usual_limits: Limits::current(),
            limits: FxHashMap::default(),
        }
    }

    /// Keeps the limits of an `sbatch` for its job.
    pub fn note_limits(&mut self, pid: u32, limits: Limits) {
        if limits == self.usual_limits {
            self.limits.remove(&pid);
        } else {
            self.limits.insert(pid, limits);
        }
    }

    /// Empties the files of a step on several nodes, since one stepd would wipe out what another's tasks had written.
    pub fn empty_shared_files(&mut self, payload: &Payload, launches: &[TaskLaunch]) {
        let nodes = payload.step.node_count();
        if nodes == 1 {
            return;
        }
        let step = (payload.step.run.id, payload.step.id);
        let files = self.shared_files.entry(step).or_default();
        for sink in launches
            .iter()
            .flat_map(|launch| [&launch.stdout, &launch.stderr])
        {
            if let Sink::File {
                path,
                append: false,
                ..
            } = sink
                && !path.starts_with("/dev/")
                && files.emptied.insert(path.clone())
            {
                // The stepd creates a file that is missing, and reports one that cannot be written.
                let _ = open_at_once(path, libc::O_TRUNC);
            }
        }
        files.nodes_started += 1;
        if files.nodes_started == nodes {
            self.shared_files.remove(&step);
        }
    }

    pub fn plan(
        &self,
        payload: &Payload,
        mut launch: TaskLaunch,
        srun: Option<&Session>,
        config: &Config,
    ) -> TaskPlan {
        let run = &payload.step.run;
        self.folder.put_on_node(
            &mut launch.env,
            config,
            payload.key().node,
            Some(&launch.cpus),
        );
        let limits = match srun {
            Some(srun) => &srun.limits,
            None => self
                .limits
                .get(&run.spec.submit_pid)
                .unwrap_or(&self.usual_limits),
        };
        let is_script = matches!(launch.program, Program::Script { .. });
        let argv = match launch.program {
            Program::Command(argv) => argv,
            Program::Script { arguments, .. } => {
                let name = format!("job{:05}.{}/slurm_script", run.id.job.0, run.id.restarts);
                let path = os::text(self.folder.spool().join(name));
                [path].into_iter().chain(arguments).collect()
            }
        };
        TaskPlan {
            rank: launch.rank,
            stand_in: argv.first().and_then(|name| self.folder.stand_in(name)),
            argv,
            is_script,
            umask: launch.umask,
            limits: *limits,
            env: launch.env,
            cwd: launch.cwd,
            stdin: match launch.stdin {
                Input::Client(_) if srun.is_some() => Source::Client,
                Input::File(path) => Source::File(path),
                _ => Source::File(NULL.into()),
            },
            stdout: target(launch.stdout, Descriptor::Out, payload, srun),
            stderr: target(launch.stderr, Descriptor::Err, payload, srun),
            label: launch.label,
            unbuffered: launch.unbuffered,
            pty: match srun {
                Some(srun) if launch.pty => srun.window,
                _ => None,
            },
            notice_prefix: launch.notice_prefix,
        }
    }
}

fn target(sink: Sink, descriptor: Descriptor, payload: &Payload, srun: Option<&Session>) -> Target {
    match sink {
        Sink::Client(_) => Target::Client(descriptor),
        Sink::File { path, .. } if srun.is_some() && path == "/dev/stdout" => {
            Target::Client(Descriptor::Out)
        }
        Sink::File { path, .. } if srun.is_some() && path == "/dev/stderr" => {
            Target::Client(Descriptor::Err)
        }
        Sink::File {
            path,
            append,
            make_folders,
        } => Target::File(OutputPath {
            path,
            truncate: !append && payload.step.node_count() == 1,
            make_folders,
        }),
        Sink::Null => Target::File(OutputPath {
            path: NULL.into(),
            truncate: false,
            make_folders: false,
        }),
    }
}

/// Opens a file for appending without waiting, as one would for a named pipe.
pub fn open_at_once(path: &str, flags: i32) -> io::Result<File> {
    OpenOptions::new()
        .append(true)
        .custom_flags(flags | libc::O_NONBLOCK)
        .open(os::string(path))
}
