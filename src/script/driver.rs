//! Carries out what steps ask of their processes: to start, to take a signal, and to be gone.

use std::rc::Rc;

use super::Machine;
use super::launch::{self, Launch};
use super::process::Process;
use super::world::World;
use crate::base::{Exit, Signal};
use crate::commands::submit::TaskLaunch;
use crate::engine::{Driver, Link};
use crate::protocol::{Effect, Reach, StepKey, StepMessage};

impl Driver for Machine {
    fn apply(&mut self, effect: Effect, link: &Link) {
        let world = &self.world;
        match effect {
            Effect::Start(payload) => Launch::new(world, &payload, link).start(),
            Effect::Signal { key, signal, reach } => signal_step(world, key, signal, reach),
            Effect::Notice { key, line } => notify(world, key, &line, link),
            Effect::Discard { key, spares_srun } => {
                let mut members = members(world, key);
                if spares_srun {
                    members.retain(|process| !world.clients.borrow().contains_key(&process.pid));
                }
                world.steps.remove(key);
                for process in members {
                    world.end(&process, Exit::Signal(Signal::KILL));
                }
            }
        }
    }
}

/// Writes a line of `slurmstepd`'s own where the first task's errors go.
fn notify(world: &World, key: StepKey, line: &str, link: &Link) {
    let Some(payload) = world.steps.payload(key) else {
        return;
    };
    if let Some(first) = TaskLaunch::of(&payload, link).into_iter().next()
        && launch::missing_folder(world, &first.stderr).is_none()
    {
        launch::open_sink(world, &first.stderr, 2, first.label).write(&format!("{line}\n"));
    }
}

fn members(world: &World, key: StepKey) -> Vec<Rc<Process>> {
    let processes = world.processes.borrow();
    let pids = world.steps.pids(key);
    pids.iter()
        .filter_map(|pid| processes.get(pid).cloned())
        .collect()
}

fn signal_step(world: &World, key: StepKey, signal: Signal, reach: Reach) {
    for process in members(world, key) {
        match (reach, process.family.rank) {
            // The process also stands for the other ranks, which run on. Such signals are always fatal.
            (Reach::Rank(rank), None) => {
                let ended = StepMessage::TasksEnded {
                    ranks: Some(vec![rank]),
                    exit: Exit::Signal(signal),
                };
                process.link.to_step(key, ended);
            }
            (Reach::Rank(rank), Some(own)) if rank != own => {}
            (Reach::Tasks, _) if process.generation > 0 => {}
            _ => world.signal(&process, signal),
        }
    }
}
