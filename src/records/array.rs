//! Job arrays, and how commands name their tasks.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::{Bits, Exit, JobId};

/// What the `SLURM_ARRAY_*` variables say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct RunArray {
    pub id: JobId,
    pub index: u32,
    pub count: u32,
    pub min: u32,
    pub max: u32,
    pub step: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ArrayPlace {
    pub id: JobId,
    /// `None` in the record that stands for `Array::pending`.
    pub index: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Array {
    pub indices: Bits,
    pub step: u32,
    /// `%N`.
    pub throttle: Option<u32>,
    /// The tasks that have no record of their own yet.
    pub pending: Bits,
    /// The raw id of each task that has one.
    pub tasks: BTreeMap<u32, JobId>,
    /// How many tasks have nodes: those that are active or completing.
    pub active: u32,
    /// How many tasks are not over.
    pub unfinished: u32,
    /// How many of its records the controller has not yet forgotten.
    pub records: u32,
    pub any_failed: bool,
    pub highest_exit: Exit,
}

impl Array {
    pub fn is_throttled(&self) -> bool {
        self.throttle.is_some_and(|most| self.active >= most)
    }
}

/// A job as commands name it: `7`, `7_3` or `7_[1-3]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRef {
    pub id: JobId,
    pub tasks: Option<Bits>,
}

impl JobRef {
    /// Slurm's own bound on `MaxArraySize`.
    pub const MAX_INDEX: u32 = 4_000_001;

    pub fn parse(text: &str) -> Option<Self> {
        let (id, tasks) = text.split_once('_').unwrap_or((text, "*"));
        let bracketed = tasks.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let tasks = match bracketed.unwrap_or(tasks) {
            "*" => None,
            list => Some(Bits::parse_list(list.split('%').next()?, Self::MAX_INDEX)?),
        };
        Some(Self {
            id: JobId(id.parse().ok()?),
            tasks,
        })
    }
}

impl From<JobId> for JobRef {
    fn from(id: JobId) -> Self {
        Self { id, tasks: None }
    }
}
