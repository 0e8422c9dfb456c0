//! Starts the tasks of steps as processes of the virtual shell, and reports their ends.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;

use super::process::{Family, Process};
use super::shell::{Seat, Shell};
use super::stream::Fd;
use super::tools::{self, Plain};
use super::world::{Place, World};
use super::{Machine, files};
use crate::base::{Exit, Signal, StepId};
use crate::commands::submit::{Input, Program, Sink, TaskLaunch};
use crate::engine::{Driver, Link};
use crate::protocol::{Effect, Payload, Reach, StepKey, StepMessage};

/// A payload that has been started.
pub struct Running {
    payload: Payload,
    pids: BTreeSet<u32>,
    tasks_left: usize,
    /// The ranks that have ended and are yet to be reported.
    ended: IndexMap<Exit, Vec<u32>>,
}

impl Driver for Machine {
    fn apply(&mut self, effect: Effect, link: &Link) {
        let world = &self.world;
        match effect {
            Effect::Start(payload) => world.start_payload(payload, link),
            Effect::Signal { key, signal, reach } => world.signal_payload(key, signal, reach),
            Effect::Notice { key, line } => world.notify(key, &line, link),
            Effect::Discard { key, spares_srun } => {
                let mut members = world.members(key);
                members.retain(|process| {
                    !(spares_srun && world.clients.borrow().contains_key(&process.pid))
                });
                world.steps.borrow_mut().remove(&key);
                members
                    .iter()
                    .for_each(|process| world.end(process, Exit::Signal(Signal::KILL)));
            }
        }
    }
}

impl World {
    fn start_payload(self: &Rc<Self>, payload: Payload, link: &Link) {
        let Some(layout) = payload.layout() else {
            return;
        };
        let (key, plain) = (payload.key(), self.plain(&payload));
        let tasks_left = if plain.is_some() {
            1
        } else {
            layout.tasks.len()
        };
        let running = Running {
            payload: payload.clone(),
            pids: BTreeSet::new(),
            tasks_left,
            ended: IndexMap::new(),
        };
        self.steps.borrow_mut().insert(key, running);
        let has_time_limit = payload.step.run.time_limit.finite().is_some();
        let create = |rank| {
            self.create(
                link,
                Rc::new(Family {
                    step: Some(key),
                    rank,
                    has_time_limit,
                    ..Family::default()
                }),
                None,
            )
        };
        let client = payload.step.spec.as_ref().map(|spec| spec.streams.0 as u32);
        if let Some(plain) = plain {
            let process = create(None);
            client
                .into_iter()
                .for_each(|pid| self.tell_client_of(&plain, pid));
            plain.prepare(&process);
            let this = process.clone();
            self.start(&process, async move { Exit::Code(plain.run(&this).await) });
        } else {
            let mut opened = BTreeSet::new();
            for launch in TaskLaunch::of(&payload, link) {
                self.start_task(&payload, create(Some(launch.rank)), launch, &mut opened);
            }
        }
    }

    /// What all the tasks do alike, if one timer can stand for them.
    fn plain(&self, payload: &Payload) -> Option<Plain> {
        let spec = payload
            .step
            .spec
            .as_ref()
            .filter(|_| matches!(payload.step.id, StepId::Numbered(_)))?;
        let has_files = spec.options.output.is_some() || spec.options.error.is_some();
        tools::plain(self, spec).filter(|_| !has_files)
    }

    /// What rests on an `srun` rests on its program.
    fn tell_client_of(&self, plain: &Plain, client: u32) {
        let (clients, processes) = (self.clients.borrow(), self.processes.borrow());
        if let (Some(program), Some(streams), Some(srun)) =
            (&plain.unknown, clients.get(&client), processes.get(&client))
        {
            streams[1].lacks_output_of(program);
            srun.guess.replace(plain.guess());
        }
    }

    fn start_task(
        self: &Rc<Self>,
        payload: &Payload,
        process: Rc<Process>,
        launch: TaskLaunch,
        opened: &mut BTreeSet<String>,
    ) {
        let (step, job) = (&payload.step, &payload.step.run.spec);
        let caller = step
            .spec
            .as_ref()
            .map_or(job.submit_pid, |spec| spec.submit_pid);
        let place = self
            .calls
            .borrow()
            .get(&caller)
            .map(|call| call.place.clone());
        let place = place.unwrap_or_else(|| Place {
            file: Path::new(&job.name).into(),
            line: 1,
        });
        let mut shell = Shell::new(self.clone(), process.clone(), place);
        let stdin = match &launch.stdin {
            Input::Null => Fd::Null,
            Input::File(path) => shell.open_or_assume(path).unwrap_or_default(),
            Input::Client(id) => self.client_stream(id.0, 0, None),
        };
        for sink in [&launch.stdout, &launch.stderr] {
            if let Sink::File {
                path,
                make_folders: false,
                ..
            } = sink
                && let folder = files::absolute(path, "..")
                && folder != "/dev"
                && !self.files.is_folder(&folder)
            {
                shell.warn(&format!("the folder `{folder}` for output was not found here, and is assumed to exist: without it, the launch fails"));
            }
        }
        // Only the first task to open a file may empty it.
        let mut open = |sink: &Sink, fd| {
            let is_first = matches!(sink, Sink::File { path, .. } if opened.insert(path.clone()));
            self.open_sink(sink, fd, launch.label.clone(), is_first)
        };
        shell.fds.extend([
            (0, stdin),
            (1, open(&launch.stdout, 1)),
            (2, open(&launch.stderr, 2)),
        ]);
        shell.sit(
            Seat {
                hostname: launch.hostname,
                user: job.user.clone(),
                cpus: Some(launch.cpus),
            },
            &launch.env,
        );
        shell.change_folder(&launch.cwd);
        shell.under_srun = step.id != StepId::Batch;
        let (job, path) = (step.run.id.job, job.command.clone());
        self.start(&process, async move {
            let exit = match launch.program {
                Program::Command(argv) => shell.live(async |shell| shell.exec(&argv).await).await,
                Program::Script { text, arguments } => {
                    shell.name = format!("/var/spool/slurmd/job{:05}/slurm_script", job.0).into();
                    let text = String::from_utf8_lossy(&text);
                    shell
                        .live(async |shell| {
                            tools::run_script(shell, path.as_deref(), &text, &arguments).await
                        })
                        .await
                }
            };
            // The likes of `exec > >(tee log)` get to finish before the step is taken away.
            drop(shell);
            futures_lite::future::yield_now().await;
            exit
        });
    }

    fn client_stream(&self, id: u64, fd: usize, label: Option<String>) -> Fd {
        self.clients
            .borrow()
            .get(&(id as u32))
            .map(|streams| streams[fd].copy(label))
            .unwrap_or_default()
    }

    fn open_sink(&self, sink: &Sink, fd: usize, label: Option<String>, may_empty: bool) -> Fd {
        match sink {
            Sink::File { path, append, .. } if path != "/dev/null" => {
                let path = files::absolute("/", path);
                self.outputs.borrow_mut().insert(path.clone());
                Fd::writing(self.files.create(&path, *append || !may_empty), label)
            }
            Sink::Client(id) => self.client_stream(id.0, fd, label),
            _ => Fd::Null,
        }
    }

    fn notify(&self, key: StepKey, line: &str, link: &Link) {
        let payload = self
            .steps
            .borrow()
            .get(&key)
            .map(|running| running.payload.clone());
        if let Some(first) =
            payload.and_then(|payload| TaskLaunch::of(&payload, link).into_iter().next())
        {
            self.open_sink(&first.stderr, 2, first.label, false)
                .write(&format!("{line}\n"));
        }
    }

    fn members(&self, key: StepKey) -> Vec<Rc<Process>> {
        let (steps, processes) = (self.steps.borrow(), self.processes.borrow());
        steps
            .get(&key)
            .into_iter()
            .flat_map(|step| &step.pids)
            .filter_map(|pid| processes.get(pid).cloned())
            .collect()
    }

    fn signal_payload(self: &Rc<Self>, key: StepKey, signal: Signal, reach: Reach) {
        for process in self.members(key) {
            match (reach, process.family.rank) {
                // The process also stands for the other ranks, which run on. Such signals are always fatal.
                (Reach::Rank(rank), None) => {
                    process.link.to_step(
                        key,
                        StepMessage::TasksEnded {
                            ranks: Some(vec![rank]),
                            exit: Exit::Signal(signal),
                        },
                    );
                }
                (Reach::Rank(rank), Some(own)) if rank != own => {}
                (Reach::Tasks, _) if process.generation > 0 => {}
                _ => self.signal(&process, signal),
            }
        }
    }

    pub(super) fn join_step(&self, process: &Process) {
        let mut steps = self.steps.borrow_mut();
        if let Some(running) = process.family.step.and_then(|key| steps.get_mut(&key)) {
            running.pids.insert(process.pid);
        }
    }

    /// Tasks that end at one instant are reported together, as `slurmstepd` does.
    pub(super) fn leave_step(self: &Rc<Self>, process: &Process, exit: Exit) {
        let Some(key) = process.family.step else {
            return;
        };
        let mut steps = self.steps.borrow_mut();
        let Some(running) = steps.get_mut(&key) else {
            return;
        };
        running.pids.remove(&process.pid);
        if process.generation > 0 {
            return;
        }
        running.tasks_left -= 1;
        let link = process.link.clone();
        let Some(rank) = process.family.rank else {
            return link.to_step(key, StepMessage::TasksEnded { ranks: None, exit });
        };
        let is_first = running.ended.is_empty();
        running.ended.entry(exit).or_default().push(rank);
        if running.tasks_left == 0 {
            running.report(&link);
        } else if is_first {
            let world = self.clone();
            process.link.spawn(async move {
                link.sleep(Duration::ZERO).await;
                world
                    .steps
                    .borrow_mut()
                    .get_mut(&key)
                    .into_iter()
                    .for_each(|running| running.report(&link));
            });
        }
    }
}

impl Running {
    fn report(&mut self, link: &Link) {
        for (exit, mut ranks) in self.ended.drain(..) {
            ranks.sort_unstable();
            link.to_step(
                self.payload.key(),
                StepMessage::TasksEnded {
                    ranks: Some(ranks),
                    exit,
                },
            );
        }
    }
}
