//! How `task/affinity` hands out a step's threads to its tasks on one node, in abstract numbers.
//!
//! It has two ways, chosen by the second level of `-m`. In both, a pass over the node that ends with
//! tasks left over is followed by another, so that tasks then share threads.

use crate::base::Bits;
use crate::config::NodeKind;

/// What the tasks of one node are to get.
#[derive(Clone, Copy)]
pub struct Needs {
    pub tasks: usize,
    pub threads_per_task: u32,
    /// The most threads of one core that are handed out in a pass.
    pub threads_per_core: u32,
    /// The most tasks that end on one core in a pass.
    pub tasks_per_core: u32,
    /// The threads that are passed over after a task's last, so that the next starts on a new core.
    pub skipped: u32,
}

/// When the cyclic way moves on to the next socket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NextSocket {
    AfterTask,
    /// `fcyclic`.
    AfterThread,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Unavailable,
    Taken,
    CompletesTask,
}

/// What one core has given in the pass at hand.
#[derive(Clone, Copy, Default)]
struct CoreUse {
    threads: u32,
    tasks: u32,
}

pub struct ThreadDealer<'a> {
    kind: &'a NodeKind,
    available: &'a Bits,
    needs: Needs,
    cores: Vec<CoreUse>,
    /// The threads of the tasks that have all of theirs.
    masks: Vec<Bits>,
    /// Those of the task at hand. It can be handed one thread twice, so they are counted apart.
    current: Bits,
    handed: u32,
}

impl<'a> ThreadDealer<'a> {
    pub fn new(kind: &'a NodeKind, available: &'a Bits, needs: Needs) -> Self {
        Self {
            kind,
            available,
            needs,
            cores: vec![CoreUse::default(); kind.cores() as usize],
            masks: Vec::new(),
            current: Bits::new(),
            handed: 0,
        }
    }

    fn is_done(&self) -> bool {
        self.masks.len() == self.needs.tasks
    }

    /// Gives a thread to the task at hand, if it may have it.
    fn offer(&mut self, thread: u32) -> Outcome {
        let core = &mut self.cores[(thread / self.kind.threads) as usize];
        if !self.available.contains(thread)
            || core.threads >= self.needs.threads_per_core
            || core.tasks >= self.needs.tasks_per_core
        {
            return Outcome::Unavailable;
        }
        core.threads += 1;
        self.current.insert(thread);
        self.handed += 1;
        if self.handed < self.needs.threads_per_task {
            return Outcome::Taken;
        }
        core.tasks += 1;
        self.masks.push(std::mem::take(&mut self.current));
        self.handed = 0;
        Outcome::CompletesTask
    }

    /// `block`: in ascending order. `None` if a pass completes no task.
    ///
    /// Four tasks that are bound to two cores have the first, the second, and then both again
    /// (`recordings/22.05.8/quad:25`).
    pub fn block(mut self, tasks_per_socket: u32) -> Option<Vec<Bits>> {
        let threads_per_socket = self.kind.cores_per_socket * self.kind.threads;
        while !self.is_done() {
            let before = self.masks.len();
            self.cores.fill(CoreUse::default());
            let mut tasks_on = vec![0; self.kind.sockets as usize];
            let mut next = 0;
            for thread in self.available.iter() {
                let tasks = &mut tasks_on[(thread / threads_per_socket) as usize];
                if self.is_done() || thread < next || *tasks >= tasks_per_socket {
                    continue;
                }
                if self.offer(thread) == Outcome::CompletesTask {
                    *tasks += 1;
                    next = thread + 1 + self.needs.skipped;
                }
            }
            if self.masks.len() == before {
                return None;
            }
        }
        Some(self.masks)
    }

    /// `cyclic`, the default: the sockets take turns (`recordings/22.05.8/xeon:3`). `None` if a pass
    /// completes no task.
    ///
    /// A new pass starts on whichever socket the last one reached, so its tasks need not land where
    /// the first ones did (`recordings/22.05.8/xeon:40`).
    pub fn cyclic(mut self, next_socket: NextSocket) -> Option<Vec<Bits>> {
        let sockets = self.kind.sockets;
        let size = self.kind.cores_per_socket * self.kind.threads;
        // How far into each socket's threads the dealing has come.
        let mut reached = vec![0; sockets as usize];
        let mut socket = 0;
        while !self.is_done() {
            let before = self.masks.len();
            for _ in 0..sockets * size {
                if self.is_done() {
                    break;
                }
                let mut in_turn = (0..sockets).map(|turn| (socket + turn) % sockets);
                if let Some(open) = in_turn.find(|&other| reached[other as usize] < size) {
                    socket = open;
                } else {
                    reached.fill(0);
                    self.cores.fill(CoreUse::default());
                }
                let outcome = self.offer(socket * size + reached[socket as usize]);
                reached[socket as usize] += 1;
                if outcome != Outcome::Unavailable && next_socket == NextSocket::AfterThread {
                    socket = (socket + 1) % sockets;
                }
                if outcome == Outcome::CompletesTask {
                    // With `fcyclic`, it is the next socket whose threads are passed over.
                    reached[socket as usize] += self.needs.skipped;
                    if next_socket == NextSocket::AfterTask {
                        socket = (socket + 1) % sockets;
                    }
                }
            }
            if self.masks.len() == before {
                return None;
            }
        }
        Some(self.masks)
    }
}
