//! The faults that are in force, and how actors meet them.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::{Fault, Kind, Rpc};
use crate::base::random::Stream;
use crate::base::{Bits, JobId, NodeId, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::{Envelope, Outbox, StepKey};
use crate::records::{Run, Step};

/// Faults are numbered from 1 as they begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct FaultId(pub u32);

/// What may meet a fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub node: Option<NodeId>,
    pub job: Option<JobId>,
    pub step: Option<StepId>,
    pub message: Option<Rpc>,
    pub command: Option<&'static str>,
}

impl From<StepKey> for Subject {
    fn from(key: StepKey) -> Self {
        Self {
            node: Some(key.node),
            job: Some(key.run.job),
            step: Some(key.step),
            ..Self::default()
        }
    }
}

/// A fault that has been met.
#[derive(Clone, Debug)]
pub struct Hit {
    pub id: FaultId,
    pub fault: Arc<Fault>,
}

impl Hit {
    pub fn delay(&self) -> Duration {
        self.fault.settings.delay.unwrap_or_default().0
    }
}

pub struct Active {
    pub id: FaultId,
    pub fault: Arc<Fault>,
    /// `None` for a fault that is not on nodes.
    pub nodes: Option<Bits>,
    /// The jobs that `job` has stood for so far, or `None` if it meets any.
    pub jobs: Option<FxHashSet<JobId>>,
    /// The chance of each meeting, and the dice for it.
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
        self.fault
            .settings
            .times
            .is_some_and(|times| self.strikes >= times)
    }

    fn selects(&self, subject: &Subject) -> bool {
        let settings = &self.fault.settings;
        let step = match settings.step_id() {
            None if self.fault.kind == Kind::Unkillable => subject.step != Some(StepId::Extern),
            wanted => wanted.is_none() || wanted == subject.step,
        };
        step && (self.nodes.is_none() || subject.node.is_some_and(|node| self.covers(node)))
            && self
                .jobs
                .as_ref()
                .is_none_or(|jobs| subject.job.is_some_and(|job| jobs.contains(&job)))
            && (settings.message.is_none() || settings.message == subject.message)
            && (settings.command.is_none() || settings.command.as_deref() == subject.command)
    }

    fn meets(&mut self, subject: &Subject) -> bool {
        !self.is_spent()
            && self.selects(subject)
            && self
                .chance
                .as_mut()
                .is_none_or(|(chance, dice)| dice.random_bool(*chance))
    }
}

/// The faults that are in force. Actors ask it how their next move goes.
#[derive(Default)]
pub struct Faults {
    pub active: Vec<Active>,
    /// Those that wait for their `when`, and those that wait out their `after`.
    pub armed: Vec<Arc<Fault>>,
    pub due: Vec<Arc<Fault>>,
    pub begun: u32,
    /// First strikes that have yet to become events.
    news: Vec<(FaultId, Kind)>,
}

impl Faults {
    /// Whether messages may pass unexamined.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.active.is_empty() && self.armed.is_empty()
    }

    /// How far `sacct` trails the controller.
    pub fn accounting_lag(&mut self) -> Duration {
        self.meet(Kind::AccountingLag, &Subject::default())
            .map_or(Duration::ZERO, |hit| hit.delay())
    }

    /// How long `PrologSlurmctld` takes for a job.
    pub fn controller_prolog_delay(&mut self, run: &Run) -> Duration {
        let subject = Subject {
            job: Some(run.id.job),
            ..Subject::default()
        };
        self.meet(Kind::SlowControllerProlog, &subject)
            .map_or(Duration::ZERO, |hit| hit.delay())
    }

    /// How long a step stays in its job's ledger after its tasks have ended.
    pub fn ledger_delay(&mut self, step: &Step) -> Duration {
        let is_on_its_nodes = |active: &Active| step.nodes().find(|&node| active.covers(node));
        let node = self
            .active
            .iter()
            .filter(|it| it.fault.kind == Kind::LingeringStep)
            .find_map(is_on_its_nodes);
        let hit = node.and_then(|node| {
            self.meet(
                Kind::LingeringStep,
                &StepKey {
                    run: step.run.id,
                    step: step.id,
                    node,
                }
                .into(),
            )
        });
        hit.map_or(Duration::ZERO, |hit| hit.delay())
    }

    pub fn get(&mut self, id: FaultId) -> Option<&mut Active> {
        self.active.iter_mut().find(|active| active.id == id)
    }

    /// Whether a fault may keep a node from answering a ping.
    pub fn threatens(&self, node: NodeId) -> bool {
        self.active.iter().any(|active| {
            let silences = match active.fault.kind {
                Kind::SilentNode | Kind::CutOff | Kind::Reboot => true,
                Kind::DropMessages | Kind::DelayMessages => {
                    active.jobs.is_none()
                        && matches!(
                            active.fault.settings.message,
                            None | Some(Rpc::Ping | Rpc::Registration)
                        )
                }
                _ => false,
            };
            silences && active.covers(node) && !active.is_spent()
        })
    }

    /// Of several faults that apply, the oldest strikes.
    fn meet(&mut self, kind: Kind, subject: &Subject) -> Option<Hit> {
        let mut of_kind = self
            .active
            .iter_mut()
            .filter(|active| active.fault.kind == kind);
        let active = of_kind.find_map(|active| active.meets(subject).then_some(active))?;
        let hit = Hit {
            id: active.id,
            fault: active.fault.clone(),
        };
        self.strike(hit.id);
        Some(hit)
    }

    pub fn strike(&mut self, id: FaultId) {
        let Some(active) = self.get(id) else { return };
        active.strikes = active.strikes.saturating_add(1);
        if active.strikes == 1 {
            let kind = active.fault.kind;
            self.news.push((id, kind));
        }
    }
}

impl Outbox {
    /// Asks whether a fault strikes. Ask only where the answer changes what happens next.
    #[inline]
    pub fn meet(&self, kind: Kind, subject: impl Into<Subject>) -> Option<Hit> {
        if self.faults().active.is_empty() {
            return None;
        }
        let hit = self.faults().meet(kind, &subject.into());
        self.report_strikes();
        hit
    }

    pub fn report_strikes(&self) {
        self.faults()
            .news
            .drain(..)
            .for_each(|(id, kind)| self.emit(NodeEvent::FaultStruck { id, kind }));
    }

    /// Holds a message back until that fault is healed, on any of its nodes.
    pub fn park(&self, id: FaultId, envelope: Envelope) {
        if let Some(active) = self.faults().get(id) {
            active.parked.push(envelope);
        }
    }
}
