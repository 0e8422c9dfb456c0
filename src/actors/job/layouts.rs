//! Layouts that have been worked out before.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::config::Config;
use crate::placement::job::{Demand, Share};
use crate::placement::step::{Layout, NotPlaced};
use crate::records::{Run, StepSpec};
use crate::request::Shape;

const MOST_ENTRIES: usize = 1 << 14;

/// All that decides the layout of a step in a job where nothing else runs.
struct Key {
    shares: Arc<[Share]>,
    /// The kind of each node, by its index in `Config::kinds`.
    kinds: SmallVec<[usize; 4]>,
    demand: Arc<Demand>,
    /// `None` for the batch step.
    spec: Option<Arc<StepSpec>>,
}

impl Key {
    fn new(run: &Run, spec: Option<&Arc<StepSpec>>, config: &Config) -> Self {
        Self {
            shares: run.shares.clone(),
            kinds: run
                .nodes
                .iter()
                .map(|&node| config.node(node).kind)
                .collect(),
            demand: run.demand.clone(),
            spec: spec.cloned(),
        }
    }

    fn step_shape(&self) -> Option<&Shape> {
        self.spec.as_ref().map(|spec| &spec.options.shape)
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.shares == other.shares
            && self.kinds == other.kinds
            && self.demand == other.demand
            && self.step_shape() == other.step_shape()
    }
}

impl Eq for Key {}

/// Hashing a whole request would cost more than the rest of a step's start. These parts tell
/// nearly all keys apart, and `eq` does the rest.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shares.hash(state);
        self.kinds.hash(state);
        self.demand.min_cpus.hash(state);
        self.demand.memory.hash(state);
        self.spec.is_some().hash(state);
    }
}

/// The layouts that all jobs share, so that like steps of like jobs are placed only once.
#[derive(Clone, Default)]
pub struct Layouts(Rc<RefCell<FxHashMap<Key, Arc<Layout>>>>);

impl Layouts {
    pub(super) fn of_batch_step(&self, run: &Run, config: &Config) -> Arc<Layout> {
        let key = Key::new(run, None, config);
        self.get(&key)
            .unwrap_or_else(|| self.keep(key, run.allocation(config).batch_layout()))
    }

    /// The layout of a step in a job where no other runs.
    pub(super) fn of_first_step(
        &self,
        run: &Run,
        spec: &Arc<StepSpec>,
        config: &Config,
    ) -> Result<Arc<Layout>, NotPlaced> {
        let key = Key::new(run, Some(spec), config);
        if let Some(layout) = self.get(&key) {
            return Ok(layout);
        }
        let layout = run.allocation(config).place(&spec.options.shape, &[])?;
        Ok(self.keep(key, layout))
    }

    fn get(&self, key: &Key) -> Option<Arc<Layout>> {
        self.0.borrow().get(key).cloned()
    }

    fn keep(&self, key: Key, layout: Layout) -> Arc<Layout> {
        let mut entries = self.0.borrow_mut();
        if entries.len() == MOST_ENTRIES {
            entries.clear();
        }
        let layout = Arc::new(layout);
        entries.insert(key, layout.clone());
        layout
    }
}
