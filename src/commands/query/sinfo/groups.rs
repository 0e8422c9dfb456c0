//! Puts nodes that agree in everything that `sinfo` shows in one line.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::format::Format;
use super::super::options::Args;
use super::super::view::View;
use super::fields::{Group, Sizes, Value};
use super::options::Opt;
use crate::views::NodeInfo;

/// Numbers lists of texts, so that equal ones get equal numbers.
#[derive(Default)]
struct Classes(FxHashMap<String, usize>);

impl Classes {
    fn of(&mut self, texts: impl Iterator<Item = String>) -> usize {
        let next = self.0.len();
        let joined = texts.reduce(|all, text| all + "\n" + &text);
        *self.0.entry(joined.unwrap_or_default()).or_insert(next)
    }
}

/// `nodes` is indexed by their ids.
pub fn of_nodes<'a>(
    view: &'a View,
    args: &Args<Opt>,
    nodes: &[Option<NodeInfo<'a>>],
    format: &Format<Value>,
) -> Vec<Group<'a>> {
    let by_node = args.has(Opt::Node);
    let sizes = if args.has(Opt::Exact) {
        Sizes::Exact
    } else {
        Sizes::Merged
    };
    let wanted = args.names(Opt::Partition);
    let values = format.fields().map(|field| field.value).collect_vec();
    let shows_partitions = format
        .fields()
        .any(|field| matches!(field.letter, 'P' | 'R'));
    let mut partition_classes = Classes::default();
    let mut node_classes = Classes::default();
    // A partition's line without nodes has no class of nodes.
    let mut groups = IndexMap::<(usize, Option<usize>), Group, FxBuildHasher>::default();
    for (position, partition) in view.partitions().enumerate() {
        if !wanted.admit_if(|name| name == partition.name)
            || (partition.hidden && args.has(Opt::Hide))
            || !(partition.is_listed() || args.has(Opt::All) || args.has(Opt::Partition))
        {
            continue;
        }
        let partition_class = if by_node {
            position
        } else if args.has(Opt::ListReasons) {
            0
        } else {
            partition_classes.of(values
                .iter()
                .filter_map(|value| value.of_partition(partition)))
        };
        let empty = || Group {
            view,
            partition,
            position,
            nodes: Vec::new(),
        };
        let mut is_empty = true;
        for node in partition.nodes.iter().filter_map(|id| nodes[id.index()]) {
            let node_class = if by_node {
                node.id.index()
            } else {
                node_classes.of(values
                    .iter()
                    .filter_map(|value| value.of_node(view, node, sizes)))
            };
            let group = groups
                .entry((partition_class, Some(node_class)))
                .or_insert_with(empty);
            group.nodes.push(node);
            is_empty = false;
        }
        if is_empty && shows_partitions && !by_node {
            groups.insert((partition_class, None), empty());
        }
    }
    groups.into_values().map(without_repeats).collect()
}

/// Partitions that share a line may also share nodes.
fn without_repeats(mut group: Group) -> Group {
    if !group.nodes.is_sorted_by(|a, b| a.id < b.id) {
        group.nodes = group.nodes.into_iter().unique_by(|node| node.id).collect();
    }
    group
}
