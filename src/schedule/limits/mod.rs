//! The limits of QOS and associations, and the usage that counts against them.

mod accrual;
mod size;
mod subject;
mod usage;

pub use accrual::grant_accrual;
pub use subject::Subject;
pub use usage::{Request, Usage};

use crate::base::Doubt;
use crate::records::{Job, Records};

/// The settings of a job's QOS and association that Slurm would enforce, and dryrack does not.
pub fn doubts(job: &Job, records: &Records) -> Vec<Doubt> {
    let terms = &job.terms;
    let of_partitions = terms
        .partitions()
        .filter_map(|id| records.partitions[id].qos.as_deref());
    let qos = of_partitions.chain([terms.qos.as_str()]);
    let settings = &records.config.settings;
    records
        .accounts
        .doubts(&job.spec.user.name, &terms.account, qos, settings)
}
