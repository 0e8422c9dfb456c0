//! `scontrol create reservation` and `update reservation`.

use std::time::Duration;

use itertools::Itertools;

use super::super::view::{View, look};
use super::super::{Outcome, Stop};
use super::update::{Pair, update_error};
use super::{Scontrol, look_up, refuse};
use crate::base::units::Limit;
use crate::base::{Errno, NodeId, SlurmError, Time};
use crate::config::accounts::abbreviates;
use crate::protocol::Admin;
use crate::records::Reservation;
use crate::release::rules;

const KEYS: [(&str, usize); 10] = [
    ("ReservationName", 3),
    ("Accounts", 1),
    ("Duration", 1),
    ("EndTime", 1),
    ("Flags", 2),
    ("NodeCount", 5),
    ("Nodes", 5),
    ("PartitionName", 1),
    ("StartTime", 1),
    ("Users", 1),
];

const OTHER_KEYS: &str = "AllowedPartitions BurstBuffer Comment CoreCnt Features Groups Licenses MaxStartDelay QOS Skip TRES Watts";

/// In the order in which they are shown.
const FLAGS: [&str; 9] = [
    "MAINT",
    "FLEX",
    "OVERLAP",
    "IGNORE_JOBS",
    "SPEC_NODES",
    "ALL_NODES",
    "ANY_NODES",
    "STATIC",
    "PART_NODES",
];

const OTHER_FLAGS: &str = "DAILY FIRST_CORES FORCE_START HOURLY LICENSE_ONLY MAGNETIC NO_HOLD_JOBS_AFTER PURGE_COMP REPLACE \
                           REPLACE_DOWN TIME_FLOAT USER_DELETE WEEKDAY WEEKEND WEEKLY";

/// What an unlimited reservation lasts.
const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// A reservation while its settings are read.
#[derive(Default)]
struct Draft<'a> {
    it: Reservation,
    start: Option<Time>,
    end: Option<Time>,
    duration: Option<Duration>,
    nodes: Option<&'a str>,
    count: Option<usize>,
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

fn read_flag(word: &str) -> Outcome<String> {
    let flag = FLAGS
        .iter()
        .find(|flag| abbreviates(word, flag, 1))
        .copied();
    let flag = flag.or(abbreviates(word, "MAINTENANCE", 1).then_some("MAINT"));
    let flag = flag.or(abbreviates(word, "STATIC_ALLOC", 1).then_some("STATIC"));
    flag.map(String::from).ok_or_else(|| {
        refuse(
            word,
            OTHER_FLAGS,
            "Flags=",
            refusal(format!("Error parsing flags {word}")).text,
        )
    })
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
                .parse(value, view.now, false)
                .ok_or_else(|| invalid(what))
        };
        let items = || value.split(',').filter(|item| !item.is_empty());
        match look_up(key, &KEYS)
            .or(abbreviates(key, "NodeCnt", 5).then_some("NodeCount"))
            .ok_or_else(unknown)?
        {
            "ReservationName" => self.it.name = value.into(),
            "Accounts" => change_list(
                &mut self.it.accounts,
                typed,
                items().map(String::from).collect(),
            ),
            "Users" => change_list(
                &mut self.it.users,
                typed,
                items().map(String::from).collect(),
            ),
            "Flags" => {
                let flags = items().map(read_flag).collect::<Outcome<_>>()?;
                change_list(
                    &mut self.it.flags,
                    if typed.ends_with('-') { "-" } else { "+" },
                    flags,
                );
            }
            "StartTime" => self.start = Some(date("start time")?),
            "EndTime" => self.end = Some(date("end time")?),
            "Duration" => {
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
            "NodeCount" => self.count = Some(value.parse().map_err(|_| invalid("node count"))?),
            "Nodes" => self.nodes = Some(value),
            _ => self.it.partition = Some(value.into()),
        }
        Ok(())
    }

    fn check_is_complete(&self, view: &View) -> Outcome {
        let is_new = view.has(rules::RESERVATIONS_ADMIT_BY_QOS);
        Err(refusal(match self {
            Self { start: None, .. } => "A start time must be given",
            Self {
                end: None,
                duration: None,
                ..
            } => "An end time or duration must be given",
            Self {
                nodes: None,
                count: None,
                it: Reservation {
                    partition: None, ..
                },
                ..
            } => match is_new {
                true => "CoreCnt, Nodes, NodeCnt, TRES or Watts must be specified",
                false => {
                    "CoreCnt, Nodes, NodeCnt, BurstBuffer, Licenses or Watts must be specified"
                }
            },
            Self { it, .. } if !it.users.is_empty() || !it.accounts.is_empty() => return Ok(()),
            _ if is_new => {
                "Either Users/Groups, AllowedPartitions, QOS and/or Accounts must be specified"
            }
            _ => "Either Users/Groups and/or Accounts must be specified",
        }))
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
        if self.nodes.is_some() || self.count.is_some() || self.it.nodes.is_empty() {
            self.it.nodes = self
                .choose_nodes(view)?
                .into_iter()
                .sorted()
                .dedup()
                .collect();
        }
        self.it.flags = FLAGS
            .iter()
            .filter(|flag| self.it.has_flag(flag))
            .map(|flag| (*flag).into())
            .collect();
        if self.it.name.is_empty() {
            let owner = self
                .it
                .accounts
                .iter()
                .chain(&self.it.users)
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
        let named = self
            .nodes
            .filter(|_| !is_all || self.it.partition.is_none());
        if let Some(list) = named.filter(|_| self.count.is_none()) {
            self.it.flags.extend(
                ["SPEC_NODES"]
                    .into_iter()
                    .chain(is_all.then_some("ALL_NODES"))
                    .map(String::from),
            );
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
            self.it
                .flags
                .extend(["SPEC_NODES", "PART_NODES"].map(String::from));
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
        let (it, record) = (&self.it, view.records.node(node));
        let collides = |other: &Reservation| {
            other.name != it.name
                && other.start < it.end
                && it.start < other.end
                && other.covers(node)
        };
        let outlasts = |job| view.records.jobs[job].end.is_none_or(|end| end > it.start);
        record.is_available()
            && (it.has_flag("OVERLAP")
                || it.has_flag("MAINT")
                || !view.records.reservations.iter().any(collides))
            && (it.has_flag("IGNORE_JOBS") || !record.jobs.iter().copied().any(outlasts))
    }
}

impl Scontrol<'_> {
    pub(super) async fn create_reservation(&self, pairs: &[Pair<'_>]) -> Outcome {
        let failure = |error: SlurmError| -> Stop {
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
            draft.finish(&view).map_err(failure)
        };
        let reservation = look(self.cx, "Error creating the reservation", draft).await?;
        let name = reservation.name.clone();
        self.ask(Admin::CreateReservation(reservation))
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
            draft.finish(&view).map_err(failure)
        };
        let reservation = look(self.cx, "slurm_update error", draft).await?;
        self.ask(Admin::UpdateReservation(reservation))
            .await
            .map_err(failure)?;
        self.say("Reservation updated.")
    }
}
