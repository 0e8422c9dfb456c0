//! A job's arrival.

use std::sync::Arc;

use super::super::life::job;
use super::super::parts::{Cx, Parts, read_array, read_dependencies, time_limit_in};
use super::super::sched;
use crate::base::{Errno, SlurmError, Time};
use crate::protocol::event::JobEvent;
use crate::protocol::{Answer, Reply, Submission};
use crate::records::{Array, ArrayPlace, ClientId, Dependencies, Job, Reason, Role, Terms};
use crate::release::rules;
use crate::schedule::limits::Subject;

pub fn on_submit(
    parts: &mut Parts,
    cx: &mut Cx,
    client: Option<ClientId>,
    submission: &Submission,
) -> Answer {
    let (mut record, array) = match admit(parts, cx, submission) {
        Ok(admitted) => admitted,
        Err(error) => {
            cx.emit(JobEvent::Refused {
                spec: submission.spec.clone(),
                error: error.clone(),
            });
            return Err(error);
        }
    };
    if submission.spec.options.test_only {
        return sched::predict(parts, cx, &record);
    }
    let id = record.id;
    if record.is_batch() {
        register(parts, cx, record, array);
        parts.scheduler.run_after_submission(cx);
    } else {
        record.client = client;
        register(parts, cx, record, array);
        sched::try_on_arrival(parts, cx, id);
    }
    let pending = cx.records.jobs.get(id).is_some_and(|job| job.run.is_none());
    Ok(Reply::Submitted { job: id, pending })
}

/// The checks are in the order in which Slurm finds fault, as the transcript `sched-refusals` shows.
fn admit(
    parts: &mut Parts,
    cx: &mut Cx,
    submission: &Submission,
) -> Result<(Job, Option<Array>), SlurmError> {
    let spec = &submission.spec;
    let options = &spec.options;
    let user = spec.user.name.as_str();
    let array = match &options.array {
        Some(text) => {
            Some(read_array(text, cx.settings.max_array_size).ok_or(Errno::InvalidArray)?)
        }
        None => None,
    };
    let tasks = array.as_ref().map_or(1, |array| array.unfinished);
    let most = cx.settings.max_job_count;
    if parts.jobs.count(&cx.records) + tasks as usize > most as usize {
        return Err(Errno::Again.with_detail(format!("MaxJobCount ({most}) is reached")));
    }
    let terms = terms_of(parts, cx, submission)?;
    if options.nice < 0 && cx.records.role(&spec.user) < Role::Operator {
        return Err(Errno::InvalidNice.into());
    }
    parts.admission.check_access(cx, spec, &terms)?;
    parts
        .admission
        .check_partitions(&terms, user, parts.nodes.pool(), &cx.records)?;
    if cx.settings.enforce.limits {
        check_policy(parts, cx, &terms, user, tasks)?;
    }
    let date = |text: &Option<String>| cx.records.calendar.parse_next(text.as_deref()?, cx.now);
    let begin = date(&options.begin);
    let deadline = date(&options.deadline);
    if let Some(deadline) = deadline {
        check_deadline(cx, &terms, begin.unwrap_or(cx.now), deadline)?;
    }

    // From here on a refusal uses up an id, as in Slurm.
    let id = parts.jobs.next_id(cx);
    parts
        .reservations
        .check_access(&terms, &spec.user, &cx.records)?;
    let dependencies = match &options.dependency {
        Some(text) => read_dependencies(text, None, &cx.records)?,
        None => Dependencies::default(),
    };
    if !options.hold {
        let pool = parts.nodes.pool_mut();
        parts
            .admission
            .check_shape(&terms, user, pool, &cx.records)?;
        parts.reservations.check_room(&terms, pool, &cx.records)?;
    }
    let record = Job {
        work: submission.work,
        array: array.is_some().then_some(ArrayPlace { id, index: None }),
        time_limit: time_limit_in(&terms, user, terms.first_class(), &cx.records),
        dependencies,
        begin,
        deadline,
        ..Job::new(id, spec.clone(), terms, cx.now)
    };
    Ok((record, array))
}

fn terms_of(
    parts: &mut Parts,
    cx: &mut Cx,
    submission: &Submission,
) -> Result<Arc<Terms>, SlurmError> {
    let spec = &submission.spec;
    let mut terms = match parts.admission.known_terms(spec) {
        Some(terms) => terms,
        None => {
            parts.accounting.add_user_if_new(cx, &spec.user.name);
            parts.admission.read_terms(cx, spec, parts.nodes.pool())?
        }
    };
    if submission.time_limit.is_some() && terms.time_limit != submission.time_limit {
        Arc::make_mut(&mut terms).time_limit = submission.time_limit;
    }
    Ok(terms)
}

/// Refuses one job too many, and a job that is too large where the limit says to refuse it.
fn check_policy(
    parts: &Parts,
    cx: &Cx,
    terms: &Terms,
    user: &str,
    tasks: u32,
) -> Result<(), SlurmError> {
    let class = terms.first_class();
    let subject = Subject {
        terms,
        user,
        partition: class.partition,
    };
    if let Some(hit) = parts
        .accounting
        .usage()
        .over_submitted(&subject, &cx.records, tasks)
    {
        return Err(Errno::AccountingPolicy.with_detail(hit.to_string()));
    }
    let time = time_limit_in(terms, user, class, &cx.records);
    if let Some(large) = subject.too_large(
        &cx.records,
        &subject.asked(&cx.records, &class.demand),
        time,
    ) && large.is_refused
    {
        return Err(Errno::AccountingPolicy.with_detail(large.hit.to_string()));
    }
    Ok(())
}

fn check_deadline(cx: &Cx, terms: &Terms, begin: Time, deadline: Time) -> Result<(), Errno> {
    let is_past = deadline.secs() < cx.now.secs() || deadline == Time::ZERO;
    let is_hopeless = begin.secs() > terms.latest_start(deadline).secs();
    if is_past || (is_hopeless && cx.has(rules::HOPELESS_DEADLINE_REFUSED)) {
        return Err(Errno::InvalidTimeLimit);
    }
    Ok(())
}

fn register(parts: &mut Parts, cx: &mut Cx, mut record: Job, array: Option<Array>) {
    let id = record.id;
    let options = &record.spec.options;
    if options.hold || options.priority == Some(0) {
        record.reason = Reason::JobHeldUser;
        record.hold = Some(Reason::JobHeldUser);
    } else if let Some(priority) = options.priority
        && cx.records.role(&record.spec.user) >= Role::Operator
    {
        record.priority = priority;
        record.priority_is_fixed = true;
    } else {
        record.priority = parts.jobs.fresh_priority(cx, &record);
    }
    cx.emit(JobEvent::Submitted {
        job: id,
        spec: record.spec.clone(),
        priority: record.priority,
        array: array.is_some(),
        tasks: array.as_ref().map_or(1, |array| array.unfinished),
    });
    if let Some(reason) = record.hold.clone() {
        cx.emit(JobEvent::Held { job: id, reason });
    }
    parts.add_job(cx, record, array);
    job::watch_dependencies(parts, cx, id);
    job::consider(parts, cx, id);
}
