//! `scontrol create reservation` and `update reservation`.

use std::time::Duration;

use itertools::Itertools;

use super::super::view::{View, look};
use super::super::{Outcome, Stop};
use super::update::{Pair, update_error};
use super::{Scontrol, keyword, refuse};
use crate::base::units::{Limit, YEAR};
use crate::base::{Errno, NodeId, SlurmError, Time};
use crate::config::accounts::abbreviates;
use crate::protocol::Admin;
use crate::records::{Reservation, ReservationFlags as Flags};
use crate::release::rules;

#[derive(Clone, Copy)]
enum Key {
    Name,
    Accounts,
    CoreCount,
    Groups,
    Licenses,
    Duration,
    End,
    Flags,
    NodeCount,
    Nodes,
    Partition,
    Start,
    Users,
}

const KEYS: [(&str, usize, Key); 15] = [
    ("CoreCnt", 5, Key::CoreCount),
    ("CoreCount", 5, Key::CoreCount),
    ("Groups", 1, Key::Groups),
    ("Licenses", 1, Key::Licenses),
    ("ReservationName", 3, Key::Name),
    ("Accounts", 1, Key::Accounts),
    ("Duration", 1, Key::Duration),
    ("EndTime", 1, Key::End),
    ("Flags", 2, Key::Flags),
    ("NodeCount", 5, Key::NodeCount),
    ("Nodes", 5, Key::Nodes),
    ("PartitionName", 1, Key::Partition),
    ("StartTime", 1, Key::Start),
    ("Users", 1, Key::Users),
    ("NodeCnt", 5, Key::NodeCount),
];

const OTHER_KEYS: &str =
    "AllowedPartitions BurstBuffer Comment Features MaxStartDelay QOS Skip TRES Watts";

const OTHER_FLAGS: &str =
    "FIRST_CORES FORCE_START NO_HOLD_JOBS_AFTER PURGE_COMP TIME_FLOAT USER_DELETE";

/// A reservation while its settings are read.
#[derive(Default)]
struct Draft<'a> {
    it: Reservation,
    start: Option<Time>,
    end: Option<Time>,
    duration: Option<Duration>,
    nodes: Option<&'a str>,
    count: Option<usize>,
    cores: Option<u32>,
    licenses: Option<&'a str>,
}

fn refusal(message: impl std::fmt::Display) -> Stop {
    format!("scontrol: error: {message}.  No reservation created.").into()
}

/// Applies `=`, `+=` or `-=` to a list.
fn change_list(list: &mut Vec<String>, key: &str, items: Vec<String>) {
    match key.chars().last() {
        Some('+') => list.extend(items),
        Some('-') => list.retain(|own| !items.contains(own)),
        _ => *list = items,
    }
}

fn read_flag(word: &str) -> Outcome<Flags> {
    let long_names = [
        ("MAINTENANCE", Flags::MAINT),
        ("STATIC_ALLOC", Flags::STATIC),
        ("LICENSE_ONLY", Flags::ANY_NODES),
    ];
    for (name, flag) in Flags::all().iter_names().chain(long_names) {
        if abbreviates(word, name, 1) {
            return Ok(flag);
        }
    }
    let invalid = refusal(format!("Error parsing flags {word}"));
    Err(refuse(word, OTHER_FLAGS, "Flags=", invalid.text))
}

impl<'a> Draft<'a> {
    fn read(&mut self, view: &View, &Pair { key: typed, value }: &Pair<'a>) -> Outcome {
        let key = typed.trim_end_matches(['+', '-']);
        let unknown = || {
            refuse(
                key,
                OTHER_KEYS,
                "reservation ",
                refusal(format!("Unknown parameter {typed}={value}")).text,
            )
        };
        let invalid = |what: &str| refusal(format!("Invalid {what} {typed}={value}"));
        let date = |what| {
            view.records
                .calendar
                .parse_next(value, view.now)
                .ok_or_else(|| invalid(what))
        };
        let items = || value.split(',').filter(|item| !item.is_empty());
        match keyword(key, &KEYS).ok_or_else(unknown)? {
            Key::Name => self.it.name = value.into(),
            Key::Accounts => change_list(
                &mut self.it.accounts,
                typed,
                items().map(String::from).collect(),
            ),
            Key::Users => change_list(
                &mut self.it.users,
                typed,
                items().map(String::from).collect(),
            ),
            Key::Groups => change_list(
                &mut self.it.groups,
                typed,
                items().map(String::from).collect(),
            ),
            Key::Licenses => self.licenses = Some(value),
            Key::CoreCount if value.contains(',') => {
                return Err(Stop::not_emulated("scontrol", "A list in `CoreCnt`"));
            }
            Key::CoreCount => {
                self.cores = Some(
                    value
                        .parse()
                        .ok()
                        .filter(|count| *count > 0)
                        .ok_or_else(|| invalid("core count"))?,
                )
            }
            Key::Flags => {
                for item in items() {
                    self.it.flags.set(read_flag(item)?, !typed.ends_with('-'));
                }
            }
            Key::Start => self.start = Some(date("start time")?),
            Key::End => self.end = Some(date("end time")?),
            Key::Duration => {
                let span = Limit::parse(value)
                    .ok_or_else(|| invalid("duration"))?
                    .whole_minutes()
                    .finite()
                    .unwrap_or(YEAR);
                let old = self.it.end - self.it.start;
                self.duration = Some(match typed.chars().last() {
                    Some('+') => old + span,
                    Some('-') => old.saturating_sub(span),
                    _ => span,
                });
            }
            Key::NodeCount => self.count = Some(value.parse().map_err(|_| invalid("node count"))?),
            Key::Nodes => self.nodes = Some(value),
            Key::Partition => self.it.partition = Some(value.into()),
        }
        Ok(())
    }

    fn check_is_complete(&self, view: &View) -> Outcome {
        let is_new = view.has(rules::RESERVATIONS_ADMIT_BY_QOS);
        let it = &self.it;
        let names_nothing = self.nodes.is_none()
            && self.count.is_none()
            && self.cores.is_none()
            && self.licenses.is_none()
            && it.partition.is_none();
        let names_nobody = it.users.is_empty() && it.accounts.is_empty() && it.groups.is_empty();
        let has_one_node = self
            .nodes
            .and_then(|list| view.config.resolve(list))
            .is_some_and(|nodes| nodes.len() == 1);
        Err(refusal(if self.start.is_none() {
            "A start time must be given"
        } else if self.end.is_none() && self.duration.is_none() {
            "An end time or duration must be given"
        } else if names_nothing && is_new {
            "CoreCnt, Nodes, NodeCnt, TRES or Watts must be specified"
        } else if names_nothing {
            "CoreCnt, Nodes, NodeCnt, BurstBuffer, Licenses or Watts must be specified"
        } else if names_nobody && is_new {
            "Either Users/Groups, AllowedPartitions, QOS and/or Accounts must be specified"
        } else if names_nobody {
            "Either Users/Groups and/or Accounts must be specified"
        } else if !it.users.is_empty() && !it.groups.is_empty() {
            "Users and Groups are mutually exclusive.  You can have one or the other, but not both"
        } else if self.cores.is_some() && !has_one_node {
            return Err(Stop::not_emulated(
                "scontrol",
                "`CoreCnt` without `Nodes` that names one node",
            ));
        } else {
            return Ok(());
        }))
    }

    fn check_flags(&self, view: &View) -> Result<(), SlurmError> {
        let flags = self.it.flags;
        if (flags & Flags::RECURRING).iter().count() > 1 && view.has(rules::ONE_RECURRING_FLAG) {
            return Err(Errno::NotSupported.with_detail("Reservation has multiple reoccurring flags. Please specify only one reoccurring flag"));
        }
        if flags.intersects(Flags::REPLACING) && self.nodes.is_some() {
            return Err(Errno::InvalidNodeName.with_detail("REPLACE or REPLACE_DOWN flags should be used with the NodeCnt reservation option; do not specify Nodes"));
        }
        Ok(())
    }

    fn finish(mut self, view: &View) -> Result<Reservation, SlurmError> {
        let old = self.it.end - self.it.start;
        self.it.start = self.start.unwrap_or(self.it.start);
        self.it.end = self
            .end
            .unwrap_or(self.it.start + self.duration.unwrap_or(old));
        if self.it.end <= self.it.start.max(view.now) {
            return Err(Errno::InvalidTimeValue.into());
        }
        if self
            .it
            .users
            .iter()
            .any(|user| !view.knows_user(user.trim_start_matches('-')))
        {
            return Err(Errno::UserIdMissing.into());
        }
        self.check_flags(view)?;
        if !self
            .it
            .groups
            .iter()
            .all(|group| view.config.users.has_group(group) || *group == view.cx.user.group)
        {
            return Err(Errno::GroupIdMissing.into());
        }
        if let Some(text) = self.licenses {
            self.it.licenses = view
                .records
                .licenses
                .parse(text)
                .ok_or(Errno::InvalidLicenses)?;
        }
        let needs_nodes = self.it.nodes.is_empty() && !self.it.flags.contains(Flags::ANY_NODES);
        if self.nodes.is_some() || self.count.is_some() || needs_nodes {
            self.it.nodes = self
                .choose_nodes(view)?
                .into_iter()
                .sorted()
                .dedup()
                .collect();
        }
        if self.it.name.is_empty() {
            let owner = self
                .it
                .accounts
                .iter()
                .chain(&self.it.users)
                .chain(&self.it.groups)
                .next()
                .map_or("resv", String::as_str);
            let mut names =
                (view.records.reservations.len() + 1..).map(|number| format!("{owner}_{number}"));
            self.it.name = names
                .find(|name| view.records.reservation(name).is_none())
                .unwrap_or_default();
        }
        Ok(self.it)
    }

    fn choose_nodes(&mut self, view: &View) -> Result<Vec<NodeId>, SlurmError> {
        let records = view.records;
        let is_all = self
            .nodes
            .is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
        if self.nodes.is_none() && self.count.is_none() && self.it.partition.is_none() {
            return Err(Errno::InvalidNodeName.into());
        }
        if self.cores.is_some() && self.it.partition.is_none() {
            self.it.partition = records
                .partitions
                .default_id()
                .map(|id| records.partitions[id].name.clone());
        }
        // With a partition, `ALL` means all of its nodes.
        let named = if is_all && self.it.partition.is_some() {
            None
        } else {
            self.nodes
        };
        if let (Some(list), None) = (named, self.count) {
            self.it.flags.insert(Flags::SPEC_NODES);
            if is_all {
                self.it.flags.insert(Flags::ALL_NODES);
            }
            return view
                .config
                .resolve(list)
                .ok_or(Errno::InvalidNodeName.into());
        }
        let is_meant = |own: &&crate::config::Partition| {
            self.it
                .partition
                .as_ref()
                .map_or(own.default, |name| *name == own.name)
        };
        let partition = records
            .partitions
            .iter()
            .find(is_meant)
            .ok_or(Errno::InvalidPartitionName)?;
        self.it.partition = Some(partition.name.clone());
        let pool = named
            .map_or(Some(partition.nodes.clone()), |list| {
                view.config.resolve(list)
            })
            .ok_or(Errno::InvalidNodeName)?;
        let Some(count) = self.count else {
            self.it.flags.insert(Flags::SPEC_NODES | Flags::PART_NODES);
            return Ok(pool);
        };
        let free = pool.into_iter().filter(|&node| self.can_take(view, node));
        let chosen = free
            .sorted_by_key(|&node| !records.node(node).jobs.is_empty())
            .take(count)
            .collect_vec();
        if chosen.len() == count {
            Ok(chosen)
        } else {
            Err(Errno::NodesBusy.into())
        }
    }

    fn can_take(&self, view: &View, node: NodeId) -> bool {
        let it = &self.it;
        let record = view.records.node(node);
        let collides = |other: &Reservation| it.coincides_with(other) && other.covers(node);
        let outlasts = |job| view.records.jobs[job].end.is_none_or(|end| end > it.start);
        record.is_available()
            && (it.may_overlap() || !view.records.reservations.iter().any(collides))
            && (it.flags.contains(Flags::IGNORE_JOBS) || !record.jobs.iter().copied().any(outlasts))
    }
}

impl Scontrol<'_> {
    pub(super) async fn create_reservation(&self, pairs: &[Pair<'_>]) -> Outcome {
        let failure = |error: SlurmError| -> Stop {
            for detail in &error.details {
                self.cx.error(&format!("scontrol: error: {detail}"));
            }
            let has_note =
                error.is(Errno::NodesBusy) && !self.cx.link.has(rules::SCONTROL_ERRORS_REWORDED);
            let note = "\nNote, unless nodes are directly requested a reservation must exist in a single partition.\n\
                        If no partition is requested the default partition is assumed.";
            format!(
                "Error creating the reservation: {error}{}",
                if has_note { note } else { "" }
            )
            .into()
        };
        let draft = |view: View| {
            let mut draft = Draft::default();
            pairs.iter().try_for_each(|pair| draft.read(&view, pair))?;
            draft.check_is_complete(&view)?;
            let cores = draft.cores;
            Ok((draft.finish(&view).map_err(failure)?, cores))
        };
        let (reservation, cores) = look(self.cx, "Error creating the reservation", draft).await?;
        let name = reservation.name.clone();
        self.ask(Admin::CreateReservation(reservation, cores))
            .await
            .map_err(failure)?;
        self.say(&format!("Reservation created: {name}"))
    }

    pub(super) async fn update_reservation(&self, name: &str, pairs: &[Pair<'_>]) -> Outcome {
        let failure = |error: SlurmError| {
            if !self.cx.link.has(rules::SCONTROL_ERRORS_REWORDED) {
                self.cx
                    .error(&format!("Error updating the reservation: {error}"));
            }
            update_error(error)
        };
        let draft = |view: View| {
            let old = view.records.reservation(name).cloned();
            let it = old.ok_or_else(|| failure(Errno::ReservationInvalid.into()))?;
            let mut draft = Draft {
                it,
                ..Draft::default()
            };
            pairs.iter().try_for_each(|pair| draft.read(&view, pair))?;
            if draft.cores.is_some() {
                return Err(failure(Errno::CoreReservationUpdate.into()));
            }
            draft.finish(&view).map_err(failure)
        };
        let reservation = look(self.cx, "slurm_update error", draft).await?;
        self.ask(Admin::UpdateReservation(reservation))
            .await
            .map_err(failure)?;
        self.say("Reservation updated.")
    }
}
