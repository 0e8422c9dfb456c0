//! What `scontrol` does to jobs: holding, requeueing, suspending, updating, and waiting for them.

use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;

use super::super::view::{View, look, shown};
use super::super::{Outcome, Stop};
use super::Scontrol;
use super::job_fields::{self, Reader};
use super::update::{NO_CHANGES, Pair, unsupported};

use crate::base::{Bits, Errno, SlurmError, hostlist};
use crate::config::accounts::abbreviates;
use crate::protocol::{Admin, JobAction, JobUpdate};
use crate::records::{Job, JobRef, JobState};
use crate::release::rules;

fn is_hold_or_release(action: &JobAction) -> bool {
    matches!(
        action,
        JobAction::Hold | JobAction::UserHold | JobAction::Release
    )
}

fn refusal(state: JobState, action: &JobAction) -> Option<SlurmError> {
    match (action, state) {
        (JobAction::Suspend | JobAction::Resume | JobAction::Requeue, JobState::Pending) => {
            Some(Errno::JobPending.into())
        }
        (JobAction::Requeue | JobAction::RequeueHold, _) => None,
        (JobAction::Suspend | JobAction::Resume, _) => {
            state.has_ended().then_some(Errno::AlreadyDone.into())
        }
        _ => state.has_ended().then_some(Errno::JobFinished.into()),
    }
}

struct Failure {
    lines: String,
    /// An array has an answer for each task instead.
    error: Option<SlurmError>,
}

impl Scontrol<'_> {
    /// `words` are lists of ids or, for holding, releasing and updating, `Name=NAME`.
    pub(super) async fn act(&self, words: &[&str], action: JobAction) -> Outcome {
        let mut failures = Vec::new();
        for word in words {
            let ids: Vec<String> = match word.split_once('=') {
                Some((key, name)) if key.to_lowercase().ends_with("name") => {
                    self.ids_named(name, &action).await?
                }
                Some((key, state)) if key.eq_ignore_ascii_case("state") => {
                    return Err(self.args.not_emulated(&format!("`State={state}`")));
                }
                Some((_, list)) => hostlist::items(list).map(String::from).collect(),
                None => hostlist::items(word).map(String::from).collect(),
            };
            for id in ids {
                failures.extend(self.act_on(&id, &action).await.err());
            }
        }
        if failures.is_empty() {
            return Ok(());
        }
        if self.args.has(super::Opt::Quiet) {
            return Err(Stop::silently(1));
        }
        for failure in &failures {
            self.cx.error(&failure.lines);
        }
        match failures.pop().and_then(|failure| failure.error) {
            Some(error) if is_hold_or_release(&action) => {
                Err(self.failure("slurm_suspend", &error))
            }
            _ => Err(Stop::silently(1)),
        }
    }

    async fn ids_named(&self, name: &str, action: &JobAction) -> Outcome<Vec<String>> {
        let is_open = |job: &Job| {
            job.state == JobState::Pending || (job.state.is_active() && !is_hold_or_release(action))
        };
        let is_meant = |job: &Job| job.terms.name == name && is_open(job);
        let ids = |view: View| {
            Ok(view
                .records
                .jobs
                .select(is_meant)
                .iter()
                .map(|job| job.id.to_string())
                .collect())
        };
        look(self.cx, "slurm_load_jobs error", ids).await
    }

    async fn act_on(&self, id: &str, action: &JobAction) -> Result<(), Failure> {
        let of_job = |error: SlurmError| Failure {
            lines: format!("{error} for job {id}"),
            error: Some(error),
        };
        let job = JobRef::parse(id).ok_or_else(|| of_job(Errno::InvalidJobId.into()))?;
        let tasks = self.sort_tasks(&job, action);
        let error = self
            .ask(Admin::Job(job.clone(), action.clone()))
            .await
            .err();
        let Some(mut tasks) = tasks else {
            let is_suspension = matches!(action, JobAction::Suspend | JobAction::Resume);
            return match error {
                Some(error) if is_suspension && error.is(Errno::InvalidJobId) => {
                    Err(of_job(Errno::UnexpectedMessage.into()))
                }
                error => error.map(of_job).map_or(Ok(()), Err),
            };
        };
        if error.is_none() && tasks.keys().all(Option::is_none) {
            return Ok(());
        }
        if tasks.is_empty() {
            tasks.insert(None, job.tasks.unwrap_or_default());
        }
        let line = |(refusal, tasks): (Option<SlurmError>, Bits)| {
            let list = if self.cx.link.has(rules::ARRAY_ERRORS_HAVE_BRACKETS) {
                format!("[{tasks}]")
            } else {
                tasks.to_string()
            };
            format!(
                "{}_{list}: {}",
                job.id,
                shown(refusal.or(error.clone()), "No error")
            )
        };
        let lines = tasks
            .into_iter()
            .sorted_by_key(|(_, tasks)| tasks.first())
            .map(line)
            .join("\n");
        Err(Failure { lines, error: None })
    }

    /// The tasks that are meant, by the refusal that their state will earn them. `None` if the job is no array.
    fn sort_tasks(
        &self,
        wanted: &JobRef,
        action: &JobAction,
    ) -> Option<IndexMap<Option<SlurmError>, Bits>> {
        let records = self.cx.link.records();
        let array = records.arrays.get(&wanted.id)?;
        let mut groups = IndexMap::<_, Bits>::new();
        for job in records.find(wanted) {
            let own = job
                .array
                .and_then(|array| array.index)
                .map_or_else(|| array.pending.clone(), |index| Bits::from_iter([index]));
            let meant = wanted
                .tasks
                .as_ref()
                .map_or(own.clone(), |tasks| tasks.intersection(&own));
            groups
                .entry(refusal(job.state, action))
                .or_default()
                .insert_all(&meant);
        }
        Some(groups)
    }

    pub(super) async fn update_job(&self, pairs: &[Pair<'_>]) -> Outcome {
        let position = |name, least| {
            pairs
                .iter()
                .position(|pair| abbreviates(pair.key, name, least))
        };
        let subject = position("JobId", 3).or(position("JobName", 4));
        let mut jobs = String::new();
        let mut updates = Vec::new();
        for (at, pair) in pairs.iter().enumerate() {
            if Some(at) == subject {
                jobs = format!("{}={}", pair.key, pair.value);
            } else {
                updates.extend(self.read_update(pair)?);
            }
        }
        if updates.is_empty() {
            return Err(NO_CHANGES.into());
        }
        self.act(&[&jobs], JobAction::Update(updates)).await
    }

    /// `None` for a date that cannot be read, which `scontrol` reports and leaves out.
    fn read_update(&self, pair: &Pair<'_>) -> Outcome<Option<JobUpdate>> {
        // `TimeLimit+=5` is `TimeLimit=+5`.
        let key = pair.key.trim_end_matches(['+', '-']);
        let value = format!("{}{}", &pair.key[key.len()..], pair.value);
        let (name, reader) = job_fields::find(key).ok_or_else(|| unsupported(pair))?;
        let link = &self.cx.link;
        Ok(Some(match reader {
            Reader::Value(read) => read(&value)
                .ok_or_else(|| self.args.error(format!("Invalid {name} value: {value}")))?,
            Reader::Span(read) => {
                read(&value).ok_or_else(|| self.args.error(format!("Invalid {name} value")))?
            }
            Reader::Date(update) => {
                let Some(time) = link.calendar().parse_next(&value, link.now()) else {
                    self.cx
                        .error(&format!("Invalid time specification (pos=0): {value}"));
                    return Ok(None);
                };
                update(time)
            }
            Reader::NotEmulated => JobUpdate::NotEmulated(name),
            Reader::NotEmulatedBeforeStart => JobUpdate::NotEmulatedBeforeStart(name),
        }))
    }

    /// Waits while the job is pending or its nodes are being prepared.
    pub(super) async fn wait_for_job(&self, id: &str) -> Outcome {
        let job = JobRef::parse(id).ok_or(format!("Invalid job_id {id}"))?;
        let state = |view: View| {
            Ok(view
                .records
                .jobs
                .get(job.id)
                .map(|job| (job.state, job.configuring)))
        };
        loop {
            match look(self.cx, "slurm_load_jobs error", state).await? {
                Some((JobState::Running, false)) => {
                    break self
                        .cx
                        .error(&format!("scontrol: Nodes are ready for job {id}"));
                }
                Some((state, _)) if !state.has_ended() => {
                    self.cx.link.pause(Duration::from_secs(3)).await
                }
                _ => return Err(format!("scontrol: Job {id} no longer running").into()),
            }
        }
        Ok(())
    }

    /// `write batch_script JOB -`.
    pub(super) async fn write_script(&self, words: &[&str]) -> Outcome {
        let (true, [_, id, "-"]) = (abbreviates(words[0], "batch_script", 5), words) else {
            return Err(self
                .args
                .not_emulated("`write`, other than `write batch_script JOB -`,"));
        };
        self.print(|view| {
            let job = JobRef::parse(id).and_then(|job| view.records.find(&job).first().copied());
            let script = job.and_then(|job| job.spec.script.as_deref());
            let failure = || Stop {
                status: 0,
                ..format!("job script retrieval failed: {}", Errno::InvalidJobId).into()
            };
            script
                .map(|script| String::from_utf8_lossy(script).into_owned())
                .ok_or_else(failure)
        })
        .await
    }
}
