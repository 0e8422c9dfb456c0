//! `scontrol show`: finding what is meant.

use super::super::view::look;
use super::super::{Outcome, Stop, write};
use super::page::Page;
use super::{Opt, Scontrol, keyword, refuse};
use super::{
    show_config, show_job, show_licenses, show_node, show_partition, show_reservation, show_step,
};
use crate::base::hostlist::{self, HostlistError};
use crate::release::rules;

#[derive(Clone, Copy)]
enum Entity {
    Config,
    HostList,
    HostListSorted,
    HostNames,
    Jobs,
    Licenses,
    Nodes,
    Partitions,
    Reservations,
    Steps,
}

/// Each name, with the least number of its letters that will do.
const ENTITIES: &[(&str, usize, Entity)] = &[
    ("config", 1, Entity::Config),
    ("hostlist", 5, Entity::HostList),
    ("hostlistsorted", 9, Entity::HostListSorted),
    ("hostnames", 5, Entity::HostNames),
    ("jobs", 1, Entity::Jobs),
    ("jobid", 1, Entity::Jobs),
    ("licenses", 2, Entity::Licenses),
    ("nodename", 1, Entity::Nodes),
    ("partitionname", 2, Entity::Partitions),
    ("reservationname", 1, Entity::Reservations),
    ("steps", 1, Entity::Steps),
];

/// Those that Slurm has too, but that are not emulated.
const OTHER_ENTITIES: &str = "aliases assoc_mgr bbstat burstbuffer cache daemons dwstat federation \
                              frontend slurmd topoconf topology";

impl Scontrol<'_> {
    pub(super) async fn show(&self, words: &[&str]) -> Outcome {
        if words.len() > 2 {
            return Err("too many arguments for keyword:show".into());
        }
        let (typed, name) = match words[0].split_once('=') {
            Some((typed, name)) => (typed, Some(name)),
            None => (words[0], words.get(1).copied()),
        };
        let fill = match self.entity(typed)? {
            Entity::HostNames => return self.host_names(name),
            Entity::HostList => return self.say(&hostlist::fold(self.read_hosts(name).await?)),
            Entity::HostListSorted => {
                let mut names = self.read_hosts(name).await?;
                hostlist::sort(&mut names);
                return self.say(&hostlist::fold(names));
            }
            Entity::Config => show_config::config,
            Entity::Jobs => show_job::jobs,
            Entity::Licenses => show_licenses::licenses,
            Entity::Nodes => show_node::nodes,
            Entity::Partitions => show_partition::partitions,
            Entity::Reservations => show_reservation::reservations,
            Entity::Steps => show_step::steps,
        };
        let mut page = Page {
            shows_hidden: self.args.has(Opt::All),
            is_one_line: self.args.has(Opt::OneLiner),
            has_details: self.args.has(Opt::Details),
            has_future_nodes: self.args.has(Opt::Future),
            text: String::new(),
        };
        let outcome = look(self.cx, "slurm_load_jobs error", |view| {
            fill(&view, name, &mut page)
        })
        .await;
        write(self.cx, &page.text);
        match outcome {
            Err(stop) if self.args.has(Opt::Quiet) => Err(Stop::silently(stop.status)),
            outcome => outcome,
        }
    }

    fn entity(&self, typed: &str) -> Outcome<Entity> {
        let singular = typed.strip_suffix(['s', 'S']).unwrap_or(typed);
        if let Some(entity) = keyword(typed, ENTITIES).or(keyword(singular, ENTITIES)) {
            return Ok(entity);
        }
        let mut invalid = format!("invalid entity:{typed} for keyword:show");
        if self
            .cx
            .config()
            .release
            .has(rules::INVALID_ENTITY_ENDS_IN_SPACE)
        {
            invalid.push(' ');
        }
        Err(refuse(typed, OTHER_ENTITIES, "show ", invalid))
    }

    fn expand(&self, list: &str) -> Outcome<Vec<String>> {
        let invalid = format!("Invalid hostlist: {list}");
        let allows_suffix = self.cx.config().release.has(rules::HOSTLIST_SUFFIX);
        match hostlist::expand(list) {
            Ok(names) if allows_suffix || !hostlist::has_suffix(list) => Ok(names),
            Err(HostlistError::BadRange(range)) => Err(self.args.error(format!(
                "_parse_single_range: Invalid range: `{range}'\n{invalid}"
            ))),
            _ => Err(invalid.into()),
        }
    }

    /// Slurm exits 0 even when it cannot do this.
    fn host_names(&self, list: Option<&str>) -> Outcome {
        let list = list
            .or(self.cx.var("SLURM_NODELIST"))
            .or(self.cx.var("SLURM_JOB_NODELIST"));
        let names = match list {
            Some(list) => self.expand(list),
            None => Err(self.args.error("host list is empty")),
        };
        let names = names.map_err(|stop| Stop { status: 0, ..stop })?;
        let lines: String = names.into_iter().map(|name| name + "\n").collect();
        write(self.cx, &lines);
        Ok(())
    }

    /// `list` may be the absolute path of a file of names.
    async fn read_hosts(&self, list: Option<&str>) -> Outcome<Vec<String>> {
        let list = list.ok_or("invalid encode argument")?;
        if !list.starts_with('/') {
            return self.expand(list);
        }
        let file = self.cx.host.read_file(list).await;
        let bytes = file.map_err(|_| format!("Can not open {list}"))?;
        self.expand(&itertools::join(
            String::from_utf8_lossy(&bytes).split_whitespace(),
            ",",
        ))
    }
}
