//! Logins on compute nodes, as `pam_slurm_adopt` treats them.

use super::environment::Variables;
use super::export;
use crate::base::{Bits, Env};
use crate::commands::Context;
use crate::records::JobState;

/// What a login on `node` starts with: the environment and CPUs of the extern step that adopts it, if there is one.
/// The error is what `ssh` prints.
pub fn adopt_login(cx: &Context, node: &str) -> Result<(Env, Option<Bits>), String> {
    let config = cx.config();
    let unknown = || format!("ssh: Could not resolve hostname {node}: Name or service not known");
    let id = config.node_id(node).ok_or_else(unknown)?;
    let records = cx.link.records();
    if records.node(id).not_responding {
        return Err(format!(
            "ssh: connect to host {node} port 22: No route to host"
        ));
    }
    let mut env = export::login(cx);
    if !config.settings.contain {
        return Ok((env, None));
    }
    let jobs = records
        .node(id)
        .jobs
        .iter()
        .filter_map(|&job| records.jobs.get(job));
    let own = jobs.filter(|job| job.state == JobState::Running && job.spec.user.uid == cx.user.uid);
    let newest = own
        .filter_map(|job| job.run.as_ref())
        .max_by_key(|run| (run.start, run.id));
    let run =
        newest.ok_or("Access denied by pam_slurm_adopt: you have no active jobs on this node")?;
    env.set("SLURM_JOB_ID", run.id.job);
    let kind = config.kind(id);
    let cores = run
        .share_on(id)
        .into_iter()
        .flat_map(|share| share.held.cores.iter());
    let threads = cores.flat_map(|core| core * kind.threads..(core + 1) * kind.threads);
    Ok((
        env,
        Some(
            threads
                .filter_map(|cpu| kind.os_index.get(cpu as usize).copied())
                .collect(),
        ),
    ))
}
