//! An order to end faults.

use super::kind::Kind;
use super::settings::resolve;
use crate::base::{InputError, NodeId};
use crate::config::Config;

/// `all`, a kind's name, or either with settings: `{silent_node: {nodes: n1, resume: true}}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heal {
    /// `None` is all.
    pub kind: Option<Kind>,
    pub nodes: Option<String>,
    pub resume: bool,
}

impl Heal {
    pub fn check(&self, config: &Config) -> Result<(), InputError> {
        self.only(config)?;
        Ok(())
    }

    /// The nodes to which it is limited.
    pub fn only(&self, config: &Config) -> Result<Option<Vec<NodeId>>, InputError> {
        self.nodes
            .as_deref()
            .map(|list| resolve(list, config))
            .transpose()
    }
}
