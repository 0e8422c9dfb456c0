//! The `--nodelist` of `squeue`, `sacct` and `scancel`.

use crate::base::{Bits, NodeId, hostlist};
use crate::config::Config;

/// Admits what is on any of its nodes. Without a list it admits everything.
#[derive(Default)]
pub struct NodeFilter(Option<Bits>);

impl NodeFilter {
    /// A name that no node has is no error, and matches nothing.
    pub fn of_list(config: &Config, list: Option<&str>) -> Self {
        let Some(list) = list else {
            return Self::default();
        };
        let names = hostlist::expand(list).unwrap_or_default();
        names
            .iter()
            .filter_map(|name| config.node_id(name))
            .collect()
    }

    pub fn admits(&self, nodes: &[NodeId]) -> bool {
        self.0
            .as_ref()
            .is_none_or(|wanted| nodes.iter().any(|node| wanted.contains(node.0)))
    }
}

impl FromIterator<NodeId> for NodeFilter {
    fn from_iter<I: IntoIterator<Item = NodeId>>(nodes: I) -> Self {
        Self(Some(nodes.into_iter().map(|node| node.0).collect()))
    }
}
