//! What a task can do: start others, sleep, send and receive.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::DeadLetter;
use super::tasks::{TaskId, Tasks};
use crate::base::Time;
use crate::protocol::{ClientMessage, Message, Outbox, Recurrence, TimerId};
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

/// A task's handle on the engine. It is also an [`Outbox`], and like one it cannot move the clock.
#[derive(Clone)]
pub struct Link {
    shared: Rc<Shared>,
    /// The one of Slurm's commands that holds it.
    command: Option<&'static str>,
}

impl Deref for Link {
    type Target = Outbox;

    fn deref(&self) -> &Outbox {
        &self.shared.outbox
    }
}

impl Link {
    pub(super) fn new(records: Rc<RefCell<Records>>, outbox: Outbox) -> Self {
        let shared = Shared {
            outbox,
            records,
            tasks: Tasks::default(),
            mailboxes: RefCell::default(),
            last_client: Cell::default(),
        };
        Self {
            shared: Rc::new(shared),
            command: None,
        }
    }

    /// The link of one of Slurm's commands, by which faults can pick it.
    pub fn named(&self, command: &'static str) -> Self {
        Self {
            shared: self.shared.clone(),
            command: Some(command),
        }
    }

    pub(super) fn command_of(&self, client: ClientId) -> Option<&'static str> {
        self.shared.mailboxes.borrow().get(&client)?.command
    }

    /// The controller's records, with no message and so no fault in between. Never hold them across
    /// an `await`.
    pub fn records(&self) -> Ref<'_, Records> {
        self.shared.records.borrow()
    }

    pub(super) fn shared_records(&self) -> Rc<RefCell<Records>> {
        self.shared.records.clone()
    }

    pub fn spawn(&self, future: impl Future<Output = ()> + 'static) -> TaskId {
        self.shared.tasks.spawn(Box::pin(future))
    }

    /// Acts after a delay. Even with none, the messages of this instant come first.
    pub(super) fn later(&self, delay: Duration, act: impl FnOnce(&Self) + 'static) {
        let link = self.clone();
        let due = self.now() + delay;
        self.spawn(async move {
            link.sleep_until(due).await;
            act(&link);
        });
    }

    /// Drops a task, and with it its timers and ports.
    pub fn abort(&self, task: TaskId) {
        self.shared.tasks.abort(task);
    }

    pub fn sleep(&self, span: Duration) -> Sleep {
        self.sleep_until(self.now() + span)
    }

    /// Even a time that has come lets the timers before it fire first.
    pub fn sleep_until(&self, due: Time) -> Sleep {
        Sleep {
            outbox: self.shared.outbox.clone(),
            due,
            recurrence: Recurrence::Once,
            timer: None,
        }
    }

    /// A sleep between tries that may go on for ever. It does not keep a stuck run going.
    pub fn pause(&self, span: Duration) -> Sleep {
        let mut sleep = self.sleep(span);
        sleep.recurrence = Recurrence::MayRepeat;
        sleep
    }

    pub fn port(&self) -> Port {
        self.shared
            .last_client
            .set(self.shared.last_client.get() + 1);
        let id = ClientId(self.shared.last_client.get());
        self.shared.mailboxes.borrow_mut().insert(
            id,
            Mailbox {
                command: self.command,
                ..Mailbox::default()
            },
        );
        Port {
            id,
            link: self.clone(),
        }
    }

    pub(super) fn tell_client(
        &self,
        client: ClientId,
        message: ClientMessage,
    ) -> Result<(), DeadLetter> {
        let mut mailboxes = self.shared.mailboxes.borrow_mut();
        let mailbox = mailboxes.get_mut(&client).ok_or(DeadLetter)?;
        mailbox.messages.push_back(message);
        if let Some(waker) = mailbox.waker.take() {
            waker.wake();
        }
        Ok(())
    }

    pub(super) fn poll_next_task(&self) -> bool {
        self.shared.tasks.poll_next()
    }

    pub(super) fn drop_tasks(&self) {
        self.shared.tasks.clear();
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
            let mut mailboxes = self.link.shared.mailboxes.borrow_mut();
            let mailbox = mailboxes.entry(self.id).or_default();
            if let Some(message) = mailbox.messages.pop_front() {
                return Poll::Ready(message);
            }
            mailbox.waker = Some(context.waker().clone());
            Poll::Pending
        })
        .await
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.link.shared.mailboxes.borrow_mut().remove(&self.id);
    }
}

/// A timer as a future. Dropping it cancels the timer. It must stay with the task that first polled
/// it.
pub struct Sleep {
    outbox: Outbox,
    due: Time,
    recurrence: Recurrence,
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
                self.timer = Some(match self.recurrence {
                    Recurrence::Once => self.outbox.send_at(self.due, wake),
                    Recurrence::MayRepeat => self.outbox.retry_at(self.due, wake),
                });
                Poll::Pending
            }
        }
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        if let Some(timer) = self.timer {
            self.outbox.cancel(timer);
        }
    }
}
