//! The files of a copy of a site's Slurm folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::Config;
use super::read::{self, Hardware, Source, Sources};
use super::syntax::{self, Place};
use super::users::Users;
use crate::base::InputError;
use crate::release::Release;
use crate::topology::Topology;

const MAX_HARDWARE_FILES: usize = 10_000;

/// The output of `scontrol show config`, which names the release.
pub const SHOWN_CONFIG: &str = "scontrol-show-config.txt";

/// The files beside slurm.conf that have fixed names.
const SIBLINGS: [&str; 9] = [
    "passwd",
    "group",
    "gres.conf",
    "cgroup.conf",
    "sacctmgr.txt",
    "hwloc.xml",
    "plugin-options.txt",
    "plugstack.conf",
    SHOWN_CONFIG,
];

pub struct Folder {
    conf: PathBuf,
}

impl Folder {
    /// `path` is the folder, or its slurm.conf.
    pub fn at(path: &Path) -> Result<Self, InputError> {
        let (conf, cause) = if path.is_dir() {
            (path.join("slurm.conf"), "this folder has no slurm.conf")
        } else {
            (path.to_owned(), "no such folder or file")
        };
        if !conf.exists() {
            let error = InputError::new(cause).in_file(path);
            return Err(error.with_fix("give a copy of the site's Slurm folder, or its slurm.conf"));
        }
        Ok(Self { conf })
    }

    fn path(&self) -> &Path {
        self.conf.parent().unwrap_or(Path::new(""))
    }

    fn sibling(&self, name: &str) -> Option<PathBuf> {
        Some(self.path().join(name)).filter(|path| path.is_file())
    }

    fn optional(&self, name: &str) -> Result<Option<Source>, InputError> {
        self.sibling(name).map(|path| source(&path)).transpose()
    }

    fn items(&self, name: &str) -> Result<Vec<String>, InputError> {
        let file = self.optional(name)?;
        Ok(file.map(|file| uncommented(&file.text)).unwrap_or_default())
    }

    pub fn stated_release(&self) -> Result<Option<Release>, InputError> {
        let Some(Source { text, start }) = self.optional(SHOWN_CONFIG)? else {
            return Ok(None);
        };
        for (index, line) in text.lines().enumerate() {
            if let Some((key, value)) = line.split_once('=')
                && key.trim() == "SLURM_VERSION"
            {
                // A vendor's build adds to the number, as in 23.02.6-2.
                let number = value.split('-').next().unwrap_or(value);
                let release = number
                    .trim()
                    .parse()
                    .map_err(|error| start.below(index).locate(error))?;
                return Ok(Some(release));
            }
        }
        let error = start.error("no line gives SLURM_VERSION");
        Err(error.with_fix("save the whole output of `scontrol show config`"))
    }

    pub fn config(&self, release: Release) -> Result<Config, InputError> {
        let mut hardware = Hardware::default();
        if let Some(path) = self.sibling("hwloc.xml") {
            hardware.of_all = Some(Topology::from_file(&path)?);
        }
        let hardware_files = hardware_files(&self.path().join("hwloc"))?;
        for path in &hardware_files {
            hardware
                .of_some
                .push((path.clone(), Topology::from_file(path)?));
        }
        let sources = Sources {
            folder: self.path(),
            conf: source(&self.conf)?,
            gres: self.optional("gres.conf")?,
            cgroup: self.optional("cgroup.conf")?,
            sacctmgr: self.optional("sacctmgr.txt")?,
            hardware,
        };
        let mut config = read::config(&sources, release)?;
        config.users = Users::read(
            self.optional("passwd")?.as_ref(),
            self.optional("group")?.as_ref(),
        )?;
        config.sources.push(self.conf.clone());
        config
            .sources
            .extend(SIBLINGS.iter().filter_map(|name| self.sibling(name)));
        config.sources.extend(hardware_files);
        for name in self.items("plugin-options.txt")? {
            config
                .plugin_options
                .push(name.trim_start_matches('-').into());
        }
        if config.plugin_options.is_empty() && !self.items("plugstack.conf")?.is_empty() {
            let warning = "plugstack.conf is not emulated: list the options that its plugins add in plugin-options.txt";
            config.warnings.push(warning.into());
        }
        Ok(config)
    }
}

fn source(path: &Path) -> Result<Source, InputError> {
    Ok(Source {
        text: syntax::read_file(path)?,
        start: Place::new(path, 1),
    })
}

/// The XML files of the folder `hwloc`, if there is one, in the order of their names.
fn hardware_files(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(folder)
        .map_err(|error| InputError::new(format!("cannot read: {error}")).in_file(folder))?;
    let is_hidden = |path: &Path| {
        path.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let is_xml = |path: &PathBuf| {
        path.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("xml"))
            && !is_hidden(path)
    };
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(is_xml)
        .collect();
    if files.len() > MAX_HARDWARE_FILES {
        return Err(
            InputError::new(format!("more than the limit of {MAX_HARDWARE_FILES} files"))
                .in_file(folder),
        );
    }
    files.retain(|path| path.is_file());
    files.sort();
    Ok(files)
}

/// The lines that are left without comments and blanks.
fn uncommented(text: &str) -> Vec<String> {
    let content = text
        .lines()
        .filter_map(|line| line.split('#').next())
        .map(str::trim);
    content
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect()
}
