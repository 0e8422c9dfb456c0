//! The limits that a job may break all by itself.

use std::time::Duration;

use super::subject::{SHARED_SCOPES, Sources, Subject};
use crate::base::units::Limit;
use crate::base::{Resource, Tres};
use crate::config::accounts::LimitScope::{Minimum, PerJob, PerNode};
use crate::config::accounts::QosFlag;
use crate::placement::job::Demand;
use crate::records::{LimitHit, Limited, Records};

pub struct TooLarge {
    pub hit: LimitHit,
    /// Whether a submission is refused for it. Otherwise the job is accepted, and waits.
    pub is_refused: bool,
}

impl TooLarge {
    /// A job on whole nodes may yet get as many CPUs as a minimum asks for.
    pub fn may_grow_to_fit(&self, demand: &Demand) -> bool {
        demand.whole_nodes
            && self.hit.scope == Minimum
            && self.hit.resource == Limited::Tres(Resource::Cpu)
    }
}

pub(super) fn whole_minutes(time: Limit) -> u64 {
    time.finite().map_or(u64::MAX, |span| span.as_secs() / 60)
}

impl<'a> Subject<'a> {
    /// The longest time limit that the job may have, which one that names none is given.
    pub fn longest_time(&self, records: &'a Records, demand: &Demand) -> Option<Duration> {
        let sources = self.sources(records);
        let walls = sources.limit(PerJob, |bounds| bounds.wall);
        let in_minutes = sources.tres_limit(PerJob, |bounds| &bounds.tres_minutes);
        let by_minutes = in_minutes.into_iter().filter_map(|(resource, most, _)| {
            let minutes = most.checked_div(self.asked(records, demand).amount(resource))?;
            Some(Duration::from_secs(minutes.max(1).saturating_mul(60)))
        });
        by_minutes
            .chain(walls.into_iter().map(|(wall, _)| wall))
            .min()
    }

    /// A limit that a job of that size would break even if no other job ran.
    pub fn too_large(&self, records: &'a Records, amounts: &Tres, time: Limit) -> Option<TooLarge> {
        let sources = self.sources(records);
        let hit = over_wall(&sources, time).or_else(|| over_tres(&sources, amounts, time))?;
        // Even a limit of the association refuses a job only under a QOS with this flag.
        let qos = self.qos_in_order(records);
        let is_refused = qos.iter().any(|qos| qos.has(QosFlag::DenyOnLimit));
        Some(TooLarge { hit, is_refused })
    }
}

fn over_wall(sources: &Sources, time: Limit) -> Option<LimitHit> {
    let (wall, source) = sources.limit(PerJob, |bounds| bounds.wall).pop()?;
    (time > Limit::Finite(wall)).then(|| source.hit(PerJob, Limited::WallTime))
}

/// Of several limits that are broken, the one on the first resource is named.
fn over_tres(sources: &Sources, amounts: &Tres, time: Limit) -> Option<LimitHit> {
    let mut hits = Vec::new();
    for (resource, most, source) in sources.tres_limit(PerJob, |bounds| &bounds.tres) {
        if amounts.amount(resource) > most {
            hits.push((
                resource,
                source.hit(PerJob, Limited::Tres(resource.clone())),
            ));
        }
    }
    for (resource, most, source) in sources.tres_limit(PerJob, |bounds| &bounds.tres_minutes) {
        if amounts.amount(resource).saturating_mul(whole_minutes(time)) > most {
            hits.push((
                resource,
                source.hit(PerJob, Limited::TresMinutes(resource.clone())),
            ));
        }
    }
    for (resource, least, source) in sources.tres_limit(Minimum, |bounds| &bounds.tres) {
        if amounts.amount(resource) < least {
            hits.push((
                resource,
                source.hit(Minimum, Limited::Tres(resource.clone())),
            ));
        }
    }
    let nodes = amounts.amount(&Resource::Node).max(1);
    for (resource, most, source) in sources.tres_limit(PerNode, |bounds| &bounds.tres) {
        if amounts.amount(resource) / nodes > most {
            hits.push((
                resource,
                source.hit(PerNode, Limited::Tres(resource.clone())),
            ));
        }
    }
    for scope in SHARED_SCOPES {
        for (resource, most, source) in sources.tres_limit(scope, |bounds| &bounds.tres) {
            if amounts.amount(resource) > most {
                hits.push((resource, source.hit(scope, Limited::Tres(resource.clone()))));
            }
        }
    }
    let first = hits.into_iter().min_by_key(|(resource, _)| *resource);
    first.map(|(_, hit)| hit)
}
