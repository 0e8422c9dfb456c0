//! Which nodes `sinfo` shows.

use super::super::Outcome;
use super::super::options::Args;
use super::super::view::View;
use super::options::Opt;
use super::states::States;
use crate::base::{Bits, NodeId, hostlist};
use crate::views::{BaseState, NodeFlags, NodeInfo};

/// Indexed by [`NodeId`], with `None` for a node that is left out.
pub fn admitted_nodes<'a>(
    view: &'a View,
    args: &Args<Opt>,
    states: Option<&States>,
) -> Outcome<Vec<Option<NodeInfo<'a>>>> {
    let named = read_names(view, args)?;
    let shows_silent = !args.has(Opt::Responding);
    let shows_responding = !args.has(Opt::Dead);
    let shows_future = args.has(Opt::Future);
    let admit = |id: NodeId| {
        if named.as_ref().is_some_and(|named| !named.contains(id.0)) {
            return None;
        }
        let node = view.node(id);
        let is_silent = node.state.has(NodeFlags::NOT_RESPONDING);
        let is_shown = if is_silent {
            shows_silent
        } else {
            shows_responding
        } && (shows_future || node.state.base != BaseState::Future)
            && states.is_none_or(|states| states.admit(node));
        is_shown.then_some(node)
    };
    Ok(view.config.node_ids().map(admit).collect())
}

/// The ids of `--nodes`. A name that no node has is no error.
fn read_names(view: &View, args: &Args<Opt>) -> Outcome<Option<Bits>> {
    let Some(list) = args.value(Opt::Nodes) else {
        return Ok(None);
    };
    let names = hostlist::expand(list)
        .map_err(|_| args.error(format!("'{list}' invalid entry for --nodes")))?;
    let ids = names.iter().filter_map(|name| view.config.node_id(name));
    Ok(Some(ids.map(|id| id.0).collect()))
}
