//! How faults begin and end, and where they meet messages.

mod commands;
mod jobs;
mod lifetime;
mod network;
mod nodes;
mod tasks;
mod triggers;

use super::link::Link;
use crate::protocol::{Envelope, Leg};

/// Returns a message that has just been sent, if it is to be delivered now.
#[inline]
pub(super) fn filter(envelope: Envelope, link: &Link) -> Option<Envelope> {
    if link.faults().is_idle() {
        return Some(envelope);
    }
    link.report_strikes();
    triggers::watch(&envelope.message, link);
    let envelope = commands::intercept(envelope, link)?;
    let envelope = network::carry(envelope, Leg::First, link)?;
    network::receive(envelope, link)
}

/// The same for a timer that has fired, or a message that was held back.
#[inline]
pub(super) fn filter_timer(envelope: Envelope, link: &Link) -> Option<Envelope> {
    if link.faults().is_idle() {
        return Some(envelope);
    }
    let envelope = network::carry(envelope, Leg::Last, link)?;
    network::receive(envelope, link)
}
