//! The task that submits jobs as they arrive.

use std::time::Duration;

use rustc_hash::FxHashSet;

use crate::base::{Errno, SlurmError, Time};
use crate::engine::{Link, Port};
use crate::protocol::event::Event;
use crate::protocol::{ClientMessage, ControllerMessage, Request, Submission};

const RETRY_DELAY: Duration = Duration::from_secs(10);

/// `arrivals` are in order of time.
pub fn start(link: &Link, arrivals: impl Iterator<Item = (Time, Submission)> + 'static) {
    link.spawn(feed(link.clone(), arrivals));
}

async fn feed(link: Link, arrivals: impl Iterator<Item = (Time, Submission)>) {
    let port = link.port();
    let mut reported = FxHashSet::default();
    for (time, submission) in arrivals {
        if time > link.now() {
            link.sleep_until(time).await;
        }
        while let Some(error) = submit(&link, &port, submission.clone()).await {
            // A full queue passes; anything else is against the job.
            let passes = error.is(Errno::Again);
            if reported.insert(error.reason.clone()) {
                let line = &submission.spec.submit_line;
                let sequel = if passes {
                    "it is tried again, and later jobs wait"
                } else {
                    "such jobs are left out"
                };
                link.emit(Event::Warning(format!(
                    "the workload's `{line}` failed ({error}): {sequel}"
                )));
            }
            if !passes {
                break;
            }
            link.pause(RETRY_DELAY).await;
        }
    }
}

async fn submit(link: &Link, port: &Port, submission: Submission) -> Option<SlurmError> {
    link.to_controller(ControllerMessage::Request(
        Some(port.id()),
        Request::Submit(submission.into()),
    ));
    loop {
        if let ClientMessage::Reply(answer) = port.receive().await {
            return answer.err();
        }
    }
}
