//! One job and one step, after the jobs and steps that are to come first.

use std::sync::Arc;

use serde::Deserialize;

use super::advice::advise;
use super::candidates::AddedOptions;
use super::cluster::{Cluster, Tasks};
use super::placed::{Failure, Placed};
use super::trial::Trial;
use crate::base::{Env, InputError};
use crate::config::Config;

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
    fn with(&self, added: &AddedOptions) -> Self {
        let join = |options: &str, more: &str| format!("{options} {more}");
        match &self.job {
            Some(job) => Self {
                job: Some(join(job, &added.sbatch)),
                step: join(&self.step, &added.srun),
                ..self.clone()
            },
            None => Self {
                step: join(&join(&self.step, &added.sbatch), &added.srun),
                ..self.clone()
            },
        }
    }

    /// Fails if the options cannot be split into words, or if something that was to come first did
    /// not start.
    pub fn run(&self, config: &Arc<Config>) -> Result<Trial, InputError> {
        let mut cluster = Cluster::new(config);
        let outcome = self.place(&mut cluster)?;
        Ok(Trial {
            release: config.release,
            job: self.job.clone(),
            step: self.step.clone(),
            line: None,
            warnings: cluster.warnings(),
            outcome,
            advice: Vec::new(),
        })
    }

    /// The same, with advice on what is wrong with the placement.
    pub fn run_and_advise(&self, config: &Arc<Config>) -> Result<Trial, InputError> {
        let mut trial = self.run(config)?;
        if let Ok(placed) = &trial.outcome {
            trial.advice = advise(placed, |added| {
                self.with(added).run(config).ok()?.outcome.ok()
            });
        }
        Ok(trial)
    }

    fn place(&self, cluster: &mut Cluster) -> Result<Result<Placed, Failure>, InputError> {
        let not_started = |flag: &str, text: &str, failure: Failure| {
            InputError::new(format!("{flag} `{text}` did not start: {failure}"))
        };
        for text in &self.busy {
            cluster
                .sbatch(words(text)?)
                .map_err(|failure| not_started("--busy", text, failure))?;
        }
        let step = words(&self.step)?;
        let Some(job) = &self.job else {
            return Ok(cluster.srun(step, &Env::new(), Tasks::KeepRunning));
        };
        let env = match cluster.sbatch(words(job)?) {
            Ok(env) => env,
            Err(failure) => return Ok(Err(failure)),
        };
        let earlier_steps = [
            ("--finished", &self.finished, Tasks::Finish),
            ("--running", &self.running, Tasks::KeepRunning),
        ];
        for (flag, texts, tasks) in earlier_steps {
            for text in texts {
                cluster
                    .srun(words(text)?, &env, tasks)
                    .map_err(|failure| not_started(flag, text, failure))?;
            }
        }
        Ok(cluster.srun(step, &env, Tasks::KeepRunning))
    }
}
