//! `srun` while its tasks run: their ends, its signals, and the limits of `-K` and `-W`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::allocation::cancellation;
use super::binding_report;
use super::client::{Client, SendOnKill, Wakeup};
use crate::base::{Bits, Doubt, Exit, NodeId, Signal, SlurmError, Time};
use crate::engine::Port;
use crate::protocol::event::Event;
use crate::protocol::{Cause, ClientMessage};
use crate::records::Step;
use crate::release::rules;
use crate::request::Options;

/// Tasks that fail alike within this time share a line.
const GROUPING: Duration = Duration::from_millis(50);
/// A second Ctrl-C within this time ends the step.
const SECOND_INTERRUPT: Duration = Duration::from_secs(1);
/// The longest that a real signal is taken to be on its way.
const SIGNAL_DELAY: Duration = Duration::from_secs(1);
/// The low byte of Slurm's number for a refused CPU binding, which becomes `srun`'s status.
const BAD_BINDING: u8 = 192;
/// The same number as accounting reads it, which is as a wait status.
const BAD_BINDING_EXIT: Exit = Exit::Signal(Signal(64));

pub(super) struct Ended {
    /// What a job of `srun`'s own ends with.
    pub exit: Exit,
    pub status: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deadline {
    Report,
    /// `-W`.
    FirstExit,
    /// A step that is taken away has had its time to end.
    Abort,
    /// The script that runs this `srun` is being ended too, and must not go on as if only the step had been.
    OwnSignal,
}

struct FailedTasks {
    node: NodeId,
    exit: Exit,
    out_of_memory: bool,
    ranks: Bits,
}

struct RunningStep<'a> {
    client: Client<'a>,
    step: &'a Step,
    options: &'a Options,
    /// The ranks on each node that have not ended.
    running: BTreeMap<NodeId, Bits>,
    succeeded: Bits,
    failed: Bits,
    unreported: Vec<FailedTasks>,
    deadlines: BTreeMap<Deadline, Time>,
    exit: Exit,
    /// The status, where it does not follow from `exit`.
    status: Option<u8>,
    last_interrupt: Option<Time>,
    interrupted: bool,
    told_to_end: bool,
    terminating: bool,
    /// Some task has died of SIGTERM or SIGKILL.
    saw_killing: bool,
    aborted: bool,
    left_ledger: bool,
}

/// Launches a step and sees it to its end.
pub(super) async fn run(
    client: Client<'_>,
    port: &Port,
    step: &Arc<Step>,
    options: &Options,
) -> Ended {
    let link = &client.cx.link;
    let mut on_kill = SendOnKill::new(
        link,
        cancellation(step.run.id.job, Some(step.id), client.cx.user.uid),
    );
    let mut running_step = RunningStep::new(client, step, options);
    binding_report::print(client, step, options);
    link.launch(step);
    while !running_step.is_over() {
        let next = running_step
            .deadlines
            .iter()
            .map(|(&deadline, &due)| (due, deadline))
            .min();
        let timer = next.map(|(due, _)| link.sleep_until(due));
        match client.listen(port, timer).await {
            Wakeup::Message(message) => running_step.on_message(message),
            Wakeup::Signal(signal) => running_step.on_signal(signal),
            Wakeup::Timeout => {
                if let Some((_, deadline)) = next {
                    running_step.on_deadline(deadline);
                }
            }
        }
    }
    on_kill.cancel();
    running_step.finish()
}

impl<'a> RunningStep<'a> {
    fn new(client: Client<'a>, step: &'a Step, options: &'a Options) -> Self {
        let layouts = step.layout.iter().flat_map(|layout| &layout.nodes);
        let ranks = layouts.map(|node| node.tasks.iter().map(|task| task.rank).collect());
        Self {
            client,
            step,
            options,
            running: step.nodes().zip(ranks).collect(),
            succeeded: Bits::new(),
            failed: Bits::new(),
            unreported: Vec::new(),
            deadlines: BTreeMap::new(),
            exit: Exit::SUCCESS,
            status: None,
            last_interrupt: None,
            interrupted: false,
            told_to_end: false,
            terminating: false,
            saw_killing: false,
            aborted: false,
            left_ledger: false,
        }
    }

    fn is_over(&self) -> bool {
        if self.deadlines.contains_key(&Deadline::OwnSignal) {
            return false;
        }
        self.left_ledger
            || (self.running.is_empty() && !self.client.cx.link.has(rules::SRUN_AWAITS_LEDGER))
    }

    fn finish(mut self) -> Ended {
        self.report_failures();
        if !self.running.is_empty() && self.exit == Exit::SUCCESS {
            self.exit = Exit::Code(1);
        }
        if self.saw_killing && !self.aborted {
            let label = if self.client.cx.link.has(rules::SRUN_WRITES_STEP_ID) {
                "StepId="
            } else {
                "job step "
            };
            self.client.info(format_args!(
                "Force Terminated {label}{}.{}",
                self.step.run.id.job, self.step.id
            ));
        }
        Ended {
            exit: self.exit,
            status: self.status.unwrap_or(self.exit.shell_status()),
        }
    }

    fn name(&self) -> String {
        let label = if self.client.cx.link.has(rules::SRUN_WRITES_STEP_ID) {
            "StepId="
        } else {
            "step:"
        };
        format!("{label}{}.{}", self.step.run.id.job, self.step.id)
    }

    fn host(&self, node: NodeId) -> &'a str {
        &self.client.cx.config().node(node).name
    }

    fn schedule(&mut self, deadline: Deadline, span: Duration) {
        self.deadlines
            .entry(deadline)
            .or_insert(self.client.cx.link.now() + span);
    }

    fn on_message(&mut self, message: ClientMessage) {
        match message {
            ClientMessage::TasksEnded {
                node,
                ranks,
                exit,
                out_of_memory,
            } => {
                self.saw_killing |=
                    matches!(exit, Exit::Signal(Signal::TERM | Signal::KILL)) && !out_of_memory;
                self.on_tasks_ended(node, ranks, exit, out_of_memory);
            }
            ClientMessage::LaunchFailed { node, error } => self.on_launch_failed(node, &error),
            ClientMessage::StepAborted(Cause::NodeFailure(node)) if self.survives_without(node) => {
                self.client
                    .error(format_args!("Node failure on {}", self.host(node)));
                self.on_tasks_ended(node, None, Exit::Signal(Signal::KILL), false);
                self.status = self
                    .client
                    .cx
                    .link
                    .has(rules::NODE_FAILURE_EXITS_ONE)
                    .then_some(1);
            }
            ClientMessage::StepAborted(cause) if !self.aborted => self.on_aborted(cause),
            ClientMessage::StepLeft(_) => self.left_ledger = true,
            _ => {}
        }
    }

    fn on_tasks_ended(
        &mut self,
        node: NodeId,
        ranks: Option<Vec<u32>>,
        exit: Exit,
        out_of_memory: bool,
    ) {
        let Some(running) = self.running.get_mut(&node) else {
            return;
        };
        let ranks = ranks.map_or_else(
            || running.clone(),
            |ranks| running.intersection(&ranks.into_iter().collect()),
        );
        running.remove_all(&ranks);
        if running.is_empty() {
            self.running.remove(&node);
        }
        if let Some(span) = self.options.srun.max_wait
            && !self.terminating
        {
            self.schedule(Deadline::FirstExit, span);
        }
        if exit == Exit::SUCCESS || ranks.is_empty() {
            return self.succeeded.insert_all(&ranks);
        }
        self.failed.insert_all(&ranks);
        // For `srun`'s status a signal outranks an exit code, though for accounting it is the other way round.
        let rank = |exit: Exit| (matches!(exit, Exit::Signal(_)), exit.wait_status());
        self.exit = std::cmp::max_by_key(self.exit, exit, |exit| rank(*exit));
        if out_of_memory {
            self.status = Some(1);
            if self.options.oom_kill_step && !self.running.is_empty() {
                self.client.cx.link.emit(Event::Doubt(Doubt::new(
                    "--oom-kill-step is not emulated, and a task ran out of memory while others ran",
                    "add --kill-on-bad-exit to srun, or leave the option out",
                )));
            }
        }
        match self
            .unreported
            .iter_mut()
            .find(|failure| (failure.node, failure.exit) == (node, exit))
        {
            Some(failure) => failure.ranks.insert_all(&ranks),
            None => self.unreported.push(FailedTasks {
                node,
                exit,
                out_of_memory,
                ranks,
            }),
        }
        self.schedule(Deadline::Report, GROUPING);
    }

    fn report_failures(&mut self) {
        for FailedTasks {
            node,
            exit,
            out_of_memory,
            ranks,
        } in std::mem::take(&mut self.unreported)
        {
            let what = match exit {
                _ if out_of_memory => "Out Of Memory".into(),
                Exit::Code(code) => format!("Exited with exit code {code}"),
                Exit::Signal(_) if self.interrupted => continue,
                Exit::Signal(signal) => signal.description(),
            };
            self.client.error(format_args!(
                "{}: {}: {what}",
                self.host(node),
                tasks(&ranks)
            ));
        }
    }

    fn on_launch_failed(&mut self, node: NodeId, error: &SlurmError) {
        if self.running.remove(&node).is_none() {
            return;
        }
        let client = self.client;
        let reason = &error.reason;
        client.details(error);
        client.error(format_args!(
            "Task launch for {} failed on node {}: {reason}",
            self.name(),
            self.host(node)
        ));
        let is_binding = self
            .step
            .layout
            .as_ref()
            .is_some_and(|layout| layout.launch_error.is_some());
        self.exit = if is_binding {
            BAD_BINDING_EXIT
        } else {
            Exit::Code(1)
        };
        self.status = is_binding.then_some(BAD_BINDING);
        if !is_binding || self.running.is_empty() {
            client.error(format_args!("Application launch failed: {reason}"));
            client.info("Job step aborted");
            self.aborted = true;
            client.cx.link.signal_step(self.step, Signal::KILL);
        }
    }

    /// With `--no-kill`, a step goes on for as long as its job does.
    fn survives_without(&self, node: NodeId) -> bool {
        self.options.no_kill && self.step.run.spec.options.no_kill && self.step.run.nodes[0] != node
    }

    fn on_aborted(&mut self, cause: Cause) {
        self.aborted = true;
        match cause {
            Cause::NodeFailure(node) => self
                .client
                .error(format_args!("Node failure on {}", self.host(node))),
            Cause::PrologFailure(node) => self
                .client
                .info(format_args!("Prolog failure on node {}", self.host(node))),
            _ => {}
        }
        let patience = self.client.cx.config().settings.timers.kill_wait + Duration::from_secs(2);
        let seconds = patience.as_secs();
        self.client.info(format_args!(
            "Job step aborted: Waiting up to {seconds} seconds for job step to finish."
        ));
        self.schedule(Deadline::Abort, patience);
        let cx = self.client.cx;
        let job = self.step.run.id.job;
        let runs_inside =
            cx.var("SLURMD_NODENAME").is_some() && cx.var("SLURM_JOB_ID") == Some(&job.to_string());
        let job_goes_on = cx
            .link
            .records()
            .jobs
            .get(job)
            .is_some_and(|job| job.state.is_active());
        if runs_inside && !job_goes_on && !self.told_to_end && cause != Cause::Finished {
            self.schedule(Deadline::OwnSignal, SIGNAL_DELAY);
        }
    }

    fn on_deadline(&mut self, deadline: Deadline) {
        self.deadlines.remove(&deadline);
        let by_default = self.client.cx.config().settings.kill_on_bad_exit;
        match deadline {
            Deadline::Report => {
                self.report_failures();
                let wanted = self.options.srun.kill_on_bad_exit.unwrap_or(by_default);
                if wanted && !self.running.is_empty() && !self.terminating && !self.aborted {
                    self.announce_termination();
                    self.client.cx.link.end_step(self.step, None);
                }
            }
            Deadline::FirstExit if !self.running.is_empty() => {
                let seconds = self.options.srun.max_wait.unwrap_or_default().as_secs();
                self.client
                    .info(format_args!("First task exited {seconds}s ago"));
                self.print_status();
                self.announce_termination();
                self.client.cx.link.signal_step(self.step, Signal::KILL);
                self.on_aborted(Cause::Cancelled);
            }
            Deadline::FirstExit | Deadline::OwnSignal => {}
            Deadline::Abort => {
                if !self.running.is_empty() {
                    self.client
                        .error("Timed out waiting for job step to complete");
                }
                self.left_ledger = true;
            }
        }
    }

    fn announce_termination(&mut self) {
        self.terminating = true;
        let named = self.client.cx.link.has(rules::SRUN_NAMES_LAUNCH_PLUGIN);
        let plugin = if named {
            "launch/slurm: _step_signal: "
        } else {
            ""
        };
        self.client
            .info(format_args!("{plugin}Terminating {}", self.name()));
    }

    /// It goes through the controller, and so leaves the tasks of a job that is ending their `KillWait`.
    fn kill(&self) {
        let cx = self.client.cx;
        cx.link.send(cancellation(
            self.step.run.id.job,
            Some(self.step.id),
            cx.user.uid,
        ));
    }

    fn on_signal(&mut self, signal: Signal) {
        if signal == Signal::TERM {
            self.told_to_end = true;
            self.deadlines.remove(&Deadline::OwnSignal);
        }
        match signal {
            _ if self.options.srun.ignored_signals.contains(&signal) => {}
            Signal::INT => self.on_interrupt(),
            Signal::TERM | Signal::HUP | Signal::QUIT => {
                if signal == Signal::QUIT {
                    self.client.info("Quit");
                }
                self.client.info("forcing job termination");
                self.kill();
            }
            Signal::PIPE => self.kill(),
            Signal::CONT => self.client.info("got SIGCONT"),
            _ if signal.is_fatal() => self.client.cx.link.signal_step(self.step, signal),
            _ => {}
        }
    }

    fn on_interrupt(&mut self) {
        let link = &self.client.cx.link;
        let srun = &self.options.srun;
        let again = self
            .last_interrupt
            .replace(link.now())
            .is_some_and(|last| link.now() - last < SECOND_INTERRUPT);
        let is_final = again || srun.quit_on_interrupt;
        if !is_final && !srun.disable_status {
            self.client
                .info("interrupt (one more within 1 sec to abort)");
            return self.print_status();
        }
        self.client
            .info(format_args!("sending Ctrl-C to {}", self.name()));
        link.signal_step(self.step, Signal::INT);
        if is_final {
            self.interrupted = true;
            self.client.info("forcing job termination");
            self.kill();
        }
    }

    fn print_status(&self) {
        let running = self.running.values().flat_map(Bits::iter).collect();
        for (ranks, state) in [
            (&running, "running"),
            (&self.failed, "exited abnormally"),
            (&self.succeeded, "exited"),
        ] {
            if !ranks.is_empty() {
                self.client
                    .info(format_args!("{} {}: {state}", self.name(), tasks(ranks)));
            }
        }
    }
}

/// `task 3` or `tasks 0-1,4`.
fn tasks(ranks: &Bits) -> String {
    format!(
        "{} {ranks}",
        if ranks.len() == 1 { "task" } else { "tasks" }
    )
}
