//! What the controller makes of a request, what it refuses, and what it leaves waiting for ever.

mod access;
mod array;
mod partition_limits;
mod shape;
mod terms;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use array::read_array;
pub use partition_limits::time_limit_in;

use super::Cx;
use super::consistency::{self, Checked};
use crate::base::PartitionId;
use crate::records::{Class, ClassId, JobSpec, Records, TemplateId, Terms};
use crate::request::Shape;

/// Beyond this many kinds of generated job, further ones are read anew each time.
const MOST_TEMPLATES: usize = 50_000;

/// Everything that decides a job's class.
#[derive(PartialEq, Eq, Hash)]
struct ClassKey {
    partition: PartitionId,
    shape: Shape,
    constraint: Option<String>,
    prefer: Option<String>,
}

/// It owns no record, and keeps only answers that it has worked out before.
#[derive(Default)]
pub struct Admission {
    terms: FxHashMap<TemplateId, Arc<Terms>>,
    classes: FxHashMap<ClassKey, Arc<Class>>,
    /// Whether a class fits its partition when that is idle and whole.
    fits: FxHashMap<ClassId, bool>,
    next_class: u32,
}

impl Admission {
    pub(super) fn rebuild(records: &Records) -> Self {
        let jobs = records.jobs.select(|_| true);
        let classes = jobs.iter().flat_map(|job| &job.terms.classes);
        let next_class = classes.map(|class| class.id.0 + 1).max().unwrap_or(0);
        Self {
            next_class,
            ..Self::default()
        }
    }

    pub(super) fn check(&self, rebuilt: &Self) -> Checked {
        let reused = self.next_class..rebuilt.next_class;
        consistency::none("numbering of classes", reused)
    }

    /// A change to partitions, nodes, reservations or accounts may change any answer.
    pub fn forget(&mut self) {
        *self = Self {
            next_class: self.next_class,
            ..Self::default()
        };
    }

    /// The terms of an earlier job of the same template.
    pub fn known_terms(&self, spec: &JobSpec) -> Option<Arc<Terms>> {
        self.terms.get(&spec.template?).cloned()
    }

    fn remember_terms(&mut self, spec: &JobSpec, terms: &Arc<Terms>) {
        if let Some(template) = spec.template
            && self.terms.len() < MOST_TEMPLATES
        {
            self.terms.insert(template, terms.clone());
        }
    }
}
