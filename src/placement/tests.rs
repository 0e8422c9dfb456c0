//! Each decision by itself, on nodes of two sockets with four cores of two threads. The recordings in
//! `tests/binding` test them together.

use std::path::Path;

use super::job::{Attempt, Demand, Resources, Share, Stretch};
use super::step::{Allocation, Binding, Layout, NotPlaced, Shortage};
use crate::base::{Bits, Env, Errno, NodeId};
use crate::config::{Config, Inline, NodeKind};
use crate::request::{self, BindLevel, Command, LevelCause, Shape};

const CONF: &str = "\
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
TaskPlugin=task/affinity
DefMemPerCPU=10
GresTypes=gpu
NodeName=n[1-10] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=1600 Gres=gpu:2
PartitionName=batch Nodes=ALL Default=YES
";
const GRES: &str = "\
Name=gpu File=/dev/nvidia0 Cores=0-3
Name=gpu File=/dev/nvidia1 Cores=4-7
";

struct Cluster(Config);

/// A job on the first nodes of an idle cluster.
struct Job<'a> {
    cluster: &'a Cluster,
    demand: Demand,
    nodes: Vec<NodeId>,
    shares: Vec<Share>,
}

impl Cluster {
    fn on(release: &str) -> Self {
        let inline = Inline {
            conf: CONF.into(),
            gres: GRES.into(),
            ..Inline::default()
        };
        Self(Config::inline(&inline, Path::new(""), release.parse().unwrap()).unwrap())
    }

    fn kind(&self) -> &NodeKind {
        self.0.kind(NodeId(0))
    }

    fn shape(&self, command: Command, options: &str) -> Shape {
        let words: Vec<String> = options.split_whitespace().map(String::from).collect();
        request::parse(command, &words, &Env::new(), &self.0)
            .unwrap()
            .shape
    }

    fn demand(&self, options: &str) -> Demand {
        let shape = self.shape(Command::Sbatch, options);
        Demand::new(&shape, &self.0.partitions[0], &self.0).unwrap()
    }

    /// A node of which only these cores are free.
    fn with_cores(&self, cores: impl IntoIterator<Item = u32>) -> Resources {
        Resources {
            cores: cores.into_iter().collect(),
            ..Resources::of(self.kind())
        }
    }

    /// The nodes picked from stretches, each given as its first node, its length, the free cores of
    /// each node and its weight.
    fn choose(&self, options: &str, stretches: &[(u32, u32, u32, u32)]) -> Option<Vec<u32>> {
        let demand = self.demand(options);
        let stretch = |&(first, len, cores, weight): &(u32, u32, u32, u32)| {
            let free = self.with_cores(0..cores);
            Some(Stretch {
                first: NodeId(first),
                len,
                weight,
                offer: demand.offer(self.kind(), &free, Attempt::Anywhere)?,
                required: false,
            })
        };
        let stretches: Vec<Stretch> = stretches.iter().filter_map(stretch).collect();
        let choice = demand.choose_in_order(&stretches)?;
        Some(choice.nodes.iter().map(|node| node.0).collect())
    }

    fn shares(&self, demand: &Demand, free: &Resources) -> Vec<Share> {
        let nodes = vec![(self.kind(), free); demand.min_nodes as usize];
        let allocate = |&attempt| demand.allocate_in_order(&nodes, &[], attempt);
        demand.attempts().iter().find_map(allocate).unwrap()
    }

    fn job(&self, options: &str) -> Job<'_> {
        let demand = self.demand(options);
        Job {
            cluster: self,
            nodes: (0..demand.min_nodes).map(NodeId).collect(),
            shares: self.shares(&demand, &Resources::of(self.kind())),
            demand,
        }
    }
}

impl Job<'_> {
    fn cores(&self) -> Vec<String> {
        let cores = self.shares.iter().map(|share| share.held.cores.to_string());
        cores.collect()
    }

    fn step(&self, options: &str, running: &[&Layout]) -> Result<Layout, NotPlaced> {
        let allocation = Allocation {
            config: &self.cluster.0,
            demand: &self.demand,
            nodes: &self.nodes,
            shares: &self.shares,
        };
        allocation.place(&self.cluster.shape(Command::Srun, options), running)
    }

    /// The masks on the step's first node, in abstract numbers.
    fn masks(&self, options: &str) -> Vec<String> {
        let os_index = &self.cluster.kind().os_index;
        let threads = |cpus: &Bits| -> Bits {
            let is_in_mask = |&thread: &u32| cpus.contains(os_index[thread as usize]);
            (0..os_index.len() as u32).filter(is_in_mask).collect()
        };
        let layout = self.step(options, &[]).unwrap();
        let tasks = layout.nodes[0].tasks.iter();
        tasks.map(|task| threads(&task.cpus).to_string()).collect()
    }

    fn ranks(&self, options: &str) -> Vec<Vec<u32>> {
        let nodes = self.step(options, &[]).unwrap().nodes.into_iter();
        nodes
            .map(|node| node.tasks.iter().map(|task| task.rank).collect())
            .collect()
    }
}

#[test]
fn an_offer_ends_at_the_tasks_except_in_22_05() {
    for (release, cpus, cores) in [("26.05", 4, "0-1"), ("22.05", 16, "0,4")] {
        let cluster = Cluster::on(release);
        let job = cluster.job("-N1 --ntasks-per-node=4");
        let idle = Resources::of(cluster.kind());
        let offer = job.demand.offer(cluster.kind(), &idle, Attempt::Anywhere);
        assert_eq!(offer.unwrap().cpus, cpus, "{release}");
        assert_eq!(job.cores(), [cores], "{release}");
    }
}

#[test]
fn a_node_offers_the_whole_cores_that_its_memory_pays_for() {
    let cluster = Cluster::on("26.05");
    let idle = Resources::of(cluster.kind());
    let offered = |options| {
        let offer = cluster
            .demand(options)
            .offer(cluster.kind(), &idle, Attempt::Anywhere);
        offer.map(|offer| offer.cpus)
    };
    assert_eq!(offered("-n20 --mem-per-cpu=300"), Some(4));
    assert_eq!(offered("-n20 --mem=1600"), Some(16));
    assert_eq!(offered("-n20 --mem=1601"), None);
}

#[test]
fn a_job_with_a_gpu_goes_to_the_socket_with_the_most_free_cores() {
    let cluster = Cluster::on("22.05");
    let shares = cluster.shares(
        &cluster.demand("-N1 -n4 --gres=gpu:1"),
        &cluster.with_cores(1..8),
    );
    assert_eq!(shares[0].held.cores.to_string(), "4-5");
    assert_eq!(shares[0].held.gpus.to_string(), "1");
}

#[test]
fn only_enforced_binding_keeps_a_job_from_a_far_gpu() {
    let cluster = Cluster::on("26.05");
    let free = Resources {
        gpus: Bits::from_iter([0]),
        ..cluster.with_cores(4..8)
    };
    let fits = |options, attempt| {
        cluster
            .demand(options)
            .offer(cluster.kind(), &free, attempt)
            .is_some()
    };
    assert!(!fits("--gres=gpu:1", Attempt::NearGpus));
    assert!(fits("--gres=gpu:1", Attempt::Anywhere));
    assert!(!fits(
        "--gres=gpu:1 --gres-flags=enforce-binding",
        Attempt::Anywhere
    ));
}

#[test]
fn the_smallest_sufficient_set_of_nodes_is_taken() {
    let sets = [(0, 4, 8, 1), (5, 1, 8, 1), (7, 2, 8, 1)];
    let cluster = Cluster::on("26.05");
    assert_eq!(cluster.choose("-N2", &sets), Some(vec![7, 8]));
    assert_eq!(cluster.choose("-N3", &sets), Some(vec![0, 1, 2]));
}

#[test]
fn a_job_too_large_for_any_set_takes_the_largest_and_then_the_best_fit() {
    let sets = [(0, 2, 8, 1), (3, 1, 8, 1), (5, 4, 8, 1)];
    let cluster = Cluster::on("26.05");
    assert_eq!(cluster.choose("-N5", &sets), Some(vec![3, 5, 6, 7, 8]));
    assert_eq!(cluster.choose("-N5 --contiguous", &sets), None);
    assert_eq!(cluster.choose("-N8", &sets), None);
}

#[test]
fn weight_comes_before_fit() {
    let sets = [(0, 2, 8, 5), (2, 1, 8, 1), (4, 1, 8, 1)];
    assert_eq!(Cluster::on("26.05").choose("-N2", &sets), Some(vec![2, 4]));
}

#[test]
fn a_job_of_one_node_takes_the_best_fit_and_in_26_05_the_first() {
    let nodes = [(0, 1, 8, 1), (1, 1, 2, 1)];
    assert_eq!(
        Cluster::on("22.05").choose("-N1 -n2", &nodes),
        Some(vec![1])
    );
    assert_eq!(
        Cluster::on("26.05").choose("-N1 -n2", &nodes),
        Some(vec![0])
    );
}

#[test]
fn small_nodes_are_left_out_when_they_would_use_up_the_node_count() {
    let nodes = [(0, 2, 1, 1), (2, 2, 8, 1)];
    assert_eq!(
        Cluster::on("26.05").choose("-N2 -n32", &nodes),
        Some(vec![2, 3])
    );
}

#[test]
fn the_first_node_is_filled_and_a_core_is_left_for_each_later_one() {
    let cluster = Cluster::on("26.05");
    let cpus: Vec<u32> = cluster
        .job("-N3 -n16")
        .shares
        .iter()
        .map(|share| share.cpus)
        .collect();
    assert_eq!(cpus, [12, 2, 2]);
}

#[test]
fn cores_are_spread_over_the_sockets_unless_they_are_to_be_packed() {
    let cluster = Cluster::on("26.05");
    assert_eq!(cluster.job("-N1 -n8").cores(), ["0-1,4-5"]);
    assert_eq!(cluster.job("-N1 -n8 -m block:block").cores(), ["0-3"]);
}

#[test]
fn ranks_follow_the_distribution() {
    let cluster = Cluster::on("26.05");
    let job = cluster.job("-N2 --exclusive");
    assert_eq!(job.ranks("-n5 -m block"), [vec![0, 1, 2], vec![3, 4]]);
    assert_eq!(job.ranks("-n5 -m cyclic"), [vec![0, 2, 4], vec![1, 3]]);
    assert_eq!(job.ranks("-n5 -m plane=2"), [vec![0, 1, 4], vec![2, 3]]);
}

#[test]
fn tasks_are_bound_only_if_their_cpus_match_a_level() {
    let cluster = Cluster::on("26.05");
    let job = cluster.job("-N1 --exclusive");
    let binding = |options| job.step(options, &[]).unwrap().nodes[0].binding;
    let matched = |level| Binding::Level(level, LevelCause::CountsMatch);
    assert_eq!(binding("-n2"), matched(BindLevel::Sockets));
    assert_eq!(binding("-n8"), matched(BindLevel::Cores));
    assert_eq!(binding("-n16"), matched(BindLevel::Threads));
    assert_eq!(job.masks("-n3"), ["0-15"; 3]);
}

#[test]
fn threads_are_handed_out_by_the_second_level_of_the_distribution() {
    let cluster = Cluster::on("26.05");
    let job = cluster.job("-N1 --exclusive");
    assert_eq!(job.masks("-n3 --cpu-bind=threads"), ["0", "8", "1"]);
    assert_eq!(job.masks("-n3 --cpu-bind=cores"), ["0-1", "8-9", "2-3"]);
    assert_eq!(
        job.masks("-n3 --cpu-bind=cores -m block:block"),
        ["0-1", "2-3", "4-5"]
    );
    assert_eq!(
        job.masks("-n2 -c2 --cpu-bind=threads -m block:fcyclic"),
        ["0,8", "1,9"]
    );
}

#[test]
fn a_mask_outside_the_step_fails_the_launch_from_22_05() {
    for (release, fails) in [("21.08", false), ("22.05", true)] {
        let cluster = Cluster::on(release);
        let layout = cluster
            .job("-n1")
            .step("--cpu-bind=mask_cpu:0xffff", &[])
            .unwrap();
        let error = layout.launch_error;
        assert_eq!(
            error.is_some_and(|error| error.is(Errno::CpuBindError)),
            fails
        );
    }
}

#[test]
fn a_step_waits_for_what_others_hold_and_is_refused_what_the_job_lacks() {
    let cluster = Cluster::on("26.05");
    let job = cluster.job("-N1 -n4 --gres=gpu:1");
    let plain = job.step("-n1", &[]).unwrap();
    let exact = job.step("-n2 --exact", &[]).unwrap();
    assert_eq!(
        job.step("-n1", &[&plain]),
        Err(NotPlaced::Busy(Shortage::Cpus))
    );
    assert_eq!(
        job.step("-n2 --exact", &[&exact]),
        Err(NotPlaced::Busy(Shortage::Gres))
    );
    assert_eq!(job.step("-n1 --overlap", &[&plain]).unwrap().tasks, 1);
    let beside = job.step("-n2 --exact --gres=none", &[&exact]).unwrap();
    assert!(!beside.nodes[0].cores.intersects(&exact.nodes[0].cores));
    let too_many = NotPlaced::Refused(Errno::TooManyRequestedCpus.into());
    assert_eq!(job.step("-n5", &[&plain]), Err(too_many));
}
