//! `scontrol create`, `update` and `delete`, and the settings of the log.

use super::super::{Outcome, Stop};
use super::{Scontrol, look_up};
use crate::base::{Errno, SlurmError};
use crate::config::Partition;
use crate::config::accounts::abbreviates;
use crate::protocol::{Admin, Changes, NodeAction};
use crate::release::rules;

pub const NO_CHANGES: &str = "No changes specified";

const ENTITIES: [(&str, usize); 7] = [
    ("JobId", 3),
    ("JobName", 4),
    ("NodeName", 3),
    ("PartitionName", 3),
    ("ReservationName", 3),
    ("StepId", 4),
    ("SlurmctldDebug", 2),
];

const NODE_KEYS: [(&str, usize); 12] = [
    ("NodeName", 3),
    ("ActiveFeatures", 3),
    ("AvailableFeatures", 3),
    ("Comment", 3),
    ("Extra", 1),
    ("Features", 1),
    ("Gres", 1),
    ("NodeAddr", 5),
    ("Reason", 1),
    ("ResumeAfter", 3),
    ("State", 1),
    ("Weight", 1),
];

const LEVELS: [&str; 10] = [
    "quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5",
];

const DEBUG_FLAGS: &str = "Accrue Agent AuditRPCs Backfill BackfillMap BurstBuffer Cgroup ConMgr CPU_Bind CpuFrequency \
    Data Dependency Energy Federation Gang Gres Hetjob JobAccountGather JobComp JobContainer License Network \
    NodeFeatures NO_CONF_HASH Power Priority Profile Protocol Reservation Route Script SelectType Steps Switch \
    TimeCray TraceJobs Triggers";

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

/// `Key=value` words. The first may also be two, as in `job 7`, or a key alone, as in `reservation`.
fn read_pairs<'a>(words: &[&'a str]) -> Outcome<Vec<Pair<'a>>> {
    let (first, rest) = match *words {
        [key, value, ..] if !key.contains('=') && !value.contains('=') => {
            (Some(Pair { key, value }), &words[2..])
        }
        [key, ..] if !key.contains('=') => (Some(Pair { key, value: "" }), &words[1..]),
        _ => (None, words),
    };
    let read = |word: &&'a str| {
        let (key, value) = word
            .split_once('=')
            .ok_or(format!("Invalid input: {word}\nRequest aborted"))?;
        Ok(Pair { key, value })
    };
    first
        .map(Ok)
        .into_iter()
        .chain(rest.iter().map(read))
        .collect()
}

/// What the pairs are about, and its name. A job or a reservation may name a partition or nodes too.
fn subject<'a>(pairs: &[Pair<'a>]) -> Option<(&'static str, &'a str)> {
    let named = |wanted: &'static str| {
        pairs
            .iter()
            .find(|pair| look_up(pair.key, &ENTITIES) == Some(wanted))
            .map(|pair| (wanted, pair.value))
    };
    [
        "JobId",
        "JobName",
        "StepId",
        "ReservationName",
        "NodeName",
        "PartitionName",
        "SlurmctldDebug",
    ]
    .into_iter()
    .find_map(named)
}

pub fn unsupported(Pair { key, value }: &Pair) -> Stop {
    format!("Update of this parameter is not supported: {key}={value}\nRequest aborted").into()
}

pub fn update_error(error: SlurmError) -> Stop {
    format!("slurm_update error: {error}").into()
}

fn node_action(Pair { key, value }: &Pair) -> Outcome<NodeAction> {
    use NodeAction::{Down, Drain, Idle, Resume, Undrain};
    let actions = [
        ("DRAIN", Drain),
        ("DOWN", Down),
        ("RESUME", Resume),
        ("UNDRAIN", Undrain),
        ("IDLE", Idle),
    ];
    let found = actions
        .into_iter()
        .find(|(name, _)| abbreviates(value, name, 3));
    found.map(|(_, action)| action).ok_or_else(|| {
        let others =
            "NoResp FAIL FUTURE POWER_DOWN POWER_DOWN_ASAP POWER_DOWN_FORCE POWER_UP CANCEL_REBOOT";
        let invalid = format!(
            "Invalid input: {key}={value}\nRequest aborted\n\
             Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN\n\
             Not all states are valid given a node's prior state"
        );
        super::refuse(value, others, "State=", invalid)
    })
}

impl Scontrol<'_> {
    pub(super) async fn create(&self, words: &[&str]) -> Outcome {
        let pairs = read_pairs(words)?;
        match subject(&pairs) {
            Some(("ReservationName", _)) => self.create_reservation(&pairs).await,
            Some(("PartitionName", name)) => {
                let created = self
                    .ask(Admin::CreatePartition(
                        name.into(),
                        self.partition_changes(&pairs)?,
                    ))
                    .await;
                created.map_err(|error| format!("Error creating the partition: {error}").into())
            }
            Some(("NodeName", _)) => Err(self.args.not_emulated("`create NodeName`")),
            _ => Err(self
                .args
                .error(format!("Invalid creation entity: {}", words[0]))),
        }
    }

    pub(super) async fn update(&self, words: &[&str]) -> Outcome {
        let pairs = read_pairs(words)?;
        match subject(&pairs) {
            Some(("JobId" | "JobName", _)) => self.update_job(&pairs).await,
            Some(("ReservationName", name)) => self.update_reservation(name, &pairs).await,
            Some(("NodeName", list)) => self.update_nodes(list, &pairs).await,
            Some(("PartitionName", _)) if pairs.len() == 1 => Err(self.args.error(NO_CHANGES)),
            Some(("PartitionName", name)) => self
                .ask(Admin::UpdatePartition(name.into(), self.partition_changes(&pairs)?))
                .await
                .map_err(update_error),
            Some(("SlurmctldDebug", level)) => self.set_debug(level).await,
            Some((other, _)) => Err(self.args.not_emulated(&format!("`update {other}`"))),
            None => Err("No valid entity in update command\nInput line must include \"NodeName\", \"PartitionName\", \
                         \"Reservation\", \"JobId\", or \"SlurmctldDebug\""
                .into()),
        }
    }

    pub(super) async fn delete(&self, words: &[&str]) -> Outcome {
        let (function, admin) = match subject(&read_pairs(words)?) {
            Some(("ReservationName", name)) => {
                ("delete_reservation", Admin::DeleteReservation(name.into()))
            }
            Some(("PartitionName", name)) => {
                ("delete_partition", Admin::DeletePartition(name.into()))
            }
            Some(("NodeName", _)) => return Err(self.args.not_emulated("`delete NodeName`")),
            _ => return Err(format!("Invalid deletion entity: {}", words[0]).into()),
        };
        self.ask(admin)
            .await
            .map_err(|error| format!("{function} {}: {error}", words[0]).into())
    }

    async fn update_nodes(&self, list: &str, pairs: &[Pair<'_>]) -> Outcome {
        let (mut state, mut reason, mut changes) = (None, None, Changes::new());
        for pair in pairs {
            match look_up(pair.key, &NODE_KEYS).ok_or_else(|| unsupported(pair))? {
                "NodeName" => {}
                "State" => state = Some(node_action(pair)?),
                "Reason" => reason = Some(pair.value.trim_matches('"').to_owned()),
                "Features" => changes.push(("AvailableFeatures".into(), pair.value.into())),
                key => changes.push((key.into(), pair.value.into())),
            }
        }
        if matches!(state, Some(NodeAction::Drain | NodeAction::Down))
            && reason.as_ref().is_none_or(String::is_empty)
        {
            return Err(
                "You must specify a reason when DOWNING or DRAINING a node. Request denied".into(),
            );
        }
        if pairs.len() == 1 {
            return Err(NO_CHANGES.into());
        }
        let nodes = self
            .cx
            .config()
            .resolve(list)
            .ok_or_else(|| update_error(Errno::InvalidNodeName.into()))?;
        self.ask(Admin::Nodes {
            nodes,
            state,
            reason,
            changes,
        })
        .await
        .map_err(update_error)
    }

    fn partition_changes(&self, pairs: &[Pair]) -> Outcome<Changes> {
        let changes = pairs
            .iter()
            .filter(|pair| look_up(pair.key, &ENTITIES) != Some("PartitionName"));
        let check = |&Pair { key, value }: &Pair| {
            let message = match Partition::default()
                .set(key, value)
                .err()
                .filter(|_| !key.eq_ignore_ascii_case("Nodes"))
            {
                None => return Ok((key.to_owned(), value.to_owned())),
                Some(_) if key.eq_ignore_ascii_case("State") => format!(
                    "Invalid input: {key}={value}\nscontrol: error: Acceptable State values are UP, DOWN, DRAIN and INACTIVE"
                ),
                Some(error) if error.cause.starts_with("unknown partition key") => {
                    format!(
                        "Update of this parameter is not supported: {key}={value}\n\nscontrol: error: Request aborted"
                    )
                }
                Some(error) => error.cause,
            };
            let is_terse = self.cx.link.has(rules::SCONTROL_ERRORS_REWORDED);
            Err(self.args.error(
                message
                    + if is_terse {
                        ""
                    } else {
                        "\nslurm_update error: No error"
                    },
            ))
        };
        changes.map(check).collect()
    }

    pub(super) async fn set_debug(&self, word: &str) -> Outcome {
        let by_name = || LEVELS.iter().find(|level| level.eq_ignore_ascii_case(word));
        let level = word
            .parse()
            .map_or_else(|_| by_name(), |number: usize| LEVELS.get(number));
        let level = level.ok_or(format!("invalid debug level: {word}"))?;
        self.ask(Admin::SetDebug((*level).into()))
            .await
            .map_err(|error| format!("slurm_set_debug_level error: {error}").into())
    }

    pub(super) async fn set_debug_flags(&self, words: &[&str]) -> Outcome {
        let read = |word: &&str| {
            let name = word
                .strip_prefix(['+', '-'])
                .ok_or(format!("invalid debug flag: {word}"))?;
            let flag = DEBUG_FLAGS
                .split(' ')
                .find(|flag| flag.eq_ignore_ascii_case(name));
            let invalid = || {
                self.args.error(format!(
                    "Invalid DebugFlag: {name}\ninvalid debug flag: {word}"
                ))
            };
            Ok(format!("{}{}", &word[..1], flag.ok_or_else(invalid)?))
        };
        let changes = words.iter().map(read).collect::<Outcome<_>>()?;
        self.ask(Admin::SetDebugFlags(changes))
            .await
            .map_err(|error| format!("slurm_set_debug_flags error: {error}").into())
    }
}
