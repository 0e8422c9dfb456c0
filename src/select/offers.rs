//! What a node in each state offers to each class, worked out once.

use rustc_hash::FxHashMap;

use super::index::NodeIndex;
use super::segments::StateId;
use crate::placement::job::{Attempt, Offer};
use crate::records::{Class, ClassId};

/// The cache starts afresh when it reaches this many entries.
const MOST_OFFERS: usize = 200_000;

#[derive(Default)]
pub struct Offers(FxHashMap<(ClassId, StateId, Attempt), Option<Offer>>);

impl Offers {
    pub fn get(
        &mut self,
        class: &Class,
        state: StateId,
        attempt: Attempt,
        index: &NodeIndex,
    ) -> Option<Offer> {
        if self.0.len() >= MOST_OFFERS {
            self.0.clear();
        }
        *self.0.entry((class.id, state, attempt)).or_insert_with(|| {
            if !index.group_of(state).suits(class) {
                return None;
            }
            let (kind, free) = index.describe(state);
            class.demand.offer(kind, free, attempt)
        })
    }

    /// The offer in the last attempt in which there is any. Later attempts are less particular.
    pub fn loosest(&mut self, class: &Class, state: StateId, index: &NodeIndex) -> Option<Offer> {
        let mut attempts = class.demand.attempts().iter().rev();
        attempts.find_map(|&attempt| self.get(class, state, attempt, index))
    }
}
