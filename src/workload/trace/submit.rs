//! A trace's jobs as submissions to a cluster, which may not be the one that they ran on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Job, Request, Trace};
use crate::base::units::Limit;
use crate::base::{InputError, Time};
use crate::config::{Config, Memory, Policy};
use crate::engine::Link;
use crate::protocol::Submission;
use crate::protocol::event::Event;
use crate::records::{JobSpec, TemplateId, Work};
use crate::workload::{feed, spec};

/// The names that the cluster lacks, by what they name.
type Missing<'a> = BTreeMap<&'static str, BTreeSet<&'a str>>;

impl Trace {
    /// Submits each job at its time, to share its run time among `steps` steps. The engine's driver must be a
    /// `WorkDriver`.
    pub fn start(self, link: &Link, steps: u32) -> Result<(), InputError> {
        let specs = self.specs(link)?;
        let is_textbook = link.config().settings.scheduler.policy == Policy::Easy;
        let limit = move |seconds: u32| {
            let limit = Limit::Finite(Duration::from_secs(seconds.into()));
            if is_textbook {
                limit
            } else {
                limit.whole_minutes()
            }
        };
        let arrival = move |job: Job| {
            let work = Some(Work {
                duration: Duration::from_secs(job.seconds.into()),
                steps,
                exit: job.exit,
            });
            let spec = specs[job.request as usize].clone();
            (
                Time::from_secs(job.submit),
                Submission {
                    spec,
                    work,
                    time_limit: job.limit_seconds.map(limit),
                },
            )
        };
        feed::start(link, self.jobs.into_iter().map(arrival));
        Ok(())
    }

    /// One for each request.
    fn specs(&self, link: &Link) -> Result<Vec<Arc<JobSpec>>, InputError> {
        let (mut parsed, mut missing, mut specs) =
            (FxHashMap::default(), Missing::new(), Vec::new());
        for request in &self.requests {
            let words = self.options(request, link.config(), &mut missing);
            if !parsed.contains_key(&words) {
                parsed.insert(words.clone(), spec::job(&words, &[], link.config())?);
            }
            let user = request.user.map_or_else(Arc::default, |name| {
                spec::user(&self.login(name), name as usize)
            });
            specs.push(Arc::new(JobSpec {
                template: Some(TemplateId(specs.len())),
                user,
                ..parsed[&words].clone()
            }));
        }
        for (what, names) in missing {
            let more = if names.len() > 5 { ", ..." } else { "" };
            let names = names
                .iter()
                .take(5)
                .map(|name| name.escape_debug())
                .join(", ");
            link.emit(Event::Warning(format!(
                "the cluster has no {what} {names}{more}: those jobs take the default"
            )));
        }
        Ok(specs)
    }

    /// A user who is only a number is `user7`.
    fn login(&self, name: u32) -> String {
        let name = &self.names[name as usize];
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            format!("user{name}")
        } else {
            name.clone()
        }
    }

    fn options<'a>(
        &'a self,
        request: &Request,
        config: &Config,
        missing: &mut Missing<'a>,
    ) -> Vec<String> {
        let mut words = vec![format!("--ntasks={}", request.cpus)];
        words.extend(request.nodes.map(|nodes| format!("--nodes={nodes}")));
        words.extend(request.memory.map(|memory| match memory {
            Memory::PerNode(megabytes) => format!("--mem={megabytes}"),
            Memory::PerCpu(megabytes) => format!("--mem-per-cpu={megabytes}"),
            Memory::PerGpu(megabytes) => format!("--mem-per-gpu={megabytes}"),
        }));
        words.extend(
            (request.gpus_per_node > 0).then(|| format!("--gres=gpu:{}", request.gpus_per_node)),
        );
        let mut name =
            |what: &'static str, name: Option<u32>, exists: &dyn Fn(&str) -> bool| match name
                .map(|name| self.names[name as usize].as_str())
            {
                Some(name) if name.split(',').all(exists) => words.push(format!("--{what}={name}")),
                Some(name) => drop(missing.entry(what).or_default().insert(name)),
                None => {}
            };
        let (accounts, is_enforced) = (&config.accounts, config.settings.enforce.associations);
        name("partition", request.partition, &|name| {
            config.partitions.iter().any(|known| known.name == name)
        });
        name("qos", request.qos, &|name| accounts.qos(name).is_some());
        name("account", request.account, &|name| {
            !is_enforced || accounts.accounts.iter().any(|known| known.name == name)
        });
        words
    }
}
