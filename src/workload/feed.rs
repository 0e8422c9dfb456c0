//! Submits jobs one after another, as a script that calls `sbatch` would.

use std::time::Duration;

use crate::base::{Errno, JobId, SlurmError, Time};
use crate::engine::{Link, Port};
use crate::protocol::event::Event;
use crate::protocol::{ClientMessage, ControllerMessage, Reply, Request, Submission};

const RETRY_DELAY: Duration = Duration::from_secs(10);

pub struct Feed {
    link: Link,
    port: Port,
    has_met_full_queue: bool,
}

impl Feed {
    pub fn new(link: &Link) -> Self {
        Self {
            link: link.clone(),
            port: link.port(),
            has_met_full_queue: false,
        }
    }

    /// Waits for `due`, and then for room in the queue. `--test-only` gives no job.
    pub async fn submit_at(
        &mut self,
        due: Time,
        submission: Submission,
    ) -> Result<Option<JobId>, SlurmError> {
        if due > self.link.now() {
            self.link.sleep_until(due).await;
        }
        loop {
            match self.submit(submission.clone()).await {
                Ok(Reply::Submitted { job, .. }) => return Ok(Some(job)),
                Ok(_) => return Ok(None),
                Err(error) if error.is(Errno::Again) => {
                    self.report_full_queue(&submission, &error);
                    self.link.pause(RETRY_DELAY).await;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn submit(&self, submission: Submission) -> Result<Reply, SlurmError> {
        let request = Request::Submit(submission.into());
        let message = ControllerMessage::Request(Some(self.port.id()), request);
        self.link.to_controller(message);
        loop {
            if let ClientMessage::Reply(answer) = self.port.receive().await {
                return *answer;
            }
        }
    }

    fn report_full_queue(&mut self, submission: &Submission, error: &SlurmError) {
        if !self.has_met_full_queue {
            self.has_met_full_queue = true;
            let line = &submission.spec.submit_line;
            self.link.emit(Event::Warning(format!(
                "the workload's `{line}` failed ({error}): it is tried again, and later jobs wait"
            )));
        }
    }
}
