//! The lines that name nodes which are defined elsewhere: `NodeSet`, `DownNodes` and `PartitionName`.

use itertools::Itertools;

use super::{Budget, Conf, Database, Definition, nodes};
use crate::base::{InputError, NodeId, hostlist};
use crate::config::entry::{Entries, Entry};
use crate::config::survey::Survey;
use crate::config::{
    Config, Fact, FatalLine, InitialState, Memory, Partition, PartitionChange, Reach, Trigger, keys,
};
use crate::release::rules;

/// The nodes of all partitions and sets, added up.
const MAX_MEMBERS: usize = 32 << 20;
const MAX_PARTITIONS: usize = 10_000;

const UNKNOWN_QOS: keys::Unemulated = keys::gap(
    "",
    "without a sacctmgr.txt that defines this QOS, its limits are not known",
    &[Trigger::Seen(Fact::Job)],
);

struct Resolver<'a> {
    names: &'a mut Budget,
    members: Budget,
}

pub fn read(
    conf: &Conf,
    config: &mut Config,
    database: Database,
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
        down_nodes(line, config, resolver)?;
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
        let mut entries = defaults.clone();
        entries.extend(line.entries.iter().cloned());
        let partition = partition(&line.head, &entries, config, resolver, survey)?;
        check_qos(&partition, &entries, database, config, survey);
        if let Some(earlier) = config
            .partitions
            .iter()
            .position(|other| other.name == partition.name)
        {
            survey.fatal(FatalLine::new(
                &line.head,
                "this partition is defined twice",
                "remove the earlier line",
            ));
            config.partitions.remove(earlier);
        }
        if partition.default {
            for other in &mut config.partitions {
                other.default = false;
            }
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
) -> Result<(), InputError> {
    let value = |key: &str| line.entries.iter().rfind(|entry| entry.key == key);
    let state = value("State")
        .map(nodes::state)
        .transpose()?
        .unwrap_or(InitialState::Down);
    let reason = Some(
        value("Reason")
            .map_or("Set in slurm.conf", |entry| &entry.value)
            .into(),
    );
    for id in resolver.nodes(&line.head, config)? {
        let node = &mut config.nodes[id.index()];
        node.state = state;
        node.reason = reason.clone();
    }
    Ok(())
}

/// Judges the QOS that a partition names and that the folder does not define.
fn check_qos(
    partition: &Partition,
    entries: &Entries,
    database: Database,
    config: &Config,
    survey: &mut Survey,
) {
    let release = survey.release;
    let own_is_checked =
        config.settings.enforce.qos || release.has(rules::PARTITION_QOS_MUST_EXIST);
    let lists_are_checked = release.has(rules::ALLOWED_QOS_MUST_EXIST);
    for (key, names, is_checked) in [
        ("QOS", partition.qos.as_slice(), own_is_checked),
        ("AllowQos", &partition.allow_qos, lists_are_checked),
        ("DenyQos", &partition.deny_qos, lists_are_checked),
    ] {
        let missing = names
            .iter()
            .find(|name| config.accounts.qos(name).is_none());
        let (Some(entry), Some(name)) = (entries.get(key), missing) else {
            continue;
        };
        if database == Database::Known && is_checked {
            let why = format!("there is no QOS {name}");
            survey.fatal(FatalLine::new(
                entry,
                why,
                "add it to the database, and to sacctmgr.txt",
            ));
        } else if database == Database::Unknown && key == "QOS" {
            let reach = Reach::Partitions(vec![partition.name.clone()]);
            survey.add_gap(&keys::PARTITION, entry, &UNKNOWN_QOS, reach);
        }
    }
}

fn partition(
    head: &Entry,
    entries: &Entries,
    config: &Config,
    resolver: &mut Resolver,
    survey: &mut Survey,
) -> Result<Partition, InputError> {
    let mut partition = Partition::named(&head.value);
    // Where two keys set one field, Slurm prefers the same one whatever their order.
    let precedence = |entry: &&Entry| match entry.key {
        "Priority" | "Shared" => 0,
        "DefMemPerNode" | "MaxMemPerNode" | "Exclusive" => 2,
        _ => 1,
    };
    for entry in entries.iter().sorted_by_key(precedence) {
        survey.note_gap(entry, Reach::Partitions(vec![partition.name.clone()]));
        match entry.key {
            "Nodes" => {
                let nodes = resolver.nodes(entry, config)?;
                partition.apply(PartitionChange::of_nodes(nodes, &entry.value, config));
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
            head,
            format_args!("{excess}: Slurm starts no job there that lacks --mem"),
        );
    }
    Ok(partition)
}
