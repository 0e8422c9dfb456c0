//! Actix actors that the engine polls itself, with no runtime behind them. No other file names
//! actix.
//!
//! The engine has one thread and hands over one message at a time. So an actor's context takes it
//! from a plain cell: actix's own mailbox is made for many threads, and costs two allocations and
//! several atomic operations a message. `ContextFut`'s `Future` impl is hidden from actix's docs,
//! so a test pins it.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use actix::dev::ContextFut;
use actix::{ActorFuture, AsyncContext, Context, Handler};

/// How many contexts of actors that have ended are kept for new ones.
const MOST_SPARE: usize = 4096;

/// Private state that changes only by messages, one at a time.
pub trait Actor: Unpin + 'static {
    type Message: 'static;

    fn receive(&mut self, message: Self::Message) -> Life;
}

/// What becomes of an actor after a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    GoesOn,
    Ends,
}

/// An [`Actor`] as actix sees it.
struct Hosted<A>(A);

/// A message as actix sees it.
struct Delivery<M>(M);

impl<A: Actor> actix::Actor for Hosted<A> {
    type Context = Context<Self>;
}

impl<M> actix::Message for Delivery<M> {
    type Result = Life;
}

impl<A: Actor> Handler<Delivery<A::Message>> for Hosted<A> {
    type Result = actix::MessageResult<Delivery<A::Message>>;

    fn handle(&mut self, delivery: Delivery<A::Message>, _: &mut Context<Self>) -> Self::Result {
        actix::MessageResult(self.0.receive(delivery.0))
    }
}

/// A running actor.
pub struct Polled<A: Actor>(Box<ContextFut<Hosted<A>, Context<Hosted<A>>>>);

impl<A: Actor> Polled<A> {
    /// All that handling a message touches first.
    pub fn memory(&self) -> &impl Sized {
        &*self.0
    }

    fn poll(&mut self) {
        let _ = Pin::new(&mut *self.0).poll(&mut task::Context::from_waker(Waker::noop()));
    }
}

/// Starts all actors of one kind, and hands them their messages.
pub struct Dispatcher<A: Actor> {
    inbox: Rc<Inbox<A>>,
    spare: Vec<Polled<A>>,
}

/// What the next actor to be polled finds, and where it leaves its answer.
struct Inbox<A: Actor> {
    message: Cell<Option<A::Message>>,
    life: Cell<Life>,
    /// Taking `successor` would copy a whole actor, even when there is none.
    has_successor: Cell<bool>,
    /// The actor that is to take over a spare context.
    successor: Cell<Option<A>>,
}

/// The future that each context waits on for ever.
struct InboxReader<A: Actor>(Rc<Inbox<A>>);

impl<A: Actor> ActorFuture<Hosted<A>> for InboxReader<A> {
    type Output = ();

    fn poll(
        self: Pin<&mut Self>,
        actor: &mut Hosted<A>,
        context: &mut Context<Hosted<A>>,
        _: &mut task::Context<'_>,
    ) -> Poll<()> {
        let inbox = &self.0;
        if inbox.has_successor.take()
            && let Some(successor) = inbox.successor.take()
        {
            actor.0 = successor;
        }
        if let Some(message) = inbox.message.take() {
            inbox.life.set(actor.handle(Delivery(message), context).0);
        }
        Poll::Pending
    }
}

impl<A: Actor> Dispatcher<A> {
    pub fn new() -> Self {
        let inbox = Inbox {
            message: Cell::new(None),
            life: Cell::new(Life::GoesOn),
            has_successor: Cell::new(false),
            successor: Cell::new(None),
        };
        Self {
            inbox: Rc::new(inbox),
            spare: Vec::new(),
        }
    }

    pub fn start(&mut self, actor: A) -> Polled<A> {
        let Some(mut spare) = self.spare.pop() else {
            let mut context = Context::new();
            context.wait(InboxReader(self.inbox.clone()));
            return Polled(Box::new(context.into_future(Hosted(actor))));
        };
        self.inbox.successor.set(Some(actor));
        self.inbox.has_successor.set(true);
        spare.poll();
        spare
    }

    /// Returns once the actor has handled the message.
    pub fn tell(&self, actor: &mut Polled<A>, message: A::Message) -> Life {
        self.inbox.message.set(Some(message));
        actor.poll();
        self.inbox.life.get()
    }

    /// Keeps the context of an actor that has ended, since making one allocates several times.
    pub fn recycle(&mut self, actor: Polled<A>) {
        if self.spare.len() < MOST_SPARE {
            self.spare.push(actor);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const LAST: u32 = 100;

    struct Recorder(Rc<RefCell<Vec<u32>>>);

    impl Actor for Recorder {
        type Message = u32;

        fn receive(&mut self, number: u32) -> Life {
            self.0.borrow_mut().push(number);
            if number == LAST {
                Life::Ends
            } else {
                Life::GoesOn
            }
        }
    }

    #[test]
    fn one_poll_handles_the_message_without_a_runtime() {
        let mut dispatcher = Dispatcher::new();
        let seen = Rc::new(RefCell::new(Vec::new()));
        let mut actor = dispatcher.start(Recorder(seen.clone()));
        for number in 0..LAST {
            assert_eq!(dispatcher.tell(&mut actor, number), Life::GoesOn);
            assert_eq!(seen.borrow().last(), Some(&number));
        }
        assert_eq!(dispatcher.tell(&mut actor, LAST), Life::Ends);
    }

    #[test]
    fn a_context_that_is_used_again_has_the_new_actor() {
        let mut dispatcher = Dispatcher::new();
        let old = Rc::default();
        let mut actor = dispatcher.start(Recorder(Rc::clone(&old)));
        dispatcher.tell(&mut actor, 1);
        dispatcher.recycle(actor);
        let new = Rc::default();
        let mut actor = dispatcher.start(Recorder(Rc::clone(&new)));
        dispatcher.tell(&mut actor, 2);
        assert_eq!(old.take(), [1]);
        assert_eq!(new.take(), [2]);
    }
}
