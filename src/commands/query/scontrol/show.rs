//! `scontrol show`: finding what is meant, and laying out its records.

use super::super::view::{View, look};
use super::super::{Outcome, Stop, write};
use super::{Scontrol, cluster, config, look_up, refuse, show_job, show_step};
use crate::base::hostlist::{self, HostlistError};
use crate::release::rules;

const ENTITIES: [(&str, usize); 11] = [
    ("config", 1),
    ("hostlist", 5),
    ("hostlistsorted", 9),
    ("hostnames", 5),
    ("jobs", 1),
    ("jobid", 1),
    ("licenses", 2),
    ("nodename", 1),
    ("partitionname", 2),
    ("reservationname", 1),
    ("steps", 1),
];

const OTHER_ENTITIES: &str = "aliases assoc_mgr bbstat burstbuffer cache daemons dwstat federation frontend slurmd topoconf topology";

/// The records of one `show`.
pub struct Page {
    pub is_one_line: bool,
    pub has_details: bool,
    pub text: String,
}

impl Page {
    /// Adds a record. A line that is `None` is left out.
    pub fn record(&mut self, lines: impl IntoIterator<Item = Option<String>>) {
        let (between, after) = if self.is_one_line {
            (" ", "\n")
        } else {
            ("\n   ", "\n\n")
        };
        self.text += &itertools::join(lines.into_iter().flatten(), between);
        self.text += after;
    }
}

/// A line of a record: `text!("Key={}", value)`, or `text!(if condition => ...)`.
macro_rules! text {
    (if $condition:expr => $($format:tt)+) => { $condition.then(|| format!($($format)+)) };
    ($($format:tt)+) => { Some(format!($($format)+)) };
}

pub(super) use text;

impl Scontrol<'_> {
    pub(super) async fn print(&self, text: impl FnOnce(&View) -> Outcome<String>) -> Outcome {
        look(self.cx, "slurm_load_jobs error", |view| text(&view))
            .await
            .map(|text| write(self.cx, &text))
    }

    pub(super) async fn show(&self, words: &[&str]) -> Outcome {
        let (typed, name) = words[0]
            .split_once('=')
            .map_or((words[0], words.get(1).copied()), |(a, b)| (a, Some(b)));
        if words.len() > 2 {
            return Err("too many arguments for keyword:show".into());
        }
        let singular = typed
            .strip_suffix(['s', 'S'])
            .and_then(|word| look_up(word, &ENTITIES));
        let entity = look_up(typed, &ENTITIES).or(singular).ok_or_else(|| {
            let space = if self.cx.link.has(rules::FIELDS_OF_23_02) {
                ""
            } else {
                " "
            };
            refuse(
                typed,
                OTHER_ENTITIES,
                "show ",
                format!("invalid entity:{typed} for keyword:show{space}"),
            )
        })?;
        let show = match entity {
            "hostnames" => return self.host_names(name),
            "hostlist" | "hostlistsorted" => {
                return self.host_list(name, entity != "hostlist").await;
            }
            "config" => config::show,
            "licenses" => cluster::licenses,
            "nodename" => cluster::nodes,
            "partitionname" => cluster::partitions,
            "reservationname" => cluster::reservations,
            "steps" => show_step::steps,
            _ => show_job::jobs,
        };
        let (is_one_line, has_details) = (self.args.has("oneliner"), self.args.has("details"));
        let mut page = Page {
            is_one_line,
            has_details,
            text: String::new(),
        };
        let shown = look(self.cx, "slurm_load_jobs error", |view| {
            show(&view, name, &mut page)
        })
        .await;
        write(self.cx, &page.text);
        shown.map_err(|stop| {
            if self.args.has("quiet") {
                Stop::silently(stop.status)
            } else {
                stop
            }
        })
    }

    fn expand(&self, list: &str) -> Outcome<Vec<String>> {
        let invalid = format!("Invalid hostlist: {list}");
        match hostlist::expand(list) {
            Ok(names)
                if !hostlist::has_suffix(list) || self.cx.link.has(rules::HOSTLIST_SUFFIX) =>
            {
                Ok(names)
            }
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
        let names = list
            .ok_or_else(|| self.args.error("host list is empty"))
            .and_then(|list| self.expand(list));
        let names = names.map_err(|stop| Stop { status: 0, ..stop })?;
        write(
            self.cx,
            &names
                .into_iter()
                .map(|name| name + "\n")
                .collect::<String>(),
        );
        Ok(())
    }

    /// `list` may be the absolute path of a file of names.
    async fn host_list(&self, list: Option<&str>, is_sorted: bool) -> Outcome {
        let mut list = list.ok_or("invalid encode argument")?.to_owned();
        if list.starts_with('/') {
            let bytes = self
                .cx
                .host
                .read_file(&list)
                .await
                .map_err(|_| format!("Can not open {list}"))?;
            list = itertools::join(String::from_utf8_lossy(&bytes).split_whitespace(), ",");
        }
        let mut names = self.expand(&list)?;
        if is_sorted {
            hostlist::sort(&mut names);
        }
        self.say(&hostlist::fold(names))
    }
}
