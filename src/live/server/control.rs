//! What `dryrack` itself asks of a running cluster.

use std::rc::Rc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::Server;
use super::session::Session;
use crate::base::{InputError, NodeId};
use crate::engine::Link;
use crate::live::message::{Control, ToClient};
use crate::live::os;
use crate::protocol::fault::Active;
use crate::why;

impl Server {
    pub(super) fn control(&mut self, control: Control, session: Rc<Session>) {
        let link = self.engine.link().clone();
        let answer = match control {
            Control::Status => Ok(self.status()),
            Control::Faults => Ok(faults(&link)),
            Control::Inject(fault) => link.inject(&fault).map(|()| json!({"injected": fault})),
            Control::Heal(heal) => link.heal(&heal).map(|count| json!({"healed": count})),
            Control::Why(subjects) => why(&link, &subjects),
            Control::Down => {
                // The caller returns when the socket closes, which is when nothing of the cluster is left.
                self.stopping = Some(0);
                session.tell(ToClient::Answer(self.status()));
                return session.peer.flush();
            }
            Control::Clock { advance, speed } => {
                self.clock.speed = speed.unwrap_or(self.clock.speed);
                let speed = self.clock.speed;
                let reached = self.clock.advance(link.now(), advance);
                self.engine.link().spawn(async move {
                    link.sleep_until(reached).await;
                    reply(&session, Ok(time(&link, speed)));
                });
                return;
            }
        };
        reply(&session, answer);
    }

    pub fn status(&self) -> Value {
        let config = self.engine.link().config();
        json!({
            "folder": os::text(self.folder.path()),
            "pid": std::process::id(),
            "slurm": config.release,
            "nodes": config.nodes.len(),
        })
    }
}

fn reply(session: &Session, answer: Result<Value, InputError>) {
    session.tell(match answer {
        Ok(answer) => ToClient::Answer(answer),
        Err(InputError { cause, fix, .. }) => ToClient::Refusal { cause, fix },
    });
    session.tell(ToClient::Exit(0));
}

fn faults(link: &Link) -> Value {
    let faults = link.faults();
    let describe = |active: &Active| {
        let nodes = active.nodes.as_ref().map(|nodes| {
            link.config()
                .hostlist(&nodes.iter().map(NodeId).collect::<Vec<_>>())
        });
        json!({"id": active.id, "fault": active.fault, "nodes": nodes, "strikes": active.strikes})
    };
    json!({"active": faults.active.iter().map(describe).collect::<Value>(), "armed": faults.armed})
}

fn why(link: &Link, subjects: &[String]) -> Result<Value, InputError> {
    let records = link.records();
    let now = link.now();
    let mut found = if subjects.is_empty() {
        why::stuck(&records, now)
    } else {
        Vec::new()
    };
    for subject in subjects {
        found.extend(why::explain(&records, now, subject)?);
    }
    Ok(json!({"text": found.iter().join("\n"), "explanations": found}))
}

fn time(link: &Link, speed: f64) -> Value {
    json!({"date": link.calendar().date(link.now()), "emulated_seconds": link.now(), "speed": speed})
}
