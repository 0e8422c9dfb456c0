//! Which nodes a job gets, as `select/cons_tres` picks them on a cluster without a switch topology.
//!
//! The nodes of `-w` go first. The rest come from sets of consecutive nodes of one weight, by best
//! fit, or under `LLN` from the least loaded. The functions take stretches of like nodes, so that the
//! cost follows the number of stretches and of nodes picked, and not the size of the cluster.

use std::cmp::Reverse;
use std::ops::Range;

use super::demand::Demand;
use super::remaining::Remaining;
use super::{Offer, Stretch};
use crate::base::NodeId;
use crate::release::rules;

/// The nodes picked for a job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// In ascending order.
    pub nodes: Vec<NodeId>,
    /// Indices into `nodes`, in the order in which they were picked. Empty if that is the ascending
    /// order.
    pub order: Vec<u32>,
}

/// Neighbouring stretches of one weight, which Slurm calls a set of consecutive nodes.
struct ConsecutiveSet {
    stretches: Range<usize>,
    weight: u64,
    /// These three count only the nodes that are not required.
    nodes: u32,
    cpus: i64,
    gpus: i64,
    /// The index of its first stretch that is required.
    first_required: Option<usize>,
}

impl ConsecutiveSet {
    /// Sets with a required node go first, and then those of lower weight. Size decides only between
    /// sets of one rank.
    fn rank(&self) -> (bool, u64) {
        (self.first_required.is_none(), self.weight)
    }
}

/// The node's `Weight`, and within that the GPUs near its free cores, of which more is better.
fn scheduling_weight(stretch: &Stretch) -> u64 {
    u64::from(stretch.weight) << 32 | u64::from(!stretch.offer.near_gpus)
}

impl Demand {
    /// Whether it goes to the first node of the lowest weight that can hold it.
    pub fn takes_first_fit(&self) -> bool {
        self.max_nodes == 1 && self.release.has(rules::ONE_NODE_JOBS_TAKE_FIRST_FIT)
    }

    /// Picks nodes from stretches in ascending order.
    pub fn choose_in_order(&self, stretches: &[Stretch]) -> Option<Choice> {
        let picked = self.pick(stretches)?;
        if picked.is_sorted() {
            return Some(Choice {
                nodes: picked,
                order: Vec::new(),
            });
        }
        let mut nodes = picked.clone();
        nodes.sort_unstable();
        let order = picked
            .iter()
            .map(|node| nodes.partition_point(|other| other < node) as u32)
            .collect();
        Some(Choice { nodes, order })
    }

    fn pick(&self, stretches: &[Stretch]) -> Option<Vec<NodeId>> {
        let mut nodes = 0;
        let mut cpus = 0;
        let mut gpus = 0;
        for stretch in stretches {
            nodes += stretch.len;
            cpus += u64::from(stretch.len) * u64::from(stretch.offer.cpus);
            gpus += u64::from(stretch.len) * u64::from(stretch.offer.gpus);
        }
        if nodes < self.min_nodes || cpus < self.min_cpus.into() || gpus < self.gpus.total.into() {
            return None;
        }
        NodePicker::pick(self, stretches)
            .or_else(|| self.pick_without_smallest(stretches, nodes - self.min_nodes))
    }

    /// Small nodes can use up a job's node count before it has its CPUs. Slurm then tries again
    /// without them, the smallest first, for as long as there are `spare` nodes to leave out.
    fn pick_without_smallest(&self, stretches: &[Stretch], mut spare: u32) -> Option<Vec<NodeId>> {
        if stretches.first()?.offer.tentative {
            return None;
        }
        let size = |stretch: &Stretch| stretch.offer.cpus + stretch.offer.gpus;
        let mut left = stretches.to_vec();
        while spare > 0 {
            let optional = left.iter().filter(|stretch| !stretch.required);
            let smallest = optional.map(size).min()?;
            for stretch in &mut left {
                if !stretch.required && size(stretch) == smallest {
                    let dropped = spare.min(stretch.len);
                    spare -= dropped;
                    stretch.len -= dropped;
                    stretch.first.0 += dropped;
                }
            }
            left.retain(|stretch| stretch.len > 0);
            if let Some(picked) = NodePicker::pick(self, &left) {
                return Some(picked);
            }
        }
        None
    }
}

/// One try at picking a job's nodes.
struct NodePicker<'a> {
    demand: &'a Demand,
    remaining: Remaining<'a>,
    stretches: &'a [Stretch],
    picked: Vec<NodeId>,
}

impl<'a> NodePicker<'a> {
    fn pick(demand: &'a Demand, stretches: &'a [Stretch]) -> Option<Vec<NodeId>> {
        let mut picker = Self {
            demand,
            remaining: Remaining::of(demand, demand.wanted_nodes),
            stretches,
            picked: Vec::new(),
        };
        for stretch in stretches.iter().filter(|stretch| stretch.required) {
            for offset in 0..stretch.len {
                picker.take(stretch, offset);
            }
        }
        if !picker.is_done() {
            picker.take_others();
        }
        let remaining = picker.remaining;
        let fits =
            remaining.is_met_with(demand.min_nodes) && remaining.nodes_taken <= demand.max_nodes;
        fits.then_some(picker.picked)
    }

    fn take_others(&mut self) {
        if self.demand.takes_first_fit() {
            self.take_first_fit();
        } else if self.demand.least_loaded {
            self.take_least_loaded();
        } else if self.demand.shape.contiguous {
            self.take_one_set();
        } else {
            self.take_sets();
        }
    }

    /// A job with a range of nodes goes on to the top of it: `-N1-3` gets three
    /// (`wider/22.05.8/unlike:21`).
    fn is_done(&self) -> bool {
        self.remaining.is_met_with(self.demand.wanted_nodes)
            || self.remaining.nodes_taken >= self.demand.max_nodes
    }

    /// Whether one of these nodes has all the CPUs and GPUs that the job still needs.
    fn completes_job(&self, stretch: &Stretch) -> bool {
        i64::from(stretch.offer.cpus) >= self.remaining.cpus
            && i64::from(stretch.offer.gpus) >= self.remaining.gpus
    }

    fn take(&mut self, stretch: &Stretch, offset: u32) {
        let offer = &stretch.offer;
        let cpus = self.remaining.limit(offer).unwrap_or(offer.cpus);
        self.remaining.take_node(cpus, offer.gpus);
        self.picked.push(NodeId(stretch.first.0 + offset));
    }

    /// Takes the nodes at `offsets` for as long as the job needs more. The last node that it may
    /// have must bring all the CPUs that it still needs.
    fn take_while_needed(&mut self, stretch: &Stretch, offsets: impl Iterator<Item = u32>) {
        if stretch.required {
            return;
        }
        for offset in offsets {
            let is_last = self.remaining.nodes_taken + 1 == self.demand.max_nodes;
            if self.is_done() || (is_last && i64::from(stretch.offer.cpus) < self.remaining.cpus) {
                return;
            }
            self.take(stretch, offset);
        }
    }

    /// The job that best fit sends to the small node n3 in `wider/22.05.8/unlike:11` gets n1 in
    /// `wider/26.05.3/unlike:11`.
    fn take_first_fit(&mut self) {
        let fitting = self.stretches.iter().filter(|own| self.completes_job(own));
        if let Some(stretch) = fitting.min_by_key(|stretch| stretch.weight) {
            self.take(stretch, 0);
        }
    }

    /// `LLN`: within a weight, the nodes with the largest part of their CPUs idle.
    fn take_least_loaded(&mut self) {
        let idle_part =
            |offer: &Offer| (u64::from(offer.free_cpus) << 32) / u64::from(offer.total_cpus.max(1));
        let mut order: Vec<&Stretch> = self.stretches.iter().collect();
        order.sort_by_key(|stretch| {
            (
                scheduling_weight(stretch),
                Reverse(idle_part(&stretch.offer)),
            )
        });
        for stretch in order {
            self.take_while_needed(stretch, 0..stretch.len);
        }
    }

    /// A gap between nodes ends a set. So does a change of weight, except under `--contiguous`.
    fn consecutive_sets(&self) -> Vec<ConsecutiveSet> {
        let ignores_weight = self.demand.shape.contiguous;
        let mut sets: Vec<ConsecutiveSet> = Vec::new();
        let mut next_node = None;
        for (index, stretch) in self.stretches.iter().enumerate() {
            let weight = scheduling_weight(stretch);
            let continues = next_node == Some(stretch.first.0)
                && sets
                    .last()
                    .is_some_and(|set| ignores_weight || set.weight == weight);
            if !continues {
                sets.push(ConsecutiveSet {
                    stretches: index..index,
                    weight,
                    nodes: 0,
                    cpus: 0,
                    gpus: 0,
                    first_required: None,
                });
            }
            next_node = Some(stretch.first.0 + stretch.len);
            let last = sets.len() - 1;
            let set = &mut sets[last];
            set.stretches.end = index + 1;
            if stretch.required {
                set.first_required.get_or_insert(index);
            } else {
                set.nodes += stretch.len;
                set.cpus += i64::from(stretch.len) * i64::from(stretch.offer.cpus);
                set.gpus += i64::from(stretch.len) * i64::from(stretch.offer.gpus);
            }
        }
        sets
    }

    fn is_sufficient(&self, set: &ConsecutiveSet) -> bool {
        let remaining = &self.remaining;
        set.cpus >= remaining.cpus
            && set.gpus >= remaining.gpus
            && remaining.nodes_taken + set.nodes >= self.demand.min_nodes
    }

    /// `--contiguous`: the smallest set that holds the whole job, with all its required nodes.
    fn take_one_set(&mut self) {
        let mut sets = self.consecutive_sets();
        match sets
            .iter()
            .filter(|set| set.first_required.is_some())
            .count()
        {
            0 => {}
            1 => sets.retain(|set| set.first_required.is_some()),
            _ => return,
        }
        let sufficient = sets.iter().filter(|set| self.is_sufficient(set));
        if let Some(set) = sufficient.min_by_key(|set| (set.weight, set.cpus)) {
            self.take_from_set(set);
        }
    }

    /// Best fit. Among the sets of the best rank, Slurm takes the smallest that is sufficient, or
    /// else the largest, and then does the same for what is left of the job. A node of higher weight
    /// is thus used only when the others are spent (n4 in `wider/22.05.8/unlike:60`).
    fn take_sets(&mut self) {
        let mut sets = self.consecutive_sets();
        sets.retain(|set| set.nodes > 0);

        // Most jobs fit in one set, which is found without sorting.
        let best_rank = sets.iter().map(ConsecutiveSet::rank).min();
        if let Some(index) = self.smallest_sufficient(&sets, best_rank) {
            self.take_from_set(&sets[index]);
            if self.is_done() {
                return;
            }
            sets.remove(index);
        }

        sets.sort_by_key(|set| (set.rank(), Reverse(set.cpus)));
        let most_nodes = sets.iter().map(|set| set.nodes).max().unwrap_or(0);
        for next in 0..sets.len() {
            if self.is_done() {
                return;
            }
            let rest = &mut sets[next..];
            // No set can be sufficient while the job needs more nodes than the longest has.
            if self.remaining.nodes_taken + most_nodes >= self.demand.min_nodes {
                let rank = rest[0].rank();
                let is_rival =
                    |set: &&ConsecutiveSet| set.rank() == rank && set.cpus >= self.remaining.cpus;
                let rivals = rest.iter().take_while(is_rival).count();
                if let Some(index) = self.smallest_sufficient(&rest[..rivals], Some(rank)) {
                    rest[..=index].rotate_right(1);
                }
            }
            self.take_from_set(&rest[0]);
        }
    }

    /// The index of the first of the smallest sufficient sets of a rank.
    fn smallest_sufficient(
        &self,
        sets: &[ConsecutiveSet],
        rank: Option<(bool, u64)>,
    ) -> Option<usize> {
        (0..sets.len())
            .filter(|&index| Some(sets[index].rank()) == rank && self.is_sufficient(&sets[index]))
            .min_by_key(|&index| sets[index].cpus)
    }

    /// Within a set, the job grows upwards from a required node and then downwards. Otherwise, if one
    /// more node will do, it takes the smallest that completes it (`wider/22.05.8/xeon:12`), and else
    /// the nodes in order (`wider/22.05.8/unlike:12`).
    fn take_from_set(&mut self, set: &ConsecutiveSet) {
        let stretches = &self.stretches[set.stretches.clone()];
        if let Some(required) = set.first_required {
            let (below, above) = stretches.split_at(required - set.stretches.start);
            for stretch in above {
                self.take_while_needed(stretch, 0..stretch.len);
            }
            for stretch in below.iter().rev() {
                self.take_while_needed(stretch, (0..stretch.len).rev());
            }
            return;
        }
        if self.remaining.nodes_taken + 1 >= self.demand.wanted_nodes {
            let completing = stretches.iter().filter(|own| self.completes_job(own));
            if let Some(stretch) = completing.min_by_key(|stretch| stretch.offer.cpus) {
                self.take(stretch, 0);
                return;
            }
        }
        for stretch in stretches {
            self.take_while_needed(stretch, 0..stretch.len);
        }
    }
}
