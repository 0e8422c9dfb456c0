//! Notices when a run meets a setting that is not emulated.

mod accounts;

use crate::base::{Doubt, Time};
use crate::config::Treatment;
use crate::engine::Engine;
use crate::protocol::event::{Event, JobEvent};

/// Makes the engine emit an [`Event::Doubt`] the first time that its run meets each gap of its configuration.
pub fn watch(engine: &mut Engine) {
    accounts::watch(engine);
    let link = engine.link().clone();
    let survey = link.config().survey.iter();
    let mut unmet: Vec<Doubt> = survey
        .filter(|setting| setting.treatment == Treatment::NotEmulated)
        .filter_map(|setting| setting.warning())
        .map(|what| Doubt::new(what, "remove the setting from a copy of the cluster"))
        .collect();
    if unmet.is_empty() {
        return;
    }
    engine.observe(move |_: Time, event: &Event| {
        if let Event::Job(JobEvent::Submitted { .. } | JobEvent::Refused { .. }) = event {
            for doubt in unmet.drain(..) {
                link.emit(Event::Doubt(doubt));
            }
        }
    });
}
