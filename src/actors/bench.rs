//! A test bench for one actor: a real allocation to work on, and the queues that the actor writes
//! to.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::controller::{Audit, Controller};
use crate::base::{Calendar, Env, StepId, Time};
use crate::config::{Config, Inline};
use crate::protocol::{
    ControllerMessage, EventQueue, JobMessage, Message, Outbox, Payload, Request, Submission,
};
use crate::records::{ClientId, JobSpec, Records, Run, Step, StepSpec};
use crate::release::Release;
use crate::request::{self, Command, Options};

const CLUSTER: &str = "
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
PrologFlags=Contain
KillWait=30
NodeName=n[1-2] Sockets=1 CoresPerSocket=2 ThreadsPerCore=1
PartitionName=all Nodes=ALL Default=YES
";

pub const CLIENT: ClientId = ClientId(1);

pub struct Bench {
    queue: EventQueue,
    /// A batch job with both cores of both nodes.
    pub run: Arc<Run>,
}

impl Bench {
    pub fn new() -> Self {
        let inline = Inline {
            conf: CLUSTER.into(),
            ..Inline::default()
        };
        let config = Arc::new(Config::inline(&inline, Path::new(""), Release::default()).unwrap());
        Self {
            run: allocate(&config),
            queue: EventQueue::new(config, Calendar::default(), 0),
        }
    }

    pub fn outbox(&self) -> Outbox {
        self.queue.outbox()
    }

    /// The messages since the last call.
    pub fn sent(&self) -> Vec<Message> {
        std::iter::from_fn(|| Some(self.queue.next_message()?.message)).collect()
    }

    /// Moves the clock to the next timer.
    pub fn next_timer(&self) -> Option<(Time, Message)> {
        let message = self.queue.next_timer()?.message;
        Some((self.outbox().now(), message))
    }

    pub fn srun(&self, words: &str) -> Arc<StepSpec> {
        Arc::new(StepSpec {
            options: options(
                Command::Srun,
                &format!("{words} true"),
                self.outbox().config(),
            ),
            ..StepSpec::default()
        })
    }

    /// The first node's part of a step with two tasks on each node.
    pub fn payload(&self, number: u32) -> Payload {
        let outbox = self.outbox();
        let spec = self.srun("-N2 -n4");
        let layout = self
            .run
            .allocation(outbox.config())
            .place(&spec.options.shape, &[]);
        let step = Step {
            run: self.run.clone(),
            id: StepId::Numbered(number),
            spec: Some(spec),
            layout: Some(Arc::new(layout.unwrap())),
            client: Some(CLIENT),
            work: None,
        };
        Payload {
            step: Arc::new(step),
            place: 0,
        }
    }
}

fn options(command: Command, words: &str, config: &Config) -> Options {
    let words = shlex::split(words).unwrap();
    request::parse(command, &words, &Env::new(), config).unwrap()
}

/// Has a controller of its own start the job.
fn allocate(config: &Arc<Config>) -> Arc<Run> {
    let queue = EventQueue::new(config.clone(), Calendar::default(), 0);
    let records = Records::new(config.clone(), Calendar::default(), false);
    let mut controller =
        Controller::new(Rc::new(RefCell::new(records)), queue.outbox(), Audit::Off);
    let spec = JobSpec {
        options: options(Command::Sbatch, "-N2 -n4", config),
        script: Some(b"#!/bin/sh\n".as_slice().into()),
        ..JobSpec::default()
    };
    let submission = Submission {
        spec: Arc::new(spec),
        work: None,
        time_limit: None,
    };
    controller.handle(ControllerMessage::Request(
        None,
        Request::Submit(Box::new(submission)),
    ));
    loop {
        let envelope = queue.next_message().or_else(|| queue.next_timer());
        match envelope.expect("the job starts").message {
            Message::Job(_, JobMessage::Start(run)) => return run,
            Message::Controller(message) => controller.handle(message),
            _ => {}
        }
    }
}

/// Asserts that the actor has sent exactly these messages since it was last asked.
macro_rules! assert_sent {
    ($bench:expr $(, $message:pat)* $(,)?) => {{
        let sent = $bench.sent();
        assert!(matches!(sent.as_slice(), [$($message),*]), "{sent:#?}");
    }};
}
pub(super) use assert_sent;
