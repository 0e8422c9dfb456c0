//! What a task can do: start others, sleep, send and receive.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::tasks::{TaskId, Tasks};
use crate::base::Time;
use crate::protocol::{ClientMessage, Message, Outbox, TimerId};
use crate::records::{ClientId, Records};

#[derive(Default)]
struct Mailbox {
    command: Option<&'static str>,
    messages: VecDeque<ClientMessage>,
    waker: Option<Waker>,
}

struct Shared {
    outbox: Outbox,
    records: Rc<RefCell<Records>>,
    tasks: Tasks,
    mailboxes: RefCell<FxHashMap<ClientId, Mailbox>>,
    last_client: Cell<u64>,
}

/// A task's handle on the engine. It is also an [`Outbox`].
#[derive(Clone)]
pub struct Link(Rc<Shared>, Option<&'static str>);

impl Deref for Link {
    type Target = Outbox;

    fn deref(&self) -> &Outbox {
        &self.0.outbox
    }
}

impl Link {
    pub(super) fn new(records: Rc<RefCell<Records>>, outbox: Outbox) -> Self {
        let (tasks, mailboxes, last_client) = Default::default();
        Self(
            Rc::new(Shared {
                outbox,
                records,
                tasks,
                mailboxes,
                last_client,
            }),
            None,
        )
    }

    /// The link of one of Slurm's commands, by which faults can pick it.
    pub fn named(&self, command: &'static str) -> Self {
        Self(self.0.clone(), Some(command))
    }

    pub(super) fn command_of(&self, client: ClientId) -> Option<&'static str> {
        self.0.mailboxes.borrow().get(&client)?.command
    }

    /// The controller's records, with no message and so no fault in between. Never hold them across an `await`.
    pub fn records(&self) -> Ref<'_, Records> {
        self.0.records.borrow()
    }

    pub fn spawn(&self, future: impl Future<Output = ()> + 'static) -> TaskId {
        self.0.tasks.spawn(Box::pin(future))
    }

    /// Drops a task, and with it its timers and ports.
    pub fn abort(&self, task: TaskId) {
        self.0.tasks.abort(task);
    }

    pub fn sleep(&self, span: Duration) -> Sleep {
        self.sleep_until(self.now() + span)
    }

    /// Even a time that has come lets the timers before it fire first.
    pub fn sleep_until(&self, due: Time) -> Sleep {
        Sleep {
            outbox: self.0.outbox.clone(),
            due,
            is_retry: false,
            timer: None,
        }
    }

    /// A sleep between tries that may go on for ever. It does not keep a stuck run going.
    pub fn pause(&self, span: Duration) -> Sleep {
        let mut sleep = self.sleep(span);
        sleep.is_retry = true;
        sleep
    }

    pub fn port(&self) -> Port {
        self.0.last_client.set(self.0.last_client.get() + 1);
        let id = ClientId(self.0.last_client.get());
        self.0.mailboxes.borrow_mut().insert(
            id,
            Mailbox {
                command: self.1,
                ..Mailbox::default()
            },
        );
        Port {
            id,
            link: self.clone(),
        }
    }

    pub(super) fn tell_client(&self, client: ClientId, message: ClientMessage) -> bool {
        let mut mailboxes = self.0.mailboxes.borrow_mut();
        let Some(mailbox) = mailboxes.get_mut(&client) else {
            return false;
        };
        mailbox.messages.push_back(message);
        mailbox.waker.take().into_iter().for_each(Waker::wake);
        true
    }

    pub(super) fn poll_next_task(&self) -> bool {
        self.0.tasks.poll_next()
    }

    pub(super) fn drop_tasks(&self) {
        self.0.tasks.clear();
    }
}

/// Where a task receives messages, until it drops this.
pub struct Port {
    id: ClientId,
    link: Link,
}

impl Port {
    pub fn id(&self) -> ClientId {
        self.id
    }

    /// No message is lost if this future is dropped.
    pub async fn receive(&self) -> ClientMessage {
        std::future::poll_fn(|context| {
            let mut mailboxes = self.link.0.mailboxes.borrow_mut();
            let mailbox = mailboxes.entry(self.id).or_default();
            let message = mailbox.messages.pop_front();
            if message.is_none() {
                mailbox.waker = Some(context.waker().clone());
            }
            message.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.link.0.mailboxes.borrow_mut().remove(&self.id);
    }
}

/// A timer as a future. Dropping it cancels the timer. It must stay with the task that first polled it.
pub struct Sleep {
    outbox: Outbox,
    due: Time,
    is_retry: bool,
    timer: Option<TimerId>,
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        match self.timer {
            Some(timer) if self.outbox.is_set(timer) => Poll::Pending,
            Some(_) => Poll::Ready(()),
            None => {
                let wake = Message::Wake(context.waker().clone());
                let set = if self.is_retry {
                    Outbox::retry_at
                } else {
                    Outbox::send_at
                };
                self.timer = Some(set(&self.outbox, self.due, wake));
                Poll::Pending
            }
        }
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.timer
            .into_iter()
            .for_each(|timer| self.outbox.cancel(timer));
    }
}
