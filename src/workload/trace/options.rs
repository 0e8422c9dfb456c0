//! A recorded request as options of `sbatch`, on a cluster that may not be the one that it ran on.

use itertools::Itertools;

use super::{Size, Trace, TraceRequest};
use crate::base::Resource;
use crate::config::{Config, Memory, NodeKind};

/// A way in which a job is not replayed as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// The cluster has nothing of this kind and name, so the job does without.
    Lacks(Lacking, String),
    /// The record does not tell whether an amount was for each node or for the whole job.
    Guessed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Lacking {
    Partition,
    Account,
    #[strum(serialize = "QOS")]
    Qos,
    #[strum(serialize = "GRES")]
    Gres,
    Licence,
}

#[derive(Default)]
pub struct SbatchLine {
    pub words: Vec<String>,
    /// Indices into the cluster's partitions. With none, the job takes the default.
    pub partitions: Vec<usize>,
    pub changes: Vec<Change>,
}

impl SbatchLine {
    pub fn of(request: &TraceRequest, trace: &Trace, config: &Config) -> Self {
        let request = &with_enough_nodes(request, config);
        let mut options = Self::default();
        options.add("ntasks", request.cpus);
        if let Some(nodes) = request.nodes {
            options.add("nodes", nodes);
        }
        match request.memory.or_else(|| options.memory(request, config)) {
            Some(Memory::PerNode(megabytes)) => options.add("mem", megabytes),
            Some(Memory::PerCpu(megabytes)) => options.add("mem-per-cpu", megabytes),
            Some(Memory::PerGpu(megabytes)) => options.add("mem-per-gpu", megabytes),
            None => {}
        }
        options.add_gres(request, config);
        options.add_licences(request, config);
        options.add_names(request, trace, config);
        if request.is_held {
            options.words.push("--hold".into());
        }
        options
    }

    fn add(&mut self, option: &str, value: impl std::fmt::Display) {
        self.words.push(format!("--{option}={value}"));
    }

    fn add_list(&mut self, option: &str, items: &[String]) {
        if !items.is_empty() {
            self.add(option, items.join(","));
        }
    }

    fn lack(&mut self, kind: Lacking, name: &str) {
        self.changes.push(Change::Lacks(kind, name.into()));
    }

    fn memory(&mut self, request: &TraceRequest, config: &Config) -> Option<Memory> {
        let total = request.totals.get(&Resource::Memory)?;
        let asked = asked_size(request);
        let per_cpu = (total / u64::from(asked.cpus)).max(1);
        let per_node = (total / u64::from(asked.nodes)).max(1);
        let Some(nodes) = request.nodes else {
            return Some(Memory::PerCpu(per_cpu));
        };
        if request.totals_for.is_none() {
            return Some(Memory::PerNode(per_node));
        }
        let may_be_per_cpu = total == per_cpu * u64::from(asked.cpus);
        let is_default = config.settings.default_memory == Some(Memory::PerCpu(per_cpu));
        if may_be_per_cpu && is_default {
            return Some(Memory::PerCpu(per_cpu));
        }
        if nodes > asked.nodes {
            if config.kinds.iter().all(|kind| kind.memory_mb < per_node) {
                return Some(Memory::PerCpu(per_cpu));
            }
            let readings_differ = per_cpu.saturating_mul(request.cpus.into())
                != per_node.saturating_mul(nodes.into());
            if may_be_per_cpu && readings_differ && config.settings.select.tracks_memory {
                self.changes.push(Change::Guessed);
            }
        }
        Some(Memory::PerNode(per_node))
    }

    fn add_gres(&mut self, request: &TraceRequest, config: &Config) {
        let nodes = u64::from(request.nodes.unwrap_or(1));
        let mut per_node = Vec::new();
        let mut per_job = Vec::new();
        for (resource, recorded) in self.gres(request, config) {
            let Some((name, model)) = resource.as_gres() else {
                continue;
            };
            let model = model.map(|model| format!("{model}:")).unwrap_or_default();
            let total = self.total_held(&resource, recorded, request, config);
            let is_even = request.nodes.is_some() && total.is_multiple_of(nodes);
            if name == "gpu" && !is_even && total >= nodes {
                per_job.push(format!("{model}{total}"));
            } else {
                per_node.push(format!("{name}:{model}{}", total.div_ceil(nodes)));
            }
        }
        self.add_list("gres", &per_node);
        self.add_list("gpus", &per_job);
    }

    /// A record may have a GRES both with its type and without, and then counts it twice.
    fn gres(&mut self, request: &TraceRequest, config: &Config) -> Vec<(Resource, u64)> {
        let all = || request.totals.iter();
        let names = all().filter_map(|(resource, _)| Some(resource.as_gres()?.0));
        let mut wanted = Vec::new();
        for name in names.unique() {
            let untyped = Resource::gres(name, None);
            let mut typed = Vec::new();
            let mut typed_sum: u64 = 0;
            let mut types_exist = true;
            for (resource, amount) in all() {
                if let Some((own, Some(model))) = resource.as_gres()
                    && own == name
                {
                    typed.push((resource.clone(), amount));
                    typed_sum = typed_sum.saturating_add(amount);
                    if most_on_a_node(resource, config) == 0 {
                        types_exist = false;
                        self.lack(Lacking::Gres, &format!("{name}:{model}"));
                    }
                }
            }
            let total = request.totals.amount(&untyped).max(typed_sum);
            if types_exist && typed_sum == total {
                wanted.append(&mut typed);
            } else if name == "gpu" || most_on_a_node(&untyped, config) > 0 {
                // A job is refused for want of GPUs, rather than run without them.
                wanted.push((untyped, total));
            } else {
                self.lack(Lacking::Gres, name);
            }
        }
        wanted
    }

    /// A job that got more nodes than it asked for held more than its request shows, if it had
    /// asked for an amount on each node.
    fn total_held(
        &mut self,
        gres: &Resource,
        total: u64,
        request: &TraceRequest,
        config: &Config,
    ) -> u64 {
        let asked = u64::from(asked_size(request).nodes);
        let nodes = u64::from(request.nodes.unwrap_or(1));
        let may_be_per_node =
            total.is_multiple_of(asked) && total / asked <= most_on_a_node(gres, config);
        if nodes <= asked || !may_be_per_node {
            return total;
        }
        // A total for the whole job would have had to give each node at least one.
        if total >= nodes {
            self.changes.push(Change::Guessed);
        }
        (total / asked).saturating_mul(nodes)
    }

    fn add_licences(&mut self, request: &TraceRequest, config: &Config) {
        let mut wanted = Vec::new();
        for (resource, amount) in request.totals.iter() {
            let Resource::License(name) = resource else {
                continue;
            };
            if config.settings.licenses.iter().any(|it| *it.0 == **name) {
                wanted.push(format!("{name}:{amount}"));
            } else {
                self.lack(Lacking::Licence, name);
            }
        }
        self.add_list("licenses", &wanted);
    }

    fn add_names(&mut self, request: &TraceRequest, trace: &Trace, config: &Config) {
        let name = |index: Option<u32>| Some(trace.names[index? as usize].as_str());
        if let Some(list) = name(request.partition) {
            let mut found = Vec::new();
            for wanted in list.split(',') {
                if let Some(index) = config.partitions.iter().position(|it| it.name == wanted) {
                    self.partitions.push(index);
                    found.push(wanted.to_owned());
                }
            }
            if found.is_empty() {
                self.lack(Lacking::Partition, list);
            }
            self.add_list("partition", &found);
        }
        if let Some(qos) = name(request.qos) {
            if config.accounts.qos(qos).is_some() {
                self.add("qos", qos);
            } else {
                self.lack(Lacking::Qos, qos);
            }
        }
        if let Some(account) = name(request.account) {
            let accounts = &config.accounts.accounts;
            if !config.settings.enforce.associations || accounts.iter().any(|it| it.name == account)
            {
                self.add("account", account);
            } else {
                self.lack(Lacking::Account, account);
            }
        }
    }
}

fn with_enough_nodes(request: &TraceRequest, config: &Config) -> TraceRequest {
    let mut request = request.clone();
    let largest = config.kinds.iter().map(NodeKind::usable_cpus).max();
    if request.may_need_more_nodes
        && let (Some(nodes), Some(largest @ 1..)) = (request.nodes, largest)
    {
        request.nodes = Some(nodes.max(request.cpus.div_ceil(largest)));
    }
    request
}

/// The size that a request's totals are for.
fn asked_size(request: &TraceRequest) -> Size {
    request.totals_for.unwrap_or(Size {
        cpus: request.cpus,
        nodes: request.nodes.unwrap_or(1),
    })
}

fn most_on_a_node(gres: &Resource, config: &Config) -> u64 {
    let Some((name, model)) = gres.as_gres() else {
        return 0;
    };
    let on_node = |kind: &NodeKind| -> u64 {
        let gres = kind.gres.iter().filter(|gres| gres.name == name);
        gres.filter(|gres| model.is_none() || gres.model.as_deref() == model)
            .map(|gres| gres.count)
            .sum()
    };
    config.kinds.iter().map(on_node).max().unwrap_or(0)
}
