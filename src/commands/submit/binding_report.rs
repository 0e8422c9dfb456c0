//! `--cpu-bind=verbose`: a line for each task, with its mask.

use super::client::Client;
use super::launch::label;
use crate::base::Env;
use crate::records::Step;
use crate::request::Options;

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
    for (id, node) in step.nodes().zip(&layout.nodes) {
        for (local, task) in node.tasks.iter().enumerate() {
            let mut env = Env::new();
            step.run
                .allocation(config)
                .export(Some(&options.shape), node, task, &mut env);
            if env
                .get("SLURM_CPU_BIND_VERBOSE")
                .is_none_or(|word| word != "verbose")
            {
                return;
            }
            let (kind, action) = match env.get("SLURM_CPU_BIND_TYPE").map(String::as_str) {
                Some("none") => ("NONE", ""),
                Some("rank") => ("RANK", " set"),
                Some("map_cpu:") => ("MAP ", " set"),
                _ => ("MASK", " set"),
            };
            let (host, rank, mask) = (
                &config.node(id).name,
                task.rank,
                task.cpus.hex(1).to_lowercase(),
            );
            let (label, pid) = (
                label(options, layout.tasks, node.tasks[0].rank).unwrap_or_default(),
                10_000 + local,
            );
            client.cx.error(&format!(
                "{label}cpu-bind={kind} - {host}, task {rank:2} {local:2} [{pid}]: mask {mask}{action}"
            ));
        }
    }
}
