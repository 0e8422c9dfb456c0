//! One job and one step, taken through the same options and placement as on a running cluster.

use std::sync::Arc;

use serde::Deserialize;

use super::advice::Cure;
use super::trial::{Failure, Job, Placed, Trial};
use crate::base::{Env, InputError, NodeId, SlurmError};
use crate::config::{Config, InitialState, Partition};
use crate::placement::job::{Demand, Resources, Stretch};
use crate::placement::step::{Layout, NotPlaced};
use crate::request::{self, Command, Options};
use crate::schedule::Constraint;

/// Each text holds the options of one `sbatch` or `srun`. A line of `--batch` has the same keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Experiment {
    /// Jobs that came first.
    pub busy: Vec<String>,
    /// `None` if `srun` makes a job of its own.
    pub job: Option<String>,
    /// Earlier steps of the job.
    pub finished: Vec<String>,
    pub running: Vec<String>,
    pub step: String,
}

pub fn words(text: &str) -> Result<Vec<String>, InputError> {
    shlex::split(text).ok_or_else(|| InputError::new(format!("unbalanced quotes in `{text}`")))
}

impl Experiment {
    pub fn with(&self, cure: &Cure) -> Self {
        let join = |options: &str, more: &str| format!("{options} {more}");
        match &self.job {
            Some(job) => Self {
                job: Some(join(job, &cure.sbatch)),
                step: join(&self.step, &cure.srun),
                ..self.clone()
            },
            None => Self {
                step: join(&join(&self.step, &cure.sbatch), &cure.srun),
                ..self.clone()
            },
        }
    }

    /// Fails if the options cannot be split into words, or if something that was to come first did not start.
    pub fn run(&self, config: &Arc<Config>) -> Result<Trial, InputError> {
        let mut bench = Bench {
            config,
            held: Vec::new(),
            warnings: Vec::new(),
        };
        let outcome = self.place(&mut bench)?;
        let (job, step) = (self.job.clone(), self.step.clone());
        Ok(Trial {
            release: config.release,
            job,
            step,
            line: None,
            warnings: bench.warnings,
            outcome,
            advice: Vec::new(),
        })
    }

    fn place(&self, bench: &mut Bench<'_>) -> Result<Result<Placed, Failure>, InputError> {
        let config = bench.config;
        let first = |flag: &str, text: &str, failure: Failure| {
            InputError::new(format!("{flag} `{text}` did not start: {failure}"))
        };
        for text in &self.busy {
            let job = bench
                .submit(Command::Sbatch, &words(text)?)
                .map_err(|failure| first("--busy", text, failure))?;
            bench.held.push(job);
        }
        let step = words(&self.step)?;
        let Some(job) = &self.job else {
            let job = bench.submit(Command::Srun, &step);
            return Ok(
                job.and_then(|job| Placed::new(config, &job, job.demand.shape.clone(), &[], 0))
            );
        };
        let job = match bench.submit(Command::Sbatch, &words(job)?) {
            Ok(job) => job,
            Err(failure) => return Ok(Err(failure)),
        };
        let env = job.environment(config);
        let (mut running, mut next_node): (Vec<Arc<Layout>>, _) = (Vec::new(), 0);
        for (flag, texts) in [("--finished", &self.finished), ("--running", &self.running)] {
            for text in texts {
                let shape = bench
                    .parse(Command::Srun, &words(text)?, &env)
                    .map(|options| options.shape);
                let placed =
                    shape.and_then(|shape| Placed::new(config, &job, shape, &running, next_node));
                let layout = placed.map_err(|failure| first(flag, text, failure))?.layout;
                next_node = layout.next_node;
                running.extend((flag == "--running").then_some(layout));
            }
        }
        let options = bench.parse(Command::Srun, &step, &env);
        Ok(options
            .and_then(|options| Placed::new(config, &job, options.shape, &running, next_node)))
    }
}

impl Job {
    /// The variables of the batch script that `srun` reads.
    pub fn environment(&self, config: &Config) -> Env {
        let mut env = Env::from([("SLURM_JOB_NUM_NODES".into(), self.nodes.len().to_string())]);
        self.demand.shape.export(Command::Sbatch, config, &mut env);
        self.demand.export_memory(&mut env);
        self.demand.export_counts(&mut env);
        env
    }
}

impl Placed {
    pub fn new(
        config: &Arc<Config>,
        job: &Job,
        shape: request::Shape,
        running: &[Arc<Layout>],
        next_node: u32,
    ) -> Result<Self, Failure> {
        let ledger: Vec<&Layout> = running.iter().map(Arc::as_ref).collect();
        let layout = job
            .allocation(config)
            .place_from(&shape, &ledger, next_node)
            .map_err(|refusal| match refusal {
                NotPlaced::Busy(shortage) => Failure::step_waits(shortage, !running.is_empty()),
                NotPlaced::Refused(error) => {
                    Failure::refused(Command::Srun, "Unable to create step: ", &error)
                }
                NotPlaced::Invalid(error) => Failure::refused(Command::Srun, "", &error),
            })?;
        Self {
            config: config.clone(),
            job: job.clone(),
            shape,
            layout: Arc::new(layout),
            alone: running.is_empty(),
        }
        .launched()
    }
}

/// A cluster, and the jobs that it has started.
struct Bench<'a> {
    config: &'a Arc<Config>,
    held: Vec<Job>,
    warnings: Vec<String>,
}

impl Bench<'_> {
    fn parse(&mut self, command: Command, args: &[String], env: &Env) -> Result<Options, Failure> {
        let name = command.name();
        let options = request::parse(command, args, env, self.config).map_err(|error| {
            Failure::Refused(
                error
                    .lines
                    .iter()
                    .map(|line| format!("{name}: {line}"))
                    .collect(),
            )
        })?;
        self.warnings.extend(
            options
                .notices
                .iter()
                .map(|notice| format!("{name}: {notice}")),
        );
        if !options.operands.is_empty() {
            self.warnings.push(format!(
                "`{}` is taken for the program of {name}, not for options",
                options.operands.join(" ")
            ));
        }
        Ok(options)
    }

    fn submit(&mut self, command: Command, args: &[String]) -> Result<Job, Failure> {
        let options = self.parse(command, args, &Env::new())?;
        let prefix = if command == Command::Srun {
            "Unable to allocate resources: "
        } else {
            "Batch job submission failed: "
        };
        let refused = |error: SlurmError| Failure::refused(command, prefix, &error);
        let mut failure = refused(SlurmError::BAD_PARTITION);
        for partition in self.partitions(&options).map_err(refused)? {
            let demand =
                Arc::new(Demand::new(&options.shape, partition, self.config).map_err(refused)?);
            let nodes = self.candidates(&options, partition).map_err(refused)?;
            if demand.over_memory_limit {
                failure = Failure::Waits(
                    "The job stays pending: its memory exceeds MaxMemPerNode.".into(),
                );
                continue;
            } else if let Some(job) = self.allocate(&demand, &nodes, &self.held) {
                return Ok(job);
            }
            let cpus: u64 = partition
                .nodes
                .iter()
                .map(|&node| u64::from(self.config.kind(node).cpus))
                .sum();
            failure = if demand.min_nodes as usize > partition.nodes.len()
                || u64::from(demand.min_cpus) > cpus
            {
                Failure::Waits(format!(
                    "The job stays pending: it asks for more than partition {} has.",
                    partition.name
                ))
            } else if self.allocate(&demand, &nodes, &[]).is_some() {
                Failure::Waits(
                    "The job waits for the resources of the jobs that came first.".into(),
                )
            } else {
                refused(SlurmError::BAD_NODE_CONFIG)
            };
        }
        Err(failure)
    }

    fn partitions(&self, options: &Options) -> Result<Vec<&'_ Partition>, SlurmError> {
        let all = &self.config.partitions;
        let named = |name: &str| {
            all.iter()
                .find(|partition| partition.name == name)
                .ok_or(SlurmError::BAD_PARTITION)
        };
        match &options.partition {
            Some(names) => names.split(',').map(named).collect(),
            None if self.config.settings.all_partitions => Ok(all.iter().collect()),
            None => {
                let default = all.iter().find(|partition| partition.default);
                Ok(vec![default.ok_or(SlurmError::of(
                    "No partition specified or system default partition",
                ))?])
            }
        }
    }

    /// The nodes that the job may have, each with whether it must.
    fn candidates(
        &self,
        options: &Options,
        partition: &Partition,
    ) -> Result<Vec<(NodeId, bool)>, SlurmError> {
        let config = self.config;
        let resolve = |list: &Option<String>| {
            list.as_deref()
                .map_or(Some(Vec::new()), |list| config.resolve(list))
                .ok_or(SlurmError::BAD_NODE_NAME)
        };
        let (named, excluded) = (
            resolve(&options.shape.nodelist)?,
            resolve(&options.shape.exclude)?,
        );
        let exists = |feature: &str| {
            config
                .nodes
                .iter()
                .any(|node| node.features.iter().any(|known| known == feature))
        };
        let parse = |text| {
            Constraint::parse(text, &exists).ok_or(SlurmError::of("Invalid feature specification"))
        };
        let constraint = options.constraint.as_deref().map(parse).transpose()?;
        if constraint
            .as_ref()
            .is_some_and(|constraint| !constraint.is_node_by_node())
        {
            let reason = "--constraint with brackets or counts is not emulated by `bind --job`: put it in a script";
            return Err(SlurmError::of(reason));
        }
        let among_named = options
            .shape
            .nodes
            .is_some_and(|(_, most)| options.shape.named_nodes() > most);
        let suits = |id: &NodeId| {
            let node = config.node(*id);
            node.state == InitialState::Idle
                && !excluded.contains(id)
                && (!among_named || named.contains(id))
                && constraint
                    .as_ref()
                    .is_none_or(|constraint| constraint.admits(&node.features))
        };
        let nodes: Vec<NodeId> = partition.nodes.iter().copied().filter(suits).collect();
        if named.iter().any(|node| nodes.binary_search(node).is_err()) {
            return Err(SlurmError::BAD_NODE_CONFIG);
        }
        Ok(nodes
            .into_iter()
            .map(|node| (node, !among_named && named.contains(&node)))
            .collect())
    }

    fn allocate(
        &self,
        demand: &Arc<Demand>,
        nodes: &[(NodeId, bool)],
        held: &[Job],
    ) -> Option<Job> {
        let config = self.config;
        let free = |node: NodeId| {
            let mut free = Resources::of(config.kind(node));
            let shares = held
                .iter()
                .filter_map(|job| Some(&job.shares[job.nodes.binary_search(&node).ok()?]));
            shares.for_each(|share| free.remove(&share.held));
            free
        };
        demand.attempts().iter().find_map(|&attempt| {
            let mut stretches = Vec::new();
            let mut last = None;
            for &(node, required) in nodes {
                let state = (config.node(node).kind, free(node));
                let offer = match last.take() {
                    Some((known, offer)) if known == state => offer,
                    _ => demand.offer(config.kind(node), &state.1, attempt),
                };
                last = Some((state, offer));
                match offer {
                    Some(offer) => stretches.push(Stretch {
                        first: node,
                        len: 1,
                        weight: config.node(node).weight,
                        offer,
                        required,
                    }),
                    None if required => return None,
                    None => {}
                }
            }
            let choice = demand.choose_in_order(&stretches)?;
            let states: Vec<Resources> = choice.nodes.iter().map(|&node| free(node)).collect();
            let views: Vec<_> = choice
                .nodes
                .iter()
                .map(|&node| config.kind(node))
                .zip(&states)
                .collect();
            let shares = demand.allocate_in_order(&views, &choice.order, attempt)?;
            Some(Job {
                demand: demand.clone(),
                nodes: choice.nodes,
                shares: shares.into(),
            })
        })
    }
}
