//! `MaxJobsAccrue` and its kin: only so many of somebody's pending jobs gather age.

use rustc_hash::FxHashMap;

use super::subject::{Holder, SHARED_SCOPES, Subject};
use crate::base::JobId;
use crate::records::{JobState, Records};

/// The eligible jobs that may now begin to gather age. A free place goes to the oldest job.
pub fn grant_accrual(records: &Records) -> Vec<JobId> {
    let mut eligible = records
        .jobs
        .select(|job| job.state == JobState::Pending && job.eligible.is_some());
    eligible.sort_by_key(|job| (records.accrue_time(job).is_none(), job.id));
    let mut accruing: FxHashMap<Holder, u32> = FxHashMap::default();
    let mut granted = Vec::new();
    for job in eligible {
        let sources = Subject::submitted(job).sources(records);
        if records.accrue_time(job).is_none() {
            let is_full = SHARED_SCOPES.into_iter().any(|scope| {
                let limits = sources.limit(scope, |bounds| bounds.accruing);
                limits.into_iter().any(|(most, source)| {
                    accruing.get(&sources.holder(source, scope)).unwrap_or(&0) >= &most
                })
            });
            if is_full {
                continue;
            }
            granted.push(job.id);
        }
        for holder in sources.holders() {
            *accruing.entry(holder).or_default() += 1;
        }
    }
    granted
}
