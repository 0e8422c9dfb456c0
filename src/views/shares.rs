//! The tree of associations with its shares and usage, as `sshare` sees it.

use std::collections::BTreeMap;

use super::Snapshot;
use crate::base::{Resource, Tres};
use crate::config::accounts::Branch;
use crate::records::{Ledger, Spender, Standing, norm_shares};

pub struct ShareInfo<'a> {
    pub branch: Branch<'a>,
    pub norm_shares: f64,
    pub raw_usage: f64,
    pub standing: Standing,
    /// Of every accounted resource: the minutes that have been used, and those that running jobs have left.
    pub tres_minutes: Vec<(Resource, u64)>,
    pub tres_run_minutes: Vec<(Resource, u64)>,
}

const BUILT_IN: [&str; 8] = [
    "cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages",
];

impl<'a> Snapshot<'a> {
    /// Depth first, without what `PrivateData=usage` hides.
    pub fn shares(&self) -> Vec<ShareInfo<'a>> {
        let records = self.records;
        let settings = &self.config.settings;
        // An idle controller has not settled the last periods yet.
        let mut ledger = records.ledger.clone();
        ledger.catch_up(records, self.now);
        let seconds_left = self.seconds_left(&ledger);
        let names = BUILT_IN
            .into_iter()
            .chain(settings.accounted_tres.iter().map(String::as_str));
        let resources: Vec<Resource> = names.filter_map(|name| name.parse().ok()).collect();
        let for_each = |minutes: &dyn Fn(&Resource) -> u64| {
            resources
                .iter()
                .map(|it| (it.clone(), minutes(it)))
                .collect()
        };

        let shares = norm_shares(records.accounts.share_tree(), settings.priority.fair_share);
        let mut all = Vec::new();
        for (branch, norm_shares) in records.accounts.tree().into_iter().zip(shares) {
            if !self.shows_usage(&branch) {
                continue;
            }
            let spender = Spender::Association(branch.id());
            let spent = ledger.spent(&spender);
            let left = seconds_left.get(&spender);
            all.push(ShareInfo {
                branch,
                norm_shares,
                raw_usage: ledger.raw_usage(branch.id()),
                standing: ledger.standing(branch.id()),
                tres_minutes: for_each(&|resource| {
                    spent.map_or(0, |spent| spent.minutes(resource))
                }),
                tres_run_minutes: for_each(&|resource| {
                    left.map_or(0, |left| left.amount(resource) / 60)
                }),
            });
        }
        all
    }

    fn seconds_left(&self, ledger: &Ledger) -> BTreeMap<Spender, Tres> {
        let records = self.records;
        let mut all: BTreeMap<Spender, Tres> = BTreeMap::new();
        if !self.config.settings.enforce.limits {
            return all;
        }
        for job in records.jobs.select(|job| job.state.is_active()) {
            let Some(run) = &job.run else { continue };
            let seconds = ledger.seconds_left(job, run, records);
            let held = records.tres_of_run(run);
            let left = held
                .iter()
                .map(|(resource, amount)| (resource.clone(), (amount as f64 * seconds) as u64))
                .collect();
            for spender in records.spenders(run) {
                all.entry(spender).or_default().add(&left);
            }
        }
        all
    }
}
