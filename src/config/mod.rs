//! A site's Slurm folder, read into one [`Config`].

pub mod accounts;
mod entry;
mod folder;
mod gap;
mod hardware_lines;
mod keys;
mod load;
mod node;
mod partition;
mod partition_change;
mod pitfalls;
mod read;
mod settings;
mod startup;
mod survey;
mod syntax;
mod treatment;
mod tres_weights;
mod users;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

pub use gap::{Fact, Gap, Measure, Reach, Trigger};
pub use hardware_lines::HardwareLines;
pub use load::{Inline, InlineLines};
pub use node::{Gres, GresDevice, InitialState, Node, NodeKind};
pub use partition::{OverSubscribe, Partition, PartitionState};
pub use partition_change::{PartitionChange, PartitionChangeError};
pub use pitfalls::Pitfall;
pub use settings::*;
pub use startup::FatalLine;
pub use treatment::{Setting, Treatment};
pub use tres_weights::Billing;

use crate::base::{NodeId, hostlist};
use crate::release::Release;

#[derive(Clone, Debug)]
pub struct Config {
    pub release: Release,
    /// Why this release, if nobody asked for it.
    pub release_choice: Option<String>,
    /// The lines on which this release's slurmctld would not start. All else is as if they had been mended.
    pub fatal_lines: Vec<FatalLine>,
    /// Every file that was read, so that no output replaces one.
    pub sources: Vec<PathBuf>,
    pub settings: Settings,
    /// Indexed by [`NodeId`], and in the order of their names, as in slurmctld.
    pub nodes: Vec<Node>,
    /// The hardware models that like nodes share.
    pub kinds: Vec<NodeKind>,
    pub partitions: Vec<Partition>,
    pub accounts: accounts::Accounts,
    pub users: users::Users,
    /// What every run must tell the user: settings that would change results but are not emulated.
    pub warnings: Vec<String>,
    /// The settings that are not emulated, and that a run can meet.
    pub gaps: Vec<Gap>,
    /// The long options that the site's SPANK plugins add. One that ends in `=` takes a value.
    pub plugin_options: Vec<String>,
    /// What became of each key in the files.
    pub survey: Vec<Setting>,
    ids: FxHashMap<String, NodeId>,
    node_sets: FxHashMap<String, Vec<NodeId>>,
}

impl Config {
    fn without_nodes(release: Release, settings: Settings, accounts: accounts::Accounts) -> Self {
        Self {
            release,
            release_choice: None,
            fatal_lines: Vec::new(),
            sources: Vec::new(),
            settings,
            accounts,
            nodes: Vec::new(),
            kinds: Vec::new(),
            partitions: Vec::new(),
            warnings: Vec::new(),
            gaps: Vec::new(),
            plugin_options: Vec::new(),
            users: users::Users::default(),
            survey: Vec::new(),
            ids: FxHashMap::default(),
            node_sets: FxHashMap::default(),
        }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn kind(&self, id: NodeId) -> &NodeKind {
        &self.kinds[self.node(id).kind]
    }

    pub fn node_id(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn node_ids(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The nodes of a host list (or `ALL`, or a `NodeSet`) in the order written. `None` if it names an unknown one.
    pub fn resolve(&self, list: &str) -> Option<Vec<NodeId>> {
        hostlist::count(list).ok()?;
        let mut nodes = Vec::new();
        for item in hostlist::items(list) {
            if !self.add_named_set(item, &mut nodes) {
                for name in hostlist::expand(item).ok()? {
                    nodes.push(self.node_id(&name)?);
                }
            }
            if nodes.len() > hostlist::MAX_HOSTS {
                return None;
            }
        }
        Some(nodes)
    }

    /// Adds the nodes of `ALL` or of a `NodeSet`, if `name` is one.
    fn add_named_set(&self, name: &str, nodes: &mut Vec<NodeId>) -> bool {
        match self.node_sets.get(name) {
            Some(set) => nodes.extend(set),
            None if name.eq_ignore_ascii_case("ALL") => nodes.extend(self.node_ids()),
            None => return false,
        }
        true
    }

    /// What every run must tell the user, in the order in which to say it.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        notices.extend(self.release_choice.clone());
        notices.extend(self.release.caveat());
        for line in &self.fatal_lines {
            notices.push(format!(
                "slurmctld {} would not start, and dryrack goes on as if this were mended: {line}",
                self.release
            ));
        }
        notices.extend(self.warnings.iter().cloned());
        notices
    }

    pub fn total_cpus(&self) -> u64 {
        self.nodes
            .iter()
            .map(|node| u64::from(self.kinds[node.kind].cpus))
            .sum()
    }

    pub fn hostlist(&self, nodes: &[NodeId]) -> String {
        hostlist::fold(nodes.iter().map(|&id| &self.node(id).name))
    }
}
