//! What a problem owes to the cluster of a dry run, which is empty and may not be the user's own.

use itertools::Itertools;

use super::dry_run::{DryRun, Variation};
use super::problems::Problem;
use super::story::Story;
use crate::base::Doubt;
use crate::records::JobSpec;

/// `sbatch` itself refuses these options if they name what the cluster lacks.
const CHECKED_BY_CLIENT: [&str; 4] = ["--gres", "--gpus", "--cluster", " -M"];

pub fn doubt_of_cluster(dry_run: &DryRun, story: &Story, problem: &Problem) -> Option<Doubt> {
    let is_built_in = dry_run.config.sources.is_empty();
    let built_in = Doubt::new(
        "this is dryrack's small built-in cluster, and yours may have what the script asks for",
        "give your site's Slurm folder with --cluster",
    );
    if problem.place.is_some() {
        return (is_built_in && rests_on_node_size(story, problem)).then_some(built_in);
    }
    let Some(JobSpec { options, .. }) = turned_away(story, problem) else {
        return (is_built_in && rests_on_names(dry_run, story)).then_some(built_in);
    };
    if options.dependency.is_some() || (options.reservation.is_some() && !is_built_in) {
        return Some(Doubt::new(
            "a dry run starts with no other jobs and no reservations, and the script names one",
            "leave out --dependency and --reservation, or make what they name in a scenario's timeline",
        ));
    }
    let is_held = options.hold && story.refusal.is_none();
    (is_built_in && !is_held).then_some(built_in)
}

/// A setting or an option that is not emulated may change which jobs the controller takes and starts.
pub fn may_rest_on_gap(story: &Story, problem: &Problem) -> bool {
    story.doubts.len() > story.evidence.own_doubts && turned_away(story, problem).is_some()
}

/// The job that a problem is about, if the controller refused it or never started it.
fn turned_away<'a>(story: &'a Story, problem: &Problem) -> Option<&'a JobSpec> {
    let pending = story.jobs.iter().filter(|job| job.start.is_none());
    let mut specs = story.refused.iter().chain(pending.map(|job| &job.spec));
    Some(specs.find(|spec| spec.submit_pid == problem.pid)?)
}

/// Whether a step was refused in a job of whole nodes.
fn rests_on_node_size(story: &Story, problem: &Problem) -> bool {
    let mut refused = story.steps.iter().filter(|step| step.refusal.is_some());
    let job = problem.job.and_then(|job| story.job(job));
    job.is_some_and(|job| job.spec.options.shape.exclusive)
        && refused.any(|step| step.pid() == Some(problem.pid))
}

/// Whether `sbatch` refused the script for naming a resource or a cluster. A name is bad only where
/// the cluster lacks it, so the script is tried without those lines.
fn rests_on_names(dry_run: &DryRun, story: &Story) -> bool {
    let (Some(_), Ok(source)) = (&story.refusal, dry_run.source()) else {
        return false;
    };
    let names_one = |line: &str| {
        line.starts_with("#SBATCH") && CHECKED_BY_CLIENT.iter().any(|option| line.contains(option))
    };
    let mut kept = source.split('\n').filter(|line| !names_one(line));
    let variation = Variation {
        source: Some(kept.join("\n")),
        ..Variation::default()
    };
    source.lines().any(names_one)
        && dry_run
            .vary(variation)
            .is_ok_and(|other| other.refusal != story.refusal)
}
