//! A submission as the controller understood it.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::constraint::Constraint;
use super::license::LicenseRequest;
use super::node_ranges::NodeRanges;
use crate::base::units::Limit;
use crate::base::{PartitionId, Time, Tres};
use crate::placement::job::Demand;
use crate::request::Shape;

/// `scontrol update` changes these, and never the job's spec.
#[derive(Clone, Debug)]
pub struct Terms {
    pub shape: Shape,
    pub name: String,
    pub account: String,
    pub qos: String,
    /// One for each partition that it names, the highest tier first. There is at least one.
    pub classes: SmallVec<[Arc<Class>; 1]>,
    pub constraint: Option<String>,
    pub prefer: Option<String>,
    pub reservation: Option<String>,
    pub licenses: Vec<LicenseRequest>,
    /// As asked for, before any default.
    pub time_limit: Option<Limit>,
    pub time_min: Option<Duration>,
    pub nice: i64,
    /// What an operator has added to its priority.
    pub site_factor: i64,
    pub requeue: bool,
    pub comment: Option<String>,
}

impl Terms {
    /// What stands for the job where Slurm looks at one partition only.
    pub fn first_class(&self) -> &Class {
        &self.classes[0]
    }

    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> + Clone {
        self.classes.iter().map(|class| class.partition)
    }

    pub fn names(&self, partition: PartitionId) -> bool {
        self.partitions().any(|own| own == partition)
    }

    /// The last moment at which the job can start and still end by `deadline`.
    pub fn latest_start(&self, deadline: Time) -> Time {
        let limit = self.time_limit.and_then(Limit::finite);
        deadline.earlier_by(self.time_min.or(limit).unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(pub u32);

/// What a job needs of the nodes of one partition. Jobs of one class fit in the same places, so the
/// search for nodes remembers its results by class.
#[derive(Debug)]
pub struct Class {
    pub id: ClassId,
    pub partition: PartitionId,
    pub demand: Arc<Demand>,
    pub constraint: Constraint,
    /// `--nodelist`.
    pub required: NodeRanges,
    /// `--exclude`.
    pub excluded: NodeRanges,
    /// The same with the features of `--prefer`, which is tried first.
    pub preferred: Option<Arc<Class>>,
    /// All that its partition has, if `PriorityWeightTRES` needs it.
    pub partition_tres: Tres,
}
