//! The settings of a fault, as a file has them. A run reads the [`Fault`](super::Fault) made of them.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

use super::kind::{Rpc, Setting};
use crate::base::span::Span;
use crate::base::{InputError, NodeId};
use crate::config::Config;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "FaultSettings")]
pub struct Settings {
    /// A host list. The default is every node.
    pub nodes: Option<String>,
    /// So many of those nodes, drawn from the seed.
    pub count: Option<u32>,
    /// Such a share of those nodes, drawn from the seed.
    pub percent: Option<f64>,
    /// A job's id or name. An array's id stands for all its tasks.
    pub job: Option<Name>,
    /// `batch`, `extern`, `interactive` or a step's number.
    pub step: Option<Name>,
    /// The rank of the task.
    pub rank: Option<u32>,
    /// The kind of message. The default is every kind.
    pub message: Option<Rpc>,
    /// A command's name, such as `squeue`. The default is every command.
    pub command: Option<String>,
    /// The GPU's index on its node. The default is 0.
    pub gpu: Option<u32>,
    /// How long the slow thing takes.
    pub delay: Option<Span>,
    /// The script's exit status. The default is 1.
    pub exit: Option<u8>,
    /// The signal's name or number. The default is KILL.
    pub signal: Option<Name>,
    /// The node's Reason.
    pub reason: Option<String>,
    /// The error's text. The default is "Socket timed out on send/recv operation".
    pub error: Option<String>,
    /// Waits for the first such event, of `job` if that is given.
    pub when: Option<Trigger>,
    /// Begins so much later.
    pub after: Option<Span>,
    /// The chance, from 0 to 1, for each job, step, message, command or node.
    pub probability: Option<f64>,
    /// How often it strikes at most.
    pub times: Option<u32>,
    /// Heals by itself after this long.
    #[serde(rename = "for")]
    pub duration: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    JobStart,
    JobEnd,
    /// A numbered step, or the one that `step` names.
    StepStart,
}

/// A name or a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Name(pub String);

impl Settings {
    /// Those that have a value.
    pub(super) fn given(&self) -> impl Iterator<Item = Setting> {
        [
            (Setting::Nodes, self.nodes.is_some()),
            (Setting::Count, self.count.is_some()),
            (Setting::Percent, self.percent.is_some()),
            (Setting::Job, self.job.is_some()),
            (Setting::Step, self.step.is_some()),
            (Setting::Rank, self.rank.is_some()),
            (Setting::Message, self.message.is_some()),
            (Setting::Command, self.command.is_some()),
            (Setting::Gpu, self.gpu.is_some()),
            (Setting::Delay, self.delay.is_some()),
            (Setting::Exit, self.exit.is_some()),
            (Setting::Signal, self.signal.is_some()),
            (Setting::Reason, self.reason.is_some()),
            (Setting::Error, self.error.is_some()),
            (Setting::When, self.when.is_some()),
            (Setting::After, self.after.is_some()),
            (Setting::Probability, self.probability.is_some()),
            (Setting::Times, self.times.is_some()),
            (Setting::For, self.duration.is_some()),
        ]
        .into_iter()
        .filter_map(|(setting, is_given)| is_given.then_some(setting))
    }
}

/// The nodes of a `nodes` setting, in ascending order.
pub(super) fn resolve(list: &str, config: &Config) -> Result<Vec<NodeId>, InputError> {
    let mut nodes = config.resolve(list).unwrap_or_default();
    if nodes.is_empty() {
        let all = config.hostlist(&config.node_ids().collect_vec());
        let cause = format!(
            "`{}` is not a list of this cluster's nodes",
            list.escape_debug()
        );
        return Err(InputError::new(cause).with_fix(format!("its nodes are {all:.200}")));
    }
    nodes.sort_unstable();
    nodes.dedup();
    Ok(nodes)
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameVisitor;

        impl Visitor<'_> for NameVisitor {
            type Value = Name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name or a number")
            }

            fn visit_str<E>(self, name: &str) -> Result<Name, E> {
                Ok(Name(name.into()))
            }

            fn visit_u64<E>(self, number: u64) -> Result<Name, E> {
                Ok(Name(number.to_string()))
            }
        }

        deserializer.deserialize_any(NameVisitor)
    }
}

impl JsonSchema for Name {
    fn schema_name() -> Cow<'static, str> {
        "Name".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "integer"] })
    }
}
