//! A fault whose settings have been checked, with their defaults worked in.

use std::time::Duration;

use itertools::Itertools;

use super::kind::{Kind, Rpc, Scope, Setting};
use super::settings::{Name, Settings, Trigger, resolve};
use crate::base::{Errno, InputError, NodeId, Signal, SlurmError, StepId};
use crate::config::Config;

/// The commands that talk to the controller or to accounting.
const COMMANDS: [&str; 9] = [
    "sbatch", "srun", "salloc", "squeue", "sinfo", "sacct", "scontrol", "scancel", "sacctmgr",
];

/// How long a node takes to reboot, unless the fault says.
const BOOT_TIME: Duration = Duration::from_secs(120);

/// `{slow_extern: {nodes: n1, delay: 5m}}`, or a kind's name alone. Only [`Fault::new`] makes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    checked: Box<Checked>,
}

#[derive(Clone, Debug, PartialEq)]
struct Checked {
    harm: Harm,
    selector: Selector,
    timing: Timing,
    /// Logs and shrunk scenarios repeat a fault in its author's words.
    written: Settings,
}

/// What a fault does where it strikes.
#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    /// Its kind says all: something hangs, is lost or is repeated.
    OfItsKind,
    Delay(Duration),
    /// A prolog or epilog exits with this status.
    ExitStatus(u8),
    Error(SlurmError),
    NodeDown {
        reason: String,
    },
    Reboot,
    LoseGpu(u32),
    KillTask(Signal),
    OutOfMemory,
}

/// What a fault can strike. Each `None` leaves all.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    /// A host list.
    pub nodes: Option<String>,
    pub sample: Option<Sample>,
    pub job: Option<Name>,
    pub step: Option<StepId>,
    pub rank: Option<u32>,
    pub message: Option<Rpc>,
    pub command: Option<&'static str>,
    pub probability: Option<f64>,
    /// How often it strikes at most.
    pub times: Option<u32>,
}

/// How many of the nodes are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sample {
    Count(u32),
    Percent(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub when: Option<Trigger>,
    pub after: Option<Duration>,
    /// `None` lasts until it is healed.
    pub duration: Option<Duration>,
}

fn refuse<T>(kind: Kind, cause: &str, fix: &str) -> Result<T, InputError> {
    Err(InputError::new(format!("`{kind}` {cause}")).with_fix(fix))
}

fn require(holds: bool, rule: &str) -> Result<(), InputError> {
    if holds {
        Ok(())
    } else {
        Err(InputError::new(rule))
    }
}

impl Harm {
    fn read(kind: Kind, settings: &Settings) -> Result<Self, InputError> {
        let one_line = |text: &str| {
            let is_fit = !text.trim().is_empty() && !text.contains(char::is_control);
            require(is_fit, "`reason` and `error` must be one line of text")
        };
        Ok(match kind {
            Kind::FailingProlog | Kind::FailingEpilog => {
                let status = settings.exit.unwrap_or(1);
                require(status != 0, "`exit` must be from 1 to 255")?;
                Self::ExitStatus(status)
            }
            Kind::FailingCommands => match &settings.error {
                Some(text) => {
                    one_line(text)?;
                    Self::Error(SlurmError::parse(text))
                }
                None => Self::Error(Errno::SocketTimeout.into()),
            },
            Kind::NodeDown => {
                let reason = settings.reason.as_deref().unwrap_or("injected fault");
                one_line(reason)?;
                Self::NodeDown {
                    reason: reason.into(),
                }
            }
            Kind::Reboot => Self::Reboot,
            Kind::LostGpu => Self::LoseGpu(settings.gpu.unwrap_or(0)),
            Kind::KillTask => {
                let signal = match &settings.signal {
                    Some(Name(name)) => Signal::parse(name).filter(|signal| signal.is_fatal()),
                    None => Some(Signal::KILL),
                };
                let rule = "`signal` must be one that ends a process, such as KILL or SEGV";
                Self::KillTask(signal.ok_or_else(|| InputError::new(rule))?)
            }
            Kind::OutOfMemory => Self::OutOfMemory,
            kind if kind.takes(Setting::Delay) => match settings.delay {
                Some(delay) => Self::Delay(delay.into()),
                None => return refuse(kind, "needs a `delay`", "add, say, `delay: 5m`"),
            },
            _ => Self::OfItsKind,
        })
    }
}

impl Sample {
    fn read(settings: &Settings) -> Result<Option<Self>, InputError> {
        match (settings.count, settings.percent) {
            (Some(_), Some(_)) => Err(InputError::new("give `count` or `percent`, not both")),
            (Some(count), None) => {
                require(count > 0, "`count` must be at least 1")?;
                Ok(Some(Self::Count(count)))
            }
            (None, Some(percent)) => {
                require(
                    (0.0..=100.0).contains(&percent),
                    "`percent` must be from 0 to 100",
                )?;
                Ok(Some(Self::Percent(percent)))
            }
            (None, None) => Ok(None),
        }
    }

    /// A share is rounded up.
    pub fn of(self, nodes: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Percent(percent) => (percent * nodes as f64 / 100.0).ceil() as usize,
        }
    }
}

impl Selector {
    fn read(settings: &Settings) -> Result<Self, InputError> {
        let sample = Sample::read(settings)?;
        require(settings.times != Some(0), "`times` must be at least 1")?;
        let is_chance = |chance: f64| (0.0..=1.0).contains(&chance);
        require(
            settings.probability.is_none_or(is_chance),
            "`probability` must be from 0 to 1",
        )?;
        let step = settings.step.as_ref().map(|Name(name)| {
            let rule = "`step` must be batch, extern, interactive or a number";
            StepId::parse(name).ok_or_else(|| InputError::new(rule))
        });
        let command = settings.command.as_deref().map(|name| {
            let known = COMMANDS.into_iter().find(|known| *known == name);
            known.ok_or_else(|| InputError::unknown("command", name, COMMANDS))
        });
        Ok(Self {
            nodes: settings.nodes.clone(),
            sample,
            job: settings.job.clone(),
            step: step.transpose()?,
            rank: settings.rank,
            message: settings.message,
            command: command.transpose()?,
            probability: settings.probability,
            times: settings.times,
        })
    }
}

impl Timing {
    fn read(kind: Kind, settings: &Settings) -> Self {
        let usual = (kind == Kind::Reboot).then_some(BOOT_TIME);
        Self {
            when: settings.when,
            after: settings.after.map(Into::into),
            duration: settings.duration.map(Into::into).or(usual),
        }
    }
}

impl Fault {
    pub fn new(kind: Kind, settings: Settings) -> Result<Self, InputError> {
        if let Some(extra) = settings.given().find(|&setting| !kind.takes(setting)) {
            let fix = format!("it takes {}", kind.settings().join(", "));
            return refuse(kind, &format!("has no setting `{extra}`"), &fix);
        }
        let checked = Box::new(Checked {
            selector: Selector::read(&settings)?,
            harm: Harm::read(kind, &settings)?,
            timing: Timing::read(kind, &settings),
            written: settings,
        });
        let fault = Self { kind, checked };
        fault.check_selector()?;
        Ok(fault)
    }

    pub fn harm(&self) -> &Harm {
        &self.checked.harm
    }

    pub fn selector(&self) -> &Selector {
        &self.checked.selector
    }

    pub fn timing(&self) -> Timing {
        self.checked.timing
    }

    /// What it was made from.
    pub fn settings(&self) -> &Settings {
        &self.checked.written
    }

    /// Refuses settings that are valid alone, but would do nothing or too much together.
    fn check_selector(&self) -> Result<(), InputError> {
        let kind = self.kind;
        let selector = self.selector();
        let has_trigger = self.timing().when.is_some();
        let narrows_nodes = selector.nodes.is_some()
            || selector.sample.is_some()
            || selector.job.is_some()
            || selector.probability.is_some()
            || has_trigger;
        if kind.scope() == Scope::Nodes && !narrows_nodes {
            let fix = "give `nodes`, `count`, `percent` or `job`; `nodes: ALL` is all";
            return refuse(kind, "needs to know which nodes", fix);
        }
        let meets_no_job = matches!(kind.scope(), Scope::Commands | Scope::Cluster);
        if meets_no_job && selector.job.is_some() && !has_trigger {
            let fix = "add `when: job_start`, or remove `job`";
            return refuse(kind, "meets no job, so `job` only serves `when`", fix);
        }
        if kind == Kind::DuplicateMessages && selector.message == Some(Rpc::Launch) {
            let cause = "cannot repeat a launch, whose credential serves once";
            return refuse(kind, cause, "name another `message`");
        }
        if selector.step == Some(StepId::Extern) && kind != Kind::Unkillable {
            let fix = "use `slow_extern` or `hung_extern`";
            return refuse(kind, "acts on tasks, and the extern step has none", fix);
        }
        Ok(())
    }

    /// Refuses a fault that names what this cluster lacks.
    pub fn check(&self, config: &Config) -> Result<(), InputError> {
        let nodes = self.candidates(config)?.len();
        let needs_extern = matches!(self.kind, Kind::SlowExtern | Kind::HungExtern)
            || self.selector().step == Some(StepId::Extern);
        if needs_extern && !config.settings.contain {
            let cause = "needs an extern step, and this cluster's jobs have none";
            return refuse(self.kind, cause, "add PrologFlags=Contain to slurm.conf");
        }
        if self.kind == Kind::SlowControllerProlog && config.settings.prolog_slurmctld.is_none() {
            return Err(InputError::new("this cluster's controller has no prolog")
                .with_fix("add PrologSlurmctld=PATH to slurm.conf"));
        }
        if let Harm::LoseGpu(gpu) = self.harm()
            && nodes == 0
        {
            let cause = format!("none of those nodes has a GPU {gpu}");
            return Err(InputError::new(cause).with_fix("GPUs count from 0"));
        }
        if let Some(Sample::Count(count)) = self.selector().sample
            && count as usize > nodes
        {
            let cause = format!("`count` is {count}, but there are only {nodes} such nodes");
            return Err(InputError::new(cause).with_fix("lower it"));
        }
        Ok(())
    }

    /// The nodes that `count` and `percent` draw from, in ascending order.
    pub fn candidates(&self, config: &Config) -> Result<Vec<NodeId>, InputError> {
        let mut nodes = resolve(self.selector().nodes.as_deref().unwrap_or("ALL"), config)?;
        if let Harm::LoseGpu(gpu) = *self.harm() {
            nodes.retain(|&node| config.kind(node).gpus.len() > gpu as usize);
        }
        Ok(nodes)
    }

    /// The nodes that faults of a kind can strike, or why this cluster can have none.
    pub fn nodes_for(kind: Kind, config: &Config) -> Result<Vec<NodeId>, InputError> {
        let widest = Settings {
            nodes: kind.takes(Setting::Nodes).then(|| "ALL".into()),
            delay: kind.takes(Setting::Delay).then(Default::default),
            ..Settings::default()
        };
        let fault = Self::new(kind, widest)?;
        fault.check(config)?;
        fault.candidates(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(yaml: &str) -> Fault {
        serde_yaml::from_str(yaml).unwrap()
    }

    #[test]
    fn defaults_are_worked_in_but_not_written_back() {
        let prolog = fault("failing_prolog");
        assert_eq!(*prolog.harm(), Harm::ExitStatus(1));
        assert_eq!(prolog.to_string(), "failing_prolog");
        let reboot = fault("{reboot: {percent: 10}}");
        assert_eq!(reboot.timing().duration, Some(BOOT_TIME));
        assert_eq!(
            reboot.selector().sample.map(|sample| sample.of(11)),
            Some(2)
        );
    }

    #[test]
    fn a_fault_is_written_in_its_authors_words() {
        let kill = fault("{kill_task: {signal: sigsegv, step: 3}}");
        assert_eq!(*kill.harm(), Harm::KillTask(Signal::parse("11").unwrap()));
        assert_eq!(kill.selector().step, Some(StepId::Numbered(3)));
        assert_eq!(kill.to_string(), "kill_task step=3 signal=sigsegv");
    }
}
