//! Generic resources: a node's `Gres=`, and gres.conf.

use std::iter;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Budget;
use crate::base::{Bits, InputError, hostlist};
use crate::config::entry::{Entries, Entry};
use crate::config::survey::Survey;
use crate::config::syntax::Line;
use crate::config::{Config, Fact, Gres, GresDevice, NodeKind, Reach, Trigger, keys};
use crate::release::{Release, rules};

const MAX_GPUS: u64 = 1024;
const MAX_GRES: usize = 256;

const UNDETECTED: keys::Unemulated = keys::gap(
    "",
    "without an hwloc.xml that lists them, GPUs are equally near to all cores",
    &[Trigger::Seen(Fact::Gpus)],
);

/// Each variable that can name a task's GPUs, with its flag and the `AutoDetect` values that imply it.
const VARIABLES: [(&str, &str, &[&str]); 4] = [
    (
        "CUDA_VISIBLE_DEVICES",
        "nvidia_gpu_env",
        &["nvml", "nvidia"],
    ),
    ("ROCR_VISIBLE_DEVICES", "amd_gpu_env", &["rsmi"]),
    ("ZE_AFFINITY_MASK", "intel_gpu_env", &["oneapi"]),
    ("GPU_DEVICE_ORDINAL", "opencl_env", &[]),
];

/// Reads `gpu:a100:4,nvme:3600`.
pub fn of_node(entry: &Entry) -> Result<Vec<Gres>, InputError> {
    // `scontrol show node` adds the sockets, as in `gpu:4(S:0,1)`, and people paste that.
    let bare: String = entry.value.split(['(', ')']).step_by(2).collect();
    let mut all: Vec<Gres> = Vec::new();
    for item in bare.split(',').filter(|item| !item.is_empty()) {
        let mut fields: Vec<&str> = item
            .split(':')
            .filter(|field| *field != "no_consume")
            .collect();
        let count = match fields[..] {
            [_, .., last] => amount(last),
            _ => None,
        };
        fields.truncate(fields.len() - usize::from(count.is_some()));
        let ([name] | [name, _]) = fields[..] else {
            return Err(entry.invalid(format_args!("`{item}` is not name[:type][:count]")));
        };
        let model = fields.get(1).map(|model| model.to_string());
        let count = count.unwrap_or(1);
        match all
            .iter_mut()
            .find(|gres| gres.name == name && gres.model == model)
        {
            Some(same) => same.count = same.count.saturating_add(count),
            None => all.push(Gres {
                name: name.into(),
                model,
                count,
            }),
        }
        if all.len() > MAX_GRES || gpu_count(&all) > MAX_GPUS {
            return Err(entry.invalid(format_args!(
                "more than the limit of {MAX_GPUS} GPUs or {MAX_GRES} resources"
            )));
        }
    }
    all.retain(|gres| gres.count > 0);
    Ok(all)
}

fn gpu_count(all: &[Gres]) -> u64 {
    all.iter()
        .filter(|gres| gres.name == "gpu")
        .map(|gres| gres.count)
        .fold(0, u64::saturating_add)
}

/// A number, perhaps with K, M, G, T or P for a power of 1024.
fn amount(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|known| unit.eq_ignore_ascii_case(known))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

/// When GPUs that gres.conf does not list take their cores from the node's hardware.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detection {
    /// Under `AutoDetect`.
    AsConfigured,
    Always,
}

/// A line of gres.conf that names GPUs, or how to find them.
struct Record {
    /// Whether it has a `NodeName`.
    named: bool,
    detect: Option<Entry>,
    model: Option<String>,
    count: usize,
    cores: Option<(Bits, Entry)>,
    /// Those that `Flags` asks for.
    variables: Option<Vec<&'static str>>,
}

/// gres.conf, and which of its lines each node reads.
pub struct Devices {
    records: Vec<Record>,
    /// The records without a `NodeName`.
    for_all: Vec<usize>,
    /// Nodes that read the same lines are a group. Each but group 0 is an earlier one and one more record.
    groups: Vec<(usize, usize)>,
    group_of: Vec<usize>,
}

impl Devices {
    pub fn read(
        lines: Vec<Line>,
        config: &Config,
        names: &mut Budget,
        survey: &mut Survey,
    ) -> Result<Self, InputError> {
        let group_of = vec![0; config.nodes.len()];
        let mut devices = Self {
            records: Vec::new(),
            for_all: Vec::new(),
            groups: vec![(0, 0)],
            group_of,
        };
        for line in lines {
            let mut entries = Entries::default();
            entries.extend(survey.admit_all(&keys::GRES, &line.pairs, &line.place)?);
            for entry in entries.iter() {
                let reach = match entries.text("NodeName") {
                    Some(list) => Reach::Nodes(vec![list]),
                    None => Reach::Cluster,
                };
                survey.note_gap(entry, reach);
            }
            let index = devices.records.len();
            devices.records.push(record(&entries, names)?);
            let Some(list) = entries.get("NodeName") else {
                devices.for_all.push(index);
                continue;
            };
            let mut successors = FxHashMap::default();
            let first_new = devices.groups.len();
            for id in names
                .expand(&list.value, list)?
                .iter()
                .filter_map(|name| config.node_id(name))
            {
                let group = &mut devices.group_of[id.index()];
                if *group < first_new {
                    *group = *successors.entry(*group).or_insert_with_key(|&earlier| {
                        devices.groups.push((earlier, index));
                        devices.groups.len() - 1
                    });
                }
            }
        }
        Ok(devices)
    }

    pub fn group(&self, node: usize) -> usize {
        self.group_of[node]
    }

    /// In the order of the file.
    fn records(&self, group: usize) -> Vec<&Record> {
        let chain = iter::successors(Some(group), |&group| Some(self.groups[group].0))
            .take_while(|&group| group != 0);
        let own = chain.map(|group| self.groups[group].1);
        self.for_all
            .iter()
            .copied()
            .chain(own)
            .sorted_unstable()
            .map(|index| &self.records[index])
            .collect()
    }

    /// A measure of what [`Devices::gpus`] will cost.
    pub fn work(&self, group: usize, kind: &NodeKind) -> usize {
        let listed: usize = self
            .records(group)
            .iter()
            .map(|record| 1 + record.count)
            .sum();
        (listed + gpu_count(&kind.gres) as usize)
            * (16 + kind.gres.len() + kind.cores() as usize / 16)
    }

    /// The GPUs that `Gres=` promises: those of gres.conf, or else those that can be detected, or else plain ones.
    pub fn gpus(
        &self,
        group: usize,
        kind: &NodeKind,
        detection: Detection,
        head: &Entry,
        survey: &mut Survey,
    ) -> Vec<GresDevice> {
        let records = self.records(group);
        let release = survey.release;
        // A node's own `AutoDetect` comes before the one for all.
        let detect = records
            .iter()
            .filter_map(|record| Some((record.named, record.detect.as_ref()?)))
            .max_by_key(|(named, _)| *named)
            .map(|(_, entry)| entry);
        let detect = detect.filter(|entry| !entry.value.eq_ignore_ascii_case("off"));
        let mut listed = listed(&records, kind, detect, survey);
        let is_listed = !listed.is_empty();
        let mut gpus = Vec::new();
        for gres in kind
            .gres
            .iter()
            .filter(|gres| gres.name == "gpu")
            .sorted_by_key(|gres| gres.model.is_none())
        {
            for _ in 0..gres.count {
                let matches = |device: &GresDevice| match (&gres.model, &device.model) {
                    (Some(wanted), Some(model)) => wanted.eq_ignore_ascii_case(model),
                    (wanted, _) => wanted.is_none(),
                };
                let found = listed
                    .iter()
                    .position(|(_, device)| matches(device))
                    .map(|place| listed.remove(place));
                if found.is_none() && is_listed && detect.is_none() {
                    survey.warn_at(
                        head,
                        "has GPUs that gres.conf does not list: Slurm would drain these nodes",
                    );
                }
                let plain = || {
                    (
                        usize::MAX,
                        GresDevice {
                            variables: variables(None, detect, release),
                            ..GresDevice::default()
                        },
                    )
                };
                let (place, device) = found.unwrap_or_else(plain);
                gpus.push((
                    place,
                    GresDevice {
                        model: gres.model.clone(),
                        ..device
                    },
                ));
            }
        }
        gpus.sort_by_key(|(place, _)| *place);
        let mut gpus: Vec<GresDevice> = gpus.into_iter().map(|(_, device)| device).collect();
        if detect.is_some() || detection == Detection::Always && !is_listed {
            detect_cores(&mut gpus, kind, detect, survey);
        }
        gpus
    }
}

fn record(entries: &Entries, names: &mut Budget) -> Result<Record, InputError> {
    let detect = entries.get("AutoDetect").cloned();
    let mut record = Record {
        named: entries.has("NodeName"),
        detect,
        model: entries.text("Type"),
        count: 0,
        cores: None,
        variables: None,
    };
    if !entries
        .get("Name")
        .is_some_and(|name| name.value.eq_ignore_ascii_case("gpu"))
    {
        return Ok(record);
    }
    let count = entries.read("Count", |entry| {
        let count = amount(&entry.value).filter(|&count| count <= MAX_GPUS);
        count.ok_or_else(|| entry.invalid(format_args!("not a number of GPUs up to {MAX_GPUS}")))
    })?;
    record.count = match entries.get("File").or(entries.get("Files")) {
        Some(file) => match hostlist::count(&file.value).map_err(|error| file.invalid(error))? {
            files if files as u64 > MAX_GPUS => {
                return Err(file.invalid(format_args!("more than the limit of {MAX_GPUS} GPUs")));
            }
            files => files,
        },
        None if entries.has("MultipleFiles") => 1,
        None => count.unwrap_or(1) as usize,
    };
    if let Some(entry) = entries.get("Cores").or(entries.get("CPUs")) {
        let cores = Bits::parse_list(entry.value.trim_matches(['[', ']']), u16::MAX.into());
        let cores = cores.ok_or_else(|| entry.invalid("not a list of cores, such as 0-7,16"))?;
        names.spend(cores.last().unwrap_or(0) as usize / 256, entry)?;
        record.cores = Some((cores, entry.clone()));
    }
    if let Some(flags) = entries.get("Flags") {
        let has = |flag: &str| flags.words().any(|word| word.eq_ignore_ascii_case(flag));
        let named: Vec<_> = VARIABLES
            .iter()
            .filter(|(_, flag, _)| has(flag))
            .map(|(name, ..)| *name)
            .collect();
        record.variables = (has("no_gpu_env") || !named.is_empty()).then_some(named);
    }
    Ok(record)
}

/// The GPUs of a node's lines, each with its place among them.
fn listed(
    records: &[&Record],
    kind: &NodeKind,
    detect: Option<&Entry>,
    survey: &mut Survey,
) -> Vec<(usize, GresDevice)> {
    let mut devices = Vec::new();
    let mut flags = None;
    for record in records {
        // A line without such flags has those of the line before.
        flags = record.variables.as_deref().or(flags);
        let cores = record.cores.as_ref().map(|(cores, entry)| {
            if cores.last() >= Some(kind.cores()) {
                survey.warn_at(
                    entry,
                    format_args!(
                        "goes past the node's {} cores: the rest is left out",
                        kind.cores()
                    ),
                );
            }
            cores.intersection(&Bits::below(kind.cores()))
        });
        let variables = variables(flags, detect, survey.release);
        let device = GresDevice {
            model: record.model.clone(),
            cores: cores.filter(|cores| !cores.is_empty()),
            variables,
        };
        devices.extend(iter::repeat_n(device, record.count));
    }
    devices.into_iter().enumerate().collect()
}

fn variables(
    flags: Option<&[&str]>,
    detect: Option<&Entry>,
    release: Release,
) -> Vec<&'static str> {
    let detects = |values: &[&str]| {
        detect.is_some_and(|entry| {
            values
                .iter()
                .any(|value| entry.value.eq_ignore_ascii_case(value))
        })
    };
    let knows_vendor = VARIABLES.iter().any(|(_, _, values)| detects(values));
    let exists = |name: &str| match name {
        "ROCR_VISIBLE_DEVICES" => release.has(rules::ROCR_VARIABLE),
        "ZE_AFFINITY_MASK" => release.has(rules::ZE_VARIABLE),
        _ => true,
    };
    let chosen = |name: &str, values: &[&str]| match flags {
        Some(flags) => flags.contains(&name),
        None => !knows_vendor || detects(values),
    };
    let sets_all = !release.has(rules::GPU_VARIABLES_BY_VENDOR);
    VARIABLES
        .iter()
        .filter(|(name, _, values)| exists(name) && (sets_all || chosen(name, values)))
        .map(|(name, ..)| *name)
        .collect()
}

/// Gives GPUs without `Cores=` those that hwloc found for them.
fn detect_cores(
    gpus: &mut [GresDevice],
    kind: &NodeKind,
    detect: Option<&Entry>,
    survey: &mut Survey,
) {
    let usable = Bits::below(kind.cores());
    for (gpu, found) in gpus
        .iter_mut()
        .zip(&kind.topology.gpus)
        .filter(|(gpu, _)| gpu.cores.is_none())
    {
        gpu.cores = Some(found.cores.intersection(&usable)).filter(|cores| !cores.is_empty());
    }
    // With one socket, all cores are equally near in any case.
    if let Some(entry) = detect
        && kind.sockets > 1
        && gpus.iter().any(|gpu| gpu.cores.is_none())
    {
        survey.add_gap(&keys::GRES, entry, &UNDETECTED, Reach::Cluster);
    }
}
