//! What the controller makes of a request, and what it refuses.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Slurmctld;
use super::partition_limits::takes_jobs;
use crate::base::units::Limit;
use crate::base::{Errno, NodeId, SlurmError};
use crate::placement::job::Demand;
use crate::protocol::event::Event;
use crate::records::{JobSpec, Terms};
use crate::release::rules;
use crate::request::Shape;
use crate::schedule::limits::{self, Subject};
use crate::schedule::{Class, Constraint, NodeRanges};

/// What has been worked out before.
#[derive(Default)]
pub(super) struct Known {
    /// By the address of a generated spec, which the entry keeps alive.
    terms: FxHashMap<usize, (Arc<JobSpec>, Arc<Terms>)>,
    classes: FxHashMap<(usize, Shape, Option<String>), usize>,
    /// By class: whether it fits its partition when that is idle.
    pub(super) fits: FxHashMap<usize, bool>,
}

impl Known {
    const MAX_SPECS: usize = 50_000;

    /// A change to partitions, nodes or accounts may change any answer.
    pub(super) fn forget(&mut self) {
        *self = Self::default();
    }
}

impl Slurmctld<'_> {
    pub(super) fn terms_of(
        &mut self,
        spec: &Arc<JobSpec>,
        generated: bool,
    ) -> Result<Arc<Terms>, SlurmError> {
        let address = Arc::as_ptr(spec) as usize;
        if let Some((_, terms)) = self.state.admitted.terms.get(&address) {
            return Ok(terms.clone());
        }
        let terms = Arc::new(self.read_terms(spec)?);
        if generated && self.state.admitted.terms.len() < Known::MAX_SPECS {
            self.state
                .admitted
                .terms
                .insert(address, (spec.clone(), terms.clone()));
        }
        Ok(terms)
    }

    fn read_terms(&mut self, spec: &JobSpec) -> Result<Terms, SlurmError> {
        let (options, user) = (&spec.options, spec.user.name.as_str());
        self.records.accounts.enrol(user);
        let partitions =
            self.partitions_named(options.partition.as_deref(), options.reservation.as_deref())?;
        if options
            .time_min
            .zip(options.time_limit)
            .is_some_and(|(least, limit)| Limit::Finite(least) > limit)
        {
            return Err(Errno::InvalidTimeMinLimit.into());
        }
        let account = self.account_of(user, options.account.as_deref())?;
        let mut terms = Terms {
            shape: options.shape.clone(),
            name: spec.name.clone(),
            qos: self.qos_of(user, &account, options.qos.as_deref())?,
            account,
            partitions,
            demands: Vec::new(),
            classes: Vec::new(),
            constraint: options.constraint.clone().filter(|text| !text.is_empty()),
            reservation: options.reservation.clone(),
            licenses: self.licenses_named(options.licenses.as_deref().unwrap_or_default())?,
            time_limit: options.time_limit,
            time_min: options.time_min,
            nice: options.nice,
            requeue: spec.script.is_some() && options.requeue.unwrap_or(self.settings.job_requeue),
            comment: options.comment.clone(),
        };
        self.classify(&mut terms)?;
        Ok(terms)
    }

    pub(super) fn partitions_named(
        &self,
        names: Option<&str>,
        reservation: Option<&str>,
    ) -> Result<Vec<usize>, SlurmError> {
        let records = &*self.records;
        if names == Some("") && !self.has(rules::EMPTY_PARTITION_IS_DEFAULT) {
            return Err(
                Errno::InvalidPartitionName.with_detail("invalid partition specified: (null)")
            );
        }
        let of_reservation = || records.reservation(reservation?)?.partition.as_deref();
        let mut found: Vec<usize> = match names
            .filter(|names| !names.is_empty())
            .or_else(of_reservation)
        {
            Some(names) => {
                let unknown = |name| {
                    Errno::InvalidPartitionName
                        .with_detail(format!("invalid partition specified: {name}"))
                };
                let indices = names
                    .split(',')
                    .map(|name| records.partition_index(name).ok_or_else(|| unknown(name)));
                itertools::Itertools::unique(indices.collect::<Result<Vec<_>, _>>()?.into_iter())
                    .collect()
            }
            None if self.settings.all_partitions => (0..records.partitions.len())
                .filter(|&index| takes_jobs(&records.partitions[index]))
                .collect(),
            None => records
                .partitions
                .iter()
                .rposition(|partition| partition.default)
                .into_iter()
                .collect(),
        };
        found.sort_by_key(|&index| std::cmp::Reverse(records.partitions[index].priority_tier));
        if found.is_empty() {
            Err(Errno::DefaultPartitionNotSet.into())
        } else {
            Ok(found)
        }
    }

    pub(super) fn account_of(&self, user: &str, named: Option<&str>) -> Result<String, SlurmError> {
        match (self.records.accounts.association(user, named), named) {
            (Some(association), _) => Ok(association.account.clone()),
            // As a Slurm without a database does. One with a database would take the user's default account.
            (None, Some(named)) if !self.settings.enforce.associations => Ok(named.to_lowercase()),
            (None, _) => Err(Errno::InvalidAccount.into()),
        }
    }

    pub(super) fn qos_of(
        &self,
        user: &str,
        account: &str,
        named: Option<&str>,
    ) -> Result<String, SlurmError> {
        let association = self.records.accounts.association(user, Some(account));
        let allowed = association.map_or(&[][..], |association| &association.qos);
        let only = if let [only] = allowed {
            Some(only.as_str())
        } else {
            None
        };
        let default = association
            .and_then(|association| association.default_qos.as_deref())
            .or(only);
        let name = named.or(default).unwrap_or("normal");
        match self.records.accounts.qos(name) {
            Some(qos) if !self.settings.enforce.qos || allowed.contains(&qos.name) => {
                Ok(qos.name.clone())
            }
            None if !self.settings.enforce.qos => {
                self.outbox.emit(Event::Warning(format!(
                    "there is no QOS `{name}`, so the job has none: only AccountingStorageEnforce=qos refuses it"
                )));
                Ok(String::new())
            }
            _ => Err(Errno::InvalidQos.into()),
        }
    }

    pub(super) fn licenses_named(&self, text: &str) -> Result<Vec<(usize, u32)>, SlurmError> {
        let mut wanted: Vec<(usize, u32)> = Vec::new();
        for part in text.split([',', ';']).filter(|part| !part.is_empty()) {
            let (name, count) = part.split_once([':', '*']).unwrap_or((part, "1"));
            let index = self
                .records
                .licenses
                .iter()
                .position(|license| license.name == name)
                .ok_or(Errno::InvalidLicenses)?;
            let count: u32 = count.parse().map_err(|_| Errno::InvalidLicenses)?;
            match wanted.iter_mut().find(|(known, _)| *known == index) {
                Some((_, sum)) => *sum = sum.saturating_add(count),
                None => wanted.push((index, count)),
            }
        }
        let exist = wanted
            .iter()
            .all(|&(index, count)| count <= self.records.licenses[index].total);
        if exist {
            Ok(wanted)
        } else {
            Err(Errno::InvalidLicenses.into())
        }
    }

    /// Fills in the job's demand and class in each of its partitions.
    pub(super) fn classify(&mut self, terms: &mut Terms) -> Result<(), SlurmError> {
        let classes = terms
            .partitions
            .iter()
            .map(|&partition| self.class_of(partition, terms));
        terms.classes = classes.collect::<Result<_, _>>()?;
        terms.demands = terms
            .classes
            .iter()
            .map(|&class| self.state.pool.class(class).demand.clone())
            .collect();
        Ok(())
    }

    fn class_of(&mut self, partition: usize, terms: &Terms) -> Result<usize, SlurmError> {
        let key = (partition, terms.shape.clone(), terms.constraint.clone());
        if let Some(&class) = self.state.admitted.classes.get(&key) {
            return Ok(class);
        }
        let config = &self.records.config;
        let nodes = |list: &Option<String>| match list {
            Some(list) => config
                .resolve(list)
                .map(NodeRanges::from_iter)
                .ok_or(Errno::InvalidNodeName),
            None => Ok(NodeRanges::default()),
        };
        let (mut required, mut excluded) =
            (nodes(&terms.shape.nodelist)?, nodes(&terms.shape.exclude)?);
        if required.iter().any(|node| excluded.contains(node)) {
            return Err(Errno::InvalidNodeName.into());
        }
        let constraint = match &terms.constraint {
            Some(text) => Constraint::parse(text, &|name| self.state.pool.has_feature(name))
                .ok_or(Errno::InvalidFeature)?,
            None => Constraint::default(),
        };
        let mut shape = terms.shape.clone();
        if shape.nodes.is_none() && constraint.counted_nodes() > 1 {
            shape.nodes = Some((constraint.counted_nodes(), constraint.counted_nodes()));
        }
        let demand = Arc::new(Demand::new(
            &shape,
            &self.records.partitions[partition],
            config,
        )?);
        if shape.named_nodes() > demand.max_nodes {
            // A list that is longer than the job is a list to choose from.
            let choice = std::mem::take(&mut required);
            excluded = (0..config.nodes.len() as u32)
                .map(NodeId)
                .filter(|&node| !choice.contains(node))
                .collect();
        }
        let class = self.state.pool.add_class(Class {
            partition,
            demand,
            constraint,
            required,
            excluded,
        });
        self.state.admitted.classes.insert(key, class);
        Ok(class)
    }

    /// The job's time limit in one of its partitions.
    pub(super) fn time_limit_in(&self, terms: &Terms, user: &str, slot: usize) -> Limit {
        let partition = &self.records.partitions[terms.partitions[slot]];
        let by_policy = || {
            let subject = Subject {
                terms,
                user,
                partition: terms.partitions[slot],
            };
            let longest =
                || subject.longest_time(self.records, &limits::asked(&terms.demands[slot]));
            self.settings
                .enforce
                .limits
                .then(longest)
                .flatten()
                .map_or(Limit::Unlimited, Limit::Finite)
        };
        match (terms.time_limit, terms.time_min) {
            (Some(asked), Some(least)) if partition.max_time >= Limit::Finite(least) => {
                asked.min(partition.max_time)
            }
            (Some(asked), _) => asked,
            (None, _) => partition
                .default_time
                .unwrap_or_else(|| partition.max_time.min(by_policy())),
        }
    }

    pub(super) fn check_policy(
        &self,
        terms: &Terms,
        user: &str,
        jobs: u32,
    ) -> Result<(), SlurmError> {
        if !self.settings.enforce.limits {
            return Ok(());
        }
        let subject = Subject {
            terms,
            user,
            partition: terms.partitions[0],
        };
        let too_large = || {
            subject.too_large(
                self.records,
                &limits::asked(&terms.demands[0]),
                self.time_limit_in(terms, user, 0),
            )
        };
        let denied = || {
            too_large()
                .filter(|large| large.is_refused)
                .map(|large| large.hit)
        };
        let limit = self
            .state
            .usage
            .over_submitted(&subject, self.records, jobs)
            .or_else(denied);
        limit.map_or(Ok(()), |limit| {
            Err(Errno::AccountingPolicy.with_detail(limit.to_string()))
        })
    }
}
