//! The executor of commands and scripts: one thread, and tasks polled in the order in which they
//! were woken.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};

use futures_lite::future::BoxedLocal;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskId(u64);

/// `Waker` must be `Send`, though it never leaves the engine's thread.
#[derive(Default)]
struct Ready(Mutex<VecDeque<TaskId>>);

impl Ready {
    fn queue(&self) -> MutexGuard<'_, VecDeque<TaskId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct TaskWaker {
    task: TaskId,
    queued: AtomicBool,
    ready: Arc<Ready>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.queued.swap(true, Ordering::Relaxed) {
            self.ready.queue().push_back(self.task);
        }
    }
}

struct Task {
    future: BoxedLocal<()>,
    waker: Arc<TaskWaker>,
}

#[derive(Default)]
pub struct Tasks {
    /// A task is taken out of its slot while it is polled.
    slots: RefCell<FxHashMap<TaskId, Option<Task>>>,
    ready: Arc<Ready>,
    last: Cell<u64>,
}

impl Tasks {
    pub fn spawn(&self, future: BoxedLocal<()>) -> TaskId {
        self.last.set(self.last.get() + 1);
        let id = TaskId(self.last.get());
        let waker = Arc::new(TaskWaker {
            task: id,
            queued: AtomicBool::new(false),
            ready: self.ready.clone(),
        });
        waker.wake_by_ref();
        self.slots
            .borrow_mut()
            .insert(id, Some(Task { future, waker }));
        id
    }

    pub fn abort(&self, id: TaskId) {
        // Dropping a task may abort others, so the table must be free by then.
        let task = self.slots.borrow_mut().remove(&id);
        drop(task);
    }

    /// Polls the task that was woken first. False if none was.
    pub fn poll_next(&self) -> bool {
        let Some(id) = self.ready.queue().pop_front() else {
            return false;
        };
        let Some(mut task) = self.slots.borrow_mut().get_mut(&id).and_then(Option::take) else {
            return true;
        };
        task.waker.queued.store(false, Ordering::Relaxed);
        let waker = Waker::from(task.waker.clone());
        if task
            .future
            .as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_ready()
        {
            self.slots.borrow_mut().remove(&id);
        } else if let Some(slot) = self.slots.borrow_mut().get_mut(&id) {
            *slot = Some(task);
        }
        true
    }

    pub fn clear(&self) {
        while !self.slots.borrow().is_empty() {
            drop(self.slots.take());
        }
    }
}
