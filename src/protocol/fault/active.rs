//! The faults that are in force, and what they strike.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::kind::{Kind, Rpc};
use super::value::{Fault, Harm};
use crate::base::random::Stream;
use crate::base::{Bits, JobId, NodeId, StepId};
use crate::protocol::{Envelope, StepKey};
use crate::records::{Run, Step};

/// Faults are numbered from 1 as they begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct FaultId(pub u32);

/// What a fault may strike.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub node: Option<NodeId>,
    pub job: Option<JobId>,
    pub step: Option<StepId>,
    pub message: Option<Rpc>,
    pub command: Option<&'static str>,
}

impl From<NodeId> for Subject {
    fn from(node: NodeId) -> Self {
        Self {
            node: Some(node),
            ..Self::default()
        }
    }
}

impl From<StepKey> for Subject {
    fn from(key: StepKey) -> Self {
        Self {
            job: Some(key.run.job),
            step: Some(key.step),
            ..key.node.into()
        }
    }
}

/// A fault that has struck.
#[derive(Clone, Debug)]
pub struct Hit {
    pub id: FaultId,
    pub fault: Arc<Fault>,
}

impl Hit {
    pub fn delay(&self) -> Duration {
        match *self.fault.harm() {
            Harm::Delay(delay) => delay,
            _ => Duration::ZERO,
        }
    }

    pub fn exit_status(&self) -> u8 {
        match *self.fault.harm() {
            Harm::ExitStatus(status) => status,
            _ => 0,
        }
    }
}

pub struct Active {
    pub id: FaultId,
    pub fault: Arc<Fault>,
    /// `None` for a fault that is not on nodes.
    pub nodes: Option<Bits>,
    /// The jobs that `job` has stood for so far, or `None` if it strikes any.
    pub jobs: Option<FxHashSet<JobId>>,
    /// The chance of each strike, and the stream that it is drawn from.
    pub chance: Option<(f64, Stream)>,
    pub strikes: u32,
    /// The messages that wait for its end.
    pub parked: Vec<Envelope>,
}

impl Active {
    pub fn covers(&self, node: NodeId) -> bool {
        self.nodes
            .as_ref()
            .is_some_and(|nodes| nodes.contains(node.0))
    }

    fn is_spent(&self) -> bool {
        let times = self.fault.selector().times;
        times.is_some_and(|times| self.strikes >= times)
    }

    fn selects(&self, subject: &Subject) -> bool {
        let selector = self.fault.selector();
        let is_its_step = match selector.step {
            Some(step) => subject.step == Some(step),
            None if self.fault.kind == Kind::Unkillable => subject.step != Some(StepId::Extern),
            None => true,
        };
        let is_its_node = self.nodes.is_none() || subject.node.is_some_and(|it| self.covers(it));
        let is_its_job = match &self.jobs {
            Some(jobs) => subject.job.is_some_and(|job| jobs.contains(&job)),
            None => true,
        };
        is_its_step
            && is_its_node
            && is_its_job
            && (selector.message.is_none() || selector.message == subject.message)
            && (selector.command.is_none() || selector.command == subject.command)
    }

    /// A chance is drawn only for what the fault selects, so other work leaves its draws alone.
    fn draw(&mut self, subject: &Subject) -> bool {
        if self.is_spent() || !self.selects(subject) {
            return false;
        }
        match &mut self.chance {
            Some((chance, stream)) => stream.random_bool(*chance),
            None => true,
        }
    }

    fn may_stop_pings(&self) -> bool {
        let message = self.fault.selector().message;
        match self.fault.kind {
            Kind::SilentNode | Kind::CutOff | Kind::Reboot => true,
            Kind::DropMessages | Kind::DelayMessages => {
                self.jobs.is_none() && matches!(message, None | Some(Rpc::Ping | Rpc::Registration))
            }
            _ => false,
        }
    }
}

/// The faults that are in force. Actors ask it how their next move goes.
#[derive(Default)]
pub struct Faults {
    pub active: Vec<Active>,
    /// Those that wait for their `when`.
    pub armed: Vec<Arc<Fault>>,
    /// Those that wait out their `after`, each with the number of its wait.
    pub due: Vec<(u64, Arc<Fault>)>,
    pub waits_begun: u64,
    pub begun: u32,
    /// First strikes that have yet to become events.
    first_strikes: Vec<(FaultId, Kind)>,
}

impl Faults {
    /// Whether messages may pass unexamined.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.active.is_empty() && self.armed.is_empty()
    }

    /// How far `sacct` trails the controller.
    pub fn accounting_lag(&mut self) -> Duration {
        self.delay(Kind::AccountingLag, &Subject::default())
    }

    /// How long `PrologSlurmctld` takes for a job.
    pub fn controller_prolog_delay(&mut self, run: &Run) -> Duration {
        let subject = Subject {
            job: Some(run.id.job),
            ..Subject::default()
        };
        self.delay(Kind::SlowControllerProlog, &subject)
    }

    /// How long a step stays in its job's ledger after its tasks have ended.
    pub fn ledger_delay(&mut self, step: &Step) -> Duration {
        let node = self
            .active
            .iter()
            .filter(|active| active.fault.kind == Kind::LingeringStep)
            .find_map(|active| step.nodes().find(|&node| active.covers(node)));
        match node {
            Some(node) => self.delay(Kind::LingeringStep, &StepKey::of(step, node).into()),
            None => Duration::ZERO,
        }
    }

    fn delay(&mut self, kind: Kind, subject: &Subject) -> Duration {
        self.hit(kind, subject)
            .map_or(Duration::ZERO, |hit| hit.delay())
    }

    pub fn get(&mut self, id: FaultId) -> Option<&mut Active> {
        self.active.iter_mut().find(|active| active.id == id)
    }

    /// Whether a fault may keep a node from answering a ping.
    pub fn threatens(&self, node: NodeId) -> bool {
        self.active
            .iter()
            .any(|active| active.may_stop_pings() && active.covers(node) && !active.is_spent())
    }

    /// Of several faults that apply, the oldest strikes.
    pub fn hit(&mut self, kind: Kind, subject: &Subject) -> Option<Hit> {
        for active in &mut self.active {
            if active.fault.kind == kind && active.draw(subject) {
                let hit = Hit {
                    id: active.id,
                    fault: active.fault.clone(),
                };
                self.count_strike(hit.id);
                return Some(hit);
            }
        }
        None
    }

    pub fn count_strike(&mut self, id: FaultId) {
        let Some(active) = self.get(id) else { return };
        active.strikes = active.strikes.saturating_add(1);
        if active.strikes == 1 {
            let kind = active.fault.kind;
            self.first_strikes.push((id, kind));
        }
    }

    pub fn take_first_strikes(&mut self) -> Vec<(FaultId, Kind)> {
        std::mem::take(&mut self.first_strikes)
    }
}
