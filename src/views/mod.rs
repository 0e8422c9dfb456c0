//! Typed views of jobs, steps, nodes and partitions: the one source of what the commands show.
//!
//! A view borrows the controller's records and works out each value when it is asked for, as the
//! emulated release would report it. It holds no formatting: commands filter views and write them.

mod accounting;
mod job;
mod job_files;
mod job_list;
mod job_resources;
mod job_state;
mod job_times;
mod node;
mod node_state;
mod partition;
mod priority;
mod privacy;
mod reservation;
mod shares;
mod step;
mod tres;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

pub use accounting::{AccountedJob, AccountedStep};
pub use job::{JobInfo, NO_VALUE};
pub use job_resources::NodeAllocation;
pub use job_state::ShownState;
pub use node::NodeInfo;
pub use node_state::{BaseState, NodeFlags};
pub use partition::{PartitionInfo, Preemption};
pub use priority::PriorityInfo;
pub use reservation::ReservationInfo;
pub use shares::ShareInfo;
pub use step::{PendingStepInfo, StepInfo};
pub use tres::GresUse;

use crate::base::{Time, User};
use crate::config::Config;
use crate::records::{Licenses, Records};
use crate::release::Rule;

/// The cluster at one instant. All other views come from it.
pub struct Snapshot<'a> {
    pub records: &'a Records,
    pub config: &'a Config,
    pub now: Time,
    /// Who is looking, if some things may be kept from them.
    pub plain_user: Option<&'a User>,
    /// The CPUs of each partition's largest node, by the partition's name. The node count of every
    /// pending job needs it.
    most_cpus: OnceCell<FxHashMap<String, u32>>,
}

impl<'a> Snapshot<'a> {
    pub fn new(records: &'a Records, now: Time) -> Self {
        Self {
            records,
            config: &records.config,
            now,
            plain_user: None,
            most_cpus: OnceCell::new(),
        }
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.config.release.has(rule)
    }

    pub fn licenses(&self) -> &'a Licenses {
        &self.records.licenses
    }
}

#[cfg(test)]
mod tests;
