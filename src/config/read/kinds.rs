//! Joins what slurm.conf, gres.conf and hwloc say of each node into the hardware models that like nodes share.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Budget;
use super::gres::{Detection, Devices};
use super::nodes::{Spec, Specs};
use super::settings::NodeOptions;
use crate::base::{Bits, InputError, hostlist};
use crate::config::entry::Entry;
use crate::config::survey::Survey;
use crate::config::{Config, Fact, NodeKind, Reach, Trigger, keys};
use crate::release::rules;
use crate::topology::{Shape, Topology};

const MAX_CPUS: u64 = u16::MAX as u64;
/// What all the different models may add up to, in CPUs.
const MAX_MODEL_CPUS: usize = 32 << 20;

const SOCKETS_AS_CPUS: keys::Unemulated = keys::gap(
    "",
    "jobs are not placed as on a node that counts each socket as one CPU",
    &[Trigger::Seen(Fact::Start)],
);

/// The hardware that a cluster's files describe.
#[derive(Default)]
pub struct Hardware {
    pub of_all: Option<Arc<Topology>>,
    /// Files named after a host list, which come before `of_all`.
    pub of_some: Vec<(PathBuf, Arc<Topology>)>,
    /// Whether `of_all` supplies the counts that a `NodeName` line leaves out, and GPUs' cores without `AutoDetect`.
    pub fills_in: bool,
}

impl Hardware {
    /// For each node, its place in `of_some`.
    fn files_of_nodes(
        &self,
        config: &Config,
        survey: &mut Survey,
    ) -> Result<Vec<Option<u32>>, InputError> {
        let mut files = vec![None; config.nodes.len()];
        for (place, (path, _)) in (0..).zip(&self.of_some) {
            let list = path.file_stem().unwrap_or_default().to_string_lossy();
            let refusal = |cause: String| InputError::new(cause).in_file(path);
            let names = hostlist::expand(&list)
                .map_err(|error| refusal(format!("its name is no host list: {error}")))?;
            let (ids, unknown): (Vec<_>, Vec<_>) = names
                .iter()
                .map(|name| config.node_id(name).ok_or(name))
                .partition_result();
            if let Some(name) = unknown.first() {
                survey.warn(format!(
                    "hwloc/{list}.xml names {name}, which is not a node"
                ));
            }
            for id in ids {
                if files[id.index()]
                    .replace(place)
                    .is_some_and(|other| other != place)
                {
                    return Err(refusal(format!(
                        "another file also describes node {}",
                        config.node(id).name
                    )));
                }
            }
        }
        Ok(files)
    }
}

/// Fills `config.kinds`, and turns each node's `kind` from a place in `specs` into a place there.
pub fn assign(
    config: &mut Config,
    specs: Specs,
    devices: &Devices,
    hardware: &Hardware,
    options: NodeOptions,
    survey: &mut Survey,
) -> Result<(), InputError> {
    let files = hardware.files_of_nodes(config, survey)?;
    let gres_types = &mut config.settings.gres_types;
    if options.fragment && gres_types.is_empty() {
        gres_types.extend(
            specs
                .keys()
                .flat_map(|spec| spec.gres.iter())
                .map(|gres| gres.name.clone())
                .unique(),
        );
    }
    let budget = Budget {
        left: MAX_MODEL_CPUS,
        excess: "the different kinds of node have too many CPUs between them",
    };
    let mut builder = Builder {
        options,
        fills_in: hardware.fills_in,
        survey,
        budget,
        plain: FxHashMap::default(),
    };
    let mut kinds = IndexSet::<NodeKind, FxBuildHasher>::default();
    let mut built = FxHashMap::default();
    for (index, node) in config.nodes.iter_mut().enumerate() {
        let group = devices.group(index);
        let key = (node.kind, group, files[index]);
        if let Some(&kind) = built.get(&key) {
            node.kind = kind;
            continue;
        }
        let Some((spec, head)) = specs.get_index(node.kind) else {
            continue;
        };
        let topology = files[index]
            .map(|file| &hardware.of_some[file as usize].1)
            .or(hardware.of_all.as_ref());
        let mut kind = builder.kind(spec, head, topology)?;
        let (known, unknown): (Vec<_>, Vec<_>) = spec
            .gres
            .iter()
            .cloned()
            .partition(|gres| gres_types.contains(&gres.name));
        for gres in unknown {
            builder.survey.warn(format!(
                "Gres={} is ignored: GresTypes does not list it",
                gres.name
            ));
        }
        kind.gres = known;
        builder.budget.spend(devices.work(group, &kind), head)?;
        let detection = if hardware.fills_in {
            Detection::Always
        } else {
            Detection::AsConfigured
        };
        kind.gpus = devices.gpus(group, &kind, detection, head, builder.survey);
        node.kind = kinds.insert_full(kind).0;
        built.insert(key, node.kind);
    }
    config.kinds = kinds.into_iter().collect();
    Ok(())
}

struct Builder<'a> {
    options: NodeOptions,
    fills_in: bool,
    survey: &'a mut Survey,
    budget: Budget,
    /// The hardware that has been made up so far.
    plain: FxHashMap<Shape, Arc<Topology>>,
}

impl Builder<'_> {
    fn kind(
        &mut self,
        spec: &Spec,
        head: &Entry,
        topology: Option<&Arc<Topology>>,
    ) -> Result<NodeKind, InputError> {
        let trimmed = match topology {
            Some(whole) if !self.options.uses_efficiency_cores => {
                whole.without_efficiency_cores().map(Arc::new)
            }
            _ => None,
        };
        let topology = trimmed.as_ref().or(topology);
        let actual = topology.map(|topology| topology.shape(self.options.socket_by));
        self.budget
            .spend(topology.map_or(0, |topology| topology.pus.len()), head)?;
        let defaults = if self.fills_in { actual } else { None };
        let shape = shape(spec, defaults).ok_or_else(|| {
            head.invalid(format_args!(
                "sockets, cores and threads multiply to more than {MAX_CPUS} CPUs"
            ))
        })?;
        self.budget.spend(shape.pus() as usize, head)?;
        let topology = match topology.zip(actual) {
            Some((topology, actual)) if self.fits(shape, topology, actual, head) => {
                topology.clone()
            }
            _ => self.made_up(shape, head)?,
        };
        let mut os_index = topology.abstract_to_os();
        let spare = topology.shape(self.options.socket_by);
        if self.survey.release.has(rules::SPARE_THREADS_UNUSED)
            && shape.cores() <= spare.cores()
            && shape.threads < spare.threads
        {
            os_index = os_index
                .chunks(spare.threads as usize)
                .flat_map(|core| core.iter().take(shape.threads as usize))
                .copied()
                .collect();
        }
        os_index.truncate(shape.pus() as usize);
        let memory_mb = spec.memory_mb.unwrap_or(1);
        let mut kind = NodeKind {
            boards: spec
                .boards
                .filter(|&boards| boards <= shape.sockets)
                .unwrap_or(1),
            sockets: shape.sockets,
            cores_per_socket: shape.cores_per_socket,
            threads: shape.threads,
            cpus: self.cpus(spec, shape, head),
            memory_mb,
            spec_memory_mb: if spec.spec_memory_mb < memory_mb {
                spec.spec_memory_mb
            } else {
                0
            },
            tmp_disk_mb: spec.tmp_disk_mb,
            os_index,
            topology,
            ..NodeKind::default()
        };
        kind.spec_cores = self.spec_cores(spec, &kind, head);
        Ok(kind)
    }

    /// Whether the hardware is large enough for what is configured.
    fn fits(&mut self, shape: Shape, topology: &Topology, actual: Shape, head: &Entry) -> bool {
        let counts = |shape: Shape| {
            format!(
                "{}:{}:{}",
                shape.sockets, shape.cores_per_socket, shape.threads
            )
        };
        let fits = shape.pus() as usize <= topology.pus.len();
        if shape != actual {
            let outcome = if fits {
                "masks are approximate"
            } else {
                "that hardware is not used"
            };
            let configured = counts(shape);
            let found = counts(actual);
            let differ = format!(
                "has sockets:cores:threads {configured}, but its hardware has {found}, so {outcome}"
            );
            self.survey.warn_at(head, differ);
        } else if actual.pus() as usize != topology.pus.len() {
            let uneven = format!(
                "has uneven hardware: Slurm uses {} of its {} threads",
                actual.pus(),
                topology.pus.len()
            );
            self.survey.warn_at(head, uneven);
        }
        fits
    }

    fn made_up(&mut self, shape: Shape, head: &Entry) -> Result<Arc<Topology>, InputError> {
        if !self.plain.contains_key(&shape) {
            // A topology is several times the size of the rest of a model.
            self.budget.spend(8 * shape.pus() as usize, head)?;
        }
        Ok(self
            .plain
            .entry(shape)
            .or_insert_with(|| Arc::new(Topology::plain(shape)))
            .clone())
    }

    fn cpus(&mut self, spec: &Spec, shape: Shape, head: &Entry) -> u32 {
        match spec.cpus {
            None => shape.pus(),
            Some(cpus) if cpus == shape.pus() || cpus == shape.cores() => cpus,
            Some(cpus) if cpus == shape.sockets => {
                self.survey
                    .add_gap(&keys::NODE, head, &SOCKETS_AS_CPUS, Reach::Cluster);
                cpus
            }
            Some(cpus) => {
                let reset = format!(
                    "has CPUs={cpus}, which counts neither its cores nor its threads: Slurm takes"
                );
                self.survey
                    .warn_at(head, format_args!("{reset} {}", shape.pus()));
                shape.pus()
            }
        }
    }

    fn spec_cores(&mut self, spec: &Spec, kind: &NodeKind, head: &Entry) -> Bits {
        if let Some(list) = &spec.spec_cpus {
            if let Some(cpus) = Bits::parse_list(list.trim_matches(['[', ']']), kind.cpus) {
                return cpus.iter().map(|cpu| cpu / kind.cpus_per_core()).collect();
            }
            self.survey.warn_at(
                head,
                "has a CpuSpecList that is not a list of its CPUs, which Slurm ignores",
            );
        }
        let count = if spec.spec_core_count < kind.cores() {
            spec.spec_core_count
        } else {
            1
        };
        // One core from each socket in turn, from the very top or else from the very bottom.
        let from_bottom = (0..count)
            .map(|turn| turn % kind.sockets * kind.cores_per_socket + turn / kind.sockets);
        from_bottom
            .map(|core| {
                if self.options.spec_cores_first {
                    core
                } else {
                    kind.cores() - 1 - core
                }
            })
            .collect()
    }
}

/// The counts of a line, with those that it leaves out taken from `hardware` or else inferred as Slurm does.
fn shape(spec: &Spec, hardware: Option<Shape>) -> Option<Shape> {
    let hardware = hardware.filter(|shape| {
        spec.cpus
            .is_none_or(|cpus| cpus == shape.pus() || cpus == shape.cores())
    });
    let boards = spec.boards.unwrap_or(1);
    let cores_per_socket = spec
        .cores_per_socket
        .or(hardware.map(|shape| shape.cores_per_socket))
        .unwrap_or(1);
    let threads = spec
        .threads
        .or(hardware.map(|shape| shape.threads))
        .unwrap_or(1);
    let per_socket = cores_per_socket * threads;
    let sockets = (spec.sockets_per_board.map(|sockets| sockets * boards))
        .or(spec.sockets)
        .or(hardware.map(|shape| shape.sockets))
        .or(spec
            .cpus
            .filter(|cpus| cpus.is_multiple_of(per_socket))
            .map(|cpus| cpus / per_socket))
        .unwrap_or(boards);
    (u64::from(sockets) * u64::from(per_socket) <= MAX_CPUS).then_some(Shape {
        sockets,
        cores_per_socket,
        threads,
    })
}
