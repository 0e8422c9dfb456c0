//! `dryrack bind SCRIPT`: the steps of a job script, found by a dry run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::advice::advise;
use super::candidates::AddedOptions;
use super::experiment::words;
use super::placed::{Failure, Placed};
use super::trial::Trial;
use crate::base::{InputError, StepId};
use crate::config::Config;
use crate::explain::{DryRun, StepStory, Story};
use crate::records::{Run, StepSpec};
use crate::request::{self, Command};

#[derive(Default)]
pub struct ScriptTrials {
    /// For each `srun` in turn, its trial on each release.
    pub groups: Vec<Vec<Trial>>,
    pub files_read: Vec<PathBuf>,
}

pub fn run(
    path: &Path,
    options: &str,
    configs: &[Arc<Config>],
) -> Result<ScriptTrials, InputError> {
    let mut all = ScriptTrials::default();
    for config in configs {
        let mut dry_run = DryRun::new(path.into(), config.clone());
        dry_run.options = words(options)?;
        let mut story = dry_run.story()?;
        if story.steps.is_empty() && story.refusal.is_none() {
            // Only a whole run, which may take long, says why the job did not start.
            story = dry_run.run(|_| Ok(()))?.0.story;
        }
        for (index, trial) in trials(&story, path, options, config)?
            .into_iter()
            .enumerate()
        {
            match all.groups.get_mut(index) {
                Some(group) => group.push(trial),
                None => all.groups.push(vec![trial]),
            }
        }
        all.files_read.extend(story.files_read);
    }
    Ok(all)
}

fn trials(
    story: &Story,
    path: &Path,
    options: &str,
    config: &Arc<Config>,
) -> Result<Vec<Trial>, InputError> {
    let mut warnings = story.warnings.clone();
    warnings.extend(story.doubts.iter().map(ToString::to_string));
    let job = format!("{options} {}", path.display())
        .trim_start()
        .to_owned();
    let trial = |step: &str, line, outcome| Trial {
        release: config.release,
        job: Some(job.clone()),
        step: step.strip_prefix("srun").unwrap_or(step).trim().into(),
        line,
        warnings: warnings.clone(),
        outcome,
        advice: Vec::new(),
    };
    if let Some(refusal) = &story.refusal {
        return Ok(vec![trial("", None, Err(refused(refusal)))]);
    }
    let is_batch = |step: &&StepStory| {
        step.step
            .as_ref()
            .is_some_and(|step| step.id == StepId::Batch)
    };
    let mut trials = Vec::new();
    for told in story.steps.iter().filter(|step| !is_batch(step)) {
        let started = told
            .step
            .as_ref()
            .and_then(|step| Some((step, step.spec.as_ref()?, step.layout.clone()?)));
        let Some((step, spec, layout)) = started else {
            let never = || {
                Failure::Waits(
                    "The step never starts: `dryrack run` on the script says why.".into(),
                )
            };
            trials.push(trial(
                &told.command,
                told.line,
                Err(told.refusal.as_deref().map_or_else(never, refused)),
            ));
            continue;
        };
        let placed = Placed {
            config: config.clone(),
            job: step.run.clone(),
            shape: spec.options.shape.clone(),
            alone: !layout.exact,
            layout,
        };
        let mut trial = trial(&told.command, told.line, placed.launched());
        if let Ok(placed) = &trial.outcome {
            trial.advice = advise(placed, |added| retry(config, &step.run, spec, added));
        }
        trials.push(trial);
    }
    if trials.is_empty() && story.steps.is_empty() {
        let failure = Failure::job_does_not_start(&story.explanations);
        trials.push(trial("", None, Err(failure)));
    } else if trials.is_empty() {
        let fix =
            "to try one in its job, give the #SBATCH options to --job and those of srun to --step";
        return Err(InputError::new("the script runs no srun")
            .in_file(path)
            .with_fix(fix));
    }
    Ok(trials)
}

fn refused(text: &str) -> Failure {
    Failure::Refused(text.lines().map(Into::into).collect())
}

/// Places a step again in the same job, with more options.
fn retry(
    config: &Arc<Config>,
    job: &Arc<Run>,
    spec: &StepSpec,
    added: &AddedOptions,
) -> Option<Placed> {
    if !added.sbatch.is_empty() {
        return None;
    }
    let program = spec.options.operands.first()?;
    let typed = spec
        .submit_line
        .split(' ')
        .skip(1)
        .take_while(|word| word != program);
    let args: Vec<String> = typed.chain(added.srun.split(' ')).map(Into::into).collect();
    let options = request::parse(Command::Srun, &args, &spec.env, config).ok()?;
    let layout = job.allocation(config).place(&options.shape, &[]).ok()?;
    let placed = Placed {
        config: config.clone(),
        job: job.clone(),
        shape: options.shape,
        layout: Arc::new(layout),
        alone: true,
    };
    placed.launched().ok()
}
