//! The seam at which a topology chooses among the nodes that have room.

use crate::placement::job::{Choice, Demand, Stretch};

/// What Slurm's topology plugins decide. The pool has already left out the nodes that are out of
/// scope, and afterwards shares out the cores of the chosen ones.
pub trait NodeSelector {
    /// Chooses among `stretches`, which are in ascending order. It must take the required ones.
    fn choose(&self, demand: &Demand, stretches: &[Stretch]) -> Option<Choice>;

    /// Whether, among nodes of one weight, it gives this demand the first node with room. The pool
    /// then need not list the rest.
    fn takes_first_fit(&self, demand: &Demand) -> bool;
}

/// `topology/flat`: nodes are neighbours if they are next to each other in slurm.conf.
pub struct Flat;

impl NodeSelector for Flat {
    fn choose(&self, demand: &Demand, stretches: &[Stretch]) -> Option<Choice> {
        demand.choose_in_order(stretches)
    }

    fn takes_first_fit(&self, demand: &Demand) -> bool {
        demand.takes_first_fit()
    }
}
