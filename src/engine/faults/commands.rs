//! What faults do to the requests of commands.

use crate::base::{Errno, SlurmError};
use crate::engine::Link;
use crate::protocol::fault::{FaultId, Kind, Subject};
use crate::protocol::{ClientMessage, ControllerMessage, Envelope, Message, Request};
use crate::records::ClientId;

/// The client of a request, its command's name and the request. Generated work has no command, and is spared.
fn request_in<'a>(
    envelope: &'a Envelope,
    link: &Link,
) -> Option<(ClientId, &'static str, &'a Request)> {
    let Message::Controller(ControllerMessage::Request(Some(client), request)) = &envelope.message
    else {
        return None;
    };
    Some((*client, link.command_of(*client)?, request))
}

fn is_batch_job(request: &Request) -> bool {
    matches!(request, Request::Submit(job) if job.spec.script.is_some())
}

pub(super) fn intercept(mut envelope: Envelope, link: &Link) -> Option<Envelope> {
    let Some((client, command, request)) = request_in(&envelope, link) else {
        return Some(envelope);
    };
    let meet = |kind| {
        link.meet(
            kind,
            Subject {
                command: Some(command),
                ..Subject::default()
            },
        )
    };
    // `srun` and `salloc` repeat the release of their job until it gets through.
    if !matches!(request, Request::Complete { .. })
        && let Some(hit) = meet(Kind::FailingCommands)
    {
        let error = hit
            .fault
            .settings
            .error
            .as_deref()
            .map_or(Errno::SocketTimeout.into(), SlurmError::parse);
        link.to_client(client, ClientMessage::Reply(Err(error).into()));
        return None;
    }
    if is_batch_job(request) && meet(Kind::LostReply).is_some() {
        forget_client(&mut envelope);
        link.send_after(
            link.config().settings.timers.message_timeout,
            timed_out(client),
        );
    }
    let Some(slow) = meet(Kind::SlowCommands) else {
        return Some(envelope);
    };
    link.postpone(link.now() + slow.delay(), envelope);
    None
}

/// Holds what reaches a paused controller. `sacct` asks another daemon.
pub(super) fn await_controller(envelope: Envelope, link: &Link) -> Option<Envelope> {
    let asker = request_in(&envelope, link).map(|(client, command, _)| (client, command));
    if asker.is_some_and(|(_, command)| matches!(command, "sacct" | "sacctmgr")) {
        return Some(envelope);
    }
    let Some(pause) = link.meet(Kind::PauseController, Subject::default()) else {
        return Some(envelope);
    };
    if let Some((client, _)) = asker {
        link.later(link.config().settings.timers.message_timeout, move |link| {
            give_up(client, pause.id, link)
        });
    }
    link.park(pause.id, envelope);
    None
}

/// A command stops waiting, but the controller will still read its request, unless that is for an allocation which
/// nobody is left to take.
fn give_up(client: ClientId, pause: FaultId, link: &Link) {
    let mut faults = link.faults();
    let Some(parked) = faults.get(pause).map(|pause| &mut pause.parked) else {
        return;
    };
    let is_its =
        |envelope: &Envelope| request_in(envelope, link).is_some_and(|(asker, ..)| asker == client);
    let Some(place) = parked.iter().rposition(is_its) else {
        return;
    };
    match request_in(&parked[place], link) {
        Some((.., request @ Request::Submit(_))) if !is_batch_job(request) => {
            drop(parked.remove(place))
        }
        _ => forget_client(&mut parked[place]),
    }
    link.send(timed_out(client));
}

fn forget_client(envelope: &mut Envelope) {
    if let Message::Controller(ControllerMessage::Request(client, _)) = &mut envelope.message {
        *client = None;
    }
}

fn timed_out(client: ClientId) -> Message {
    Message::Client(
        client,
        ClientMessage::Reply(Err(Errno::SocketTimeout.into()).into()),
    )
}
