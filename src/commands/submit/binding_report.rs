//! `--cpu-bind=verbose`: a line for each task, with its mask.

use super::client::Client;
use super::launch::{FIRST_TASK_PID, label};
use crate::placement::step::Binding;
use crate::records::Step;
use crate::request::{CpuForm, Options};

/// On Slurm they come from each node, under its first task's label.
/// Here `srun` writes them, so they do not follow `-o` and `-e`.
pub(super) fn print(client: Client<'_>, step: &Step, options: &Options) {
    let Some(layout) = step
        .layout
        .as_ref()
        .filter(|layout| layout.launch_error.is_none())
    else {
        return;
    };
    let config = client.cx.config();
    let plugin = &config.settings.task;
    let bind = &options.shape.cpu_bind;
    if !plugin.affinity || options.shape.interactive || !(bind.verbose || plugin.verbose) {
        return;
    }
    for (id, node) in step.nodes().zip(&layout.nodes) {
        let (kind, action) = match (node.binding, &bind.form) {
            (Binding::Unbound, _) => ("NONE", ""),
            (Binding::Explicit, Some(CpuForm::Rank)) => ("RANK", " set"),
            (Binding::Explicit, Some(CpuForm::Map(_))) => ("MAP ", " set"),
            _ => ("MASK", " set"),
        };
        let host = &config.node(id).name;
        let label = label(options, layout.tasks, node.tasks[0].rank).unwrap_or_default();
        for (local, task) in (0..).zip(&node.tasks) {
            let rank = task.rank;
            let pid = FIRST_TASK_PID + local;
            let mask = task.cpus.hex(1).to_lowercase();
            client.cx.error(&format!(
                "{label}cpu-bind={kind} - {host}, task {rank:2} {local:2} [{pid}]: mask {mask}{action}"
            ));
        }
    }
}
