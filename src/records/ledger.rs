//! What accounts, users and QOS have used, and how that decays.
//!
//! A job is charged when it ends, and at each `PriorityCalcPeriod` while it runs. The periods need no
//! timer: the running jobs change only when the controller handles a message, so it settles the
//! periods that have passed before each one.

use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Records;
use super::fair_share::{self, Standing};
use super::job::Job;
use super::run::Run;
use crate::base::{JobId, Resource, Time};
use crate::config::Priority;
use crate::config::accounts::{Accounts, AssocId, QosFlag};

/// Slurm's stand-in for ln 2. The recorded usage fits this, and not the true value.
const LN_2: f64 = 0.693;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spender {
    Association(AssocId),
    Qos(String),
}

#[derive(Clone, Debug, Default)]
pub struct Spent {
    /// The bill times seconds: `sshare`'s `RawUsage`.
    pub raw: f64,
    seconds: BTreeMap<Resource, f64>,
}

impl Spent {
    pub fn minutes(&self, resource: &Resource) -> u64 {
        (self.seconds.get(resource).unwrap_or(&0.0) / 60.0) as u64
    }

    fn add(&mut self, other: &Self, times: f64) {
        self.raw = (self.raw + other.raw * times).max(0.0);
        for (resource, seconds) in &other.seconds {
            let own = self.seconds.entry(resource.clone()).or_default();
            *own = (*own + seconds * times).max(0.0);
        }
    }

    fn decay(&mut self, factor: f64) {
        self.raw *= factor;
        for seconds in self.seconds.values_mut() {
            *seconds *= factor;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    spent: BTreeMap<Spender, Spent>,
    standings: FxHashMap<AssocId, Standing>,
    last_period: Time,
    /// Running jobs that have been charged since then, because they shrank.
    charged: BTreeMap<JobId, Time>,
}

impl Ledger {
    pub fn new(accounts: &Accounts, settings: &Priority) -> Self {
        let mut ledger = Self::default();
        ledger.standings = ledger.fresh_standings(accounts, settings);
        ledger
    }

    pub fn spent(&self, spender: &Spender) -> Option<&Spent> {
        self.spent.get(spender)
    }

    pub fn raw_usage(&self, id: AssocId) -> f64 {
        self.spent(&Spender::Association(id))
            .map_or(0.0, |spent| spent.raw)
    }

    /// All zero for an association that has been added since the last period.
    pub fn standing(&self, id: AssocId) -> Standing {
        self.standings.get(&id).copied().unwrap_or_default()
    }

    pub fn next_period(&self, settings: &Priority) -> Time {
        self.last_period + settings.calc_period
    }

    /// The seconds for which a running job may yet be charged, times its QOS's `UsageFactor`.
    pub fn seconds_left(&self, job: &Job, run: &Run, records: &Records) -> f64 {
        let limit = job
            .time_limit
            .finite()
            .unwrap_or(Duration::from_secs(u32::MAX.into()));
        let charged = self.charged_until(run).secs_since(run.start);
        limit.as_secs().saturating_sub(charged) as f64 * usage_factor(run, records)
    }

    /// Settles the periods that have ended by `now`.
    pub fn catch_up(&mut self, records: &Records, now: Time) {
        let period = records.config.settings.priority.calc_period;
        let periods = (now - self.last_period).as_secs() / period.as_secs().max(1);
        if periods > 0 {
            self.settle(records, period, periods);
        }
    }

    /// Ends the present period early, as a controller does when it starts again.
    pub fn settle_now(&mut self, records: &Records, now: Time) {
        self.settle(records, now - self.last_period, 1);
    }

    fn settle(&mut self, records: &Records, period: Duration, periods: u64) {
        let first_end = self.last_period + period;
        let last_end = first_end + period * u32::try_from(periods - 1).unwrap_or(u32::MAX);
        if records.tracks_usage() {
            let settings = &records.config.settings.priority;
            let per_period = decay(settings, period.as_secs());
            // What is left at the end of one second that was charged in the first period, and of
            // a whole period that was charged in each of the later ones.
            let (mut of_first, mut of_later) = (1.0, 0.0);
            for _ in 1..periods {
                of_first *= per_period;
                of_later = (of_later + period.as_secs() as f64) * per_period;
            }
            for (spender, spent) in &mut self.spent {
                if decays(spender, &records.accounts) {
                    spent.decay(per_period * of_first);
                }
            }
            for job in records.jobs.select(|job| job.state.is_active()) {
                let Some(run) = &job.run else { continue };
                let since = self.charged_until(run);
                let decayed =
                    decayed_seconds(settings, first_end.secs_since(since)) * of_first + of_later;
                self.charge(run, records, decayed, last_end.secs_since(since));
            }
            self.standings = self.fresh_standings(&records.accounts, settings);
        }
        self.last_period = last_end;
        self.charged.clear();
    }

    /// Charges a run that ends, or is replaced by a smaller one.
    pub fn charge_until(&mut self, run: &Run, records: &Records, now: Time) {
        let seconds = now.secs_since(self.charged_until(run));
        let decayed = decayed_seconds(&records.config.settings.priority, seconds);
        self.charge(run, records, decayed, seconds);
        self.charged.insert(run.id.job, now);
    }

    fn charged_until(&self, run: &Run) -> Time {
        let last = self.charged.get(&run.id.job).unwrap_or(&self.last_period);
        run.start.max(*last)
    }

    fn charge(&mut self, run: &Run, records: &Records, decayed: f64, seconds: u64) {
        let tres = records.tres_of_run(run);
        let each_second = Spent {
            raw: records.bill(run.partition, &tres),
            seconds: tres
                .iter()
                .map(|(resource, amount)| (resource.clone(), amount as f64))
                .collect(),
        };
        let factor = usage_factor(run, records);
        for spender in records.spenders(run) {
            let seconds = if decays(&spender, &records.accounts) {
                decayed
            } else {
                seconds as f64
            };
            self.spent
                .entry(spender)
                .or_default()
                .add(&each_second, seconds * factor);
        }
    }

    /// `RawUsage=0`. It clears what is below too, and the accounts above lose as much.
    pub fn reset(&mut self, id: AssocId, accounts: &Accounts) {
        let tree = accounts.tree();
        let Some(position) = tree.iter().position(|branch| branch.id() == id) else {
            return;
        };
        let own = &tree[position];
        let spent = self
            .spent
            .remove(&Spender::Association(id))
            .unwrap_or_default();
        for above in accounts.lineage(&own.account.name) {
            if let Some(theirs) = self.spent.get_mut(&Spender::Association(above.id)) {
                theirs.add(&spent, -1.0);
            }
        }
        for below in tree[position + 1..]
            .iter()
            .take_while(|it| it.depth > own.depth)
        {
            self.spent.remove(&Spender::Association(below.id()));
        }
    }

    pub fn reset_qos(&mut self, name: &str) {
        self.spent.remove(&Spender::Qos(name.into()));
    }

    /// Gives a user whom dryrack has enrolled the standing of one who had been there all along.
    pub fn welcome(&mut self, user: &str, accounts: &Accounts, settings: &Priority) {
        let Some(own) = accounts.association(user, None) else {
            return;
        };
        let fresh = self.fresh_standings(accounts, settings);
        for id in accounts.above(own).map(|it| it.id).chain([own.id]) {
            self.standings.entry(id).or_insert(fresh[&id]);
        }
    }

    fn fresh_standings(
        &self,
        accounts: &Accounts,
        settings: &Priority,
    ) -> FxHashMap<AssocId, Standing> {
        let tree = accounts.share_tree();
        let usage: Vec<f64> = tree.iter().map(|node| self.raw_usage(node.id)).collect();
        fair_share::standings(tree, &usage, settings.fair_share)
    }
}

impl Records {
    /// Only `priority/multifactor` charges usage. It is left out where nothing could show or use it.
    pub fn tracks_usage(&self) -> bool {
        let settings = &self.config.settings;
        settings.priority.multifactor
            && (settings.priority.weight_fairshare > 0
                || settings.enforce.limits
                || self.can_be_queried())
    }

    /// Its association, the accounts above that, its QOS and its partition's.
    pub fn spenders(&self, run: &Run) -> Vec<Spender> {
        let partition = &self.partitions[run.partition];
        let names = partition.qos.iter().chain([&run.terms.qos]);
        let qos = names.filter_map(|name| self.accounts.qos(name));
        let mut all: Vec<_> = qos.map(|qos| Spender::Qos(qos.name.clone())).collect();
        all.dedup();
        if let Some(own) =
            self.accounts
                .association_in(&run.spec.user.name, &run.terms.account, &partition.name)
        {
            let ids = self.accounts.above(own).map(|it| it.id).chain([own.id]);
            all.extend(ids.map(Spender::Association));
        }
        all
    }
}

fn usage_factor(run: &Run, records: &Records) -> f64 {
    let qos = records.accounts.qos(&run.terms.qos);
    qos.and_then(|qos| qos.usage_factor).unwrap_or(1.0)
}

fn decays(spender: &Spender, accounts: &Accounts) -> bool {
    match spender {
        Spender::Association(_) => true,
        Spender::Qos(name) => !accounts
            .qos(name)
            .is_some_and(|qos| qos.has(QosFlag::NoDecay)),
    }
}

/// What is left of usage after `seconds`.
fn decay(settings: &Priority, seconds: u64) -> f64 {
    if settings.decay_half_life.is_zero() {
        return 1.0;
    }
    (1.0 - LN_2 / settings.decay_half_life.as_secs_f64()).powf(seconds as f64)
}

/// A stretch decays as if all of it had been spent at its start.
fn decayed_seconds(settings: &Priority, seconds: u64) -> f64 {
    seconds as f64 * decay(settings, seconds)
}
