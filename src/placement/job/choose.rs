//! Which nodes a job gets.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Demand, Offer, Stretch};
use crate::base::NodeId;
use crate::release::rules;

/// The nodes picked for a job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// In ascending order.
    pub nodes: Vec<NodeId>,
    /// Places in `nodes`, in the order in which they were picked. Empty if that is the ascending order.
    pub order: Vec<u32>,
}

/// What a job still lacks as nodes are taken for it.
#[derive(Clone, Copy)]
pub(super) struct Lack<'a> {
    demand: &'a Demand,
    pub cpus: i64,
    pub gpus: i64,
    /// The CPUs that it may still be granted.
    grantable: i64,
    pub taken: u32,
}

impl<'a> Lack<'a> {
    pub fn of(demand: &'a Demand, nodes: u32) -> Self {
        let for_gpus = demand
            .cpus_per_gpu
            .unwrap_or(0)
            .saturating_mul(demand.gpus.total);
        let grantable = demand
            .min_cpus
            .max(for_gpus)
            .max(demand.gpu_floor().saturating_mul(nodes));
        Self {
            demand,
            cpus: demand.min_cpus.into(),
            gpus: demand.gpus.total.into(),
            grantable: grantable.into(),
            taken: 0,
        }
    }

    /// What a node that makes this offer is granted, if that is less than it offers.
    pub fn cut(&self, offer: &Offer) -> Option<u32> {
        let demand = self.demand;
        let later = demand.min_nodes.saturating_sub(self.taken + 1);
        let most = self.grantable - i64::from(later) * i64::from(offer.reserve);
        let for_gpus = Some(offer.gpu_cpus)
            .filter(|&cpus| cpus > 0 && demand.release.has(rules::GPUS_FOLLOW_CPUS));
        let floor = demand
            .min_cpus_per_node
            .max(for_gpus.unwrap_or_else(|| demand.gpu_floor()));
        (!demand.whole_nodes && i64::from(offer.cpus) > most).then(|| floor.max(most.max(0) as u32))
    }

    pub fn take(&mut self, cpus: u32, gpus: u32) {
        self.cpus -= i64::from(cpus);
        self.grantable -= i64::from(cpus);
        self.gpus -= i64::from(gpus);
        self.taken += 1;
    }

    fn met_with(&self, nodes: u32) -> bool {
        self.taken >= nodes && self.cpus <= 0 && self.gpus <= 0
    }
}

/// Neighbouring stretches of one weight.
struct Run {
    stretches: Range<usize>,
    weight: u64,
    /// Of the nodes that are not required.
    nodes: u32,
    cpus: i64,
    gpus: i64,
    /// Its first stretch that is required.
    anchor: Option<usize>,
}

struct Picker<'a> {
    lack: Lack<'a>,
    stretches: &'a [Stretch],
    picked: Vec<NodeId>,
}

fn weight(stretch: &Stretch) -> u64 {
    u64::from(stretch.weight) << 32 | u64::from(!stretch.offer.near_gpus)
}

impl Demand {
    /// The CPUs that `--cpus-per-gpu` asks of every node.
    pub(super) fn gpu_floor(&self) -> u32 {
        let gpus = &self.gpus;
        let per_socket = gpus
            .per_socket
            .saturating_mul(self.shape.sockets_per_node.unwrap_or(1));
        let per_task = gpus
            .per_task
            .saturating_mul(self.tasks_per_node.unwrap_or(1));
        self.cpus_per_gpu.map_or(0, |each| {
            each.saturating_mul(gpus.per_node.max(per_socket).max(per_task).max(1))
        })
    }

    /// Whether it goes to the first node of the lowest weight that can hold it.
    pub fn takes_first_fit(&self) -> bool {
        self.max_nodes == 1 && self.release.has(rules::ONE_NODE_JOBS_TAKE_FIRST_FIT)
    }

    /// Picks nodes from stretches in ascending order. The cost follows the number of stretches and of nodes picked,
    /// not the number of nodes offered.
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
        let (mut nodes, mut cpus, mut gpus) = (0, 0, 0);
        for stretch in stretches {
            nodes += stretch.len;
            cpus += u64::from(stretch.len) * u64::from(stretch.offer.cpus);
            gpus += u64::from(stretch.len) * u64::from(stretch.offer.gpus);
        }
        if nodes < self.min_nodes || cpus < self.min_cpus.into() || gpus < self.gpus.total.into() {
            return None;
        }
        Picker::pick(self, stretches)
            .or_else(|| self.pick_from_larger(stretches, nodes - self.min_nodes))
    }

    /// Small nodes can use up a job's node count, so it is tried again without them, the smallest first.
    fn pick_from_larger(&self, stretches: &[Stretch], mut spare: u32) -> Option<Vec<NodeId>> {
        if stretches.first()?.offer.tentative {
            return None;
        }
        let size = |stretch: &Stretch| {
            (!stretch.required).then_some(stretch.offer.cpus + stretch.offer.gpus)
        };
        let mut left = stretches.to_vec();
        while spare > 0 {
            let smallest = left.iter().filter_map(size).min()?;
            for stretch in left
                .iter_mut()
                .filter(|stretch| size(stretch) == Some(smallest))
            {
                let dropped = spare.min(stretch.len);
                (spare, stretch.len, stretch.first.0) = (
                    spare - dropped,
                    stretch.len - dropped,
                    stretch.first.0 + dropped,
                );
            }
            left.retain(|stretch| stretch.len > 0);
            if let Some(picked) = Picker::pick(self, &left) {
                return Some(picked);
            }
        }
        None
    }
}

impl<'a> Picker<'a> {
    fn pick(demand: &'a Demand, stretches: &'a [Stretch]) -> Option<Vec<NodeId>> {
        let mut picker = Self {
            lack: Lack::of(demand, demand.wanted_nodes),
            stretches,
            picked: Vec::new(),
        };
        for stretch in stretches.iter().filter(|stretch| stretch.required) {
            (0..stretch.len).for_each(|place| picker.take(stretch, place));
        }
        if picker.is_over() {
            // The required nodes are all that it gets.
        } else if demand.takes_first_fit() {
            let fitting = stretches.iter().filter(|stretch| picker.finishes(stretch));
            fitting
                .min_by_key(|stretch| stretch.weight)
                .into_iter()
                .for_each(|stretch| picker.take(stretch, 0));
        } else if demand.least_loaded {
            picker.take_least_loaded();
        } else {
            picker.take_runs();
        }
        (picker.lack.met_with(demand.min_nodes) && picker.lack.taken <= demand.max_nodes)
            .then_some(picker.picked)
    }

    fn is_over(&self) -> bool {
        let demand = self.lack.demand;
        self.lack.met_with(demand.wanted_nodes) || self.lack.taken >= demand.max_nodes
    }

    /// Whether one of these nodes has all the CPUs and GPUs that are still lacking.
    fn finishes(&self, stretch: &Stretch) -> bool {
        i64::from(stretch.offer.cpus) >= self.lack.cpus
            && i64::from(stretch.offer.gpus) >= self.lack.gpus
    }

    fn take(&mut self, stretch: &Stretch, place: u32) {
        let offer = &stretch.offer;
        self.lack
            .take(self.lack.cut(offer).unwrap_or(offer.cpus), offer.gpus);
        self.picked.push(NodeId(stretch.first.0 + place));
    }

    /// Takes the nodes at `places` for as long as the job needs more. A job's last node must finish it.
    fn take_while_needed(&mut self, stretch: &Stretch, places: impl Iterator<Item = u32>) {
        for place in places {
            let is_last = self.lack.taken + 1 == self.lack.demand.max_nodes;
            if stretch.required
                || self.is_over()
                || (is_last && i64::from(stretch.offer.cpus) < self.lack.cpus)
            {
                return;
            }
            self.take(stretch, place);
        }
    }

    fn take_least_loaded(&mut self) {
        let idle_share =
            |offer: &Offer| (u64::from(offer.free_cpus) << 32) / u64::from(offer.total_cpus.max(1));
        let mut order: Vec<&Stretch> = self.stretches.iter().collect();
        order.sort_by_key(|stretch| (weight(stretch), Reverse(idle_share(&stretch.offer))));
        order
            .into_iter()
            .for_each(|stretch| self.take_while_needed(stretch, 0..stretch.len));
    }

    fn runs(&self) -> Vec<Run> {
        let contiguous = self.lack.demand.shape.contiguous;
        let mut runs: Vec<Run> = Vec::new();
        let mut next = None;
        for (index, stretch) in self.stretches.iter().enumerate() {
            let weight = weight(stretch);
            let joins = next == Some(stretch.first.0)
                && runs
                    .last()
                    .is_some_and(|run| contiguous || run.weight == weight);
            if !joins {
                runs.push(Run {
                    stretches: index..index,
                    weight,
                    nodes: 0,
                    cpus: 0,
                    gpus: 0,
                    anchor: None,
                });
            }
            next = Some(stretch.first.0 + stretch.len);
            let Some(run) = runs.last_mut() else { continue };
            run.stretches.end = index + 1;
            if stretch.required {
                run.anchor.get_or_insert(index);
            } else {
                run.nodes += stretch.len;
                run.cpus += i64::from(stretch.len) * i64::from(stretch.offer.cpus);
                run.gpus += i64::from(stretch.len) * i64::from(stretch.offer.gpus);
            }
        }
        runs
    }

    fn suffices(&self, run: &Run) -> bool {
        let lack = &self.lack;
        run.cpus >= lack.cpus
            && run.gpus >= lack.gpus
            && lack.taken + run.nodes >= lack.demand.min_nodes
    }

    /// Takes the run with a required node, else the smallest that is enough, else the largest, and so on.
    fn take_runs(&mut self) {
        let mut runs = self.runs();
        let anchors = runs.iter().filter(|run| run.anchor.is_some()).count();
        if self.lack.demand.shape.contiguous {
            runs.retain(|run| {
                self.suffices(run) && (anchors == 0 || (anchors == 1 && run.anchor.is_some()))
            });
            runs.iter()
                .min_by_key(|run| (run.weight, run.cpus))
                .into_iter()
                .for_each(|run| self.take_run(run));
            return;
        }
        runs.retain(|run| run.nodes > 0);
        let class = |run: &Run| (run.anchor.is_none(), run.weight);
        let lightest = runs.iter().map(class).min();
        if let Some(run) = runs
            .iter()
            .filter(|run| Some(class(run)) == lightest && self.suffices(run))
            .min_by_key(|run| run.cpus)
        {
            self.take_run(run);
            let taken = run.stretches.start;
            if self.is_over() {
                return;
            }
            runs.retain(|run| run.stretches.start != taken);
        }
        runs.sort_by_key(|run| (class(run), Reverse(run.cpus)));
        let longest = runs.iter().map(|run| run.nodes).max().unwrap_or(0);
        let mut rest = runs.as_mut_slice();
        while let (false, Some(largest)) = (self.is_over(), rest.first()) {
            let in_reach = self.lack.taken + longest >= self.lack.demand.min_nodes;
            let rivals = rest.iter().take_while(|run| {
                in_reach && class(run) == class(largest) && run.cpus >= self.lack.cpus
            });
            let best = rivals
                .enumerate()
                .filter(|(_, run)| self.suffices(run))
                .min_by_key(|(_, run)| run.cpus);
            let best = best.map_or(0, |(place, _)| place);
            rest[..=best].rotate_right(1);
            self.take_run(&rest[0]);
            rest = &mut rest[1..];
        }
    }

    fn take_run(&mut self, run: &Run) {
        let stretches = &self.stretches[run.stretches.clone()];
        if let Some(anchor) = run.anchor {
            let (below, above) = stretches.split_at(anchor - run.stretches.start);
            above
                .iter()
                .for_each(|stretch| self.take_while_needed(stretch, 0..stretch.len));
            below
                .iter()
                .rev()
                .for_each(|stretch| self.take_while_needed(stretch, (0..stretch.len).rev()));
            return;
        }
        let needs_one = self.lack.taken + 1 >= self.lack.demand.wanted_nodes;
        match stretches
            .iter()
            .filter(|stretch| needs_one && self.finishes(stretch))
            .min_by_key(|stretch| stretch.offer.cpus)
        {
            Some(stretch) => self.take(stretch, 0),
            None => stretches
                .iter()
                .for_each(|stretch| self.take_while_needed(stretch, 0..stretch.len)),
        }
    }
}
