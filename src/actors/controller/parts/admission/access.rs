//! Which users, and which hosts, may submit to a partition. The transcript `policy-access` shows each
//! setting.

use super::{Admission, Cx};
use crate::base::{Doubt, Errno, hostlist};
use crate::config::Partition;
use crate::protocol::event::Event;
use crate::records::{JobSpec, Records, Terms};
use crate::release::rules;

/// A setting of a partition that keeps a job out.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Bar {
    RootOnly,
    DisableRootJobs,
    AllowGroups,
    AllocNodes,
}

impl Bar {
    fn all(spec: &JobSpec, partition: &Partition, records: &Records) -> impl Iterator<Item = Self> {
        let is_root = spec.user.uid == 0;
        let of_cluster = records.config.settings.disable_root_jobs;
        let is_from_elsewhere = partition.alloc_nodes.as_ref().is_some_and(|hosts| {
            !hostlist::expand(hosts)
                .unwrap_or_default()
                .contains(&spec.submit_host)
        });
        let bars = [
            (Self::RootOnly, partition.root_only && !is_root),
            (
                Self::DisableRootJobs,
                is_root && partition.disable_root_jobs.unwrap_or(of_cluster),
            ),
            (
                Self::AllowGroups,
                !records.is_in_groups_of(&spec.user, partition),
            ),
            (Self::AllocNodes, is_from_elsewhere),
        ];
        bars.into_iter()
            .filter(|(_, applies)| *applies)
            .map(|(bar, _)| bar)
    }

    /// The first that the job is held to. Generated jobs stand for ones that a site has let in. The
    /// cluster's owner stands for a user of whom nothing is known, except whether they are root.
    pub fn against(spec: &JobSpec, partition: &Partition, records: &Records) -> Option<Self> {
        if spec.template.is_some() {
            return None;
        }
        Self::all(spec, partition, records)
            .find(|bar| !spec.user.owns_cluster || *bar == Self::DisableRootJobs)
    }
}

impl Admission {
    /// Refuses a job that none of its partitions is open to.
    pub fn check_access(&self, cx: &Cx, spec: &JobSpec, terms: &Terms) -> Result<(), Errno> {
        if spec.template.is_some() {
            return Ok(());
        }
        let mut result = Err(Errno::AccessDenied);
        for id in terms.partitions() {
            let partition = &cx.records.partitions[id];
            report_doubts(cx, spec, partition);
            let own = match Bar::against(spec, partition, &cx.records) {
                None => Ok(()),
                Some(Bar::RootOnly | Bar::AllocNodes) => Err(Errno::AccessDenied),
                Some(Bar::DisableRootJobs) => Err(Errno::UserIdMissing),
                Some(Bar::AllowGroups) if outsiders_wait(cx) => Ok(()),
                Some(Bar::AllowGroups) => Err(Errno::MissingPartitionGroup),
            };
            result = result.or(own);
        }
        result
    }
}

fn outsiders_wait(cx: &Cx) -> bool {
    cx.has(rules::GROUP_OUTSIDERS_WAIT)
        && cx.settings.enforce.partition_limits == crate::config::PartLimits::No
}

/// dryrack knows neither the groups of the cluster's owner nor the name of the site's login node.
fn report_doubts(cx: &Cx, spec: &JobSpec, partition: &Partition) {
    let name = &partition.name;
    for bar in Bar::all(spec, partition, &cx.records) {
        let remedy = match bar {
            Bar::AllocNodes if cx.records.config.node_id(&spec.submit_host).is_none() => {
                format!("if your login node is among them, set AllocNodes=ALL on partition {name}")
            }
            Bar::RootOnly | Bar::AllowGroups if spec.user.owns_cluster => {
                "put the site's `passwd` and `group` in the cluster's folder, and submit under \
                 `sudo -u NAME` or DRYRACK_USER=NAME"
                    .into()
            }
            _ => continue,
        };
        let what = format!("it is not known whether {bar} of partition {name} lets this job in");
        cx.outbox.emit(Event::Doubt(Doubt::new(what, remedy)));
    }
}
