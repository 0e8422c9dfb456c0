//! Actix actors that the engine polls itself, with no runtime behind them.
//!
//! The engine has one thread and hands over one message at a time. So an actor's context takes it from a plain cell:
//! actix's own mailbox is made for many threads, and costs two allocations and several atomic operations a message.
//! `ContextFut`'s `Future` impl is hidden from actix's docs, so it is used here alone and pinned by a test.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use actix::dev::ContextFut;
use actix::{Actor, ActorFuture, AsyncContext, Context, Handler, Message};

/// How many contexts of retired actors are kept for new ones.
const MOST_SPARE: usize = 4096;

pub struct Polled<A: Actor<Context = Context<A>>>(Box<ContextFut<A, Context<A>>>);

/// Starts and drives all actors of one kind.
pub struct Stage<A: Actor<Context = Context<A>>, M> {
    tray: Rc<Tray<A, M>>,
    spare: Vec<Polled<A>>,
}

/// What the next actor to be polled finds: a message, and perhaps the actor that is to take over its context.
struct Tray<A, M> {
    message: Cell<Option<M>>,
    has_successor: Cell<bool>,
    successor: Cell<Option<A>>,
}

struct Reader<A, M>(Rc<Tray<A, M>>);

impl<A, M> ActorFuture<A> for Reader<A, M>
where
    A: Actor<Context = Context<A>> + Handler<M>,
    M: Message<Result = ()>,
{
    type Output = ();

    fn poll(
        self: Pin<&mut Self>,
        actor: &mut A,
        context: &mut Context<A>,
        _: &mut task::Context<'_>,
    ) -> Poll<()> {
        if self.0.has_successor.take() {
            self.0
                .successor
                .take()
                .into_iter()
                .for_each(|successor| *actor = successor);
        }
        if let Some(message) = self.0.message.take() {
            actor.handle(message, context);
        }
        Poll::Pending
    }
}

impl<A, M> Stage<A, M>
where
    A: Actor<Context = Context<A>> + Handler<M>,
    M: Message<Result = ()> + 'static,
{
    pub fn new() -> Self {
        let tray = Tray {
            message: Cell::new(None),
            has_successor: Cell::new(false),
            successor: Cell::new(None),
        };
        Self {
            tray: Rc::new(tray),
            spare: Vec::new(),
        }
    }

    pub fn start(&mut self, actor: A) -> Polled<A> {
        let Some(mut spare) = self.spare.pop() else {
            let mut context = Context::new();
            context.wait(Reader(self.tray.clone()));
            return Polled(Box::new(context.into_future(actor)));
        };
        self.tray.successor.set(Some(actor));
        self.tray.has_successor.set(true);
        spare.poll();
        spare
    }

    /// Returns once the actor has handled the message.
    pub fn tell(&self, actor: &mut Polled<A>, message: M) {
        self.tray.message.set(Some(message));
        actor.poll();
    }

    pub fn retire(&mut self, actor: Polled<A>) {
        if self.spare.len() < MOST_SPARE {
            self.spare.push(actor);
        }
    }
}

/// Asks the CPU to load all of a value into its cache, without waiting for it.
pub fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in (0..size_of::<T>()).step_by(64).chain([size_of::<T>() - 1]) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    }
}

impl<A: Actor<Context = Context<A>>> Polled<A> {
    pub fn prefetch(&self) {
        prefetch(&*self.0);
    }

    fn poll(&mut self) {
        let _ = Pin::new(&mut *self.0).poll(&mut task::Context::from_waker(Waker::noop()));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    struct Recorder(Rc<RefCell<Vec<u32>>>);

    #[derive(Message)]
    #[rtype(result = "()")]
    struct Number(u32);

    impl Actor for Recorder {
        type Context = Context<Self>;
    }

    impl Handler<Number> for Recorder {
        type Result = ();

        fn handle(&mut self, Number(number): Number, _: &mut Context<Self>) {
            self.0.borrow_mut().push(number);
        }
    }

    #[test]
    fn one_poll_handles_the_message_without_a_runtime() {
        let (mut stage, seen) = (Stage::new(), Rc::new(RefCell::new(Vec::new())));
        let mut actor = stage.start(Recorder(seen.clone()));
        for number in 0..100 {
            stage.tell(&mut actor, Number(number));
            assert_eq!(seen.borrow().last(), Some(&number));
        }
    }

    #[test]
    fn a_context_that_is_used_again_has_the_new_actor() {
        let (mut stage, old, new) = (Stage::new(), Rc::default(), Rc::default());
        let mut actor = stage.start(Recorder(Rc::clone(&old)));
        stage.tell(&mut actor, Number(1));
        stage.retire(actor);
        let mut actor = stage.start(Recorder(Rc::clone(&new)));
        stage.tell(&mut actor, Number(2));
        assert_eq!((old.take(), new.take()), (vec![1], vec![2]));
    }
}
