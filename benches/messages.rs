//! The engine's bare message passing: a message to an actor that has nothing to do for it.

use std::sync::Arc;
use std::time::Duration;

use divan::Bencher;
use divan::counter::ItemsCount;
use dryrack::internals::{
    Calendar, Config, ControllerMessage, Driver, Effect, Engine, Link, Message, Release, Request,
    Setup,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MESSAGES: u64 = 10_000;
const READ: Message = Message::Controller(ControllerMessage::Request(None, Request::Read));

struct NoProcesses;

impl Driver for NoProcesses {
    fn apply(&mut self, _: Effect, _: &Link) {}
}

fn engine() -> Engine {
    let config =
        Arc::new(Config::built_in(Release::default()).expect("the built-in cluster loads"));
    Engine::new(
        Setup {
            config,
            calendar: Calendar::default(),
            seed: 0,
            accounting: false,
        },
        Box::new(NoProcesses),
    )
}

#[divan::bench]
fn at_once(bencher: Bencher<'_, '_>) {
    let mut engine = engine();
    bencher.counter(ItemsCount::new(MESSAGES)).bench_local(|| {
        for _ in 0..MESSAGES {
            engine.link().send(READ);
        }
        engine.settle();
    });
}

#[divan::bench]
fn by_timer(bencher: Bencher<'_, '_>) {
    let mut engine = engine();
    bencher.counter(ItemsCount::new(MESSAGES)).bench_local(|| {
        // A stride that is prime to the count sets the timers out of order.
        for delay in (0..MESSAGES).map(|number| number * 7919 % MESSAGES) {
            engine.link().send_after(Duration::from_micros(delay), READ);
        }
        engine.run();
    });
}

fn main() {
    divan::main();
}
