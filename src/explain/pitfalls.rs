//! The mistakes that people often make in job scripts, each with a cure that a second run has checked.

use itertools::Itertools;

use super::dry_run::{DryRun, Variation};
use super::problems::Trouble;
use super::story::{StepStory, Story};
use crate::records::{JobState, StepState};
use crate::request::Shape;
use crate::script::{Amendment, Place};
use crate::why::{Cure, Explanation, shortened};

/// A job inherits these from the job that submits it, and its `srun` takes them for its own options.
const INHERITED: [&str; 6] = [
    "SLURM_MEM_PER_CPU",
    "SLURM_MEM_PER_NODE",
    "SLURM_MEM_PER_GPU",
    "SLURM_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_NTASKS_PER_NODE",
];

fn subject(story: &Story, step: &StepStory) -> Option<String> {
    let line = story.line(step.place()?);
    Some(format!("`{}` on {line}", shortened(&step.command)))
}

fn explanation(subject: String, finding: String, change: String, result: String) -> Explanation {
    let result = format!("run again with this, {result}");
    Explanation {
        subject,
        finding,
        cures: vec![Cure { change, result }],
        ..Explanation::default()
    }
}

fn names_tasks(shape: &Shape) -> bool {
    let counts = [
        shape.tasks,
        shape.tasks_per_node,
        shape.tasks_per_socket,
        shape.tasks_per_core,
        shape.tasks_per_gpu,
    ];
    counts.iter().any(Option::is_some)
}

/// The steps whose own line can be given another option.
fn srun_steps(story: &Story) -> impl Iterator<Item = &StepStory> {
    let is_srun = |step: &&StepStory| step.call.as_ref().is_some_and(|call| !call.is_by_launcher);
    story.steps.iter().filter(is_srun)
}

impl DryRun {
    pub(super) fn explain_pitfalls(&self, story: &Story) -> Vec<Explanation> {
        let pitfalls = [
            Self::runs_twice,
            Self::inherits_a_variable,
            Self::lacks_path,
            Self::outlives_a_dead_task,
            Self::misses_its_warning,
        ];
        let found = pitfalls.iter().filter_map(|pitfall| pitfall(self, story));
        found.collect()
    }

    fn with_options(&self, place: &Place, options: &'static [&'static str]) -> Option<Story> {
        let place = place.clone();
        let variation = Variation {
            amendments: vec![Amendment { place, options }],
            ..Variation::default()
        };
        self.vary(variation).ok()
    }

    fn with_source(&self, source: String) -> Option<Story> {
        let variation = Variation {
            source: Some(source),
            ..Variation::default()
        };
        self.vary(variation).ok()
    }

    /// A job that asks for CPUs and no tasks may get more CPUs, and `srun` then fills them with tasks.
    fn runs_twice(&self, story: &Story) -> Option<Explanation> {
        let is_unasked = |story: &&StepStory| {
            let (Some(step), Some(spec)) = (&story.step, &story.spec) else {
                return false;
            };
            story.tasks > 1
                && step.run.nodes.len() == 1
                && !names_tasks(&spec.options.shape)
                && !names_tasks(&step.run.spec.options.shape)
                && spec.options.shape.gpus_per_task.is_none()
        };
        let step = srun_steps(story).find(is_unasked)?;
        let after = self.with_options(step.place()?, &["--ntasks=1"])?;
        let mut same_line = after.steps.iter().filter(|it| it.place() == step.place());
        if same_line.any(|it| it.tasks != 1) {
            return None;
        }
        Some(explanation(
            subject(story, step)?,
            format!(
                "runs its program {} times: nothing gives a number of tasks, and the job has CPUs for that many",
                step.tasks
            ),
            "if it is to run once, add --ntasks=1 to the srun".into(),
            "the step has one task".into(),
        ))
    }

    fn inherits_a_variable(&self, story: &Story) -> Option<Explanation> {
        let problems = story.problems();
        let mut refusals = problems
            .iter()
            .filter(|it| matches!(it.trouble, Trouble::Refused(_)));
        let (job, call) = refusals.find_map(|problem| {
            let job = story.job(problem.job?)?;
            let (_, call) = story.calls().find(|(pid, _)| *pid == job.spec.submit_pid)?;
            Some((job, call))
        })?;
        if call.place.file.file_name() != self.script.file_name() {
            return None;
        }
        for name in INHERITED {
            if !job.spec.env.contains_key(name) {
                continue;
            }
            let mut lines = self.source().ok()?.lines().map(str::to_owned).collect_vec();
            let line = lines.get_mut(call.place.line.checked_sub(1)?)?;
            line.insert_str(0, &format!("unset {name}; "));
            if self.with_source(lines.join("\n"))?.problems().is_empty() {
                return Some(explanation(
                    job.title(),
                    format!(
                        "inherits {name} from the job that submits it, and its srun is refused"
                    ),
                    format!(
                        "unset {name} before the sbatch on {}",
                        story.line(&call.place)
                    ),
                    "every job ends COMPLETED".into(),
                ));
            }
        }
        None
    }

    fn lacks_path(&self, story: &Story) -> Option<Explanation> {
        let unlaunched = story.evidence.failed_launches.first()?.pid;
        let step = srun_steps(story).find(|step| step.pid() == Some(unlaunched))?;
        if step.spec.as_ref()?.env.contains_key("PATH") {
            return None;
        }
        let after = self.with_options(step.place()?, &["--export=ALL"])?;
        let is_there = |pid| after.evidence.calls.get(pid).map(|call| &call.place) == step.place();
        let failed = &after.evidence.failed_launches;
        if failed.iter().any(|mishap| is_there(&mishap.pid)) {
            return None;
        }
        Some(explanation(
            subject(story, step)?,
            "has no PATH, since its own --export or that of its job leaves it out".into(),
            "give the srun --export=ALL, followed by any variables of its own".into(),
            "the program starts".into(),
        ))
    }

    fn outlives_a_dead_task(&self, story: &Story) -> Option<Explanation> {
        let has_timed_out = |story: &Story, step: &StepStory| {
            story
                .job(step.job)
                .is_some_and(|job| job.state == JobState::Timeout)
        };
        let is_held_up = |step: &&StepStory| {
            step.tasks > 1 && step.state != Some(StepState::Completed) && has_timed_out(story, step)
        };
        let step = srun_steps(story).filter(is_held_up).last()?;
        let after = self.with_options(step.place()?, &["--kill-on-bad-exit"])?;
        if has_timed_out(&after, step) {
            return None;
        }
        Some(explanation(
            subject(story, step)?,
            "has a task that fails, and its other tasks hold the job until its time limit".into(),
            "add --kill-on-bad-exit to the srun".into(),
            format!("the job {}", after.job(step.job)?.timed_outcome()),
        ))
    }

    fn misses_its_warning(&self, story: &Story) -> Option<Explanation> {
        let job = story.jobs.first()?;
        if job.state != JobState::Timeout || job.spec.options.signal?.batch_only {
            return None;
        }
        let edit = |line: &str| match line.split_once("--signal") {
            Some((before, after)) if line.starts_with("#SBATCH") => {
                format!(
                    "{before}--signal=B:{}",
                    after.trim_start_matches(['=', ' '])
                )
            }
            _ => line.to_owned(),
        };
        let after = self.with_source(self.source().ok()?.lines().map(edit).join("\n"))?;
        let cured = after.jobs.first()?;
        (cured.state != JobState::Timeout).then(|| {
            explanation(
                job.title(),
                "has its --signal sent to its steps, and so the script never hears of it".into(),
                "put B: before the signal in --signal".into(),
                format!("the job {}", cured.timed_outcome()),
            )
        })
    }
}
