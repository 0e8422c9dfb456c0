//! Notices when a job comes under a setting of `sacctmgr` that is stored and not enforced.

use rustc_hash::FxHashSet;

use crate::base::Time;
use crate::engine::Engine;
use crate::protocol::event::{Event, JobEvent};
use crate::schedule::limits;

/// Emits each doubt once. Settings may change while a job waits, so its start is looked at too.
pub(super) fn watch(engine: &mut Engine) {
    let link = engine.link().clone();
    let mut said = FxHashSet::default();
    engine.observe(move |_: Time, event: &Event| {
        let id = match event {
            Event::Job(JobEvent::Submitted { job, .. }) => *job,
            Event::Job(JobEvent::Started { run, .. }) => run.id.job,
            _ => return,
        };
        let records = link.records();
        if records.accounts.has_unenforced()
            && let Some(job) = records.jobs.get(id)
        {
            for doubt in limits::doubts(job, &records) {
                if said.insert(doubt.clone()) {
                    link.emit(Event::Doubt(doubt));
                }
            }
        }
    });
}
