//! Layouts that have been worked out before.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::placement::job::{Demand, Share};
use crate::placement::step::Layout;
use crate::records::{Run, StepSpec};

const MAX_ENTRIES: usize = 1 << 14;

struct Entry {
    layout: Arc<Layout>,
    /// Keeps the addresses in the key from being used again.
    _owners: (Arc<[Share]>, Arc<Demand>, Option<Arc<StepSpec>>),
}

/// The layouts that all jobs share, so that like steps of like jobs are placed only once.
#[derive(Clone, Default)]
pub struct Layouts(Rc<RefCell<FxHashMap<[usize; 3], Entry>>>);

impl Layouts {
    /// The layout of a step, or with no `spec` of the batch step, in a job where nothing else runs.
    pub(super) fn get_or_place<E>(
        &self,
        run: &Run,
        spec: Option<&Arc<StepSpec>>,
        place: impl FnOnce() -> Result<Layout, E>,
    ) -> Result<Arc<Layout>, E> {
        let step = spec.map_or(0, |spec| Arc::as_ptr(spec).addr());
        let key = [
            run.shares.as_ptr().addr(),
            Arc::as_ptr(&run.demand).addr(),
            step,
        ];
        let mut entries = self.0.borrow_mut();
        if let Some(entry) = entries.get(&key) {
            return Ok(entry.layout.clone());
        }
        let layout = Arc::new(place()?);
        if entries.len() == MAX_ENTRIES {
            entries.clear();
        }
        let _owners = (run.shares.clone(), run.demand.clone(), spec.cloned());
        entries.insert(
            key,
            Entry {
                layout: layout.clone(),
                _owners,
            },
        );
        Ok(layout)
    }
}
