//! The controller alone. Its nodes report the end of a job at once, and no job ends by itself.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::parts::Parts;
use super::*;
use crate::base::{Calendar, Env, Errno, Exit, JobId, NodeId, Time, User};
use crate::config::{Config, Inline};
use crate::protocol::{
    Admin, Answer, ClientMessage, EventQueue, JobAction, Message, NodeAction, NodeMessage,
    NodeUpdate, Reply, Request, Submission,
};
use crate::records::{ClientId, Job, JobSpec, JobState, Reason, Scheduler};
use crate::release::Release;
use crate::request::{self, Command};

/// Two nodes of four cores.
const CONF: &str = "
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
Licenses=solver:2
NodeName=n[1-2]
PartitionName=low Nodes=ALL Default=YES
PartitionName=high Nodes=ALL PriorityTier=5
";

struct Lab {
    controller: Controller,
    queue: EventQueue,
    answer: Option<Answer>,
}

impl Lab {
    fn new(more_conf: &str) -> Self {
        let inline = Inline {
            conf: format!("{CONF}{more_conf}"),
            topology: Some("core:4 pu:1".into()),
            ..Inline::default()
        };
        let config = Arc::new(Config::inline(&inline, Path::new("."), Release::default()).unwrap());
        let queue = EventQueue::new(config.clone(), Calendar::default(), 0);
        let records = Rc::new(RefCell::new(Records::new(
            config,
            Calendar::default(),
            true,
        )));
        Self {
            controller: Controller::new(records, queue.outbox(), Audit::Off),
            queue,
            answer: None,
        }
    }

    fn now(&self) -> Time {
        self.controller.outbox.now()
    }

    fn check(&self) -> Result<(), String> {
        let checked = self
            .controller
            .parts
            .check(&self.controller.records.borrow(), self.now());
        checked.map_err(|fault| fault.to_string())
    }

    fn deliver(&mut self, message: Message) {
        match message {
            Message::Controller(message) => {
                self.controller.handle(message);
                self.check().unwrap();
            }
            Message::Node(node, NodeMessage::Terminate { run, .. }) => {
                self.queue
                    .outbox()
                    .to_controller(ControllerMessage::EpilogComplete {
                        run,
                        node,
                        failed: false,
                    });
            }
            Message::Client(_, ClientMessage::Reply(answer)) => self.answer = Some(*answer),
            _ => {}
        }
        while let Some(envelope) = self.queue.next_message() {
            self.deliver(envelope.message);
        }
    }

    fn wait(&mut self, seconds: u64) {
        let until = self.now() + Duration::from_secs(seconds);
        while self.queue.next_due().is_some_and(|due| due <= until) {
            let timer = self.queue.next_timer().unwrap();
            self.deliver(timer.message);
        }
        self.queue.advance_to(until);
    }

    fn ask(&mut self, request: Request) -> Answer {
        self.deliver(Message::Controller(ControllerMessage::Request(
            Some(ClientId(1)),
            request,
        )));
        self.answer.take().unwrap()
    }

    fn admin(&mut self, admin: Admin) -> Answer {
        self.ask(Request::Admin(Arc::new(User::new("root", 0)), admin.into()))
    }

    fn act(&mut self, job: JobId, action: JobAction) {
        self.admin(Admin::Job(job.into(), action)).unwrap();
    }

    /// Submits a job, and gives the scheduler a second.
    fn sbatch(&mut self, options: &str) -> JobId {
        let words: Vec<String> = options.split_whitespace().map(String::from).collect();
        let options = request::parse(
            Command::Sbatch,
            &words,
            &Env::new(),
            self.controller.outbox.config(),
        );
        let spec = JobSpec {
            options: options.ok().unwrap(),
            script: Some(b"#!/bin/sh\n"[..].into()),
            ..JobSpec::default()
        };
        let submission = Submission {
            spec: Arc::new(spec),
            work: None,
            time_limit: None,
        };
        let Ok(Reply::Submitted { job, .. }) = self.ask(Request::Submit(submission.into())) else {
            panic!("{words:?} was refused");
        };
        self.wait(1);
        job
    }

    fn complete(&mut self, job: JobId) {
        self.ask(Request::Complete {
            job,
            exit: Exit::SUCCESS,
        })
        .unwrap();
        self.wait(1);
    }

    fn job(&self, id: JobId) -> Job {
        self.controller.records.borrow().jobs[id].clone()
    }

    fn standing(&self, id: JobId) -> (JobState, Reason) {
        let job = self.job(id);
        (job.state, job.reason)
    }
}

const RUNNING: (JobState, Reason) = (JobState::Running, Reason::None);

fn pending(reason: Reason) -> (JobState, Reason) {
    (JobState::Pending, reason)
}

#[test]
fn the_first_job_without_room_closes_its_partition() {
    let mut lab = Lab::new("");
    let jobs = ["-N1 -n4", "-N2 -n8", "-n1"].map(|options| lab.sbatch(options));
    assert_eq!(
        jobs.map(|job| lab.standing(job)),
        [
            RUNNING,
            pending(Reason::Resources),
            pending(Reason::Priority)
        ]
    );
    lab.complete(jobs[0]);
    assert_eq!(lab.standing(jobs[1]), RUNNING);
    assert_eq!(lab.standing(jobs[2]), pending(Reason::Resources));
}

#[test]
fn backfill_starts_only_what_ends_before_the_blocked_job_is_due() {
    let mut lab = Lab::new("");
    let [running, blocked, long, short] =
        ["-N1 -n4 -t10", "-N2 -n8 -t10", "-n1 -t20", "-n1 -t5"].map(|options| lab.sbatch(options));
    lab.wait(30);
    assert_eq!(lab.job(blocked).start, lab.job(running).end);
    assert_eq!(lab.job(blocked).planned_nodes, [NodeId(0), NodeId(1)]);
    assert_eq!(lab.standing(long), pending(Reason::Priority));
    assert_eq!(lab.job(short).run.unwrap().scheduler, Scheduler::Backfill);
}

#[test]
fn backfill_cuts_a_limit_to_the_gap_down_to_time_min() {
    let mut lab = Lab::new("");
    let [_, _, fits, too_long] = [
        "-N1 -n4 -t10",
        "-N2 -n8 -t10",
        "-n1 -t60 --time-min=2",
        "-n1 -t60 --time-min=11",
    ]
    .map(|options| lab.sbatch(options));
    lab.wait(30);
    assert_eq!(
        lab.job(fits).time_limit.finite(),
        Some(Duration::from_mins(9))
    );
    assert_eq!(lab.job(too_long).state, JobState::Pending);
}

#[test]
fn the_builtin_scheduler_lets_no_job_pass() {
    let mut lab = Lab::new("SchedulerType=sched/builtin");
    let [_, _, short] =
        ["-N1 -n4 -t10", "-N2 -n8 -t10", "-n1 -t1"].map(|options| lab.sbatch(options));
    lab.wait(120);
    assert_eq!(lab.standing(short), pending(Reason::Priority));
}

#[test]
fn a_time_limit_strikes_at_the_next_tick() {
    let mut lab = Lab::new("");
    lab.wait(1);
    let job = lab.sbatch("-t1");
    lab.wait(100);
    assert_eq!(lab.standing(job), (JobState::Timeout, Reason::TimeLimit));
    assert_eq!(lab.job(job).end, Some(Time::from_secs(90)));
}

#[test]
fn time_spent_suspended_does_not_count_against_the_limit() {
    let mut lab = Lab::new("");
    let job = lab.sbatch("-t1");
    let end = lab.job(job).end.unwrap();
    lab.act(job, JobAction::Suspend);
    lab.wait(300);
    lab.act(job, JobAction::Resume);
    assert_eq!(lab.job(job).end, Some(end + Duration::from_secs(300)));
}

#[test]
fn a_licence_returns_when_its_job_ends() {
    let mut lab = Lab::new("");
    let [first, second] = ["-L solver:2", "-L solver"].map(|options| lab.sbatch(options));
    assert_eq!(lab.standing(second), pending(Reason::Licenses));
    lab.complete(first);
    assert_eq!(lab.standing(second), RUNNING);
}

#[test]
fn a_dependency_is_settled_by_the_outcome() {
    let mut lab = Lab::new("");
    let [first, ok, not_ok] =
        ["", "-d afterok:1", "-d afternotok:1"].map(|options| lab.sbatch(options));
    assert_eq!(lab.standing(ok), pending(Reason::Dependency));
    lab.complete(first);
    assert_eq!(lab.standing(ok), RUNNING);
    assert_eq!(
        lab.standing(not_ok),
        pending(Reason::DependencyNeverSatisfied)
    );
}

#[test]
fn a_higher_tier_takes_the_nodes_of_as_few_jobs_as_it_needs() {
    let mut lab = Lab::new("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL");
    let jobs = ["-n4", "-n4", "-n4 -p high"].map(|options| lab.sbatch(options));
    assert_eq!(
        jobs.map(|job| lab.job(job).state),
        [JobState::Preempted, JobState::Running, JobState::Running]
    );
}

/// As Slurm 22.05.8 shows it, for each way in which a held job can come back.
#[test]
fn a_hold_outlasts_a_requeue_and_is_shown() {
    let node_fails = |lab: &mut Lab, job| {
        let update = NodeUpdate {
            nodes: lab.job(job).nodes().into(),
            state: Some(NodeAction::Down),
            reason: Some("x".into()),
            ..NodeUpdate::default()
        };
        lab.admin(Admin::Nodes(update)).unwrap();
    };
    let ways: [fn(&mut Lab, JobId); 3] = [
        |lab, job| lab.act(job, JobAction::Requeue),
        node_fails,
        |lab, job| {
            lab.complete(job);
            lab.act(job, JobAction::Requeue);
        },
    ];
    for requeue in ways {
        for (hold, reason) in [
            (JobAction::Hold, Reason::JobHeldAdmin),
            (JobAction::UserHold, Reason::JobHeldUser),
        ] {
            let mut lab = Lab::new("");
            let job = lab.sbatch("");
            lab.act(job, hold);
            requeue(&mut lab, job);
            lab.wait(600);
            assert_eq!(lab.standing(job), pending(reason));
            lab.act(job, JobAction::Release);
            lab.wait(1);
            assert_eq!(lab.standing(job), RUNNING);
        }
    }
}

#[test]
fn a_partition_can_be_deleted_once_its_jobs_have_ended() {
    let mut lab = Lab::new("");
    let [low, high] = ["-p low", "-p high"].map(|options| lab.sbatch(options));
    let delete = Admin::DeletePartition("low".into());
    assert!(
        lab.admin(delete.clone())
            .unwrap_err()
            .is(Errno::PartitionInUse)
    );
    lab.complete(low);
    lab.admin(delete).unwrap();
    let names = [low, high].map(|job| {
        lab.controller
            .records
            .borrow()
            .partition_names(&lab.job(job))
    });
    assert_eq!(names, ["low", "high"]);
    let requeue = Admin::Job(low.into(), JobAction::Requeue);
    assert!(lab.admin(requeue).unwrap_err().is(Errno::Disabled));
}

/// A cluster with a job in every part: running, queued, dependent, deferred and in an array.
fn busy_lab() -> Lab {
    let mut lab = Lab::new(
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nAccountingStorageEnforce=limits",
    );
    for options in [
        "-n4 -t5 -L solver",
        "-n4 -t3",
        "-n4 -t1",
        "-d afterany:1 -t1",
        "-b now+500 -t1",
        "-a 1-3 -n4 -t1",
    ] {
        lab.sbatch(options);
    }
    lab
}

#[test]
fn parts_that_are_rebuilt_from_the_records_carry_on_alike() {
    let [mut kept, mut rebuilt] = [busy_lab(), busy_lab()];
    let settings = &rebuilt.controller.outbox.config().settings;
    let timing = sched::plugin(settings).timing(settings);
    let parts = Parts::rebuild(&rebuilt.controller.records.borrow(), timing, rebuilt.now());
    rebuilt.controller.parts = parts;
    let histories = [&mut kept, &mut rebuilt].map(|lab| {
        lab.wait(3600);
        lab.ask(Request::Read).unwrap();
        let records = lab.controller.records.borrow();
        let rows = records.history.iter().flatten();
        Vec::from_iter(rows.map(|(run, job)| (*run, job.start, job.end, job.nodes().to_vec())))
    });
    assert_eq!(histories[0].len(), 8);
    assert_eq!(histories[0], histories[1]);
}

#[test]
fn the_check_names_the_part_that_a_stray_change_leaves_behind() {
    type Corruption = fn(&mut Records);
    let cases: [(Corruption, &str); 9] = [
        (
            |records| records.jobs[JobId(2)].state = JobState::Failed,
            "active jobs",
        ),
        (|records| records.jobs[JobId(3)].priority = 0, "holds"),
        (|records| records.jobs[JobId(3)].priority = 7, "queue"),
        (
            |records| records.jobs[JobId(5)].begin = Some(Time::from_secs(100)),
            "begin times",
        ),
        (
            |records| records.jobs[JobId(4)].dependencies.open[0].job = JobId(2),
            "dependents",
        ),
        (
            |records| records.jobs[JobId(1)].end = Some(Time::from_secs(999)),
            "pool",
        ),
        (|records| records.nodes[0].jobs.clear(), "a node's jobs"),
        (
            |records| records.arrays.get_mut(&JobId(6)).unwrap().active = 1,
            "array",
        ),
        (
            |records| {
                records.licenses = crate::records::Licenses::new(&records.config.settings.licenses)
            },
            "licences",
        ),
    ];
    for (corrupt, part) in cases {
        let lab = busy_lab();
        corrupt(&mut lab.controller.records.borrow_mut());
        let fault = lab.check().unwrap_err();
        assert!(fault.contains(part), "{part}: {fault}");
    }
}
