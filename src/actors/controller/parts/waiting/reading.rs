//! Which dependencies the controller accepts.

use rustc_hash::FxHashSet;

use crate::base::{Errno, JobId};
use crate::records::{Condition, Dependencies, Records};
use crate::release::rules;

/// `own` is the job that is to have them, if it exists already.
pub fn read_dependencies(
    text: &str,
    own: Option<JobId>,
    records: &Records,
) -> Result<Dependencies, Errno> {
    if text
        .split([',', '?'])
        .any(|part| part.starts_with("expand:"))
    {
        return Err(Errno::NotSupported);
    }
    let is_mixed = text.contains(',') && text.contains('?');
    if is_mixed
        && records
            .config
            .release
            .has(rules::MIXED_DEPENDENCY_SEPARATORS_REFUSED)
    {
        return Err(Errno::Dependency);
    }
    let mut dependencies = Dependencies::parse(text).ok_or(Errno::Dependency)?;
    for dependency in &mut dependencies.open {
        if dependency.condition == Condition::Singleton {
            continue;
        }
        let array = records
            .arrays
            .get(&dependency.job)
            .filter(|array| array.records > 0);
        dependency.whole_array = array.is_some() && dependency.task.is_none();
        let is_known = match (array, dependency.task) {
            (Some(array), Some(task)) => array.indices.contains(task),
            (Some(_), None) => true,
            (None, _) => records.jobs.get(dependency.job).is_some(),
        };
        let needs_outcome = matches!(
            dependency.condition,
            Condition::AfterOk | Condition::AfterNotOk
        );
        let must_be_known = needs_outcome
            && records
                .config
                .release
                .has(rules::UNKNOWN_DEPENDENCY_REFUSED);
        if dependency.job == JobId(0) || (must_be_known && !is_known) {
            return Err(Errno::Dependency);
        }
    }
    if own.is_some_and(|own| leads_to(&dependencies, own, records)) {
        return Err(Errno::CircularDependency);
    }
    Ok(dependencies)
}

fn leads_to(dependencies: &Dependencies, target: JobId, records: &Records) -> bool {
    let mut to_visit: Vec<JobId> = dependencies.open.iter().map(|it| it.job).collect();
    let mut seen = FxHashSet::default();
    while let Some(id) = to_visit.pop() {
        if let Some(job) = records.jobs.get(id)
            && seen.insert(id)
        {
            to_visit.extend(job.dependencies.open.iter().map(|it| it.job));
        }
    }
    seen.contains(&target)
}
