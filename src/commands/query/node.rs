//! What `sinfo` and `scontrol` write of a node or a partition in the same words.

use itertools::Itertools;

use super::view::{View, or, or_null};
use crate::config::{Gres, OverSubscribe, PartitionState, PreemptMode};
use crate::release::rules;
use crate::views::{GresUse, NodeInfo, PartitionInfo, Preemption};

/// `MIXED+DRAIN`.
pub fn complete_state(node: NodeInfo) -> String {
    node.state.names().join("+")
}

pub fn features(node: NodeInfo) -> String {
    or_null(node.features().join(","))
}

pub fn gres_name(gres: &Gres) -> String {
    match &gres.model {
        Some(model) => format!("{}:{model}", gres.name),
        None => gres.name.clone(),
    }
}

/// `gpu:a100:4(S:0-1)`.
pub fn gres(node: NodeInfo) -> String {
    let write = |gres: &Gres| {
        let mut text = format!("{}:{}", gres_name(gres), gres.count);
        let sockets = node.gres_sockets(gres);
        if !sockets.is_empty() {
            text += &format!("(S:{sockets})");
        }
        text
    };
    or_null(node.kind.gres.iter().map(write).join(","))
}

/// `gpu:a100:2(IDX:0-1)`. Empty on a node that has no GRES, where the release leaves them out.
pub fn gres_used(view: &View, node: NodeInfo) -> String {
    let mut items = Vec::new();
    for GresUse {
        gres,
        count,
        indices,
    } in node.gres_used()
    {
        let mut name = gres_name(gres);
        let Some(indices) = indices else {
            items.push(format!("{name}:{count}"));
            continue;
        };
        if gres.model.is_none() && view.has(rules::USED_GPUS_HAVE_NULL_TYPE) {
            name += ":(null)";
        }
        items.push(format!(
            "{name}:{count}(IDX:{})",
            or(indices.to_string(), "N/A")
        ));
    }
    if view.has(rules::ABSENT_GRES_SHOWN_AS_UNUSED) {
        for name in &view.config.settings.gres_types {
            if node.kind.gres.iter().all(|gres| gres.name != *name) {
                items.push(format!("{name}:0"));
            }
        }
    }
    items.join(",")
}

pub fn partition_state(partition: PartitionInfo) -> &'static str {
    match partition.state {
        PartitionState::Up => "UP",
        PartitionState::Down => "DOWN",
        PartitionState::Drain => "DRAIN",
        PartitionState::Inactive => "INACTIVE",
    }
}

pub fn over_subscribe(partition: PartitionInfo) -> String {
    match partition.shown_over_subscribe() {
        OverSubscribe::No => "NO".into(),
        OverSubscribe::Exclusive => "EXCLUSIVE".into(),
        OverSubscribe::Yes(jobs) => format!("YES:{jobs}"),
        OverSubscribe::Force(jobs) => format!("FORCE:{jobs}"),
    }
}

pub fn preempt_mode(Preemption { mode, gang }: Preemption) -> String {
    let name = match mode {
        PreemptMode::Off if gang => return "GANG".into(),
        PreemptMode::Off => "OFF",
        PreemptMode::Cancel => "CANCEL",
        PreemptMode::Requeue => "REQUEUE",
        PreemptMode::Suspend => "SUSPEND",
    };
    if gang {
        format!("GANG,{name}")
    } else {
        name.into()
    }
}
