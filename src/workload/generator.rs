//! The `workload` of a scenario: what its jobs are.

use std::sync::Arc;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arrivals::{Arrivals, Bursts, DAY, Daily};
use super::feed::Feed;
use super::spec::{self, CANCELLED};
use crate::base::random::{self, Stream};
use crate::base::span::{Distribution, Span};
use crate::base::{Doubt, Exit, InputError, Time, User};
use crate::config::Config;
use crate::engine::Link;
use crate::protocol::Submission;
use crate::protocol::event::Event;
use crate::records::{JobSpec, TemplateId, Work};

const MAX_JOBS: u64 = 60_000_000;
const MAX_USERS: u32 = 100_000;
const MAX_STEPS: u32 = 40_000;

/// Generated load.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    /// How many submissions there are. An array is one.
    pub jobs: u64,
    /// The time from one submission to the next.
    #[serde(default)]
    pub arrival: Distribution,
    /// When the first of those times begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bursts: Option<Bursts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daily: Option<Daily>,
    /// Jobs belong at random to `user1`, `user2` and so on, instead of all to `user`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users: Option<u32>,
    pub mix: Vec<Kind>,
}

/// One kind of job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// Its share of the jobs, against the other kinds' weights. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// Options of `sbatch`, such as `-N2 --gres=gpu:1 --array=1-10 -t 60`.
    #[serde(default)]
    pub sbatch: String,
    /// Options of each step's `srun`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub srun: Option<String>,
    /// How many steps run, one after another. With none, the script does the work.
    #[serde(default)]
    pub steps: u32,
    /// The job's run time, which its steps share equally.
    pub runtime: Distribution,
    /// The chance that a job exits with 1 when its run time is up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fails: Option<f64>,
    /// The chance that its user cancels it then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancels: Option<f64>,
    /// Whose jobs these are, in place of the workload's users.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// What is wrong with a workload, and under which of its keys, such as `mix.2.sbatch`.
pub type Flaw = (String, InputError);

fn require(holds: bool, key: &str, rule: impl std::fmt::Display) -> Result<(), Flaw> {
    if holds {
        Ok(())
    } else {
        Err((
            key.into(),
            InputError::new(format!("`{key}` must be {rule}")),
        ))
    }
}

impl Workload {
    /// Submits the jobs from now on. The engine's driver must be a [`super::WorkDriver`].
    pub fn start(&self, link: &Link) -> Result<(), InputError> {
        let start = link.now() + self.start.unwrap_or_default().0;
        let clock = link.calendar().zoned(start);
        let time_of_day = f64::from(clock.hour()) * 3600.0 + f64::from(clock.minute()) * 60.0;
        let jobs = Jobs::new(self, link.config(), link.seed()).map_err(|(_, error)| error)?;
        let times = Arrivals::new(
            self.arrival,
            self.bursts,
            self.daily,
            time_of_day,
            link.seed(),
        );
        let arrivals = jobs.at(times, start).take(self.jobs as usize);
        link.spawn(submit_all(arrivals, link.clone()));
        Ok(())
    }

    pub fn check(&self, config: &Config) -> Result<(), Flaw> {
        Jobs::new(self, config, 0).map(drop)
    }

    fn check_numbers(&self) -> Result<(), Flaw> {
        require(
            self.jobs <= MAX_JOBS,
            "jobs",
            format_args!("at most {MAX_JOBS}"),
        )?;
        let users = self.users.unwrap_or(1);
        require(
            (1..=MAX_USERS).contains(&users),
            "users",
            format_args!("from 1 to {MAX_USERS}"),
        )?;
        require(
            self.bursts.is_none_or(|bursts| bursts.size > 0),
            "bursts.size",
            "at least 1",
        )?;
        let Some(daily) = self.daily else {
            return Ok(());
        };
        require(
            daily.peak.secs_f64() <= DAY,
            "daily.peak",
            "a time of day, such as 14h",
        )?;
        require(
            (1.0..=1e6).contains(&daily.ratio),
            "daily.ratio",
            "from 1 to 1000000",
        )
    }
}

async fn submit_all(arrivals: impl Iterator<Item = (Time, Submission)>, link: Link) {
    let mut feed = Feed::new(&link);
    let mut reported = FxHashSet::default();
    for (time, submission) in arrivals {
        let spec = submission.spec.clone();
        let answer = feed.submit_at(time, submission).await;
        let mut doubts: Vec<Doubt> = spec.options.doubts().collect();
        let line = &spec.submit_line;
        let left_out = match answer {
            Ok(Some(_)) => None,
            Ok(None) => Some("submits nothing".to_owned()),
            Err(error) => Some(format!("failed ({error})")),
        };
        if let Some(why) = left_out {
            doubts.push(Doubt::new(
                format!("the workload's `{line}` {why}, so such jobs are left out"),
                "change the workload or the cluster so that its jobs are accepted",
            ));
        }
        for doubt in doubts {
            if reported.insert(doubt.clone()) {
                link.emit(Event::Doubt(doubt));
            }
        }
    }
}

impl Kind {
    fn spec(&self, config: &Config) -> Result<JobSpec, Flaw> {
        let fails = self.fails.unwrap_or(0.0);
        let cancels = self.cancels.unwrap_or(0.0);
        require(
            (0.0..=1e12).contains(&self.weight.unwrap_or(1.0)),
            "weight",
            "from 0 to 1e12",
        )?;
        require(
            self.steps <= MAX_STEPS,
            "steps",
            format_args!("at most {MAX_STEPS}"),
        )?;
        require(
            self.steps > 0 || self.srun.is_none(),
            "steps",
            "at least 1 for `srun` to have an effect",
        )?;
        require(
            (0.0..=1.0).contains(&fails),
            "fails",
            "a chance from 0 to 1",
        )?;
        require(
            cancels >= 0.0 && fails + cancels <= 1.0,
            "cancels",
            "a chance from 0 to 1 less `fails`",
        )?;
        require(
            self.user.as_ref().is_none_or(|name| !name.is_empty()),
            "user",
            "a name",
        )?;
        let words = |key: &str, text: &str| {
            shlex::split(text)
                .ok_or_else(|| (key.to_owned(), InputError::new("a quote is never closed")))
        };
        let sbatch = words("sbatch", &self.sbatch)?;
        let srun = words("srun", self.srun.as_deref().unwrap_or(""))?;
        let job = spec::job(&sbatch, &srun, config).map_err(|error| ("sbatch".into(), error))?;
        if self.steps > 0 {
            spec::step(&job, &job.env, config).map_err(|error| ("srun".into(), error))?;
        }
        Ok(job)
    }

    fn work(&self, stream: &mut Stream) -> Work {
        let exit = match stream.random::<f64>() - self.fails.unwrap_or(0.0) {
            ..0.0 => Exit::Code(1),
            rest if rest < self.cancels.unwrap_or(0.0) => CANCELLED,
            _ => Exit::SUCCESS,
        };
        Work {
            duration: self.runtime.sample(stream),
            steps: self.steps,
            exit,
        }
    }
}

/// Draws what is submitted.
struct Jobs {
    mix: Vec<(Kind, JobSpec)>,
    weights: WeightedIndex<f64>,
    users: Option<u32>,
    /// By kind and user.
    specs: FxHashMap<(usize, u32), Arc<JobSpec>>,
    kind_stream: Stream,
    user_stream: Stream,
    work_stream: Stream,
}

impl Jobs {
    fn new(workload: &Workload, config: &Config, seed: u64) -> Result<Self, Flaw> {
        workload.check_numbers()?;
        let with_spec = |(index, kind): (usize, &Kind)| match kind.spec(config) {
            Ok(spec) => Ok((kind.clone(), spec)),
            Err((key, error)) => Err((format!("mix.{index}.{key}"), error)),
        };
        let weightless = |_| {
            (
                "mix".into(),
                InputError::new("`mix` needs a kind of job with a weight above 0"),
            )
        };
        Ok(Self {
            mix: workload
                .mix
                .iter()
                .enumerate()
                .map(with_spec)
                .collect::<Result<_, _>>()?,
            weights: WeightedIndex::new(workload.mix.iter().map(|kind| kind.weight.unwrap_or(1.0)))
                .map_err(weightless)?,
            users: workload.users,
            specs: FxHashMap::default(),
            kind_stream: random::stream(seed, "workload kinds", 0),
            user_stream: random::stream(seed, "workload users", 0),
            work_stream: random::stream(seed, "workload work", 0),
        })
    }

    fn at(mut self, mut times: Arrivals, start: Time) -> impl Iterator<Item = (Time, Submission)> {
        // The jobs of a burst share their time, kind and user.
        let mut left = 0;
        let mut time = start;
        let mut kind = 0;
        let mut user = 0;
        std::iter::repeat_with(move || {
            if left == 0 {
                let (seconds, size) = times.next();
                time = start + Span::clamped(seconds).0;
                left = size;
                kind = self.kind_stream.sample(&self.weights);
                user = self
                    .users
                    .map_or(0, |users| self.user_stream.random_range(0..users));
            }
            left -= 1;
            let work = self.mix[kind].0.work(&mut self.work_stream);
            (
                time,
                Submission {
                    spec: self.spec(kind, user),
                    work: Some(work),
                    time_limit: None,
                },
            )
        })
    }

    fn spec(&mut self, kind: usize, user: u32) -> Arc<JobSpec> {
        if let Some(spec) = self.specs.get(&(kind, user)) {
            return spec.clone();
        }
        let spec = Arc::new(JobSpec {
            template: Some(TemplateId(self.specs.len())),
            user: self.owner(kind, user),
            ..self.mix[kind].1.clone()
        });
        self.specs.insert((kind, user), spec.clone());
        spec
    }

    fn owner(&self, kind: usize, user: u32) -> Arc<User> {
        match (&self.mix[kind].0.user, self.users) {
            (Some(name), users) => {
                let first = self
                    .mix
                    .iter()
                    .position(|(kind, _)| kind.user.as_ref() == Some(name))
                    .unwrap_or(kind);
                spec::user(name, users.unwrap_or(0) as usize + first)
            }
            (None, Some(_)) => spec::user(&format!("user{}", user + 1), user as usize),
            (None, None) => Arc::default(),
        }
    }
}
