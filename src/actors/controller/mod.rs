//! `slurmctld`: it admits jobs, schedules them, and sees them off their nodes.

mod admin;
mod admission;
mod arrays;
mod attempt;
mod backfill;
mod dependencies;
mod easy;
mod ending;
mod health;
mod kill;
mod nodes;
mod partition_limits;
mod passes;
mod pending;
mod preemption;
mod reservations;
mod start;
mod steps;
mod submit;
mod suspension;
mod time_limits;
mod timers;
mod update;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::{JobId, NodeId, Time};
use crate::config::Settings;
use crate::protocol::event::JobEvent;
use crate::protocol::{
    Answer, ClientMessage, ControllerMessage, ControllerTimer, Outbox, Reply, Request,
};
use crate::records::{ClientId, Records};
use crate::release::Rule;
use crate::schedule::gang::Gang;
use crate::schedule::limits::Usage;
use crate::schedule::preempt::Victims;
use crate::schedule::{Ends, NodeRanges, Pool, Queue};

pub struct Controller {
    records: Rc<RefCell<Records>>,
    state: State,
    outbox: Outbox,
}

/// What the controller keeps beside its records: indexes into them, and what it is waiting for.
#[derive(Default)]
struct State {
    pool: Pool,
    queue: Queue,
    ends: Ends,
    victims: Victims,
    gang: Gang,
    usage: Usage,
    admitted: admission::Known,
    dependents: dependencies::Dependents,
    passes: passes::Passes,
    timers: timers::Timers,
    pings: health::Pings,
    next_id: u32,
    /// How many jobs have been given a priority under `priority/basic`.
    prioritised: u64,
    active: usize,
    /// Pending jobs by the time at which to look at them again.
    begins: BTreeSet<(Time, JobId)>,
    /// Running jobs by the time from which their `--signal` is due.
    warnings: BTreeSet<(Time, JobId)>,
    completing: BTreeMap<JobId, ending::Completing>,
    last_resent: Option<JobId>,
    /// Ended jobs, by the time at which they are forgotten.
    ended: VecDeque<(Time, JobId)>,
    /// How many of those have no record.
    unlisted: usize,
    /// When each waiting preemptor last picked its victims.
    preempting: FxHashMap<JobId, Time>,
    /// The nodes of each of `Records::reservations`.
    reserved: Vec<NodeRanges>,
    planned: Vec<NodeId>,
    bugs_met: Cell<u32>,
}

/// The controller while it handles one message.
struct Slurmctld<'a> {
    records: &'a mut Records,
    state: &'a mut State,
    outbox: &'a Outbox,
    settings: &'a Settings,
    now: Time,
}

impl Controller {
    pub fn new(records: Rc<RefCell<Records>>, outbox: Outbox) -> Self {
        let next_id = outbox.config().settings.first_job_id.max(1);
        let state = State {
            pool: Pool::new(&records.borrow()),
            next_id,
            ..State::default()
        };
        Self {
            records,
            state,
            outbox,
        }
    }
}

impl actix::Actor for Controller {
    type Context = actix::Context<Self>;
}

impl actix::Handler<ControllerMessage> for Controller {
    type Result = ();

    fn handle(&mut self, message: ControllerMessage, _: &mut Self::Context) {
        let (records, outbox) = (&mut *self.records.borrow_mut(), &self.outbox);
        let settings = &outbox.config().settings;
        Slurmctld {
            records,
            state: &mut self.state,
            outbox,
            settings,
            now: outbox.now(),
        }
        .handle(message);
    }
}

impl Slurmctld<'_> {
    fn handle(&mut self, message: ControllerMessage) {
        self.forget_old_jobs();
        self.expire_reservations();
        match message {
            ControllerMessage::Request(client, request) => {
                let answer = self.on_request(client, request);
                if let Some(client) = client {
                    self.outbox
                        .to_client(client, ClientMessage::Reply(answer.into()));
                }
            }
            ControllerMessage::StepStarted(step) => self.on_step_started(step),
            ControllerMessage::StepEnded {
                run,
                step,
                state,
                exit,
            } => self.on_step_ended(run, step, state, exit),
            ControllerMessage::StepsWaiting { run, waiting } => self.on_steps_waiting(run, waiting),
            ControllerMessage::Configured(run) => self.on_configured(run),
            ControllerMessage::PrologFailed { run, node } => self.on_prolog_failed(run, node),
            ControllerMessage::EpilogComplete { run, node, failed } => {
                self.on_epilog_complete(run, node, failed)
            }
            ControllerMessage::Health(health) => self.on_health(health),
            ControllerMessage::Timer(timer) => self.on_timer(timer),
        }
        self.drop_idle_timers();
    }

    fn on_request(&mut self, client: Option<ClientId>, request: Request) -> Answer {
        match request {
            Request::Read => Ok(Reply::Done),
            Request::Submit(submission) => self.on_submit(client, *submission),
            Request::Complete { job, exit } => self.on_complete(job, exit).map(|()| Reply::Done),
            Request::Kill(kill) => self.on_kill(&kill).map(|()| Reply::Done),
            Request::Admin(user, admin) => self.on_admin(&user, *admin),
        }
    }

    fn on_timer(&mut self, timer: ControllerTimer) {
        if !self.is_its_turn(timer) {
            return;
        }
        match timer {
            ControllerTimer::Schedule => self.schedule(false),
            ControllerTimer::FullSchedule => self.schedule(true),
            ControllerTimer::Backfill => self.backfill(),
            ControllerTimer::Limits => self.on_limit_tick(),
            ControllerTimer::Sweep => self.resend_terminations(),
            ControllerTimer::Slice => self.next_slice(),
            ControllerTimer::Gang => self.settle_gang(),
            ControllerTimer::Priorities => self.refresh_priorities(),
            ControllerTimer::Begin => self.on_begin_time(),
            ControllerTimer::Retry => self.schedule_now(),
        }
    }

    fn emit(&self, event: JobEvent) {
        self.outbox.emit(event);
    }

    fn has(&self, rule: &Rule) -> bool {
        self.outbox.has(rule)
    }

    /// Has the scheduler's index follow a change to a node's record.
    fn reindex(&mut self, node: NodeId) {
        self.state.pool.update(node, self.records);
    }
}
