//! `dryrack info`.

use anstyle::Style;
use itertools::Itertools;
use serde::Serialize;

use super::common::{self, ClusterArgs, Outcome, table};
use crate::base::Verdict;
use crate::base::units::{Limit, full_clock};
use crate::config::{Config, FatalLine, Gres, Pitfall, Policy, Setting, Treatment, Unit};
use crate::release::Release;

const WIDTH: usize = 110;
/// The rows of the table of nodes.
const MAX_KINDS: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Serialize)]
struct Info<'a> {
    cluster: &'a str,
    slurm: Release,
    /// Why this release, if `--slurm` did not name it and it is not simply the newest.
    slurm_choice: Option<&'a str>,
    starts: bool,
    fatal_lines: &'a [FatalLine],
    nodes: usize,
    cpus: u64,
    gpus: usize,
    partitions: serde_json::Map<String, serde_json::Value>,
    hardware: Vec<Hardware>,
    qos: Vec<&'a str>,
    plugin_options: &'a [String],
    settings: &'a [Setting],
    warnings: &'a [String],
    pitfalls: Vec<Pitfall>,
}

/// Nodes that are alike.
#[derive(Serialize)]
struct Hardware {
    nodelist: String,
    nodes: usize,
    sockets: u32,
    cores_per_socket: u32,
    threads_per_core: u32,
    cpus: u32,
    memory_mb: u64,
    gres: String,
    /// The cores that are kept from jobs.
    specialised_cores: String,
}

pub fn run(args: Args, json: bool) -> Outcome {
    let config = args.cluster.open()?;
    let info = Info::of(&config);
    if json {
        common::print_json(&info)?;
        for warning in config.release.caveat().iter().chain(&config.warnings) {
            common::warn(warning);
        }
    } else {
        common::print(text(&info, &config))?;
        // The text has a section for those of settings.
        let is_listed = |warning: &String| {
            config
                .survey
                .iter()
                .any(|setting| setting.warning.as_ref() == Some(warning))
        };
        for warning in config.release.caveat().iter().chain(&config.warnings) {
            if !is_listed(warning) {
                common::warn(warning);
            }
        }
    }
    for Pitfall { problem, cure, .. } in &info.pitfalls {
        common::warn(format_args!("{problem}\n  cure: {cure}"));
    }
    let verdict = if info.starts {
        Verdict::Passed
    } else {
        Verdict::Failed
    };
    Ok(verdict.exit_status())
}

impl<'a> Info<'a> {
    fn of(config: &'a Config) -> Self {
        let mut members = vec![Vec::new(); config.kinds.len()];
        for id in config.node_ids() {
            members[config.node(id).kind].push(id);
        }
        let gres = |Gres { name, model, count }: &Gres| {
            [name]
                .into_iter()
                .chain(model)
                .chain([&count.to_string()])
                .join(":")
        };
        let hardware = config
            .kinds
            .iter()
            .zip(&members)
            .map(|(kind, nodes)| Hardware {
                nodelist: config.hostlist(nodes),
                nodes: nodes.len(),
                sockets: kind.sockets,
                cores_per_socket: kind.cores_per_socket,
                threads_per_core: kind.threads,
                cpus: kind.cpus,
                memory_mb: kind.memory_mb,
                gres: kind.gres.iter().map(gres).join(","),
                specialised_cores: kind.spec_cores.to_string(),
            });
        Self {
            cluster: &config.settings.cluster_name,
            slurm: config.release,
            slurm_choice: config.release_choice.as_deref(),
            starts: config.fatal_lines.is_empty(),
            fatal_lines: &config.fatal_lines,
            nodes: config.nodes.len(),
            cpus: config.total_cpus(),
            gpus: config.node_ids().map(|id| config.kind(id).gpus.len()).sum(),
            partitions: config
                .partitions
                .iter()
                .map(|partition| (partition.name.clone(), partition.nodes.len().into()))
                .collect(),
            hardware: hardware.collect(),
            qos: config.accounts.qos.iter().map(|qos| &*qos.name).collect(),
            plugin_options: &config.plugin_options,
            settings: &config.survey,
            warnings: &config.warnings,
            pitfalls: config.pitfalls(),
        }
    }
}

fn text(info: &Info, config: &Config) -> String {
    let bold = Style::new().bold();
    let mut text = format!(
        "{bold}Cluster {} under Slurm {}: {} nodes, {} CPUs, {} GPUs{bold:#}\n",
        info.cluster, info.slurm, info.nodes, info.cpus, info.gpus
    );
    if let Some(choice) = info.slurm_choice {
        text += &format!("dryrack is {choice}.\n");
    }
    text += &format!(
        "{}\n\n{}\n{}",
        policy(config),
        node_table(&info.hardware),
        partition_table(config)
    );
    for (title, body) in sections(info) {
        if !body.is_empty() {
            text += &format!("\n{bold}{title}{bold:#}\n{body}");
        }
    }
    if info.starts {
        return text + &format!("\nslurmctld {} would start.\n", info.slurm);
    }
    text += &format!(
        "\n{bold}slurmctld {} would not start.{bold:#} All of the above is as if these lines were mended:\n",
        info.slurm
    );
    for line in info.fatal_lines {
        text += &format!("  {line}\n");
    }
    text
}

fn sections(info: &Info) -> [(&'static str, String); 7] {
    let treated = |treatment| {
        info.settings
            .iter()
            .filter(move |setting| setting.treatment == treatment)
    };
    let noted = |treatment| treated(treatment).map(noted_line).collect();
    let named = |treatment| wrapped(treated(treatment).map(short_form));
    // Every cluster has one QOS.
    let qos = if info.qos.len() > 1 {
        &info.qos[..]
    } else {
        &[]
    };
    let options = info.plugin_options.iter().map(|name| format!("--{name}"));
    [
        (
            "Not emulated, though it changes results",
            noted(Treatment::NotEmulated),
        ),
        ("Assumed", noted(Treatment::Assumed)),
        ("Ignored", noted(Treatment::Ignored)),
        ("Emulated", named(Treatment::Emulated)),
        ("Irrelevant here", named(Treatment::Irrelevant)),
        ("QOS", wrapped(qos.iter().map(ToString::to_string))),
        ("Options of SPANK plugins", wrapped(options)),
    ]
}

fn noted_line(setting: &Setting) -> String {
    let note = setting.note.as_deref().unwrap_or_default();
    let mut line = format!("  {}: {}: {note}\n", setting.place, setting.spelled);
    if let Some(met_by) = &setting.met_by {
        line += &format!("    met by {met_by}\n");
    }
    line
}

/// A node's or a partition's key has many values, which the tables show.
fn short_form(setting: &Setting) -> String {
    match setting.scope {
        "node" | "partition" | "gres.conf" | "NodeSet" | "DownNodes" => setting.key.clone(),
        _ => setting.spelled.clone(),
    }
}

/// What the settings, and the release's defaults, come to.
fn policy(config: &Config) -> String {
    let settings = &config.settings;
    let unit = match settings.select.unit {
        _ if settings.select.whole_nodes => "whole nodes",
        Unit::Cpu => "single CPUs",
        Unit::Core => "whole cores",
        Unit::Socket => "whole sockets",
    };
    format!(
        "Jobs get {unit}{}. Tasks are {}. The queue is ordered by {}, {} backfill.",
        if settings.select.tracks_memory {
            " and memory"
        } else {
            ""
        },
        if settings.task.affinity {
            "bound by task/affinity"
        } else {
            "not bound"
        },
        if settings.priority.multifactor {
            "multifactor priority"
        } else {
            "arrival"
        },
        if settings.scheduler.policy == Policy::Fifo {
            "without"
        } else {
            "with"
        },
    )
}

fn node_table(hardware: &[Hardware]) -> String {
    let rows = hardware.iter().take(MAX_KINDS).map(|like| {
        [
            like.nodes.to_string(),
            like.cpus.to_string(),
            format!(
                "{}:{}:{}",
                like.sockets, like.cores_per_socket, like.threads_per_core
            ),
            like.memory_mb.to_string(),
            like.gres.clone(),
            shortened(&like.nodelist),
        ]
    });
    let rest = hardware.len().saturating_sub(MAX_KINDS);
    let rest = if rest > 0 {
        format!("and {rest} more kinds of node, which --json lists\n")
    } else {
        String::new()
    };
    table(
        ["NODES", "CPUS", "S:C:T", "MEMORY", "GRES", "NODELIST"],
        rows,
    ) + &rest
}

fn partition_table(config: &Config) -> String {
    let rows = config.partitions.iter().map(|partition| {
        [
            format!(
                "{}{}",
                partition.name,
                if partition.default { "*" } else { "" }
            ),
            partition.nodes.len().to_string(),
            match partition.max_time {
                Limit::Finite(span) => full_clock(span.as_secs()),
                Limit::Unlimited => "infinite".into(),
            },
            partition.priority_tier.to_string(),
            shortened(&config.hostlist(&partition.nodes)),
        ]
    });
    table(
        ["PARTITION", "NODES", "TIMELIMIT", "TIER", "NODELIST"],
        rows,
    )
}

fn shortened(list: &str) -> String {
    list.char_indices().nth(70).map_or_else(
        || list.to_owned(),
        |(end, _)| format!("{}...", &list[..end]),
    )
}

fn wrapped(words: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words.unique() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH - 2 => *line += &format!("  {word}"),
            _ => lines.push(format!("  {word}")),
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}
