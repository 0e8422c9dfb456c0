//! What is known of one node while a job's allocation is worked out.

use super::{Offer, Resources, Share};
use crate::base::Bits;
use crate::config::NodeKind;
use crate::placement::gres::GresCounts;

/// An [`Offer`], with the cores and GPUs behind it.
#[derive(Clone, Debug, Default)]
pub(super) struct Available {
    pub offer: Offer,
    pub cores: Bits,
    /// What the cores counted for before they were narrowed towards GPUs.
    pub cpus_before_narrowing: u32,
    pub gpus: Bits,
    /// The most tasks that the GPUs leave room for.
    pub max_tasks: Option<u32>,
    /// The counts of the other GRES that the job takes.
    pub gres: GresCounts,
}

/// One of the job's nodes, on the way from its offer to its share.
pub(super) struct ChosenNode<'a> {
    pub kind: &'a NodeKind,
    pub free: &'a Resources,
    pub available: Available,
    /// The most CPUs that it may give.
    pub max_cpus: u32,
    /// The GPUs that it is counted on to bring to the job's total.
    pub gpu_count: u32,
    pub tasks: u32,
    pub share: Share,
}
