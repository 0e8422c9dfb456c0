//! From the names in a request to the partitions, account, QOS, licences and nodes that they mean.

use std::cmp::Reverse;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Admission, ClassKey, Cx};
use crate::base::units::Limit;
use crate::base::{Errno, PartitionId, SlurmError, Tres};
use crate::config::Config;
use crate::placement::job::Demand;
use crate::protocol::event::Event;
use crate::records::{
    Class, ClassId, Constraint, JobSpec, LicenseRequest, NodeRanges, Records, Terms,
};
use crate::release::rules;
use crate::select::Pool;

impl Admission {
    /// The checks are in the order in which Slurm finds fault.
    pub fn read_terms(
        &mut self,
        cx: &Cx,
        spec: &JobSpec,
        pool: &Pool,
    ) -> Result<Arc<Terms>, SlurmError> {
        let options = &spec.options;
        let user = &spec.user.name;
        let partitions = self.partitions_named(
            cx,
            options.partition.as_deref(),
            options.reservation.as_deref(),
        )?;
        if let (Some(least), Some(limit)) = (options.time_min, options.time_limit)
            && Limit::Finite(least) > limit
        {
            return Err(Errno::InvalidTimeMinLimit.into());
        }
        let account = self.account_named(cx, user, options.account.as_deref())?;
        let mut terms = Terms {
            shape: options.shape.clone(),
            name: spec.name.clone(),
            qos: self.qos_named(cx, user, &account, partitions[0], options.qos.as_deref())?,
            account,
            classes: SmallVec::new(),
            constraint: options.constraint.clone().filter(|text| !text.is_empty()),
            prefer: options.prefer.clone().filter(|text| !text.is_empty()),
            reservation: options.reservation.clone(),
            licenses: self.licenses_named(cx, options.licenses.as_deref().unwrap_or_default())?,
            time_limit: options.time_limit,
            time_min: options.time_min,
            nice: options.nice,
            site_factor: 0,
            requeue: spec.script.is_some() && options.requeue.unwrap_or(cx.settings.job_requeue),
            comment: options.comment.clone(),
        };
        self.classify(&mut terms, &partitions, pool, &cx.records)?;
        let terms = Arc::new(terms);
        self.remember_terms(spec, &terms);
        Ok(terms)
    }

    /// A job that names none goes to its reservation's partition, or else to the default one.
    pub fn partitions_named(
        &self,
        cx: &Cx,
        names: Option<&str>,
        reservation: Option<&str>,
    ) -> Result<Vec<PartitionId>, SlurmError> {
        let partitions = &cx.records.partitions;
        let unknown = |name| {
            Errno::InvalidPartitionName.with_detail(format!("invalid partition specified: {name}"))
        };
        let names = match names {
            Some("") if !cx.has(rules::EMPTY_PARTITION_IS_DEFAULT) => {
                return Err(unknown("(null)"));
            }
            Some("") | None => {
                reservation.and_then(|name| cx.records.reservation(name)?.partition.as_deref())
            }
            names => names,
        };
        let mut found = Vec::new();
        if let Some(names) = names {
            for name in names.split(',') {
                let id = partitions.id_of(name).ok_or_else(|| unknown(name))?;
                if !found.contains(&id) {
                    found.push(id);
                }
            }
        } else if cx.settings.all_partitions {
            let open = partitions
                .with_ids()
                .filter(|(_, it)| it.state.accepts_jobs());
            found.extend(open.map(|(id, _)| id));
        } else {
            found.extend(partitions.default_id());
        }
        if found.is_empty() {
            return Err(Errno::DefaultPartitionNotSet.into());
        }
        found.sort_by_key(|&id| Reverse(partitions[id].priority_tier));
        Ok(found)
    }

    pub fn account_named(
        &self,
        cx: &Cx,
        user: &str,
        named: Option<&str>,
    ) -> Result<String, SlurmError> {
        if let Some(association) = cx.records.accounts.association(user, named) {
            return Ok(association.account.clone());
        }
        match named {
            // So does a Slurm without a database. One with a database takes the default account.
            Some(named) if !cx.settings.enforce.associations => Ok(named.to_lowercase()),
            _ => Err(Errno::InvalidAccount.into()),
        }
    }

    pub fn qos_named(
        &self,
        cx: &Cx,
        user: &str,
        account: &str,
        partition: PartitionId,
        named: Option<&str>,
    ) -> Result<String, SlurmError> {
        let association = cx.records.accounts.association_in(
            user,
            account,
            &cx.records.partitions[partition].name,
        );
        // All the user's associations with the account are for other partitions.
        if association.is_none() && cx.settings.enforce.associations {
            return Err(Errno::InvalidAccount.into());
        }
        let allowed = association.map_or(&[][..], |association| &association.effective().qos);
        let only = match allowed {
            [only] => Some(only.as_str()),
            _ => None,
        };
        let default =
            association.and_then(|association| association.effective().default_qos.as_deref());
        let name = named.or(default).or(only).unwrap_or("normal");
        let is_enforced = cx.settings.enforce.qos;
        match cx.records.accounts.qos(name) {
            Some(qos) if !is_enforced || allowed.contains(&qos.name) => Ok(qos.name.clone()),
            None if !is_enforced => {
                cx.outbox.emit(Event::Warning(format!(
                    "there is no QOS `{name}`, so the job has none: only AccountingStorageEnforce=qos refuses it"
                )));
                Ok(String::new())
            }
            _ => Err(Errno::InvalidQos.into()),
        }
    }

    pub fn licenses_named(&self, cx: &Cx, text: &str) -> Result<Vec<LicenseRequest>, SlurmError> {
        Ok(cx
            .records
            .licenses
            .parse(text)
            .ok_or(Errno::InvalidLicenses)?)
    }

    /// Fills in the job's class in each of `partitions`.
    pub fn classify(
        &mut self,
        terms: &mut Terms,
        partitions: &[PartitionId],
        pool: &Pool,
        records: &Records,
    ) -> Result<(), SlurmError> {
        terms.classes.clear();
        for &partition in partitions {
            let key = ClassKey {
                partition,
                shape: terms.shape.clone(),
                constraint: terms.constraint.clone(),
                prefer: terms.prefer.clone(),
            };
            terms.classes.push(self.class_of(key, pool, records)?);
        }
        Ok(())
    }

    fn class_of(
        &mut self,
        key: ClassKey,
        pool: &Pool,
        records: &Records,
    ) -> Result<Arc<Class>, SlurmError> {
        if let Some(class) = self.classes.get(&key) {
            return Ok(class.clone());
        }
        let mut class = read_class(&key, pool, records)?;
        if key.prefer.is_some() {
            let preferred = ClassKey {
                partition: key.partition,
                shape: key.shape.clone(),
                constraint: key.prefer.clone(),
                prefer: None,
            };
            class.preferred = match self.class_of(preferred, pool, records) {
                Err(error) if error.is(Errno::InvalidFeature) => {
                    return Err(Errno::InvalidPrefer.into());
                }
                result => Some(result?),
            };
        }
        class.id = ClassId(self.next_class);
        self.next_class += 1;
        let class = Arc::new(class);
        self.classes.insert(key, class.clone());
        Ok(class)
    }
}

/// The class has no number yet.
fn read_class(key: &ClassKey, pool: &Pool, records: &Records) -> Result<Class, SlurmError> {
    let config = &records.config;
    let mut required = nodes_named(key.shape.nodelist.as_deref(), config)?;
    let mut excluded = nodes_named(key.shape.exclude.as_deref(), config)?;
    if required.iter().any(|node| excluded.contains(node)) {
        return Err(Errno::InvalidNodeName.into());
    }
    let constraint = match &key.constraint {
        Some(text) => {
            Constraint::parse(text, &|name| pool.has_feature(name)).ok_or(Errno::InvalidFeature)?
        }
        None => Constraint::default(),
    };
    let mut shape = key.shape.clone();
    let counted = constraint.counted_nodes();
    if shape.nodes.is_none() && counted > 1 {
        shape.nodes = Some((counted, counted));
    }
    let demand = Demand::new(&shape, &records.partitions[key.partition], config)?;
    if shape.named_nodes() > demand.max_nodes {
        // A list that is longer than the job is a list to choose from.
        let choice = std::mem::take(&mut required);
        excluded = config
            .node_ids()
            .filter(|&node| !choice.contains(node))
            .collect();
    }
    Ok(Class {
        id: ClassId::default(),
        preferred: None,
        partition_tres: if config.settings.priority.weight_tres.is_empty() {
            Tres::default()
        } else {
            records.tres_of_partition(key.partition)
        },
        partition: key.partition,
        demand: Arc::new(demand),
        constraint,
        required,
        excluded,
    })
}

fn nodes_named(list: Option<&str>, config: &Config) -> Result<NodeRanges, Errno> {
    let Some(list) = list else {
        return Ok(NodeRanges::default());
    };
    let nodes = config.resolve(list).ok_or(Errno::InvalidNodeName)?;
    Ok(nodes.into_iter().collect())
}
