//! From the texts of a cluster's files to a [`Config`].

mod gres;
mod kinds;
mod nodes;
mod partitions;
mod settings;

use std::path::Path;

pub use kinds::Hardware;

use super::Config;
use super::accounts::Accounts;
use super::entry::{Entries, Entry};
use super::keys::{self, Vocabulary};
use super::survey::Survey;
use super::syntax::{self, Line, Place};
use crate::base::{InputError, hostlist};
use crate::release::Release;

/// The host names that all the lists of a configuration may add up to.
const MAX_NAMES: usize = 4 << 20;

/// The text of one file, and where it starts.
pub struct Source {
    pub text: String,
    pub start: Place,
}

pub struct Sources<'a> {
    pub folder: &'a Path,
    pub conf: Source,
    pub gres: Option<Source>,
    pub cgroup: Option<Source>,
    pub sacctmgr: Option<Source>,
    pub hardware: Hardware,
}

/// A line of slurm.conf that defines something, such as `NodeName=n1 CPUs=4`.
struct Definition {
    head: Entry,
    entries: Vec<Entry>,
}

/// slurm.conf, sorted by kind of line.
#[derive(Default)]
struct Conf {
    cluster: Entries,
    nodes: Vec<Definition>,
    node_sets: Vec<Definition>,
    down_nodes: Vec<Definition>,
    partitions: Vec<Definition>,
}

/// Work that is refused once it passes a limit, before it is done.
struct Budget {
    left: usize,
    excess: &'static str,
}

impl Budget {
    fn spend(&mut self, amount: usize, on: &Entry) -> Result<(), InputError> {
        self.left = self
            .left
            .checked_sub(amount)
            .ok_or_else(|| on.invalid(self.excess))?;
        Ok(())
    }

    /// Expands a host list that is all or part of an entry's value.
    fn expand(&mut self, list: &str, of: &Entry) -> Result<Vec<String>, InputError> {
        self.spend(
            hostlist::count(list).map_err(|error| of.invalid(error))?,
            of,
        )?;
        hostlist::expand(list).map_err(|error| of.invalid(error))
    }
}

pub fn config(sources: &Sources, release: Release) -> Result<Config, InputError> {
    let survey = &mut Survey::new(release);
    let conf = sort_lines(lines(&sources.conf, sources.folder, survey)?, survey)?;
    let cgroup = sources
        .cgroup
        .as_ref()
        .map(|source| cgroup_entries(source, sources.folder, survey))
        .transpose()?;
    let (settings, node_options) = settings::read(&conf.cluster, cgroup.as_ref(), survey)?;
    let accounts = sources
        .sacctmgr
        .as_ref()
        .map(accounts)
        .transpose()?
        .unwrap_or_default();
    let mut config = Config::without_nodes(release, settings, accounts);

    let names = &mut Budget {
        left: MAX_NAMES,
        excess: "the host lists add up to more than the limit of 4 million names",
    };
    let specs = nodes::read(&conf.nodes, &mut config, names, survey)?;
    if config.nodes.is_empty() {
        let error = sources
            .conf
            .start
            .error("the configuration defines no nodes");
        return Err(error.with_fix(
            "add a line such as `NodeName=n[1-4] CPUs=8`; dynamic nodes are not emulated",
        ));
    }
    let devices = sources
        .gres
        .as_ref()
        .map(|source| lines(source, sources.folder, survey))
        .transpose()?;
    let devices = gres::Devices::read(devices.unwrap_or_default(), &config, names, survey)?;
    kinds::assign(
        &mut config,
        specs,
        &devices,
        &sources.hardware,
        node_options,
        survey,
    )?;
    partitions::read(&conf, &mut config, names, survey)?;

    config.fatal_lines = std::mem::take(&mut survey.fatal_lines);
    config.sources = std::mem::take(&mut survey.sources);
    (config.survey, config.warnings) = std::mem::replace(survey, Survey::new(release)).finish();
    config
        .warnings
        .extend(config.accounts.warnings.iter().cloned());
    Ok(config)
}

fn lines(source: &Source, folder: &Path, survey: &mut Survey) -> Result<Vec<Line>, InputError> {
    let text = syntax::read(&source.text, &source.start, folder)?;
    text.warnings
        .into_iter()
        .for_each(|warning| survey.warn(warning));
    survey.sources.extend(text.included);
    Ok(text.lines)
}

fn sort_lines(lines: Vec<Line>, survey: &mut Survey) -> Result<Conf, InputError> {
    let mut conf = Conf::default();
    for Line { place, pairs } in lines {
        for (index, (key, value)) in pairs.iter().enumerate() {
            let is = |name: &str| key.eq_ignore_ascii_case(name);
            let (key, vocabulary, definitions): (_, &Vocabulary, _) = match () {
                () if is("NodeName") => ("NodeName", &keys::NODE, &mut conf.nodes),
                () if is("PartitionName") => {
                    ("PartitionName", &keys::PARTITION, &mut conf.partitions)
                }
                () if is("NodeSet") => ("NodeSet", &keys::NODE_SET, &mut conf.node_sets),
                () if is("DownNodes") => ("DownNodes", &keys::DOWN_NODES, &mut conf.down_nodes),
                () => {
                    refuse_stray(key, &place)?;
                    conf.cluster
                        .extend(survey.admit(&keys::CLUSTER, (key, value), &place)?);
                    // The rest of such a line describes what it names.
                    if is("FrontendName") || is("PowerAction") {
                        break;
                    } else {
                        continue;
                    }
                }
            };
            let head = Entry {
                key,
                value: value.clone(),
                place: Some(place.clone()),
            };
            definitions.push(Definition {
                head,
                entries: survey.admit_all(vocabulary, &pairs[index + 1..], &place)?,
            });
            break;
        }
    }
    Ok(conf)
}

/// A node's or partition's key on a line of its own has lost its line, and ignoring it would change the cluster.
fn refuse_stray(key: &str, place: &Place) -> Result<(), InputError> {
    let owner = [
        (&keys::NODE, "NodeName"),
        (&keys::PARTITION, "PartitionName"),
    ]
    .into_iter()
    .find(|(vocabulary, _)| vocabulary.find(key).is_some() && keys::CLUSTER.find(key).is_none());
    owner.map_or(Ok(()), |(_, line)| {
        Err(place
            .error(format!("`{key}` belongs on a {line} line"))
            .with_fix("end the line before it with \\"))
    })
}

fn cgroup_entries(
    source: &Source,
    folder: &Path,
    survey: &mut Survey,
) -> Result<Entries, InputError> {
    let mut entries = Entries::default();
    for line in lines(source, folder, survey)? {
        entries.extend(survey.admit_all(&keys::CGROUP, &line.pairs, &line.place)?);
    }
    Ok(entries)
}

fn accounts(source: &Source) -> Result<Accounts, InputError> {
    Accounts::from_commands(&source.text).map_err(|error| {
        source
            .start
            .below(error.line.unwrap_or(1).saturating_sub(1))
            .locate(InputError {
                line: None,
                ..error
            })
    })
}
