//! From the texts of a cluster's files to a [`Config`].

mod gres;
mod kinds;
mod nodes;
mod partitions;
mod settings;

use std::path::Path;

pub use kinds::Hardware;

use super::accounts::Accounts;
use super::entry::{Entries, Entry};
use super::keys::{self, Vocabulary};
use super::startup::names;
use super::survey::Survey;
use super::syntax::{self, Line, Place};
use super::{Config, FatalLine};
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

impl Conf {
    /// The keys of the lines that start with `head`, and those lines so far.
    fn definitions(&mut self, head: &str) -> Option<(&'static Vocabulary, &mut Vec<Definition>)> {
        match head {
            "NodeName" => Some((&keys::NODE, &mut self.nodes)),
            "PartitionName" => Some((&keys::PARTITION, &mut self.partitions)),
            "NodeSet" => Some((&keys::NODE_SET, &mut self.node_sets)),
            "DownNodes" => Some((&keys::DOWN_NODES, &mut self.down_nodes)),
            _ => None,
        }
    }
}

/// What a folder says of the QOS that exist.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Database {
    /// The file is a fragment, whose scenario may yet add any.
    Open,
    /// The cluster has a database, and the folder has no sacctmgr.txt.
    Unknown,
    /// Those of sacctmgr.txt, or none for a cluster without a database.
    Known,
}

impl Database {
    fn of(cluster: &Entries, sources: &Sources) -> Self {
        let storage = cluster.text("AccountingStorageType");
        if !cluster.has("ClusterName") {
            Self::Open
        } else if sources.sacctmgr.is_none()
            && storage.is_some_and(|name| name.ends_with("/slurmdbd"))
        {
            Self::Unknown
        } else {
            Self::Known
        }
    }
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
    let mut survey = Survey::new(release, sources.folder);
    let mut conf = sort_lines(
        lines(&sources.conf, sources.folder, &mut survey)?,
        &mut survey,
    )?;
    let cgroup = match &sources.cgroup {
        Some(source) => Some(cgroup_entries(source, sources.folder, &mut survey)?),
        None => None,
    };
    survey.settle(&mut conf.cluster, cgroup.as_ref());
    let mut config = build(&conf, cgroup.as_ref(), sources, &mut survey)?;

    let findings = survey.finish(&conf.cluster, &config.settings, &config.accounts);
    config.survey = findings.settings;
    config.warnings = findings.warnings;
    config.gaps = findings.gaps;
    config.fatal_lines = findings.fatal_lines;
    config.sources = findings.included;
    config
        .warnings
        .extend(config.accounts.warnings.iter().cloned());
    Ok(config)
}

fn build(
    conf: &Conf,
    cgroup: Option<&Entries>,
    sources: &Sources,
    survey: &mut Survey,
) -> Result<Config, InputError> {
    let (settings, node_options) = settings::read(&conf.cluster, cgroup, survey)?;
    let accounts = sources
        .sacctmgr
        .as_ref()
        .map(accounts)
        .transpose()?
        .unwrap_or_default();
    let mut config = Config::without_nodes(survey.release, settings, accounts);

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
    partitions::read(
        conf,
        &mut config,
        Database::of(&conf.cluster, sources),
        names,
        survey,
    )?;
    Ok(config)
}

fn lines(source: &Source, folder: &Path, survey: &mut Survey) -> Result<Vec<Line>, InputError> {
    let text = syntax::read(&source.text, &source.start, folder)?;
    for warning in text.warnings {
        survey.warn(warning);
    }
    survey.included.extend(text.included);
    Ok(text.lines)
}

fn sort_lines(lines: Vec<Line>, survey: &mut Survey) -> Result<Conf, InputError> {
    let mut conf = Conf::default();
    for Line { place, pairs } in lines {
        for (index, (key, value)) in pairs.iter().enumerate() {
            let known = keys::CLUSTER.find(key).unwrap_or_default();
            if let Some((vocabulary, definitions)) = conf.definitions(known) {
                let head = Entry::new(known, value, Some(place.clone()));
                if let Some(why) = names::why_refused(keys::CLUSTER.scope, known, survey.release) {
                    let advice = "list its nodes wherever it is named";
                    survey.fatal(FatalLine::new(&head, format!("this key is {why}"), advice));
                }
                let entries = survey.admit_all(vocabulary, &pairs[index + 1..], &place)?;
                definitions.push(Definition { head, entries });
                break;
            }
            if known.is_empty() {
                refuse_stray(key, &place)?;
            }
            conf.cluster
                .extend(survey.admit(&keys::CLUSTER, (key, value), &place)?);
            // The rest of such a line describes what it names.
            if matches!(known, "FrontendName" | "PowerAction") {
                break;
            }
        }
    }
    Ok(conf)
}

/// A node's or partition's key on a line of its own has lost its line, and ignoring it would change the cluster.
fn refuse_stray(key: &str, place: &Place) -> Result<(), InputError> {
    for (vocabulary, line) in [
        (&keys::NODE, "NodeName"),
        (&keys::PARTITION, "PartitionName"),
    ] {
        if vocabulary.find(key).is_some() {
            let error = place.error(format!("`{key}` belongs on a {line} line"));
            return Err(error.with_fix("end the line before it with \\"));
        }
    }
    Ok(())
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
