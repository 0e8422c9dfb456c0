//! The settings of preemption that apply to a job, and who may preempt whom.

use std::time::Duration;

use crate::base::PartitionId;
use crate::config::accounts::Qos;
use crate::config::{PreemptMode, PreemptType};
use crate::records::{Job, Records};

/// The job's QOS, if preemption goes by QOS.
pub fn qos_of<'a>(job: &Job, records: &'a Records) -> Option<&'a Qos> {
    if records.config.settings.preempt.by != PreemptType::Qos {
        return None;
    }
    records.accounts.qos(&job.terms.qos)
}

/// What happens to a job that is preempted.
pub fn mode(job: &Job, records: &Records) -> PreemptMode {
    let cluster = &records.config.settings.preempt;
    let own = match cluster.by {
        PreemptType::None => return PreemptMode::Off,
        PreemptType::Partition => records.partition_of(job).preempt_mode,
        PreemptType::Qos => qos_of(job, records).and_then(|qos| qos.preempt_mode),
    };
    own.unwrap_or(cluster.mode)
}

pub fn grace_time(job: &Job, records: &Records) -> Duration {
    match qos_of(job, records) {
        Some(qos) => qos.grace_time,
        None => records.partition_of(job).grace_time,
    }
}

/// A partition's QOS comes before the job's, and either before the cluster's setting.
pub fn exempt_time(job: &Job, records: &Records) -> Option<Duration> {
    let mut names = records.partition_of(job).qos.iter().chain([&job.terms.qos]);
    let of_qos = names.find_map(|name| records.accounts.qos(name)?.preempt_exempt_time);
    of_qos.or(records.config.settings.preempt.exempt_time)
}

/// Whether a job that is to start in `partition` outranks a running one.
pub fn may_preempt(job: &Job, partition: PartitionId, victim: &Job, records: &Records) -> bool {
    match records.config.settings.preempt.by {
        PreemptType::None => false,
        PreemptType::Partition => {
            records.partition_of(victim).priority_tier < records.partitions[partition].priority_tier
        }
        PreemptType::Qos => qos_of(job, records).is_some_and(|qos| {
            let mut listed = qos.preempt.iter();
            listed.any(|name| name.eq_ignore_ascii_case(&victim.terms.qos))
        }),
    }
}
