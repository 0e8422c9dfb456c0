//! What faults do to the requests of commands.

use crate::base::{Errno, SlurmError};
use crate::engine::link::Link;
use crate::protocol::fault::{Active, FaultId, Harm, Kind, Subject};
use crate::protocol::{ClientMessage, ControllerMessage, Envelope, Message, Recurrence, Request};
use crate::records::ClientId;

/// These ask `slurmdbd`, which goes on while the controller is paused.
const ACCOUNTING_COMMANDS: [&str; 2] = ["sacct", "sacctmgr"];

/// A request of one of Slurm's commands.
struct Call<'a> {
    client: ClientId,
    command: &'static str,
    request: &'a Request,
}

impl<'a> Call<'a> {
    /// Generated work has no command, and so is spared.
    fn of(envelope: &'a Envelope, link: &Link) -> Option<Self> {
        let Message::Controller(ControllerMessage::Request(Some(client), request)) =
            &envelope.message
        else {
            return None;
        };
        Some(Self {
            client: *client,
            command: link.command_of(*client)?,
            request,
        })
    }

    fn submits_script(&self) -> bool {
        matches!(self.request, Request::Submit(job) if job.spec.script.is_some())
    }

    fn asks_for_allocation(&self) -> bool {
        matches!(self.request, Request::Submit(job) if job.spec.script.is_none())
    }
}

pub(super) fn intercept(mut envelope: Envelope, link: &Link) -> Option<Envelope> {
    let Some(call) = Call::of(&envelope, link) else {
        return Some(envelope);
    };
    let subject = Subject {
        command: Some(call.command),
        ..Subject::default()
    };
    // `srun` and `salloc` repeat the release of their job until it gets through.
    if !matches!(call.request, Request::Complete { .. })
        && let Some(hit) = link.hit_by(Kind::FailingCommands, subject)
        && let Harm::Error(error) = hit.fault.harm()
    {
        link.send(refusal(call.client, error.clone()));
        return None;
    }
    if call.submits_script() && link.hit_by(Kind::LostReply, subject).is_some() {
        let timeout = link.config().settings.timers.message_timeout;
        link.send_after(timeout, refusal(call.client, Errno::SocketTimeout.into()));
        forget_client(&mut envelope);
    }
    let Some(slow) = link.hit_by(Kind::SlowCommands, subject) else {
        return Some(envelope);
    };
    link.postpone(link.now() + slow.delay(), envelope, Recurrence::Once);
    None
}

/// Holds what reaches a paused controller.
pub(super) fn await_controller(envelope: Envelope, link: &Link) -> Option<Envelope> {
    let call = Call::of(&envelope, link);
    if call
        .as_ref()
        .is_some_and(|call| ACCOUNTING_COMMANDS.contains(&call.command))
    {
        return Some(envelope);
    }
    let Some(pause) = link.hit_by(Kind::PauseController, Subject::default()) else {
        return Some(envelope);
    };
    if let Some(Call { client, .. }) = call {
        let timeout = link.config().settings.timers.message_timeout;
        link.later(timeout, move |link| give_up(client, pause.id, link));
    }
    link.park(pause.id, envelope);
    None
}

/// A command stops waiting, but the controller will still read its request, unless that is for an
/// allocation which nobody is left to take.
fn give_up(client: ClientId, pause: FaultId, link: &Link) {
    let mut faults = link.faults();
    let Some(Active { parked, .. }) = faults.get(pause) else {
        return;
    };
    let is_its =
        |envelope: &Envelope| Call::of(envelope, link).is_some_and(|call| call.client == client);
    let Some(index) = parked.iter().rposition(is_its) else {
        return;
    };
    if Call::of(&parked[index], link).is_some_and(|call| call.asks_for_allocation()) {
        parked.remove(index);
    } else {
        forget_client(&mut parked[index]);
    }
    link.send(refusal(client, Errno::SocketTimeout.into()));
}

fn forget_client(envelope: &mut Envelope) {
    if let Message::Controller(ControllerMessage::Request(client, _)) = &mut envelope.message {
        *client = None;
    }
}

fn refusal(client: ClientId, error: SlurmError) -> Message {
    Message::Client(client, ClientMessage::Reply(Err(error).into()))
}
