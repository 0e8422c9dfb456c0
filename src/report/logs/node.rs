//! What `slurmd` and `slurmstepd` log.

use itertools::Itertools;

use super::{Logs, log};
use crate::base::{Bits, Exit, NodeId, RunId, StepId, strerror};
use crate::placement::step::NodeLayout;
use crate::protocol::event::NodeEvent;
use crate::protocol::{Payload, StepKey};
use crate::release::rules;

/// Writes a line of a step's daemon.
macro_rules! log_step {
    ($logs:expr, $key:expr, $($line:tt)+) => {
        log!($logs, on $key.node, "[{}.{}] {}", $key.run.job, $key.step, format_args!($($line)+))
    };
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Hook {
    Prolog,
    Epilog,
}

impl Logs {
    pub(super) fn on_node_event(&mut self, event: &NodeEvent) {
        match *event {
            NodeEvent::PrologEnded {
                run,
                node,
                seconds,
                status,
            } => self.on_prolog(run, node, seconds, status),
            NodeEvent::Launched(ref payload) => self.on_launch(payload),
            NodeEvent::LaunchRefused { key, ref error } => {
                log!(self, on key.node, "error: {error}")
            }
            NodeEvent::Notice { key, ref text } => log_step!(self, key, "error: {text}"),
            NodeEvent::TaskKilled { key, rank, signal } if key.step == StepId::Batch => {
                if self.has(rules::LOGS_STATUS_WITH_COLON) {
                    log_step!(
                        self,
                        key,
                        "get_exit_code task {rank} died by signal: {signal}"
                    );
                } else {
                    log_step!(self, key, "error: get_exit_code task {rank} died by signal");
                }
            }
            NodeEvent::StepDone { key, exit } => self.on_step_done(key, exit),
            NodeEvent::KillTaskFailed(StepKey {
                run,
                step: StepId::Batch,
                node,
            }) => {
                let job = self.job(run);
                let node = &self.config.node(node).name;
                log!(
                    self,
                    "error: slurmd error running {job} on node(s)={node}: Kill task failed"
                );
                self.sink.trail();
            }
            NodeEvent::EpilogFailed { run, node, status } => {
                self.on_script_failure(Hook::Epilog, run, node, status)
            }
            NodeEvent::Rebooted {
                node,
                boot,
                last_response,
            } => {
                let [boot, last] =
                    [boot, last_response].map(|time| self.sink.calendar().unix(time));
                let node = &self.config.node(node).name;
                log!(
                    self,
                    "validate_node_specs: Node {node} unexpectedly rebooted boot_time={boot} last response={last}"
                );
            }
            _ => {}
        }
    }

    fn on_prolog(&mut self, run: RunId, node: NodeId, seconds: u64, status: u8) {
        if self.has(rules::LOGS_EVERY_PROLOG) {
            log!(self, on node, "_run_prolog: prolog with lock for job {} ran for {seconds} seconds", run.job);
        }
        if seconds > 0 && seconds >= self.config.settings.timers.message_timeout.as_secs() / 2 {
            let job = self.with_sluid("job ", run);
            log!(self, on node, "prolog for {job} ran for {seconds} seconds");
        }
        if status != 0 {
            self.on_script_failure(Hook::Prolog, run, node, status);
        }
    }

    fn on_script_failure(&mut self, script: Hook, run: RunId, node: NodeId, status: u8) {
        if self.has(rules::LOGS_SCRIPT_OUTPUT) {
            log!(self, on node, "error: {script} failed: rc:{status} output:");
        } else {
            let settings = &self.config.settings;
            let path = match script {
                Hook::Prolog => &settings.prolog,
                Hook::Epilog => &settings.epilog,
            };
            let path = path.clone().unwrap_or_else(|| script.to_string());
            log!(self, on node, "error: {path}: exited with status 0x{status:02x}00");
        }
        let job = if self.has(rules::LOGS_SLUIDS) {
            self.with_sluid("", run).to_string()
        } else {
            format!("[job {}]", run.job)
        };
        log!(self, on node, "error: {job} {script} failed status={status}:0");
    }

    fn on_launch(&mut self, payload: &Payload) {
        let key @ StepKey { run, step, node } = payload.key();
        let user = &payload.step.run.spec.user;
        let uid = user.uid;
        let gid = user.gid;
        match payload.layout() {
            None => {}
            Some(layout) if step == StepId::Batch => {
                self.on_batch_bind(key, layout);
                let job = self.with_sluid("job ", run);
                log!(self, on node, "Launching batch {job} for UID {uid}");
            }
            Some(layout) => {
                let job = run.job;
                let label = if self.has(rules::LOGS_STEP_IDS) {
                    "StepId="
                } else {
                    ""
                };
                if self.has(rules::LOGS_BARE_JOB_IDS) {
                    log!(self, on node, "launch task {job}.{step} request from {uid}.{gid}@127.0.0.1 (port 0)");
                } else {
                    log!(self, on node, "launch task {label}{job}.{step} request from UID:{uid} GID:{gid} HOST:127.0.0.1 PORT:0");
                }
                self.on_bind(key, layout);
            }
        }
        self.on_memory_limits(payload);
    }

    fn mask(&self, node: NodeId, cpus: &Bits) -> String {
        cpus.hex(self.config.kind(node).os_index.len() as u32)
    }

    /// The job's CPUs in Slurm's numbers, and then in the OS's.
    fn on_batch_bind(&mut self, StepKey { run, node, .. }: StepKey, layout: &NodeLayout) {
        if !self.config.settings.task.affinity {
            return;
        }
        let Some(task) = layout.tasks.first() else {
            return;
        };
        let threads = self.config.kind(node).threads;
        let input = layout
            .cores
            .iter()
            .flat_map(|core| core * threads..(core + 1) * threads)
            .collect();
        let function = if self.has(rules::LOGS_NAME_PLUGINS) {
            "batch_bind: "
        } else {
            ""
        };
        for (stage, mask) in [
            ("input", self.mask(node, &input)),
            ("final HW", self.mask(node, &task.cpus)),
        ] {
            let job = self.with_sluid("job ", run);
            log!(self, on node, "task/affinity: {function}{job} CPU {stage} mask for node: {mask}");
        }
    }

    fn on_bind(&mut self, StepKey { run, node, .. }: StepKey, layout: &NodeLayout) {
        if self.config.settings.task.affinity {
            let masks = layout
                .tasks
                .iter()
                .map(|task| self.mask(node, &task.cpus))
                .join(",");
            let plugin = if self.has(rules::LOGS_NAME_PLUGINS) {
                "task/affinity: _lllp_generate_cpu_bind: "
            } else {
                ""
            };
            log!(self, on node, "{plugin}_lllp_generate_cpu_bind jobid [{}]: mask_cpu, {masks}", run.job);
        }
    }

    /// Each step sets its job's limit, and then its own. One that asks for no memory may use all of the node's.
    fn on_memory_limits(&mut self, payload: &Payload) {
        let config = self.config.clone();
        let cgroup = config.settings.cgroup.as_ref();
        let Some(cgroup) =
            cgroup.filter(|cgroup| cgroup.constrain_ram && config.settings.task.cgroup)
        else {
            return;
        };
        let key = payload.key();
        let run = &payload.step.run;
        let job_mb = run
            .share_on(key.node)
            .map_or(0, |share| share.held.memory_mb);
        let step_mb = payload
            .layout()
            .map(|layout| layout.memory_mb)
            .filter(|&mb| mb > 0)
            .unwrap_or(job_mb);
        let job_path = format!("/slurm/uid_{}/job_{}", run.spec.user.uid, key.run.job);
        let step_path = format!("{job_path}/step_{}", key.step);
        let function = if self.has(rules::LOGS_NAME_PLUGINS) {
            "_memcg_initialize: "
        } else {
            ""
        };
        for (level, path, mb) in [("job", job_path, job_mb), ("step", step_path, step_mb)] {
            let all = config.kind(key.node).memory_mb;
            let limit = if mb == 0 {
                all
            } else {
                ((mb as f64 * cgroup.allowed_ram_percent / 100.0) as u64).min(all)
            };
            let place = if self.has(rules::LOGS_CGROUP_LEVEL) {
                level
            } else {
                &path
            };
            log_step!(
                self,
                key,
                "task/cgroup: {function}{place}: alloc={mb}MB mem.limit={limit}MB memsw.limit=unlimited"
            );
        }
    }

    fn on_step_done(&mut self, key: StepKey, exit: Exit) {
        let status = exit.wait_status();
        if key.step == StepId::Batch && self.has(rules::LOGS_BATCH_REPORT) {
            let colon = if self.has(rules::LOGS_STATUS_WITH_COLON) {
                ':'
            } else {
                ' '
            };
            log_step!(
                self,
                key,
                "sending REQUEST_COMPLETE_BATCH_SCRIPT, error:0 status{colon}{status}"
            );
        }
        if status != 0 && self.has(rules::LOGS_SLUIDS) {
            log_step!(
                self,
                key,
                "stepd_cleanup: done with step (step_rc: {status}, slurm_rc: 0 - No error)"
            );
        } else if status != 0 && self.has(rules::LOGS_DONE_WITH_STEP) {
            // Slurm reads the wait status as an error number.
            let error = strerror(&std::io::Error::from_raw_os_error(status as i32));
            log_step!(
                self,
                key,
                "stepd_cleanup: done with step (rc[{status:#x}]:{error}, cleanup_rc[0x0]:No error)"
            );
        } else {
            let what = if self.has(rules::LOGS_DONE_WITH_STEP) {
                "step"
            } else {
                "job"
            };
            log_step!(self, key, "done with {what}");
        }
    }
}
