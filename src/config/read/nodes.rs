//! `NodeName` lines.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Budget, Definition, gres};
use crate::base::{InputError, NodeId, hostlist};
use crate::config::entry::{Entries, Entry};
use crate::config::survey::Survey;
use crate::config::{Config, FatalLine, Gres, InitialState, Node, Reach};
use crate::release::rules;

const MAX_NODES: usize = hostlist::MAX_HOSTS;
const MAX_NODE_NAME: usize = 128;
const MAX_FEATURES: usize = 1024;

/// What a line says of its nodes' hardware.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spec {
    pub boards: Option<u32>,
    pub sockets: Option<u32>,
    pub sockets_per_board: Option<u32>,
    pub cores_per_socket: Option<u32>,
    pub threads: Option<u32>,
    pub cpus: Option<u32>,
    pub memory_mb: Option<u64>,
    pub spec_memory_mb: u64,
    pub tmp_disk_mb: u64,
    pub spec_core_count: u32,
    pub spec_cpus: Option<Arc<str>>,
    pub gres: Arc<[Gres]>,
}

/// The different specs, each with the first `NodeName` that has it.
pub type Specs = IndexMap<Spec, Entry>;

/// Fills `config.nodes`, in Slurm's order. Each node's `kind` is for now its place in the result.
pub fn read(
    lines: &[Definition],
    config: &mut Config,
    names: &mut Budget,
    survey: &mut Survey,
) -> Result<Specs, InputError> {
    let mut specs = Specs::default();
    let mut default_node = Node {
        weight: 1,
        ..Node::default()
    };
    let mut default_spec = Spec::default();
    let mut default_entries = Entries::default();
    for Definition { head, entries } in lines {
        let mut node = default_node.clone();
        let mut spec = default_spec.clone();
        for entry in entries {
            apply(entry, &mut node, &mut spec)?;
        }
        if head.value.eq_ignore_ascii_case("DEFAULT") {
            default_node = node;
            default_spec = spec;
            default_entries.extend(entries.iter().cloned());
            continue;
        }
        let is_reserved = head.value == "ALL" && survey.release.has(rules::ALL_IS_NO_NODE_NAME);
        if head.value.is_empty() || head.value.contains('=') || is_reserved {
            return Err(head
                .invalid("not a list of names")
                .with_fix("write, for example, NodeName=n[1-4] CPUs=8"));
        }
        if config.nodes.len() + hostlist::count(&head.value).map_err(|error| head.invalid(error))?
            > MAX_NODES
        {
            return Err(head.invalid(format_args!("more than the limit of {MAX_NODES} nodes")));
        }
        let is_inherited = |default: &&Entry| entries.iter().all(|own| own.key != default.key);
        for entry in default_entries.iter().filter(is_inherited).chain(entries) {
            if entry.unemulated.is_some() {
                survey.note_gap(entry, Reach::Nodes(vec![head.value.clone()]));
            }
        }
        check_lists(head, entries, survey);
        let place = specs.entry(spec);
        node.kind = place.index();
        place.or_insert_with(|| head.clone());
        add(config, names.expand(&head.value, head)?, &node, head)?;
    }
    sort(config);
    Ok(specs)
}

/// What slurmctld asks of a line's host lists.
fn check_lists(head: &Entry, entries: &[Entry], survey: &mut Survey) {
    let has_suffix = |item: &str| item.contains(']') && !item.ends_with(']');
    if !survey.release.has(rules::HOSTLIST_SUFFIX) && hostlist::items(&head.value).any(has_suffix) {
        let why = "this release takes no text after a name's last bracket";
        survey.fatal(FatalLine::new(head, why, "list the names one by one"));
    }
    let nodes = hostlist::count(&head.value).unwrap_or(0);
    for entry in entries {
        if matches!(entry.key, "NodeAddr" | "NodeHostname" | "BcastAddr")
            && hostlist::count(&entry.value).is_ok_and(|count| count > 1 && count < nodes)
        {
            let why = format!("its {} lists fewer hosts than it has nodes", entry.key);
            survey.fatal(FatalLine::new(head, why, "list one for each node"));
        }
    }
}

fn add(
    config: &mut Config,
    names: Vec<String>,
    like: &Node,
    head: &Entry,
) -> Result<(), InputError> {
    config.nodes.reserve(names.len());
    config.ids.reserve(names.len());
    for name in names {
        if name.len() > MAX_NODE_NAME {
            return Err(head.invalid(format_args!(
                "a name is longer than the limit of {MAX_NODE_NAME} characters"
            )));
        }
        if config
            .ids
            .insert(name.clone(), NodeId(config.nodes.len() as u32))
            .is_some()
        {
            return Err(head.invalid(format_args!("node {name} is defined twice")));
        }
        config.nodes.push(Node {
            name,
            ..like.clone()
        });
    }
    Ok(())
}

/// slurmctld orders its nodes by name, whatever the order of the file.
fn sort(config: &mut Config) {
    let order = |a: &Node, b: &Node| hostlist::natural_order(&a.name, &b.name);
    if !config.nodes.is_sorted_by(|a, b| order(a, b).is_le()) {
        config.nodes.sort_by(order);
        for (place, node) in (0..).zip(&config.nodes) {
            if let Some(id) = config.ids.get_mut(&node.name) {
                *id = NodeId(place);
            }
        }
    }
}

fn apply(entry: &Entry, node: &mut Node, spec: &mut Spec) -> Result<(), InputError> {
    // Slurm reads a count of zero as one.
    let count = || Ok::<_, InputError>(Some(entry.short()?.max(1)));
    match entry.key {
        "Boards" => spec.boards = count()?,
        "Sockets" => spec.sockets = count()?,
        "SocketsPerBoard" => spec.sockets_per_board = count()?,
        "CoresPerSocket" => spec.cores_per_socket = count()?,
        "ThreadsPerCore" => spec.threads = count()?,
        "CPUs" | "Procs" => spec.cpus = count()?,
        "RealMemory" => spec.memory_mb = Some(entry.megabytes()?),
        "MemSpecLimit" => spec.spec_memory_mb = entry.megabytes()?,
        "TmpDisk" => spec.tmp_disk_mb = entry.megabytes()?,
        "CoreSpecCount" => spec.spec_core_count = entry.short()?,
        "CpuSpecList" => spec.spec_cpus = Some(entry.value.as_str().into()),
        "Gres" => spec.gres = gres::of_node(entry)?.into(),
        "Feature" | "Features" if entry.words().count() > MAX_FEATURES => {
            return Err(entry.invalid(format_args!(
                "more than the limit of {MAX_FEATURES} features"
            )));
        }
        "Feature" | "Features" => node.features = entry.list().into(),
        "Weight" => node.weight = entry.count()?,
        "Reason" => node.reason = Some(entry.value.as_str().into()),
        "State" => node.state = state(entry)?,
        _ => {}
    }
    Ok(())
}

pub fn state(entry: &Entry) -> Result<InitialState, InputError> {
    use InitialState::{Down, Drain, Future, Idle};
    let states = [
        ("UNKNOWN", Idle),
        ("IDLE", Idle),
        ("CLOUD", Idle),
        ("EXTERNAL", Idle),
        ("DOWN", Down),
        ("DRAIN", Drain),
        ("DRAINED", Drain),
        ("FAIL", Drain),
        ("FAILING", Drain),
        ("FUTURE", Future),
    ];
    entry.choose(&entry.value, &states)
}
