//! The lines that name nodes which are defined elsewhere: `NodeSet`, `DownNodes` and `PartitionName`.

use itertools::Itertools;

use super::{Budget, Conf, Definition, nodes};
use crate::base::{InputError, NodeId, hostlist};
use crate::config::entry::{Entries, Entry};
use crate::config::survey::Survey;
use crate::config::{Config, InitialState, Memory, Partition, PartitionChange};

/// The nodes of all partitions and sets, added up.
const MAX_MEMBERS: usize = 32 << 20;
const MAX_PARTITIONS: usize = 10_000;

struct Resolver<'a> {
    names: &'a mut Budget,
    members: Budget,
}

pub fn read(
    conf: &Conf,
    config: &mut Config,
    names: &mut Budget,
    survey: &mut Survey,
) -> Result<(), InputError> {
    let excess = "partitions and node sets add up to more than the limit of 32 million nodes";
    let resolver = &mut Resolver {
        names,
        members: Budget {
            left: MAX_MEMBERS,
            excess,
        },
    };
    for line in &conf.node_sets {
        let nodes = node_set(line, config, resolver)?;
        config.node_sets.insert(line.head.value.clone(), nodes);
    }
    for line in &conf.down_nodes {
        down_nodes(line, config, resolver, survey)?;
    }
    let mut defaults = Entries::default();
    for (count, line) in conf.partitions.iter().enumerate() {
        if count == MAX_PARTITIONS {
            return Err(line.head.invalid(format_args!(
                "more than the limit of {MAX_PARTITIONS} partitions"
            )));
        }
        if line.head.value.eq_ignore_ascii_case("DEFAULT") {
            defaults.extend(line.entries.iter().cloned());
            continue;
        }
        resolver.members.spend(
            defaults.iter().map(|entry| entry.value.len()).sum(),
            &line.head,
        )?;
        let partition = partition(line, &defaults, config, resolver, survey)?;
        if let Some(earlier) = config
            .partitions
            .iter()
            .position(|other| other.name == partition.name)
        {
            survey.warn_at(&line.head, "is defined twice: the later line counts");
            config.partitions.remove(earlier);
        }
        if partition.default {
            config
                .partitions
                .iter_mut()
                .for_each(|other| other.default = false);
        }
        config.partitions.push(partition);
    }
    if config.partitions.is_empty() {
        survey.warn("the configuration has no PartitionName line, so every job is refused");
    }
    Ok(())
}

impl Resolver<'_> {
    /// The nodes that a value names, in ascending order.
    fn nodes(&mut self, entry: &Entry, config: &Config) -> Result<Vec<NodeId>, InputError> {
        let mut nodes = Vec::new();
        for item in hostlist::items(&entry.value) {
            let before = nodes.len();
            if !config.add_named_set(item, &mut nodes) {
                for name in self.names.expand(item, entry)? {
                    nodes.push(config.node_id(&name).ok_or_else(|| {
                        entry.invalid(format_args!("no NodeName or NodeSet line defines `{name}`"))
                    })?);
                }
            }
            self.members.spend(nodes.len() - before, entry)?;
        }
        nodes.sort();
        nodes.dedup();
        Ok(nodes)
    }
}

fn node_set(
    line: &Definition,
    config: &Config,
    resolver: &mut Resolver,
) -> Result<Vec<NodeId>, InputError> {
    if config.node_id(&line.head.value).is_some() {
        return Err(line.head.invalid("a node has that name already"));
    }
    let mut nodes = Vec::new();
    for entry in &line.entries {
        if entry.key == "Nodes" {
            nodes.extend(resolver.nodes(entry, config)?);
        } else {
            resolver.members.spend(
                config
                    .nodes
                    .iter()
                    .map(|node| 1 + node.features.len() / 8)
                    .sum(),
                entry,
            )?;
            nodes.extend(
                config
                    .node_ids()
                    .filter(|&id| config.node(id).features.contains(&entry.value)),
            );
        }
    }
    Ok(nodes.into_iter().sorted().dedup().collect())
}

fn down_nodes(
    line: &Definition,
    config: &mut Config,
    resolver: &mut Resolver,
    survey: &mut Survey,
) -> Result<(), InputError> {
    let value = |key: &str| line.entries.iter().rfind(|entry| entry.key == key);
    let state = value("State")
        .map(|entry| nodes::state(entry, survey))
        .transpose()?
        .unwrap_or(InitialState::Down);
    let reason = Some(
        value("Reason")
            .map_or("Set in slurm.conf", |entry| &entry.value)
            .into(),
    );
    for id in resolver.nodes(&line.head, config)? {
        let node = &mut config.nodes[id.index()];
        (node.state, node.reason) = (state, reason.clone());
    }
    Ok(())
}

fn partition(
    line: &Definition,
    defaults: &Entries,
    config: &Config,
    resolver: &mut Resolver,
    survey: &mut Survey,
) -> Result<Partition, InputError> {
    let mut entries = defaults.clone();
    entries.extend(line.entries.iter().cloned());
    let mut partition = Partition::named(&line.head.value);
    // Where two keys set one field, Slurm prefers the same one whatever their order.
    let precedence = |entry: &&Entry| match entry.key {
        "Priority" | "Shared" => 0,
        "DefMemPerNode" | "MaxMemPerNode" | "Exclusive" => 2,
        _ => 1,
    };
    for entry in entries.iter().sorted_by_key(precedence) {
        match entry.key {
            "Nodes" => {
                let nodes = resolver.nodes(entry, config)?;
                partition.apply(PartitionChange::of_nodes(nodes, &entry.value, config));
            }
            "Exclusive" if !["no", "node"].contains(&entry.value.to_lowercase().as_str()) => {
                survey.gap("partition", entry, "jobs share nodes as OverSubscribe says");
            }
            _ => partition.apply(PartitionChange::read(entry)?),
        }
    }
    let settings = &config.settings;
    if let (Some(Memory::PerNode(default)), Some(Memory::PerNode(most))) = (
        partition.default_memory.or(settings.default_memory),
        partition.max_memory.or(settings.max_memory),
    ) && default > most
    {
        let excess = format!("has a DefMemPerNode of {default}, above MaxMemPerNode={most}");
        survey.warn_at(
            &line.head,
            format_args!("{excess}: Slurm starts no job there that lacks --mem"),
        );
    }
    Ok(partition)
}
