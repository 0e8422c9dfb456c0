//! Orders to nodes that arrive late, after events have overtaken them.
//!
//! In Slurm their credential has expired by then, or the controller's agent has dropped them.

use super::link::Link;
use crate::base::Errno;
use crate::protocol::{ClientMessage, Envelope, Message, NodeMessage};
use crate::records::JobState;

/// Passes on a message that was not delivered when it was sent, unless it is such an order. The
/// `srun` of a launch that is dropped hears why.
#[inline]
pub(super) fn filter(envelope: Envelope, link: &Link) -> Option<Envelope> {
    let &Message::Node(node, ref order) = &envelope.message else {
        return Some(envelope);
    };
    let (run, needed_state) = match order {
        NodeMessage::Prolog { run, .. } => (run.id, None),
        NodeMessage::Launch { step, .. } => (step.run.id, None),
        NodeMessage::Suspend(run) => (*run, Some(JobState::Suspended)),
        NodeMessage::Resume(run) => (*run, Some(JobState::Running)),
        _ => return Some(envelope),
    };
    let records = link.records();
    let still_holds = records.jobs.get(run.job).is_some_and(|job| {
        job.run_id() == run
            && records.node(node).jobs.contains(&job.id)
            && needed_state.is_none_or(|state| state == job.state)
    });
    if still_holds {
        return Some(envelope);
    }
    if let NodeMessage::Launch { step, .. } = order
        && let Some(client) = step.client
    {
        let error = Errno::CredentialExpired.into();
        link.to_client(client, ClientMessage::LaunchFailed { node, error });
    }
    None
}
