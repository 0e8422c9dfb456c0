//! `mpirun` and `mpiexec`, as the `srun` that starts one proxy on each node. The proxy then starts the ranks.

use std::num::NonZeroU32;

use super::Ran;
use crate::base::hostlist;
use crate::script::shell::{Shell, quote};

/// From 23.11 a job's environment tells launchers, through these, to pass `--external-launcher`.
const EXTRA_ARGUMENTS: [&str; 3] = [
    "HYDRA_LAUNCHER_EXTRA_ARGS",
    "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
    "OMPI_MCA_plm_slurm_args",
];

/// How many values an option of MPICH, Intel MPI or Open MPI takes.
fn values_of(option: &str) -> usize {
    let one = "n np c N ppn npernode perhost npersocket x f hostfile machinefile H host hosts bind-to map-by rank-by \
               wdir wd prefix bootstrap launcher iface genvlist envlist output-filename rankfile rf timeout binding";
    match option {
        "env" | "genv" | "mca" | "gmca" | "prtemca" => 2,
        _ => one.split_whitespace().any(|known| known == option).into(),
    }
}

pub async fn mpirun(shell: &mut Shell, args: &[String]) -> Ran {
    let (mut rest, mut ranks, mut per_node, mut hosts) = (args, None, None, None);
    while let Some((option, after)) = rest
        .split_first()
        .filter(|(first, _)| first.starts_with('-'))
    {
        let option = option.trim_start_matches('-');
        let (values, after) = after
            .split_at_checked(values_of(option))
            .ok_or("an option that lacks its value")?;
        let count = || {
            values[0]
                .parse()
                .map(NonZeroU32::get)
                .map_err(|_| format!("`{}` ranks", values[0]))
        };
        match option {
            "n" | "np" | "c" => ranks = Some(count()?),
            "N" | "ppn" | "npernode" | "perhost" => per_node = Some(count()?),
            "H" | "host" | "hosts" => {
                hosts = Some(itertools::join(
                    values[0]
                        .split(',')
                        .filter_map(|host| host.split(':').next()),
                    ",",
                ))
            }
            "env" | "genv" => shell.vars.export(&values[0], values[1].clone()),
            "x" => values[0]
                .split_once('=')
                .into_iter()
                .for_each(|(name, text)| shell.vars.export(name, text.into())),
            "f" | "hostfile" | "machinefile" => {
                shell.warn("the host file is assumed to name all nodes of the job")
            }
            _ => {}
        }
        rest = after;
    }
    let number = |name| {
        shell
            .vars
            .text(name)
            .and_then(|text| text.parse::<NonZeroU32>().ok())
            .map(NonZeroU32::get)
    };
    let nodes = hosts
        .as_deref()
        .or(shell.vars.text("SLURM_JOB_NODELIST"))
        .and_then(|list| hostlist::expand(list).ok());
    let count = nodes.as_ref().map_or(1, |nodes| nodes.len().max(1) as u32);
    let all = |per_node: u32| per_node.saturating_mul(count);
    let ranks = ranks
        .or(per_node.map(all))
        .or(number("SLURM_NTASKS"))
        .unwrap_or(count);
    let per_node = per_node
        .or(number("SLURM_NTASKS_PER_NODE"))
        .unwrap_or(1)
        .max(ranks.div_ceil(count));
    let mut command = vec![
        "hydra_pmi_proxy".to_owned(),
        ranks.to_string(),
        per_node.to_string(),
    ];
    command.extend_from_slice(rest);
    if let Some(nodes) = nodes.filter(|_| shell.vars.text("SLURM_JOB_ID").is_some()) {
        let used = &nodes[..nodes.len().min(ranks.div_ceil(per_node) as usize)];
        let extra = EXTRA_ARGUMENTS
            .iter()
            .find_map(|name| shell.vars.text(name))
            .unwrap_or_default();
        let (count, list) = (
            used.len(),
            hosts
                .map(|_| format!("--nodelist={}", hostlist::fold(used)))
                .unwrap_or_default(),
        );
        let call =
            format!("srun -N{count} -n{count} --ntasks-per-node=1 {list} --input=none {extra}");
        command.splice(0..0, call.split_whitespace().map(str::to_owned));
        shell.launcher = Some(format!(
            "mpirun {}",
            itertools::join(args.iter().map(|word| quote(word)), " ")
        ));
    }
    Ok(shell.exec(&command).await?)
}

/// `hydra_pmi_proxy RANKS PER_NODE COMMAND...`
pub async fn proxy(shell: &mut Shell, args: &[String]) -> Ran {
    let number = |text: Option<&str>| text.and_then(|text| text.parse::<u32>().ok());
    let [ranks, per_node, command @ ..] = args else {
        return Err("these arguments".into());
    };
    let (ranks, per_node) = number(Some(ranks))
        .zip(number(Some(per_node)))
        .ok_or("these arguments")?;
    let first = number(shell.vars.text("SLURM_NODEID"))
        .unwrap_or(0)
        .saturating_mul(per_node);
    let mut children = Vec::new();
    for (local, rank) in (0..per_node).zip(first..ranks) {
        let (mut child, command) = (shell.fork()?, command.to_vec());
        let values = [
            ("PMI_RANK", rank),
            ("PMI_SIZE", ranks),
            ("MPI_LOCALRANKID", local),
        ];
        let open_mpi = [
            ("OMPI_COMM_WORLD_RANK", rank),
            ("OMPI_COMM_WORLD_SIZE", ranks),
            ("OMPI_COMM_WORLD_LOCAL_RANK", local),
        ];
        values
            .into_iter()
            .chain(open_mpi)
            .for_each(|(name, value)| child.vars.export(name, value.to_string()));
        child.under_srun = true;
        children.push(child.spawn(async move |child| child.exec(&command).await));
    }
    let mut status = 0;
    for child in children {
        status = status.max(shell.wait_for(&child).await);
    }
    Ok(status)
}
