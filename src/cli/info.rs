//! `dryrack info`.

use anstyle::Style;
use itertools::Itertools;
use serde::Serialize;

use super::common::{self, ClusterArgs, Outcome};
use crate::base::units::{Limit, full_clock};
use crate::config::{Config, Gres, Pitfall, Policy, Setting, Treatment, Unit};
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
    let config = common::load_cluster(
        args.cluster.cluster.as_deref(),
        args.cluster.slurm.unwrap_or_default(),
    )?;
    let info = Info::of(&config);
    if json {
        common::print_json(&info)?;
        common::warn_of(&config);
    } else {
        common::print(text(&info, &config))?;
        let listed: Vec<String> = config.survey.iter().filter_map(Setting::warning).collect();
        let others = config
            .warnings
            .iter()
            .filter(|warning| !listed.contains(warning));
        config
            .release
            .caveat()
            .iter()
            .chain(others)
            .for_each(common::warn);
    }
    for Pitfall { problem, cure, .. } in &info.pitfalls {
        common::warn(format_args!("{problem}\n  cure: {cure}"));
    }
    Ok(0)
}

impl<'a> Info<'a> {
    fn of(config: &'a Config) -> Self {
        let mut members = vec![Vec::new(); config.kinds.len()];
        config
            .node_ids()
            .for_each(|id| members[config.node(id).kind].push(id));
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
    let Info {
        cluster,
        slurm,
        nodes,
        cpus,
        gpus,
        ..
    } = info;
    let treated = |treatment| {
        info.settings
            .iter()
            .filter(move |setting| setting.treatment == treatment)
    };
    let noted = |setting: &Setting| {
        format!(
            "  {}: {}: {}\n",
            setting.place,
            setting.spelled(),
            setting.note.as_deref().unwrap_or_default()
        )
    };
    // A node's or a partition's key has many values, which the tables show.
    let spelled = |setting: &Setting| match setting.scope {
        "node" | "partition" | "gres.conf" | "NodeSet" | "DownNodes" => setting.key.clone(),
        _ => setting.spelled(),
    };
    let sections = [
        (
            "Not emulated, though it changes results",
            treated(Treatment::NotEmulated).map(noted).collect(),
        ),
        ("Ignored", treated(Treatment::Ignored).map(noted).collect()),
        (
            "Emulated",
            wrapped(treated(Treatment::Emulated).map(spelled)),
        ),
        (
            "Irrelevant here",
            wrapped(treated(Treatment::Irrelevant).map(spelled)),
        ),
        (
            "QOS",
            wrapped(
                info.qos
                    .iter()
                    .filter(|_| info.qos.len() > 1)
                    .map(ToString::to_string),
            ),
        ),
        (
            "Options of SPANK plugins",
            wrapped(info.plugin_options.iter().map(|name| format!("--{name}"))),
        ),
    ];
    let bold = Style::new().bold();
    let mut text = format!(
        "{bold}Cluster {cluster} under Slurm {slurm}: {nodes} nodes, {cpus} CPUs, {gpus} GPUs{bold:#}\n"
    );
    text += &format!(
        "{}\n\n{}\n{}",
        policy(config),
        node_table(&info.hardware),
        partition_table(config)
    );
    for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("\n{bold}{title}{bold:#}\n{body}");
    }
    text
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

pub(super) fn table<const N: usize>(
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: Vec<[String; N]> = [heads.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
            .min(WIDTH)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .join("  ")
    };
    rows.iter()
        .map(|row| line(row).trim_end().to_owned() + "\n")
        .collect()
}

fn shortened(list: &str) -> String {
    list.char_indices().nth(70).map_or_else(
        || list.to_owned(),
        |(end, _)| format!("{}...", &list[..end]),
    )
}

fn wrapped(words: impl Iterator<Item = String>) -> String {
    let joined = |line: String, word: String| {
        if line.len() + word.len() < WIDTH - 4 {
            Ok(format!("{line}  {word}"))
        } else {
            Err((line, word))
        }
    };
    words
        .unique()
        .coalesce(joined)
        .map(|line| format!("  {line}\n"))
        .collect()
}
