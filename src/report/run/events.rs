//! Event format 1: JSON Lines.
//!
//! It is a stored format, so every name here is spelt out rather than derived. Events and keys may be added.

use std::io::{self, Write};

use serde::Serialize;

use super::writer::Writer;
use crate::base::{Exit, NodeId, RunId, Time};
use crate::config::Config;
use crate::engine::Link;
use crate::placement::step::TaskLayout;
use crate::protocol::event::{ChangedBy, Ending, Event, JobEvent, NodeEvent, StepEvent};
use crate::protocol::fault::{FaultId, Kind};
use crate::protocol::{Cause, Payload, StepKey};
use crate::records::Run;
use crate::report::file::OutputFile;

const VERSION: u32 = 1;

impl Writer {
    pub fn of_events(file: OutputFile, link: &Link) -> Self {
        let config = link.config().clone();
        let seed = link.seed();
        let start = link.calendar().date(Time::ZERO);
        let write = move |file: &mut OutputFile,
                          events: &mut dyn Iterator<Item = (Time, Event)>| {
            let mut line = Line {
                config: &config,
                time: Time::ZERO,
                text: Vec::new(),
            };
            line.event("run_started")
                .put("slurm", config.release)
                .put("seed", seed)
                .put("start", start);
            line.put("nodes", config.nodes.len()).end(file)?;
            for (time, event) in events {
                line.time = time;
                match &event {
                    Event::Job(event) => line.of_controller(event),
                    Event::Step(event) => line.of_ledger(event),
                    Event::Node(event) => line.of_node(event),
                    Event::Warning(text) => line.event("warning").put("text", text),
                    Event::Doubt(doubt) => line.event("warning").put("text", doubt.to_string()),
                };
                line.end(file)?;
            }
            Ok(())
        };
        Self::spawn(file, |time, event| Some((time, event.clone())), write)
    }
}

struct Line<'a> {
    config: &'a Config,
    time: Time,
    text: Vec<u8>,
}

/// The keys that events share.
impl Line<'_> {
    fn event(&mut self, name: &str) -> &mut Self {
        let time = self.time;
        self.put("version", VERSION)
            .put("time", time)
            .put("event", name)
    }

    fn put(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        let opening = if self.text.is_empty() { "{\"" } else { ",\"" };
        for part in [opening, key, "\":"] {
            self.text.extend(part.as_bytes());
        }
        serde_json::to_writer(&mut self.text, &value).expect("events hold only what JSON can");
        self
    }

    fn maybe(&mut self, key: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.put(key, value),
            None => self,
        }
    }

    fn end(&mut self, file: &mut OutputFile) -> io::Result<()> {
        if !self.text.is_empty() {
            self.text.extend(b"}\n");
            file.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    fn of_run(&mut self, name: &str, run: &RunId) -> &mut Self {
        self.event(name)
            .put("job", run.job)
            .put("restarts", run.restarts)
    }

    fn of_key(&mut self, name: &str, key: &StepKey) -> &mut Self {
        self.of_run(name, &key.run)
            .put("step", key.step)
            .node(&key.node)
    }

    fn of_fault(&mut self, name: &str, id: &FaultId, kind: Kind) -> &mut Self {
        self.event(name).put("fault", id).put("kind", kind.name())
    }

    fn node(&mut self, node: &NodeId) -> &mut Self {
        self.put("node", &self.config.node(*node).name)
    }

    fn nodes(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> &mut Self {
        self.put(
            "nodes",
            nodes
                .into_iter()
                .map(|node| &self.config.node(node).name)
                .collect::<Vec<_>>(),
        )
    }

    fn exit(&mut self, exit: &Exit) -> &mut Self {
        self.put("exit_code", exit.wait_status() >> 8)
            .put("signal", exit.wait_status() & 0xFF)
    }

    fn cause(&mut self, cause: Cause) -> &mut Self {
        match cause {
            Cause::NodeFailure(node) => self.put("cause", "node_failure").node(&node),
            Cause::PrologFailure(node) => self.put("cause", "prolog_failure").node(&node),
            _ => self.put("cause", cause),
        }
    }
}

impl Line<'_> {
    fn of_controller(&mut self, event: &JobEvent) -> &mut Self {
        match event {
            JobEvent::Submitted {
                job,
                spec,
                priority,
                array,
                tasks,
                ..
            } => {
                self.event("job_submitted")
                    .put("job", job)
                    .put("name", &spec.name)
                    .put("user", &spec.user.name);
                self.put("priority", priority)
                    .maybe("array_tasks", array.then_some(tasks))
            }
            JobEvent::Refused { spec, error, .. } => {
                self.event("job_refused")
                    .put("name", &spec.name)
                    .put("user", &spec.user.name);
                self.put("error", &error.reason)
            }
            JobEvent::Split {
                job, array, index, ..
            } => self
                .event("array_task_split")
                .put("job", job)
                .put("array_job", array)
                .put("array_index", index),
            JobEvent::TasksCancelled { array, tasks, .. } => self
                .event("array_tasks_cancelled")
                .put("array_job", array)
                .put("array_tasks", tasks),
            JobEvent::Held { job, reason, .. } => self
                .event("job_held")
                .put("job", job)
                .put("reason", reason.to_string()),
            JobEvent::Released { job, .. } => self.event("job_released").put("job", job),
            JobEvent::Started {
                run,
                submit,
                overlap,
                ..
            } => self
                .start(run)
                .put("submit_time", submit)
                .maybe("overlap", *overlap),
            JobEvent::Configured { run, .. } => self.of_run("job_configured", run),
            JobEvent::Suspended { run, by_gang, .. } => {
                self.of_run("job_suspended", run).put("by_gang", by_gang)
            }
            JobEvent::Resumed { run, by_gang, .. } => {
                self.of_run("job_resumed", run).put("by_gang", by_gang)
            }
            JobEvent::Preempted { run, by, mode, .. } => self
                .of_run("job_preempted", run)
                .put("by", by)
                .put("mode", mode),
            JobEvent::KillRequested {
                job, signal, uid, ..
            } => self
                .event("job_kill_requested")
                .put("job", job)
                .maybe("signal", *signal)
                .put("uid", uid),
            JobEvent::Ended(ending) => self.ending(ending),
            JobEvent::Revived { run, .. } => self.of_run("job_revived", run),
            JobEvent::Shrunk { run, node, .. } => self.of_run("job_shrunk", run).node(node),
            JobEvent::NodeFreed { run, node, .. } => self.of_run("job_node_freed", run).node(node),
            JobEvent::Cleaned { run, seconds, .. } => {
                self.of_run("job_cleaned", run).put("seconds", seconds)
            }
            JobEvent::Resent { run, nodes, .. } => self
                .of_run("terminate_resent", run)
                .nodes(nodes.iter().copied()),
            JobEvent::StepRecorded {
                run,
                step,
                state,
                exit,
                ..
            } => {
                self.of_run("step_recorded", run)
                    .put("step", step)
                    .put("state", state);
                match exit {
                    Some(exit) => self.exit(exit),
                    None => self,
                }
            }
            JobEvent::LateStep { run, step, .. } => {
                self.of_run("step_reported_late", run).put("step", step)
            }
            JobEvent::PrologFailed { run, node, .. } => {
                self.of_run("prolog_failed", run).node(node)
            }
            JobEvent::EpilogFailed { run, node, .. } => {
                self.of_run("epilog_failed", run).node(node)
            }
            JobEvent::NodeChanged {
                node,
                change,
                reason,
                by,
                ..
            } => {
                self.event("node_changed").node(node).put("change", change);
                self.maybe("reason", reason.as_ref())
                    .put("by_hand", *by == ChangedBy::Hand)
            }
            // These only word the logs.
            JobEvent::Inconsistent { .. }
            | JobEvent::MemoryUnderAllocated { .. }
            | JobEvent::DebugChanged { .. } => self,
        }
    }

    fn start(&mut self, run: &Run) -> &mut Self {
        self.of_run("job_started", &run.id)
            .put("partition", &run.partition_name)
            .nodes(run.nodes.iter().copied());
        self.put("cpus", run.cpus()).put("scheduler", run.scheduler);
        self.maybe(
            "limit_seconds",
            run.time_limit.finite().map(|limit| limit.as_secs()),
        )
    }

    fn ending(&mut self, ending: &Ending) -> &mut Self {
        self.of_run("job_ended", &ending.id)
            .put("state", ending.state)
            .cause(ending.cause)
            .exit(&ending.exit);
        self.put("requeued", ending.requeued)
            .maybe("array_tasks", (ending.tasks != 1).then_some(ending.tasks))
    }

    fn of_ledger(&mut self, event: &StepEvent) -> &mut Self {
        match event {
            StepEvent::Waiting { run, spec, .. } => {
                self.of_run("step_waiting", run).put("name", &spec.name)
            }
            StepEvent::Refused {
                run, spec, error, ..
            } => self
                .of_run("step_refused", run)
                .put("name", &spec.name)
                .put("error", &error.reason),
            StepEvent::Started(step) => {
                self.of_run("step_started", &step.run.id)
                    .put("step", step.id)
                    .put("name", step.name());
                self.nodes(step.nodes()).put(
                    "tasks",
                    step.layout.as_ref().map_or(0, |layout| layout.tasks),
                )
            }
            StepEvent::Ended {
                run,
                step,
                state,
                exit,
                ..
            } => self
                .of_run("step_ended", run)
                .put("step", step)
                .put("state", state)
                .exit(exit),
        }
    }

    fn of_node(&mut self, event: &NodeEvent) -> &mut Self {
        match event {
            NodeEvent::Launched(payload) => self.launch(payload),
            NodeEvent::StepDone { key, exit, .. } => self.of_key("tasks_ended", key).exit(exit),
            NodeEvent::PrologEnded {
                run, node, status, ..
            } => self
                .of_run("prolog_ended", run)
                .node(node)
                .put("exit_code", status),
            NodeEvent::LaunchRefused { key, error, .. } => self
                .of_key("launch_refused", key)
                .put("error", &error.reason),
            NodeEvent::Notice { key, text, .. } => {
                self.of_key("step_notice", key).put("text", text)
            }
            NodeEvent::TaskKilled {
                key, rank, signal, ..
            } => self
                .of_key("task_killed", key)
                .put("rank", rank)
                .put("signal", signal),
            NodeEvent::StepLost(key) => self.of_key("tasks_lost", key),
            NodeEvent::KillTaskFailed(key) => self.of_key("kill_task_failed", key),
            NodeEvent::EpilogFailed {
                run, node, status, ..
            } => self
                .of_run("epilog_ended", run)
                .node(node)
                .put("exit_code", status),
            NodeEvent::Rebooted { node, boot, .. } => self
                .event("node_rebooted")
                .node(node)
                .put("boot_time", boot),
            NodeEvent::FaultBegan {
                id, fault, nodes, ..
            } => self
                .of_fault("fault_began", id, fault.kind)
                .put("as_written", fault)
                .nodes(nodes.iter().copied()),
            NodeEvent::FaultStruck { id, kind, .. } => self.of_fault("fault_struck", id, *kind),
            NodeEvent::FaultHealed {
                id,
                kind,
                nodes,
                wholly,
                ..
            } => self
                .of_fault("fault_healed", id, *kind)
                .nodes(nodes.iter().copied())
                .put("wholly", wholly),
        }
    }

    fn launch(&mut self, payload: &Payload) -> &mut Self {
        #[derive(Serialize)]
        struct Task {
            rank: u32,
            cpus: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            gpus: Option<String>,
        }
        let task = |task: &TaskLayout| Task {
            rank: task.rank,
            cpus: task.cpus.to_string(),
            gpus: task.gpus.as_ref().map(ToString::to_string),
        };
        let tasks: Vec<Task> = payload
            .layout()
            .iter()
            .flat_map(|layout| &layout.tasks)
            .map(task)
            .collect();
        self.of_key("tasks_started", &payload.key())
            .put("tasks", tasks)
    }
}
